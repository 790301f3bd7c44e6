"""asv's time, memory and start-up benchmarks, in classes for each module of workloads.

The module `neural.mlp` has `NeuralMlp` and `NeuralMlpStart`. Each benchmark compiles only what it uses.
"""

import functools
import os
import subprocess
import sys
import tempfile
import tracemalloc

# asv's fork server imports these once, and so spares each benchmark's process over a second.
import numba  # noqa: F401
import pandas  # noqa: F401
import sklearn.datasets  # noqa: F401

import fastci
from benchmarks.catalogue import GROUPS, first_answer, warm_call
from benchmarks.versions import version_of

# A module's start-up is that of its hot loop or its first workload, and of these, which have other kernels.
ALSO_STARTED = {"conv-small", "lvq-glvq", "anneal", "em", "gibbs"}
LEAST_BYTES = 100_000  # Below this, Python's own small objects would make the ratio of two commits.

_EMPTY_CACHE = """
    import os, tempfile
    cache = tempfile.TemporaryDirectory()
    os.environ["NUMBA_CACHE_DIR"] = cache.name
"""


@functools.cache  # asv repeats `setup` before each sample.
def _ready(name):
    tempfile.tempdir = os.getcwd()  # asv removes this folder, and its forks run no finalisers.
    fastci.set_options(threads=1, progress=False)
    return warm_call(name)


@functools.cache
def _fill_cache(source):
    subprocess.run([sys.executable, "-c", source], check=True)


class _Calls:
    param_names = ("workload",)
    timeout = 600

    def setup(self, name):
        try:
            self.call = _ready(name)
        except NotImplementedError as error:  # asv would skip the benchmark, and pass.
            raise RuntimeError(f"{name} failed") from error

    def time_call(self, name):
        self.call()

    def track_peak_memory(self, name):
        """The most that a call has allocated at once, in Python, NumPy and kernels, with its result.

        The process's peak, which is asv's `peakmem`, would mostly be that of the imports and the compiler.
        """
        tracemalloc.start()
        self.call()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return max(peak, LEAST_BYTES)

    track_peak_memory.type, track_peak_memory.unit = "peakmemory", "bytes"


class _Starts:
    param_names = ("workload",)
    timeout = 600
    warmup_time = 0

    def timeraw_warm(self, name):
        _fill_cache(source := first_answer(name))
        return source

    def timeraw_cold(self, name):
        return first_answer(name), _EMPTY_CACHE

    timeraw_cold.repeat, timeraw_cold.rounds = 3, 1


def _classes():
    for group, workloads in GROUPS.items():
        title, version = group.title().replace(".", ""), version_of("suite", group)
        names = [workload.name for workload in workloads]
        first = max(workloads, key=lambda workload: workload.hot_loop).name
        started = [name for name in names if name == first or name in ALSO_STARTED]
        yield type(title, (_Calls,), {"params": names, "version": version})
        yield type(f"{title}Start", (_Starts,), {"params": started, "version": version})


globals().update({each.__name__: each for each in _classes()})


def timeraw_import():
    return "import fastci"
