"""How kernels see trees: as int64 nodes in prefix order, one tree after another.

A constant is the bits of a finite float. Functions and variables are numbered from `FUNCTION` and `VARIABLE`,
which lie above all of those. Tree i of a forest is `nodes[starts[i] : starts[i + 1]]`.
"""

from typing import NamedTuple

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.copying import copy
from fastci._core.lanes import at, bitcast, put
from fastci._core.typing import Array, Ints

FUNCTION = 0x7FF8 << 48
VARIABLE = FUNCTION + (1 << 32)
RANDOM = VARIABLE - 1  # Among the terminals, it stands for a new random constant.
ONE = 0x3FF << 52

MAX_DEPTH, MAX_SIZE = 100, 1 << 14

# The first of the built-in functions, which kernels know by number.
ADD, SUBTRACT, MULTIPLY, DIVIDE, NOT, AND, OR, XOR, NAND, NOR, IF = range(11)


class Grammar(NamedTuple):
    """What a language's functions are. A defined one has a body, whose variables are its arguments."""

    arities: Ints
    bodies: Ints
    body_starts: Ints


class Shape(NamedTuple):
    """The size and the height of the subtree at each node."""

    sizes: Ints
    heights: Ints


@helper
def is_function(node: int) -> bool:
    return (node >= FUNCTION) & (node < VARIABLE)


@helper
def arity_of(node: int, arities: Ints) -> int:
    return at(arities, (node - FUNCTION) * is_function(node)) * is_function(node)


@helper
def number_of(node: int) -> float:
    return bitcast(node, np.float64)


@helper
def node_of(number: float) -> int:
    return bitcast(number, np.int64)


@helper
def subtree_end(nodes: Ints, place: int, arities: Ints) -> int:
    open_ = 1
    while open_:
        open_ += arity_of(at(nodes, place), arities) - 1
        place += 1
    return place


@helper
def append(source: Ints, start: int, stop: int, out: Ints, place: int) -> int:
    """Copy nodes to `place`, and return where they end."""
    copy(source, start, out, place, stop - start)
    return place + stop - start


@helper
def body_of(node: int, grammar: Grammar) -> tuple[int, int]:
    """Return where a function's body starts and stops. The two are equal unless it is a defined one."""
    function = (node - FUNCTION) * is_function(node)
    return at(grammar.body_starts, function), at(grammar.body_starts, function + 1)


@helper
def measure_nodes(nodes: Ints, arities: Ints, shape: Shape) -> None:
    for place in range(len(nodes) - 1, -1, -1):
        child, height = place + 1, 0
        for _ in range(arity_of(at(nodes, place), arities)):
            height = max(height, at(shape.heights, child) + 1)
            child += at(shape.sizes, child)
        put(shape.sizes, place, child - place)
        put(shape.heights, place, height)


@kernel
def measure(nodes: Ints, arities: Ints, shape: Shape) -> None:
    """Fill in the shape of whole trees."""
    measure_nodes(nodes, arities, shape)


@kernel
def survey(nodes: Ints, used: Array) -> bool:
    """Mark the functions that occur, using one entry more. Return whether each constant is 0 or 1."""
    binary, spare = True, len(used) - 1
    for node in nodes:
        put(used, node - FUNCTION if is_function(node) else spare, 1)
        binary &= (node >= FUNCTION) | (node == 0) | (node == ONE)
    return binary


@kernel
def gather(nodes: Ints, starts: Ints, rows: Ints, out: Ints) -> None:
    """Copy the trees `rows`, end to end."""
    place = 0
    for row in rows:
        place = append(nodes, starts[row], starts[row + 1], out, place)
