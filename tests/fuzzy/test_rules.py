import functools
import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from fastci import LimitError
from fastci.fuzzy import Constant, Gaussian, System, Trapezoid, Triangle, Variable
from fastci.fuzzy._rules import Parser
from tests.fuzzy.reference import (
    AGGREGATIONS,
    T_CONORMS,
    T_NORMS,
    defuzzified,
    degree,
    midpoints,
    output_set,
    partition,
)

DIAL = Variable((0, 1), {"on": Triangle(0, 1, 1)})
LEVEL = Variable((0, 10), {"low": Triangle(0, 2, 6), "high": Triangle(3, 9, 10)})
X = np.r_[np.random.default_rng(0).random((40, 3)), list(itertools.product([0, 0.25, 1], repeat=3))]
A, B, C = X.T


def system_of(*rules, **options):
    return System(dict.fromkeys("abc", DIAL), {"y": LEVEL, "z": LEVEL}, rules, **options)


def truth(premise, **options):
    return system_of(f"if {premise} then y is low", **options).explain(X).rules[:, 0]


@pytest.mark.parametrize(
    ("premise", "expected"),
    [
        ("a is on or b is on and c is on", np.maximum(A, np.minimum(B, C))),
        ("(a is on or b is on) and c is on", np.minimum(np.maximum(A, B), C)),
        ("not a is on and b is on", np.minimum(1 - A, B)),
        ("NOT(a IS on AND ((b is on)))", 1 - np.minimum(A, B)),
        ("a is not very on", 1 - A**2),
        ("a is very not on", (1 - A) ** 2),
        ("somewhat a is not on", np.sqrt(1 - A)),
        ("a is more or less on or b is very very on", np.maximum(np.sqrt(A), B**4)),
        ("a is power(1.7) on", A**1.7),
        ("a is extremely on", np.where(A <= 0.5, 2 * A**2, 1 - 2 * (1 - A) ** 2)),
        ("a is seldom extremely on", A),
        ("a is any and b is on or c is not any", B),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_premises(premise, expected):
    assert_allclose(truth(premise), expected, atol=1e-14)


@pytest.mark.parametrize(("t_norm", "t_conorm"), list(zip(T_NORMS, T_CONORMS)))
def test_norms_match_their_formulas(t_norm, t_conorm):
    both, either = T_NORMS[t_norm], T_CONORMS[t_conorm]
    found = truth("a is on and b is on and c is on or b is not on", conjunction=t_norm, disjunction=t_conorm)
    assert_allclose(found, either(both(both(A, B), C), 1 - B), atol=1e-14)


@pytest.mark.parametrize(
    ("t_norm", "expected"),
    [("min", [0.6, 0.6]), ("product", [0.54, 0.36]), ("lukasiewicz", [0.5, 0.2]), ("drastic", [0, 0])],
)
def test_the_houses_of_example_15_2(t_norm, expected):
    system = system_of("if a is on and b is on then y is high", conjunction=t_norm)
    assert_allclose(system.explain([[0.9, 0.6, 0], [0.6, 0.6, 0]]).rules[:, 0], expected)


def _joined(word, combine, parts):
    return f"({f' {word} '.join(text for text, _ in parts)})", functools.reduce(
        combine, [v for _, v in parts]
    )


formulas = st.recursive(
    st.sampled_from([("a is on", A), ("b is on", B), ("c is not on", 1 - C)]),
    lambda inner: st.one_of(
        inner.map(lambda part: (f"not {part[0]}", 1 - part[1])),
        st.lists(inner, min_size=1, max_size=5).map(functools.partial(_joined, "and", np.multiply)),
        st.lists(inner, min_size=1, max_size=5).map(functools.partial(_joined, "or", np.maximum)),
    ),
    max_leaves=12,
)


@given(st.lists(st.tuples(formulas, st.sampled_from([1, 0.5, 0])), min_size=1, max_size=4))
def test_any_rules_weigh_their_conclusions(rules):
    y = Variable((0, 1), {"0": Constant(1), "1": Constant(10)}, default=0)
    texts = [f"if {text} then y is {i % 2} with {weight}" for i, ((text, _), weight) in enumerate(rules)]
    system = System(
        dict.fromkeys("abc", DIAL), {"y": y}, texts, conjunction="product", defuzzifier="weighted_sum"
    )
    strengths = np.transpose([values * weight for (_, values), weight in rules])
    assert_allclose(system.explain(X).rules, strengths, atol=1e-14)
    assert_allclose(system.evaluate(X)[:, 0], strengths @ np.resize([1, 10], len(rules)), atol=1e-13)


@pytest.mark.parametrize("resolution", [None, 20_000])
def test_hedges_in_conclusions_act_on_the_set_or_on_the_strength(resolution):
    rules = "if a is on then y is not low, very (z is high)", "if b is on then y is high and z is very low"
    y, (low, high), rows = midpoints(0, 10, 20_000), LEVEL.terms.values(), X[:8]
    low, high = degree(low, y), degree(high, y)
    sets = [[(min(a, 1), 1 - low, b, high), (a * a, high, b, low**2)] for a, b, _ in rows]
    degrees = [[np.maximum(np.minimum(p, f), np.minimum(q, g)) for p, f, q, g in row] for row in sets]
    expected = [[defuzzified(y, each, "centroid") for each in row] for row in degrees]
    assert_allclose(system_of(*rules, resolution=resolution).evaluate(rows), expected, atol=1e-6)


@pytest.mark.parametrize("resolution", [None, 20_000])
@pytest.mark.parametrize("aggregation", ["max", "sum", "bounded_sum", "algebraic_sum"])
@pytest.mark.parametrize("implication", ["min", "product"])
def test_rules_that_share_a_conclusion_all_count(implication, aggregation, resolution):
    rules = "if a is on then y is low", "if b is on then y is low", "if c is on then y is high"
    norms, y = {"implication": implication, "aggregation": aggregation}, midpoints(0, 10, 20_000)
    terms = [LEVEL.terms[name] for name in ("low", "low", "high")]
    expected = [defuzzified(y, output_set(terms, row, y, **norms), "centroid") for row in X[:8]]
    system = system_of(*rules, resolution=resolution, **norms)
    assert_allclose(system.evaluate(X[:8]), np.c_[expected, np.full(8, np.nan)], atol=1e-6)
    explained = system.explain(X).terms
    assert_allclose(explained["y"], np.c_[AGGREGATIONS[aggregation](A, B), C])
    assert not explained["z"].any()


@pytest.mark.parametrize(
    "terms",
    [
        partition(np.linspace(0, 1, 9)),
        dict(reversed(partition([0.1, 0.15, 0.3, 0.5, 0.55, 0.6, 0.7, 0.9]).items())),
        {f"t{i}": Trapezoid(i / 8, i / 8, (i + 1) / 8, (i + 1) / 8) for i in range(8)},
        {f"t{i}": Triangle((i - 2) / 8, i / 8, (i + 2) / 8) for i in range(8)},
        {f"t{i}": Gaussian(i / 8, 0.1) for i in range(8)},
    ],
    ids=["even", "reversed", "touching", "overlapping", "gaussian"],
)
@pytest.mark.parametrize(("conjunction", "aggregation"), [("min", "max"), ("product", "sum")])
def test_large_tables_with_holes_repeats_and_other_rules(terms, conjunction, aggregation):
    rng, both = np.random.default_rng(1), T_NORMS[conjunction]
    cells = list(itertools.product(terms, repeat=3))
    rules = ["if a is t1 or c is not t2 then y is 0 with 0.25", "if b is t3 then y is 1"]
    heights = np.zeros((5, len(X)))
    heights[:2] = np.maximum(degree(terms["t1"], A), 1 - degree(terms["t2"], C)) / 4, degree(terms["t3"], B)
    for pick in rng.integers(len(cells), size=len(cells)):
        parts, value, weight = list(zip("abc", cells[pick], X.T)), rng.integers(5), rng.choice([1, 1, 0.3])
        premise = " and ".join(f"{parts[i][0]} is {parts[i][1]}" for i in rng.permutation(3))
        rules.append(f"if {premise} then y is {value} with {weight}")
        strength = weight * functools.reduce(both, [degree(terms[term], x) for _, term, x in parts])
        heights[value] = AGGREGATIONS[aggregation](heights[value], strength)
    y = Variable((0, 1), {str(i): Constant(10**i) for i in range(5)}, default=0)
    options = {"conjunction": conjunction, "aggregation": aggregation, "defuzzifier": "weighted_sum"}
    system = System(
        dict.fromkeys("abc", Variable((0, 1), terms)), {"y": y}, rules, merge_equal=True, **options
    )
    assert_allclose(system.evaluate(X)[:, 0], 10 ** np.arange(5) @ heights, rtol=1e-12, atol=1e-11)
    assert [system(*row) for row in X] == system.evaluate(X)[:, 0].tolist()


@pytest.mark.parametrize(
    ("premise", "expected"),
    [
        ("wind speed is very high", 0.1),
        ("wind speed is very 'high'", 0.04),
        ("wind speed is very very high", 0.01),
        ("wind speed is very and wind speed is high", 0.2),
        ("wind speed is not very", 0.7),
        ("\"wind speed\" is 'it''s (odd)'", 0.4),
        ("wind is high", 0.2),
    ],
)
def test_names_may_be_several_words_or_keywords(premise, expected):
    degrees = {"very high": 0.1, "high": 0.2, "very": 0.3, "it's (odd)": 0.4}
    wind = Variable((0, 1), {name: Triangle(0, 1 / value, 10) for name, value in degrees.items()})
    system = System({"wind": wind, "wind speed": wind}, {"y": LEVEL}, [f"if {premise} then y is low"])
    assert system.explain([[1, 1]]).rules[0, 0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("", "expected 'if', got the end"),
        ("if d is on then y is low", r"expected an input \('a', 'b', 'c'\), got 'd'"),
        ("if z is on then y is low", "expected a term of 'z'"),
        ("if a is on then y is any", "expected a term of 'y'"),
        ("if a is On then y is low", r"expected a term of 'a' \('on'\), got 'On'"),
        ("if a on then y is low", "expected 'is'"),
        ("if (a is on then y is low", r"expected '\)'"),
        ("if a is on and then y is low", "expected an input"),
        ("if a is on", "expected 'then'"),
        ("if a is on then b is on", "expected an output"),
        ("if a is on then y is low or z is low", "expected the end of the rule, got 'or'"),
        ("if a is on then y is low with 2", "weight from 0 to 1"),
        ("if a is on then y is low with nan", "weight from 0 to 1"),
        ("if a is power(0) on then y is low", "positive exponent"),
    ],
)
def test_faulty_rules_are_named(rule, message):
    with pytest.raises(ValueError, match=rf"rules\[1\].*{message}"):
        system_of("if a is on then y is low", rule)


WORDS = ["a is on", "y is low", "not", "very", "more", "or", "and", "then", "with", "power", *"a(),'1"]


@given(st.lists(st.sampled_from(WORDS)))
def test_any_text_is_read_or_refused(words):
    try:
        system = system_of(" ".join(["if", *words]))
    except ValueError:
        return
    assert system.evaluate(X).shape == (len(X), 2)


def test_nesting_is_limited_and_length_is_not():
    assert_allclose(truth(("not (a is on or " + "b is on and " * 100) * 50 + "c is on" + ")" * 50)[A == 1], 0)
    with pytest.raises(LimitError, match="limit of 50"):
        truth("(" * 100_000)
    assert_allclose(truth(" and ".join(["a is on"] * 5000)), A)
    assert_allclose(truth("not " * 5000 + "a is on"), A, atol=1e-15)


def test_a_repeated_statement_may_begin_a_longer_one():
    low, high = Triangle(0, 0, 4), Triangle(0, 4, 4)
    x = Variable((0, 4), {"low": low, "low and rising": high, "very": high, "fast": low})
    premises = ["x is low", "x is low and rising", "x is very", "x is very fast", "x is fast"] * 2
    system = System({"x": x}, {"y": x}, [f"if {premise} then y is fast" for premise in premises])
    assert system.explain([[1]]).rules.tolist() == [[0.75, 0.25, 0.25, 0.5625, 0.75] * 2]


def outcome(parser, text):
    try:
        return parser.parse(text)
    except ValueError as error:
        return str(error)


def test_a_rule_is_read_alike_after_any_others():
    names = ["p", "p and", "q", "very", "'r", "s'", "q then"]
    v = Variable((0, 1), dict.fromkeys([*names, "t", "u"], Triangle(0, 1, 1)))
    statements = [f"a is {name}" for name in (*names, "t", "not t", "any")] + ["y is u"]
    endings = ["y is t", "y is u, y is t with 0.5", "y is q then", "y is t then y is t", "y", ""]
    new = functools.partial(Parser, {"a": v}, {"y": v}, chained=True)
    used = new()
    for one, word, other, ending in itertools.product(statements, ("and", "or"), statements, endings):
        for text in (
            f"if {one} {word} {other} then {ending}",
            f"if {one} then {ending}",
            f"in {one} then y is t",
        ):
            assert outcome(used, text) == outcome(new(), text)
