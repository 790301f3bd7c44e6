"""Approximate inference, for networks that are too large for the exact methods."""

from fastci.bayes._sampling.estimates import Estimates
from fastci.bayes._sampling.gibbs import gibbs
from fastci.bayes._sampling.loopy import loopy
from fastci.bayes._sampling.weighting import likelihood_weighting, rejection

__all__ = ["Estimates", "gibbs", "likelihood_weighting", "loopy", "rejection"]
