import itertools
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import chisquare

import fastci
from fastci.evolution import Result, ant_colony, ants, problems, tours
from fastci.evolution._ants import run
from tests.evolution.test_ants_tours import length, plane

DISTANCES = plane(np.random.default_rng(0).random((40, 2)))
DIRECTED = DISTANCES * np.random.default_rng(1).uniform(1, 2, (40, 40))
PLAIN = {"method": "ant_system", "n_candidates": None, "local_search": None}


def generations_of(distances, **options):
    results = []
    ant_colony(distances, callback=results.append, seed=0, **options)
    return results


def nearest(distances, count):
    """Mark each city's nearest others."""
    return np.where(np.eye(len(distances)), np.inf, distances).argsort().argsort() < count


def assert_drawn_by(counts, chances):
    assert not counts[chances == 0].any()
    assert chisquare(counts[chances > 0], (counts.sum() * chances / chances.sum())[chances > 0]).pvalue > 1e-3


def test_the_worked_example():
    assert_allclose(ants.probabilities([1, 2, 1]), [0.25, 0.5, 0.25], 0, 1e-9)
    assert_allclose(ants.probabilities([1, 2, 1], [1, 2, 4], alpha=1, beta=2), [0.64, 0.32, 0.04], 0, 1e-9)
    assert_allclose(
        ants.evaporate(ants.deposit(np.ones((4, 4)), range(4), 10 / 20), 0.1)[0, 1:3], [1.35, 0.9]
    )
    options = {"deposit": 10, "evaporation": 0.1, "pheromone": 1, "x0": range(4), "local_search": None}
    result = ant_colony(np.full((4, 4), 5), method="sequential", ants=1, generations=1, **options)
    assert_allclose(result.pheromone[0], [0, 1.35, 0.9, 0.9], 0, 1e-9)


def test_the_choice_rule_at_its_edges():
    assert_allclose(ants.probabilities([[0, 0], [1e-300, 3e-300]], alpha=2), [[0.5, 0.5], [0.1, 0.9]])
    assert_allclose(ants.probabilities([1, 1, 1], [0, 1, np.inf], beta=1), [10 / 11, 1 / 11, 0])
    assert_allclose(ants.probabilities([1, 3], exploit=0.6), [0.1, 0.9])


def test_the_update_on_arrays():
    both = ants.deposit(np.zeros((3, 3)), [[0, 1, 2], [1, 2, 0]], [1, 2], both_ways=True)
    assert_array_equal(both, 3 - 3 * np.eye(3))
    assert_array_equal(
        ants.evaporate(both, 0.5, tours=[[0, 1, 2]] * 2), [[0, 1.5, 3], [3, 0, 1.5], [1.5, 3, 0]]
    )


@pytest.mark.parametrize(("candidates", "exploit"), [(None, 0), (None, 0.4), (2, 0), (2, 0.4)])
def test_whole_tours_follow_the_choice_rule(candidates, exploit):
    distances, pheromone = DIRECTED[:5, :5], np.random.default_rng(2).uniform(1, 2, (5, 5))
    weights = pheromone**2 / (distances + np.eye(5)) ** 0.5 * nearest(distances, candidates or 4)
    chances = np.zeros((5,) * 5)
    for tour in itertools.permutations(range(5)):
        chances[tour] = 1
        for step in range(1, 5):
            left = list(tour[step:])
            row = weights[tour[step - 1], left]
            if row.any():
                chances[tour] *= (1 - exploit) * row[0] / row.sum() + exploit * (row.argmax() == 0)
            else:
                chances[tour] *= distances[tour[step - 1], left].argmin() == 0
    options = PLAIN | {"n_candidates": candidates, "exploit": exploit, "pheromone": pheromone}
    result = ant_colony(distances, ants=50_000, alpha=2, beta=0.5, generations=1, seed=0, **options)
    counts = np.zeros_like(chances)
    np.add.at(counts, tuple(result.population.T), 1)
    assert_drawn_by(counts, chances)


