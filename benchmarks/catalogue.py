"""All workloads by name and by the module that defines them, for asv, pytest-benchmark and the budgets."""

import importlib
import pkgutil
import textwrap
from pathlib import Path

FAMILIES = ("neural", "evolution", "fuzzy", "hybrid", "bayes")


def _groups():
    for family in FAMILIES:
        for each in pkgutil.iter_modules([str(Path(__file__).with_name(family))]):
            module = importlib.import_module(f"benchmarks.{family}.{each.name}")
            yield f"{family}.{each.name}", module.WORKLOADS


GROUPS = dict(_groups())
WORKLOADS = {workload.name: workload for group in GROUPS.values() for workload in group}
HOT_LOOPS = [name for name, workload in WORKLOADS.items() if workload.hot_loop]
BATCH_CALLS = [name for name, workload in WORKLOADS.items() if workload.batch]


def group_of(name):
    """Return the module under `benchmarks` that defines a workload, such as "neural.mlp"."""
    return {workload.name: group for group, members in GROUPS.items() for workload in members}[name]


def warm_call(name, scale=1.0):
    """Return a workload's call, with its kernels compiled."""
    call = WORKLOADS[name].prepare(scale)
    call()
    return call


def _in_this_tree(source):
    """An installed fastci comes first. The path has no backslash, which asv's quoting would lose."""
    return f"import sys\nsys.path.append({Path(__file__).parents[1].as_posix()!r})\n{source}"


def program(body):
    """Return the source of a new process that has this module's names."""
    return _in_this_tree(f"from benchmarks.catalogue import *\n{textwrap.dedent(body)}")


def first_answer(name):
    """Return the source of a process that gives one small answer of a workload. It loads no catalogue."""
    return _in_this_tree(
        f"from benchmarks.{group_of(name)} import WORKLOADS\n"
        f"next(each for each in WORKLOADS if each.name == {name!r}).prepare(0.1)()"
    )
