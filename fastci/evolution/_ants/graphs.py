"""Colonies on graphs: shortest paths, and any solution that is built edge by edge."""

import inspect
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import types
from numpy.typing import ArrayLike

from fastci._core.checks import as_float, as_int, as_numbers
from fastci._core.functions import (
    NUMBERS,
    is_compiled,
    is_constant,
    point_type,
    read_only,
    result_type,
    type_of_arguments,
)
from fastci._core.memory import check_memory
from fastci._core.typing import Floats, Ints
from fastci.evolution._ants import walks
from fastci.evolution._ants.cities import as_square, check_lengths
from fastci.evolution._ants.run import (
    MOST_EXPONENT,
    ColonyResult,
    Run,
    Terrain,
    as_amounts,
    as_heuristic,
    closeness,
)
from fastci.evolution._ants.state import EDGES, LIST_LANES, PATH, Colony
from fastci.evolution._checks import as_args
from fastci.evolution._scoring import Objective

MOST_STEPS = 10**8
MOST_EDGES = 2**31 - 1  # They are numbered in 32 bits.


def _run_of(name: str, options: dict[str, Any]) -> Run:
    if unknown := options.keys() - inspect.signature(Run).parameters.keys():
        raise TypeError(f"{name}() got an unexpected keyword argument {min(unknown)!r}")
    return Run(**options)


def _as_sparse(graph: Any) -> Any:
    """Return a new matrix of compressed rows that stores the edges."""
    from scipy.sparse import csr_array, issparse

    if not issparse(graph):
        matrix = as_square(graph, "graph")
        check_lengths(matrix, "graph")
        present = np.nonzero(matrix < math.inf)
        return csr_array((matrix[present], present), shape=matrix.shape)
    if graph.ndim != 2 or graph.shape[0] != graph.shape[1] or not 0 < graph.shape[0] <= MOST_EDGES:
        raise ValueError(f"graph must be a square matrix, got shape {graph.shape}")
    check_memory(64 * graph.shape[0], f"a graph of {graph.shape[0]:,} vertices", "use a smaller one")
    rows = csr_array(graph, copy=True)
    rows.check_format()
    rows.data = as_numbers(rows.data, "graph").astype(np.float64)
    rows.sum_duplicates()
    check_lengths(rows.data, "graph")
    return rows


class _Paths(Terrain):
    def __init__(self, graph: Any, start: Any, goal: Any, beta: float, max_steps: Any) -> None:
        from scipy.sparse import csgraph, csr_array, issparse

        rows = _as_sparse(graph)
        self.longest = n = rows.shape[0]
        self.ends = as_int(start, "start", 0, n - 1), as_int(goal, "goal", 0, n - 1)
        usual = min(max(100 * n, 10_000), MOST_STEPS)
        self.max_steps = as_int(usual if max_steps is None else max_steps, "max_steps", 1, MOST_STEPS)
        self.lengths, self.starts = rows.data, rows.indptr.astype(np.int64)
        self.targets = np.pad(rows.indices.astype(np.int32), (0, LIST_LANES))
        sources, targets = np.repeat(np.arange(n), np.diff(self.starts)), rows.indices
        self.cells = None if issparse(graph) else (sources, targets)
        self.shape = (len(targets),) if self.cells is None else (n, n)
        usable = (self.lengths < math.inf) & (sources != targets)
        backwards = csr_array((np.ones(usable.sum()), (targets[usable], sources[usable])), shape=(n, n))
        leads_there = np.zeros(n, bool)
        leads_there[csgraph.breadth_first_order(backwards, self.ends[1], return_predecessors=False)] = True
        if not leads_there[self.ends[0]]:
            raise ValueError(f"graph has no path from {start} to {goal}")
        usable &= leads_there[targets]
        known = self.lengths[usable & (self.lengths > 0)]
        scales = (np.median(known), known.min()) if len(known) else (1.0, 1.0)
        self.heuristic = as_heuristic(closeness(self.lengths, *scales), beta, usable)
        self.rule = {"kind": PATH, "penalty": math.inf, "choices": usable.sum() / leads_there.sum()}

    def scratch(self) -> Any:
        return np.zeros(self.longest, np.int32), np.empty(self.longest, np.int64), np.empty(self.longest)

    def walk(self, start: int, stop: int, colony: Colony, scratch: Any) -> None:
        walks.walk_paths(start, stop, colony, self.lengths, self.ends, self.max_steps, *scratch)

    def is_solution(self, steps: Ints) -> bool:
        return (*steps[:1], *steps[-1:]) == self.ends and super().is_solution(steps)

    def spread(self, pheromone: Floats) -> Floats:
        return pheromone if self.cells is None else pheromone[self.cells]

    def gather(self, pheromone: Floats) -> Floats:
        out = np.zeros(self.shape)
        out[... if self.cells is None else self.cells] = np.where(self.heuristic > 0, pheromone, 0)
        return out


