import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import fastci
from fastci.evolution import PSO, Bits, Integer, Mixed, Real, Search, minimize, problems, swarm
from tests.evolution.contract import Case, Contract

WIDE = Real(-1e6, 1e6, 19)


class TestPSO(Contract):
    cases = (
        Case(PSO(7), Real(-5, 5, 4)),
        Case(PSO(1), Real([0, 2, -1], [1, 2, 9])),
        Case(
            PSO(9, (0.9, 0.4), horizon=8, topology="ring", boundary="reflect", rebound="reverse"),
            Real(-5, 5, 17),
        ),
        Case(PSO(6, turbulence=0.2, v_min=0.01, boundary="random", draws="particle"), Integer(-9, 9, 5)),
        Case(PSO(6, rebound="keep", v_max=np.inf), Mixed(Real(0, 1, 2), Integer(-3, 3, 2), Bits(1))),
    )


def flown(algorithm, scores, space=WIDE):
    """Return the positions in each generation, from a start far inside the space, under the given values."""
    start = np.random.default_rng(0).uniform(-1, 1, (algorithm.population, space.size))
    search, path = Search(space, algorithm, x0=start, seed=0), []
    for values in scores:
        path.append(search.ask())
        search.tell(values)
    return np.array([*path, search.ask()])


def bests(path, scores):
    """Return each particle's best point, the newest among equals, and its value."""
    latest = len(scores) - 1 - scores[::-1].argmin(axis=0)
    return path[latest, np.arange(path.shape[1])], scores.min(axis=0)


def assert_even(shares):
    assert -1e-6 < shares.min() < shares.max() < 1 + 1e-6
    assert stats.kstest(shares.ravel(), "uniform").pvalue > 0.001


@pytest.mark.parametrize("draws", ["gene", "particle"])
@pytest.mark.parametrize("reach", [None, 1, 3])
def test_particles_are_pulled_to_their_leaders_under_a_falling_inertia(reach, draws):
    ring = {"topology": "ring", "n_neighbors": reach} if reach else {}
    scores = np.random.default_rng(1).random((6, 41))
    path = flown(PSO(41, (0.9, 0.3), 0, 1.5, horizon=3, draws=draws, **ring), scores)
    velocities, shares = np.diff(path, axis=0, prepend=path[:1]), []
    for t, inertia in enumerate([0.9, 0.7, 0.5, 0.3, 0.3, 0.3]):
        points, values = bests(path, scores[: t + 1])
        near = (np.arange(41)[:, None] + np.arange(-(reach or 20), (reach or 20) + 1)) % 41
        pulls = 1.5 * (points[near[np.arange(41), values[near].argmin(axis=1)]] - path[t])
        led, gained = pulls.any(axis=1), velocities[t + 1] - inertia * velocities[t]
        assert_allclose(gained[~led], 0, atol=1e-12)
        shares.extend(gained[led] / pulls[led])
    shares = np.array(shares)
    if draws == "particle":
        assert_allclose(shares, shares[:, :1].repeat(19, axis=1), atol=1e-7)
    else:
        assert abs(np.corrcoef(shares.T) - np.eye(19)).max() < 0.3
        assert len(np.unique(shares.round(8))) > shares.size - 5
    assert_even(shares[:, 0] if draws == "particle" else shares)


def test_particles_are_pulled_to_their_own_bests_and_equals_replace_these():
    rng, search = np.random.default_rng(0), Search(WIDE, PSO(60, 0, 2, 0), seed=0)
    path, scores = rng.uniform(-1, 1, (4, 60, 19)), rng.integers(3, size=(4, 60))
    for X, values in zip(path, scores):
        search.tell(values, X)
    points, values = bests(path, scores)
    assert_array_equal(search.result.population, points)
    assert_array_equal(search.result.fitness, values)
    away = (points != path[-1]).any(axis=1)
    assert_even((search.ask() - path[-1])[away] / (2 * (points - path[-1])[away]))


@pytest.mark.parametrize("topology", ["full", "ring"])
@pytest.mark.parametrize("size", [1, 2, 3, 15, 16, 17, 32, 45])
def test_each_gene_has_its_own_leader_and_limits_whatever_the_size(size, topology):
    reach, scores = np.arange(1.0, size + 1), np.random.default_rng(1).permutation(37)
    space, options = Real(-reach, 2 * reach), {"draws": "particle", "topology": topology}
    start, free = flown(PSO(37, 0, 0, 8, v_max=np.inf, **options), [scores], Real(-1e6, 1e6, size))
    near = (np.arange(37)[:, None] + (np.arange(37) if topology == "full" else [-1, 0, 1])) % 37
    pulls = start[near[np.arange(37), scores[near].argmin(axis=1)]] - start
    led = pulls.any(axis=1)
    shares = (free - start)[led] / pulls[led]
    assert_allclose(shares, shares[:, :1].repeat(size, axis=1))
    assert len(np.unique(shares[:, 0].round(7))) == led.sum()
    held = flown(PSO(37, 0, 0, 8, v_max=0.4, **options), [scores], space)[1]
    expected = (start + (free - start).clip(-1.2 * reach, 1.2 * reach)).clip(-reach, 2 * reach)
    assert_allclose(held, expected, atol=1e-12)


