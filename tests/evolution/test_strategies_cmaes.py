"""CMA-ES against a plain reference, and on the landscapes that each of its parts is there for."""

import dataclasses
import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastci import LimitError, random
from fastci.evolution import CMAES, Bits, Integer, Mixed, Permutation, Real, Search, minimize, problems
from fastci.evolution._kernels.steps import fill_normal
from tests.evolution.contract import Case, Contract, finish
from tests.evolution.runs import assert_same_run

MIXED = Mixed(Real(-3, 3, 2), Integer(-4, 4, 2), Bits(1), Real(2, 2, 1))


class TestCMAES(Contract):
    cases = (
        Case(CMAES(), Real(-5, 5, 11)),
        Case(CMAES(0.5, diagonal=True), Real([0, 1, -2, 0], [1, 1, 5, 1e-3])),
        Case(CMAES(restarts=3, bipop=True, tol=0.3), Real(-2, 2, 3), generations=40),
        Case(CMAES(population=5, active=False), MIXED),
        Case(CMAES(population=2), Integer(-9, 9, 3)),
    )


def run(f, space, algorithm=None, **keywords):
    keywords = {"vectorized": True, "seed": 0, "generations": 5000} | keywords
    return minimize(f, space, algorithm or CMAES(), **keywords)


def ellipsoid(n, condition=1e6, optimum=1.0, rotated=True):
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(n, n)))[0] if rotated else np.eye(n)
    return lambda X: ((X - optimum) @ rotation) ** 2 @ condition ** np.linspace(0, 1, n)


def drawn(generation, count, n):
    width = -(-n // 8) * 8
    normals = np.zeros(count * width + 32)
    fill_normal(normals, 0, count * width, random.key(0, 0, generation, 0))
    return normals[: count * width].reshape(count, width)[:, :n]


def test_its_draws_are_independent_and_normal():
    from scipy import stats

    normals = drawn(0, 5000, 32)
    assert stats.kstest(normals.ravel(), "norm").pvalue > 0.01
    for powers in normals, normals**2:
        assert np.abs(np.corrcoef(powers.T) - np.eye(32)).max() < 4.5 / math.sqrt(5000)


def weights_and_rates(n, count, active):
    """Hansen's tutorial of 2016, table 1, with the step size's rate of `cma`."""
    raw = math.log((count + 1) / 2) - np.log(np.arange(1, count + 1))
    good, bad = raw[: count // 2], raw[count // 2 :]
    mass, bad_mass = good.sum() ** 2 / (good @ good), bad.sum() ** 2 / (bad @ bad)
    c1 = 2 / ((n + 1.3) ** 2 + mass)
    cmu = min(1 - c1, 2 * (mass - 1.75 + 1 / mass) / ((n + 2) ** 2 + mass))
    negative = active * min(1 + c1 / cmu, 1 + 2 * bad_mass / (mass + 2), (1 - c1 - cmu) / (n * cmu))
    weights = np.concatenate([good / good.sum(), -negative * bad / bad.sum()])
    return (
        weights,
        mass,
        c1,
        cmu,
        (4 + mass / n) / (n + 4 + 2 * mass / n),
        min((mass + 2) / (n + mass + 3), 0.5),
    )


@pytest.mark.parametrize(
    ("n", "count", "active"), [(1, 6, True), (5, 8, False), (10, 10, True), (7, 101, True), (75, 16, True)]
)
def test_it_asks_for_the_points_of_a_plain_reference(n, count, active):
    w, mass, c1, cmu, cc, cs = weights_and_rates(n, count, active)
    damping = 1 + cs + 2 * max(0, max(1, 3 * (1 - 0.5 ** (n / 9))) * math.sqrt((mass - 1) / (n + 1)) - 1)
    expected, gap = math.sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n * n)), max(int(0.8 / (n * (c1 + cmu))), 1)
    mean, sigma, C, A, ps, pc = np.full(n, 3.0), 0.05, np.eye(n), np.eye(n), np.zeros(n), np.zeros(n)
    f = ellipsoid(n, 100)
    search = Search(Real(-1e3, 1e3, n), CMAES(sigma, count, active=active), x0=mean, seed=0)
    for generation in range(25):
        Z = drawn(generation, count, n)
        Z[0] *= generation > 0  # The first point is x0.
        X = search.ask()
        assert_allclose(X, mean + sigma * Z @ A.T, rtol=0, atol=1e-9)
        search.tell(f(X))
        order = np.argsort(f(X))
        Z, Y = Z[order], Z[order] @ A.T
        ranked = np.where((order == 0) & (generation == 0), w.clip(0), w)
        mean = mean + sigma * w.clip(0) @ Y
        ps = (1 - cs) * ps + math.sqrt(cs * (2 - cs) * mass) * w.clip(0) @ Z
        steady = ps @ ps / (1 - (1 - cs) ** (2 * generation + 2)) < (2 + 4 / (n + 1)) * n
        pc = (1 - cc) * pc + steady * math.sqrt(cc * (2 - cc) * mass) * w.clip(0) @ Y
        scaled = np.where(ranked < 0, ranked * n / ((Z**2).sum(axis=1) + 1e-300), ranked)
        keep = 1 - c1 + (1 - steady) * c1 * cc * (2 - cc) - cmu * ranked.sum()
        C = keep * C + c1 * np.outer(pc, pc) + cmu * (Y.T * scaled) @ Y
        sigma *= math.exp(min(cs / damping * (np.linalg.norm(ps) / expected - 1), 1))
        A = np.linalg.cholesky(C) if (generation + 1) % gap == 0 else A


