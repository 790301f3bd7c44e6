"""Membership functions that are made of others.

The arguments of each are x, and then a whole record for each part. A part's own x is the register `SPARE`,
which is borrowed for that time.
"""

import functools

from fastci._core.compiler import helper
from fastci._core.typing import Floats, Ints, Lanes
from fastci.fuzzy._kernels.machine import ONE, Operation, fetch, keep, operand, pack, word, words
from fastci.fuzzy._kernels.norms import Norm

SPARE = ONE  # Every set of registers has it, and no membership function reads it.


def record(parameters: bytes) -> bytes:
    """Return a part's record."""
    return pack(words(parameters) + 3, SPARE, SPARE, parameters)


@helper
def _borrow(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
    """Put x in the spare register, and return what that held."""
    held = fetch(registers, SPARE, zero)
    keep(registers, SPARE, operand(code, here, registers, zero))
    return held


@functools.cache
def series(norm: Norm, part: Operation) -> Operation:
    """Return the norm of any number of parts of one kind. A word of 0 ends their records."""

    @helper
    def operation(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
        held, total, start = _borrow(code, here, registers, zero), zero, here + 1
        while word(code, start) != 0:
            degree = part(code, start + 2, registers, zero)
            total = degree if start == here + 1 else norm(total, degree)
            start += word(code, start)
        keep(registers, SPARE, held)
        return total

    return operation


@functools.cache
def pair(norm: Norm, first: Operation, second: Operation) -> Operation:
    """Return the norm of two parts."""

    @helper
    def operation(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
        held = _borrow(code, here, registers, zero)
        left = first(code, here + 3, registers, zero)
        right = second(code, here + 3 + word(code, here + 1), registers, zero)
        keep(registers, SPARE, held)
        return norm(left, right)

    return operation


@functools.cache
def chain(part: Operation, hedge: Operation) -> Operation:
    """Return a hedge of a part."""

    @helper
    def operation(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
        held = _borrow(code, here, registers, zero)
        keep(registers, SPARE, part(code, here + 3, registers, zero))
        degree = hedge(code, here + 3 + word(code, here + 1), registers, zero)
        keep(registers, SPARE, held)
        return degree

    return operation
