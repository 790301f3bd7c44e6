"""The loop in which a controller acts, is judged, and changes. docs/neuro-fuzzy.md derives the updates."""

import math
from typing import Any, NamedTuple

from fastci import random
from fastci._core.compiler import helper, kernel
from fastci._core.typing import Floats, Ints
from fastci.fuzzy._kernels.plants import Handle, advance
from fastci.hybrid._nefcon import tree

GUESS, TRY, TUNE = range(3)  # The phases.
RULES, NODES, FIRED, AGE, EPISODES = range(5)  # The counters.
USE, SIGNED, UNSIGNED = range(3)  # A rule's sums of its strength, times 1, times E, and times |E|.
_ORDER_MARGIN = 0.1


class Sets(NamedTuple):
    """The corners (terms, 4) of the inputs' terms, counted through, and of the output's, in rising order."""

    inputs: Floats
    firsts: Ints  # Each input's first term, and the end.
    clips: Floats  # (inputs, 2)
    feet: Floats  # (terms, 2, 2): how low and how high each foot may go.
    outputs: Floats
    peaks: Floats  # The output terms' peaks at the start.
    low: float
    high: float
    default: float


class Rules(NamedTuple):
    """There is room for every rule that can arise. The first `given` are not changed."""

    premises: Ints
    conclusions: Ints
    weights: Floats
    given: int
    grows: bool
    sums: Floats  # (rules, 3)
    allowed: Ints  # (rules, 2): the first candidate for the conclusion, and one past the last.
    trials: Floats  # (rules, output terms, 4): a count; sums of the strength times 1, dE^2 and its square.


class Memory(NamedTuple):
    """What lasts from one call to the next, and scratch."""

    counters: Ints
    state: Floats
    seen: Floats  # The clipped inputs before the action.
    degrees: Floats
    winners: Ints
    nodes: Ints
    path: Ints
    fired: Ints
    strengths: Floats
    masses: Floats  # (output terms, 2): the area and the centroid.
    action: Floats
    error: Floats


@helper
def _degree(corners: Floats, x: float) -> float:
    a, b, c, d = corners[0], corners[1], corners[2], corners[3]
    rise = 1.0 if x >= b else (x - a) / (b - a) if x > a else 0.0
    return min(rise, 1.0 if x <= c else (d - x) / (d - c) if x < d else 0.0)


@helper(inline=False)
def _weigh(sets: Sets, term: int, masses: Floats) -> None:
    """Set the area and the centroid of an output term within the range, piece by piece."""
    corners, area, moment = sets.outputs[term], 0.0, 0.0
    for piece in range(3):
        left, right = max(corners[piece], sets.low), min(corners[piece + 1], sets.high)
        if left < right:
            start, end = _degree(corners, left), _degree(corners, right)
            area += (right - left) * (start + end) / 2
            moment += (right - left) * (left * (2 * start + end) + right * (start + 2 * end)) / 6
    masses[term, 0], masses[term, 1] = area, moment / area if area > 0 else 0.0


@helper
def _judge(critic: Any, memory: Memory) -> float:
    """Return the extended error of the present state: from -1 to 1, or NaN."""
    critic(memory.state[: critic.n_inputs], memory.error)
    error = memory.error[0]
    return -1.0 if error < -1 else 1.0 if error > 1 else error


@helper
def _fuzzify(sets: Sets, memory: Memory) -> bool:
    """Set the degrees and each input's best term, and return whether each has one above 0."""
    covered = True
    for j in range(len(memory.seen)):
        memory.seen[j] = x = min(max(memory.state[j], sets.clips[j, 0]), sets.clips[j, 1])
        best = 0.0
        for term in range(sets.firsts[j], sets.firsts[j + 1]):
            memory.degrees[term] = degree = _degree(sets.inputs[term], x)
            if degree > best:
                best, memory.winners[j] = degree, term
        covered &= best > 0
    return covered


@helper(inline=False)
def _guess(sets: Sets, masses: Floats, error: float) -> int:
    """Map the extended error linearly to the output's range, and return the term of nearest centroid."""
    wanted, best = error * (sets.high if error > 0 else -sets.low), 0
    for term in range(len(masses)):
        if abs(masses[term, 1] - wanted) < abs(masses[best, 1] - wanted):
            best = term
    return best


@kernel
def file_rules(start: int, stop: int, premises: Ints, nodes: Ints, counters: Ints) -> None:
    """Put the rules `start:stop` into the tree."""
    for rule in range(start, stop):
        counters[NODES] = tree.insert(nodes, counters[NODES], premises[rule], rule)


@helper
def _add_rule(sets: Sets, rules: Rules, memory: Memory, error: float) -> None:
    """Add the rule of the best terms, unless some rule speaks of that case already."""
    count, always = memory.counters[RULES], len(sets.inputs)
    for rule in memory.fired[: memory.counters[FIRED]]:
        matches = True
        for j, winner in enumerate(memory.winners):
            matches &= rules.premises[rule, j] == winner or rules.premises[rule, j] == always
        if matches:
            return
    for j, winner in enumerate(memory.winners):
        rules.premises[count, j] = winner
    memory.counters[NODES] = tree.insert(memory.nodes, memory.counters[NODES], rules.premises[count], count)
    rules.conclusions[count] = guess = _guess(sets, memory.masses, error)
    rules.allowed[count, 0], rules.allowed[count, 1] = max(guess - 1, 0), min(guess + 2, len(sets.outputs))
    memory.fired[memory.counters[FIRED]] = count
    memory.counters[FIRED] += 1
    memory.counters[RULES] += 1


