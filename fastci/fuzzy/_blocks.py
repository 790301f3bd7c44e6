"""Groups of rules that have their own norms, or of which only some fire."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeAlias

from fastci._core.checks import as_choice, as_float, as_int
from fastci._core.stored import storable
from fastci.fuzzy._checks import is_iterable
from fastci.fuzzy._kernels.activation import ABOVE, BELOW, EQUAL, compared, keep_best, keep_first, keep_shares
from fastci.fuzzy._kernels.machine import pack
from fastci.fuzzy._norms import NormName, as_implication, as_t_conorm, as_t_norm
from fastci.fuzzy._program import Program
from fastci.fuzzy._reprs import as_call

Activation: TypeAlias = tuple[Any, ...]

NORM_CHECKS = {"conjunction": as_t_norm, "disjunction": as_t_conorm, "implication": as_implication}
_SIDES = {"<": BELOW, "<=": BELOW + EQUAL, "==": EQUAL, "!=": BELOW + ABOVE, ">=": ABOVE + EQUAL, ">": ABOVE}
_PARAMETERS = {
    "first": ("count", "threshold"),
    "last": ("count", "threshold"),
    "highest": ("count",),
    "lowest": ("count",),
    "threshold": ("comparison", "threshold"),
    "proportional": (),
}
_PARAMETER_CHECKS: dict[str, Any] = {
    "count": as_int,
    "threshold": as_float,
    "comparison": lambda value, name: as_choice(value, name, _SIDES),
}


def as_rules(rules: Any) -> tuple[Any, ...]:
    """Return the items of a list of rules."""
    if isinstance(rules, str | set | frozenset) or not is_iterable(rules):
        raise TypeError(f"rules must be a list of strings, one a rule, got {type(rules).__name__}")
    return tuple(rules)


def _as_activation(value: object) -> Activation:
    method, *given = value if isinstance(value, tuple | list) and value else [value]
    names = _PARAMETERS[as_choice(method, "activation's method", _PARAMETERS)]
    if len(given) != len(names):
        raise ValueError(f"activation must be ({', '.join([repr(method), *names])}), got {value!r}")
    return method, *(
        _PARAMETER_CHECKS[name](each, f"activation's {name}") for name, each in zip(names, given)
    )


@storable("fuzzy.RuleBlock")
@dataclass(frozen=True)
class RuleBlock:
    """Rules with norms of their own. It stands among the strings in a system's `rules`.

    Parameters
    ----------
    rules : sequence of str
    conjunction, disjunction, implication
        As in `System`, whose norms count where these are None.
    activation : tuple or None
        Which of these rules fire in a row; by default, all. `("first", count, threshold)` and
        `("last", count, threshold)`: so many of those whose strength is above 0 and reaches the threshold.
        `("highest", count)` and `("lowest", count)`: by strength, of those above 0.
        `("threshold", ">=", 0.5)`: those that pass the comparison. `("proportional",)`: all, with their
        strengths divided by their sum.

    Examples
    --------
    >>> from fastci.fuzzy import Constant, System, Triangle, Variable
    >>> x = Variable((0, 1), {"low": Triangle(0, 0, 1), "high": Triangle(0, 1, 1)})
    >>> y = Variable((0, 9), {"off": Constant(0), "on": Constant(9)})
    >>> rules = ["if x is low then y is off", "if x is high then y is on"]
    >>> block = RuleBlock(rules, activation=("highest", 1))
    >>> System({"x": x}, {"y": y}, [block], defuzzifier="weighted_average")(0.75)
    9.0
    """

    rules: Sequence[str]
    _: KW_ONLY
    conjunction: NormName | None = None
    disjunction: NormName | None = None
    implication: NormName | None = None
    activation: Activation | None = None

    __repr__ = as_call

    def __post_init__(self) -> None:
        vars(self)["rules"] = as_rules(self.rules)
        for index, text in enumerate(self.rules):
            if not isinstance(text, str):
                raise TypeError(f"rules[{index}] must be a string, got {text!r}")
        for name, check in NORM_CHECKS.items():
            if getattr(self, name) is not None:
                check(getattr(self, name), name)
        if self.activation is not None:
            vars(self)["activation"] = _as_activation(self.activation)


def activate(program: Program, activation: Activation, strengths: Sequence[int]) -> Sequence[int]:
    """Return the registers of what is left of rules' strengths."""
    method, *given = activation
    if method == "threshold":
        return [program.apply([(compared, pack(given[1], _SIDES[given[0]]))], each) for each in strengths]
    count, order = len(strengths), -1 if method == "last" else 1
    limit = min(given[0], count) if given else 0
    if method in ("highest", "lowest") and limit == count:
        return strengths
    if method in ("first", "last"):
        operation, parameter, passes = keep_first, given[1], 1
    elif method == "proportional":
        operation, parameter, passes = keep_shares, 0.0, 2
    else:
        operation, parameter, passes = keep_best, 1.0 if method == "highest" else -1.0, 2 * limit + 1
    first = program.reserve(count, strengths)
    arguments = pack(first, float(limit), parameter, count, *strengths[::order])
    program.add(operation, strengths, arguments, 1e-9 * count * passes)
    return range(first, first + count)[::order]
