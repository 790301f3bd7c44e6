"""From a network to the program that propagates evidence through its junction tree."""

import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastci._core.errors import LimitError
from fastci._core.memory import check_memory
from fastci._core.progress import Progress
from fastci._core.typing import Floats, Ints
from fastci.bayes._tree import entries, layout
from fastci.bayes._tree.factors import Factors
from fastci.bayes._tree.layout import Program
from fastci.bayes._tree.plan import Step, Table, make_plan
from fastci.bayes._tree.scaling import scale_program
from fastci.bayes._triangulation import elimination_order

MAX_CELLS = 2**32 - 4  # Links are 32 bits wide.
MAX_SLICED = 2**31 - 1  # So are the places of slices, with a sign.
SMALL_TABLE = 128  # A step with no larger product of tables is laid out once for both scans.
_ONE, _multiply = np.ones(1), functools.partial(np.multiply, order="C")
_WHAT = "the junction tree"
_SIMPLIFY = "use a network with fewer arcs or states, or the methods of fastci.bayes.approximate"


def build_program(factors: Factors, max_bytes: int) -> Program:
    """Triangulate and lay out the product of `factors`, unless that could take more than `max_bytes`."""
    return checked_builder(factors, max_bytes, _SIMPLIFY).run()


def checked_builder(factors: Factors, max_bytes: int, remedy: str) -> "Builder":
    """Return the builder for the best triangulation found, or raise if its program could be too large."""
    if (order := elimination_order(factors.scopes(), factors.sizes)) is None:
        raise LimitError(f"{_WHAT} needs more than an exabyte, above any max_bytes; {remedy}")
    builder = Builder(factors, order)
    check_memory(builder.most_bytes(), _WHAT, f"raise max_bytes, or {remedy}", max_bytes)
    if (cells := builder.largest_link()) > MAX_CELLS:
        raise LimitError(
            f"{_WHAT} has {cells:,} cells in its messages, above the limit of {MAX_CELLS:,}; {remedy}"
        )
    return builder


class _Run(NamedTuple):
    """Some consecutive cells that a step writes, and where their entries start."""

    output: int
    outputs: int
    link: int
    weight: int


def _pieces(arity: int, inputs: range, runs: list[_Run], parent: int, number: int) -> list[tuple[int, ...]]:
    """Return the rows of `steps` for one step, the first of which will have that `number`."""
    parts = [inputs[start : start + layout.PIECE] for start in range(0, len(inputs), layout.PIECE)]
    runs = [runs[0]._replace(outputs=0)] * (len(parts) - 1) + runs
    parts += [range(0)] * (len(runs) - len(parts))
    parents = [parent, *range(number, number + len(runs) - 1)]
    return [
        (arity, run.output, run.outputs, part.start, len(part), run.link, run.weight, above)
        for run, part, above in zip(runs, parts, parents)
    ]


