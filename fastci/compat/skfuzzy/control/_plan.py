"""A system as it stood at one moment: a list of steps, which run compiled or in NumPy."""

import collections
import heapq
import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastci._core.checks import as_float
from fastci._core.typing import Floats
from fastci.compat.skfuzzy import _kernels
from fastci.compat.skfuzzy.control import _edits
from fastci.compat.skfuzzy.control._outline import Outline, degrees_of, points_of
from fastci.compat.skfuzzy.control.antecedent_consequent import (
    Antecedent,
    Consequent,
    accumulation_max,
    accumulation_mult,
)
from fastci.compat.skfuzzy.control.rule import Rule
from fastci.compat.skfuzzy.control.term import Term, TermAggregate
from fastci.fuzzy._batch import as_batch, check_result
from fastci.fuzzy._kernels import norms, shapes
from fastci.fuzzy._kernels.machine import FIRST_INPUT, pack
from fastci.fuzzy._program import Program

_KNOWN = {
    id(function): norm
    for norm, functions in (
        (norms.t_norm("min"), (np.fmin, np.minimum, min)),
        (norms.t_norm("product"), (np.multiply, operator.mul, accumulation_mult)),
        (norms.aggregation("max"), (np.fmax, np.maximum, max, accumulation_max)),
        (norms.aggregation("sum"), (np.add, operator.add)),
    )
    for function in functions
}
_ON_ARRAYS = {id(min): np.minimum, id(max): np.maximum}
_NOT, _WEIGH = object(), object()
_BLOCK_CELLS = 1 << 21  # Rows times slots that NumPy takes at a time.


def in_order(rules: Sequence[Rule]) -> Iterator[Rule]:
    """Yield the rules as passes over the list would, each taking those whose terms have degrees by then."""
    waiting, lacking, ready = collections.defaultdict(list), [], []
    for index, rule in enumerate(rules):
        needed = {term for term in rule.antecedent_terms if not isinstance(term.parent, Antecedent)}
        lacking.append(len(needed))
        for term in needed:
            waiting[term].append(index)
        if not needed:
            ready.append((0, index))
    while ready:
        sweep, index = heapq.heappop(ready)
        yield rules[index]
        for conclusion in rules[index].consequent:
            for later in waiting.pop(conclusion.term._current(), ()):
                lacking[later] -= 1
                if not lacking[later]:
                    heapq.heappush(ready, (sweep + (later < index), later))
    if waiting:
        raise RuntimeError(
            f"the rules cannot be put in order: {next(iter(waiting))} is in a premise, "
            "but no rule concludes it, or only one in a loop"
        )


class Layout:
    """A system's variables, in the order in which its rules first mention them. Making one watches all.

    `ports` has the inputs by label, with those of `known` that no rule uses now: programs still set them.
    """

    def __init__(self, rules: Sequence[Rule], known: Mapping[Any, Antecedent]) -> None:
        self.edit = _edits.latest[0]
        parts: list[Any] = []
        for rule in rules:
            parts += [rule, rule._aggregation_methods, rule.consequent, *rule.consequent]
            parts += [*rule.antecedent._parts(), *(conclusion.term for conclusion in rule.consequent)]
        self.variables = list({part._variable(): 0 for part in parts if isinstance(part, Term)})
        self.inputs = [variable for variable in self.variables if isinstance(variable, Antecedent)]
        self.outputs = [variable for variable in self.variables if isinstance(variable, Consequent)]
        for variable in self.variables:
            parts += [variable, variable.terms, *variable.terms.values()]
        for part in parts:
            vars(part)["_watched"] = True
        for label, count in collections.Counter(variable.label for variable in self.inputs).most_common(1):
            if count > 1:
                raise ValueError(f"several antecedents have the label {label!r}")
        self.ports: dict[Any, tuple[float, float, list[Any], Antecedent]] = {}
        for variable in dict.fromkeys([*self.inputs, *known.values()]):
            low, high = points_of(variable)[[0, -1]].tolist()
            self.ports.setdefault(variable.label, (low, high, variable._latest, variable))


