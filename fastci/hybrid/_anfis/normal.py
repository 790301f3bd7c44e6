"""The functions that fit best, by the normal equations.

An entry of the normal matrix sums, over the rows, two strengths times two of (1, x). On a full grid a
strength is a product of one normalised degree for each input, so the entry depends only on an unordered pair
from each input and from (1, x). Only those distinct entries are summed, as one product of two matrices.
"""

import functools
import itertools
import math
from collections.abc import Sequence

import numpy as np

from fastci._core.memory import round_up
from fastci._core.typing import Floats
from fastci.hybrid._anfis import cholesky, kernels
from fastci.hybrid._anfis.kernels import LANES, PANEL, Net, Plan
from fastci.hybrid._anfis.model import Summer, row_seconds

_LINE, _STRIP = 8, 32
_LEAST_ALPHA, _FIRST_ALPHA, _MOST_ALPHA = 1e-13, 1e-5, 1e4  # Each times the rows' total weight.
_ROUNDS, _SETTLED = 20, 0.2
# In units of a row's weight. Without it, an exact fit would take the ridge to where rounding decides.
_LEAST_ERROR = 1e-5

Pair = tuple[int, int]


def _pairs(lines: Sequence[int]) -> list[Pair]:
    return [(a, b) for i, a in enumerate(lines) for b in lines[: i + 1]]


class _Products:
    """Hands out lines of the workspace for products of lines."""

    def __init__(self, first: int) -> None:
        self.next = first
        self.steps: list[tuple[int, int, int]] = []

    def add(self, pairs: Sequence[Pair]) -> range:
        """Return the lines of these products. They are followed by unused ones, up to a whole cache line."""
        lines = range(self.next, self.next + len(pairs))
        self.steps += [(line, *pair) for line, pair in zip(lines, pairs)]
        self.next += round_up(len(pairs), _LINE)
        return lines

    def crossed(self, first: Sequence[Pair], second: Sequence[Pair]) -> list[Pair]:
        return list(itertools.product(self.add(first), self.add(second)))


