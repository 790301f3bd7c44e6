"""Fuzzy sets: cuts, properties, operations and partitions."""

import itertools
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fastci
from fastci import fuzzy
from fastci.fuzzy import Gaussian, Piecewise, Scaled, Singleton, System, Trapezoid, Triangle, Variable, sets

INF = math.inf
X = np.unique(np.r_[np.linspace(-3, 13, 3201) + 1e-3 / math.pi, np.arange(-3, 13, 0.5)])
HUMPS = Piecewise([(0, 0), (1, 1), (2, 0), (8, 0), (9, 0.5), (10, 0)])
CURVES = [
    Gaussian(4, 1),
    fuzzy.TwoSidedGaussian(2, 1, 5, 0.5),
    fuzzy.Bell(5, 2, 3),
    fuzzy.Sigmoid(3, -2),
    fuzzy.SigmoidProduct(2, 5, 8, -5),
    fuzzy.SigmoidDifference(2, 5, 8, 1),
    fuzzy.Cosine(3, 4),
    fuzzy.Spike(6, 10),
    fuzzy.Concave(2, 3),
    fuzzy.SShape(0, 4),
    fuzzy.PiShape(0, 4, 6, 10),
    fuzzy.Arc(0, 5),
    Scaled(fuzzy.SemiEllipse(1, 7), 0.8),
]
NORMS = {
    ("min", "max"): np.minimum,
    ("product", "algebraic_sum"): np.multiply,
    ("lukasiewicz", "bounded_sum"): lambda a, b: np.maximum(a + b - 1, 0),
}

places = st.integers(0, 10)
straight = st.one_of(
    st.lists(places, min_size=4, max_size=4).map(lambda x: Trapezoid(*sorted(x))),
    st.lists(st.tuples(places, st.integers(0, 5)), min_size=1, max_size=7).map(
        lambda points: Piecewise([(x, y / 5) for x, y in sorted(points, key=lambda point: point[0])])
    ),
    places.map(lambda x: Trapezoid(x, x + 2, INF, INF)),
)
terms = st.one_of(straight, st.sampled_from(CURVES))


def assert_is_cut(term, alpha):
    ends = sets.cut(term, alpha)
    assert (ends.ravel()[1:] >= ends.ravel()[:-1]).all()
    assert (term(ends[np.isfinite(ends)]) >= alpha - 1e-9).all()
    inside = ((ends[:, :1] <= X) & (ends[:, 1:] >= X)).any(axis=0)
    assert_array_equal(inside[clear := abs(term(X) - alpha) > 1e-9], (term(X) >= alpha)[clear])


def test_the_books_intersections_and_hedges():
    a, b, x = Trapezoid(150, 190, INF, INF), Trapezoid(160, 170, 190, 200), [160, 165, 170, 180, 190, 195]
    assert_allclose(sets.intersection(a, b)(x), [0, 0.375, 0.5, 0.75, 1, 0.5], atol=1e-9)
    assert_allclose(sets.intersection(a, b, tnorm="lukasiewicz")(x), [0, 0, 0.5, 0.75, 1, 0.5], atol=1e-9)
    assert_allclose(sets.hedge(a, "very")(x), [0.0625, 0.140625, 0.25, 0.5625, 1, 1], atol=1e-9)
    roots = [0.5, 0.6123724357, 0.7071067812, 0.8660254038, 1, 1]
    assert_allclose(sets.hedge(a, "more or less")(x), roots, atol=1e-9)


@given(terms, st.sampled_from([0.01, 0.2, 0.5, 0.77, 1]))
def test_a_cut_holds_the_points_of_that_degree(term, alpha):
    assert_is_cut(term, alpha)


def test_cuts_at_edges_and_shoulders():
    assert sets.cut(Trapezoid(1, 1, 3, 3), 1).tolist() == [[1, 3]]
    assert sets.cut(Singleton(2), 0.5).tolist() == sets.support(Singleton(2)).tolist() == [[2, 2]]
    assert sets.cut(Trapezoid(-INF, -INF, 1, 3), 0.5).tolist() == [[-INF, 2]]
    assert [cut.tolist() for cut in sets.cut(HUMPS, [0.5, 1])] == [[[0.5, 1.5], [9, 9]], [[1, 1]]]
    assert sets.cut(Scaled(Triangle(0, 1, 2), 0.5), 0.6).shape == (0, 2)
    assert sets.support(Gaussian(0, 1)).tolist() == [[-INF, INF]]
    assert sets.support(fuzzy.Cosine(3, 4)).tolist() == [[1, 5]]
    assert_allclose(sets.cut(Gaussian(1, 2), math.exp(-0.5)), [[-1, 3]], rtol=1e-14)
    assert sets.cut(Gaussian(1, 2), 1).tolist() == [[1, 1]]


