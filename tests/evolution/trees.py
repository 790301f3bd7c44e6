"""Trees evaluated by plain NumPy, for the tests of genetic programming."""

import numpy as np


def _test(condition):
    return np.asarray(condition, float)


MEANINGS = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "not": lambda a: _test(a == 0),
    "and": lambda a, b: _test(np.logical_and(a, b)),
    "or": lambda a, b: _test(np.logical_or(a, b)),
    "xor": lambda a, b: _test(np.logical_xor(a, b)),
    "nand": lambda a, b: 1 - _test(np.logical_and(a, b)),
    "nor": lambda a, b: 1 - _test(np.logical_or(a, b)),
    "if": np.where,
    "<": lambda a, b: _test(a < b),
    ">": lambda a, b: _test(a > b),
    "pdiv": lambda a, b: np.where(b == 0, 0, np.divide(a, b)),
    "plog": lambda a: np.where(a <= 0, 0, np.log(a)),
    "psqrt": lambda a: np.sqrt(np.abs(a)),
    "aq": lambda a, b: a / np.sqrt(1 + b * b),
    "neg": np.negative,
    "pow": np.power,
    "min": np.minimum,
    "max": np.maximum,
    **{
        name: getattr(np, name)
        for name in ("abs", "square", "sqrt", "exp", "log", "sin", "cos", "tan", "tanh")
    },
}
ARITHMETIC, LOGIC = ["+", "-", "*", "/"], ["not", "and", "or", "xor", "nand", "nor", "if"]
EXACT = [*ARITHMETIC, *LOGIC, "<", ">", "pdiv", "psqrt", "aq", "neg", "abs", "square", "sqrt"]  # To the bit.


def reference(tree, X, **own):
    """Return a tree's outputs for the rows of `X`. `own` gives the meanings of its own functions."""
    symbol, children, variables = tree.symbol, tree.children, tree.language.variables
    if isinstance(symbol, float):
        return np.full(len(X), symbol)
    if not children and symbol in variables:
        return X[:, variables.index(symbol)]
    with np.errstate(all="ignore"):
        return (MEANINGS | own)[symbol](*(reference(child, X, **own) for child in children))


def parts(tree, level=0):
    """Yield each subtree and its level, in prefix order."""
    yield tree, level
    for child in tree.children:
        yield from parts(child, level + 1)
