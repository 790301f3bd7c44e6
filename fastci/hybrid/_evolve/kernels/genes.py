"""From a candidate's genes to a system's sets, conclusions and active rules.

The terms of all variables are counted through, each variable's from left to right. A set is four numbers: its
corners, or a Gaussian's mean and sigma.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.draws import mix
from fastci._core.typing import Array, Floats, Ints
from fastci.evolution._kernels.genes import view
from fastci.random import integer

FIXED, FREE, PEAKS, GAPS, BINARY = range(5)  # How a variable's sets are coded.
TRIANGLE, TRAPEZOID, GAUSSIAN, OTHER = range(4)
GENES_OF_SHAPE = 3, 4, 2

VARIABLE = np.dtype(
    [(name, np.int64) for name in ("coding", "gene", "first", "stop")]
    + [(name, np.float64) for name in ("low", "high", "left", "right", "least")],
    align=True,
)  # A partition's outer sets go on to `left` and `right`. No set is narrower than `least`.


class Blueprint(NamedTuple):
    """What genes mean. A gene's value is its offset plus its scale times the gene.

    Offsets past the last gene are values that do not evolve.
    """

    offsets: Floats
    scales: Floats
    bits: int  # Of a gene that is a binary number from 0 to 1. If this is 0, a cell is a float.
    variables: Array
    shapes: Ints
    corners: Floats  # Of the given sets, end to end.
    starts: Ints  # Where each rule's terms begin in `named`.
    named: Ints
    switches: int  # The first of the genes that turn each rule on, or -1.
    quota: int  # How many rules must be on, or 0.


class Traits(NamedTuple):
    """A candidate, decoded."""

    values: Floats
    corners: Floats
    present: Floats  # 1 for each term that has not left its range.
    active: Floats  # 1 for each rule that counts.


@helper
def traits_in(room: Floats, blueprint: Blueprint) -> Traits:
    corners = len(blueprint.offsets)
    present = corners + len(blueprint.corners)
    active = present + len(blueprint.shapes)
    end = active + len(blueprint.starts) - 1
    return Traits(room[:corners], room[corners:present], room[present:active], room[active:end])


@helper
def sort(x: Floats) -> None:
    """By insertion, since few are out of place."""
    for i in range(1, len(x)):
        value, place = x[i], i
        while place > 0 and x[place - 1] > value:
            x[place], place = x[place - 1], place - 1
        x[place] = value


@helper
def _meet_quota(switches: Floats, quota: int, cells: Array) -> None:
    """Turn random rules off or on. The candidate is its own key, so no thread or order matters."""
    on = 0
    for switch in switches:
        on += switch != 0
    wanted = quota if quota else max(on, 1)
    if on == wanted:
        return
    key, surplus = np.uint64(0), on > wanted
    for cell in cells:
        key = mix(key ^ mix(cell + np.uint64(1)))
    changes, choices = abs(on - wanted), on if surplus else len(switches) - on
    for rule in range(len(switches)):
        if (switches[rule] != 0) == surplus:
            if integer(key, rule, choices) < changes:
                switches[rule], changes = 0.0 if surplus else 1.0, changes - 1
            choices -= 1


@helper
def _repair(blueprint: Blueprint, cells: Array) -> None:
    x = view(cells, np.float64)
    for variable in blueprint.variables:
        if variable.coding == PEAKS:
            sort(x[variable.gene : variable.gene + variable.stop - variable.first])
    if blueprint.switches >= 0:
        _meet_quota(x[blueprint.switches :], blueprint.quota, cells)


@helper
def _fraction(cells: Array, start: int, bits: int) -> float:
    """Read a binary number whose first bit is the highest, as a share of the greatest."""
    number = np.int64(0)
    for bit in range(start, start + bits):
        number = 2 * number + np.int64((cells[bit >> 6] >> np.uint64(bit & 63)) & np.uint64(1))
    return float(number) / ((1 << bits) - 1)


@helper
def _set(corners: Floats, term: int, a: float, b: float, c: float, d: float) -> None:
    corners[4 * term], corners[4 * term + 1], corners[4 * term + 2], corners[4 * term + 3] = a, b, c, d


@helper
def _free(variable: Any, shapes: Ints, genes: Floats, corners: Floats) -> None:
    """The genes are a peak, the two bases and a trapezoid's core; or a mean and a sigma."""
    gene = 0
    for term in range(variable.first, variable.stop):
        b = genes[gene]
        if shapes[term] == GAUSSIAN:
            _set(corners, term, b, genes[gene + 1], 0.0, 0.0)
        else:
            c = b + genes[gene + 3] if shapes[term] == TRAPEZOID else b
            _set(corners, term, b - genes[gene + 1], b, c, c + genes[gene + 2])
        gene += GENES_OF_SHAPE[shapes[term]]


