import math

import numpy as np
import pytest

import fastci
from fastci.evolution import (
    MOEAD,
    MOGA,
    NSGA2,
    NSGA3,
    SPEA2,
    VEGA,
    Bits,
    Integer,
    Mixed,
    Permutation,
    Real,
    Search,
    crossover,
    minimize,
    minimize_pareto,
    mutation,
    pareto,
    problems,
    selection,
)
from tests.evolution.contract import Case, Contract
from tests.evolution.test_pareto import cloud, dominance, peeled

ELITIST = [NSGA2, NSGA3, SPEA2, MOEAD]
COPYING = {"crossover": crossover.SBX(rate=0), "mutation": mutation.Polynomial(rate=0)}


class TestContract(Contract):
    cases = [  # noqa: RUF012
        Case(NSGA2(9), Real(-5, 5, 4), objectives=2),
        Case(NSGA2(6, offspring=1), Bits(70), objectives=3),
        Case(NSGA3(10, offspring=25), Real(0, 1, 5), objectives=3),
        Case(NSGA3(directions=[[1, 0], [1, 2], [0, 1]]), Permutation(6), objectives=2),
        Case(SPEA2(7, offspring=40), Real(-5, 5, 4), objectives=3),
        Case(SPEA2(2), Integer(0, 3, 4), objectives=2),
        Case(MOEAD(11, n_neighbors=3), Real(-5, 5, 4), objectives=2),
        Case(MOEAD(2, offspring=5, decomposition="pbi"), Integer(0, 3, 4), objectives=3),
        Case(MOGA(9), Real(-5, 5, 4), objectives=2),
        Case(NSGA2(8), Mixed(Real(-1, 1, 2), Integer(0, 5, 2)), objectives=2),
        Case(VEGA(7), Real(-5, 5, 4), objectives=2),
        Case(VEGA(2), Bits(5), objectives=3),
    ]


def told(algorithm, F, violations=None, seed=0):
    """Score the candidates with the rows of F in turn; each one's single gene is its row."""
    search, start = Search(Real(0, len(F), 1), algorithm, n_objectives=F.shape[1], seed=seed), 0
    while start < len(F):
        rows = np.arange(start, start := start + len(search.ask()))
        limits = {} if violations is None else {"constraints": violations[rows]}
        search.tell(F[rows], rows[:, None], **limits)
    return search


def survivors(algorithm, F, violations=None, seed=0):
    return told(algorithm, F, violations, seed).result.population[:, 0].astype(int)


def parents(algorithm, F):
    return np.bincount(told(algorithm, F).ask()[:, 0].astype(int), minlength=len(F))


@pytest.mark.parametrize("m", [2, 3, 5])
@pytest.mark.parametrize("kind", ["uniform", "sphere"])
@pytest.mark.parametrize("constrained", [False, True])
def test_nsga2_keeps_the_best_ranks_and_then_the_least_crowded(m, kind, constrained):
    F = cloud(150, m, kind)
    violations = np.arange(150) % 3 * constrained
    ranks = peeled(dominance(F, violations))
    merits = list(zip(ranks, -pareto.crowding(F, ranks)))  # The ends of a front tie.
    kept = survivors(NSGA2(70, offspring=80), F, violations)
    assert sorted(merits[row] for row in set(kept)) == sorted(merits)[:70]


def test_nsga2s_tournaments_go_by_rank_and_then_crowding():
    F = np.array([[1, 5], [2, 3], [4, 2], [6, 1], [9, 9]], float)
    shares = parents(NSGA2(5, offspring=20_000, **COPYING), F) / 20_000
    np.testing.assert_allclose(shares * 25, [8, 5, 3, 8, 1], atol=0.3)


@pytest.mark.parametrize("kind", [NSGA2, NSGA3, SPEA2])
def test_copies_go_behind_other_points_and_nan_behind_them(kind):
    F = np.array([[0, 0], [0, 0], [np.nan, 0], [0, 0], [1, 1], [0, np.nan], [2, 2], [2, 2]])
    assert sorted(F[survivors(kind(4), F), 0]) == [0, 0, 1, 2]


@pytest.mark.parametrize("m", [2, 3])
def test_spea2_drops_the_point_nearest_to_another(m):
    F = cloud(110, m, "sphere") * [1, 100, 0.1][:m]
    scaled, alive = F / np.ptp(F, axis=0), list(range(110))
    while len(alive) > 40:
        distances = np.sort(np.linalg.norm(scaled[alive, None] - scaled[alive], axis=2))
        del alive[np.lexsort(distances.T[::-1])[0]]
    assert sorted(survivors(SPEA2(40, offspring=70), F)) == alive


