"""The topic modules that work on plain arrays."""

import math
from pathlib import Path

import numpy as np
from scipy import sparse

from fastci import evolution as ev
from fastci.evolution import (
    ants,
    codes,
    covariance,
    entropy,
    games,
    pareto,
    problems,
    queens,
    schemata,
    swarm,
    tours,
)
from tests.hard import fixed, made, use
from tests.hard.uses.evolution_runs import BOX, DISTANCES, POINTS, pair

NAMES = "ants codes covariance entropy games pareto problems queens schemata swarm tours"
MODULES = [f"fastci.evolution.{name}" for name in NAMES.split()]

TOURS = np.array([np.arange(7), [3, 1, 4, 0, 6, 2, 5]])
BITS, VALUES = (POINTS > 0.5).astype(np.int64), POINTS[:, 0]
COVARIANCE = np.array([[2.0, 0.5, 0], [0.5, 1, 0], [0, 0, 3]])
MANY = np.random.default_rng(1).random((7, 5))
PAYOFFS = games.dilemma()
COLONY = {"ants": 2, "generations": 2, "seed": 0}


def written(text):
    def write():
        (path := Path("given.tsp")).write_text(text)
        return path

    return made(write)


def first_three(chosen):
    return range(5 * (len(chosen) < 3))


def cost(chosen):
    return 1 + chosen.sum()


def exponential(x):
    return math.exp(-x)


def heights(X):
    return X.sum(axis=1)


