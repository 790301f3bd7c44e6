"""Monotone sets, formulas and users' functions as terms."""

import pickle
from math import inf, nan

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fastci
from fastci import fuzzy
from fastci.fuzzy import Constant, Formula, Function, Linear, Output, System, Trapezoid, Triangle, Variable
from fastci.fuzzy._kernels.arithmetic import ARITIES
from tests.fuzzy.reference import degree, dials, midpoints
from tests.fuzzy.test_export import on_rows
from tests.fuzzy.test_rules import DIAL, A, B, C, X

MEAN = {"defuzzifier": "weighted_average"}
MONOTONE = [
    Triangle(2, 10, 10),
    Triangle(-inf, 1, 7),
    Trapezoid(1, 4, inf, inf),
    fuzzy.SShape(1, 8),
    fuzzy.ZShape(2, 9),
    fuzzy.Sigmoid(5, -2),
    fuzzy.Concave(3, 7),
    fuzzy.Concave(7, 3),
    fuzzy.Arc(1, 6),
    fuzzy.Arc(8, 2),
    fuzzy.Piecewise([(0, 0), (1, 0), (2, 0.5), (4, 0.5), (7, 1), (9, 1)]),
    fuzzy.Piecewise([(1, 1), (2, 0.3), (6, 0)]),
    fuzzy.Scaled(fuzzy.SShape(1, 8), 0.95),
]


@pytest.mark.parametrize("term", MONOTONE, ids=repr)
def test_tsukamoto_finds_the_point_whose_degree_is_the_strength(term):
    strengths = np.c_[[0.01, 0.2, 0.5, 0.7, 0.94]]
    system = dials([term], (0, 10), **MEAN)
    assert_allclose(degree(term, system.evaluate(strengths)), strengths, atol=1e-12)
    assert np.isnan(system(0))


def test_tsukamoto_weighs_each_rules_own_point():
    system = dials(
        [Triangle(0, 10, 10), Triangle(0, 10, 10), Triangle(0, 0, 4), Constant(3)], (0, 10), **MEAN
    )
    H = np.c_[X, X[::-1, 0]][:40]
    assert_allclose(
        system.evaluate(H)[:, 0], np.average(H * [10, 10, -4, 0] + [0, 0, 4, 3], axis=1, weights=H)
    )
    assert system.replace(merge_equal=True)(0.2, 0.5, 0, 0) == pytest.approx(5)


def test_a_strength_above_a_sets_height_gives_its_top():
    terms = [fuzzy.Scaled(Triangle(0, 10, 10), 0.5), fuzzy.Piecewise([(2, 0.2), (4, 0.6)])]
    assert_allclose(dials(terms, (0, 10), **MEAN).evaluate([[0.9, 0], [0, 0.9], [0, 0.1]]), [[10], [4], [2]])


@pytest.mark.parametrize(
    "term", [Triangle(1, 2, 3), fuzzy.Gaussian(0, 1), fuzzy.Piecewise([(0, 1)])], ids=repr
)
def test_tsukamoto_needs_monotone_sets(term):
    with pytest.raises(ValueError, match="only rise or only fall"):
        dials([term], (0, 10), **MEAN)


def computing(*texts):
    free = Variable((0, 1), {}, clip=False)
    outputs = {f"y{i}": Variable((0, 1), {"f": Formula(text)}) for i, text in enumerate(texts)}
    return System({"a": free, "b": free}, outputs, [f"if a is any then {y} is f" for y in outputs], **MEAN)


NUMPY_NAMES = {"gt": "greater", "ge": "greater_equal", "eq": "equal", "neq": "not_equal", "le": "less_equal"}
NUMPY_NAMES |= {"lt": "less", "min": "minimum", "max": "maximum", "pow": "power"}
NUMPY_NAMES |= {f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "tan2")}
FUNCTIONS = [name for name in ARITIES if name.isidentifier() and name not in ("and", "or")]
VALUES = [-inf, -1e30, -2.5, -1, -0.3, 0, 0.5, 1, 1.5, 7, 1e30, inf]
PAIRS = np.array([(a, b) for a in VALUES for b in VALUES])


def call_of(name):
    return f"{name}({'a' if ARITIES[name] == 1 else 'a, b'})"


