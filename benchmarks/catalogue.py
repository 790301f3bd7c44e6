"""All workloads by name, for asv, pytest-benchmark and the budgets."""

import textwrap
from pathlib import Path

from benchmarks import bayes, evolution, fuzzy, hybrid
from benchmarks.neural import deep, energy, hopfield, lvq, mlp, rbf, regression, som

WORKLOADS = {
    w.name: w
    for module in (mlp, deep, som, lvq, rbf, regression, hopfield, energy, evolution, fuzzy, hybrid, bayes)
    for w in module.WORKLOADS
}
HOT_LOOPS = [name for name, workload in WORKLOADS.items() if workload.hot_loop]
BATCH_CALLS = [name for name, workload in WORKLOADS.items() if workload.batch]


def warm_call(name, scale=1.0):
    """Return a workload's call, with its kernels compiled."""
    call = WORKLOADS[name].prepare(scale)
    call()
    return call


def program(body):
    """Return the source of a new process that has this module's names. An installed fastci comes first."""
    root = str(Path(__file__).parents[1])
    return (
        f"import sys\nsys.path.append({root!r})\nfrom benchmarks.catalogue import *\n{textwrap.dedent(body)}"
    )


def first_answer(name):
    """Return the source of a process that gives one small answer of a workload."""
    return program(f"warm_call({name!r}, 0.01)")
