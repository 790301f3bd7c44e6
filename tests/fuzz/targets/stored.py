"""fastci's own files. What is fuzzed is put into a sound zip or SQLite file, so that no checksum hides it."""

import contextlib
import io
import json
import re
import shutil
import sqlite3
import zipfile
from pathlib import Path

import numpy as np

import fastci
from fastci._core.stored import to_json
from tests.fuzz.target import LONGEST_INPUT, Target, from_file
from tests.samples import KEPT, answers_of

_BORDER = b"\n--\n"  # Between the JSON and each array's file.
_ARRAY = re.compile(r'(?<="array": ")\d+|(?<="scalar": ")\d+')
_STORE = Path(__file__).parents[2] / "sweep" / "store-1.db"
_TEXTS = "SELECT about FROM sweep UNION ALL SELECT parameters FROM settings UNION ALL SELECT result FROM runs"
_MODULES = ("fastci._core.archive", "fastci._core.stored", "fastci._core.checks")
_TOKENS = """float tuple dict array scalar objects generator random_state object null true false NaN Infinity
    [] {} "" [[]] {"tuple":[]} {"dict":[]} {"float":"nan"} {"array":"0"} \\ud800 f4 f8 i1 i8 u8 b1 c16 U1 V0
    O M8 True () (0,)"""


def _objects(tree):
    """Yield each stored instance in a tree of JSON."""
    if isinstance(tree, dict) and "object" in tree:
        yield tree
    for part in tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ():
        yield from _objects(part)


def _archives():
    """Yield the first instance of each class in the files of earlier releases, with its arrays."""
    seen = set()
    for path in sorted(KEPT.glob("*.npz")):
        with zipfile.ZipFile(path) as file, np.load(path) as arrays:
            index = json.loads(arrays["fastci"].tobytes())
            for tree in _objects(index["value"]):
                names = _ARRAY.findall(text := json.dumps(index | {"value": tree}))
                text = _ARRAY.sub(lambda name, names=names: str(names.index(name[0])), text)
                seed = _BORDER.join([text.encode(), *(file.read(f"{name}.npy") for name in names)])
                if tree["object"][0] not in seen and len(seed) < LONGEST_INPUT:
                    seen.add(tree["object"][0])
                    yield None, seed
    plain = [1.5, {"a": (None, True, -np.inf)}, np.array([[], 1], object), np.random.default_rng(0)]
    yield None, f'{{"version": 1, "writer": "0.1", "value": {to_json(plain)}}}'


def _check_archive(data, _, folder):
    text, *arrays = data.split(_BORDER)
    np.save(index := io.BytesIO(), np.frombuffer(text, np.uint8))
    with zipfile.ZipFile(path := folder / "model.npz", "w") as file:
        for name, content in [*enumerate(arrays), ("fastci", index.getvalue())]:
            file.writestr(f"{name}.npy", content)
    if (value := from_file(fastci.load, path)) is None:
        return False
    repr(value)
    fastci.save(value, path)
    assert to_json(fastci.load(path)) == to_json(value), "saving again changes the value"
    try:  # A changed model may refuse the sample's data, but no kernel may read outside an array.
        with np.errstate(all="ignore"):
            answers_of(value)
    except (ValueError, TypeError, LookupError, AttributeError, Warning) as error:
        if str(error) == "index is out of bounds":
            raise
    return True


def _stores():
    with contextlib.closing(sqlite3.connect(f"{_STORE.as_uri()}?immutable=1", uri=True)) as store:
        about, *cells = (text or "" for (text,) in store.execute(_TEXTS))
    yield None, "\n".join([about, *cells])
    yield (
        None,
        "\n".join([about, '{"rate":1}', '{"rate":"a"}', '{"value":true}', '{"value":[1,{"float":"inf"}]}']),
    )


def _check_store(data, _, folder):
    """The lines are what the sweep is, its two settings, and its runs' results."""
    lines = [*data.split(b"\n"), *[b"{}"] * 5]
    shutil.copyfile(_STORE, path := folder / "runs.db")
    with contextlib.closing(sqlite3.connect(path)) as store, store:
        store.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF")
        store.execute("UPDATE sweep SET about = CAST(? AS TEXT)", lines[:1])
        store.executemany(
            "UPDATE settings SET parameters = CAST(? AS TEXT) WHERE id = ?", zip(lines[1:], (1, 2))
        )
        rows = store.execute("SELECT rowid FROM runs WHERE error IS NULL").fetchall()
        results = [(line, row) for line, (row,) in zip(lines[3:], rows)]
        store.executemany("UPDATE runs SET result = CAST(? AS TEXT) WHERE rowid = ?", results)
    if (table := from_file(fastci.read_sweep, path)) is None:
        return False
    assert 1 <= len(table) <= 4
    assert table.columns.is_unique
    assert (table["repeat"].dtype, table["seconds"].dtype) == (np.int64, np.float64)
    return True


TARGETS = {
    "archive": Target(_check_archive, _archives, _TOKENS, _MODULES),
    "store": Target(
        _check_store,
        _stores,
        _TOKENS + " repeat seed seconds error value",
        (*_MODULES, *(f"fastci._sweep.{name}" for name in ("cells", "reading", "store", "table"))),
    ),
}
