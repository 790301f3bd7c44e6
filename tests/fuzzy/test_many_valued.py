"""Formulas, connectives, quantifiers and aggregates."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fastci
from fastci.fuzzy import Gaussian, Trapezoid, Weber, logic

A, B = np.meshgrid(np.arange(17) / 16, np.arange(17) / 16)
T_NORMS = {
    "min": np.minimum,
    "product": np.multiply,
    "lukasiewicz": lambda a, b: np.maximum(a + b - 1, 0),
    "drastic": lambda a, b: np.where(np.maximum(a, b) == 1, np.minimum(a, b), 0),
    "einstein": lambda a, b: a * b / (2 - a - b + a * b),
    Weber(2): lambda a, b: np.maximum((a + b - 1 + 2 * a * b) / 3, 0),
}
# Twice the truth of and, or, -> and <->, where a and b run through 0, 1/2 and 1.
THREE_VALUED = {
    "lukasiewicz": ("000011012", "012112222", "222122012", "210121012"),
    "bochvar": ("010111012", "012111212", "212111012", "210111012"),
    "kleene": ("000011012", "012112222", "222112012", "210111012"),
    "heyting": ("000011012", "012112222", "222022012", "200021012"),
    "reichenbach": ("000011012", "012112222", "222122012", "210121012"),
}


@pytest.mark.parametrize("name", THREE_VALUED)
def test_the_books_three_valued_logics(name):
    for sign, row in zip(["and", "or", "->", "<->"], THREE_VALUED[name]):
        table = logic.truth_table(f"a {sign} b", name)
        assert table[["a", "b"]].to_numpy().tolist() == [[a, b] for a in (0, 0.5, 1) for b in (0, 0.5, 1)]
        assert table.iloc[:, -1].tolist() == [int(digit) / 2 for digit in row]
    assert logic.truth_table("not a", name)["not a"].tolist() == [1, 0.5, 0]


def test_the_books_houses():
    expected = {"min": [0.6, 0.6], "product": [0.54, 0.36], "lukasiewicz": [0.5, 0.2], "drastic": [0, 0]}
    for name, truths in expected.items():
        assert_allclose(logic.conjunction([0.9, 0.6], [0.6, 0.6], name), truths, atol=1e-9)


@pytest.mark.parametrize(("lam", "both", "either"), [(-0.5, 0.18, 0.82), (0, 0.3, 0.7), (2, 0.38, 0.62)])
def test_webers_family(lam, both, either):
    assert logic.conjunction(0.7, 0.6, Weber(lam)) == pytest.approx(both, abs=1e-9)
    assert logic.disjunction(0.3, 0.4, Weber(lam)) == pytest.approx(either, abs=1e-9)


def test_gamma_runs_from_the_product_to_the_algebraic_sum():
    assert_allclose([logic.gamma([0.9, 0.6, 0.3], g) for g in (0, 0.5, 1)], [0.162, 0.3968173383, 0.972])


def test_owa_runs_from_the_maximum_to_the_minimum():
    weights = [1, 0, 0], [0, 0, 1], [0.5, 0.3, 0.2]
    assert_allclose([logic.owa([0.9, 0.6, 0.3], each) for each in weights], [0.9, 0.3, 0.69])


def test_quantifiers():
    fast = Trapezoid(150, 190, math.inf, math.inf)
    assert (logic.forall(fast, (170, 200)), logic.exists(fast, (100, 180))) == (0.5, 0.75)
    assert (logic.forall(fast), logic.exists(fast), logic.forall(fast, (190, math.inf))) == (0, 1, 1)
    assert logic.exists(Gaussian(0, 1), (-1, 2)) == 1
    assert logic.forall(Gaussian(0, 1), (-1, 2)) == pytest.approx(math.exp(-2))
    assert (logic.forall([]), logic.exists([]), logic.forall({"a": 0.5, "b": 1})) == (1, 0, 0.5)


@pytest.mark.parametrize("norm", T_NORMS, ids=str)
def test_connectives_follow_their_definitions(norm):
    plain, c = T_NORMS[norm], np.linspace(0, 1, 4097)
    greatest = (c * (plain(A[..., None], c) <= B[..., None] + 1e-15)).max(axis=2)
    for each in norm, plain:
        assert_allclose(logic.conjunction(A, B, each), plain(A, B), atol=1e-15)
        assert_allclose(logic.disjunction(A, B, logic.dual(each)), 1 - plain(1 - A, 1 - B), atol=1e-15)
        assert_allclose(logic.residuum(A, B, each), greatest, atol=1 / 4000)
        assert_allclose(logic.biimplication(A, B, each), np.minimum(greatest, greatest.T), atol=1 / 4000)
        assert logic.failed_axioms(each) == logic.failed_axioms(logic.dual(each), "tconorm") == {}
        assert_array_equal(logic.residuum([np.nan, 0], [1, np.nan], each), [np.nan, np.nan])


def test_a_norm_that_would_mix_elements_gets_single_numbers():
    assert_array_equal(logic.conjunction(A, B, lambda a, b: np.min([a, b]) + 0 * a), np.minimum(A, B))


def test_implications():
    assert_array_equal(logic.implication(A, B), np.minimum(1 - A + B, 1))
    assert_array_equal(logic.implication(A, B, "goedel"), np.where(A <= B, 1, B))
    assert_array_equal(logic.implication(A, B, "zadeh"), np.maximum(1 - A, np.minimum(A, B)))


def test_norms_match_pyfuzzylite():
    fuzzylite = pytest.importorskip("fuzzylite")
    assert_allclose(logic.conjunction(A, B, "einstein"), fuzzylite.EinsteinProduct().compute(A, B))
    assert_allclose(logic.disjunction(A, B, "einstein"), fuzzylite.EinsteinSum().compute(A, B))


def test_axioms_that_fail_are_named():
    assert set(logic.failed_axioms(max)) == {"neutral"}
    assert "commutative" in logic.failed_axioms(lambda a, b: a * b * b)
    assert "monotone" in logic.failed_axioms(lambda a, b: abs(a + b - 1))
    assert "range" in logic.failed_axioms(lambda a, b: a + b, "tconorm")
    assert set(logic.failed_axioms("drastic", "copula")) == {"2-increasing"}

    def morgenstern(a, b):
        return a * b * (1 + (1 - a) * (1 - b))

    assert logic.failed_axioms(morgenstern, "copula") == {}
    assert set(logic.failed_axioms(morgenstern)) == {"associative"}


def test_infinite_valued_logics():
    values = {"a": A, "b": B}
    assert_array_equal(logic.evaluate("a * b", values), np.maximum(A + B - 1, 0))
    assert_array_equal(logic.evaluate("¬a ⊕ b", values), logic.evaluate("a → b", values))
    assert_array_equal(logic.evaluate("a <-> b", values), 1 - abs(A - B))
    assert_array_equal(logic.evaluate("not a", values, "goedel"), A == 0)
    frame = pd.DataFrame({"a": [0.25, np.nan], "b": [0.5, 0], "note": ["x", "y"]}, [7, 9])
    assert logic.evaluate("a AND b or 0.125", frame).equals(pd.Series([0.25, np.nan], [7, 9]))


@pytest.mark.parametrize(
    ("formula", "bracketed"),
    [
        ("not a and b or c", "((not a) and b) or c"),
        ("a -> b -> c", "a -> (b -> c)"),
        ("a or b -> c <-> a", "((a or b) -> c) <-> a"),
        ("a + b * c & b", "(a + (b * c)) & b"),
    ],
)
def test_precedence(formula, bracketed):
    assert_array_equal(*(logic.truth_table(each, "lukasiewicz", n_levels=5) for each in (formula, bracketed)))


@pytest.mark.parametrize(
    ("formula", "holds_in"),
    [
        ("a or not a", "classical"),
        ("not not a -> a", "classical lukasiewicz"),
        ("(a -> (a -> b)) -> (a -> b)", "classical goedel"),
        ("(a -> b) or (b -> a)", "classical lukasiewicz goedel"),
        ("(a -> b) or (b -> c) or (c -> d)", "classical"),
        ("(a * a -> a * a * a) or (not a * not a * not a -> false) -> b", ""),
        ("true", "classical lukasiewicz goedel"),
    ],
)
def test_tautologies(formula, holds_in):
    names = "classical", "lukasiewicz", "goedel"
    assert [name for name in names if logic.is_tautology(formula, name)] == holds_in.split()


def test_a_tautology_of_three_values_can_fail_between_them():
    assert logic.is_tautology("a * a -> a * a * a", "lukasiewicz", n_levels=3)
    assert not logic.is_tautology("a * a -> a * a * a", "lukasiewicz")


formulas = st.recursive(
    st.sampled_from(["a", "b", "not a"]),
    lambda inner: st.builds(
        "({} {} {})".format, inner, st.sampled_from(["->", "<->", "&", "|", "*", "+"]), inner
    ),
    max_leaves=4,
)


@given(formulas, formulas)
def test_lukasiewicz_tautologies_agree_with_a_fine_table(left, right):
    formula = f"{left} -> {right}"
    assert logic.is_tautology(formula, "lukasiewicz") == logic.is_tautology(
        formula, "lukasiewicz", n_levels=121
    )


@pytest.mark.parametrize("n", [1, 2, 3, 7, 33, 128, 129])
@pytest.mark.parametrize("threads", [1, 2, 5])
def test_aggregates_follow_their_definitions(n, threads):
    rng = np.random.default_rng(n)
    X, weights = rng.random((300_007 // n, n)).round(2), rng.dirichlet(np.ones(n))
    X[3, -1] = np.nan
    with fastci.set_options(threads=threads):
        assert_allclose(logic.owa(X, weights), np.sort(X) @ weights[::-1], rtol=1e-13)
        assert_allclose(logic.gamma(X.T, 0.3, axis=0), X.prod(1) ** 0.7 * (1 - (1 - X).prod(1)) ** 0.3, 1e-11)
        assert_allclose(logic.mean(X), X.mean(axis=1))


def test_gamma_survives_a_product_that_underflows():
    assert logic.gamma([0.1] * 400, 0.9) == pytest.approx(1e-40, rel=1e-10, abs=0)
    assert logic.gamma([1e-200] * 4, 0.9) == pytest.approx(1e-80 * 4e-200**0.9, rel=1e-10, abs=0)


def test_aggregates_keep_labels():
    frame = pd.DataFrame([[0.25, 0.75], [1, 0]], ["x", "y"])
    assert logic.owa(frame, [1, 0]).to_dict() == {"x": 0.75, "y": 1}


def test_limits():
    with pytest.raises(fastci.LimitError, match="valuations"):
        logic.truth_table(" or ".join(f"x{i}" for i in range(25)))
    with pytest.raises(fastci.LimitError, match="nest"):
        logic.evaluate("(" * 5000 + "a", {})
    assert logic.evaluate("not " * 5000 + " -> ".join("a" * 5000), {"a": 1}) == 1


MISTAKES = {
    "expected a name": lambda: logic.evaluate("a and", {"a": 1}),
    "expected a connective": lambda: logic.evaluate("a b", {"a": 1}),
    "has no 'b'": lambda: logic.evaluate("a or b", {"a": 1}),
    "no truth value of the kleene": lambda: logic.evaluate("a", {"a": 0.3}, "kleene"),
    "logic must be": lambda: logic.evaluate("a", {"a": 1}, "fuzzy"),
    "has 3 truth values": lambda: logic.truth_table("a", "kleene", n_levels=4),
    "from 0 to 1, got 1.5": lambda: logic.conjunction(1.5, 1),
    "must return degrees": lambda: logic.conjunction(1, 1, lambda a, b: a + b),
    "from 0 to 1, got 3": lambda: logic.gamma([3, 1], 0.5),
    "sum to 1": lambda: logic.owa([0, 1], [1, 1]),
    "one number for each": lambda: logic.owa([0, 1], [1]),
    "is empty": lambda: logic.mean([]),
    "within must be": lambda: logic.forall(Gaussian(0, 1), (2, 1)),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_mistakes_are_named(message):
    with pytest.raises((ValueError, TypeError), match=message):
        MISTAKES[message]()
