"""What all fuzzy sets share, and the functions that Takagi-Sugeno rules conclude."""

import abc
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import as_float, as_floats
from fastci._core.stored import storable
from fastci._core.typing import Floats
from fastci.fuzzy._kernels import arcs
from fastci.fuzzy._kernels.machine import FIRST_INPUT, Operation, pack
from fastci.fuzzy._program import UNLIMITED, Program
from fastci.fuzzy._reprs import as_call

Calls: TypeAlias = list[tuple[Operation, bytes]]  # Operations in a chain, with their parameters.

SMALLEST, LARGEST = 1e-100, 1e100  # Between them, reciprocals and moments stay finite.


def as_place(value: object, name: str, *, allow_inf: bool = False) -> float:
    """Return a parameter that is small enough to calculate with."""
    number = as_float(value, name, allow_inf=allow_inf)
    return number if math.isinf(number) else as_float(number, name, -LARGEST, LARGEST)


class FuzzySet(abc.ABC):
    """A term that gives each x a degree from 0 to 1."""

    _straight: ClassVar[bool] = False  # Whether it is piecewise linear.
    _unbounded: ClassVar[bool] = False  # Whether its parameters may be infinite.
    _positive: ClassVar[tuple[str, ...]] = ()
    _not_zero: ClassVar[tuple[str, ...]] = ()

    def __post_init__(self) -> None:
        for name, given in dict(vars(self)).items():
            label = f"{type(self).__name__}'s {name}"
            value = as_place(given, label, allow_inf=self._unbounded)
            if name in self._positive:
                as_float(value, label, SMALLEST, positive=True)
            if name in self._not_zero and abs(value) < SMALLEST:
                raise ValueError(f"{label} must not be 0, got {given}")
            object.__setattr__(self, name, value)
        self._check()

    def __call__(self, x: ArrayLike) -> Any:
        """Return the degrees of `x`: a float for a number, or else an array of the same shape."""
        points = as_floats(x, "x", finite=False)
        degrees = self._degrees(points.ravel()).reshape(points.shape)
        return degrees if degrees.ndim else float(degrees)

    def _degrees(self, x: Floats) -> Floats:
        program = Program([UNLIMITED])
        program.outputs.append(program.apply([self._call()], FIRST_INPUT))
        return program.on_points(x)[:, 0]

    def _peak(self, low: float, high: float, sigmoids: Sequence[tuple[float, float]] = ()) -> float:
        """Return the top of the one hump from `low` to `high`. `sigmoids` are centers and slopes in it."""
        x = np.linspace(low, high, 65)
        for center, slope in sigmoids:  # A narrow hump would slip through even steps.
            x = np.union1d(x, np.clip(center + np.linspace(-40, 40, 81) / slope, low, high))
        for _ in range(10):
            best = int(np.argmax(self._degrees(x)))
            x = np.linspace(x[max(best - 1, 0)], x[min(best + 1, len(x) - 1)], 65)
        return float(x[32])

    def _is_point(self) -> bool:
        return False

    def _inverse(self, low: float, high: float) -> Calls | None:
        """Return the way from a degree to its x, if the set only rises or only falls from `low` to `high`."""
        return None

    def _check(self) -> None:  # noqa: B027
        """Raise unless the parameters suit each other."""

    @abc.abstractmethod
    def _call(self) -> tuple[Operation, bytes]:
        """Return the operation that computes degrees, and its parameters."""

    @abc.abstractmethod
    def _knots(self, low: float, high: float) -> Sequence[float]:
        """Return points between which the degree is smooth and monotone, at least from `low` to `high`."""


def stretch(origin: float, unit: float) -> tuple[Operation, bytes]:
    """Return the call for origin + unit x."""
    return arcs.stretched, pack(origin, unit)


@storable("fuzzy.Scaled")
@dataclass(frozen=True)
class Scaled(FuzzySet):
    """A fuzzy set's degrees times a `height` above 0 and up to 1.

    >>> from fastci.fuzzy import Triangle
    >>> Scaled(Triangle(0, 2, 4), 0.5)([1, 2])
    array([0.25, 0.5 ])
    """

    term: FuzzySet
    height: float

    def __post_init__(self) -> None:
        term, height = self.term, as_float(self.height, "Scaled's height", high=1, positive=True)
        if not isinstance(term, FuzzySet):
            raise TypeError(f"Scaled's term must be a fuzzy set, got {term!r}")
        if isinstance(term, Scaled):
            height, term = height * term.height, term.term
        vars(self).update(term=term, height=as_float(height, "Scaled's height", SMALLEST))

    @property
    def _straight(self) -> bool:  # type: ignore[override]
        return self.term._straight

    def _is_point(self) -> bool:
        return self.term._is_point()

    def _call(self) -> tuple[Operation, bytes]:
        operation, parameters = self.term._call()
        return arcs.under_height(operation), pack(parameters, self.height)

    def _knots(self, low: float, high: float) -> Sequence[float]:
        return self.term._knots(low, high)

    def _inverse(self, low: float, high: float) -> Calls | None:
        inverse = self.term._inverse(low, high)
        return inverse and [(arcs.share_of, pack(self.height)), *inverse]


class Expression(abc.ABC):
    """A term that is any function of a row."""

    @abc.abstractmethod
    def _value(self, program: Program, registers: Mapping[str, int], needed: int) -> int:
        """Return the register of its value, which counts only where the register `needed` is not 0."""


class IntervalTerm:
    """A term whose degrees are intervals."""


@storable("fuzzy.Constant")
@dataclass(frozen=True)
class Constant:
    """A Takagi-Sugeno conclusion that is one number.

    >>> Constant(15)
    Constant(value=15.0)
    """

    value: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "value", as_float(self.value, "Constant's value"))


@storable("fuzzy.Linear")
@dataclass(frozen=True)
class Linear:
    """A Takagi-Sugeno conclusion with a coefficient for each of the system's inputs, in their order.

    >>> Linear([0.5, 2], 1)
    Linear(coefficients=(0.5, 2.0), intercept=1.0)
    """

    coefficients: Sequence[float]
    intercept: float = 0.0

    __repr__ = as_call

    def __post_init__(self) -> None:
        coefficients = as_floats(self.coefficients, "Linear's coefficients", ndim=1)
        object.__setattr__(self, "coefficients", tuple(coefficients.tolist()))
        object.__setattr__(self, "intercept", as_float(self.intercept, "Linear's intercept"))


Term = FuzzySet | Constant | Linear | Expression | IntervalTerm
