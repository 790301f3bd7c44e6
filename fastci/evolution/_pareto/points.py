"""Users' points in the space of objectives, as kernels take them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import as_floats, as_matrix, for_kernel
from fastci._core.memory import round_up
from fastci._core.typing import Floats
from fastci.evolution._kernels.costs import HIGHEST
from fastci.evolution._kernels.nearness import SPAN

PAIR_SECONDS = 1e-10  # To compare two points in one objective.


def signs_of(maximize: Any, m: int) -> Floats:
    """Return what each objective is multiplied by, so that smaller is better."""
    if maximize is False:
        return np.ones(m)
    flags = np.asarray(maximize, object)
    if not all(isinstance(flag, bool | np.bool_) for flag in flags.flat):
        raise TypeError(
            f"maximize must be True or False, or one of them for each objective, got {maximize!r}"
        )
    if flags.shape not in ((), (m,)):
        raise ValueError(f"maximize must have one entry for each of {m} objectives, got shape {flags.shape}")
    return np.where(flags.astype(bool), -1.0, np.ones(m))


def as_costs(values: ArrayLike, name: str, maximize: Any, **checks: Any) -> Floats:
    """Return rows of points in which smaller is better. Unless `checks` say so, any number will do."""
    F = as_matrix(values, name, **{"min_rows": 0, "finite": False, **checks})
    return F if maximize is False else for_kernel(F * signs_of(maximize, F.shape[1]))


def as_vector(values: ArrayLike, name: str, size: int, each: str, finite: bool = True) -> Floats:
    vector = as_floats(values, name, finite=finite)
    if vector.shape != (size,):
        raise ValueError(f"{name} must have one number for each of {size} {each}, got shape {vector.shape}")
    return vector


def as_violations(violations: ArrayLike | None, n: int) -> Floats:
    if violations is None:
        return for_kernel(np.zeros(n))
    return as_vector(violations, "violation", n, "rows", finite=False)


def levels_of(F: Floats, violations: Floats) -> Floats:
    """Return the levels that `_kernels.fronts` describes."""
    return np.where(np.isnan(F).any(axis=-1) | np.isnan(violations), np.inf, np.clip(violations, 0, HIGHEST))


def as_columns(rows: Floats) -> Floats:
    """Return the transpose, filled up as `_kernels.nearness` describes."""
    columns = np.full((*rows.shape[1:], round_up(len(rows), SPAN)), np.nan)
    columns[..., : len(rows)] = rows.T
    return columns
