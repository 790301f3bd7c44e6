"""Statistics of fuzzy data."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.ndimage import distance_transform_edt
from scipy.optimize import minimize_scalar

import fastci
from fastci.fuzzy import (
    Gaussian,
    Piecewise,
    Singleton,
    Trapezoid,
    Triangle,
    TwoSidedGaussian,
    _variance,
    sets,
    statistics,
)

CLOUDS = [(60, 60, 60, 60), (50, 50, 60, 60), (40, 70, 70, 80)]
HUMPS = Piecewise([(0, 0), (1, 1), (2, 0), (8, 0), (9, 1), (10, 0)])
BELL = TwoSidedGaussian(2, 3, 2, 3)


def ends(term, alpha):
    return sets.cut(term, alpha).ravel()


def trapezoids(count, seed=0):
    return np.sort(np.random.default_rng(seed).normal(size=(count, 4)))


def polygons(count, seed):
    """Convex terms with a ledge on the left and a bend on the right."""
    rng = np.random.default_rng(seed)
    places, heights = np.sort(rng.uniform(0, 10, (count, 7))), rng.random((count, 2))
    return [Piecewise(list(zip(x, (0, g, g, 1, 1, h, 0)))) for x, (g, h) in zip(places, heights)]


def cuts_of(corners, alpha):
    return (1 - alpha) * corners[:, [0, 3]] + alpha * corners[:, [1, 2]]


def variances(points, weights):
    return (points - (points @ weights)[:, None]) ** 2 @ weights


@pytest.mark.parametrize(
    "data", [CLOUDS, [60, (50, 60), (40, 70, 80)], [60, (50, 60), Triangle(40, 70, 80)], pd.DataFrame(CLOUDS)]
)
def test_the_clouds(data):
    mean, variance = statistics.mean(data), statistics.variance(data)
    assert (mean.a, mean.b, mean.c, mean.d) == pytest.approx((50, 60, 63.3333333333, 66.6666666667))
    assert_allclose(
        [ends(variance, 0), ends(variance, 1)], [[0, 155.5555555556], [22.2222222222, 66.6666666667]]
    )
    assert np.asarray(statistics.distance(data, data))[1, 2] == 16.25


def test_precise_data_give_ordinary_statistics():
    x = np.random.default_rng(0).normal(1e6, 1, 1000)
    assert_allclose(ends(statistics.mean(x), 1), [x.mean()] * 2, rtol=1e-14)
    assert_allclose(ends(statistics.variance(x), 1), [x.var()] * 2, rtol=1e-9)
    assert ends(statistics.variance([3]), 0.5).tolist() == [0, 0]
    assert statistics.distance(1, Singleton(4)) == 3


def test_the_probability_of_speaking_two_languages():
    skills = pd.DataFrame([[0.9, 0.8, 0], [1, 0.5, 0.3], [0.8, 1, 1], [0, 0, 1]], columns=["en", "de", "fr"])
    assert statistics.probability(skills, {"en": 0.8, "de": 0.8}) == 0.5
    assert statistics.probability(skills, pd.Series({"fr": 0, "de": 0.8, "en": 0.8}), [1, 1, 0.5]) == 0.25
    assert statistics.probability(skills, 0.3, weights=[1, 2, 3, 2]) == 0.625


def test_the_mean_of_other_terms():
    ledge = Piecewise([(0, 0), (1, 0.4), (3, 0.4), (4, 1), (6, 0)])
    data, weights = (
        [ledge, Triangle(0, 1, 5), ledge, Piecewise([(0, 0), (1, 0.7), (5, 1), (5, 0)])],
        [1, 2, 3, 4],
    )
    for alpha in 0, 0.2, 0.4, 0.41, 0.8, 1:
        expected = np.average([ends(term, alpha) for term in data], 0, weights)
        assert_allclose(ends(statistics.mean(data, weights), alpha), expected, atol=1e-12)
    x = np.linspace(-15, 15, 500)
    assert statistics.mean([Gaussian(0, 1), Gaussian(2, 3), 4], [1, 1, 2]) == Gaussian(2.5, 1)
    assert_allclose(statistics.mean([Gaussian(0, 1), BELL])(x), Gaussian(1, 2)(x), atol=1e-4)
    assert ends(statistics.mean([Gaussian(0, 1), 4], [0, 1]), 0).tolist() == [4, 4]
    assert_allclose(ends(statistics.mean([HUMPS, HUMPS]), 0.5), [0.5, 1.5, 4.5, 5.5, 8.5, 9.5])


@pytest.mark.parametrize("kind", ["spread", "whole", "centered", "nearly"])
def test_the_variance_is_that_of_the_best_corner(kind):
    rng = np.random.default_rng(1)
    for trial in range(60):
        n = 1 + trial % 12
        middles = rng.normal(size=n) * {"spread": 1, "whole": 1, "centered": 0, "nearly": 0.03}[kind]
        data = middles[:, None] + rng.exponential(size=(n, 1)) * [-1, 1]
        data, weights = (
            data.round() if kind == "whole" else data,
            rng.dirichlet([1] * n) if trial % 5 else None,
        )
        low, high = ends(statistics.variance(data, weights, levels=[1]), 1)
        shares = np.full(n, 1 / n) if weights is None else weights
        assert high == pytest.approx(variances(np.array(list(itertools.product(*data))), shares).max(), 1e-9)
        nearest = lambda m, data=data, shares=shares: (np.clip(m, *data.T) - m) ** 2 @ shares  # noqa: E731
        assert low == pytest.approx(
            minimize_scalar(nearest, bounds=(-9, 9), options={"xatol": 1e-9}).fun, abs=1e-9
        )


def test_the_variance_where_cuts_have_gaps():
    data, weights = [HUMPS, Triangle(3, 4, 6), HUMPS, 7], np.array([0.1, 0.2, 0.3, 0.4])
    humps = np.r_[np.linspace(0.5, 1.5, 11), np.linspace(8.5, 9.5, 11)]
    found = variances(np.array(list(itertools.product(humps, np.linspace(3.5, 5, 16), humps, [7]))), weights)
    assert_allclose(
        ends(statistics.variance(data, weights, levels=[0, 0.5, 1]), 0.5), [found.min(), found.max()]
    )
    assert ends(statistics.variance([HUMPS, 4], levels=[0, 1]), 1).tolist() == pytest.approx([2.25, 6.25])


def test_many_ties_do_not_explode(monkeypatch):
    assert ends(statistics.variance([(-1, 1)] * 1001, levels=[0, 1]), 1)[1] == pytest.approx(
        1 - 1001**-2, 1e-12
    )
    data = np.random.default_rng(2).random((60, 1)) * [-1, 1]
    assert ends(statistics.variance(data, levels=[1]), 1)[1] == pytest.approx(np.mean(data**2), 1e-9)
    monkeypatch.setattr(_variance, "MOST_STATES", 10_000)
    with pytest.raises(fastci.LimitError, match="raise tol"):
        statistics.variance(data, tol=0)


@pytest.mark.parametrize("count", [25, 31, 101])
def test_an_odd_number_of_readings_that_differ_in_their_tolerance(count):
    """The sides cannot cancel, so the best corner sets the narrower half and one more against the rest."""
    halves = np.sort(1 + 0.01 * np.random.default_rng(count).random(count))
    found = statistics.variance(20 + halves[:, None] * [-1, 0, 1], levels=[0, 1])
    best = np.where(np.arange(count) <= count // 2, halves, -halves)
    assert ends(found, 0)[1] == pytest.approx(best.var(), 1e-9)


@pytest.mark.parametrize("spans", [2, 16])
def test_the_search_drops_no_sum_that_wins(spans, monkeypatch):
    monkeypatch.setattr(_variance, "_MOST_SPANS", spans)
    monkeypatch.setattr(_variance, "_MOST_SWAPS", 0)
    rng, sides = np.random.default_rng(spans), np.array(list(itertools.product([-1, 1], repeat=13)))
    for scatter, spread, _ in itertools.product([0, 1e-5, 1e-2], [0.01, 0.3, 3], range(8)):
        middles, halves = scatter * rng.normal(size=13), 1 + spread * rng.random(13)
        found = statistics.variance(middles[:, None] + halves[:, None] * [-1, 1], levels=[1])
        assert ends(found, 1)[1] == pytest.approx((middles + sides * halves).var(axis=1).max(), 1e-9)


def test_the_limit_names_a_tolerance_that_suffices(monkeypatch):
    monkeypatch.setattr(_variance, "MOST_STATES", 100)
    data = (1 + 0.01 * np.random.default_rng(0).random((31, 1))) * [-1, 1]
    with pytest.raises(fastci.LimitError, match="raise tol") as caught:
        statistics.variance(data, levels=[1])
    tol = float(str(caught.value).split()[-1])
    assert ends(statistics.variance(data, levels=[1], tol=tol), 1)[1] == pytest.approx(np.mean(data**2), tol)


def test_data_in_any_container():
    rows = [np.array([1, 2]), np.array([1, 2, 3]), 4]
    assert statistics.mean(iter(rows), [1, 1, 2]) == Trapezoid(2.5, 2.75, 3, 3.25)
    assert statistics.mean([(0, 1, 2)] * 7) == Trapezoid(0, 1, 1, 2)
    with pytest.raises(TypeError, match="got a mapping"):
        statistics.mean({2020: 5, 2021: 7})


@pytest.mark.parametrize("count", [40, 150, 2000])
def test_weighted_answers_on_a_scale_need_no_long_search(count, monkeypatch):
    rng = np.random.default_rng(count)
    scale = np.array([(1, 1, 2), (1, 2, 3), (2, 3, 4), (3, 4, 5), (4, 5, 5)], float)
    data, weights = scale[rng.integers(0, 5, count)], rng.dirichlet([1] * count)
    monkeypatch.setattr(_variance, "MOST_STATES", 10**6)
    high = ends(statistics.variance(data, weights), 0)[1]
    farthest = lambda m: abs(data - m).max(axis=1) ** 2 @ weights  # noqa: E731
    bound = minimize_scalar(farthest, bounds=(1, 5), options={"xatol": 1e-12}).fun
    assert bound * (1 - 1 / count**2) < high < bound * (1 + 1e-12)


def test_the_mean_of_many_terms_with_levels_of_their_own():
    data = polygons(70, 4)
    mean = statistics.mean(data)
    for alpha in np.linspace(0, 1, 8):
        assert_allclose(ends(mean, alpha), np.mean([ends(term, alpha) for term in data], axis=0), atol=1e-12)


def test_distances_of_any_terms_equal_their_definition():
    lower = Piecewise([(1, 0), (2, 0.6), (4, 0.1), (8, 1), (9, 0)])
    A, B = [HUMPS, Triangle(4, 5, 6), *polygons(2, 5)], [*polygons(2, 6), lower, Trapezoid(1, 2, 8, 9), HUMPS]
    x, expected = np.linspace(-4, 11, 1501), np.zeros((len(A), len(B)))
    degrees = [[term(x) for term in terms] for terms in (A, B)]
    for alpha in (np.arange(200) + 0.5) / 200:
        # The Hausdorff distance is the largest difference between the distances to the two sets.
        away = [np.array([distance_transform_edt(y < alpha, 0.01) for y in side]) for side in degrees]
        expected += abs(away[0][:, None] - away[1]).max(axis=2) / 200
    assert_allclose(found := statistics.distance(A, B), expected, atol=0.02)
    assert_allclose(statistics.distance(B, A).T, found, atol=1e-12)
    assert found[0, -1] == 0


def test_large_samples_on_any_number_of_threads():
    data, results = trapezoids(20_000), []
    for threads in 1, 2, 5:
        with fastci.set_options(threads=threads):
            results.append(statistics.variance(data, levels=np.linspace(0, 1, 9)))
    assert results[0] == results[1] == results[2]
    low, high = cuts_of(data, 0.5).T
    attained = max(np.where(low + high > 2 * m, high, low).var() for m in np.linspace(-0.02, 0.02, 41))
    assert attained <= ends(results[0], 0.5)[1] < attained * (1 + 1e-5)


def test_the_distribution_function():
    data, weights = trapezoids(40), np.random.default_rng(3).dirichlet([1] * 40)
    lines = [Piecewise(list(zip(row, (0, 1, 1, 0)))) for row in data]
    for x, alpha in itertools.product((-9, -0.5, 0.3, 9), (0, 0.3, 0.77, 1)):
        expected = weights @ (cuts_of(data, alpha)[:, ::-1] <= x)
        assert_allclose(statistics.distribution_bounds(data, x, alpha, weights=weights), expected, atol=1e-12)
        for given in data, lines:
            assert_allclose(ends(statistics.distribution(given, x, weights), alpha), expected, atol=1e-12)
    assert_allclose(ends(statistics.distribution(CLOUDS, 60), 1), [2 / 3, 2 / 3])


def test_distances_are_integrals():
    A, B, alphas = trapezoids(5), trapezoids(11, 1), (np.arange(2000) + 0.5) / 2000
    expected = np.mean([abs(cuts_of(A, a)[:, None] - cuts_of(B, a)).max(axis=2) for a in alphas], axis=0)
    assert_allclose(found := statistics.distance(A, B), expected, atol=1e-6)
    assert_allclose(statistics.distance(A, Trapezoid(*B[3])), found[:, 3])
    lines = [Piecewise([(a, 0), (0.7 * a + 0.3 * b, 0.3), (b, 1), (c, 1), (d, 0)]) for a, b, c, d in A]
    assert_allclose(statistics.distance(lines, B), found)
    bells = statistics.distance(Gaussian(-1, 2), [Gaussian(2, 3), BELL])
    assert_allclose(bells, 3 + math.sqrt(math.pi / 2), atol=1e-5)
    assert statistics.distance(BELL, []).shape == (0,)
    assert statistics.distance(HUMPS, Trapezoid(0, 1, 9, 10)) == pytest.approx(3.5)
    named = pd.Series({"a": Triangle(0, 1, 2), "b": Triangle(2, 3, 4)})
    assert statistics.distance(named, 1).to_dict() == {"a": 0.5, "b": 2.5}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: statistics.mean([]), "empty"),
        (lambda: statistics.mean([(0, 1), (2, 1)]), r"got \[2.0, 1.0\] in row 1"),
        (lambda: statistics.mean([Triangle(0, 1, 2), (2, 1)]), "in row 1"),
        (lambda: statistics.mean([Triangle(0, 1, 2), None]), "row 1 of data must be finite"),
        (lambda: statistics.mean(iter([])), "empty"),
        (lambda: statistics.mean(np.ones((2, 5))), "1 to 4 corners"),
        (lambda: statistics.mean([np.nan]), "finite"),
        (lambda: statistics.mean([1e200]), "within"),
        (lambda: statistics.mean([1, Trapezoid(0, 1, math.inf, math.inf)]), "fall off .* row 1"),
        (lambda: statistics.mean([Piecewise([(0, 0), (1, 0.5), (2, 0)])]), "reach 1"),
        (lambda: statistics.mean([1, 2], [1, -1]), "weights must lie"),
        (lambda: statistics.mean([HUMPS] * 20, 0.4 ** np.arange(20)), "over 10000 intervals"),
        (lambda: statistics.variance([1], levels=33), "levels"),
        (lambda: statistics.variance([0, 1e90]), "variance must be at most"),
        (lambda: statistics.probability([[1]], {"x": 1}), "not in the universe"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
