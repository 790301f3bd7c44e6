import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from fastci.evolution._kernels.costs import fill_costs, find_best
from fastci.evolution._kernels.selection import proportional_wheel, read_markers
from fastci.evolution.selection import SUS, ExpectedValue, Rank, Roulette, Tournament

METHODS = "roulette", "largest_remainder", "dhondt", "decrement", "mean_sigma"
SELECTIONS = [
    *(Tournament(3), Tournament(1, replace=False), Tournament(3, winner="roulette"), Roulette(), SUS()),
    *(Rank(1.5), Rank(weights=[1]), *map(ExpectedValue, METHODS), ExpectedValue("decrement", max_copies=2)),
]
WORKED = [1.1, 2.3, 3.2, 4.1, 9.3]
DRAWS = 100_003
inf, nan = np.inf, np.nan


def assert_chances(selection, fitness, chances, **options):
    counts = np.bincount(selection(fitness, DRAWS, seed=3, **options), minlength=len(fitness))
    chances = np.divide(chances, np.sum(chances))
    assert not counts[chances == 0].any()
    assert (
        np.count_nonzero(chances) == 1
        or stats.chisquare(counts[chances > 0], DRAWS * chances[chances > 0]).pvalue > 1e-3
    )


@pytest.mark.parametrize(
    ("selection", "chances"),
    [
        (Tournament(3), [0.008, 0.056, 0.152, 0.296, 0.488]),
        (Tournament(3, replace=False), [0, 0, 0.1, 0.3, 0.6]),
        (Tournament(1), [1, 1, 1, 1, 1]),
        (Tournament(6), np.diff(np.arange(6) ** 6)),
        (Roulette(), [0.05, 0.1, 0.15, 0.2, 0.5]),
        (SUS(), [0.05, 0.1, 0.15, 0.2, 0.5]),
        (Rank(2), [0, 1, 2, 3, 4]),
        (Rank(1.4), [0.6, 0.8, 1, 1.2, 1.4]),
        (Rank(1.4, sampling=Roulette()), [0.6, 0.8, 1, 1.2, 1.4]),
        (Rank(weights=[5, 1, 2]), [0, 0, 2, 1, 5]),
        (Rank(weights=[1e308] * 4, sampling=Roulette()), [0, 1, 1, 1, 1]),
        (ExpectedValue(), [0.05, 0.1, 0.15, 0.2, 0.5]),
    ],
)
def test_chances_follow_the_definitions(selection, chances):
    fitness, order = np.array([1, 2, 3, 4, 10]), [3, 0, 4, 2, 1]
    assert_chances(selection, fitness[order], np.array(chances)[order], maximize=True)
    assert_chances(selection, -fitness, chances)


@pytest.mark.parametrize("replace", [True, False])
def test_a_tournaments_wheel_has_only_its_entrants(replace):
    fitness, chances = np.array([0, 0, 3, 4, 10]), np.zeros(5)
    for rows in map(
        list, itertools.product(range(5), repeat=2) if replace else itertools.permutations(range(5), 2)
    ):
        np.add.at(chances, rows, fitness[rows] / fitness[rows].sum() if fitness[rows].any() else 0.5)
    assert_chances(Tournament(2, replace=replace, winner="roulette"), fitness, chances, maximize=True)


def counts_of(selection, fitness, count=None, seed=0):
    return np.bincount(selection(fitness, count, maximize=True, seed=seed), minlength=len(fitness))


@pytest.mark.parametrize(
    ("method", "counts"),
    [("largest_remainder", [0, 1, 1, 1, 2]), ("dhondt", [0, 0, 1, 1, 3]), ("mean_sigma", [1, 1, 1, 1, 2])],
)
def test_expected_values_give_the_worked_counts(method, counts):
    assert counts_of(ExpectedValue(method), WORKED, sum(counts)).tolist() == counts
    ranked = Rank(weights=WORKED[::-1], sampling=ExpectedValue(method))
    assert counts_of(ranked, range(5), sum(counts)).tolist() == counts


def test_the_mean_and_deviation_give_none_one_or_two():
    assert counts_of(ExpectedValue("mean_sigma"), [-9, 0, 1, 2, 11, nan], 5).tolist() == [0, 1, 1, 1, 2, 0]


