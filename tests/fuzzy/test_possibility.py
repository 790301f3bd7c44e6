"""Possibility, random sets and fuzzy measures."""

import math

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastci
from fastci.fuzzy import Gaussian, Trapezoid, Triangle
from fastci.fuzzy.possibility import (
    RandomSet,
    SugenoMeasure,
    from_intervals,
    is_as_specific,
    is_measure,
    necessity,
    possibility,
    subsets,
)


def test_the_airplane():
    pi = RandomSet([[1, 0, 0], [1, 1, 0], [1, 0, 1], [1, 1, 1], [1, 1, 0]], universe=[1, 2, 3]).distribution()
    events = [{1}, {2, 3}, {1, 2}, {3}]
    assert pi.to_dict() == pytest.approx({1: 1, 2: 0.6, 3: 0.4})
    assert [possibility(pi, event) for event in events] == pytest.approx([1, 0.6, 1, 0.4])
    assert [necessity(pi, event) for event in events] == pytest.approx([0.4, 0, 0.6, 0])


def test_possibility_and_necessity_are_dual_measures():
    pi, events = np.r_[np.random.default_rng(0).random(5), 1], subsets(6)
    assert_array_equal(possibility(pi, events), (events * pi).max(axis=1))
    assert_array_equal(necessity(pi, events), np.where(events, 1, 1 - pi).min(axis=1))
    assert is_measure(possibility(pi, events))
    assert is_measure(necessity(pi, events))
    assert possibility([1, 0.6], [0.3, 0.9]) == 0.6
    assert (possibility(pi, set()), necessity(pi, set())) == (0, 0)


def test_events_on_the_real_line():
    pi = Triangle(0, 4, 8)
    events = (1, 6), (5, 7), (2, 2), (-math.inf, 5), (-math.inf, math.inf), Triangle(4, 8, 9)
    assert [possibility(pi, event) for event in events] == pytest.approx([1, 0.75, 0.5, 1, 1, 0.5])
    assert [necessity(pi, event) for event in events] == pytest.approx([0.5, 0, 0, 0.25, 1, 0])
    box = Trapezoid(0, 0, 1, 1)
    assert (necessity(box, (0, 1)), necessity(box, (0, 0.99)), possibility(box, (1, 2))) == (1, 0, 1)
    assert necessity(Gaussian(0, 1), (-1, 2)) == pytest.approx(1 - math.exp(-0.5))


def test_specificity():
    assert is_as_specific(Triangle(1, 2, 3), Triangle(0, 2, 3))
    assert not is_as_specific(Triangle(0, 2, 3), Triangle(1, 2, 3))
    assert is_as_specific(pd.Series({"a": 1, "b": 0.2}), pd.Series({"b": 0.5, "a": 1}))
    assert not is_as_specific([1, 0.2], [0.5, 1])
    assert is_as_specific([1, 0.1 + 0.2], [1, 0.3])


def test_contexts_that_are_intervals():
    rng, x = np.random.default_rng(1), np.arange(-2, 24) / 2
    ends, weights = np.sort(rng.integers(0, 10, (30, 2))), rng.random(30)
    expected = ((ends[:, 0] <= x[:, None]) & (x[:, None] <= ends[:, 1])) @ weights / weights.sum()
    assert_allclose(from_intervals(ends, weights)(x), expected, atol=1e-13)


def test_unbounded_contexts():
    pi = from_intervals([(0, math.inf), (-math.inf, 3), (-math.inf, math.inf), (-math.inf, 0)])
    assert pi([-1e9, -1, 0, 1, 3, 4, 1e9]).tolist() == [0.75, 0.75, 1, 0.75, 0.75, 0.5, 0.5]
    assert from_intervals([(2, math.inf)])([1, 2, 3]).tolist() == [0, 1, 1]
    assert from_intervals([(-math.inf, math.inf)])([-5, 5]).tolist() == [1, 1]


@pytest.mark.parametrize(
    "labels", [[(1, 2), (3, 4, 5)], [None, 1], [2**60 + 1, 2.5], [(1, 2), (3, 4)]], ids=str
)
def test_labels_stay_as_they_are(labels):
    random_set, events = RandomSet([{label} for label in labels], [1, 3]), [{label} for label in labels]
    assert random_set.hits(events).tolist() == [0.25, 0.75]
    assert possibility(random_set.distribution(), events).tolist() == [0.25, 0.75]
    assert SugenoMeasure([0.25, 0.75], labels)(events).tolist() == [0.25, 0.75]


def test_columns_with_several_levels():
    marks = pd.DataFrame(np.eye(2), columns=pd.MultiIndex.from_tuples([("a", 1), ("a", 2)]))
    assert RandomSet(marks, [1, 3]).hits(marks.iloc[:, ::-1]).tolist() == [0.25, 0.75]