class LeastSquares:
    """Sets a net's functions to those of least squared error plus `alpha` times their squares.

    With `alpha=None` it is MacKay's estimate of the noise's variance over that of the coefficients. The
    attribute `used` is the ridge of the last solution.
    """

    def __init__(self, net: Net, data: Floats, alpha: float | None) -> None:
        n_outputs, n_rules, size = net.functions.shape
        self._net, self._adapts, weights = net, alpha is None, np.square(data[:, -1])
        self._total, self._rounds = float(weights.sum()), _ROUNDS
        self._squares = float(np.square(data[:, -1 - n_outputs : -1]).sum(axis=1) @ weights)
        self._count = max(self._total, len(data))
        self._alpha = self.used = _FIRST_ALPHA * self._total if alpha is None else alpha

        products, root = _Products(net.lines.end), data.shape[1]
        xs = products.add([(line, root) for line in range(size)])
        ys = products.add([(line, root) for line in range(root - n_outputs, root)])
        rules = range(net.lines.rules, net.lines.rules + n_rules)
        halves = self._split_grid(products, xs) or [list(itertools.product(rules, xs))]
        first = products.next
        runs = [
            products.add(pairs) for pairs in (*halves, [(r, 0) for r in rules], [*itertools.product(ys, xs)])
        ]
        left, right, strengths, targets = (run.start - first for run in (runs[0], *runs[-3:]))
        self._shape = rows, stride = len(runs[0]), round_up(len(runs[-3]), _LINE)
        self._by_grid = len(halves) == 2
        if self._by_grid:
            tiles = [(left, rows, right, stride, 0, stride)]
        else:  # The lower triangle, in strips.
            strips = range(0, rows, _STRIP)
            tiles = [(c, rows - c, c, min(_STRIP, stride - c), c * stride + c, stride) for c in strips]
        padded = round_up(n_outputs * size, _LINE)
        tiles.append((strengths, n_rules, targets, padded, rows * stride, padded))
        width = (products.next - first) | _LINE  # An odd number of cache lines spreads over the cache.
        plan = self._plan = Plan(self._by_grid, np.array(products.steps), first, width, np.array(tiles))
        seconds = row_seconds(net) + 2e-11 * float(plan.tiles[:, 1] @ plan.tiles[:, 3])
        work = (first + width) * LANES + PANEL * width
        self._sum = Summer(kernels.moments, data, seconds, rows * stride + n_rules * padded, work)
        self._matrix = np.zeros((n_rules * size,) * 2)

    def _split_grid(self, products: _Products, xs: range) -> list[list[Pair]] | None:
        """Return the columns of the two matrices, if the rules are a full grid and that is quicker."""
        net, (_, n_rules, size) = self._net, self._net.functions.shape
        counts = np.bincount(net.columns, minlength=net.premises.shape[1]).tolist()
        if math.prod(counts) != n_rules or net.log_weights.any() or net.premises.max() == len(net.kinds):
            return None
        if len(set(map(tuple, net.premises.tolist()))) < n_rules:
            return None
        sizes = [count * (count + 1) // 2 for count in (*counts, size)]

        def cost(cut: int) -> int:
            rows, columns = math.prod(sizes[:cut]), round_up(math.prod(sizes[cut:]), _LINE)
            return rows * columns + 16 * (rows + columns)

        cut = min(range(1, len(sizes)), key=cost)
        if cost(cut) > n_rules * size * (n_rules * size / 2 + 16):
            return None
        firsts = np.cumsum([0, *counts])
        terms = itertools.starmap(range, itertools.pairwise(firsts + net.lines.terms))
        factors = [_pairs(lines) for lines in (*terms, xs)]
        padding = round_up(math.prod(sizes[cut:]), _LINE)
        strides = [math.prod(sizes[i + 1 : cut]) * padding for i in range(cut)]
        strides += [math.prod(sizes[i + 1 :]) for i in range(cut, len(counts))]
        high, low = np.maximum(*np.indices((size, size))), np.minimum(*np.indices((size, size)))
        self._places = net.premises - firsts[:-1], np.array(strides), high * (high + 1) // 2 + low
        return [functools.reduce(products.crossed, half) for half in (factors[:cut], factors[cut:])]

    def _factor(self, sums: Floats, alpha: float) -> bool:
        """Set up the normal matrix and factor it. Return whether that succeeded."""
        if self._by_grid:
            kernels.unfold(sums, *self._places, self._matrix)
        else:
            self._matrix[:] = sums[: math.prod(self._shape)].reshape(self._shape)[:, : len(self._matrix)]
        self._matrix.reshape(-1)[:: len(self._matrix) + 1] += alpha
        return cholesky.factor(self._matrix)

    def solve(self) -> None:
        functions, sums = self._net.functions, self._sum(self._net, self._plan)
        n_outputs, n_rules, size = functions.shape
        targets = sums[math.prod(self._shape) :].reshape(n_rules, -1)[:, : n_outputs * size]
        targets = targets.reshape(n_rules, n_outputs, size).transpose(0, 2, 1).reshape(-1, n_outputs)
        ridge, least, most = self._alpha, _LEAST_ALPHA * self._total, _MOST_ALPHA * self._total
        while True:
            if not self._factor(sums, ridge) and ridge < most:  # Singular, as far as rounding can tell.
                ridge = max(10 * ridge, least)
                continue
            solution = cholesky.solve(self._matrix, targets)
            if not self._adapts:
                break
            self._alpha = min(max(self._estimate(solution, targets, ridge), least), most)
            self._rounds -= 1
            if self._rounds <= 0 or abs(math.log(self._alpha / ridge)) < _SETTLED:
                break
            ridge = self._alpha
        self.used, self._rounds = ridge, 1  # From now on the estimate follows the terms, a step at a time.
        functions[:] = solution.T.reshape(functions.shape)

    def _estimate(self, solution: Floats, targets: Floats, ridge: float) -> float:
        determined = len(solution) - ridge * cholesky.trace_of_inverse(self._matrix)
        squares = float(np.vdot(solution, solution))
        error = self._squares - float(np.vdot(solution, targets)) - ridge * squares
        error += _LEAST_ERROR * self._total / self._count
        return error / max(self._count - determined, 1) * determined / squares if squares else ridge
