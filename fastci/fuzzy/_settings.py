"""How an output's conclusions become a number."""

from typing import Any, NamedTuple

from fastci._core.checks import as_bool, as_choice, as_int
from fastci.fuzzy._norms import NormName, as_aggregation

MAXIMA = (
    "mean_of_maxima",
    "smallest_of_maxima",
    "largest_of_maxima",
    "smallest_magnitude_of_maxima",
    "largest_magnitude_of_maxima",
)
WEIGHTED = ("weighted_average", "weighted_sum")
DEFUZZIFIERS = ("centroid", "bisector", *MAXIMA, *WEIGHTED)
SAMPLINGS = ("midpoints", "endpoints", "trapezoid", "left")

_CHECKS: dict[str, Any] = {
    "defuzzifier": lambda value, name: as_choice(value, name, DEFUZZIFIERS),
    "aggregation": as_aggregation,
    "resolution": lambda value, name: None if value is None else as_int(value, name, 2),
    "sampling": lambda value, name: as_choice(value, name, SAMPLINGS),
    "merge_equal": as_bool,
}


class Settings(NamedTuple):
    """The options that a system has for all its outputs, and that an `Output` may override."""

    defuzzifier: str
    aggregation: NormName
    resolution: int | None
    sampling: str
    merge_equal: bool

    @property
    def is_weighted(self) -> bool:
        return self.defuzzifier in WEIGHTED

    @property
    def joining(self) -> NormName:
        """What joins the strengths of rules that conclude one term."""
        return "sum" if self.is_weighted and not self.merge_equal else self.aggregation


def checked_settings(owner: object) -> dict[str, Any]:
    """Return all the settings of a system."""
    return {name: check(getattr(owner, name), name) for name, check in _CHECKS.items()}


def own_settings(variable: object) -> dict[str, Any]:
    """Return the settings that an output does not leave to its system."""
    given = {name: getattr(variable, name, None) for name in _CHECKS}
    return {name: _CHECKS[name](value, name) for name, value in given.items() if value is not None}
