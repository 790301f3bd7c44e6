"""What the classifier and the regressor share: checking, packing, training and keeping the result."""

import math
import numbers
import warnings
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from fastci._core.checks import as_bool, as_choice, as_seed, for_kernel
from fastci._core.estimators import (
    PRECISIONS,
    Estimator,
    check_weights,
    checked_table,
    for_sklearn,
    sample_weights,
    undone_on,
)
from fastci._core.typing import Array, Floats, Ints, Seed
from fastci.neural._mlp.descent import Descent
from fastci.neural._mlp.epochs import Epochs, History
from fastci.neural._mlp.lbfgs import minimise_loss
from fastci.neural._mlp.network import (
    Network,
    Samples,
    Task,
    as_samples,
    n_trained,
    no_samples,
    pack,
    unpack,
)
from fastci.neural._mlp.options.checks import layer_options
from fastci.neural._mlp.options.layout import SEED
from fastci.neural._mlp.options.packing import check_sparse, extended, normalises, random_options, read_norms
from fastci.neural._mlp.outputs import OUTPUTS
from fastci.neural._mlp.predict import predict
from fastci.neural._mlp.settings import Settings, checked_settings
from fastci.neural._mlp.start import start_weights
from fastci.neural._mlp.storage import restored_training, stored_training
from fastci.neural._mlp.unpacked import predict_unpacked, suits
from fastci.neural._training.optimisers import new_optimiser, optimiser_state
from fastci.neural._training.steps import Optimiser
from fastci.neural._training.units import COMMON, IDENTITY

if TYPE_CHECKING:
    from fastci._core.export import RowKernel

_SPARSE = ["csr", "csc"]
_AT_CALLER = 7  # The stack level of a warning about the batch size.


class Diverged(ValueError):
    """Training gave weights that are not finite."""


def has_stochastic_solver(model: Any) -> bool:
    """The condition for `partial_fit`, which raises as `available_if` expects."""
    if model.solver == "lbfgs":
        raise AttributeError("partial_fit needs a stochastic solver, and this one is 'lbfgs'")
    return True


def as_importance(sample_weight: Any, n_samples: int, dtype: Any) -> Floats:
    weights = sample_weights(sample_weight, n_samples)
    if weights.sum() == 0:
        raise ValueError("sample_weight must not sum to zero: at least one weight must be non-zero")
    return for_kernel(weights, dtype)


