import base64
import contextlib
import errno
import functools
import io
import pickle
import shutil
import sqlite3
import sys
import textwrap
from pathlib import Path, PureWindowsPath

import numpy as np
import pandas as pd
import pytest

import fastci
from fastci._sweep import database, store
from fastci.evolution import GA, selection
from tests.processes import run_python
from tests.sweep.study import assert_same, calls_in, logged, sweep_logged, sweep_varied

VERSION_1 = Path(__file__).with_name("store-1.db")


def kept(algorithm, rate, seed):
    """The function of the version-1 store."""
    if rate is None:
        raise ValueError("no rate")
    return {"best": rate * algorithm.population, "curve": np.arange(3, dtype=np.float32), "note": "é"}


KEPT_GRID = {"algorithm": [GA(population=10, selection=selection.Tournament(3))], "rate": [0.5, None]}


def line(x, seed, slope=1, **others):
    return slope * x


@pytest.fixture
def path(tmp_path):
    return tmp_path / ("runs #1%20é.db" if sys.platform == "win32" else "runs #1?%20é.db")


def change(path, script):
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def test_calling_again_runs_only_what_is_missing_or_failed(tmp_path):
    (tmp_path / "at-3").write_text("fail")
    first = sweep_logged(tmp_path, 5)
    assert first["error"].tolist() == [None, None, None, "RuntimeError", None]
    calls_in(tmp_path)
    grown = sweep_logged(tmp_path, 7)
    assert [x for x, _ in calls_in(tmp_path)] == [3, 5, 6]
    assert grown["seconds"][:3].equals(first["seconds"][:3])
    assert len(sweep_logged(tmp_path, 7, repeats=2)) == 14
    assert len(calls_in(tmp_path)) == 7
    assert_same(sweep_logged(tmp_path, 7, executor=2), grown)
    assert calls_in(tmp_path) == []
    assert_same(grown, sweep_logged(tmp_path, 7, store=None))


def test_a_store_follows_the_last_grid_and_forgets_nothing(path):
    first = fastci.sweep(line, {"x": [1, 2, 3], "slope": [2]}, seed=0, store=path)
    second = fastci.sweep(line, {"slope": [2], "x": np.array([4, 2])}, seed=0, store=path)
    assert second["seconds"][1] == first["seconds"][1]
    table = fastci.read_sweep(path)
    assert (list(table)[:2], table["value"].tolist()) == (["slope", "x"], [8, 4, 2, 6])


def test_a_stored_result_is_not_hidden_by_a_later_parameter(path):
    def run(seed, **setting):
        return {"y": 5} if "x" in setting else 0

    for grid in ({"x": [1]}, {"y": [2]}):
        fastci.sweep(run, grid, store=path)
    assert fastci.read_sweep(path)[["y", "y_"]].fillna(0).to_numpy().tolist() == [[2, 0], [0, 5]]


def test_no_seed_means_the_stores(path):
    first = fastci.sweep(line, {"x": [1]}, store=path)
    assert fastci.sweep(line, {"x": [2]}, store=path)["seed"].equals(first["seed"])


@pytest.mark.parametrize("count", [1, 4, 60])
def test_parts_join_to_the_whole_table(count, tmp_path):
    whole, paths = sweep_varied(), [tmp_path / f"{i}.db" for i in range(count)]
    for i, path in enumerate(paths):
        table = sweep_varied(part=(i, count), store=path)
        for name in ("rate", "size", "repeat", "seed", "error"):
            assert table[name].tolist() == whole[name].tolist()[i::count]
    assert_same(fastci.read_sweep(*reversed(paths), paths[0]), whole)


def test_a_success_in_one_store_replaces_a_failure_in_another(tmp_path):
    (tmp_path / "at-1").write_text("fail")
    failed, whole = tmp_path / "failed.db", tmp_path / "whole.db"
    sweep_logged(tmp_path, 3, store=failed)
    table = sweep_logged(tmp_path, 3, store=whole)
    assert_same(fastci.read_sweep(failed, whole), table)
    assert_same(fastci.read_sweep(whole, failed), table)


def test_another_functions_or_seeds_store_is_refused_and_unchanged(tmp_path):
    path = tmp_path / "runs.db"
    sweep_logged(tmp_path, 2)
    before = path.read_bytes()
    with pytest.raises(ValueError, match=r"runs\.db belongs to the seed 1, not 2"):
        sweep_logged(tmp_path, 2, seed=2)
    with pytest.raises(ValueError, match=r"runs\.db belongs to the function logged in .*study, not line in"):
        fastci.sweep(line, {"x": [1]}, seed=1, store=path)
    assert path.read_bytes() == before
    sweep_logged(tmp_path, 2, seed=2, store=tmp_path / "other.db")
    with pytest.raises(ValueError, match=r"other\.db cannot be joined to .*runs\.db.*seed 2, not 1"):
        fastci.read_sweep(path, tmp_path / "other.db")


def named(module):
    def run(x, seed):
        return x

    run.__module__ = module
    return run