@pytest.mark.parametrize("candidates", [None, 37])
def test_long_rows_follow_the_choice_rule(candidates):
    distances = np.tile(np.random.default_rng(0).uniform(1, 2, 100), (100, 1))
    options = PLAIN | {"n_candidates": candidates}
    first, second = ant_colony(distances, ants=30_000, generations=1, seed=0, **options).population.T[:2]
    weights = nearest(distances, candidates or 99) / distances**2
    assert_drawn_by(np.bincount(first), np.ones(100))
    assert_drawn_by(np.bincount(second, minlength=100), (weights / weights.sum(1, keepdims=True)).sum(0))


@pytest.mark.parametrize("distances", [DISTANCES, DIRECTED], ids=["symmetric", "directed"])
@pytest.mark.parametrize("rule", ["sequential", "ant_system"])
@pytest.mark.parametrize(
    "variant",
    [
        {},
        {"n_candidates": 18},
        {"local_search": "or_opt"},
        {"elite_weight": 2.5},
        {"ranked": 3, "elite_weight": 4},
        {"ranked": 1},
        {"ranked": 0, "elite_weight": 1},
        {"pheromone_bounds": (0.5, 1.5)},
        {"restricted": True, "ranked": 2, "n_candidates": 5},
        {"evaporation": 1.0},
        {"evaporation": 0.0},
    ],
    ids=str,
)
def test_pheromone_follows_its_definition(distances, rule, variant):
    options = PLAIN | {"method": rule, "evaporation": 0.3, "deposit": 2, "pheromone": 1} | variant
    both_ways, expected = rule != "sequential" and distances is DISTANCES, np.ones((40, 40))

    def edges(tour):
        marks = np.zeros((40, 40))
        marks[tour, np.roll(tour, -1)] = 1
        return marks + both_ways * marks.T

    for result in generations_of(distances, ants=6, generations=4, **options):
        lengths = length(result.population, distances)
        assert_allclose(result.fitness, lengths)
        ranks = result.fitness.argsort(kind="stable").argsort()
        times = np.maximum(variant["ranked"] - ranks, 0) if "ranked" in variant else 1
        added = sum(edges(tour) * amount for tour, amount in zip(result.population, 2 * times / lengths))
        added += variant.get("elite_weight", 0) * 2 / result.fun * edges(result.x)
        exposed = sum(map(edges, result.population)) > 0 if "restricted" in variant else 1
        kept = 1 - options["evaporation"] * exposed
        expected = (expected + added) * kept if rule == "sequential" else expected * kept + added
        expected = expected.clip(*variant.get("pheromone_bounds", (0, np.inf)))
        assert_allclose(
            result.pheromone, expected * nearest(distances, options["n_candidates"] or 39), 1e-9, 1e-99
        )


def test_only_under_the_books_rule_does_an_ant_see_the_one_before():
    options = PLAIN | {"pheromone": 1e-9, "beta": 0, "ants": 5, "generations": 1, "seed": 0}
    assert np.ptp(ant_colony(DISTANCES, **options | {"method": "sequential"}).fitness) < 1e-9
    assert np.ptp(ant_colony(DISTANCES, **options).fitness) > 1


def test_max_min_keeps_its_bounds_and_starts_again_after_a_stall():
    results = generations_of(DISTANCES, n_candidates=None, deposit=1, ants=3, generations=400)
    off = ~np.eye(40, dtype=bool)
    highs = np.array([1 / (0.2 * result.fun) for result in results])
    least, most = (np.array([each(r.pheromone[off]) for r in results]) / highs for each in (min, max))
    right = 0.05 ** (1 / 40)
    assert_allclose([least[0], most[0], least.min(), most.max()], [0.8, 1, (1 - right) / (20 * right), 1])
    assert (results[0].pheromone > 0.9 * highs[0]).sum() == 80  # One tour, both ways.
    assert (np.flatnonzero(least > 0.99) > 250).tolist() == [True]


