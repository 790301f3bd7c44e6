"""The algebra of tables."""

import operator
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastci import LimitError
from fastci.bayes import Table

SMOKERS = Table(
    {"G": ["m", "f"], "Pr": ["pr", "not pr"], "Sm": ["sm", "not sm"]},
    [[[0, 0], [0.2, 0.3]], [[0.01, 0.04], [0.09, 0.36]]],
)
SIZES = {"a": 2, "b": 3, "c": 1, "d": 3, "e": 2}


def random_table(rng):
    names = rng.permutation(list(SIZES))[: rng.integers(5)].tolist()
    states = {name: rng.permutation(SIZES[name]).tolist() for name in names}
    return Table(states, rng.normal(size=[SIZES[name] for name in names]))


def test_the_books_smokers():
    assert_allclose(SMOKERS.marginal("G"), [0.5, 0.5])
    assert_allclose(SMOKERS.sum_out("G"), [[0.01, 0.04], [0.29, 0.66]])
    assert_allclose(SMOKERS.marginal("Pr") * SMOKERS.marginal("Sm"), [[0.015, 0.035], [0.285, 0.665]])
    assert_allclose(SMOKERS.conditional("G"), [[[0, 0], [0.4, 0.6]], [[0.02, 0.08], [0.18, 0.72]]])
    assert_allclose(SMOKERS.reduce({"G": "f"}).normalize(), [[0.02, 0.08], [0.18, 0.72]])


def test_the_books_car_by_bayes_rule():
    engines = {"E": ["e1", "e2", "e3"]}
    prior = Table(engines, [0.36, 0.24, 0.4])
    with_t4, with_b1 = Table(engines, [0.018, 0.102, 0.16]), Table(engines, [0.18, 0.04, 0.02])
    t4 = Table({"T": ["t4"]}, [1]) * with_t4 / prior
    assert_allclose(float((t4.invert(prior) * with_b1 / prior).marginal([])), 34 / 280)


@pytest.mark.parametrize("operation", [operator.mul, operator.add, operator.sub, operator.truediv])
def test_arithmetic_matches_axes_and_states_by_name(operation):
    rng = np.random.default_rng(0)
    for _ in range(40):
        left, right = random_table(rng), random_table(rng)
        result = operation(left, right)
        assert result.variables == tuple(dict.fromkeys(left.variables + right.variables))
        for key in np.ndindex(result.values.shape):
            cell = dict(zip(result.variables, key))
            parts = (each[{name: cell[name] for name in each.variables}] for each in (left, right))
            assert result[cell] == operation(*parts)
        for number in 2, np.float32(0.5), np.int64(3):
            assert_array_equal(operation(left, number).values, operation(left.values, float(number)))
            assert_array_equal(operation(number, left).values, operation(float(number), left.values))


def test_folds_and_the_order_of_axes():
    values = np.random.default_rng(0).normal(size=(2, 3, 4))
    table = Table({"a": range(2), "b": range(3), "c": range(4)}, values)
    assert_allclose(table.marginal(["c", "a"]), values.sum(1).T)
    assert_array_equal(table.max_out({"c", "a"}), values.max((0, 2)))
    assert_array_equal(-table.transpose(["b", "c", "a"]), -values.transpose(1, 2, 0))
    assert table.sum_out([]) == table == table.transpose(["c", "a", "b"]) != table + 1
    assert table != table.sum_out("a")


def test_zero_over_zero_is_zero_and_nothing_else_divides_by_zero():
    assert_array_equal(SMOKERS / SMOKERS, SMOKERS.values > 0)
    assert_allclose(SMOKERS.conditional(["Pr", "G"]).values[0], [[0, 0], [0.2, 0.8]])
    with pytest.raises(ValueError, match="divided by 0"):
        1 / SMOKERS
    with pytest.raises(ValueError, match="0 everywhere"):
        SMOKERS.reduce({"G": "m", "Pr": "pr"}).normalize()


def test_the_ends_of_the_range_of_floats():
    table = Table({"a": [0, 1], "b": [0, 1]}, [[1e308, 1e308], [5e-324, 1.5e-323]])
    assert_array_equal(table.conditional("a"), [[0.5, 0.5], [0.25, 0.75]])
    for call in lambda: table * table, lambda: table.sum_out("b"):
        with pytest.raises(ValueError, match="overflows"):
            call()


