import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist

import fastci
from fastci.evolution import pareto, swarm
from fastci.evolution.swarm import leaders, update_archive

RULES = "crowding", "random", "ranking", "sigma", "hypervolume", "average_rank", "distance_rank"


def front(n, m, seed=0):
    points = np.random.default_rng(seed).random((n, m))
    return points / np.linalg.norm(points, axis=1, keepdims=True) * np.arange(1, m + 1)


def dominates(a, b):
    return (a <= b).all(axis=-1) & (a < b).any(axis=-1)


def assert_drawn_by(chosen, weights):
    counts = np.bincount(chosen, minlength=len(weights))
    assert stats.chisquare(counts, weights / weights.sum() * len(chosen)).pvalue > 0.001


def test_the_worked_sigma_values_and_ranks():
    points = [[0, 3], [6, 6], [10, 10], [3, 0], [2, 1], [0, 0], [2e300, 1e300]]
    assert_allclose(swarm.sigma(points), [-1, 0, 0, 1, 0.6, 0, 0.6], atol=1e-12)
    assert_allclose(swarm.sigma([[1, 2, 3]]), [[-3 / 14, -8 / 14, -5 / 14]])
    points = [[1, 2, 3, 9], [2, 3, 4, 1], [3, 1, 5, 2]]
    assert swarm.average_rank(points).tolist() == [30, 32, 34]
    assert swarm.distance_rank(points).tolist() == [23, 16, 17]


@pytest.mark.parametrize("n", [1, 2, 77])
def test_ranks_follow_their_sums(n):
    F = np.random.default_rng(n).integers(-5, 5, (n, 5))
    assert_array_equal(swarm.average_rank(F), 5 * (n * n - 1) - np.sign(F - F[:, None]).sum(axis=(1, 2)))
    assert_array_equal(swarm.distance_rank(F), cdist(F, F, "cityblock").sum(axis=1))


@pytest.mark.parametrize(
    ("rule", "cost"),
    [
        ("crowding", lambda F: -pareto.crowding(F)),
        ("random", lambda F: np.zeros(len(F))),
        ("average_rank", swarm.average_rank),
        ("distance_rank", lambda F: -swarm.distance_rank(F)),
    ],
)
def test_leaders_win_tournaments_of_two(rule, cost):
    costs = cost(archive := front(12, 4))
    wins = 2 * (costs[:, None] < costs).sum(axis=1) + (costs[:, None] == costs).sum(axis=1)
    assert_drawn_by(leaders(archive, np.ones((30000, 4)), rule, seed=0), wins)


def test_members_that_dominate_fewer_particles_lead_more_often():
    archive, F = front(9, 2), np.random.default_rng(0).random((25, 2)) * 2
    chosen = np.concatenate([leaders(archive, F, "ranking", seed=seed) for seed in range(800)])
    assert_drawn_by(chosen, 1 / (1 + dominates(archive[:, None], F).sum(axis=1)))


@pytest.mark.parametrize("m", [2, 4])
def test_the_leader_has_the_nearest_sigma(m):
    archive, F = front(70, m) - 5, np.random.default_rng(1).random((200, m)) * 4 - 4.9
    low, span = archive.min(axis=0), np.ptp(archive, axis=0)
    ours, theirs = (swarm.sigma(np.maximum(G - low, 0) / span).reshape(len(G), -1) for G in (F, archive))
    assert_array_equal(leaders(archive, F, "sigma"), cdist(ours, theirs).argmin(axis=1))


@pytest.mark.parametrize("m", [2, 3, 5])
def test_the_leader_adds_most_volume_below_the_particle(m):
    moocore = pytest.importorskip("moocore")
    archive, F = front(40, m), np.random.default_rng(1).uniform(0.75, 1.1, (30, m)) * np.arange(1, m + 1)
    for particle, chosen in zip(F, leaders(archive, F, "hypervolume", seed=0)):
        rest = [moocore.hypervolume(np.delete(archive, i, axis=0), ref=particle) for i in range(40)]
        assert chosen == np.argmin(rest)
    assert_drawn_by(leaders(archive[:8], np.zeros((4000, m)), "hypervolume", seed=0), np.ones(8))


@pytest.mark.parametrize("m", [2, 3])
def test_odd_values_still_give_rows(m):
    rng = np.random.default_rng(0)
    for _ in range(100):
        odd = rng.choice([np.nan, np.inf, -np.inf, 1e308, -1e308, 0, 1], 3, replace=False)
        archive, F = (rng.choice([*odd, 2, 3], (rng.integers(1, 40), m)) for _ in range(2))
        for rule in RULES:
            assert set(leaders(archive, F, rule, seed=0)) <= set(range(len(archive)))
        for pruning in "crowding", "clustering":
            kept = update_archive(archive, F, 2, pruning=pruning)
            assert len(set(kept)) == min(len(update_archive(archive, F)), 2)


