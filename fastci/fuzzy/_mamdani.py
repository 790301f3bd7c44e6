"""Choosing and laying out the defuzzifier of an output whose terms are fuzzy sets."""

from collections.abc import Mapping, Sequence

import numpy as np

from fastci._core.typing import Floats
from fastci.fuzzy import _bands
from fastci.fuzzy._bands import Group
from fastci.fuzzy._cells import Cells, OutputSet, Shapes, steps_of
from fastci.fuzzy._cornered import points_of
from fastci.fuzzy._firing import Firing, Vote
from fastci.fuzzy._kernels import maxima, panels, quadrature
from fastci.fuzzy._kernels.closed import banded_centroid, envelope_centroid
from fastci.fuzzy._kernels.folds import accumulate
from fastci.fuzzy._kernels.machine import addresses, link, pack, words
from fastci.fuzzy._kernels.norms import IMPLICATIONS
from fastci.fuzzy._kernels.results import if_fired
from fastci.fuzzy._kernels.sampled import degrees_on_grid, on_grid
from fastci.fuzzy._norms import NormName, Weber
from fastci.fuzzy._settings import Settings
from fastci.fuzzy._variable import Variable

_MAXIMA = {
    "mean_of_maxima": maxima.MEAN,
    "smallest_of_maxima": maxima.SMALLEST,
    "largest_of_maxima": maxima.LARGEST,
    "smallest_magnitude_of_maxima": maxima.SMALLEST_MAGNITUDE,
    "largest_magnitude_of_maxima": maxima.LARGEST_MAGNITUDE,
}
_NILPOTENT = ("lukasiewicz", "nilpotent")
_MAX_PAIRS = 100_000  # With more lines that may cross, a search that passes over the low ones is quicker.


def merging(implication: NormName, aggregation: NormName) -> NormName | None:
    """Return what may join the strengths of rules with one set before the implication, if anything."""
    if implication in IMPLICATIONS:
        return None if implication == "zadeh" else "max"  # The others fall as the strength rises.
    if implication == "product" and aggregation in ("sum", "bounded_sum"):
        return "sum"  # A bound acts on the scaled sets, and not on the strengths.
    return "max" if aggregation == "max" else None


