"""Sets whose degrees are elements of a lattice, intervals, pairs or sets."""

import itertools
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

import fastci
from fastci.fuzzy import Gaussian, Scaled, Singleton, Triangle
from fastci.fuzzy.generalized import IntervalValued, Intuitionistic, Lattice, Type2

DIVISORS = [n for n in range(1, 361) if 360 % n == 0]
BY_DIVISION = Lattice(
    [(n, n * p) for n in DIVISORS for p in (2, 3, 5) if 360 % (n * p) == 0], {n: 360 // n for n in DIVISORS}
)


def degrees(*shape):
    return arrays(float, shape, elements=st.floats(0, 1) | st.sampled_from([0, 0.5, 1]))


def test_divisors_meet_in_the_gcd_and_join_in_the_lcm():
    a, b = zip(*itertools.product(DIVISORS, repeat=2))
    assert BY_DIVISION.intersection(a, b) == list(map(math.gcd, a, b))
    assert BY_DIVISION.union(a, b) == list(map(math.lcm, a, b))
    assert BY_DIVISION.complement(np.array(a)) == [360 // n for n in a]
    assert BY_DIVISION.is_subset([2, 9], [4, 9])
    assert not BY_DIVISION.is_subset([2, 9], [4, 10])


def test_the_diamond_and_the_pentagon_are_not_distributive():
    diamond = Lattice([pair for x in "abc" for pair in [(0, x), (x, 1)]])
    pentagon = Lattice([(0, "a"), ("a", "b"), ("b", 1), (0, "c"), ("c", 1)])
    assert [each.is_distributive() for each in (diamond, pentagon, BY_DIVISION)] == [False, False, True]
    with pytest.raises(ValueError, match="no negation"):
        diamond.complement(["a"])


def test_a_lattices_sets_are_matched_by_label():
    chain = Lattice.chain(["low", "middle", "high"])
    a = pd.Series({"x": "low", "y": "high"})
    assert chain.intersection(a, {"y": "middle", "x": "high"}).to_dict() == {"x": "low", "y": "middle"}
    assert chain.union(["middle", "low"], a).to_dict() == {"x": "middle", "y": "high"}
    for other, message in [
        ({"x": "low", "z": "low"}, "labels"),
        (["low"], "2 and 1"),
        (["low", "top"], "'top'"),
    ]:
        with pytest.raises(ValueError, match=message):
            chain.union(a, other)


@pytest.mark.parametrize(
    ("order", "negation", "message"),
    [
        ([], None, "list of pairs"),
        ([(0, 1), (1, 2), (2, 0)], None, "each below the other"),
        ([(0, 1), (0, 2)], None, "1 and 2 have no supremum"),
        ([(0, 2), (1, 2)], None, "0 and 1 have no infimum"),
        ([(0, 1), (0, 2), (1, 3), (1, 4), (2, 3), (2, 4), (3, 5), (4, 5)], None, "3 and 4 have no infimum"),
        ([(0, 1), (1, 2)], {0: 2}, "lacks 1"),
        ([(0, 1), (1, 2)], {0: 1, 1: 2, 2: 0}, "twice"),
        ([(0, 1), (1, 2)], {0: 1, 2: 2}, "reverse"),
        ([(0, 1)], {0: 7}, "7, which is not in"),
        (list(itertools.pairwise(range(600))), None, "512"),
    ],
)
def test_what_is_no_lattice_is_refused(order, negation, message):
    with pytest.raises(ValueError, match=message):
        Lattice(order, negation)


@given(degrees(2, 2, 5))
def test_intervals_are_joined_end_by_end(ends):
    (low, high), (other_low, other_high) = ends = np.sort(ends, axis=1)
    a, b = (IntervalValued(*pair) for pair in ends)
    assert a & b == IntervalValued(np.minimum(low, other_low), np.minimum(high, other_high))
    assert a | b == IntervalValued(np.maximum(low, other_low), np.maximum(high, other_high))
    assert ~a == IntervalValued(1 - high, 1 - low)
    assert_allclose(a.intersection(b, "product").upper, high * other_high)
    assert_allclose(a.union(b, "bounded_sum").lower, np.minimum(low + other_low, 1))


@given(degrees(2, 2, 5))
def test_intuitionistic_sets_are_intervals_in_other_words(ends):
    a, b = (IntervalValued(*pair) for pair in np.sort(ends, axis=1))
    p, q = a.to_intuitionistic(), b.to_intuitionistic()
    assert_allclose(p.hesitance, a.upper - a.lower, atol=1e-15)
    for pairs, intervals in (p & q, a & b), (p | q, a | b), (~p, ~a):
        again = pairs.to_interval_valued()
        assert_allclose([again.lower, again.upper], [intervals.lower, intervals.upper], atol=1e-15)


def test_the_books_hesitance():
    assert Intuitionistic(0.7, 0.2).hesitance == pytest.approx(0.1)


def test_operations_on_terms_agree_with_those_on_their_degrees():
    a = IntervalValued(Triangle(1, 4, 6), Triangle(0, 4, 8))
    b = IntervalValued(Scaled(Gaussian(6, 1), 0.8), Gaussian(6, 2))
    x = np.linspace(-1, 12, 53)
    for terms, sampled in (a & b, a(x) & b(x)), (~a | b, ~a(x) | b(x)):
        assert_allclose([terms.lower(x), terms.upper(x)], [sampled.lower, sampled.upper], atol=1e-14)
    assert_allclose(b.to_intuitionistic().hesitance(x), b.upper(x) - b.lower(x), atol=1e-14)


def test_labels_are_kept_and_stored(tmp_path):
    votes = Intuitionistic({"a": 0.5, "b": 0.1}, {"b": 0.9, "a": 0.25})
    assert votes.hesitance.to_dict() == {"a": 0.25, "b": 0}
    fastci.save(votes, tmp_path / "votes")
    assert fastci.load(tmp_path / "votes") == votes != ~votes


def test_a_set_keeps_its_own_copy():
    given = np.array([[0.25, 0.5]])
    made = IntervalValued(given, 1), Type2(given)
    given[:] = 1
    assert_array_equal([made[0].lower, made[1].grades], [[[0.25, 0.5]]] * 2)


@given(degrees(2, 3, 6))
def test_type_2_operations_follow_the_extension_principle(grades):
    a, b = map(Type2, grades)
    for choose, result in (min, a & b), (max, a | b):
        expected = np.zeros((3, 6))
        for u, v in itertools.product(range(6), repeat=2):
            level = choose(u, v)
            expected[:, level] = np.maximum(expected[:, level], np.minimum(grades[0, :, u], grades[1, :, v]))
        assert_array_equal(result.grades, expected)
    assert ~(a & b) == ~a | ~b
    assert_array_equal(a.intersection(b, "pointwise").grades, grades.min(axis=0))
    assert_array_equal(a.union(b, "pointwise").grades, grades.max(axis=0))
    assert_array_equal(a.complement("pointwise").grades, 1 - grades[0])


def test_cuts_of_normal_type_2_sets_join_as_intervals():
    a = Type2.from_terms([Triangle(0.25, 0.5, 0.75), Triangle(0, 0, 0.5)], 17)
    b = Type2.from_terms([Triangle(0, 0.25, 1), Triangle(0.5, 1, 1)], 17)
    assert a.cut(0.5) == IntervalValued([0.375, 0], [0.625, 0.25])
    assert (a & b).cut(0.5) == a.cut(0.5) & b.cut(0.5)


def test_levels_and_cuts_meet_round_numbers():
    peaks = np.arange(101) / 100
    assert_array_equal(Type2.from_terms(map(Singleton, peaks)).grades, np.eye(101))
    about = Type2.from_terms([Triangle(peak - 0.2, peak, peak + 0.2) for peak in peaks])
    assert about.cut(1) == IntervalValued(peaks, peaks)
    assert_allclose(
        [(half := about.cut(0.5)).lower, half.upper], np.clip([peaks - 0.1, peaks + 0.1], 0, 1), atol=1e-15
    )


def test_type_2_sets_are_matched_by_label(tmp_path):
    a = Type2({"x": [1, 0.5, 0], "y": [0, 0, 1]})
    b = Type2(pd.DataFrame([[1, 0, 0], [0, 1, 0]], ["y", "x"]))
    assert a | b == Type2({"x": [0, 1, 0], "y": [0, 0, 1]})
    assert a.intersection(b, "pointwise") == Type2({"x": [0, 0.5, 0], "y": [0, 0, 0]})
    assert (~a).cut(0.5) == IntervalValued({"x": 0.5, "y": 0}, {"x": 1, "y": 0})
    assert Type2.from_terms({"x": Triangle(0, 0, 1), "y": Singleton(1)}, 3) == a
    fastci.save(a, tmp_path / "a")
    assert fastci.load(tmp_path / "a") == a != b
    with pytest.raises(ValueError, match="labels differ"):
        a & Type2({"x": [0, 0, 1], "z": [0, 0, 1]})


def test_copies_are_equal_and_as_fixed():
    made = BY_DIVISION, Type2([[0, 1]]), IntervalValued([0], [1]), Lattice(np.array([[0, 1]]))
    copies = pickle.loads(pickle.dumps(made))
    assert (copies, hash(copies)) == (made, hash(made))
    assert copies[3] == Lattice([(0, 1)]) != Lattice.chain([0, 1])
    assert not copies[1].grades.flags.writeable
    assert not copies[2].lower.flags.writeable


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: IntervalValued([0.6], [0.5]), "nowhere be above"),
        (lambda: IntervalValued(Gaussian(0, 2), Gaussian(0, 1)), "nowhere be above"),
        (lambda: IntervalValued(Triangle(0, 1, 2), [1]), "both be terms"),
        (lambda: IntervalValued([0, 0], [1, 1, 1]), "one universe"),
        (lambda: IntervalValued([0], [np.nan]), "upper"),
        (lambda: IntervalValued([0], [1])(3), "made of terms"),
        (lambda: IntervalValued([0], [1]) & Intuitionistic([0], [1]), "must be an IntervalValued"),
        (lambda: Intuitionistic([0.6], [0.5]), "more than 1"),
        (lambda: Type2([0.5, 1]), "shape"),
        (lambda: Type2([[0.5, 2]]), "from 0 to 1"),
        (lambda: Type2([[0, 1]]) | Type2([[0, 1, 0]]), "one shape"),
        (lambda: Type2([[0, 0.5]]).cut(1), "no grade"),
        (lambda: Type2.from_terms([]), "terms is empty"),
        (lambda: Type2.from_terms(Triangle(0, 0, 1)), "terms must be a list"),
        (lambda: Lattice.chain({"low", "high"}), "must be a list"),
        (lambda: Lattice.chain("low"), "must be a list"),
        (lambda: Lattice.chain([0, 0, 1]), "all different"),
        (lambda: Lattice([([0], [1])]), "order holds"),
        (lambda: BY_DIVISION.complement({1, 2}), "a must be a list"),
        (lambda: BY_DIVISION.complement(pd.DataFrame([[3, 3]], columns=[1, 2])), r"shape \(1, 2\)"),
        (lambda: BY_DIVISION.complement([[1]]), "a holds"),
    ],
)
def test_bad_sets_are_refused(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()