@given(straight)
@example(Piecewise([(0, 0.2), (1, 0), (1, 0.2), (1, 0)]))  # A spike right beside the end of a slope.
def test_a_set_comes_back_from_its_cuts(term):
    levels = np.unique(np.r_[np.arange(6) / 5, np.arange(5) / 5 + 1e-12])
    assert_allclose(sets.from_cuts(levels, sets.cut(term, levels))(X), term(X), atol=1e-9)


@given(terms)
def test_steps_take_the_highest_level_that_holds(term):
    levels = np.array([0.23, 0.51, 0.79])
    expected = (levels[:, None] * (term(X) >= levels[:, None])).max(axis=0)
    assert_array_equal(sets.from_cuts(levels, sets.cut(term, levels), stepwise=True)(X), expected)


@given(terms, terms, st.sampled_from(list(NORMS)), st.booleans())
def test_operations_on_terms_follow_their_degrees(a, b, names, meet):
    if meet:
        result, expected = sets.intersection(a, b, tnorm=names[0]), NORMS[names](a(X), b(X))
    else:
        result, expected = sets.union(a, b, tconorm=names[1]), 1 - NORMS[names](1 - a(X), 1 - b(X))
    assert_allclose(result(X), expected, atol=1e-12)
    assert_allclose(sets.complement(result)(X), 1 - expected, atol=1e-12)
    for alpha in 0.05, 0.43, 0.91:
        assert_is_cut(result, alpha)
    assert sets.height(result) >= expected.max() - 1e-12
    assert sets.is_subset(result, a) if meet else sets.is_subset(a, result)


@pytest.mark.parametrize("x", [0.0, 30.0])
def test_a_single_point_can_be_left_out(x):
    beside = np.nextafter(x, [-INF, x, INF])
    notch = sets.complement(Singleton(x))
    assert notch(beside).tolist() == [1, 0, 1]
    assert sets.complement(notch) == Singleton(x)
    assert not sets.is_covering([notch])


def test_the_height_of_curved_results():
    a, b = Gaussian(0, 1), Gaussian(2, 1)
    assert sets.height(sets.intersection(a, b)) == pytest.approx(math.exp(-0.5), abs=1e-14)
    assert sets.height(sets.intersection(a, b, tnorm="product")) == pytest.approx(math.exp(-1), abs=1e-14)
    assert sets.height(sets.intersection(Triangle(0, 1, 2), Triangle(1, 2, 3), tnorm="product")) == 0.25


def test_properties():
    assert all(sets.is_convex(term) for term in CURVES if not isinstance(term, fuzzy.SigmoidDifference))
    assert not sets.is_convex(HUMPS)
    assert not sets.is_convex(sets.union(Gaussian(0, 1), Gaussian(2, 1)))
    assert sets.is_normal(HUMPS)
    assert not sets.is_normal(CURVES[-1])
    assert sets.is_subset(sets.hedge(HUMPS, "very"), HUMPS)
    assert not sets.is_subset(HUMPS, sets.hedge(HUMPS, "very"))
    assert not sets.is_subset(Gaussian(0, 1), Triangle(-4, 0, 4))


@given(terms, terms)
def test_a_subset_is_nowhere_higher(a, b):
    if (a(X) > b(X) + 1e-9).any():
        assert not sets.is_subset(a, b)
    assert sets.is_subset(a, a)


@pytest.mark.parametrize("sigma", [0.5, 1, 2])
@pytest.mark.parametrize("height", [0.4, 0.5, 0.6])
def test_gaussians_lie_within_wider_and_higher_ones(sigma, height):
    outer = Scaled(Gaussian(3, 1), 0.5)
    assert sets.is_subset(Scaled(Gaussian(3, sigma), height), outer) == (sigma <= 1 and height <= 0.5)


@pytest.mark.parametrize("factor", [1 - 1e-9, 1 + 1e-9])
def test_a_set_that_barely_leaves_another_is_no_subset(factor):
    touching = math.exp(-1 / 6)  # The least ratio of the two curves.
    assert sets.is_subset(Scaled(Gaussian(1, 1), touching * factor), Gaussian(0, 2)) == (factor < 1)


