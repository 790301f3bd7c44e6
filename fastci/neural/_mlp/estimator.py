"""How the classifier and the regressor train: checking the data, starting, and keeping the result."""

import math
import numbers
import warnings
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from fastci._core.checks import as_bool, as_seed, for_kernel
from fastci._core.estimators import (
    PRECISIONS,
    fitted_precision,
    for_sklearn,
    sample_weights,
    undone_on,
)
from fastci._core.typing import Array, Floats, Ints
from fastci.neural._mlp.descent import Descent
from fastci.neural._mlp.epochs import Epochs, History
from fastci.neural._mlp.lbfgs import minimise_loss
from fastci.neural._mlp.model import SPARSE, Perceptron
from fastci.neural._mlp.network import (
    Network,
    Samples,
    Task,
    as_samples,
    n_trained,
    unpack,
)
from fastci.neural._mlp.options.layout import SEED
from fastci.neural._mlp.options.packing import normalises, random_options, read_norms
from fastci.neural._mlp.settings import Settings, checked_settings
from fastci.neural._mlp.start import start_weights
from fastci.neural._mlp.storage import resumable_state, shapes_of
from fastci.neural._training.optimisers import new_optimiser
from fastci.neural._training.steps import Optimiser

_AT_CALLER = 7  # The stack level of a warning about the batch size.


class Diverged(ValueError):
    """Training gave weights that are not finite."""


def has_stochastic_solver(model: Any) -> bool:
    """The condition for `partial_fit`, which raises as `available_if` expects."""
    if isinstance(model.solver, str) and model.solver == "lbfgs":
        raise AttributeError("partial_fit needs a stochastic solver, and this one is 'lbfgs'")
    return True


def as_importance(sample_weight: Any, n_samples: int, dtype: Any) -> Floats:
    weights = sample_weights(sample_weight, n_samples)
    if weights.sum() == 0:
        raise ValueError("sample_weight must not sum to zero: at least one weight must be non-zero")
    return for_kernel(weights, dtype)


class MLP(Perceptron):
    """A subclass encodes the targets and scores held-out rows."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on `X` (samples, features), dense or sparse, and its targets `y`.

        After an error the estimator is as it was. After Ctrl-C it has the weights reached so far.
        """
        return self._fit(X, y, sample_weight, incremental=False)

    def _importance(self, y: Any, sample_weight: Any, dtype: Any, incremental: bool) -> Floats:
        return as_importance(sample_weight, y.shape[0], dtype)

    def _scaled(self, targets: Array, importance: Floats, fresh: bool) -> Array:
        """Return the targets as the network's outputs should give them."""
        return targets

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
        dtype = fitted_precision(self)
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
            self, X, y, multi_output=True, reset=fresh, accept_sparse=SPARSE, dtype=PRECISIONS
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
            self._keep(history, resumable_state(optimiser, network), settings)
            raise
        _check_outcome(network)
        self._keep(history, resumable_state(optimiser, network), settings)
        if stopped or incremental:
            return ""
        return f"Stochastic Optimizer: Maximum iterations ({settings.max_iter}) reached; raise max_iter"

    def _new_optimiser(self, network: Network, settings: Settings, state: dict[str, Any] | None) -> Optimiser:
        parameters, n_weights = network.parameters[: n_trained(network)], int(network.layers[0]["biases"])
        if state is not None and state["shapes"] != shapes_of(network):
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

    def _keep(self, history: History, optimiser: dict[str, Any] | None, settings: Settings) -> None:
        if self._history is None:
            self.loss_curve_, self.validation_scores_ = [], None
        self._history = history.carried()
        self._optimiser = optimiser
        self.n_iter_, self.t_ = len(history.losses), history.samples_seen
        self.loss_curve_ += history.losses
        self.loss_ = self.loss_curve_[-1] if self.loss_curve_ else math.nan
        self.best_loss_ = None if settings.early_stopping else history.best
        self.best_validation_score_ = -history.best if settings.early_stopping else None
        if settings.early_stopping:
            self.validation_scores_ = (self.validation_scores_ or []) + history.scores


def _check_outcome(network: Network) -> None:
    if not np.isfinite(network.parameters).all():
        raise Diverged(
            "Solver produced non-finite parameter weights. Scale the data, or lower learning_rate_init"
        )
