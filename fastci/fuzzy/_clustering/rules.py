"""Membership rules in closed form. docs/clustering.md derives them.

A rule is a stage: from a tile's squared distances it finds the memberships, the pulls and the samples' costs.
Its `numbers` are an exponent, gamma, beta, and then one number for each cluster.
"""

import math

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import any_lane, at, exp_clamped, log_normal, maximum, minimum, store, where
from fastci._core.typing import Floats, Lanes
from fastci.fuzzy._clustering.tiles import (
    CLUSTER,
    COST,
    DEGREE,
    FIRST,
    FLOOR,
    PULL,
    WIDE,
    constant,
    features_at,
    places,
    power,
    wide,
)

EXPONENT, GAMMA, BETA, OWN = range(4)
_NEGLIGIBLE = 2.0**-200  # A membership that is only there because of the floor under the distances.


@helper
def least(work: Floats, sample: int, clusters: int) -> Lanes:
    nearest = constant(math.inf)
    for place in places(sample, clusters):
        nearest = minimum(wide(work, place), nearest)
    return nearest


@helper
def decayed(x: Lanes) -> Lanes:
    """Return exp(-x), or 0 for what would be nearly subnormal."""
    return where(x < 690, exp_clamped(-x), 0.0)


@helper
def assign(work: Floats, place: int, degree: Lanes, pull: Lanes) -> None:
    store(work, place + DEGREE, degree)
    store(work, place + PULL, pull)


@kernel
def hard(work: Floats, width: int, centers: Floats, numbers: Floats) -> None:
    for j in range(0, width, WIDE):
        nearest, rest = least(work, j, len(centers)), constant(1.0)
        for place in places(j, len(centers)):
            degree = where(wide(work, place) <= nearest, rest, 0.0)
            rest -= degree
            assign(work, place, degree, degree)
        store(work, COST + j, nearest)


@kernel
def squared(work: Floats, width: int, centers: Floats, numbers: Floats) -> None:
    """`standard` for m = 2, where one division serves two clusters."""
    clusters, gamma = len(centers), at(numbers, GAMMA)
    shift, last = max(gamma, FLOOR), features_at(clusters) - CLUSTER
    for j in range(0, width, WIDE):
        total = constant(0.0)
        for place in range(FIRST + j, last, 2 * CLUSTER):
            a, b = wide(work, place) + shift, wide(work, place + CLUSTER) + shift
            inverse = 1 / (a * b)
            store(work, place + DEGREE, b * inverse)
            store(work, place + CLUSTER + DEGREE, a * inverse)
            total += (a + b) * inverse
        if clusters % 2:
            inverse = 1 / (wide(work, last + j) + shift)
            store(work, last + j + DEGREE, inverse)
            total += inverse
        store(work, COST + j, 1 / total)
    for j in range(0, width, WIDE):
        cost = wide(work, COST + j)
        for place in places(j, clusters):
            degree = minimum(wide(work, place + DEGREE) * cost, 1.0)
            degree = where(degree > _NEGLIGIBLE, degree, 0.0)
            assign(work, place, degree, degree * degree)
        store(work, COST + j, where(cost > 2 * FLOOR, cost, 0.0))


@kernel
def standard(work: Floats, width: int, centers: Floats, numbers: Floats) -> None:
    """With r = nearest / (d² + gamma) and S the sum of r^(1/(m-1)), u^m is u r / S^(m-1): one power each."""
    clusters, less_one, gamma = len(centers), at(numbers, EXPONENT) - 1, at(numbers, GAMMA)
    for j in range(0, width, WIDE):
        nearest, total = least(work, j, clusters) + gamma, constant(0.0)
        for place in places(j, clusters):
            square = wide(work, place) + gamma
            store(work, place + PULL, where(square > nearest, nearest / square, 1.0))
        for place in places(j, clusters):
            share = power(wide(work, place + PULL), 1 / less_one)
            store(work, place + DEGREE, share)
            total += share
        largest = 1 / total
        factor = power(largest, less_one)
        for place in places(j, clusters):
            degree = wide(work, place + DEGREE) * largest
            assign(work, place, degree, degree * wide(work, place + PULL) * factor)
        store(work, COST + j, nearest * factor)


