"""What recurrent and convolutional estimators share: checking, starting, training and keeping the result."""

import contextlib
import math
import warnings
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from fastci._core.checks import as_int, check_finite, for_kernel
from fastci._core.estimators import (
    Estimator,
    check_weights,
    checked_samples,
    fitted_layers,
    fitted_precision,
    for_sklearn,
    sample_weights,
    undone_on,
)
from fastci._core.typing import Array, Floats, Ints, Seed
from fastci.neural._deep.geometry import as_sizes
from fastci.neural._deep.layout import Body
from fastci.neural._deep.network import Network
from fastci.neural._deep.records import Inputs, Targets
from fastci.neural._deep.training import SPLIT, START, Settings, Training, checked_training_state
from fastci.neural._training.activations import as_activation


class Data(NamedTuple):
    """Checked samples. `lengths` counts each one's rows of `values`, and `shape` is for `input_shape_`."""

    values: Floats
    lengths: Ints
    shape: tuple[int, ...]
    is_list: bool = False


@dataclass(repr=False, eq=False, kw_only=True)
class Deep(Estimator):
    """The fields make the constructor. One subclass adds the body, and another the task."""

    solver: Any = "adam"
    alpha: float = 1e-4
    batch_size: int = 32
    learning_rate_init: float = 1e-3
    max_grad_norm: float | None = None
    max_iter: int = 200
    shuffle: bool = True
    random_state: Seed = None
    tol: float = 1e-4
    n_iter_no_change: float = 10
    early_stopping: bool = False
    validation_fraction: float = 0.1
    warm_start: bool = False
    verbose: int = False

    _classifies: ClassVar[bool]
    _input_axes: ClassVar[tuple[str, ...]]

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on the samples `X` and their targets `y`.

        After an error the estimator is as it was. After Ctrl-C it has the weights reached so far.
        """
        with undone_on(Exception, self):
            stalled = self._train(X, y, sample_weight, incremental=False)
        if not stalled:
            text = f"Maximum iterations ({self.max_iter}) reached before training stalled; raise max_iter"
            warnings.warn(text, ConvergenceWarning, stacklevel=2)
        return self

    # The body's part.

    def _data(self, X: Any, fresh: bool) -> Data:
        raise NotImplementedError

    def _structure(self, shape: tuple[int, ...]) -> tuple[Body, tuple[int, ...]]:
        """Return the body for inputs of this shape, and the sizes of the dense hidden layers."""
        raise NotImplementedError

    def _start_weights(self, network: Network, random: np.random.Generator) -> list[Floats]:
        """Return weights after Glorot and Bengio (2010), and biases of 0."""
        arrays: list[Floats] = [np.zeros(shape) for shape in network.layout.all_shapes()]
        for weights in arrays[: len(network.layout.shapes)]:
            bound = math.sqrt(6 / (math.prod(weights.shape[:-2]) * sum(weights.shape[-2:])))
            weights[...] = random.uniform(-bound, bound, weights.shape)
        return arrays

    def _weights(self) -> list[Any]:
        return [*fitted_layers(self, "coefs_"), *fitted_layers(self, "intercepts_")]

    def _set_weights(self, weights: list[Floats], biases: list[Floats]) -> None:
        self.coefs_, self.intercepts_ = weights, biases

    def _target_counts(self, data: Data) -> Ints:
        """Return how many rows of targets each sample has."""
        return np.ones_like(data.lengths)

    def _target_rows(self, y: Any, data: Data) -> Any:
        return y

    def _by_sample(self, rows: Array, data: Data) -> Any:
        """Undo `_target_rows`."""
        return rows

    # The task's part.

    def _encode(self, y: Array, fresh: bool, classes: Any) -> tuple[Ints, Floats]:
        """Set or check `n_outputs_`, and return the labels and values of `Targets`."""
        raise NotImplementedError

    def _score_rows(self, outputs: Floats, targets: Targets, rows: Ints) -> float:
        raise NotImplementedError

    # What both share.

    def _array(self, X: Any, fresh: bool) -> Floats:
        check_finite(X := checked_samples(self, X, fresh), "X")
        return X

    def _fitted_shape(self) -> tuple[int, ...]:
        if len(shape := as_sizes(self.input_shape_, "input_shape_")) != len(self._input_axes):
            raise ValueError(f"input_shape_ must be ({', '.join(self._input_axes)}), got {shape}")
        return shape

    def _network(self, data: Data, dtype: Any, *batch: int) -> Network:
        if data.shape != (shape := self._fitted_shape()):
            raise ValueError(
                f"X has inputs of the shape {data.shape}, but the network was fitted on {shape}, "
                "which is its input_shape_"
            )
        body, hidden = self._structure(shape)
        inputs = Inputs(_in_precision(data.values, dtype, "X"), np.append(0, np.cumsum(data.lengths)))
        sizes = *hidden, as_int(self.n_outputs_, "n_outputs_", 1)
        return Network(body, sizes, as_activation(self.activation), inputs, *batch)

    def _checked_rows(self, y: Any, data: Data) -> Array:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        y = check_array(
            for_sklearn(self._target_rows(y, data), "y"), ensure_2d=False, dtype=None, input_name="y"
        )
        if len(y) != self._target_counts(data).sum():
            raise ValueError(
                f"X and y have inconsistent numbers of samples: {len(data.lengths)} and {len(y)}"
            )
        return y

    def _importance(self, sample_weight: Any, data: Data) -> Floats:
        """Return a weight for each row of targets."""
        weights = sample_weights(sample_weight, len(data.lengths))
        if weights.min() < 0:
            raise ValueError(f"sample_weight must not be negative, got {weights.min()}")
        return np.repeat(weights, self._target_counts(data))

    def _train(self, X: Any, y: Any, sample_weight: Any, incremental: bool, classes: Any = None) -> bool:
        settings = Settings(self)
        if settings.early_stopping and incremental:
            raise ValueError("partial_fit does not support early_stopping=True")
        if fresh := not (self.__sklearn_is_fitted__() and (settings.warm_start or incremental)):
            self.__dict__ = {name: value for name, value in vars(self).items() if not name.endswith("_")}
        data = self._data(X, fresh)
        labels, values = self._encode(self._checked_rows(y, data), fresh, classes)
        if fresh:
            self.input_shape_ = data.shape
            self._optimiser: dict[str, Any] | None = None
        dtype = data.values.dtype if fresh else fitted_precision(self)
        importance = _in_precision(self._importance(sample_weight, data), dtype, "sample_weight")
        targets = Targets(for_kernel(labels, np.int64), _in_precision(values, dtype, "y"), importance)
        network = self._network(data, dtype, settings.batch)
        weights = self._start_weights(network, settings.random(START)) if fresh else self._weights()
        network.pack(weights, network.parameters)
        picks, validate = self._split(network, data, targets, settings)
        training = Training(network, targets, settings, validate, list(getattr(self, "loss_curve_", [])))
        training.start(self._resumable())
        try:
            return training.run(picks, 1 if incremental else settings.max_iter)
        finally:
            self._keep(training)

    def _split(self, network: Network, data: Data, targets: Targets, settings: Settings) -> tuple[Ints, Any]:
        """Return the samples to train on, and None or a function that scores the weights on the others."""
        count, is_held = len(data.lengths), np.zeros(len(data.lengths), bool)
        if settings.early_stopping:
            if not 2 <= (n_held := math.ceil(settings.held_share * count)) < count:
                raise ValueError(
                    f"validation_fraction holds out {n_held} of the {count} samples; it must take at least 2 "
                    "and leave at least 1"
                )
            is_held[settings.random(SPLIT).permutation(count)[:n_held]] = True
        rows = np.repeat(is_held, self._target_counts(data))
        counted = targets.importance >= np.finfo(targets.importance.dtype).tiny  # Kernels take less for 0.
        if not counted[~rows].any():
            raise ValueError("sample_weight must not be all zero: at least one weight must be non-zero")
        if not settings.early_stopping:
            return np.arange(count), None
        if not counted[rows].any():
            raise ValueError("sample_weight is zero for all of the validation set")
        held, places = np.flatnonzero(is_held), np.flatnonzero(rows)
        return np.flatnonzero(~is_held), lambda: self._score_rows(
            network.outputs(held, self._classifies)[places], targets, places
        )

    def _keep(self, training: Training) -> None:
        arrays, count = (
            training.network.unpacked(training.network.parameters),
            len(training.network.layout.shapes),
        )
        self._set_weights(arrays[:count], arrays[count:])
        self._optimiser = training.state()
        self.n_iter_ = len(training.losses) - len(getattr(self, "loss_curve_", []))
        self.loss_curve_, self.loss_ = training.losses, training.losses[-1] if training.losses else math.nan
        self.validation_scores_ = training.scores if training.validate else None

    def _outputs(self, X: Any) -> tuple[Floats, Data]:
        """Return a row of outputs for each row of targets."""
        check_is_fitted(self)
        data = self._data(X, fresh=False)
        network = self._network(data, np.result_type(data.values.dtype, fitted_precision(self)))
        network.pack(self._weights(), network.parameters)
        check_weights(network.parameters)
        return network.outputs(np.arange(len(data.lengths)), self._classifies), data

    def _resumable(self) -> dict[str, Any] | None:
        """Return the optimiser's state, unless users have replaced the weights by ones of other shapes."""
        if (state := getattr(self, "_optimiser", None)) is not None:
            with contextlib.suppress(ValueError):
                return checked_training_state(state, self._weights())
        return None

    def _stored(self) -> dict[str, Any]:
        return super()._stored() | {"training": self._resumable()}

    @classmethod
    def _restored(cls, **state: Any) -> Self:
        optimiser, model = state.pop("training", None), super()._restored(**state)
        if optimiser is not None:
            model._optimiser = checked_training_state(optimiser, model._weights())
        return model

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coefs_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags


def _in_precision(values: Floats, dtype: Any, name: str) -> Floats:
    with np.errstate(over="ignore"):
        converted = for_kernel(values, dtype)
    if converted.itemsize < values.itemsize:
        check_finite(converted, f"{name}, as float32,")
    return converted
