"""Several objectives: the algorithms beside genoxide and pymoo, and the measures beside moocore."""

import functools
import statistics

import numpy as np

from benchmarks.evolution.pareto import REFERENCE, RUNS, SETS, WORKLOADS, points
from benchmarks.peers.row import Peer, Row

PREPARE = {workload.name: workload.prepare for workload in WORKLOADS}
SEEDS, SLOW_SEEDS = range(9), range(3)


def directions(m, population):
    from fastci.evolution import pareto

    return pareto.reference_directions(m, population)


def with_genoxide(name, setting):
    import genoxide as gx

    problem, genes, m, population, generations = setting
    f = gx.problems.Zdt1(genes) if problem == "zdt1" else gx.problems.Dtlz2(m, genes)
    kind, options = {
        "NSGA2": (gx.Nsga2, {"population_size": population, "eliminate_duplicates": False}),
        "NSGA3": (
            gx.Nsga3,
            {"reference_directions": directions(m, population), "eliminate_duplicates": False},
        ),
        "SPEA2": (gx.Spea2, {"population_size": population, "eliminate_duplicates": False}),
        "MOEAD": (gx.Moead, {"weights": directions(m, population)}),
    }[name]
    options |= {
        "crossover": gx.SimulatedBinaryCrossover(15),
        "mutation": gx.PolynomialMutation(20, rate=1 / genes),
    }

    def run(seed=0):
        algorithm = kind(gx.Real((0, 1), genes), objectives=["minimize"] * m, seed=seed, **options)
        return algorithm.run(f, generations=generations - 1).front_objectives  # It counts from 0.

    return run


def with_pymoo(name, setting):
    from pymoo.algorithms.moo import moead, nsga2, nsga3, spea2
    from pymoo.optimize import minimize
    from pymoo.problems import get_problem

    problem, genes, m, population, generations = setting
    f = get_problem(problem, n_var=genes, **{} if problem == "zdt1" else {"n_obj": m})
    make = {
        "NSGA2": lambda: nsga2.NSGA2(population, eliminate_duplicates=False),
        "NSGA3": lambda: nsga3.NSGA3(directions(m, population), eliminate_duplicates=False),
        "SPEA2": lambda: spea2.SPEA2(population, eliminate_duplicates=False),
        "MOEAD": lambda: moead.MOEAD(directions(m, population)),
    }[name]
    return lambda seed=0: minimize(f, make(), ("n_gen", generations), seed=seed).F


def check_quality(row, prepare, seeds, ours, theirs):
    """Over several seeds, fastci's median hypervolume is at most 0.5% below the peer's."""
    import moocore

    our_volume, their_volume = (
        statistics.median(moocore.hypervolume(run(seed), REFERENCE) for seed in each)
        for run, each in ((PREPARE[row](), SEEDS), (prepare(), seeds))
    )
    assert our_volume >= 0.995 * their_volume, (our_volume, their_volume)


def rival(row, package, prepare, seeds, floor=None):
    prepare = functools.partial(prepare, *RUNS[row])
    return Peer(package, prepare, functools.partial(check_quality, row, prepare, seeds), floor)


def with_moocore(name, n, m, front):
    import moocore

    function = {
        "rank": moocore.pareto_rank,
        "non_dominated": moocore.is_nondominated,
        "hypervolume": moocore.hypervolume,
        "contributions": moocore.hv_contributions,
    }[name]
    return functools.partial(function, points(n, m, front), *[REFERENCE] * front)


def check_answer(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=1e-10, atol=1e-15)


_PEERS = {
    **{
        row: (
            rival(row, "genoxide", with_genoxide, SEEDS, 3.5 if row == "nsga2" else 1),
            rival(row, "pymoo", with_pymoo, SLOW_SEEDS),
        )
        for row in RUNS
    },
    **{
        row: (Peer("moocore", functools.partial(with_moocore, *setting), check_answer, 1),)
        for row, setting in SETS.items()
    },
}
ROWS = tuple(Row(name, PREPARE[name], peers) for name, peers in _PEERS.items())
