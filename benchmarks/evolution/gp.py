"""Genetic programming: the errors of many trees, a whole regression, and the multiplexer."""

import functools

import numpy as np

from benchmarks.workload import Workload

TREES, ROWS, VARIABLES = 1000, 10_000, ("a", "b", "c", "d", "e")
ARITHMETIC, ELEMENTARY = ("+", "-", "*", "/"), ("+", "-", "*", "/", "sin", "cos", "exp")
POPULATION, GENERATIONS, MAX_SIZE, RUN_ROWS = 1000, 50, 40, 1000


def trees_and_data(functions, scale=1.0):
    """Return trees of depth 2 to 6, half of them full, as nested tuples, with inputs and targets."""
    rng = np.random.default_rng(0)

    def tree(depth, full, root=False):
        if depth == 0 or (not root and not full and rng.random() < 0.3):
            return VARIABLES[rng.integers(5)] if rng.random() < 0.8 else round(rng.uniform(0.1, 2), 3)
        name = functions[rng.integers(len(functions))]
        return name, *(tree(depth - 1, full) for _ in range(2 if name in ARITHMETIC else 1))

    X = rng.uniform(0.1, 2, (ROWS, len(VARIABLES)))
    trees = [tree(2 + i % 5, i % 2, root=True) for i in range(round(TREES * scale))]
    return trees, X, X[:, 0] * X[:, 1] + np.sin(X[:, 2])


def prefix(tree):
    return f"({' '.join(map(prefix, tree))})" if isinstance(tree, tuple) else str(tree)


def prepare_errors(scale=1.0, functions=ARITHMETIC):
    from fastci.evolution import gp

    nested, X, y = trees_and_data(functions, scale)
    language, cases = gp.Language(functions, VARIABLES), gp.Cases(X, y)
    trees = [gp.Tree(prefix(tree), language) for tree in nested]
    return lambda: cases(trees)


def friedman(seed, rows=RUN_ROWS):
    """Friedman's first function, without noise. No formula of + - * / is exact."""
    X = np.random.default_rng(seed).random((rows, 5))
    return X, 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + 10 * X[:, 3] + 5 * X[:, 4]


def prepare_regression(scale=1.0):
    from fastci.evolution import SymbolicRegressor

    X, y = friedman(0)
    settings = {"population": round(POPULATION * scale), "generations": GENERATIONS, "max_size": MAX_SIZE}
    return lambda seed=0: SymbolicRegressor(ARITHMETIC, **settings, random_state=seed).fit(X, y).predict


def prepare_multiplexer(scale=1.0):
    from fastci.evolution import gp

    problem, algorithm = gp.multiplexer(3), gp.GP(round(4000 * scale))
    return lambda seed=0: gp.evolve(*problem, algorithm, generations=20, seed=seed)


WORKLOADS = (
    Workload("gp", prepare_errors, batch=True),
    Workload("gp-elementary", functools.partial(prepare_errors, functions=ELEMENTARY)),
    Workload("gp-regression", prepare_regression),
    Workload("gp-multiplexer", prepare_multiplexer),
)
