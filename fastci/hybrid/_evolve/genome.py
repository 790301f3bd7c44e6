"""A system as genes, and back.

The genes are each variable's sets, each output's conclusions, and a switch for each rule. Real genes run from
0 to 1.
"""

import dataclasses
import itertools
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fastci._core.checks import for_kernel
from fastci._core.typing import Array, Floats
from fastci.evolution._spaces import Bits, Integer, Mixed, Real, Space
from fastci.fuzzy._rules import statements
from fastci.fuzzy._sugeno import function_of
from fastci.fuzzy._system import System
from fastci.fuzzy._terms import Constant, Linear
from fastci.fuzzy._variable import Variable
from fastci.hybrid._evolve.kernels import genes, variation
from fastci.hybrid._evolve.rules import Line, given_lines, table_lines, written
from fastci.hybrid._evolve.sets import Gene, Partition


class Options(NamedTuple):
    """What evolves, checked."""

    sets: Mapping[str, str]
    rules: str | None
    switched: bool
    quota: int
    bits: int  # 0 unless the coding is binary.
    max_slope: float


class Vote(NamedTuple):
    """One rule's conclusion about one output."""

    rule: int
    value: int  # Where its term's number lies among the values, or its function.
    center: list[float]  # Where the function takes its first value.


class Genome:
    """The genes of a system that has been checked."""

    def __init__(self, system: System, options: Options) -> None:
        self.system, self.options = system, options
        self.inputs, self.outputs = (
            [Partition(name, variable, options.sets.get(name), is_input) for name, variable in group.items()]
            for group, is_input in ((system.inputs, True), (system.outputs, False))
        )
        self.partitions = self.inputs + self.outputs
        self.firsts = list(itertools.accumulate([0, *(len(each.terms) for each in self.partitions)]))
        self.lines = table_lines(system, self.inputs) if options.rules == "table" else given_lines(system)
        if options.quota > len(self.lines):
            raise ValueError(
                f"n_rules must be at most the {len(self.lines)} to choose from, got {options.quota}"
            )
        self._ranks = [self._ranks_in(line) for line in self.lines]
        self._genes: list[tuple[Gene, int, int]] = []  # Each with its role and its owner.
        self._constants: list[float] = []
        variables = [self._add_sets(index) for index in range(len(self.partitions))]
        self.slopes = [self._slopes_of(output) for output in self.outputs]
        switches = self._add_switches() if options.rules is None else -1
        self.votes = [self._add_votes(*pair) for pair in zip(self.outputs, self.slopes)]
        switches = switches if options.rules is None else self._add_switches()
        if not self._genes:
            raise ValueError(
                "there is nothing to evolve; give sets, rules, n_rules, rule_penalty or tradeoff"
            )
        self.blueprint = self._blueprint(np.array(variables, genes.VARIABLE), switches)
        self.room = len(self.blueprint.offsets) + 5 * self.firsts[-1] + len(self.lines)
        self.space = self._space()

    def is_weighted(self, output: Partition) -> bool:
        return self.system._settings[output.name].is_weighted

    # Laying out

    def _ranks_in(self, line: Line) -> list[list[int]]:
        """Return the terms of each input that a rule names."""
        parts = [part for part, _ in statements(line.premise)]
        return [[each.ranks[p.term] for p in parts if p.variable == each.name] for each in self.inputs]

    def _add_sets(self, index: int) -> tuple[Any, ...]:
        each, first = self.partitions[index], len(self._genes)
        role = variation.PEAK if each.coding == genes.PEAKS else variation.SHAPE
        self._genes += [(gene, role, index) for gene in each.genes()]
        return (
            each.coding,
            first,
            *self.firsts[index : index + 2],
            each.low,
            each.high,
            *each.ends,
            each.least,
        )

    def _add_switches(self) -> int:
        if not self.options.switched:
            return -1
        role = variation.TIED_SWITCH if self.options.quota else variation.SWITCH
        self._genes += [(Gene(0, 1, any(line.terms.values())), role, i) for i, line in enumerate(self.lines)]
        return len(self._genes) - len(self.lines)

    def _slopes_of(self, output: Partition) -> int:
        return len(self.inputs) * any(isinstance(term, Linear) for term in output.terms)

    def _add_votes(self, output: Partition, slopes: int) -> list[Vote]:
        votes, evolves = [], self.options.rules is not None
        for rule, line in enumerate(self.lines):
            if output.name not in line.terms:
                continue
            label, center = line.terms[output.name], [0.0] * len(self.inputs)
            if self.is_weighted(output):
                center = self._center(rule) if evolves else center
                role, found = variation.COEFFICIENT, self._function(output, label, center[:slopes])
            else:
                last = len(output.terms) - 1
                role, found = (
                    variation.TERM,
                    [Gene(0, last, last // 2 if label is None else output.ranks[label])],
                )
            votes.append(Vote(rule, len(self._genes) + len(self._constants), center))
            if evolves:
                self._genes += [(gene, role, rule) for gene in found]
            else:
                self._constants += [gene.given for gene in found]
        return votes

    def _center(self, rule: int) -> list[float]:
        return [
            sum(each.peaks[rank] for rank in ranks) / len(ranks) if ranks else (each.low + each.high) / 2
            for each, ranks in zip(self.inputs, self._ranks[rule])
        ]

    def _function(self, output: Partition, label: str | None, center: list[float]) -> list[Gene]:
        given = None if label is None else function_of(output.variable.terms[label])
        value, *slopes = given or [(output.low + output.high) / 2]
        slopes += [0.0] * (len(center) - len(slopes))
        found = [Gene.around(output.low, output.high, value + sum(k * x for k, x in zip(slopes, center)))]
        for each, slope in zip(self.inputs, slopes):
            steepest = self.options.max_slope * (output.high - output.low) / (each.high - each.low)
            found.append(Gene.around(-steepest, steepest, slope))
        return found

    def _blueprint(self, variables: Array, switches: int) -> genes.Blueprint:
        offsets = [gene.low for gene, *_ in self._genes] + self._constants
        scales = [
            1.0 if role >= variation.TERM else gene.high - gene.low if gene.high > gene.low else 0.0
            for gene, role, _ in self._genes
        ]
        named = [
            [first + rank for first, own in zip(self.firsts, ranks) for rank in own] for ranks in self._ranks
        ]
        return genes.Blueprint(
            offsets=np.array(offsets, np.float64),
            scales=np.array(scales, np.float64),
            bits=self.options.bits,
            variables=variables,
            shapes=np.array([shape for each in self.partitions for shape in each.shapes], np.int64),
            corners=np.array([each for p in self.partitions for each in p.corners()], np.float64).ravel(),
            starts=np.cumsum([0, *map(len, named)]),
            named=np.array([term for terms in named for term in terms], np.int64),
            switches=switches,
            quota=self.options.quota,
        )

    def _space(self) -> Space:
        if self.options.bits:
            return Bits(len(self._genes) * self.options.bits)
        runs = itertools.groupby(self._genes, lambda each: each[1] >= variation.TERM)
        parts = [
            Integer(0, [gene.high for gene, *_ in run]) if whole else Real(0, 1, len(list(run)))
            for whole, run in runs
        ]
        return parts[0] if len(parts) == 1 and isinstance(parts[0], Real) else Mixed(*parts)

    # For the search

    def start(self) -> Array:
        """Return the point that is nearest to the given system."""
        scales, bits = self.blueprint.scales.tolist(), self.options.bits
        x = np.array(
            [(gene.given - gene.low) / s if s else 0.0 for (gene, *_), s in zip(self._genes, scales)]
        )
        if not bits:
            return x
        numbers = np.rint(x * (2**bits - 1)).astype(np.int64)
        return (numbers[:, None] >> np.arange(bits)[::-1] & 1).ravel()

    def table(self) -> tuple[float, ...]:
        """Return the settings of `kernels.variation`, less the rate."""
        _, roles, owners = zip(*self._genes)
        places = [sum(ranks) / len(ranks) if ranks else -1 for each in self._ranks for ranks in each]
        return tuple(map(float, (len(self.inputs), len(self.lines), *roles, *owners, *places)))

    def defaults(self) -> list[float]:
        """Return each output's value where no rule fires."""
        given = [(each.variable.default, (each.low + each.high) / 2) for each in self.outputs]
        return [middle if math.isnan(default) else default for default, middle in given]

    # Reading

    def system_of(self, x: Array) -> System:
        room, terms = np.empty(self.room), self.firsts[-1]
        genes.express(self.blueprint, self.space._encode(x, "x")[0], room)
        sizes = np.cumsum([len(self.blueprint.offsets), 4 * terms, terms])
        values, corners, present, active = np.split(for_kernel(room), sizes)
        variables = {
            each.name: each.evolved(corners.reshape(-1, 4)[first:stop], present[first:stop])
            for each, first, stop in zip(self.partitions, self.firsts, self.firsts[1:])
        }
        lines = {i: line._replace(terms=dict(line.terms)) for i, line in enumerate(self.lines) if active[i]}
        for index, (output, default) in enumerate(zip(self.outputs, self.defaults())):
            variable = dataclasses.replace(variables[output.name], default=default)
            if self.options.rules is not None:
                variable = self._conclude(index, variable, values, lines)
            variables[output.name] = variable
        unchanged = self.options.rules is None and active.all()
        return self.system.replace(
            inputs={name: variables[name] for name in self.system.inputs},
            outputs={name: variables[name] for name in self.system.outputs},
            rules=self.system.rules if unchanged else written(self.system, list(lines.values())),
        )

    def _conclude(self, index: int, variable: Variable, values: Floats, lines: dict[int, Any]) -> Variable:
        """Put an output's terms into the lines. A weighted one gets a function for each."""
        output, slopes = self.outputs[index], self.slopes[index]
        functions: dict[str, Linear | Constant] = {}
        for vote in (vote for vote in self.votes[index] if vote.rule in lines):
            value, *coefficients = values[vote.value : vote.value + 1 + slopes].tolist()
            if self.is_weighted(output):
                for coefficient, x in zip(coefficients, vote.center):
                    value -= coefficient * x
                label = f"f{len(functions) + 1}"
                functions[label] = Linear(coefficients, value) if slopes else Constant(value)
            else:
                label = output.labels[int(value)]
            lines[vote.rule].terms[output.name] = label
        return dataclasses.replace(variable, terms=functions) if functions else variable
