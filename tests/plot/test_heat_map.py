import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import fastci
from fastci import plot
from fastci.evolution import DE, GA
from tests.plot.drawn import drawn, image_of, overlaps, texts_of

TABLE = pd.DataFrame({"a": [2, 2, 2, 1, 1, 1], "b": list("yyyyxx"), "value": [1, 2, 9, np.nan, 4, np.nan]})


@pytest.mark.parametrize(("statistic", "value"), [("median", 2), ("mean", 4), ("min", 1), ("max", 9)])
def test_cells_sum_up_their_runs_and_mark_failures(statistic, value):
    ax = drawn(plot.heat_map(TABLE, "a", "b", statistic=statistic))
    assert_array_equal(image_of(ax), [[np.nan, value], [4, np.nan]])
    assert (texts_of(ax.get_xticklabels()), texts_of(ax.get_yticklabels())) == (["1", "2"], ["y", "x"])
    assert {text.get_position(): text.get_text() for text in ax.texts} == {
        (0, 0): "*",
        (1, 0): str(value),
        (0, 1): "4*",
        (1, 1): "",
    }
    assert ax.get_title("right") == "* 2 of 6 runs failed"
    assert ax.images[0].colorbar.ax.get_ylabel() == f"{statistic} of value"


def test_algorithms_tuples_and_none_are_parameters():
    grid = {"algorithm": [GA(20), GA(10), DE(30)], "layers": [(1, 2), None]}
    table = fastci.sweep(lambda algorithm, layers, seed: algorithm.population * (1 if layers else 1e4), grid)
    ax = drawn(plot.heat_map(table, "layers", "algorithm"))
    assert_array_equal(image_of(ax), [[20, 2e5], [10, 1e5], [30, 3e5]])
    assert texts_of(ax.get_xticklabels()) == ["(1, 2)", "None"]
    assert texts_of(ax.get_yticklabels()) == ["GA(population=20)", "GA(population=10)", "DE"]
    assert ax.images[0].colorbar.ax.get_yscale() == "log"


@pytest.mark.parametrize(
    "texts", [["0.9991", "0.9999"], ["1,000.1", "1,000.4"], ["0.123", "12,346"], ["-1e+09", "7"]]
)
def test_close_numbers_get_the_digits_that_tell_them_apart(texts):
    values = [float(text.replace(",", "")) for text in texts]
    ax = drawn(plot.heat_map(pd.DataFrame({"a": [0.1000001, 0.1000002], "b": 1, "value": values}), "a", "b"))
    assert texts_of(ax.texts) == texts
    assert texts_of(ax.get_xticklabels()) == ["0.1000001", "0.1000002"]
    assert "+" not in ax.images[0].colorbar.ax.yaxis.get_offset_text().get_text()


@pytest.mark.parametrize(
    ("column", "names"),
    [
        (pd.cut([2.5, np.nan, 0.5, 1.5], np.arange(4.0)), ["(0.0, 1.0]", "(1.0, 2.0]", "(2.0, 3.0]", "None"]),
        (pd.Categorical(["l", None, "s", "m"], ["s", "m", "l", "xl"]), ["s", "m", "l", "None"]),
        (pd.array([25, None, 5, 15], "Int64"), ["5", "15", "25", "None"]),
    ],
)
def test_bins_categories_and_nullable_numbers_are_in_order(column, names):
    ax = plot.heat_map(pd.DataFrame({"a": column, "b": 1, "value": [3, 4, 1, 2]}), "a", "b")
    assert_array_equal(image_of(ax), [[1, 2, 3, 4]])
    assert texts_of(ax.get_xticklabels()) == names


def test_equal_settings_of_different_types_keep_their_own_cells():
    grid = {"a": [1, None, 1.0, True, 0.5], "b": [0]}
    ax = plot.heat_map(fastci.sweep(lambda a, b, seed: len(repr(a)), grid, repeats=2), "a", "b")
    assert texts_of(ax.get_xticklabels()) == ["0.5", "1", "1.0", "True", "None"]
    assert_array_equal(image_of(ax), [[3, 1, 3, 4, 4]])


def test_a_large_grid_stays_readable():
    a, b = np.indices((300, 200)).reshape(2, -1)
    ax = drawn(plot.heat_map(pd.DataFrame({"a": a / 7, "b": b, "value": a - b}), "a", "b"))
    assert_array_equal(image_of(ax), np.arange(300) - np.arange(200)[:, None])
    assert not ax.texts
    assert not overlaps(ax.get_yticklabels())


def test_a_sweep_in_which_every_run_failed():
    ax = drawn(plot.heat_map(fastci.sweep(lambda a, b, seed: 1 / 0, {"a": [1], "b": [1]}), "a", "b"))
    assert ax.get_title("right") == "* 1 of 1 runs failed"


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((TABLE.to_dict(), "a", "b"), TypeError, "table must be"),
        ((TABLE[:0], "a", "b"), ValueError, "table is empty"),
        ((TABLE, "a", "c"), ValueError, "y must name one column of table, got 'c', and the columns are 'a'"),
        ((TABLE, "a", "a", "b"), TypeError, "column 'b' must hold real numbers"),
        ((TABLE.assign(b=[[1]] * 6), "a", "b"), TypeError, "'b' holds arrays or lists"),
        ((pd.DataFrame({"value": range(2001)}), "value", "value"), fastci.LimitError, "cells"),
    ],
)
def test_wrong_input_is_refused_before_a_figure_opens(pyplot, arguments, error, message):
    with pytest.raises(error, match=message):
        plot.heat_map(*arguments)
    assert not pyplot.get_fignums()
