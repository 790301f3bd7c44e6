"""Making trees: at random, by crossover and by mutation.

Each kernel writes the trees `start` to `stop` of a new forest, whose `ends[start]` says where they begin.
"""

import math
from typing import NamedTuple

from fastci._core.compiler import helper, kernel
from fastci._core.draws import below
from fastci._core.lanes import at, put, stack_array
from fastci._core.typing import Floats, Ints, Word
from fastci.evolution._gp.nodes import (
    FUNCTION,
    RANDOM,
    Shape,
    append,
    arity_of,
    measure_nodes,
    node_of,
    number_of,
)
from fastci.random import bits, normal, uniform

LEVELS = 128  # More than any tree has.


class Symbols(NamedTuple):
    """What random trees are made of, and their limits."""

    arities: Ints
    functions: Ints  # As nodes, like `terminals`.
    terminals: Ints
    low: float  # Of random constants.
    high: float
    leaf_chance: float  # Where growing may choose.
    max_depth: int
    max_size: int


class Rates(NamedTuple):
    mutation_rate: float
    mutation_depth: int
    point_rate: float
    constant_rate: float
    constant_scale: float


@helper
def _index(key: Word, i: int, count: int) -> int:
    return int(below(bits(key, i), count)) & 0xFFFFFFFF


@helper
def _terminal(symbols: Symbols, key: Word) -> int:
    node, share = at(symbols.terminals, _index(key, 0, len(symbols.terminals))), uniform(key, 1)
    return node_of((1 - share) * symbols.low + share * symbols.high) if node == RANDOM else node


@helper(inline=False)
def _grow(symbols: Symbols, depth: int, room: int, chances: tuple[float, float], key: Word, out: Ints) -> int:
    """Write a tree of at most `room` nodes; return its size. `chances` are of a leaf: at the root, below."""
    missing = stack_array(out, LEVELS)  # At each level, how many subtrees are still to come.
    missing[0], level, size, promised = 1, 0, 0, 1
    while size < promised:
        while at(missing, level) == 0:
            level -= 1
        missing[level] -= 1
        own = bits(key, size)
        node = at(symbols.functions, _index(own, 2, len(symbols.functions)))
        arity = at(symbols.arities, node - FUNCTION)
        if level >= depth or promised + arity > room or uniform(own, 3) < chances[1 if level else 0]:
            node = _terminal(symbols, own)
        else:
            level, promised = level + 1, promised + arity
            missing[level] = arity
        put(out, size, node)
        size += 1
    return size


@kernel
def plant(
    start: int, stop: int, symbols: Symbols, depths: Ints, chances: Floats, key: Word, out: Ints, ends: Ints
) -> None:
    """Make random trees, each with its own greatest depth and chance of a leaf below the root."""
    for i in range(start, stop):
        size = _grow(symbols, depths[i], symbols.max_size, (0.0, chances[i]), bits(key, i), out[ends[i] :])
        ends[i + 1] = ends[i] + size


@helper
def draw_cut(sizes: Ints, root: int, inner_chance: float, key: Word) -> int:
    """Return the place of a function with that chance, and else of a leaf; if it is NaN, of any node."""
    size, inner, i = at(sizes, root), uniform(key, 0) < inner_chance, 1
    while True:
        place = root + _index(key, i, size)
        if (at(sizes, place) > 1) == inner or size == 1 or inner_chance != inner_chance:
            return place
        i += 1


@kernel
def choose_cuts(sizes: Ints, starts: Ints, rows: Ints, inner_chance: float, key: Word, cuts: Ints) -> None:
    for i in range(len(rows)):
        cuts[i] = draw_cut(sizes, starts[rows[i]], inner_chance, bits(key, i))


@helper
def _level(sizes: Ints, root: int, place: int) -> int:
    level = 0
    while root < place:
        root, level = root + 1, level + 1
        while root + at(sizes, root) <= place:
            root += at(sizes, root)
    return level


