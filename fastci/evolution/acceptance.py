"""Acceptance: when a `LocalSearch` moves to a neighbor that is worse than its current point.

Every rule takes a better neighbor. All but `HillClimbing` bear less and less as a cooling of `horizon` steps
goes on, and climb hills after it. Without `horizon` there are coolings of doubling length, the first of 20
steps a gene, each followed by a quarter as many steps of hill climbing. So any budget is put to use, and a
run with a larger budget starts as one with a smaller.
"""

import abc
import math
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

import numpy as np

from fastci._core.checks import as_bool, as_choice, as_float, as_int
from fastci._core.stored import storable
from fastci._core.typing import Floats
from fastci.evolution._kernels import acceptance as kernels
from fastci.evolution._shown import Shown
from fastci.evolution._spans import Span, as_span

__all__ = ["Annealing", "GreatDeluge", "HillClimbing", "RecordToRecord", "Threshold"]

_SCHEDULES = "geometric", "linear", "inverse", "logarithmic"
_ESTIMATES = {"typical": kernels.TYPICAL, "range": kernels.RANGE}
_STEPS_PER_GENE = 20


class _Acceptance(Shown, abc.ABC):
    @abc.abstractmethod
    def _rule(self, size: int) -> Floats:
        """Return the numbers that the kernel reads, for a space of `size` genes."""


def _as_rule(kind: int, steps: float | None, size: int, fields: dict[int, float]) -> Floats:
    rule = np.zeros(kernels.RULE_FIELDS)
    rule[[kernels.KIND, kernels.STEPS, kernels.REPEATS]] = kind, steps or _STEPS_PER_GENE * size, not steps
    rule[list(fields)] = list(fields.values())
    return rule


@storable("evolution.acceptance.HillClimbing")
@dataclass(frozen=True)
class HillClimbing(_Acceptance):
    """Never take a worse neighbor.

    Parameters
    ----------
    strict : bool
        Refuse an equal one too. A chain then cannot cross a plateau.

    Examples
    --------
    >>> from fastci.evolution import Bits, LocalSearch, maximize, problems
    >>> maximize(problems.onemax, Bits(30), LocalSearch(HillClimbing()), generations=1000, seed=0).fun
    30.0
    """

    _: KW_ONLY
    strict: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "strict", as_bool(self.strict, "strict"))

    def _rule(self, size: int) -> Floats:
        return _as_rule(kernels.STRICT if self.strict else kernels.CLIMB, None, size, {})


class _Scheduled(_Acceptance):
    """A rule with a number that goes from a first value to a last, in units of a scale."""

    horizon: int | None
    schedule: str
    scale: float | str | None
    _kind: ClassVar[int]
    _name: ClassVar[str] = "threshold"  # Of the field that holds the number.
    _usual: ClassVar[tuple[float, float]]  # Its default, in typical setbacks.

    def __post_init__(self) -> None:
        as_choice(self.schedule, "schedule", _SCHEDULES)
        if self.horizon is not None:
            object.__setattr__(self, "horizon", as_int(self.horizon, "horizon", 1))
        if isinstance(self.scale, str):
            as_choice(self.scale, "scale", _ESTIMATES)
        elif self.scale is not None:
            object.__setattr__(self, "scale", as_float(self.scale, "scale", positive=True))
        if (span := getattr(self, self._name)) is not None:
            object.__setattr__(self, self._name, span := as_span(span, self._name, 0))
        if isinstance(span, tuple) and self.schedule != "linear" and 0 in span:
            raise ValueError(f"{self._name} must be positive at both ends, unless schedule='linear'")

    def _rule(self, size: int) -> Floats:
        given = getattr(self, self._name)
        scale = self.scale or ("typical" if given is None else 1.0)
        fields = {kernels.SCALE: _ESTIMATES[scale] if isinstance(scale, str) else scale}
        if isinstance(given, float):
            return _as_rule(self._kind, self.horizon or math.inf, size, fields | {kernels.FIRST: given})
        first, last = given or self._usual
        fields |= {
            kernels.FIRST: first,
            kernels.LAST: last,
            kernels.SCHEDULE: _SCHEDULES.index(self.schedule),
        }
        if self.schedule == "geometric":
            fields[kernels.FALL] = math.log(last) - math.log(first)
        return _as_rule(self._kind, self.horizon, size, fields)