@pytest.mark.slow
def test_the_references_constants_are_those_of_cma():
    cma = pytest.importorskip("cma")
    theirs = cma.CMAEvolutionStrategy(np.zeros(10), 1, {"verbose": -9}).sp
    weights, mass, c1, cmu, cc, _ = weights_and_rates(10, 10, True)
    assert_allclose(
        [*weights, mass, c1, cmu, cc],
        [*theirs.weights, theirs.weights.mueff, theirs.c1, theirs.cmu, theirs.cc],
    )


def evaluations(f, space, algorithm, **keywords):
    results = [run(f, space, algorithm, target=1e-8, seed=seed, **keywords) for seed in range(3)]
    assert all(result.fun <= 1e-8 for result in results)
    return np.median([result.nfev for result in results])


def test_the_active_update_saves_evaluations_on_a_rotated_ellipsoid():
    needed = [
        evaluations(ellipsoid(10), Real(-50, 50, 10), CMAES(2, active=on), x0=[3] * 10)
        for on in (True, False)
    ]
    assert needed[0] < 4600 < 5000 < needed[1] < 6500  # `cma` needs about 4200 and 5800.


def test_the_diagonal_form_is_quicker_where_genes_are_independent():
    f, space = ellipsoid(20, rotated=False), Real(-5, 5, 20)
    assert 2 * evaluations(f, space, CMAES(diagonal=True)) < evaluations(f, space, CMAES())


def test_x0_is_the_first_mean_and_sigma_the_deviation():
    x0 = [[1.0, 200.0], [3.0, 400.0]]
    X = Search(Real(-1e4, 1e4, 2), CMAES([0.5, 20], 4000), x0=x0, seed=0).ask()
    assert_array_equal(X[:2], x0)
    assert_allclose((X[2:].mean(axis=0) - [2, 300]) / [0.5, 20], 0, atol=0.06)
    assert_allclose(X[2:].std(axis=0), [0.5, 20], rtol=0.05)


def test_a_search_from_x0_may_be_stored_before_its_first_tell():
    f, space, options = ellipsoid(3), Real(-5, 5, 3), {"x0": [4, 4, -5], "generations": 9}
    search = pickle.loads(pickle.dumps(Search(space, CMAES(0.3), seed=0, **options)))
    assert_same_run(finish(search, f), run(f, space, CMAES(0.3), **options))


@pytest.mark.parametrize("diagonal", [False, True])
def test_it_finds_an_optimum_on_and_near_the_bounds(diagonal):
    center = np.array([-7, 9, 4.999, -5, 0.5, 3])
    space = Real([-5, -5, -5, -5, -5, 1], [5, 5, 5, 5, 5, 1])
    result = run(lambda X: ((X - center) ** 2).sum(axis=1), space, CMAES(diagonal=diagonal))
    assert result.message == "converged"
    assert_allclose(result.x, [-5, 5, 4.999, -5, 0.5, 1], atol=1e-6)
    assert result.nfev < 5000