@pytest.mark.parametrize("kind", [NSGA2, SPEA2])
def test_ties_favour_neither_end_of_the_front(kind):
    F = np.c_[np.arange(65.0), np.arange(65.0)[::-1]]
    kept = [survivors(kind(55, offspring=10), F, seed=seed) for seed in range(20)]
    assert np.mean(kept) == pytest.approx(32, abs=1)


def test_spea2_fills_its_archive_by_fitness():
    F, violations = cloud(110, 3, "uniform"), np.arange(110) % 2
    fitness = pareto.spea2_fitness(F / np.ptp(F[pareto.non_dominated(F, violations)], axis=0), violations)
    assert set(survivors(SPEA2(40, offspring=70), F, violations)) == set(np.argsort(fitness)[:40])


@pytest.mark.parametrize(("n", "m"), [(33, 2), (1024, 3), (1100, 2), (1100, 5)])
def test_spea2_thins_fronts_of_many_blocks(n, m):
    F = cloud(n, m, "sphere") ** 3 if m == 2 else cloud(n, m, "sphere")  # The cube crowds the ends.
    scaled = F / np.ptp(F, axis=0)
    distances, alive = np.linalg.norm(scaled[:, None] - scaled, axis=2), np.arange(n)
    for _ in range(20):
        nearest = np.sort(np.partition(distances[np.ix_(alive, alive)], 3)[:, :4])
        alive = np.delete(alive, np.lexsort(nearest.T[::-1])[0])
    assert sorted(survivors(SPEA2(n - 20, offspring=20), F)) == alive.tolist()


@fastci.jit
def cheapest(costs, count, key):
    return np.argsort(costs)[:count]


@pytest.mark.parametrize(
    ("kind", "behind"), [("uniform", 0), ("sphere", 0), ("sphere", 1 / 3), ("sphere", 1 / 2)]
)
@pytest.mark.parametrize(("n", "m"), [(40, 2), (1024, 2), (1100, 3)])
def test_spea2_hands_selection_the_fitness_of_each_member(n, m, kind, behind):
    F, size, dominated = cloud(n, m, kind), n // 2, int(behind * n)
    F[:dominated] = 1.001 * F[n - dominated :]
    fitness = pareto.spea2_fitness(F / np.ptp(F[pareto.non_dominated(F)], axis=0))
    search = told(SPEA2(size, selection=cheapest, **COPYING), F)
    members, chosen = search.result.population[:, 0].astype(int), search.ask()[:, 0].astype(int)
    expected = np.sort(fitness[members] if kind == "sphere" else fitness)[:size]
    np.testing.assert_allclose(fitness[chosen], expected, rtol=1e-12)


@pytest.mark.parametrize("m", [2, 3, 4])
def test_nsga3_keeps_a_point_on_each_direction_whatever_the_units(m):
    directions, rng = pareto.reference_directions(m, divisions=5), np.random.default_rng(m)
    points = np.r_[directions, rng.dirichlet(np.ones(m), 60)]
    order = rng.permutation(len(points))
    F = points[order] * 10.0 ** np.arange(m) + 7
    assert sorted(order[survivors(NSGA3(directions=directions, offspring=60), F)]) == list(
        range(len(directions))
    )


def test_nsga3_fills_the_niches_that_better_fronts_leave_emptiest():
    first = [[0, 10], [0.1, 9.9], [0.2, 9.8], [10, 0]]
    second = [[0.3, 11], [0.4, 10.9], [10.4, 10.5], [10.5, 0.6], [10.6, 0.5], [11, 0.4]]
    kept = survivors(NSGA3(6, offspring=4, directions=np.eye(2)), np.array(first + second))
    assert set(kept) >= {0, 1, 2, 3}
    assert (np.array(first + second)[kept, 0] >= 10).sum() >= 3


