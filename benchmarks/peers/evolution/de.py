"""Differential evolution beside genoxide's and pygmo's, and the drop-in beside SciPy."""

import functools
import statistics

from benchmarks.evolution.de import GENERATIONS, POPULATION, WORKLOADS
from benchmarks.evolution.ga import GENES
from benchmarks.peers.row import Peer, Row

PREPARE = {workload.name: workload.prepare for workload in WORKLOADS}
SEEDS = range(15)
FIXED = {"strategy": "rand1", "control": {"f": 0.5, "cr": 0.9}}
ADAPTED = {"strategy": {"p": 0.1, "archive": 1.0}, "control": {"memory": 10}}


def with_genoxide(settings):
    import genoxide as gx

    problem, common = gx.problems.Rastrigin(GENES), {"restarts": "never", "objective": "minimize"}

    def run(seed=0):
        algorithm = gx.De(problem.genome, population_size=POPULATION, seed=seed, **common, **settings)
        return algorithm.run(problem, generations=GENERATIONS - 1).best_fitness  # It counts from 0.

    return run


def with_pygmo():
    import pygmo as pg

    def run(seed=0):
        algorithm = pg.algorithm(pg.de(GENERATIONS - 1, 0.5, 0.9, variant=7, ftol=0, xtol=0, seed=seed))
        return algorithm.evolve(pg.population(pg.rastrigin(GENES), POPULATION, seed=seed)).champion_f[0]

    return run


def with_scipy(name):
    from scipy.optimize import differential_evolution

    return PREPARE[name](function=differential_evolution)


def check_quality(name, prepare, ours, theirs):
    """Over several seeds, fastci ends at most 1.1 times as high in the median, or at the optimum."""
    our_run, their_run = PREPARE[name](), prepare()
    our_end = statistics.median(our_run(seed).fun for seed in SEEDS)
    their_end = statistics.median(their_run(seed) for seed in SEEDS)
    assert our_end <= max(1.1 * their_end, 1e-8), (our_end, their_end)


def check_drop_in(name, ours, theirs):
    """The timed runs do like work. Over several seeds, neither ends nor evaluations differ significantly."""
    from scipy.stats import mannwhitneyu

    assert 0.8 < ours.nfev / theirs.nfev < 1.25, (ours.nfev, theirs.nfev)
    runs = [[run(seed) for seed in SEEDS] for run in (PREPARE[name](), with_scipy(name))]
    for field in "fun", "nfev":
        samples = [[round(result[field], 6) for result in results] for results in runs]
        assert samples[0] == samples[1] or mannwhitneyu(*samples).pvalue > 0.001, samples


def peer(name, package, prepare, floor=None):
    return Peer(package, prepare, functools.partial(check_quality, name, prepare), floor)


def scipy(name, floor):
    return Peer("scipy", functools.partial(with_scipy, name), functools.partial(check_drop_in, name), floor)


_PEERS = {
    "de": (
        peer("de", "genoxide", functools.partial(with_genoxide, FIXED), 10),
        peer("de", "pygmo", with_pygmo),
    ),
    "de-shade": (peer("de-shade", "genoxide", functools.partial(with_genoxide, ADAPTED)),),
    "de-scipy": (scipy("de-scipy", 20),),
    "de-scipy-deferred": (scipy("de-scipy-deferred", 20),),
    "de-scipy-python": (scipy("de-scipy-python", 1),),
}
ROWS = tuple(Row(name, PREPARE[name], peers) for name, peers in _PEERS.items())