@kernel
def cross(
    start: int, stop: int, nodes: Ints, starts: Ints, shape: Shape, rows: Ints, cuts: Ints, max_depth: int,
    max_size: int, rate: float, key: Word, out: Ints, ends: Ints,
) -> None:  # fmt: skip
    """Let neighbors exchange the subtrees at their cuts. Of one that is too large, a part is taken."""
    sizes, heights = shape
    for i in range(start, stop):
        root, end, cut, gift = starts[rows[i]], starts[rows[i] + 1], cuts[i], cuts[i ^ 1]
        pair = bits(key, i >> 1)
        if uniform(pair, 0) >= rate:
            gift = cut
        room, depth = max_size - (end - root) + sizes[cut], max_depth - _level(sizes, root, cut)
        draws = 0
        while sizes[gift] > 1 and (sizes[gift] > room or heights[gift] > depth):
            gift += 1 + _index(bits(pair, 1 + (i & 1)), draws, sizes[gift] - 1)
            draws += 1
        place = append(nodes, gift, gift + sizes[gift], out, append(nodes, root, cut, out, ends[i]))
        ends[i + 1] = append(nodes, cut + sizes[cut], end, out, place)


@helper
def _replace_subtree(tree: Ints, symbols: Symbols, height: int, shape: Shape, key: Word, out: Ints) -> int:
    """Grow a subtree in place of one, neither higher than `height`. Return the mutant's size."""
    measure_nodes(tree, symbols.arities, shape)
    cut, i = _index(key, 1, len(tree)), 2
    while shape.heights[cut] > height:
        cut, i = _index(key, i, len(tree)), i + 1
    depth = min(height, symbols.max_depth - _level(shape.sizes, 0, cut))
    room, chances = (
        symbols.max_size - len(tree) + shape.sizes[cut],
        (symbols.leaf_chance, symbols.leaf_chance),
    )
    size = _grow(symbols, depth, room, chances, bits(key, 0), out[append(tree, 0, cut, out, 0) :])
    return append(tree, cut + shape.sizes[cut], len(tree), out, cut + size)


@helper
def _replace_node(tree: Ints, symbols: Symbols, key: Word) -> None:
    """Give a random node a random symbol with as many arguments."""
    place, seen = _index(key, 2, len(tree)), 0
    arity = arity_of(tree[place], symbols.arities)
    if arity == 0:
        tree[place] = _terminal(symbols, key)
        return
    for node in symbols.functions:
        if symbols.arities[node - FUNCTION] == arity:
            seen += 1
            if _index(key, 2 + seen, seen) == 0:
                tree[place] = node


@helper
def _shake_constants(tree: Ints, terminals: Ints, scale: float, key: Word) -> None:
    """Add a normal step to each constant but the language's fixed ones, which lead its terminals."""
    for place in range(len(tree)):
        free = tree[place] < FUNCTION
        for node in terminals:
            if not free or node >= FUNCTION:
                break
            free = node != tree[place]
        if free:
            number = number_of(tree[place]) + scale * normal(key, place)
            tree[place] = node_of(number) if math.isfinite(number) else tree[place]


@kernel
def mutate(
    start: int, stop: int, nodes: Ints, starts: Ints, symbols: Symbols, rates: Rates, shape: Shape, key: Word,
    out: Ints, ends: Ints,
) -> None:  # fmt: skip
    """Apply each kind of mutation with its own chance. `shape` is scratch for one tree."""
    for i in range(start, stop):
        tree, own, place = nodes[starts[i] : starts[i + 1]], bits(key, i), ends[i]
        if uniform(own, 0) < rates.mutation_rate:
            ends[i + 1] = place + _replace_subtree(
                tree, symbols, rates.mutation_depth, shape, bits(own, 1), out[place:]
            )
        else:
            ends[i + 1] = append(tree, 0, len(tree), out, place)
        if uniform(own, 2) < rates.point_rate:
            _replace_node(out[place : ends[i + 1]], symbols, bits(own, 3))
        if uniform(own, 4) < rates.constant_rate:
            _shake_constants(out[place : ends[i + 1]], symbols.terminals, rates.constant_scale, bits(own, 5))