@dataclass(repr=False, eq=False)
class MLP(Estimator):
    """The fields make the constructor. A subclass encodes the targets and scores held-out rows."""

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

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on `X` (samples, features), dense or sparse, and its targets `y`.

        After an error the estimator is as it was. After Ctrl-C it has the weights reached so far.
        """
        return self._fit(X, y, sample_weight, incremental=False)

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

    def _importance(self, y: Any, sample_weight: Any, dtype: Any, incremental: bool) -> Floats:
        return as_importance(sample_weight, y.shape[0], dtype)

    def _scaled(self, targets: Array, importance: Floats, fresh: bool) -> Array:
        """Return the targets as the network's outputs should give them."""
        return targets

    def _scaling(self) -> tuple[Floats, Floats]:
        """Return what is added to each of the network's outputs, and before that, its factor."""
        return np.zeros(self.n_outputs_), np.ones(self.n_outputs_)

    def _encode(self, y: Any, fresh: bool, incremental: bool, classes: Any) -> tuple[Array, int, str]:
        """Return the targets as `Task` holds them, the number of outputs and the output function."""
        raise NotImplementedError

    def _score_rows(self, network: Network, samples: Samples, targets: Floats, importance: Floats) -> float:
        raise NotImplementedError

    def _fit(self, X: Any, y: Any, sample_weight: Any, incremental: bool, classes: Any = None) -> Self:
        if complaint := self._fit_quietly(X, y, sample_weight, self._random(), incremental, classes):
            warnings.warn(complaint, ConvergenceWarning, stacklevel=3)
        return self

    def _fit_quietly(
        self, X: Any, y: Any, sample_weight: Any, random: Any, incremental: bool = False, classes: Any = None
    ) -> str:
        """Train, or leave all as it was. Return a warning's text if training has not converged."""
        with undone_on(Exception, self):
            return self._train(X, y, sample_weight, random, incremental, classes)

    def _train(self, X: Any, y: Any, sample_weight: Any, random: Any, incremental: bool, classes: Any) -> str:
        (settings,) = checked_settings(self)
        if settings.early_stopping and incremental:
            raise ValueError("partial_fit does not support early_stopping=True")
        has_start = self.__sklearn_is_fitted__() and (settings.warm_start or incremental)
        fresh = not (has_start and self._has_trained())
        X, y = self._validated(X, y, fresh)
        targets, n_outputs, output = self._encode(y, fresh, incremental, classes)
        if not has_start:
            sizes = [X.shape[1], *settings.hidden_layer_sizes, n_outputs]
            self.coefs_, self.intercepts_ = start_weights(sizes, self.init, self.activation, X.dtype, random)
        if fresh:
            self._begin([X.shape[1], *map(np.size, self.intercepts_)], output)
        self._prepare_norms(fresh)
        if output != self.out_activation_:
            raise ValueError(
                f"y and the loss need {output} outputs, but the fitted ones are {self.out_activation_}"
            )
        dtype = self._precision()
        samples = as_samples(X, dtype)
        network = self._pack(samples, X.shape[1], n_outputs)
        importance = self._importance(y, sample_weight, dtype, incremental)
        task = Task(samples, for_kernel(self._scaled(targets, importance, fresh), dtype), importance)
        if not isinstance(X, np.ndarray) and (names := sorted(set(random_options(network)) - {"dropout"})):
            raise ValueError(f"{names[0]} needs dense X; use X.toarray()")
        try:
            if settings.solver == "lbfgs":
                return self._minimise(network, task, settings)
            return self._descend(network, task, X, settings, random, incremental)
        finally:
            self.coefs_, self.intercepts_ = unpack(network)
            self.batch_norm_ = read_norms(network)

    def _has_trained(self) -> bool:
        """Return whether there are weights, and not only such as a user has assigned to start from."""
        return self.__sklearn_is_fitted__() and hasattr(self, "_history")

    def _prepare_norms(self, fresh: bool) -> None:
        wanted = as_bool(self.batch_norm, "batch_norm") and len(self.coefs_) > 1
        if fresh and wanted:
            self.batch_norm_ = [
                np.tile([[1.0], [0], [0], [1]], len(biases)) for biases in self.intercepts_[:-1]
            ]
        if wanted != (getattr(self, "batch_norm_", None) is not None):
            raise ValueError("batch_norm has changed since the last fit; call fit without warm_start")

    def _validated(self, X: Any, y: Any, fresh: bool) -> tuple[Any, Any]:
        X, y = for_sklearn(X, "X"), for_sklearn(y, "y")
        X, y = validate_data(
            self, X, y, multi_output=True, reset=fresh, accept_sparse=_SPARSE, dtype=PRECISIONS
        )
        return X, y.toarray() if hasattr(y, "toarray") else y

    def _begin(self, sizes: Sequence[int], output: str) -> None:
        self.n_layers_, self.n_outputs_, self.out_activation_ = len(sizes), sizes[-1], output
        self.n_iter_ = self.t_ = 0
        self._history: History | None = None
        self._optimiser: dict[str, Any] | None = None
        self.batch_norm_ = None

    def _random(self) -> np.random.RandomState:
        if isinstance(self.random_state, np.random.Generator):
            return np.random.RandomState(self.random_state.bit_generator)
        try:
            return check_random_state(self.random_state)
        except ValueError as error:
            raise ValueError(f"random_state cannot be used: {error}") from None

    def _minimise(self, network: Network, task: Task, settings: Settings) -> str:
        result = minimise_loss(network, task, settings)
        _check_outcome(network)
        self.n_iter_, self.loss_ = min(result.nit, settings.max_iter), float(result.fun)
        advice = "raise max_iter or max_fun, or scale the data"
        return f"lbfgs failed to converge ({result.message}); {advice}" if result.status else ""

    def _descend(
        self, network: Network, task: Task, X: Any, settings: Settings, random: Any, incremental: bool
    ) -> str:
        order: Ints = np.arange(len(task.importance))
        validate = None
        if settings.early_stopping:
            order, validate = self._hold_out(network, task, X, settings, random)
        optimiser = self._new_optimiser(network, settings, self._optimiser if incremental else None)
        if normalises(network) and settings.batch_size == 1:
            raise ValueError("batch_norm needs a batch_size of at least 2")
        if random_options(network):  # An integer serves all calls alike, so that they go on as one would.
            is_integer = isinstance(self.random_state, numbers.Integral)
            network.extras.counts[SEED] = as_seed(self.random_state if is_integer else random)
        descent = Descent(network, task, optimiser, settings.batch(len(order), _AT_CALLER))
        history = self._history.carried() if self._history else History()
        if self._history and settings.early_stopping != (
            self.best_loss_ is None
        ):  # Another thing is watched.
            history.best, history.stalled = math.inf, 0
        try:
            stopped = Epochs(descent, settings, history, random, validate).run(
                order, 1 if incremental else settings.max_iter
            )
        except KeyboardInterrupt:
            self._keep(history, optimiser, settings)
            raise
        _check_outcome(network)
        self._keep(history, optimiser, settings)
        if stopped or incremental:
            return ""
        return f"Stochastic Optimizer: Maximum iterations ({settings.max_iter}) reached; raise max_iter"

    def _new_optimiser(self, network: Network, settings: Settings, state: dict[str, Any] | None) -> Optimiser:
        parameters, n_weights = network.parameters[: n_trained(network)], int(network.layers[0]["biases"])
        if state is not None and state["moments"].shape[1] != parameters.size:
            raise ValueError("coefs_ have changed their shapes since the last partial_fit; call fit")
        solver, rate = settings.optimiser(), settings.learning_rate_init
        optimiser = new_optimiser(solver, rate, parameters, n_weights, settings.alpha, state)
        if network.extras is not None:  # A link that has just been removed must not coast on.
            optimiser.moments[:, : len(network.extras.links)] *= network.extras.links
        return optimiser

    def _hold_out(
        self, network: Network, task: Task, X: Any, settings: Settings, random: Any
    ) -> tuple[Ints, Callable[[], float]]:
        """Return the rows to train on, and a function that scores the current weights on the others."""
        from sklearn.model_selection import train_test_split

        strata = task.targets[:, 0] if self._classifies and self.n_outputs_ == 1 else None
        if math.ceil(settings.validation_fraction * X.shape[0]) < 2:
            raise ValueError(
                "The validation set is too small: raise validation_fraction, or give more samples"
            )
        kept, held = train_test_split(
            np.arange(X.shape[0]),
            test_size=settings.validation_fraction,
            random_state=random,
            stratify=strata,
        )
        rows = as_samples(X[held], network.parameters.dtype), task.targets[held], task.importance[held]
        if rows[2].sum() == 0:
            raise ValueError("sample_weight sums to zero over the validation set")
        return kept, lambda: self._score_rows(network, *rows)

    def _keep(self, history: History, optimiser: Optimiser | None, settings: Settings) -> None:
        if self._history is None:
            self.loss_curve_, self.validation_scores_ = [], None
        self._history = history.carried()
        self._optimiser = None if optimiser is None else optimiser_state(optimiser)
        self.n_iter_, self.t_ = len(history.losses), history.samples_seen
        self.loss_curve_ += history.losses
        self.loss_ = self.loss_curve_[-1] if self.loss_curve_ else math.nan
        self.best_loss_ = None if settings.early_stopping else history.best
        self.best_validation_score_ = -history.best if settings.early_stopping else None
        if settings.early_stopping:
            self.validation_scores_ = (self.validation_scores_ or []) + history.scores

    def _precision(self) -> Any:
        single = all(getattr(weights, "dtype", None) == np.float32 for weights in self.coefs_)
        return np.float32 if single else np.float64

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
        network = pack(self.coefs_, self.intercepts_, samples, n_features, activation, output)
        if (found := network.layers[-1]["fan_out"]) != n_outputs:
            raise ValueError(f"the fitted network has {found} outputs, but {n_outputs} are needed")
        network = network if plain else extended(network, self)
        if len(samples.starts) > 0:
            check_sparse(network)
        return network

    def _checked_rows(self, X: Any) -> Any:
        check_is_fitted(self)
        return checked_table(self, X, reset=False, accept_sparse=_SPARSE)

    def _outputs(self, X: Any, winners_only: bool = False) -> Array:
        X = self._checked_rows(X)
        dtype = np.result_type(X.dtype, self._precision())
        by_columns = isinstance(X, np.ndarray) and np.isfortran(X)
        samples, weights = as_samples(X.T if by_columns else X, dtype), (self.coefs_, self.intercepts_)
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
        training = stored_training(self._history, self._optimiser, self._fitted(self._precision()))
        return super()._stored() | {"training": training}

    @classmethod
    def _restored(cls, **state: Any) -> Self:
        training, model = state.pop("training", None), super()._restored(**state)
        if model.__sklearn_is_fitted__():
            network = model._fitted(model._precision())
            model._history, model._optimiser = restored_training(training, network)
        return model

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coefs_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _check_outcome(network: Network) -> None:
    if not np.isfinite(network.parameters).all():
        raise Diverged(
            "Solver produced non-finite parameter weights. Scale the data, or lower learning_rate_init"
        )
