"""The entry points, the spaces and each algorithm."""

import inspect

import numpy as np

from fastci import evolution as ev
from fastci.evolution import acceptance, problems
from tests.hard import fixed, use

MODULES = ["fastci.evolution", "fastci.evolution.acceptance"]

POINTS = np.random.default_rng(0).random((7, 3))
REAL = use(ev.Real, -1.0, np.array([1.0, 2.0, 3.0]))
INTEGER = use(ev.Integer, np.array([0, -2, 1]), 5, 3)
MIXED = use(ev.Mixed, ev.Real(0, 1, 2), ev.Integer(0, 3, 1), ev.Bits(1))
BITS, ORDERS = use(ev.Bits, 70), use(ev.Permutation, 6)
BOX, SMALL = ev.Real(-1, 1, 3), ev.GA(4)
DISTANCES = np.linalg.norm(POINTS[:, None] - POINTS, axis=2)


def others_fixed(function, **given):
    """Return all of a function's keywords, so that no trial spoils them again."""
    parameters = inspect.signature(function).parameters.values()
    defaults = {each.name: each.default for each in parameters if each.kind is each.KEYWORD_ONLY}
    return {name: fixed(value) for name, value in (defaults | given).items()}


def run(algorithm, space=BOX, f=problems.sphere, call=ev.minimize, generations=4):
    """Only an algorithm or a space that is a use gets spoiled."""
    parts = (part if type(part) is type(REAL) else fixed(part) for part in (f, space, algorithm))
    return use(call, *parts, **others_fixed(call, generations=generations, seed=0))


def front(algorithm, f=problems.fonseca):
    return run(algorithm, f=f, call=ev.minimize_pareto)


def search_under_way():
    search = ev.Search(BOX, ev.DE(7, strategy="shade"), generations=9, seed=0)
    for _ in range(2):
        search.tell(search.ask()[:, 0])
    return search


def history_of_a_run():
    return ev.minimize(problems.sphere, BOX, SMALL, generations=9, seed=0).history


def total(x, scale=1.0, *_):
    return scale * x.sum()


def pair(x):
    return x[0], -x[1]


LIMITS = {"generations": 3, "evaluations": 90, "patience": 5, "tol": 0.01}
ENTRIES = [
    use(
        ev.minimize, total, [(0.0, 1.0)] * 3, SMALL, **LIMITS, target=-1.0, args=(2.0,), x0=POINTS[:2],
        constraints=total, seed=0,
    ),
    use(ev.minimize, problems.sphere, BOX, SMALL, generations=3, checkpoint="run.npz", seed=0),
    use(ev.maximize, problems.tour_length, ev.Permutation(7), SMALL, args=(DISTANCES,), **LIMITS, seed=0),
    use(ev.minimize_pareto, pair, BOX, ev.NSGA2(4), target=np.full(2, -9.0), **LIMITS, seed=0),
    use(ev.minimize_many, problems.sphere, BOX, [SMALL, ev.DE(4)], seeds=[0, 1], **LIMITS),
    use(ev.Search, BOX, ev.GA(7), **LIMITS, x0=POINTS, seed=0)
    .ask()
    .tell(POINTS[:, 0], POINTS, constraints=POINTS - 0.9)
    .ask(),
    use(ev.Search, BOX, ev.NSGA2(7), n_objectives=3, seed=0).ask().tell(POINTS).ask(),
]  # fmt: skip

SPACES = [run(SMALL, space) for space in (REAL, INTEGER, MIXED)]
SPACES += [run(SMALL, BITS, problems.onemax), run(SMALL, ORDERS, problems.queens)]
SPACES += [
    run(algorithm, space)
    for algorithm in (ev.DE(5), ev.PSO(3), ev.ES(2, 4), ev.CMAES(), ev.LocalSearch())
    for space in (REAL, INTEGER)
]
SPACES += [run(ev.GradientSearch(), REAL), run(ev.Exhaustive(population=4), INTEGER)]

