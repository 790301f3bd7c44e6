"""Choosing and laying out the defuzzifier of an output whose terms are fuzzy sets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fastci._core.typing import Floats
from fastci.fuzzy import _bands
from fastci.fuzzy._cells import Cells, OutputSet, Shapes
from fastci.fuzzy._firing import Firing, Vote
from fastci.fuzzy._kernels import maxima, panels, quadrature
from fastci.fuzzy._kernels.closed import banded_centroid, envelope_centroid
from fastci.fuzzy._kernels.folds import accumulate
from fastci.fuzzy._kernels.machine import addresses, link, pack, words
from fastci.fuzzy._kernels.sampled import on_grid
from fastci.fuzzy._variable import Variable

SAMPLINGS = ("midpoints", "endpoints", "trapezoid")
_MAXIMA = {
    "mean_of_maxima": maxima.MEAN,
    "smallest_of_maxima": maxima.SMALLEST,
    "largest_of_maxima": maxima.LARGEST,
    "smallest_magnitude_of_maxima": maxima.SMALLEST_MAGNITUDE,
    "largest_magnitude_of_maxima": maxima.LARGEST_MAGNITUDE,
}
DEFUZZIFIERS = ("centroid", "bisector", *_MAXIMA)
_MAX_PAIRS = 100_000  # With more lines that may cross, a search that passes over the low ones is quicker.


@dataclass(frozen=True)
class Method:
    """How rules' conclusions become a number."""

    implication: str
    aggregation: str
    defuzzifier: str
    resolution: int | None
    sampling: str

    @property
    def norms(self) -> tuple[str, str]:
        return self.implication, self.aggregation

    @property
    def merges_rules(self) -> bool:
        """Whether rules that conclude one set may be aggregated before the implication."""
        return self.aggregation == "max" or self.norms == ("product", "sum")


