"""Particle swarms, swarm motion and the prisoner's dilemma."""

import numpy as np

from benchmarks.workload import Workload

PARTICLES, GENERATIONS, GENES, BOUND = 50, 2000, 30, 5.12
FRONT_PARTICLES, FRONT_GENERATIONS = 100, 250
MEMBERS, STEPS, ATTRACTION, REPULSION = 1000, 20, 1e-4, 1e-2
PLAYERS, ROUNDS, NOISE = 400, 200, 0.01


def prepare_pso(scale=1.0):
    from fastci.evolution import PSO, Real, minimize, problems

    setting = problems.rastrigin, Real(-BOUND, BOUND, GENES), PSO(round(PARTICLES * scale))
    return lambda seed=0: minimize(*setting, generations=GENERATIONS, seed=seed)


def prepare_mopso(scale=1.0):
    from fastci.evolution import MOPSO, Real, minimize_pareto, problems

    setting = problems.zdt1, Real(0, 1, GENES), MOPSO(round(FRONT_PARTICLES * scale))
    return lambda seed=0: minimize_pareto(*setting, n_objectives=2, generations=FRONT_GENERATIONS, seed=seed)


def flock():
    return np.random.default_rng(0).normal(size=(MEMBERS, 3))


def prepare_motion(scale=1.0):
    from fastci.evolution import swarm

    X = flock()
    return lambda: swarm.move(X, steps=round(STEPS * scale), attraction=ATTRACTION, repulsion=REPULSION).x


def tables():
    return np.random.default_rng(0).integers(2, size=(PLAYERS, 64))


def prepare_round_robin(scale=1.0):
    from fastci.evolution import games

    players = [games.Strategy.from_table(table) for table in tables()]
    return lambda: games.round_robin(players, rounds=round(ROUNDS * scale), noise=NOISE, seed=0).scores


WORKLOADS = (
    Workload("pso", prepare_pso),
    Workload("mopso", prepare_mopso),
    Workload("swarm-motion", prepare_motion),
    Workload("round-robin", prepare_round_robin),
)