class Builder:
    """Plans the elimination of `factors` in `order`, which tells the program's size, and then builds it."""

    def __init__(self, factors: Factors, order: Sequence[int]) -> None:
        self._factors = factors
        self._plan = plan = make_plan(factors.tables, factors.slices, factors.sizes, order)
        self._variables, self._leaves = len(plan.sizes), len(plan.sizes) + len(plan.slices)
        self._cells = [plan.size(axes) for axes in plan.axes]  # All these counts include the zeros.
        outputs = self._cells[self._leaves :]
        self._entries = [cells * plan.size(step.summed) for step, cells in zip(plan.steps, outputs)]
        self._links = sum(outputs) + sum(n * len(step.inputs) for step, n in zip(plan.steps, self._entries))
        self._starts = list(itertools.accumulate(self._cells, initial=1))  # In `_marks`.
        self._marks = np.empty(0, np.uint32)
        self._laid_out: dict[int, tuple[Ints, Ints, Floats]] = {}

    def counts(self) -> tuple[int, int]:
        """Return the number of steps, and that of entries if no table had a zero."""
        return len(self._entries), sum(self._entries)

    def visits(self) -> int:
        """Return the entries and cells of one pass, if no table had a zero."""
        return sum(self._entries) + sum(self._cells)

    def largest_link(self) -> int:
        """Return a bound on a cell's place, and on its number of entries."""
        return max(sum(self._cells), *(self._plan.size(step.summed) for step in self._plan.steps))

    def most_bytes(self) -> int:
        """Return the memory to build the program or to answer one case, if no table had a zero."""
        steps = self._plan.steps
        largest_table = max(
            self._plan.size({v for table in step.tables for v in table.axes}) for step in steps
        )
        lag = max(sum(self._cells[message] for message in step.inputs) for step in steps)
        building = 4 * sum(self._cells) + 16 * largest_table
        answering = 16 * (sum(self._cells) + lag + self._variables + 4)  # A wide number has 16 bytes.
        pieces = len(steps) + (2 * sum(self._entries) + sum(self._cells)) // layout.PIECE
        rows = 8 * len(layout.STEP_COLUMNS) * pieces + 8 * len(layout.VARIABLE_COLUMNS) * self._variables
        weights = (8 if self._factors.is_bayesian else 16) * sum(self._entries)
        sliced = sum(
            16 * each.values.size + 8 * len(layout.SLICE_COLUMNS) * len(each.observed)
            for each in self._plan.slices
        )
        return 4 * self._links + weights + rows + sliced + max(building, answering)

    def run(self) -> Program:
        self._progress, self._scanned = Progress("junction tree", 2 * sum(self._entries)), 0
        self._marks = np.zeros(self._starts[-1], np.uint32)
        self._marks[: self._starts[self._variables]] = entries.POSSIBLE
        for message, each in enumerate(self._plan.slices, self._variables):
            self._marks_of(message)[:] = each.values.any(axis=tuple(range(len(each.observed)))).ravel()
        with self._progress:
            for number in range(len(self._plan.steps)):
                self._scan(number, np.empty(0, np.uint32), np.empty(0))
            program = self._list_entries() if self._marks[-1] else None
        self._marks = np.empty(0, np.uint32)
        if program is None:
            return _impossible(self._plan.sizes)
        return program if self._factors.is_bayesian else scale_program(program)

    def _list_entries(self) -> Program:
        # Pages that the zeros leave unwritten are never given memory.
        links, weights = np.empty(self._links, np.uint32), np.empty(sum(self._entries))
        steps: list[tuple[int, ...]] = []
        variables = np.zeros((self._variables, len(layout.VARIABLE_COLUMNS)), np.int64)
        variables[:, layout.STATES] = self._plan.sizes
        link, weight, cell, lag = 0, 0, layout.TOTAL + 1, layout.TOTAL + 1
        waiting = [(len(self._plan.steps) - 1, layout.TOTAL, 0)]
        while waiting:  # Depth first, so that a message is read while it is still in the cache.
            number, output, parent = waiting.pop()
            inputs, runs, starts = self._plan.steps[number].inputs, [], [cell]
            for outputs, new_links, new_weights in self._scan(number, links[link:], weights[weight:]):
                runs.append(_Run(output, outputs, link, weight))
                output, link, weight = output + outputs, link + new_links, weight + new_weights
            for message in inputs:
                cell = entries.number_cells(self._marks_of(message), cell, message < self._variables)
                starts.append(cell)
            for start, stop in itertools.pairwise([*(run.link for run in runs), link]):
                entries.renumber_links(links[start:stop], len(inputs), self._marks)
            steps += _pieces(len(inputs), range(starts[0], cell), runs, parent, len(steps))
            for message, (start, stop) in zip(inputs, itertools.pairwise(starts)):
                if message < self._variables:
                    variables[message] = start, stop - start, len(steps) - 1
                elif message >= self._leaves:
                    waiting.append((message - self._leaves, start, len(steps) - 1))
            lag = max(lag, cell - starts[0])
        links.resize(link, refcheck=False)
        weights.resize(weight, refcheck=False)
        rows = np.array(steps, np.int64)
        return Program(rows, variables, links, weights, *self._list_slices(), cell, lag, weights)

    def _list_slices(self) -> tuple[Ints, Floats]:
        """Return a program's `slices` and `sliced`, with only the cells that some entry uses."""
        parts: list[Floats] = [np.empty(0)]
        rows, start = [], 0
        for message, (observed, _, values) in enumerate(self._plan.slices, self._variables):
            marks = self._marks_of(message)
            used = marks.nonzero()[0]
            parts.append(values.reshape(-1, len(marks)).take(used, axis=1).ravel())
            stride = len(used)
            for variable in observed[:0:-1]:
                rows.append((variable, stride, 0, 0, 0))
                stride *= self._plan.sizes[variable]
            rows.append((observed[0], stride, start, int(marks[used[0]]), len(used)))
            start += len(parts[-1])
        return np.array(rows, np.int64).reshape(-1, len(layout.SLICE_COLUMNS)), np.concatenate(parts)

    def _marks_of(self, message: int) -> Ints:
        return self._marks[self._starts[message] : self._starts[message + 1]]

    def _scan(self, number: int, links: Ints, weights: Floats) -> list[tuple[int, int, int]]:
        """Run `scan_step` on a piece at a time, and return the cells, links and weights listed in each."""
        step, message = self._plan.steps[number], self._leaves + number
        laid_out = self._laid_out.pop(number, None) or self._lay_out(
            step, self._plan.axes[message] + step.summed
        )
        shape, strides, table = laid_out
        if not len(links) and len(table) <= SMALL_TABLE:
            self._laid_out[number] = laid_out
        arguments = shape, strides, len(shape) - len(step.summed), table, self._marks, len(step.inputs)
        output, run, counts = self._marks_of(message), self._plan.size(step.summed), []
        for first in range(0, len(output), length := max(1, layout.PIECE // run)):
            marks = output[first : first + length]
            new_links, new_weights = entries.scan_step(*arguments, first, marks, links, weights)
            links, weights = links[new_links:], weights[new_weights:]
            self._scanned += len(marks) * run
            self._progress.reach(self._scanned)
            if new_links:
                counts.append((new_links - len(step.inputs) * new_weights, new_links, new_weights))
        return counts

    def _lay_out(self, step: Step, axes: tuple[int, ...]) -> tuple[Ints, Ints, Floats]:
        """Return the shape, the strides and the table that `scan_step` takes."""
        plan = self._plan
        table_axes, table = self._multiply_tables(step, axes)
        strides = np.zeros((len(axes) + 1, entries.COLUMNS), np.int64)
        columns = {column: plan.axes[source] for column, source in enumerate(step.inputs)}
        for column, own_axes in (columns | {entries.TABLE: table_axes}).items():
            stride = 1
            for variable in reversed(own_axes):
                strides[axes.index(variable), column] = stride
                stride *= plan.sizes[variable]
        strides[-1, : len(step.inputs)] = [self._starts[source] for source in step.inputs]
        return np.array([plan.sizes[variable] for variable in axes], np.int64), strides, table

    def _multiply_tables(self, step: Step, axes: tuple[int, ...]) -> tuple[tuple[int, ...], Floats]:
        """Return the variables of the step's tables in the order of `axes`, and their product, flat."""
        used = {variable for table in step.tables for variable in table.axes}
        union = tuple(filter(used.__contains__, axes))

        def spread(table: Table) -> Floats:
            values = table.values.transpose([table.axes.index(v) for v in union if v in table.axes])
            return values.reshape([self._plan.sizes[v] if v in table.axes else 1 for v in union])

        return union, functools.reduce(_multiply, map(spread, step.tables), _ONE).ravel()


def _impossible(sizes: Sequence[int]) -> Program:
    """Return the program of a product that is 0 everywhere."""
    ones = [Table((variable,), np.ones(size), 0.0) for variable, size in enumerate(sizes) if size > 1]
    program = Builder(Factors(sizes, [*ones, Table((), np.ones(()), 0.0)], [], True), range(len(sizes))).run()
    program.weights[:] = 0
    return program
