import collections
import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import fastci
from fastci.evolution import DE, Bits, Integer, Mixed, Real, Search, maximize, minimize, problems
from tests.evolution.contract import Case, Contract

MUTANTS = {
    "rand1": (3, lambda x, best, r, F: r[0] + F * (r[1] - r[2])),
    "rand2": (5, lambda x, best, r, F: r[0] + F * (r[1] + r[2] - r[3] - r[4])),
    "best1": (2, lambda x, best, r, F: best + F * (r[0] - r[1])),
    "best2": (4, lambda x, best, r, F: best + F * (r[0] + r[1] - r[2] - r[3])),
    "currenttobest1": (2, lambda x, best, r, F: x + F * (best - x + r[0] - r[1])),
    "randtobest1": (3, lambda x, best, r, F: r[0] + F * (best - r[0] + r[1] - r[2])),
}


class TestDE(Contract):
    cases = (
        Case(DE(8), Real(-5, 5, 4)),
        Case(DE(6, (0.4, 2), strategy="rand2exp", boundary="reflect"), Real(-5, 5, 19)),
        Case(DE(7, strategy="best1bin", boundary="clamp"), Integer(-4, 9, 5)),
        Case(DE(5, strategy="shade"), Mixed(Real(-1, 1, 2), Integer(0, 5, 2), Bits(1)), 25),
        Case(DE(3, strategy="shade"), Integer(-40, 90, 3), 25),
    )


def trials_of(algorithm, space, X, generations, values=None):
    """Return the trials of several generations from the population `X`, which none of them displaces."""
    search = Search(space, algorithm, x0=X, generations=generations + 2, seed=0)
    search.ask()
    search.tell(np.arange(len(X)) if values is None else values)
    trials = []
    for _ in range(generations):
        trials.append(search.ask())
        search.tell(np.full(len(X), np.inf))
    return np.array(trials)


def assert_fits(counts, shares):
    assert stats.chisquare(counts, np.sum(counts) * np.divide(shares, np.sum(shares))).pvalue > 1e-4


@pytest.mark.parametrize("crossover", ["bin", "exp"])
@pytest.mark.parametrize("mutant", MUTANTS)
def test_a_mutant_is_its_formula_on_distinct_members_drawn_evenly(mutant, crossover):
    (count, formula), X = MUTANTS[mutant], np.eye(6)
    algorithm = DE(6, 0.25, 1, strategy=mutant + crossover)
    trials = trials_of(algorithm, Real(-9, 9, 6), X, 500, values=[3, 2, 5, 4, 1, 6])
    for member in range(6):
        draws = itertools.permutations(np.delete(X, member, axis=0), count)
        expected = collections.Counter(tuple(formula(X[member], X[4], r, 0.25)) for r in draws)
        seen = collections.Counter(map(tuple, trials[:, member]))
        assert set(seen) <= set(expected)
        assert_fits([seen[point] for point in expected], list(expected.values()))


def crossed_genes(crossover, rate, size):
    X = np.random.default_rng(0).random((50, size))
    trials = trials_of(DE(50, 0.5, rate, strategy="rand1" + crossover), Real(-9, 9, size), X, 100)
    return (trials != X).reshape(-1, size)


@pytest.mark.parametrize("size", [1, 5, 16, 37])
@pytest.mark.parametrize("rate", [0, 0.3, 0.9, 1])
def test_binomial_crossover_takes_one_gene_and_others_by_chance(rate, size):
    taken = crossed_genes("bin", rate, size)
    counts = taken.sum(axis=1)
    assert counts.min() >= 1
    assert_allclose(taken.mean(axis=0), rate + (1 - rate) / size, atol=0.025)
    assert_allclose(counts.var(), (size - 1) * rate * (1 - rate), rtol=0.1)


@pytest.mark.parametrize("size", [1, 5, 16, 37])
@pytest.mark.parametrize("rate", [0, 0.3, 0.9, 1])
def test_exponential_crossover_takes_one_run_round_the_ring(rate, size):
    taken = crossed_genes("exp", rate, size)
    assert ((taken & ~np.roll(taken, 1, axis=1)).sum(axis=1) == ~taken.all(axis=1)).all()
    longer = rate ** np.arange(size)
    assert_allclose((taken.sum(axis=1)[:, None] > np.arange(size)).mean(axis=0), longer, atol=0.025)
    assert_allclose(taken.mean(axis=0), longer.sum() / size, atol=0.025)


