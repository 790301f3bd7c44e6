"""Classifying and regression, whatever the body of the network."""

import math
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from fastci._core.checks import as_floats
from fastci._core.estimators import class_codes, fitted_classes, undone_on
from fastci._core.typing import Array, Floats, Ints
from fastci.neural._deep.estimator import Deep
from fastci.neural._deep.records import Targets


class Classifier(ClassifierMixin, Deep):
    """A softmax with an output for each class, and the cross entropy as the loss."""

    _classifies = True

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, classes: Any = None) -> Self:
        """Train for one epoch, keeping the optimiser's state. The first call must name all the `classes`."""
        if classes is None and not self.__sklearn_is_fitted__():
            raise ValueError("classes must be passed on the first call to partial_fit")
        with undone_on(Exception, self):
            self._train(X, y, sample_weight, incremental=True, classes=classes)
        return self

    def predict(self, X: Any) -> Any:
        """Return the likeliest classes."""
        outputs, data = self._outputs(X)
        return self._by_sample(self._likeliest(outputs), data)

    def predict_proba(self, X: Any) -> Any:
        """Return probabilities, with a last axis in the order of `classes_`."""
        return self._by_sample(*self._outputs(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of the targets that are predicted rightly."""
        from sklearn.metrics import accuracy_score

        outputs, data = self._outputs(X)
        rows, weights = self._checked_rows(y, data), self._importance(sample_weight, data)
        return accuracy_score(rows, self._likeliest(outputs), sample_weight=weights)

    def _likeliest(self, outputs: Floats) -> Array:
        return fitted_classes(self, outputs.shape[1])[outputs.argmax(axis=1)]

    def _encode(self, y: Array, fresh: bool, classes: Any) -> tuple[Ints, Floats]:
        check_classification_targets(y := column_or_1d(y, warn=True))
        labels = class_codes(self, y, fresh, classes)
        self.n_outputs_ = np.size(self.classes_)
        return labels, np.empty((0, 0))

    def _score_rows(self, outputs: Floats, targets: Targets, rows: Ints) -> float:
        right = outputs.argmax(axis=1) == targets.labels[rows]
        return float(np.average(right, weights=targets.importance[rows].astype(np.float64)))


class Regressor(RegressorMixin, Deep):
    """Linear outputs, and half their mean squared error as the loss."""

    _classifies = False

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train for one epoch, keeping the optimiser's state."""
        with undone_on(Exception, self):
            self._train(X, y, sample_weight, incremental=True)
        return self

    def predict(self, X: Any) -> Any:
        """Return the outputs, with a last axis for the targets if there are several."""
        outputs, data = self._outputs(X)
        return self._by_sample(outputs[:, 0] if self.n_outputs_ == 1 else outputs, data)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R², the share of the targets' variance that is explained."""
        from sklearn.metrics import r2_score

        outputs, data = self._outputs(X)
        return r2_score(
            self._checked_rows(y, data), outputs, sample_weight=self._importance(sample_weight, data)
        )

    def _encode(self, y: Array, fresh: bool, classes: Any) -> tuple[Ints, Floats]:
        values = as_floats(y, "y", keep_float32=True).reshape(len(y), -1)
        if fresh:
            self.n_outputs_ = values.shape[1]
        if values.shape[1] != self.n_outputs_:
            raise ValueError(
                f"y has {values.shape[1]} targets, but the network has {self.n_outputs_} outputs"
            )
        return np.empty(0, np.int64), values

    def _score_rows(self, outputs: Floats, targets: Targets, rows: Ints) -> float:
        from sklearn.metrics import r2_score

        if not np.isfinite(outputs).all():
            return math.nan
        return r2_score(targets.values[rows], outputs, sample_weight=targets.importance[rows])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