def test_faint_degrees_count_and_tails_do_not_end():
    near, far = Gaussian(0, 1), Gaussian(30, 1)
    assert sets.is_covering([near, far], (0, 30))
    assert sets.height(sets.intersection(near, far)) == pytest.approx(near(15), rel=1e-9, abs=0)
    assert_allclose(sets.support(sets.intersection(near, Triangle(20, 21, 22))), [[20, 22]])
    for join, other in itertools.product([sets.union, sets.intersection], [far, Gaussian(2, 1)]):
        assert sets.support(join(near, other)).tolist() == [[-INF, INF]]


@pytest.mark.parametrize("edge", [6, 12])
def test_a_faint_jump_is_one(edge):
    tail = sets.intersection(Gaussian(0, 1), Trapezoid(edge, edge, 20, 21))
    assert sets.height(tail) == Gaussian(0, 1)(edge)
    assert_allclose(sets.support(tail), [[edge, 21]])
    assert sets.support(Scaled(Singleton(edge), 1e-9)).tolist() == [[edge, edge]]


def test_rounding_does_not_lift_a_foot():
    for center, width in np.random.default_rng(0).uniform(0.1, 9, (20, 2)):
        for term in (wave := fuzzy.Cosine(center, width)), sets.hedge(wave, "more or less"):
            assert_allclose(sets.support(term), [[center - width / 2, center + width / 2]])


def test_many_cuts_of_a_long_set():
    x = np.linspace(0, 1, 200_001)
    levels = np.random.default_rng(0).permutation(x[1:])
    cuts = np.concatenate(sets.cut(Piecewise(np.c_[x, x * x]), levels**2))
    assert_allclose(cuts[:, 0], levels)


def test_a_union_of_many_curves():
    valleys = sets.cut(sets.union(*(Gaussian(mean, 0.5) for mean in range(40))), math.exp(-0.5) + 1e-9)
    assert_allclose(valleys, np.arange(40)[:, None] + [-0.5, 0.5], atol=1e-8)


def test_elements_that_are_numbers_count_in_their_order():
    assert sets.is_convex({2: 1, 0: 0.5, 1: 0.7})
    assert not sets.is_convex({0: 0.5, 2: 1, 1: 0.2})


def test_finite_sets_keep_their_labels():
    a, b = pd.Series([0.2, 1, 0], list("xyz")), {"z": 0.5, "y": 0.25, "x": 1}
    assert sets.intersection(a, b).to_dict() == {"x": 0.2, "y": 0.25, "z": 0}
    assert sets.support(a).to_dict() == {"x": True, "y": True, "z": False}
    assert sets.hedge(b, 2).to_dict() == {"z": 0.25, "y": 0.0625, "x": 1}
    frame = pd.DataFrame({"p": a, "q": 1 - a})
    assert sets.union(frame, frame.iloc[::-1, ::-1]).equals(frame)
    assert sets.is_covering(frame)
    assert sets.is_subset(sets.intersection(a, b), b)


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_large_arrays_broadcast_and_keep_nan(threads):
    a, b = np.random.default_rng(0).random((2, 1001, 1003))
    a[5, 7] = b[0, 3] = np.nan
    with fastci.set_options(threads=threads):
        assert_array_equal(sets.intersection(a, b[0], 0.75), np.minimum(np.minimum(a, b[0]), 0.75))
        assert_array_equal(sets.union(a.T, b.T), np.maximum(a, b).T)
        assert_array_equal(sets.hedge(a, "not very"), 1 - a * a)


def test_operations_match_scikit_fuzzy():
    skfuzzy = pytest.importorskip("skfuzzy")
    a, b = skfuzzy.trimf(X, [0, 3, 7]), skfuzzy.gaussmf(X, 6, 1)
    assert_allclose(
        sets.union(Triangle(0, 3, 7), Gaussian(6, 1))(X), skfuzzy.fuzzy_or(X, a, X, b)[1], atol=1e-14
    )
    assert_array_equal(sets.intersection(a, b), skfuzzy.fuzzy_and(X, a, X, b)[1])
    assert_array_equal(sets.cut(a, 0.3), skfuzzy.lambda_cut(a, 0.3))


