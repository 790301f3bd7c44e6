"""Evolution strategies on Rosenbrock's function and the sphere, from random points."""

import functools

from benchmarks.workload import Workload

GENES, BOUND, SIGMA, POPULATION, GENERATIONS = 30, 30, 0.5, 14, 1000
PARENTS, OFFSPRING, ES_BOUND, ES_GENERATIONS = 15, 100, 100, 200
# Genes, population, generations and whether only the diagonal is learnt.
SIZES = {
    "cmaes": (GENES, POPULATION, GENERATIONS, False),
    "cmaes-100": (100, 17, 1000, False),
    "cmaes-1000": (1000, 24, 70, False),
    "cmaes-diagonal": (1000, 24, 300, True),
}


def prepare_cmaes(name, scale=1.0):
    from fastci.evolution import CMAES, Real, minimize, problems

    genes, population, generations, diagonal = SIZES[name]
    algorithm = CMAES(SIGMA, max(round(population * scale), 2), diagonal=diagonal)
    setting = problems.rosenbrock, Real(-BOUND, BOUND, genes), algorithm
    return lambda seed=0: minimize(*setting, generations=generations, seed=seed)


def prepare_es(scale=1.0):
    from fastci.evolution import ES, Real, minimize, problems

    algorithm = ES(PARENTS, max(round(OFFSPRING * scale), PARENTS + 1))
    setting = problems.sphere, Real(-ES_BOUND, ES_BOUND, GENES), algorithm
    return lambda seed=0: minimize(*setting, generations=ES_GENERATIONS, seed=seed)


WORKLOADS = (
    *(Workload(name, functools.partial(prepare_cmaes, name)) for name in SIZES),
    Workload("es", prepare_es),
)
