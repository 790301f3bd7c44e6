"""One target under atheris, in this process, which libFuzzer ends.

It reports through its folder: `counts` holds the numbers of runs, and each kind of finding leaves its first
input as `finding-*` and its traceback as `finding-*.txt`. `inputs` holds those that reached new code.
"""

import gc
import hashlib
import inspect
import random
import resource
import signal
import tempfile
import traceback
from pathlib import Path

import numpy as np
from numba.core import event

from tests.fuzz.mutation import mutated
from tests.fuzz.target import LONGEST_INPUT, conditions

COUNTS = "runs", "accepted", "uncompiled"
MOST_SECONDS = 5  # Of processor time for one input.
MOST_GROWTH = 300_000  # Of the process, for one input, in kB.
MOST_ADDRESSES = 8 << 30
MOST_KEPT = 200


class Hang(BaseException):
    """It is no `Exception`, so that no parser takes it for a fault of the input."""


class Uncompiled(BaseException):
    """A kernel is not in the cache. The input has been parsed, but what it holds is not run."""


def _stay_out_of_the_compiler():
    class Refusal(event.Listener):
        def on_start(self, _):
            raise Uncompiled

        def on_end(self, _):
            pass

    event.register("numba:compile", Refusal())


def _instrument(modules):
    """atheris's own import hook takes only whole packages, and Numba cannot compile what it has changed."""
    import atheris

    prefixes = tuple(f"{name}." for name in modules)
    for function in filter(inspect.isfunction, gc.get_objects()):
        if f"{function.__globals__.get('__name__')}.".startswith(prefixes):
            atheris.instrument_func(function)


def _peak():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _hang(*_):
    raise Hang(f"one input took more than {MOST_SECONDS} s")


def _record(error, data, folder):
    """Findings are of one kind if they have one type, and are raised from one line of the project."""
    root = str(Path(__file__).parents[2])
    frames = traceback.extract_tb(error.__traceback__)
    last = [frame for frame in frames if frame.filename.startswith(root) and frame.name != "_hang"][-1]
    kind = f"{type(error).__name__} at {Path(last.filename).relative_to(root)}:{last.lineno}"
    path = folder / f"finding-{hashlib.sha1(kind.encode()).hexdigest()[:8]}"
    if not path.exists():
        path.write_bytes(data)
        report = "".join([f"{kind}: {str(error)[:200]!r}\n", *traceback.format_exception(error)])
        path.with_suffix(".txt").write_text(report, "utf-8", "backslashreplace")


def fuzz(target, folder, seconds):
    import atheris

    scratch, seeds = Path(tempfile.mkdtemp(dir=folder)), target.own_inputs() + target.public_inputs()
    sound = list(seeds)
    tokens, counts = target.tokens.encode().split(), np.memmap(folder / "counts", np.int64, "r+")

    def run(data):
        counts[0], before = counts[0] + 1, _peak()
        try:
            signal.setitimer(signal.ITIMER_PROF, MOST_SECONDS)
            try:
                accepted = target.run(data, scratch)
            finally:
                signal.setitimer(signal.ITIMER_PROF, 0)
            counts[1] += accepted
            if accepted:  # It takes the place of an earlier one, but never of a seed.
                place = len(seeds) + counts[1] % MOST_KEPT
                sound[place : place + 1] = [data]
            assert _peak() - before < MOST_GROWTH, "a large allocation"
        except Uncompiled:
            counts[2] += 1
        except (Exception, Hang) as error:
            _record(error, data, folder)

    def mutate(data, longest, seed):
        """Most inputs that reach new code are refused, and lead no further. So half start from sound ones."""
        rng = random.Random(seed)
        data = rng.choice([data, rng.choice(sound)])
        return (mutated(data, tokens, rng) if seed % 4 else atheris.Mutate(data, longest))[:longest]

    resource.setrlimit(resource.RLIMIT_AS, (MOST_ADDRESSES, MOST_ADDRESSES))
    signal.signal(signal.SIGPROF, _hang)
    _stay_out_of_the_compiler()
    (inputs := folder / "inputs").mkdir(exist_ok=True)
    with conditions():
        for number, seed in enumerate(seeds):
            (inputs / f"seed-{number}").write_bytes(seed)
            run(seed)  # It imports what the parser imports late.
        _instrument(target.modules)
        options = f"-max_total_time={seconds} -max_len={LONGEST_INPUT} -timeout=300 -rss_limit_mb=0"
        arguments = [
            "fuzz",
            *options.split(),
            "-mutate_depth=2",
            f"-artifact_prefix={folder}/finding-",
            str(inputs),
        ]
        atheris.Setup(arguments, run, custom_mutator=mutate)
        atheris.Fuzz()