def test_a_generation_shares_one_weight_from_the_range():
    trials = trials_of(DE(5, (0.9, 0.4), 1), Real(-9, 9, 5), np.eye(5), 400)
    weights = -trials.min(axis=2)
    assert (weights == weights[:, :1]).all()
    assert stats.kstest(weights[:, 0], stats.uniform(0.4, 0.5).cdf).pvalue > 1e-3


@pytest.mark.parametrize("boundary", ["random", "clamp", "reflect", "midpoint"])
def test_genes_that_leave_are_brought_back(boundary):
    X, low, high = np.random.default_rng(0).random((30, 21)), -np.arange(21) / 100, 1 + np.arange(21) / 50
    algorithm = DE(30, 2, 0.8, boundary=boundary)
    free, trials = (trials_of(algorithm, space, X, 20) for space in (Real(-9, 9, 21), Real(low, high)))
    edge = free.clip(low, high)
    outside = edge != free
    assert outside.mean() > 0.2
    assert_array_equal(trials[~outside], free[~outside])
    if boundary == "random":
        assert stats.kstest(((trials - low) / (high - low))[outside], "uniform").pvalue > 1e-3
    else:
        expected = {"clamp": edge, "reflect": (2 * edge - free).clip(low, high), "midpoint": (edge + X) / 2}
        assert_allclose(trials[outside], expected[boundary][outside], atol=1e-15)


@pytest.mark.parametrize("strategy", ["rand1bin", "shade"])
def test_a_trial_displaces_its_parent_unless_it_is_worse(strategy):
    search = Search(Real(0, 1, 3), DE(8, strategy=strategy), seed=0)
    parents = search.ask()
    search.tell([1, 1, 1, np.nan, 1, 9, 1, 1], constraints=[0, 0, 0, 0, 0, 0, 2, 2])
    trials = search.ask()
    search.tell([0, 1, 2, 9, np.nan, 0, 9, 0], constraints=[0, 0, 0, 0, 0, 1, 1, 3])
    displaces = np.array([1, 1, 0, 1, 0, 0, 1, 0], bool)
    assert_array_equal(search.result.population, np.where(displaces[:, None], trials, parents))


def test_integers_are_rounded_in_proportion():
    X = np.eye(6, dtype=int) + 2**52
    trials = trials_of(DE(6, 0.25, 1, strategy="best1bin"), Integer(0, 2**53, 6), X - 2**52 + 5, 600) - 5
    assert set(trials[..., 1:].flat) == {-1, 0, 1}
    assert_allclose((trials[:, 0, 1:] == 1).sum(axis=1).mean(), 0.25, atol=0.06)
    assert (trials_of(DE(6, 0, 1, strategy="best1bin"), Integer(0, 2**53, 6), X, 5) == X[0]).all()


@pytest.mark.parametrize("boundary", ["random", "clamp", "reflect", "midpoint"])
def test_overflow_leaves_it_in_the_space(boundary):
    space = Real([-8e307, 0, 3], [8e307, 1.7e308, 3])
    Case(DE(9, 2, strategy="rand2bin", boundary=boundary), space, 50).run(
        lambda X: -abs(space._decode(space._encode(X, "X"))).max(axis=1)
    )


def memory_of(search):
    return search._stored()["snapshot"].memory


def test_shade_remembers_weighted_means_of_what_succeeded_and_archives_the_losers():
    search, gains = Search(Real(0, 1, 3), DE(6, 0.6, 0.4, strategy="shade"), seed=0), np.array([3, 1, 2])
    parents = search.ask()
    search.tell(np.full(6, 5))
    weights, rates = memory_of(search)["settings of the trials"][:, [0, 2, 5]]
    search.ask()
    search.tell([2, 5, 4, 6, np.nan, 3])
    memory = memory_of(search)
    means = gains @ weights**2 / (gains @ weights), np.average(rates, weights=gains)
    assert_allclose(memory["successful settings"].T, [means] + [(0.6, 0.4)] * 9)
    assert_array_equal(memory["archive"][: memory["size of the archive"][0]], parents[[0, 2, 5]])


def test_shade_draws_its_settings_round_those_remembered():
    search = Search(Real(0, 1, 2), DE(5000, 0.2, 0.6, strategy="shade"), seed=0)
    search.tell(search.ask().sum(axis=1))
    weights, rates = memory_of(search)["settings of the trials"]
    above = stats.cauchy(0.2, 0.1).sf([0, 0.1, 0.2, 0.3, 0.6, 1, np.inf])
    assert_fits(np.histogram(weights, [0, 0.1, 0.2, 0.3, 0.6, 1, 1.01])[0], -np.diff(above))
    assert stats.kstest(rates, stats.norm(0.6, 0.1).cdf).pvalue > 1e-3


