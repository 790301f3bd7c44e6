import functools
import itertools
import math

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import fastci
from fastci import LimitError
from fastci._core.stored import to_json
from fastci.evolution import (
    GA,
    Bits,
    Integer,
    Mixed,
    Permutation,
    Real,
    Search,
    crossover,
    maximize,
    minimize,
    mutation,
    problems,
    scaling,
    selection,
)
from tests.evolution.contract import Case, Contract
from tests.evolution.runs import assert_same_run

PLANE = Real(0, 1, 2)
COPYING = {"crossover": crossover.OnePoint(rate=0), "mutation": mutation.Gaussian(rate=0)}
SCALINGS = scaling.Linear(window=3), scaling.Sharing(3)


class TestOptions(Contract):
    cases = (
        Case(GA(7, selection.SUS(), scaling=SCALINGS), Real(-5, 5, 4)),
        Case(GA(6, elite=2, survival="comma", offspring=9, penalty=2), Mixed(Real(-5, 5, 2), Bits(2))),
        Case(GA(5, elite=1, survival="plus"), Bits(70)),
        Case(GA(4, survival="steady_state", repair=mutation.PermutationRepair()), Integer(0, 4, 5)),
        Case(GA(8, crossover=crossover.Diagonal(), survival="local_elitism"), Real(-5, 5, 4)),
        Case(GA(5, elite=1, survival="crowding"), Bits(70)),
        Case(GA(7, survival="paired_crowding"), Permutation(6)),
    )


def generations(algorithm, rounds=30, levels=10**9):
    """Yield members, parents, children and survivors, as lists of (value, *point).

    The algorithm only copies, so what it asks for are the parents. Random points are told in their place.
    """
    rng, search = np.random.default_rng(0), Search(Real(0, 1, 4), algorithm, seed=0)
    members = None
    for _ in range(rounds):
        asked = search.ask()
        X, y = rng.random(asked.shape), rng.integers(levels, size=len(asked))
        search.tell(y, X)
        survivors = list(map(tuple, np.c_[search.result.fitness, search.result.population]))
        if members:
            parents = [next(member for member in members if member[1:] == tuple(x)) for x in asked]
            yield sorted(members), parents, list(map(tuple, np.c_[y, X])), sorted(survivors)
        members = survivors


def distance(a, b):
    return math.dist(a[1:], b[1:])


def comma(members, parents, children, elite):
    return members[:elite] + sorted(children)[: len(members) - elite]


def plus(members, parents, children, elite):
    return members[:elite] + sorted(members[elite:] + children)[: len(members) - elite]


def steady_state(members, parents, children, elite):
    return members[: len(members) - len(children)] + children


