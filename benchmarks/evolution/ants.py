"""Ant colonies: 25 ants for 100 generations, on 442 cities."""

import functools

import numpy as np

from benchmarks.workload import Workload

CITIES, ANTS, GENERATIONS, EVAPORATION = 442, 25, 100, 0.5
ANT_SYSTEM = {"method": "ant_system", "evaporation": EVAPORATION, "n_candidates": None, "local_search": None}


def random_distances():
    points = np.random.default_rng(0).uniform(0, 3000, (CITIES, 2))
    return np.linalg.norm(points[:, None] - points, axis=2).round()


def prepare_colony(scale=1.0, distances=None, **options):
    from fastci.evolution import ant_colony

    distances = random_distances() if distances is None else distances
    options = {"ants": round(ANTS * scale), "generations": GENERATIONS, **options}
    return lambda seed=0: ant_colony(distances, seed=seed, **options)


def prepare_improve(scale=1.0):
    from fastci.evolution import tours

    distances, starts = random_distances(), np.random.default_rng(1).random((round(100 * scale), CITIES))
    return functools.partial(tours.improve, starts.argsort(), distances)


WORKLOADS = (
    Workload("ants", functools.partial(prepare_colony, **ANT_SYSTEM)),
    Workload("ants-listed", functools.partial(prepare_colony, **ANT_SYSTEM | {"n_candidates": 16})),
    Workload("ants-max-min", prepare_colony),
    Workload("tours-improve", prepare_improve),
)
