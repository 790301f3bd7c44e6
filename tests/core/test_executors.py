import importlib
import multiprocessing
import os
import sys
import threading
import time
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor

import cloudpickle
import numba
import numpy as np
import pytest
from threadpoolctl import threadpool_info

from fastci._core.executors import Workers, worker
from fastci._core.threads import usable_threads
from tests.executors import KINDS, dask_client, started
from tests.processes import run_python

cloudpickle.register_pickle_by_value(sys.modules[__name__])


@pytest.fixture(scope="module", params=KINDS)
def executor(request):
    with started(request.param) as executor:
        yield executor


class Watched(Executor):
    """Counts what goes through another executor."""

    def __init__(self, inner):
        self.inner, self._max_workers = inner, 2
        self.futures, self.most_in_flight, self.large = [], 0, 0

    def submit(self, function, *args):
        self.large += len(cloudpickle.dumps(args)) > 500_000
        self.futures.append(self.inner.submit(function, *args))
        self.most_in_flight = max(self.most_in_flight, sum(not future.done() for future in self.futures))
        return self.futures[-1]


def test_results_come_in_order_for_any_length(executor):
    with Workers(executor, lambda item: item * item) as workers:
        for length in (0, 1, 2, 7, 20_001, 3):
            assert workers.map(range(length)) == [item * item for item in range(length)]


def test_rows_of_an_array_are_items(executor):
    rows = np.arange(60.0).reshape(20, 3)
    with Workers(executor, np.sum) as workers:
        assert workers.map(rows) == list(rows.sum(axis=1))


def test_large_data_is_unpickled_once_a_worker_and_code_compiled_once(executor):
    class Shared:
        def __init__(self):
            self.values, self.copy = np.arange(100_000.0), None

        def __setstate__(self, state):
            vars(self).update(state, copy=os.urandom(8))

    shared, total = Shared(), numba.njit(lambda values, i: values[i] + 1)

    def task(i):
        time.sleep(0.002)
        return total(shared.values, i), (os.getpid(), shared.copy, id(total.overloads[total.signatures[0]]))

    with Workers(executor, task) as workers:
        values, marks = zip(*(result for _ in range(3) for result in workers.map(range(100))))
    assert values == tuple(range(1, 101)) * 3
    assert len(set(marks)) == len({pid for pid, _, _ in marks})


def test_every_library_has_one_thread_and_gets_its_own_back(executor):
    parallel = numba.njit(parallel=True)(lambda: 0)

    def counts(_):
        libraries = {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}
        return libraries, parallel and numba.get_num_threads(), usable_threads()

    importlib.import_module("scipy.linalg")
    before = counts(0)
    one = {1} if before[0] else set()  # threadpoolctl cannot see Apple's Accelerate.
    with Workers(executor, counts) as workers:
        assert workers.map(range(4)) == [(one, 1, before[2] if executor is None else 1)] * 4
    assert counts(0) == before


def test_numbas_pool_is_not_started_without_need():
    code = """
        import numba
        from fastci._core.executors import Workers
        with Workers(None, numba.njit(lambda x: x)) as workers:
            print(workers.map([1]), numba.np.ufunc.parallel._is_initialized)
    """
    assert run_python(code) == "[1] False"


def test_an_exception_keeps_its_type_and_the_workers_stay_usable(executor):
    class OddError(Exception):
        pass

    def task(item):
        if item == 13:
            raise OddError("thirteen")
        return item

    with Workers(executor, task) as workers:
        with pytest.raises(OddError, match="thirteen"):
            workers.map(range(500))
        assert workers.map(range(13)) == list(range(13))


def test_an_exception_that_cannot_be_unpickled_keeps_its_text():
    class PairError(Exception):
        def __init__(self, first, second):
            super().__init__(f"{first} and {second}")

    def task(item):
        raise PairError(item, 2)

    with Workers(2, task) as workers, pytest.raises(RuntimeError, match="PairError: 1 and 2"):
        workers.map([1])


def test_what_cannot_be_pickled_runs_on_threads_and_is_refused_for_processes():
    lock = threading.Lock()
    with ThreadPoolExecutor(2) as threads, Workers(threads, lambda _: lock.locked()) as workers:
        assert workers.map([0]) == [False]
    with Workers(2, lambda _: lock.locked(), "f") as workers, pytest.raises(TypeError, match="f cannot be"):
        workers.map([0])


