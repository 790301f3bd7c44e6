"""Testing functions of two degrees against the axioms of norms and copulas."""

from collections.abc import Callable

import numpy as np

from fastci._core.typing import Floats

_TOLERANCE = 1e-9
_GRID = np.linspace(0, 1, 65)  # Its sums and differences are exact, so a jump at a + b = 1 is judged rightly.


def failures(f: Callable[[Floats, Floats], Floats], kind: str) -> dict[str, tuple[float, ...]]:
    """Return where on a grid each failing axiom of a "tnorm", "tconorm" or "copula" fails most."""
    a, b = _GRID[:, None], _GRID
    table, edge = f(a, b), 0 if kind == "tconorm" else -1
    faults = {
        "range": np.maximum(-table, table - 1),
        "neutral": np.maximum(abs(table[edge] - _GRID), abs(table[:, edge] - _GRID)),
    }
    if kind == "copula":
        faults["grounded"] = np.maximum(abs(table[0]), abs(table[:, 0]))
        faults["2-increasing"] = -np.diff(np.diff(table, axis=0), axis=1)
    else:
        inside = np.nan_to_num(table).clip(0, 1)
        faults["commutative"] = abs(table - table.T)
        faults["associative"] = abs(f(inside[:, :, None], _GRID) - f(_GRID[:, None, None], inside))
        faults["monotone"] = np.maximum(
            -np.diff(table, axis=0, append=np.inf), -np.diff(table, axis=1, append=np.inf)
        )
    return {
        axiom: tuple(_GRID[list(np.unravel_index(np.argmax(fault), fault.shape))].tolist())
        for axiom, fault in faults.items()
        if not fault.max() <= _TOLERANCE
    }
