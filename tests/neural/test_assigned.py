"""What all estimators do with attributes and parameters that users assign."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastci import neural

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X = np.random.default_rng(0).random((12, 4))


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("name", ["MLPClassifier", "RBFClassifier", "RNNClassifier", "ConvClassifier"])
def test_classes_may_be_renamed_but_not_added(name, n_classes):
    model = getattr(neural, name)(max_iter=1, random_state=0).fit(X, np.arange(12) % n_classes)
    expected, model.classes_ = model.predict(X) + 5, list(range(5, 5 + n_classes))
    assert_array_equal(model.predict(X), expected)
    model.classes_ = np.arange(n_classes + 1)
    with pytest.raises(ValueError, match="classes_"):
        model.predict(X)


def test_a_repr_gives_the_shapes_of_arrays():
    assert repr(neural.SOM((9, 8), init=np.ones((9, 8, 3)))) == "SOM(init=<array (9, 8, 3)>, shape=(9, 8))"
    assert repr(neural.MLPClassifier((100,), alpha=0.5)) == "MLPClassifier(alpha=0.5)"


@pytest.mark.parametrize("endless", [np.inf, np.float32("inf")])
def test_patience_may_be_endless(endless):
    model = neural.MLPRegressor(max_iter=15, tol=1e9, n_iter_no_change=endless, random_state=0)
    assert model.fit(X, X[:, 0]).n_iter_ == 15