def test_it_leaves_a_corner_where_it_starts():
    assert run(ellipsoid(5, 10), Real(-5, 5, 5), CMAES(1e-6), x0=[-5, 5, -5, 5, 5]).fun < 1e-20


def test_genes_of_very_unlike_scales_need_no_setting():
    scales = 10.0 ** np.array([-100, -8, 0, 9, 100])
    result = run(lambda X: ellipsoid(5, 10, 0.3)(X / scales), Real(-scales, scales))
    assert_allclose(result.x / scales, 0.3, rtol=1e-9)


@pytest.mark.parametrize(
    "space",
    [Real(1, 1, 3), Integer(2, 2, 2), Real(0, 1.7e308, 2), Real(0, 5e-324, 2), Integer(-(2**53), 2**53, 2)],
)
@pytest.mark.parametrize("sigma", [None, 1e-320, 1e308])
def test_extreme_spaces_and_steps_give_members(space, sigma):
    result = run(lambda X: space._encode(X, "X")[:, 0] % 7, space, CMAES(sigma), generations=50)
    space._encode(result.population, "the population")


def test_it_follows_an_active_constraint():
    result = run(lambda X: (X**2).sum(axis=1), Real(-5, 5, 4), constraints=lambda X: 4 - X.sum(axis=1))
    assert result.violation == 0
    assert_allclose(result.x, 1, atol=1e-4)


def test_it_finds_its_way_out_of_nan():
    def f(X):
        return np.where(X[:, 0] < 0, np.nan, ((X - 1) ** 2).sum(axis=1))

    assert run(f, Real(-5, 5, 3), CMAES(0.01), x0=[-2, 0, 0]).fun < 1e-20


def test_a_told_point_pulls_the_search_and_does_not_throw_it():
    def best(told):
        f, search = (
            ellipsoid(8, 1),
            Search(Real(-100, 100, 8), CMAES(0.01), x0=[50] * 8, generations=30, seed=0),
        )
        while not search.stopped:
            X = search.ask()
            X[0] = X[0] if told is None else told
            search.tell(f(X), X)
        return np.median(search.result.fitness)

    assert best(1.0) < best(None) / 10
    assert best(-100.0) < 8 * 49**2


def test_it_converges_on_repaired_points_in_any_order():
    f, search = ellipsoid(5, 100), Search(Real(-5, 5, 5), CMAES(), generations=400, seed=0)
    while not search.stopped:
        X = search.ask()[::-1].astype(np.float32).astype(float)
        search.tell(f(X), X)
    assert search.result.fun < 1e-10


def test_a_condition_at_the_limit_of_the_floats_is_mastered_and_one_beyond_it_is_named():
    near, beyond = (run(ellipsoid(2, condition), Real(-5, 5, 2)) for condition in (1e16, 1e24))
    assert near.fun < 1e-12
    assert "ill-conditioned" in beyond.message


@pytest.mark.parametrize(("entry", "message"), [(1.5, "converged"), (np.nan, "ill-conditioned")])
def test_an_indefinite_covariance_is_repaired_or_named(entry, message):
    f, search = ellipsoid(3, 10), Search(Real(-5, 5, 3), CMAES(), seed=0)
    search.tell(f(search.ask()))
    stored = search._stored()
    stored["snapshot"].memory["covariance"][0, 1] = entry
    assert message in finish(Search._restored(**stored), f).message


@pytest.mark.parametrize(
    "f",
    [
        lambda X: 0 * X[:, 0],
        lambda X: np.nan * X[:, 0],
        lambda X: np.sin(1e9 * X[:, 0] ** 2) + np.random.default_rng(X.view(np.uint64)[0]).random(len(X)),
    ],
)
def test_it_stops_where_there_is_nothing_to_gain(f):
    assert run(f, Real(-5, 5, 2)).message.startswith("converged")


def test_it_stops_once_a_slanted_direction_is_lost_in_rounding():
    def crease(X):
        return np.sqrt(abs(X[:, 0] - 0.7 * X[:, 1] - 0.1)) + ((X[:, 1:] - 1.3) ** 2).sum(axis=1)

    results = [run(crease, Real(-5, 5, 6), seed=seed) for seed in range(9)]
    assert np.median([result.nit for result in results]) < 1000  # Going on takes 2300, and gains nothing.


