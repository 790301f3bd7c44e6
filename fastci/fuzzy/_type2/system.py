"""Inference with interval type-2 sets."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

from numpy.typing import ArrayLike

from fastci._core.checks import as_choice, as_int
from fastci._core.stored import storable
from fastci.fuzzy._batch import as_batch
from fastci.fuzzy._cells import check_samples
from fastci.fuzzy._explanation import Explanation, split_strengths
from fastci.fuzzy._frozen import derived
from fastci.fuzzy._norms import as_aggregation, as_patch, as_t_conorm, as_t_norm
from fastci.fuzzy._program import Program
from fastci.fuzzy._rules import Parser, Rule
from fastci.fuzzy._runnable import Runnable
from fastci.fuzzy._terms import Constant, FuzzySet, Linear
from fastci.fuzzy._type2.layout import LOWER, UPPER, Layout, bounds_of, has_area
from fastci.fuzzy._variable import Output, Variable


@storable("fuzzy.Type2System")
@dataclass(frozen=True, repr=False)
class Type2System(Runnable):
    """A rule base whose terms may be `generalized.IntervalValued`, so that each output is an interval.

    It is called, evaluated and exported as a `System` is, and then answers with the interval's middle.

    Parameters
    ----------
    inputs, outputs : mapping of str to Variable
        An output's terms may also be `Constant`, `Linear` or `Singleton`.
    rules : sequence of str
        As for a `System`, with premises about inputs alone.
    conjunction, disjunction, implication, aggregation : str or Weber
        As for a `System`, with a t-norm as the implication. "center_of_sets" uses only the first two.
    reduction : {"center_of_sets", "centroid", "nie_tan"}
        "center_of_sets" gives the range of the mean of the conclusions' centroids, with each rule's strength
        anywhere in its interval. "centroid" gives the range of the aggregated set's centroid. "nie_tan" gives
        one number: the centroid of the set halfway between the bounds, or the mean by the middle strengths.
    resolution : int or None
        The number of equal cells in whose middles an output's sets are sampled. None is 200, or for
        "center_of_sets", which samples only once, 65,536.

    References
    ----------
    Karnik and Mendel, "Centroid of a type-2 fuzzy set", *Information Sciences* 132, 2001.

    Examples
    --------
    >>> from fastci.fuzzy import Triangle
    >>> from fastci.fuzzy.generalized import IntervalValued
    >>> cold = IntervalValued(Triangle(0, 0, 20), Triangle(0, 0, 30))
    >>> heat = Variable((0, 30), {"cold": cold, "warm": ~cold})
    >>> valve = Variable((0, 90), {"shut": Constant(0), "open": Constant(80)})
    >>> rules = ["if heat is cold then valve is open", "if heat is warm then valve is shut"]
    >>> system = Type2System({"heat": heat}, {"valve": valve}, rules)
    >>> system.intervals([[15]])
    array([[[20., 40.]]])
    >>> system(15)
    30.0
    """

    _: KW_ONLY
    reduction: str = "center_of_sets"

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self).update(
            conjunction=as_t_norm(self.conjunction, "conjunction"),
            disjunction=as_t_conorm(self.disjunction, "disjunction"),
            implication=as_patch(self.implication, "implication"),
            aggregation=as_aggregation(self.aggregation, "aggregation"),
            reduction=as_choice(self.reduction, "reduction", ("center_of_sets", "centroid", "nie_tan")),
            resolution=None if self.resolution is None else as_int(self.resolution, "resolution", 2),
        )
        for name, variable in [*self.inputs.items(), *self.outputs.items()]:
            self._check_variable(name, variable)
        self._program  # noqa: B018  A fault in a rule or a set is found at once.

    def evaluate(self, X: ArrayLike | Mapping[str, ArrayLike]) -> Any:
        """Return the middles of the outputs' intervals, for rows or rasters as in `System.evaluate`."""
        return self._answers(X, as_batch(X, list(self.inputs)), self._program)

    def intervals(self, X: ArrayLike | Mapping[str, ArrayLike]) -> Any:
        """Return what `evaluate` does, with one more axis for each interval's two ends."""
        ends = as_batch(X, list(self.inputs)).run(self._interval_program)
        ends = ends.reshape(*ends.shape[:-1], -1, 2)
        return (
            {name: ends[..., i, :] for i, name in enumerate(self.outputs)} if isinstance(X, Mapping) else ends
        )

    def explain(self, X: ArrayLike | Mapping[str, ArrayLike]) -> tuple[Explanation, Explanation]:
        """Return the least and the greatest strengths of the rules and the outputs' terms."""
        batch = as_batch(X, list(self.inputs))
        lower, upper = (
            split_strengths(batch.run(program), len(self.rules), self.outputs)
            for program in self._strength_programs
        )
        return lower, upper

    def __repr__(self) -> str:
        return self._summary(len(self.rules), self.reduction)

    def _check_variable(self, name: str, variable: Variable) -> None:
        if isinstance(variable, Output):
            raise TypeError(
                f"{name!r} is an Output, whose settings a Type2System does not take; use a Variable"
            )
        check_samples(self.resolution or 0, name, "lower the resolution")
        for label, term in variable.terms.items():
            is_function = name in self.outputs and isinstance(term, Constant | Linear)
            if not (is_function or isinstance(bounds_of(term)[UPPER], FuzzySet)):
                fault = "must be a set on the real line, or in an output a Constant or a Linear"
            elif isinstance(term, Linear) and len(term.coefficients) != len(self.inputs):
                fault = f"has {len(term.coefficients)} coefficients for {len(self.inputs)} inputs"
            elif name in self.outputs and self.reduction == "centroid" and not has_area(term):
                fault = 'has no area, so it needs reduction="center_of_sets" or "nie_tan"'
            else:
                continue
            raise ValueError(f"the term {label!r} of {name!r} {fault}")

    @derived
    def _parsed(self) -> list[Rule]:
        parser, rules = Parser(self.inputs, self.outputs), []
        for index, text in enumerate(self.rules):
            if not isinstance(text, str):
                raise TypeError(f"rules[{index}] must be a string, got {text!r:.80}")
            try:
                rules.append(parser.parse(text))
                for name, label, hedges, _ in rules[-1].conclusions:
                    if hedges and not has_area(self.outputs[name].terms[label]):
                        raise ValueError(
                            "a function takes no hedge; one before the output acts on the strength"
                        )
            except ValueError as error:
                raise type(error)(f"rules[{index}], {text[:200]!r}: {error}") from None
        return rules

    @derived
    def _program(self) -> Program:
        return Layout(self, self._parsed).answers()

    @derived
    def _interval_program(self) -> Program:
        return Layout(self, self._parsed).intervals()

    @derived
    def _strength_programs(self) -> list[Program]:
        return [Layout(self, self._parsed).strengths(side) for side in (LOWER, UPPER)]
