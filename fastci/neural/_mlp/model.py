"""A perceptron apart from its training: the parameters, the fitted network, and its stored form."""

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from fastci._core.checks import as_choice
from fastci._core.estimators import (
    Estimator,
    check_weights,
    checked_table,
    fitted_layers,
    fitted_precision,
)
from fastci._core.typing import Array, Floats, Seed
from fastci.neural._mlp.network import (
    Network,
    Samples,
    as_samples,
    no_samples,
    pack,
)
from fastci.neural._mlp.options.checks import layer_options
from fastci.neural._mlp.options.packing import check_sparse, extended
from fastci.neural._mlp.outputs import OUTPUTS
from fastci.neural._mlp.predict import predict
from fastci.neural._mlp.storage import restored_training, stored_training
from fastci.neural._mlp.unpacked import predict_unpacked, suits
from fastci.neural._training.units import COMMON, IDENTITY

if TYPE_CHECKING:
    from fastci._core.export import RowKernel

SPARSE = ["csr", "csc"]


@dataclass(repr=False, eq=False)
class Perceptron(Estimator):
    """The fields make the constructor."""

    hidden_layer_sizes: Any = (100,)
    activation: Any = "relu"
    _: KW_ONLY
    solver: Any = "adam"
    alpha: float = 1e-4
    batch_size: int | str = "auto"
    learning_rate: str = "constant"
    learning_rate_init: float = 1e-3
    power_t: float = 0.5
    max_iter: int = 200
    shuffle: bool = True
    random_state: Seed = None
    tol: float = 1e-4
    verbose: int = False
    warm_start: bool = False
    momentum: float = 0.9
    nesterovs_momentum: bool = True
    early_stopping: bool = False
    validation_fraction: float = 0.1
    beta_1: float = 0.9
    beta_2: float = 0.999
    epsilon: float = 1e-8
    n_iter_no_change: float = 10
    max_fun: int = 15000
    init: Any = "auto"
    connections: Any = None
    residual: Any = False
    batch_norm: bool = False
    dropout: Any = 0.0
    input_dropout: float = 0.0
    input_noise: float = 0.0
    top_k: Any = None
    activity_penalty: float = 0.0
    activity_target: float = 0.0

    _classifies: ClassVar[bool] = False
    _usual_losses: ClassVar[tuple[str, ...]]

    def as_kernel(self) -> "RowKernel":
        """Return a compiled `f(x, out)` for one row: a classifier's `predict_proba`, a regressor's `predict`.

        It has its own copy of the weights, and computes in float64. A row that is not finite gives NaN.
        """
        from fastci.neural._mlp.export import forward_kernel

        check_is_fitted(self)
        return forward_kernel(self)

    def collapsed(self) -> Self:
        """Return a fitted copy with the same outputs, whose linear hidden layers are merged into the next.

        Batch normalisation is merged likewise.
        """
        from fastci.neural._mlp.collapse import collapsed

        check_is_fitted(self)
        return collapsed(self)

    def _scaling(self) -> tuple[Floats, Floats]:
        """Return what is added to each of the network's outputs, and before that, its factor."""
        return np.zeros(self.n_outputs_), np.ones(self.n_outputs_)

    def _weights(self) -> tuple[Any, Any]:
        return fitted_layers(self, "coefs_"), fitted_layers(self, "intercepts_")

    def _is_plain(self) -> bool:
        """Return whether the fitted network needs none of the kernels for options."""
        usual = self.out_activation_ in ("identity", "logistic", "softmax", "exp")
        return not layer_options(self) and usual and getattr(self, "batch_norm_", None) is None

    def _pack(
        self, samples: Samples, n_features: int, n_outputs: int, always_extended: bool = False
    ) -> Network:
        plain = not always_extended and self._is_plain()
        output = OUTPUTS[as_choice(self.out_activation_, "out_activation_", OUTPUTS)]
        activation = COMMON[self.activation] if plain else IDENTITY
        network = pack(*self._weights(), samples, n_features, activation, output)
        if (found := network.layers[-1]["fan_out"]) != n_outputs:
            raise ValueError(f"the fitted network has {found} outputs, but {n_outputs} are needed")
        network = network if plain else extended(network, self)
        if len(samples.starts) > 0:
            check_sparse(network)
        return network

    def _checked_rows(self, X: Any) -> Any:
        check_is_fitted(self)
        return checked_table(self, X, reset=False, accept_sparse=SPARSE)

    def _outputs(self, X: Any, winners_only: bool = False) -> Array:
        X = self._checked_rows(X)
        dtype = np.result_type(X.dtype, fitted_precision(self))
        by_columns = isinstance(X, np.ndarray) and np.isfortran(X)
        samples, weights = as_samples(X.T if by_columns else X, dtype), self._weights()
        if suits(*weights, X, dtype) and self._is_plain():
            kinds = COMMON[self.activation], OUTPUTS[self.out_activation_]
            out = predict_unpacked(*weights, *kinds, samples.values, len(X), by_columns)
            if out is not None and out.shape[1] == self.n_outputs_:  # Or else the other way names the fault.
                return out.argmax(axis=1) if winners_only else out
        network = self._pack(samples, X.shape[1], self.n_outputs_)
        check_weights(network.parameters)
        return predict(network, samples, X.shape[0], winners_only, by_columns)

    def _fitted(self, dtype: Any, always_extended: bool = False) -> Network:
        return self._pack(no_samples(dtype), self.n_features_in_, self.n_outputs_, always_extended)

    def _stored(self) -> dict[str, Any]:
        if not self.__sklearn_is_fitted__() or getattr(self, "_history", None) is None:
            return super()._stored()
        training = stored_training(self._history, self._optimiser, self._fitted(fitted_precision(self)))
        return super()._stored() | {"training": training}

    @classmethod
    def _restored(cls, **state: Any) -> Self:
        training, model = state.pop("training", None), super()._restored(**state)
        if model.__sklearn_is_fitted__():
            network = model._fitted(fitted_precision(model))
            model._history, model._optimiser = restored_training(training, network)
        return model

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coefs_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
