import itertools
import math
import pickle

import numpy as np
import pytest

import fastci
from fastci.evolution import Real, minimize, pareto, problems

POINTS = np.array([[1, 5], [2, 3], [4, 2], [6, 1], [3, 4], [5, 5], [2, 3], [6, 6]])
FRONT = [[0, 4], [1, 2], [3, 1], [5, 0], [2, 1.5]]


def cloud(n, m, kind, seed=0):
    rng = np.random.default_rng([seed, n, m])
    F = rng.random((n, m))
    if kind == "sphere":
        return F / np.linalg.norm(F, axis=1, keepdims=True)
    if kind == "chain":
        return (rng.random((n, 1)) + 0.01 * F) / 1.01
    return np.floor(4 * F) / 4 if kind == "grid" else F


def spoilt(n, m, seed):
    """Ties, signed zeros, infinities and NaN, with violations of the same kinds."""
    rng = np.random.default_rng([seed, n, m])
    values = [-1, -0.0, 0.0, 1, 2, np.inf, -np.inf, np.nan]
    F = rng.choice(values, (n, m), p=[0.2, 0.15, 0.15, 0.2, 0.2, 0.04, 0.04, 0.02])
    return F, rng.choice([-1, 0, 0, 0, 0, 0.5, 0.5, 2, np.inf, np.nan], n)


def dominance(F, violations=None):
    """Whether row i dominates row j."""
    v = np.zeros(len(F)) if violations is None else np.maximum(violations, 0)
    bad = np.isnan(F).any(axis=1) | np.isnan(v)
    plain = (F[:, None] <= F).all(axis=2) & (F[:, None] < F).any(axis=2)
    return ~bad[:, None] & (bad | (v[:, None] < v) | ((v[:, None] == v) & plain))


def peeled(beats):
    ranks, left = np.zeros(len(beats), int), np.ones(len(beats), bool)
    while left.any():
        left &= beats[left].any(axis=0)
        ranks += left
    return ranks


def volume_by_cells(F, reference):
    edges = [np.unique(np.r_[np.minimum(column, top), top]) for column, top in zip(F.T, reference)]
    lows = np.array(list(itertools.product(*(edge[:-1] for edge in edges)))).reshape(-1, F.shape[1])
    sizes = np.array([math.prod(cell) for cell in itertools.product(*map(np.diff, edges))])
    return sizes[(F[:, None] <= lows).all(axis=2).any(axis=0)].sum()


def test_worked_fronts_and_crowding():
    assert pareto.rank(POINTS).tolist() == [0, 0, 0, 0, 1, 2, 0, 3]
    np.testing.assert_allclose(pareto.crowding(POINTS[:4]), [np.inf, 1.35, 1.3, np.inf])


def test_worked_fitness():
    densities = [0.2360679775, 0.292893218813, 0.2360679775, 0.163315817355]
    expected = [*densities, 6.29289321881, 12.2360679775, 0.292893218813, 14.1783945862]
    np.testing.assert_allclose(pareto.spea2_fitness(POINTS), expected, atol=1e-9)


def test_worked_indicators():
    S, B = POINTS[:4], [[3, 4], [2, 3], [0, 7], [5, 5]]
    found = [measure(S, FRONT, power=power) for power in (2, 1) for measure in (pareto.gd, pareto.igd)]
    np.testing.assert_allclose(
        found, [0.707106781187, 0.640312423743, 1.41421356237, 1.4313708499], atol=1e-9
    )
    assert (pareto.coverage(S, B), pareto.coverage(B, S)) == (0.5, 0)
    assert pareto.hypervolume(S, [7, 7]) == 26
    assert pareto.contributions(S, [7, 7]).tolist() == [2, 4, 2, 1]


@pytest.mark.parametrize("m", [1, 2, 3, 6])
@pytest.mark.parametrize("kind", ["uniform", "sphere", "chain", "grid"])
def test_ranks_are_those_of_peeling(m, kind):
    for n in 0, 1, 2, 31, 32, 33, 65, 131, 257:
        F = cloud(n, m, kind)
        expected = peeled(dominance(F))
        np.testing.assert_array_equal(pareto.rank(F), expected)
        np.testing.assert_array_equal(pareto.non_dominated(F), expected == 0)


