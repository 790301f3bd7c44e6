"""The optimisers as users choose them: frozen settings, with no state and no learning rate."""

import math
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, ClassVar

import numpy as np

from fastci._core.checks import as_bool, as_choice, as_float, as_int
from fastci._core.stored import storable
from fastci.neural._training import rules


def below_one(value: object, name: str) -> float:
    """Return a number from 0 to just below 1."""
    if (number := as_float(value, name, 0, 1)) == 1:
        raise ValueError(f"{name} must be below 1, got {value}")
    return number


def _positive(value: object, name: str) -> float:
    return as_float(value, name, positive=True)


_ACCUMULATED = {"changes": rules.OF_CHANGES, "gradients": rules.OF_GRADIENTS}
_CORRECTIONS = {True: rules.CORRECTED, False: rules.UNCORRECTED, "rate": rules.RATE_CORRECTED}
_CHECKS: dict[str, Any] = {
    "momentum": lambda value, name: as_float(value, name, 0, 1),
    "accumulate": lambda value, name: as_choice(value, name, _ACCUMULATED),
    "shrink": lambda value, name: below_one(_positive(value, name), name),
    "bias_correction": lambda value, name: (
        as_choice(value, f"{name}, if not True or False,", ["rate"])
        if isinstance(value, str)
        else as_bool(value, name)
    ),
    **dict.fromkeys(["grow", "max_growth"], lambda value, name: as_float(value, name, 1)),
    **dict.fromkeys(["weight_decay", "beta", "beta_1", "beta_2"], below_one),
    **dict.fromkeys(["epsilon", "low", "high"], _positive),
    **dict.fromkeys(["nesterov", "lookahead", "curvature_test", "gradient_term"], as_bool),
}


@dataclass(frozen=True)
class Solver:
    """What all optimisers have: before each step, every parameter shrinks by the share `weight_decay`."""

    _: KW_ONLY
    weight_decay: float = 0.0

    def __post_init__(self) -> None:
        for field in fields(self):
            object.__setattr__(self, field.name, _CHECKS[field.name](getattr(self, field.name), field.name))

    def _settings(self) -> dict[str, Any]:
        """Return those fields of `rules.SETTINGS` that the rule uses."""
        raise NotImplementedError


@storable("neural.optimizers.SGD")
@dataclass(frozen=True)
class SGD(Solver):
    """Steps of the learning rate times the gradient, to which `momentum` adds a share of the last step.

    Parameters
    ----------
    nesterov : bool
        Whether the gradient is taken where the momentum leads.
    accumulate : {"changes", "gradients"}
        What the momentum sums. The two differ once the learning rate changes.
    lookahead : bool
        Nesterov's original form, for `descend`: report the points before the momentum's step, and not those
        where the gradient is taken.

    Examples
    --------
    >>> from fastci.neural import MLPClassifier, optimizers
    >>> model = MLPClassifier(solver=optimizers.SGD(0.9, weight_decay=1e-4), learning_rate_init=0.1)
    """

    momentum: float = 0.0
    _: KW_ONLY
    nesterov: bool = False
    accumulate: str = "changes"
    lookahead: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.lookahead and not (self.nesterov and self.accumulate == "changes"):
            raise ValueError("lookahead needs nesterov=True and accumulate='changes'")

    def _settings(self) -> dict[str, Any]:
        rule = rules.PLAIN if self.momentum == 0 else rules.NESTEROV if self.nesterov else rules.MOMENTUM
        return {"rule": rule, "variant": _ACCUMULATED[self.accumulate], "decay": self.momentum}


@storable("neural.optimizers.Manhattan")
@dataclass(frozen=True)
class Manhattan(Solver):
    """Steps of the learning rate's length, against the gradient's sign.

    Examples
    --------
    >>> from fastci.neural import MLPClassifier, optimizers
    >>> model = MLPClassifier(solver=optimizers.Manhattan(), learning_rate="invscaling")
    """

    def _settings(self) -> dict[str, Any]:
        return {"rule": rules.MANHATTAN}


