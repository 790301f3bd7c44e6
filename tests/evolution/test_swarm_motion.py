import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import fastci
from fastci.evolution import Bits, Real, problems
from fastci.evolution.swarm import confine, move

FACTORS = {
    "bounded": lambda r: 0.02 - 0.3 * np.exp(-((r / 1.5) ** 2)),
    "unbounded": lambda r: 0.02 - 0.3 / r**2,
    "linear": lambda r: 0.02 - 0.3,
    "constant": lambda r: (0.02 if r > 1.5 else -0.3) / r,
}


def one_step(X, V, law, radius, target, slope):
    new = 0.5 * V + 0.2 * (target - X) - slope
    for i, x in enumerate(X):
        near = [j for j in range(len(X)) if j != i and np.linalg.norm(X[j] - x) <= radius]
        new[i] += sum((X[j] - x) * FACTORS[law](np.linalg.norm(X[j] - x)) for j in near)
        new[i] += 0.4 * (V[near].mean(axis=0) - V[i]) if near else 0
    return X + new, new


@pytest.mark.parametrize("law", FACTORS)
@pytest.mark.parametrize(
    ("members", "size", "radius"), [(1, 1, np.inf), (8, 2, np.inf), (21, 3, 2), (3, 11, 6)]
)
def test_motion_follows_its_formula(law, members, size, radius):
    rng = np.random.default_rng(members)
    X, V = rng.normal(size=(2, members, size))
    targets, slope = rng.normal(size=(3, size)), rng.normal(size=size)
    forces = {"attraction": 0.02, "repulsion": 0.3, "spacing": 1.5, "alignment": 0.4, "tracking": 0.2}
    motion = move(
        X,
        V,
        steps=3,
        inertia=0.5,
        law=law,
        radius=radius,
        target=targets,
        gradient=slope,
        record=True,
        **forces,
    )
    assert_array_equal(motion.path[0], X)
    for step in range(3):
        X, V = one_step(X, V, law, radius, targets[step], slope)
        assert_allclose(motion.path[step + 1], X, rtol=1e-9)
    assert_allclose([motion.x, motion.velocities], [X, V], rtol=1e-9)


def test_symmetric_forces_leave_the_center_and_a_slope_moves_it():
    X = np.random.default_rng(0).normal(size=(30, 2)) * 5
    forces = {"attraction": 0.01, "repulsion": 0.2, "steps": 100}
    gathered = move(X, **forces).x
    assert_allclose(gathered.mean(axis=0), X.mean(axis=0), atol=1e-12)
    assert gathered.std() < X.std() / 3
    assert_allclose(move(X, gradient=[0.1, -0.2], **forces).x, gathered + [-10, 20], atol=1e-8)


def test_a_gradient_function_sees_each_step():
    X = np.arange(6.0).reshape(3, 2)
    assert_allclose(move(X, gradient=lambda X: X / 2, steps=4).x, X / 16)


@pytest.mark.parametrize("law", FACTORS)
def test_members_in_one_place_exert_no_force(law):
    assert_array_equal(
        move(np.ones((3, 2)), law=law, attraction=1, repulsion=2, spacing=0).x, np.ones((3, 2))
    )


@pytest.mark.parametrize("draws", ["gene", "particle"])
def test_members_follow_their_lowest_neighbor_by_an_even_share(draws):
    X = np.random.default_rng(0).random((1000, 2))
    heights = X.sum(axis=1)
    heights[::7] = np.nan
    near = np.linalg.norm(X[:, None] - X, axis=2) <= 0.1
    ranked = np.where(near, np.nan_to_num(heights, nan=1e9), np.inf)
    leaders = ranked.argmin(axis=1)
    led = ranked.min(axis=1) < np.diag(ranked)
    steps = move(X, profile=lambda X: heights, following=0.5, radius=0.1, draws=draws, seed=0).velocities
    assert not steps[~led].any()
    shares = steps[led] / (X[leaders] - X)[led]
    assert_allclose(np.corrcoef(shares.T)[0, 1], draws == "particle", atol=0.1)
    assert stats.kstest(shares[:, 0], "uniform", (0, 0.5)).pvalue > 0.001


