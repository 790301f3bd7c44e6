"""Kernels that do nothing but use up one of a core's resources."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.peers.row import Prepare
from fastci._core import lanes
from fastci._core.compiler import kernel
from fastci._core.machine import VECTOR_BYTES, VECTOR_REGISTERS
from fastci._core.memory import aligned_zeros

CHAINS = VECTOR_REGISTERS // 2  # Enough to hide the latency, and few enough to stay in registers.
STEPS = 500_000
FLOATS, PASSES = 2048, 20_000  # The stores stay in the first cache.


@dataclass(frozen=True)
class Probe:
    """A call that uses `amount` of a resource, which is counted in `unit`."""

    unit: str
    amount: float
    call: Callable[[], Any]


@dataclass(frozen=True)
class Limit:
    """A hot loop, and a resource that bounds it.

    Attributes
    ----------
    name, prepare
        Those of its row.
    probe
        Returns the probe of the resource.
    amount
        Returns how much of the resource one call needs, in the probe's unit.
    counted
        What is counted, in a few words.
    """

    name: str
    prepare: Prepare
    probe: Callable[[], Probe]
    amount: Callable[[], float]
    counted: str


@kernel(fuse=True)
def _multiply_add(values, factor, steps):
    x = lanes.load(values, 0, lanes.lane_count(values, CHAINS))
    for _ in range(steps):
        x = x * factor + factor
    lanes.store(values, 0, x)


@kernel
def _add(values, steps):
    """Each sum feeds the next, so that the compiler cannot turn the loop into a product."""
    count = lanes.lane_count(values, 8)
    x, y = lanes.load(values, 0, count), lanes.load(values, count, count)
    for _ in range(steps):
        x += y
        y += x
    lanes.store(values, 0, x + y)


@kernel
def _add_in_place(values, passes):
    count = lanes.lane_count(values, 4)
    for _ in range(passes):
        for start in range(0, len(values), count):
            lanes.store(values, start, lanes.load(values, start, count) + 1.0)


def multiply_adds(dtype):
    """Return the probe of floating-point multiply-adds, each lane counted."""
    values = aligned_zeros(CHAINS * VECTOR_BYTES // np.dtype(dtype).itemsize, dtype)
    call = functools.partial(_multiply_add, values, dtype(0.5), STEPS)
    return Probe(f"{np.dtype(dtype)} multiply-adds", values.size * STEPS, call)


def short_additions():
    values = aligned_zeros(16 * VECTOR_BYTES // 2, np.int16)
    return Probe("int16 additions", values.size * STEPS, functools.partial(_add, values, STEPS))


def stores():
    call = functools.partial(_add_in_place, aligned_zeros(FLOATS), PASSES)
    return Probe("float64 stores", FLOATS * PASSES, call)
