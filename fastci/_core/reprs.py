"""Reprs that stay short, however large their object is."""

import dataclasses
import reprlib
from collections.abc import Mapping
from typing import Any

import numpy as np


class _Brief(reprlib.Repr):
    def __init__(self) -> None:
        super().__init__()
        self.maxlevel, self.maxstring, self.maxother = 3, 80, 80

    def repr1(self, x: Any, level: int) -> str:
        if isinstance(x, np.generic) or (isinstance(x, np.ndarray) and 0 < x.size <= self.maxlist):
            x = x.tolist()
        if isinstance(x, float):
            return repr(float(f"{x:.6g}"))
        if hasattr(x, "shape") and (hasattr(x, "dtype") or hasattr(x, "dtypes")):
            return f"<{type(x).__name__ if hasattr(x, 'index') else 'array'} {tuple(x.shape)}>"
        return super().repr1(dict(x) if isinstance(x, Mapping) else x, level)


brief = _Brief().repr  # Six digits of a float, the first items of a collection, the shape of a large array.


def summary(owner: object, **fields: Any) -> str:
    """Return a repr such as "<Recall: states=<array (8, 64)>, converged=True>"."""
    listed = ", ".join(f"{name}={brief(value)}" for name, value in fields.items())
    return f"<{type(owner).__name__}: {listed}>"


def summary_of_fields(owner: Any) -> str:
    """Serves as a dataclass's `__repr__`, and shows the fields that its own would."""
    names = [field.name for field in dataclasses.fields(owner) if field.repr and field.name[0] != "_"]
    return summary(owner, **{name: getattr(owner, name) for name in names})