def test_tolerance_decides_how_far_it_goes():
    loose, usual, none = (
        run(lambda X: (X**2).sum(axis=1), Real(-5, 5, 2), CMAES(tol=tolerance)).fun
        for tolerance in (1e-3, 1e-12, 0)
    )
    assert 1e-4 > loose > 1e-12 > 1e-20 > usual > 1e-30 > 1e-200 > none


def populations(result):
    sizes = np.diff(result.history.nfev, prepend=0)
    return sizes[np.flatnonzero(np.diff(sizes, prepend=0))].tolist()


def test_restarts_double_the_population_and_find_the_global_optimum():
    setting = problems.rastrigin, Real(-5, 5, 5)
    once, again = (minimize(*setting, CMAES(restarts=n), generations=10**5, seed=0) for n in (0, 6))
    assert populations(again) == [8 << k for k in range(7)]
    assert again.message == "converged"
    assert again.fun < 1e-10 < 0.9 < once.fun


def test_the_population_stops_growing_at_512_times():
    result = run(lambda X: X[:, 0], Real(0, 1, 1), CMAES(population=2, restarts=10**9, tol=1), generations=99)
    assert max(populations(result)) == 1024
    assert result.nit == 99


def test_bipop_shares_the_evaluations_between_small_and_large_populations():
    algorithm = CMAES(restarts=5, bipop=True)
    result = minimize(problems.rastrigin, Real(-5, 5, 5), algorithm, generations=10**5, seed=0)
    sizes = np.diff(result.history.nfev, prepend=0)
    large = (sizes == np.maximum.accumulate(sizes)) & (sizes > 8)
    assert sorted(set(sizes[large])) == [16, 32, 64, 128, 256]
    assert 1 <= sizes[~large].sum() / sizes[large].sum() <= 1.5
    assert (
        result.nfev
        > minimize(
            problems.rastrigin,
            Real(-5, 5, 5),
            dataclasses.replace(algorithm, bipop=False),
            generations=10**5,
            seed=0,
        ).nfev
    )


def test_changes_of_many_whole_genes_do_not_drown_the_real_ones():
    space = Mixed(Real(-10, 10, 30), Integer(-10, 10, 30))
    assert evaluations(ellipsoid(60, 100, rotated=False), space, CMAES()) < 25_000


@pytest.mark.parametrize("seed", range(5))
def test_whole_genes_keep_moving_until_they_are_right(seed):
    space, optimum = (
        Mixed(Real(-5, 5, 4), Integer(-20, 20, 4), Bits(4)),
        np.array([0.3] * 4 + [7, -20, 0, 3, 1, 0, 1, 1]),
    )
    result = run(lambda X: (X - optimum) ** 2 @ np.repeat([1e4, 1, 1e-2], 4), space, seed=seed)
    assert_allclose(result.x, optimum, atol=1e-9)
    assert result.message == "converged"


def test_it_searches_an_integer_space():
    result = run(ellipsoid(10, 10, 17), Integer(-1000, 1000, 10), CMAES(1e-3))
    assert result.x.dtype == np.int64
    assert (result.fun, result.message) == (0, "converged")


@pytest.mark.parametrize(
    "settings",
    [{"sigma": 0}, {"sigma": np.nan}, {"sigma": [1, -1]}, {"sigma": "1"}, {"sigma": [[1]]}, {"sigma": True},
     {"population": 1}, {"active": 1}, {"restarts": -1}, {"restarts": "ipop"}, {"bipop": True},
     {"tol": -1}],
    ids=str,
)  # fmt: skip
def test_bad_settings_are_named(settings):
    with pytest.raises((ValueError, TypeError), match=next(iter(settings))):
        CMAES(**settings)


def test_spaces_that_do_not_suit_are_refused():
    for space in Bits(4), Permutation(4):
        with pytest.raises(TypeError, match="CMAES needs a Real"):
            Search(space, CMAES())
    with pytest.raises(ValueError, match="sigma must be a number or 3 numbers"):
        Search(Real(0, 1, 3), CMAES([1, 2]))
    with pytest.raises(LimitError, match="diagonal=True"):
        Search(Real(0, 1, 10**6), CMAES())
