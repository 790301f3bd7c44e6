"""Fuzzy inference systems."""

import contextlib
import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fastci._core.checks import as_choice, as_floats
from fastci._core.cuda.driver import on_gpu
from fastci._core.stored import storable
from fastci._core.typing import Floats
from fastci.fuzzy._batch import Batch, as_batch
from fastci.fuzzy._blocks import NORM_CHECKS, RuleBlock
from fastci.fuzzy._explanation import Explanation, split_strengths
from fastci.fuzzy._facts import fuzzy_batch, fuzzy_columns
from fastci.fuzzy._frozen import derived
from fastci.fuzzy._function import Function
from fastci.fuzzy._layout import Layout
from fastci.fuzzy._program import Program
from fastci.fuzzy._rulebase import RuleBase
from fastci.fuzzy._rules import Premise, Rule
from fastci.fuzzy._runnable import Runnable
from fastci.fuzzy._settings import Settings, checked_settings, own_settings
from fastci.fuzzy._terms import FuzzySet
from fastci.fuzzy._variable import Output, Variable

Values: TypeAlias = ArrayLike | FuzzySet | Sequence[Any]  # Numbers, for any of which a fuzzy set may stand.


def _holds(variable: Variable) -> bool:
    return isinstance(variable, Output) and variable.hold


def _as_precision(dtype: DTypeLike) -> np.dtype[Any]:
    with contextlib.suppress(TypeError, ValueError):
        if (precision := np.dtype(dtype)) in (np.float32, np.float64):
            return precision
    raise ValueError(f"dtype must be np.float32 or np.float64, got {dtype!r}")


