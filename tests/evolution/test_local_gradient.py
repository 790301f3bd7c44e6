import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize

from fastci.evolution import GradientSearch, Integer, Mixed, Real, Search, maximize, minimize, problems
from tests.evolution.contract import Case, Contract


class TestGradientSearch(Contract):
    cases = (
        Case(GradientSearch(population=2, restarts=1, tol=0.1), Real(-5, 5, 3), 30),
        Case(GradientSearch(learning_rate=0.1, momentum=0.5), Real([0, 1, -1], [1, 1, 1])),
    )


@pytest.mark.parametrize("momentum", [0, 0.6])
def test_a_fixed_rate_takes_the_textbooks_steps(momentum):
    path, x, step = [], np.array([-0.5, 0.8, 0.3]), 0
    algorithm, space = GradientSearch(learning_rate=0.002, momentum=momentum), Real(-1, [1, 1, 0.35])
    maximize(
        lambda x: -optimize.rosen(x), space, algorithm, x0=x, generations=30,
        callback=lambda result: path.append(result.population[0]),
    )  # fmt: skip
    for point in path[1:]:
        assert_allclose(point, x, atol=1e-5)
        there = np.clip(x + momentum * step - 0.002 * optimize.rosen_der(x), space.low, space.high)
        x, step = there, there - x


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("unit", [1e-4, 1, 1e6])
def test_it_finds_scipys_minimum_within_bounds(seed, unit):
    rng = np.random.default_rng(seed)
    A, b, scales = rng.normal(size=(12, 8)), 4 * rng.normal(size=12), unit * np.logspace(0, 3, 8)
    result = minimize(
        lambda X: (((X / scales) @ A.T - b) ** 2).sum(axis=1), Real(-scales, scales),
        GradientSearch(tol=0), vectorized=True, seed=seed,
    )  # fmt: skip
    assert_allclose(result.x / scales, optimize.lsq_linear(A, b, (-1, 1), "bvls").x, atol=1e-5)
    assert result.message == "converged"


def test_restarts_leave_local_minima():
    setting = problems.rastrigin, Real(-2, 2, 2)
    assert minimize(*setting, GradientSearch(), x0=[1.9, 1.9], seed=0).fun > 7
    assert minimize(*setting, GradientSearch(population=4, restarts=100), seed=0).fun < 1e-10


def test_each_start_counts_once():
    result = minimize(lambda x: 1.0, Real(0, 1, 2), GradientSearch(population=2, restarts=3), seed=0)
    assert (result.nfev, result.message) == (2 + 5 * 5, "converged")


def test_it_descends_a_violation_and_stays_feasible():
    result = minimize(
        problems.sphere, Real(-5, 5, 2), GradientSearch(), constraints=lambda x: 1 - x[0], x0=[-4, 0]
    )
    assert result.violation == 0
    assert result.fun == pytest.approx(1, abs=1e-4)


def test_it_steps_round_nan_beside_its_point():
    def f(x):
        return (x[0] - 0.2) ** 2 if x[0] <= 0.5 else np.nan

    assert minimize(f, Real(0, 1, 1), GradientSearch(), x0=[0.5]).x == pytest.approx(0.2)


@pytest.mark.parametrize("size", [1, 2])
@pytest.mark.parametrize("row", [0, -1])
def test_it_goes_on_from_a_better_point_that_it_is_told(row, size):
    search = Search(Real(-5, 5, size), GradientSearch(), x0=[4] * size, seed=0)
    search.tell(problems.rastrigin(search.ask()))
    X = search.ask()
    X[row] = 0.1
    search.tell(problems.rastrigin(X), X)
    while not search.stopped:
        search.tell(problems.rastrigin(search.ask()))
    assert search.result.fun < 1e-10


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: GradientSearch(momentum=0.5), "needs a fixed learning_rate"),
        (lambda: GradientSearch(0.1, momentum=1), "below 1"),
        (lambda: GradientSearch(learning_rate=0), "rate"),
        (lambda: GradientSearch(difference=0), "difference"),
        (lambda: Search(Integer(0, 1, 2), GradientSearch()), "real genes only"),
        (lambda: Search(Mixed(Real(0, 1, 1), Integer(0, 1, 1)), GradientSearch()), "real genes only"),
    ],
)
def test_bad_settings_are_named(make, words):
    with pytest.raises(ValueError, match=words):
        make()
