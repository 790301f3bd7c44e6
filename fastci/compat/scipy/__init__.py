"""`scipy.optimize.differential_evolution`, with the arguments and the result of SciPy 1.17."""

from fastci.compat.scipy._evolution import differential_evolution

__all__ = ["differential_evolution"]
