"""What all candidates for a system share of their routine."""

import math
from typing import Any

import numpy as np

from fastci._core.typing import Floats, Ints
from fastci.fuzzy._cells import check_samples
from fastci.fuzzy._firing import Firing, Vote
from fastci.fuzzy._kernels import machine, shapes
from fastci.fuzzy._kernels.closed import envelope_centroid, weighted
from fastci.fuzzy._kernels.folds import fold
from fastci.fuzzy._kernels.machine import MISSING, ONE, Operation, pack, words
from fastci.fuzzy._kernels.results import settled
from fastci.fuzzy._kernels.sampled import on_grid
from fastci.fuzzy._mamdani import merging, sample_grid
from fastci.fuzzy._program import UNLIMITED
from fastci.fuzzy._rules import Is, Rule
from fastci.fuzzy._variable import Output
from fastci.hybrid._evolve.genome import Genome
from fastci.hybrid._evolve.kernels import centroids, genes, routines
from fastci.hybrid._evolve.search import Routine
from fastci.hybrid._evolve.sets import Partition

_CENTROIDS = {
    ("min", "max"): centroids.cut_centroid,
    ("product", "max"): envelope_centroid,
    ("product", "sum"): centroids.summed_centroid,
}
_FIRST_OF_MAXIMA: dict[str, Any] = {  # Each with the key by which its choice comes first.
    "smallest_of_maxima": lambda y: y,
    "largest_of_maxima": lambda y: -y,
    "smallest_magnitude_of_maxima": abs,
    "largest_magnitude_of_maxima": lambda y: -abs(y),
}