@storable("evolution.acceptance.Annealing")
@dataclass(frozen=True)
class Annealing(_Scheduled):
    """Simulated annealing: take a neighbor that is worse by d with the chance exp(-d / (k T)).

    Parameters
    ----------
    temperature : float or (first, last), optional
        T. A single number stays as it is. The default suits `scale="typical"`.
    horizon : int, optional
        The length of the one cooling. By default there are coolings of doubling length.
    schedule : {"geometric", "linear", "inverse", "logarithmic"}
        What is linear in the step t: log T, T or 1 / T; or 1 / T is linear in log t. So T = 1 / t is
        "inverse" from 1 to 1 / `horizon`.
    scale : float, "typical" or "range", optional
        k. "typical" follows the median of recent d, and "range" is (t + 1) / t times the range of the t
        values so far. The default is 1 if a temperature is given, and else "typical".

    Examples
    --------
    >>> from fastci.evolution import LocalSearch, Real, minimize, problems
    >>> search = LocalSearch(Annealing(temperature=(5, 0.01), horizon=20_000))
    >>> minimize(problems.rastrigin, Real(-5.12, 5.12, 5), search, seed=0).fun < 0.001
    True
    """

    temperature: Span | None = None
    horizon: int | None = None
    _: KW_ONLY
    schedule: str = "geometric"
    scale: float | str | None = None
    _kind, _name, _usual = kernels.ANNEAL, "temperature", (0.25, 0.005)


@storable("evolution.acceptance.Threshold")
@dataclass(frozen=True)
class Threshold(_Scheduled):
    """Threshold accepting (Dueck and Scheuer, 1990): take a neighbor that is worse by at most a threshold.

    Parameters
    ----------
    threshold : float or (first, last), optional
        In units of `scale`.
    horizon, schedule, scale
        As in `Annealing`.

    Examples
    --------
    >>> from fastci.evolution import LocalSearch, Permutation, minimize, problems
    >>> minimize(problems.queens, Permutation(12), LocalSearch(Threshold()), target=0, seed=0).fun
    0.0
    """

    threshold: Span | None = None
    horizon: int | None = None
    _: KW_ONLY
    schedule: str = "geometric"
    scale: float | str | None = None
    _kind, _usual = kernels.THRESHOLD, (0.8, 0.01)


@storable("evolution.acceptance.RecordToRecord")
@dataclass(frozen=True)
class RecordToRecord(Threshold):
    """Record-to-record travel (Dueck, 1993): take a neighbor within a threshold of the chain's best value.

    The parameters are those of `Threshold`.

    Examples
    --------
    >>> from fastci.evolution import LocalSearch, Permutation, minimize, problems
    >>> minimize(problems.queens, Permutation(12), LocalSearch(RecordToRecord(1)), target=0, seed=0).fun
    0.0
    """

    _kind, _usual = kernels.RECORD, (1.5, 0.1)


@storable("evolution.acceptance.GreatDeluge")
@dataclass(frozen=True)
class GreatDeluge(_Acceptance):
    """The great deluge (Dueck, 1993): take a neighbor that is no worse than a level, which keeps improving.

    Parameters
    ----------
    level : float, optional
        The first level, as a value of the objective. The default is the worst value that the chain has seen.
    rain : float, optional
        How far the level moves in a step. By default it closes a share of its gap to the current value, such
        that it has caught up by the end of a cooling.
    horizon : int, optional
        As in `Annealing`. With `rain` and without `horizon`, it rains for ever.

    Examples
    --------
    >>> from fastci.evolution import Bits, LocalSearch, maximize, problems
    >>> search = LocalSearch(GreatDeluge(level=10, rain=0.01))
    >>> maximize(problems.onemax, Bits(30), search, generations=3000, seed=0).fun
    30.0
    """

    level: float | None = None
    rain: float | None = None
    _: KW_ONLY
    horizon: int | None = None

    def __post_init__(self) -> None:
        if self.level is not None:
            object.__setattr__(self, "level", as_float(self.level, "level"))
        if self.rain is not None:
            object.__setattr__(self, "rain", as_float(self.rain, "rain", 0))
        if self.horizon is not None:
            object.__setattr__(self, "horizon", as_int(self.horizon, "horizon", 1))

    def _rule(self, size: int) -> Floats:
        level, rain = (math.nan if number is None else number for number in (self.level, self.rain))
        steps = self.horizon if self.rain is None else self.horizon or math.inf
        fields = {kernels.FIRST: level, kernels.LAST: rain, kernels.FALL: 20.0 + 8 * size}
        return _as_rule(kernels.DELUGE, steps, size, fields)
