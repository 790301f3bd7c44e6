"""`ANFIS`: the estimator."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from fastci._core.blas import one_blas_thread
from fastci._core.checks import (
    as_bool,
    as_choice,
    as_float,
    as_floats,
    as_int,
    as_numbers,
    as_seed,
    check_finite,
    for_kernel,
)
from fastci._core.estimators import Estimator, checked_table, for_sklearn, sample_weights, undone_on
from fastci._core.stored import storable
from fastci._core.typing import Floats, Seed
from fastci.fuzzy._frozen import as_named
from fastci.fuzzy._system import System
from fastci.fuzzy._variable import Variable
from fastci.hybrid._anfis.checks import gaps_of, swaps_of
from fastci.hybrid._anfis.layout import first_model
from fastci.hybrid._anfis.model import Model, Scale, as_system, evaluate, pack, unpack
from fastci.hybrid._anfis.training import Settings, train
from fastci.hybrid._premises import ANY
from fastci.neural._training.solvers import as_solver, below_one

_LARGEST, _SMALLEST = 1e90, 1e-90


@storable("hybrid.ANFIS")
@dataclass(repr=False, eq=False)
class ANFIS(MultiOutputMixin, RegressorMixin, Estimator):
    """A Takagi-Sugeno system with product premises, whose terms and functions are fitted to data.

    Inputs and targets need no scaling. The best epoch is kept.

    Parameters
    ----------
    n_terms : int, sequence of int or None
        The terms of each input in a grid. By default 8, 5 and 3 for 1, 2 and 3 inputs, and 2 for more.
    rules : "auto", "grid", int or fuzzy.System
        Every combination of terms, or a rule for each of this many clusters, or a system's own rules and
        terms. "auto" is the grid for up to 5 inputs or a given `n_terms`, and otherwise 10 clusters.
    term : {"gaussian", "bell", "triangle"}
    order : {0, 1}
        Whether a rule concludes a constant or a linear function.
    training : {"hybrid", "gradient"}
        An epoch solves the functions by least squares and takes a step on the terms, or takes a step on both.
    alpha : float or "auto"
        The ridge on the functions of the scaled data. "auto" estimates it from the noise.
    stiffness : float
        How firmly the terms are held to their start, which keeps them from fitting noise. 0 frees them.
    solver : str or optimiser
        The rule for the steps: one of `fastci.neural.optimizers`, or its name.
    learning_rate_init : float
        For inputs that are scaled to run from -1 to 1.
    max_iter : int
        The most epochs.
    tol, n_iter_no_change
        Training stops after this many epochs in a row that improve on the best by less than the share `tol`.
    early_stopping, validation_fraction
        Whether epochs are judged by their error on a share of the rows that is held out.
    max_coefficients : int
        More numbers than this in one output's functions raise `LimitError`.
    random_state : int, numpy.random.Generator or None
        Chooses the rows to hold out. Nothing else is random.

    Attributes
    ----------
    system_ : fuzzy.System
        The fitted system.
    inputs_, outputs_ : dict of str to fuzzy.Variable
        The inputs with their tuned terms, and the outputs' ranges and defaults.
    premises_ : ndarray of shape (rules, inputs)
        The number of each term in each rule, or -1 for none.
    rule_weights_ : ndarray of shape (rules,)
    coef_, intercept_ : ndarray of shapes (outputs, rules, inputs) and (outputs, rules)
    swaps_ : list of (input, term, term)
        Neighboring terms whose peaks have changed places.
    loss_curve_, validation_losses_ : list of float
        Each epoch's mean squared error; for several outputs, as if all had their mean variance.
    alpha_ : float
        The ridge in the epoch that is kept.
    n_iter_ : int

    References
    ----------
    Kruse et al., *Computational Intelligence*, section 21.1.1.

    Examples
    --------
    >>> x = np.linspace(0, 300, 61)[:, None]
    >>> model = ANFIS(4).fit(x, np.sin(x[:, 0] / 50))
    >>> model.predict([[25], [200]]).round(2), round(model.system_(25), 2)
    (array([ 0.48, -0.76]), 0.48)
    """

    n_terms: Any = None
    _: KW_ONLY
    rules: Any = "auto"
    term: str = "gaussian"
    order: int = 1
    training: str = "hybrid"
    alpha: float | str = "auto"
    stiffness: float = 50.0
    solver: Any = "rprop"
    learning_rate_init: float = 0.01
    max_iter: int = 200
    tol: float = 1e-3
    n_iter_no_change: int = 20
    early_stopping: bool = False
    validation_fraction: float = 0.1
    max_coefficients: int = 5000
    random_state: Seed = None

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Lay out the rules, and train them. `y` is (samples,) or (samples, outputs).

        A weight counts as so many repeats of its row, so large weights leave less room for noise.
        """
        with undone_on(BaseException, self), one_blas_thread():
            settings, data = self._settings(), self._data(X, y, sample_weight)
            scale, ends = _scale_of(data, self.n_features_in_)
            data[:, :-1] -= scale.origin
            data[:, :-1] /= scale.unit
            data, held_out = self._split(data)
            first = first_model(self, data, scale, ends, settings.hybrid)
            net, history = train(pack(first, scale), data, held_out, settings)
            model = unpack(net, scale, first)
            self.inputs_, self.outputs_, self.premises_, self.rule_weights_, functions = model
            self.intercept_, self.coef_ = functions[..., 0].copy(), functions[..., 1:].copy()
            if not self.order:
                self.coef_ = np.zeros((*self.intercept_.shape, self.n_features_in_))
            variance = float(np.square(scale.unit[self.n_features_in_ :]).mean())
            self.loss_curve_, held = ([loss * variance for loss in curve] for curve in history[:2])
            self.validation_losses_, self.n_iter_ = held or None, len(self.loss_curve_)
            self.alpha_, self.swaps_ = history.alpha, swaps_of(first.inputs, model.inputs)
        return self

    def predict(self, X: Any) -> Floats:
        """Return the outputs (samples, outputs), or (samples,) for one output."""
        model = self._model()
        out = evaluate(pack(model), self._table(X, reset=False, n_inputs=len(model.inputs)))
        return out[:, 0] if out.shape[1] == 1 else out

    def gaps(self, threshold: float = 0.01) -> dict[str, Floats]:
        """Return the intervals, (gaps, 2), in which no term reaches `threshold`, for inputs with any."""
        level, inputs = as_float(threshold, "threshold", high=1, positive=True), self._model().inputs
        return {name: gaps for name, variable in inputs.items() if len(gaps := gaps_of(variable, level))}

    @property
    def system_(self) -> System:
        """The fitted system. It is built when it is first asked for."""
        model = self._model()
        key = *model[:2], *(array.tobytes() for array in model[2:])
        if vars(self).get("_built", (None,))[0] != key:
            self._built = key, as_system(model)
        return self._built[1]

    def _settings(self) -> Settings:
        estimated = isinstance(self.alpha, str) and as_choice(self.alpha, "alpha, if not a number,", ["auto"])
        return Settings(
            hybrid=as_choice(self.training, "training", ("hybrid", "gradient")) == "hybrid",
            alpha=None if estimated else as_float(self.alpha, "alpha", 0, _LARGEST),
            stiffness=as_float(self.stiffness, "stiffness", 0, _LARGEST),
            solver=as_solver(self.solver),
            rate=as_float(self.learning_rate_init, "learning_rate_init", positive=True),
            max_iter=as_int(self.max_iter, "max_iter", 1),
            tol=as_float(self.tol, "tol", 0, 1),
            patience=as_int(self.n_iter_no_change, "n_iter_no_change", 1),
        )

    def _table(self, X: Any, reset: bool, n_inputs: int | None = None) -> Floats:
        check_finite(X := for_kernel(checked_table(self, X, reset), np.float64), "X")
        if n_inputs not in (None, X.shape[1]):
            raise ValueError(f"X must have a column for each of the {n_inputs} inputs, got {X.shape[1]}")
        return X

    def _data(self, X: Any, y: Any, sample_weight: Any) -> Floats:
        """Return the inputs, the targets and the root of the weight, for each row that has any weight."""
        if y is None:
            raise ValueError("ANFIS requires y to be passed, but the target y is None")
        given = self.rules.inputs if isinstance(self.rules, System) else {}
        X = self._table(X, reset=True, n_inputs=len(given) or None)
        names = list(getattr(self, "feature_names_in_", ()))
        if set(names) & set(given) and names != list(given):
            raise ValueError(f"X must have the system's inputs in their order, {list(given)}, got {names}")
        y = check_array(for_sklearn(y, "y"), dtype=np.float64, ensure_2d=False, input_name="y")
        if len(y) != len(X):
            raise ValueError(f"y must have an entry for each of the {len(X)} rows of X, got {len(y)}")
        if (weights := sample_weights(sample_weight, len(X))).min() < 0 or weights.max() < _SMALLEST:
            raise ValueError("sample_weight must not be negative, nor all zero")
        for name, values in ("X", X), ("y", y), ("sample_weight", weights):
            if max(values.max(), -values.min()) > _LARGEST:
                raise ValueError(f"{name} must lie within {_LARGEST:g} of 0; scale it down")
        data = np.column_stack([X, y, np.sqrt(weights)])
        for column, variable in zip(data.T, given.values()):
            if variable.clip:
                column.clip(*variable.range, out=column)
        return data if weights.all() else data[weights > 0]

    def _split(self, data: Floats) -> tuple[Floats, Floats | None]:
        """Return the rows to train on, and those held out."""
        name = "validation_fraction"
        share = below_one(as_float(self.validation_fraction, name, positive=True), name)
        if not as_bool(self.early_stopping, "early_stopping"):
            return for_kernel(data), None
        if (count := math.ceil(share * len(data))) == len(data):
            raise ValueError(f"early_stopping leaves nothing to train on, of {len(data)} sample(s)")
        rng = np.random.default_rng(as_seed(self.random_state, "random_state"))
        held = rng.permutation(len(data)) < count
        return for_kernel(data[~held]), for_kernel(data[held])

    def _model(self) -> Model:
        """Return the fitted attributes, which users may have changed, if they agree."""
        check_is_fitted(self)
        inputs = as_named(self.inputs_, "inputs_", Variable, "variables")
        outputs = as_named(self.outputs_, "outputs_", Variable, "variables")
        premises, counts = as_numbers(self.premises_, "premises_"), [len(v.terms) for v in inputs.values()]
        if not (premises.dtype.kind == "i" and premises.shape[1:] == (len(counts),) and premises.size):
            raise ValueError(f"premises_ must be a table of integers, with {len(counts)} columns")
        if ((premises < ANY) | (premises >= counts)).any():
            raise ValueError("premises_ must hold the numbers of terms, or -1")
        shape, arrays = (len(outputs), len(premises), len(inputs)), []
        for name, wanted in ("rule_weights_", shape[1:2]), ("intercept_", shape[:2]), ("coef_", shape):
            arrays.append(as_floats(getattr(self, name), name))
            if arrays[-1].shape != wanted:
                raise ValueError(f"{name} must have the shape {wanted}, got {arrays[-1].shape}")
        weights, intercepts, coefficients = arrays
        if not 0 <= weights.min() <= weights.max() <= 1:
            raise ValueError("rule_weights_ must lie from 0 to 1")
        functions = np.dstack([intercepts, coefficients]) if coefficients.any() else intercepts[..., None]
        return Model(inputs, outputs, premises.astype(np.int64), weights, functions)


def _scale_of(data: Floats, n_inputs: int) -> tuple[Scale, Floats]:
    """Return what takes the inputs to -1 to 1 and the targets to a variance of 1, and each column's ends."""
    columns, weights = np.ascontiguousarray(data[:, :-1].T), np.square(data[:, -1])
    low, high, shares = columns.min(axis=1), columns.max(axis=1), weights / weights.sum()
    origin, unit = (low + high) / 2, (high - low) / 2
    origin[n_inputs:] = columns[n_inputs:] @ shares
    unit[n_inputs:] = np.sqrt(np.square(columns[n_inputs:] - origin[n_inputs:, None]) @ shares)
    flat = unit <= _SMALLEST + 1e-15 * np.abs(origin)
    return Scale(origin, np.where(flat, np.maximum(np.abs(origin), 1), unit)), np.column_stack([low, high])
