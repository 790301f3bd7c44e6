import gzip
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

import fastci
from fastci._core import checks
from fastci._core.files import format_suffix, read_text
from fastci._core.memory import aligned_zeros, check_memory

TABLE = np.array([[1.0, 2, 3], [4, 5, 6]])


@pytest.mark.parametrize(
    "given",
    [
        TABLE,
        TABLE.tolist(),
        TABLE.astype(np.uint8),
        TABLE.astype(np.float32),
        TABLE.astype(">f8"),
        TABLE.astype(object),
        np.asfortranarray(TABLE),
        np.repeat(TABLE, 2, axis=1)[:, ::2],
        np.frombuffer(b"\0" + TABLE.tobytes(), offset=1).reshape(2, 3),
        np.ma.array(TABLE),
        pd.DataFrame(TABLE).astype({0: "Int64", 1: "float32"}),
    ],
)
def test_every_kind_of_table_reaches_kernels_as_one_type(given):
    matrix = checks.as_matrix(given, "X")
    assert_array_equal(matrix, TABLE, strict=True)
    assert type(matrix) is np.ndarray
    assert (matrix.flags.c_contiguous, matrix.flags.aligned, matrix.flags.writeable) == (True, True, False)


def test_a_fitting_array_is_neither_copied_nor_changed():
    given = TABLE.astype(np.float32)
    assert np.shares_memory(checks.as_matrix(given, "X", keep_float32=True), given)
    assert given.flags.writeable


@pytest.mark.parametrize(
    "given",
    [
        [[1, None]],
        np.ma.array([[1, 2]], mask=[[0, 1]]),
        pd.DataFrame({"a": [1], "b": pd.array([None], "Int64")}),
    ],
)
def test_missing_cells_are_nan(given):
    assert_array_equal(checks.as_matrix(given, "X", finite=False), [[1, np.nan]])


@pytest.mark.parametrize(
    ("given", "error", "message"),
    [
        ([1, 2, 3], ValueError, r"X must be 2-dimensional.*\(3,\)"),
        ([[1, 2]], ValueError, "X must have 3 columns, got 2"),
        (np.empty((0, 3)), ValueError, "X is empty"),
        ([[1, 2, 3], [4]], ValueError, "X must be a regular array"),
        ([[1, np.nan, 3]], ValueError, r"X must be finite, got NaN at \[0, 1\]"),
        ([[1, 2, -np.inf]], ValueError, r"X must be finite, got -inf at \[0, 2\]"),
        ([["1", "2", "3"]], TypeError, "X must hold real numbers"),
        (np.array([[1, "2", 3]], object), TypeError, "X must hold real numbers, got str"),
        ([[1j, 2, 3]], TypeError, "X must hold real numbers"),
        ([[{}, 2, 3]], TypeError, "X must hold real numbers"),
        (scipy.sparse.csr_array(TABLE), TypeError, "X must be dense"),
    ],
)
def test_bad_tables(given, error, message):
    with pytest.raises(error, match=message):
        checks.as_matrix(given, "X", n_columns=3)


@pytest.mark.parametrize(
    ("check", "value", "error", "message"),
    [
        (checks.as_int, True, TypeError, "an integer"),
        (checks.as_int, -1, ValueError, "at least 0"),
        (checks.as_int, 2**63, ValueError, "at most"),
        (checks.as_float, "1", TypeError, "a number"),
        (checks.as_float, np.nan, ValueError, "finite"),
        (checks.as_float, 10**400, ValueError, "too large"),
        (lambda *args: checks.as_float(*args, positive=True), 0, ValueError, "positive"),
        (lambda *args: checks.as_float(*args, 0, 1), 1.5, ValueError, "at most 1"),
        (lambda *args: checks.as_choice(*args, ("a", "b")), ["a"], ValueError, "one of 'a', 'b'"),
        (checks.as_seed, 1.5, TypeError, "an integer, a numpy.random.Generator or None"),
        (checks.as_seed, -1, ValueError, "at least 0"),
    ],
)
def test_bad_settings(check, value, error, message):
    with pytest.raises(error, match=f"size .*{message}"):
        check(value, "size")


def test_seeds():
    assert checks.as_seed(np.uint64(2**63 - 1)) == 2**63 - 1
    assert checks.as_seed(2**100 + 1) != checks.as_seed(2**100) == checks.as_seed(2**100) < 2**63
    assert checks.as_seed(None) != checks.as_seed(None)
    generator = np.random.default_rng(1)
    assert checks.as_seed(np.random.default_rng(1)) == checks.as_seed(generator) != checks.as_seed(generator)


@pytest.mark.parametrize("shape", [0, 5, (3, 0), (3, 7)])
def test_aligned_zeros(shape):
    array = aligned_zeros(shape, np.int16)
    assert_array_equal(array, np.zeros(shape, np.int16), strict=True)
    assert array.ctypes.data % 64 == 0
    assert array.flags.writeable


def test_a_limit_names_size_limit_and_remedy():
    check_memory(2000, "the map", "shrink it", limit=2000)
    with pytest.raises(fastci.LimitError, match=r"the map needs 1\.5 GB, above the limit of 2 kB; shrink it"):
        check_memory(1.5e9, "the map", "shrink it", limit=2000)
    with pytest.raises(fastci.LimitError, match="more than an exabyte"):
        check_memory(10**400, "the map", "shrink it")


def test_a_format_error_names_file_and_line_after_pickling():
    error = pickle.loads(pickle.dumps(fastci.FormatError("no such state", "net.bif", 12)))
    assert str(error) == "net.bif, line 12: no such state"


@pytest.mark.parametrize(("name", "pack"), [("a.txt", bytes), ("a.TXT.GZ", gzip.compress)])
@pytest.mark.parametrize("part", [1, 2, 100])
def test_reading_text(tmp_path, monkeypatch, name, pack, part):
    monkeypatch.setattr("fastci._core.files._PART", part)
    path = tmp_path / name
    path.write_bytes(pack("\ufeffé\r\nb\rc".encode()))
    assert (read_text(path, 5), format_suffix(path)) == ("é\nb\nc", ".txt")
    with pytest.raises(fastci.LimitError, match="limit of 4 characters"):
        read_text(path, 4)
    path.write_bytes(pack("é".encode("utf-16")))
    with pytest.raises(fastci.FormatError, match="not UTF-8"):
        read_text(path, 5)


@pytest.mark.parametrize("data", [b"plain", gzip.compress(b"text" * 100, mtime=0)[:-12]])
def test_a_broken_archive(tmp_path, data):
    (tmp_path / "a.gz").write_bytes(data)
    with pytest.raises(fastci.FormatError, match=r"a\.gz: the file cannot be unzipped"):
        read_text(tmp_path / "a.gz", 1000)