@pytest.mark.parametrize("decomposition", ["tchebycheff", "pbi", "weighted_sum"])
@pytest.mark.parametrize("normalize", [False, True])
def test_moead_gives_each_problem_its_best_child(decomposition, normalize):
    F, W = cloud(60, 3, "uniform") * [1, 2, 4], np.random.default_rng(0).dirichlet(np.ones(3), 20)
    F[:3] = np.diag([1, 2, 4]) + F.min(axis=0)  # Members that span the range, and are its extreme points.
    gaps = (F - F.min(axis=0)) / ([1, 2, 4] if normalize else 1)
    units = W / np.linalg.norm(W, axis=1, keepdims=True)
    along = units @ gaps.T
    costs = {
        "tchebycheff": (gaps / W[:, None]).max(axis=2),
        "pbi": along + 3 * np.linalg.norm(gaps - along[..., None] * units[:, None], axis=2),
        "weighted_sum": W @ gaps.T,
    }[decomposition]
    costs[:, :20] = np.where(np.eye(20), costs[:, :20], np.inf)
    options = {"decomposition": decomposition, "penalty": 3, "normalize": normalize, "max_replacements": 20}
    np.testing.assert_array_equal(
        survivors(MOEAD(directions=W, offspring=40, **options), F), costs.argmin(axis=1)
    )


@pytest.mark.parametrize(("neighbors", "replacements", "expected"), [(9, 2, 2), (4, 9, 4)])
def test_a_child_replaces_only_so_many_neighbors(neighbors, replacements, expected):
    F = np.r_[cloud(30, 2, "sphere"), [[-1, -1]]]
    rows = np.flatnonzero(
        survivors(MOEAD(30, offspring=1, n_neighbors=neighbors, max_replacements=replacements), F) == 30
    )
    assert len(rows) == expected == np.ptp(rows) + 1


@pytest.mark.parametrize("locality", [0.0, 0.7, 1.0])
def test_moead_mates_neighbors(locality):
    algorithm = MOEAD(200, offspring=4000, n_neighbors=3, locality=locality, **COPYING)
    gaps = np.ptp(told(algorithm, cloud(200, 2, "sphere")).ask().reshape(-1, 2), axis=1)
    assert gaps.min() > 0
    assert (gaps <= 2).mean() == pytest.approx(locality + (1 - locality) * 0.02, abs=0.03)


@pytest.mark.parametrize("kind", [NSGA3, MOEAD])
def test_directions_to_one_part_of_the_front_fill_it(kind):
    W, units = 0.3 * pareto.reference_directions(3, divisions=12) + [0.49, 0.14, 0.07], [1e-3, 1, 1e3]
    options = {"n_objectives": 3, "vectorized": True, "generations": 300, "seed": 0}
    result = minimize_pareto(
        lambda X: problems.dtlz2(X) * units, Real(0, 1, 12), kind(directions=W), **options
    )
    assert pareto.igd(result.fun / units, W / np.linalg.norm(W, axis=1, keepdims=True)) < 0.08


def test_mogas_parents_follow_the_shared_weights():
    F, n = cloud(100, 2, "uniform") * [1, 50], 100
    ranks = peeled(dominance(F))
    scaled = F / np.ptp(F[ranks == 0], axis=0)
    alone = 1 / np.maximum(1 - (np.linalg.norm(scaled[:, None] - scaled, axis=2) / 0.4) ** 2, 0).sum(axis=1)
    weights = np.bincount(np.sort(ranks), (2 * np.arange(n, 0, -1) - 1) / n)
    expected = weights[ranks] * alone / np.bincount(ranks, alone)[ranks]
    assert abs(parents(MOGA(n, radius=0.4, alpha=2, **COPYING), F) - expected).max() < 1


def test_each_of_vegas_objectives_chooses_its_share():
    F = cloud(30, 3, "sphere")
    F[0] = -1, -1, np.nan
    counts = parents(VEGA(30, selection=selection.Tournament(30, replace=False), **COPYING), F)
    assert counts[1 + F[1:].argmin(axis=0)].tolist() == [10, 10, 10]


@pytest.mark.parametrize("kind", ELITIST)
def test_fronts_of_two_and_three_objectives_are_reached(kind):
    zdt = minimize_pareto(problems.zdt1, Real(0, 1, 30), kind(), generations=300, seed=0)
    assert pareto.hypervolume(zdt.fun, 1.1) > 0.868  # The whole front has 0.8767.
    sphere = minimize_pareto(problems.dtlz2, Real(0, 1, 12), kind(), generations=200, seed=0)
    assert pareto.hypervolume(sphere.fun, 1.1) > (0.69 if kind is NSGA2 else 0.73)  # And here 0.8074.