@pytest.mark.parametrize("m", [2, 3, 6])
def test_an_archive_holds_the_first_of_each_undominated_point(m):
    F = np.random.default_rng(m).integers(9, size=(500, m)).astype(float)
    F[:, 0] -= F[:, 1:].sum(axis=1)
    F[::50, 1] = np.nan
    beaten = dominates(F[:, None], F).any(axis=0) | np.isnan(F).any(axis=1)
    repeated = np.triu((F[:, None] == F).all(axis=2), 1).any(axis=0)
    for archive, rest in (None, F), ([], F), (F[:123], F[123:]):
        assert_array_equal(update_archive(archive, rest), np.flatnonzero(~beaten & ~repeated))


def test_a_newcomer_waits_for_the_whole_archive():
    assert update_archive([[0, 9], [3, 3]], [[4, 4]]).tolist() == [0, 1]


@pytest.mark.parametrize(("n", "m", "size"), [(3, 2, 2), (90, 2, 20), (150, 3, 149), (150, 4, 30)])
def test_crowding_drops_one_at_a_time(n, m, size):
    F, rows = front(n, m), np.arange(n)
    while len(rows) > size:
        rows = np.delete(rows, pareto.crowding(F[rows]).argmin())
    assert_array_equal(update_archive(None, F, size), rows)
    assert_array_equal(update_archive(None, np.insert(F, 1, 7, axis=1), size), rows)


@pytest.mark.parametrize(("n", "m", "size"), [(5, 2, 1), (90, 2, 20), (150, 4, 30)])
def test_clustering_keeps_the_centers_of_scipys_clusters(n, m, size):
    F = front(n, m)
    scaled = F / np.ptp(F, axis=0)
    labels = fcluster(linkage(scaled, "average"), size, "maxclust")
    clusters = [np.flatnonzero(labels == label) for label in set(labels)]
    centers = [rows[cdist(scaled[rows], scaled[rows]).sum(axis=1).argmin()] for rows in clusters]
    assert update_archive(None, F, size, pruning="clustering").tolist() == sorted(centers)


@pytest.mark.parametrize("sign", [1, -1])
def test_an_epsilon_archive_is_small_and_nearly_covers_all_points(sign):
    F = sign * (1 + front(2000, 3) * np.random.default_rng(1).uniform(1, 1.2, (2000, 1)))
    members = F[update_archive(None, F, epsilon=0.1)]
    assert (members[:, None] / 1.1**sign <= F).all(axis=2).any(axis=0).all()
    assert not dominates(members[:, None], members).any()
    assert len(members) < len(update_archive(None, F)) / 5


def test_epsilon_keeps_out_the_near_but_not_the_better():
    assert update_archive([[10, 10], [9.9, 10.1]], [[9.5, 11], [8, 12]], epsilon=0.1).tolist() == [0, 1, 3]
    assert update_archive([[10, 10]], [[9.9, 9.9]], epsilon=0.1).tolist() == [1]


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: swarm.sigma([[1]]), ValueError, "at least 2 objectives"),
        (lambda: swarm.distance_rank([[1, np.nan]]), ValueError, "finite"),
        (lambda: leaders(np.empty((0, 2)), np.eye(2)), ValueError, "archive is empty"),
        (lambda: leaders(np.eye(3), np.eye(2)), ValueError, "F must have 3 columns"),
        (lambda: leaders(np.eye(2), np.eye(2), "best"), ValueError, "leader must be"),
        (lambda: leaders(np.eye(7), np.eye(7), "hypervolume"), fastci.LimitError, "6 objectives"),
        (lambda: leaders(*np.ones((2, 40000, 2)), "sigma"), fastci.LimitError, "pairs"),
        (lambda: update_archive(np.eye(3), np.eye(2)), ValueError, "archive must have 2"),
        (lambda: update_archive(None, np.eye(2), 0), ValueError, "size"),
        (lambda: update_archive(None, np.eye(2), pruning="grid"), ValueError, "pruning"),
        (lambda: update_archive(None, np.eye(2), epsilon=-1), ValueError, "epsilon"),
        (lambda: update_archive(None, front(5001, 2), 9, pruning="clustering"), fastci.LimitError, "5000"),
    ],
)
def test_bad_input_is_named(call, error, words):
    with pytest.raises(error, match=words):
        call()
