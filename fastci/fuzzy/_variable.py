"""Linguistic variables."""

import math
import numbers
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any

from fastci._core.checks import as_bool, as_float, as_floats
from fastci._core.stored import storable
from fastci.fuzzy._frozen import as_named, by_constructor
from fastci.fuzzy._norms import NormName
from fastci.fuzzy._reprs import as_call
from fastci.fuzzy._settings import own_settings
from fastci.fuzzy._terms import SMALLEST, Term, as_place


@storable("fuzzy.Variable")
@dataclass(frozen=True, eq=False)
class Variable:
    """A quantity, and the terms in which rules speak of it. It cannot be changed.

    Parameters
    ----------
    range : (float, float)
        The lowest and the highest value. An output's sets are defuzzified within it.
    terms : mapping of str to term
        Fuzzy sets, or for a Takagi-Sugeno output, `Constant`, `Linear`, `Formula` and `Function`.
    clip : bool
        Whether an input outside the range is moved to its nearer end.
    default : float
        An output's value where no rule fires.

    Examples
    --------
    >>> from fastci.fuzzy import Triangle
    >>> speed = Variable((0, 100), {"slow": Triangle(0, 0, 60), "fast": Triangle(40, 100, 100)})
    >>> speed.terms["slow"](45)
    0.25
    """

    range: tuple[float, float]
    terms: Mapping[str, Term]
    clip: bool = True
    default: float = math.nan

    __repr__ = as_call

    def __post_init__(self) -> None:
        ends = as_floats(self.range, "range")
        if ends.shape != (2,) or not ends[1] - SMALLEST > ends[0]:
            raise ValueError(f"range must be (low, high) with low below high, got {self.range!r}")
        # One NaN for all keeps equal variables equal.
        undefined = isinstance(self.default, numbers.Real) and self.default != self.default
        vars(self).update(
            range=tuple(as_place(end, "range") for end in ends),
            terms=as_named(self.terms, "terms", Term, "terms such as Triangle(0, 1, 2)"),
            clip=as_bool(self.clip, "clip"),
            default=math.nan if undefined else as_float(self.default, "default", allow_inf=True),
        )

    def _key(self) -> tuple[Any, ...]:
        return type(self), *(getattr(self, field.name) for field in fields(self))

    def __eq__(self, other: object) -> bool:
        """In a tuple the one NaN equals itself. From Python 3.13 on, a dataclass compares field by field."""
        return self._key() == other._key() if isinstance(other, Variable) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._key())

    def __reduce__(self) -> Any:
        """Go through the constructor, which restores the one NaN."""
        return by_constructor(self)


@storable("fuzzy.Output")
@dataclass(frozen=True, repr=False, eq=False)
class Output(Variable):
    """An output with settings of its own, so that one system can have Mamdani and Takagi-Sugeno outputs.

    Parameters
    ----------
    range, terms, default
        As in `Variable`.
    clip : bool
        Whether a result outside the range is moved to its nearer end.
    defuzzifier, aggregation, resolution, sampling, merge_equal
        As in `System`, whose settings count where these are None.
    hold : bool
        Whether a row without a value repeats the last value of its batch, if there is one, instead of taking
        the default. Nothing is kept between calls.

    Examples
    --------
    >>> from fastci.fuzzy import Constant, System, Triangle
    >>> x = Variable((0, 9), {"low": Triangle(0, 1, 2)})
    >>> y = Output((0, 5), {"on": Constant(7)}, clip=True, defuzzifier="weighted_average", hold=True)
    >>> System({"x": x}, {"y": y}, ["if x is low then y is on"]).evaluate([[9], [1], [9]]).ravel()
    array([nan,  5.,  5.])
    """

    clip: bool = False
    _: KW_ONLY
    defuzzifier: str | None = None
    aggregation: NormName | None = None
    resolution: int | None = None
    sampling: str | None = None
    merge_equal: bool | None = None
    hold: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self).update(own_settings(self), hold=as_bool(self.hold, "hold"))
