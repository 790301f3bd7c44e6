"""The forms of evidence and of answers."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import fastci
from fastci.bayes import BayesNet, JunctionTree, MarkovNet

STATES = {"sky": ["clear", "dull", "stormy"], "level": ["2", "1", "0"], "alarm": ["TRUE", "FALSE"]}
TABLES = {
    "sky": [0.5, 0.3, 0.2],
    "level": [[0.1, 0.2, 0.7], [0.3, 0.3, 0.4], [0.6, 0.3, 0.1]],
    "alarm": [[0.9, 0.1], [0.4, 0.6], [0.05, 0.95]],
}
CODES = np.array([[0, 1, 0], [-1, 2, 1], [1, -1, 1], [1, 0, -1], [-1, -1, -1]])
CSV = "id,alarm,sky,level\na,TRUE,clear,1\nb,FALSE,,0\nc,FALSE,dull,\nd,,dull,2\ne,,,\n"


@pytest.fixture(scope="module")
def tree():
    return JunctionTree(BayesNet(STATES, {"level": ["sky"], "alarm": ["level"]}, TABLES))


def frame(text=CSV, **options):
    return pd.read_csv(io.StringIO(text), **options)


def with_cell(row, column, value, dtype=None):
    codes = np.zeros((200_000, 3), dtype or type(value))
    codes[row, column] = codes[-1, -1] = value
    return codes


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        np.ma.masked_array,
        lambda codes: np.ma.masked_array(codes.clip(0), codes < 0),
        lambda codes: np.where(codes < 0, np.nan, codes),
        lambda codes: np.where(codes < 0, None, codes).tolist(),
        lambda codes: codes.repeat(2, axis=0)[::2],
        lambda codes: np.broadcast_to(codes, codes.shape),
        *(lambda codes, kind=kind: codes.astype(kind) for kind in ("i1", ">i4", "f2", "f4", "f8", object)),
    ],
)
def test_forms_of_array(tree, convert):
    assert tree.query_batch(convert(CODES)) == tree.query_batch(CODES)


@pytest.mark.parametrize(
    "cases",
    [
        frame(),
        frame(dtype=str),
        frame(dtype=object),
        frame(dtype="category"),
        frame(keep_default_na=False),
        frame().convert_dtypes(),
        frame(CSV.replace(",", ", ")),
        frame().astype({"sky": pd.CategoricalDtype(["unused", "dull", "clear"])}),
    ],
)
def test_forms_of_frame(tree, cases):
    before = cases.copy()
    assert tree.query_batch(cases) == tree.query_batch(CODES)
    pd.testing.assert_frame_equal(cases, before)
    for row, codes in enumerate(CODES):
        evidence = cases.rename(columns=str.strip).iloc[row].drop("id")
        assert_array_equal(tree.query(evidence)["level"], tree.query_batch([codes])["level"][0])


def test_absent_columns_and_targets_are_unobserved(tree):
    expected = tree.query_batch(CODES * [0, 1, 1] - [1, 0, 0])["sky"]
    assert_array_equal(tree.query_batch(frame().drop(columns="sky"))["sky"], expected)
    assert_array_equal(tree.query_batch(frame().assign(sky="?"), "sky")["sky"], expected)
    assert_array_equal(tree.query_batch(frame()[["sky"]], ["sky"])["sky"][0], tree.query()["sky"])


@pytest.mark.parametrize("missing", [None, np.nan, np.ma.masked, pd.NA, pd.NaT, " "])
def test_missing_evidence_is_unobserved(tree, missing):
    assert tree.query({"sky": missing}) == tree.query()


@pytest.mark.parametrize("state", ["None", "NA", "N/A", "null", "nan"])
def test_a_state_that_read_csv_takes_for_missing(state):
    tree = JunctionTree(BayesNet({"wind": [state, "some"]}, {}, {"wind": [0.25, 0.75]}))
    text = f"id,wind\na,{state}\nb,some\nc,\n"
    with pytest.warns(UserWarning, match=f"'wind' has missing cells.*'{state}'.*keep_default_na") as caught:
        assert_array_equal(tree.query_batch(frame(text))["wind"][:, 0], [0.25, 0, 0.25])
    assert [warning.filename for warning in caught] == [__file__]
    assert_array_equal(tree.query_batch(frame(text, keep_default_na=False))["wind"][:, 0], [1, 0, 0.25])
    with pytest.warns(UserWarning, match="missing cells"):  # Only one of the two tables has lost the state.
        tree.query_batch(pd.concat([frame(text), frame(text, keep_default_na=False)]))
    assert_array_equal(tree.query_batch(frame(text)[1:2])["wind"], [[0, 1]])


@pytest.mark.parametrize("dtype", [object, "str", "string"])
def test_a_long_column_of_shared_and_unshared_texts(dtype):
    tree = JunctionTree(BayesNet({"wind": ["calm", "some"]}, {}, {"wind": [0.25, 0.75]}))
    cells = ["some", None, "calm", np.nan, " "] * 400 + ["SOME".lower(), "CALM".lower(), pd.NA, "gale"]
    cases = pd.DataFrame({"wind": pd.Series(cells, dtype=dtype), "id": "x"})
    expected = np.array([[1, -1, 0, -1, -1] * 400 + [1, 0, -1, -1]]).T
    for rows in slice(None), slice(None, None, -3):
        assert_array_equal(
            tree.query_batch(cases[rows], unknown="missing")["wind"], tree.query_batch(expected[rows])["wind"]
        )
    with pytest.raises(ValueError, match="row 2003 and column 'wind', 'gale'"):
        tree.query_batch(cases)


@pytest.mark.parametrize("levels", [1, 2])
def test_saved_answers_keep_an_index_of_dates(tree, tmp_path, levels):
    days = pd.date_range("2024-03-29", periods=5, tz="UTC", name="day")
    answers = tree.query_batch(frame().set_index([days, "id"][:levels]))
    fastci.save(answers, tmp_path / "answers.npz")
    loaded = fastci.load(tmp_path / "answers.npz")
    assert loaded == answers
    assert loaded.to_frame().index.tolist() == answers.to_frame().index.tolist()


def test_a_byte_order_mark_hides_no_column(tree):
    assert tree.query_batch(frame().rename(columns={"sky": "\ufeffsky"})) == tree.query_batch(CODES)


def test_an_observed_target_is_certain(tree):
    assert_array_equal(tree.query_batch(CODES, ["sky"])["sky"][0], [1, 0, 0])
    assert_array_equal(tree.query({"sky": "stormy"}, {"sky"})["sky"], [0, 0, 1])


def test_numbers_are_names_and_never_positions(tree):
    for value in (0, 0.0, "0", np.int8(0)):
        assert_array_equal(tree.query({"level": value})["level"], [0, 0, 1])
    for evidence in ({"sky": 0}, {"alarm": 1}, {"level": True}):
        with pytest.raises(ValueError, match="not a state"):
            tree.query(evidence)


def test_states_that_read_alike():
    alike = JunctionTree(BayesNet({"a": ["1", "01", 7]}, {}, {"a": [0.2, 0.3, 0.5]}))
    assert_array_equal(
        alike.query_batch(pd.DataFrame({"a": ["01", "1", "7"]}))["a"].argmax(axis=1), [1, 0, 2]
    )
    with pytest.raises(ValueError, match="1 could be any of the states '1', '01'"):
        alike.query_batch(pd.DataFrame({"a": [1]}))


def test_binned_columns_and_many_states():
    bins = pd.cut(np.arange(300) + 0.5, range(301))
    wide = JunctionTree(BayesNet({"0": map(str, bins.categories)}, {}, {"0": np.full(300, 1 / 300)}))
    assert_array_equal(wide.query_batch(pd.DataFrame({0: bins}))["0"], np.eye(300))


def test_unknown_states_may_count_as_missing(tree):
    expected = tree.query_batch(CODES)
    assert tree.query_batch(frame(CSV.replace("e,,,", "e,?,fog,9")), unknown="missing") == expected
    for code in (3, -7, 2**32, -(2**63), 1e300, 0.5, -np.inf):
        assert tree.query_batch(np.where(CODES < 0, code, CODES), unknown="missing") == expected
    assert tree.query({"sky": "fog"}, unknown="missing") == tree.query()


@pytest.mark.parametrize(
    ("cases", "error", "message"),
    [
        (CODES[0], ValueError, "2-dimensional"),
        (CODES[:, :2], ValueError, "must have 3 columns, got 2"),
        (CODES[:0], ValueError, "cases is empty"),
        (frame()[:0], ValueError, "cases is empty"),
        (with_cell(7, 2, 2), ValueError, r"2 in row 7, column 2 \('alarm'\).* from 0 to 1, or -1"),
        (with_cell(190_000, 0, -2), ValueError, "-2 in row 190000, column 0"),
        (with_cell(1, 1, 2**32), ValueError, "4294967296 in row 1"),
        (with_cell(1, 1, 2**64 - 1, np.uint64), ValueError, "18446744073709551615 in row 1"),
        (with_cell(3, 1, 0.5), ValueError, "0.5 in row 3, column 1"),
        (with_cell(3, 1, np.inf), ValueError, "inf in row 3, column 1"),
        ([["clear", "1", "TRUE"]], TypeError, "state names in a pandas DataFrame"),
        (
            frame(CSV.replace("c,FALSE,dull", "c,,fog"), index_col=0),
            ValueError,
            "row 'c' and column 'sky', 'fog'",
        ),
        (
            frame(CSV.replace(",", ";")),
            ValueError,
            "no column of cases names a variable: the columns are 'id;",
        ),
        (pd.DataFrame(CODES), ValueError, "no column of cases names a variable"),
        (frame()[["sky", "sky"]], ValueError, "more than one column for 'sky'"),
        (pd.DataFrame({"sky": [["dull"]]}), TypeError, "column 'sky' of cases must hold state names"),
    ],
)
def test_bad_cases(tree, cases, error, message):
    with pytest.raises(error, match=message):
        tree.query_batch(cases)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"evidence": {"skye": "dull"}}, ValueError, "evidence names 'skye'.* did you mean 'sky'"),
        ({"evidence": {"sky": "fog"}}, ValueError, r"'fog', which is not a state of 'sky' \('clear', 'dull'"),
        ({"evidence": {"sky": [0.5, 0.5, 0]}}, ValueError, "not a state"),
        ({"evidence": ["sky"]}, TypeError, "evidence must map variables to states"),
        ({"targets": ["sky", "sea"]}, ValueError, "targets names 'sea'"),
        ({"targets": [0]}, ValueError, "targets names 0"),
        ({"targets": ["sky", "sky"]}, ValueError, "'sky' more than once"),
        ({"targets": 3}, TypeError, "targets must be a list"),
        ({"unknown": "skip"}, ValueError, "unknown must be one of"),
    ],
)
def test_bad_queries(tree, arguments, error, message):
    with pytest.raises(error, match=message):
        tree.query(**arguments)


def test_to_frame(tree):
    answers = tree.query_batch(frame(index_col="id"), ["level", "alarm"])
    table = answers.to_frame()
    assert list(table.index) == list("abcde")
    assert list(table.columns) == [(name, state) for name in ("level", "alarm") for state in STATES[name]]
    assert_array_equal(table["alarm"], answers["alarm"])
    assert_array_equal(table["level", "0"], answers["level"][:, 2])
    assert tree.query().to_frame().shape == (1, 8)
    assert tree.query_batch(CODES, []).to_frame().shape == (5, 0)


def test_answers_are_a_mapping(tree):
    answers = tree.query(targets="sky")
    assert (len(answers), "sky" in answers, answers.get("level")) == (1, True, None)
    assert type(answers.log_evidence) is float
    assert repr(answers) == "<Posteriors of 1 variable for one case>"


@pytest.mark.parametrize("width", [1, 7, 8, 9, 37])
@pytest.mark.parametrize("code", [-(2**63), -2, 3, 2**63 - 1])
def test_a_wrong_code_is_found_in_every_column(width, code):
    tree = JunctionTree(MarkovNet({f"v{i}": range(1 + i % 3) for i in range(width)}, []))
    for column in range(width):
        cases = np.tile(np.arange(width) % 3, (3, 1))
        cases[1, column:] = code
        with pytest.raises(ValueError, match=f"in row 1, column {column} "):
            tree.query_batch(cases)
