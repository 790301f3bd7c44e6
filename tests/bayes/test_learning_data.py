"""The forms that cases for learning can take."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fastci
from fastci.bayes import independence, learn, score, structure
from fastci.bayes.structure import counts

CSV = "text,number,flag,half\nb,2,True,0.5\na,,False,1.5\nb,10,,0.5\n ,2,True,0.5\n"


def test_columns_are_read_as_read_csv_leaves_them():
    frame = pd.read_csv(io.StringIO(CSV))
    before, net = frame.copy(), learn(frame, parents={})
    assert repr(dict(net.states)) == repr(
        {"text": ("a", "b"), "number": (2, 10), "flag": (False, True), "half": (0.5, 1.5)}
    )
    assert_allclose(list(net.tables.values()), np.array([[4, 8], [8, 4], [4, 8], [9, 3]]) / 12, atol=1e-3)
    pd.testing.assert_frame_equal(frame, before)


def test_declared_states_set_the_order_and_match_by_spelling():
    states = {"number": ["10", "2", "3"], "flag": ["TRUE", "FALSE"]}
    net = learn(pd.read_csv(io.StringIO(CSV)), parents={}, states=states)
    assert_allclose(net.tables["number"], [1 / 3, 2 / 3, 0], atol=1e-3)
    assert_allclose(net.tables["flag"], [2 / 3, 1 / 3], atol=1e-3)


def test_categories_keep_their_order_and_count_when_unused():
    frame = pd.DataFrame(
        {"a": pd.Categorical(["x", "x", "z"], ["z", "y", "x"]), 7: pd.cut([1, 2, 9], [0, 5, 10])}
    )
    net = learn(frame, parents={})
    assert dict(net.states) == {"a": ("z", "y", "x"), "7": ("(0, 5]", "(5, 10]")}
    assert score(net, frame, "aic") - score(net, frame, "log_likelihood") == pytest.approx(-3)


@pytest.mark.parametrize("dtype", ["Int64", "Float64", "object", "category"])
def test_nullable_columns_have_gaps(dtype):
    assert counts({"a": pd.array([1, None, 0, 1], dtype)}, "a").values.tolist() == [1, 2]


def test_an_array_holds_codes_and_takes_its_names_from_states():
    cells = np.array([[0, 2], [1, -1], [1, 0]], np.int8)
    assert dict(learn(cells, parents={}).states) == {"0": (0, 1), "1": (0, 1, 2)}
    assert counts(cells, "1", states={"1": list("abcd")}).values.tolist() == [1, 0, 1, 0]
    net = learn(np.where(cells < 0, np.nan, cells), parents={}, states={"x": [5, 6], "y": list("abc")})
    assert net.variables == ("x", "y")
    assert_allclose(net.tables["y"], [0.5, 0, 0.5], atol=1e-3)


def test_a_variable_can_have_hundreds_of_states():
    many = np.arange(30_000) % 700
    net = learn({"many": many, "odd": many % 2}, score="aic")
    assert net.parents["odd"] == ("many",)
    assert net.tables["odd"][699].tolist() == [0, 1]


def test_an_unknown_state_can_be_missing():
    frame, states = {"a": ["x", "?", "y", "y"]}, {"a": ["x", "y"]}
    with pytest.raises(ValueError, match=r"row 1 and column 'a', '\?'"):
        learn(frame, states=states)
    assert_allclose(learn(frame, states=states, unknown="missing").tables["a"], [1 / 3, 2 / 3], atol=1e-3)


def test_a_state_that_read_csv_drops_is_warned_of():
    frame = pd.read_csv(io.StringIO("pain,b\nNone,0\nMild,1\n"))
    with pytest.warns(UserWarning, match="keep_default_na=False"):
        learn(frame, parents={}, states={"pain": ["None", "Mild"]})


@pytest.mark.parametrize(
    ("data", "options", "error", "message"),
    [
        ({"x": np.linspace(0, 1, 10)}, {}, ValueError, "'x' of data looks continuous"),
        ({"x": np.arange(5000) % 50 / 7}, {}, ValueError, "looks continuous"),
        ({"x": np.arange(9000) % 3000}, {}, ValueError, "looks continuous"),
        ({"id": [f"p{i}" for i in range(50)]}, {}, ValueError, "'id' of data looks like an identifier"),
        (np.arange(50)[:, None], {}, ValueError, "looks like an identifier"),
        ({"x": pd.Categorical(range(40_000))}, {}, fastci.LimitError, "40000 states"),
        ({"x": [None, None]}, {}, ValueError, "'x' of data is empty"),
        ({"x": [[1], [2]]}, {}, TypeError, "must hold state names"),
        ({"x": []}, {}, ValueError, "data is empty"),
        ({"x": [1], "y": [1, 2]}, {}, ValueError, "one length"),
        (pd.DataFrame([[1, 2]], columns=["x", "x"]), {}, ValueError, "more than one column"),
        ([["a", "b"]], {}, TypeError, "DataFrame"),
        ([0, 1], {}, ValueError, "2-dimensional"),
        ([[0], [-2]], {}, ValueError, "-2 in row 1"),
        ([[0.5]], {}, ValueError, "0.5 in row 0"),
        ([[2]], {"states": {"x": [0, 1]}}, ValueError, "from 0 to 1"),
        ([[0, 0]], {"states": {"x": [0, 1]}}, ValueError, "2 columns, but 1"),
        ({"x": [1]}, {"states": {"y": [1]}}, ValueError, "'y', which is not a column"),
        ({"x": [1]}, {"weights": "w"}, ValueError, "'w', which is not a column"),
        ({"x": [1]}, {"weights": [1, 2]}, ValueError, "each of the 1 rows"),
        ({"x": [1]}, {"weights": [-1]}, ValueError, "negative"),
        ({"x": [1]}, {"weights": [0]}, ValueError, "above 0"),
        ({"x": [1]}, {"weights": [np.nan]}, ValueError, "finite"),
    ],
)
def test_bad_cases_are_refused(data, options, error, message):
    with pytest.raises(error, match=message):
        learn(data, **options)


@pytest.mark.parametrize(
    "options",
    [{}, {"dtype_backend": "numpy_nullable"}, {"dtype_backend": "pyarrow"}, {"engine": "pyarrow"}],
    ids=str,
)
def test_each_reader_of_pandas_gives_the_same_counts(options):
    if "pyarrow" in options.values():
        pytest.importorskip("pyarrow")
    table = counts(pd.read_csv(io.StringIO(CSV), **options), ["text", "number"])
    assert dict(table.states) == {"text": ("a", "b"), "number": (2, 10)}
    assert table.values.tolist() == [[0, 0], [1, 1]]


def test_a_state_stays_one_where_read_csv_types_parts_of_a_file_apart():
    column = np.array([1, 2.0, 3.0, True, "01", "2", "TRUE", "many", None], object)
    table = counts({"x": column[[0, 1, 2, 4, 5, 7, 8]]}, "x")
    assert dict(zip(table.states["x"], table.values)) == {"01": 2, "2": 2, "3": 1, "many": 1}
    assert counts({"x": column[[3, 6, 7]]}, "x").values.tolist() == [2, 1]


def test_a_column_with_a_number_as_its_label_can_be_named_by_it():
    frame, arc = pd.DataFrame([[0, 0], [1, 1]] * 10), {"0": ("1",), "1": ()}
    assert learn(frame, required=[(1, 0)]).parents == learn(frame, "k2", order=[1, 0]).parents == arc
    assert learn(frame, "naive_bayes", target=1).parents == learn(frame, "chow_liu", root=1).parents == arc
    assert learn(frame, states={0: [1, 0, 2]}).states["0"] == (1, 0, 2)


def test_tests_of_independence_give_no_variable_too_many_parents():
    names = [f"v{i}" for i in range(62)]
    with pytest.raises(fastci.LimitError, match="61 parents"):
        learn(dict.fromkeys(names, (0, 0)), "pc", required=[(name, "v0") for name in names[1:]])


def test_a_numbered_column_is_named_by_its_number():
    cases = np.array([[0, 0, 0], [0, 1, 0], [1, 1, 1], [1, 1, 0]])
    assert counts(cases, [1, 0]).values.tolist() == [[1, 0], [1, 2]]
    assert independence.g2_test(cases, 0, [1], [2]) == independence.g2_test(cases, "0", "1", "2")
    assert structure.skeleton(cases, hidden=[2]).variables == ("0", "1")
    assert learn(cases, "pc", required=[(2, 0)]).parents["0"] == ("2",)
    found = structure.skeleton(cases, required=[(2, 0)])
    assert (found.edges, found.separator(0, 1), found.separator(0, 2)) == ((("0", "2"),), (), None)
