"""Counting the right answers of Boolean trees, with a case in each bit."""

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import at, load, popcount, splat, store, sum_lanes
from fastci._core.typing import Array, Floats, Ints, Lanes
from fastci.evolution._gp.nodes import AND, FUNCTION, IF, NAND, NOT, OR, VARIABLE, XOR, Grammar, body_of

WORDS = 32  # Of a column in a block.


@helper
def _combine(function: int, stack: Array, top: int) -> Lanes:
    a = load(stack, (top - 1) * WORDS, WORDS)
    if function == NOT:
        return ~a
    b = load(stack, (top - 2) * WORDS, WORDS)
    if function == IF:
        return (a & b) | (~a & load(stack, (top - 3) * WORDS, WORDS))
    if function == XOR:
        return a ^ b
    both = a & b if (function == AND) | (function == NAND) else a | b
    return both if function <= OR else ~both


@kernel
def hits(
    start: int,
    stop: int,
    nodes: Ints,
    starts: Ints,
    grammar: Grammar,
    blocks: Array,
    out: Floats,
    stack: Array,
) -> None:
    """`blocks` is indexed by block, column and word. Its last columns are the targets and a mask."""
    for tree in range(start, stop):
        total = 0
        for number in range(len(blocks)):
            block, top = blocks[number], 0
            for position in range(starts[tree + 1] - 1, starts[tree] - 1, -1):
                first, last = body_of(at(nodes, position), grammar)
                defined, arguments, source = first < last, top, grammar.bodies
                if not defined:
                    source, first, last = nodes, position, position + 1
                for i in range(last - 1, first - 1, -1):
                    node = at(source, i)
                    if node >= VARIABLE and defined:
                        value = load(stack, (arguments - 1 - (node - VARIABLE)) * WORDS, WORDS)
                    elif node >= VARIABLE:
                        value = load(block, (node - VARIABLE) * WORDS, WORDS)
                    elif node >= FUNCTION:
                        value = _combine(node - FUNCTION, stack, top)
                        top -= at(grammar.arities, node - FUNCTION)
                    else:
                        value = splat(np.int64(-1 if node else 0), WORDS)
                    store(stack, top * WORDS, value)
                    top += 1
                if defined:
                    lowest = arguments - at(grammar.arities, at(nodes, position) - FUNCTION)
                    store(stack, lowest * WORDS, load(stack, (top - 1) * WORDS, WORDS))
                    top = lowest + 1
            wrong = load(stack, 0, WORDS) ^ load(block, block.size - 2 * WORDS, WORDS)
            total += sum_lanes(popcount(~wrong & load(block, block.size - WORDS, WORDS)))
        out[tree] = total
