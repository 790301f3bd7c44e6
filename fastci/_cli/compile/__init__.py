"""`fastci compile`: fill the cache, by a small call of each kind.

The calls go through the public API, so the kernels get the very types that users' calls will give them.
"""

import contextlib
import importlib
import os
import pkgutil
import sys
import time
import warnings
from collections.abc import Sequence
from pathlib import Path

from fastci._core.cache import cache_folders


def _writable_folder() -> Path | None:
    for folder in cache_folders():
        with contextlib.suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                return folder
    return None


def _exercise(name: str) -> None:
    if hasattr(module := importlib.import_module(name), "__path__"):
        for each in pkgutil.iter_modules(module.__path__):
            _exercise(f"{name}.{each.name}")
    else:
        module.exercise()


def run(parts: Sequence[str]) -> int:
    """Each part is a module here with a function `exercise`, or a package of such modules."""
    if (folder := _writable_folder()) is None:
        tried = " or ".join(map(str, cache_folders()))
        print(f"fastci: cannot write to {tried}; set NUMBA_CACHE_DIR to another folder", file=sys.stderr)
        return 1
    print(f"Compiling into {folder}. From an empty cache, a part may take a few minutes.")
    for part in parts:
        print(f"{part:12}", end="", flush=True)
        began = time.perf_counter()
        with warnings.catch_warnings(action="ignore"):  # Such short runs do not converge.
            _exercise(f"{__name__}.{part}")
        print(f"{time.perf_counter() - began:6.1f} s")
    print(f"The folder holds {len(list(folder.glob('*.kernel')))} kernels.")
    return 0
