"""What the classifier and the regressor share."""

import warnings
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from fastci._core.checks import as_floats, as_matrix, check_finite, for_kernel
from fastci._core.covariances import as_covariances
from fastci._core.estimators import Estimator, checked_table, for_sklearn, sample_weights, undone_on
from fastci._core.typing import Array, Floats, Seed
from fastci.neural._rbf.layout import MAHALANOBIS, Task
from fastci.neural._rbf.network import Model, evaluate, pack, unpack
from fastci.neural._rbf.settings import Settings, form_of, settings_of
from fastci.neural._rbf.start import solve_outputs, start_centers, start_sizes
from fastci.neural._rbf.training import train

_FEW = 0.05  # A share of the rows.


@dataclass(repr=False, eq=False)
class RBF(Estimator):
    """`RBFClassifier` describes the parameters."""

    n_centers: int = 20
    _: KW_ONLY
    init: Any = "k-means"
    sigma: Any = "neighbors"
    basis: str = "gaussian"
    metric: str | float = "euclidean"
    alpha: float = 1e-4
    solver: Any = "lbfgs"
    learning_rate_init: Any = 1e-3
    radius_parameter: str = "sigma"
    batch_size: int | None = None
    shuffle: bool = True
    max_iter: int = 100
    tol: float = 1e-4
    n_iter_no_change: int = 10
    early_stopping: bool = False
    validation_fraction: float = 0.1
    random_state: Seed = None

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "centers_")

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Place the units among the rows of `X`, solve the output layer, and train all parameters."""
        with undone_on(BaseException, self):
            (basis, p), settings = form_of(self), settings_of(self)
            task, held_out = self._split(self._task(X, y, sample_weight), settings)
            X, n_outputs = task.X, task.targets.shape[1]
            centers = start_centers(self.init, self.n_centers, X, p, settings.seed)
            sizes = start_sizes(self.sigma, X, centers, p)
            start = Model(centers, sizes, np.zeros((n_outputs, len(centers))), np.zeros(n_outputs))
            net = pack(start, basis, p, X.dtype, settings.squared_radii)
            with_biases = not (isinstance(self.init, str) and self.init == "all")
            reached = solve_outputs(net, task, settings.alpha, with_biases)
            curve = train(net, task, held_out, settings)
            self.loss_curve_, self.n_iter_ = curve.losses, len(curve.losses)
            self.validation_losses_ = None if held_out is None else curve.held_out_losses
            self.centers_, sizes, self.coef_, self.intercept_ = unpack(net)
            self.__dict__.pop("sigmas_" if p == MAHALANOBIS else "covariances_", None)
            setattr(self, "covariances_" if p == MAHALANOBIS else "sigmas_", sizes)
        if reached < _FEW:
            text = f"at the start {1 - reached:.0%} of the rows activate no unit; raise sigma, or scale X"
            warnings.warn(text, stacklevel=2)
        if held_out is None and curve.losses and curve.losses[-1] > _loss_of_divergence(task):
            text = f"training diverged, to a loss of {curve.losses[-1]:.3g}; lower learning_rate_init"
            warnings.warn(text, ConvergenceWarning, stacklevel=2)
        return self

    def activations(self, X: Any) -> Floats:
        """Return the hidden units' activations, (samples, units)."""
        return self._evaluate(X, hidden=True)

    def _encode(self, y: Any) -> tuple[Array, bool]:
        """Return the targets (samples, outputs), and whether the outputs go through a softmax."""
        raise NotImplementedError

    def _data(self, X: Any, reset: bool) -> Floats:
        check_finite(X := for_kernel(checked_table(self, X, reset, order="C")), "X")
        return X

    def _task(self, X: Any, y: Any, sample_weight: Any) -> Task:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        X, (targets, softmax) = self._data(X, True), self._encode(for_sklearn(y, "y"))
        if len(targets) != len(X):
            raise ValueError(f"y must have an entry for each of the {len(X)} rows of X, got {len(targets)}")
        importance = sample_weights(sample_weight, len(X))
        for name, values in (("y", targets), ("sample_weight", importance)):
            if np.abs(values).max() > np.finfo(X.dtype).max:
                raise ValueError(f"{name} has values too large for X's type, {X.dtype}")
        if (importance := importance.astype(X.dtype)).min() < 0 or not importance.any():
            raise ValueError("sample_weight must not be negative, nor all zero")
        if not (counted := importance > 0).all():
            X, targets, importance = X[counted], targets[counted], importance[counted]
        return Task(for_kernel(X), for_kernel(targets, X.dtype), for_kernel(importance), softmax)

    def _split(self, task: Task, settings: Settings) -> tuple[Task, Task | None]:
        """Return the samples to train on, and those held out: the same share of each class."""
        if not (share := settings.held_out_share):
            return task, None
        from sklearn.model_selection import train_test_split

        classes = task.targets.argmax(axis=1) if is_classifier(self) else None
        try:
            parts = train_test_split(
                *task[:3], test_size=share, random_state=settings.seed % 2**32, stratify=classes
            )
        except ValueError as error:
            raise ValueError(
                f"early_stopping cannot hold out a validation_fraction of {share}: {error}"
            ) from None
        X, held_X, targets, held_targets, importance, held_importance = map(for_kernel, parts)
        kept = Task(X, targets, importance, task.softmax)
        return kept, Task(held_X, held_targets, held_importance, task.softmax)

    def _model(self, features: int, p: float) -> Model:
        """Return the fitted attributes, which users may have changed, if they agree."""
        centers = as_matrix(self.centers_, "centers_", n_columns=features, keep_float32=True)
        weights = as_matrix(self.coef_, "coef_", n_columns=len(centers), keep_float32=True)
        if not hasattr(self, "covariances_" if p == MAHALANOBIS else "sigmas_"):
            raise ValueError(f"metric is {self.metric!r}, for which this network was not fitted")
        biases = _vector(self.intercept_, "intercept_", len(weights))
        if p == MAHALANOBIS:
            sizes = as_covariances(self.covariances_, "covariances_", *centers.shape)
        else:
            sizes = _vector(self.sigmas_, "sigmas_", len(centers))
        return Model(centers, sizes, weights, biases)

    def _evaluate(self, X: Any, hidden: bool = False) -> Floats:
        check_is_fitted(self)
        X, (basis, p) = self._data(X, False), form_of(self)
        model = self._model(X.shape[1], p)
        return evaluate(pack(model, basis, p, np.result_type(X, model.centers)), X, hidden)


def _loss_of_divergence(task: Task) -> float:
    """Return a loss far above any that solving leaves, which is at most that of outputs of 0."""
    largest = float(np.abs(task.targets).max())
    return 100 * task.targets.shape[1] * largest * largest


def _vector(values: Any, name: str, length: int) -> Floats:
    if (vector := as_floats(values, name)).shape != (length,):
        raise ValueError(f"{name} must have the shape {(length,)}, got {vector.shape}")
    return vector
