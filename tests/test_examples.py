"""The examples, job scripts included. Small scripts stand in for SLURM's commands, on this machine."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import fastci
from fastci.evolution import GA, Real, Search, minimize, problems
from tests.executors import mpiexec
from tests.processes import output_of
from tests.sweep.study import assert_same

pytestmark = pytest.mark.skipif(os.name != "posix", reason="job scripts need bash")

ROOT = Path(__file__).parents[1]
SMALL = "--repeats", "2", "--evaluations", "1000"


class Site:
    """A copy of the examples, and a folder of commands."""

    def __init__(self, folder):
        self.folder = shutil.copytree(ROOT / "examples", folder / "examples")
        (folder / "bin").mkdir()
        # Compiling every operator takes long, and has tests of its own.
        python = shlex.quote(sys.executable)
        self.install("python", f'[ "$*" = "-m fastci compile evolution" ] || exec {python} "$@"')

    def install(self, name, script):
        (path := self.folder.parent / "bin" / name).write_text(f"#!/bin/bash\n{script}\n")
        path.chmod(0o755)

    def run(self, *command, **variables):
        path = f"{self.folder.parent / 'bin'}{os.pathsep}{os.environ['PATH']}"
        environment = {**os.environ, "PATH": path, "PYTHONPATH": str(ROOT), **variables}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return output_of(subprocess.Popen(command, cwd=self.folder, env=environment, **pipes))


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


@pytest.fixture(scope="module")
def on_a_laptop(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("laptop"))
    return site.run("python", "study.py", *SMALL), fastci.read_sweep(site.folder / "study.db")


def test_the_study_reports_every_setting(on_a_laptop):
    report, table = on_a_laptop
    assert report.startswith("48 runs, of which 0 failed")
    assert report.count("tournament") == 8
    run = table.iloc[5]
    result = minimize(
        problems.rastrigin, Real(-5.12, 5.12, 30), run["algorithm"], evaluations=1000, seed=run["seed"]
    )
    assert run["best"] == result.fun


def test_the_mpi_job_gives_the_same_study(on_a_laptop, site):
    site.install("srun", f'exec {shlex.join(mpiexec())} "$@"')
    assert site.run("bash", "mpi.sbatch", *SMALL) == on_a_laptop[0]
    assert_same(fastci.read_sweep(site.folder / "study.db"), on_a_laptop[1])


@pytest.mark.skipif(sys.platform != "linux", reason="this uses setsid, and calls the loopback lo")
def test_the_dask_job_gives_the_same_study(on_a_laptop, site):
    pytest.importorskip("dask_jobqueue")
    site.install("sbatch", 'setsid bash -c "$(cat "$1")" </dev/null &>>workers.log & echo "Submitted job $!"')
    site.install("scancel", 'kill -KILL -- "-$1"')
    options = "--interface", "lo", "--jobs", "2", "--cores", "1"
    assert site.run("bash", "dask.sbatch", *options, *SMALL) == on_a_laptop[0]
    assert_same(fastci.read_sweep(site.folder / "study.db"), on_a_laptop[1])


def test_the_job_array_gives_the_same_study(on_a_laptop, site):
    for task in "10":
        printed = site.run("bash", "array.sbatch", *SMALL, PARTS="2", SLURM_ARRAY_TASK_ID=task)
        assert printed == f"24 runs are in parts/{task}.db"
    assert site.run("bash", "-c", "python study_array.py --join parts/*.db") == on_a_laptop[0]


def test_the_islands_match_three_searches_in_one_process(site):
    searches = [
        Search(Real(-5.12, 5.12, 30), GA(population=100), seed=np.random.default_rng([0, rank]))
        for rank in range(3)
    ]
    for generation in range(1, 32):
        points = [search.ask() for search in searches]
        values = [(X**2 + 10 - 10 * np.cos(2 * np.pi * X)).sum(axis=1) for X in points]
        orders = [np.argsort(y, kind="stable") for y in values]
        leaving = [(X[order[:3]], y[order[:3]]) for X, y, order in zip(points, values, orders)]
        for rank, (search, X, y, order) in enumerate(zip(searches, points, values, orders)):
            if generation % 5 == 0:
                X[order[:-4:-1]], y[order[:-4:-1]] = leaving[rank - 1]
            search.tell(y, X)
    command = *mpiexec(), "python", "-m", "mpi4py", "islands.py", "--interval", "5"
    printed = site.run(*command, "--generations", str(searches[0].result.nit))
    assert printed.splitlines() == [f"island {i}: {search.result.fun!r}" for i, search in enumerate(searches)]


@pytest.mark.parametrize("seed", ["0", *(pytest.param(seed, marks=pytest.mark.slow) for seed in "123")])
def test_the_pendulum_is_balanced_by_the_evolved_controller(site, seed):
    printed = site.run("python", "pendulum.py", "--seed", seed, "--save", "controller.npz")
    assert printed.endswith("balanced for a minute from 100 of 100 new starts")
    controller = fastci.load(site.folder / "controller.npz")

    def rates(states, force):
        """Another way to the motion: Lagrange's equations for a uniform rod, by Cramer's rule."""
        angle, spin, _, speed = states.T
        coupling, inertia = 0.05 * np.cos(angle), 0.1 / 3
        push, torque = force + 0.05 * spin**2 * np.sin(angle), 0.05 * 9.81 * np.sin(angle)
        turning, pushing = 1.1 * torque - coupling * push, inertia * push - coupling * torque
        determinant = 1.1 * inertia - coupling**2
        return np.c_[spin, turning / determinant, speed, pushing / determinant]

    states = np.random.default_rng(1).uniform(-1, 1, (50, 4)) * [0.2, 0.3, 1, 0.3]
    for _ in range(1000):  # The midpoint rule, with the force held.
        force = controller.evaluate(states)[:, 0]
        states = states + 0.02 * rates(states + 0.01 * rates(states, force), force)
        assert (abs(states[:, [0, 2]]) < [0.6, 2.4]).all()
    assert (abs(states) < [0.01, 0.01, 0.2, 0.01]).all()