@dataclass(frozen=True)
class _Adaptive(Solver):
    grow: float = 1.2
    shrink: float = 0.5
    low: float = 1e-6
    high: float = 50.0
    _rule: ClassVar[int]

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.low > self.high:
            raise ValueError(f"low must be at most high, got {self.low} and {self.high}")

    def _settings(self) -> dict[str, Any]:
        return {"rule": self._rule} | {
            name: getattr(self, name) for name in ("grow", "shrink", "low", "high")
        }


@storable("neural.optimizers.SuperSAB")
@dataclass(frozen=True)
class SuperSAB(_Adaptive):
    """A learning rate for each parameter, from `low` to `high`. It needs full or large batches.

    The rate is multiplied by `grow` while the gradient keeps its sign, and by `shrink` when that turns.

    Examples
    --------
    >>> from fastci.neural import MLPClassifier, optimizers
    >>> model = MLPClassifier(solver=optimizers.SuperSAB(grow=1.1, high=5), batch_size=1000)
    """

    _rule = rules.SUPERSAB


@storable("neural.optimizers.Rprop")
@dataclass(frozen=True)
class Rprop(_Adaptive):
    """A step length for each parameter, from `low` to `high`. It needs full or large batches.

    The length starts at the learning rate. It is multiplied by `grow` while the gradient keeps its sign. When
    that turns, it is multiplied by `shrink` and the parameter rests for one step.

    Examples
    --------
    >>> from fastci.neural import MLPClassifier, optimizers
    >>> model = MLPClassifier(solver=optimizers.Rprop(high=1), batch_size=1000)
    """

    _rule = rules.RPROP


@storable("neural.optimizers.Quickprop")
@dataclass(frozen=True)
class Quickprop(Solver):
    """Jumps to the apex of the parabola that the last two gradients give. It needs full batches.

    A plain step is taken at the start, after a step of 0 and between equal gradients.

    Parameters
    ----------
    max_growth : float
        A jump is at most this many times as long as the last step.
    curvature_test : bool
        Whether to go downhill as far as is allowed, where the apex is a maximum.
    gradient_term : bool
        Whether to add a plain step while the gradient keeps its sign.

    Examples
    --------
    >>> from fastci.neural import MLPClassifier, optimizers
    >>> model = MLPClassifier(solver=optimizers.Quickprop(max_growth=2), batch_size=1000)
    """

    max_growth: float = 1.75
    _: KW_ONLY
    curvature_test: bool = True
    gradient_term: bool = True

    def _settings(self) -> dict[str, Any]:
        variant = self.curvature_test * rules.CURVATURE_TEST | self.gradient_term * rules.GRADIENT_TERM
        return {"rule": rules.QUICKPROP, "variant": variant, "grow": self.max_growth}


@storable("neural.optimizers.AdaGrad")
@dataclass(frozen=True)
class AdaGrad(Solver):
    """Divides the gradient by `epsilon` plus the root of the sum of all its squares so far.

    Examples
    --------
    >>> from fastci.neural import MLPClassifier, optimizers
    >>> model = MLPClassifier(solver=optimizers.AdaGrad(), learning_rate_init=0.05)
    """

    epsilon: float = 1e-6

    def _settings(self) -> dict[str, Any]:
        return {"rule": rules.ADAGRAD, "epsilon": self.epsilon}


@storable("neural.optimizers.RMSProp")
@dataclass(frozen=True)
class RMSProp(Solver):
    """Divides the gradient by `epsilon` plus the root of a mean of its squares that fades by `beta`.

    Examples
    --------
    >>> from fastci.neural import MLPClassifier, optimizers
    >>> model = MLPClassifier(solver=optimizers.RMSProp(beta=0.9))
    """

    beta: float = 0.999
    epsilon: float = 1e-6

    def _settings(self) -> dict[str, Any]:
        return {"rule": rules.RMSPROP, "decay_2": self.beta, "epsilon": self.epsilon}


