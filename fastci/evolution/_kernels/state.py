"""The state of a run, which the loop and the algorithm's step share."""

from typing import Any, NamedTuple

import numpy as np
from numba import from_dtype
from numba.core import types

from fastci._core.typing import Array
from fastci.evolution._kernels.genes import CELLS, FLOATS, GENOME, INDICES, ROWS, Genome

RUNNING, GENERATIONS, EVALUATIONS, TARGET, STALL, CALLBACK = range(6)
CONVERGED, EXHAUSTED, ILL_CONDITIONED = range(6, 9)  # The verdicts that a step may give.
FULL = 9  # The history cannot grow.
OPEN = RUNNING, CONVERGED, ILL_CONDITIONED  # A `Search` may go on from these.
HALFWAY = -1  # Within a step. A run stays so, and is of no use, if an operator raises.

STATUS = np.dtype(
    [
        # What was asked for.
        ("seed", np.int64),
        ("sign", np.float64),  # Values are multiplied by this, so that smaller is better.
        ("max_generations", np.int64),
        ("max_evaluations", np.int64),
        ("target", np.float64),
        ("patience", np.int64),
        ("tolerance", np.float64),
        # Set by the step: the rows to score next, and the rows of the latest generation.
        ("candidates_start", np.int64),
        ("candidates_stop", np.int64),
        ("population_start", np.int64),
        ("population_stop", np.int64),
        ("verdict", np.int64),  # Why the algorithm cannot go on, or RUNNING.
        # Set by the loop.
        ("generation", np.int64),
        ("evaluations", np.int64),
        ("best_value", np.float64),  # For several objectives, how far the front is from their targets.
        ("best_violation", np.float64),
        ("gain_generation", np.int64),  # When the best last gained more than the tolerance, and what it was.
        ("gain_value", np.float64),
        ("gain_violation", np.float64),
        ("stop", np.int64),
    ],
    align=True,
)
HISTORY = np.dtype([("nfev", np.int64), ("best", np.float64), ("average", np.float64)], align=True)


class Run(NamedTuple):
    """All that a run knows. Only `addresses` is tied to the process, and only `history` grows."""

    status: Any  # One record of STATUS.
    genome: Genome
    genes: Array  # The algorithm's pool of rows, with an entry for each in `violations`.
    values: Array  # The memory of `objectives`, flat. With one objective it has an entry for each row.
    violations: Array
    best: Array  # The cells of the best candidate ever seen.
    history: Array  # For each generation, an entry for each objective.
    reals: Array  # The algorithm's own settings, state and scratch, like `integers`.
    integers: Array
    addresses: Array  # Of the algorithm's operators, with a row for each in `settings`.
    settings: Array
    objectives: Array  # The values as (rows, objectives).
    targets: Array  # One for each of several objectives, times the sign.


RUN = types.NamedTuple(
    (
        *(from_dtype(STATUS), GENOME, ROWS, FLOATS, FLOATS, CELLS, from_dtype(HISTORY)[::1]),
        *(FLOATS, INDICES, INDICES, types.float64[:, ::1], types.float64[:, ::1], FLOATS),
    ),
    Run,
)

# The parameters of each kind of function that is called by address.
STEP, ADVANCE = (RUN,), (RUN, types.int64)
SELECTION = (FLOATS, INDICES, FLOATS, types.uint64)  # costs, chosen, settings, key
CROSSOVER = (ROWS, INDICES, ROWS, GENOME, FLOATS, types.uint64)  # parents, chosen, children, genome, ...
MUTATION = (ROWS, GENOME, FLOATS, types.uint64)  # genes, genome, settings, key


def scoring(arguments: types.Type) -> tuple[types.Type, ...]:
    """Return the types of `score(start, stop, genes, out, arguments, points)`.

    `out` has the same number of consecutive entries for each row of `genes`.
    `points` is scratch: a few rows with a cell for each gene even where the genes are packed.
    """
    return types.int64, types.int64, ROWS, FLOATS, arguments, ROWS