def test_shade_moves_towards_a_leader_and_away_from_the_archive_too():
    X, search = np.eye(40), Search(Real(-9, 9, 40), DE(20, strategy="shade"), x0=np.eye(40)[20:], seed=0)
    search.ask()
    search.tell(np.full(20, 99))
    search.ask()
    search.tell(np.arange(20), X[:20])  # The first two lead, and the last twenty rows of X are archived.
    steps = []
    for _ in range(300):
        weights = memory_of(search)["settings of the trials"][0]
        steps.append((search.ask()[10] - X[10]) / weights[10])
        search.tell(np.full(20, np.inf))
    away, towards = (np.round(steps) == -1).sum(axis=0), (np.round(steps) >= 1).sum(axis=0)
    assert_allclose(away[20:].sum() / 300, 0.9 * 20 / 38, atol=0.1)
    assert towards[:2].min() > 100 > 40 > towards[2:20].max()
    assert not towards[20:].any()


def test_shade_solves_what_fixed_settings_do_not():
    setting = problems.rastrigin, Real(-5.12, 5.12, 30)
    assert minimize(*setting, DE(strategy="shade"), generations=2000, seed=0).fun < 1e-8
    assert minimize(*setting, DE(), generations=2000, seed=0).fun > 10


@pytest.mark.parametrize("strategy", ["rand1bin", "shade"])
def test_a_constrained_mixed_problem(strategy):
    result = maximize(
        lambda X: X @ [2, 3, 1],
        Mixed(Integer(0, 9, 2), Real(0, 5, 1)),
        DE(40, strategy=strategy),
        constraints=lambda X: (X**2).sum(axis=1) - 30,
        vectorized=True,
        generations=300,
        seed=0,
    )
    assert_allclose(result.fun, 18 + 5**0.5)  # At (3, 4, sqrt(5)).


@pytest.mark.parametrize("strategy", ["rand1bin", "best2exp", "randtobest1bin"])
def test_it_ends_where_scipy_does(strategy):
    from scipy.optimize import differential_evolution

    space, options = Real(-5, 5, 6), {"vectorized": True, "updating": "deferred", "polish": False, "tol": 0}
    options |= {"init": "random", "popsize": 3, "mutation": 0.6, "recombination": 0.8, "maxiter": 29}
    algorithm = DE(18, 0.6, 0.8, strategy=strategy)
    ours = [minimize(problems.sphere, space, algorithm, generations=30, seed=s).fun for s in range(300)]
    theirs = [
        differential_evolution(lambda x: (x * x).sum(0), [(-5, 5)] * 6, (), strategy, seed=s, **options).fun
        for s in range(40)
    ]
    assert stats.mannwhitneyu(ours, theirs).pvalue > 1e-3


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"population": 3}, ValueError, "'rand1bin' needs a population of at least 4, got 3"),
        ({"population": 5, "strategy": "rand2exp"}, ValueError, "at least 6"),
        ({"population": 2**40}, fastci.LimitError, "population"),
        ({"weight": 2.5}, ValueError, "weight must be at most 2"),
        ({"weight": (0.5, np.nan)}, ValueError, "weight must be finite"),
        ({"weight": (0.1, 0.2, 0.3)}, ValueError, "weight must be a number, or a pair"),
        ({"weight": (0.5, 1), "strategy": "shade"}, ValueError, "unless it adapts"),
        ({"weight": "0.5"}, TypeError, "weight must be a number"),
        ({"crossover_rate": 1.5}, ValueError, "crossover_rate must be at most 1"),
        ({"strategy": "rand1"}, ValueError, "strategy must be one of 'rand1bin'"),
        ({"boundary": "wrap"}, ValueError, "boundary must be one of"),
    ],
)
def test_bad_settings(settings, error, message):
    with pytest.raises(error, match=message):
        DE(**settings)


def test_unsuitable_spaces():
    with pytest.raises(ValueError, match="not on Bits"):
        minimize(problems.onemax, Bits(8), DE())
    with pytest.raises(fastci.LimitError, match="a population of"):
        minimize(problems.sphere, Real(0, 1, 10**6), DE(10**9))