def test_partitions():
    parts = sets.partition([(0, 1), (3, 3), (5, 7), (9, 9)])
    assert_allclose(sum(part(X) for part in parts), 1)
    assert sets.is_partition(parts)
    assert sets.is_partition(np.array([part(X) for part in parts]))
    assert not sets.is_covering(parts[1:])
    assert sets.is_partition(Variable((3, 9), dict(zip("abc", parts[1:]))))
    assert not sets.is_partition([*parts, Triangle(2, 3, 4)])
    assert not sets.is_partition([Scaled(parts[0], 0.5), *parts[1:]])
    assert sets.is_partition(sets.partition(np.linspace(0, 1, 12) ** 2))
    assert sets.is_partition([fuzzy.ZShape(0, 1), fuzzy.SShape(0, 1)])


def test_a_partitions_degrees_may_sum_to_less_than_1():
    assert sets.is_partition([sets.hedge(part, "very") for part in sets.partition([0, 1, 3])])
    assert not sets.is_partition([sets.hedge(part, "more or less") for part in sets.partition([0, 1, 3])])


def combined_system():
    vague = sets.union(sets.hedge(Triangle(0, 1, 2), "very"), Gaussian(4, 1), Gaussian(7, 0.3))
    x, y = Variable((0, 10), {"a": vague, "b": Scaled(vague, 0.5)}), Variable((0, 10), {"c": vague})
    return vague, System({"x": x}, {"y": y}, ["if x is a and x is not b then y is c"])


def test_a_combined_set_serves_in_a_system():
    vague, system = combined_system()
    y, x = np.linspace(0, 10, 100_001), np.array([0.5, 3, 4, 7.2])
    cut = np.minimum(vague(y), np.minimum(vague(x), 1 - vague(x) / 2)[:, None])
    assert_allclose(system.evaluate(x[:, None])[:, 0], cut @ y / cut.sum(axis=1), atol=1e-4)
    assert pickle.loads(pickle.dumps(system))(3) == pytest.approx(system.evaluate([[3]])[0, 0], abs=1e-5)


def test_a_combined_set_serves_on_the_gpu(gpu):
    system, x = combined_system()[1].replace(resolution=10), [[0.5], [3], [7.2]]
    assert_allclose(system.evaluate(x, device="cuda"), system.evaluate(x), atol=1e-12)


def test_combined_sets_have_limits():
    with pytest.raises(fastci.LimitError, match="30 deep"):
        sets.hedge(Gaussian(0, 1), "not very " * 16)
    with pytest.raises(fastci.LimitError, match="1000 terms"):
        sets.union(*itertools.repeat(Gaussian(0, 1), 1001))


MISTAKES = {
    "alpha must be": lambda: sets.cut(HUMPS, 1.5),
    "degrees from 0 to 1, got 2": lambda: sets.union([0, 2], [0, 1]),
    "degrees from 0 to 1, got -1": lambda: sets.complement([-1]),
    "got the shapes": lambda: sets.union([0, 1], [0, 1, 1]),
    "labels differ": lambda: sets.union({"a": 1}, {"b": 1}),
    "must be a term": lambda: sets.union(HUMPS, [0, 1]),
    "at least one set": sets.intersection,
    "tnorm must be": lambda: sets.intersection(HUMPS, HUMPS, tnorm="max"),
    "must be nested": lambda: sets.from_cuts([0, 1], [(0, 1), (0, 2)]),
    "a level of its own": lambda: sets.from_cuts([1, 1], [(0, 1), (0, 1)]),
    "low at most high": lambda: sets.from_cuts([1], [(2, 1)]),
    "expected a hedge": lambda: sets.hedge(HUMPS, "rather"),
    "must be positive": lambda: sets.hedge(HUMPS, 0),
    "peaks must rise": lambda: sets.partition([0, 0]),
    "2 different names": lambda: sets.partition([0, 1], ["a", "a"]),
    "an argument of its own": lambda: sets.union([HUMPS, HUMPS]),
    "or a term such as": lambda: sets.height(fuzzy.Formula("x")),
    "compared with a term": lambda: sets.is_subset([1], HUMPS),
    "b must be finite": lambda: sets.is_subset([1], [np.nan]),
    "cuts must be a list": lambda: sets.from_cuts([1], 5),
    "in the order of the peaks": lambda: sets.partition([0, 1], {"a", "b"}),
    "sets is empty": lambda: sets.is_covering([]),
    "must be finite": lambda: sets.height([np.nan]),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_mistakes_are_named(message):
    with pytest.raises((ValueError, TypeError), match=message):
        MISTAKES[message]()
