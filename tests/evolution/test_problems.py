import itertools
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize

import fastci
from fastci.evolution import Bits, Integer, Permutation, Real, maximize, minimize, problems

FORMULAS = {
    problems.sphere: lambda x: x @ x,
    problems.rastrigin: lambda x: np.sum(x * x - 10 * np.cos(2 * np.pi * x) + 10),
    problems.rosenbrock: optimize.rosen,
    problems.ackley: lambda x: (
        20 + np.e - 20 * np.exp(-0.2 * np.sqrt(np.mean(x * x))) - np.exp(np.mean(np.cos(2 * np.pi * x)))
    ),
    problems.griewank: lambda x: 1 + x @ x / 4000 - np.prod(np.cos(x / np.sqrt(1 + np.arange(len(x))))),
    problems.schwefel: lambda x: np.sum(418.9828872724337 - x * np.sin(np.sqrt(abs(x)))),
    problems.ellipsoid: lambda x: np.logspace(0, 6, len(x)) @ x**2,
    problems.levy: lambda x: levy(1 + (x - 1) / 4),
    problems.zakharov: lambda x: x @ x + (slope := np.arange(1, len(x) + 1) @ x / 2) ** 2 + slope**4,
    problems.styblinski_tang: lambda x: np.polyval([1, 0, -16, 5, 0], x).sum() / 2,
}
LEAST = {"styblinski_tang": 2 * -39.16616570377142, "branin": 0.397887357729738, "goldstein_price": 3}


def levy(w):
    middle = (w[:-1] - 1) ** 2 @ (1 + 10 * np.sin(np.pi * w[:-1] + 1) ** 2)
    return np.sin(np.pi * w[0]) ** 2 + middle + (w[-1] - 1) ** 2 * (1 + np.sin(2 * np.pi * w[-1]) ** 2)


@pytest.mark.parametrize("problem", FORMULAS, ids=repr)
@pytest.mark.parametrize("size", [1, 2, 8, 9, 16, 17, 30, 33, 49, 100])
def test_real_problems_follow_their_formulas(problem, size):
    X = np.random.default_rng(size).uniform(-1, 1, (size, 9)).T * np.logspace(-1, 2.7, 9)[:, None]
    assert_allclose(problem(X), [FORMULAS[problem](x) for x in X], rtol=1e-12, atol=1e-13)
    assert problem(X[4].tolist()) == problem(X)[4]


@pytest.mark.parametrize("name", ["rastrigin", "rosenbrock", "ackley", "griewank", "sphere"])
def test_real_problems_agree_with_deap(name):
    peer = getattr(pytest.importorskip("deap.benchmarks"), name)
    x = np.random.default_rng(0).uniform(-5, 5, 30)
    assert getattr(problems, name)(x) == pytest.approx(peer(x)[0], rel=1e-13)


@pytest.mark.parametrize(
    "problem", [*FORMULAS, problems.himmelblau, problems.branin, problems.goldstein_price], ids=repr
)
def test_no_point_of_a_fine_grid_beats_the_optimum(problem):
    (x, value), space = problem.optimum(2), problem.space(2)
    grid = np.stack(np.meshgrid(*np.linspace(np.full(2, space.low), space.high, 500).T), -1).reshape(-1, 2)
    assert value == problem(x) == pytest.approx(LEAST.get(problem.name, 0), abs=1e-10)
    assert value - 1e-10 <= problem(grid).min() < value + 300 * (problem is problems.ellipsoid) + 1


def test_the_problems_of_two_genes_away_from_their_optima():
    assert (problems.himmelblau([0, 0]), problems.goldstein_price([1.8, 0.2])) == (170, pytest.approx(84))
    assert_allclose(problems.branin([[-np.pi, 12.275], [3 * np.pi, 2.475]]), LEAST["branin"])


@pytest.mark.parametrize("size", [4, 64, 68, 200])
def test_leading_ones_and_traps(size):
    X = np.random.default_rng(size).random((40, size)) < np.linspace(0.5, 1, 40)[:, None] ** 0.1
    ones = X.reshape(40, -1, 4).sum(axis=2)
    assert_array_equal(problems.leading_ones(X), X.cumprod(axis=1).sum(axis=1))
    assert_array_equal(problems.trap(X), np.where(ones == 4, 4, 3 - ones).sum(axis=1))
    assert problems.trap.optimum(size)[1] == problems.leading_ones.optimum(size)[1] == size


def test_constraints_never_see_what_a_problem_adds_to_its_args():
    result = maximize(problems.trap, Bits(8), constraints=fastci.jit(lambda x: x[0]), generations=50, seed=0)
    assert (result.x.tolist(), result.fun) == ([0, 0, 0, 0, 1, 1, 1, 1], 7)


