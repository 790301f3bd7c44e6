"""The asv suite: time and peak memory of each workload, and start-up of each hot loop."""

import subprocess
import sys

import fastci
from benchmarks.catalogue import HOT_LOOPS, WORKLOADS, first_answer, warm_call


class Workloads:
    params = list(WORKLOADS)  # noqa: RUF012
    param_names = ("workload",)
    timeout = 300

    def setup_cache(self):
        """Compile in a process of its own, so that the compiler's memory is never measured."""
        for name in WORKLOADS:
            warm_call(name)

    setup_cache.timeout = 2400

    def setup(self, name):
        fastci.set_options(threads=1, progress=False)
        self.call = warm_call(name)

    def time_call(self, name):
        self.call()

    def peakmem_call(self, name):
        self.call()


class Start:
    params = HOT_LOOPS
    param_names = ("workload",)
    timeout = 300
    number, repeat, rounds = 1, 3, 1

    def setup(self, name):
        subprocess.run([sys.executable, "-c", first_answer(name)], check=True)

    def timeraw_warm(self, name):
        return first_answer(name)

    def timeraw_cold(self, name):
        empty_cache = """
            import os, tempfile
            cache = tempfile.TemporaryDirectory()
            os.environ["NUMBA_CACHE_DIR"] = cache.name
        """
        return first_answer(name), empty_cache


def timeraw_import():
    return "import fastci"