@helper
def _partition(variable: Any, genes: Floats, corners: Floats) -> None:
    """The genes are shares of the range: the peaks, or the gaps before them. They become the peaks."""
    count = variable.stop - variable.first
    whole = 1.0
    if variable.coding == GAPS:
        for i in range(1, count):
            genes[i] += genes[i - 1]
        whole = max(genes[count - 1], 1.0)
    room = variable.high - variable.low - (count - 1) * variable.least
    for i in range(count):
        genes[i] = min(variable.low + i * variable.least + room * (genes[i] / whole), variable.high)
    for i in range(count):
        a, b = (genes[i - 1], genes[i]) if i > 0 else (variable.left, variable.left)
        c, d = (genes[i], genes[i + 1]) if i < count - 1 else (variable.right, variable.right)
        _set(corners, variable.first + i, a, b, c, d)


@helper
def _chained(variable: Any, genes: Floats, traits: Traits) -> None:
    """The genes are a left base, a center's distance from the one before, and a right base."""
    center = variable.low
    for term in range(variable.first, variable.stop):
        gene = 3 * (term - variable.first)
        center += genes[gene + 1]
        _set(traits.corners, term, center - genes[gene], center, center, center + genes[gene + 2])
        traits.present[term] = term == variable.first or center - genes[gene] < variable.high


@kernel
def express(blueprint: Blueprint, cells: Array, room: Floats) -> None:
    """Repair a candidate in place, and fill its `traits_in(room)`."""
    traits, bits = traits_in(room, blueprint), blueprint.bits
    if bits == 0:
        _repair(blueprint, cells)
    for gene in range(len(traits.values)):
        traits.values[gene] = blueprint.offsets[gene]
    for gene in range(len(blueprint.scales)):
        x = _fraction(cells, gene * bits, bits) if bits else view(cells, np.float64)[gene]
        traits.values[gene] += blueprint.scales[gene] * x
    for i in range(len(traits.corners)):
        traits.corners[i], traits.present[i // 4] = blueprint.corners[i], 1.0
    for variable in blueprint.variables:
        genes = traits.values[variable.gene :]
        if variable.coding == FREE:
            _free(variable, blueprint.shapes, genes, traits.corners)
        elif variable.coding == BINARY:
            _chained(variable, genes, traits)
        elif variable.coding != FIXED:
            _partition(variable, genes, traits.corners)
    for rule in range(len(traits.active)):
        active = traits.values[blueprint.switches + rule] if blueprint.switches >= 0 else 1.0
        for term in blueprint.named[blueprint.starts[rule] : blueprint.starts[rule + 1]]:
            active *= traits.present[term]
        traits.active[rule] = active


@helper
def shoulders(corners: Floats, term: int) -> tuple[float, float, float, float]:
    """Return a set's corners. An edge that starts at infinity is a shoulder."""
    a, b, c, d = corners[4 * term], corners[4 * term + 1], corners[4 * term + 2], corners[4 * term + 3]
    return a, a if math.isinf(a) else b, d if math.isinf(d) else c, d
