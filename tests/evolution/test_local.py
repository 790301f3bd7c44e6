import itertools
import math

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastci
from fastci.evolution import (
    Bits,
    Integer,
    LocalSearch,
    Mixed,
    Permutation,
    Real,
    Search,
    maximize,
    minimize,
    mutation,
    problems,
)
from fastci.evolution.acceptance import Annealing, GreatDeluge, HillClimbing, RecordToRecord, Threshold
from tests.evolution.contract import Case, Contract

LINE = Real(0, 1, 1)
SPACES = [
    Real([0, 2, -1], [1, 2, 1]),
    Integer([0, 5, 0], [1, 5, 100]),
    Mixed(Integer(0, 2, 2), Real(0, 1, 1)),
    Bits(70),
    Permutation(2),
    Permutation(9),
]


class TestLocalSearch(Contract):
    cases = (
        Case(LocalSearch(), Real(-5, 5, 3), 90),
        Case(LocalSearch(GreatDeluge(), population=3, n_neighbors=2, restart_after=3), Bits(70), 20),
        Case(
            LocalSearch(RecordToRecord(), mutation.Swap(), population=2, restart_after=2, kicks=2),
            Permutation(6),
            20,
        ),
        Case(LocalSearch(Threshold((1, 0.1), 8, scale="range")), Mixed(Real(0, 1, 2), Integer(0, 4, 2))),
    )


def walk(acceptance, values, chains=1, violations=None, **options):
    """Tell each chain these values in turn, and return the chains' values after each."""
    search, held = Search(LINE, LocalSearch(acceptance, population=chains), seed=0, **options), []
    for step, value in enumerate(values):
        search.ask()
        search.tell(np.broadcast_to(value, chains), constraints=violations and [violations[step]])
        held.append(search.result.fitness)
    return np.squeeze(held)


def tours(cities):
    cities = np.asarray(cities, float)
    return np.linalg.norm(cities[:, None] - cities, axis=2)


SHARE = np.arange(200) / 199
SCHEDULES = {
    "geometric": 2 * 0.05**SHARE,
    "linear": 2 - 1.9 * SHARE,
    "inverse": 1 / (0.5 + 9.5 * SHARE),
    "logarithmic": 1 / (0.5 + 9.5 * np.log(np.arange(1, 201)) / math.log(200)),
}


@pytest.mark.parametrize("schedule", SCHEDULES)
@pytest.mark.parametrize("kind", [Threshold, RecordToRecord])
@pytest.mark.parametrize("scale", [None, 0.5, "range"])
def test_thresholds_follow_their_definition(kind, schedule, scale):
    values = np.random.default_rng(0).normal(size=240) * 0.5
    expected = [values[0]]
    for t, value in enumerate(values[1:]):
        k = np.ptp(values[: t + 2]) * (t + 3) / (t + 2) if scale == "range" else scale or 1
        mark = expected[-1] if kind is Threshold else min(expected)
        taken = value <= expected[-1] or (t < 200 and value <= mark + k * SCHEDULES[schedule][t])
        expected.append(value if taken else expected[-1])
    assert_array_equal(walk(kind((2, 0.1), 200, schedule=schedule, scale=scale), values), expected)


@pytest.mark.parametrize("sign", [1, -1])
def test_the_deluge_takes_what_is_above_the_level(sign):
    values = np.random.default_rng(0).random(100)
    expected = [values[0]]
    for t, value in enumerate(values[1:]):
        expected.append(value if value >= min(0.2 + 0.01 * t, expected[-1]) else expected[-1])
    held = walk(GreatDeluge(level=0.2 * sign, rain=0.01), sign * values, maximize=sign > 0)
    assert_array_equal(sign * held, expected)


@pytest.mark.parametrize(
    ("rule", "chance"),
    [
        (Annealing(2), math.exp(-1.5 / 2)),
        (Annealing(0), 0),
        (Annealing(0.5, scale=2), math.exp(-1.5)),
        (
            Annealing((1, 1 / 100), 100, schedule="inverse", scale="range"),
            math.exp(-1.5 / (0.5 * 4 / 3 * 1.5)),
        ),
    ],
)
def test_annealing_takes_a_setback_with_boltzmanns_chance(rule, chance):
    held = walk(rule, [1, 1, 2.5], chains=20_000)
    assert (held[-1] == 2.5).mean() == pytest.approx(chance, abs=0.012)


