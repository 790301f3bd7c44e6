"""Print the processor time that each kernel takes to compile, from an empty cache.

A kernel's time includes that of the helpers that it is the first to use, and not that of other kernels.
"""

import argparse
import collections
import contextlib
import json
import os
import tempfile
import time
from pathlib import Path

from fastci._cli import PARTS


@contextlib.contextmanager
def recording():
    """Yield a mapping that collects, by each kernel's name, the seconds of each of its compilations."""
    from numba.core import event

    from fastci._core.compiler import Kernel

    times, open_kernels = collections.defaultdict(list), []

    class Clock(event.Listener):
        def on_start(self, happening):
            if isinstance(happening.data["dispatcher"], Kernel):
                open_kernels.append([time.process_time(), 0.0])

        def on_end(self, happening):
            if isinstance(kernel := happening.data["dispatcher"], Kernel):
                began, in_others = open_kernels.pop()
                seconds = time.process_time() - began
                name = f"{kernel.py_func.__module__}.{kernel.py_func.__name__}".removeprefix("fastci.")
                times[name].append(seconds - in_others)
                if open_kernels:
                    open_kernels[-1][1] += seconds

    with event.install_listener("numba:compile", Clock()):
        yield times


def measure(part):
    from fastci._cli.compile import exercise, modules_of

    with recording() as times:
        for module in modules_of(part):
            exercise(module)
    return [{"part": part, "kernel": name, "seconds": seconds} for name, seconds in times.items()]


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.compiling", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the results to this file")
    options, records = parser.parse_args(), []
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no part is named {unknown.pop()}")
    print(f"{'part and kernel':72}{'versions':>9}{'longest, s':>12}{'all, s':>9}")
    with tempfile.TemporaryDirectory() as cache:
        os.environ["NUMBA_CACHE_DIR"] = cache  # Before Numba is imported.
        for part in options.parts or PARTS:
            kernels = sorted(measure(part), key=lambda record: -sum(record["seconds"]))
            whole = {"kernel": part, "seconds": [each for record in kernels for each in record["seconds"]]}
            for record in (whole, *kernels):
                name, seconds = "  " * (record is not whole) + record["kernel"], record["seconds"]
                print(
                    f"{name:72}{len(seconds):9}{max(seconds, default=0):12.2f}{sum(seconds):9.2f}", flush=True
                )
            records += kernels
    if options.json:
        options.json.write_text(json.dumps({"kernels": records}, indent=2) + "\n")


if __name__ == "__main__":
    main()