class _Step(NamedTuple):
    function: Any  # `_NOT`, `_WEIGH`, or a function of two degrees.
    first: int
    second: Any = None  # A slot, or a weight.


class Plan:
    """Copies of a system's sets, and its ordered rules as steps.

    Slots hold the degrees of the input terms, then the steps' results.

    Attributes
    ----------
    edit, copies, views
        Tell whether the system still stands as it did.
    labels, pick
        The inputs' labels, and a function that takes their values from a dictionary as a tuple.
    outlines
        For each output, its `Outline` and the slots of its cuts.
    program, row
        The compiled form and its function for one row; None if only NumPy gives the right answer.
    """

    def __init__(self, rules: Sequence[Rule], layout: Layout) -> None:
        self.edit, self.labels = layout.edit, [variable.label for variable in layout.inputs]
        arrays = [[it.universe, *(term.mf for term in it.terms.values())] for it in layout.variables]
        self.copies, self.views = _edits.snapshot(array for group in arrays for array in group)
        self.pick: Callable[[Any], Any] = lambda given: tuple([given[label] for label in self.labels])
        if len(self.labels) > 1:
            self.pick = operator.itemgetter(*self.labels)
        self._inputs: list[tuple[list[Any], Floats, Floats]] = []
        self._slots: dict[Any, int] = {}  # Of the latest degree of each term.
        for variable in layout.inputs:
            terms, points = list(variable.terms.values()), points_of(variable)
            self._inputs.append(([term.label for term in terms], points, degrees_of(terms, points)))
            self._slots |= {term: slot for slot, term in enumerate(terms, len(self._slots))}
        self._given, self._steps = len(self._slots), list[_Step]()
        self._shown: list[tuple[Any, int]] = []
        self._cuts: list[tuple[Term, Any, int]] = []
        for number, rule in enumerate(rules):
            self._add(rule, first=number == 0)
        self.outlines: dict[Consequent, tuple[Outline, list[int]]] = {}
        for output in layout.outputs:
            if terms := [term for term in output.terms.values() if term in self._slots]:
                self.outlines[output] = Outline(output, terms), [self._slots[term] for term in terms]
        self.names = [output.label for output in self.outlines]
        self.program = self._compile() if self._compiles() else None
        self.row = self.program.row_function() if self.program else None

    def _step(self, *step: Any) -> int:
        self._steps.append(_Step(*step))
        return self._count - 1

    @property
    def _count(self) -> int:
        return self._given + len(self._steps)

    def _add(self, rule: Rule, first: bool) -> None:
        def join(part: TermAggregate, *slots: int) -> int:
            part._agg_methods = rule._aggregation_methods
            return self._step({"and": rule.and_func, "or": rule.or_func, "not": _NOT}[part.kind], *slots)

        firing = rule.antecedent._fold(lambda term: self._slots[term._current()], join)
        self._shown.append(((rule, "aggregate_firing"), firing))
        for conclusion in rule.consequent:
            term = conclusion.term._current()
            slot = self._step(_WEIGH, firing, as_float(conclusion.weight, "a conclusion's weight"))
            self._shown.append(((conclusion, "activation"), slot))
            # Where the first rule concludes a term of an input, that takes the place of the input's degree.
            if term in self._slots and not (first and self._slots[term] < self._given):
                accumulate = getattr(term.parent, "accumulation_method", accumulation_max)
                slot = self._step(accumulate, slot, self._slots[term])
            self._slots[term] = slot
            self._cuts.append((term, rule.label, slot))

    def _compiles(self) -> bool:
        return (
            bool(self.outlines)
            and all(
                function is _NOT or function is _WEIGH or id(function) in _KNOWN
                for function, *_ in self._steps
            )
            and all(np.isfinite(degrees).all() for *_, degrees in self._inputs)
            and all(outline.finite for outline, _ in self.outlines.values())
        )

    def _compile(self) -> Program:
        program = Program([(float(points[0]), float(points[-1])) for _, points, _ in self._inputs])
        registers: list[int] = []
        for source, (labels, points, degrees) in enumerate(self._inputs, FIRST_INPUT):
            first = program.reserve(len(labels), [source])
            arguments = pack(source, first, len(points), len(labels), points.tobytes(), degrees.tobytes())
            program.add(_kernels.fuzzify, [source], arguments, 2e-9 * (len(labels) + math.log2(len(points))))
            registers += range(first, first + len(labels))
        for function, slot, second in self._steps:
            register = registers[slot]
            if function is _NOT:
                register = program.apply([(shapes.complement, b"")], register)
            elif function is not _WEIGH:
                pair = register, registers[second]
                register = program.add(_kernels.pairwise(_KNOWN[id(function)]), pair, pack(*pair))
            elif second != 1:
                register = program.apply([(shapes.scaled, pack(second))], register)
            registers.append(register)
        for outline, slots in self.outlines.values():
            cuts = [registers[slot] for slot in slots]
            scratch = program.reserve(1 + outline.work_size, cuts)
            arguments = pack(scratch, len(cuts), *cuts, outline.code.tobytes())
            program.outputs.append(program.add(_kernels.defuzzify, cuts, arguments, outline.row_seconds))
        return program

    def degrees(self, inputs: Sequence[Any]) -> list[Any]:
        """Return the value of each slot, computed by NumPy and the user's functions."""
        slots: list[Any] = []
        swaps: dict[int, Any] = _ON_ARRAYS if any(map(np.ndim, inputs)) else {}
        for value, (labels, points, degrees) in zip(inputs, self._inputs):
            if isinstance(value, str):
                slots += [int(str(label) == value) for label in labels]
            else:
                slots += [np.interp(value, points, row) for row in degrees]
        for function, first, second in self._steps:
            if function is _NOT:
                slots.append(1.0 - slots[first])
            elif function is _WEIGH:
                slots.append(slots[first] * second)
            else:
                slots.append(swaps.get(id(function), function)(slots[first], slots[second]))
        return slots

    def crisp(self, slots: Sequence[Any]) -> list[Floats]:
        """Return each output's crisp values for the slots."""
        return [outline.crisp([slots[i] for i in cuts]) for outline, cuts in self.outlines.values()]

    def on_arrays(self, inputs: Sequence[Any], shape: tuple[int, ...]) -> Floats:
        """Return the crisp values, of shape (outputs, *shape), for inputs that broadcast to `shape`."""
        if self.program and not any(isinstance(value, str) for value in inputs):
            named = {str(column): value for column, value in enumerate(inputs)}
            results = as_batch(named, list(named)).run(self.program, by_output=True)
        else:
            check_result(len(self.outlines) * math.prod(shape), np.dtype(np.float64))
            results = np.full((len(self.outlines), *shape), np.nan)
        # The program gives NaN where an input is NaN, but `np.fmin` and `np.fmax` pass over that.
        table = results.reshape(len(results), math.prod(shape))
        rows, size = np.flatnonzero(np.isnan(table[:1])), 1 + _BLOCK_CELLS // (1 + self._count)
        for block in (rows[start : start + size] for start in range(0, len(rows), size)):
            cells = np.unravel_index(block, shape)
            part = [np.broadcast_to(value, shape)[cells] if np.ndim(value) else value for value in inputs]
            for column, values in zip(table, self.crisp(self.degrees(part))):
                column[block] = values
        return results

    def state(self, slots: Sequence[Any]) -> dict[Any, Any]:
        """Return what a simulation shows of the slots, by object and attribute."""
        state = {key: slots[slot] for key, slot in self._shown}
        state |= {(term, "membership_value"): slots[slot] for term, slot in self._slots.items()}
        for term, label, slot in self._cuts:
            state.setdefault((term, "cuts"), {})[label] = slots[slot]
        return state