@pytest.mark.parametrize(
    ("first", "same", "other"),
    [
        (lambda x, seed: x + 1, lambda x, seed: x + 1, lambda x, seed: x + 2),
        (*(functools.partial(line, slope=slope) for slope in (2, 2, 3)),),
        (*(functools.partial(line, data=Path(name)) for name in "aab"),),
        (*(functools.partial(line, step=step) for step in (np.sin, np.sin, np.cos)),),
        (*(lambda x, seed, slope=slope: slope * x for slope in (2, 2, 3)),),
        (named("study"), named("study"), named("other")),
    ],
)
def test_functions_without_a_telling_name_are_told_apart(first, same, other, path):
    table = fastci.sweep(first, {"x": [1]}, store=path)
    assert fastci.sweep(same, {"x": [1]}, store=path).equals(table)
    with pytest.raises(ValueError, match="belongs to the function"):
        fastci.sweep(other, {"x": [1]}, store=path)


def test_a_script_may_be_mended_copied_or_imported_but_another_is_refused(tmp_path):
    def call(name, result, how="runpy.run_path('{}.py', run_name='__main__')"):
        script = f"""
            import fastci
            def run(x, seed):
                return {result}
            try:
                print(fastci.sweep(run, {{"x": [2]}}, seed=0, store="runs.db")["value"][0])
            except ValueError as error:
                print(error)
        """
        (tmp_path / f"{name}.py").write_text(textwrap.dedent(script))
        return run_python(f"import runpy; {how.format(name)}", cwd=tmp_path)

    assert call("first", "x / 0") == "nan"
    assert call("first", "x / 4") == "0.5"
    assert "runs.db belongs to the function run in first.py, not run in other.py" in call("other", "x")
    assert "not run in other;" in call("other", "x", "import {}")
    assert call("moved", "x / 4") == "0.5"
    assert call("moved", "x / 4.0", "import {}") == "0.5"


@pytest.mark.parametrize("make", [float, lambda x: np.full((2, 3), x).T, lambda x: pd.DataFrame({"a": [x]})])
def test_other_fixed_data_gets_a_warning(make, path):
    for _ in range(2):
        fastci.sweep(line, {"x": [1]}, fixed={"data": make(1), "tool": object()}, store=path)
    with pytest.warns(UserWarning, match=r"another fixed\['data'\]") as caught:
        fastci.sweep(line, {"x": [1]}, fixed={"data": make(2), "tool": object()}, store=path)
    assert caught[0].filename == __file__


def test_joining_stores_of_other_fixed_data_gets_a_warning(tmp_path):
    paths = [tmp_path / f"{i}.db" for i in range(4)]
    for i, slope in enumerate((1, 1, 2, 3)):  # The last part has no runs.
        fastci.sweep(line, {"x": range(3)}, seed=0, fixed={"slope": slope}, part=(i, 4), store=paths[i])
    assert len(fastci.read_sweep(paths[3], *paths[:2])) == 2
    with pytest.warns(UserWarning, match=r"2\.db were made with another fixed\['slope'\]") as caught:
        fastci.read_sweep(*paths)
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.skipif(sys.platform == "win32", reason="a link needs a privilege there")
def test_a_store_in_use_is_refused_by_any_name_but_can_be_read(path):
    def run(x, seed):
        with pytest.raises(ValueError, match=r"link\.db is in use by another sweep"):
            fastci.sweep(run, {"x": [1]}, store=path.with_name("link.db"))
        return len(fastci.read_sweep(path))

    path.with_name("link.db").symlink_to(path)
    assert fastci.sweep(run, {"x": [1, 2]}, store=path)["value"].tolist() == [0, 1]


def test_a_windows_share_is_named_with_no_host():
    assert database.as_uri(PureWindowsPath("C:/a b/runs.db")) == "file:///C:/a%20b/runs.db"
    assert database.as_uri(PureWindowsPath("//server/share/runs.db")) == "file:////server/share/runs.db"


def test_a_version_1_store_is_read_and_resumed(path):
    shutil.copy(VERSION_1, path)
    table = fastci.read_sweep(path)
    assert table["seed"].tolist() == [1123157166, 747434083] * 2
    assert_same(table, fastci.sweep(kept, KEPT_GRID, repeats=2, seed=7))
    again = fastci.sweep(kept, KEPT_GRID, repeats=2, seed=7, store=path)
    assert again["seconds"][:2].equals(table["seconds"][:2])


def test_a_class_that_has_gained_a_keyword_keeps_its_runs(path):
    def run(algorithm, seed):
        return 1

    table = fastci.sweep(run, {"algorithm": [GA(elite=1)]}, store=path)
    before = path.read_bytes()
    change(path, """UPDATE settings SET parameters = replace(parameters, ',"elite":1', '')""")
    assert path.read_bytes() != before
    assert fastci.sweep(run, {"algorithm": [GA()]}, store=path).equals(table)