def test_the_places_after_the_floors_go_by_the_remainders():
    extra = np.array([counts_of(ExpectedValue(), WORKED, seed=seed) for seed in range(3000)]) - [
        0,
        0,
        0,
        1,
        2,
    ]
    assert extra.min() == 0
    assert (
        stats.chisquare(extra.sum(axis=0), 3000 * np.array([0.275, 0.575, 0.8, 0.025, 0.325])).pvalue > 1e-3
    )


@given(st.lists(st.integers(1, 100), min_size=1, max_size=40), st.integers(1, 90), st.integers(0, 99))
def test_seats_go_to_the_largest_claims(fitness, count, seed):
    votes = np.array(fitness)
    floors, remainders = np.divmod(votes * count, votes.sum())
    extra = counts_of(ExpectedValue("largest_remainder"), fitness, count, seed) - floors
    assert set(extra) <= {0, 1}
    assert remainders[extra == 1].min(initial=10**9) >= remainders[extra == 0].max()
    seats = counts_of(ExpectedValue("dhondt"), fitness, count, seed)
    assert (votes[seats > 0] / seats[seats > 0]).min() >= (votes / (seats + 1)).max()
    assert (counts_of(ExpectedValue(), fitness, count, seed) >= floors).all()


@pytest.mark.parametrize("method", METHODS)
def test_equal_claims_to_a_seat_are_equally_likely(method):
    counts = sum(counts_of(ExpectedValue(method), np.ones(7), 2, seed) for seed in range(1000))
    assert stats.chisquare(counts).pvalue > 1e-3


@pytest.mark.parametrize(("limit", "cut"), [(None, 4), (2, 4.65)])
def test_each_win_takes_from_the_winners_weight(limit, cut):
    chances = {}
    for wins in itertools.product(range(5), repeat=5):
        weights, chance = np.array(WORKED), 1.0
        for row in wins:
            chance, weights[row] = chance * weights[row] / weights.sum(), max(weights[row] - cut, 0)
        chances[counts] = chances.get(counts := tuple(np.bincount(wins, minlength=5)), 0) + chance
    possible = [counts for counts, chance in chances.items() if chance > 0]
    seen = [
        possible.index(tuple(counts_of(ExpectedValue("decrement", max_copies=limit), WORKED, 5, s)))
        for s in range(3000)
    ]
    expected = [3000 * chances[counts] for counts in possible]
    assert stats.chisquare(np.bincount(seen, minlength=len(possible)), expected).pvalue > 1e-3


def test_weights_that_are_used_up_are_restored():
    assert counts_of(ExpectedValue("decrement", max_copies=3), [9, 0, 1], 40).tolist() == [30, 0, 10]


@pytest.mark.parametrize(
    "selection", [Roulette(), SUS(), ExpectedValue(), ExpectedValue("decrement")], ids=repr
)
@pytest.mark.parametrize(
    ("fitness", "maximize", "weights"),
    [
        ([1, 2, 4], False, [3, 2, 0]),
        ([-1, 0, 2], True, [0, 1, 3]),
        ([0, 0, 0], True, [1, 1, 1]),
        ([7, nan, 7], False, [1, 0, 1]),
        ([nan, nan], False, [1, 1]),
        ([nan, inf], False, [0, 1]),
        ([1, inf, 3, nan, 2], False, [2, 0, 0, 0, 1]),
        ([inf, 5, inf], True, [1, 0, 1]),
        ([-1.5e308, 0, 1.5e308], True, [0, 1, 2]),
        ([1.5e308] * 3, True, [1, 1, 1]),
    ],
)
def test_proportional_weights(selection, fitness, maximize, weights):
    assert_chances(selection, fitness, weights, maximize=maximize)


def test_universal_markers_give_the_worked_counts():
    wheel, chosen = np.empty(5), np.empty(5, np.int64)
    proportional_wheel(-np.array([1.1, 2.3, 3.2, 4.1, 9.3]), wheel)
    read_markers(wheel, 0.1, chosen)
    assert np.bincount(chosen).tolist() == [1, 0, 1, 1, 2]


