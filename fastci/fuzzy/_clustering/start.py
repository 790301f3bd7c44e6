"""The first centers."""

import math

import numpy as np

from fastci._core.checks import for_kernel
from fastci._core.compiler import kernel
from fastci._core.threads import run_rows
from fastci._core.typing import Array, Floats
from fastci.fuzzy._clustering import passes, rules
from fastci.fuzzy._clustering.data import LABEL, NOTHING, Data, Sums, means

_BITS = 8
_BINS = 2**_BITS


def moved(centers: Floats, sums: Sums) -> Floats:
    return means(centers, sums.pulls, sums.moments)


def hard_sums(data: Data, centers: Floats, *wanted: str) -> Sums:
    return data.sweep(centers, NOTHING, rules.hard, NOTHING, wanted)


@kernel
def _project(start: int, stop: int, X: Floats, direction: Floats, keys: Floats) -> None:
    for row in range(start, stop):
        key = 0.0
        for k in range(len(direction)):
            key += X[row, k] * direction[k]
        keys[row] = key


@kernel
def _find_bins(start: int, stop: int, keys: Floats, edges: Floats, bins: Array) -> None:
    for row in range(start, stop):
        place = 0
        for bit in range(_BITS - 1, -1, -1):
            place += (keys[row] >= edges[place + (1 << bit)]) << bit
        bins[row] = place


@kernel
def _add_masses(start: int, stop: int, bins: Array, masses: Floats, sums: Floats, unused: Floats) -> None:
    for row in range(start, stop):
        sums[bins[row]] += masses[row] if len(masses) else 1.0


def _locate(masses: Floats, mass: float) -> tuple[int, float]:
    """Return where the masses' running sum passes `mass`, and how much of it is left on arriving there."""
    totals = np.cumsum(masses)
    place = int(totals.searchsorted(min(mass, math.nextafter(totals[-1], 0)), "right"))
    return place, mass - totals[place - 1] if place else mass


class Starts:
    """Draws rows in an order that their values decide.

    So neither the order of the rows nor their unit matters, and a weight of 2 is as good as a repeated row.
    The order is that along a line. It is cut into bins of about equal counts, and a draw sorts only one.
    """

    def __init__(self, data: Data, clusters: int, spread_out: bool, seed: int) -> None:
        self._data, self._clusters, self._spread_out, self._seed = data, clusters, spread_out, seed
        rows, features = data.X.shape
        direction = np.random.default_rng(0).uniform(0.1, 0.9, features) / features * (data.spans > 0)
        self._keys, self._bins = np.empty(rows), np.empty(rows, np.uint8)
        run_rows(LABEL, _project, rows, data.X, direction, self._keys, row_seconds=1e-9 * features)
        sample = np.sort(self._keys[:: 1 + rows // (16 * _BINS)])
        edges = sample[np.arange(_BINS) * len(sample) // _BINS]
        run_rows(LABEL, _find_bins, rows, self._keys, edges, self._bins, row_seconds=1e-8)

    def _draw(self, masses: Floats, draws: Floats) -> Floats:
        """Return a row for each draw from [0, 1), with chances like the masses; if empty, all are 1."""
        totals = self._data.add_up(_add_masses, 1, _BINS, self._bins, for_kernel(masses), effort=1)
        chosen = []
        for mass in draws * totals.sum():
            place, rest = _locate(totals, mass)
            rows = np.flatnonzero(self._bins == place)
            rows = rows[self._keys[rows].argsort()]
            chosen.append(rows[_locate(masses[rows] if len(masses) else np.ones(len(rows)), rest)[0]])
        return self._data.enter(self._data.X[chosen])

    def _try(self, centers: Floats, costs: Floats, keep: bool) -> Floats:
        data = self._data
        args = data.X, data.weights, data.frame, centers, data.route(), keep, costs
        return data.add_up(passes.try_centers, len(centers), len(centers), *args)

    def centers(self, run: int) -> Floats:
        """Return the means of the cells of different rows: random ones, or those of greedy k-means++.

        On a row itself a center would have a membership of 1, which for a large m outweighs all others.
        """
        data, generator = self._data, np.random.default_rng([self._seed, run])
        weights = data.weights
        costs, chosen = np.full(len(data.X), np.inf), [self._draw(weights, generator.random(1))]
        while len(chosen) < self._clusters:
            if not self._try(chosen[-1], costs, keep=True)[0] > 0:  # Every row is taken.
                chosen.append(self._draw(weights, generator.random(self._clusters - len(chosen))))
                break
            if self._spread_out:
                trials = self._draw(costs, generator.random(2 + int(math.log(self._clusters))))
                totals = self._try(trials, costs, keep=False)
                chosen.append(trials[None, np.argmax(totals <= totals.min() * (1 + 1e-12))])
            else:
                free = np.where(costs > 0, weights if len(weights) else 1.0, 0.0)
                chosen.append(self._draw(free, generator.random(1)))
        rows = np.concatenate(chosen)
        return moved(rows, hard_sums(data, rows, "pulls"))