class Mamdani:
    """Adds one output to a program."""

    def __init__(
        self,
        firing: Firing,
        method: Method,
        name: str,
        variable: Variable,
        votes: Mapping[OutputSet, Sequence[Vote]],
    ) -> None:
        self._firing, self._method, self._default = firing, method, variable.default
        self._shapes = Shapes(name, variable.range, list(votes))
        self._centre, self._span = sum(variable.range) / 2, variable.range[1] - variable.range[0]
        if method.merges_rules:
            by_set = [[height] for height in firing.heights(list(votes.values()), method.aggregation)]
        else:
            by_set = [[firing.strength(vote) for vote in group] for group in votes.values()]
        self._by_set = by_set
        # Each height, and the set that it acts on.
        self._heights = np.array([height for heights in by_set for height in heights])
        self._owners = np.repeat(np.arange(len(by_set)), [len(heights) for heights in by_set])

    def defuzzify(self) -> int:
        """Return the register of the output's value."""
        if self._method.resolution is not None:
            return self._on_grid(self._method.resolution)
        if self._method.defuzzifier == "centroid":
            if (bands := self._bands()) is not None:
                return self._by_bands(bands)
            if self._has_envelope():
                return self._by_envelope()
        if self._firing.on_gpu:
            raise ValueError(
                f"the exact {self._method.defuzzifier} of {self._shapes.name!r} needs a search, which cannot "
                "run on the GPU; sample it with system.replace(resolution=1000), or pass device='cpu'"
            )
        return self._on_panels()

    # On a grid

    def _on_grid(self, resolution: int) -> int:
        method = self._method
        y, weights = _grid(self._shapes.low, self._shapes.high, resolution, method.sampling)
        kind, option = method.defuzzifier, _MAXIMA.get(method.defuzzifier, maxima.MEAN)
        if option != maxima.MEAN:
            keys = {maxima.SMALLEST: y, maxima.LARGEST: -y, maxima.SMALLEST_MAGNITUDE: abs(y)}
            kind, y = "first_of_maxima", y[np.argsort(keys.get(option, -abs(y)), kind="stable")]
        degrees = self._shapes.at(y)[:, self._owners]
        points = _ragged([y, weights], degrees > 0, [self._heights, degrees])
        operation = on_grid(kind, *method.norms)
        return self._firing.program.add(operation, self._heights, pack(self._default, resolution, points))

    # By bands

    def _bands(self) -> dict[frozenset[int], Floats] | None:
        """Return the bands for each group of sets, if the centroid has such a form and they are few."""
        shapes, (implication, aggregation) = self._shapes, self._method.norms
        if (implication, aggregation) == ("product", "sum"):
            integrals = zip(*shapes.integrals(self._centre, self._span))
            return {frozenset([i]): _bands.scaling_band(*each) for i, each in enumerate(integrals)}
        if not (shapes.straight and implication == "min" and aggregation in ("max", "sum")):
            return None
        cells = shapes.uncrossed() if aggregation == "max" else shapes.monotone
        return _bands.cutting_bands(cells, aggregation, self._centre, self._span)

    def _by_bands(self, groups: Mapping[frozenset[int], Floats]) -> int:
        rows, sources = [], []
        for group, bands in groups.items():
            heights = [height for index in sorted(group) for height in self._by_set[index]]
            if self._method.aggregation == "max" and len(bands):
                heights = [self._firing.either(heights, "max")]
            rows += [pack(height, band.tobytes()) for height in heights for band in bands]
            sources += heights
        arguments = pack(self._default, self._centre, self._span, len(rows), *rows)
        return self._firing.program.add(banded_centroid, sources, arguments)

    # By the envelope of scaled lines

    def _has_envelope(self) -> bool:
        if not (self._shapes.straight and self._method.norms == ("product", "max")):
            return False
        return self._shapes.monotone.pairs() <= _MAX_PAIRS

    def _by_envelope(self) -> int:
        lows, highs, starts, ends = self._shapes.monotone
        heads = [(lows - self._centre) / self._span, (highs - lows) / self._span]
        lines = _ragged(heads, starts + ends > 0, [self._heights, starts, ends])
        arguments = pack(self._default, self._centre, self._span, len(lows), lines)
        seconds = 1e-9 * self._shapes.monotone.pairs()
        return self._firing.program.add(envelope_centroid, self._heights, arguments, seconds)

    # On panels

    def _on_panels(self) -> int:
        method, shapes = self._method, self._shapes
        # Two sets that are cut at one height leave a notch where they cross, which nodes could miss.
        cells = shapes.uncrossed() if method.norms == ("min", "max") else shapes.monotone
        if method.defuzzifier in _MAXIMA:
            defuzzify, tolerance = maxima.maxima, (1e-11 if shapes.straight else 1e-6) * self._span
        else:
            defuzzify = quadrature.centroid if method.defuzzifier == "centroid" else quadrature.bisector
            tolerance = 1e-13 if shapes.straight or method.defuzzifier == "bisector" else 3e-8
        modes = {("min", "max"): panels.MIN_MAX, ("product", "max"): panels.PRODUCT_MAX}
        mode = modes.get(method.norms, panels.OTHER_MAX if method.aggregation == "max" else panels.NOT_MAX)
        settings = pack(self._default, tolerance, self._centre, mode, _MAXIMA.get(method.defuzzifier, 0))
        seconds = 1e-7 * len(cells.lows) * len(self._heights)
        arguments = pack(settings, self._panel_table(cells))
        return self._firing.program.add(panels.row_by_row(defuzzify), self._heights, arguments, seconds)

    def _panel_table(self, cells: Cells) -> bytes:
        """Return the arguments of `panels` from the place of the accumulating routine on."""
        self._shapes.check(len(cells.lows) * len(self._heights))
        least = np.minimum(cells.starts, cells.ends)[:, self._owners]
        greatest = np.maximum(cells.starts, cells.ends)[:, self._owners]
        adding = [(panels.TOTAL, pack(panels.TOTAL, panels.HEIGHT, panels.DEGREE))]
        routines = [link([(accumulate(*self._method.norms), adding)], addresses(panels.NODES))]
        routines += map(_set_routine, self._shapes.sets)
        first = panels.PANELS + 3 * len(greatest) + 4 * int(np.count_nonzero(greatest))
        places = np.cumsum([first, *map(words, routines)])
        columns = [self._heights, places[1:][self._owners], least, greatest]
        return pack(
            first, len(greatest), _ragged([cells.lows, cells.highs], greatest > 0, columns), *routines
        )


def _set_routine(output_set: OutputSet) -> bytes:
    steps = [
        (operation, [(panels.DEGREE, pack(panels.DEGREE if index else panels.Y, parameters))])
        for index, (operation, parameters) in enumerate(output_set.calls())
    ]
    return link(steps, addresses(panels.NODES))


def _grid(low: float, high: float, resolution: int, sampling: str) -> tuple[Floats, Floats]:
    """Return the points and their weights."""
    weights = np.ones(resolution)
    if sampling == "midpoints":
        return low + (np.arange(resolution) + 0.5) * ((high - low) / resolution), weights
    if sampling == "trapezoid":
        weights[[0, -1]] = 0.5
    return np.linspace(low, high, resolution), weights


def _ragged(heads: Sequence[Floats], present: np.ndarray, columns: Sequence[np.ndarray]) -> bytes:
    """Pack a table by rows: its `heads`, its number of entries, then the `columns` of each entry present."""
    counts = present.sum(axis=1)
    entries = np.column_stack([np.broadcast_to(c, present.shape)[present].view(np.int64) for c in columns])
    starts = np.column_stack([*(head.view(np.int64) for head in heads), counts])
    places = np.repeat((np.cumsum(counts) - counts) * len(columns), len(heads) + 1)
    return np.insert(entries.ravel(), places, starts.ravel()).tobytes()
