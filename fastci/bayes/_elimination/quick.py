"""A small query in one call: passing the arrays through Python would take as long as the work."""

import numpy as np

from fastci._core.compiler import kernel
from fastci._core.typing import Floats, Ints
from fastci.bayes._elimination.layout import SUM
from fastci.bayes._elimination.planning import plan_steps
from fastci.bayes._elimination.pruning import select_tables
from fastci.bayes._elimination.running import DONE, HEADER, LOG_TOTAL, run_steps
from fastci.bayes._triangulation.greedy import WEIGHTED_FILL, greedy_order


@kernel(allocates=True, thin=True)
def sum_out_few(
    sizes: Ints, firsts: Ints, axes: Ints, starts: Ints, values: Floats, directed: bool, need: int,
    cases: Ints, targets: Ints, order: Ints, hints: Ints, weights: Floats, few: int, out: Floats,
) -> float:  # fmt: skip
    """Write the table over `targets` and return its log divisor, as `Case.eliminate` gives them.

    Return NaN if that takes more than `few` entries or floats, could underflow, or finds nothing possible.
    """
    own_firsts, members, own_sizes, ends, strides, own_starts = select_tables(
        sizes, firsts, axes, starts, values, directed, need, cases, targets, False, order, hints, weights
    )
    nodes, entries, width, _ = greedy_order(
        own_firsts, members, own_sizes, ends, WEIGHTED_FILL, out[:0], float(few)
    )
    if entries > few:
        return np.nan
    width = max(width, len(targets))
    steps, own_axes, room, _ = plan_steps(
        own_firsts, members, own_sizes, ends, strides, own_starts, nodes, width, SUM, 0
    )
    if room + len(out) > few:
        return np.nan
    buffer, choices = np.empty(HEADER + len(steps) + room), np.empty(0, np.int32)
    end = run_steps(steps, own_axes, values, weights, buffer, choices, out, False, False, 100 * few)
    return buffer[LOG_TOTAL] if end == DONE else np.nan
