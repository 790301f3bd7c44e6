"""Striking out the candidates for each rule's conclusion, between the runs of the loop."""

import math

import numpy as np

from fastci._core.typing import Floats
from fastci.hybrid._nefcon.kernels import SIGNED, UNSIGNED, USE, Rules, Sets

_CLEAR_SIGN = 0.5  # A sign counts as known once the mean of E is this share of the mean of |E|.
_FEWEST_TRIALS, _CLEAR_LEAD, _KEPT = 10, 2.0, 0.5


def narrow(rules: Rules, centroids: Floats, span: float) -> None:
    """End the first phase: keep a guess and its neighbors, or all that are not of the wrong sign."""
    if rules.grows:
        rules.allowed[:] = (rules.conclusions[:, None] + [-1, 2]).clip(0, len(centroids))
        return
    clear = _CLEAR_SIGN * rules.sums[:, UNSIGNED]
    negative, positive = int((centroids < -1e-9 * span).sum()), int((centroids > 1e-9 * span).sum())
    rules.allowed[rules.sums[:, SIGNED] > clear, 0] = min(negative, len(centroids) - 1)
    rules.allowed[rules.sums[:, SIGNED] < -clear, 1] = max(len(centroids) - positive, 1)


def strike(rules: Rules) -> None:
    """End a round: of the lowest and the highest candidate, one that is clearly the worse goes."""
    used = np.flatnonzero(rules.sums[:, USE])
    trials = rules.trials[used[:, None], rules.allowed[used] - np.arange(2)]
    counts, weights, changes, squares = trials.T
    with np.errstate(all="ignore"):
        low, high = changes / weights
        doubt = _CLEAR_LEAD * np.sqrt(
            (np.maximum(squares / weights - np.square([low, high]), 0) / counts).sum(0)
        )
        doubt[counts.min(axis=0) < _FEWEST_TRIALS] = math.inf
        rules.allowed[used, 0] += low - high > doubt
        rules.allowed[used, 1] -= high - low > doubt
    rules.trials[used] *= _KEPT  # With fewer candidates, the plant gets into other states.


def settled(rules: Rules, sets: Sets, centroids: Floats, least_use: float) -> Rules:
    """End the second phase: the candidate nearest to the guess stays, unless its rule was hardly used."""
    used = rules.given + np.flatnonzero(rules.sums[rules.given :, USE] > least_use)
    errors = rules.sums[used, SIGNED] / rules.sums[used, USE]
    wanted = errors * np.where(errors > 0, sets.high, -sets.low)
    first, stop = rules.allowed[used].T
    rules.conclusions[used] = np.abs(centroids - wanted[:, None]).argmin(axis=1).clip(first, stop - 1)
    kept = np.concatenate([np.arange(rules.given), used[np.lexsort(rules.premises[used].T[::-1])]])
    arrays = {name: value[kept] for name, value in rules._asdict().items() if isinstance(value, np.ndarray)}
    return rules._replace(grows=False, **arrays)
