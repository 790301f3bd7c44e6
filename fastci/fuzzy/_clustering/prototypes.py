"""What describes the clusters, and how it gives memberships."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fastci._core.blas import one_blas_thread
from fastci._core.typing import Floats
from fastci.fuzzy._clustering import rules, solved
from fastci.fuzzy._clustering.data import NOTHING, Data, Sums
from fastci.fuzzy._clustering.settings import Settings
from fastci.fuzzy._clustering.tiles import FLOOR, TINY

# Each objective's rule, and a guess at its nanoseconds for a sample and a cluster.
_RULES: dict[str, tuple[Any, float]] = {
    "standard": (rules.standard, 0.7),
    "hard": (rules.hard, 0),
    "polynomial": (rules.polynomial, 0.5),
    "shannon": (rules.softmax, 0.5),
    "quadratic": (rules.quadratic, 0.3),
    "daroczy": (solved.daroczy, 6),
    "fermi_dirac": (solved.fermi_dirac, 3),
    "kullback_leibler": (rules.softmax, 0.5),
    "shifted": (rules.standard, 0.7),
    "standard_shannon": (solved.hybrid, 12),
    "agglomeration": (solved.agglomeration, 3),
    "possibilistic": (rules.possibilistic, 1),
}
_FARTHEST = 1e70  # No Mahalanobis distance in the frame is longer.


class Prototypes(NamedTuple):
    """All is in the data's frame, except the covariances. What a variant does not use is empty."""

    centers: Floats
    covariances: Floats = NOTHING
    priors: Floats = NOTHING
    eta: Floats = NOTHING
    competition: float = 0.0  # Agglomeration's gamma, for each sample.


def whitening(covariances: Floats) -> tuple[Floats, Floats]:
    """Return each matrix's inverse Cholesky factor, and the logarithm of the root of its determinant."""
    with one_blas_thread():
        try:
            factors = np.linalg.cholesky(covariances)
        except np.linalg.LinAlgError:
            raise ValueError("covariances_ must be positive definite; fit with a larger reg_covar") from None
        diagonals = np.einsum("ikk->ik", factors)
        inverses = np.tril(np.linalg.inv(factors / diagonals[:, :, None])) / diagonals[:, None]
    return inverses, np.log(diagonals).sum(1)


def shapes_of(data: Data, settings: Settings, model: Prototypes) -> Floats:
    """Return the numbers of `stages.mahalanobis`: for a negative log likelihood, or for a volume of 1."""
    if not len(model.covariances):
        return NOTHING
    (factors, volumes), features = whitening(model.covariances), data.X.shape[1]
    with np.errstate(all="ignore"):
        if settings.likelihood:
            factors *= math.sqrt(0.5) / data.scale
            offsets = volumes + features / 2 * math.log(2 * math.pi)
            if settings.objective != "kullback_leibler":  # Its rule brings in the priors itself.
                offsets -= np.log(np.maximum(model.priors, TINY))
        else:
            factors *= np.exp(volumes / features)[:, None, None]
            offsets = np.zeros(len(factors))
        if not (np.abs(factors) * data.spans).max() <= _FARTHEST:
            raise ValueError(
                "X has rows so far from the clusters, for their covariances, that distances overflow"
            )
    return np.concatenate([factors.ravel(), offsets])


def _rule(data: Data, settings: Settings, model: Prototypes) -> tuple[Any, Floats, float]:
    """Return the rule, its numbers and its effort."""
    name, exponent, unit = settings.objective, settings.m, 1.0 if settings.likelihood else data.scale
    gamma = max(settings.gamma * unit * unit, 2.0**-500)
    numbers = np.zeros(rules.OWN + len(model.centers))
    if name == "daroczy" and settings.beta == 1:
        name, gamma = "shannon", gamma / math.log(2)
    if name == "agglomeration" and not model.competition:
        name = "standard"
    rule, effort = _RULES[name]
    match name:
        case "standard" if settings.likelihood:  # A power of the ratio of two exponentials.
            rule, gamma = rules.softmax, exponent - 1
        case "standard" | "shifted":
            gamma = gamma if name == "shifted" and settings.gamma else 0.0
            rule, effort = (rules.squared, 0.1) if exponent == 2 else (rule, effort)
        case "shannon":
            exponent = 1.0
        case "kullback_leibler":
            exponent, numbers[rules.OWN :] = 1.0, -gamma * np.log(np.maximum(model.priors, TINY))
        case "agglomeration":
            numbers[rules.OWN :] = 2 * model.competition * model.priors
        case "possibilistic":
            numbers[rules.OWN :] = np.maximum(model.eta, FLOOR)
    numbers[: rules.OWN] = exponent, gamma, settings.beta
    return rule, numbers, effort


def apply(data: Data, settings: Settings, model: Prototypes, wanted: Sequence[str], **outputs: Any) -> Sums:
    """Make a pass that finds the memberships. Its `cost` is the objective, in the frame."""
    shapes = shapes_of(data, settings, model)
    rule, numbers, effort = _rule(data, settings, model)
    sums = data.sweep(model.centers, shapes, rule, numbers, wanted, effort, **outputs)
    if model.competition:
        return sums._replace(
            cost=sums.cost - data.total * model.competition * float(np.square(model.priors).sum())
        )
    return sums


def in_units(data: Data, settings: Settings, cost: float) -> float:
    """Return an objective in the units of the user's data and weights."""
    return (cost if settings.likelihood else cost / data.scale / data.scale) * data.heaviest
