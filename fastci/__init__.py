"""Computational intelligence on Numba: neural networks, evolution, fuzzy systems and Bayesian networks."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from fastci._core.lazy import lazy_exports as _lazy_exports

if _TYPE_CHECKING:
    from fastci import bayes, compat, evolution, fuzzy, hybrid, neural, plot, random
    from fastci._core.errors import DeviceError, FormatError, LimitError
    from fastci._core.export import RowKernel
    from fastci._core.options import set_options
    from fastci._jit import jit
    from fastci._storage import load, save
    from fastci._sweep import read_sweep, sweep

__version__ = "0.1.0"
__all__ = [
    "DeviceError",
    "FormatError",
    "LimitError",
    "RowKernel",
    "bayes",
    "compat",
    "evolution",
    "fuzzy",
    "hybrid",
    "jit",
    "load",
    "neural",
    "plot",
    "random",
    "read_sweep",
    "save",
    "set_options",
    "sweep",
]

# Numba alone takes half a second to import.
__getattr__, __dir__ = _lazy_exports(
    globals(),
    {
        **dict.fromkeys(("DeviceError", "FormatError", "LimitError"), "fastci._core.errors"),
        "RowKernel": "fastci._core.export",
        "jit": "fastci._jit",
        **dict.fromkeys(("load", "save"), "fastci._storage"),
        **dict.fromkeys(("read_sweep", "sweep"), "fastci._sweep"),
        "set_options": "fastci._core.options",
        **{
            name: f"fastci.{name}"
            for name in ("bayes", "compat", "evolution", "fuzzy", "hybrid", "neural", "plot", "random")
        },
    },
)
