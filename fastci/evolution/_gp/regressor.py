"""Symbolic regression as an estimator."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from fastci._core.checks import as_choice, as_floats, as_int, as_seed
from fastci._core.estimators import Estimator, for_sklearn, sample_weights, undone_on
from fastci._core.stored import storable
from fastci._core.typing import Array, Floats
from fastci.evolution._gp import text
from fastci.evolution._gp.algorithm import GP
from fastci.evolution._gp.cases import Cases
from fastci.evolution._gp.editing import settled
from fastci.evolution._gp.language import Language
from fastci.evolution._gp.nodes import FUNCTION, MAX_DEPTH, MAX_SIZE
from fastci.evolution._gp.run import Run
from fastci.evolution._gp.tree import Forest, Tree
from fastci.evolution._task import as_limits
from fastci.evolution.selection import Tournament

_STEPS = 25  # Of least squares, for each formula of the front.
_SHARED = {field.name for field in dataclasses.fields(GP)}


@storable("evolution.SymbolicRegressor")
class SymbolicRegressor(RegressorMixin, Estimator):
    """Finds a formula for the data, by genetic programming.

    Parameters
    ----------
    functions, constants, random_constants
        As in `gp.Language`. The variables are the columns' names, or x0, x1 and so on.
    metric : {"mse", "mae"}
    linear_scaling : bool
        Search for the shape only, and get the factor and the offset from least squares.
    size_penalty : float, optional
        The share by which a node must lower the error: the search and the final choice minimise log(error) +
        size_penalty * size. By default it is log(n) / (2 n), for n different rows.
    generations, target, patience
        The run stops after so many generations, at this error, or after so many generations without a gain.
    population, selection, distinct, init_depth, max_depth, max_size, crossover_rate, guided, brood
        As in `gp.GP`, but the default selection is `Tournament(10)`. The limits do not count the four nodes
        and two levels of linear scaling.
    mutation_rate, point_rate, constant_rate, constant_scale, fit_rate, edit_rate
        As in `gp.GP`. Unless `fit_rate` is 0, the final formulas' constants are fitted to all rows.
    random_state : int, generator or None

    Attributes
    ----------
    tree_ : gp.Tree
        What `predict` evaluates. `tree_.formula` shows it, and `tree_.to_sympy()` exports it.
    front_ : gp.Forest
        Formulas from the simplest up, each with less error than those before it. One of them is `tree_`.
    front_errors_ : array of shape (len(front_),)
        Their errors in training.
    history_ : History
    n_iter_ : int
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> X = np.random.default_rng(0).uniform(1, 3, (50, 2))
    >>> model = SymbolicRegressor(population=200, generations=10, random_state=0)
    >>> model.fit(X, 3 * X[:, 0] / X[:, 1] + 2).predict([[10, 5]]).round(6).tolist()
    [8.0]
    """

    def __init__(
        self,
        functions: Sequence[Any] = ("+", "-", "*", "/"),
        *,
        constants: Sequence[float] = (),
        random_constants: tuple[float, float] | None = (-2.0, 2.0),
        metric: str = "mse",
        linear_scaling: bool = True,
        size_penalty: float | None = None,
        generations: int = 100,
        target: float | None = None,
        patience: int | None = None,
        population: int = 1000,
        selection: Any = None,
        distinct: bool = True,
        init_depth: Any = (1, 3),
        max_depth: int = 12,
        max_size: int = 40,
        crossover_rate: float = 0.9,
        guided: bool = False,
        brood: int = 1,
        mutation_rate: float = 0.2,
        point_rate: float = 0.1,
        constant_rate: float = 0.1,
        constant_scale: float = 0.1,
        fit_rate: float = 0.5,
        edit_rate: float = 0.0,
        random_state: Any = None,
    ) -> None:
        self.functions, self.constants, self.random_constants = functions, constants, random_constants
        self.metric, self.linear_scaling, self.size_penalty = metric, linear_scaling, size_penalty
        self.generations, self.target, self.patience = generations, target, patience
        self.population, self.selection, self.init_depth = population, selection, init_depth
        self.distinct, self.max_depth, self.max_size = distinct, max_depth, max_size
        self.crossover_rate, self.guided, self.brood = crossover_rate, guided, brood
        self.mutation_rate, self.point_rate = mutation_rate, point_rate
        self.constant_rate, self.constant_scale = constant_rate, constant_scale
        self.fit_rate, self.edit_rate, self.random_state = fit_rate, edit_rate, random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Search for a formula. The order of the rows makes no difference."""
        with undone_on(BaseException, self):
            X, y = for_sklearn(X, "X"), for_sklearn(y, "y")
            X, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
            self._search(*_merged(X, as_floats(y, "y"), sample_weights(sample_weight, len(X))))
        return self

    def _search(self, X: Floats, y: Floats, weights: Floats) -> None:
        metric = as_choice(self.metric, "metric", ("mse", "mae"))
        cases = Cases(X, y, metric, weights=weights, linear_scaling=self.linear_scaling)
        variables = getattr(self, "feature_names_in_", X.shape[1])
        language = Language(self.functions, variables, self.constants, self.random_constants)
        if not math.isfinite(variance := cases._table.variance):
            raise ValueError("y is too large for its squares to be summed; scale it")
        if variance < 1e-300 and np.ptp(cases._table.targets):
            raise ValueError("y varies too little for its squares to be summed; scale it")
        penalty = math.log(len(cases)) / (2 * len(cases)) if self.size_penalty is None else self.size_penalty
        as_int(self.max_depth, "max_depth", 0, MAX_DEPTH - 2)
        as_int(self.max_size, "max_size", 1, MAX_SIZE - 4)
        settings = {name: value for name, value in vars(self).items() if name in _SHARED}
        selection = Tournament(10) if self.selection is None else self.selection
        settings.update(selection=selection, size_penalty=penalty)
        algorithm = GP(**settings)
        limits = as_limits(self.generations, None, self.target, self.patience, 0.0)
        run = _Regression(cases, language, algorithm, 1.0, limits)
        result = run.finish(as_seed(self.random_state, "random_state"))
        steps, mean = _STEPS if algorithm.fit_rate else 0, Tree(repr(cases._table.center), language)
        front, _ = _front(cases, [mean, *(tree for tree, _ in run.champions.values())])
        polished = [cases.fitted(settled(tree, False, language._built_in), steps) for tree in front]
        front, errors = _front(cases, [*front, *polished])
        row = int(np.argmin(run._costs(front, errors)))
        pruned = cases.pruned(front[row], min(algorithm.size_penalty, 1) * errors[row] + run._floor)
        front, errors = _front(cases, [*front, cases.fitted(pruned, steps)])
        formulas = list(map(cases.scaled, front))
        if errors[-1] <= run._floor:
            formulas[-1], errors[-1] = _tidied(formulas[-1], Cases(X, y, metric, weights=weights), run._floor)
        self.front_, self.front_errors_ = Forest(formulas), errors
        self.tree_ = self.front_[int(np.argmin(run._costs(front, errors)))]
        self.history_, self.n_iter_ = result.history, result.nit

    def predict(self, X: Any) -> Floats:
        """Return the formula's value for each row: NaN or infinity where it has none."""
        check_is_fitted(self)
        X = validate_data(self, for_sklearn(X, "X"), reset=False, dtype=np.float64)
        if not isinstance(self.tree_, Tree):
            raise TypeError(f"tree_ must be a gp.Tree, got {self.tree_!r}")
        return self.tree_.evaluate(X)


