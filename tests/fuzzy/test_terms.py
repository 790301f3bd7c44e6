import dataclasses
import pickle
from math import inf, nan

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastci import fuzzy
from fastci.fuzzy import Constant, Gaussian, Linear, Piecewise, Trapezoid, Triangle, Variable
from tests.fuzzy.reference import degree

SETS = [
    Triangle(1, 2, 6),
    Triangle(0, 0, 3),
    Triangle(-inf, 2, 5),
    Trapezoid(1, 2, 4, 4),
    Trapezoid(3, 5, inf, inf),
    Piecewise([(1, 0.2), (2, 1), (4, 0.3), (7, 0.6)]),
    fuzzy.SShape(1, 6),
    fuzzy.ZShape(2, 3),
    fuzzy.PiShape(0, 2, 3, 8),
    fuzzy.PiShape(0, 5, 3, 8),
    Gaussian(3, 0.7),
    fuzzy.TwoSidedGaussian(2, 0.5, 4, 1.5),
    fuzzy.TwoSidedGaussian(5, 0.5, 4, 1.5),
    fuzzy.Bell(4, 1.5, 2.5),
    fuzzy.Bell(4, 1.5, 0.3),
    fuzzy.Sigmoid(5, -3),
    fuzzy.SigmoidProduct(2, 4, 6, -2),
    fuzzy.SigmoidDifference(2, 1, 4, 3),
    fuzzy.Cosine(3, 5),
    fuzzy.Spike(4, 6),
    fuzzy.Concave(2, 3),
    fuzzy.Concave(5, 3),
    fuzzy.Arc(1, 6),
    fuzzy.Arc(7, 3),
    fuzzy.SemiEllipse(7, 2),
    fuzzy.Scaled(Piecewise([(1, 0), (2, 1), (5, 0.5)]), 0.4),
    fuzzy.Scaled(Gaussian(3, 1), 0.9),
]


@pytest.mark.parametrize("term", SETS, ids=repr)
def test_degrees_match_the_formula(term):
    x = np.r_[np.arange(-2, 10, 0.125), np.random.default_rng(0).uniform(-2, 10, 101)]
    assert_allclose(term(x), degree(term, x), rtol=1e-13, atol=1e-15)
    assert pickle.loads(pickle.dumps(term)) == term


@pytest.mark.parametrize("term", SETS, ids=repr)
def test_extreme_inputs_have_degrees_and_nan_has_none(term):
    far, infinite = term([-1e200, 1e200]), term([-inf, inf])
    assert_allclose(far, infinite, atol=1e-100)
    assert ((infinite >= 0) & (infinite <= 1)).all()
    assert np.isnan(term(nan))


@pytest.mark.parametrize("term", SETS, ids=repr)
def test_sets_are_monotone_between_their_knots(term):
    knots = np.unique(np.clip([-2, *term._knots(-2, 10), 10], -2, 10))
    steps = np.diff(term(np.linspace(knots[:-1], knots[1:], 500)), axis=0)
    assert ((steps >= -1e-13).all(axis=0) | (steps <= 1e-13).all(axis=0)).all()


def test_peaks_and_vertical_edges_have_degree_one():
    assert Triangle(0, 49, 100)(49) == 1  # 49 * (1 / 49) is less.
    assert_array_equal(Trapezoid(0, 0, 2, 2)([-5e-324, 0, 2, 2.0000000000000004]), [0, 1, 1, 0])
    steps = Piecewise([(0, 0), (1, 0.25), (1, 1), (2, 1), (2, 0.5)])
    assert_array_equal(steps([0.5, 1, 2, 3]), [0.125, 1, 1, 0.5])


@pytest.mark.parametrize("count", [1, 2, 32, 33, 64, 1000, 100_001])
def test_any_number_of_points(count):
    rng = np.random.default_rng(0)
    x, degrees = np.sort(rng.uniform(0, 9, count)), rng.random(count)
    between = np.r_[rng.uniform(-1, 10, 300), -inf, inf, x]
    assert_allclose(Piecewise(np.c_[x, degrees])(between), np.interp(between, x, degrees), atol=1e-14)
    steps = Piecewise(np.c_[x.repeat(2), np.r_[0, degrees.repeat(2)[:-1]]])
    assert_array_equal(steps(x), np.maximum(degrees, np.r_[0, degrees[:-1]]))
    assert_array_equal(steps(np.nextafter(x, inf)), degrees)


