"""The number of hidden units: by a rule of thumb, or by validation."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn import model_selection
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils.multiclass import type_of_target

from fastci._core.checks import as_choice, as_int, as_seed
from fastci._core.typing import Seed


def rule_of_thumb(n_inputs: int, n_outputs: int) -> int:
    """Return a first guess at the size of a single hidden layer: the mean of the two, rounded up.

    Examples
    --------
    >>> from fastci.neural.analysis import rule_of_thumb
    >>> rule_of_thumb(64, 10)
    37
    """
    return (as_int(n_inputs, "n_inputs", 1) + as_int(n_outputs, "n_outputs", 1) + 1) // 2


def _size_parameter(model: Any) -> str:
    if isinstance(model, Pipeline):
        return f"{model.steps[-1][0]}__{_size_parameter(model[-1])}"
    if hasattr(model, "n_centers") and (
        not isinstance(init := getattr(model, "init", ""), str) or init == "all"
    ):
        raise ValueError("init must not be 'all' or an array, as those fix the number of units")
    for name in ("hidden_layer_sizes", "n_centers"):
        if hasattr(model, name):
            return name
    raise TypeError(f"model must have hidden_layer_sizes or n_centers, got {type(model).__name__}")


def _rows(values: Any, name: str) -> Any:
    """Return sequences of unequal lengths end to end, and all else as it is."""
    try:
        np.shape(values)
    except ValueError:
        try:
            return np.concatenate(values)
        except ValueError as error:
            raise ValueError(f"{name} must be a regular array, or a list of sequences: {error}") from None
    return values


def _splitter(cv: Any, stratified: bool, repeats: int, seed: int) -> Any:
    if isinstance(cv, str):
        as_choice(cv, "cv, if not a number of folds or a splitter,", ["halves"])
        kind = model_selection.StratifiedShuffleSplit if stratified else model_selection.ShuffleSplit
        return kind(repeats, test_size=0.5, random_state=seed)
    if hasattr(cv, "split"):
        return cv
    if isinstance(cv, Iterable):
        splits = [tuple(split) if np.iterable(split) else () for split in cv]
        if any(len(split) != 2 for split in splits):
            raise ValueError("cv, if a list, must hold pairs of the rows to train on and to test on")
        return splits
    kind = model_selection.StratifiedKFold if stratified else model_selection.KFold
    return kind(as_int(cv, "cv", 2), shuffle=True, random_state=seed)


def choose_size(
    model: Any,
    X: Any,
    y: Any,
    sizes: Iterable[Any] | None = None,
    *,
    cv: Any = "halves",
    repeats: int = 5,
    scoring: Any = None,
    seed: Seed = None,
) -> Any:
    """Find the hidden size that does best on data held out, and train a network of that size on all the data.

    Parameters
    ----------
    model : estimator
        One with `hidden_layer_sizes` or `n_centers`, or a pipeline that ends in one. It is not changed.
    X, y
        As for its `fit`.
    sizes : iterable, optional
        Numbers of units, or tuples of them for several layers; of equally good ones the first wins. By
        default `rule_of_thumb` times 1/4, 1/2, 1, 2, 4 and 8.
    cv : "halves", int, one of scikit-learn's splitters, or pairs of the rows to train on and to test on
        `repeats` random splits in two, or this many shuffled folds. Both keep the classes' shares.
    repeats : int
    scoring : str or callable, optional
        As in scikit-learn; by default the model's `score`.
    seed : int or numpy.random.Generator, optional
        For the splits. The networks draw from the model's `random_state`.

    Returns
    -------
    sklearn.model_selection.GridSearchCV
        Fitted, with `best_estimator_`, `best_params_`, `cv_results_` and `predict`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastci.neural import RBFClassifier, analysis
    >>> model = RBFClassifier(max_iter=0, random_state=0)
    >>> analysis.choose_size(model, *load_iris(return_X_y=True), sizes=[1, 10], seed=0).best_params_
    {'n_centers': 10}
    """
    name, labels = _size_parameter(model), np.asarray(targets := _rows(y, "y"))
    classes = is_classifier(model) and type_of_target(labels, input_name="y") in ("binary", "multiclass")
    splitter = _splitter(cv, classes and targets is y, as_int(repeats, "repeats", 1), as_seed(seed) % 2**32)
    if sizes is None:
        n_outputs = len(np.unique(labels)) if classes else np.prod(labels.shape[1:], dtype=int)
        guess = rule_of_thumb(int(np.prod(np.shape(_rows(X, "X"))[1:])), n_outputs)
        sizes = sorted({max(1, guess * 2**power // 4) for power in range(6)})
    if not isinstance(sizes, Iterable):
        raise TypeError(f"sizes must be a list of the sizes to compare, got {sizes!r}")
    if not name.endswith("n_centers"):
        sizes = [size if isinstance(size, Iterable) else (size,) for size in sizes]
    grid = {name: list(sizes)}
    return model_selection.GridSearchCV(model, grid, scoring=scoring, cv=splitter, error_score="raise").fit(
        X, y
    )
