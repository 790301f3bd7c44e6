"""Each way of predicting gives the same bits, and NumPy's values."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

from fastci.neural import MLPClassifier, MLPRegressor
from fastci.neural._mlp.unpacked import LEAST_WEIGHTS, MOST_ROWS

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
DTYPES = pytest.mark.parametrize("dtype", [np.float32, np.float64])
ROWS = MOST_ROWS + 21


def fitted(sizes, dtype=np.float64):
    """Return a model with tanh units, which classifies unless it has one output, and rows for it."""
    X = np.random.default_rng(0).standard_normal((ROWS, sizes[0])).astype(dtype)
    model = (MLPRegressor if sizes[-1] == 1 else MLPClassifier)(
        hidden_layer_sizes=sizes[1:-1], activation="tanh", max_iter=1, random_state=0
    )
    return model.fit(X[:40], np.arange(40) % sizes[-1]), X


def reference(model, X):
    for weights, biases in zip(model.coefs_, model.intercepts_):
        X = np.tanh(nets := X.astype(float) @ weights + biases)
    return nets[:, 0] if nets.shape[1] == 1 else special.softmax(nets, axis=1)


@DTYPES
@pytest.mark.parametrize(
    "sizes",
    [
        (2, 3, 3),
        (37, 5, 1),
        (LEAST_WEIGHTS // 16 - 2, 16, 1),
        (LEAST_WEIGHTS // 16 - 1, 16, 1),
        (1, 1, 2, 190, 181, 3, 19),
        (70, 512, 3),
        (130, 300, 1),
        (900, 900, 3),
    ],
)
def test_neither_the_number_of_rows_nor_their_order_in_memory_changes_a_bit(sizes, dtype):
    model, X = fitted(sizes, dtype)
    outputs = getattr(model, "predict_proba", model.predict)
    expected, labels = outputs(X), model.predict(X)
    assert_allclose(expected, reference(model, X), atol=300 * np.finfo(dtype).eps)
    for count in 1, 5, 131, MOST_ROWS, ROWS:
        for rows in X[:count], np.asfortranarray(X[:count]):
            assert_array_equal(outputs(rows), expected[:count], strict=True)
            assert_array_equal(model.predict(rows), labels[:count], strict=True)


@pytest.mark.parametrize("count", [9, ROWS])
@pytest.mark.parametrize("order", "CF")
def test_a_bad_cell_is_named_alike(count, order):
    model, X = fitted((70, 512, 3))
    X[7, 2] = np.inf
    with pytest.raises(ValueError, match=r"X.*7, 2"):
        model.predict(np.asarray(X[:count], order=order))


def test_a_large_network_follows_changes_to_its_weights():
    model, X = fitted((70, 512, 3))
    model.predict(X[:1])
    model.coefs_[0][3] += 1
    model.coefs_[1] = np.asfortranarray(model.coefs_[1])
    assert_allclose(model.predict_proba(X[:1]), reference(model, X[:1]))
    model.coefs_[0][-1, -1] = np.inf
    with pytest.raises(ValueError, match="weights and biases must be finite"):
        model.predict(0 * X[:1])
    model.coefs_[0] = model.coefs_[0][1:]
    with pytest.raises(ValueError, match=r"coefs_\[0\]"):
        model.predict(X[:1])
