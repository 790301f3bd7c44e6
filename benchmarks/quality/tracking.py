"""What makes a measure of quality fit for asv, which compares two commits by the ratio of their values."""

import functools
import math
import statistics
import warnings

import numpy as np

import fastci
from benchmarks.catalogue import WORKLOADS, group_of
from benchmarks.versions import version_of

ROUNDING = 1e-10  # The floor of exact methods in float64.


def tracked(unit, *names, floor=ROUNDING):
    """Make a benchmark of `measure(name)`, which returns an error or a gap, or yields one for each seed.

    A value counts as at least `floor`, so that noise near zero is no change. Seeds are joined by their
    geometric mean, which one stray run moves little. Take enough for a standard error of 5% or less.
    """

    def decorate(measure):
        @functools.wraps(measure)
        def benchmark(name):
            with fastci.set_options(threads=1, progress=False), warnings.catch_warnings(action="ignore"):
                found = measure(name)
                values = [float(value) for value in ([found] if np.isscalar(found) else found)]
            if not all(map(math.isfinite, values)):  # To asv, NaN means "skipped".
                raise ValueError(f"the {unit} of {name} is not finite: {values}")
            return float(f"{statistics.geometric_mean(max(value, floor) for value in values):.4g}")

        benchmark.params, benchmark.param_names, benchmark.unit = list(names), ["workload"], unit
        benchmark.version = version_of(measure.__module__.partition(".")[2], *map(group_of, names))
        benchmark.timeout = 600
        return benchmark

    return decorate


def answer(name, scale=1.0):
    return WORKLOADS[name].prepare(scale)()


def answers(name, seeds, scale=1.0):
    """Return the answers of a workload whose call takes a seed."""
    return map(WORKLOADS[name].prepare(scale), range(seeds))


def largest_error(found, expected):
    return np.abs(np.subtract(found, expected)).max()
