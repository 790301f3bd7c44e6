"""Writing a candidate system's routine.

The trial's code holds what all candidates share: the steps for the inputs' degrees, whose parameters are
filled in here, and for the rules' strengths. Each output's steps follow, and then `Stencil.ending`.
A *vote* is one rule's conclusion about one output.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import splat, stack_array, where, zeros
from fastci._core.typing import Array, Floats, Ints, Lanes
from fastci.fuzzy._kernels import shapes
from fastci.fuzzy._kernels.machine import operand, word
from fastci.hybrid._evolve.kernels.centroids import put_real, write_cells
from fastci.hybrid._evolve.kernels.genes import (
    FIXED,
    GAUSSIAN,
    Blueprint,
    Traits,
    express,
    shoulders,
    traits_in,
)
from fastci.hybrid._evolve.kernels.trials import RULES, SETS

WEIGHTED_SUM, WEIGHTED_AVERAGE, EXACT, SAMPLED = range(4)

VOTE = np.dtype([(name, np.int64) for name in ("rule", "value", "left", "right")], align=True)
# `value` is where a term's number lies among the values, or a function. The two registers are the factors of
# the rule's strength.

_FIELDS = "method", "first", "stop", "slopes", "target", "heights", "merge", "defuzzify", "grid", "points"
OUTPUT = np.dtype([(name, np.int64) for name in _FIELDS], align=True)
# `first` and `stop` bound its votes. `heights` is the first of its terms' registers. `merge` and `defuzzify`
# are the addresses of steps; where `merge` is 0, each vote acts on its own. At `grid` the samples hold, for
# each point, its y, its weight and the given sets' degrees.


class Stencil(NamedTuple):
    """Where a candidate's traits go."""

    places: Ints  # Of each input term's parameters in the code, or 0.
    head: int  # The length of the shared steps.
    ending: Ints
    outputs: Array
    votes: Array
    centers: Floats  # (votes, inputs): where a vote's function takes its first value.
    samples: Floats