def test_the_two_pulls_are_drawn_apart():
    search = Search(Real(-9, 9, 4000), PSO(2, 0, 1, 1), seed=0)
    search.tell([0, 1], np.ones((2, 4000)))
    search.tell([5, 5], np.zeros((2, 4000)))
    assert stats.kstest(search.ask().ravel(), stats.triang(0.5, 0, 2).cdf).pvalue > 0.001


def test_no_step_is_longer_than_v_max():
    space = Real(-1, np.arange(1.0, 20))
    steps = np.diff(flown(PSO(20, 1.0, v_max=0.01), np.random.default_rng(0).random((9, 20)), space), axis=0)
    assert_allclose(abs(steps).max(axis=(0, 1)), 0.01 * np.arange(2, 21))


@pytest.mark.parametrize("rebound", ["zero", "reverse", "keep"])
@pytest.mark.parametrize("boundary", ["clamp", "reflect"])
def test_bounds_are_handled_as_by_confine(boundary, rebound):
    space, scores = Real(-1, 1, 19), np.arange(20.0)
    algorithm = PSO(20, 1.0, 0, 8, v_max=np.inf, boundary=boundary, rebound=rebound)
    start, free = flown(algorithm, [scores])
    expected = swarm.confine(free, space, free - start, boundary=boundary, rebound=rebound)
    search = Search(space, algorithm, x0=start, seed=0)
    search.tell(scores, start)
    assert_allclose(search.ask(), expected.x, atol=1e-12)
    search.tell(scores - 99, np.zeros((20, 19)))  # All are at the leader, so only inertia moves them.
    coasted = swarm.confine(expected.velocities, space, boundary=boundary).x
    assert_allclose(search.ask(), coasted, atol=1e-12)


def test_turbulence_scatters_its_share_of_the_particles():
    start, after = flown(PSO(2000, 0, 0, 0, turbulence=0.2), [np.zeros(2000)])
    moved = (after != start).any(axis=1)
    assert stats.binomtest(int(moved.sum()), 2000, 0.2).pvalue > 0.001
    assert_even(after[moved] / 2e6 + 0.5)


def test_only_particles_that_are_slow_in_every_gene_start_anew():
    scores = [np.arange(200.0)]
    start, plain = flown(PSO(200), scores)
    stirred = flown(PSO(200, v_min=8e-7), scores)[1]
    slow = (abs(plain - start) <= 1.6).all(axis=1)
    assert 20 < slow.sum() < 180
    assert_array_equal((stirred != plain).any(axis=1), slow)


@pytest.mark.parametrize("boundary", ["clamp", "reflect", "random"])
@pytest.mark.parametrize(
    "space", [Real(-8e307, 8e307, 3), Integer(-(2**53), 2**53, 3)], ids=["Real", "Integer"]
)
def test_velocities_that_overflow_stay_in_the_space(space, boundary):
    algorithm = PSO(10, 1e300, 1e308, 1e308, v_max=np.inf, boundary=boundary, rebound="reverse")
    search = Search(space, algorithm, seed=0)
    for values in np.random.default_rng(0).random((30, 10)):
        X = search.ask()
        assert ((space.low <= X) & (space.high >= X)).all()
        search.tell(values)


def test_it_solves_real_whole_and_constrained_problems():
    assert minimize(problems.sphere, Real(-5, 5, 30), PSO(), generations=1500, seed=0).fun < 1e-20
    assert minimize(problems.sphere, Integer(-999, 999, 10), PSO(), target=0, seed=0).success
    options = {"constraints": lambda X: 1 - X.sum(axis=1), "vectorized": True, "seed": 0}
    assert_allclose(minimize(problems.sphere, Real(-5, 5, 2), PSO(), **options).x, 0.5, atol=1e-3)


def test_it_is_as_good_as_genoxide():
    gx = pytest.importorskip("genoxide")
    problem, ours, theirs = gx.problems.Rastrigin(10), [], []
    for seed in range(40):
        ours.append(
            minimize(problems.rastrigin, Real(-5.12, 5.12, 10), PSO(), generations=300, seed=seed).fun
        )
        algorithm = gx.Pso(problem.genome, population_size=50, objective="minimize", seed=seed)
        theirs.append(algorithm.run(problem, generations=299).best_fitness)
    assert np.mean(ours) < 1.25 * np.mean(theirs)


@pytest.mark.parametrize(
    "setting",
    [
        {"population": 0},
        {"inertia": (1, 2, 3)},
        {"inertia": np.nan},
        {"social": -1},
        {"horizon": 0},
        {"v_max": 0},
        {"boundary": "wrap"},
        {"rebound": None},
        {"turbulence": 2},
        {"draws": "swarm"},
        {"topology": "star"},
        {"n_neighbors": 0},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        PSO(**setting)


def test_unsuitable_spaces_and_sizes_are_refused():
    with pytest.raises(ValueError, match="not on Bits"):
        Search(Bits(4), PSO())
    with pytest.raises(fastci.LimitError, match="population"):
        Search(Real(0, 1, 10**6), PSO(2**31))
