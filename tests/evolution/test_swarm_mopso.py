import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastci
from fastci.evolution import (
    MOPSO,
    Integer,
    Mixed,
    Real,
    Search,
    minimize_pareto,
    mutation,
    pareto,
    problems,
    swarm,
)
from tests.evolution.contract import Case, Contract

STILL = mutation.Polynomial(rate=0)


class TestMOPSO(Contract):
    cases = (
        Case(MOPSO(8, archive_size=5), Real(-1, 1, 4), objectives=2),
        Case(MOPSO(4, archive_size=30, leader="sigma", personal="oldest"), Real(0, 1, 5), 25, objectives=3),
        Case(
            MOPSO(9, archive_size=4, leader="hypervolume", pruning="clustering"), Real(0, 1, 5), objectives=3
        ),
        Case(MOPSO(7, leader="ranking", epsilon=0.05), Mixed(Real(0, 1, 3), Integer(0, 1, 2)), objectives=2),
        Case(MOPSO(1, archive_size=1, leader="distance_rank"), Integer(-3, 3, 4), objectives=2),
    )


def as_set(rows):
    return set(map(tuple, rows))


@pytest.mark.parametrize("settings", [{}, {"pruning": "clustering"}, {"epsilon": 0.05}], ids=str)
def test_the_population_is_the_archive(settings):
    search = Search(Real(0, 1, 6), MOPSO(20, archive_size=12, **settings), n_objectives=3, seed=0)
    members = np.empty((0, 3))
    for noise in np.random.default_rng(0).random((15, 20, 3)) / 100:  # It leaves no ties.
        search.tell(F := problems.dtlz2(search.ask(), n_objectives=3) + noise)
        expected = np.vstack([members, F])[swarm.update_archive(members, F, 12, **settings)]
        members = search.result.fitness
        if "pruning" in settings:  # Of a cluster of two, either may stay.
            assert len(as_set(members) & as_set(expected)) >= len(members) / 2 == len(expected) / 2
        else:
            assert as_set(members) == as_set(expected)


@pytest.mark.parametrize(("personal", "pulled"), [("oldest", [0, 1, 1, 1, 1]), ("newest", [0, 1, 0, 0, 1])])
def test_the_personal_best_is_kept_by_its_rule(personal, pulled):
    search = Search(
        Real(0, 9, 2), MOPSO(5, 0, 1, 0, personal=personal, mutation=STILL), n_objectives=2, seed=0
    )
    search.tell(np.ones((5, 2)), np.full((5, 2), 4))
    search.tell([[0, 1], [2, 1], [0, 2], [1, 1], [0, 0]], np.full((5, 2), 5), constraints=[0, 0, 0, 0, 1])
    assert_array_equal(search.ask()[:, 0] < 5, pulled)


@pytest.mark.parametrize("leader", ["sigma", "hypervolume"])
def test_particles_fly_towards_their_leaders(leader):
    algorithm = MOPSO(40, 0, 0, 1, leader=leader, draws="particle", mutation=STILL)
    search = Search(Real(0, 1, 2), algorithm, n_objectives=2, seed=0)
    search.tell(X := search.ask())
    members = search.result.population
    led = ~pareto.non_dominated(X)
    shares = (search.ask() - X)[led] / (members[swarm.leaders(members, X, leader)] - X)[led]
    assert_allclose(shares[:, 0], shares[:, 1])
    assert 0 < shares.min() < shares.max() < 1


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"pruning": "clustering", "personal": "oldest"},
        {"epsilon": 0.005},
        {"leader": "sigma", "turbulence": 0.05},
        *({"leader": rule} for rule in ("random", "ranking", "hypervolume", "average_rank", "distance_rank")),
    ],
    ids=str,
)
def test_it_finds_the_front_of_zdt1(settings):
    front = minimize_pareto(
        problems.zdt1, Real(0, 1, 30), MOPSO(**settings), n_objectives=2, generations=400, seed=0
    )
    assert pareto.hypervolume(front.fun, [1, 1]) > (0.6 if "turbulence" in settings else 0.65)  # Of 2/3.


def test_the_archive_turns_feasible():
    def g(X):
        return 0.9 - X[:, 1]

    options = {"constraints": g, "vectorized": True, "n_objectives": 2, "generations": 50, "seed": 0}
    result = minimize_pareto(lambda X: np.c_[X[:, 0], X[:, 1] - X[:, 0]], Real(0, 1, 2), MOPSO(20), **options)
    assert len(result.x) > 50
    assert (g(result.population) <= 0).all()


@pytest.mark.parametrize(
    "setting",
    [{"archive_size": 0}, {"leader": "best"}, {"personal": ""}, {"pruning": 1}, {"epsilon": -1}],
    ids=str,
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        MOPSO(**setting)


@pytest.mark.parametrize(
    "algorithm",
    [MOPSO(archive_size=5000, pruning="clustering"), MOPSO(leader="hypervolume"), MOPSO(archive_size=2**31)],
)
def test_too_much_work_is_refused(algorithm):
    with pytest.raises(fastci.LimitError):
        Search(Real(0, 1, 1000), algorithm, n_objectives=8)
