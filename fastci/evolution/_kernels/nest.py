"""Runs within a run, each in a slot: a part of each of the outer run's arrays.

`run.integers` starts with the number of slots and the place of the outer algorithm's own numbers. Then come a
row of `COLUMNS` for each slot, and a record of `STATUS` for each. The pool ends with each slot's best point.
"""

import numpy as np
from llvmlite import ir
from numba import from_dtype
from numba.core import types

from fastci._core.compiler import kernel
from fastci._core.primitive import Site, Typed, primitive
from fastci.evolution._kernels.loop import keep_best, take_step
from fastci.evolution._kernels.state import STATUS, Run

SLOTS, OWN, TABLE = range(3)
# Where each part starts, with its end in the next column. A slot's step comes just before its operators.
ROWS, REALS, INTEGERS, OPERATORS = range(0, 8, 2)
# The rows of its start population; of its population and of its candidates, for storing.
FIRST, MEMBERS, BORN, COLUMNS = range(8, 12)
STATUS_WORDS = STATUS.itemsize // 8
SEED_FACTOR, SEED_MASK = 0x1E3779B97F4A7C15, 2**63 - 1


@primitive
def status_of(integers: types.Type, slot: types.Type) -> Typed:
    """`status_of(run.integers, slot)`: the slot's record, in place. A helper could only return a copy."""
    record = from_dtype(STATUS)

    def emit(site: Site) -> ir.Value:
        builder, word = site.builder, ir.IntType(64)
        data = site.context.make_array(integers)(site.context, builder, site.raw[0]).data
        table = builder.mul(builder.load(builder.gep(data, [word(SLOTS)])), word(COLUMNS))
        place = builder.add(table, builder.mul(site.value(1, types.int64).raw, word(STATUS_WORDS)))
        return builder.bitcast(builder.gep(data, [builder.add(place, word(TABLE))]), site.llvm_type(record))

    return record, emit


@kernel
def advance_inner(run: Run, slot: int, generation: int) -> None:
    """End this generation of an inner run. Its candidates' values are there, times the sign."""
    status, table = status_of(run.integers, slot), run.integers[TABLE + slot * COLUMNS :]
    rows, operators = slice(table[ROWS], table[ROWS + 1]), slice(table[OPERATORS], table[OPERATORS + 1])
    inner = Run(
        status=status,
        genome=run.genome,
        genes=run.genes[rows],
        values=run.values[rows],
        violations=run.violations[rows],
        best=run.genes[len(run.genes) - run.integers[SLOTS] + slot],
        history=run.history[:0],
        reals=run.reals[table[REALS] : table[REALS + 1]],
        integers=run.integers[table[INTEGERS] : table[INTEGERS + 1]],
        addresses=run.addresses[operators],
        settings=run.settings[operators],
        objectives=run.objectives[rows],
        targets=run.targets,
    )
    # Set each time, since a slot may have been copied from another, together with the slots within it.
    status.seed = (
        np.int64(np.uint64(run.status.seed) * np.uint64(SEED_FACTOR) + np.uint64(slot + 1)) & SEED_MASK
    )
    status.generation, status.sign = generation - 1, 1.0
    keep_best(inner)
    status.sign = run.status.sign
    take_step(inner, run.addresses[table[OPERATORS] - 1])
    table[MEMBERS] = status.population_stop - status.population_start
    table[BORN] = status.candidates_stop - status.candidates_start
