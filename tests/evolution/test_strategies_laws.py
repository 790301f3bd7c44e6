"""`covariance` and `entropy`, against the book's and the lecture's numbers and against SciPy."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import fastci
from fastci.evolution import covariance, entropy

BOOK = [[1.5, 0.8], [0.8, 0.9]]


def random_covariance(n):
    factor = np.random.default_rng(n).normal(size=(n, n + 2))
    return factor @ factor.T


def test_the_books_roots():
    deviations, rotation = covariance.axes(BOOK)
    assert_allclose(covariance.root(BOOK), [[1.22474487139, 0], [0.653197264742, 0.687992248018]], atol=1e-9)
    assert_allclose(deviations, [1.43331796003, 0.587877219722], atol=1e-9)
    assert math.atan2(rotation[1, 0], rotation[0, 0]) == pytest.approx(0.606012828262, abs=1e-9)
    expected = [[1.17808074945, -0.334851829592], [0.816410510903, 0.483191346867]]
    assert_allclose(covariance.root(BOOK, "eigen"), expected, atol=1e-9)


def test_equal_variances_turn_by_45_degrees_and_a_singular_matrix_has_an_eigen_root():
    deviations, rotation = covariance.axes([[1, -1], [-1, 1]])
    assert_allclose(deviations, [math.sqrt(2), 0], atol=1e-8)
    assert math.degrees(math.atan2(rotation[1, 0], rotation[0, 0])) == pytest.approx(-45)


@pytest.mark.parametrize("n", [1, 2, 3, 17])
@pytest.mark.parametrize("method", ["cholesky", "eigen"])
def test_roots_and_steps_have_the_covariance(n, method):
    matrix = random_covariance(n)
    root = covariance.root(matrix, method)
    assert_allclose(root @ root.T, matrix, atol=1e-12)
    assert np.linalg.det(root) > 0
    white = np.linalg.solve(root, covariance.steps(matrix, 20_000, method=method, seed=1).T)
    assert_allclose(white @ white.T / 20_000, np.eye(n), atol=0.04)
    assert stats.kstest(white.ravel(), "norm").pvalue > 0.01


def test_the_density_is_scipys():
    matrix, X = random_covariance(3), np.random.default_rng(0).normal(size=(4, 5, 3))
    law = stats.multivariate_normal([1, 0, 2], matrix)
    assert_allclose(covariance.density(X, [1, 0, 2], matrix), law.pdf(X))
    assert covariance.density(1e3 * X[0, 0], [1, 0, 2], matrix, log=True) == pytest.approx(
        law.logpdf(1e3 * X[0, 0])
    )
    assert covariance.density(X[0, :0], 0, matrix).shape == (0,)


def test_steps_do_not_depend_on_the_threads():
    drawn = []
    for threads in 1, 2, 5:
        with fastci.set_options(threads=threads):
            drawn.append(
                [covariance.steps(BOOK, 300_000, seed=0), entropy.integer_steps(5, 2, 300_000, seed=0)]
            )
    assert_array_equal(drawn[1:], drawn[:-1])


@pytest.mark.parametrize(("mean", "q"), [(2, 0.504749466524), (5, 1), (7, 1.41358448318)])
def test_the_lectures_boltzmann_laws(mean, q):
    p = entropy.discrete_law(1, 9, mean=mean).pmf(range(1, 10))
    assert_allclose(p[1:] / p[:-1], q, atol=1e-9)


def test_the_lectures_other_discrete_laws():
    assert_allclose(entropy.discrete_law(1, 4).pmf(range(6)), [0, 0.25, 0.25, 0.25, 0.25, 0])
    assert_allclose(entropy.discrete_law(0, mean=3).pmf(range(4)), [0.25, 0.1875, 0.140625, 0.10546875])
    for variance in 0.5, 0.01, 0.9, 1:
        p = entropy.discrete_law(1, 3, mean=2, variance=variance).pmf([1, 2, 3])
        assert_allclose(p, [variance / 2, 1 - variance, variance / 2], atol=1e-9)


@pytest.mark.parametrize(
    ("low", "high", "mean", "variance"),
    [(0, 20, 6, 4.2), (0, 1000, 0.01, None), (0, 1000, 3, 2000), (-5, 5, 4.999999, None), (0, 10**4, 5, 1e-3),
     (-math.inf, math.inf, 0.3, 900), (-math.inf, math.inf, 1e6 + 0.5, 0.25), (0, 1, 0.1, 0.09),
     (0, 10**15, 10**12, 4)],
)  # fmt: skip
def test_a_law_has_its_moments(low, high, mean, variance):
    law = entropy.discrete_law(low, high, mean=mean, variance=variance)
    assert law.mean() == pytest.approx(mean, rel=1e-9)
    assert variance is None or law.var() == pytest.approx(variance, rel=1e-8)


def test_no_other_law_with_the_same_moments_has_as_much_entropy():
    assert entropy.discrete_law(0, 20, mean=6, variance=4.2).entropy() > stats.binom(20, 0.3).entropy()
    assert entropy.discrete_law(0, mean=3).entropy() > stats.poisson(3).entropy()
    assert entropy.continuous_law(0, mean=2).entropy() > stats.gamma(2).entropy()
    assert entropy.continuous_law(mean=0, variance=2).entropy() > stats.laplace().entropy()


def test_continuous_laws_and_their_entropy():
    assert entropy.entropy(entropy.continuous_law(1, 5).pdf, (1, 5), base=2) == pytest.approx(2)
    assert entropy.entropy(entropy.continuous_law(1, mean=3).pdf, (1, math.inf)) == pytest.approx(
        1 + math.log(2)
    )
    normal = entropy.continuous_law(mean=1, variance=4)
    assert entropy.entropy(normal.pdf) == pytest.approx(math.log(2 * math.pi * math.e * 4) / 2)
    law = entropy.continuous_law(mean=[1, 2], variance=BOOK)
    assert law.pdf([0, 1]) == pytest.approx(covariance.density([0, 1], [1, 2], BOOK))
    assert entropy.entropy([0, 1, 0]) == 0


@pytest.mark.parametrize(
    ("length", "size", "q", "zero"),
    [
        (1, 1, 0.585786437627, 0.414213562373),
        (2, 1, 0.38196601125, 0.2360679775),
        (30, 10, 0.279240779944, 0.162277660168),
    ],
)
def test_the_lectures_integer_steps(length, size, q, zero):
    assert entropy.step_parameter(length, size) == pytest.approx(q, abs=1e-9)
    law, k = entropy.discrete_law(mean_absolute=length / size), np.arange(-300, 301)
    assert (law.pmf(0), law.pmf(k) @ np.abs(k)) == pytest.approx((zero, length / size), abs=1e-9)
    steps = entropy.integer_steps(length, size, 200_000 // size, seed=0)
    assert_allclose(np.bincount(steps.ravel() + 300, minlength=601) / steps.size, law.pmf(k), atol=0.004)


def test_very_long_and_very_short_integer_steps():
    assert np.abs(entropy.integer_steps(1e15, 1, 20_000, seed=0)).mean() == pytest.approx(1e15, rel=0.03)
    assert not entropy.integer_steps(1e-100, 3, 100).any()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: covariance.root([[1, 0.5], [0, 1]]), "symmetric"),
        (lambda: covariance.root([[1, 2], [2, 1]]), "positive definite"),
        (lambda: covariance.root([[1, 2], [2, 1]], "eigen"), "negative eigenvalue"),
        (lambda: covariance.root([[1, 2]]), "square"),
        (lambda: covariance.root([[np.nan]]), "finite"),
        (lambda: covariance.root(BOOK, "svd"), "method"),
        (lambda: covariance.density([1, 2, 3], 0, BOOK), "x must have 2"),
        (lambda: covariance.density([1, 2], [0], BOOK), "mean must be"),
        (lambda: covariance.steps(BOOK, 10**15), "limit"),
        (lambda: entropy.entropy([0.5, 0.4]), "add up to 1"),
        (lambda: entropy.entropy([1.5, -0.5]), "negative"),
        (lambda: entropy.entropy([1], base=1), "base"),
        (lambda: entropy.discrete_law(0), "no law"),
        (lambda: entropy.discrete_law(0.5, 3), "whole numbers"),
        (lambda: entropy.discrete_law(3, 1), "below high"),
        (lambda: entropy.discrete_law(1, 9, mean=9), "strictly between"),
        (lambda: entropy.discrete_law(1, 3, mean=2, variance=1.5), "from 0 to 1"),
        (lambda: entropy.discrete_law(0, 10**9, mean=2), "limit"),
        (lambda: entropy.continuous_law(mean=0), "no law"),
        (lambda: entropy.continuous_law(mean=[0, 0], variance=1), "covariance matrix"),
        (lambda: entropy.step_parameter(0), "length"),
        (lambda: entropy.integer_steps(1, 10**6, 10**12), "limit"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
