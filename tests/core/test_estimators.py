import numpy as np
import pandas as pd
import pytest

from fastci._core.estimators import Estimator, checked_table


@pytest.fixture
def model():
    checked_table(model := Estimator(), np.ones((4, 2)), reset=True)
    return model


@pytest.mark.parametrize("dtype", ["f4", "f8", "f2", ">f8", "i4", "?"])
@pytest.mark.parametrize("order", "CF")
def test_later_rows_are_taken_as_the_first_were(model, dtype, order):
    X = np.array([[0, 1], [1, 1], [0, 0]], dtype, order=order)
    later, first = (checked_table(model, X, reset, order="C") for reset in (False, True))
    np.testing.assert_array_equal(later, first, strict=True)
    assert later.flags.c_contiguous


@pytest.mark.parametrize(
    ("shape", "message"),
    [((0, 2), "0 sample"), ((2,), "Expected 2D"), ((1, 3), "3 features"), ((1, 2, 1), "dim 3")],
)
def test_a_wrong_shape_is_named(model, shape, message):
    with pytest.raises(ValueError, match=message):
        checked_table(model, np.ones(shape), reset=False)


def test_missing_column_names_are_still_noticed(model):
    checked_table(model, pd.DataFrame({"a": [1.0], "b": [2.0]}), reset=True)
    with pytest.warns(UserWarning, match="feature names"):
        checked_table(model, np.ones((1, 2)), reset=False)