SURVIVALS = "plus", "comma", "steady_state", "crowding", "elitist_crowding"
ALGORITHMS = [
    use(ev.GA, 5, elite=1),
    *(use(ev.GA, 5, elite=1, survival=each, offspring=4, penalty=1.0) for each in SURVIVALS),
    *(use(ev.GA, 5, survival=each) for each in ("local_elitism", "paired_crowding")),
    use(ev.DE, 6, (0.4, 0.9), strategy="rand2exp", boundary="reflect"),
    use(ev.DE, 5, strategy="shade"),
    use(ev.PSO, 5, (0.9, 0.4), topology="ring", boundary="reflect", rebound="reverse", turbulence=0.1),
    use(ev.ES, 2, 5, (1, 2), sigma=np.full(3, 0.1), adaptation="rotation", rates=(0.2, 0.1)),
    use(ev.ES, 1, 2, "plus", adaptation="success", interval=1, threshold=(0.1, 0.3, 3), covariance=np.eye(3)),
    use(ev.CMAES, 0.3, 4, restarts=1, bipop=True, tol=0.9),
    use(ev.CMAES, np.full(3, 0.3), diagonal=True),
    use(ev.GradientSearch, 0.1, momentum=0.5, population=2, restarts=1),
    use(ev.RandomSearch, 3),
    use(ev.Exhaustive, (2, 3, 2), population=5),
    use(ev.LocalSearch, population=2, n_neighbors=2, restart_after=1, kicks=2),
    use(ev.Cellular, (2, 3), "moore", selection=ev.selection.Tournament(2)),
    use(ev.Memetic, SMALL, 2),
    use(ev.Islands, [SMALL, ev.RandomSearch(2)], 2, contest=True, interval=2),
    use(ev.Islands, SMALL, 3, topology=[(0, 1), (2, 1)], interval=1),
    use(ev.Islands, SMALL, 3, topology="random", interval=1),
]
RULES = [
    use(acceptance.HillClimbing),
    use(acceptance.Annealing, (1.0, 0.1), 3, scale=2.0),
    use(acceptance.Threshold, 0.5, schedule="linear", scale="range"),
    use(acceptance.RecordToRecord, (1.0, 0.1), schedule="logarithmic"),
    use(acceptance.GreatDeluge, 2.0, 0.1, horizon=3),
]
DIRECTIONS = np.array([[1, 0], [0.5, 0.5], [0.2, 0.8], [0, 1]])
FOR_FRONTS = [
    use(ev.NSGA2, 5, offspring=3),
    use(ev.NSGA3, 5, directions=DIRECTIONS, offspring=3),
    use(ev.SPEA2, 5, offspring=3),
    use(ev.MOEAD, directions=DIRECTIONS, offspring=3, decomposition="pbi"),
    use(ev.MOEAD, 5),
    use(ev.MOGA, 5, radius=0.3),
    use(ev.VEGA, 5),
    use(ev.MOPSO, 5, archive_size=3, leader="hypervolume", pruning="clustering", epsilon=0.01),
]

USES = [
    *ENTRIES,
    *SPACES,
    *map(run, ALGORITHMS),
    *(run(use(ev.LocalSearch, rule, population=fixed(1)), generations=9) for rule in RULES),
    *map(front, FOR_FRONTS),
    use(history_of_a_run)[fixed("best")],
    use(search_under_way).ask().tell(fixed(POINTS[:, 0])),
    use(ev.ant_colony, DISTANCES, ants=3, n_candidates=3, x0=np.arange(7), **LIMITS, seed=0),
    use(
        ev.ant_colony, DISTANCES + np.tri(7), ants=3, method="sequential", n_candidates=None, ranked=2,
        elite_weight=1.0, pheromone_bounds=(0.1, 5.0), restricted=True, deposit=1.0,
        pheromone=np.ones((7, 7)), generations=2, seed=0,
    ),
    use(ev.SymbolicRegressor, constants=(1.0,), generations=2, population=8, random_state=0)
    .fit(POINTS, POINTS[:, 0] * 2, POINTS[:, 1])
    .predict(POINTS),
]  # fmt: skip
