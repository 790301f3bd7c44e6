"""`RBFRegressor`: numbers in, numbers out."""

from typing import Any

from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils import check_array

from fastci._core.estimators import PRECISIONS
from fastci._core.stored import storable
from fastci._core.typing import Array, Floats
from fastci.neural._rbf.estimator import RBF


@storable("neural.RBFRegressor")
class RBFRegressor(MultiOutputMixin, RegressorMixin, RBF):
    """A radial basis function network for regression, on half the squared error.

    It has the parameters and attributes of `RBFClassifier`, but for `loss` and `classes_`.

    Examples
    --------
    >>> import numpy as np
    >>> from fastci.neural import RBFRegressor
    >>> X = np.linspace(-3, 3, 100)[:, None]
    >>> RBFRegressor(6, random_state=0).fit(X, np.sin(X[:, 0])).predict([[0.5], [1.5]]).round(2)
    array([0.48, 1.  ])
    """

    def predict(self, X: Any) -> Floats:
        """Return the outputs (samples, targets), or (samples,) for one target."""
        outputs = self._evaluate(X)
        return outputs[:, 0] if outputs.shape[1] == 1 else outputs

    def _encode(self, y: Any) -> tuple[Array, bool]:
        y = check_array(y, dtype=PRECISIONS, ensure_2d=False, input_name="y")
        return y.reshape(len(y), -1), False
