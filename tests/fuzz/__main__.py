"""Fuzz parsers with atheris, each in a process of its own. Exits with 1 if anything is found.

No kernel is compiled, so fill the cache first with `fastci compile`: an input that needs a missing kernel is
parsed, but not run, and counts as uncompiled. With NUMBA_BOUNDSCHECK=1, reads outside an array are found too.
"""

import argparse
import os
import shutil
import sys
import tempfile
import traceback
from pathlib import Path

import numpy as np

from tests.fuzz.campaign import COUNTS, fuzz
from tests.fuzz.target import conditions
from tests.fuzz.targets import TARGETS


def _start(name, folder, seconds):
    """Return the id of a process that fuzzes a target. It is forked, as importing takes seconds."""
    folder.mkdir(parents=True, exist_ok=True)
    for old in folder.glob("finding-*"):
        old.unlink()
    np.zeros(len(COUNTS), np.int64).tofile(folder / "counts")
    if process := os.fork():
        return process
    try:
        with (folder / "log").open("w") as log:
            os.dup2(log.fileno(), 1)
            os.dup2(log.fileno(), 2)
        fuzz(TARGETS[name], folder, seconds)
    except BaseException:
        traceback.print_exc()
    os._exit(1)


def _finish(running):
    """Wait for one of the processes, print what came of it, and return whether it found nothing."""
    process, status, usage = os.wait4(-1, 0)
    folder = running.pop(process)
    for scratch in folder.glob("tmp*"):
        shutil.rmtree(scratch)
    findings = [
        f"{path.with_suffix('')}: {path.read_text().splitlines()[0]}" for path in folder.glob("*.txt")
    ]
    if status:
        findings.append(f"the process died: see {folder / 'log'}")
    counts = ", ".join(f"{n:,} {what}" for n, what in zip(np.fromfile(folder / "counts", np.int64), COUNTS))
    spent = usage.ru_utime + usage.ru_stime
    summary = f"{folder.name}: {counts}, {spent:.0f} s of processor time, {len(findings)} findings"
    print("\n    ".join([summary, *findings]), flush=True)
    return not findings


def _replay(name, path):
    with conditions(), tempfile.TemporaryDirectory() as folder:
        print("accepted" if TARGETS[name].run(path.read_bytes(), Path(folder)) else "refused")


def main():
    parser = argparse.ArgumentParser("python -m tests.fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"by default all: {', '.join(TARGETS)}")
    parser.add_argument("--seconds", type=int, default=600, help="for each target, by the clock")
    parser.add_argument("--jobs", type=int, default=1, help="targets at a time")
    parser.add_argument(
        "--folder", type=Path, default="build/fuzz", help="for findings, and inputs to go on from"
    )
    parser.add_argument("--replay", type=Path, metavar="FINDING", help="run this one input, without atheris")
    options = parser.parse_args()
    if unknown := [name for name in options.targets if name not in TARGETS]:
        parser.error(f"there is no target {unknown[0]!r}")
    if options.replay:
        return _replay(options.replay.resolve().parent.name, options.replay)
    running, clean = {}, []
    for name in dict.fromkeys(options.targets or TARGETS):
        running[_start(name, options.folder / name, options.seconds)] = options.folder / name
        if len(running) >= options.jobs:
            clean.append(_finish(running))
    while running:
        clean.append(_finish(running))
    return int(not all(clean))


if __name__ == "__main__":
    sys.exit(main())