class Mamdani:
    """Adds one output to a program. `votes` go by their set and their implication.

    `n_samples` counts the entries in the tables of the outputs so far, and then in this one's too.
    """

    def __init__(
        self,
        firing: Firing,
        settings: Settings,
        name: str,
        variable: Variable,
        votes: Mapping[tuple[OutputSet, NormName], Sequence[Vote]],
        n_samples: int,
    ) -> None:
        self.n_samples = n_samples
        self._firing, self._settings, self._points = firing, settings, points_of(variable.terms.values())
        self._shapes = Shapes(name, variable.range, [output_set for output_set, _ in votes])
        self._implications = tuple(dict.fromkeys(implication for _, implication in votes))
        self._implied = np.array([self._implications.index(implication) for _, implication in votes])
        self._constrains = self._implications[0] in IMPLICATIONS
        self._aggregation = "min" if self._constrains else settings.aggregation
        self._norms = *self._implications, self._aggregation
        joins = [merging(implication, settings.aggregation) for implication in self._implications]
        if all(joins) and joins[0]:
            by_set = [[height] for height in firing.heights(list(votes.values()), joins[0])]
        else:
            by_set = [[firing.strength(vote) for vote in group] for group in votes.values()]
        self._by_set = by_set
        # Each height, and the set that it acts on.
        self._heights = np.array([height for heights in by_set for height in heights])
        self._owners = np.repeat(np.arange(len(by_set)), [len(heights) for heights in by_set])

    def defuzzify(self, default: float) -> int:
        """Return the register of the output's value."""
        self._default = default
        value = self._value()
        if not self._constrains:
            return value
        greatest = self._firing.either(self._heights.tolist(), "max")  # Silent constraints allow everything.
        return self._firing.program.add(if_fired, [value, greatest], pack(value, greatest, default))

    def degrees(self, y: Floats) -> range:
        """Return the registers of the output set's degrees at `y`."""
        first, points = self._firing.program.reserve(len(y), self._heights), self._samples(y, np.ones(len(y)))
        operation = degrees_on_grid(self._implications, self._aggregation)
        self._firing.program.add(operation, self._heights, pack(first, len(y), points))
        return range(first, first + len(y))

    def _value(self) -> int:
        settings, shapes = self._settings, self._shapes
        if self._points:
            return self._on_grid(np.array(self._points), np.ones(len(self._points)))
        if settings.resolution is not None:
            return self._on_grid(
                *sample_grid(shapes.low, shapes.high, settings.resolution, settings.sampling)
            )
        if settings.defuzzifier not in _MAXIMA and not self._constrains:
            shapes.trim()
        self._center, self._span = (shapes.low + shapes.high) / 2, shapes.high - shapes.low
        if settings.defuzzifier == "centroid" and len(self._implications) == 1:
            if (bands := self._bands()) is not None:
                return self._by_bands(bands)
            if self._has_envelope():
                return self._by_envelope()
        if self._firing.on_gpu:
            raise ValueError(
                f"the exact {settings.defuzzifier} of {shapes.name!r} needs a search, which cannot "
                "run on the GPU; sample it with system.replace(resolution=1000), or pass device='cpu'"
            )
        return self._on_panels()

    # On a grid

    def _on_grid(self, y: Floats, weights: Floats) -> int:
        kind, option = self._settings.defuzzifier, _MAXIMA.get(self._settings.defuzzifier, maxima.MEAN)
        if option != maxima.MEAN:
            keys = {maxima.SMALLEST: y, maxima.LARGEST: -y, maxima.SMALLEST_MAGNITUDE: abs(y)}
            kind, y = "first_of_maxima", y[np.argsort(keys.get(option, -abs(y)), kind="stable")]
        operation = on_grid(kind, self._implications, self._aggregation)
        arguments = pack(self._default, len(y), self._samples(y, weights))
        return self._firing.program.add(operation, self._heights, arguments)

    def _samples(self, y: Floats, weights: Floats) -> bytes:
        count = len(self._implications)
        self.n_samples = self._shapes.check(len(y) * len(self._heights) * count, self.n_samples)
        degrees = self._shapes.at(y)[:, self._owners].repeat(count, axis=0)
        under = np.tile(np.arange(count), len(y))[:, None] == self._implied[self._owners]
        present = under & ((degrees > 0) | self._constrains)
        return _ragged([y.repeat(count), weights.repeat(count)], present, [self._heights, degrees])

    # By bands

    def _bands(self) -> dict[Group, Floats] | None:
        """Return the bands for each group of sets, if the centroid has such a form and they are few."""
        shapes, (implication, aggregation) = self._shapes, self._norms
        if (implication, aggregation) == ("product", "sum"):
            integrals = zip(*shapes.integrals(self._center, self._span))
            return {Group(frozenset([i])): _bands.scaling_band(*each) for i, each in enumerate(integrals)}
        if not (shapes.straight and implication == "min" and aggregation in ("max", "sum")):
            return None
        cells = shapes.uncrossed() if aggregation == "max" else shapes.monotone
        return _bands.cutting_bands(cells, str(aggregation), self._center, self._span)

    def _by_bands(self, groups: Mapping[Group, Floats]) -> int:
        rows, sources = [], []
        for group, bands in groups.items():
            heights = [height for index in sorted(group.sets) for height in self._by_set[index]]
            if group.least:
                heights = [self._firing.lesser(*heights)]
            elif self._aggregation == "max" and len(bands):
                heights = [self._firing.either(heights, "max")]
            rows += [pack(height, band.tobytes()) for height in heights for band in bands]
            sources += heights
        arguments = pack(self._default, self._center, self._span, len(rows), *rows)
        return self._firing.program.add(banded_centroid, sources, arguments)

    # By the envelope of scaled lines

    def _has_envelope(self) -> bool:
        if not (self._shapes.straight and self._norms == ("product", "max")):
            return False
        return self._shapes.monotone.pairs() <= _MAX_PAIRS

    def _by_envelope(self) -> int:
        lows, highs, starts, ends = self._shapes.monotone
        heads = [(lows - self._center) / self._span, (highs - lows) / self._span]
        lines = _ragged(heads, starts + ends > 0, [self._heights, starts, ends])
        arguments = pack(self._default, self._center, self._span, len(lows), lines)
        seconds = 1e-9 * self._shapes.monotone.pairs()
        return self._firing.program.add(envelope_centroid, self._heights, arguments, seconds)

    # On panels

    def _on_panels(self) -> int:
        method, shapes = self._settings, self._shapes
        # Two sets that are cut at one height leave a notch where they cross, which nodes could miss.
        # Constraints leave a bump there.
        cells = shapes.uncrossed() if self._norms == ("min", "max") or self._constrains else shapes.monotone
        if method.defuzzifier in _MAXIMA:
            defuzzify, tolerance = maxima.maxima, (1e-11 if shapes.straight else 1e-6) * self._span
        else:
            defuzzify = quadrature.centroid if method.defuzzifier == "centroid" else quadrature.bisector
            tolerance = 1e-13 if shapes.straight or method.defuzzifier == "bisector" else 3e-8
            if self._hides_tips():
                cells = shapes.graded()
        modes: dict[object, int] = {("min", "max"): panels.MIN_MAX, ("product", "max"): panels.PRODUCT_MAX}
        mode = modes.get(self._norms, panels.OTHER_MAX if self._aggregation == "max" else panels.NOT_MAX)
        settings = pack(self._default, tolerance, self._center, mode, _MAXIMA.get(method.defuzzifier, 0))
        seconds = 1e-7 * len(cells.lows) * len(self._heights)
        arguments = pack(settings, self._panel_table(cells))
        return self._firing.program.add(panels.row_by_row(defuzzify), self._heights, arguments, seconds)

    def _hides_tips(self) -> bool:
        """Return whether a faint rule leaves only its set's tip, which a t-conorm's limit of 1 can cover."""
        tips = any(isinstance(each, Weber) or each in _NILPOTENT for each in self._implications)
        return tips and self._aggregation not in ("max", "sum")

    def _panel_table(self, cells: Cells) -> bytes:
        """Return the arguments of `panels` from the neutral degree on."""
        self.n_samples = self._shapes.check(len(cells.lows) * len(self._heights), self.n_samples)
        least = np.minimum(cells.starts, cells.ends)[:, self._owners]
        greatest = np.maximum(cells.starts, cells.ends)[:, self._owners]
        if self._constrains:  # A constraint also counts where its set is 0.
            greatest = np.ones_like(greatest)
        adding = [(panels.TOTAL, pack(panels.TOTAL, panels.HEIGHT, panels.DEGREE))]
        operations = [accumulate(implication, self._aggregation) for implication in self._implications]
        adders = [link([(operation, adding)], addresses(panels.NODES)) for operation in operations]
        first = panels.PANELS + 3 * len(greatest) + 4 * int(np.count_nonzero(greatest))
        starts = np.cumsum([first, *map(words, adders)]).tolist()
        routines = [pack(starts[i], _set_routine(each)) for i, each in zip(self._implied, self._shapes.sets)]
        places = np.cumsum([starts[-1] + 1, *map(words, routines)])
        table = _ragged(
            [cells.lows, cells.highs], greatest > 0, [self._heights, places[self._owners], least, greatest]
        )
        return pack(float(self._constrains), len(greatest), table, *adders, *routines)


def _set_routine(output_set: OutputSet) -> bytes:
    return link(steps_of(output_set.calls(), panels.DEGREE), addresses(panels.NODES))


def sample_grid(low: float, high: float, resolution: int, sampling: str) -> tuple[Floats, Floats]:
    """Return the points and their weights."""
    weights = np.ones(resolution)
    if sampling in ("midpoints", "left"):
        steps = np.arange(resolution) + 0.5 * (sampling == "midpoints")
        return low + steps * ((high - low) / resolution), weights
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