def shortest_path(
    graph: Any, start: int, goal: int, *, beta: float = 0.0, max_steps: int | None = None, **options: Any
) -> ColonyResult:
    """Search for the shortest path between two vertices with a colony of ants.

    An ant may come back to a vertex, but turns straight round only in a dead end. Once it has arrived, it
    deposits on its path without the cycles, in the direction that it went.

    Parameters
    ----------
    graph : array or SciPy sparse matrix of shape (vertices, vertices)
        The length of the edge from the row's vertex to the column's. An array has `inf`, not 0, where there
        is no edge; the edges of a sparse matrix are its stored entries.
    start, goal : int
    beta : float
        The weight of short edges. It can hold ants in short cycles.
    max_steps : int, optional
        After so many steps an ant gives up, and costs `inf`. The default is 100 for each vertex, and at
        least 10,000.
    **options
        The keywords of `ant_colony`, but for `n_candidates`, `local_search` and `x0`.

    Returns
    -------
    ColonyResult
        `x` lists the vertices of the best path, and the rows of `population` are filled up with -1.
        `pheromone` is a matrix, or for a sparse graph has the entries of its sorted, compressed rows.

    Examples
    --------
    >>> from math import inf
    >>> graph = [[inf, 1, 5], [1, inf, 2], [5, 2, inf]]
    >>> result = shortest_path(graph, 0, 2, generations=5, seed=0)
    >>> result.x, result.fun
    (array([0, 1, 2]), 3.0)
    """
    run, beta = _run_of("shortest_path", options), as_float(beta, "beta", 0, MOST_EXPONENT)
    paths = _Paths(graph, start, goal, beta, max_steps)
    problem = {"graph": (paths.starts, paths.targets, paths.lengths), "start": start, "goal": goal}
    return run.finish(paths, "shortest_path", beta=beta, max_steps=paths.max_steps, **problem)


def _as_edges(offered: Any, edges: int) -> Ints:
    array = np.asarray(list(offered) if isinstance(offered, set | frozenset) else offered)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "biu"):
        raise TypeError(f"choices must return numbers of edges or a mask, got {offered!r:.100}")
    return (walks.of_mask if array.dtype == bool else walks.of_numbers).py_func(array, edges)  # type: ignore[attr-defined]