def test_short_items_go_in_few_chunks_and_large_data_in_hardly_any():
    data = np.arange(100_000.0)
    with started("processes") as inner, Workers(watched := Watched(inner), lambda i: data[i]) as workers:
        assert workers.map(range(100_000)) == list(data)
    assert len(watched.futures) < 1000
    assert watched.most_in_flight <= 6  # Two chunks a worker, and the deliveries.
    assert 1 <= watched.large <= 10  # One a worker, and those that reached the wrong one.


def test_a_chunk_of_unexpectedly_slow_items_is_cut_short(executor):
    with Workers(executor, lambda seconds: time.sleep(seconds) if seconds else None) as workers:
        workers.map([0] * 3000)
        slow = 0.31 if type(executor).__name__ == "Client" else 0.11  # Dask's chunks are longer.
        chunks = [chunk for arrived in workers.stream([slow] * 6) for chunk in arrived]
    assert sorted(start + i for start, results in chunks for i in range(len(results))) == list(range(6))
    assert max(len(results) for _, results in chunks) <= 2


@pytest.mark.slow
def test_workers_that_last_one_call_get_the_data_with_each_chunk():
    data = np.arange(100_000.0)
    with (
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as executor,
        Workers(executor, lambda i: data[i]) as workers,
    ):
        assert workers.map([5, 6]) == [5, 6]


def test_a_local_process_that_holds_much_data_is_not_replaced():
    def task(_):
        if not held:
            held.append(np.ones(45_000_000))
        time.sleep(0.3)
        return os.getpid()

    held = []
    with Workers(1, task) as workers:
        assert len(set(workers.map(range(7)))) == 1


def test_a_call_in_a_module_that_is_being_imported_is_not_repeated_by_workers(tmp_path):
    (tmp_path / "study.py").write_text(
        "from fastci._core.executors import Workers\n"
        "def double(x): return 2 * x\n"
        "print('imported')\n"
        "with Workers(1, double) as workers: print(workers.map([4]))"
    )
    assert run_python("import study", cwd=tmp_path).split() == ["imported", "[8]"]


def test_a_worker_drops_the_tasks_of_finished_calls():
    for _ in range(3):
        with Workers(1, lambda _: len(worker._received)) as workers:
            assert workers.map([0]) == [1]


def test_local_processes_are_reused_until_new_ones_would_differ(monkeypatch, tmp_path):
    def ask():
        with Workers(1, lambda _: (os.getpid(), importlib.import_module("edited").VALUE)) as workers:
            return workers.map([0])[0]

    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "edited.py").write_text("VALUE = 1")
    module = importlib.import_module("edited")
    assert ask() == ask()
    (tmp_path / "edited.py").write_text("VALUE = 22")
    importlib.reload(module)
    first, value = ask()
    assert value == 22
    monkeypatch.chdir(tmp_path)
    assert ask()[0] != first
    del sys.modules["edited"]


def test_dask_workers_may_join_late_and_its_own_executor_is_taken():
    data = np.arange(100_000.0)
    with dask_client(workers=0) as client:
        threading.Timer(0.3, client.cluster.scale, [1]).start()
        for executor in (client, client.get_executor()):
            with Workers(executor, lambda i: data[i]) as workers:
                assert workers.map([7] * 50) == [7] * 50


def test_large_data_outlives_the_only_dask_worker_that_had_it(tmp_path):
    data, marker = np.arange(100_000.0), tmp_path / "died"

    def task(i):
        if i == 30 and not marker.exists():
            marker.touch()
            os._exit(1)
        return data[i]

    with dask_client(workers=1) as client, Workers(client, task) as workers:
        assert workers.map(range(50)) == list(range(50))
    assert marker.exists()


@pytest.mark.parametrize("bad", [0, -1, 2.0, True, 10**6, "dask", ThreadPoolExecutor])
def test_other_executors_are_refused(bad):
    with pytest.raises((TypeError, ValueError), match="executor must be"):
        Workers(bad, abs)
