"""Trees as text: reading and writing the prefix form, and writing formulas. Nothing here recurses."""

import json
import math
import re
import struct
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from fastci._core.errors import LimitError
from fastci.evolution._gp.nodes import ADD, DIVIDE, FUNCTION, MAX_DEPTH, MAX_SIZE, MULTIPLY, VARIABLE

T = TypeVar("T")

_TOKEN = re.compile(r'[()]|"(?:[^"\\]|\\.)*+"?|[^\s()"]+')
_NUMBER = re.compile(r"[-+]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?")
_SUM, _PRODUCT, _ATOM = range(3)


class Words(NamedTuple):
    """The names of a language's functions and variables, in the order of their numbers."""

    functions: Sequence[str]
    arities: Sequence[int]
    variables: Sequence[str]


def encode(number: float) -> int:
    return struct.unpack("q", struct.pack("d", number))[0]


def decode(node: int) -> float:
    return struct.unpack("d", struct.pack("q", node))[0]


def check_extent(size: int, depth: int = 0) -> None:
    if size > MAX_SIZE:
        raise LimitError(f"the tree has more than the limit of {MAX_SIZE} nodes; split it")
    if depth > MAX_DEPTH:
        raise LimitError(f"the tree is deeper than the limit of {MAX_DEPTH} levels; balance or split it")


def parse(text: str, words: Words) -> tuple[list[int], list[str]]:
    """Return the nodes of a text, and its variables, which they number in the order of their first use."""
    if not isinstance(text, str):
        raise TypeError(f"a tree must be given as text, such as '(+ x 1)', got {text!r:.100}")
    nodes: list[int] = []
    variables: dict[str, int] = {}
    calls: list[list[int]] = []  # For each open bracket, its function and the arguments so far.
    tokens = _TOKEN.finditer(text)

    def refuse(reason: str) -> ValueError:
        return ValueError(f"cannot read the tree {text!r:.100}: {reason}")

    for match in tokens:
        token, where = match[0], f"at character {match.start() + 1}"
        if not calls and (nodes or token == ")"):
            raise refuse(f"{token!r:.30} {where} lies outside the expression; write it as in (+ (* 3 x) 1)")
        if token == ")":
            function, count = calls.pop()
            if count != (arity := words.arities[function]):
                raise refuse(f"{words.functions[function]} takes {arity} arguments, got {count} {where}")
            continue
        check_extent(len(nodes) + 1, len(calls))
        if calls:
            calls[-1][1] += 1
        if token == "(":
            name = head[0] if (head := next(tokens, None)) else ""
            if name not in words.functions:
                raise refuse(f"{name!r:.30} {where} is none of the functions {' '.join(words.functions)}")
            calls.append([words.functions.index(name), 0])
            nodes.append(FUNCTION + calls[-1][0])
        elif _NUMBER.fullmatch(token) and math.isfinite(float(token)):
            nodes.append(encode(float(token)))
        elif (variable := _variable(token)) is not None:
            nodes.append(VARIABLE + variables.setdefault(variable, len(variables)))
        else:
            raise refuse(f"{token!r:.30} {where} is no finite number and no name; put odd names in quotes")
    if calls or not nodes:
        raise refuse("a bracket is not closed" if calls else "it is empty")
    return nodes, list(variables)


def _variable(token: str) -> str | None:
    try:
        return json.loads(token) if token[0] == '"' else token if token.isidentifier() else None
    except ValueError:
        return None


def fold(
    nodes: Sequence[int], words: Words, leaf: Callable[[int], T], branch: Callable[[int, list[T]], T]
) -> T:
    """Work from the leaves up. `leaf` gets a node, and `branch` a function's number and its arguments."""
    stack: list[T] = []
    for node in reversed(nodes):
        if FUNCTION <= node < VARIABLE:
            stack.append(
                branch(node - FUNCTION, [stack.pop() for _ in range(words.arities[node - FUNCTION])])
            )
        else:
            stack.append(leaf(node))
    return stack[0]


def _leaf(node: int, words: Words) -> str:
    if node < FUNCTION:
        return repr(decode(node)).removesuffix(".0")
    name = words.variables[node - VARIABLE]
    return name if name.isidentifier() else json.dumps(name, ensure_ascii=not name.isprintable())


def prefix(nodes: Sequence[int], words: Words) -> str:
    return fold(
        nodes,
        words,
        lambda node: _leaf(node, words),
        lambda function, arguments: f"({' '.join([words.functions[function], *arguments])})",
    )


def infix(nodes: Sequence[int], words: Words) -> str:
    """Return a formula with all the digits, and all the brackets that the order of rounding needs."""

    def branch(function: int, arguments: list[tuple[str, int]]) -> tuple[str, int]:
        name = words.functions[function]
        if function > DIVIDE:
            return f"{name}({', '.join(text for text, _ in arguments)})", _ATOM
        level = _SUM if function < MULTIPLY else _PRODUCT
        (left, left_level), (right, right_level) = arguments
        left, right = (
            f"({left})" if left_level < level else left,
            f"({right})" if right_level <= level else right,
        )
        if level == _SUM and right[0] == "-":  # The sign of a term's first factor.
            name, right = "-" if function == ADD else "+", right[1:]
        return f"{left} {name} {right}", level

    return fold(nodes, words, lambda node: (_leaf(node, words), _ATOM), branch)[0]
