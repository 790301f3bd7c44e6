"""`fastci compile`, and many processes on one cache."""

import os

import pytest

from fastci._cli import PARTS, main
from tests.processes import make_read_only, output_of, run_python, start_python, without_privilege

COMPILE = "import sys; from fastci._cli import main; sys.exit(main(['compile', '--jobs=2', *{!r}]))"

# Runs some of the demo's cases, and prints whether they are right and which of fastci's kernels they compile.
SOLVE = """
from numba.core import event
from fastci._cli.demo import CASES
from fastci._core.compiler import Kernel

with event.install_recorder("numba:compile") as recorder:
    cases = [build() for name, build in CASES.items() if name.startswith({!r})]
    right = [case.judge(case.solve())[0] for case in cases]
compiled = {{item.data["dispatcher"] for _, item in recorder.buffer}}
print(set(right), sorted(each.__name__ for each in compiled if isinstance(each, Kernel) and each.identity))
"""


@pytest.mark.parametrize(
    ("parts", "cases", "own"),
    [
        (["lvq", "som"], "self-organising", []),
        # The demo's objective has `args` of its own types, and so its own few lines that pass them on.
        pytest.param([], "", ["run_generations"], marks=pytest.mark.slow),
    ],
)
def test_processes_then_only_read_the_cache(tmp_path, parts, cases, own):
    options = {"NUMBA_CACHE_DIR": tmp_path, "prefix": without_privilege()}
    printed = run_python(COMPILE.format(parts), **options)
    assert sorted(line.split()[0] for line in printed.splitlines()[1:-1]) == sorted(parts or PARTS)
    make_read_only(tmp_path)
    processes = [start_python(SOLVE.format(cases), **options) for _ in range(2)]
    assert [output_of(process) for process in processes] == [f"{{True}} {own}"] * 2


@pytest.mark.slow
def test_a_built_in_objective_then_compiles_nothing(tmp_path):
    run_python(COMPILE.format(["evolution"]), NUMBA_CACHE_DIR=tmp_path)
    code = """
from numba.core import event
from fastci.evolution import Real, minimize, problems

with event.install_recorder("numba:compile") as recorder:
    print(minimize(problems.rastrigin, Real(-5, 5, 30), generations=20).nit, len(recorder.buffer))
"""
    assert run_python(code, NUMBA_CACHE_DIR=tmp_path) == "20 0"


def test_nowhere_to_write_is_an_error(tmp_path):
    (tmp_path / "file").touch()
    process = start_python(COMPILE.format([]), NUMBA_CACHE_DIR=tmp_path / "file")
    assert "set NUMBA_CACHE_DIR" in process.communicate()[1]
    assert process.returncode == 1


def test_an_unknown_part_is_named(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["compile", "som", "ants"])
    assert f"'ants' is none of {', '.join(PARTS)}" in capsys.readouterr().err


@pytest.mark.parametrize("jobs", ["0", "-1", "two"])
def test_a_wrong_number_of_jobs_is_named(capsys, jobs):
    with pytest.raises(SystemExit, match="2"):
        main(["compile", f"--jobs={jobs}"])
    assert f"{jobs!r} is not a whole number above 0" in capsys.readouterr().err


def test_one_job_runs_in_this_process_and_names_a_part_once(capsys):
    assert main(["compile", "lvq", "lvq", "--jobs", "1"]) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == ["Compiling", "lvq", "The"]


def test_a_process_that_dies_is_reported_with_a_remedy(capsys, monkeypatch):
    monkeypatch.setattr("fastci._cli.compile.exercise", lambda module: os._exit(1))
    assert main(["compile", "lvq", "som", "--jobs", "2"]) == 1
    assert "try fewer --jobs" in capsys.readouterr().err


@pytest.mark.slow
def test_thirty_two_processes_start_at_once_on_an_empty_cache(tmp_path):
    code = SOLVE.format("junction")
    printed = [output_of(each) for each in [start_python(code, NUMBA_CACHE_DIR=tmp_path) for _ in range(32)]]
    assert all(text.startswith("{True}") for text in printed)
    assert any("propagate" in text for text in printed)
    assert run_python(code, NUMBA_CACHE_DIR=tmp_path) == "{True} []"
    assert {path.suffix for path in (tmp_path / "fastci").iterdir()} == {".kernel"}