class Layout:
    """Makes one `Routine`, by one call of `routine`."""

    def __init__(self, genome: Genome, width: int) -> None:
        self._genome, self._system, self._address = genome, genome.system, machine.addresses(width)
        self._implication: Any = self._system._base.implication(0)
        evolved = (each for each in genome.inputs if each.coding != genes.FIXED)
        given = [Is(each.name, label) for each in evolved for label in each.labels]
        self._firing = Firing(self._system.inputs, "min", "max", given=given)
        self._samples: list[Floats] = []
        self._votes: list[tuple[int, ...]] = []
        self._words = 0

    def routine(self) -> Routine:
        genome, program = self._genome, self._firing.program
        factors = self._strengths()
        outputs = np.array([self._output(i, factors) for i in range(len(genome.outputs))], routines.OUTPUT)
        (head, places), targets = self._head(), outputs["target"].tolist()
        centers = np.array([vote.center for votes in genome.votes for vote in votes], np.float64)
        stencil = routines.Stencil(
            places=places,
            head=len(head),
            ending=(ending := self._ending(targets)),
            outputs=outputs,
            votes=np.array(self._votes, routines.VOTE),
            centers=centers,
            samples=np.concatenate([np.empty(0), *self._samples]),
        )
        terms = genome.firsts[-1]
        return Routine(
            writer=routines.write_system,
            model=(genome.blueprint, stencil),
            code=head,
            words=len(head) + self._words + len(ending),
            registers=program.registers,
            scratch=genome.room + terms + centroids.room_for_cells(terms),
            inputs=len(genome.inputs),
            outputs=targets,
        )

    def _merging(self, output: Partition) -> Any:
        return merging(self._implication, self._system._settings[output.name].aggregation)

    def _strengths(self) -> list[tuple[int, int]]:
        """Return two registers for each rule, whose product is its strength."""
        genome, factors = self._genome, []
        splits = all(genome.is_weighted(each) or self._merging(each) for each in genome.outputs)
        pairs: list[Any] = [(block.conjunction, block.disjunction) for block in self._system._blocks]
        firings = {pair: self._firing.under(*pair) for pair in pairs}
        for line in genome.lines:
            firing, vote = firings[pairs[line.block]], Vote(Rule(line.premise, (), line.weight))
            splitting = splits and pairs[line.block][0] == "product"
            factors += firing.factors([[vote]], "sum") if splitting else [(firing.strength(vote), ONE)]
        return factors

    def _head(self) -> tuple[Ints, Ints]:
        """Return the shared steps, and where each evolved input term's parameters lie in them."""
        genome, firing = self._genome, self._firing
        columns = [(each, firing.columns[each.name]) for each in genome.inputs]
        clips = [(x, pack(x, math.nan, each.low, each.high)) for each, x in columns if each.variable.clip]
        parts, places = [self._step(settled, clips)], np.zeros(genome.firsts[len(columns)], np.int64)
        length = words(parts[0])
        for (each, x), first in zip(columns, genome.firsts):
            for rank, label in enumerate(each.labels if each.coding != genes.FIXED else ()):
                operation = shapes.gaussian if each.shapes[rank] == genes.GAUSSIAN else shapes.trapezoid
                parts.append(
                    self._step(operation, [(firing.known[Is(each.name, label)], pack(x, *[0.0] * 6))])
                )
                length += words(parts[-1])
                places[first + rank] = length - 6
        program = firing.program.link(self._address)
        steps = program[2 + 2 * program[0] + program[1] : -1]
        return np.concatenate([np.frombuffer(b"".join(parts), np.int64), steps]), places

    def _step(self, operation: Operation, records: list[tuple[int, bytes]]) -> bytes:
        return machine.link([(operation, records)], self._address)[:-8]

    def _ending(self, targets: list[int]) -> Ints:
        records = []
        for each, target, default in zip(self._genome.outputs, targets, self._genome.defaults()):
            limits = (
                each.variable.range if isinstance(each.variable, Output) and each.variable.clip else UNLIMITED
            )
            records.append((target, pack(target, default, *limits)))
        steps = [(routines.any_missing, [(MISSING, pack(len(targets), *targets))]), (settled, records)]
        return np.frombuffer(machine.link(steps, self._address), np.int64)

    def _output(self, index: int, factors: list[tuple[int, int]]) -> tuple[int, ...]:
        genome, first = self._genome, len(self._votes)
        output, votes, slopes = genome.outputs[index], genome.votes[index], genome.slopes[index]
        settings, sets = self._system._settings[output.name], len(output.terms)
        self._votes += [(vote.rule, vote.value, *factors[vote.rule]) for vote in votes]
        target = self._firing.program.reserve(1 + sets, [])
        merge, grid = 0, sum(map(len, self._samples))
        operation: Operation
        if settings.is_weighted:
            averages = settings.defuzzifier == "weighted_average"
            method, operation = routines.WEIGHTED_AVERAGE if averages else routines.WEIGHTED_SUM, weighted
            size = len(votes) * (3 + slopes)
        else:
            if joining := self._merging(output):
                merge = self._address(fold("product", joining))
            if settings.resolution is None:
                method, operation = routines.EXACT, self._exact(output)
                size = centroids.most_cells(sets) * (3 + 3 * sets)
            else:
                entries = sets if merge else len(votes)
                check_samples(settings.resolution * max(sets, entries), output.name, "lower the resolution")
                method, operation = routines.SAMPLED, self._sampled(output)
                size = settings.resolution * (3 + 2 * entries)
        self._words += 16 + 3 * sets + 2 * len(votes) + size
        places = first, len(self._votes), slopes, target, target + 1
        return method, *places, merge, self._address(operation), grid, settings.resolution or 0

    def _exact(self, output: Partition) -> Operation:
        settings = self._system._settings[output.name]
        operation = _CENTROIDS.get((self._implication, settings.aggregation))  # type: ignore[arg-type]
        if (
            not operation
            or settings.defuzzifier != "centroid"
            or max(output.shapes, default=0) > genes.TRAPEZOID
        ):
            raise ValueError(
                f"{output.name!r} must be sampled while it evolves, so pass system.replace(resolution=100); "
                "only the centroid of triangles and trapezoids is exact, under min and max, or product and "
                "max or sum"
            )
        return operation

    def _sampled(self, output: Partition) -> Operation:
        settings = self._system._settings[output.name]
        y, weights = sample_grid(output.low, output.high, settings.resolution or 0, settings.sampling)
        kind = settings.defuzzifier
        if kind in _FIRST_OF_MAXIMA:
            kind, y = "first_of_maxima", y[np.argsort(_FIRST_OF_MAXIMA[kind](y), kind="stable")]
        self._samples.append(np.column_stack([y, weights, *(term(y) for term in output.terms)]).ravel())
        return on_grid(kind, (self._implication,), settings.aggregation)
