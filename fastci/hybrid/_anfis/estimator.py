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
from fastci._core.errors import LimitError
from fastci._core.estimators import Estimator, checked_table, for_sklearn, sample_weights, undone_on
from fastci._core.memory import check_memory
from fastci._core.stored import storable
from fastci._core.typing import Floats, Seed
from fastci.fuzzy._frozen import as_named
from fastci.fuzzy._system import System
from fastci.fuzzy._variable import Variable
from fastci.hybrid._anfis import start
from fastci.hybrid._anfis.checks import gaps_of, swaps_of
from fastci.hybrid._anfis.model import Model, Scale, as_system, evaluate, pack, unpack
from fastci.hybrid._anfis.training import Settings, train
from fastci.hybrid._premises import ANY, table_of
from fastci.neural._training.solvers import as_solver, below_one

_LARGEST, _SMALLEST = 1e90, 1e-90
_USUAL_TERMS, _USUAL_CLUSTERS = (8, 5, 3, 2, 2), 10  # The terms are for 1 to 5 inputs.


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
            first = self._start(data, scale, ends, settings.hybrid)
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

    def _start(self, data: Floats, scale: Scale, ends: Floats, hybrid: bool) -> Model:
        n_inputs, system = self.n_features_in_, self.rules if isinstance(self.rules, System) else None
        size, n_outputs = 1 + n_inputs * as_int(self.order, "order", 0, 1), len(ends) - n_inputs
        if system is None:
            terms, premises = self._lay_out(data, scale, ends, size, hybrid)
            names = [*getattr(self, "feature_names_in_", (f"x{j}" for j in range(n_inputs)))]
            inputs: Any = {
                name: Variable((middle - half, middle + half), {f"t{i}": t for i, t in enumerate(own)}, False)
                for name, own, middle, half in zip(names, terms, *scale)
            }
            stem = "y"
            while any(name.startswith(stem) and not name[len(stem) :].strip("0123456789") for name in names):
                stem += "_"
            labels = [stem + str(k) * (n_outputs > 1) for k in range(n_outputs)]
            weights = np.ones(len(premises))
        else:
            self._check_size(len(system._parsed), size, hybrid)
            if any(block.activation for block in system._blocks):
                raise ValueError("in ANFIS all rules fire, so the system's blocks must have no activation")
            inputs, labels = system.inputs, list(system.outputs)
            premises = table_of(system._parsed, inputs)
            weights = np.array([rule.weight for rule in system._parsed])
            if len(labels) != n_outputs:
                raise ValueError(
                    f"y must have a column for each of the {len(labels)} outputs, got {n_outputs}"
                )
        functions = np.zeros((n_outputs, len(premises), size))
        functions[..., 0] = (means := scale.origin[n_inputs:])[:, None]
        if system is not None:
            start.take_functions(system, functions)
        outputs = {
            label: Variable((min(low, mean - unit), max(high, mean + unit)), {}, default=mean)
            for label, (low, high), mean, unit in zip(labels, ends[n_inputs:], means, scale.unit[n_inputs:])
        }
        return Model(inputs, outputs, premises, weights, functions)

    def _lay_out(self, data: Floats, scale: Scale, ends: Floats, size: int, hybrid: bool) -> start.Start:
        n_inputs, kind, rules = self.n_features_in_, as_choice(self.term, "term", start.TERMS), self.rules
        if isinstance(rules, str):
            as_choice(rules, "rules, if not a number of clusters or a System,", ("auto", "grid"))
            if rules == "auto" and self.n_terms is None and n_inputs > len(_USUAL_TERMS):
                rules = _USUAL_CLUSTERS
        if not isinstance(rules, str):
            count = min(as_int(rules, "rules, if not a name or a System,", 1), len(data))
            self._check_size(count, size, hybrid)
            return start.from_clusters(kind, count, data, n_inputs, *scale)
        counts = self.n_terms
        if counts is None:
            counts = np.where(np.ptp(ends[:n_inputs], axis=1), _USUAL_TERMS[:n_inputs][-1], 1)
        counts = [
            as_int(count, "n_terms", 1) for count in (counts if np.iterable(counts) else [counts] * n_inputs)
        ]
        if len(counts) != n_inputs:
            raise ValueError(
                f"n_terms must be one number, or one for each of {n_inputs} inputs, got {counts}"
            )
        self._check_size(math.prod(counts), size, hybrid)
        return start.from_grid(kind, counts, *scale)

    def _check_size(self, n_rules: int, size: int, hybrid: bool) -> None:
        limit = as_int(self.max_coefficients, "max_coefficients", 1)
        remedy = "use fewer terms, a few clusters (rules=a number) or order=0"
        if n_rules * size > limit:
            count = f"{n_rules:,}" if n_rules < 1e15 else f"about 1e{math.log10(n_rules):.0f}"
            raise LimitError(
                f"{count} rules of {size} coefficients each are above the limit of {limit:,}; {remedy}, "
                "or raise max_coefficients"
            )
        needed = 24 * (n_rules * size) ** 2 * hybrid + n_rules * (100 * self.n_features_in_ + 1000)
        check_memory(needed, f"training {n_rules:,} rules", remedy)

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
