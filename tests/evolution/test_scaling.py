import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

import fastci
from fastci.evolution import Bits, Integer, Permutation, Real
from fastci.evolution.scaling import Boltzmann, Linear, Power, Sharing, Sigma, variation

FITNESS = np.array([1.0, 2, 3, 4, 10])
SCALINGS = [
    Linear(2),
    Sigma(),
    Power(),
    Power(1, target=1e-300, beta1=1e3, beta2=1e3, alpha=1e3),
    Boltzmann(),
    Boltzmann((1e-300, 1e300), 2),
]


@pytest.mark.parametrize("sign", [1, -1])
def test_the_worked_scalings(sign):
    fitness, sense = sign * FITNESS, {"maximize": sign > 0}
    assert_allclose(Linear(alpha=2)(fitness, **sense), [1, 3, 5, 7, 19])
    assert_allclose(scaled := Sigma(beta=10)(fitness, **sense), FITNESS + 31.3553390593)
    assert_allclose([variation(FITNESS), variation(scaled)], [0.883883476483, 0.1])
    weights = Boltzmann(4)(fitness, **sense)
    chances = [0.0643604906652, 0.0826405058447, 0.106112509952, 0.136251159807, 0.61063533373]
    assert_allclose(weights / weights.sum(), chances)
    assert Power(100).exponent(10, variation(FITNESS)) == pytest.approx(0.712229132269)
    assert_allclose(Power(100)(fitness, 10, **sense), (FITNESS / 10) ** 0.712229132269)
    shared = Sharing(radius=1, alpha=2)([4 * sign] * 4, [0, 0.1, 0.5, 2], **sense)
    assert_allclose(shared, [1.4598540146, 1.41342756184, 1.5444015444, 4])


def test_positive_values_are_minimised_by_their_distance_from_the_worst():
    assert_allclose(Linear(2)(FITNESS), 2 * (10 - FITNESS))
    assert_allclose(
        Power(100, variation=0.2)(FITNESS, 7), ((10 - FITNESS) / 9) ** Power(100).exponent(7, 0.2)
    )
    assert_allclose(Sharing()(FITNESS, np.zeros(5)), (10 - FITNESS) / 5)


def test_weights_are_clipped_at_zero():
    assert_allclose(Linear(0.25)(FITNESS, maximize=True), [0, 0, 0, 0, 1.5])
    assert_allclose(Sigma(0.5)(FITNESS, maximize=True), np.maximum(FITNESS - 4 + 3.53553390593 / 2, 0))


@pytest.mark.parametrize(("window", "least"), [(1, 1), (2, 1), (3, 0.5), (4, -7), (9, -7)])
def test_the_window_reaches_back(window, least):
    earlier = np.array([-7, 0.5, 3])
    assert_allclose(Linear(window=window)(FITNESS, earlier, maximize=True), FITNESS - least)
    assert_allclose(Linear(window=window)(-FITNESS, -earlier), FITNESS - least)


@pytest.mark.parametrize(("generation", "temperature"), [(1, 9), (3, 5), (5, 1), (10**9, 1)])
def test_the_temperature_falls_evenly_and_then_stays(generation, temperature):
    assert_allclose(Boltzmann((9, 1), 5)(1e4 + FITNESS, generation), np.exp((1 - FITNESS) / temperature))


def test_the_power_grows_and_then_stays():
    exponents = [Power(50).exponent(generation, 0.3) for generation in range(1, 60)]
    assert_array_equal(np.sign(np.diff(exponents)), np.arange(58) < 49)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_deviations_neither_overflow_nor_vanish(scale):
    assert_allclose(Sigma()(scale * FITNESS), scale * Sigma()(FITNESS))
    assert variation(scale * FITNESS) == pytest.approx(variation(FITNESS))


@pytest.mark.parametrize("scaling", SCALINGS, ids=repr)
def test_nan_and_infinity_count_in_no_statistic(scaling):
    assert_array_equal(scaling([*FITNESS, np.nan, np.inf]), [*scaling(FITNESS), np.nan, 0])


@pytest.mark.parametrize("scaling", SCALINGS, ids=repr)
@given(fitness=st.lists(st.floats(), min_size=1, max_size=20))
def test_a_better_value_never_weighs_less(scaling, fitness):
    fitness = np.sort(fitness)
    weights = scaling(fitness)
    assert_array_equal(np.isnan(weights), np.isnan(fitness))
    known = weights[~np.isnan(weights)]
    assert (known >= 0).all()
    assert (known[1:] * (1 - 1e-12) <= known[:-1]).all()


@numba.njit
def largest_gap(a, b):
    a -= b
    return np.abs(a).max()


@pytest.mark.parametrize(
    ("space", "distance", "metric", "radius"),
    [
        (Real(0, 11, 11), None, "euclidean", 15),
        (Integer(0, 11, 11), None, "euclidean", 15),
        (Bits(131), None, "cityblock", 68),
        (Permutation(11), None, lambda a, b: (a != b).sum(), 10.5),
        (Integer(0, 11, 11), largest_gap, "chebyshev", 9),
    ],
)
@pytest.mark.parametrize("alpha", [1, 0.5])
def test_sharing_divides_by_the_niche_count(space, distance, metric, radius, alpha):
    rng = np.random.default_rng(0)
    X, fitness = (
        rng.random((37, space.size)).argsort() % (2 if isinstance(space, Bits) else 11),
        rng.random(37),
    )
    counts = np.maximum(1 - (cdist(X, X, metric) / radius) ** alpha, 0).sum(axis=1)
    assert counts.min() > 1
    assert_allclose(
        Sharing(radius, alpha)(fitness, X, space, distance=distance, maximize=True), fitness / counts
    )


def test_threads_do_not_change_shared_fitness():
    X, results = np.random.default_rng(0).random((1500, 4)), []
    for threads in (1, 2, 5):
        with fastci.set_options(threads=threads):
            results.append(Sharing(0.3)(X.sum(axis=1), X))
    assert_array_equal(results[1:], results[:-1])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: Linear(0), ValueError, "alpha must be positive"),
        (lambda: Linear(window=0), ValueError, "window must be at least 1"),
        (lambda: Linear(window=2)([1], [np.nan]), ValueError, "earlier must be finite"),
        (lambda: Sigma()([]), ValueError, "length of fitness must be at least 1"),
        (lambda: Power(variation=0), ValueError, "variation must be positive"),
        (lambda: Power()([1], 0), ValueError, "generation must be at least 1"),
        (lambda: Boltzmann((1, 0)), ValueError, "temperature must be positive"),
        (lambda: Sharing(-1), ValueError, "radius must be positive"),
        (lambda: Sharing()([1, 2], [[1, 2]]), ValueError, "a point for each of the 2 values"),
        (lambda: Sharing()([1], [np.nan]), ValueError, "X must hold numbers"),
        (lambda: Sharing()([1], [1], distance=max), TypeError, "distance must be a function compiled"),
        (lambda: Sharing()([1], [1], distance=numba.njit(lambda a, b: a)), TypeError, "must return a number"),
        (lambda: Sharing()([1], [1], distance=numba.njit(lambda a, b: -1)), ValueError, "that is at least 0"),
        (lambda: variation([1]), ValueError, "at least 2 values"),
    ],
)
def test_bad_input_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call()
