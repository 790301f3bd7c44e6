"""`RBFClassifier`: an output for each class."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import log_softmax
from sklearn.base import ClassifierMixin
from sklearn.utils import assert_all_finite, column_or_1d
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets

from fastci._core.checks import as_choice
from fastci._core.estimators import fitted_classes
from fastci._core.stored import storable
from fastci._core.typing import Array, Floats
from fastci.neural._rbf.estimator import RBF

_LOSSES = "squared_error", "log_loss"


def _has_probabilities(model: "RBFClassifier") -> bool:
    if isinstance(model.loss, str) and model.loss == "squared_error":
        raise AttributeError(f"probabilities need loss='log_loss', got {model.loss!r}")
    return True


@storable("neural.RBFClassifier")
@dataclass(repr=False, eq=False)
class RBFClassifier(ClassifierMixin, RBF):
    """A radial basis function network that classifies: units that answer near their centers, summed.

    `fit` places the units, solves the output layer by least squares, and then trains all parameters.
    float32 data gives a float32 network.

    Parameters
    ----------
    n_centers : int
        The number of hidden units, or fewer if the data have fewer distinct rows.
    init : {"k-means", "quantization", "sample", "all"} or array of shape (units, features)
        Batch or online `VectorQuantizer`, random rows, every row with biases of 0, or these centers. The last
        two ignore `n_centers`.
    sigma : {"neighbors", "diameter", "cluster"}, float or array
        The radii at the start: the mean distance to the two nearest centers; the largest distance between
        centers over the root of twice their number; the mean distance of a center's samples; or these. For
        "mahalanobis" also covariances (units, features, features).
    basis : {"gaussian", "cosine", "triangle", "rectangle"}
        The radial function. A rectangle has no slope, so its centers and radii do not move.
    metric : {"euclidean", "manhattan", "chebyshev", "mahalanobis"} or float
        A number, at least 1, is Minkowski's exponent. "mahalanobis" gives each unit a trained covariance.
    alpha : float
        Half of it times the squared output weights is added to the summed loss.
    solver : "lbfgs", or an optimiser of `fastci.neural.optimizers` or its name
    learning_rate_init : float or (float, float, float)
        One rate, or those of the centers, the radii and the output layer. 0 keeps that part as it starts,
        which is all that "lbfgs" reads of it.
    radius_parameter : {"sigma", "variance"}
        Whether the radius or its square is trained.
    batch_size : int, optional
        By default, and under "lbfgs", all samples.
    shuffle : bool
        Whether each epoch takes the rows in a new order.
    max_iter : int
        The most epochs, or steps of "lbfgs". With 0 the network is only solved.
    tol, n_iter_no_change
        Training stops when `n_iter_no_change` iterations have not lowered the loss by the share `tol`.
    early_stopping : bool
        Whether to hold out `validation_fraction` of the rows, watch their loss and keep the best parameters.
    validation_fraction : float
    random_state : int or numpy.random.Generator, optional
    loss : {"squared_error", "log_loss"}
        Half the squared error from 1-in-n targets, or the cross entropy of a softmax, which gives
        `predict_proba`.

    Attributes
    ----------
    centers_ : ndarray of shape (units, features)
    sigmas_ : ndarray of shape (units,)
        For "mahalanobis" there is `covariances_`, of shape (units, features, features), instead.
    coef_ : ndarray of shape (outputs, units)
    intercept_ : ndarray of shape (outputs,)
    loss_curve_ : list of float
        Each iteration's loss, as a mean over the samples.
    validation_losses_ : list of float or None
        That of the rows held out, without the penalty: for the solved network, then for each iteration.
    classes_, n_iter_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> from fastci.neural import RBFClassifier
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], ["even", "odd", "odd", "even"]
    >>> RBFClassifier(init=[[0, 0], [1, 1]], sigma=0.5).fit(X, y).predict(X).tolist()
    ['even', 'odd', 'odd', 'even']
    """

    loss: str = field(default="squared_error", kw_only=True)

    def predict(self, X: Any) -> Array:
        """Return the class of each row's largest output; of equal ones, the first."""
        scores = self._scores(X)
        return fitted_classes(self, scores.shape[1])[scores.argmax(axis=1)]

    def decision_function(self, X: Any) -> Floats:
        """Return the outputs (samples, classes); for two classes, the second less the first."""
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> Floats:
        """Return probabilities (samples, classes), in the order of `classes_`."""
        return np.exp(self.predict_log_proba(X))

    @available_if(_has_probabilities)
    def predict_log_proba(self, X: Any) -> Floats:
        """Return the natural logarithm of `predict_proba`."""
        as_choice(self.loss, "loss", _LOSSES)
        return log_softmax(self._scores(X), axis=1)

    def _scores(self, X: Any) -> Floats:
        scores = self._evaluate(X)
        if scores.shape[1] != np.size(self.classes_):
            raise ValueError(f"coef_ must have a row for each of the {np.size(self.classes_)} classes_")
        return scores

    def _encode(self, y: Any) -> tuple[Array, bool]:
        softmax = as_choice(self.loss, "loss", _LOSSES) == "log_loss"
        assert_all_finite(y := column_or_1d(y, warn=True), input_name="y")
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        return codes[:, None] == np.arange(len(self.classes_)), softmax