def local_elitism(members, parents, children, elite, k=2):
    families = [parents[i : i + k] + children[i : i + k] for i in range(0, len(children), k)]
    return members[:elite] + [each for family in families for each in sorted(family)[: len(family) // 2]]


def crowding(members, parents, children, elite, winner=lambda member, child: child):
    others = members[elite:]
    for child in children:
        others.remove(nearest := min(others, key=lambda other: distance(other, child)))
        others.append(winner(nearest, child))
    return members[:elite] + others


def paired_crowding(members, parents, children, elite):
    survivors = members[:elite]
    for i in range(0, len(children), 2):
        couple, twins = parents[i : i + 2], children[i : i + 2]
        nearer = min(twins, key=lambda child: min(distance(child, parent) for parent in couple))
        rival = min(couple, key=lambda parent: distance(nearer, parent))
        couple.remove(rival), twins.remove(nearer)
        survivors += [min(nearer, rival), *map(min, twins, couple)]
    return survivors


@pytest.mark.parametrize(
    ("survival", "offspring", "born", "reference"),
    [
        ("comma", None, 22, comma),
        ("comma", 11, 11, comma),
        ("plus", None, 11, plus),
        ("plus", 3, 3, plus),
        ("plus", 150, 150, plus),
        ("steady_state", None, 1, steady_state),
        ("steady_state", 8, 8, steady_state),
        ("local_elitism", None, None, local_elitism),
        ("crowding", None, 11, crowding),
        ("crowding", 30, 30, crowding),
        ("elitist_crowding", 30, 30, functools.partial(crowding, winner=min)),
        ("paired_crowding", None, None, paired_crowding),
    ],
)
@pytest.mark.parametrize("elite", [0, 3])
def test_survival_follows_its_definition(survival, offspring, born, reference, elite):
    algorithm = GA(11, **COPYING, elite=elite, survival=survival, offspring=offspring)
    for members, parents, children, survivors in generations(algorithm):
        assert len(children) == (born or 11 - elite)
        assert survivors == sorted(reference(members, parents, children, elite))


@pytest.mark.parametrize("reference", [comma, plus, steady_state, local_elitism])
def test_ties_leave_the_right_values(reference):
    algorithm = GA(70, **COPYING, elite=2, survival=reference.__name__)
    for *before, survivors in generations(algorithm, 5, levels=4):
        assert [each[0] for each in survivors] == sorted(each[0] for each in reference(*before, 2))


@pytest.mark.parametrize(("survival", "stay"), [("plus", 0), ("local_elitism", 6), ("paired_crowding", 6)])
def test_who_wins_a_tie(survival, stay):
    for members, _, _, survivors in generations(GA(6, **COPYING, survival=survival), 3, levels=1):
        assert sum(each in members for each in survivors) == stay


def test_local_elitism_takes_the_better_half_of_larger_families():
    algorithm = GA(
        11, crossover=crossover.Diagonal(0, 4), mutation=COPYING["mutation"], survival="local_elitism"
    )
    for *before, survivors in generations(algorithm):
        assert survivors == sorted(local_elitism(*before, 0, k=4))


@pytest.mark.parametrize("population", [8, 9])
def test_under_paired_crowding_each_member_mates_once(population):
    for members, parents, *_ in generations(GA(population, **COPYING, survival="paired_crowding")):
        assert sorted(parents) == members


@numba.njit
def along_x(a, b):
    return abs(a[0] - b[0])


def test_crowding_takes_a_users_distance():
    algorithm = GA(9, **COPYING, survival="crowding", offspring=1, distance=along_x)
    for members, _, (child,), survivors in generations(algorithm):
        assert set(members) - set(survivors) == {min(members, key=lambda member: abs(member[1] - child[1]))}


@pytest.mark.parametrize(
    "options",
    [
        {"survival": "paired_crowding"},
        {"survival": "elitist_crowding"},
        {"selection": selection.SUS(), "scaling": scaling.Sharing(0.1)},
    ],
)
def test_niches_keep_all_five_peaks(options):
    def peaks_held(algorithm):
        f = lambda X: np.sin(5 * np.pi * X[:, 0]) ** 6 * (1 - X[:, 0] / 4)  # noqa: E731
        result = maximize(f, Real(0, 1, 1), algorithm, vectorized=True, generations=100, seed=0)
        return len(np.unique(result.population[result.fitness > 0.7] // 0.2))

    assert peaks_held(GA(**options)) == 5
    assert peaks_held(GA()) <= 2


@pytest.mark.parametrize(
    ("scalings", "weigh"),
    [
        (scaling.Linear(1.1, 3), lambda each, y, X, worst: each(y, worst)),
        (scaling.Sigma(1), lambda each, y, X, worst: each(y)),
        (scaling.Power(8, beta2=1), lambda each, y, X, worst: each(y, len(worst) + 1)),
        (scaling.Boltzmann((9, 1), 8), lambda each, y, X, worst: each(y, len(worst) + 1)),
        (SCALINGS, lambda each, y, X, worst: each[1](each[0](y, worst), X, maximize=True)),
    ],
)
def test_parents_are_chosen_by_the_scaled_fitness(scalings, weigh):
    algorithm = GA(6, selection.SUS(), **COPYING, survival="comma", offspring=1000, scaling=scalings)
    rng, search, worst = np.random.default_rng(0), Search(Real(0, 5, 1), algorithm, seed=0), []
    for _ in range(12):
        X = 5 * rng.random(search.ask().shape)
        search.tell(rng.permutation(10 * rng.random() + 2 * np.arange(len(X))), X)
        X, y = search.result.population, search.result.fitness
        weights = weigh(scalings, y, X, worst)
        assert_allclose((search.ask() == X.T).sum(axis=0), 1000 * weights / weights.sum(), atol=1)
        worst.append(y.max())


def test_an_idle_option_gives_the_children_of_the_plain_algorithm():
    runs = [
        minimize(problems.sphere, PLANE, GA(elite=0, **more), generations=2, seed=0)
        for more in ({}, {"penalty": 1})
    ]
    assert_array_equal(*(np.sort(run.population, axis=0) for run in runs))


@pytest.mark.parametrize(("penalty", "center"), [(None, 0.5), (0.4, 0.2), (3, 0.5)])
def test_a_penalty_moves_the_population_but_the_result_is_feasible(penalty, center):
    options = {"constraints": lambda X: 0.5 - X[:, 0], "vectorized": True, "generations": 60, "seed": 0}
    result = minimize(lambda X: X[:, 0] ** 2, Real(0, 1, 1), GA(survival="plus", penalty=penalty), **options)
    assert_allclose(result.population, center, atol=5e-3)
    assert result.x[0] >= 0.5


@numba.njit
def in_order(x, key):
    return np.array([x.min(), x.max()])


def test_only_repaired_points_are_scored(tmp_path):
    seen, options = [], {"x0": [1, 0], "vectorized": True, "seed": 0}

    def f(X):
        seen.extend(X)
        return X[:, 1] - 2 * X[:, 0]

    for count in (5, 30):
        result = minimize(
            f, PLANE, GA(repair=in_order), generations=count, checkpoint=tmp_path / "r", **options
        )
    assert (np.diff(seen) >= 0).all()
    assert result.fun < -0.99
    assert_same_run(result, minimize(f, PLANE, GA(repair=in_order), generations=30, **options))
    with pytest.raises(TypeError, match="its repair is the function in_order"):
        fastci.save(GA(repair=in_order), tmp_path / "algorithm")
    with pytest.raises(ValueError, match="repair returned a point outside the space"):
        minimize(f, Real([2, 0], [3, 1]), GA(repair=in_order), vectorized=True)


def test_permutation_repair_solves_the_queens_with_the_standard_operators():
    algorithm = GA(
        crossover=crossover.OnePoint(), mutation=mutation.Reset(), repair=mutation.PermutationRepair()
    )
    result = minimize(problems.queens, Integer(0, 9, 10), algorithm, target=0, seed=0)
    assert result.success
    assert (np.sort(result.population) == np.arange(10)).all()


def test_the_defaults_move_whole_genes_of_a_small_range():
    space, start = Mixed(Real(0, 1, 2), Bits(20), Integer(0, 2, 8)), np.zeros((20, 30))
    options = {"x0": start, "vectorized": True, "generations": 100, "target": 36, "seed": 0}
    assert maximize(lambda X: X[:, 2:].sum(axis=1), space, GA(20), **options).success


def test_the_books_algorithm_makes_each_child_with_its_chance():
    """One generation of roulette, one-point crossover and flips, beside its exact distribution."""
    strings = np.array([[int(bit) for bit in f"{number:03b}"] for number in range(8)])
    start, wheel, n = strings[[1, 4, 6]], np.array([1, 4, 6]) / 11, 30_000
    crossed = np.zeros(8)
    for a, b, (cut, chance) in itertools.product(range(3), range(3), [(1, 0.3), (2, 0.3), (3, 0.4)]):
        crossed[np.r_[start[a, :cut], start[b, cut:]] @ [4, 2, 1]] += wheel[a] * wheel[b] * chance
    flips = (strings[:, None] != strings).sum(axis=2)
    algorithm = GA(n, selection.Roulette(), crossover.OnePoint(0.6), mutation.BitFlip(0.1), elite=0)
    options = {"x0": np.tile(start, (n // 3, 1)), "generations": 2, "vectorized": True, "seed": 0}
    children = maximize(lambda X: X @ [4, 2, 1], Bits(3), algorithm, **options).fitness[::2].astype(int)
    expected = n // 2 * crossed @ (0.1**flips * 0.9 ** (3 - flips))
    assert stats.chisquare(np.bincount(children, minlength=8), expected).pvalue > 1e-3


def test_unused_keywords_are_not_stored():
    assert "survival" not in to_json(GA())
    assert (GA().elite, GA(survival="comma").elite, GA().selection) == (1, 0, selection.Tournament(3))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"survival": "best"}, ValueError, "survival must be one of"),
        ({"offspring": 5}, ValueError, "offspring cannot be set with survival='generational'"),
        ({"survival": "comma", "offspring": 99}, ValueError, "survival='comma', must be at least 100"),
        ({"survival": "steady_state", "offspring": 99, "elite": 2}, ValueError, "must be at most 98"),
        ({"survival": "plus", "offspring": 0}, ValueError, "offspring must be at least 1"),
        ({"survival": "plus", "offspring": 2**31}, LimitError, "use a smaller population"),
        ({"survival": "paired_crowding", "crossover": crossover.Diagonal()}, ValueError, "of two parents"),
        ({"scaling": scaling.Sigma}, TypeError, "scaling must be an instance"),
        ({"distance": along_x}, ValueError, "distance is only used by"),
        ({"distance": math.dist, "survival": "crowding"}, TypeError, "distance must be a function compiled"),
        ({"penalty": 0}, ValueError, "penalty must be positive"),
        ({"repair": sorted}, TypeError, "repair must be a function compiled"),
        ({"repair": along_x}, TypeError, r"repair\(x, key\) cannot be compiled"),
    ],
)
def test_bad_settings_are_refused(options, error, message):
    with pytest.raises(error, match=message):
        minimize(problems.sphere, Real(0, 1, 1000), GA(**options))


def test_the_steady_state_has_the_usual_evaluations_by_default():
    result = minimize(problems.sphere, Real(-5, 5, 5), GA(20, survival="steady_state", offspring=2), seed=0)
    assert result.nfev == 20 + 2 * 9999
    assert result.fun < 0.001


@pytest.mark.parametrize(
    "options", [{"scaling": scaling.Sharing()}, {"survival": "crowding"}, {"survival": "elitist_crowding"}]
)
def test_comparing_all_pairs_limits_the_population(options):
    assert GA(25_000, **options).population == 25_000
    with pytest.raises(fastci.LimitError, match="population is 25001, above the limit of 25000"):
        GA(25_001, **options)


@pytest.mark.parametrize(
    "options", [{"survival": "paired_crowding"}, {"survival": "crowding", "offspring": 9}]
)
def test_comparing_few_pairs_does_not(options):
    assert GA(10**6, **options).population == 10**6
