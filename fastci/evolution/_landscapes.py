"""The built-in problems with one objective."""

import functools
import math
from typing import Any

import numpy as np

from fastci._core.checks import as_floats
from fastci.evolution._kernels import landscapes
from fastci.evolution._kernels import problems as kernels
from fastci.evolution._problem import Call, Domain, Problem, members_of
from fastci.evolution._spaces import Bits, Integer, Permutation, Real, Space


def _scalable(name: str, kernel: Any, low: float, high: float, best: float = 0.0) -> Problem:
    return Problem(name, kernel, functools.partial(Real, low, high), _optimum=lambda size: best)


def _plane(name: str, kernel: Any, low: Any, high: Any, best: tuple[float, float]) -> Problem:
    facts: dict[str, Any] = {"_check": lambda call: call.need_genes(2, 2), "_size": lambda objectives: 2}
    return Problem(name, kernel, functools.partial(Real, low, high), _optimum=lambda size: best, **facts)


def _of_bits(name: str, kernel: Any, **facts: Any) -> Problem:
    return Problem(name, kernel, Bits, members_of(Bits), _optimum=lambda size: 1, **facts)


def _blocks(call: Call) -> tuple[int]:
    call.need_genes(1)
    if call.size % landscapes.TRAP_BITS:
        raise ValueError(f"trap needs a multiple of {landscapes.TRAP_BITS} bits, got {call.size}")
    return (call.size,)


def _fits_board(space: Space) -> bool:
    if isinstance(space, Integer):
        return bool(np.min(space.low) >= 0 and np.max(space.high) < space.size)
    return isinstance(space, Permutation)


def _placement(size: int) -> Any:
    from fastci.evolution.queens import construct

    return construct(size)


def _distances(call: Call) -> tuple[Any, ...]:
    if len(call.args) != 1:
        raise TypeError(
            f"{call.name} needs the matrix of distances, as args=(distances,); got {len(call.args)} args"
        )
    distances, shape = as_floats(call.args[0], "distances", finite=False), (call.size, call.size)
    if distances.shape != shape:
        raise ValueError(f"distances must have shape {shape}, a row a city, got {distances.shape}")
    return (distances,)


_BOARDS = Domain(
    _fits_board,
    lambda x, name: Integer(0, x.shape[-1] - 1, x.shape[-1])._encode(x, f"{name}, a column for each row,"),
)

sphere = _scalable("sphere", kernels.sphere, -5.12, 5.12)
ellipsoid = _scalable("ellipsoid", landscapes.ellipsoid, -5, 5)
zakharov = _scalable("zakharov", landscapes.zakharov, -5, 10)
rosenbrock = _scalable("rosenbrock", kernels.rosenbrock, -5, 10, 1.0)
rastrigin = _scalable("rastrigin", kernels.rastrigin, -5.12, 5.12)
ackley = _scalable("ackley", kernels.ackley, -32.768, 32.768)
griewank = _scalable("griewank", kernels.griewank, -600, 600)
schwefel = _scalable("schwefel", kernels.schwefel, -500, 500, 420.968746359982)
levy = _scalable("levy", landscapes.levy, -10, 10, 1.0)
styblinski_tang = _scalable("styblinski_tang", landscapes.styblinski_tang, -5, 5, -2.903534027771177)
himmelblau = _plane("himmelblau", landscapes.himmelblau, -5, 5, (3, 2))
branin = _plane("branin", landscapes.branin, (-5, 0), (10, 15), (math.pi, 2.275))
goldstein_price = _plane("goldstein_price", landscapes.goldstein_price, -2, 2, (0, -1))
onemax = _of_bits("onemax", kernels.onemax)
leading_ones = _of_bits("leading_ones", landscapes.leading_ones)
trap = _of_bits("trap", landscapes.trap, _check=_blocks)
queens = Problem("queens", kernels.queens, Permutation, _BOARDS, _optimum=_placement)
tour_length = Problem("tour_length", kernels.tour_length, Permutation, members_of(Permutation), _distances)