@given(st.lists(st.integers(1, 100), min_size=1, max_size=40), st.integers(0, 90), st.integers(0, 99))
def test_universal_sampling_rounds_the_expected_counts(fitness, count, seed):
    counts = np.bincount(SUS()(fitness, count, maximize=True, seed=seed), minlength=len(fitness))
    assert (abs(counts - count * np.divide(fitness, sum(fitness))) < 1 + 1e-9).all()


@pytest.mark.parametrize("selection", SELECTIONS, ids=repr)
def test_neighbors_are_unrelated_and_ties_are_fair(selection):
    chosen = selection(np.ones(4), DRAWS - 1, seed=0)
    assert stats.chisquare(np.bincount(4 * chosen[::2] + chosen[1::2], minlength=16)).pvalue > 1e-3


def test_equal_values_share_their_ranks():
    assert_chances(Rank(2), [5, 1, 5, nan, 1], [1.5, 3.5, 1.5, 0, 3.5])
    assert_chances(Rank(weights=[6, 2, 2]), [5, 1, 5, nan, 1], [1, 4, 1, 0, 4])


def test_nan_loses_even_to_infinity():
    assert_chances(Tournament(2, replace=False), [nan, inf, 0], [0, 1, 2])


@pytest.mark.parametrize("selection", SELECTIONS, ids=repr)
@given(fitness=st.lists(st.floats(), min_size=1, max_size=70), count=st.integers(0, 200))
def test_any_values_give_rows(selection, fitness, count):
    chosen = selection(fitness, count, seed=count)
    assert chosen.shape == (count,)
    assert ((chosen >= 0) & (chosen < len(fitness))).all()


@given(st.lists(st.integers(0, 9), min_size=1, max_size=40), st.data())
def test_the_elite_are_the_best(costs, data):
    costs, best = np.array(costs, float), np.empty(data.draw(st.integers(0, len(costs))), np.int64)
    find_best(costs, best)
    assert len(set(best)) == len(best)
    assert_allclose(np.sort(costs[best]), np.sort(costs)[: len(best)])


@pytest.mark.parametrize("worst", [0, -3, 1e20, -1e20])
def test_costs_put_the_feasible_first_then_small_violations_then_nan(worst):
    values, violations = (
        np.array([-1e30, worst, -1e40, -1e50, -inf, nan]),
        np.array([0, 0, 1e-300, 0.5, inf, 0]),
    )
    costs = np.empty(6)
    fill_costs(values, violations, costs)
    assert (costs[1:] > costs[:-1]).all()


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (lambda: Tournament(0), ValueError, "size must be at least 1"),
        (lambda: Tournament(10**9), ValueError, "size must be at most 65536"),
        (lambda: Tournament(2, replace="no"), TypeError, "replace must be True or False"),
        (lambda: Tournament(3, replace=False)([1, 2]), ValueError, "cannot be drawn from 2"),
        (lambda: Rank(2.5), ValueError, "pressure must be at most 2"),
        (lambda: Tournament(winner="worst"), ValueError, "winner must be one of"),
        (lambda: Rank(weights=[]), ValueError, "not all 0"),
        (lambda: Rank(weights=[2, -1]), ValueError, "weights must be at least 0"),
        (lambda: Rank(1.5, weights=[1]), ValueError, "pressure or weights, not both"),
        (lambda: Rank(weights=[3, 2, 1])([1, 2]), ValueError, "only 2 ranks"),
        (lambda: Rank(sampling=Rank()), TypeError, "sampling must be"),
        (lambda: ExpectedValue("sus"), ValueError, "method must be one of"),
        (lambda: ExpectedValue(max_copies=2), ValueError, "max_copies is for method='decrement'"),
        (lambda: SUS()([]), ValueError, "length of fitness must be at least 1"),
        (lambda: SUS()([[1, 2]]), ValueError, "fitness must be 1-dimensional"),
        (lambda: SUS()([1], -1), ValueError, "n_samples must be at least 0"),
    ],
)
def test_bad_input_is_refused(build, error, message):
    with pytest.raises(error, match=message):
        build()
