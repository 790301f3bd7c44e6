"""The operations that join registers by norms."""

import functools

from fastci._core.compiler import helper
from fastci._core.typing import Floats, Ints, Lanes
from fastci.fuzzy._kernels import norms
from fastci.fuzzy._kernels.machine import Operation, operand, word
from fastci.fuzzy._kernels.norms import Key


@functools.cache
def fold(t_norm: Key, aggregation: Key) -> Operation:
    """Return the operation that aggregates the t-norms of pairs. Arguments: a count, pairs of registers."""
    inner, outer = norms.t_norm(t_norm), norms.aggregation(aggregation)

    @helper
    def operation(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
        total = zero
        for pair in range(word(code, here)):
            first = here + 1 + 2 * pair
            both = inner(operand(code, first, registers, zero), operand(code, first + 1, registers, zero))
            total = outer(total, both)
        return total

    return operation


@functools.cache
def accumulate(implication: Key, aggregation: Key) -> Operation:
    """Return the operation that adds one pair's implication to a total. Arguments: the three registers."""
    inner, outer = norms.implication(implication), norms.aggregation(aggregation)

    @helper
    def operation(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
        both = inner(operand(code, here + 1, registers, zero), operand(code, here + 2, registers, zero))
        return outer(operand(code, here, registers, zero), both)

    return operation
