"""Differential equations as recurrent networks: Euler steps, and parameters fitted by backpropagation.

An equation of order n is a function `f(t, state, parameters)` that returns the n-th derivative of x. `state`
holds x and its first n - 1 derivatives: (n,) for a number x, and (n, size) for a vector. `parameters` is a
flat array. With a `@fastci.jit` or `@njit` function, the steps run compiled.
"""

from fastci.neural._ode.fitting import Fit, fit, gradient
from fastci.neural._ode.unfolded import simulate

__all__ = ["Fit", "fit", "gradient", "simulate"]
