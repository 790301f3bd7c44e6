"""The rules before training: a grid, clusters, or those of a system."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastci._core.progress import Progress
from fastci._core.typing import Floats, Ints
from fastci.fuzzy._cornered import Triangle
from fastci.fuzzy._curves import Bell, Gaussian
from fastci.fuzzy._system import System
from fastci.fuzzy._terms import Constant, Linear
from fastci.hybrid._premises import grid

TERMS = "gaussian", "bell", "triangle"
_HALF_WIDTH = math.sqrt(2 * math.log(2))  # Where a Gaussian of sigma 1 has the degree 1/2.

Start = tuple[list[list[Any]], Ints]  # Each input's terms, and the premises.


def _term(kind: str, center: float, half_width: float, first: bool = False, last: bool = False) -> Any:
    """Return a set that has the degree 1/2 at `half_width` from its center."""
    if kind == "gaussian":
        return Gaussian(center, half_width / _HALF_WIDTH)
    if kind == "bell":
        return Bell(center, half_width, 2)
    low, high = center - 2 * half_width, center + 2 * half_width
    return Triangle(-math.inf if first else low, center, math.inf if last else high)


def from_grid(kind: str, counts: Sequence[int], origin: Floats, unit: Floats) -> Start:
    """Spread each input's terms evenly from end to end. Neighbors cross at the degree 1/2."""
    terms = []
    for count, middle, half in zip(counts, origin.tolist(), unit.tolist()):
        step = 2 * half / max(count - 1, 1)
        centers = [middle + (i - (count - 1) / 2) * step for i in range(count)]
        terms.append([_term(kind, c, step / 2, i == 0, i == count - 1) for i, c in enumerate(centers)])
    return terms, grid(counts)


class _Cluster:
    def __init__(self, points: Floats, weights: Floats) -> None:
        self.points, self.weights, self.mean = points, weights, weights @ points / weights.sum()
        self.squares = weights @ np.square(points - self.mean)
        self.scatter = float(self.squares.sum()) if np.ptp(points, axis=0).any() else 0.0

    def halves(self) -> list["_Cluster"]:
        """Cut through the mean, across the direction of most variance."""
        away = self.points - self.mean
        weighted = away * self.weights[:, None]
        direction = np.sqrt(self.squares) * np.linspace(1, 2, away.shape[1])
        for _ in range(12):
            direction = (away @ direction) @ weighted
            direction /= np.abs(direction).max() or 1
        side = away @ direction > 1e-9 * np.abs(away).max()
        if side.all() or not side.any():
            column = self.points[:, np.ptp(self.points, axis=0).argmax()]
            side = column > column.min()
        return [_Cluster(self.points[part], self.weights[part]) for part in (side, ~side)]


def from_clusters(kind: str, count: int, data: Floats, n_inputs: int, origin: Floats, unit: Floats) -> Start:
    """Halve the most scattered cluster of the scaled inputs and targets, until there are enough.

    Each cluster becomes a rule with terms of its own.
    """
    weights = np.square(data[:, -1])
    whole = _Cluster(data[:, :-1], weights)
    deviations = np.sqrt(whole.squares / weights.sum())
    deviations[deviations < 1e-9] = 1
    clusters = [_Cluster(data[:, :-1] / deviations, weights)]
    with Progress("clusters", count) as progress:
        while len(clusters) < count and (widest := max(clusters, key=lambda c: c.scatter)).scatter:
            clusters.remove(widest)
            clusters += widest.halves()
            progress.reach(len(clusters))
    means = np.array([cluster.mean for cluster in clusters]) * deviations
    spreads = (
        np.sqrt([(cluster.squares / cluster.weights.sum() + 1) / 2 for cluster in clusters]) * deviations
    )
    # A product of many degrees would leave one rule to each row, and nothing for the gradient to move.
    widths = spreads * math.sqrt(n_inputs / 2)
    if kind == "triangle":  # Each reaches over the whole range, or most rows would fire no rule.
        widths = np.maximum(widths, 0.55 * (1 + np.abs(means)))
    centers, widths = (means * unit + origin).T.tolist(), (widths * unit).T.tolist()
    terms = [[_term(kind, *each) for each in zip(centers[j], widths[j])] for j in range(n_inputs)]
    return terms, np.arange(len(clusters)).repeat(n_inputs).reshape(-1, n_inputs)


def take_functions(system: System, functions: Floats) -> None:
    """Copy the system's constant and linear conclusions into `functions`, as far as they fit."""
    columns = {name: column for column, name in enumerate(system.outputs)}
    for index, rule in enumerate(system._parsed):
        for conclusion in rule.conclusions:
            term = system.outputs[conclusion.variable].terms[conclusion.term]
            own = functions[columns[conclusion.variable], index]
            if isinstance(term, Constant):
                own[0] = term.value
            elif isinstance(term, Linear):
                own[:] = (term.intercept, *term.coefficients)[: len(own)]
