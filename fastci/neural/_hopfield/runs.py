"""Running many probes or reads on the thread pool."""

import functools
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from fastci._core.memory import aligned_zeros
from fastci._core.progress import SLICE_SECONDS, Progress
from fastci._core.sparse import Csr
from fastci._core.threads import run_rows
from fastci._core.typing import Array, Floats
from fastci.neural._hopfield.fields import Dense, Scratch
from fastci.neural._hopfield.metropolis import Reads, Round, read_kernel
from fastci.neural._hopfield.noise import draw_starts
from fastci.neural._hopfield.packing import Links, long_rows, short_rows
from fastci.neural._hopfield.replicas import REPLICAS, Group, anneal_replicas
from fastci.neural._hopfield.states import BLOCK
from fastci.neural._hopfield.sweeps import Neurons, Runs, recall_kernel

SHORTEST_ROUND = 8  # A round first sums the fields anew, which costs about as much as a sweep.
_DENSE_GROUP = 32  # The probes that share each fetch of the weights at the start.
_FEWEST_REPLICAS = 4
_FEWEST_FOR_COPY, _LARGEST_COPY = 512, 1 << 21


def rounds(sweeps: int, sweep_seconds: float) -> Iterator[tuple[int, int]]:
    """Cut the sweeps into at least one (first, last), so that Python sees Ctrl-C even in a single run."""
    length = max(SHORTEST_ROUND, int(SLICE_SECONDS / sweep_seconds))
    return ((first, min(first + length, sweeps)) for first in range(0, max(sweeps, 1), length))


def random_starts(reads: int, size: int, seed: int) -> Array:
    """Return the bits of a random state for each read."""
    bits = np.empty((reads, -(-size // BLOCK)), np.uint64)
    run_rows("starts", draw_starts, reads, seed, size, bits, row_seconds=2e-9 * (bits.shape[1] + 4))
    return bits


def _own_copy(links: Links) -> Links:
    """Copy dense weights that fit a core's cache: some Xeons refetch lines slowly that two cores share."""
    if not isinstance(links, Dense) or links.strips.nbytes > _LARGEST_COPY:
        return links
    strips = aligned_zeros(links.strips.shape, links.strips.dtype)
    strips[:] = links.strips
    return links._replace(strips=strips)


class Host:
    """A packed network on the CPU."""

    def __init__(self, links: Links, neurons: Neurons) -> None:
        self.links, self.neurons = links, neurons
        self._kind: type = type(links)

    def settle(self, bits: Array, order: str, max_sweeps: int, seed: int) -> tuple[Array, ...]:
        """Update each row of `bits` in place, and return the columns of a `Recall`."""
        rows, kind = len(bits), self._kind
        counts = np.zeros((2, rows), np.int64)
        runs = Runs(bits, np.zeros_like(bits), counts[0], counts[1], np.empty(rows))
        group, seconds = min(rows, _DENSE_GROUP) if kind is Dense else 1, self._sweep_seconds(order)
        kernel, caller = recall_kernel(kind, order), threading.get_ident()

        def own() -> tuple[Links, Scratch]:
            shared = threading.get_ident() == caller or rows < _FEWEST_FOR_COPY
            return self.links if shared else _own_copy(self.links), self._scratch(group)

        def work(start: int, stop: int, limit: int, own: tuple[Links, Scratch]) -> None:
            kernel(start, stop, own[0], self.neurons, runs, limit, seed, own[1])

        for _, limit in rounds(max_sweeps, seconds):
            run_rows("recall", work, rows, limit, row_seconds=seconds, multiple=group, scratch=own)
            if runs.period.all():
                break
        return bits, runs.energy, runs.period == 1, runs.period, runs.sweeps

    def energy(self, bits: Array) -> Floats:
        return self.settle(bits, "cyclic", 0, 0)[1]

    def anneal(self, bits: Array, spreads: Floats, seed: int) -> tuple[Array, Floats]:
        """Return the best state of each read that starts at a row of `bits`, and its energy."""
        reads, rows = Reads(bits, bits.copy(), np.full(len(bits), np.inf)), len(bits)
        links: Any = self._short_rows if rows >= _FEWEST_REPLICAS else None
        # The longer the rows, the more a group of replicas costs beside a single read.
        if links is None or rows < min(_FEWEST_REPLICAS + len(links.values) // (12 * self.neurons.size), 10):
            kind: type = type(self._long_rows)
            kernel, links, group = read_kernel(kind), self._long_rows, 1
            seconds = self._sweep_seconds("cyclic") / 4
        else:
            kernel, group, seconds = anneal_replicas, REPLICAS, 3e-11 * len(links.values)
        seconds += 1e-9 * len(self.neurons.rise)
        scratch = self._read_scratch if group == 1 else self._group
        with Progress("anneal", len(spreads)) as progress:
            for first, last in rounds(len(spreads), seconds * group):
                now = Round(first, last, spreads, seed)
                run_rows(
                    "reads", kernel, rows, links, self.neurons, reads, now,
                    row_seconds=seconds * (last - first + 1), multiple=group, scratch=scratch,
                )  # fmt: skip
                progress.reach(last)
        # Replicas add up an energy in another order, so theirs may differ from `energy` in the last bits.
        return reads.best, reads.lowest if group == 1 else self.energy(reads.best)

    @functools.cached_property
    def _long_rows(self) -> Links:
        return long_rows(self.links, self.neurons)

    @functools.cached_property
    def _short_rows(self) -> Csr | None:
        return short_rows(self._long_rows, self.neurons)

    def _sweep_seconds(self, order: str) -> float:
        if isinstance(self.links, Csr):
            weights = 2e-9 * len(self.links.values)
        else:
            weights = (8e-12 if isinstance(self.links, Dense) else 4e-12) * self.links.strips.nbytes
        return weights + (2e-8 if order == "random" else 1e-9) * len(self.neurons.rise)

    def _scratch(self, group: int) -> Scratch:
        width, dtype = len(self.neurons.rise), self.neurons.rise.dtype
        flipped, turns = np.empty(width, np.int64), np.empty(self.neurons.size, np.int64)
        factors, overlaps = aligned_zeros((2, width), dtype)
        return Scratch(aligned_zeros((group, width), dtype), flipped, factors, overlaps, turns)

    def _read_scratch(self) -> tuple[Scratch, Array]:
        return self._scratch(1), self.neurons.rise.copy()

    def _group(self) -> Group:
        width, dtype = len(self.neurons.rise), self.neurons.rise.dtype
        return Group(aligned_zeros((width, REPLICAS), dtype), *aligned_zeros((2, width), np.uint16))