def test_the_optima_are_zero_and_keep_their_digits():
    for problem in (problems.sphere, problems.rastrigin, problems.ackley, problems.griewank):
        assert problem(np.zeros(30)) == 0
    assert problems.rosenbrock(np.ones(30)) == 0
    assert problems.schwefel(np.full(30, 420.968746359982)) == pytest.approx(0, abs=1e-10)
    assert problems.rastrigin([1e-20]) == pytest.approx(1e-40 * (1 + 20 * np.pi**2), rel=1e-14, abs=0)


@pytest.mark.parametrize("size", [1, 64, 65, 1000, 1100, 5000])
def test_onemax_counts(size):
    X = np.random.default_rng(size).random((5, size)) < 0.7
    assert_array_equal(problems.onemax(X), X.sum(axis=1))


def test_queens_counts_every_pair_on_a_line():
    assert [problems.queens(b) for b in ([4, 2, 0, 6, 1, 7, 5, 3], [0] * 5, [0, 1, 2, 3, 4])] == [0, 10, 10]
    assert np.count_nonzero(problems.queens(list(itertools.permutations(range(8)))) == 0) == 92


def test_five_cities():
    cities = np.array([[0, 0], [1, 2], [2, 1], [3, 2], [4, 0]])
    distances = np.linalg.norm(cities[:, None] - cities, axis=2)
    assert problems.tour_length([0, 1, 2, 3, 4], distances) == pytest.approx(11.3005630797, abs=1e-9)
    result = minimize(problems.tour_length, Permutation(5), args=(distances.tolist(),), generations=5, seed=0)
    assert result.fun == pytest.approx(10.94427191, abs=1e-8)


def test_the_defaults_find_a_good_tour_of_berlin(corpus):
    cities = np.loadtxt(corpus / "evolution/berlin52.tsp", skiprows=6, max_rows=52)[:, 1:]
    distances = np.floor(np.linalg.norm(cities[:, None] - cities, axis=2) + 0.5)
    assert problems.tour_length(np.arange(52), distances) == 22205
    runs = [
        minimize(problems.tour_length, Permutation(52), args=(distances,), seed=seed) for seed in range(5)
    ]
    assert 7542 <= np.median([run.fun for run in runs]) < 1.15 * 7542


def test_problems_work_on_other_spaces_whose_points_fit():
    assert minimize(problems.sphere, Integer(-9, 9, 4), generations=60, seed=0).fun == 0
    assert maximize(problems.onemax, Integer(0, 1, 9), generations=60, seed=0).fun == 9
    assert minimize(problems.queens, Integer(0, 4, 5), target=0, seed=0).success


def test_problems_pickle_by_name():
    for name in problems.__all__:
        assert pickle.loads(pickle.dumps(getattr(problems, name))) is getattr(problems, name)


@pytest.mark.parametrize(
    ("run", "error", "message"),
    [
        (lambda: problems.sphere([]), ValueError, "x must be a point"),
        (lambda: problems.branin([1, 2, 3]), ValueError, "branin needs 2 genes, got 3"),
        (lambda: minimize(problems.branin, Real(0, 1, 1)), ValueError, "branin needs 2 genes, got 1"),
        (lambda: problems.trap([1, 0]), ValueError, "trap needs a multiple of 4 bits"),
        (lambda: problems.sphere.space(), TypeError, "sphere has no usual size"),
        (lambda: problems.sphere.front(), ValueError, "sphere has no known front; use optimum"),
        (lambda: problems.tour_length.optimum(4), ValueError, "tour_length has no known best point"),
        (lambda: problems.sphere([1], 2), TypeError, "sphere takes no args"),
        (
            lambda: problems.tour_length([0, 5], np.eye(2)),
            ValueError,
            "x of tour_length must hold each number",
        ),
        (lambda: minimize(problems.onemax, Real(0, 1, 3)), ValueError, "x of onemax must hold only 0 and 1"),
        (lambda: minimize(problems.queens, Integer(0, 99, 4)), ValueError, "x of queens"),
        (lambda: minimize(problems.onemax, Bits(3), args=(1,)), TypeError, "onemax takes no args"),
        (lambda: minimize(problems.tour_length, Permutation(3)), TypeError, r"args=\(distances,\)"),
        (lambda: minimize(problems.tour_length, Permutation(3), args=(np.eye(2),)), ValueError, r"\(3, 3\)"),
    ],
)
def test_bad_input_is_refused(run, error, message):
    with pytest.raises(error, match=message):
        run()
