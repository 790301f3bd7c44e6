"""Chained rules, rule blocks, and outputs with settings of their own."""

import itertools
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastci
from benchmarks.fuzzy.inference import Controller
from fastci.fuzzy import Constant, Formula, Output, RuleBlock, System, Triangle, Variable
from fastci.fuzzy._kernels import table
from tests.fuzzy.reference import degree
from tests.fuzzy.test_export import on_rows
from tests.fuzzy.test_rules import DIAL, LEVEL, A, B, C, X, system_of

ONE = Variable((0, 1), {"one": Constant(1)}, default=0)
EACH = [f"if {name} is on then y is low" for name in "abc"]


@pytest.mark.parametrize(
    ("aggregation", "expected"),
    [("max", np.maximum(A, B)), ("algebraic_sum", A + B - A * B), ("sum", np.minimum(A + B, 1))],
    ids=["max", "algebraic_sum", "sum"],
)
def test_an_output_in_a_premise_is_its_terms_activation(aggregation, expected):
    rules = ["if y is not low then z is high", *EACH[:2], "if c is on then y is not low"]
    for order in itertools.permutations(rules):
        strengths = system_of(*order, aggregation=aggregation).explain(X).rules
        assert_allclose(strengths[:, order.index(rules[0])], 1 - expected, atol=1e-15)


def test_a_term_that_no_rule_concludes_is_false():
    strengths = system_of("if y is low then z is low", "if y is not low then z is high").explain(X).rules
    assert_array_equal(strengths, np.tile([0, 1], (len(X), 1)))


def test_a_term_may_depend_on_another_of_its_output():
    system = system_of("if y is not low then y is high", EACH[0])
    assert_array_equal(system.evaluate(X), system_of("if a is not on then y is high", EACH[0]).evaluate(X))


def test_a_chain_of_15000_rules_in_any_order():
    steps = Variable((0, 1), {str(i): Constant(i) for i in range(15_001)})
    rules = [f"if y is {i} then y is {i + 1} with 0.9999" for i in range(15_000)] + ["if a is on then y is 0"]
    shuffled = np.random.default_rng(0).permutation(rules).tolist()
    system = System({"a": DIAL}, {"y": steps}, shuffled, defuzzifier="weighted_sum")
    assert system(0.5) == pytest.approx(0.5 * np.arange(15_001) @ 0.9999 ** np.arange(15_001))


def test_scaled_sets_under_a_bounded_sum_are_looked_up_in_a_table():
    system = Controller(2, 10).system().replace(implication="product", aggregation="bounded_sum")
    assert table.fire_table("min", "sum") in system._program.operations


def test_rows_that_take_long_run_one_by_one_and_keep_their_bits(monkeypatch):
    monkeypatch.setattr("fastci.fuzzy._program.WIDE", 32)  # As with AVX-512, on any processor.
    controller = Controller(5, 6, gaussian=True)
    system, rows = controller.system().replace(aggregation="sum"), controller.rows(2)
    assert system._program._width == 1  # Ctrl-C would wait for a whole pass of rows.
    assert system.evaluate(rows)[:, 0].tolist() == [system(*row) for row in rows]


def test_a_table_of_15625_rules_interpolates_its_cells():
    controller = Controller(6, 5, sugeno=True)
    rows, sets = controller.rows(20), [Triangle(*corners) for corners in controller.shapes(5)]
    degrees, cells = (
        np.array([degree(each, rows) for each in sets]),
        np.array([c for c, _ in controller.table()]),
    )
    weights = np.prod([degrees[cells[:, j], :, j] for j in range(6)], axis=0)
    values = controller.functions() @ np.c_[rows, np.ones(len(rows))].T
    assert_allclose(controller.system().evaluate(rows)[:, 0], (weights * values).sum(axis=0), atol=1e-12)


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        (["if y is low then y is low"], "'y is low' -> 'y is low'"),
        (["if y is low then z is high", "if a is on or z is high then y is low"], "'z is high'"),
        ([RuleBlock([EACH[0], "if y is low then z is low"], activation=("highest", 1))], "'y is low'"),
    ],
    ids=["itself", "each other", "rivals"],
)
def test_cycles_are_named(rules, message):
    with pytest.raises(ValueError, match=f"cycle: .*{message}"):
        system_of(*rules)