def test_high_velocity_from_section_15_6():
    x = [160, 165, 170, 180, 190, 195]
    assert_allclose(Trapezoid(150, 190, inf, inf)(x), [0.25, 0.375, 0.5, 0.75, 1, 1])


def test_degrees_keep_the_shape():
    term = Triangle(0, 1, 2)
    assert type(term(1)) is float
    assert term(np.ones((2, 3), np.int8).T).shape == (3, 2)
    assert term([]).shape == (0,)


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: Triangle(0, 2, 1), ValueError, "must not decrease"),
        (lambda: Trapezoid(0, 3, 2, 4), ValueError, "must not decrease"),
        (lambda: Triangle(0, inf, inf), ValueError, "holds nowhere"),
        (lambda: Triangle(0, nan, 1), ValueError, "Triangle's b must be a number"),
        (lambda: Triangle(0, "1", 2), TypeError, "Triangle's b must be a number"),
        (lambda: Triangle(0, 1, 1e308), ValueError, "at most 1e"),
        (lambda: Gaussian(0, 0), ValueError, "sigma must be positive"),
        (lambda: Gaussian(inf, 1), ValueError, "mean must be finite"),
        (lambda: fuzzy.Sigmoid(1, 0), ValueError, "slope must not be 0"),
        (lambda: fuzzy.Concave(1, 1), ValueError, "must differ"),
        (lambda: fuzzy.Arc(1, 1), ValueError, "must differ"),
        (lambda: fuzzy.Singleton(inf), ValueError, "value must be finite"),
        (lambda: fuzzy.Scaled(Gaussian(0, 1), 0), ValueError, "height must be positive"),
        (lambda: fuzzy.Scaled(Gaussian(0, 1), 2), ValueError, "height must be at most 1"),
        (lambda: fuzzy.Scaled(Constant(1), 0.5), TypeError, "must be a fuzzy set"),
        (lambda: fuzzy.Output((0, 1), {}, defuzzifier="cog"), ValueError, "defuzzifier must be one of"),
        (lambda: fuzzy.Output((0, 1), {}, hold="yes"), TypeError, "hold"),
        (lambda: Piecewise([(1, 0), (0, 1)]), ValueError, "must not decrease"),
        (lambda: Piecewise([(0, 0), (1, 2)]), ValueError, "degree must be at most 1"),
        (lambda: Piecewise([0, 1, 2]), ValueError, "2-dimensional"),
        (lambda: Constant(nan), ValueError, "finite"),
        (lambda: Linear(3), ValueError, "1-dimensional"),
        (lambda: Variable((1, 1), {}), ValueError, "low below high"),
        (lambda: Variable((0, 1, 2), {}), ValueError, "low below high"),
        (lambda: Variable((0, inf), {}), ValueError, "range must be finite"),
        (lambda: Variable((0, 1), [Constant(1)]), TypeError, "terms must be a mapping"),
        (lambda: Variable((0, 1), {1: Constant(1)}), TypeError, "must be strings"),
        (lambda: Variable((0, 1), {"a": (0, 1, 2)}), TypeError, "must hold terms"),
        (lambda: Variable((0, 1), {}, clip="no"), TypeError, "clip"),
        (lambda: Variable((0, 1), {}, default=None), TypeError, "default"),
    ],
)
def test_bad_parameters_are_named(make, error, message):
    with pytest.raises(error, match=message):
        make()


def test_terms_and_variables_cannot_be_changed():
    terms = {"a": Triangle(0, 1, 2)}
    variable = Variable((0, 2), terms)
    terms.clear()
    with pytest.raises(dataclasses.FrozenInstanceError):
        variable.terms["a"].b = 5
    with pytest.raises(TypeError):
        variable.terms["b"] = Constant(1)
    assert pickle.loads(pickle.dumps(variable)) == variable