@pytest.mark.parametrize("kind", [*ELITIST, MOGA, VEGA])
def test_constraints_cut_the_front(kind):
    def f(X):
        return np.c_[X[:, 0], (1 + X[:, 1]) / X[:, 0]]

    def g(X):
        return np.c_[6 - X[:, 1] - 9 * X[:, 0], 1 + X[:, 1] - 9 * X[:, 0]]

    options = {"constraints": g, "vectorized": True, "generations": 100, "seed": 0}
    result = minimize_pareto(f, Real([0.1, 0], [1, 5]), kind(), **options)
    x = np.linspace(7 / 18, 1, 200)
    assert (g(result.x) <= 0).all()
    assert pareto.gd(result.fun, f(np.c_[x, np.maximum(6 - 9 * x, 0)])) < 0.05
    assert kind not in ELITIST or result.fun[:, 0].min() < 0.45


@pytest.mark.parametrize("kind", ELITIST)
def test_the_objectives_decide_between_equal_violations(kind):
    options = {"constraints": lambda X: np.ones(len(X)), "vectorized": True, "generations": 150, "seed": 1}
    result = minimize_pareto(problems.zdt1, Real(0, 1, 10), kind(), **options)
    assert pareto.hypervolume(result.fun, 1.1) > 0.865


@pytest.mark.parametrize(("offspring", "evaluations"), [(1, 4003), (4, 4000), (8, 7996)])
def test_fewer_children_get_more_generations(offspring, evaluations):
    assert minimize_pareto(problems.zdt1, Real(0, 1, 4), NSGA2(4, offspring=offspring)).nfev == evaluations


@pytest.mark.parametrize("kind", [NSGA2, NSGA3, SPEA2])
def test_a_discrete_front_is_found_whole(kind):
    def f(X):
        return np.c_[X.sum(axis=1), (1 - X).sum(axis=1)]

    result = minimize_pareto(f, Bits(20), kind(21), vectorized=True, generations=400, seed=0)
    assert result.fun[:, 0].tolist() == list(range(21))


@fastci.jit
def first_two(costs, count, key):
    return np.arange(count) % 2


@pytest.mark.parametrize("kind", [NSGA2, NSGA3, SPEA2, MOGA, VEGA])
def test_a_users_selection_chooses_the_parents(kind):
    assert (
        parents(kind(8, selection=first_two, **COPYING), cloud(8, 2, "sphere")).tolist() == [4, 4] + [0] * 6
    )


@pytest.mark.parametrize("radius", [5e-324, 1e308])
def test_any_radius_is_safe(radius):
    result = minimize_pareto(problems.zdt1, Real(0, 1, 5), MOGA(radius=radius), generations=20, seed=0)
    assert math.isfinite(result.fun.sum())


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: NSGA2(1), ValueError, "population must be at least 2"),
        (lambda: NSGA2(offspring=0), ValueError, "offspring must be at least 1"),
        (lambda: NSGA2(selection=None), TypeError, "selection must be"),
        (lambda: VEGA(mutation=crossover.SBX()), TypeError, "mutation must be"),
        (lambda: SPEA2(offspring=10**5), fastci.LimitError, "SPEA2's limit of 25000"),
        (lambda: NSGA3(directions=[[1, -1]]), ValueError, "no negative number"),
        (lambda: NSGA3(directions=[[0, 0]]), ValueError, "a positive one in each row"),
        (lambda: MOEAD(3, directions=np.eye(2)), ValueError, "a row for each of 3 members"),
        (lambda: MOEAD(decomposition="other"), ValueError, "decomposition must be one of"),
        (lambda: MOEAD(n_neighbors=1), ValueError, "neighbors must be at least 2"),
        (lambda: MOEAD(locality=2), ValueError, "locality must be at most 1"),
        (lambda: MOGA(radius=0), ValueError, "radius must be positive"),
        (
            lambda: Search(Bits(3), NSGA3(directions=np.eye(3)), n_objectives=2),
            ValueError,
            "each of 2 objectives",
        ),
        (lambda: Search(Bits(3), NSGA2(10**9), n_objectives=1000), fastci.LimitError, "population"),
        (
            lambda: minimize(problems.sphere, Real(0, 1, 2), NSGA2()),
            (TypeError, ValueError),
            "minimize_pareto",
        ),
    ],
)
def test_bad_settings(call, error, message):
    with pytest.raises(error, match=message):
        call()
