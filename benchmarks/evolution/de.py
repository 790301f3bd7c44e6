"""Differential evolution, by `DE` and by the drop-in for SciPy's."""

import functools

from benchmarks.evolution.ga import BOUND, GENES, compiled, rastrigin
from benchmarks.workload import Workload

POPULATION, GENERATIONS = 100, 1000
VARIABLES = 5  # Of the drop-in's problem.


def prepare_de(scale=1.0, strategy="rand1bin", crossover_rate=0.9):
    from fastci.evolution import DE, Real, minimize, problems

    algorithm = DE(round(POPULATION * scale), 0.5, crossover_rate, strategy=strategy)
    setting = problems.rastrigin, Real(-BOUND, BOUND, GENES), algorithm
    return lambda seed=0: minimize(*setting, generations=GENERATIONS, seed=seed)


def prepare_drop_in(scale=1.0, function=None, python=False, **options):
    """Rastrigin's function with SciPy's defaults, polishing included. `function` stands in for fastci's."""
    from fastci.compat.scipy import differential_evolution

    setting = rastrigin if python else compiled(rastrigin), [(-BOUND, BOUND)] * VARIABLES
    run = functools.partial(function or differential_evolution, popsize=max(round(15 * scale), 1), **options)
    return lambda seed=0: run(*setting, rng=seed)


WORKLOADS = (
    Workload("de", prepare_de),
    Workload("de-shade", functools.partial(prepare_de, strategy="shade", crossover_rate=0.5)),
    Workload("de-scipy", prepare_drop_in),
    Workload("de-scipy-deferred", functools.partial(prepare_drop_in, updating="deferred")),
    Workload("de-scipy-python", functools.partial(prepare_drop_in, python=True)),
)
