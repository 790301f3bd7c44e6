"""`fastci compile`: fill the cache, by a small call of each kind.

The calls go through the public API, so the kernels get the very types that users' calls will give them.
"""

import collections
import contextlib
import importlib
import itertools
import os
import pkgutil
import sys
import time
import warnings
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor
from pathlib import Path

from fastci._core.cache import cache_folders
from fastci._core.executors import Workers
from fastci._core.options import set_options, thread_limit

USUAL_JOBS = 8  # Each process takes up to 1.5 GB, and a login node is shared.


def _writable_folder() -> Path | None:
    for folder in cache_folders():
        with contextlib.suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                return folder
    return None


def modules_of(part: str) -> list[str]:
    """Each part is a module here with a function `exercise`, or a package of such modules."""
    inner = pkgutil.iter_modules([str(Path(__file__).with_name(part))])
    return [f"{part}.{each.name}" for each in inner] or [part]


def exercise(module: str) -> float:
    """Make a module's calls, and return the seconds that they took."""
    began = time.perf_counter()
    # Such short runs do not converge. Some kernels serve only calls on several threads.
    with warnings.catch_warnings(action="ignore"), set_options(threads=2, progress=False):
        importlib.import_module(f"{__name__}.{module}").exercise()
    return time.perf_counter() - began


def _fill(folder: Path, parts: Sequence[str], jobs: int | None) -> None:
    owners = {module: part for part in parts for module in modules_of(part)}
    modules, jobs = list(owners), min(jobs or min(thread_limit(), USUAL_JOBS), len(owners))
    left, seconds = collections.Counter(owners.values()), dict.fromkeys(parts, 0.0)
    print(
        f"Compiling into {folder}, {jobs} at a time. From an empty cache, this takes a few minutes.",
        flush=True,
    )
    with Workers(jobs if jobs > 1 else None, exercise) as workers:
        for start, times in itertools.chain.from_iterable(workers.stream(modules)):
            for module, taken in zip(modules[start:], times):
                part = owners[module]
                left[part], seconds[part] = left[part] - 1, seconds[part] + taken
                if not left[part]:
                    print(f"{part:12}{seconds[part]:6.1f} s", flush=True)


def run(parts: Sequence[str], jobs: int | None) -> int:
    if (folder := _writable_folder()) is None:
        tried = " or ".join(map(str, cache_folders()))
        print(f"fastci: cannot write to {tried}; set NUMBA_CACHE_DIR to another folder", file=sys.stderr)
        return 1
    try:
        _fill(folder, parts, jobs)
    except BrokenExecutor:
        print("fastci: a process died, perhaps for lack of memory; try fewer --jobs", file=sys.stderr)
        return 1
    print(f"The folder holds {len(list(folder.glob('*.kernel')))} kernels.")
    return 0
