"""Activations as users choose them, and their values on arrays."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from fastci._core.checks import as_choice, as_float, as_floats
from fastci._core.compiler import kernel
from fastci._core.lanes import load_first, splat, store_first, where
from fastci._core.matmul import line_count
from fastci._core.stored import storable
from fastci._core.threads import run_rows
from fastci._core.typing import Floats
from fastci.neural._training.units import ACTIVATIONS, Unit, activate, times_slope

_USUAL_LEAK = 0.01


@kernel
def _apply(start: int, stop: int, unit: Unit, slopes: bool, x: Floats, out: Floats) -> None:
    line = line_count(x)
    for place in range(start, stop, line):
        y = activate(unit, load_first(x, place, line, stop - place))
        store_first(
            out, place, where(y == y, times_slope(unit, splat(1, y), y), y) if slopes else y, stop - place
        )


@storable("neural.functions.Activation")
@dataclass(frozen=True)
class Activation:
    """An activation function, to call on arrays or to give a network as `activation`.

    Parameters
    ----------
    name : str
        "identity", "logistic", "tanh", "relu", "leaky_relu" or "softplus"; "step", which is 1 from 0 on;
        "semilinear" or "sine", which rise from 0 to 1 between -1/2 and 1/2, or -pi/2 and pi/2.
    leak : float, optional
        The slope of "leaky_relu" below 0, by default 0.01.
    lift : float
        Is added to the derivative, so that training goes on where the function is flat.

    Examples
    --------
    >>> from fastci.neural.functions import Activation
    >>> Activation("leaky_relu", leak=0.25)([-2, 3]).tolist()
    [-0.5, 3.0]
    >>> Activation("logistic", lift=0.1).derivative(0).item()
    0.35
    """

    name: str
    leak: float | None = None
    _: KW_ONLY
    lift: float = 0.0

    def __post_init__(self) -> None:
        as_choice(self.name, "name", ACTIVATIONS)
        object.__setattr__(self, "lift", as_float(self.lift, "lift", 0))
        if self.leak is not None:
            if self.name != "leaky_relu":
                raise ValueError(f"leak is for 'leaky_relu', not for {self.name!r}")
            object.__setattr__(self, "leak", as_float(self.leak, "leak", 0))

    def __call__(self, net: Any) -> Floats:
        """Return the function at each net input. float32 stays float32."""
        return self._on_array(net, slopes=False)

    def derivative(self, net: Any) -> Floats:
        """Return the derivative plus `lift`, as training uses it. At a kink, the flatter side counts."""
        return self._on_array(net, slopes=True)

    def _on_array(self, net: Any, slopes: bool) -> Floats:
        x = as_floats(net, "net", keep_float32=True, finite=False)
        out = np.empty(x.shape, x.dtype)
        arguments = as_activation(self), slopes, x.reshape(-1), out.reshape(-1)
        run_rows(self.name, _apply, x.size, *arguments, row_seconds=2e-9, multiple=16)
        return out


def as_activation(value: object, name: str = "activation") -> Unit:
    """Return what kernels take for a name or an `Activation`."""
    if not isinstance(value, Activation):
        kind = ACTIVATIONS[as_choice(value, f"{name}, if not an Activation,", ACTIVATIONS)]
        return Unit(kind, _USUAL_LEAK)
    return Unit(ACTIVATIONS[value.name], _USUAL_LEAK if value.leak is None else value.leak, value.lift)
