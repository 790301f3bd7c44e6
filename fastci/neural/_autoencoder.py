"""`Autoencoder`: perceptrons that learn to give back their inputs, stacked layer by layer."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin, clone
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from fastci._core.checks import as_bool, as_choice, as_seed, check_finite
from fastci._core.estimators import PRECISIONS, Estimator, checked_table, for_sklearn, undone_on
from fastci._core.stored import storable
from fastci._core.typing import Floats, Seed
from fastci.neural._deep.geometry import as_sizes
from fastci.neural._mlp import MLPClassifier, MLPRegressor
from fastci.neural._mlp.inspection import hidden_outputs
from fastci.neural._mlp.options.checks import per_layer

_HANDED_ON = (
    "input_dropout", "input_noise", "activity_penalty", "activity_target", "solver", "alpha", "batch_size",
    "learning_rate_init", "max_iter", "tol", "n_iter_no_change", "early_stopping", "validation_fraction",
)  # fmt: skip
_OUTPUT_OF_LOSS = {"squared_error": "identity", "absolute_error": "identity", "log_loss": "logistic"}


@storable("neural.Autoencoder")
@dataclass(repr=False, eq=False)
class Autoencoder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """Learns features from which the inputs can be rebuilt: few, sparse, or robust to noise.

    Each layer is trained as the hidden layer of an `MLPRegressor` that rebuilds the features of the layer
    before. The parameters from `input_dropout` on are handed to each of those.

    Parameters
    ----------
    hidden_layer_sizes : sequence of int
        The encoder's layers; the last gives the features. The decoder mirrors them.
    activation : str or functions.Activation
    loss : {"squared_error", "absolute_error", "log_loss"}
        Of the rebuilt inputs. The outputs are linear, but logistic for "log_loss", which takes 0 to 1.
    fine_tune : bool
        Whether a stack of several layers is then trained as a whole.
    top_k : int or None, or one for each layer
        How many of the most active units keep their output.
    input_dropout, input_noise : float
        For denoising: the share of inputs that training leaves out, and the deviation of noise that it adds.
    activity_penalty, activity_target : float
        For sparse features.
    solver, alpha, batch_size, learning_rate_init, max_iter, tol, n_iter_no_change
    early_stopping, validation_fraction
    random_state : int, Generator, RandomState or None

    Attributes
    ----------
    coefs_, intercepts_ : list of ndarray
        The weights (fan_in, fan_out) and biases of the encoder's layers, then of the decoder's.
    loss_curves_ : list of list of float
        Each epoch's loss, for each layer and then for the fine-tuning. With "lbfgs", only the last loss.
    n_iter_ : int
        The epochs of all those together.
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from fastci.neural import Autoencoder
    >>> X = load_digits().data / 16
    >>> model = Autoencoder((16,), learning_rate_init=0.01, random_state=0).fit(X)
    >>> features = model.transform(X)
    >>> features.shape, bool(abs(model.inverse_transform(features) - X).mean() < 0.1)
    ((1797, 16), True)
    """

    hidden_layer_sizes: Any = (32,)
    activation: Any = "tanh"
    _: KW_ONLY
    loss: str = "squared_error"
    fine_tune: bool = True
    top_k: Any = None
    input_dropout: float = 0.0
    input_noise: float = 0.0
    activity_penalty: float = 0.0
    activity_target: float = 0.0
    solver: Any = "adam"
    alpha: float = 1e-4
    batch_size: int | str = "auto"
    learning_rate_init: float = 1e-3
    max_iter: int = 200
    tol: float = 1e-5
    n_iter_no_change: float = 10
    early_stopping: bool = False
    validation_fraction: float = 0.1
    random_state: Seed = None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Train on `X` (samples, features); `y` is ignored. After an error or Ctrl-C, all is as it was."""
        with undone_on(BaseException, self):
            self._fit(X)
        return self

    def transform(self, X: Any) -> Floats:
        """Return the features (samples, units of the last layer)."""
        check_is_fitted(self)
        return self._encode(self._halves()[0], self._top_ks(), checked_table(self, X, reset=False))

    def inverse_transform(self, X: Any) -> Floats:
        """Return the inputs that the decoder rebuilds from the features `X`."""
        check_is_fitted(self)
        decoder, X = self._halves()[1], check_array(for_sklearn(X, "X"), dtype=PRECISIONS, input_name="X")
        if X.shape[1] != self._n_features_out:
            raise ValueError(
                f"X has {X.shape[1]} columns, but the encoder gives {self._n_features_out} features"
            )
        return self._forward(decoder, None, self._output(), X)

    def score(self, X: Any, y: Any = None) -> float:
        """Return minus the mean squared error of the rebuilt `X`, so that more is better."""
        rebuilt = self.inverse_transform(np.asarray(self.transform(X)))
        return -float(np.mean((rebuilt - checked_table(self, X, reset=False)) ** 2, dtype=np.float64))

    def to_mlp(self, mlp: Any) -> Any:
        """Return an unfitted copy of an MLP whose hidden layers start as the encoder, to fine-tune them.

        Examples
        --------
        >>> from sklearn.datasets import load_digits
        >>> from fastci.neural import Autoencoder, MLPClassifier
        >>> X, y = load_digits(return_X_y=True)
        >>> options = {"learning_rate_init": 0.01, "tol": 1e-3, "random_state": 0}
        >>> stack = Autoencoder((32, 16), **options).fit(X / 16)
        >>> stack.to_mlp(MLPClassifier(**options)).fit(X / 16, y).score(X / 16, y) > 0.95
        True
        """
        check_is_fitted(self)
        if not isinstance(mlp, MLPClassifier | MLPRegressor):
            raise TypeError(f"mlp must be an MLPClassifier or an MLPRegressor, got {mlp!r}")
        encoder = [(np.array(weights), np.array(biases)) for weights, biases in self._halves()[0]]
        sizes = tuple(len(biases) for _, biases in encoder)
        return clone(mlp).set_params(
            hidden_layer_sizes=sizes, activation=self.activation, top_k=self.top_k, init=encoder
        )

    def _fit(self, X: Any) -> None:
        sizes, top_ks, fine_tune = self._sizes(), self._top_ks(), as_bool(self.fine_tune, "fine_tune")
        random = np.random.default_rng(as_seed(self.random_state, "random_state"))
        self.loss_curves_: list[list[float]] = []
        self.n_iter_ = 0
        check_finite(X := checked_table(self, X, reset=True), "X")
        if self._output() == "logistic" and not 0 <= X.min() <= X.max() <= 1:
            raise ValueError("X must lie between 0 and 1 for loss='log_loss'")
        if isinstance(self.activation, list | tuple):
            raise TypeError("activation must be one name or one Activation, which all layers share")
        encoder: list[Any] = []
        decoder: list[Any] = []
        features = X
        for size, top_k in zip(sizes, top_ks):
            ending = {"output_activation": self.activation} if encoder else {"loss": self.loss}
            first, last = self._trained(features, random, hidden_layer_sizes=(size,), top_k=top_k, **ending)
            encoder, decoder = [*encoder, first], [last, *decoder]
            features = self._encode([first], [top_k], features)
        layers = encoder + decoder
        if fine_tune and len(sizes) > 1:
            hidden, top_ks = sizes + sizes[-2::-1], top_ks + [None] * (len(sizes) - 1)
            layers = self._trained(
                X, random, hidden_layer_sizes=hidden, top_k=top_ks, loss=self.loss, init=layers
            )
        self.coefs_, self.intercepts_ = map(list, zip(*layers))

    def _trained(self, X: Floats, random: np.random.Generator, **options: Any) -> list[tuple[Floats, Floats]]:
        options |= {name: getattr(self, name) for name in _HANDED_ON}
        mlp = MLPRegressor(activation=self.activation, random_state=int(random.integers(2**32)), **options)
        mlp.fit(X, X if X.shape[1] > 1 else X[:, 0])
        self.loss_curves_.append(getattr(mlp, "loss_curve_", [mlp.loss_]))
        self.n_iter_ += mlp.n_iter_
        return list(zip(mlp.coefs_, mlp.intercepts_))

    def _encode(self, layers: list[Any], top_ks: list[Any], X: Floats) -> Floats:
        if top_ks[-1] is None:
            return self._forward(layers, top_ks[:-1], self.activation, X)
        biases = np.asarray(layers[-1][1])  # Only a hidden layer has a top_k, so an unused output follows.
        unused = np.zeros((biases.size, 1), biases.dtype), np.zeros(1, biases.dtype)
        return hidden_outputs(self._mlp([*layers, unused], top_ks, "identity", X), X, len(layers))

    def _forward(self, layers: list[Any], top_ks: Any, output: Any, X: Floats) -> Floats:
        return self._mlp(layers, top_ks, output, X).predict(X).reshape(len(X), -1)

    def _mlp(self, layers: list[Any], top_ks: Any, output: Any, X: Floats) -> MLPRegressor:
        mlp = MLPRegressor(activation=self.activation, top_k=top_ks, output_activation=output)
        mlp.coefs_, mlp.intercepts_ = map(list, zip(*layers))
        mlp._begin([X.shape[1], *map(len, mlp.intercepts_)], getattr(output, "name", output))
        return mlp

    def _sizes(self) -> tuple[int, ...]:
        return as_sizes(self.hidden_layer_sizes, "hidden_layer_sizes", 1)

    def _top_ks(self) -> list[Any]:
        return per_layer(self.top_k, "top_k", len(self._sizes()), lambda k, _: k)

    def _output(self) -> str:
        return _OUTPUT_OF_LOSS[as_choice(self.loss, "loss", _OUTPUT_OF_LOSS)]

    def _halves(self) -> tuple[list[Any], list[Any]]:
        """Return the (weights, biases) of the encoder's layers, and of the decoder's."""
        depth, layers = len(self._sizes()), list(zip(self.coefs_, self.intercepts_))
        if not len(self.coefs_) == len(self.intercepts_) == 2 * depth:
            raise ValueError(
                f"coefs_ and intercepts_ must have {2 * depth} entries for these hidden_layer_sizes"
            )
        return layers[:depth], layers[depth:]

    @property
    def _n_features_out(self) -> int:
        return len(self._halves()[0][-1][1])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
