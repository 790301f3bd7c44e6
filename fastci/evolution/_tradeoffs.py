"""The built-in problems with several objectives, and their true fronts."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from fastci._core.checks import as_int
from fastci._core.memory import check_memory
from fastci._core.typing import Floats
from fastci.evolution._checks import MAX_SIZE
from fastci.evolution._kernels import tradeoffs as kernels
from fastci.evolution._kernels import wfg
from fastci.evolution._problem import Call, Problem, members_of
from fastci.evolution._spaces import Bits, Real

Surface = Callable[[Floats], Floats]
TRIED_PER_POINT = 20


def sample_front(surface: Surface, count: int, objectives: int) -> Floats:
    """Map many positions to values, drop the dominated, and keep taking the farthest from those taken."""
    from scipy.stats import qmc

    from fastci.evolution.pareto import non_dominated

    tried = max(TRIED_PER_POINT * count, 2**14)
    check_memory(64 * tried * objectives, f"a front of {count} points", "ask for fewer")
    corners = np.tri(objectives, objectives - 1, -1)
    values = surface(
        np.vstack([corners, 1 - corners, qmc.Halton(objectives - 1, scramble=False).random(tried)])
    )
    values = values[non_dominated(values.round(12))]  # Rounding errors would keep points on an edge alive.
    columns = np.array(values[values[:, 0].argsort(kind="stable")].T, order="C")
    taken, gaps = [0], np.full(len(values), np.inf)
    while len(taken) < count:
        point, reach = columns[:, taken[-1], None], np.sqrt(gaps[taken[-1]])  # No gap is wider than its own.
        near = slice(*columns[0].searchsorted([point[0, 0] - reach, point[0, 0] + reach]))
        offsets = columns[:, near] - point
        gaps[near] = np.minimum(gaps[near], np.einsum("ij,ij->j", offsets, offsets))
        if gaps[farthest := int(gaps.argmax())] < 1e-20:
            break
        taken.append(farthest)
    return np.unique(columns[:, taken].T, axis=0)


def _at(problem: Problem, positions: Floats, distance: float) -> Floats:
    points = np.pad(positions, ((0, 0), (0, 1)), constant_values=distance)
    return problem(points, n_objectives=points.shape[1])


def _pair(name: str, kernel: Any, space: Any, sizes: tuple[int, ...], surface: Any, **facts: Any) -> Problem:
    """`sizes` are the usual one, the least and maybe the most."""
    facts |= {"_check": lambda call: call.need_genes(*sizes[1:]), "_size": lambda objectives: sizes[0]}
    return Problem(name, kernel, space, _objectives=2, _surface=surface, **facts)


def _zdt(number: int, size: int, space: Any = functools.partial(Real, 0, 1)) -> Problem:  # noqa: B008
    kernel = getattr(kernels, name := f"zdt{number}")
    problem: Problem = _pair(name, kernel, space, (size, 2, MAX_SIZE), lambda u: _at(problem, u, 0))
    return problem


def _dtlz(number: int, distance_genes: int, surface: Surface) -> Problem:
    return Problem(
        f"dtlz{number}",
        getattr(kernels, f"dtlz{number}"),
        functools.partial(Real, 0, 1),
        _check=lambda call: call.need_genes(call.objectives),
        _size=lambda objectives: objectives - 1 + distance_genes,
        _objectives=3,
        _scalable=True,
        _surface=surface,
    )


def _position_genes(objectives: int) -> int:
    return max(2 * (objectives - 1), 4)


def _check_wfg(call: Call) -> tuple[int]:
    if len(call.args) > 1:
        raise TypeError(f"{call.name} takes at most the number of position genes, got {len(call.args)} args")
    k = as_int(
        call.args[0] if call.args else _position_genes(call.objectives), "the number of position genes", 1
    )
    if k % (call.objectives - 1):
        raise ValueError(f"the {k} position genes of {call.name} must be a multiple of n_objectives - 1")
    call._replace(args=()).need_genes(k + 1)
    if call.name in ("wfg2", "wfg3") and (call.size - k) % 2:
        raise ValueError(f"{call.name} needs an even number of genes after its {k} position genes")
    return (k,)


def _wfg_space(size: int) -> Real:
    return Real(0, 2 * np.arange(1, size + 1))


def _wfg(number: int, surface: Surface) -> Problem:
    return Problem(
        f"wfg{number}",
        wfg.PROBLEMS[number - 1],
        _wfg_space,
        _check=_check_wfg,
        _size=lambda objectives: _position_genes(objectives) + 20,
        _objectives=3,
        _scalable=True,
        _surface=surface,
    )


def _unbiased_wfg(problem: Problem, positions: Floats) -> Floats:
    points, k = np.pad(positions, ((0, 0), (0, 2)), constant_values=wfg.OPTIMUM), positions.shape[1]
    return problem(points * _wfg_space(k + 2).high, k, n_objectives=k + 1)


def _wavy(positions: Floats) -> Floats:
    values, x = _unbiased_wfg(wfg2, positions), positions[:, 0]
    values[:, -1] = 2 * values.shape[1] * (1 - x + np.sin(10 * np.pi * x) / (10 * np.pi))
    return values


def _sphere(positions: Floats) -> Floats:
    return _at(dtlz2, positions, 0.5)


def _arc(positions: Floats) -> Floats:
    return _at(dtlz5, positions, 0.5)


def _deceptive_front(positions: Floats) -> Floats:
    first = 1 + np.round(30 * positions)
    return np.hstack([first, 10 / first])


def _wide(size: int) -> Real:
    return Real([0] + [-5] * (size - 1), [1] + [5] * (size - 1))


schaffer: Problem = _pair(
    "schaffer", kernels.schaffer, functools.partial(Real, -1000, 1000), (1, 1, 1), lambda u: schaffer(2 * u)
)
fonseca: Problem = _pair(
    "fonseca", kernels.fonseca, functools.partial(Real, -4, 4), (3, 1), lambda u: fonseca(2 * u - 1)
)
kursawe = _pair("kursawe", kernels.kursawe, functools.partial(Real, -5, 5), (3, 2), None)
zdt1, zdt2, zdt3, zdt4, zdt6 = _zdt(1, 30), _zdt(2, 30), _zdt(3, 30), _zdt(4, 10, _wide), _zdt(6, 10)
zdt5 = _pair("zdt5", kernels.zdt5, Bits, (80, 80, 80), _deceptive_front, _domain=members_of(Bits))
dtlz1: Problem = _dtlz(1, 5, lambda u: _at(dtlz1, u, 0.5))
dtlz2, dtlz3, dtlz4 = (_dtlz(number, 10, _sphere) for number in (2, 3, 4))
dtlz5, dtlz6 = _dtlz(5, 10, _arc), _dtlz(6, 10, _arc)
dtlz7: Problem = _dtlz(7, 20, lambda u: _at(dtlz7, u, 0))
wfg1 = _wfg(1, _wavy)
wfg2: Problem = _wfg(2, lambda u: _unbiased_wfg(wfg2, u))
wfg3: Problem = _wfg(3, lambda u: _unbiased_wfg(wfg3, u))
wfg4, wfg5, wfg6, wfg7, wfg8, wfg9 = (
    _wfg(number, lambda u: _sphere(u) * _wfg_space(u.shape[1] + 1).high) for number in range(4, 10)
)
