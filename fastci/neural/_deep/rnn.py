"""`RNNClassifier` and `RNNRegressor`: sequences in, and a result for each one or for each step."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from fastci._core.checks import as_bool, as_choice, as_floats, as_int
from fastci._core.estimators import as_regular, fitted_layers
from fastci._core.stored import storable
from fastci._core.typing import Array, Floats, Ints
from fastci.neural._deep.estimator import Data, Deep
from fastci.neural._deep.geometry import as_sizes
from fastci.neural._deep.layout import Recurrent
from fastci.neural._deep.network import Network
from fastci.neural._deep.records import FIRST_LSTM, GRU, LSTM, PLAIN
from fastci.neural._deep.tasks import Classifier, Regressor

_CELLS = {"plain": PLAIN, "lstm": LSTM, "gru": GRU}


def _is_list_of_sequences(X: Any) -> bool:
    """Lists of equal length are left to be an array, and so may be a table."""
    holds_objects = getattr(X, "ndim", None) == 1 and getattr(X, "dtype", None) == np.dtype(object)
    if not (holds_objects or isinstance(X, list | tuple)) or len(X) == 0:
        return False
    if not all(isinstance(each, list | tuple) or getattr(each, "ndim", 0) for each in X):
        return False
    lengths = {each.shape[0] if hasattr(each, "shape") else len(each) for each in X}
    return holds_objects or len(lengths) > 1 or not any(isinstance(each, list | tuple) for each in X)


@dataclass(repr=False, eq=False)
class _RNN(Deep):
    hidden_layer_sizes: Any = (32,)
    cell: str = "lstm"
    _: KW_ONLY
    forget_gate: bool = True
    activation: Any = "tanh"
    return_sequences: bool = False
    features_per_step: int = 1

    _input_axes = ("features",)

    def _data(self, X: Any, fresh: bool) -> Data:
        if _is_list_of_sequences(X):
            steps = [
                self._steps(as_floats(each, f"X[{i}]", keep_float32=True), 0, f"X[{i}]")
                for i, each in enumerate(X)
            ]
            for i, each in enumerate(steps):
                if each.shape[1] != steps[0].shape[1]:
                    raise ValueError(
                        f"X[{i}] has {each.shape[1]} features a step, but X[0] has {steps[0].shape[1]}"
                    )
            return Data(
                np.concatenate(steps), np.array(list(map(len, steps))), steps[0].shape[1:], is_list=True
            )
        array = self._steps(self._array(X, fresh), 1, "X")
        return Data(array.reshape(-1, array.shape[2]), np.full(len(array), array.shape[1]), array.shape[2:])

    def _steps(self, values: Floats, lead: int, name: str) -> Floats:
        """Return `lead` axes, then steps and features."""
        size = as_int(self.features_per_step, "features_per_step", 1)
        if values.ndim > lead + 2 or values.size == 0:
            shape = f"({'samples, ' * lead}steps, features)"
            raise ValueError(
                f"{name} must have the shape {shape}, with at least one of each; got {values.shape}"
            )
        if values.ndim == lead + 2:
            return values
        if values.shape[-1] % size:
            raise ValueError(
                f"features_per_step={size} does not divide the {values.shape[-1]} values in {name}"
            )
        return values.reshape(*values.shape[:lead], -1, size)

    def _cell(self) -> int:
        cell, forgets = _CELLS[as_choice(self.cell, "cell", _CELLS)], as_bool(self.forget_gate, "forget_gate")
        if cell != LSTM and not forgets:
            raise ValueError(f"forget_gate=False is for cell='lstm', not for {self.cell!r}")
        if cell != PLAIN and not (isinstance(self.activation, str) and self.activation == "tanh"):
            raise ValueError(f"activation is for cell='plain'; {self.cell!r} always uses 'tanh'")
        return cell if forgets else FIRST_LSTM

    @property
    def _every_step(self) -> bool:
        return as_bool(self.return_sequences, "return_sequences")

    def _structure(self, shape: tuple[int, ...]) -> tuple[Recurrent, tuple[int, ...]]:
        sizes = as_sizes(self.hidden_layer_sizes, "hidden_layer_sizes", 1)
        return Recurrent(shape[0], sizes, self._cell(), self._every_step), ()

    def _start_weights(self, network: Network, random: np.random.Generator) -> list[Floats]:
        """Forget gates start open, so that errors reach far back from the first epoch on."""
        arrays = super()._start_weights(network, random)
        for biases in arrays[len(network.layout.shapes) : -1] if self._cell() == LSTM else ():
            biases[: len(biases) // 4] = 1
        return arrays

    def _weights(self) -> list[Any]:
        feeds, loops, biases = (
            fitted_layers(self, name) for name in ("coefs_", "recurrent_coefs_", "intercepts_")
        )
        if len(feeds) != len(loops) + 1:
            raise ValueError("coefs_ must have one entry more than recurrent_coefs_, for the output layer")
        return [*(weights for pair in zip(feeds, loops) for weights in pair), feeds[-1], *biases]

    def _set_weights(self, weights: list[Floats], biases: list[Floats]) -> None:
        self.coefs_, self.recurrent_coefs_, self.intercepts_ = weights[::2], weights[1::2], biases

    def _target_counts(self, data: Data) -> Ints:
        return data.lengths if self._every_step else super()._target_counts(data)

    def _target_rows(self, y: Any, data: Data) -> Any:
        if not self._every_step:
            return y
        sequences = [
            as_regular(each, "each of y") for each in (y if isinstance(y, list | tuple) else np.atleast_1d(y))
        ]
        if len(sequences) != len(data.lengths):
            raise ValueError(
                f"X and y have inconsistent numbers of samples: {len(data.lengths)} and {len(sequences)}"
            )
        for i, (each, length) in enumerate(zip(sequences, data.lengths.tolist())):
            if each.shape != (shape := (length, *sequences[0].shape[1:])):
                raise ValueError(
                    f"with return_sequences=True, y[{i}] must have a target for each step, in the shape "
                    f"{shape}; got {each.shape}"
                )
        return (np.ma.concatenate if any(map(np.ma.is_masked, sequences)) else np.concatenate)(sequences)

    def _by_sample(self, rows: Array, data: Data) -> Any:
        if not self._every_step:
            return rows
        if data.is_list:
            return np.split(rows, np.cumsum(data.lengths[:-1]))
        return rows.reshape(len(data.lengths), -1, *rows.shape[1:])


@storable("neural.RNNClassifier")
class RNNClassifier(_RNN, Classifier):
    """A recurrent network that classifies sequences, or each of their steps.

    It is trained by backpropagation through the whole of each sequence, from a state of zeros. `X` is an
    array (samples, steps, features), a list of arrays (steps, features) of any lengths, or a table whose rows
    hold their steps end to end. float32 data gives a float32 network.

    Parameters
    ----------
    hidden_layer_sizes : sequence of int
        The units of each recurrent layer.
    cell : {"lstm", "gru", "plain"}
        Hochreiter and Schmidhuber's (1997), that of Cho et al. (2014), or units with no gates.
    forget_gate : bool
        Whether an LSTM has one. Without it, cell states only add up.
    activation : str or functions.Activation
        Of plain units.
    return_sequences : bool
        Whether `y` and the predictions have an entry for each step: an array (samples, steps), or a list.
    features_per_step : int
        How a table's row, or a sequence with one axis, is cut into steps.
    solver : str or an object of `optimizers`
    alpha : float
        The weight of the penalty on squared weights, as in `MLPClassifier`.
    batch_size : int
        The most samples of a step.
    learning_rate_init : float
    max_grad_norm : float, optional
        A longer gradient of a batch's mean loss is shortened to this, before the penalty is added.
    max_iter : int
        The most epochs.
    shuffle : bool
    random_state : int, Generator, RandomState or None
    tol, n_iter_no_change
        Training stops when more than `n_iter_no_change` epochs in a row gain less than `tol`.
    early_stopping : bool
        Whether to hold out `validation_fraction` of the samples, watch their score and keep the best weights.
    validation_fraction : float
    warm_start : bool
        Whether `fit` goes on from the current weights and the optimiser's state.
    verbose : bool

    Attributes
    ----------
    coefs_, intercepts_ : list of ndarray
        Each recurrent layer's input weights (fan_in, gates * units) and biases, then the output layer's. An
        LSTM's blocks are forget, update, candidate and output; a GRU's are reset, update and candidate.
    recurrent_coefs_ : list of ndarray
        Each recurrent layer's feedback weights (units, gates * units).
    classes_ : ndarray
    loss_, loss_curve_, validation_scores_
        The last epoch's loss, that of each epoch, and with early stopping the last call's scores.
    n_iter_ : int
        The epochs of the last call.
    input_shape_, n_outputs_, n_features_in_, feature_names_in_
        The last two only after fitting on a table.

    Examples
    --------
    >>> from fastci.neural import RNNClassifier
    >>> X, y = [[1, 2, 3], [3, 1], [0, 1, 1, 2], [2, 2, 1, 0, 0]], ["up", "down", "up", "down"]
    >>> RNNClassifier((8,), "gru", learning_rate_init=0.1, random_state=0).fit(X, y).predict(X).tolist()
    ['up', 'down', 'up', 'down']
    """


@storable("neural.RNNRegressor")
class RNNRegressor(_RNN, Regressor):
    """A recurrent network for regression, on sequences or at each of their steps.

    It has the parameters and attributes of `RNNClassifier`, but for `classes_`. `y` may have a last axis for
    several targets.

    Examples
    --------
    >>> import numpy as np
    >>> from fastci.neural import RNNRegressor
    >>> X = np.random.default_rng(0).uniform(-1, 1, (100, 6, 1))
    >>> sums = X[..., 0].cumsum(axis=1)
    >>> model = RNNRegressor((8,), return_sequences=True, learning_rate_init=0.02, random_state=0)
    >>> model.fit(X, sums).score(X, sums) > 0.99
    True
    """
