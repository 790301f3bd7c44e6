"""Estimates, with and without their cases."""

from fastci.bayes import approximate
from tests.bayes.networks import book_network


def samples():
    net, evidence = book_network(), {"H": "s0"}
    return {
        "weighted": approximate.likelihood_weighting(
            net, evidence, ["B", "A"], n_samples=5, seed=0, keep_samples=True
        ),
        "loopy": approximate.loopy(net, evidence),
    }