@storable("fuzzy.System")
@dataclass(frozen=True, repr=False)
class System(Runnable):
    """A Mamdani, Takagi-Sugeno or Tsukamoto rule base. It cannot be changed; `replace` makes a new one.

    Parameters
    ----------
    inputs, outputs : mapping of str to Variable
        In the order of the columns. An `Output` may override the settings from `aggregation` on.
    rules : sequence of str or RuleBlock
        Such as "if service is poor or food is not fresh then tip is low with 0.5". A premise may name an
        output's term, and is then as true as the rules that conclude that term.
    conjunction : str or Weber
        A t-norm: "min", "product", "lukasiewicz", "drastic", "einstein", "hamacher" or "nilpotent".
    implication : str or Weber
        A t-norm, of which Łukasiewicz's is here called "bounded_difference". Or a logical implication:
        "lukasiewicz", "goedel", "goguen", "zadeh", "kleene_dienes" or "reichenbach". Rules are then
        constraints, and min joins their sets.
    disjunction, aggregation : str or Weber
        A t-conorm: "max", "algebraic_sum", "bounded_sum", "drastic", "einstein", "hamacher" or "nilpotent".
        The aggregation may also be "sum".
    defuzzifier : str
        For fuzzy sets: "centroid", "bisector", "mean_of_maxima", "smallest_of_maxima", "largest_of_maxima",
        "smallest_magnitude_of_maxima" or "largest_magnitude_of_maxima". For functions, and for monotone sets
        as in Tsukamoto's method: "weighted_average" or "weighted_sum", which count every rule.
    resolution : int or None
        The number of points at which an output's sets are sampled. None is exact for piecewise-linear sets,
        and within 1e-6 of the range for others.
    sampling : {"midpoints", "endpoints", "trapezoid", "left"}
        Where those points lie: in the middles of equal cells, or evenly from end to end, or likewise with the
        two ends at half weight, or at the left ends of equal cells.
    merge_equal : bool
        Whether Takagi-Sugeno rules that conclude the same function are joined by `aggregation`, as in Octave.

    References
    ----------
    Kruse et al., *Computational Intelligence*, section 19.4 and chapter 20.

    Examples
    --------
    >>> from fastci.fuzzy import Triangle
    >>> heat = Variable((0, 30), {"cold": Triangle(0, 0, 30), "warm": Triangle(0, 30, 30)})
    >>> valve = Variable((0, 90), {"shut": Triangle(0, 0, 45), "open": Triangle(45, 90, 90)})
    >>> rules = ["if heat is cold then valve is open", "if heat is warm then valve is shut"]
    >>> system = System({"heat": heat}, {"valve": valve}, rules)
    >>> round(system(0), 9)
    75.0
    >>> system.evaluate([[15], [24]]).round(2)
    array([[45.  ],
           [30.27]])
    """

    _: KW_ONLY
    defuzzifier: str = "centroid"
    sampling: str = "midpoints"
    merge_equal: bool = False

    def __post_init__(self) -> None:
        vars(self).update(checked_settings(self))
        super().__post_init__()
        self._base  # noqa: B018  A fault in a rule is found at once.

    @overload
    def evaluate(
        self, X: Mapping[str, Values], device: str = ..., *, dtype: DTypeLike = ...
    ) -> dict[str, Floats]: ...
    @overload
    def evaluate(self, X: Values, device: str = ..., *, dtype: DTypeLike = ...) -> Floats: ...
    def evaluate(self, X: Any, device: str = "cpu", *, dtype: DTypeLike = np.float64) -> Any:
        """Return the outputs for many rows. A row with a NaN gives NaN.

        Parameters
        ----------
        X : array of shape (rows, inputs), DataFrame, or mapping of str to array
            A DataFrame's columns and a mapping's arrays go by name, and others are ignored. The arrays may
            have any shapes that broadcast; Series among them must have the same index. On the CPU a fuzzy set
            may stand for any number.
        device : {"cpu", "cuda"}
            With "cuda", arrays may also lie on the GPU, and the results then stay there. An output that has
            no closed form needs a `resolution`.
        dtype : numpy.float64 or numpy.float32
            The type of the arithmetic and of the results. Only the GPU takes float32.

        Returns
        -------
        ndarray of shape (rows, outputs), or for a mapping, a dict of each output's array
        """
        gpu = on_gpu(device)
        if dtype is not np.float64 and _as_precision(dtype) != np.float64 and not gpu:
            raise ValueError("dtype=np.float32 needs device='cuda'; the CPU computes in float64")
        if gpu:
            return self._evaluate_on_gpu(X, _as_precision(dtype))
        batch, given = self._batch(X)
        return self._answers(X, batch, self._program_for("answers", given))

    def explain(self, X: Values | Mapping[str, Values]) -> Explanation:
        """Return the strength of each rule and each output term, for the rows that `evaluate` takes."""
        batch, given = self._batch(X)
        out = batch.run(self._program_for("strengths", given))
        return split_strengths(out, len(self._parsed), self.outputs)

    def output_set(self, X: Values | Mapping[str, Values], output: str, y: ArrayLike) -> Floats:
        """Return the degrees at the points `y` of the set that a Mamdani output's rules give together.

        `X` is what `evaluate` takes. The result has the shape (rows, points), or a raster's for `rows`.

        Examples
        --------
        >>> from fastci.fuzzy import Triangle
        >>> v = Variable((0, 4), {"mid": Triangle(0, 2, 4)})
        >>> System({"a": v}, {"b": v}, ["if a is mid then b is mid"]).output_set([[1]], "b", [0.5, 2, 4])
        array([[0.25, 0.5 , 0.  ]])
        """
        if self._settings[as_choice(output, "output", self.outputs)].is_weighted:
            raise ValueError(f"{output!r} is a weighted mean or sum, so it has no set; see explain")
        if not len(points := as_floats(y, "y", ndim=1)):
            raise ValueError("y is empty")
        batch, given = self._batch(X)
        return batch.run(Layout(self._base, given=given).output_set(output, points))

    def replace(self, **changes: Any) -> Self:
        """Return a system that differs in the given arguments of the constructor.

        A new `resolution` also takes the place of the outputs' own, unless new outputs come with it.
        """
        if "resolution" in changes and "outputs" not in changes:
            changes["outputs"] = {
                name: dataclasses.replace(v, resolution=None) if isinstance(v, Output) else v
                for name, v in self.outputs.items()
            }
        return super().replace(**changes)

    def __repr__(self) -> str:
        defuzzifiers = ", ".join(dict.fromkeys(each.defuzzifier for each in self._settings.values()))
        return self._summary(len(self._parsed), defuzzifiers)

    def _checked_call(self, values: tuple[Any, ...]) -> Any:
        if len(values) != len(self.inputs) or not any(isinstance(value, FuzzySet) for value in values):
            return super()._checked_call(values)
        answers = list(self.evaluate(dict(zip(self.inputs, values))).values())
        if answers[0].ndim:
            raise TypeError("each value must be one number or one fuzzy set; evaluate takes arrays")
        return tuple(map(float, answers)) if len(answers) > 1 else float(answers[0])

    def _batch(self, X: Any) -> tuple[Batch, tuple[Premise, ...]]:
        """Return the rows of `X`, and the premises whose truths they give because an input is fuzzy."""
        try:
            return as_batch(X, list(self.inputs)), ()
        except TypeError:
            if (columns := fuzzy_columns(X, list(self.inputs))) is None:
                raise
        return fuzzy_batch(self._base, columns)

    def _evaluate_on_gpu(self, X: Any, dtype: np.dtype[Any]) -> Any:
        from fastci.fuzzy import _cuda

        if dtype not in self._device_programs:
            self._device_programs[dtype] = _cuda.DeviceProgram(self._new_program(on_gpu=True), dtype)
        try:
            return _cuda.evaluate(self._device_programs[dtype], X, list(self.inputs), list(self.outputs))
        except TypeError:
            if fuzzy_columns(X, list(self.inputs)) is None:
                raise
        raise ValueError("fuzzy inputs cannot run on the GPU; pass device='cpu'")

    # From text to programs

    @derived
    def _settings(self) -> dict[str, Settings]:
        own = Settings(**checked_settings(self))
        return {name: own._replace(**own_settings(variable)) for name, variable in self.outputs.items()}

    @derived
    def _base(self) -> RuleBase:
        norms = {name: check(getattr(self, name), name) for name, check in NORM_CHECKS.items()}
        return RuleBase(self.inputs, self.outputs, self._settings, self.rules, norms)

    @property
    def _parsed(self) -> list[Rule]:
        return self._base.rules

    @property
    def _blocks(self) -> list[RuleBlock]:
        return self._base.blocks

    @property
    def _holding(self) -> list[str]:
        return [name for name, variable in self.outputs.items() if _holds(variable)]

    @derived
    def _program(self) -> Program:
        """The program for independent rows."""
        return self._new_program(on_gpu=False)

    @derived
    def _programs(self) -> dict[tuple[str, tuple[Premise, ...]], Program]:
        return {}

    @derived
    def _device_programs(self) -> dict[np.dtype[Any], Any]:
        return {}

    def _program_for(self, purpose: str, given: tuple[Premise, ...]) -> Program:
        """Return the program for a batch's "answers" or "strengths"."""
        if (program := self._programs.get((purpose, given))) is None:
            if purpose == "strengths":
                program = Layout(self._base, given=given).strengths()
            elif given or self._holding:
                program = Layout(self._base, given=given).answers(holds=True)
            else:
                program = self._program
            self._programs[purpose, given] = program
        return program

    def _new_program(self, *, on_gpu: bool) -> Program:
        for name, variable in self.outputs.items() if on_gpu else ():
            holds = _holds(variable)
            if holds or any(isinstance(term, Function) for term in variable.terms.values()):
                reason = "holds its last value" if holds else "has a Function"
                raise ValueError(f"{name!r} {reason}, which cannot run on the GPU; pass device='cpu'")
        return Layout(self._base, on_gpu).answers()
