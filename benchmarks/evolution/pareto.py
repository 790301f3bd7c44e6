"""Several objectives: the algorithms on ZDT1 and DTLZ2, and fronts and volumes of seeded points."""

import functools

import numpy as np

from benchmarks.workload import Workload

# The problem, its genes and objectives, the population, and the generations, of which the first is random.
ZDT, SPHERE, LARGE = ("zdt1", 30, 2, 100, 250), ("dtlz2", 12, 3, 91, 250), ("dtlz2", 12, 3, 1000, 50)
RUNS = {
    "nsga2": ("NSGA2", ZDT),
    "nsga2-large": ("NSGA2", LARGE),
    "nsga3": ("NSGA3", SPHERE),
    "spea2": ("SPEA2", ZDT),
    "moead": ("MOEAD", ZDT),
}
REFERENCE = 1.1

# The function, the points, the objectives, and whether the points form one front.
SETS = {
    "fronts-2": ("rank", 2000, 2, False),
    "fronts-3": ("rank", 2000, 3, False),
    "fronts-5": ("rank", 2000, 5, False),
    "fronts-large": ("rank", 100_000, 3, False),
    "non-dominated": ("non_dominated", 100_000, 4, False),
    "hypervolume-2": ("hypervolume", 10_000, 2, True),
    "hypervolume-3": ("hypervolume", 10_000, 3, True),
    "hypervolume-4": ("hypervolume", 3000, 4, True),
    "hypervolume-7": ("hypervolume", 200, 7, True),
    "contributions": ("contributions", 1000, 3, True),
}


def prepare_run(name, setting, scale=1.0):
    from fastci import evolution

    problem, genes, m, population, generations = setting
    f, algorithm = getattr(evolution.problems, problem), getattr(evolution, name)(round(population * scale))
    space, options = evolution.Real(0, 1, genes), {"n_objectives": m, "generations": generations}
    return lambda seed=0: evolution.minimize_pareto(f, space, algorithm, seed=seed, **options).fun


def points(n, m, front):
    """Uniform in the unit cube, or on the unit sphere."""
    rng = np.random.default_rng(0)
    F = np.abs(rng.normal(size=(n, m))) if front else rng.random((n, m))
    return F / np.linalg.norm(F, axis=1, keepdims=True) if front else F


def prepare_set(name, n, m, front, scale=1.0):
    from fastci.evolution import pareto

    F = points(max(round(n * scale), 1), m, front)
    return functools.partial(getattr(pareto, name), F, *[REFERENCE] * front)


WORKLOADS = (
    *(Workload(row, functools.partial(prepare_run, *setting)) for row, setting in RUNS.items()),
    *(Workload(row, functools.partial(prepare_set, *setting)) for row, setting in SETS.items()),
)