@helper
def any_missing(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
    """Return 1 where one of some registers is NaN. Arguments: a count, and the registers."""
    missing = zero
    for i in range(word(code, here)):
        value = operand(code, here + 1 + i, registers, zero)
        missing = where(value != value, splat(1.0, zero), missing)
    return missing


@helper
def _slope(run: float) -> float:
    return 1 / run if 1e-300 < run < math.inf else 0.0


@helper
def _write_set(code: Ints, here: int, shape: int, corners: Floats, term: int) -> None:
    """Write the parameters of `shapes.gaussian` or `shapes.trapezoid`."""
    if shape == GAUSSIAN:
        put_real(code, here, corners[4 * term])
        put_real(code, here + 1, 1 / corners[4 * term + 1])
        return
    a, b, c, d = shoulders(corners, term)
    for i, parameter in enumerate((a, b, c, d, _slope(b - a), _slope(d - c))):
        put_real(code, here + i, parameter)


@helper
def _degree(shape: int, corners: Floats, term: int, y: float) -> float:
    code, register = stack_array(np.int64, 7), stack_array(np.float64, 1)
    code[0], register[0] = 0, y
    _write_set(code, 1, shape, corners, term)
    if shape == GAUSSIAN:
        return shapes.gaussian(code, 0, register, zeros(register, 1))[0]
    return shapes.trapezoid(code, 0, register, zeros(register, 1))[0]


@helper
def _write_functions(code: Ints, here: int, output: Any, stencil: Stencil, traits: Traits) -> int:
    """Write the arguments of `weighted` after the default, and return their end."""
    count, entry = 0, here + 4
    for index in range(output.first, output.stop):
        vote = stencil.votes[index]
        if traits.active[vote.rule]:
            code[entry], code[entry + 1], intercept = vote.left, vote.right, traits.values[vote.value]
            for j in range(output.slopes):
                slope = traits.values[vote.value + 1 + j]
                put_real(code, entry + 3 + j, slope)
                intercept -= slope * stencil.centers[index, j]
            put_real(code, entry + 2, intercept)
            count, entry = count + 1, entry + 3 + output.slopes
    code[here], code[here + 1], code[here + 2], code[here + 3] = output.method, output.slopes, count, 0
    return entry


@helper
def _write_heights(code: Ints, step: int, output: Any, votes: Array, traits: Traits, heights: Floats) -> int:
    """Write the step that joins the votes for each term, note its registers, and return its end."""
    record = step + 2
    for term in range(len(heights)):
        end = record + 3
        for vote in votes:
            if traits.active[vote.rule] and traits.values[vote.value] == term:
                code[end], code[end + 1], end = vote.left, vote.right, end + 2
        count = (end - record - 3) // 2
        heights[term] = output.heights + term if count else 0
        if count:
            code[record], code[record + 1], code[record + 2] = end - record, output.heights + term, count
            record = end
    code[step], code[step + 1] = output.merge, record - step
    return record


@helper
def _write_grid(
    code: Ints, here: int, index: int, model: tuple[Blueprint, Stencil], traits: Traits, room: Floats
) -> int:
    """Write the arguments of `on_grid` after the default. `room` starts with the heights' registers."""
    blueprint, stencil = model
    output, variable = stencil.outputs[index], blueprint.variables[index - len(stencil.outputs)]
    sets, point = variable.stop - variable.first, here + 1
    code[here], degrees = output.points, room[sets:]
    for row in range(output.grid, output.grid + output.points * (2 + sets), 2 + sets):
        y, end = stencil.samples[row], point + 3
        for i in range(sets):
            degrees[i], term = stencil.samples[row + 2 + i], variable.first + i
            if variable.coding != FIXED:
                degrees[i] = _degree(blueprint.shapes[term], traits.corners, term, y)
        for i in range(sets if output.merge else output.stop - output.first):
            if output.merge:
                register, degree = int(room[i]), degrees[i]
            else:
                vote = stencil.votes[output.first + i]
                register = vote.left if traits.active[vote.rule] else 0
                degree = degrees[int(traits.values[vote.value])]
            if register and degree > 0:
                code[end], end = register, end + 2
                put_real(code, end - 1, degree)
        put_real(code, point, y)
        put_real(code, point + 1, stencil.samples[row + 1])
        code[point + 2], point = (end - point - 3) // 2, end
    return point


@helper
def _write_output(
    code: Ints, step: int, index: int, model: tuple[Blueprint, Stencil], traits: Traits, room: Floats
) -> int:
    blueprint, stencil = model
    output, variable = stencil.outputs[index], blueprint.variables[index - len(stencil.outputs)]
    sets = variable.stop - variable.first
    if output.merge:
        step = _write_heights(
            code, step, output, stencil.votes[output.first : output.stop], traits, room[:sets]
        )
    if output.method == EXACT:
        corners = traits.corners[4 * variable.first : 4 * variable.stop]
        end = write_cells(code, step + 5, variable.low, variable.high, corners, room[:sets], room[sets:])
    elif output.method == SAMPLED:
        end = _write_grid(code, step + 5, index, model, traits, room)
    else:
        end = _write_functions(code, step + 5, output, stencil, traits)
    code[step], code[step + 1] = output.defuzzify, end - step
    code[step + 2], code[step + 3] = end - step - 2, output.target
    put_real(code, step + 4, math.nan)
    return end


@helper
def _count(blueprint: Blueprint, traits: Traits, counts: Floats, used: Floats) -> None:
    for term in range(len(blueprint.shapes)):
        used[term] = 0
    for rule in range(len(traits.active)):
        if traits.active[rule]:
            counts[RULES] += 1
            for term in blueprint.named[blueprint.starts[rule] : blueprint.starts[rule + 1]]:
                counts[SETS] += 1 - used[term]
                used[term] = 1


@kernel
def write_system(model: Any, cells: Array, code: Ints, counts: Floats, scratch: Floats) -> None:
    """`scratch` has room for the traits, and then for an output's heights and cells or a number a term."""
    blueprint, stencil = model[0]
    express(blueprint, cells, scratch)
    traits = traits_in(scratch, blueprint)
    room = scratch[len(traits.values) + len(traits.corners) + len(traits.present) + len(traits.active) :]
    _count(blueprint, traits, counts, room)
    for term in range(len(stencil.places)):
        if stencil.places[term]:
            _write_set(code, stencil.places[term], blueprint.shapes[term], traits.corners, term)
    here = stencil.head
    for index in range(len(stencil.outputs)):
        here = _write_output(code, here, index, (blueprint, stencil), traits, room)
    for i in range(len(stencil.ending)):
        code[here + i] = stencil.ending[i]
