"""The one thread pool, which runs `nogil` kernels."""

import contextlib
import itertools
import math
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

from fastci._core.memory import round_up
from fastci._core.options import thread_limit
from fastci._core.progress import Progress, share, stop_if_abandoned

# A block must outweigh the Python call and the handover of the GIL, and must end soon after Ctrl-C.
SHORTEST_BLOCK, LONGEST_BLOCK = 3e-4, 2e-2
HANDOVER = 2e-5  # Seconds that a thread may wait for the GIL after each block.


class _Pool:
    """Grows to the largest number of threads that one call has asked for."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._executor: ThreadPoolExecutor | None = None
        self._size = 0

    def start(self, job: Callable[[], None], copies: int, futures: list[Future[None]]) -> None:
        # Once the interpreter is shutting down no thread may start; the caller then does all the work.
        with self._lock, contextlib.suppress(RuntimeError):
            if self._executor is None or copies > self._size:
                self._executor, self._size = ThreadPoolExecutor(copies, "fastci"), copies
            futures.extend(self._executor.submit(job) for _ in range(copies))


_pool = _Pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.reset)  # The child has none of the parent's threads.


def usable_threads() -> int:
    """Return how many threads a call made here would use: one, if this is already work on the pool."""
    return thread_limit() if share.failures is None else 1


def run_blocks(
    label: str,
    work: Callable[..., object],
    total: int,
    block: int,
    *args: Any,
    scratch: Callable[[], Any] | None = None,
) -> None:
    """Call `work(start, stop, *args)` for each block of `range(total)`, on this thread and the pool's.

    Each thread that takes part calls `scratch` once, and passes what it returns as one more argument. An
    exception, Ctrl-C included, stops the handing out of blocks and is raised once those begun have ended. A
    long block ends early, where it next reports its progress.
    """
    if total <= block:
        if total > 0:
            work(0, total, *args, *(() if scratch is None else (scratch(),)))
        return
    starts, outer = itertools.count(0, block), share.failures
    failures: list[BaseException] = []

    def take_blocks(progress: Progress | None = None) -> None:
        own, before = None, share.failures
        try:
            share.failures = failures if outer is None else outer
            while not failures and (start := next(starts)) < total:
                if own is None:
                    own = () if scratch is None else (scratch(),)
                stop = min(start + block, total)
                work(start, stop, *args, *own)
                if progress is not None:
                    progress.reach(stop)
                else:
                    stop_if_abandoned()
        except BaseException as error:
            failures.append(error)
        finally:
            share.failures = before

    futures: list[Future[None]] = []
    with Progress(label, total) as progress:
        try:
            if helpers := min(usable_threads(), -(-total // block)) - 1:
                _pool.start(take_blocks, helpers, futures)
            take_blocks(progress if outer is None else None)
            _finish(futures)
        except BaseException as error:
            failures.append(error)
            _finish(futures)
    if failures:
        raise failures[0]


def _finish(futures: list[Future[None]]) -> None:
    wait([future for future in futures if not future.cancel()])


def block_size(rows: int, row_seconds: float, multiple: int = 1) -> int:
    """Return how many rows make a block, from a guess at one row's time. The thread count plays no part."""
    # At this length, all the handovers take as long as the last block, for which other threads stand idle.
    seconds = min(max(math.sqrt(rows * row_seconds * HANDOVER), SHORTEST_BLOCK), LONGEST_BLOCK)
    return round_up(max(1, int(seconds / max(row_seconds, 1e-10))), multiple)


def run_rows(
    label: str,
    work: Callable[..., object],
    rows: int,
    *args: Any,
    row_seconds: float,
    multiple: int = 1,
    scratch: Callable[[], Any] | None = None,
) -> None:
    """`run_blocks` for independent rows, in blocks that start at multiples of `multiple`."""
    run_blocks(label, work, rows, block_size(rows, row_seconds, multiple), *args, scratch=scratch)
