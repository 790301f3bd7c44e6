"""Membership rules with no closed form: one unknown for each sample makes its memberships sum to 1.

Newton's method finds it within a bracket. A lane that has converged stands still, so that a sample's answer
does not depend on its neighbors. The rules' form is that of `rules`.
"""

import math
from typing import Any

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import any_lane, at, exp_clamped, log_normal, maximum, minimum, store, where
from fastci._core.typing import Floats, Lanes
from fastci.fuzzy._clustering.rules import BETA, EXPONENT, GAMMA, OWN, assign, decayed, least
from fastci.fuzzy._clustering.tiles import (
    CLUSTER,
    COST,
    DEGREE,
    FIRST,
    FLOOR,
    PULL,
    TINY,
    WIDE,
    constant,
    places,
    power,
    wide,
)

_STEPS, _TRUSTED_STEPS = 140, 16


@helper
def _narrowed(step: int, x: Lanes, low: Lanes, high: Lanes, value: Lanes, slope: Lanes) -> Any:
    """Step towards the root of a rising function. Return x, its bracket, and whether any lane moved."""
    low, high = where(value < 0, x, low), where(value < 0, high, x)
    new, middle = x - value / slope, 0.5 * (low + high)
    if step > _TRUSTED_STEPS and step % 2:
        new = middle
    new = where((new >= low) & (new <= high), new, middle)
    moves = (abs(value) > 1e-13) & (new != x) & (middle > low) & (middle < high)
    return where(moves, new, x), low, high, any_lane(moves)


@helper
def _log(x: Lanes) -> Lanes:
    return log_normal(maximum(x, TINY))


@kernel
def daroczy(work: Floats, width: int, centers: Floats, numbers: Floats) -> None:
    """The unknown is the logarithm of the largest membership."""
    clusters, gamma, beta = len(centers), at(numbers, GAMMA), at(numbers, BETA)
    q = beta - 1
    factor = -gamma / math.expm1(-q * math.log(2.0))
    for j in range(0, width, WIDE):
        nearest, x, total = least(work, j, clusters), constant(0.0), constant(1.0)
        low, high = constant(-math.log(clusters) - 1e-9), x
        for step in range(_STEPS):
            rate, largest = exp_clamped(-q * x) / (factor * beta), exp_clamped(x)
            total = slope = constant(0.0)
            for place in places(j, clusters):
                drop = minimum((wide(work, place) - nearest) * rate, 1.0)
                degree = largest * decayed(math.log1p(-drop) * (-1 / q))
                store(work, place + DEGREE, degree)
                total, slope = total + degree, slope + where(drop < 1, degree / (1 - drop), 0.0)
            x, low, high, moved = _narrowed(step, x, low, high, log_normal(total), slope / total)
            if not moved:
                break
        cost = constant(0.0)
        for place in places(j, clusters):
            degree = wide(work, place + DEGREE) / total
            assign(work, place, degree, degree)
            cost += degree * (wide(work, place) + factor * math.expm1(q * _log(degree)))
        store(work, COST + j, cost)


@kernel
def fermi_dirac(work: Floats, width: int, centers: Floats, numbers: Floats) -> None:
    """The unknown is the log odds of the largest membership, whose complement the others must sum to."""
    clusters, gamma = len(centers), at(numbers, GAMMA)
    for j in range(0, width, WIDE):
        nearest, unseen, total = least(work, j, clusters), constant(1.0), constant(TINY)
        for place in places(j, clusters):
            first = where(wide(work, place) <= nearest, unseen, 0.0)
            share = (1 - first) * decayed((wide(work, place) - nearest) * (1 / gamma))
            assign(work, place, first, share)
            unseen, total = unseen - first, total + share
        x = -0.5 * log_normal(total)
        low, high, odds = constant(-math.log(clusters) - 1), maximum(x, 0.0) + math.log(clusters) + 1, x
        for step in range(_STEPS):
            odds = exp_clamped(x)
            total = slope = odds * TINY
            for place in places(j, clusters):
                share = odds * wide(work, place + PULL)
                rest = 1 / (1 + share)
                total, slope = total + share * rest, slope + share * rest * rest
            value = log_normal(total * (1 + odds))
            x, low, high, moved = _narrowed(step, x, low, high, value, slope / total + odds / (1 + odds))
            if not moved:
                break
        cost = constant(0.0)
        for place in places(j, clusters):
            share = odds * (wide(work, place + DEGREE) + wide(work, place + PULL))
            degree = share / (1 + share)
            assign(work, place, degree, degree)
            cost += degree * wide(work, place) + gamma * (degree * _log(share) - math.log1p(share))
        store(work, COST + j, cost)


@helper
def _omega(x: Lanes) -> Any:
    """Return ln w and w such that w + ln w = x, by Halley's method."""
    y = where(x > 1, _log(x), x)
    w = change = y
    for _ in range(3):
        w = exp_clamped(y)
        inverse = 1 / (1 + w)
        change = (w + y - x) * inverse
        change /= 1 - 0.5 * change * w * inverse
        y -= change
    return y, w - w * change * (1 - 0.5 * change)


