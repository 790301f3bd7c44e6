"""Genetic programming beside genoxide, Operon and gplearn."""

import functools
import statistics

import numpy as np

from benchmarks.evolution.gp import (
    ARITHMETIC,
    ELEMENTARY,
    GENERATIONS,
    MAX_SIZE,
    POPULATION,
    VARIABLES,
    WORKLOADS,
    friedman,
    trees_and_data,
)
from benchmarks.peers.row import Peer, Row

PREPARE = {workload.name: workload.prepare for workload in WORKLOADS}
NAMES = {"+": "add", "-": "sub", "*": "mul", "/": "div"}


def written(tree, infix):
    if not isinstance(tree, tuple):
        return str(tree)
    name, arguments = tree[0], [written(child, infix) for child in tree[1:]]
    if infix and name in NAMES:
        return f"({f' {name} '.join(arguments)})"
    return f"{NAMES.get(name, name)}({', '.join(arguments)})"


def errors_by_genoxide(functions):
    import genoxide as gx

    nested, X, y = trees_and_data(functions)
    regression, names = gx.gp.regression, [NAMES.get(name, name) for name in functions]
    primitives = regression.primitives(names, VARIABLES, gx.gp.Constants.uniform(0.0, 2.0))
    trees = [primitives.parse(written(tree, infix=False)) for tree in nested]
    dataset = regression.Dataset(regression.Sample(X, y))
    error = regression.Regression(primitives, dataset, metric="mse", linear_scaling=False)
    return lambda: [error(tree) for tree in trees]


def outputs_by_operon(functions):
    """Its fastest call, which leaves the errors to be worked out from the outputs."""
    import pyoperon as op

    nested, X, y = trees_and_data(functions)
    data = np.asfortranarray(X, np.float32)
    dataset = op.Dataset(data)
    hashes = {VARIABLES[variable.Index]: variable.Hash for variable in dataset.Variables}
    trees = [op.InfixParser.Parse(written(tree, infix=True), hashes) for tree in nested]
    out = np.zeros((len(trees), len(y)), np.float32)

    def run(borrowed=data):  # The dataset does not keep its array alive.
        op.EvaluateTrees(trees, dataset, op.Range(0, len(y)), out.reshape(-1), 1)
        return out, y

    return run


def check_errors(ours, theirs):
    theirs, finite = np.array(theirs, float), np.isfinite(ours)
    agree = np.isclose(ours, theirs, rtol=1e-6)[finite]
    assert finite.mean() > 0.85, finite.mean()
    assert agree.mean() > 0.98, agree.mean()


def check_single_precision(ours, theirs):
    """In float32, trees near a pole are far off."""
    outputs, y = theirs
    with np.errstate(all="ignore"):
        agree = np.isclose(ours, ((outputs - y) ** 2).mean(axis=1), rtol=1e-2)[np.isfinite(ours)]
    assert agree.mean() > 0.85, agree.mean()


def regression_by_operon():
    from pyoperon.sklearn import SymbolicRegressor

    X, y = friedman(0)
    settings = {"population_size": POPULATION, "generations": GENERATIONS, "max_length": MAX_SIZE}
    return lambda seed=0: SymbolicRegressor(**settings, n_threads=1, random_state=seed).fit(X, y).predict


def regression_by_gplearn():
    from gplearn.genetic import SymbolicRegressor

    X, y = friedman(0)
    settings = {"population_size": POPULATION, "generations": GENERATIONS // 5, "metric": "mse"}
    return lambda seed=0: SymbolicRegressor(**settings, random_state=seed).fit(X, y).predict


def check_regression(prepare, seeds, ours, theirs):
    """On new rows, fastci's median error over several seeds is at most 1.3 times the peer's."""
    X, y = friedman(1)
    ours, theirs = (
        statistics.median(np.mean((run(seed)(X) - y) ** 2) for seed in range(seeds))
        for run in (PREPARE["gp-regression"](), prepare())
    )
    assert ours <= 1.3 * theirs, (ours, theirs)


def multiplexer_by_genoxide():
    import genoxide as gx

    problem = gx.gp.boolean.Multiplexer(3)
    trees = gx.gp.Gp(problem.primitives(), max_size=256)
    operators = {
        "crossover": gx.gp.SubtreeCrossover(),
        "mutation": gx.gp.SubtreeMutation(),
        "mutation_rate": 0.1,
    }

    def run(seed=0):
        algorithm = gx.Ga(
            trees, population_size=4000, select=gx.Tournament(5), objective="minimize", seed=seed, **operators
        )
        return algorithm.run(problem, generations=19).best_fitness  # It counts from 0.

    return run


def check_multiplexer(ours, theirs):
    """Over several seeds, fastci ends with at most 1.3 times as many wrong answers, in the median."""
    ours, theirs = PREPARE["gp-multiplexer"](), multiplexer_by_genoxide()
    wrong = np.median([(2048 - ours(seed).fun, theirs(seed)) for seed in range(9)], axis=0)
    assert wrong[0] <= 1.3 * wrong[1], wrong


def evaluators(functions, floor):
    genoxide, operon = (functools.partial(f, functions) for f in (errors_by_genoxide, outputs_by_operon))
    return (
        Peer("genoxide", genoxide, check_errors, floor),
        Peer("pyoperon", operon, check_single_precision, floor, note="float32; outputs only, no errors"),
    )


def regressor(package, prepare, seeds, **keywords):
    return Peer(package, prepare, functools.partial(check_regression, prepare, seeds), **keywords)


_PEERS = {
    "gp": evaluators(ARITHMETIC, 3),
    "gp-elementary": evaluators(ELEMENTARY, None),
    "gp-multiplexer": (Peer("genoxide", multiplexer_by_genoxide, check_multiplexer),),
    "gp-regression": (
        regressor("pyoperon", regression_by_operon, 9, note="float32; it fits no constants"),
        regressor("gplearn", regression_by_gplearn, 1, share=0.2, note="no linear scaling, no limit on size"),
    ),
}
ROWS = tuple(Row(name, PREPARE[name], peers) for name, peers in _PEERS.items())
