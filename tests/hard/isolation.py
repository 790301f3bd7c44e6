"""Trials in a forked process, under caps on memory and time, so that a crash or a hang is a finding."""

import contextlib
import multiprocessing
import os
import resource
import signal
import tempfile
import time
import traceback
from pathlib import Path

from numba.core.compiler_lock import global_compiler_lock

from tests.hard.running import Unreachable
from tests.hard.spoilers import EXTREME

MEMORY, HEADROOM = 256 << 20, 3 << 30  # What fastci is told that there is, and what a process may add.
# Seconds of processor time: until Ctrl-C ends an extreme trial, and any other; and between Python's turns.
EXTREME_SECONDS, SECONDS, DEAF_SECONDS, COMPILING_SECONDS = 0.1, 20, 10, 300


class Stopped(KeyboardInterrupt):
    pass


def pretend_a_small_machine():
    real = os.sysconf
    os.sysconf = lambda name: MEMORY // real("SC_PAGE_SIZE") if name == "SC_PHYS_PAGES" else real(name)


@contextlib.contextmanager
def empty_folder():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        yield


@contextlib.contextmanager
def _stopped_after(seconds):
    """Time in the compiler and in imports does not count. SIGPROF kills what never lets Python run."""
    last = time.process_time()

    def tick(_, frame):
        nonlocal last, seconds
        importing = any("importlib" in each.f_code.co_filename for each, _ in traceback.walk_stack(frame))
        excused = importing or global_compiler_lock.is_locked()
        signal.setitimer(signal.ITIMER_PROF, COMPILING_SECONDS if excused else DEAF_SECONDS)
        seconds -= 0 if excused else time.process_time() - last
        last = time.process_time()
        if seconds < 0 and not excused:
            seconds = 1  # For its cleaning up.
            raise Stopped

    signal.signal(signal.SIGALRM, tick)
    signal.setitimer(signal.ITIMER_PROF, DEAF_SECONDS)
    signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _work(judge, trials, first, pipe):
    cap = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize() + HEADROOM
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for stream in 1, 2:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    for changes in trials[first:]:
        is_extreme = any(spoiler.kind == EXTREME for spoiler in changes.values())
        faults = []
        try:
            with empty_folder(), _stopped_after(EXTREME_SECONDS if is_extreme else SECONDS):
                faults = list(judge.faults(changes))
        except Stopped:
            faults = [] if is_extreme else [("HANG", "")]
        except Unreachable:
            pass
        except BaseException:
            faults = [("an error outside the call", traceback.format_exc(-3))]
        pipe.send(faults)


def tried(judge, trials):
    """Yield the faults of each trial."""
    context, done = multiprocessing.get_context("fork"), 0
    while done < len(trials):
        ours, theirs = context.Pipe(duplex=False)
        child = context.Process(target=_work, args=(judge, trials, done, theirs))
        child.start()
        theirs.close()
        with contextlib.suppress(EOFError):
            while done < len(trials) and ours.poll(2 * COMPILING_SECONDS):
                yield ours.recv()
                done += 1
        child.kill()
        child.join()
        if done < len(trials):
            hung = child.exitcode in (-signal.SIGPROF, -signal.SIGKILL)
            yield [("HANG that Ctrl-C does not end" if hung else f"CRASH with status {child.exitcode}", "")]
            done += 1