ANTS = [
    use(ants.probabilities, POINTS, POINTS + 1, exploit=0.1),
    use(ants.deposit, DISTANCES, TOURS, np.array([1.0, 2.0]), both_ways=True),
    use(ants.evaporate, DISTANCES, 0.5, pheromone_bounds=(0.1, 0.4), tours=TOURS),
    use(ants.remove_cycles, TOURS.ravel()),
    use(ants.shortest_path, DISTANCES, 0, 6, max_steps=20, **COLONY),
    use(ants.shortest_path, sparse.csr_array(np.triu(DISTANCES)), 0, 6, beta=1.0, **COLONY),
    use(ants.construct, first_three, cost, 5, heuristic=MANY[0], **COLONY),
    use(tours.nearest_neighbor, DISTANCES, np.array([0, 3])),
    use(tours.improve, TOURS, DISTANCES, n_neighbors=2),
    use(tours.improve, TOURS[1], DISTANCES + np.tri(7), "two_opt"),
    use(tours.inversions, TOURS[1]),
]
CODES = [
    use(codes.BinaryCode, BOX, np.array([1, 1, 1]), gray=True).encode(POINTS).decode(BITS),
    use(codes.BinaryCode, [(0.0, 1.0)], precision=0.1, rounding="nearest").wrap(sum).then()(BITS[0]),
    use(codes.decode_keys, POINTS),
    use(codes.decode_keys, np.hstack([BITS, BITS]), 2),
    use(codes.encode_ordinal, TOURS),
    use(codes.decode_ordinal, np.array([[2, 0, 1, 0]])),
    use(codes.to_gray, TOURS),
    use(codes.from_gray, TOURS),
    use(codes.hamming, BITS[0], BITS),
    use(codes.ordinal_space, 4),
    use(codes.shuffled, 4, 2, seed=0),
    use(schemata.Schema, "1**")
    .matches(BITS)
    .mean_fitness(BITS, VALUES)
    .bound(BITS, VALUES, crossover_rate=0.5, mutation_rate=0.1)
    .allowing(nan=True),  # Where no row matches.
    use(schemata.bandit_loss, 20, TOURS[0], VALUES[:2], VALUES[2:4]),
    use(queens.construct, 6),
    *(use(function, 5) for function in (queens.backtrack, queens.solutions)),
    use(queens.count, fixed(5)),  # It checks its size as those do, and takes long for 17 queens.
]
LAWS = [
    use(covariance.axes, COVARIANCE),
    use(covariance.root, COVARIANCE, "eigen"),
    use(covariance.density, POINTS, POINTS[0], COVARIANCE),
    use(covariance.steps, COVARIANCE, 2, seed=0),
    use(entropy.entropy, np.array([0.25, 0.75])),
    use(entropy.entropy, exponential, (0.0, 50.0)),
    use(entropy.discrete_law, 0, 5, mean=2.0, variance=1.5),
    use(entropy.discrete_law, mean_absolute=2.0),
    use(entropy.continuous_law, 0.0, mean=2.0),
    use(entropy.continuous_law, mean=POINTS[0], variance=COVARIANCE),
    use(entropy.step_parameter, 3.0, 2),
    use(entropy.integer_steps, 3.0, 2, 4, seed=0),
]
GAMES = [
    use(games.dilemma, reward=3.0),
    use(games.equilibria, POINTS[:2], POINTS[2:4]),
    use(games.Strategy, np.array([0, 0.5]), np.array([[0, 1], [1, 0]])).table(2),
    use(
        games.play,
        use(games.Strategy.from_table, "CDDC", "CD"),
        games.coin_toss,
        rounds=9,
        payoffs=PAYOFFS,
        seed=0,
    ),
    use(games.round_robin, [games.tit_for_tat, games.coin_toss], rounds=9, repeats=2, noise=0.1, seed=0),
    use(games.evolve, ev.GA(4, elite=0), memory=1, generations=2, rounds=5, seed=0),
    use(games.evolve, ev.GA(4, elite=0), n_states=2, n_opponents=3, generations=2, rounds=5, seed=0),
]
FRONTS = [
    use(pareto.dominates, POINTS[0], POINTS, maximize=np.array([True, False, False])),
    *(use(pareto.rank, F, VALUES - 0.5) for F in (POINTS[:, :2], POINTS, MANY)),
    use(pareto.non_dominated, POINTS, VALUES - 0.5),
    use(pareto.crowding, POINTS, BITS[:, 0]),
    use(pareto.spea2_fitness, POINTS, VALUES - 0.5, k=2),
    *(
        use(function, F, np.ones(F.shape[1]))
        for function in (pareto.hypervolume, pareto.contributions)
        for F in (POINTS[:, :2], POINTS, MANY)
    ),
    *(use(function, POINTS, MANY[:, :3], power=2.0) for function in (pareto.gd, pareto.igd)),
    use(pareto.coverage, POINTS, MANY[:, :3]),
    use(pareto.reference_directions, 3, 8),
    use(pareto.reference_directions, 3, divisions=(2, 1)),
    use(pareto.weighted_sum, pair, VALUES[:2]).then()(POINTS[0]),
]
RULES = "crowding", "random", "ranking", "sigma", "hypervolume", "average_rank", "distance_rank"
SWARMS = [
    *(use(function, POINTS) for function in (swarm.sigma, swarm.average_rank, swarm.distance_rank)),
    *(use(swarm.leaders, POINTS, MANY[:, :3], rule, seed=0) for rule in RULES),
    use(swarm.leaders, POINTS[:, :2], MANY[:, :2], "hypervolume", seed=0),
    *(
        use(swarm.update_archive, POINTS, MANY[:, :3], 2, pruning=each, epsilon=0.01)
        for each in ("crowding", "clustering")
    ),
    use(swarm.confine, 5 * POINTS, BOX, POINTS, boundary="reflect", rebound="reverse", seed=0),
    use(
        swarm.move,
        POINTS,
        POINTS,
        steps=2,
        attraction=0.1,
        repulsion=0.2,
        target=POINTS[0],
        record=True,
        seed=0,
    ),
    use(swarm.move, POINTS, law="unbounded", gradient=POINTS[0], profile=heights, space=BOX, seed=0),
]
BUILT_IN = [
    each for name in problems.__all__ if isinstance(each := getattr(problems, name), problems.Problem)
]
SIZES = {"himmelblau": 2, "branin": 2, "goldstein_price": 2, "schaffer": 1, "zdt5": 80, "trap": 20}


def called(problem):
    """Call a problem on two members of its space. Outside that, some give NaN."""
    space = problem.space(SIZES.get(problem.name, 6))
    args = (DISTANCES[:6, :6],) * (problem is problems.tour_length)
    X = ev.Search(space, ev.RandomSearch(2), seed=0).ask()
    partial = problem.name.startswith(("zdt", "dtlz", "wfg", "griewank", "kursawe", "levy"))
    return use(problem, X, *args).allowing(nan=partial)


PROBLEMS = [
    *map(called, BUILT_IN),
    use(lambda: problems.rastrigin).optimum(3)(POINTS),
    use(problems.wfg4.space, 8, n_objectives=3),
    use(problems.zdt1.front, 4),
    use(
        problems.read_tsplib,
        written("TYPE: TSP\nDIMENSION: 2\nEDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION\n1 0 0\n2 3 4\nEOF\n"),
    ),
    use(problems.read_tour, written("TYPE: TOUR\nDIMENSION: 2\nTOUR_SECTION\n2\n1\n-1\nEOF\n")),
]

USES = ANTS + CODES + LAWS + GAMES + FRONTS + SWARMS + PROBLEMS
