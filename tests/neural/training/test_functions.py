"""Activations and losses against their definitions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

from fastci.neural import functions
from fastci.neural.functions import Activation

DEFINITIONS = {
    "identity": lambda x: x,
    "logistic": special.expit,
    "tanh": np.tanh,
    "relu": lambda x: np.maximum(x, 0),
    "leaky_relu": lambda x: np.maximum(x, 0.01 * x),
    "softplus": lambda x: np.logaddexp(0, x),
    "step": lambda x: (x >= 0).astype(x.dtype),
    "semilinear": lambda x: np.clip(x + 0.5, 0, 1),
    "sine": lambda x: (np.sin(np.clip(x, -np.pi / 2, np.pi / 2)) + 1) / 2,
}


@pytest.mark.parametrize("name", DEFINITIONS)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_values(name, dtype):
    x = np.array([*np.linspace(-6, 6, 49), -1e30, 1e30, -np.inf, np.inf, 800], dtype).reshape(6, 9).T
    tolerance = 8 * np.finfo(dtype).eps
    assert_allclose(Activation(name)(x), DEFINITIONS[name](x), tolerance, tolerance, strict=True)
    assert np.isnan([Activation(name)(np.nan), Activation(name).derivative(np.nan)]).all()


@pytest.mark.parametrize("name", DEFINITIONS)
def test_derivatives_follow_finite_differences_plus_the_lift(name):
    x, f = np.random.default_rng(0).normal(0, 2, 101), DEFINITIONS[name]
    assert_allclose(
        Activation(name, lift=0.1).derivative(x), (f(x + 1e-6) - f(x - 1e-6)) / 2e-6 + 0.1, atol=1e-8
    )


def test_a_parametric_relu():
    assert_array_equal(Activation("leaky_relu", 3)([-2, 0, 2]), [-6, 0, 2])
    assert_array_equal(Activation("leaky_relu", 3).derivative([-2, 2]), [3, 1])


def test_the_measures_of_information_agree_with_scipy_and_each_other():
    p, q = functions.softmax(np.random.default_rng(0).normal(size=(2, 5, 4)))
    assert_allclose(functions.entropy(p), stats.entropy(p, base=2, axis=1))
    assert_allclose(functions.kl_divergence(p, q, base=np.e), stats.entropy(p, q, axis=1))
    assert_allclose(functions.cross_entropy(p, q), functions.entropy(p) + functions.kl_divergence(p, q))
    assert functions.cross_entropy([1, 0], [0, 1]) == np.inf


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Activation("gelu"), "name must be one of"),
        (lambda: Activation("relu", leak=0.1), "leak is for"),
        (lambda: Activation("leaky_relu", -1), "leak"),
        (lambda: functions.softmax([]), "scores"),
        (lambda: functions.softmax([np.nan]), "finite"),
        (lambda: functions.entropy([0.5, 0.6]), "sum to 1"),
        (lambda: functions.entropy([1], base=1), "base"),
        (lambda: functions.squared_error([[1], [2]], [1, 2]), "one shape"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
