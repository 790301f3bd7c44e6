"""The centroid and the bisector of any output set, by adaptive quadrature."""

import numpy as np
from numpy.polynomial import legendre

from fastci._core.compiler import helper
from fastci._core.lanes import (
    at,
    iota,
    join,
    load,
    maximum,
    minimum,
    part,
    put,
    stack_array,
    store,
    sum_lanes,
    where,
)
from fastci._core.typing import Floats, Lanes
from fastci.fuzzy._kernels.machine import real
from fastci.fuzzy._kernels.panels import (
    CENTER,
    COUNT,
    DEFAULT,
    NODES,
    PANELS,
    TOLERANCE,
    TOTAL,
    Job,
    Y,
    ceiling_of,
    floor_of,
    next_panel,
    sample,
)

_PIECES, _ORDER = 4, 8  # One look at an interval gives each of four pieces eight Lobatto nodes.
_STACK = 256
KEPT_AREAS = 256  # The panels that the bisector integrates only once.
_ROUNDING = 1e-14  # No error estimate gets below this share of its area.
_PATIENCE = 4096  # After so many looks, rounding errors are passing for kinks, and the tolerance widens.


def _lobatto() -> list[Floats]:
    """Return the nodes on [0, 1], their weights, and the weights of the two highest Legendre coefficients.

    A kink can make one of those coefficients vanish, but not both. Each entry is repeated for the pieces.
    """
    nodes = np.r_[-1, legendre.Legendre.basis(_ORDER - 1).deriv().roots().real, 1]
    coefficients = np.linalg.inv(legendre.legvander(nodes, _ORDER - 1))
    return [np.repeat(row, _PIECES) for row in ((nodes + 1) / 2, *coefficients[[0, -2, -1]])]


_POSITIONS, _WEIGHTS, _EVEN, _ODD = _lobatto()
_FIRST_GAP = float(_POSITIONS[_PIECES])


@helper
def _by_piece(values: Lanes, weights: Floats) -> Lanes:
    """Return the weighted sum over each piece's nodes."""
    terms = values * load(weights, 0, NODES)
    half = part(terms, 0, 16) + part(terms, 1, 16)
    quarter = part(half, 0, 8) + part(half, 1, 8)
    return part(quarter, 0, _PIECES) + part(quarter, 1, _PIECES)


@helper
def _by_node(values: Lanes) -> Lanes:
    """Return each piece's value for all its nodes."""
    twice = join(values, values)
    four_times = join(twice, twice)
    return join(four_times, four_times)


@helper
def _pieces(low: float, high: float, kink: float) -> tuple[Lanes, Lanes]:
    """Return the starts and ends of pieces: round a kink at that share of the way, or else even ones."""
    middle, step = (kink, 0.04) if 0.05 < kink < 0.95 else (0.5, 0.25)
    piece = iota(np.float64, _PIECES)
    starts = where(piece == 0, low, low + (high - low) * (middle + (piece - 2) * step))
    return starts, where(piece == _PIECES - 1, high, low + (high - low) * (middle + (piece - 1) * step))


@helper
def _kinks(degrees: Lanes) -> Lanes:
    """Return the share of the way at which each piece's end chords meet: exactly at a polygon's corner."""
    first, last = part(degrees, 0, _PIECES), part(degrees, 7, _PIECES)
    early, late = part(degrees, 1, _PIECES) - first, last - part(degrees, 6, _PIECES)
    return ((last - first) * _FIRST_GAP - late) / (early - late)


