"""Ants that walk through a graph, and ants that gather the edges that a user's function offers."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import at, put
from fastci._core.typing import Array, Floats, Ints, Word
from fastci.evolution._ants.state import Colony
from fastci.random import bits, key, uniform


@helper
def _choose(weights: Floats, edges: Ints, count: int, exploit: float, word: Word) -> int:
    """Return one of the first `count` edges, which all have a weight."""
    total, heaviest = 0.0, at(edges, 0)
    for i in range(count):
        total += at(weights, at(edges, i))
    if exploit > 0 and uniform(word, 0) < exploit:
        for i in range(count):
            heaviest = at(edges, i) if at(weights, at(edges, i)) > at(weights, heaviest) else heaviest
        return heaviest
    point, total, passed = total * uniform(word, 1), 0.0, 0
    for i in range(count - 1):
        total += at(weights, at(edges, i))
        passed += total <= point
    return at(edges, passed)


@kernel
def walk_paths(
    start: int, stop: int, colony: Colony, lengths: Floats, ends: tuple[int, int], max_steps: int,
    places: Ints, edges: Ints, travelled: Floats,
) -> None:  # fmt: skip
    """Walk between the `ends`, cutting out each cycle as it closes.

    An edge with a weight leads to a vertex from which the goal can be reached. The last three are scratch,
    with an entry for each vertex; `places` must hold nothing negative.
    """
    weights, targets, status = colony.weights, colony.targets, colony.status
    for ant in range(start, stop):
        stream, path = key(status.seed, ant, status.generation, 0), colony.solutions[ant]
        here, before, size = ends[0], -1, 1
        path[0], places[here], travelled[0] = here, 0, 0.0
        for step in range(max_steps):
            if here == ends[1]:
                break
            count, back = 0, 0
            for edge in range(at(colony.starts, here), at(colony.starts, here + 1)):
                put(edges, count, edge)
                count += (at(weights, edge) > 0) & (at(targets, edge) != before)
                back = edge if at(targets, edge) == before else back
            edge = _choose(weights, edges, count, colony.rule.exploit, bits(stream, step)) if count else back
            before, here = here, at(targets, edge)
            place = at(places, here)
            if place < size and at(path, place) == here:
                size = place + 1
            else:
                put(path, size, here)
                put(places, here, size)
                put(travelled, size, at(travelled, size - 1) + at(lengths, edge))
                size += 1
        colony.sizes[ant], colony.costs[ant] = size, travelled[size - 1] if here == ends[1] else math.inf


@kernel
def mark_path(after_last_visit: Ints, kept: Array) -> None:
    """Mark the steps of a walk that remain if it goes on from each vertex as it did for the last time."""
    step = 0
    while step < len(kept):
        kept[step], step = True, after_last_visit[step]


@kernel
def next_edge(offered: Ints, weights: Floats, taken: Array, exploit: float, draw: tuple[int, ...]) -> int:
    """Take one of the edges that are not `taken`, or return -1. `offered` is overwritten.

    `draw` is the seed, the ant, the generation and the step.
    """
    count = 0
    for i in range(len(offered)):
        edge = offered[i]
        if not 0 <= edge < len(weights):
            raise ValueError("choices must return numbers of edges, from 0 to edges - 1")
        offered[count] = edge
        count += weights[edge] > 0 and not taken[edge]
    if count == 0:
        return -1
    edge = _choose(weights, offered, count, exploit, key(draw[0], draw[1], draw[2], draw[3]))
    taken[edge] = True
    return edge


@helper(allocates=True)
def of_numbers(offered: Any, edges: int) -> Ints:
    return np.asarray(offered).astype(np.int64)


@helper(allocates=True)
def of_mask(offered: Any, edges: int) -> Ints:
    if len(offered) != edges:
        raise ValueError("a mask that choices returns must have an entry for each edge")
    return np.flatnonzero(np.asarray(offered))


def gatherer(choices: Callable[..., Any], cost: Callable[..., Any], read: Callable[..., Ints]) -> Any:
    """Return a function for Python or for the compiler. `read` copies what `choices` returns."""

    def gather(start: int, stop: int, colony: Colony, args: tuple[Any, ...], taken: Array) -> None:
        weights, exploit = colony.weights, colony.rule["exploit"]
        seed, generation = colony.status["seed"], colony.status["generation"]
        for ant in range(start, stop):
            chosen, size = colony.solutions[ant], 0
            taken.fill(False)
            while True:
                offered = read(choices(chosen[:size].astype(np.int64), *args), len(weights))
                edge = next_edge(offered, weights, taken, exploit, (seed, ant, generation, size))
                if edge < 0:
                    break
                chosen[size] = edge
                size += 1
            value = cost(chosen[:size].astype(np.int64), *args)
            if value < 0:
                raise ValueError("cost must not be negative, since an ant deposits its inverse")
            colony.sizes[ant], colony.costs[ant] = size, value if value == value else math.inf

    return gather


@functools.lru_cache(maxsize=256)
def compiled_gatherer(choices: Any, cost: Any, masks: bool) -> Any:
    return kernel(allocates=True)(gatherer(choices, cost, of_mask if masks else of_numbers))
