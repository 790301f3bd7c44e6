"""Each module of workloads has a measure of quality, and asv can trust its values."""

import importlib
import math

from benchmarks.catalogue import FAMILIES, GROUPS, group_of
from benchmarks.quality.tracking import tracked


def test_each_module_of_workloads_has_a_measure():
    modules = [importlib.import_module(f"benchmarks.quality.{family}") for family in FAMILIES]
    measures = [each for module in modules for name, each in vars(module).items() if name[:6] == "track_"]
    assert {group_of(name) for measure in measures for name in measure.params} == set(GROUPS)


def test_values_are_floored_and_joined_and_nan_fails():
    import pytest  # asv imports this file where there is none.

    def tracking(found):
        return tracked("error", "ga-real", floor=0.01)(lambda name: found)("ga-real")

    assert [tracking(found) for found in (-1, 3.0, iter([0, 100]))] == [0.01, 3, 1]
    with pytest.raises(ValueError, match="not finite"):
        tracking([1, math.nan])
