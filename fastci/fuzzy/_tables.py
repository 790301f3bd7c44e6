"""Laying out rule tables, in which a row's rules are looked up and not tried one by one."""

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from fastci._core.typing import Array
from fastci.fuzzy._cornered import FourCorners
from fastci.fuzzy._kernels.machine import Operation, pack
from fastci.fuzzy._kernels.table import fire_table, weigh_table
from fastci.fuzzy._norms import NormName
from fastci.fuzzy._program import Program
from fastci.fuzzy._terms import Term

Item = TypeVar("Item")

MAX_TABLE = 1 << 24  # A cell's number passes through a register, which may be a float32.


class Entry(NamedTuple):
    """The vote in a cell: its group, its place in that group, and its rule's weight."""

    group: int
    member: int
    weight: float


class Table:
    """Rules that each name one term of the same inputs.

    Parameters
    ----------
    degrees
        For each of those inputs, the registers of its terms from left to right.
    places
        For each entry, the numbers of its terms.
    """

    def __init__(
        self,
        program: Program,
        conjunction: NormName,
        degrees: Sequence[Sequence[int]],
        places: Sequence[Sequence[int]],
        entries: Sequence[Entry],
    ) -> None:
        self._program, self._conjunction, self._entries = program, conjunction, entries
        self._degrees, self._sources = degrees, list(itertools.chain(*degrees))
        self._shape, self._places = tuple(map(len, degrees)), tuple(np.transpose(places))

    def others(self, groups: Sequence[Sequence[Item]]) -> list[list[Item]]:
        """Return the groups without the votes that the table holds."""
        held = {(entry.group, entry.member) for entry in self._entries}
        return [[v for m, v in enumerate(votes) if (g, m) not in held] for g, votes in enumerate(groups)]

    def fire(self, groups: int, aggregation: NormName) -> int:
        """Add the operation that finds each group's height. Return the first of their registers."""
        first = self._program.reserve(groups, self._sources)
        heights = first + self._plane([entry.group for entry in self._entries])
        self._add(fire_table(self._conjunction, aggregation), first, groups, [heights])
        return first

    def weigh(self, functions: Sequence[Sequence[float]]) -> int:
        """Add the operation that sums the weighted functions, and the weights. Return the first register."""
        first = self._program.reserve(2, self._sources)
        planes = [*map(self._plane, np.transpose([functions[entry.group] for entry in self._entries]))]
        self._add(weigh_table(self._conjunction), first, len(planes) - 1, planes)
        return first

    def _plane(self, values: Sequence[float]) -> Array:
        """Return each cell's value. An empty one has 0, so its weight is 0."""
        plane = np.zeros(self._shape, np.asarray(values).dtype)
        plane[self._places] = values
        return plane

    def _add(self, operation: Operation, first: int, count: int, planes: Sequence[Array]) -> None:
        weights = self._plane([entry.weight for entry in self._entries])
        strides, corners = [stride // weights.itemsize for stride in weights.strides], [0]
        for stride in strides:
            corners += [corner + stride for corner in corners]
        spare = self._program.reserve(1 + len(corners), self._sources)
        axes = [pack(float(stride), len(terms), *terms) for stride, terms in zip(strides, self._degrees)]
        cells = [plane.tobytes() for plane in (weights, *planes)]
        arguments = pack(first, count, weights.size, spare, len(axes), *axes, *corners, *cells)
        self._program.add(operation, self._sources, arguments, 5e-10 * len(corners) * len(cells))


def neighbor_order(terms: Mapping[str, Term]) -> dict[str, int]:
    """Number two or more terms from left to right if only neighbors overlap, or else return nothing."""
    corners = sorted((term._corners(), name) for name, term in terms.items() if isinstance(term, FourCorners))
    if len(corners) < max(len(terms), 2):
        return {}
    for ((_, _, c, d), _), ((a, b, _, _), _) in zip(corners, itertools.islice(corners, 2, None)):
        if not d - a < 1e-14 * min(d - c, b - a):  # Feet that were meant to meet may overlap by rounding.
            return {}
    return {name: place for place, (_, name) in enumerate(corners)}