def test_a_scalar_with_another_numpys_header_keeps_its_runs(path):
    def run(day, seed):
        return 1

    grid = {"day": [day := np.datetime64("2000-01-01")]}
    table = fastci.sweep(run, grid, store=path)
    np.lib.format.write_array(other := io.BytesIO(), np.asarray(day), version=(2, 0))
    text = base64.b64encode(other.getvalue()).decode()
    change(path, f"""UPDATE settings SET parameters = '{{"day":{{"scalar":"{text}"}}}}'""")
    assert fastci.sweep(run, grid, store=path).equals(table)


def assert_refused(path, message):
    before = path.read_bytes()
    for call in (fastci.read_sweep, lambda path: fastci.sweep(kept, KEPT_GRID, seed=7, store=path)):
        with pytest.raises(fastci.FormatError, match=message) as caught:
            call(path)
        assert caught.value.path == str(path)
    assert path.read_bytes() == before


def test_a_store_cut_anywhere_is_refused(path):
    whole = VERSION_1.read_bytes()
    for length in (1, 15, 50, 100, *range(512, len(whole), 512), len(whole) - 1):
        path.write_bytes(whole[:length])
        assert_refused(path, "cut short|not a store")


def test_foreign_files_are_refused(path):
    change(path, "CREATE TABLE runs (a); INSERT INTO runs VALUES (1)")
    assert_refused(path, "not a store of sweeps")
    for content in (b"x,y\n1,2\n" * 100, pickle.dumps(list(range(500)))):
        path.write_bytes(content)
        assert_refused(path, "not a store of sweeps")


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("PRAGMA user_version = 2", "format 2.*upgrade fastci"),
        (
            """UPDATE sweep SET about = replace(about, '"writer": "', '"writer": "99.');
            UPDATE settings SET parameters = replace(parameters, '"elite"', '"niches"')""",
            "fastci 99.* wrote this.*upgrade fastci.*niches",
        ),
        ("DROP TABLE runs", "damaged"),
        ("ALTER TABLE runs RENAME TO old; CREATE VIEW runs AS SELECT * FROM old", "damaged"),
        ("DELETE FROM sweep", "damaged"),
        ("UPDATE sweep SET about = '[]'", "damaged"),
        ("DELETE FROM settings", "damaged"),
        ("UPDATE settings SET parameters = x'80'", "damaged"),
        ("UPDATE runs SET seconds = 'long'", "damaged"),
        ("UPDATE runs SET result = NULL", "damaged"),
        ("UPDATE runs SET result = '{' WHERE error IS NULL", "damaged"),
        ("""UPDATE runs SET result = '{"a":{"object":["os.getcwd",{}]}}', error = NULL""", "no class"),
        ("""UPDATE settings SET parameters = '{"a":{"object":["builtins.dict",{}]}}'""", "no class"),
    ],
)
def test_a_newer_or_altered_store_is_refused(script, message, path):
    shutil.copy(VERSION_1, path)
    change(path, script)
    with pytest.raises(fastci.FormatError, match=message):
        fastci.read_sweep(path)
    with pytest.raises(fastci.FormatError, match=message):
        fastci.sweep(kept, KEPT_GRID, seed=7, store=path)


def test_changed_bytes_give_a_table_or_a_format_error(path):
    whole, refused = np.frombuffer(VERSION_1.read_bytes(), np.uint8), 0
    generator = np.random.default_rng(0)
    for place in generator.choice(np.flatnonzero(whole), 300):
        damaged = whole.copy()
        damaged[place] = generator.integers(256)
        path.write_bytes(damaged)
        try:
            assert len(fastci.read_sweep(path)) <= 4
        except fastci.FormatError:
            refused += 1
    assert refused > 100


def test_missing_and_empty_files(tmp_path, path):
    with pytest.raises(FileNotFoundError, match="runs #1"):
        fastci.read_sweep(path)
    with pytest.raises(FileNotFoundError, match="absent"):
        fastci.sweep(line, {"x": [1]}, store=tmp_path / "absent" / "runs.db")
    with pytest.raises(ValueError, match="at least one store"):
        fastci.read_sweep()
    assert list(tmp_path.iterdir()) == []
    path.touch()
    with pytest.raises(fastci.FormatError, match="it is empty"):
        fastci.read_sweep(path)
    assert_same(fastci.sweep(line, {"x": [1]}, store=path), fastci.read_sweep(path))


def test_a_disk_that_sqlite_finds_full_is_named(tmp_path, monkeypatch):
    def cramped(path, *mode):
        connection = database.connect(path, *mode)
        connection.execute("PRAGMA max_page_count = 20")
        return connection

    with monkeypatch.context() as patch:
        patch.setattr(store, "connect", cramped)
        with pytest.raises(OSError, match=r"make room, and call again.*runs\.db") as caught:
            sweep_logged(tmp_path)
    assert caught.value.errno == errno.ENOSPC
    assert 0 < len(fastci.read_sweep(tmp_path / "runs.db")) < 200
    assert sweep_logged(tmp_path)["y"][199] == logged(199, tmp_path, sweep_logged(tmp_path)["seed"][0])["y"]
