"""One round of iterative proportional fitting, as a walk round a join tree.

Each clique holds its own marginal. The clique that the walk is in is always up to date: a move to a neighbor
scales that by the separator's new marginal over its old one, and a target scales the clique itself by its
wanted marginal over its present one. So a round takes two messages an edge, however many the targets are.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import at, put
from fastci._core.progress import paced
from fastci._core.typing import Array, Floats, Ints
from fastci.bayes._axes import spread
from fastci.bayes._revision.targets import Target

LEAST = 1e-290  # A smaller probability counts as 0, as no float could scale it up.
ENTRY_SECONDS = 4e-9

# A view of a clique is six numbers: where its entries start, the start and the length of two lists of
# `offsets`, and a length. Each pair of offsets sums to the marginal's cell for the next run of entries.
SOURCE, SINK, FIRST, CELLS, TARGET = 0, 6, 12, 13, 14  # The columns of `moves`. TARGET is -1 for a message.


class Clique(NamedTuple):
    """A node of a join forest, in a list that has each child before its parent."""

    axes: tuple[str, ...]
    values: Floats  # Its marginal.
    parent: int  # Or -1.


@helper(reorder=True)
def _add_up(view: Ints, offsets: Ints, entries: Floats, sums: Floats) -> None:
    entry, run = view[0], view[5]
    for row in range(view[1], view[1] + view[2]):
        first = offsets[row]
        for column in range(view[3], view[3] + view[4]):
            cell, total = first + at(offsets, column), at(entries, entry)
            if run > 1:
                for other in range(entry + 1, entry + run):
                    total += at(entries, other)
            put(sums, cell, at(sums, cell) + total)
            entry += run


@helper
def _scale(view: Ints, offsets: Ints, entries: Floats, ratios: Floats) -> None:
    entry, run = view[0], view[5]
    for row in range(view[1], view[1] + view[2]):
        first = offsets[row]
        for column in range(view[3], view[3] + view[4]):
            ratio = at(ratios, first + at(offsets, column))
            if run > 1:
                for other in range(entry, entry + run):
                    put(entries, other, at(entries, other) * ratio)
            else:
                put(entries, entry, at(entries, entry) * ratio)
            entry += run


@helper
def _pool(sums: Floats, free: Array) -> None:
    """Give the free cells equal shares of their sum, so that they all get one ratio."""
    total, count = 0.0, 0
    for cell in range(len(sums)):
        if free[cell]:
            total, count = total + sums[cell], count + 1
    for cell in range(len(sums)):
        if free[cell]:
            sums[cell] = total / count


@helper
def _tilt(sums: Floats, wanted: Floats, steps: Floats, logs: Floats) -> float:
    """Turn a marginal into the ratios `exp(steps)`, scaled to keep its sum. Return how much nearer it is."""
    total = growth = mean = 0.0
    for cell in range(len(sums)):
        total += sums[cell]
        growth += sums[cell] * math.expm1(steps[cell])
        mean += wanted[cell] * steps[cell]
    scale = math.log1p(growth / total)
    for cell in range(len(sums)):
        logs[cell] += steps[cell] - scale
        sums[cell] = math.exp(steps[cell] - scale)
    return mean - scale


@kernel
def _walk(
    moves: Ints,
    offsets: Ints,
    entries: Floats,
    held: Floats,
    free: Array,
    tol: float,
    steps: Floats,
    scratch: Floats,
    logs: Floats,
    present: Floats,
    errors: Floats,
) -> int:
    """Make the moves. `held` has the separators' marginals and the targets, and `logs` the latter's ratios.

    Given `steps`, add those to `logs` in place of fitting, and put what each target gains in `errors`.
    Return the first cell of `held` that asks for mass where there is none, or else -1.
    """
    for number in range(len(moves)):
        move = moves[number]
        first, sums = move[FIRST], scratch[: move[CELLS]]
        for cell in range(len(sums)):
            sums[cell] = 0
        _add_up(move[SOURCE:], offsets, entries, sums)
        if move[TARGET] < 0:
            for cell in range(len(sums)):
                old, held[first + cell] = held[first + cell], sums[cell]
                sums[cell] = min(sums[cell] / old, 1e308) if old > 0 else 0.0
        elif len(steps):
            errors[move[TARGET]] = _tilt(sums, held[first:], steps[first:], logs[first:])
        else:
            _pool(sums, free[first:])
            error = 0.0
            for cell in range(len(sums)):
                wanted, present[first + cell] = held[first + cell], sums[cell]
                if sums[cell] < LEAST <= wanted:
                    return int(first + cell)
                error = max(error, abs(wanted - sums[cell]))
                if wanted == 0 < sums[cell]:  # What is ruled out must be exactly 0.
                    error = max(error, 2 * tol)
            errors[move[TARGET]] = error
            if error <= tol:
                continue
            for cell in range(len(sums)):
                sums[cell] = held[first + cell] / sums[cell] if sums[cell] > 0 else 0.0
                logs[first + cell] += math.log(sums[cell])
        _scale(move[SINK:], offsets, entries, sums)
    return -1


class Walk:
    """The state of a revision.

    Attributes
    ----------
    marginals
        Each clique's. Only that of the clique where the walk stands is up to date.
    logs
        For each target, the logarithm of the factor by which the distribution has been multiplied.
    flat_logs, wanted, present
        End to end: `logs`, the targets' values, and their marginals when the walk last came by.
    errors
        How far each target was from its marginal when the walk last came by.
    """

    def __init__(self, cliques: Sequence[Clique], targets: Sequence[Target], homes: Sequence[int]) -> None:
        self._cliques = cliques
        self._starts = np.cumsum([0, *(clique.values.size for clique in cliques)])
        entries = np.concatenate([clique.values.ravel() for clique in cliques])
        self.marginals = _cut(entries, self._starts, [clique.values for clique in cliques])
        self._offsets: list[Ints] = []
        self._listed = 0
        held = [target.values for target in targets]
        self._firsts = firsts = np.cumsum([0, *(values.size for values in held)]).tolist()
        visits: list[list[list[int]]] = [[] for _ in cliques]
        for number, (target, home) in enumerate(zip(targets, homes)):
            view = self._view(home, tuple(target.states))
            visits[home].append([*view, *view, firsts[number], target.values.size, number])
        moves, edges = [], {}
        for number, arrives, has_edge in _tour([clique.parent for clique in cliques], homes):
            if has_edge and arrives:
                clique, above = cliques[number], cliques[cliques[number].parent].axes
                shared = tuple(name for name in clique.axes if name in above)
                held.append(
                    clique.values.sum(tuple(k for k, name in enumerate(clique.axes) if name not in above))
                )
                own, other = self._view(number, shared), self._view(clique.parent, shared)
                cells = firsts[-1], held[-1].size, -1
                firsts.append(firsts[-1] + held[-1].size)
                moves.append([*other, *own, *cells])
                edges[number] = [*own, *other, *cells]
            elif has_edge:
                moves.append(edges[number])
            if arrives:
                moves += visits[number]
        self._moves = np.array(moves, np.int64)
        self._seconds = 2 * ENTRY_SECONDS * max(clique.values.size for clique in cliques)
        flat = np.concatenate([values.ravel() for values in held])
        free = np.concatenate([target.free.ravel() for target in targets])
        logs, self.errors = np.zeros(len(free)), np.zeros(len(targets))
        self.logs = _cut(logs, firsts, held[: len(targets)])
        self._arrays = np.concatenate(self._offsets), entries, flat, free
        self.flat_logs, self.wanted, self.present = logs, flat[: len(free)], np.zeros(len(free))
        self._scratch = np.empty(self._moves[:, CELLS].max())

    def go_round(self, tol: float) -> tuple[int, int] | None:
        """Fit each target that is off by more than `tol`, or return a target and its impossible cell."""
        if (cell := self._go(tol, np.empty(0), self.errors)) < 0:
            return None
        number = int(np.searchsorted(self._firsts, cell, "right")) - 1
        return number, cell - self._firsts[number]

    def leap(self, steps: Floats) -> bool:
        """Add `steps` to `flat_logs` if that brings the solution nearer, and return whether it did.

        The relative entropy falls by the mean of the steps under the targets, less the log of the new sum.
        """
        state, gains = (*self._arrays[1:3], self.flat_logs), np.zeros(len(self.errors))
        copies = [each.copy() for each in state]
        self._go(0.0, steps, gains)
        if gains.sum() > 0:
            return True
        for each, copy in zip(state, copies):
            each[:] = copy
        return False

    def _go(self, tol: float, steps: Floats, errors: Floats) -> int:
        arguments = *self._arrays, tol, steps, self._scratch, self.flat_logs, self.present, errors
        for start, stop in paced("revision", len(self._moves), self._seconds):
            if (cell := _walk(self._moves[start:stop], *arguments)) >= 0:
                return cell
        return -1

    def _view(self, number: int, onto: tuple[str, ...]) -> list[int]:
        """Return the view of a clique for the marginal of `onto`. Its other variables have one state."""
        axes, values, _ = self._cliques[number]
        sizes = dict(zip(axes, values.shape))
        onto = tuple(name for name in onto if name in sizes)
        kept = 1 + max(map(axes.index, onto))  # The axes after these make the runs.
        cells = np.arange(math.prod(shape := [sizes[name] for name in onto])).reshape(shape)
        cells, half = np.broadcast_to(spread(cells, onto, axes[:kept]), values.shape[:kept]), kept // 2
        view = [int(self._starts[number])]
        for axes_at_0 in range(half, kept), range(half):
            part = cells[tuple(slice(1 if axis in axes_at_0 else None) for axis in range(kept))]
            self._offsets.append(part.ravel())
            view += [self._listed, part.size]
            self._listed += part.size
        return [*view, math.prod(values.shape[kept:])]


def _cut(flat: Floats, starts: Sequence[int] | Ints, like: Sequence[Floats]) -> list[Floats]:
    return [flat[start : start + each.size].reshape(each.shape) for start, each in zip(starts, like)]


def _tour(parents: Sequence[int], homes: Sequence[int]) -> Iterator[tuple[int, bool, bool]]:
    """Go round the least forest that joins `homes`.

    Yield each clique as the walk first arrives and as it last leaves, and whether that is by its parent.
    """
    below = np.bincount(homes, minlength=len(parents)).tolist()  # The targets at or below each clique.
    children: list[list[int]] = [[] for _ in range(len(parents) + 1)]  # The last are the roots.
    for number, parent in enumerate(parents):
        if below[number]:
            children[parent].append(number)
            if parent >= 0:
                below[parent] += below[number]
    for top in children[-1]:
        while children[top] and below[children[top][0]] == below[top]:
            top = children[top][0]
        waiting = [(top, True)]
        while waiting:
            number, arrives = waiting.pop()
            yield number, arrives, number != top
            if arrives:
                waiting += [(number, False), *((child, True) for child in children[number])]