def test_a_swarm_finds_the_bottom_of_an_unknown_bowl():
    X = np.random.default_rng(0).uniform(1, 5, (40, 2))
    motion = move(X, steps=200, inertia=0.7, profile=problems.sphere, space=Real(-5, 5, 2), seed=0)
    assert problems.sphere(motion.x).min() < 1e-6


def test_threads_and_slices_change_nothing():
    X = np.random.default_rng(0).random((900, 2))
    settings = {"repulsion": 0.1, "steps": 3, "space": Real(0, 1, 2), "boundary": "random", "seed": 0}
    ends = []
    for threads in 1, 2, 5:
        with fastci.set_options(threads=threads):
            ends.append(move(X, **settings).x)
    assert_array_equal(ends[1:], [ends[0]] * 2)
    assert ((ends[0] > 0) & (ends[0] < 1)).all()
    assert_array_equal(move(X[:20], **settings).x, move(X[:20], gradient=np.zeros_like, **settings).x)


def test_the_worked_boundaries():
    X, space = [12, -3, 35], Real(0, 10, 3)
    assert confine(X, space).x.tolist() == [10, 0, 10]
    assert confine(X, space, boundary="reflect").x.tolist() == [8, 3, 5]


@pytest.mark.parametrize(
    ("rebound", "after"), [("zero", [0, 0, 1]), ("reverse", [-3, 1, 1]), ("keep", [5, -4, 1])]
)
def test_only_a_coordinate_that_left_rebounds(rebound, after):
    assert confine([12, -3, 10], Real(0, 10, 3), [5, -4, 1], rebound=rebound).velocities.tolist() == after


def test_reflection_is_a_triangle_wave_and_random_places_are_even():
    X = np.random.default_rng(0).uniform(-50, 50, (3000, 1))
    assert_allclose(confine(X, [(1, 4)], boundary="reflect").x, 4 - abs((X - 1) % 6 - 3))
    drawn, inside = confine(X, [(1, 4)], boundary="random", seed=0).x, (X >= 1) & (X <= 4)
    assert_array_equal(drawn[inside], X[inside])
    assert stats.kstest(drawn[~inside], "uniform", (1, 3)).pvalue > 0.001


@pytest.mark.parametrize("boundary", ["clamp", "reflect", "random"])
def test_extreme_places_come_back(boundary):
    low, high = np.array([2, -1.7e308, 0, -8e307]), np.array([2, -1e308, 1e-300, 9e307])
    motion = confine(
        [5, 1.7e308, 1e300, -1.7e308], Real(low, high), -1.7e308, boundary=boundary, rebound="reverse"
    )
    assert ((low <= motion.x) & (motion.x <= high)).all()
    assert np.isfinite(motion.velocities).all()


X = np.eye(3)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: move([]), ValueError, "X must be 2-dimensional"),
        (lambda: move([[np.nan]]), ValueError, "finite"),
        (lambda: move(X, np.ones((2, 3))), ValueError, "velocities must have"),
        (lambda: move(X, law="cubic"), ValueError, "law"),
        (lambda: move(X, target=np.ones((2, 3)), steps=3), ValueError, "target must have"),
        (lambda: move(X, gradient=lambda X: X[:2]), ValueError, "result of gradient"),
        (lambda: move(X, gradient=lambda X: None), ValueError, "result of gradient"),
        (lambda: move(X, profile=lambda X: X), ValueError, "profile must return"),
        (lambda: move(X, profile=3), TypeError, "profile"),
        (lambda: move(X, space=Bits(3)), TypeError, "must be a Real"),
        (lambda: move(X, steps=10**15, record=True), fastci.LimitError, "path"),
        (lambda: move(X, attraction=100, steps=1000), ValueError, "flew apart"),
        (lambda: confine(X, Real(0, 1, 2)), ValueError, "2 genes"),
        (lambda: confine(X, Real(0, 1, 3), boundary="wrap"), ValueError, "boundary"),
    ],
)
def test_bad_input_is_named(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_members_that_ignore_each_other_may_be_many():
    X = np.random.default_rng(0).random((1_000_000, 2))
    assert_allclose(move(X, target=[1, 2], tracking=0.5, gradient=[0, -1]).x, X / 2 + [0.5, 2])
