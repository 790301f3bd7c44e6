"""SciPy's constraints, packed for the kernels."""

import contextlib
from typing import Any

import numpy as np
from numba.core.errors import NumbaError
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint

from fastci._core.calls import address_of
from fastci._core.checks import as_floats
from fastci._core.functions import is_compiled, point_type, result_type
from fastci._core.memory import check_memory
from fastci._core.typing import Floats
from fastci.compat.scipy import _kernels as kernels
from fastci.evolution import _scoring

_as_levels = _scoring.Constraints().as_numbers
_WRONG_SHAPE = (
    "An array returned from a Constraint has the wrong shape. It must be (M,) for a point, or with "
    "vectorized=True (M, S) for S points, where M is the number of the constraint's components."
)


class Constraints:
    """All the constraints of a run, for up to `rows` points at a time. `point` shows their sizes."""

    def __init__(self, constraints: Any, point: Floats, rows: int, vectorized: bool) -> None:
        self.given, self._vectorized = constraints, vectorized
        self.spans: list[slice] = []  # The components of each.
        self.in_python: list[tuple[Any, slice]] = []
        self._kernels: list[Any] = []  # Keeps alive the code whose addresses are taken.
        limits: list[Floats] = [np.empty((2, 0))]
        matrices, compiled, count = [], [], 0
        for constraint in constraints if hasattr(constraints, "__len__") else [constraints]:
            matrices.append(_linear_part(constraint, point))
            span = slice(count, count := count + matrices[-1].shape[0])
            self.spans.append(span)
            limits.append(_limits(constraint, span.stop - span.start))
            if isinstance(constraint, NonlinearConstraint):
                if address := self._address(constraint.fun):
                    compiled.append((address, span.start, span.stop))
                else:
                    self.in_python.append((constraint.fun, span))
        check_memory(24 * rows * count, f"a population of {rows} with these constraints", "use a smaller one")
        (lower, upper), table = np.hstack(limits), np.array(compiled, np.int64).reshape(-1, 3)
        self.conditions = kernels.Conditions(
            *_stacked(matrices), lower, upper, np.zeros((rows, count)), table
        )

    def _address(self, function: Any) -> int:
        """Return where kernels can call a constraint's function, or 0 if Python must."""
        if is_compiled(function) and not self._vectorized:
            with contextlib.suppress(TypeError, NumbaError):
                result = result_type(function, "a constraint", (point_type(np.float64),))
                if _scoring.Constraints().writer(result):
                    self._kernels.append(kernels.leveller(function))
                    return address_of(self._kernels[-1], kernels.LEVELS)
        return 0

    def fill_levels(self, points: Floats, together: bool) -> None:
        """Call the functions that kernels cannot: for each point, or for all `together` as columns."""
        for function, span in self.in_python:
            levels = self.conditions.levels[: len(points), span]
            if together:
                result = _as_levels(function(points.copy().T))
                if result.T.shape != levels.shape and (result.size != levels.size or 1 not in levels.shape):
                    raise RuntimeError(_WRONG_SHAPE)
                levels[:] = result.T.reshape(levels.shape)
                continue
            for point, out in zip(points.copy(), levels):
                result = _as_levels(function(point))
                if result.size != len(out):
                    raise RuntimeError(_WRONG_SHAPE)
                out[:] = result.ravel()

    def report(self, x: Floats) -> dict[str, Any]:
        """Return the fields of a result that say how far `x` is from feasible."""
        if not self.spans:
            return {}
        points, excess = np.array(x, np.float64).reshape(1, -1), np.empty((1, self.spans[-1].stop))
        self.fill_levels(points, False)
        kernels.fill_excess(points, self.conditions, excess)
        most = excess.max(initial=0)
        return {"constr": [excess[0, span] for span in self.spans], "constr_violation": most, "maxcv": most}


def _linear_part(constraint: Any, point: Floats) -> Any:
    """Return a sparse matrix with a row for each component."""
    if isinstance(constraint, NonlinearConstraint):
        return sparse.csr_array((_as_levels(constraint.fun(point.copy())).size, len(point)))
    if isinstance(constraint, Bounds):
        return sparse.eye_array(len(point), format="csr")
    if not isinstance(constraint, LinearConstraint):
        raise ValueError(
            f"constraints must be NonlinearConstraint, LinearConstraint or Bounds, got {constraint!r}"
        )
    dense = not sparse.issparse(constraint.A)
    matrix = sparse.csr_array(np.atleast_2d(constraint.A) if dense else constraint.A, copy=True)
    if matrix.shape[1:] != point.shape:
        raise ValueError(f"a LinearConstraint must have {len(point)} columns, got shape {matrix.shape}")
    matrix.check_format()
    return matrix


def _limits(constraint: Any, count: int) -> Floats:
    limits = np.empty((2, count))
    for out, name in zip(limits, ("lb", "ub")):
        limit = as_floats(getattr(constraint, name), f"a constraint's {name}", finite=False)
        if limit.size not in (1, count):
            raise RuntimeError(f"{_WRONG_SHAPE} Here M is {count}, but {name} has {limit.size} entries.")
        if np.isnan(limit).any():
            raise ValueError(f"a constraint's {name} must not be NaN; use infinity for no limit")
        out[:] = limit.ravel()
    return limits


def _stacked(matrices: list[Any]) -> tuple[Any, Any, Any]:
    if not matrices:
        return np.zeros(1, np.int64), np.empty(0, np.int64), np.empty(0)
    matrix = sparse.vstack(matrices, format="csr")
    entries = as_floats(matrix.data, "the matrix of a LinearConstraint").copy()
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), entries
