"""An estimator's parameters, checked."""

import math
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from fastci._core.checks import as_choice, as_float, as_floats, as_int
from fastci._core.typing import Floats

Objective: TypeAlias = Literal[
    "standard",
    "hard",
    "polynomial",
    "shannon",
    "quadratic",
    "daroczy",
    "fermi_dirac",
    "kullback_leibler",
    "shifted",
    "standard_shannon",
    "agglomeration",
    "possibilistic",
]
Metric: TypeAlias = Literal["euclidean", "gustafson_kessel", "gath_geva"]

# These look only at the differences of distances, so that a negative log likelihood can stand in for one.
_ADDITIVE = "shannon", "quadratic", "daroczy", "fermi_dirac", "kullback_leibler"
_REGULARISED = *_ADDITIVE, "shifted", "standard_shannon"
_LARGEST_ORDER = 4.0  # Of Daróczy's entropy. Above it, rounding would decide the smaller memberships.


@dataclass(frozen=True)
class Settings:
    n_clusters: int
    m: float
    objective: str
    metric: str
    gamma: float
    searches: bool  # Whether agglomeration, with no gamma given, tries each number of clusters.
    beta: float
    eta: str | Floats
    decay: float
    min_share: float
    reg_covar: float
    max_iter: int
    tol: float

    @property
    def likelihood(self) -> bool:
        """Whether "distances" are negative log likelihoods, which have no unit."""
        return self.metric == "gath_geva"

    @property
    def shaped(self) -> bool:
        return self.metric != "euclidean"

    @property
    def uses_priors(self) -> bool:
        return self.likelihood or self.objective in ("kullback_leibler", "agglomeration")

    @property
    def renews_eta(self) -> bool:
        return isinstance(self.eta, str) and self.eta == "updated"

    @property
    def length(self) -> float:
        """The largest distance among the parameters."""
        if self.objective == "possibilistic" and not isinstance(self.eta, str):
            return math.sqrt(self.eta.max())
        return math.sqrt(self.gamma) if self.objective in _REGULARISED and not self.likelihood else 0.0


def one_each(values: Any, name: str, clusters: int) -> Floats:
    """Return a number, not negative, for each cluster. One number stands for all."""
    array = as_floats(values, name)
    if array.shape not in ((), (clusters,)):
        raise ValueError(
            f"{name} must have one number for each of {clusters} clusters, got shape {array.shape}"
        )
    if array.min() < 0:
        raise ValueError(f"{name} must not be negative, got {array.min()}")
    return np.broadcast_to(array, clusters)


def as_fuzzifier(value: Any, clusters: int) -> float:
    if (m := as_float(value, "m")) <= 1:
        raise ValueError(f"m must be greater than 1, got {m}")
    if m > (limit := 200 / math.log10(max(clusters, 2))):
        raise ValueError(
            f"m must be at most {limit:.4g} for {clusters} clusters, or u**m underflows; got {m}"
        )
    return m


def _beta(value: Any, objective: str) -> float:
    if objective == "daroczy":
        return as_float(value, "beta", 1e-6, _LARGEST_ORDER)
    beta = as_float(value, "beta", 0)
    if objective == "polynomial" and beta > 1 - 1e-9:
        raise ValueError(f"beta must be below 1 - 1e-9, got {beta}; objective='hard' is the limit")
    return beta


def _eta(value: Any, clusters: int) -> str | Floats:
    if isinstance(value, str):
        return as_choice(value, "eta, if not numbers,", ("fixed", "updated"))
    if (eta := one_each(value, "eta", clusters)).min() == 0:
        raise ValueError("eta must be positive, got 0")
    return eta


def checked_settings(model: Any) -> Settings:
    clusters = as_int(model.n_clusters, "n_clusters", 1, 2**31)
    objective = as_choice(model.objective, "objective", get_args(Objective))
    metric = as_choice(model.metric, "metric", get_args(Metric))
    if metric == "gath_geva":
        as_choice(objective, "with metric='gath_geva', objective", ("standard", "hard", *_ADDITIVE))
    largest = 1e100 if metric == "gath_geva" else 1e3 if objective == "agglomeration" else math.inf
    gamma = 1.0 if model.gamma is None else model.gamma
    return Settings(
        n_clusters=clusters,
        m=as_fuzzifier(model.m, clusters),
        objective=objective,
        metric=metric,
        gamma=as_float(gamma, "gamma", 0, largest, positive=objective not in ("shifted", "agglomeration")),
        searches=objective == "agglomeration" and model.gamma is None,
        beta=_beta(model.beta, objective),
        eta=_eta(model.eta, clusters),
        decay=as_float(model.decay, "decay", 0, 1),
        min_share=as_float(model.min_share, "min_share", 0, 1),
        reg_covar=as_float(model.reg_covar, "reg_covar", 1e-20, 1e20),
        max_iter=as_int(model.max_iter, "max_iter"),
        tol=as_float(model.tol, "tol", 0, 1e100),
    )
