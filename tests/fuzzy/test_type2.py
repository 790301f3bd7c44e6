"""Interval type-2 systems, against a search over all corners of the strengths."""

import itertools

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fastci
from benchmarks.fuzzy.type2 import CONTROLLER, type2_system
from benchmarks.peers.fuzzy.type2 import ferrifuzz_system
from fastci import fuzzy
from fastci.fuzzy import Constant, Gaussian, Linear, Scaled, System, Triangle, Type2System, Variable
from fastci.fuzzy.generalized import IntervalValued
from tests.fuzzy import reference

CELLS = 8
Y = (np.arange(CELLS) + 0.5) * 10 / CELLS


def blurred(peak, width=4.0):
    return IntervalValued(
        Scaled(Triangle(peak - width / 2, peak, peak + width / 2), 0.8),
        Triangle(peak - width, peak, peak + width),
    )


TERMS = {"p": blurred(1), "q": blurred(4), "r": blurred(8, 3), "s": Triangle(3, 6, 9)}
SETS = Variable((0, 10), TERMS, default=-1)
LINES = Variable(
    (0, 10),
    {"p": Linear([1, -2], 3), "q": Constant(4), "r": Linear([-1, 0.5]), "s": fuzzy.Singleton(7)},
    default=-1,
)
HEDGE, TERM = st.sampled_from(["", "", "not", "very"]), st.sampled_from(list(TERMS))
RULE = st.tuples(
    HEDGE, TERM, st.sampled_from(["and", "or"]), TERM, HEDGE, HEDGE, TERM, st.sampled_from([1, 0.5])
)


def bounds(term, x, hedge=""):
    pair = (term.lower, term.upper) if isinstance(term, IntervalValued) else (term, term)
    return under(hedge, [reference.degree(each, x) for each in pair])


def under(hedge, pair):
    return np.sort(reference.HEDGES[hedge](np.array(pair)), axis=0)


def extremes(left, right, weights):
    """A weighted mean is monotone in each weight, so its extremes lie at corners."""
    corners = np.array([each for each in itertools.product(*weights) if sum(each) > 0])
    if not len(corners):
        return -1, -1
    return (corners @ left / corners.sum(1)).min(), (corners @ right / corners.sum(1)).max()


def expected(system, rules, row):
    firing, concluded = [], []
    for hedge, first, word, second, outer, inner, term, weight in rules:
        join = (
            reference.t_norm(system.conjunction) if word == "and" else reference.t_conorm(system.disjunction)
        )
        firing.append(
            under(outer, weight * join(bounds(TERMS[first], row[0], hedge), bounds(TERMS[second], row[1])))
        )
        concluded.append((system.outputs["y"].terms[term], inner))
    if system.outputs["y"] == LINES:
        lines = {"Linear": lambda t: row @ t.coefficients + t.intercept}
        left = right = [lines.get(type(t).__name__, lambda t: t.value)(t) for t, _ in concluded]
    elif system.reduction == "center_of_sets":
        left, right = zip(*(extremes(Y, Y, bounds(term, Y, hedge).T) for term, hedge in concluded))
    else:
        imply, total = reference.t_norm(system.implication), np.zeros((2, CELLS))
        for pair, (term, hedge) in zip(firing, concluded):
            total = reference.t_conorm(system.aggregation)(
                total, imply(pair[:, None], bounds(term, Y, hedge))
            )
        left, right, firing = Y, Y, total.T
    if system.reduction == "nie_tan":
        firing = np.mean(firing, axis=1, keepdims=True)
    return extremes(left, right, firing)


@pytest.mark.parametrize(
    ("output", "options"),
    [
        (SETS, {}),
        (SETS, {"reduction": "centroid"}),
        (
            SETS,
            {
                "reduction": "centroid",
                "conjunction": "product",
                "implication": "product",
                "aggregation": "sum",
            },
        ),
        (SETS, {"reduction": "centroid", "aggregation": "sum"}),
        (SETS, {"reduction": "centroid", "implication": "product", "aggregation": "bounded_sum"}),
        (SETS, {"reduction": "nie_tan", "disjunction": "algebraic_sum"}),
        (LINES, {"conjunction": "product"}),
        (LINES, {"reduction": "nie_tan"}),
    ],
)
@given(rules=st.lists(RULE, min_size=1, max_size=6), seed=st.integers(0, 99))
def test_an_interval_spans_all_choices_of_strengths(output, options, rules, seed):
    if output is LINES:
        rules = [(*rule[:5], "", *rule[6:]) for rule in rules]
    texts = ["if a is {} {} {} b is {} then {} y is {} {} with {}".format(*rule) for rule in rules]
    system = Type2System({"a": SETS, "b": SETS}, {"y": output}, texts, resolution=CELLS, **options)
    X = np.random.default_rng(seed).uniform(-1, 11, (4, 2))
    ends = system.intervals(X)[:, 0]
    assert_allclose(ends, [expected(system, rules, row) for row in X.clip(0, 10)], rtol=0, atol=1e-9)
    assert_array_equal(system.evaluate(X)[:, 0], ends.mean(axis=1))
    assert [system(*row) for row in X] == ends.mean(axis=1).tolist()


