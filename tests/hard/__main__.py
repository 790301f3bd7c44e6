import argparse
import collections
import importlib
import inspect
import sys
import time
import warnings
from importlib.util import find_spec

from threadpoolctl import threadpool_limits

import fastci
from tests import public
from tests.hard.isolation import empty_folder, pretend_a_small_machine, tried
from tests.hard.running import Run
from tests.hard.trials import describe, trials_of
from tests.hard.verdicts import Judge

PEERS = "pgmpy", "pyagrum"  # Conversions are tried where their peer is installed.


def unreached(modules, reached):
    """Yield the functions, classes and methods that no use has called or returned."""
    for entry in modules:
        module, exports = public.listed(entry)
        for name, value in exports.items():
            wanted = {name: value} if inspect.isclass(value) or inspect.isfunction(value) else {}
            if inspect.isclass(value):
                methods = filter(lambda pair: public.is_method(pair[1]), public.members(value).items())
                wanted |= {
                    f"{name}.{key}": each for key, each in methods if key[0] != "_" or key == "__call__"
                }
            for label, each in wanted.items():
                is_error = inspect.isclass(each) and issubclass(each, Exception)
                if is_error or any(label.endswith(peer) and not find_spec(peer) for peer in PEERS):
                    continue
                if inspect.unwrap(getattr(each, "__func__", each)) not in reached:
                    yield f"{module}.{label}"


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.hard")
    parser.add_argument("module", help="a module in tests/hard/uses")
    parser.add_argument("--all", action="store_true", help="every spoiler, and generated values")
    parser.add_argument("-k", default="", metavar="TEXT", help="only the uses whose names hold this")
    options = parser.parse_args()
    pretend_a_small_machine()
    warnings.simplefilter("ignore")
    module = importlib.import_module(f"tests.hard.uses.{options.module}")
    fastci.set_options(threads=1, progress=False)
    threadpool_limits(1)  # OpenMP's threads do not survive a fork.
    faults, reached, total = collections.Counter(), set(), 0

    def report(kind, example):
        faults[kind] += 1
        if faults[kind] == 1:
            print(f"{kind}\n    {example}", flush=True)

    for use in module.USES:
        if options.k not in repr(use):
            continue
        began = time.monotonic()
        with empty_folder():
            judge = Judge(use, Run(use).run())
        with empty_folder():
            for kind, details in judge.faults_as_written():
                report(kind, details)
        reached |= judge.survey.reached
        trials = trials_of(judge.survey.values, repr(use), options.all)
        for found, trial in zip(tried(judge, trials), trials):
            for kind, details in found:
                is_fatal = kind.startswith(("CRASH", "HANG"))
                kind = f"{kind}: {next(iter(trial))[-2:]} in {use}" if is_fatal else kind
                report(kind, f"{use}: {describe(trial)}{details and ': '}{details}")
        total += len(trials)
        if (seconds := time.monotonic() - began) > 30:
            print(f"({use} took {seconds:.0f} s for {len(trials)} trials)", flush=True)
    if not options.k and (names := list(unreached(module.MODULES, reached))):
        report("no use reaches", ", ".join(names))
    print(f"{total} trials, {faults.total()} faults of {len(faults)} kinds")
    return int(bool(faults))


sys.exit(main())
