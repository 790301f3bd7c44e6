"""Simplifying trees by identities, and turning subtrees into functions."""

import dataclasses
import functools

import numpy as np

from fastci._core.typing import Array, Ints
from fastci.evolution._gp import engine, text
from fastci.evolution._gp.cases import Cases, truth_table
from fastci.evolution._gp.functions import BUILT_IN, WIDTH
from fastci.evolution._gp.language import Language
from fastci.evolution._gp.nodes import FUNCTION, VARIABLE
from fastci.evolution._gp.rewriting import WILDCARDS, rewrite
from fastci.evolution._gp.tree import Forest, Tree, build

MOST_BITS, MOST_NODES = 16, 1000  # Of a tree that is pruned by its truth table.

_IDENTITIES = """
    (+ a 0) = a; (+ 0 a) = a; (- a 0) = a; (- a a) = 0; (- 0 a) = (neg a); (neg (neg a)) = a
    (+ a (neg b)) = (- a b); (+ (neg a) b) = (- b a); (- a (neg b)) = (+ a b); (neg (- a b)) = (- b a)
    (* a 1) = a; (* 1 a) = a; (* a 0) = 0; (* 0 a) = 0; (* a a) = (square a); (* (neg a) (neg b)) = (* a b)
    (/ a 1) = a; (/ a a) = 1; (/ 0 a) = 0; (pdiv a 1) = a; (pdiv a 0) = 0; (pdiv 0 a) = 0
    (aq a 0) = a; (aq 0 a) = 0; (pow a 1) = a; (pow a 0) = 1; (pow 1 a) = 1; (pow a 2) = (square a)
    (- (+ a b) b) = a; (- (+ a b) a) = b; (+ (- a b) b) = a; (+ b (- a b)) = a; (- a (- a b)) = b
    (/ (* a b) b) = a; (/ (* a b) a) = b; (* (/ a b) b) = a; (* b (/ a b)) = a; (/ a (/ a b)) = b
    (abs (abs a)) = (abs a); (abs (neg a)) = (abs a); (abs (square a)) = (square a); (abs (* a a)) = (* a a)
    (square (neg a)) = (square a); (square (abs a)) = (square a); (cos (neg a)) = (cos a)
    (sqrt (square a)) = (abs a); (psqrt (square a)) = (abs a); (square (sqrt a)) = a
    (log (exp a)) = a; (exp (log a)) = a; (min a a) = a; (max a a) = a; (< a a) = 0; (> a a) = 0
    (if 1 a b) = a; (if 0 a b) = b; (if a b b) = b; (if (not a) b c) = (if a c b); (if a 0 1) = (not a)
    (if a (if a b c) d) = (if a b d); (if a b (if a c d)) = (if a b d); (not (not (not a))) = (not a)
    (and a 0) = 0; (and 0 a) = 0; (and a (not a)) = 0; (and (not a) a) = 0; (xor a a) = 0
    (or a 1) = 1; (or 1 a) = 1; (or a (not a)) = 1; (or (not a) a) = 1
    (nand a a) = (not a); (nor a a) = (not a)
    (and (not a) (not b)) = (not (or a b)); (or (not a) (not b)) = (not (and a b))
    (not (nand a b)) = (and a b); (not (nor a b)) = (or a b); (xor (not a) (not b)) = (xor a b)
"""
_BOOLEAN_IDENTITIES = """
    (not (not a)) = a; (and a a) = a; (or a a) = a; (and a 1) = a; (and 1 a) = a; (or a 0) = a; (or 0 a) = a
    (xor a 0) = a; (xor 0 a) = a; (xor a 1) = (not a); (xor 1 a) = (not a); (if a 1 0) = a
    (and a (or a b)) = a; (and a (or b a)) = a; (and (or a b) a) = a; (and (or b a) a) = a
    (or a (and a b)) = a; (or a (and b a)) = a; (or (and a b) a) = a; (or (and b a) a) = a
    (if a a b) = (or a b); (if a 1 b) = (or a b); (if a b a) = (and a b); (if a b 0) = (and a b)
"""


@functools.lru_cache(maxsize=64)
def _rules(boolean: bool, functions: frozenset[str]) -> Forest:
    """Return the patterns and replacements that need no other functions than these."""
    lines = (_IDENTITIES + _BOOLEAN_IDENTITIES * boolean).replace("\n", ";").split(";")
    pairs = ([Tree(side, list("abcd")) for side in line.split("=")] for line in lines if line.strip())
    usable = (
        pair for pair in pairs if functions >= {*pair[1].language.functions} - {*pair[0].language.functions}
    )
    return Forest(tree for pair in usable for tree in pair)


def _rewritten(forest: Forest, chosen: Array, rules: Forest, addresses: Ints) -> Forest:
    language, longest = forest.language, int(forest.sizes.max())
    settings = chosen, language._grammar.arities, (rules._nodes, rules._starts), addresses
    scratch = np.empty(WILDCARDS * WIDTH), np.empty(longest, np.int64)
    return build(rewrite, len(forest), longest, language, forest._nodes, forest._starts, *settings, *scratch)


def edit(forest: Forest, chosen: Array, binary: bool, functions: frozenset[str]) -> Forest:
    """Edit the `chosen` trees once, bringing in only these functions. `binary` variables are 0 or 1."""
    used, boolean = forest.language._needs(forest._nodes)
    return _rewritten(
        forest, chosen, _rules(boolean and binary, functions), engine.addresses(forest.language, used)
    )


def settled(tree: Tree, binary: bool, functions: frozenset[str] = frozenset(BUILT_IN)) -> Tree:
    """Edit until nothing changes."""
    while (shorter := edit(Forest([tree]), np.ones(1, bool), binary, functions)[0]).size < tree.size:
        tree = shorter
    return shorter


def edited(tree: Tree) -> Tree:
    language = tree.language
    boolean = language._needs(tree._nodes)[1]
    tree = settled(tree, boolean)
    columns = np.unique(tree._nodes[tree._nodes >= VARIABLE]) - VARIABLE
    if not boolean or not 0 < len(columns) <= MOST_BITS or tree.size > MOST_NODES:
        return tree
    narrow = Tree(
        str(tree), dataclasses.replace(language, variables=[language.variables[i] for i in columns])
    )
    X = truth_table(len(columns))
    return settled(Tree(str(Cases(X, narrow.evaluate(X), "hits").pruned(narrow)), language), True)


def encapsulate(forest: Forest, subtree: Tree, name: str, constants: bool = False) -> Forest:
    """Define a function as `subtree`, and call it wherever the forest has that pattern."""
    language: Language = forest.language
    parameters: dict[int, int] = {}
    pattern = [
        VARIABLE + parameters.setdefault(node, len(parameters))
        if node >= VARIABLE or (constants and node < FUNCTION)
        else node
        for node in subtree._nodes.tolist()
    ]
    if subtree.size == 1:
        raise ValueError(f"only a subtree with arguments can be encapsulated, got {subtree}")
    words = language._words._replace(variables=[f"p{i}" for i in range(len(parameters))])
    language = dataclasses.replace(
        language, functions=(*language.functions, (name, text.prefix(pattern, words)))
    )
    if len(language._own) == len(forest.language._own):
        raise ValueError(f"functions must have different names, but {name!r} is taken")
    call = [FUNCTION + len(words.functions), *range(VARIABLE, VARIABLE + len(parameters))]
    rule = Forest._of(np.array(pattern + call), np.cumsum([0, len(pattern), len(call)]), language)
    forest = Forest._of(forest._nodes, forest._starts, language)
    return _rewritten(forest, np.ones(len(forest), bool), rule, np.empty(0, np.int64))