def test_the_languages():
    spoken, asked = RandomSet([{"E"}, {"E", "G"}, {"F", "G"}, {"E", "F", "G"}, {"S"}]), {"E", "G"}
    answers = spoken.equals(asked), spoken.within(asked), spoken.hits(asked), spoken.sizes()[3:].sum()
    assert answers == pytest.approx((0.2, 0.4, 0.8, 0.2))
    assert spoken.contains(asked) == pytest.approx(0.4)
    events = pd.DataFrame([[0, 0, 1, 1], [1, 0, 0, 0]], ["both", "Spanish"], list("SFGE"))
    assert spoken.hits(events).to_dict() == pytest.approx({"both": 0.8, "Spanish": 0.2})
    assert RandomSet({i} for i in range(4)).hits({1}) == 0.25
    assert RandomSet(pd.Series([{10}, {2, 10}], ["a", "b"]), pd.Series({"b": 3, "a": 1})).hits({2}) == 0.75


@pytest.mark.parametrize("size", [0, 1, 5, 64, 150])
def test_queries_equal_their_definitions(size):
    rng = np.random.default_rng(size)
    S, weights = rng.random((77, size)) < rng.random((77, 1)) ** 4, rng.random(77)
    Q = np.r_[S[:9], rng.random((20, size)) < rng.random((20, 1))]
    random_set, shares, shared = RandomSet(S, weights), weights / weights.sum(), Q @ S.T.astype(int)
    within, contains = shared == S.sum(axis=1), shared == Q.sum(axis=1)[:, None]
    assert_allclose(random_set.within(Q), within @ shares)
    assert_allclose(random_set.contains(Q), contains @ shares)
    assert_allclose(random_set.equals(Q), (within & contains) @ shares)
    assert_allclose(random_set.hits(Q), (shared > 0) @ shares)
    assert_allclose(random_set.distribution(), shares @ S)


def test_sugenos_measure():
    g = SugenoMeasure(pd.Series([0.2, 0.3, 0.1], list("abc")))
    assert (g.lam, g({"a", "b"})) == pytest.approx((3.1090998855, 0.6865459931), abs=1e-9)


@pytest.mark.parametrize(
    "densities",
    [[0.2, 0.3, 0.1], [0.5, 0.25, 0.25], [0.9, 0.8, 0.7], [1, 0.5, 0], [1e-9] * 3, [0.5, 0.5, 1e-12]],
)
def test_sugenos_rule_holds_for_disjoint_sets(densities):
    values = (g := SugenoMeasure(densities))(subsets(3))
    assert is_measure(values)
    assert_allclose(values[[1, 2, 4]], densities, rtol=1e-12)
    for a, b in (1, 2), (3, 4), (5, 2):
        assert values[a | b] == pytest.approx(values[a] + values[b] + g.lam * values[a] * values[b])


def test_a_universe_needs_an_order():
    for universe in 2, {"a", "b"}:
        with pytest.raises(TypeError, match="in order"):
            RandomSet([[1, 0]], universe=universe)


def test_what_is_no_measure():
    assert not is_measure([0.1, 0.5, 0.5, 1])
    assert not is_measure([0, 0.5, 0.5, 0.9])
    assert not is_measure([0, 0.2, 0.2, 0.4, 0.5, 0.6, 0.3, 1])
    with pytest.raises(fastci.LimitError, match="limit of 22"):
        subsets(23)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: possibility([1, 2], {0}), "distribution must lie"),
        (lambda: possibility([1, 0], {2}), "2, which is not in the universe"),
        (lambda: possibility(pd.Series([1, 0], ["a", "a"]), {"a"}), "must differ"),
        (lambda: possibility([1, 0], [1]), "do not fit"),
        (lambda: possibility(Triangle(0, 1, 2), (2, 1)), "low at most high"),
        (lambda: from_intervals([(0, 1), (2, 1)]), r"row 1 is \[2.0, 1.0\]"),
        (lambda: from_intervals([(0, math.nan)]), "row 0 is"),
        (lambda: from_intervals([(math.inf, math.inf)]), "row 0 is"),
        (lambda: RandomSet([]), "empty"),
        (lambda: RandomSet([[0.5]]), "only 0 and 1"),
        (lambda: RandomSet([[1]], [0]), "not all be 0"),
        (lambda: RandomSet([[1]], [1, 1]), "do not fit"),
        (lambda: RandomSet([[1, 0]], universe="aa"), "must differ"),
        (lambda: RandomSet([{1}], universe=[2]), "not in the universe"),
        (lambda: RandomSet([[1]]).hits([0.5]), "only 0 and 1"),
        (lambda: SugenoMeasure([0.5, 0]), "no measure"),
        (lambda: SugenoMeasure([]), "no measure"),
        (lambda: is_measure([0, 0.5, 1]), "power of 2"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