class _Edges(Terrain):
    def __init__(self, choices: Any, cost: Any, heuristic: Floats, args: tuple[Any, ...]) -> None:
        self.heuristic, self.longest, self.shape = heuristic, len(heuristic), heuristic.shape
        self.rule = {"kind": EDGES, "penalty": math.inf}
        if is_compiled(choices) and is_compiled(cost):
            self.args = read_only(args)
            kinds = type_of_arguments(self.args)
            parameters = point_type(np.int64), *kinds
            offered = result_type(choices, "choices(chosen, *args)", parameters)
            listing = isinstance(offered, types.List) or getattr(offered, "ndim", 0) == 1
            if not (listing and isinstance(offered.dtype, types.Integer | types.Boolean)):
                raise TypeError(f"choices must return numbers of edges or a mask, got {offered}")
            if not isinstance(value := result_type(cost, "cost(chosen, *args)", parameters), NUMBERS):
                raise TypeError(f"cost must return one number, got {value}")
            self.gatherer = walks.compiled_gatherer(choices, cost, offered.dtype == types.boolean)
            parallel = any(function.targetoptions.get("parallel") for function in (choices, cost))
            self.threaded = is_constant(kinds) and not parallel
        else:
            self.args, self.threaded, role = args, False, _Cost()
            self.gatherer = walks.gatherer(choices, lambda *given: role.of_one(cost(*given)), _as_edges)

    def scratch(self) -> Any:
        return np.empty(self.longest, bool)

    def walk(self, start: int, stop: int, colony: Colony, scratch: Any) -> None:
        self.gatherer(start, stop, colony, self.args, scratch)


class _Cost(Objective):
    name = "cost"


def construct(
    choices: Callable[..., Any],
    cost: Callable[..., float],
    n_edges: int,
    *,
    heuristic: ArrayLike | None = None,
    beta: float = 1.0,
    args: tuple[Any, ...] = (),
    **options: Any,
) -> ColonyResult:
    """Search a construction graph: minimise the cost of a solution that ants build by one decision at a time.

    Each decision that can be made is an edge, with a number and some pheromone. The edges of a solution need
    not form a path.

    Parameters
    ----------
    choices : callable
        `choices(chosen, *args)` gets an array of the edges so far, in order. It returns those that may come
        next, as numbers or as a boolean mask. Any that have been chosen are left out; if none remains, the
        solution is complete.
    cost : callable
        `cost(chosen, *args)` rates a complete solution. It is not negative; `inf` and NaN mean infeasible.
        If both functions are under `fastci.jit` or `numba.njit`, ants run compiled and on several threads,
        and arrays in `args` are read-only.
    n_edges : int
    heuristic : array of shape (n_edges,), optional
        How desirable each edge is, before any pheromone. One with 0 is never chosen.
    beta : float
        The power of `heuristic`.
    args : tuple
    **options
        The keywords of `ant_colony`, but for `n_candidates`, `local_search` and `x0`.

    Returns
    -------
    ColonyResult
        `x` lists the edges of the best solution, and the rows of `population` are filled up with -1.
        `pheromone` has an entry for each edge.

    Examples
    --------
    Fill a knapsack that holds 10, leaving the least value behind.

    >>> import numpy as np
    >>> sizes, values = np.array([6, 5, 5, 3]), np.array([8, 6, 6, 2])
    >>> fitting = lambda chosen: sizes <= 10 - sizes[chosen].sum()
    >>> left = lambda chosen: values.sum() - values[chosen].sum()
    >>> np.sort(construct(fitting, left, 4, generations=5, seed=0).x)
    array([1, 2])
    """
    run, count = _run_of("construct", options), as_int(n_edges, "n_edges", 1, MOST_EDGES)
    for name, function in ("choices", choices), ("cost", cost):
        if not callable(function):
            raise TypeError(f"{name} must be a function of the edges so far, got {function!r}")
    args = as_args(args)
    check_memory(64 * count, f"a graph of {count:,} edges", "use a smaller one")
    desirability = np.ones(count) if heuristic is None else as_amounts(heuristic, "heuristic")
    if desirability.shape != (count,) or not desirability.any():
        raise ValueError(f"heuristic must have shape {(count,)} and not be all 0, got {desirability.shape}")
    usable, power = desirability > 0, as_float(beta, "beta", 0, MOST_EXPONENT)
    weights = as_heuristic(
        desirability / np.quantile(desirability[usable], 0.5, method="lower"), power, usable
    )
    problem = {"choices": choices, "cost": cost, "heuristic": desirability, "beta": power, "args": args}
    return run.finish(_Edges(choices, cost, weights, args), "construct", n_edges=count, **problem)
