"""Particle swarms, swarm motion and the prisoner's dilemma."""

from benchmarks.workload import Workload

PARTICLES, GENERATIONS, GENES, BOUND = 50, 2000, 30, 5.12


def prepare_pso(scale=1.0):
    from fastci.evolution import PSO, Real, minimize, problems

    setting = problems.rastrigin, Real(-BOUND, BOUND, GENES), PSO(round(PARTICLES * scale))
    return lambda seed=0: minimize(*setting, generations=GENERATIONS, seed=seed)


WORKLOADS = (Workload("pso", prepare_pso),)
