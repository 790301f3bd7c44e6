"""A swarm that moves under forces between its members.

A frame holds the positions and then the velocities, each with a row for a coordinate and a column for a
member, so that lanes run over the members. Two frames take turns. Rows are padded with zeros to whole lanes.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import convert, iota, load, min_lane, splat, store, sum_lanes, where, zeros
from fastci._core.typing import Floats, Lanes
from fastci.evolution._kernels.borders import confine
from fastci.evolution._kernels.genes import WIDE
from fastci.random import key, uniform


class Forces(NamedTuple):
    """The settings of `swarm.move`."""

    inertia: float
    attraction: float
    repulsion: float
    spacing_squared: float
    radius_squared: float
    alignment: float
    tracking: float
    following: float
    by_gene: bool  # Whether the pull to a leader is drawn for each coordinate.
    boundary: int
    rebound: int
    social: bool  # Whether any force comes from the neighbors.
    seed: int


class Swarm(NamedTuple):
    """The arrays of `swarm.move`."""

    frames: Floats
    heights: Floats  # Of the profile at each member, never NaN. They are padded like a frame's row.
    slopes: Floats  # The gradient at each member.
    targets: Floats  # One row, or one for each step.
    bounds: Floats
    path: Floats  # Empty unless it is wanted.


# A law gives the factor by which the vector to another member makes the force, from its length squared.


@helper
def _linear(squared: Lanes, forces: Forces) -> Lanes:
    return splat(forces.attraction - forces.repulsion, squared)


@helper
def _constant(squared: Lanes, forces: Forces) -> Lanes:
    push = where(squared < forces.spacing_squared, -forces.repulsion, 0.0)
    return where(squared > forces.spacing_squared, forces.attraction, push) / math.sqrt(squared)


@helper
def _unbounded(squared: Lanes, forces: Forces) -> Lanes:
    return forces.attraction - forces.repulsion / squared


@helper
def _bounded(squared: Lanes, forces: Forces) -> Lanes:
    return forces.attraction - forces.repulsion * math.exp(squared * (-1 / forces.spacing_squared))


LAWS = {"bounded": _bounded, "unbounded": _unbounded, "linear": _linear, "constant": _constant}


@helper
def _weighted_offset(row: Floats, member: int, weights: Floats) -> float:
    """Return the weighted sum of a row's differences from one member's entry."""
    sums, own = zeros(row, WIDE), row[member]
    for j in range(0, len(row), WIDE):
        sums += load(weights, j, WIDE) * (load(row, j, WIDE) - own)
    return sum_lanes(sums)


@helper
def _lowest_neighbor(heights: Floats, member: int, near: Floats) -> int:
    """Return the lowest neighbor, or the member itself if none is lower."""
    own = heights[member]
    lowest = splat(own, WIDE)
    for j in range(0, len(heights), WIDE):
        others = load(heights, j, WIDE)
        lowest = where((load(near, j, WIDE) > 0) & (others < lowest), others, lowest)
    least, leader = min_lane(lowest), 0
    if least == own:
        return member
    while near[leader] == 0 or heights[leader] != least:
        leader += 1
    return leader


@functools.cache
def mover(name: str) -> Callable[..., None]:
    """Make the kernel for one law."""
    law = LAWS[name]

    @kernel
    def move(start: int, stop: int, first_step: int, swarm: Swarm, forces: Forces, scratch: Floats) -> None:
        """Move members in turn. A range that runs past the last member goes on into the next step."""
        members, size = swarm.slopes.shape
        weights, near, x, v = scratch[0], scratch[1], scratch[2, :size], scratch[3, :size]
        for turn in range(start, stop):
            step, i = first_step + turn // members, turn % members
            X, V = swarm.frames[step % 2, 0], swarm.frames[step % 2, 1]
            padded, counts = X.shape[1], zeros(X, WIDE)
            for j in range(0, padded * forces.social, WIDE):
                squared, others = zeros(X, WIDE), iota(np.int64, WIDE) + j
                for k in range(size):
                    offset = load(X, k * padded + j, WIDE) - X[k, i]
                    squared += offset * offset
                seen = (squared <= forces.radius_squared) & (others < members) & (others != i)
                store(weights, j, where(seen & (squared > 0), law(squared, forces), 0.0))
                store(near, j, convert(seen, np.float64))
                counts += convert(seen, np.float64)
            alignment = forces.alignment / max(sum_lanes(counts), 1.0)
            leader = _lowest_neighbor(swarm.heights, i, near) if forces.following else i
            pulls = key(forces.seed, 1, step, i)
            target: Any = swarm.targets[min(step, len(swarm.targets) - 1)]
            for k in range(size):
                pull = forces.following * uniform(pulls, k * forces.by_gene)
                from_others = _weighted_offset(X[k], i, weights) if forces.social else 0.0
                v[k] = forces.inertia * V[k, i] + from_others - swarm.slopes[i, k]
                v[k] += forces.tracking * (target[k] - X[k, i]) + pull * (X[k, leader] - X[k, i])
                if alignment:
                    v[k] += alignment * _weighted_offset(V[k], i, near)
                x[k] = X[k, i] + v[k]
            if len(swarm.bounds):
                stream = key(forces.seed, 0, step, i)
                confine(x, v, swarm.bounds[0], swarm.bounds[1], forces.boundary, forces.rebound, stream)
            for k in range(size):
                swarm.frames[1 - step % 2, 0, k, i], swarm.frames[1 - step % 2, 1, k, i] = x[k], v[k]
                if len(swarm.path):
                    swarm.path[step + 1, i, k] = x[k]

    return move