@kernel
def hybrid(work: Floats, width: int, centers: Floats, numbers: Floats) -> None:
    """u^m d² + gamma u ln u. The unknown is the logarithm of the largest membership."""
    clusters, m, gamma = len(centers), at(numbers, EXPONENT), at(numbers, GAMMA)
    q = m - 1
    for j in range(0, width, WIDE):
        nearest = least(work, j, clusters)
        steep = maximum(nearest * (q * m / gamma), 1e-40)
        for place in places(j, clusters):
            store(work, place + PULL, log_normal(maximum(wide(work, place) * (q * m / gamma), 1e-40)))
        x, total = constant(0.0), constant(1.0)
        low, high = constant(-math.log(clusters) - 1e-9), x
        for step in range(_STEPS):
            lead, largest = steep * exp_clamped(q * x), exp_clamped(x)
            total = slope = constant(0.0)
            for place in places(j, clusters):
                own = wide(work, place + PULL)
                logarithm, omega = _omega(lead + q * x + own)
                # Two forms of -ln u, each where it rounds less.
                fall = where(omega < 1, omega - lead - q * x, own - logarithm) * (1 / q)
                degree = where(wide(work, place) > nearest, minimum(decayed(fall), largest), largest)
                store(work, place + DEGREE, degree)
                total, slope = total + degree, slope + degree / (1 + omega)
            x, low, high, moved = _narrowed(step, x, low, high, _log(total), slope * (1 + lead) / total)
            if not moved:
                break
        cost = constant(0.0)
        for place in places(j, clusters):
            degree = wide(work, place + DEGREE) / total
            logarithm = _log(degree)
            pull = decayed(-m * logarithm)
            assign(work, place, degree, pull)
            cost += pull * wide(work, place) + gamma * degree * logarithm
        store(work, COST + j, cost)


@helper
def _claim(work: Floats, place: int, height: Lanes, q: float) -> Lanes:
    """Return the membership u at which m u^q d² is `height`."""
    return power(minimum(maximum(height, 0.0) * wide(work, place + PULL), 1.0), 1 / q)


@helper
def _bridge(
    work: Floats, j: int, rewards: Floats, base: Lanes, low: Lanes, high: Lanes, q: float, total: Lanes
) -> Lanes:
    """Where `total` is not 1, mix the memberships at the bracket's ends so that it is. Return their sums.

    With a large m, a membership can leap between two adjacent floats of the unknown.
    """
    missed, below, above, mixed = abs(total - 1) > 1e-9, constant(0.0), constant(0.0), constant(0.0)
    if not any_lane(missed):
        return total
    for i in range(len(rewards)):
        place, lead = FIRST + i * CLUSTER + j, at(rewards, i) - base
        below, above = below + _claim(work, place, low + lead, q), above + _claim(work, place, high + lead, q)
    share = where(above > 1, (1 - below) / maximum(above - below, TINY), 1.0)
    for i in range(len(rewards)):
        place, lead = FIRST + i * CLUSTER + j, at(rewards, i) - base
        degree = (1 - share) * _claim(work, place, low + lead, q) + share * _claim(
            work, place, high + lead, q
        )
        store(work, place + DEGREE, where(missed, degree, wide(work, place + DEGREE)))
        mixed += degree
    return where(missed, mixed, total)


@kernel
def agglomeration(work: Floats, width: int, centers: Floats, numbers: Floats) -> None:
    """u^m d² - b u, where b is a cluster's own number. The unknown is m u^(m-1) d² of the nearest cluster."""
    clusters, m = len(centers), at(numbers, EXPONENT)
    q, highest, lowest = m - 1, 0.0, math.inf
    for i in range(clusters):
        highest, lowest = max(highest, at(numbers, OWN + i)), min(lowest, at(numbers, OWN + i))
    floor = max(1e-9 * (highest - lowest), FLOOR)  # Nearer than this, the rewards' rounding would decide.
    for j in range(0, width, WIDE):
        nearest, base, high = least(work, j, clusters), constant(0.0), constant(math.inf)
        for i in range(clusters):
            base = where(wide(work, FIRST + i * CLUSTER + j) <= nearest, at(numbers, OWN + i), base)
        for i in range(clusters):
            place = FIRST + i * CLUSTER + j
            steep = m * maximum(wide(work, place), floor)
            store(work, place + PULL, 1 / steep)
            high = minimum(steep - (at(numbers, OWN + i) - base), high)
        x, low, total = high, base - highest, high
        for step in range(_STEPS):
            total = slope = constant(0.0)
            for i in range(clusters):
                place = FIRST + i * CLUSTER + j
                height = x + (at(numbers, OWN + i) - base)
                degree = _claim(work, place, height, q)
                store(work, place + DEGREE, degree)
                total, slope = total + degree, slope + where(height > 0, degree / height, 0.0)
            value = power(total, q)
            x, low, high, moved = _narrowed(step, x, low, high, value - 1, value * slope / total)
            if not moved:
                break
        total, cost = _bridge(work, j, numbers[OWN:], base, low, high, q, total), constant(0.0)
        for place in places(j, clusters):
            degree = wide(work, place + DEGREE) / total
            pull = power(degree, m)
            assign(work, place, degree, pull)
            cost += pull * wide(work, place)
        store(work, COST + j, cost)