@helper
def _act(sets: Sets, rules: Rules, memory: Memory, at_random: bool, key: Any) -> tuple[float, float]:
    """Fire the rules, and return the action and the sum of the scaled areas."""
    area = moment = 0.0
    for rule in memory.fired[: memory.counters[FIRED]]:
        strength = 1.0
        for term in rules.premises[rule]:
            strength = min(strength, memory.degrees[term])
        memory.strengths[rule] = strength = strength * rules.weights[rule]
        if strength > 0:
            if at_random and rule >= rules.given:
                first, stop = rules.allowed[rule, 0], rules.allowed[rule, 1]
                rules.conclusions[rule] = first + random.integer(key, rule, stop - first)
            mass = memory.masses[rules.conclusions[rule]]
            area, moment = area + strength * mass[0], moment + strength * mass[0] * mass[1]
    return moment / area if area > 0 else sets.default, area


@helper
def _resize(sets: Sets, term: int, x: float, growth: float) -> None:
    """Lengthen the edge on which `x` lies by the share `growth`."""
    corners = sets.inputs[term]
    if x < corners[1] or x > corners[2]:
        side = int(x > corners[2])
        foot = corners[3 * side] + growth * (corners[3 * side] - corners[1 + side])
        corners[3 * side] = min(max(foot, sets.feet[term, side, 0]), sets.feet[term, side, 1])


@helper
def _peak(sets: Sets, term: int) -> float:
    return (max(sets.outputs[term, 1], sets.low) + min(sets.outputs[term, 2], sets.high)) / 2


@helper
def _shift(sets: Sets, term: int, change: float) -> None:
    """Move an output term, so far as its peak stays in the range and between those of its neighbors."""
    low, high, peaks = sets.low, sets.high, sets.peaks
    if term > 0:
        low = _peak(sets, term - 1) + _ORDER_MARGIN * (peaks[term] - peaks[term - 1])
    if term < len(peaks) - 1:
        high = _peak(sets, term + 1) - _ORDER_MARGIN * (peaks[term + 1] - peaks[term])
    peak = _peak(sets, term)
    change = min(max(change, min(low - peak, 0.0)), max(high - peak, 0.0))
    for corner in range(4):
        sets.outputs[term, corner] += change


@helper
def _tune(sets: Sets, rules: Rules, memory: Memory, action: float, area: float, push: float) -> None:
    """Change the sets of each rule that fired, so that the action moves in the direction of `push`."""
    span = sets.high - sets.low
    for rule in memory.fired[: memory.counters[FIRED]]:
        term = rules.conclusions[rule]
        own_area = memory.strengths[rule] * memory.masses[term, 0]
        if own_area > 0:
            step = push * own_area / area
            _shift(sets, term, step * span)
            for j, condition in enumerate(rules.premises[rule]):
                if condition < len(sets.inputs):
                    _resize(sets, condition, memory.seen[j], step * (memory.masses[term, 1] - action) / span)
    for term in range(len(sets.outputs)):
        _weigh(sets, term, memory.masses)


@helper
def _record(sets: Sets, rules: Rules, memory: Memory, phase: int, before: float, after: float) -> None:
    """Give each new rule that fired its share of the errors before and after the action."""
    for rule in memory.fired[: memory.counters[FIRED]]:
        strength, sums = memory.strengths[rule], rules.sums[rule]
        if rule >= rules.given:
            sums[USE] += strength
            sums[SIGNED] += strength * before
            sums[UNSIGNED] += strength * abs(before)
            if phase == TRY:
                trial, change = rules.trials[rule, rules.conclusions[rule]], after**2 - before**2
                trial[0] += 1
                trial[1] += strength
                trial[2] += strength * change
                trial[3] += strength * change**2
            elif rules.grows:
                rules.conclusions[rule] = _guess(sets, memory.masses, sums[SIGNED] / sums[USE])


@kernel
def learn(
    start: int,
    stop: int,
    phase: int,
    seed: int,
    rate: float,
    end: int,
    plant: Handle,
    starts: Floats,
    length: int,
    critic: Any,
    sets: Sets,
    rules: Rules,
    memory: Memory,
) -> None:
    """Take the steps `start:stop` of a phase, in which the rate falls to 0 at the step `end`."""
    counters = memory.counters
    for term in range(len(sets.outputs)):
        _weigh(sets, term, memory.masses)
    before = math.nan
    for step in range(start, stop):
        is_new = counters[AGE] == 0
        if is_new:
            row = starts[random.integer(random.key(seed, 0, counters[EPISODES], 0), 0, len(starts))]
            for j, value in enumerate(row):
                memory.state[j] = value
            counters[EPISODES] += 1
        if is_new or step == start:
            before = _judge(critic, memory)
        covered = _fuzzify(sets, memory)
        counters[FIRED] = tree.find(memory.nodes, memory.degrees, memory.path, memory.fired)
        if covered and rules.grows and before == before:
            _add_rule(sets, rules, memory, before)
        at_random = phase == TRY or (phase == GUESS and not rules.grows)
        action, area = _act(sets, rules, memory, at_random, random.key(seed, 1, step, phase))
        memory.action[0] = action
        failed = advance(plant, memory.state, memory.action) == math.inf
        counters[AGE] = 0 if failed or counters[AGE] + 1 == length else counters[AGE] + 1
        after = _judge(critic, memory)
        if phase == TUNE and after == after:
            _tune(sets, rules, memory, action, area, rate * (1 - step / end) * after)
        elif before == before and after == after:
            _record(sets, rules, memory, phase, before, after)
        before = after
