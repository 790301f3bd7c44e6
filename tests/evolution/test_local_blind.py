import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import fastci
from fastci.evolution import (
    Bits,
    Exhaustive,
    Integer,
    Islands,
    Memetic,
    Mixed,
    Permutation,
    RandomSearch,
    Real,
    maximize,
    minimize,
    problems,
)
from tests.evolution.contract import Case, Contract


class TestBlindSearches(Contract):
    cases = (
        Case(RandomSearch(5), Real(-5, 5, 3)),
        Case(Exhaustive(population=5), Permutation(4)),
        Case(Exhaustive(3, population=4), Mixed(Real(0, 1, 2), Integer(0, 9, 1))),
    )


def points_seen(space, algorithm, **keywords):
    seen = []
    result = minimize(lambda X: (seen.append(X), X[:, 0])[1], space, algorithm, vectorized=True, **keywords)
    return np.concatenate(seen), result


@pytest.mark.parametrize("population", [1, 7, 1000])
@pytest.mark.parametrize(
    ("space", "grid", "expected"),
    [
        (Bits(5), None, [bits[::-1] for bits in itertools.product([0, 1], repeat=5)]),
        (Integer([-1, 4, 0], [1, 4, 5]), None, [*itertools.product([-1, 0, 1], [4], range(6))]),
        (Permutation(1), None, [[0]]),
        (Permutation(5), None, [*itertools.permutations(range(5))]),
        (Real([0, 1, -3], [1, 1, 3]), 4, [*itertools.product(np.linspace(0, 1, 4), [1], [-3, -1, 1, 3])]),
        (Mixed(Real(0, 1, 2), Bits(1)), (2, 3), [*itertools.product([0, 1], [0, 0.5, 1], [0, 1])]),
    ],
)
def test_each_point_is_scored_once(space, grid, expected, population):
    seen, result = points_seen(space, Exhaustive(grid, population=population))
    assert_allclose(seen, expected, rtol=1e-15)
    assert result.message == "evaluated every point"


@pytest.mark.parametrize("given", [1, 3])
def test_the_start_is_scored_besides_and_no_default_limit_cuts_in(given):
    seen, result = points_seen(Integer(0, 3999, 1), Exhaustive(population=3), x0=[[7]] * given)
    assert_array_equal(seen[:, 0], [7] * given + [*range(4000)])
    assert result.message == "evaluated every point"


@pytest.mark.parametrize("wrap", [lambda algorithm: algorithm, Islands, Memetic])
def test_a_budget_below_the_start_population_has_not_seen_every_point(wrap):
    algorithm = wrap(Exhaustive())
    cut, whole = (minimize(np.sum, Bits(5), algorithm, evaluations=count) for count in (31, 128))
    assert (cut.nfev, whole.message) == (31, "evaluated every point")
    assert "evaluations" in cut.message


def test_the_largest_box_of_a_surface():
    def excess(X):
        return 2 * (X * np.roll(X, 1, axis=1)).sum(axis=1) - 24

    setting = {"constraints": excess, "vectorized": True}
    result = maximize(lambda X: X.prod(axis=1), Real(0, 5, 3), Exhaustive(41), **setting)
    assert_allclose([*result.x, result.fun], [2, 2, 2, 8], atol=1e-3)
    result = maximize(lambda X: X.prod(axis=1), Real(0, 5, 3), RandomSearch(), seed=0, **setting)
    assert 7.9 < result.fun <= 8


@pytest.mark.parametrize(
    "space", [Bits(4), Integer(0, 2, 3), Permutation(4), Mixed(Bits(1), Integer(0, 4, 1))]
)
def test_random_points_are_even_and_independent(space):
    seen, _ = points_seen(space, RandomSearch(3), generations=2000, seed=0)
    points, codes, counts = np.unique(seen, axis=0, return_inverse=True, return_counts=True)
    assert len(points) == minimize(np.sum, space, Exhaustive()).nfev
    assert stats.chisquare(counts).pvalue > 0.001
    assert abs(np.corrcoef(codes.ravel()[3:], codes.ravel()[:-3])[0, 1]) < 0.05


@pytest.mark.parametrize(
    ("space", "algorithm", "error", "words"),
    [
        (Real(0, 1, 2), Exhaustive(), ValueError, "needs grid"),
        (Bits(2), Exhaustive(3), ValueError, "grid is for real genes"),
        (Real(0, 1, 2), Exhaustive((3, 3, 3)), ValueError, "each of the 2 real genes"),
        (Bits(34), Exhaustive(), fastci.LimitError, "17,179,869,184 points"),
        (Bits(10**6), Exhaustive(max_points=2**62), fastci.LimitError, "more than 2"),
        (Permutation(21), Exhaustive(max_points=2**62), fastci.LimitError, "more than 2"),
        (Integer(-(2**53), 2**53, 100), Exhaustive(), fastci.LimitError, "more than 2"),
    ],
)
def test_what_cannot_be_counted_is_refused(space, algorithm, error, words):
    with pytest.raises(error, match=words):
        minimize(problems.sphere, space, algorithm)
