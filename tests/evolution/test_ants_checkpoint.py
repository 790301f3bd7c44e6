import dataclasses
import functools

import numpy as np
import pytest
from numpy.testing import assert_equal

import fastci
from fastci.evolution import Real, ant_colony, ants, minimize
from tests.evolution.test_ants import DIRECTED, DISTANCES, PLAIN
from tests.evolution.test_ants_graphs import BRIDGE, KNAPSACK, fitting, left_behind

COLONY = functools.partial(ant_colony, DISTANCES, ants=3)


def assert_same(first, second):
    assert_equal(dataclasses.asdict(first), dataclasses.asdict(second))


@pytest.mark.parametrize(
    ("call", "pauses"),
    [
        (COLONY, (1, 30, 290, 400)),  # The trails are wiped on the way.
        (functools.partial(COLONY, method="sequential", restricted=True, local_search=None), (2, 9)),
        (
            functools.partial(ant_colony, DIRECTED, **PLAIN, ranked=3, elite_weight=2, patience=4),
            (3, 99, 100),
        ),
        (functools.partial(ants.shortest_path, BRIDGE, 0, 4, ants=1, max_steps=2), (1, 2, 20)),
        (functools.partial(ants.shortest_path, BRIDGE, 0, 4, max_steps=1), (1, 3)),  # No ant arrives.
        (functools.partial(ants.construct, fitting, left_behind, 14, args=KNAPSACK, ants=3), (2, 6)),
    ],
)
def test_a_resumed_run_equals_an_unbroken_one(call, pauses, tmp_path):
    seen, path = [], tmp_path / "run.npz"
    for generations in *pauses, pauses[-1]:
        seed = None if path.exists() else 5
        result = call(generations=generations, checkpoint=path, seed=seed, callback=seen.append)
        assert_same(result, call(generations=generations, seed=5))
    assert [each.nit for each in seen] == [*range(1, result.nit + 1)]
    assert fastci.load(path).result.fun == result.fun


def test_a_generation_that_was_cut_off_is_not_stored(tmp_path):
    def cost(chosen):
        if not (allowed and allowed.pop()):
            raise KeyboardInterrupt
        return chosen[0] + 1

    call = functools.partial(
        ants.construct, lambda _: range(5), cost, 5, ants=3, method="sequential", generations=4
    )
    allowed = [True] * 8
    with pytest.raises(KeyboardInterrupt):
        call(checkpoint=tmp_path / "run.npz", seed=0)
    allowed = [True] * (9 + 12)
    assert_same(call(checkpoint=tmp_path / "run.npz"), call(seed=0))


def test_another_run_is_refused(tmp_path):
    call = functools.partial(ant_colony, generations=3, seed=0, checkpoint=tmp_path / "run.npz")
    assert call(DISTANCES).fun == call(DISTANCES.tolist(), beta=2, alpha=1).fun
    others = {
        "distances": DIRECTED,
        "seed": 1,
        "generations": 2,
        "n_candidates": 5,
        "pheromone_bounds": (1, 2),
    }
    for name, value in others.items():
        with pytest.raises(ValueError, match=f"of another run: .*{name}"):
            call(**{"distances": DISTANCES, name: value})
    with pytest.raises(ValueError, match="the call is ant_colony there"):
        minimize(sum, Real(0, 1, 2), checkpoint=tmp_path / "run.npz")


@pytest.mark.parametrize(
    "damage",
    [
        {"solutions": np.full((5, 40), 40)},
        {"solutions": np.zeros((5, 40))},
        {"sizes": np.full(5, 41)},
        {"pheromone": [1.0]},
        {"top": np.nan},
    ],
)
def test_a_damaged_file_is_refused(damage, tmp_path):
    COLONY(generations=2, checkpoint=(path := tmp_path / "run.npz"))
    stored = fastci.load(path)
    stored.snapshot.memory.update(damage)
    fastci.save(stored, path)
    with pytest.raises(fastci.FormatError, match=f"cannot be resumed: {next(iter(damage))}"):
        COLONY(generations=4, checkpoint=path)
