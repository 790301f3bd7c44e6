"""One elimination: prune, order, plan and run."""

import itertools
import math
from typing import Any

import numpy as np

from fastci._core.checks import for_kernel
from fastci._core.errors import LimitError
from fastci._core.interrupts import interruptible
from fastci._core.memory import as_max_bytes, check_memory
from fastci._core.progress import Progress
from fastci._core.typing import Array, Floats, Ints
from fastci.bayes._elimination.layout import AXIS, CELLS, CHOOSE, STATES, SUM, WIDTH
from fastci.bayes._elimination.planning import plan_steps
from fastci.bayes._elimination.pruning import select_tables
from fastci.bayes._elimination.quick import sum_out_few
from fastci.bayes._elimination.running import (
    ENTRIES,
    HEADER,
    IMPOSSIBLE,
    LOG_TOTAL,
    PAUSED,
    UNDERFLOWS,
    run_steps,
    trace_back,
)
from fastci.bayes._evidence import Codebook, is_lenient
from fastci.bayes._flat import Flat, flatten
from fastci.bayes._model import Evidence, Likelihoods, Model, Unknown
from fastci.bayes._network import BayesNet
from fastci.bayes._triangulation import MOST_TESTS, search_order
from fastci.bayes._triangulation.greedy import WEIGHTED_FILL, Scopes, greedy_order

FEW_ENTRIES = 300_000  # They take less time than a search for a better order would.
TESTS_PER_ENTRY = 0.02  # So that the search takes a fraction of the elimination's time.
MOST_GAIN = 1000  # A long search is not tried where it would have to save more than this factor.
MOST_ENTRIES = 1e17  # Sizes then add up within 64 bits.
SLICE_ENTRIES = 10_000_000

NO_VARIABLES = np.empty(0, np.int64)
_NO_BIAS, _NO_CHOICES = np.empty(0), np.empty(0, np.int32)
_NO_LIKELIHOODS = np.empty((0, 2), np.int64), for_kernel(np.ones(1))


class Case:
    """A network and its checked evidence."""

    __slots__ = ("codebook", "codes", "directed", "flat", "likelihoods", "max_bytes")

    def __init__(
        self, net: Model, evidence: Evidence, likelihoods: Likelihoods, unknown: Unknown, max_bytes: Any
    ) -> None:
        self.codebook, self.flat, self.directed = net._once(_parts)
        self.codes = self.codebook.encode(evidence, is_lenient(unknown))
        self.likelihoods = self.codebook.encode_likelihoods(likelihoods)
        self.max_bytes = as_max_bytes(max_bytes)

    @interruptible
    def eliminate(
        self, need: int, targets: Ints, cells: int, order: Ints = NO_VARIABLES, kind: int = SUM,
        most_entries: float = math.inf,
    ) -> tuple[Array, float]:  # fmt: skip
        """Return the flat table over the free variables `targets`, divided by its sum, and the sum's log.

        The table has `cells` numbers. `need` is one of `pruning`'s, and `kind` says how the other variables
        go. With `CHOOSE` they are summed and the targets are maximised, whose best states come in place of
        the one cell. If the logarithm is -inf, the table means nothing. `LimitError` is raised if the
        first order tried has over `most_entries`.
        """
        hints, weights = _end_to_end(self.likelihoods) if self.likelihoods else _NO_LIKELIHOODS
        few, chooses = min(FEW_ENTRIES, self.max_bytes // 8), kind == CHOOSE
        if kind == SUM and cells <= few:
            out = np.empty(cells)
            log_sum = sum_out_few(
                *self.flat, self.directed, need, self.codes, targets, order, hints, weights, few, out
            )
            if not math.isnan(log_sum):
                return out, log_sum
        tables = select_tables(
            *self.flat, self.directed, need, self.codes, targets, chooses, order, hints, weights
        )
        bound = min(most_entries, MOST_ENTRIES)
        nodes, entries, width, _ = greedy_order(*tables[:4], WEIGHTED_FILL, _NO_BIAS, bound)
        if entries > most_entries:
            raise LimitError(f"the query has more than {most_entries:,.0f} entries")
        if entries > FEW_ENTRIES:
            nodes, width = self._better_order(Scopes(*tables[:4]), entries)
        if chooses:
            steps, axes, room, noted = plan_steps(*tables, nodes, width, SUM, len(targets))
        else:
            steps, axes, room, noted = plan_steps(*tables, nodes, max(width, len(targets)), kind, 0)
        if (size := 8 * (room + cells) + 4 * noted) > self.max_bytes:
            check_memory(
                size, "the query", "raise max_bytes, or use fastci.bayes.approximate", self.max_bytes
            )

        buffer, out = np.empty(HEADER + len(steps) + room), np.empty(cells)
        choices = np.empty(noted, np.int32) if noted else _NO_CHOICES
        arrays = steps, axes, self.flat.values, weights, buffer, choices, out
        if (end := _run(arrays, False)) == UNDERFLOWS:
            end = _run(arrays, True)
        if end == IMPOSSIBLE:
            return out, -math.inf
        if chooses:
            trace_back(steps, axes, choices, states := np.empty(len(nodes), np.int64))
            return states[nodes.argsort()[len(nodes) - len(targets) :]], buffer.item(LOG_TOTAL)
        return out, buffer.item(LOG_TOTAL)

    def _better_order(self, scopes: Scopes, entries: float) -> tuple[Ints, int]:
        best = search_order(scopes, TESTS_PER_ENTRY, MOST_TESTS * (entries < MOST_GAIN * self.max_bytes))
        nodes, entries, width = best or (NO_VARIABLES, math.inf, 0)
        if entries > MOST_ENTRIES:
            check_memory(math.inf, "the query", "use fastci.bayes.approximate", self.max_bytes)
        return nodes, width


def _parts(net: Model) -> tuple[Codebook, Flat, bool]:
    return net._codebook, net._once(flatten), isinstance(net, BayesNet)


def _end_to_end(likelihoods: dict[int, Floats]) -> tuple[Ints, Floats]:
    """Return `hints` and `weights`, in the variables' order, so that the caller's changes no bit."""
    variables = sorted(likelihoods)
    vectors = [np.ones(1), *map(likelihoods.__getitem__, variables)]
    hints = np.array(list(zip(variables, itertools.accumulate(map(len, vectors)))), np.int64)
    return hints, for_kernel(np.concatenate(vectors))


def _run(arrays: tuple[Ints, Ints, Floats, Floats, Floats, Ints, Floats], in_logs: bool) -> int:
    end = run_steps(*arrays, in_logs, False, SLICE_ENTRIES)
    if end == PAUSED:
        steps, axes, buffer = arrays[0][1:], arrays[1], arrays[4]
        entries = steps[:, CELLS] @ axes[steps[:, AXIS] + steps[:, WIDTH], STATES]
        with Progress("elimination", int(entries)) as progress:
            while end == PAUSED:
                progress.reach(int(buffer[ENTRIES]))
                end = run_steps(*arrays, in_logs, True, SLICE_ENTRIES)
    return end