@kernel
def polynomial(work: Floats, width: int, centers: Floats, numbers: Floats) -> None:
    """Raise the offset until it drops no more clusters, which takes the place of sorting them."""
    clusters, beta = len(centers), at(numbers, BETA)
    for j in range(0, width, WIDE):
        nearest, offset = least(work, j, clusters), constant(beta)
        for place in places(j, clusters):
            square = wide(work, place)
            store(work, place + DEGREE, where(square > nearest, nearest / square, 1.0))
        for _ in range(clusters):
            total = count = constant(0.0)
            for place in places(j, clusters):
                ratio = wide(work, place + DEGREE)
                total, count = (
                    total + where(ratio > offset, ratio, 0.0),
                    count + where(ratio > offset, 1.0, 0.0),
                )
            raised = beta * total / (1 + beta * (count - 1))
            if not any_lane(raised > offset):
                break
            offset = maximum(raised, offset)
        total = cost = constant(0.0)
        for place in places(j, clusters):
            total += maximum(wide(work, place + DEGREE) - offset, 0.0)
        for place in places(j, clusters):
            degree = maximum(wide(work, place + DEGREE) - offset, 0.0) / total
            pull = degree * ((1 - beta) / (1 + beta) * degree + 2 * beta / (1 + beta))
            assign(work, place, degree, pull)
            cost += pull * wide(work, place)
        store(work, COST + j, cost)


@kernel
def softmax(work: Floats, width: int, centers: Floats, numbers: Floats) -> None:
    """Each cluster's own number is added to its squared distances. Pulls are memberships to the exponent."""
    clusters, exponent, gamma = len(centers), at(numbers, EXPONENT), at(numbers, GAMMA)
    for j in range(0, width, WIDE):
        nearest, total = constant(math.inf), constant(0.0)
        for i in range(clusters):
            place = FIRST + i * CLUSTER + j
            square = wide(work, place) + at(numbers, OWN + i)
            store(work, place + DEGREE, square)
            nearest = minimum(square, nearest)
        for place in places(j, clusters):
            share = decayed((wide(work, place + DEGREE) - nearest) * (1 / gamma))
            store(work, place + DEGREE, share)
            total += share
        largest = 1 / total
        for place in places(j, clusters):
            degree = wide(work, place + DEGREE) * largest
            assign(work, place, degree, power(degree, exponent))
        store(work, COST + j, nearest - gamma * log_normal(total))


@kernel
def quadratic(work: Floats, width: int, centers: Floats, numbers: Floats) -> None:
    """Lower the largest membership until it drops no more clusters."""
    clusters, gamma = len(centers), at(numbers, GAMMA)
    for j in range(0, width, WIDE):
        nearest, largest, cost = least(work, j, clusters), constant(1.0), constant(0.0)
        for place in places(j, clusters):
            store(work, place + DEGREE, (wide(work, place) - nearest) * (0.5 / gamma))
        for _ in range(clusters):
            total, count = constant(1.0), constant(0.0)
            for place in places(j, clusters):
                gap = wide(work, place + DEGREE)
                total, count = total + where(gap < largest, gap, 0.0), count + where(gap < largest, 1.0, 0.0)
            lowered = total / count
            if not any_lane(lowered < largest):
                break
            largest = minimum(lowered, largest)
        for place in places(j, clusters):
            degree = maximum(largest - wide(work, place + DEGREE), 0.0)
            assign(work, place, degree, degree)
            cost += degree * (wide(work, place) + gamma * degree)
        store(work, COST + j, cost)


@kernel
def possibilistic(work: Floats, width: int, centers: Floats, numbers: Floats) -> None:
    """Each cluster's own number is its eta. A cluster costs u^(m-1) d²."""
    less_one = at(numbers, EXPONENT) - 1
    for j in range(0, width, WIDE):
        cost = constant(0.0)
        for i in range(len(centers)):
            place, eta = FIRST + i * CLUSTER + j, at(numbers, OWN + i)
            square = wide(work, place)
            ratio = minimum(square, eta) / maximum(square, eta)  # At most 1, so that no power overflows.
            share = power(ratio, 1 / less_one)
            larger = 1 / (1 + share)
            degree = where(square > eta, share, 1.0) * larger
            factor = where(square > eta, ratio, 1.0) * power(larger, less_one)
            assign(work, place, degree, degree * factor)
            cost += factor * square
        store(work, COST + j, cost)