def test_integer_states_are_names():
    table = Table({"a": [1, 0], "b": [5, 7]}, [[1, 2], [3, 4]])
    assert table[0, 7] == table[{"b": 7, "a": 0}] == 4
    assert_array_equal(table.reduce({"a": 0, "b": None}), [3, 4])
    assert table.reduce({"b": 0}, unknown="missing") == table.reduce(None) == table
    for key in 0, (0, 1), (0, slice(None)), {"a": 0}, [0, 7]:
        with pytest.raises(KeyError):
            table[key]
    with pytest.raises(TypeError):
        list(table)


def test_revision_sets_a_marginal_and_keeps_the_conditionals():
    revised = SMOKERS.revise({"G": [0.3, 0.7]})
    assert_allclose(revised, Table({"G": ["m", "f"]}, [0.3, 0.7]) * SMOKERS.conditional("G"))


def test_conversions():
    series = SMOKERS.to_series()
    assert (series.index.names, series["f", "pr", "not sm"]) == (["G", "Pr", "Sm"], 0.04)
    assert SMOKERS.marginal("G").to_series().round(9).to_dict() == {"m": 0.5, "f": 0.5}
    assert_allclose(SMOKERS.marginal([]).to_series(), [1])
    assert np.array(SMOKERS).flags.writeable
    assert not (SMOKERS * 2).values.flags.writeable
    assert pickle.loads(pickle.dumps(SMOKERS)) == SMOKERS
    assert repr(SMOKERS.marginal("Pr")) == "<Table of Pr>\npr      0.05\nnot pr  0.95"
    assert repr(Table({"a": range(1000)}, np.ones(1000))).endswith("... and 992 more")


def test_a_table_as_values_is_read_by_its_names():
    turned = Table({name: SMOKERS.states[name][::-1] for name in ("Sm", "G", "Pr")}, SMOKERS)
    assert turned == SMOKERS
    assert turned.values[0, 0, 1] == SMOKERS["f", "pr", "not sm"] == 0.04


def test_limits():
    wide = [Table({name: range(1_000_000)}, np.ones(1_000_000)) for name in "ab"]
    with pytest.raises(LimitError, match="8 TB"):
        wide[0] * wide[1]
    deep = Table({f"v{i}": [0] for i in range(61)}, np.ones([1] * 61))
    assert (deep * deep).conditional("v7").marginal(["v60", "v0"])[0, 0] == 1
    assert repr(deep).endswith("size=1>")
    with pytest.raises(LimitError, match="62 variables"):
        deep * SMOKERS.marginal("G")


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: SMOKERS.marginal("X"), ValueError, "names 'X'"),
        (lambda: SMOKERS.sum_out(["G", "G"]), ValueError, "more than once"),
        (lambda: SMOKERS.transpose(["G", "Sm"]), ValueError, "lacks 'Pr'"),
        (lambda: SMOKERS.reduce({"X": 1}), ValueError, "names 'X'"),
        (lambda: SMOKERS.reduce({"G": 1}), ValueError, "not a state of 'G'"),
        (lambda: (-SMOKERS).normalize(), ValueError, "negative"),
        (lambda: SMOKERS * Table({"G": ["m"]}, [1]), ValueError, "gives 'G' the states"),
        (lambda: SMOKERS * np.nan, ValueError, "finite"),
        (lambda: SMOKERS * np.ones(2), TypeError, "no names"),
        (lambda: np.ones(2) * SMOKERS, TypeError, "no names"),
        (lambda: SMOKERS * "2", TypeError, "Table"),
        (lambda: SMOKERS.invert([0.5, 0.5]), TypeError, "prior must be a Table"),
        (lambda: SMOKERS.invert(Table({"X": [0]}, [1])), ValueError, "none of which"),
        (lambda: Table({"G": ["m", "f"]}, SMOKERS.marginal("Pr")), ValueError, "got a Table of"),
        (lambda: float(SMOKERS), TypeError, "one number"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()