@pytest.mark.parametrize("options", [{}, PLAIN, {"method": "sequential", "local_search": None}], ids=str)
def test_the_unit_of_distance_plays_no_part(options):
    first, *others = (ant_colony(DIRECTED * 2.0**p, generations=9, seed=0, **options) for p in (0, -300, 300))
    for other in others:
        assert_array_equal(other.population, first.population)


@pytest.mark.parametrize("options", [{}, PLAIN | {"exploit": 0.3}], ids=str)
def test_threads_give_the_same_bits(options, monkeypatch):
    expected = ant_colony(DISTANCES, generations=5, seed=3, **options)
    monkeypatch.setattr(run, "LONGEST_UNSHARED", 0)
    monkeypatch.setattr("fastci._core.threads.block_size", lambda *_: 3)
    for threads in 1, 2, 5:
        with fastci.set_options(threads=threads):
            result = ant_colony(DISTANCES, generations=5, seed=3, **options)
        assert_array_equal(result.population, expected.population)
        assert_array_equal(result.pheromone, expected.pheromone)


def test_a_search_that_is_cut_into_slices_goes_on_to_its_end(monkeypatch):
    monkeypatch.setattr("fastci.evolution._ants.search.STEPS_A_CALL", 1)
    options = {"beta": 0, "n_candidates": None, "ants": 4, "generations": 1, "seed": 0}
    found = ant_colony(DISTANCES, **options).population
    assert_array_equal(tours.improve(found, DISTANCES), found)


@given(
    st.integers(1, 35),
    st.booleans(),
    st.lists(st.sampled_from([0, 5e-324, 1e-200, 0.1, 1, 1e100, np.inf]), min_size=1),
    st.fixed_dictionaries(
        {"seed": st.integers(0, 99), "method": st.sampled_from(["sequential", "ant_system", "max_min"])},
        optional={
            "alpha": st.sampled_from([0, 0.1, 100]),
            "beta": st.sampled_from([0, 100]),
            "evaporation": st.sampled_from([1e-320, 1]),
            "n_candidates": st.sampled_from([None, 1, 10**9]),
            "local_search": st.sampled_from([None, "two_opt"]),
            "exploit": st.just(0.5),
            "elite_weight": st.just(1e150),
            "ranked": st.just(2**62),
            "restricted": st.just(True),
            "deposit": st.sampled_from([5e-324, 1e308]),
            "pheromone": st.sampled_from([0, 1e308]),
        },
    ),
)
def test_extreme_problems_and_settings_give_tours(n, symmetric, values, options):
    distances = np.random.default_rng(options["seed"]).choice(np.array(values, float), (n, n))
    distances = np.minimum(distances, distances.T) if symmetric else distances
    np.fill_diagonal(distances, np.nan)
    result = ant_colony(distances, ants=5, generations=4, **options)
    np.fill_diagonal(distances, 0)
    assert (np.sort([result.x, *result.population]) == np.arange(n)).all()
    assert_allclose([result.fun, *result.fitness], length([result.x, *result.population], distances))
    assert result.violation == np.isinf(distances[result.x, np.roll(result.x, -1)]).sum()
    assert result.success == (result.fun < np.inf)
    assert np.isfinite(result.pheromone).all()


@pytest.mark.parametrize("distances", [DISTANCES[:8, :8], DIRECTED[:8, :8]])
@pytest.mark.parametrize("options", [{}, PLAIN, PLAIN | {"method": "sequential"}], ids=str)
def test_a_small_optimum_is_found(distances, options):
    optimum = length([(0, *rest) for rest in itertools.permutations(range(1, 8))], distances).min()
    assert_allclose(ant_colony(distances, generations=30, seed=0, **options).fun, optimum)


def test_ants_find_a_round_trip_among_few_roads():
    generator = np.random.default_rng(0)
    roads = (generator.random((40, 40)) < 0.05) | np.roll(np.eye(40, dtype=bool), 1, 1)
    result = ant_colony(np.where(roads, DIRECTED, np.inf), generations=100, seed=0)
    assert result.success
    assert roads[result.x, np.roll(result.x, -1)].all()


