"""Reading and writing a table of 3,125 rules."""

import itertools
import tempfile
from pathlib import Path

from benchmarks.fuzzy.inference import Controller
from benchmarks.workload import Workload

CONTROLLER = Controller(5, 5, resolution=100)


class Saved:
    """The controller, or its rules cut short or repeated, in a file that lasts as long as this object."""

    def __init__(self, suffix, scale=1.0):
        system = CONTROLLER.system()
        count = max(1, round(scale * len(system.rules)))
        self.system = system.replace(rules=list(itertools.islice(itertools.cycle(system.rules), count)))
        self._folder = tempfile.TemporaryDirectory()
        self.path = Path(self._folder.name, f"table.{suffix}")
        self.write()

    def write(self):
        from fastci.fuzzy import write

        write(self.system, self.path)
        return self.path.stat().st_size

    def read(self):
        from fastci.fuzzy import read

        return len(read(self.path).rules)

    def __del__(self):
        self._folder.cleanup()


def reading(suffix):
    return lambda scale=1.0: Saved(suffix, scale).read


WORKLOADS = (
    *(Workload(f"read-{suffix}", reading(suffix)) for suffix in ("fll", "fis", "fcl")),
    Workload("write-fll", lambda scale=1.0: Saved("fll", scale).write),
)
