"""The `RBM` estimator."""

import math
import warnings
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from fastci._core.checks import (
    as_bool,
    as_choice,
    as_float,
    as_floats,
    as_int,
    as_matrix,
    as_numbers,
    as_seed,
    check_finite,
)
from fastci._core.estimators import Estimator, checked_table, undone_on
from fastci._core.memory import check_memory
from fastci._core.progress import paced
from fastci._core.sparse import as_csr
from fastci._core.stored import storable
from fastci._core.typing import Floats, Seed
from fastci.neural._rbm.divergence import Rule
from fastci.neural._rbm.layers import LANES, Machine, mirror
from fastci.neural._rbm.packing import (
    chances,
    flattened,
    machine_on,
    parts,
    product_seconds,
    run_tiles,
    scores,
)
from fastci.neural._rbm.readouts import sample_rows
from fastci.neural._rbm.training import (
    Settings,
    checked_past,
    new_work,
    past_of,
    resumed_optimiser,
    run_epochs,
)
from fastci.neural._training.solvers import as_solver

_PARAMETERS = "components_", "intercept_hidden_", "intercept_visible_"
_START_SCALE = 0.01
_MOST_DRAWS = 10**7  # Of all chains in one step, which Ctrl-C has to wait for.


@storable("neural.RBM")
@dataclass(repr=False, eq=False)
class RBM(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """A restricted Boltzmann machine of 0/1 units, trained by contrastive divergence (Hinton, 2002).

    Features are 0 and 1, or probabilities. They may be sparse. float32 data gives a float32 machine.

    Parameters
    ----------
    n_components : int
        The number of hidden units.
    persistent : bool
        Whether `batch_size` chains run on from step to step (Tieleman, 2008), or chains start at each batch.
    gibbs_steps : int
        How often the chains go to the visible units and back in each step. Above 100, this times the
        number of chains may be at most ten million.
    probabilities : {"hidden", "all", "none"}
        Where probabilities stand in for samples: in the hidden units' statistics, also in the visible units
        of the chains, or nowhere.
    solver : str or an optimiser of `fastci.neural.optimizers`
        "sgd" takes plain steps, and "momentum" adds a momentum of 0.9.
    learning_rate_init : float
    alpha : float
        The weight of the penalty on squared weights, for each batch.
    batch_size : int
    max_iter : int
        The number of epochs.
    shuffle : bool
        Whether each epoch takes the rows in a new order.
    warm_start : bool
        Whether `fit` goes on from the last call, as `partial_fit` does.
    random_state : int, Generator, RandomState or None

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        The weights.
    intercept_hidden_, intercept_visible_ : ndarray
        The biases.
    h_samples_ : ndarray of shape (batch_size, n_components) or None
        The hidden states of the persistent chains.
    loss_curve_ : list of float
        After each epoch, `-score` of 16 to 1024 evenly spaced rows.
    n_iter_ : int
        The epochs so far.
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> from fastci.neural import RBM
    >>> X = [[1, 1, 1, 0, 0, 0], [0, 0, 0, 1, 1, 1]] * 50
    >>> rbm = RBM(4, max_iter=50, random_state=0).fit(X)
    >>> rbm.inverse_transform(rbm.transform([[1, 1, 0, 0, 0, 0]])).round().tolist()
    [[1.0, 1.0, 1.0, 0.0, 0.0, 0.0]]
    """

    n_components: int = 256
    _: KW_ONLY
    persistent: bool = True
    gibbs_steps: int = 1
    probabilities: Literal["hidden", "all", "none"] = "hidden"
    solver: Any = "sgd"
    learning_rate_init: float = 0.1
    alpha: float = 0.0
    batch_size: int = 10
    max_iter: int = 10
    shuffle: bool = True
    warm_start: bool = False
    random_state: Seed = None

    def fit(self, X: Any, y: object = None) -> Self:
        """Train on the rows of `X`. `y` is ignored. After an error or Ctrl-C the estimator is as it was."""
        with undone_on(BaseException, self):
            self._train(X, as_int(self.max_iter, "max_iter", 1), as_bool(self.warm_start, "warm_start"))
        return self

    def partial_fit(self, X: Any, y: object = None) -> Self:
        """Train for one epoch, going on with the chains and the optimiser's moments of the last call."""
        with undone_on(BaseException, self):
            self._train(X, 1, resumes=True)
        return self

    def transform(self, X: Any) -> Floats:
        """Return each hidden unit's probability of being on, in the shape (samples, n_components)."""
        return chances(*self._ready(X))

    def inverse_transform(self, X: ArrayLike) -> Floats:
        """Return each visible unit's probability of being on, given rows of hidden states."""
        values = self._parameters()
        hidden = as_matrix(X, "X", n_columns=len(values[0]), keep_float32=True, finite=False)
        mirror(machine := _machine(values, hidden))
        return chances(Machine(machine.down, machine.up), hidden)

    def gibbs(self, X: Any, steps: int = 1, *, seed: Seed = None) -> Floats:
        """Return visible states of 0 and 1, after `steps` draws of both layers in a chain from each row."""
        steps, number, (machine, X) = as_int(steps, "steps", 1), as_seed(seed), self._ready(X)
        check_memory(16.0 * X.shape[0] * X.shape[1], f"{X.shape[0]} chains", "use fewer rows")
        states = np.array(
            X if isinstance(X, np.ndarray) else X.toarray(), machine.up.weights.dtype, order="C"
        )
        mirror(machine)
        for begin, end in paced("gibbs", steps, 2 * len(states) * product_seconds(machine)):
            run_tiles(sample_rows, machine, states, number, begin, end, products=2 * (end - begin))
        return states

    def free_energy(self, X: Any) -> Floats:
        """Return each row's free energy, which is a constant less the logarithm of its probability."""
        return scores(*self._ready(X), pseudo=False)

    def score_samples(self, X: Any) -> Floats:
        """Return each row's pseudo-likelihood: the sum of its features' log probabilities, given the rest."""
        return scores(*self._ready(X), pseudo=True)

    def score(self, X: Any, y: object = None) -> float:
        """Return the mean of `score_samples`."""
        return float(self.score_samples(X).mean())

    def _train(self, X: Any, epochs: int, resumes: bool) -> None:
        resumes = resumes and self.__sklearn_is_fitted__()
        past = getattr(self, "_past", None) if resumes else None
        settings, size = self._settings(past), as_int(self.n_components, "n_components", 1)
        X, rule = self._table(X, reset=not resumes), settings.rule
        low, high = _extremes(X)
        if low < 0 or high > 1:
            found = f"values from {low:g} to {high:g}"
            warnings.warn(f"an RBM models features from 0 to 1, and X has {found}; scale it", stacklevel=3)
        shape, rows = (size, X.shape[1]), min(rule.batch, X.shape[0])
        cells = 8.0 * (size + LANES) * (shape[1] + LANES)
        chains = rule.batch if rule.persistent else rows
        cells += 2.0 * (rows + chains) * (sum(shape) + 2 * LANES)
        as_int(rule.gibbs_steps, f"gibbs_steps, for {chains} chains,", high=max(100, _MOST_DRAWS // chains))
        check_memory(
            cells * X.dtype.itemsize, f"training {size} components", "lower n_components or batch_size"
        )
        values = self._parameters() if resumes else _start(shape, rule.seed, X.dtype)
        if values[0].shape != shape:
            raise ValueError(
                f"n_components and X need components_ of the shape {shape}, got {values[0].shape}"
            )
        _check_size(values, max(-low, high), values[0].dtype)
        machine = machine_on(flat := flattened(values, values[0].dtype), *shape)
        optimiser = resumed_optimiser(flat, shape, settings, past and past["optimizer"])
        work = new_work(machine, rule, rows, getattr(self, "h_samples_", None) if resumes else None)
        done, curve = (getattr(self, "n_iter_", 0), getattr(self, "loss_curve_", [])) if resumes else (0, [])
        losses = run_epochs(machine, optimiser, settings, work, X, done, epochs)
        if not np.isfinite(flat).all():
            raise ValueError(
                "training gave weights that are not finite; scale X, or lower learning_rate_init"
            )
        self.components_, self.intercept_hidden_, self.intercept_visible_ = (
            p.copy("F") for p in parts(flat, *shape)
        )
        self.h_samples_ = work.chains[:, :size].copy() if rule.persistent else None
        self.n_iter_, self.loss_curve_ = done + epochs, [*curve, *losses]
        self._past = {"seed": rule.seed, "optimizer": past_of(optimiser, shape)}

    def _settings(self, past: dict[str, Any] | None) -> Settings:
        where = as_choice(self.probabilities, "probabilities", ("hidden", "all", "none"))
        rule = Rule(
            batch=as_int(self.batch_size, "batch_size", 1, 2**40),
            gibbs_steps=as_int(self.gibbs_steps, "gibbs_steps", 1, 2**40),
            persistent=as_bool(self.persistent, "persistent"),
            samples_visible=where != "all",
            samples_hidden=where == "none",
            plain_rate=0.0,
            seed=as_seed(self.random_state if past is None else past["seed"], "random_state"),
        )
        rate = as_float(self.learning_rate_init, "learning_rate_init", positive=True)
        alpha, shuffle = as_float(self.alpha, "alpha", 0), as_bool(self.shuffle, "shuffle")
        return Settings(rule, as_solver(self.solver), rate, alpha, shuffle)

    def _table(self, X: Any, reset: bool) -> Any:
        if hasattr(X, "toarray") and X.ndim == 2:
            from scipy.sparse import csr_array

            X = csr_array(as_csr(X, "X", keep_float32=True)[::-1], X.shape)
        return checked_table(self, X, reset, accept_sparse="csr")

    def _parameters(self) -> list[Floats]:
        """Return the weights and biases, which users may assign. Their values are left to `_check_size`."""
        check_is_fitted(self)
        values = [  # In Fortran order, which is that of the kernels.
            as_floats(as_numbers(getattr(self, name), name).T, name, keep_float32=True, finite=False).T
            for name in _PARAMETERS
        ]
        weights, hidden, visible = (each.shape for each in values)
        if len(weights) != 2 or 0 in weights or (hidden, visible) != (weights[:1], weights[1:]):
            raise ValueError(
                f"{', '.join(_PARAMETERS)} must have the shapes (h, v), (h,) and (v,), "
                f"got {weights}, {hidden} and {visible}"
            )
        return values

    def _layer(self) -> tuple[Floats, Floats]:
        """Return copies of the weights (features x components) and the hidden biases."""
        for each, name in zip(values := self._parameters(), _PARAMETERS):
            check_finite(each, name)
        return values[0].T.copy(), values[1].copy()

    def _ready(self, X: Any) -> tuple[Machine, Any]:
        values, X = self._parameters(), self._table(X, reset=False)
        if X.shape[1] != len(values[2]):
            raise ValueError(f"X has {X.shape[1]} features, but components_ has {len(values[2])}")
        return _machine(values, X), X

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def _stored(self) -> dict[str, Any]:
        return super()._stored() | {"training": getattr(self, "_past", None)}

    @classmethod
    def _restored(cls, **state: Any) -> Self:
        past, model = state.pop("training", None), super()._restored(**state)
        if past is not None:
            model._past = {"seed": past["seed"], "optimizer": checked_past(past["optimizer"])}
        return model

    def __sklearn_is_fitted__(self) -> bool:
        return all(hasattr(self, name) for name in _PARAMETERS)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _extremes(X: Any, name: str = "X") -> tuple[float, float]:
    """Return the least and the greatest value, or raise unless all are finite, as a sparse table's are."""
    low, high = float(X.min()), float(X.max())
    if not (math.isfinite(low) and math.isfinite(high)):
        check_finite(X, name)
    return low, high


def _check_size(values: list[Floats], magnitude: float, dtype: Any) -> None:
    """Raise unless all are finite, and no net input or energy can overflow for features of this magnitude."""
    limit = float(np.finfo(dtype).max) / 8 / (1 + magnitude)
    bound = sum(each.size * max(map(abs, _extremes(each, name))) for each, name in zip(values, _PARAMETERS))
    if 1 + bound < limit:
        return
    with np.errstate(over="ignore"):
        total = float(sum(np.abs(each).sum(dtype=np.float64) for each in values))
    if not 1 + total < limit:
        raise ValueError(
            f"X, with values up to {magnitude:g}, and the weights, whose sizes add up to {total:g}, "
            f"are too large for {np.dtype(dtype)}; scale X to lie from 0 to 1"
        )


def _machine(values: list[Floats], X: Any) -> Machine:
    dtype = np.result_type(values[0].dtype, X.dtype)
    _check_size(values, max(map(abs, _extremes(X))), dtype)
    return machine_on(flattened(values, dtype), *values[0].shape)


def _start(shape: tuple[int, int], seed: int, dtype: Any) -> list[Floats]:
    weights = np.random.default_rng(seed).normal(0, _START_SCALE, shape).astype(dtype)
    return [weights, np.zeros(shape[0]), np.zeros(shape[1])]