@helper(inline=False)
def _integrate(job: Job, panel: int, low: float, high: float, allowed: float) -> tuple[float, float]:
    """Return the area, and the moment about the range's center, of a part of a panel."""
    code, here, _, work = job
    center, floor, stack = real(code, here + CENTER), floor_of(job, panel), stack_array(np.float64, _STACK)
    finest = 4e-15 * maximum(abs(real(code, panel)), abs(real(code, panel + 1)))
    stack[0], stack[1], stack[2], waiting, looks, area, moment = low, high, 0.0, 3, 0, 0.0, 0.0
    while waiting:
        waiting, looks = waiting - 3, looks + 1
        if looks % _PATIENCE == 0:
            allowed = maximum(16 * allowed, 1e-300)
        starts, ends = _pieces(at(stack, waiting), at(stack, waiting + 1), at(stack, waiting + 2))
        lengths = ends - starts
        y = minimum(_by_node(starts) + _by_node(lengths) * load(_POSITIONS, 0, NODES), _by_node(ends))
        store(work, Y * NODES, y)
        if not sample(job, panel, floor):
            return floor * (high - low), floor * (high - low) * (0.5 * (low + high) - center)
        degrees = load(work, TOTAL * NODES, NODES)
        error = lengths * (abs(_by_piece(degrees, _EVEN)) + abs(_by_piece(degrees, _ODD)))
        areas = lengths * _by_piece(degrees, _WEIGHTS)
        rough = (
            (error > maximum(_ROUNDING * areas, allowed))
            & (lengths > finest)
            & (waiting + 6 * _PIECES <= _STACK)
        )
        area += sum_lanes(where(rough, 0.0, areas))
        moment += sum_lanes(where(rough, 0.0, lengths * _by_piece(degrees * (y - center), _WEIGHTS)))
        kinks = _kinks(degrees)
        for piece in range(_PIECES):  # Writing them all spares a branch that could not be predicted.
            stack[waiting], stack[waiting + 1], stack[waiting + 2] = starts[piece], ends[piece], kinks[piece]
            waiting += 3 * rough[piece]
    return area, moment


@helper
def _area_guess(job: Job) -> float:
    """Return a guess from the sets' bounds, which is 0 only if no set is left of the output."""
    code, here, _, _ = job
    guess, panel = 0.0, here + PANELS
    for _ in range(at(code, here + COUNT)):
        guess += 0.5 * ceiling_of(job, panel) * (real(code, panel + 1) - real(code, panel))
        panel = next_panel(code, panel)
    return guess


@helper
def _integrals(job: Job, areas: Floats) -> tuple[float, float, float]:
    """Return the whole area and moment, and the error to allow a piece. `areas` gets the first panels'."""
    code, here, _, _ = job
    guess = _area_guess(job)
    while True:
        area, moment, panel, allowed = 0.0, 0.0, here + PANELS, guess * real(code, here + TOLERANCE)
        for index in range(at(code, here + COUNT)):
            more = _integrate(job, panel, real(code, panel), real(code, panel + 1), allowed)
            if index < len(areas):
                put(areas, index, more[0])
            area, moment, panel = area + more[0], moment + more[1], next_panel(code, panel)
        if not 0 < 2 * area < guess:  # The tolerance is relative, so too high a guess means a second try.
            return area, moment, area * real(code, here + TOLERANCE)
        guess = area


@helper
def centroid(job: Job) -> float:
    code, here, _, _ = job
    area, moment, _ = _integrals(job, stack_array(np.float64, 1))
    return real(code, here + CENTER) + moment / area if area > 0 else real(code, here + DEFAULT)


@helper(inline=False)
def _quantile(job: Job, areas: Floats, needed: float, allowed: float) -> float:
    """Return the y that has the area `needed` to its left."""
    code, here, _, _ = job
    panel, low, high, area = here + PANELS, 0.0, 0.0, 0.0
    for index in range(at(code, here + COUNT)):
        low, high = real(code, panel), real(code, panel + 1)
        area = at(areas, index) if index < len(areas) else _integrate(job, panel, low, high, allowed)[0]
        if area >= needed or index == at(code, here + COUNT) - 1:
            break
        needed, panel = needed - area, next_panel(code, panel)
    for attempt in range(128):
        # Interpolation is quick; a halving at every third attempt makes it sure.
        middle = low + (high - low) * (0.5 if attempt % 3 == 2 else minimum(needed / area, 1.0))
        left_area = _integrate(job, panel, low, middle, allowed)[0]
        if abs(left_area - needed) <= 0.01 * allowed or not low < middle < high:
            return middle
        if left_area < needed:
            low, needed, area = middle, needed - left_area, area - left_area
        else:
            high, area = middle, left_area
    return low


@helper
def bisector(job: Job) -> float:
    """Where the halves are parted by a gap, this gives the gap's middle."""
    areas = stack_array(np.float64, KEPT_AREAS)
    area, _, allowed = _integrals(job, areas)
    if not area > 0:
        return real(job[0], job[1] + DEFAULT)
    margin = 4 * allowed
    left = _quantile(job, areas, area / 2 - margin, allowed)
    return 0.5 * (left + _quantile(job, areas, area / 2 + margin, allowed))