@storable("neural.optimizers.AdaDelta")
@dataclass(frozen=True)
class AdaDelta(Solver):
    """Scales the gradient by the size of recent steps over that of recent gradients, with no learning rate.

    The mean square of the steps fades by `beta_1`, and that of the gradients by `beta_2`. `epsilon` is added
    to both, inside the roots.

    Examples
    --------
    >>> from fastci.neural import MLPClassifier, optimizers
    >>> model = MLPClassifier(solver=optimizers.AdaDelta(0.9, 0.9))
    """

    beta_1: float = 0.95
    beta_2: float = 0.95
    epsilon: float = 1e-6

    def _settings(self) -> dict[str, Any]:
        return {"rule": rules.ADADELTA, "decay": self.beta_1, "decay_2": self.beta_2, "epsilon": self.epsilon}


@dataclass(frozen=True)
class _Moments(Solver):
    beta_1: float = 0.9
    beta_2: float = 0.999
    epsilon: float = 1e-8
    _: KW_ONLY
    bias_correction: bool | str = True
    _rule: ClassVar[int]

    def _settings(self) -> dict[str, Any]:
        numbers = {"decay": self.beta_1, "decay_2": self.beta_2, "epsilon": self.epsilon}
        return {"rule": self._rule, "variant": _CORRECTIONS[self.bias_correction]} | numbers


@storable("neural.optimizers.Adam")
@dataclass(frozen=True)
class Adam(_Moments):
    """Divides a fading mean of the gradient by `epsilon` plus the root of a fading mean of its square.

    Parameters
    ----------
    beta_1, beta_2 : float
        The share of each mean that a step keeps.
    bias_correction : bool or "rate"
        Whether to make up for the means' start at 0. "rate" does so as scikit-learn does, which adds
        `epsilon` to the root before that is corrected.

    Examples
    --------
    >>> from fastci.neural import MLPClassifier, optimizers
    >>> model = MLPClassifier(solver=optimizers.Adam(weight_decay=1e-5))
    """

    _rule = rules.ADAM


@storable("neural.optimizers.NAdam")
@dataclass(frozen=True)
class NAdam(_Moments):
    """`Adam` with Nesterov's momentum, at a constant `beta_1`.

    Examples
    --------
    >>> from fastci.neural import MLPClassifier, optimizers
    >>> model = MLPClassifier(solver=optimizers.NAdam(bias_correction=False))
    """

    _rule = rules.NADAM


@storable("neural.optimizers.AdaMax")
@dataclass(frozen=True)
class AdaMax(_Moments):
    """`Adam` with a fading maximum of the gradient's square in the place of its mean.

    Examples
    --------
    >>> from fastci.neural import MLPClassifier, optimizers
    >>> model = MLPClassifier(solver=optimizers.AdaMax(beta_2=0.99))
    """

    _rule = rules.ADAMAX


SOLVERS: dict[str, Solver] = {
    "sgd": SGD(),
    "momentum": SGD(0.9),
    "nesterov": SGD(0.9, nesterov=True),
    **{
        kind.__name__.lower(): kind()
        for kind in (Manhattan, SuperSAB, Rprop, Quickprop, AdaGrad, RMSProp, AdaDelta, Adam, NAdam, AdaMax)
    },
}


def as_solver(value: object, name: str = "solver", *, lookahead: bool = False) -> Solver:
    """Return the optimiser that a name or an object stands for. Only `descend` can report a `lookahead`."""
    if not isinstance(value, Solver):
        return SOLVERS[as_choice(value, f"{name}, if not one of fastci.neural.optimizers,", SOLVERS)]
    if isinstance(value, SGD) and value.lookahead and not lookahead:
        raise ValueError(
            f"{name} has lookahead=True, which is for descend; without it the steps are the same"
        )
    return value


def solver_or_lbfgs(value: object) -> Solver | None:
    """Return `as_solver` of a `solver`, or None for "lbfgs"."""
    if not isinstance(value, Solver):
        value = as_choice(value, "solver, if not one of fastci.neural.optimizers,", [*SOLVERS, "lbfgs"])
    return None if value == "lbfgs" else as_solver(value)


def as_patience(value: object, name: str) -> float:
    """Return a number of epochs, which may be infinite."""
    endless = isinstance(value, float | np.floating) and value == math.inf
    return math.inf if endless else as_int(value, name, 1)


def as_verbosity(value: object, name: str) -> int:
    """Return 0 for silence, from a boolean or an integer."""
    return int(value) if isinstance(value, bool | np.bool_) else as_int(value, name)
