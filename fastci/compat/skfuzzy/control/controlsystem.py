"""Running a control system."""

import collections
import contextlib
import math
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fastci._core.checks import as_numbers
from fastci.compat.skfuzzy._shared import ParameterError
from fastci.compat.skfuzzy.control._crisp import CrispValueCalculator, settled
from fastci.compat.skfuzzy.control._edits import latest
from fastci.compat.skfuzzy.control._outline import points_of
from fastci.compat.skfuzzy.control._plan import Plan
from fastci.compat.skfuzzy.control._report import report
from fastci.compat.skfuzzy.control._system import ControlSystem, RuleOrderGenerator
from fastci.compat.skfuzzy.control.antecedent_consequent import Antecedent, Consequent, accumulation_max
from fastci.compat.skfuzzy.control.exceptions import EmptyMembershipError, NoTermMembershipsError
from fastci.compat.skfuzzy.control.fuzzyvariable import FuzzyVariable
from fastci.compat.skfuzzy.control.rule import Rule
from fastci.compat.skfuzzy.control.term import Term, TermAggregate, WeightedTerm

__all__ = [
    "Antecedent",
    "Consequent",
    "ControlSystem",
    "ControlSystemSimulation",
    "CrispValueCalculator",
    "FuzzyVariable",
    "Rule",
    "RuleOrderGenerator",
    "Term",
    "TermAggregate",
    "WeightedTerm",
]

_NUMBERS = frozenset([float, int, np.float64, np.int64, np.int32])
_float64 = np.float64


class _Inputs:
    """Takes a simulation's inputs by label: numbers, arrays, terms or terms' labels."""

    def __init__(self, simulation: "ControlSystemSimulation") -> None:
        self.sim = simulation
        self._clear()

    def _clear(self) -> None:
        self._given: dict[Any, Any] = {}
        self._special: set[Any] = set()  # The labels of what is not one number: arrays, terms and NaN.
        self._run: Any = None  # The state for these inputs, or a tuple from which it can be worked out.

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_run": None if self._special else self.sim._state()}

    def __setitem__(self, key: Any, value: Any) -> None:
        layout = self.sim.ctrl._layout
        if layout is None or layout.edit is not latest[0]:
            layout = self.sim.ctrl._current_layout()
        try:
            low, high, current, variable = layout.ports[key]
        except KeyError:
            raise ValueError(f"the system has no input {key!r}; it has {list(layout.ports)}") from None
        if type(value) not in _NUMBERS or not low <= value <= high:
            value = self._checked(variable, value)
        elif self._special:
            self._special.discard(key)
        self._given[key] = current[0] = value
        self._run = None

    def _checked(self, variable: Antecedent, value: Any) -> Any:
        label = variable.label
        if isinstance(value, Term | str):
            name = str(value.label) if isinstance(value, Term) else value
            if name not in (names := [str(term.label) for term in variable.terms.values()]):
                message = f"the input {label!r} has no term {name!r}, so its degrees are 0; it has {names}"
                warnings.warn(message, stacklevel=3)
            self._special.add(label)
            return name
        if value is None:
            raise TypeError(f"the input {label!r} must be a number, an array or a term, got None")
        array, (low, high) = as_numbers(value, f"the input {label!r}"), points_of(variable)[[0, -1]]
        if not array.size:
            raise ValueError(f"the input {label!r} is empty")
        if np.fmin.reduce(array, None) < low or np.fmax.reduce(array, None) > high:
            if not self.sim.clip_to_bounds:
                raise IndexError(f"the input {label!r} must lie from {low:g} to {high:g}")
            array = array.clip(np.min(variable.universe), np.max(variable.universe))
        if array.ndim or np.isnan(array):
            self._special.add(label)
        else:
            self._special.discard(label)
        return array[()] if not array.ndim else array

    def _borrowing(self) -> list[Any]:
        """Return the values of all inputs, and warn if some were given to other simulations only."""
        values = self._get_inputs()
        borrowed = [label for label in values if label not in self._given]
        if borrowed and all(value is not None for value in values.values()):
            message = (
                f"this simulation has no value for {borrowed}, so it takes the last that another was given"
            )
            warnings.warn(message, stacklevel=3)
        return list(values.values())

    def _withdraw(self) -> None:
        """Leave no value on the variables for another simulation to take."""
        for _, _, current, _ in self.sim.ctrl._current_layout().ports.values():
            current[0] = None

    def _get_inputs(self) -> dict[Any, Any]:
        return collections.OrderedDict((it.label, it.input[self.sim]) for it in self.sim.ctrl.antecedents)

    def __repr__(self) -> str:
        return "".join(f"{label} : {value}\n" for label, value in self._get_inputs().items())


