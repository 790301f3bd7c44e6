"""Swarms that move by forces, and keeping them within bounds."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import as_bool, as_choice, as_float, as_floats, as_int, as_matrix, as_seed
from fastci._core.memory import aligned_zeros, check_memory, round_up
from fastci._core.progress import paced
from fastci._core.reprs import summary_of_fields
from fastci._core.stored import storable
from fastci._core.threads import SHORTEST_BLOCK, run_rows
from fastci._core.typing import Floats, Seed
from fastci.evolution._checks import as_points
from fastci.evolution._kernels import borders, motion
from fastci.evolution._kernels.genes import WIDE
from fastci.evolution._spaces import Real, as_space


@storable("evolution.swarm.Motion")
@dataclass(frozen=True, eq=False)
class Motion:
    """Where a swarm is, and how it moves.

    Attributes
    ----------
    x, velocities : arrays of shape (members, size)
    path : array of shape (steps + 1, members, size), or None
        All positions from the start on, if `move` was asked to record them.
    """

    x: Floats
    velocities: Floats
    path: Floats | None = None

    __repr__ = summary_of_fields


def border_codes(boundary: object, rebound: object) -> tuple[int, int]:
    """Check the two ways of handling bounds, and return them as kernels know them."""
    return (
        borders.BOUNDARIES.index(as_choice(boundary, "boundary", borders.BOUNDARIES)),
        borders.REBOUNDS.index(as_choice(rebound, "rebound", borders.REBOUNDS)),
    )


def draws_by_gene(draws: object) -> bool:
    """Return whether each coordinate has a draw of its own."""
    return as_choice(draws, "draws", ("gene", "particle")) == "gene"


def _bounds(space: Any, size: int) -> Floats:
    if not isinstance(space := as_space(space), Real):
        raise TypeError(f"space must be a Real, or a list of (low, high), got {space!r:.100}")
    if space.size != size:
        raise ValueError(f"X must have the space's {space.size} genes, got {size}")
    return np.array([np.broadcast_to(bound, size) for bound in (space.low, space.high)], float)


def _spread(values: ArrayLike, name: str, shape: tuple[int, ...]) -> Floats:
    """Return a new array of this shape, from one that has it or is one of its rows."""
    array = as_floats(values, name)
    if array.shape != shape[len(shape) - array.ndim :]:
        raise ValueError(f"{name} must have the shape {shape}, or that of one row, got {array.shape}")
    return np.broadcast_to(array, shape).copy()


def confine(
    X: ArrayLike,
    space: Any,
    velocities: ArrayLike | None = None,
    *,
    boundary: str = "clamp",
    rebound: str = "zero",
    seed: Seed = None,
) -> Motion:
    """Bring back the coordinates that lie outside a space.

    Parameters
    ----------
    X : array of shape (size,) or (members, size)
    space : Real, or a list of (low, high)
    velocities : array like `X`, optional
    boundary : {"clamp", "reflect", "random"}
        Put such a coordinate on the border, fold it back as often as it takes, or draw it anew.
    rebound : {"zero", "reverse", "keep"}
        What becomes of its velocity. "reverse" takes off the overshoot, and turns the rest round.
    seed : int, numpy.random.Generator or None

    Examples
    --------
    >>> confine([12, -3, 35], Real(0, 10, 3), boundary="reflect").x
    array([8., 3., 5.])
    """
    x = as_floats(as_points(X, "X"), "X").copy()
    v, size = _spread(0.0 if velocities is None else velocities, "velocities", x.shape), x.shape[-1]
    rows = x.reshape(-1, size), v.reshape(-1, size)
    settings = *_bounds(space, size), *border_codes(boundary, rebound), as_seed(seed)
    run_rows("confining", borders.confine_rows, len(rows[0]), *rows, *settings, row_seconds=5e-9 * size)
    return Motion(x, v)


def move(
    X: ArrayLike,
    velocities: ArrayLike | None = None,
    *,
    steps: int = 1,
    inertia: float = 0.0,
    law: str = "bounded",
    attraction: float = 0.0,
    repulsion: float = 0.0,
    spacing: float = 1.0,
    alignment: float = 0.0,
    radius: float = math.inf,
    target: ArrayLike | None = None,
    tracking: float = 0.1,
    gradient: ArrayLike | Callable[[Floats], ArrayLike] | None = None,
    profile: Callable[[Floats], ArrayLike] | None = None,
    following: float = 1.0,
    draws: str = "gene",
    space: Any = None,
    boundary: str = "clamp",
    rebound: str = "zero",
    record: bool = False,
    seed: Seed = None,
) -> Motion:
    """Move a swarm. In each step all members add up their forces, and then all add their new velocities.

    Parameters
    ----------
    X : array of shape (members, size)
    velocities : array of shape (members, size), optional
        By default the swarm starts at rest.
    steps : int
    inertia : float
        The share of its velocity that a member keeps.
    law : {"bounded", "unbounded", "linear", "constant"}
        The force from each neighbor, with y the vector to it, a `attraction`, b `repulsion` and d `spacing`:
        `y (a - b exp(-|y|² / d²))`; `y (a - b / |y|²)`; `y (a - b)`; or a pull a beyond d, a push b within.
    attraction, repulsion, spacing : float
    alignment : float
        The share of the way to its neighbors' mean velocity that a member's velocity goes.
    radius : float
        How far away the neighbors may be.
    target : array of shape (size,) or (steps, size), optional
        A point that pulls each member by `tracking` times the vector to it.
    tracking : float
    gradient : array of shape (size,), or `gradient(X)`, optional
        The slope of a known environment, which is taken off the velocities. A function gives a row a member.
    profile : `profile(X)`, optional
        The height of an unknown environment, at each row of `X`. A member is pulled to its lowest neighbor,
        by `following` times a uniform draw times the vector to it, unless it is as low itself.
    following : float
    draws : {"gene", "particle"}
        Whether that draw is made for each coordinate, or once for the member.
    space, boundary, rebound
        As in `confine`. Without a space there are no bounds.
    record : bool
        Whether to keep the path.
    seed : int, numpy.random.Generator or None

    Examples
    --------
    >>> move([[0.0], [10.0]], law="unbounded", attraction=0.1, repulsion=0.4, steps=100).x
    array([[4.],
           [6.]])
    """
    x, steps = as_matrix(X, "X"), as_int(steps, "steps")
    members, size = x.shape
    if profile is not None and not callable(profile):
        raise TypeError(f"profile must be a function of the positions, got {profile!r:.100}")
    spacing, radius = as_float(spacing, "spacing", 0), as_float(radius, "radius", 0, allow_inf=True)
    forces = motion.Forces(
        as_float(inertia, "inertia"),
        as_float(attraction, "attraction", 0),
        as_float(repulsion, "repulsion", 0),
        spacing * spacing,
        radius * radius,
        as_float(alignment, "alignment", 0),
        as_float(tracking, "tracking") * (target is not None),
        as_float(following, "following") * (profile is not None),
        draws_by_gene(draws),
        *border_codes(boundary, rebound),
        bool(attraction or repulsion or alignment or profile is not None),
        as_seed(seed),
    )
    kernel = motion.mover(as_choice(law, "law", motion.LAWS))
    kept = (steps + 1) * as_bool(record, "record")
    check_memory(8 * x.size * kept, f"a path of {steps} steps", "record fewer steps at a time")
    padded, targets = round_up(members, WIDE), as_floats(0.0 if target is None else target, "target")
    swarm = motion.Swarm(
        aligned_zeros((2, 2, size, padded)),
        np.zeros(padded),
        _spread(0.0 if gradient is None or callable(gradient) else gradient, "gradient", x.shape),
        _spread(targets, "target", (max(steps, 1) if targets.ndim == 2 else 1, size)),
        np.empty((0, size)) if space is None else _bounds(space, size),
        np.empty((kept, members, size)),
    )
    swarm.frames[0, :, :, :members] = (
        x.T,
        _spread(0.0 if velocities is None else velocities, "velocities", x.shape).T,
    )
    swarm.path[:1] = x

    def state(step: int, which: int = 0) -> Floats:
        values = swarm.frames[step % 2, which, :, :members].T.copy()
        if not np.isfinite(values).all():
            raise ValueError(f"the swarm flew apart within {step} steps; use weaker forces or less inertia")
        return values

    def scratch() -> Floats:
        return aligned_zeros((4, max(padded, round_up(size, WIDE))))

    seconds = 5e-8 + (3e-10 * padded * forces.social + 3e-9) * (size + 3)
    in_one_call = members * seconds < SHORTEST_BLOCK and profile is None and not callable(gradient)
    for first, last in paced("moving", steps, members * seconds + (0 if in_one_call else 1e-2)):
        if in_one_call:
            kernel(0, (last - first) * members, first, swarm, forces, scratch())
            continue
        for step in range(first, last):
            if callable(gradient):
                swarm.slopes[:] = _spread(gradient(state(step)), "the result of gradient", x.shape)
            if profile is not None:
                swarm.heights[:members] = _heights(profile(state(step)), members)
            run_rows("moving", kernel, members, step, swarm, forces, row_seconds=seconds, scratch=scratch)
    return Motion(state(steps), state(steps, 1), swarm.path if record else None)


def _heights(values: ArrayLike, members: int) -> Floats:
    heights = as_floats(values, "the result of profile", finite=False)
    if heights.shape != (members,):
        raise ValueError(
            f"profile must return a number for each of {members} rows, got shape {heights.shape}"
        )
    return np.nan_to_num(heights, nan=math.inf)