@pytest.mark.parametrize("m", [1, 2, 3, 4])
def test_violations_infinities_and_nan(m):
    for seed, n in enumerate([1, 2, 3, 5, 9, 40, 150] * 3):
        F, violations = spoilt(n, m, seed)
        for v in None, violations:
            beats = dominance(F, v)
            np.testing.assert_array_equal(pareto.rank(F, violation=v), peeled(beats))
            np.testing.assert_array_equal(pareto.non_dominated(F, v), ~beats.any(axis=0))
            np.testing.assert_array_equal(pareto.spea2_fitness(F, v) // 1, beats.sum(axis=1) @ beats)
        np.testing.assert_array_equal(pareto.dominates(F[:, None], F), dominance(F))
        assert pareto.coverage(F[: n // 2], F) == dominance(F)[: n // 2].any(axis=0).mean()


@pytest.mark.parametrize(("n", "m"), [(1024, 3), (1025, 3), (5000, 4), (40_000, 3), (70_000, 2)])
@pytest.mark.parametrize("kind", ["uniform", "grid"])
def test_many_points_rank_as_in_moocore(n, m, kind):
    F = cloud(n, m, kind)
    expected = pytest.importorskip("moocore").pareto_rank(F)
    np.testing.assert_array_equal(pareto.rank(F), expected)
    np.testing.assert_array_equal(pareto.non_dominated(F), expected == 0)


@pytest.mark.parametrize(("n", "m"), [(1023, 3), (1024, 3), (4095, 2), (4096, 2)])
@pytest.mark.parametrize("kind", ["uniform", "sphere"])
def test_the_first_front_is_the_same_whether_a_sample_sifts_it(n, m, kind):
    F = cloud(n, m, kind)
    F[1::7] += 0.1
    np.testing.assert_array_equal(pareto.non_dominated(F), pareto.rank(F) == 0)


@pytest.mark.parametrize("m", [2, 4])
def test_the_first_front_of_many_odd_points(m):
    F, violations = spoilt(6000, m, 0)
    F += cloud(6000, m, "grid")
    np.testing.assert_array_equal(pareto.non_dominated(F, violations), pareto.rank(F, violations) == 0)


@pytest.mark.parametrize("kind", ["uniform", "sphere", "chain", "grid"])
def test_contributions_in_three_objectives_are_those_with_a_flat_fourth(kind):
    F = cloud(9000, 3, kind)
    flat = pareto.contributions(np.c_[F, np.ones(len(F))], 2)
    np.testing.assert_allclose(pareto.contributions(F, 2), flat, rtol=1e-8, atol=1e-16)


def test_weak_dominance():
    assert pareto.dominates([1, 2], [1, 2], weak=True)
    assert not pareto.dominates([1, 2], [1, 2])
    assert not pareto.dominates([1, 3], [2, 2], weak=True)


@pytest.mark.parametrize("maximize", [True, [False, True, True]])
def test_maximising_turns_objectives_round(maximize):
    F, G, signs = cloud(40, 3, "uniform"), cloud(40, 3, "sphere"), np.where(maximize, -1, np.ones(3))
    plus = lambda *sets, **sense: pareto.igd(*sets, plus=True, **sense)  # noqa: E731
    calls = [(f, F) for f in (pareto.rank, pareto.non_dominated, pareto.spea2_fitness)]
    calls += [(f, F, G) for f in (pareto.dominates, pareto.coverage, plus)]
    calls += [(f, F, np.ones(3)) for f in (pareto.hypervolume, pareto.contributions)]
    for f, *sets in calls:
        np.testing.assert_array_equal(f(*(signs * each for each in sets), maximize=maximize), f(*sets))


def test_crowding_is_pygmos_within_each_front():
    pygmo, F = pytest.importorskip("pygmo"), cloud(300, 3, "uniform")
    ranks = pareto.rank(F)
    found = pareto.crowding(F, ranks)
    for front in (ranks == r for r in range(ranks.max() + 1)):
        np.testing.assert_allclose(
            found[front], pygmo.crowding_distance(F[front]) if front.sum() > 1 else np.inf
        )


def test_crowding_at_the_edges():
    inf, nan = np.inf, np.nan
    assert pareto.crowding([[1, 7], [0, 7], [4, 7], [nan, 0], [2, 7]]).tolist() == [0.5, inf, inf, 0, 0.75]
    assert pareto.crowding([[-1e308, 0], [0, 1], [1e308, inf]]).tolist() == [inf, 1, inf]
    assert pareto.crowding([[1, 1]] * 3).tolist() == [0, 0, 0]
    assert pareto.crowding([[1, 1]]).tolist() == [inf]
    assert pareto.crowding(np.empty((0, 2))).shape == (0,)


@pytest.mark.parametrize("kind", ["uniform", "grid"])
@pytest.mark.parametrize("k", [1, 2, 12, 149])
def test_density_is_from_the_kth_neighbor(kind, k):
    F = cloud(150, 3, kind)
    distances = np.sort(np.linalg.norm(F[:, None] - F, axis=2))
    np.testing.assert_allclose(pareto.spea2_fitness(F, k=k) % 1, 1 / (2 + distances[:, k]), atol=1e-10)


@pytest.mark.parametrize(("n", "m"), [(5, 1), (30, 2), (12, 3), (7, 4), (5, 5), (1, 3), (0, 2), (0, 4)])
@pytest.mark.parametrize("kind", ["uniform", "sphere", "grid"])
def test_volumes_are_sums_of_cells(n, m, kind):
    F, reference = cloud(n, m, kind), np.linspace(1.1, 0.75, m)
    whole = volume_by_cells(F, reference)
    assert pareto.hypervolume(F, reference) == pytest.approx(whole, abs=1e-14)
    lost = [whole - volume_by_cells(np.delete(F, row, axis=0), reference) for row in range(n)]
    np.testing.assert_allclose(pareto.contributions(F, reference), lost, atol=1e-14)


@pytest.mark.parametrize(
    ("n", "m"), [(3000, 2), (5000, 3), (500, 4), (150, 6), (30, 8), (25, 9), (20, 10), (17, 17), (10, 30)]
)
@pytest.mark.parametrize("kind", ["uniform", "sphere", "grid"])
def test_volumes_are_moocores(n, m, kind):
    moocore, F = pytest.importorskip("moocore"), cloud(n, m, kind)
    whole = moocore.hypervolume(F, 1.1)
    assert pareto.hypervolume(F, 1.1) == pytest.approx(whole, rel=1e-11)
    if m != 17:
        lost = [whole - moocore.hypervolume(np.delete(F, row, axis=0), 1.1) for row in range(3)]
        np.testing.assert_allclose(pareto.contributions(F, 1.1)[:3], lost, atol=1e-11 * whole)


def test_contributions_in_many_objectives():
    F = cloud(20, 14, "sphere")
    lost = pareto.hypervolume(F, 1.1) - np.array(
        [pareto.hypervolume(np.delete(F, i, 0), 1.1) for i in (0, 19)]
    )
    np.testing.assert_allclose(pareto.contributions(F, 1.1)[[0, 19]], lost, rtol=1e-9)


def test_what_adds_no_volume():
    F = [[1, 1, 1], [1, 1, 1], [0, 0, 3], [0, 0, np.inf], [0, np.nan, 0], [2, 2, 2], [-np.inf, 0, 4]]
    assert pareto.hypervolume(F, 3) == 8
    assert not pareto.contributions(F, 3).any()


def test_distances_are_moocores():
    moocore, F, front = pytest.importorskip("moocore"), cloud(70, 3, "uniform"), cloud(101, 3, "sphere")
    assert pareto.igd(F, front) == pytest.approx(moocore.igd(F, front))
    assert pareto.gd(F, front) == pytest.approx(moocore.igd(front, F))
    assert pareto.igd(F, front, plus=True) == pytest.approx(moocore.igd_plus(F, front))
    assert pareto.gd(F, front, plus=True) == pytest.approx(moocore.igd_plus(-front, -F))
    assert pareto.gd(F, F) == 0


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_distances_whose_squares_are_out_of_range(unit):
    for measure in pareto.gd, pareto.igd:
        assert measure([[3 * unit, 4 * unit]], [[0, 0]]) / unit == pytest.approx(5)
    assert pareto.igd([[3, 4], [1e300, 1e300]], [[0, 0]]) == 5


@pytest.mark.parametrize("m", [2, 3, 4, 12])
@pytest.mark.parametrize("measure", [pareto.hypervolume, pareto.contributions])
def test_volumes_that_overflow_are_refused(measure, m):
    with pytest.raises(ValueError, match="too large for a float"):
        measure(-1e200 * np.eye(m), 1e200)


def test_threads_change_nothing():
    F, found = cloud(3000, 3, "sphere"), []
    for threads in 1, 2, 5:
        with fastci.set_options(threads=threads):
            found.append(np.r_[pareto.contributions(F, 2), pareto.spea2_fitness(F), pareto.igd(F[:999], F)])
    assert (found[0] == found[1:]).all()


def parabolas(x, gap):
    return x[0] ** 2, (x[0] - gap) ** 2


@pytest.mark.parametrize("prepare", [lambda f: f, fastci.jit])
def test_weighted_sum_finds_the_point_of_its_weights(prepare):
    f = pareto.weighted_sum(prepare(parabolas), [3, 1])
    assert pickle.loads(pickle.dumps(f))(np.ones(1), 3.0) == 7
    assert minimize(f, Real(-5, 5, 1), args=(2.0,), generations=30, seed=0).x == pytest.approx(0.5, abs=1e-3)
    with pytest.raises(ValueError, match="f must return a number for each"):
        pareto.weighted_sum(prepare(parabolas), [1, 1, 1])(np.ones(1), 3.0)


def test_weighted_sum_of_rows():
    assert pareto.weighted_sum(lambda X: X, [1, -1])(POINTS[:3]).tolist() == [-4, -1, 2]
    X = cloud(3, 8, "uniform")
    expected = problems.dtlz2(X, n_objectives=4) @ [1, 2, 3, 4]
    np.testing.assert_allclose(pareto.weighted_sum(problems.dtlz2, [1, 2, 3, 4])(X), expected)


@pytest.mark.parametrize("prepare", [lambda f: f, fastci.jit])
def test_a_checkpoint_tells_weighted_sums_apart(prepare, tmp_path):
    f, options = prepare(parabolas), {"args": (2.0,), "seed": 0, "checkpoint": tmp_path / "run"}
    minimize(pareto.weighted_sum(f, [1, 2]), Real(0, 1, 1), generations=1, **options)
    with pytest.raises(ValueError, match=r"weighted_sum_|_weigh"):
        minimize(pareto.weighted_sum(f, [2, 1]), Real(0, 1, 1), generations=2, **options)


@pytest.mark.parametrize("m", [2, 3, 5, 10])
@pytest.mark.parametrize("count", [1, 2, 4, 10, 100, 211])
def test_any_count_of_directions_is_spread_out(m, count):
    W = pareto.reference_directions(m, count)
    assert W.shape == (count, m)
    assert W.min() >= 0
    np.testing.assert_allclose(W.sum(axis=1), 1)
    if count >= m:
        gaps = np.sort(np.linalg.norm(W[:, None] - W, axis=2))[:, 1]
        assert gaps.min() > 0.25 * gaps.max()
        assert (W.max(axis=0) == 1).all()


def test_lattices():
    lattice = [w for w in itertools.product(range(5), repeat=3) if sum(w) == 4]
    np.testing.assert_array_equal(pareto.reference_directions(3, divisions=4) * 4, lattice)
    np.testing.assert_array_equal(pareto.reference_directions(3, 15) * 4, lattice)
    assert pareto.reference_directions(2, divisions=(1, 1)).tolist() == [
        [0, 1],
        [1, 0],
        [0.25, 0.75],
        [0.75, 0.25],
    ]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: pareto.rank([1, 2]), ValueError, "F must be 2-dimensional"),
        (lambda: pareto.rank(np.empty((3, 0))), ValueError, "at least 1 column"),
        (lambda: pareto.rank(POINTS, [0]), ValueError, "violation must have one number for each of 8"),
        (lambda: pareto.rank(POINTS, maximize=[True]), ValueError, "each of 2 objectives"),
        (lambda: pareto.rank(POINTS, maximize="yes"), TypeError, "maximize must be True or False"),
        (lambda: pareto.dominates([1], [1, 2]), ValueError, "same objectives"),
        (lambda: pareto.crowding(POINTS, [0]), ValueError, "ranks must have"),
        (lambda: pareto.spea2_fitness(POINTS, k=8), ValueError, "k must be at most 7"),
        (lambda: pareto.hypervolume(POINTS, [7]), ValueError, "reference must have"),
        (lambda: pareto.hypervolume(POINTS, [7, np.inf]), ValueError, "reference must be finite"),
        (lambda: pareto.hypervolume([[-np.inf, 0]], 1), ValueError, "infinitely good"),
        (lambda: pareto.hypervolume(np.zeros((2, 10**6)), 1), fastci.LimitError, "use fewer"),
        (lambda: pareto.gd(POINTS, [[1, 2, 3]]), ValueError, "front must have 2 columns"),
        (lambda: pareto.igd([[np.nan, 0]], POINTS), ValueError, "F must be finite"),
        (lambda: pareto.gd(POINTS, POINTS, power=0), ValueError, "power must be at least 1"),
        (lambda: pareto.coverage(POINTS, np.empty((0, 2))), ValueError, "B is empty"),
        (lambda: pareto.weighted_sum(None, [1]), TypeError, "f must be callable"),
        (lambda: pareto.weighted_sum(sum, []), ValueError, "weights is empty"),
        (lambda: pareto.reference_directions(3), TypeError, "either n_directions or divisions"),
        (lambda: pareto.reference_directions(3, divisions=(1, 2, 3)), ValueError, "a number or a pair"),
        (lambda: pareto.reference_directions(20, divisions=20), fastci.LimitError, "fewer directions"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()
