"""The first centres."""

import functools
import math

import numpy as np

from fastci._core.typing import Floats, Ints
from fastci.fuzzy._clustering import passes, rules
from fastci.fuzzy._clustering.data import NOTHING, Data, Sums, means


def moved(centres: Floats, sums: Sums) -> Floats:
    return means(centres, sums.pulls, sums.moments)


def hard_sums(data: Data, centres: Floats, *wanted: str) -> Sums:
    return data.sweep(centres, NOTHING, rules.hard, NOTHING, wanted)


class Starts:
    """Draws rows in an order that their values decide.

    So neither the order of the rows nor their unit matters, and a weight of 2 is as good as a repeated row.
    """

    def __init__(self, data: Data, clusters: int, spread_out: bool, seed: int) -> None:
        self._data, self._clusters, self._spread_out, self._seed = data, clusters, spread_out, seed

    @functools.cached_property
    def _order(self) -> Ints:
        features = self._data.X.shape[1]
        direction = np.random.default_rng(0).uniform(0.1, 0.9, features) / features * (self._data.spans > 0)
        return np.argsort(np.einsum("jk,k->j", self._data.X, direction))

    def _draw(self, masses: Floats, draws: Floats) -> Floats:
        """Return a row for each draw from [0, 1), with chances in proportion to the masses."""
        totals = masses[self._order]
        np.cumsum(totals, out=totals)
        places = np.searchsorted(totals, np.minimum(draws * totals[-1], np.nextafter(totals[-1], 0)), "right")
        return self._data.enter(self._data.X[self._order[places]])

    def _try(self, centres: Floats, costs: Floats, keep: bool) -> Floats:
        data = self._data
        args = data.X, data.weights, data.frame, centres, data.route(), keep, costs
        return data.add_up(passes.try_centres, len(centres), len(centres), *args)

    def centres(self, run: int) -> Floats:
        """Return the means of the cells of different rows: random ones, or those of greedy k-means++.

        On a row itself a centre would have a membership of 1, which for a large m outweighs all others.
        """
        data, generator = self._data, np.random.default_rng([self._seed, run])
        weights = data.weights if len(data.weights) else np.broadcast_to(1.0, len(data.X))
        costs, chosen = np.full(len(weights), np.inf), [self._draw(weights, generator.random(1))]
        while len(chosen) < self._clusters:
            if not self._try(chosen[-1], costs, keep=True)[0] > 0:  # Every row is taken.
                chosen.append(self._draw(weights, generator.random(self._clusters - len(chosen))))
                break
            if self._spread_out:
                trials = self._draw(costs, generator.random(2 + int(math.log(self._clusters))))
                totals = self._try(trials, costs, keep=False)
                chosen.append(trials[None, np.argmax(totals <= totals.min() * (1 + 1e-12))])
            else:
                chosen.append(self._draw(weights * (costs > 0), generator.random(1)))
        rows = np.concatenate(chosen)
        return moved(rows, hard_sums(data, rows, "pulls"))