def test_annealing_at_one_temperature_settles_in_boltzmanns_law():
    search = LocalSearch(Annealing(1.0), mutation.BitFlip(n_genes=1), population=4000)
    ones = minimize(problems.onemax, Bits(5), search, generations=200, seed=0).fitness
    assert ones.mean() == pytest.approx(5 / (1 + math.e), abs=0.05)


def test_the_typical_setback_ignores_a_few_huge_ones():
    setbacks = np.random.default_rng(0).choice([1.0, 2.0, 3.0, 1e12], 600, p=[0.3, 0.4, 0.2, 0.1])
    search = Search(LINE, LocalSearch(Threshold(1.25, scale="typical")), seed=0)
    search.tell([0], search.ask())
    taken = []
    for setback in setbacks:
        before = search.result.fitness
        search.tell(before + setback, search.ask())
        taken.append(search.result.fitness[0] > before[0])
    assert_array_equal(taken[300:], setbacks[300:] <= 2)


def test_coolings_double_and_end_in_hill_climbing():
    held = walk(Threshold((1e9, 1e8)), np.arange(176))
    assert_array_equal(np.diff(held) > 0, np.repeat([1, 0] * 3, [20, 5, 40, 10, 80, 20]))


@pytest.mark.parametrize("strict", [False, True])
def test_only_strict_hill_climbing_stays_on_a_plateau(strict):
    search = LocalSearch(HillClimbing(strict=strict))
    result = minimize(lambda x: 0, LINE, search, x0=[0.5], generations=9, seed=0)
    assert (result.population[0, 0] == 0.5) == strict


def test_nan_infinity_and_violations_are_never_borne():
    values, violations = [np.nan, 5, np.nan, 9, 0, 8, 0, np.inf, 20], [0, 2, 0, 1, 3, 0, 1, 0, 0]
    assert_array_equal(
        walk(Annealing(1e300), values, violations=violations), [np.nan, 5, 5, 9, 9, 8, 8, 8, 20]
    )


@pytest.mark.parametrize("space", SPACES, ids=repr)
def test_the_default_move_always_changes_the_point(space):
    search = Search(space, LocalSearch(Annealing(1.0), population=50, n_neighbors=4), seed=0)
    for _ in range(40):
        search.tell(np.zeros(len(X := search.ask())), X)  # This refuses points outside the space.
        assert (search.ask() != np.repeat(search.result.population, 4, axis=0)).any(axis=1).all()


def test_the_default_move_reaches_every_inversion_insertion_and_exchange():
    search = Search(Permutation(6), LocalSearch(n_neighbors=5000), x0=range(6), seed=0)
    search.tell([0], search.ask())
    expected = set()
    for i, j in itertools.combinations(range(6), 2):
        part = list(range(i, j + 1))
        turns = [np.roll(part, by).tolist() for by in (1, 2, 3, -1, -2, -3) if abs(by) < len(part)]
        expected |= {(*range(i), *new, *range(j + 1, 6)) for new in (part[::-1], [j, *part[1:-1], i], *turns)}
    assert set(map(tuple, search.ask())) == expected


def test_a_move_that_changes_nothing_is_made_again():
    search = Search(Bits(20), LocalSearch(move=mutation.BitFlip(), n_neighbors=2000), x0=[0] * 20, seed=0)
    search.tell([0], search.ask())
    flips = search.ask().sum(axis=1)
    assert flips.min() == 1
    assert flips.mean() == pytest.approx(1 / (1 - 0.95**20), abs=0.05)


def test_a_compiled_function_is_a_move():
    @numba.njit
    def upwards(x, key):
        return np.minimum(x + 1, 6)

    search = LocalSearch(HillClimbing(), upwards)
    result = maximize(np.sum, Integer(0, 6, 1), search, x0=[3], generations=6, seed=0)
    assert result.history.best.tolist() == [3, 4, 5, 6, 6, 6]


def test_each_chain_takes_the_best_of_its_own_neighbors():
    search = Search(LINE, LocalSearch(HillClimbing(), population=2, n_neighbors=3), seed=0)
    search.tell([5, 0], first := search.ask())
    search.tell([4, 2, 3, 1, 1, 1], X := search.ask())
    assert_array_equal(search.result.population, [X[1], first[1]])


@pytest.mark.parametrize("kicks", [0, 3])
def test_an_idle_chain_starts_anew(kicks):
    algorithm = LocalSearch(HillClimbing(), mutation.BitFlip(n_genes=1), restart_after=4, kicks=kicks)
    seen = []
    result = minimize(
        lambda x: (seen.append(x), len(seen))[1], Bits(500), algorithm, x0=[0] * 500, generations=12, seed=0
    )
    assert result.history.mean.tolist() == [1] * 5 + [6] * 5 + [11] * 2
    assert [seen[step].sum() == 3 if kicks else seen[step].sum() > 200 for step in (5, 10)] == [True, True]


