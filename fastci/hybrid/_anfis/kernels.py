"""The five layers, their gradient and the sums for least squares, with a sample in each lane.

Strengths are sums of logarithms, less the largest, so a row that is far from every term still has a nearest
rule. The workspace has a line of lanes for each quantity; `Lines` says where.
"""

import math
from typing import NamedTuple

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import (
    at,
    exp_clamped,
    load,
    log_normal,
    maximum,
    minimum,
    put,
    splat,
    store,
    sum_lanes,
    where,
    zeros,
)
from fastci._core.matmul import matrix, multiply, transpose
from fastci._core.subnormals import flush_subnormals, restore_subnormals
from fastci._core.typing import Floats, Ints, Lanes

LANES, PANEL = 32, 128  # The samples that go through the layers, and into a matrix product, at a time.
# A term's four numbers: center and log sigma; center, log width and log slope; or the corners.
GAUSSIAN, BELL, TRIANGLE, TRAPEZOID = range(4)
_NEVER, _FARTHEST = -1e250, -1e200  # The logarithms of the degree 0, and of the least other degree.
_FAINT, _TINY = -100.0, 1e-150


class Lines(NamedTuple):
    """The first line of each group. Line 0 holds ones, and the data's columns follow it."""

    terms: int
    rules: int
    pulls: int
    functions: int
    end: int


class Net(NamedTuple):
    """A rule base. A term has a kind, a column and a shape; the one after the last is always true."""

    kinds: Ints
    columns: Ints
    shapes: Floats
    premises: Ints
    log_weights: Floats
    functions: Floats  # (outputs, rules, the intercept and any coefficients)
    defaults: Floats
    limits: Floats  # (the data's columns, 2)
    lines: Lines


@helper
def _get(work: Floats, line: int) -> Lanes:
    return load(work, line * LANES, LANES)


@helper
def _set(work: Floats, line: int, values: Lanes) -> None:
    store(work, line * LANES, values)


@helper
def _bell(x: Lanes, shape: Floats) -> tuple[Lanes, Lanes, Lanes]:
    """Return the logarithm of the power in a bell, that of the degree, and 1 less the degree."""
    z = maximum(minimum(abs(x - shape[0]) * math.exp(-shape[1]), 1e300), 1e-300)
    power = log_normal(z) * (2 * math.exp(shape[2]))
    small = exp_clamped(-abs(power))
    return power, -maximum(power, 0.0) - log_normal(1 + small), where(power > 0, 1.0, small) / (1 + small)


@helper
def _edges(x: Lanes, shape: Floats) -> tuple[Lanes, Lanes]:
    a, b, c, d = shape[0], shape[1], shape[2], shape[3]
    rise = where(x >= (b if a > -math.inf else a), 1.0, (x - a) * (1 / (b - a)))
    return rise, where(x <= (c if d < math.inf else d), 1.0, (d - x) * (1 / (d - c)))


@helper(inline=False)
def _fire(data: Floats, first: int, stop: int, net: Net, work: Floats) -> None:
    """Take in the rows from `first`, and leave the normalised strengths: all 0 where no rule fires."""
    lines, zero, width = net.lines, zeros(work, LANES), data.shape[1]
    _set(work, 0, zero + 1)
    for column in range(width):
        _set(work, 1 + column, zero)
        for lane in range(min(LANES, stop - first)):
            put(work, (1 + column) * LANES + lane, at(data, (first + lane) * width + column))
        low, high = net.limits[column, 0], net.limits[column, 1]
        _set(work, 1 + column, minimum(maximum(_get(work, 1 + column), low), high))
    for term in range(len(net.kinds)):
        x, shape = _get(work, 1 + net.columns[term]), net.shapes[term]
        if net.kinds[term] == GAUSSIAN:
            z = (x - shape[0]) * math.exp(-shape[1])
            degree = maximum(z * z * -0.5, _FARTHEST)
        elif net.kinds[term] == BELL:
            degree = _bell(x, shape)[1]
        else:
            rise, fall = _edges(x, shape)
            degree = minimum(rise, fall)
            degree = where(degree > _TINY, log_normal(maximum(degree, _TINY)), _NEVER)
        _set(work, lines.terms + term, degree)
    _set(work, lines.terms + len(net.kinds), zero)
    (n_rules, n_inputs), largest, total = net.premises.shape, zero + _NEVER / 2, zero
    for rule in range(n_rules):
        strength = splat(at(net.log_weights, rule), zero)
        for place in range(rule * n_inputs, (rule + 1) * n_inputs):
            strength += _get(work, lines.terms + at(net.premises, place))
        _set(work, lines.rules + rule, strength)
        largest = maximum(largest, strength)
    for line in range(lines.rules, lines.rules + n_rules):
        lag = _get(work, line) - largest
        strength = where(lag > _FAINT, exp_clamped(lag), zero)
        _set(work, line, strength)
        total += strength
    share = 1 / maximum(total, 1.0)
    for line in range(lines.rules, lines.rules + n_rules):
        _set(work, line, _get(work, line) * share)


@helper
def _answer(net: Net, output: int, work: Floats) -> Lanes:
    """Return an output, and leave each rule's function."""
    (_, n_rules, size), zero = net.functions.shape, zeros(work, LANES)
    answer = total = zero
    for rule in range(n_rules):
        first = (output * n_rules + rule) * size
        value, strength = splat(at(net.functions, first), zero), _get(work, net.lines.rules + rule)
        for line in range(1, size):
            value += _get(work, line) * at(net.functions, first + line)
        _set(work, net.lines.functions + rule, value)
        answer += value * strength
        total += strength
    return where(total > 0, answer, net.defaults[output])


