"""What happens to a particle that has left its bounds."""

import sys

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.typing import Floats, Word
from fastci.evolution._kernels.genes import between, clipped
from fastci.random import key, uniform

BOUNDARIES, REBOUNDS = ("clamp", "reflect", "random"), ("zero", "reverse", "keep")
CLAMP, REFLECT, RANDOM = range(3)
ZERO, REVERSE, KEEP = range(3)
FASTEST = sys.float_info.max


@helper
def _folded(x: float, low: float, high: float) -> float:
    """Reflect as often as it takes. A distance that has overflowed ends on the border."""
    edge, span = low if x < low else high, high - low
    beyond = abs(x - edge)
    if beyond > span:
        beyond = np.fmod(beyond, 2 * span)
        beyond = beyond if beyond <= span else span - (beyond - span)
    return edge if beyond != beyond else edge + beyond if x < low else edge - beyond


@helper(inline=False)
def confine(
    x: Floats, v: Floats, low: Floats, high: Floats, boundary: int, rebound: int, stream: Word
) -> None:
    """Bring back each coordinate of one particle that lies outside, and change its velocity there."""
    for gene in range(len(x)):
        place, least, most = x[gene], low[gene], high[gene]
        if least <= place <= most:
            continue
        if rebound == ZERO:
            v[gene] = 0.0
        elif rebound == REVERSE:
            v[gene] = clipped(place - clipped(place, least, most) - v[gene], -FASTEST, FASTEST)
        if boundary == REFLECT:
            place = _folded(place, least, most)
        elif boundary == RANDOM:
            place = between(least, most, uniform(stream, gene))
        x[gene] = clipped(place, least, most)


@kernel
def confine_rows(
    start: int,
    stop: int,
    X: Floats,
    V: Floats,
    low: Floats,
    high: Floats,
    boundary: int,
    rebound: int,
    seed: int,
) -> None:
    for row in range(start, stop):
        confine(X[row], V[row], low, high, boundary, rebound, key(seed, 0, 0, row))