def test_strengths_of_all_magnitudes_reach_the_extremes():
    """Far from a Gaussian's mean, one weight may be below the rounding of another."""
    peaks, values = np.linspace(0, 10, 6), [3, 0.1, 9, 2, 7, 0.7]
    terms = {f"t{i}": IntervalValued(Gaussian(p, 0.1), Gaussian(p, 0.8)) for i, p in enumerate(peaks)}
    y = Variable((0, 9), {f"t{i}": Constant(value) for i, value in enumerate(values)})
    system = Type2System(
        {"x": Variable((0, 10), terms)}, {"y": y}, [f"if x is {t} then y is {t}" for t in terms]
    )
    x = np.linspace(0, 10, 301)
    wanted = [extremes(values, values, [bounds(term, point) for term in terms.values()]) for point in x]
    assert_allclose(system.intervals({"x": x})["y"], wanted, rtol=0, atol=1e-10)


@pytest.mark.parametrize("reduction", ["centroid", "nie_tan"])
def test_ordinary_terms_give_an_ordinary_system(reduction):
    plain, X = CONTROLLER.system().replace(resolution=200), CONTROLLER.rows(50)
    ends = Type2System(plain.inputs, plain.outputs, plain.rules, reduction=reduction).intervals(X)
    assert_allclose(ends[:, 0], np.tile(plain.evaluate(X), 2), rtol=0, atol=1e-12)


@pytest.mark.parametrize(("reduction", "method"), [("center_of_sets", "cos"), ("centroid", "km")])
def test_ferrifuzz_agrees(reduction, method):
    pytest.importorskip("ferrifuzz")
    peer, X = ferrifuzz_system(method, 20_000), CONTROLLER.rows(10)
    theirs = [peer.compute_interval({"x0": a, "x1": b})["y"] for a, b in X]
    ours = type2_system(reduction=reduction, resolution=2000).intervals(X)[:, 0]
    assert_allclose(ours, theirs, rtol=0, atol=2e-4)


def test_outputs_rasters_nan_and_explanations():
    rules = ["if a is p and b is not q then y is p, z is q", "if a is q then y is p with 0.5"]
    system = Type2System({"a": SETS, "b": SETS}, {"y": SETS, "z": LINES, "unused": SETS}, rules)
    ends = system.intervals({"a": [[2], [9], [np.nan]], "b": [5, 5]})
    assert {name: each.shape for name, each in ends.items()} == dict.fromkeys(system.outputs, (3, 2, 2))
    assert_array_equal(ends["z"][:, 0], [[4, 4], [-1, -1], [np.nan] * 2])
    assert system(2, 5)[1:] == (4, -1)
    lower, upper = system.explain([[2, 5]])
    assert_allclose([lower.rules, upper.rules], [[[0.25, 0]], [[0.6, 0.25]]])
    assert_allclose(upper.terms["y"], [[0.85, 0, 0, 0]])


def test_a_system_runs_in_a_users_kernel_and_on_any_threads():
    @numba.njit
    def answers(f, X):
        out = np.empty((len(X), 1))
        for i in range(len(X)):
            f(X[i], out[i])
        return out

    system, X = type2_system(), CONTROLLER.rows(30_000)
    with fastci.set_options(threads=3):
        assert_array_equal(answers(system.as_kernel(), X), system.evaluate(X))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"rules": []}, "rules is empty"),
        ({"rules": ["if a is p then y is t"]}, r"rules\[0\].*a term of 'y'"),
        ({"rules": ["if y is p then y is q"]}, "an input"),
        ({"rules": [fuzzy.RuleBlock(["if a is p then y is q"])]}, "must be a string"),
        ({"outputs": {"y": fuzzy.Output((0, 1), TERMS)}}, "use a Variable"),
        ({"outputs": {"y": SETS, "a": SETS}}, "both an input"),
        ({"outputs": {"y": LINES}}, "2 coefficients for 1"),
        ({"outputs": {"y": Variable((0, 1), {"q": Constant(1)})}, "reduction": "centroid"}, "no area"),
        ({"outputs": {"y": Variable((20, 21), TERMS)}}, "is 0 at all"),
        (
            {"outputs": {"y": Variable((0, 9), {"q": Triangle(0, 0, 0.01)})}, "reduction": "centroid"},
            "raise the resolution",
        ),
        ({"inputs": {"a": Variable((0, 1), {"p": IntervalValued([0], [1])})}}, "on the real line"),
        ({"inputs": {"a": LINES}}, "on the real line"),
        ({"implication": "goedel"}, "implication"),
        ({"resolution": 10**9}, "lower the resolution"),
    ],
)
def test_bad_systems_are_refused(changes, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Type2System(
            **{"inputs": {"a": SETS}, "outputs": {"y": SETS}, "rules": ["if a is p then y is q"]} | changes
        )


def test_a_plain_system_points_to_this_one():
    with pytest.raises(ValueError, match="Type2System"):
        System({"a": SETS}, {"y": SETS}, ["if a is p then y is q"])
