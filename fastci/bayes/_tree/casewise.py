"""Answering cases one at a time, each by an elimination that is planned for what it observes.

A variable that a case observes leaves that case's graph, so its cliques can be far smaller than the tree's.
"""

import threading

import numpy as np

from fastci._core.checks import for_kernel
from fastci._core.interrupts import interruptible
from fastci._core.progress import stop_if_abandoned
from fastci._core.threads import block_size, run_blocks
from fastci._core.typing import Array, Floats, Ints
from fastci.bayes._codes import UNOBSERVED, as_codes
from fastci.bayes._elimination.layout import CELLS, PLACE, SUM
from fastci.bayes._elimination.planning import plan_steps
from fastci.bayes._elimination.posteriors import run_back
from fastci.bayes._elimination.pruning import TOTAL, select_tables
from fastci.bayes._elimination.running import DONE, HEADER, IMPOSSIBLE, LOG_TOTAL, run_steps
from fastci.bayes._evidence import Cases
from fastci.bayes._flat import flatten
from fastci.bayes._model import Model
from fastci.bayes._network import BayesNet
from fastci.bayes._tree.engine import KEPT_FLOATS, own_buffer
from fastci.bayes._tree.likelihoods import Likelihoods
from fastci.bayes._triangulation.greedy import WEIGHTED_FILL, greedy_order

MOST_ENTRIES = 1e7  # A case cannot pause.
_NO_VARIABLES, _NO_BIAS, _NO_CHOICES = np.empty(0, np.int64), np.empty(0), np.empty(0, np.int32)


class Eliminations:
    """What the threads of one call share.

    Each target gets a likelihood of ones, whose cells' posteriors are its own. In `weights` these follow the
    first number, and the caller's likelihoods follow them.
    """

    def __init__(
        self, net: Model, cases: Cases, targets: list[int], likelihoods: Likelihoods, most_entries: float,
        max_bytes: int,
    ) -> None:  # fmt: skip
        self._flat, self._directed = net._once(flatten), isinstance(net, BayesNet)
        self._cases, self._likelihoods = cases, likelihoods
        self._most_entries = min(most_entries, MOST_ENTRIES)
        variables = np.concatenate([np.array(targets, np.int64), likelihoods.variables])
        sizes = self._flat.sizes[variables]
        self._hints = np.column_stack([variables, sizes.cumsum() - sizes + 1])
        self._ones = for_kernel(np.ones(sizes[: len(targets)].sum() + 1))
        self._floats = min(KEPT_FLOATS, max_bytes // 8)
        self._gate = threading.Semaphore(max_bytes // 8 // self._floats)  # Threads wait for room.

    def run(self, case_seconds: float) -> tuple[Floats, Ints]:
        """Return the answers, with a column for each case, and the cases that are left to a tree."""
        rows = len(self._cases.cells)
        out, is_left = np.empty((len(self._ones), rows)), np.zeros(rows, bool)
        run_blocks("cases", self._answer, rows, block_size(rows, case_seconds), out, is_left)
        return out, is_left.nonzero()[0]

    def _answer(self, start: int, stop: int, out: Floats, is_left: Array) -> None:
        (cells, columns, _), likelihoods = self._cases, self._likelihoods
        codes = np.full((stop - start, len(columns)), UNOBSERVED)
        codes[:, columns >= 0] = as_codes(cells[start:stop])[:, columns[columns >= 0]]
        codes, weights = for_kernel(np.where(codes < self._flat.sizes, codes, UNOBSERVED)), self._ones
        with self._gate:
            for row in range(start, stop):
                stop_if_abandoned()
                if likelihoods.arrays:
                    weights = for_kernel(np.append(self._ones, likelihoods.rows(row, row + 1)[0]))
                is_left[row] = not self._eliminate(codes[row - start, None], weights, out[:, row])

    @interruptible
    def _eliminate(self, codes: Ints, weights: Floats, out: Floats) -> bool:
        """Write one case's answers, unless that takes too much time or memory, or could underflow."""
        tables = select_tables(
            *self._flat,
            self._directed,
            TOTAL,
            codes,
            _NO_VARIABLES,
            False,
            _NO_VARIABLES,
            self._hints,
            weights,
        )
        nodes, entries, width, _ = greedy_order(*tables[:4], WEIGHTED_FILL, _NO_BIAS, self._most_entries)
        if entries > self._most_entries:
            return False
        steps, axes, _, _ = plan_steps(*tables, nodes, width, SUM, 0)
        ends = steps[:0:-1, CELLS].cumsum()  # No result is overwritten, and the last is the first.
        steps[-2:0:-1, PLACE] = ends[:-1] + 1
        first, cells = HEADER + len(steps), int(ends[-1]) + 1
        if first + 2 * cells > self._floats:
            return False
        buffer, arrays = own_buffer(first + 2 * cells), (steps, axes, self._flat.values, weights)
        end = run_steps(*arrays, buffer, _NO_CHOICES, np.empty(1), False, False, 2**62)
        if end == IMPOSSIBLE:
            out[:-1], out[-1] = np.nan, -np.inf
        elif end == DONE:
            posteriors, log_sum = np.zeros(len(weights)), buffer.item(LOG_TOTAL)
            if len(out) > 1:
                run_back(steps, axes, buffer[first:], buffer[first + cells :], posteriors)
            out[:-1] = np.minimum(posteriors[1 : len(out)], 1.0)
            out[-1] = min(log_sum, 0.0) if self._directed and weights is self._ones else log_sum
        return end in (DONE, IMPOSSIBLE)
