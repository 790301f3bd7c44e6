"""Operations that let only some of a block's rules fire."""

from fastci._core.compiler import helper
from fastci._core.lanes import convert, splat, where
from fastci._core.typing import Floats, Ints, Lanes
from fastci.fuzzy._kernels.machine import fetch, keep, operand, real, word

BELOW, EQUAL, ABOVE = 1, 2, 4


@helper
def compared(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
    """Arguments: a strength's register, a threshold, and the sum of the sides of it on which a rule fires."""
    x, limit, sides = operand(code, here, registers, zero), real(code, here + 1), word(code, here + 2)
    below, equal, above = (
        x if sides & BELOW else zero,
        x if sides & EQUAL else zero,
        x if sides & ABOVE else zero,
    )
    return where(x < limit, below, where(x > limit, above, equal))


# Arguments: the first of the registers to fill, a limit, a parameter, a count, the strengths' registers.


@helper
def keep_first(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
    """Keep the first strengths that are above 0 and reach the parameter."""
    left = splat(real(code, here + 1), zero)
    for rule in range(word(code, here + 3)):
        strength = operand(code, here + 4 + rule, registers, zero)
        fires = (strength > 0) & (strength >= real(code, here + 2)) & (left > 0)
        keep(registers, word(code, here) + rule, where(fires, strength, zero))
        left = where(fires, left - convert(1, zero), left)
    return zero


@helper
def keep_best(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
    """Keep the strengths above 0 that are greatest times the parameter. Of equal ones, the first win."""
    first, sign, count = word(code, here), real(code, here + 2), word(code, here + 3)
    for rule in range(count):
        keep(registers, first + rule, zero)
    for _ in range(int(real(code, here + 1))):
        best = splat(-2.0, zero)
        for rule in range(count):
            key = operand(code, here + 4 + rule, registers, zero) * sign
            best = where((key != 0) & (fetch(registers, first + rule, zero) == 0) & (key > best), key, best)
        for rule in range(count):
            strength, kept = (
                operand(code, here + 4 + rule, registers, zero),
                fetch(registers, first + rule, zero),
            )
            wins = (strength * sign == best) & (kept == 0)
            keep(registers, first + rule, where(wins, strength, kept))
            best = where(wins, convert(-2, zero), best)
    return zero


@helper
def keep_shares(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
    """Divide the strengths by their sum."""
    total = zero
    for rule in range(word(code, here + 3)):
        total += operand(code, here + 4 + rule, registers, zero)
    for rule in range(word(code, here + 3)):
        share = operand(code, here + 4 + rule, registers, zero) / total
        keep(registers, word(code, here) + rule, where(total > 0, share, zero))
    return zero
