import contextlib
import os
import signal
import time
from concurrent.futures import BrokenExecutor

import pytest

import fastci
from tests.executors import dask_client, mpiexec, started
from tests.processes import run_python, start_python
from tests.sweep.study import assert_same, calls_in, sweep_logged

pytestmark = pytest.mark.skipif(os.name != "posix", reason="these tests send POSIX signals")


def assert_resumable(folder, **options):
    """What is stored is right, and the same call makes the rest and no more."""
    stored = fastci.read_sweep(folder / "runs.db")
    assert 0 < len(stored) < 200
    calls_in(folder)
    table = sweep_logged(folder, **options)
    assert sorted([*stored["x"], *(x for x, _ in calls_in(folder))]) == list(range(200))
    assert_same(stored, table.iloc[stored["x"]])
    assert_same(table, sweep_logged(folder, store=None))


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@contextlib.contextmanager
def hanging_driver(folder, executor):
    """Start a driver in a process group of its own, and wait until a run hangs."""
    (folder / "at-150").write_text("hang")
    code = f"""
        import multiprocessing, os, signal
        from concurrent.futures import ProcessPoolExecutor
        from tests.sweep.study import sweep_logged
        os.setpgid(0, 0)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sweep_logged({str(folder)!r}, executor={executor})
    """
    with start_python(code) as driver:
        try:
            wait_until(lambda: not (folder / "at-150").exists() or driver.poll() is not None)
            assert driver.poll() is None, driver.stderr.read()
            yield driver
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):  # macOS refuses zombies.
                os.killpg(driver.pid, signal.SIGKILL)


@pytest.mark.parametrize("executor", [None, 2])
def test_a_killed_driver_frees_its_store_and_leaves_no_workers(executor, tmp_path):
    with hanging_driver(tmp_path, executor) as driver:
        with pytest.raises(ValueError, match=r"runs\.db is in use"):
            sweep_logged(tmp_path)
        driver.kill()
        driver.communicate(timeout=120)  # The pipes stay open while any worker lives.
    assert_resumable(tmp_path)


def test_forked_workers_that_outlive_the_driver_do_not_hold_its_store(tmp_path):
    with hanging_driver(tmp_path, "ProcessPoolExecutor(1, multiprocessing.get_context('fork'))") as driver:
        driver.kill()
        driver.wait()
        assert len(sweep_logged(tmp_path)) == 200


@pytest.mark.parametrize("executor", [None, 2])
def test_ctrl_c_stops_the_driver_and_its_workers_in_the_middle_of_a_run(executor, tmp_path):
    with hanging_driver(tmp_path, executor) as driver:
        os.killpg(driver.pid, signal.SIGINT)
        _, errors = driver.communicate(timeout=120)
    assert (driver.returncode, errors.count("KeyboardInterrupt") > 0) == (-signal.SIGINT, True)
    assert_resumable(tmp_path)


def test_ctrl_c_in_this_process_keeps_every_finished_run(tmp_path):
    (tmp_path / "at-150").write_text("interrupt")
    with pytest.raises(KeyboardInterrupt):
        sweep_logged(tmp_path)
    assert len(fastci.read_sweep(tmp_path / "runs.db")) == 150
    assert_resumable(tmp_path)


@pytest.mark.parametrize("kind", ["loky", "processes"])
def test_a_killed_worker_ends_the_call_and_the_next_finishes(kind, tmp_path):
    (tmp_path / "at-150").write_text("kill")
    with started(kind) as executor, pytest.raises(BrokenExecutor) as caught:
        sweep_logged(tmp_path, executor=executor)
    assert "runs.db" in caught.value.__notes__[0]
    with started(kind) as executor:
        assert_resumable(tmp_path, executor=executor)


def test_dask_goes_on_after_a_worker_is_killed(tmp_path):
    (tmp_path / "at-150").write_text("kill")
    with dask_client() as client:
        table = sweep_logged(tmp_path, executor=client)
    assert len({process for x, process in calls_in(tmp_path) if x == 150}) == 2
    assert_same(table, sweep_logged(tmp_path, store=None))


def test_a_killed_rank_ends_the_job_and_the_next_finishes(tmp_path):
    (tmp_path / "at-150").write_text("kill")
    code = f"""
        from mpi4py.futures import MPICommExecutor
        from tests.sweep.study import sweep_logged
        with MPICommExecutor() as executor:
            if executor is not None:
                sweep_logged({str(tmp_path)!r}, executor=executor)
    """
    with start_python(code, prefix=mpiexec()) as job:
        job.communicate(timeout=300)
    assert job.returncode != 0
    assert_resumable(tmp_path)


def test_a_driver_killed_while_it_writes_leaves_the_store_whole(tmp_path):
    code = f"""
        import os, signal
        from fastci._sweep.store import Store
        from tests.sweep.study import sweep_logged

        def add(self, runs, add=Store.add):
            def dying():
                for run in runs:
                    if run[0] == 190:  # A long result makes SQLite write to the file before it commits.
                        yield *run[:3], " " * 10**7, 0.0, None
                        os.kill(os.getpid(), signal.SIGKILL)
                    yield run
            add(self, dying())

        Store.add = add
        sweep_logged({str(tmp_path)!r})
    """
    with start_python(code) as driver:
        assert driver.wait(300) == -signal.SIGKILL
    assert (tmp_path / "runs.db").stat().st_size > 10**6
    assert_resumable(tmp_path)


def test_a_disk_that_takes_no_more_leaves_the_store_whole(tmp_path):
    code = f"""
        import resource
        from tests.sweep.study import sweep_logged
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
        try:
            sweep_logged({str(tmp_path)!r})
        except OSError as error:
            print(error)
    """
    message = run_python(code)
    assert "free space" in message
    assert "runs.db" in message
    assert_resumable(tmp_path)
