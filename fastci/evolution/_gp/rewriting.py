"""Rewriting trees from the leaves up: folding constants, and replacing what matches a rule.

A rule is two trees of a forest, a pattern and its replacement, whose variables stand for any subtrees. The
replacement is smaller than the pattern, and no variable occurs more often or lies deeper in it.
"""

import math

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import at, stack_array
from fastci._core.typing import Array, Floats, Ints
from fastci.evolution._gp.functions import WIDTH
from fastci.evolution._gp.machine import fold
from fastci.evolution._gp.nodes import (
    DIVIDE,
    FUNCTION,
    IF,
    ONE,
    VARIABLE,
    append,
    is_function,
    node_of,
    number_of,
    subtree_end,
)

WILDCARDS = 32


@helper
def _match(pattern: Ints, tree: Ints, place: int, arities: Ints, bound: Ints) -> int:
    """Return where the subtree at `place` ends if it matches, or else 0. Note the variables' places."""
    seen = 0
    for node in pattern:
        if node < VARIABLE:
            if at(tree, place) != node:
                return 0
            place += 1
            continue
        variable, end = node - VARIABLE, subtree_end(tree, place, arities)
        if not seen >> variable & 1:
            seen, bound[variable] = seen | 1 << variable, place
        for i in range(end - place):
            if at(tree, bound[variable] + i) != at(tree, place + i):
                return 0
        place = end
    return place


@helper
def _fold_root(tree: Ints, root: int, arities: Ints, addresses: Ints, work: Floats) -> int:
    """Replace a function of constants by its value, if it has a finite one. Return the new root."""
    function = tree[root] - FUNCTION
    arity = arities[function]
    if function == IF and tree[root + 1] < FUNCTION:  # The rules know only these two truth values.
        tree[root + 1] = ONE if number_of(tree[root + 1]) else 0
    if function > DIVIDE and addresses[function] == 0:
        return root
    for i in range(1, arity + 1):
        if tree[root + i] >= FUNCTION:
            return root
        work[(arity - i) * WIDTH] = number_of(tree[root + i])
    value = fold(function, addresses, work) + 0.0  # Never -0, which no pattern has.
    if not math.isfinite(value):
        return root
    tree[root + arity] = node_of(value)
    return root + arity


@helper
def _apply_rules(tree: Ints, root: int, arities: Ints, rules: tuple[Ints, Ints], spare: Ints) -> int:
    """Replace the subtree at `root` until no pattern matches it. Return the new root."""
    (parts, limits), bound, rule = rules, stack_array(tree, WILDCARDS), 0
    while rule < len(limits) - 1:
        first, middle, last = at(limits, rule), at(limits, rule + 1), at(limits, rule + 2)
        rule += 2
        if at(parts, first) != at(tree, root):
            continue
        end, length = _match(parts[first:middle], tree, root, arities, bound), 0
        if end:
            for node in parts[middle:last]:
                if node < VARIABLE:
                    spare[length], length = node, length + 1
                else:
                    origin = bound[node - VARIABLE]
                    length = append(tree, origin, subtree_end(tree, origin, arities), spare, length)
            root, rule = end - length, 0
            append(spare, 0, length, tree, root)
    return root


@kernel
def rewrite(
    start: int, stop: int, nodes: Ints, starts: Ints, chosen: Array, arities: Ints, rules: tuple[Ints, Ints],
    addresses: Ints, work: Floats, spare: Ints, out: Ints, ends: Ints,
) -> None:  # fmt: skip
    """Rewrite the `chosen` trees and copy the rest. Constants are folded unless `addresses` is empty."""
    for i in range(start, stop):
        root = size = starts[i + 1] - starts[i]
        tree = out[ends[i] : ends[i] + size]  # It is built backwards.
        for place in range(starts[i + 1] - 1, starts[i] - 1, -1):
            root -= 1
            tree[root] = nodes[place]
            if chosen[i] and is_function(tree[root]):
                if len(addresses):
                    root = _fold_root(tree, root, arities, addresses, work)
                root = _apply_rules(tree, root, arities, rules, spare)
        ends[i + 1] = append(tree, root, size, out, ends[i])
