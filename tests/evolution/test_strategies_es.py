"""The classic evolution strategies: each rule against its definition, seen in the points that are asked."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from fastci import LimitError
from fastci.evolution import ES, Bits, Integer, Mixed, Real, Search, entropy, minimize
from tests.evolution.contract import Case, Contract

MIXED = Mixed(Real(-3, 3, 2), Integer(-4, 4, 2), Bits(1), Real(2, 2, 1))
WIDE = 1e6


class TestES(Contract):
    cases = (
        Case(ES(3, 7), Real(-5, 5, 11)),
        Case(ES(1, 1, "plus", adaptation="success", interval=4, threshold=(0.1, 0.5, 9)), Real(-5, 5, 3), 30),
        Case(ES(4, 9, (2, 1), adaptation="rotation", n_mates=3), Real([0, 1, -2, 0], [1, 1, 5, 3])),
        Case(ES(5, 2, "plus", adaptation="fixed", covariance=[[1, 0.9], [0.9, 1]]), Real(-5, 5, 2)),
        Case(ES(3, 8, adaptation="per_gene"), MIXED),
        Case(ES(2, 6, recombination="uniform"), Integer(-9, 9, 3)),
    )


def children_of(parents, count=20_000, kind=Real, **settings):
    """Return the first children of these parents."""
    parents = np.atleast_2d(parents)
    search = Search(
        kind(-WIDE, WIDE, parents.shape[1]), ES(len(parents), count, **settings), x0=parents, seed=0
    )
    search.tell(np.zeros(len(search.ask())))
    return search.ask()


def run(f, space, algorithm, generations):
    return minimize(f, space, algorithm, generations=generations, vectorized=True, seed=0)


@pytest.mark.parametrize(
    ("survival", "pattern"), [("plus", "+"), ("comma", ","), ((2, 1), "++,"), ((1, 3), "+,,,")]
)
def test_strictly_the_best_survive(survival, pattern):
    search, rng = Search(Real(-1, 1, 2), ES(4, 9, survival), seed=0), np.random.default_rng(0)
    points, values = search.ask(), rng.random(4)
    search.tell(values)
    for kind in pattern * 4:
        X, y = search.ask(), rng.random(9)
        search.tell(y)
        points, values = (np.vstack([points, X]), np.append(values, y)) if kind == "+" else (X, y)
        points, values = points[np.argsort(values)[:4]], np.sort(values)[:4]
        assert_array_equal(search.result.population[np.argsort(search.result.fitness)], points)


def test_a_child_that_is_as_good_replaces_its_parent():
    search = Search(Real(-1, 1, 2), ES(1, 1, "plus"), seed=0)
    for _ in range(4):
        X = search.ask()
        search.tell([0.0])
        assert_array_equal(search.result.population, X)


def test_steps_are_normal_with_each_genes_sigma():
    steps = children_of([1, 2, 3], sigma=[0.5, 2, 30], adaptation="fixed") - [1, 2, 3]
    assert stats.kstest((steps / [0.5, 2, 30]).ravel(), "norm").pvalue > 0.01


@pytest.mark.parametrize(
    ("recombination", "mates", "shares"),
    [
        (None, 2, {(0, 0): 1 / 3, (6, 6): 1 / 3, (18, 18): 1 / 3}),
        ("mean", 2, {(3, 3): 1 / 3, (9, 9): 1 / 3, (12, 12): 1 / 3}),
        ("mean", 5, {(8, 8): 1}),
        ("uniform", 2, {(a, b): 1 / 6 if a == b else 1 / 12 for a in (0, 6, 18) for b in (0, 6, 18)}),
        ("uniform", 3, {(a, b): 1 / 9 for a in (0, 6, 18) for b in (0, 6, 18)}),
    ],
)
def test_recombination_has_its_distribution(recombination, mates, shares):
    X = children_of([[0, 0], [6, 6], [18, 18]], sigma=1e-9, recombination=recombination, n_mates=mates)
    points, counts = np.unique(X.round().astype(int), axis=0, return_counts=True)
    assert dict(zip(map(tuple, points.tolist()), counts / len(X))) == pytest.approx(shares, abs=0.012)


@pytest.mark.parametrize(
    ("adaptation", "rates", "shared", "own"),
    [("single", None, 0.5, 0), ("per_gene", None, 8**-0.5, 0.5), ("per_gene", (0.1, 0.9), 0.1, 0.9)],
)
def test_step_sizes_mutate_log_normally_before_the_step(adaptation, rates, shared, own):
    X = children_of([0] * 4, 100_000, sigma=1, adaptation=adaptation, rates=rates)
    expected = shared**2 + np.eye(4) * (own**2 + math.pi**2 / 8)  # The last is the variance of log|z|.
    assert_allclose(np.cov(np.log(np.abs(X) + 1e-12).T), expected, atol=0.04)


def test_min_sigma_is_a_floor():
    result = run(lambda X: (X**2).sum(axis=1), Real(-1, 1, 5), ES(min_sigma=1e-3), 200)
    assert 1e-8 < result.fun < 1e-5
    assert run(lambda X: (X**2).sum(axis=1), Real(-1, 1, 5), ES(), 200).fun < 1e-40


@pytest.mark.parametrize(
    ("settings", "successes", "sigmas"),
    [
        ({"interval": 1}, [3, 2, 1, 0], [1, 2, 2, 1, 0.5]),
        ({"interval": 2}, [5, 0, 3, 1, 3, 0], [1, 1, 2, 2, 2, 2, 1]),
        ({"interval": 1, "threshold": (0.1, 0.5, 2)}, [4, 4, 4, 6], [1, 2, 1, 0.5, 1]),
    ],
)
def test_the_success_rule(settings, successes, sigmas):
    algorithm = ES(1, 10, "plus", sigma=1, adaptation="success", factor=2, **settings)
    search, seen = Search(Real(-WIDE, WIDE, 2000), algorithm, x0=np.zeros(2000), seed=0), []
    search.tell([0.0] * len(search.ask()))
    for count in [*successes, 0]:
        seen.append((search.ask() - search.result.population).std())
        search.tell(search.result.fun - (np.arange(10) < count))  # The others are only as good.
    assert_allclose(seen, sigmas, rtol=0.03)


def test_a_covariance_correlates_the_steps():
    factor = np.random.default_rng(0).normal(size=(11, 11))
    matrix = factor @ factor.T
    X = children_of([0] * 11, covariance=matrix, sigma=2, adaptation="fixed")
    assert_allclose(np.cov(np.linalg.solve(2 * factor, X.T)), np.eye(11), atol=0.04)


def test_richer_adaptations_learn_more():
    def best(adaptation, f):
        return run(f, Real(-5, 5, 2), ES(adaptation=adaptation, recombination=None), 150).fun

    def scaled(X):
        return X[:, 0] ** 2 + 1e6 * X[:, 1] ** 2

    def oblique(X):
        return (X @ [[0.8, -0.6], [0.6, 0.8]]) ** 2 @ [1, 1000]

    assert best("per_gene", scaled) < 1e-30 < 1e-10 < best("single", scaled)
    assert best("rotation", oblique) < 1e-30 < 1e-15 < best("per_gene", oblique)


@pytest.mark.parametrize(("sigma", "length"), [(3, 30), (1e-9, 1)])
def test_whole_steps_are_two_sided_geometric_and_at_least_1_long_in_the_mean(sigma, length):
    steps, q = (
        children_of([0] * 10, kind=Integer, sigma=sigma, adaptation="fixed"),
        entropy.step_parameter(length, 10),
    )
    for k in range(-5, 6):
        assert (steps == k).mean() == pytest.approx(q / (2 - q) * (1 - q) ** abs(k), abs=0.003)


def test_the_mean_of_whole_genes_is_rounded_without_bias():
    X = children_of([[0, -3], [1, -4], [1, -4]], kind=Integer, sigma=1e-9, n_mates=3, adaptation="fixed")
    assert_allclose(X.mean(axis=0), [2 / 3, -11 / 3], atol=0.03)


def test_the_integer_strategy_adapts_over_many_orders_of_magnitude():
    result = run(
        lambda X: np.abs(X - 12345).sum(axis=1),
        Integer(-(10**12), 10**12, 10),
        ES(30, 100, recombination="uniform"),
        400,
    )
    assert result.fun == 0


def test_it_solves_a_mixed_problem():
    optimum = [0.25, -3, 2, -4, 1, 2]
    assert_allclose(run(lambda X: ((X - optimum) ** 2).sum(axis=1), MIXED, ES(), 150).x, optimum, atol=1e-8)


@pytest.mark.parametrize("kind", [Real, Integer])
def test_the_start_population_lies_around_x0(kind):
    X = Search(kind([-WIDE, 7], [WIDE, 7]), ES(2000, 1, "plus", sigma=5), x0=[40, 7], seed=0).ask()
    assert_array_equal(X[0], [40, 7])
    assert_allclose([X.mean(axis=0), X.std(axis=0)], [[40, 7], [5, 0]], atol=0.4)


@pytest.mark.parametrize(
    "space",
    [Real(1, 1, 3), Integer(2, 2, 2), Real(0, 1.7e308, 2), Real(0, 5e-324, 2), Integer(-(2**53), 2**53, 2)],
)
@pytest.mark.parametrize("sigma", [None, 1e-320, 1e308])
def test_extreme_spaces_and_steps_give_members(space, sigma):
    result = run(lambda X: space._encode(X, "X")[:, 0] % 7, space, ES(2, 5, sigma=sigma, rates=(10, 10)), 50)
    space._encode(result.population, "the population")


@pytest.mark.parametrize(
    "settings",
    [{"population": 0}, {"offspring": 15}, {"survival": "best"}, {"survival": (1, 0)}, {"survival": 3},
     {"recombination": "sum"}, {"n_mates": 0}, {"sigma": -1}, {"min_sigma": np.inf}, {"adaptation": None},
     {"rates": 0.1}, {"rates": (1, -1)}, {"interval": 0}, {"threshold": 2}, {"threshold": (0.1, 0.2)},
     {"threshold": (0.1, 0.2, 0)}, {"factor": 0.85}, {"covariance": [[1, 2], [2, 1]]}],
    ids=str,
)  # fmt: skip
def test_bad_settings_are_named(settings):
    with pytest.raises((ValueError, TypeError), match=next(iter(settings))):
        ES(**settings)


def test_spaces_that_do_not_suit_are_refused():
    with pytest.raises(TypeError, match="ES needs a Real"):
        Search(Bits(4), ES())
    with pytest.raises(ValueError, match="real genes only"):
        Search(MIXED, ES(adaptation="rotation"))
    with pytest.raises(ValueError, match="the space's 3 rows"):
        Search(Real(0, 1, 3), ES(covariance=np.eye(2)))
    with pytest.raises(LimitError, match="another adaptation"):
        Search(Real(0, 1, 10**6), ES(adaptation="rotation"))
