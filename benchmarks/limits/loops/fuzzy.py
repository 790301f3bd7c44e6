"""Mamdani inference, which passes each row through a few hundred operations, all in the first cache."""

from functools import partial

import numpy as np

from benchmarks.fuzzy.inference import OUTPUT_TERMS, TASKS
from benchmarks.limits.probes import Limit, multiply_adds

TASK = TASKS["mamdani"]


def operations():
    """A triangle is two lines and two limits, a rule a min and a max, a band two limits and two cubics."""
    controller, overlaps = TASK.controller, OUTPUT_TERMS - 1
    triangles, rules = controller.inputs * controller.terms, len(controller.table())
    return TASK.rows * (6 * triangles + 2 * rules + overlaps + 8 * (OUTPUT_TERMS + overlaps))


LIMITS = (
    Limit(
        "mamdani",
        TASK.prepare,
        partial(multiply_adds, np.float64),
        operations,
        "operations for degrees, rules and bands, each counted as one",
    ),
)