def test_distances_that_are_symmetric_but_for_rounding_count_as_symmetric():
    distances = DISTANCES * (1 + 1e-15 * np.tri(40))
    pheromone = ant_colony(distances, generations=2, seed=0, **PLAIN).pheromone
    assert_array_equal(pheromone, pheromone.T)


def test_stopping_and_history():
    result = ant_colony(DISTANCES, ants=7, evaluations=30, seed=0, **PLAIN)
    assert (result.nit, result.nfev, result.message) == (4, 28, "reached the limit of evaluations")
    assert_array_equal(result.history.nfev, [7, 14, 21, 28])
    assert_allclose([result.history.best[-1], result.history.mean[-1]], [result.fun, result.fitness.mean()])
    assert ant_colony(DISTANCES, evaluations=3).population.shape == (3, 40)
    assert ant_colony(DISTANCES, target=100).nit == 1
    assert not ant_colony(DISTANCES, target=0, generations=2).success
    assert ant_colony(DISTANCES, patience=3, tol=100).nit == 4
    assert ant_colony(DISTANCES, callback=lambda r: r.nit == 2).message == "stopped by the callback"
    assert len(ant_colony(DISTANCES[:3, :3], ants=1, generations=1001).history.best) == 1001


def test_a_result_is_repeated_stored_and_built_upon(tmp_path):
    result = ant_colony(DISTANCES, generations=3)
    fastci.save(result, tmp_path / "result.npz")
    loaded = pickle.loads(pickle.dumps(fastci.load(tmp_path / "result.npz")))
    assert isinstance(loaded, Result)
    assert_array_equal(ant_colony(DISTANCES, generations=3, seed=loaded.seed).pheromone, loaded.pheromone)
    given = [loaded.x, tours.nearest_neighbor(DISTANCES)]
    again = ant_colony(DISTANCES, x0=given, pheromone=loaded.pheromone, generations=1, local_search=None)
    assert_array_equal(again.population[:2], given)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"distances": np.ones((3, 2))}, "square matrix"),
        ({"distances": np.ones((0, 0))}, "square matrix"),
        ({"distances": [[0, -1], [1, 0]]}, r"got -1.0 at \[0, 1\]"),
        ({"distances": [[0, 1], [np.nan, 0]]}, r"got nan at \[1, 0\]"),
        ({"distances": [[0, 1e300], [1, 0]]}, "or inf where there is no way"),
        ({"ants": 0}, "ants must be at least 1"),
        ({"ants": 2**31}, "above the limit"),
        ({"method": "acs"}, "method must be one of"),
        ({"evaporation": 0}, "needs an upper bound"),
        ({"pheromone_bounds": (1, np.inf)}, "needs an upper bound"),
        ({"pheromone_bounds": (2, 1)}, "pheromone_bounds must be"),
        ({"ranked": 0}, "elite_weight must be positive"),
        ({"pheromone": np.ones(40)}, r"shape \(40, 40\)"),
        ({"pheromone": -1}, "pheromone must not be negative"),
        ({"x0": [0] * 40}, "x0 must hold each number"),
        ({"x0": [range(40)] * 2, "ants": 1}, "at most as many rows"),
        ({"local_search": True}, "local_search must be one of"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        ant_colony(**{"distances": DISTANCES} | options)


@pytest.mark.parametrize(
    ("name", "optimum"),
    [("br17.atsp", 39), ("ftv33.atsp", 1286), ("berlin52.tsp", 7542), ("kroA100.tsp", 21282)],
)
def test_small_public_problems_are_solved(corpus, name, optimum):
    instance = problems.read_tsplib(corpus / "evolution" / name)
    assert ant_colony(instance, generations=100, target=optimum, seed=0).fun == optimum


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5))
def test_max_min_ends_near_the_optimum_of_pcb442(corpus, seed):
    instance = problems.read_tsplib(corpus / "evolution/pcb442.tsp")
    result = ant_colony(instance, ants=25, generations=100, seed=seed)
    assert problems.tour_length(result.x, instance) == result.fun <= 1.02 * 50778