def test_five_cities_trap_inversion_but_not_annealing_or_insertion():
    setting = {"args": (tours([[0, 0], [1, 2], [2, 1], [3, 2], [4, 0]]),), "x0": range(5), "seed": 0}
    search = Search(Permutation(5), LocalSearch(move=mutation.TwoOpt(), n_neighbors=200), x0=range(5), seed=0)
    search.tell([0], search.ask())
    lengths = problems.tour_length(np.unique(search.ask(), axis=0), *setting["args"])
    assert_allclose(np.sort(lengths), [11.7279687703] * 2 + [11.8863495174] * 2 + [14.0395296757], atol=1e-9)
    for rule, move, expected in [
        (HillClimbing(), mutation.TwoOpt(), 11.3005630797),
        (HillClimbing(), mutation.Inversion(), 11.3005630797),
        (HillClimbing(), mutation.Shift(), 10.94427191),
        (Annealing(), mutation.TwoOpt(), 10.94427191),
    ]:
        result = minimize(problems.tour_length, Permutation(5), LocalSearch(rule, move), **setting)
        assert result.fun == pytest.approx(expected, abs=1e-9)


RULES = [Annealing(), Threshold(), GreatDeluge(), RecordToRecord()]


def tour_of_50(rule, unit=1, **keywords):
    distances = unit * tours(np.random.default_rng(0).random((50, 2)))
    return minimize(problems.tour_length, Permutation(50), LocalSearch(rule), args=(distances,), **keywords)


def test_the_defaults_beat_hill_climbing():
    climbed, *others = (
        np.mean([tour_of_50(rule, seed=seed).fun for seed in range(5)]) for rule in (HillClimbing(), *RULES)
    )
    assert max(others) < 0.99 * climbed


@pytest.mark.parametrize("rule", RULES, ids=repr)
def test_the_defaults_take_the_same_path_in_any_unit(rule):
    small, large = (
        tour_of_50(rule, unit, generations=4000, seed=0).history.mean / unit for unit in (2.0**-40, 2.0**40)
    )
    assert_array_equal(small, large)
    assert (np.diff(small) > 0).any()


@pytest.mark.parametrize("rule", RULES, ids=repr)
def test_the_defaults_solve_an_asymmetric_tour(rule):
    distances = np.random.default_rng(1).random((8, 8))
    best = problems.tour_length(list(itertools.permutations(range(8))), distances).min()
    result = minimize(problems.tour_length, Permutation(8), LocalSearch(rule), args=(distances,), seed=0)
    assert result.fun == pytest.approx(best)


def test_the_default_budget_ends_with_a_cooling():
    assert minimize(problems.sphere, Real(0, 1, 4), LocalSearch(), seed=0).nit == 1 + 100 * 511
    assert minimize(problems.sphere, LINE, LocalSearch(Annealing(horizon=400)), seed=0).nit == 501


@pytest.mark.parametrize("space", [Real(1, 1, 2), Integer(3, 3, 1), Permutation(1)], ids=repr)
def test_a_space_of_one_point(space):
    assert minimize(np.sum, space, LocalSearch(), generations=5, seed=0).nfev == 5


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda: LocalSearch(Annealing), TypeError, "acceptance must be an instance"),
        (lambda: LocalSearch(move=abs), TypeError, "move is a mutation"),
        (lambda: LocalSearch(kicks=2), ValueError, "kicks need restart"),
        (lambda: LocalSearch(n_neighbors=0), ValueError, "neighbors"),
        (lambda: Annealing((1, 0)), ValueError, "positive at both ends"),
        (lambda: Annealing((1, 2, 3)), ValueError, "a pair"),
        (lambda: Annealing(-1), ValueError, "temperature"),
        (lambda: Threshold(scale="mean"), ValueError, "scale"),
        (lambda: Threshold(schedule="fast"), ValueError, "schedule"),
        (lambda: GreatDeluge(rain=-1), ValueError, "rain"),
        (
            lambda: Search(LINE, LocalSearch(population=2**31, n_neighbors=2**31)),
            fastci.LimitError,
            "population",
        ),
    ],
)
def test_bad_settings_are_named(make, error, words):
    with pytest.raises(error, match=words):
        make()
