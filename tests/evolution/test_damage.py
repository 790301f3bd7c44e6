"""Checkpoints in which one value has been spoiled: each is refused, or goes on within its space."""

import dataclasses
import functools
import random

import numpy as np
import pytest

import fastci
from fastci import evolution as ev
from fastci.evolution import ants, gp, problems, scaling
from tests.hard.spoilers import FOREIGN, JUNK, SAME, spoilers_of

BOX, SMALL = ev.Real(-1, 1, 3), ev.GA(4)
POINTS = np.random.default_rng(0).random((7, 3))
DISTANCES = np.linalg.norm(POINTS[:, None] - POINTS, axis=2)


def of_algorithm(algorithm, space=BOX, f=problems.sphere):
    def is_sound(result):
        return len(space._encode(np.vstack([result.x, result.population]), "the points"))

    call = ev.minimize_pareto if algorithm._pareto else ev.minimize
    return functools.partial(call, problems.fonseca if algorithm._pareto else f, space, algorithm), is_sound


def is_a_tour(result):
    return sorted(result.x) == [*range(7)]


def is_a_path(result):
    return result.fun == np.inf or (result.x[0], result.x[-1], len(set(result.x))) == (0, 6, len(result.x))


RUNS = {
    "GA": of_algorithm(ev.GA(4, scaling=scaling.Linear(window=2)), ev.Permutation(5), problems.queens),
    "DE": of_algorithm(ev.DE(5, strategy="shade")),
    "PSO": of_algorithm(ev.PSO(3), ev.Integer(-3, 3, 3)),
    "ES": of_algorithm(ev.ES(2, 4, adaptation="rotation")),
    "CMAES": of_algorithm(ev.CMAES(restarts=1)),
    "LocalSearch": of_algorithm(ev.LocalSearch(restart_after=1, kicks=1), ev.Bits(9), problems.onemax),
    "GradientSearch": of_algorithm(ev.GradientSearch(population=2, restarts=1)),
    "Exhaustive": of_algorithm(ev.Exhaustive(3, population=4)),
    "Cellular": of_algorithm(ev.Cellular((2, 2))),
    "Memetic": of_algorithm(ev.Memetic(SMALL, 2)),
    "Islands": of_algorithm(ev.Islands([SMALL, ev.CMAES()], 2, contest=True, interval=2)),
    **{kind.__name__: of_algorithm(kind(4)) for kind in (ev.NSGA2, ev.NSGA3, ev.SPEA2, ev.MOEAD, ev.MOPSO)},
    "tours": (functools.partial(ev.ant_colony, DISTANCES, ants=2, n_candidates=3), is_a_tour),
    "paths": (functools.partial(ants.shortest_path, DISTANCES, 0, 6, ants=2), is_a_path),
    "edges": (
        functools.partial(ants.construct, lambda chosen: range(4), sum, 4, ants=2),
        lambda result: len(set(result.x)) == len(result.x),
    ),
    "trees": (
        functools.partial(gp.evolve, *gp.multiplexer(1), gp.GP(4, init_depth=2)),
        lambda result: len(result.population) == 4,
    ),
}


def places_in(value, path=()):
    if isinstance(value, dict) or dataclasses.is_dataclass(value):
        items = value if isinstance(value, dict) else vars(value)
        for name, item in items.items():
            yield (*path, name), items
            yield from places_in(item, (*path, name))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("most", [20, pytest.param(10**6, marks=pytest.mark.slow)], ids=["few", "all"])
@pytest.mark.parametrize("name", RUNS)
def test_a_spoiled_checkpoint_is_refused_or_goes_on(name, most, tmp_path):
    (call, is_sound), path = RUNS[name], tmp_path / "run.npz"
    call(generations=3, seed=0, checkpoint=path)
    stored = fastci.load(path)
    trials = [
        (place, items, spoiler)
        for place, items in places_in(stored.snapshot)
        for spoiler in spoilers_of(items[place[-1]])
        if spoiler.kind not in (SAME, JUNK, FOREIGN) or spoiler.label in ("None", "3", "a matrix")
    ]
    faults = []
    for place, items, spoiler in random.Random(0).sample(trials, min(most, len(trials))):
        sound, items[place[-1]] = items[place[-1]], spoiler.make()
        try:
            fastci.save(stored, path)
        except TypeError:  # No file can hold it.
            continue
        finally:
            items[place[-1]] = sound
        try:
            result = call(generations=6, seed=0, checkpoint=path)
        except Exception as error:
            if not (isinstance(error, ValueError) and "run.npz" in str(error)):
                faults.append(f"{place} {spoiler.label}: {error!r:.100}")
        else:
            if not is_sound(result):
                faults.append(f"{place} {spoiler.label}: {result}")
    assert not faults, "\n".join(faults)
