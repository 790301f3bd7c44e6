"""`MLPClassifier`: labels in, labels and probabilities out."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import column_or_1d
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import type_of_target

from fastci._core.checks import as_choice, as_float, for_kernel
from fastci._core.estimators import class_codes, fitted_classes
from fastci._core.stored import storable
from fastci._core.typing import Array, Floats
from fastci.neural._mlp.estimator import MLP, as_importance, has_stochastic_solver
from fastci.neural._mlp.network import Network, Samples
from fastci.neural._mlp.predict import predict


@storable("neural.MLPClassifier")
@dataclass(repr=False, eq=False)
class MLPClassifier(ClassifierMixin, MLP):
    """A multi-layer perceptron that classifies: a drop-in for scikit-learn's, with its weights for a seed.

    Two classes share one logistic output, more get a softmax, and a 0/1 matrix of labels gets a logistic
    output a column. float32 data gives a float32 network.

    Parameters
    ----------
    hidden_layer_sizes : sequence of int
    activation : str or functions.Activation, or one for each hidden layer
        "relu", "logistic", "tanh", "identity", "leaky_relu", "softplus", "semilinear", "sine" or "step".
    solver : str or one of `optimizers`
        "adam", "sgd", "lbfgs", "momentum", "nesterov", "manhattan", "supersab", "rprop", "quickprop",
        "adagrad", "rmsprop", "adadelta", "nadam" or "adamax".
    alpha : float
        The weight of the penalty on squared weights.
    batch_size : int or "auto"
        From 1, which is online training, to the number of samples. "auto" is at most 200.
    learning_rate : {"constant", "invscaling", "adaptive"}
        For "sgd": keep the rate, divide it by the samples seen to the `power_t`, or by 5 at each stall.
    learning_rate_init, power_t : float
    max_iter : int
        The most epochs, or the most steps of "lbfgs".
    shuffle : bool
        Whether each epoch takes the rows in a new order.
    random_state : int, RandomState, Generator or None
        None stands for NumPy's global state, as in scikit-learn.
    tol, n_iter_no_change
        Training stalls when more than `n_iter_no_change` epochs in a row gain less than `tol`.
    verbose : bool
    warm_start : bool
        Whether `fit` goes on from the current weights, with a new optimiser.
    momentum : float
    nesterovs_momentum : bool
    early_stopping : bool
        Whether to hold out `validation_fraction` of the rows, watch their score and keep the best weights.
    validation_fraction : float
    beta_1, beta_2, epsilon : float
        Adam's decay rates and its guard against division by zero.
    max_fun : int
        The most evaluations of the loss by "lbfgs".
    init : str or list
        "auto" is scikit-learn's. These start biases at 0: "uniform", "uniform_fan_in" and
        "uniform_sqrt_fan_in", within 1, 1/p and 1/sqrt(p) for p inputs; "xavier_uniform", "xavier_normal" and
        "he". A list gives (weights, biases) for the first layers, or all.
    connections : list, optional
        For each layer, None or a matrix (fan_in, fan_out) whose zeros mark absent links.
    residual : bool or list of (int, int)
        Pairs (from, to) of layers of one size, with 0 for the inputs: the second adds the first's outputs to
        its own. True links each hidden layer to the next, where their sizes agree.
    batch_norm : bool
        Whether each hidden layer's activations are standardised over the batch, then scaled and shifted.
    dropout : float, or one for each hidden layer
        The share of units that each training sample leaves out.
    input_dropout, input_noise : float
        The same for the inputs, and the deviation of Gaussian noise that training adds to them.
    top_k : int or None, or one for each hidden layer
        How many of the most active units keep their output, in training and in prediction.
    activity_penalty, activity_target : float
        Each hidden layer adds to a sample's loss the penalty times the sum of its absolute activations, as
        far as that exceeds the target times its size.
    loss : {"log_loss", "squared_error", "absolute_error"}
        The cross entropy, or an error of the probabilities.
    class_weight : mapping or "balanced", optional
        A factor on the weights of each class's samples.

    Attributes
    ----------
    coefs_, intercepts_ : list of ndarray
        Each layer's weights (fan_in, fan_out) and biases (fan_out,).
    batch_norm_ : list of ndarray, or None
        Each hidden layer's scales, shifts, means and variances, in four rows.
    classes_ : ndarray
    loss_, best_loss_, loss_curve_, validation_scores_, best_validation_score_
        The last and the best loss and that of each epoch; with early stopping, scores stand for losses.
    n_iter_, t_ : int
        The epochs of the last call, and the samples seen in all.
    n_layers_, n_outputs_, out_activation_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> from fastci.neural import MLPClassifier
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], ["even", "odd", "odd", "even"]
    >>> MLPClassifier((8,), learning_rate_init=0.1, random_state=0).fit(X, y).predict(X).tolist()
    ['even', 'odd', 'odd', 'even']
    """

    _: KW_ONLY
    loss: str = "log_loss"
    class_weight: Any = None

    _classifies = True
    _usual_losses = ("log_loss",)

    @available_if(has_stochastic_solver)
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, classes: Any = None) -> Self:
        """Train for one epoch, keeping the optimiser's state. The first call must name all the `classes`."""
        if classes is None and not self._has_trained():
            raise ValueError("classes must be passed on the first call to partial_fit")
        return self._fit(X, y, sample_weight, incremental=True, classes=classes)

    def predict(self, X: Any) -> Array:
        """Return each row's likeliest class, or a 0/1 matrix where rows have several labels."""
        if getattr(self, "out_activation_", None) == "softmax":
            winners = self._outputs(X, winners_only=True)
            return fitted_classes(self, self.n_outputs_)[winners]
        chosen = (self._outputs(X) > 0.5).astype(np.int64)
        if self.n_outputs_ > 1:
            return chosen
        return fitted_classes(self, 1 if np.size(self.classes_) == 1 else 2).take(chosen[:, 0], mode="clip")

    def predict_proba(self, X: Any) -> Floats:
        """Return probabilities (samples, classes), in the order of `classes_`."""
        p = self._outputs(X)
        return np.hstack([1 - p, p]) if self.n_outputs_ == 1 else p

    def predict_log_proba(self, X: Any) -> Floats:
        """Return the natural logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(p := self.predict_proba(X), out=p)

    def _encode(self, y: Any, fresh: bool, incremental: bool, classes: Any) -> tuple[Array, int, str]:
        as_choice(self.loss, "loss", ["log_loss", "squared_error", "absolute_error"])
        if y.ndim == 2 and y.shape[1] == 1:
            y = column_or_1d(y, warn=True)
        kind = type_of_target(y, input_name="y", raise_unknown=True)
        if kind == "multilabel-indicator":
            if fresh:
                self.classes_ = np.arange(y.shape[1])
            return y == max(1, y.max()), y.shape[1], "logistic"
        if kind not in ("binary", "multiclass"):
            raise ValueError(f"Unknown label type: y must hold classes or a 0/1 matrix, got {kind} values")
        if not (fresh or incremental) and set(np.ravel(self.classes_).tolist()) != set(np.unique(y).tolist()):
            raise ValueError(
                f"warm_start needs the same classes as the last fit, {self.classes_}; y has {np.unique(y)}"
            )
        targets, count = class_codes(self, y, fresh, classes)[:, None], np.size(self.classes_)
        return (targets, count, "softmax") if count > 2 else (targets, 1, "logistic")

    def _importance(self, y: Any, sample_weight: Any, dtype: Any, incremental: bool) -> Floats:
        importance = as_importance(sample_weight, y.shape[0], dtype)
        if self.class_weight is None:
            return importance
        if y.ndim == 2 and y.shape[1] > 1:
            raise ValueError("class_weight needs one label a sample; use sample_weight")
        present, places = np.unique(np.ravel(y), return_inverse=True)
        if isinstance(self.class_weight, Mapping):
            if unknown := set(self.class_weight) - set(np.ravel(self.classes_).tolist()):
                raise ValueError(f"class_weight names classes that are not among {self.classes_}: {unknown}")
            weights = {label: as_float(w, "each class_weight", 0) for label, w in self.class_weight.items()}
            factors = np.array([weights.get(label, 1.0) for label in present.tolist()])
        else:
            as_choice(self.class_weight, "class_weight, if not a mapping or None,", ["balanced"])
            if incremental:
                raise ValueError(
                    "partial_fit cannot find class_weight='balanced' from a chunk; give a mapping"
                )
            totals = np.bincount(places, importance)
            factors = np.divide(totals.mean(), totals, out=np.zeros(len(totals)), where=totals != 0)
        if (importance := importance * factors[places]).sum() == 0:
            raise ValueError("class_weight leaves no sample with any weight")
        return for_kernel(importance, dtype)

    def _score_rows(self, network: Network, samples: Samples, targets: Floats, importance: Floats) -> float:
        if self.out_activation_ == "softmax":
            right = predict(network, samples, len(targets), winners_only=True) == targets[:, 0]
        else:
            right = ((predict(network, samples, len(targets), winners_only=False) > 0.5) == targets).all(
                axis=1
            )
        return float(np.average(right, weights=importance.astype(np.float64)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