def test_a_long_cycle_has_a_short_message():
    y = Variable((0, 1), {str(i): Constant(i) for i in range(3000)})
    rules = [f"if y is {i} then y is {(i + 1) % 3000}" for i in range(3000)]
    with pytest.raises(ValueError, match=r"cycle: .{,200}\.\.\.$"):
        System({"a": DIAL}, {"y": y}, rules, defuzzifier="weighted_sum")


def test_each_block_has_its_norms():
    rule = "if a is on and b is on or c is on then y is low"
    block = RuleBlock([rule], conjunction="product", disjunction="bounded_sum")
    expected = np.c_[np.maximum(np.minimum(A, B), C), np.minimum(A * B + C, 1)]
    explained = system_of(rule, block).explain(X)
    assert_allclose(explained.rules, expected)
    assert_allclose(explained.terms["y"][:, 0], expected.max(axis=1))


@pytest.mark.parametrize("resolution", [None, 20_000])
@pytest.mark.parametrize("aggregation", ["max", "sum"])
def test_one_output_under_two_implications(aggregation, resolution):
    block = RuleBlock(["if b is on then y is high", "if c is on then y is low"], implication="product")
    system, y = (
        system_of(EACH[0], block, aggregation=aggregation, resolution=resolution),
        np.arange(0.5, 2e4) / 2e3,
    )
    (low, high), (a, b, c) = (degree(term, y) for term in LEVEL.terms.values()), X[:9].T[..., None]
    degrees = getattr(np, aggregation)([np.minimum(a, low), b * high, c * low], axis=0)
    assert_allclose(system.output_set(X[:9], "y", y[::500]), degrees[:, ::500], atol=1e-14)
    assert_allclose(system.evaluate(X[:9])[:, 0], degrees @ y / degrees.sum(axis=1), atol=1e-6)


def activated(strengths, method, *given):
    if method == "proportional":
        return strengths / (strengths.sum() or 1)
    if method == "threshold":
        compare = {"<": np.less, "<=": np.less_equal, "==": np.equal, "!=": np.not_equal}
        compare |= {">=": np.greater_equal, ">": np.greater}
        return strengths * compare[given[0]](strengths, given[1])
    keys = {"first": [0, 1, 2], "last": [2, 1, 0], "highest": -strengths, "lowest": strengths}[method]
    order = [i for i in np.argsort(keys, kind="stable") if 0 < strengths[i] >= (*given, 0)[1]]
    return strengths * np.isin(range(3), order[: given[0]])


ACTIVATIONS = [
    *((method, count, 0.25) for method in ("first", "last") for count in (0, 1, 2)),
    *((method, count) for method in ("highest", "lowest") for count in (1, 2, 10**9)),
    *(("threshold", side, 0.25) for side in ("<", "<=", "==", "!=", ">=", ">")),
    ("proportional",),
]