@pytest.mark.parametrize("name", FUNCTIONS)
def test_functions_match_numpy(name):
    rows = PAIRS[abs(PAIRS[:, 0]) != 1e30] if name in ("sin", "cos", "tan") else PAIRS
    with np.errstate(all="ignore"):
        expected = getattr(np, NUMPY_NAMES.get(name, name))(*rows.T[: ARITIES[name]])
    assert_allclose(computing(call_of(name)).evaluate(rows)[:, 0], expected, rtol=1e-14)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 + a * b - 4 / a / 2", 6),
        ("a - b - 1", -2),
        ("-a^2", -4),
        ("(-a)^b", -8),
        ("a^b^a", 512),
        ("a ** -1", 0.5),
        ("-7 % b", 2),
        ("a and 0 or b", 1),
        ("!a + !0 * ~b", -3),
        ("1.5e1 + .5 + 2. * pi / pi()", 17.5),
        ("'a' * \"b\"", 6),
        ("fabs(a - b)", 1),
    ],
)
def test_operators_and_their_order(text, expected):
    assert computing(text)(2, 3) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ("", ValueError, "expected a number, a name or a bracket, got the end"),
        ("a b", ValueError, "expected an operator, got 'b'"),
        ("(a", ValueError, r"expected '\)'"),
        ("pow(a)", ValueError, "expected ','"),
        ("print(a)", ValueError, "no function 'print'"),
        ("c + 1", ValueError, "names 'c', which is not an input or an output"),
        ("y0 + 1", ValueError, "formulas depend on each other in a cycle"),
        ("(" * 1000, fastci.LimitError, "limit of 50"),
        ("-" * 1000, fastci.LimitError, "limit of 50"),
        ("a" + "^a" * 1000, fastci.LimitError, "limit of 50"),
        ("a+" * 10**5, fastci.LimitError, "100,000 characters"),
        (3, TypeError, "must be a string"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_faulty_formulas_are_named(text, error, message):
    with pytest.raises(error, match=message):
        computing(text)


@given(st.lists(st.sampled_from([*"ab2()+-*/,!'", "max", "abs", "and", "pi"]), max_size=12))
def test_any_formula_is_read_or_refused(tokens):
    try:
        system = computing(" ".join(tokens))
    except ValueError:
        return
    assert system.evaluate(PAIRS).shape == (len(PAIRS), 1)


def test_a_formula_may_be_long_and_may_name_a_later_output():
    assert computing("y1 * 2", "+".join("a" * 20_000))(0.5, 0) == (20_000, 10_000)


def test_a_constant_does_not_hide_a_variable_of_its_name():
    def system(text):
        y = Variable((0, 9), {"f": Formula(text)})
        return System({"pi": DIAL}, {"y": y}, ["if pi is any then y is f"], **MEAN)

    assert system("'pi' * pi()")(0.5) == np.pi / 2
    with pytest.raises(ValueError, match="names pi, a variable and a constant"):
        system("2 * pi")


def test_a_formula_counts_only_where_its_rules_fire():
    y = Variable((0, 1), {"log": Formula("log(a - 0.5)"), "line": Linear([0, 2, 0], 1)}, default=-9)
    rules = ["if c is on then y is log", "if b is on then y is line"]
    system = System(dict.fromkeys("abc", DIAL), {"y": y}, rules, **MEAN)
    assert_allclose(system.evaluate([[0, 1, 0], [1, 1, 1], [0, 1, 1]])[:, 0], [3, (3 - np.log(2)) / 2, -9])


def test_formulas_as_membership_functions():
    a = Variable((0, 1), {"near b": Formula("1 - 4 * abs(x - b)"), "root": Formula("3 * sqrt(x - 0.5)")})
    y = Variable((0, 4), {"arch": Formula("x * (3 - x) / 2")})
    rules = ["if a is near b then y is arch", "if a is root then y is very arch"]
    system = System({"a": a, "b": DIAL, "c": DIAL}, {"y": y}, rules, resolution=40)
    near, root = np.maximum(1 - 4 * abs(A - B), 0), np.minimum(3 * np.sqrt(np.maximum(A - 0.5, 0)), 1)
    assert_allclose(system.explain(X).rules, np.c_[near, root], atol=1e-15)
    points = midpoints(0, 4, 40)
    arch = np.clip(points * (3 - points) / 2, 0, 1)
    assert_allclose(y.terms["arch"](points), arch)
    degrees = np.maximum(np.minimum(near[:, None], arch), np.minimum(root[:, None], arch**2))
    fired = degrees.any(axis=1)
    assert_allclose(system.evaluate(X[fired])[:, 0], degrees[fired] @ points / degrees[fired].sum(axis=1))
    with pytest.raises(ValueError, match="give a resolution"):
        system.replace(resolution=None)


@numba.njit
def spoiling(x):
    if x[2] == 0:
        raise ArithmeticError("c is 0")
    value = x[0] * x[1] + np.ones(len(x)).sum()
    x[:] = nan
    return value


def calling(premise="c is on"):
    y = Output((0, 9), {"f": Function(spoiling), "a": Formula("a")}, default=0, defuzzifier="weighted_sum")
    return System(
        dict.fromkeys("abc", DIAL), {"y": y}, [f"if {premise} then y is f", "if b is on then y is a"]
    )


def test_a_function_gets_a_copy_of_each_row_in_which_it_fires():
    system, expected = calling(), np.c_[C * (A * B + 3) + B * A]
    assert_allclose(found := system.evaluate(X), expected)
    assert_array_equal(on_rows(system.as_kernel(), X), found)
    assert [system(*row) for row in X] == found[:, 0].tolist()
    assert_array_equal(pickle.loads(pickle.dumps(system)).evaluate(X), found)


def test_a_functions_error_comes_out_as_itself():
    system = calling("c is any")
    for call in lambda: system.evaluate(X), lambda: system(1, 1, 0):
        with pytest.raises(ArithmeticError, match="c is 0"):
            call()
    assert np.isnan(system(nan, 1, 0))


def test_a_function_is_not_saved(tmp_path):
    with pytest.raises(TypeError, match="Function"):
        fastci.save(calling(), tmp_path / "system.npz")


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: Function(sum), TypeError, "under fastci.jit or numba.njit"),
        (lambda: Function(numba.njit(lambda x: x)), TypeError, "must return one real number"),
        (lambda: Function(numba.njit(lambda x, y: 1.0)), TypeError, r"function\(x\)"),
        (lambda: dials([Function(spoiling)], (0, 1)), ValueError, "weighted_average"),
        (lambda: Formula("x + b")(1), ValueError, "names 'b'"),
    ],
)
def test_bad_functions_are_named(make, error, message):
    with pytest.raises(error, match=message):
        make()
