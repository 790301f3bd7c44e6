"""The most probable explanation by a junction tree: the engine of `JunctionTree.mpe` and `mpe_batch`."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from fastci._core.machine import VECTOR_BYTES
from fastci._core.memory import aligned_zeros, check_memory, round_up
from fastci._core.progress import SLICE_SECONDS, stop_if_abandoned
from fastci._core.threads import block_size, run_blocks, usable_threads
from fastci._core.typing import Floats, Ints
from fastci.bayes._assignment import Assignment, impossible
from fastci.bayes._codes import as_codes, rows_in_memory
from fastci.bayes._evidence import Cases, is_lenient
from fastci.bayes._explanation.maximising import maximiser
from fastci.bayes._model import Evidence, Likelihoods, Model, Unknown, Variables
from fastci.bayes._names import State, as_variables
from fastci.bayes._tree import likelihoods as uncertain
from fastci.bayes._tree.engine import KEPT_FLOATS, Engine, own_buffer

LANES = 2 * VECTOR_BYTES // 8
FEWEST_IN_LANES = 4  # Fewer cases are faster one by one.
ENTRY_SECONDS, ENTRY_SECONDS_IN_LANES = 2e-9, 3e-10
FRESH_SECONDS = 1e-8  # A visit to a new buffer can be this slow, and pauses must allow for it.
FRESH_FLOATS = 2**14  # Larger buffers are kept, as each page of a new one would fault.

_Buffers = tuple[Floats, Ints]


class Explainer:
    """Finds the most probable states of all variables. With the tree, it takes at most `max_bytes`."""

    def __init__(self, net: Model, engine: Engine, max_bytes: int) -> None:
        program = engine.program
        self._codebook, self._cells, self._collecting = net._codebook, program.cells, engine.select([])
        self._notes = program.cells + len(program.steps) + len(program.variables)
        self._case_bytes = 8 * (self._cells + self._notes)
        fixed = program.nbytes + program.wide_weights.nbytes
        remedy = "raise the tree's max_bytes, or use fastci.bayes.approximate"
        check_memory(fixed + self._case_bytes, "the most probable explanation", remedy, max_bytes)
        self._most_cases = (max_bytes - fixed) // self._case_bytes
        self._tree = program.steps, program.variables, program.links, _logarithms(program.wide_weights)
        self._single_slices = self._collecting.slices(FRESH_SECONDS)

    def mpe(
        self, evidence: Evidence, targets: Variables, likelihoods: Likelihoods, unknown: Unknown
    ) -> Assignment:
        """See `JunctionTree.mpe`."""
        codebook, (names, places) = self._codebook, self._select(targets)
        codes = codebook.encode(evidence, is_lenient(unknown))
        vectors = uncertain.gather(codebook.encode_likelihoods(likelihoods))
        given = places, codebook.in_order, codes, vectors.variables, _log_rows(vectors, 0, 1)
        if FRESH_FLOATS < (floats := self._cells + self._notes) <= KEPT_FLOATS:
            buffer = own_buffer(floats)
            buffers = buffer[: self._cells], buffer[self._cells : floats].view(np.int64)
        else:
            buffers = np.empty(self._cells), np.empty(self._notes, np.int64)
        states, logs = np.empty((len(names), 1), np.int32), np.empty(1)
        for stages in self._single_slices:
            maximiser(1)(*stages, *self._tree, *given, *buffers, states, logs, 0)
        if (log_probability := logs.item()) == -math.inf:
            raise impossible(evidence, likelihoods)
        return Assignment(names, states[:, 0], log_probability)

    def mpe_batch(
        self, cases: Any, targets: Variables, unknown: Unknown, likelihoods: Likelihoods = None
    ) -> Assignment:
        """See `JunctionTree.mpe_batch`."""
        names, places = self._select(targets)
        batch = self._codebook.encode_batch(cases, () if targets is None else names, is_lenient(unknown))
        rows, threads = len(batch.cells), usable_threads()
        vectors = uncertain.gather(self._codebook.encode_likelihoods(likelihoods, rows))
        check_memory((4 * len(names) + 8) * rows, "the answer", "pass fewer cases or targets")
        states, logs = np.empty((len(names), rows), np.int32), np.empty(rows)
        lanes = LANES if rows >= FEWEST_IN_LANES and self._most_cases >= LANES else 1
        seconds = self._collecting.work[-1] * (ENTRY_SECONDS_IN_LANES if lanes > 1 else ENTRY_SECONDS)
        block = block_size(4 * rows, seconds, lanes) if lanes * threads <= self._most_cases else rows

        def buffers() -> _Buffers:
            return aligned_zeros(lanes * self._cells), aligned_zeros(lanes * self._notes, np.int64)

        run_blocks(
            "cases", self._explain, rows, block, lanes, batch, vectors, places, states, logs, scratch=buffers
        )
        return Assignment(names, states, logs, batch.labels)

    def _select(self, targets: Variables) -> tuple[Mapping[str, tuple[State, ...]], Ints]:
        """Return the targets' states, and each variable's place among them or -1."""
        codebook = self._codebook
        if targets is None:
            return codebook.states, codebook.in_order
        names, places = as_variables(targets, "targets"), np.full(len(codebook.sizes), -1, np.int64)
        for place, name in enumerate(names):
            places[codebook.number(name, "targets")] = place
        return {name: codebook.states[name] for name in names}, places

    def _explain(
        self, start: int, stop: int, lanes: int, batch: Cases, vectors: uncertain.Likelihoods, places: Ints,
        states: Ints, logs: Floats, buffers: _Buffers,
    ) -> None:  # fmt: skip
        slices, rows = self._collecting.slices(FRESH_SECONDS * lanes), lanes
        if len(slices) == 1:
            in_time = int(SLICE_SECONDS / ENTRY_SECONDS / self._collecting.work[-1]) + 1
            rows = round_up(min(rows_in_memory(batch.cells), vectors.rows_in_memory(), in_time), lanes)
        for first in range(start, stop, rows):
            codes = as_codes(batch.cells[first : (end := min(first + rows, stop))])
            given = places, batch.columns, codes, vectors.variables, _log_rows(vectors, first, end)
            for stages in slices:
                stop_if_abandoned()
                maximiser(lanes)(*stages, *self._tree, *given, *buffers, states, logs, first)


def _logarithms(values: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(values)


def _log_rows(vectors: uncertain.Likelihoods, start: int, stop: int) -> Floats:
    return _logarithms(vectors.rows(start, stop)[0]) if vectors.arrays else uncertain.NO_NUMBERS
