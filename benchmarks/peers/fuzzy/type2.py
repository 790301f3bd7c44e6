"""Interval type-2 inference beside ferrifuzz."""

import functools

import numpy as np

from benchmarks.fuzzy.type2 import CONTROLLER, COUNT, NARROWING, POINTS, TASKS
from benchmarks.peers.row import Peer, Row

SHARE = 0.2


def ferrifuzz_system(method, resolution):
    import ferrifuzz
    from ferrifuzz import mf

    def variable(name, prefix):
        made = ferrifuzz.Variable(name, -1, 1)
        for i, (mean, sigma) in enumerate(CONTROLLER.shapes(CONTROLLER.terms)):
            made[f"{prefix}{i}"] = mf.it2(mf.gaussian(mean, sigma), mf.gaussian(mean, NARROWING * sigma))
        return made

    system = ferrifuzz.FuzzySystem(type_reduction=method, resolution=resolution)
    for j in range(CONTROLLER.inputs):
        system.add_input(variable(f"x{j}", "t"))
    system.add_output(variable("y", "o"))
    system.add_rules(CONTROLLER.rules())
    return system


def with_ferrifuzz(method):
    system = ferrifuzz_system(method, POINTS)
    columns = {f"x{j}": column.copy() for j, column in enumerate(CONTROLLER.rows(COUNT * SHARE).T)}
    return lambda: system.compute_batch(columns)["y"]


def check(gap, ours, theirs):
    np.testing.assert_allclose(ours[: len(theirs), 0], theirs, rtol=0, atol=gap)


def row(name, method, gap, note=""):
    calls = functools.partial(with_ferrifuzz, method), functools.partial(check, gap)
    return Row(name, TASKS[name], (Peer("ferrifuzz", *calls, share=SHARE, note=note),))


ROWS = (
    row("type2", "cos", 1e-9),
    row(
        "type2-centroid", "km", 0.01, f"both take {POINTS} cells: ours at their middles, theirs at their ends"
    ),
)
