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
def _read(words, passes):
    count = lanes.lane_count(words, 8)
    total = lanes.zeros(words, count)
    for _ in range(passes):
        for start in range(0, len(words), count):
            total += lanes.load(words, start, count)
    return lanes.sum_lanes(total)


def multiply_adds(dtype):
    """Return the probe of floating-point multiply-adds, each lane counted."""
    values = aligned_zeros(CHAINS * VECTOR_BYTES // np.dtype(dtype).itemsize, dtype)
    call = functools.partial(_multiply_add, values, dtype(0.5), STEPS)
    return Probe(f"{np.dtype(dtype)} multiply-adds", values.size * STEPS, call)


def reads(size):
    """Return the probe of reading `size` bytes again and again, from whichever cache holds that many."""
    words = aligned_zeros(-(-size // 512) * 64, np.uint64)
    words[:] = 1  # Pages that were never written would all be the same page.
    passes = max(1, 2**29 // words.nbytes)
    return Probe(
        f"bytes of {size / 1e3:.0f} kB", words.nbytes * passes, functools.partial(_read, words, passes)
    )
