"""How far from the optimum the searches end."""

import numpy as np

from benchmarks.evolution import ga, gp, pareto
from benchmarks.quality.tracking import answer, answers, largest_error, tracked

# The shortest that the MAX-MIN ant system reaches in 1000 generations.
SHORTEST_TOURS = {"ga-tour": 7.87186, "local-tour": 7.87186, "ants": 46_472, "ants-listed": 46_472}


@tracked("value above the optimum", "ga-real", "ga-plus", "pso", "de", "de-shade", "es", floor=1e-8)
def track_population_gap(name):
    return (result.fun for result in answers(name, 64))


@tracked("value above the optimum", "local-annealing", "islands", "cellular", "memetic", floor=1e-8)
def track_local_gap(name):
    return (result.fun for result in answers(name, 128))


@tracked("value above the optimum", "cmaes", "cmaes-100", floor=1e-8)
def track_cmaes_gap(name):
    return (result.fun for result in answers(name, 128))


@tracked("wrong bits", "ga-bits", floor=1)
def track_bits_gap(name):
    return (ga.BITS - result.fun for result in answers(name, 32))


@tracked("share above the shortest known tour", *SHORTEST_TOURS, floor=1e-3)
def track_tour_gap(name):
    return (
        result.fun / SHORTEST_TOURS[name] - 1 for result in answers(name, 128 if name == "local-tour" else 16)
    )


@tracked("inverted generational distance", "nsga2", "nsga3", "spea2", "moead", "mopso")
def track_front_distance(name):
    """The mean distance from the true front of ZDT1 or DTLZ2 to the nearest point that was found."""
    from scipy.spatial.distance import cdist

    x = np.linspace(0, 1, 1000)
    fronts = {2: np.column_stack([x, 1 - np.sqrt(x)]), 3: pareto.points(1000, 3, front=True)}
    for result in answers(name, 64):
        F = result.fun if name == "mopso" else result
        yield cdist(fronts[F.shape[1]], F).min(axis=1).mean()


@tracked("error", "hypervolume-2")
def track_hypervolume_error(name):
    F = pareto.points(*pareto.SETS[name][1:])
    x, y = F[F[:, 0].argsort()].T
    return largest_error(answer(name), np.diff(x, append=pareto.REFERENCE) @ (pareto.REFERENCE - y))


@tracked("median error on new rows", "gp-regression")
def track_regression_error(name):
    X, y = gp.friedman(1)
    return (np.median(abs(predict(X) - y)) for predict in answers(name, 64, scale=0.2))


@tracked("wrong answers of 2048", "gp-multiplexer", floor=1)
def track_multiplexer_errors(name):
    return (2048 - result.fun for result in answers(name, 32, scale=0.25))