@helper(inline=False)
def _sum_by_term(net: Net, rules: int, work: Floats) -> None:
    """Give each term the sum over its rules of the lines from `rules`."""
    (n_rules, n_inputs), terms = net.premises.shape, net.lines.terms
    for term in range(len(net.kinds) + 1):
        _set(work, terms + term, zeros(work, LANES))
    for rule in range(n_rules):
        value = _get(work, rules + rule)
        for place in range(rule * n_inputs, (rule + 1) * n_inputs):
            line = terms + at(net.premises, place)
            _set(work, line, _get(work, line) + value)


@kernel
def predict(start: int, stop: int, X: Floats, net: Net, out: Floats, work: Floats) -> None:
    for first in range(start, stop, LANES):
        _fire(X, first, stop, net, work)
        for output in range(out.shape[1]):
            _set(work, net.lines.pulls, _answer(net, output, work))
            for lane in range(min(LANES, stop - first)):
                out[first + lane, output] = at(work, net.lines.pulls * LANES + lane)


@helper
def _add_slopes(kind: int, shape: Floats, x: Lanes, pull: Lanes, out: Floats) -> None:
    """Add the derivatives by a term's shape, from `pull`: those by the logarithm of its degree."""
    if kind == GAUSSIAN:
        z = (x - shape[0]) * math.exp(-shape[1])
        out[0] += sum_lanes(pull * z) * math.exp(-shape[1])
        out[1] += sum_lanes(pull * z * z)
    elif kind == BELL:
        power, _, rest = _bell(x, shape)
        pull, exponent, away = pull * rest, 2 * math.exp(shape[2]), x - shape[0]
        out[0] += sum_lanes(where(abs(away) > 1e-12, pull / away, 0.0)) * exponent
        out[1] += sum_lanes(pull) * exponent
        out[2] -= sum_lanes(pull * power)
    else:
        for foot, top, edge in (0, 1, _edges(x, shape)[0]), (3, 2, _edges(x, shape)[1]):
            own = where((edge > 1e-12) & (edge < 1), pull / (shape[foot] - shape[top]), 0.0)
            out[foot] += sum_lanes(own / maximum(edge, 1e-12) - own)
            out[top] += sum_lanes(own)


@kernel
def gradient(
    start: int, stop: int, data: Floats, net: Net, by_functions: bool, sums: Floats, work: Floats
) -> None:
    """Add to `sums` the squared error, and half its derivatives by the shapes and by the functions.

    A row of `data` has the inputs, the targets, and the root of its weight.
    """
    mode, lines = flush_subnormals(), net.lines
    n_outputs, n_rules, size = net.functions.shape
    for first in range(start, stop, LANES):
        _fire(data, first, stop, net, work)
        root = _get(work, data.shape[1])
        for output in range(n_outputs):
            answer = _answer(net, output, work)
            error = (answer - _get(work, data.shape[1] - n_outputs + output)) * root
            sums[0] += sum_lanes(error * error)
            error *= root
            for rule in range(n_rules):
                share = error * _get(work, lines.rules + rule)
                pull = share * (_get(work, lines.functions + rule) - answer)
                _set(work, lines.pulls + rule, pull + _get(work, lines.pulls + rule) if output else pull)
                place = 1 + net.shapes.size + (output * n_rules + rule) * size
                for line in range(size if by_functions else 0):
                    sums[place + line] += sum_lanes(share * _get(work, line))
        _sum_by_term(net, lines.pulls, work)
        for term in range(len(net.kinds)):
            x, pull = _get(work, 1 + net.columns[term]), _get(work, lines.terms + term)
            _add_slopes(net.kinds[term], net.shapes[term], x, pull, sums[1 + 4 * term :])
    restore_subnormals(mode)


class Plan(NamedTuple):
    """How to get the sums for least squares.

    Each of `products` sets a line to the product of two. The `width` lines from `first` are turned into the
    columns of a panel. Each of `tiles` adds the sums of products of two runs of columns: it has the start and
    the length of each run, and the result's offset and stride.
    """

    by_term: bool
    products: Ints
    first: int
    width: int
    tiles: Ints


@kernel
def moments(start: int, stop: int, data: Floats, net: Net, plan: Plan, sums: Floats, work: Floats) -> None:
    mode, width, products = flush_subnormals(), plan.width, plan.products
    panel = (plan.first + width) * LANES
    for top in range(start, stop, PANEL):
        for first in range(top, min(top + PANEL, stop), LANES):
            _fire(data, first, stop, net, work)
            if plan.by_term:
                _sum_by_term(net, net.lines.rules, work)
            for step in range(0, products.size, 3):
                product = _get(work, at(products, step + 1)) * _get(work, at(products, step + 2))
                _set(work, at(products, step), product)
            rows = matrix(work, panel + (first - top) * width, width)
            transpose(width, LANES, matrix(work, plan.first * LANES, LANES), rows)
        for tile in plan.tiles:
            left, right = matrix(work, panel + tile[0], 1), matrix(work, panel + tile[2], width)
            out = matrix(sums, tile[4], tile[5])
            multiply(tile[1], tile[3], min(PANEL, stop - top), left, width, right, out, out)
    restore_subnormals(mode)


@kernel
def unfold(sums: Floats, cells: Ints, strides: Ints, pairs: Ints, out: Floats) -> None:
    """Fill the lower triangle of a grid's normal matrix from its distinct entries."""
    size = len(pairs)
    for rule in range(len(cells)):
        for other in range(rule + 1):
            offset = 0
            for axis in range(len(strides)):
                a, b = cells[rule, axis], cells[other, axis]
                offset += (max(a, b) * (max(a, b) + 1) // 2 + min(a, b)) * strides[axis]
            for i in range(size):
                for j in range(size):
                    value = at(sums, offset + at(pairs, i * size + j))
                    put(out, (rule * size + i) * len(out) + other * size + j, value)