class _Regression(Run):
    """Errors count by their logarithms, so that one penalty suits both noisy and exact data."""

    cases: Cases

    @functools.cached_property
    def _floor(self) -> float:
        return _rounding(self.cases)

    def _costs(self, forest: Forest, values: Floats) -> Floats:
        return super()._costs(forest, np.log(np.maximum(values, self._floor)))


def _rounding(cases: Cases) -> float:
    """Return the error that rounding may leave an exact formula with."""
    noise = 1e-14 * float(abs(cases._table.targets).max())
    return min(max(noise * noise if cases._metric == "mse" else noise, 1e-300), 1e300)


def _tidied(tree: Tree, cases: Cases, bar: float) -> tuple[Tree, float]:
    """Return an exact formula, and its error, with the fewest digits that keep that within `bar`."""
    for place in np.flatnonzero(tree._nodes < FUNCTION).tolist():
        number = text.decode(tree._nodes[place])
        shorter = 0.0, *(float(f"{number:.{digits}e}") for digits in range(12))
        options = Forest([tree.replaced(place, repr(value)) for value in shorter if math.isfinite(value)])
        if (good := np.flatnonzero(cases(options) <= bar)).size:
            tree = options[int(good[0])]
    tree = settled(tree, False, tree.language._built_in)
    return tree, cases(tree)


def _merged(X: Floats, y: Floats, weights: Floats) -> tuple[Floats, Floats, Array]:
    """Sort the rows and merge equal ones, so that a weight of 2 gives the very bits of a repeated row."""
    if weights.min() < 0 or weights.max() == 0:
        raise ValueError("sample_weight must have no negative values, and not be all zero")
    rows = np.ascontiguousarray(np.column_stack([X, y]))
    _, first, group = np.unique(rows.view(f"V{rows[0].nbytes}")[:, 0], return_index=True, return_inverse=True)
    return X[first], y[first], np.bincount(group, weights)


def _front(cases: Cases, trees: list[Tree]) -> tuple[Forest, Floats]:
    """Return the trees that beat all smaller ones by more than rounding, and their errors."""
    forest, noise = Forest(trees), _rounding(cases)
    errors, rows, bar = cases(forest), [], math.inf
    for row in np.lexsort((errors, forest.sizes)).tolist():
        if errors[row] < bar:
            rows.append(row)
            bar = errors[row] * (1 - 1e-9) - noise
    return forest[rows], errors[rows]
