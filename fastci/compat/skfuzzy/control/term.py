"""Terms, and the expressions that rules make of them."""

import numbers
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np

from fastci._core.errors import LimitError
from fastci.compat.skfuzzy._shared import ParameterError
from fastci.compat.skfuzzy.control._edits import Watched
from fastci.compat.skfuzzy.control.state import StatefulProperty

__all__ = ["FuzzyAggregationMethods", "Term", "TermAggregate", "TermPrimitive", "WeightedTerm"]

MAX_PARTS = 1_000_000

Connective: TypeAlias = Callable[[Any, Any], Any]


def name_of(function: Any) -> str:
    """Return a function's name, for display."""
    return getattr(function, "__name__", None) or repr(function)


class TermPrimitive(Watched):
    """A term or an expression. `&`, `|` and `~` make larger ones."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"

    def __and__(self, other: "TermPrimitive") -> "TermAggregate":
        return TermAggregate(self, other, "and")

    def __or__(self, other: "TermPrimitive") -> "TermAggregate":
        return TermAggregate(self, other, "or")

    def __invert__(self) -> "TermAggregate":
        return TermAggregate(self, None, "not")

    def _parts(self) -> Iterator[Any]:
        """Yield all terms and expressions within, left to right, each after its operands."""
        pending: list[Any] = [self]
        found = []
        while pending:
            found.append(part := pending.pop())
            if len(found) > MAX_PARTS:
                raise LimitError(
                    f"a premise holds itself, or has more parts than the limit of {MAX_PARTS:,}; "
                    "split it into several rules"
                )
            if isinstance(part, TermAggregate):
                pending += [part.term1] if part.kind == "not" else [part.term1, part.term2]
        return reversed(found)

    def _fold(self, leaf: Callable[["Term"], Any], join: Callable[..., Any]) -> Any:
        """Evaluate without recursion, by `leaf(term)` and `join(expression, *operands)`."""
        stack = []
        for part in self._parts():
            if isinstance(part, Term):
                stack.append(leaf(part))
            else:
                count = 1 if part.kind == "not" else 2
                stack[-count:] = [join(part, *stack[-count:])]
        return stack[0]


class Term(TermPrimitive):
    """A named fuzzy set, whose degrees `mf` belong to the points of its `parent` variable's universe.

    `term % weight` is a weighted conclusion. `membership_value[simulation]` is its degree or its cut.
    """

    membership_value = StatefulProperty()
    cuts = StatefulProperty({})

    def __init__(self, label: Any, membership_function: Any) -> None:
        self.label, self.mf = label, membership_function
        self.parent: Any = None

    @property
    def full_label(self) -> str:
        """The variable's label, with the term's in brackets."""
        return f"{self._variable().label}[{self.label}]"

    def view(self, *args: Any, **kwargs: Any) -> None:
        """Show the variable, with this term in bold."""
        from fastci.compat.skfuzzy.control.visualization import FuzzyVariableVisualizer, show

        show(*FuzzyVariableVisualizer(self).view(*args, **kwargs))

    def __repr__(self) -> str:
        return f"[{self.label}]" if self.parent is None else self.full_label

    def __mod__(self, other: float) -> "WeightedTerm":
        if not isinstance(other, numbers.Real):
            raise ParameterError(f"a weight must be a number, got {other!r}")
        return WeightedTerm(self, float(other))

    def _variable(self) -> Any:
        if self.parent is None:
            raise ValueError(f"the term {self.label!r} belongs to no variable")
        return self.parent

    def _current(self) -> "Term":
        """Return this term, or the one that has taken its place in the variable."""
        terms = self._variable().terms
        if self.label in terms:
            return terms[self.label]
        if self not in terms.values():
            raise ValueError(f"a rule uses {self.full_label}, which has been removed")
        return self


class WeightedTerm(Watched):
    """A rule's conclusion. `activation[simulation]` is the rule's strength times `weight`."""

    activation = StatefulProperty()

    def __init__(self, term: Term, weight: float = 1.0) -> None:
        if not isinstance(term, Term):
            raise ParameterError(f"term must be a Term, got {term!r}")
        self.term, self.weight = term, weight

    def __repr__(self) -> str:
        return repr(self.term) + ("" if self.weight == 1 else f"@{self.weight:.2f}%")


class FuzzyAggregationMethods(Watched):
    """The functions that stand for AND and OR."""

    def __init__(self, and_func: Connective = np.fmin, or_func: Connective = np.fmax) -> None:
        self.and_func, self.or_func = and_func, or_func

    def __repr__(self) -> str:
        return f"FuzzyAggregationMethods({name_of(self.and_func)}, {name_of(self.or_func)})"

    def _join(self, expression: "TermAggregate", *operands: Any) -> Any:
        if expression.kind == "not":
            return 1.0 - operands[0]
        return (self.and_func if expression.kind == "and" else self.or_func)(*operands)


class TermAggregate(TermPrimitive):
    """An expression, whose `kind` is "and", "or" or "not". `membership_value[simulation]` is its truth."""

    def __init__(self, term1: TermPrimitive, term2: TermPrimitive | None, kind: str) -> None:
        if kind not in ("and", "or", "not"):
            raise ValueError(f"kind must be 'and', 'or' or 'not', got {kind!r}")
        if kind == "not" and term2 is not None:
            raise ParameterError("'not' takes one operand, so term2 must be None")
        for operand in (term1,) if kind == "not" else (term1, term2):
            if not isinstance(operand, TermPrimitive):
                raise ParameterError(f"{kind!r} joins terms of fuzzy variables, got {operand!r}")
        self.term1, self.term2, self.kind = term1, term2, kind
        self._agg_methods = FuzzyAggregationMethods()

    @property
    def membership_value(self) -> "_Truth":
        """The truth, indexed by simulation."""
        return _Truth(self)

    @property
    def agg_methods(self) -> FuzzyAggregationMethods:
        """The connectives: those of the rule that last used this expression."""
        return self._agg_methods

    @agg_methods.setter
    def agg_methods(self, agg_methods: FuzzyAggregationMethods) -> None:
        if not isinstance(agg_methods, FuzzyAggregationMethods):
            raise ValueError(f"agg_methods must be a FuzzyAggregationMethods, got {agg_methods!r}")
        for part in self._parts():
            if isinstance(part, TermAggregate):
                part._agg_methods = agg_methods

    def __repr__(self) -> str:
        def join(part: TermAggregate, *texts: str) -> str:
            return f"(NOT-{texts[0]})" if part.kind == "not" else f"({f' {part.kind.upper()} '.join(texts)})"

        return self._fold(repr, join)[1:-1]


class _Truth:
    def __init__(self, expression: TermAggregate) -> None:
        self._expression = expression

    def __repr__(self) -> str:
        return f"<the truth of {self._expression}, by simulation>"

    def __getitem__(self, simulation: Any) -> Any:
        def join(part: TermAggregate, *operands: Any) -> Any:
            unknown = any(operand is None for operand in operands)
            return None if unknown else part._agg_methods._join(part, *operands)

        return self._expression._fold(lambda term: term._current().membership_value[simulation], join)