@pytest.mark.parametrize("activation", ACTIVATIONS, ids=str)
def test_activations(activation):
    y = Variable((0, 1), {"a": Constant(1), "b": Constant(10), "c": Constant(100)}, default=0)
    block = RuleBlock([f"if {name} is on then y is {name}" for name in "abc"], activation=activation)
    rules = ["if y is b then z is one", block]
    system = System(dict.fromkeys("abc", DIAL), {"y": y, "z": ONE}, rules, defuzzifier="weighted_sum")
    expected = np.array([activated(row, *activation) for row in X])
    assert_allclose(system.explain(X).rules[:, 1:], expected)
    assert_allclose(system.evaluate(X), np.c_[expected @ [1, 10, 100], expected[:, 1]])


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: RuleBlock(EACH[0]), TypeError, "list of strings"),
        (lambda: RuleBlock([RuleBlock(EACH)]), TypeError, r"rules\[0\] must be a string"),
        (lambda: RuleBlock(EACH, conjunction="max"), ValueError, "conjunction must be one of"),
        (lambda: RuleBlock(EACH, activation="best"), ValueError, "method must be one of"),
        (lambda: RuleBlock(EACH, activation="highest"), ValueError, r"must be \('highest', count\)"),
        (lambda: RuleBlock(EACH, activation=("first", -1, 0)), ValueError, "count must be at least 0"),
        (lambda: RuleBlock(EACH, activation=("threshold", "=", 0)), ValueError, "comparison must be one of"),
        (lambda: system_of(RuleBlock([])), ValueError, "rules is empty"),
        (lambda: system_of(EACH[0], RuleBlock([*EACH, "if"])), ValueError, r"rules\[1\]\.rules\[3\]"),
        (lambda: system_of(EACH[0], RuleBlock(EACH, implication="goedel")), ValueError, "mix logical"),
    ],
)
def test_bad_blocks_are_named(make, error, message):
    with pytest.raises(error, match=message):
        make()


def test_each_output_has_its_settings():
    rules = ["if a is on then y is low and z is low", "if b is on then y is high and z is high"]
    own = {"defuzzifier": "bisector", "aggregation": "sum", "resolution": 30, "sampling": "left"}
    outputs = {"y": Output(LEVEL.range, LEVEL.terms, **own), "z": LEVEL}
    outputs["w"] = Output(ONE.range, ONE.terms, default=0, defuzzifier="weighted_sum")
    system = system_of(*rules).replace(outputs=outputs, rules=[*rules, "if c is on then w is one"])
    expected = [system_of(*rules, **own).evaluate(X)[:, 0], system_of(*rules).evaluate(X)[:, 1], C]
    assert_array_equal(system.evaluate(X).T, expected)
    assert system.replace(resolution=None).outputs["y"].resolution is None


def holding(**options):
    x = Variable((0, 9), {"low": Triangle(0, 1, 2)})
    y = Output((0, 1.5), {"x": Formula("x")}, default=-1, defuzzifier="weighted_average", **options)
    return System({"x": x}, {"y": y}, ["if x is low then y is x"])


def test_an_output_may_hold_its_last_value_within_a_batch():
    rows, system = np.c_[[5, 0.5, 5, np.nan, 5, 1.75, 5]], holding(hold=True)
    for _ in range(2):
        assert_allclose(system.evaluate(rows)[:, 0], [-1, 0.5, 0.5, np.nan, 0.5, 1.75, 1.75])
    assert_allclose(holding(hold=True, clip=True).evaluate(rows)[:, 0], [0, 0.5, 0.5, np.nan, 0.5, 1.5, 1.5])
    assert_array_equal(on_rows(system.as_kernel(), rows), holding().evaluate(rows))
    assert (system(0.5), system(5)) == (0.5, -1)


def test_a_value_is_held_across_the_blocks_of_a_large_raster():
    x = np.full((1000, 3000), 5, np.float32)
    x[0, 1] = 0.5
    with fastci.set_options(threads=2):
        assert_array_equal(holding(hold=True).evaluate({"x": x})["y"].ravel()[1:], 0.5)


def test_a_chained_system_pickles_and_runs_inside_a_kernel():
    block = RuleBlock([*EACH[:2], "if c is on then y is high"], activation=("highest", 2))
    system = system_of("if y is low then z is low", "if y is high then z is high", block)
    expected = system.evaluate(X)
    assert_array_equal(on_rows(pickle.loads(pickle.dumps(system)).as_kernel(), X), expected)
