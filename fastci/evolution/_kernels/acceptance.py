"""Whether a chain of a local search takes a step.

A rule is `RULE_FIELDS` numbers, and a chain's memory is `CHAIN_FIELDS` numbers. None of them is an index.
"""

import math

from fastci._core.compiler import helper
from fastci._core.draws import unit
from fastci._core.lanes import exp_clamped, log_normal, where
from fastci._core.typing import Floats, Word

STRICT, CLIMB, ANNEAL, THRESHOLD, RECORD, DELUGE = range(6)
GEOMETRIC, LINEAR, INVERSE, LOGARITHMIC = range(4)
TYPICAL, RANGE = -1.0, -2.0  # In place of a fixed scale.

# For the deluge, FIRST is the first level and LAST the rain; either may be NaN, which leaves it to the chain.
# FALL is log(LAST / FIRST), or the number of times that a deluge closes its gap in one cooling.
KIND, SCHEDULE, FIRST, LAST, FALL, SCALE, STEPS, REPEATS, RULE_FIELDS = range(9)
# The steps of this cooling and its length; the values seen; the worse ones seen and their running median.
CLOCK, LENGTH, SEEN, LOWEST, HIGHEST, SETBACKS, SETBACK, LEVEL, CHAIN_FIELDS = range(9)

CYCLE = 1.25  # The length of a cooling with the hill climbing that follows it, over that without.
_LARGEST_EXPONENT = 37.0  # No draw is below exp(-37).


@helper
def _note(chain: Floats, value: float, violation: float) -> None:
    if violation == 0 and abs(value) < math.inf:
        chain[SEEN] += 1
        chain[LOWEST], chain[HIGHEST] = min(chain[LOWEST], value), max(chain[HIGHEST], value)


@helper
def start_chain(rule: Floats, chain: Floats, value: float, violation: float) -> None:
    chain[CLOCK], chain[LENGTH], chain[LEVEL] = 0, rule[STEPS], math.nan
    chain[SEEN], chain[LOWEST], chain[HIGHEST] = 0, math.inf, -math.inf
    chain[SETBACKS], chain[SETBACK] = 0, 0
    _note(chain, value, violation)


@helper
def _scale(rule: Floats, chain: Floats, setback: float) -> float:
    if rule[SCALE] == RANGE:
        return (chain[HIGHEST] - chain[LOWEST]) * (1 + 1 / chain[SEEN])
    if rule[SCALE] != TYPICAL:
        return rule[SCALE]
    # Equal factors up and down settle at the median, which a few huge penalties cannot move.
    typical, factor = chain[SETBACK], 1 + max(8 / (8 + chain[SETBACKS]), 1 / 64)
    typical = setback if typical == 0 else typical * where(setback > typical, factor, 1 / factor)
    chain[SETBACK], chain[SETBACKS] = min(typical, 1e300), chain[SETBACKS] + 1
    return typical


@helper
def _scheduled(rule: Floats, chain: Floats) -> float:
    first, last, share = rule[FIRST], rule[LAST], chain[CLOCK] / max(chain[LENGTH] - 1, 1.0)
    if rule[SCHEDULE] == GEOMETRIC:
        return first * exp_clamped(share * rule[FALL])
    if rule[SCHEDULE] == LINEAR:
        return first + share * (last - first)
    if rule[SCHEDULE] == LOGARITHMIC:
        share = math.log(1 + chain[CLOCK]) / math.log(max(chain[LENGTH], 2.0))
    return 1 / ((1 - share) / first + share / last)


@helper
def _bears(rule: Floats, chain: Floats, value: float, current: float, word: Word) -> bool:
    """Decide on a feasible value that is worse than the current one by a finite amount."""
    if chain[CLOCK] >= chain[LENGTH]:
        return False
    if rule[KIND] == DELUGE:
        return value <= chain[LEVEL]
    setback = value - current
    allowed = _scale(rule, chain, setback) * _scheduled(rule, chain)
    if rule[KIND] == ANNEAL:
        return setback < _LARGEST_EXPONENT * allowed and setback < -allowed * log_normal(unit(word))
    return value <= where(rule[KIND] == RECORD, chain[LOWEST], current) + allowed


@helper
def _rain(rule: Floats, chain: Floats, current: float, sign: float) -> None:
    if not abs(chain[LEVEL]) < math.inf:
        chain[LEVEL] = sign * rule[FIRST] if rule[FIRST] == rule[FIRST] else chain[HIGHEST]
    elif rule[LAST] == rule[LAST]:
        chain[LEVEL] -= rule[LAST]
    elif current < chain[LEVEL]:
        chain[LEVEL] -= (chain[LEVEL] - current) * min(rule[FALL] / chain[LENGTH], 1.0)


@helper
def accepts(
    rule: Floats, chain: Floats, new: tuple[float, float], old: tuple[float, float], sign: float, word: Word
) -> bool:
    """Take one step of the rule. `new` and `old` are each a value, times `sign`, and a violation."""
    (value, violation), (current, current_violation) = new, old
    if value != value or current != current:
        taken = current != current
    elif violation != current_violation:
        taken = violation < current_violation
    else:
        taken = value < current or (value == current and rule[KIND] != STRICT)
    if rule[KIND] <= CLIMB:
        return taken
    if rule[KIND] == DELUGE:
        _rain(rule, chain, current, sign)
    _note(chain, value, violation)
    if not taken and violation == 0 and value - current < math.inf:
        taken = _bears(rule, chain, value, current, word)
    chain[CLOCK] += 1
    if rule[REPEATS] and chain[CLOCK] >= CYCLE * chain[LENGTH]:
        chain[CLOCK], chain[LENGTH], chain[LEVEL] = 0, 2 * chain[LENGTH], math.nan
    return taken
