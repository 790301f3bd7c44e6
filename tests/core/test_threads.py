import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_info, threadpool_limits

import fastci
from fastci._core.blas import one_blas_thread
from fastci._core.options import thread_limit
from fastci._core.progress import paced
from fastci._core.threads import run_blocks, run_rows
from tests.processes import output_of, run_python, start_python

PATIENCE = 60  # Seconds after which a wait counts as a hang.


def blocks_of(rows, row_seconds, threads):
    blocks = []
    with fastci.set_options(threads=threads):
        run_rows("", lambda *block: blocks.append(block), rows, row_seconds=row_seconds, multiple=16)
    return sorted(blocks)


@given(st.integers(0, 5000), st.sampled_from([0, 1e-9, 1e-6, 1e-4, 10]))
def test_blocks_cover_the_rows_once_whatever_the_threads(rows, row_seconds):
    blocks = blocks_of(rows, row_seconds, 1)
    assert [row for start, stop in blocks for row in range(start, stop)] == list(range(rows))
    assert all(start % 16 == 0 for start, _ in blocks)
    assert blocks_of(rows, row_seconds, 2) == blocks_of(rows, row_seconds, 5) == blocks


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_as_many_threads_run_as_asked_each_with_its_own_scratch(threads):
    together, seen = threading.Barrier(threads), set()

    def work(start, stop, scratch):
        together.wait(PATIENCE)
        seen.add((threading.get_ident(), scratch))

    with fastci.set_options(threads=threads):
        run_blocks("", work, 4 * threads, 1, scratch=object)
    assert (
        len(seen) == len({thread for thread, _ in seen}) == len({scratch for _, scratch in seen}) == threads
    )


def test_work_on_the_pool_runs_its_own_calls_inline():
    def outer(start, stop):
        inner = set()
        run_blocks("", lambda *block: inner.add(threading.get_ident()), 2000, 1)
        assert inner == {threading.get_ident()}

    with fastci.set_options(threads=3):
        run_blocks("", outer, 6, 1)


@pytest.mark.parametrize("on_caller", [True, False])
def test_an_exception_comes_out_as_itself_and_stops_the_rest(on_caller):
    together = threading.Barrier(2)

    def work(start, stop):
        if start < 2:
            together.wait(PATIENCE)
            if (threading.current_thread() is threading.main_thread()) == on_caller:
                raise KeyError("mine")

    with fastci.set_options(threads=2), pytest.raises(KeyError, match="mine"):
        run_blocks("", work, 10**15, 1)


def test_several_callers_at_once():
    def squares(size):
        out = np.zeros(size, int)
        run_blocks("", lambda start, stop: out.put(range(start, stop), np.arange(start, stop) ** 2), size, 7)
        return np.array_equal(out, np.arange(size) ** 2)

    with fastci.set_options(threads=3), ThreadPoolExecutor(4) as callers:
        assert all(callers.map(squares, range(500, 540)))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_the_pool_works_after_a_fork_and_at_exit():
    code = """
        import atexit, os, threading, fastci
        from fastci._core.threads import run_blocks

        def meet():
            together = threading.Barrier(2)
            run_blocks("", lambda *block: together.wait(60), 2, 1)

        fastci.set_options(threads=2)
        meet()
        if (child := os.fork()) == 0:
            meet()
            os._exit(7)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        atexit.register(run_blocks, "", print, 2, 1)
    """
    assert run_python(code) == "7\n0 1\n1 2"


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_stops_endless_work():
    process = start_python("""
        import signal, time, fastci
        from fastci._core.threads import run_blocks

        signal.signal(signal.SIGINT, signal.default_int_handler)
        fastci.set_options(threads=3)
        try:
            run_blocks("", lambda start, _: time.sleep(0.001) if start != 9 else print(flush=True), 10**15, 1)
        except KeyboardInterrupt:
            print("stopped")
    """)
    process.stdout.readline()
    process.send_signal(signal.SIGINT)
    assert output_of(process) == "stopped"


@pytest.mark.parametrize("failing", ["caller", "pool"])
@pytest.mark.parametrize("nested", [False, True])
def test_a_failure_ends_the_endless_blocks_of_other_threads(failing, nested):
    both = threading.Barrier(2)

    def work(start, stop):
        both.wait(60)
        if (threading.current_thread() is threading.main_thread()) == (failing == "caller"):
            raise KeyError("first")
        if nested:
            run_blocks("", lambda start, stop: None, 10**18, 1)
        while True:
            list(paced("", 1, 1))

    with fastci.set_options(threads=2), pytest.raises(KeyError, match="first"):
        run_blocks("", work, 2, 1)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_reaches_an_endless_block_that_the_caller_waits_for():
    code = """
        import os, signal, threading, time, fastci
        from fastci._core.progress import Progress
        from fastci._core.threads import run_blocks

        def work(start, stop):
            both.wait()
            if threading.current_thread() is not threading.main_thread():
                time.sleep(0.2)
                os.kill(os.getpid(), signal.SIGINT)
                while True:
                    Progress("", 1).reach(0)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        both = threading.Barrier(2)
        fastci.set_options(threads=2)
        try:
            run_blocks("", work, 2, 1)
        except KeyboardInterrupt as error:
            print(type(error).__name__)
    """
    assert run_python(code) == "KeyboardInterrupt"


def test_options_nest_and_overlap():
    before = thread_limit()
    first, second = fastci.set_options(threads=7), fastci.set_options(threads=9)
    with fastci.set_options(progress=False):
        assert thread_limit() == 9
    with fastci.set_options(threads="auto"):
        assert thread_limit() == before
    first.__exit__()
    assert thread_limit() == 9
    second.__exit__()
    assert thread_limit() == before


@pytest.mark.parametrize(("name", "value"), [("NUMBA_NUM_THREADS", "1"), ("OMP_NUM_THREADS", "1,4")])
def test_the_environment_caps_the_default_only(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert thread_limit() == 1
    with fastci.set_options(threads=3):
        assert thread_limit() == 3


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"threads": 0}, ValueError, "threads must be at least 1"),
        ({"threads": 10**6}, ValueError, "threads must be at most 1024"),
        ({"threads": 2.0}, TypeError, "threads must be an integer"),
        ({"threads": 77, "progress": "no"}, TypeError, "progress must be True or False"),
    ],
)
def test_bad_options_change_nothing(options, error, message):
    before = thread_limit()
    with pytest.raises(error, match=message):
        fastci.set_options(**options)
    assert thread_limit() == before


def test_blas_is_released_by_the_last_caller_to_leave():
    def blas_threads():
        return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}

    with one_blas_thread():  # Loads the libraries.
        if not blas_threads():
            pytest.skip("threadpoolctl cannot see this BLAS, such as Apple's Accelerate")
    with threadpool_limits(2, "blas"):
        first, second = one_blas_thread(), one_blas_thread()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert blas_threads() == {1}
        second.__exit__(None, None, None)
        assert blas_threads() == {2}
