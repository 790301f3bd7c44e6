"""Comparing runs."""

import numpy as np
from numpy.testing import assert_array_equal, assert_equal


def assert_same_run(first, second):
    assert_equal(*({**vars(run), "history": vars(run.history)} for run in (first, second)))


def assert_table_holds(table, place, run):
    """`table` is from `minimize_many`, and `run` from `minimize`."""
    for name in vars(table).keys() - {"history"}:
        assert_array_equal(getattr(table, name)[place], getattr(run, name), name)
    for name, entries in vars(run.history).items():
        padded = entries[np.minimum(np.arange(table.nit.max()), run.nit - 1)]
        assert_array_equal(table.history[name][place], padded, name)
