"""What the estimators share: taking in data, undoing a failed fit, and their stored form."""

import contextlib
import copy
import re
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, validate_data

from fastci._core.checks import as_floats, as_numbers, check_table, is_on_gpu
from fastci._core.cuda import foreign
from fastci._core.reprs import brief
from fastci._core.typing import Array, Floats, Ints

PRECISIONS = [np.float64, np.float32]  # Any other type becomes the first.
_FITTED = re.compile(r"[a-z]\w*_")


class _Verbatim(str):
    __repr__ = str.__str__


class Estimator(BaseEstimator):
    """Is stored as its parameters and fitted attributes. Users may assign both, so each use checks them."""

    def __repr__(self, N_CHAR_MAX: int = 300) -> str:
        """scikit-learn's, with the shapes of arrays in the place of their numbers."""
        twin = copy.copy(self)
        for name, value in self.get_params(deep=False).items():
            if isinstance(value, list | tuple | dict) or getattr(value, "ndim", 0) > 0:
                setattr(twin, name, _Verbatim(brief(value)))
        return BaseEstimator.__repr__(twin, N_CHAR_MAX)

    def _stored(self) -> dict[str, Any]:
        fitted = {name: value for name, value in vars(self).items() if _FITTED.fullmatch(name)}
        return self.get_params(deep=False) | fitted

    @classmethod
    def _restored(cls, **state: Any) -> Self:
        fitted = {name: state.pop(name) for name in list(state) if _FITTED.fullmatch(name)}
        model: Any = cls(**state)
        vars(model).update(fitted)
        return model


def for_sklearn(values: Any, name: str) -> Any:
    """Make masked cells NaN and refuse arrays on the GPU, both of which scikit-learn would misread."""
    return as_numbers(values, name) if np.ma.is_masked(values) or is_on_gpu(values) else values


def _is_floats(X: Any) -> bool:
    """Tell what scikit-learn's checks would hand back as it is. They take 0.1 ms to find that out."""
    return type(X) is np.ndarray and X.dtype in PRECISIONS and X.size > 0


def _needs_no_change(model: Any, X: Any) -> bool:
    return (
        _is_floats(X)
        and X.flags.c_contiguous
        and X.shape[1:] == (getattr(model, "n_features_in_", None),)
        and not hasattr(model, "feature_names_in_")
    )


def checked_table(model: Any, X: Any, reset: bool, gpu: bool = False, **options: Any) -> Any:
    """Return floats, which may not all be finite, and note or compare their columns as scikit-learn does."""
    if not reset and _needs_no_change(model, X):
        return X
    if not (gpu and is_on_gpu(X)):
        return validate_data(
            model, for_sklearn(X, "X"), reset=reset, dtype=PRECISIONS, ensure_all_finite=False, **options
        )
    X = foreign.adopt(X, "X", np.float32 if foreign.dtype_on_gpu(X, "X") == np.float32 else np.float64)
    check_table(X, "X")
    validate_data(model, np.empty((1, X.shape[1])), reset=reset, skip_check_array=True)
    return X


def as_regular(values: Any, name: str) -> Array:
    """Return an array of numbers or of labels."""
    try:
        return np.asanyarray(values)
    except ValueError:
        raise ValueError(f"{name} must be a regular array, with rows of one length") from None


def checked_samples(model: Any, X: Any, reset: bool) -> Floats:
    """`checked_table` for samples of any number of axes. Only a table has columns to note or compare."""
    X = for_sklearn(X, "X")
    if (X.ndim if hasattr(X, "ndim") else as_regular(X, "X").ndim) <= 2:
        return checked_table(model, X, reset)
    if _is_floats(X):
        return X
    return check_array(X, dtype=PRECISIONS, allow_nd=True, ensure_all_finite=False, input_name="X")


def sample_weights(sample_weight: Any, n_samples: int) -> Floats:
    """Return a finite weight for each sample. One number stands for all, and None for 1."""
    weights = as_floats(1 if sample_weight is None else sample_weight, "sample_weight")
    if weights.shape not in ((), (n_samples,)):
        raise ValueError(f"sample_weight must have the shape ({n_samples},), got {weights.shape}")
    return np.broadcast_to(weights, n_samples)


def _distinct_labels(classes: Any) -> Array:
    try:
        hash(tuple((labels := np.unique(classes)).tolist()))
    except (TypeError, ValueError) as error:
        raise type(error)(f"classes must be a list of labels of one type: {error}") from None
    return labels


def class_codes(model: Any, y: Array, fresh: bool, classes: Any) -> Ints:
    """Return each label's place in `classes_`, which a `fresh` fit sets to `classes` or to those of `y`."""
    present, places = np.unique(y, return_inverse=True)
    named = None if classes is None else _distinct_labels(classes)
    if fresh:
        model.classes_ = present if named is None else named
    elif named is not None and not np.array_equal(named, model.classes_):
        raise ValueError(f"classes must stay {model.classes_}, as in the first call; got {named}")
    codes = {label: code for code, label in enumerate(np.ravel(model.classes_).tolist())}
    if unknown := [label for label in present.tolist() if label not in codes]:
        raise ValueError(f"y has classes that are not among {model.classes_}: {unknown}")
    return np.array([codes[label] for label in present.tolist()])[places]


def fitted_classes(model: Any, count: int) -> Array:
    """Return `classes_`, which users may have assigned, if it has this many labels."""
    if (classes := np.asarray(model.classes_)).shape != (count,):
        raise ValueError(
            f"classes_ must list the {count} classes of the weights, got the shape {classes.shape}"
        )
    return classes


def fitted_layers(model: Any, name: str) -> Sequence[Any]:
    """Return an attribute that has an entry for each layer."""
    if not isinstance(layers := getattr(model, name), list | tuple):
        raise TypeError(f"{name} must be a list with an array for each layer, got {type(layers).__name__}")
    return layers


def fitted_precision(model: Any) -> Any:
    """Return float32 if all of `coefs_` are so, and else float64."""
    single = all(getattr(weights, "dtype", None) == np.float32 for weights in fitted_layers(model, "coefs_"))
    return np.float32 if single else np.float64


def check_weights(parameters: Floats) -> None:
    """Refuse to predict from NaN or infinity, which would pass for the first class."""
    if not np.isfinite(parameters).all():
        raise ValueError("the fitted weights and biases must be finite; call fit")


@contextlib.contextmanager
def undone_on(kind: type[BaseException], model: Any) -> Iterator[None]:
    """Give an estimator back the attributes that it had, if the block raises this `kind`."""
    before = dict(vars(model))
    try:
        yield
    except kind:
        model.__dict__ = before
        raise
