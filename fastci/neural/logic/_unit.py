"""`ThresholdUnit`: a neuron, and the hyperplane that it draws."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import linalg

from fastci._core.checks import as_choice, as_float, as_floats, as_matrix, for_kernel
from fastci._core.reprs import summary_of_fields
from fastci._core.stored import storable
from fastci._core.threads import run_rows
from fastci._core.typing import Floats
from fastci.neural.logic._kernels import net_inputs
from fastci.neural.logic._truth import FALSE_OF_CODING

_FORMS = "explicit", "implicit", "point_direction", "normal"


@storable("neural.logic.ThresholdUnit")
@dataclass(frozen=True, eq=False)
class ThresholdUnit:
    """A neuron that fires where `weights @ x >= threshold`; also the line, plane or hyperplane between.

    Call it on one point or on rows of points.

    Parameters
    ----------
    weights : array of shape (inputs,)
    threshold : float
    coding : {"binary", "bipolar"}
        Whether false is 0 or -1. True is 1.

    Examples
    --------
    >>> from fastci.neural.logic import ThresholdUnit
    >>> both = ThresholdUnit([3, 2], 4)
    >>> both([[0, 0], [0, 1], [1, 0], [1, 1]])
    array([0, 0, 0, 1])
    >>> both.to_form("explicit")
    (array([-1.5]), 2.0)
    """

    weights: Floats
    threshold: float
    coding: str = "binary"

    __repr__ = summary_of_fields

    def __post_init__(self) -> None:
        weights = for_kernel(as_floats(self.weights, "weights", ndim=1).copy())
        if len(weights) == 0:
            raise ValueError("weights is empty; a unit needs at least 1 input")
        object.__setattr__(self, "weights", weights)
        object.__setattr__(self, "threshold", as_float(self.threshold, "threshold"))
        as_choice(self.coding, "coding", FALSE_OF_CODING)

    def __call__(self, X: Any) -> Any:
        return np.where(self._excess(X) >= 0, 1, FALSE_OF_CODING[self.coding])[()]

    def side(self, X: Any) -> Any:
        """Return 1 on the side that the weights point to, -1 on the other, and 0 on the hyperplane."""
        return np.sign(self._excess(X)).astype(np.int64)

    def distance(self, X: Any) -> Any:
        """Return the Euclidean distance from the hyperplane, with the sign of `side`."""
        return self._excess(X) / self._length()

    def recoded(self, coding: str) -> Self:
        """Return the unit for the same Boolean function, with inputs and output in this coding."""
        weights, threshold = self.weights, self.threshold
        if as_choice(coding, "coding", FALSE_OF_CODING) == self.coding:
            return self
        if coding == "bipolar":
            return type(self)(weights / 2, threshold - weights.sum() / 2, coding)
        return type(self)(weights * 2, threshold + weights.sum(), coding)

    def to_form(self, kind: str) -> tuple[Any, Any]:
        """Return the two parameters of one of the hyperplane's equations.

        - "explicit": (slopes, intercept) of `x[-1] = slopes @ x[:-1] + intercept`.
        - "implicit": (a, d) of `a @ x + d = 0`.
        - "point_direction": (p, directions) of `x = p + k @ directions`, which are orthonormal rows.
        - "normal": (p, n) of `(x - p) @ n = 0`, where n has length 1.

        `p` is the point nearest to the origin.
        """
        kind, length = as_choice(kind, "kind", _FORMS), self._length()
        if kind == "implicit":
            return self.weights, -self.threshold
        if kind == "explicit":
            if (last := float(self.weights[-1])) == 0:
                raise ValueError("a hyperplane parallel to the last axis has no explicit form")
            return -self.weights[:-1] / last, self.threshold / last
        normal = self.weights / length
        point = normal * (self.threshold / length)
        if kind == "normal":
            return point, normal
        directions = linalg.null_space(normal[None]).T
        directions[:1] *= np.linalg.slogdet(np.vstack([directions, normal]))[0]
        return point, directions

    @classmethod
    def from_form(cls, kind: str, first: Any, second: Any) -> Self:
        """Undo `to_form`. The unit fires above an explicit form, and to the left of a line's direction.

        >>> ThresholdUnit.from_form("point_direction", [0, 1], [1, 1]).side([[0, 2], [2, 0]])
        array([ 1, -1])
        """
        kind, vector = as_choice(kind, "kind", _FORMS), np.atleast_1d(as_floats(first, "first"))
        if vector.ndim != 1:
            raise ValueError(f"first must be a vector, got shape {vector.shape}")
        if kind == "explicit":
            return cls(np.append(-vector, 1), as_float(second, "the intercept"))
        if kind == "implicit":
            return cls(vector, -as_float(second, "the constant d"))._with_hyperplane()
        normal = _normal_of(second, len(vector)) if kind == "point_direction" else as_floats(second, "second")
        if normal.shape != vector.shape:
            raise ValueError(f"the normal must have the point's shape {vector.shape}, got {normal.shape}")
        return cls(normal, float(normal @ vector))._with_hyperplane()

    def _with_hyperplane(self) -> Self:
        self._length()
        return self

    def _length(self) -> float:
        if not self.weights.any():
            raise ValueError("the weights, or the normal, are all 0, so there is no hyperplane")
        return float(linalg.norm(self.weights))

    def _excess(self, X: Any) -> Any:
        X, n = as_floats(X, "X"), len(self.weights)
        rows = as_matrix(X[None] if X.ndim == 1 else X, "X", n_columns=n, min_rows=0, finite=False)
        net = np.empty(len(rows))
        run_rows("unit", net_inputs, len(rows), rows, for_kernel(self.weights), net, row_seconds=n * 1e-9)
        if not (finite := np.isfinite(net)).all():
            raise ValueError(f"the weighted sum overflows in row {finite.argmin()} of X; scale X down")
        return (net[0] if X.ndim == 1 else net) - self.threshold


def _normal_of(directions: Any, size: int) -> Floats:
    """Return the unit normal that completes the directions to a positive determinant."""
    rows = np.atleast_2d(as_floats(directions, "the directions"))
    if rows.shape != (size - 1, size):
        raise ValueError(f"the directions must have the shape {(size - 1, size)}, got {rows.shape}")
    normals = linalg.null_space(rows).T
    if len(normals) != 1:
        raise ValueError("the directions must be linearly independent, and none may be 0")
    return normals[0] * np.linalg.slogdet(np.vstack([rows, normals]))[0]