class ControlSystemSimulation:
    """Computes a system's outputs: set `input[label]`, call `compute()`, and read `output[label]`.

    Inputs may be arrays that broadcast, and then the outputs have that shape. An input that this simulation
    has not been given takes the last value that its variable got from any other, with a warning.

    Parameters
    ----------
    control_system
        The rules. They are kept as `ctrl`.
    clip_to_bounds
        Whether an input outside its universe is clipped; if not, setting it raises `IndexError`.
    cache
        Whether other simulations may still take this one's inputs after `compute`. Outputs are never cached.
    flush_after_run
        Has no effect, since only the last call is remembered.
    lenient
        Whether an output whose set is empty is left out, or is NaN in an array; if not, `compute` raises.
    """

    _stepwise = False  # Whether a subclass has its own way for a stage of `compute`.

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        stages = "compute_rule", "defuzz_consequents"
        cls._stepwise = any(getattr(cls, it) is not getattr(ControlSystemSimulation, it) for it in stages)

    def __init__(
        self,
        control_system: ControlSystem,
        clip_to_bounds: bool = True,
        cache: bool = True,
        flush_after_run: int = 1000,
        lenient: bool = True,
    ) -> None:
        if not isinstance(control_system, ControlSystem):
            raise ParameterError(f"control_system must be a ControlSystem, got {control_system!r}")
        self.ctrl = control_system
        self.clip_to_bounds, self.cache, self.lenient = clip_to_bounds, cache, lenient
        self.input = _Inputs(self)
        self.output: dict[Any, Any] = collections.OrderedDict()

    def __repr__(self) -> str:
        return f"<ControlSystemSimulation of {self.ctrl!r}>"

    @property
    def unique_id(self) -> str:
        """A text that stands for the system and the inputs."""
        return f"{id(self.ctrl)}{hash(repr(self.input))}"

    def _get_inputs(self) -> dict[Any, Any]:
        return self.input._get_inputs()

    def inputs(self, input_dict: Mapping[Any, Any]) -> None:
        """Set several inputs."""
        for label, value in input_dict.items():
            self.input[label] = value

    def compute(self) -> None:
        """Replace `output` with the crisp values for the present inputs, rules and terms."""
        plan, inputs = self.ctrl._plan, self.input
        if plan is None or plan.edit is not latest[0] or plan.copies != plan.views:
            plan = self.ctrl._new_plan()
        try:
            values = plan.pick(inputs._given)
        except KeyError:
            return self._compute_special(plan, inputs._borrowing())
        if not (plan.row is None or inputs._special or self._stepwise):
            if self.cache is False:
                inputs._withdraw()
            result = plan.row(values)
            if type(result) is float:
                if result - result == 0:
                    self.output = {plan.names[0]: _float64(result)}
                    inputs._run = plan, values, None, (result,)
                    return
                result = (result,)
            elif math.isfinite(sum(result)):
                self.output = dict(zip(plan.names, map(_float64, result)))
                inputs._run = plan, values, None, result
                return
            self._finish(plan, values, None, result)
        else:
            self._compute_special(plan, values)

    def _compute_special(self, plan: Plan, values: Sequence[Any]) -> None:
        self.input._run, self.output = None, {}
        if missing := [label for label, value in zip(plan.labels, values) if value is None]:
            raise ValueError(f"all antecedents need a value, but the input {missing[0]!r} has none")
        try:
            shape = np.broadcast_shapes(*map(np.shape, values))
        except ValueError:
            shapes = {label: np.shape(value) for label, value in zip(plan.labels, values)}
            raise ValueError(f"the inputs must broadcast to one shape, got {shapes}") from None
        if shape or self.cache is False:
            self.input._withdraw()
        if self._stepwise:
            for variable, value in zip(self.ctrl.antecedents, values):
                CrispValueCalculator(variable, self).fuzz(value)
            for rule in self.ctrl.rules:
                self.compute_rule(rule)
            self.output = self.defuzz_consequents()
        elif shape:
            # The copies keep the state right if the user fills the arrays anew.
            values = [np.array(value) if np.ndim(value) else value for value in values]
            self._finish(plan, values, None, plan.on_arrays(values, shape))
        else:
            self._finish(plan, values, slots := plan.degrees(values), plan.crisp(slots))

    def _finish(self, plan: Plan, values: Sequence[Any], slots: list[Any] | None, results: Any) -> None:
        crisp: list[Any] = [None] * len(results)
        self.input._run, self.output = (plan, values, slots, crisp), {}
        for index, (variable, result) in enumerate(zip(plan.outlines, results)):
            try:
                crisp[index] = settled(variable, np.asarray(result), self.lenient)
                self.output[variable.label] = crisp[index]
            except EmptyMembershipError:
                if not self.lenient:
                    raise

    def _state(self) -> dict[Any, Any]:
        """Return the degrees and outputs by object and attribute, which are worked out on first use."""
        run = self.input._run
        if run is None:
            run = {}
        elif isinstance(run, tuple):
            plan, values, slots, crisp = run
            run = plan.state(plan.degrees(values) if slots is None else slots)
            for variable, value in zip(plan.outlines, crisp):
                run[variable, "output"] = _float64(value) if type(value) is float else value
        self.input._run = run
        return run

    def compute_rule(self, rule: Rule) -> None:
        """Fire one rule on the terms' present degrees, and add its activations to those that it concludes."""
        if isinstance(rule.antecedent, TermAggregate):
            rule.antecedent.agg_methods = rule._aggregation_methods
        premise = rule.antecedent._current() if isinstance(rule.antecedent, Term) else rule.antecedent
        if (firing := premise.membership_value[self]) is None:
            raise ValueError(f"a term in {premise} has no degree yet")
        rule.aggregate_firing[self] = firing
        for conclusion in rule.consequent:
            term = conclusion.term._current()
            conclusion.activation[self] = cut = firing * conclusion.weight
            if (before := term.membership_value[self]) is not None:
                cut = getattr(term.parent, "accumulation_method", accumulation_max)(cut, before)
            term.membership_value[self] = term.cuts[self][rule.label] = cut

    def defuzz_consequents(self) -> dict[Any, Any]:
        """Return the outputs by label, for the terms' present cuts."""
        outputs = {}
        for variable in self.ctrl.consequents:
            with contextlib.suppress(*(EmptyMembershipError, NoTermMembershipsError) * bool(self.lenient)):
                value = CrispValueCalculator(variable, self).defuzz()
                outputs[variable.label] = variable.output[self] = value
        return outputs

    def reset(self) -> None:
        """Forget the inputs and all degrees. `output` stays until the next `compute`."""
        self.input._clear()
        self.input._withdraw()

    def print_state(self) -> None:
        """Print each input's degrees, each rule's strength and each output's cuts."""
        if not any(key[1] == "aggregate_firing" for key in self._state() if isinstance(key, tuple)):
            raise ValueError("there is no state to print: call compute() after setting the inputs")
        print(*report(self), sep="\n")
