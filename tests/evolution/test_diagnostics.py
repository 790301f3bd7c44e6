import itertools

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from fastci import LimitError
from fastci.evolution import Integer, Permutation, Real, crossover, mutation
from fastci.evolution.diagnostics import closeness, distributional_bias, positional_bias, reach_probability

SIZE = 9
GAPS = abs(np.arange(SIZE) - np.arange(SIZE)[:, None])
EVEN = np.pad(np.full(SIZE - 1, 1 / (SIZE - 1)), 1)


@pytest.mark.parametrize(
    ("operator", "together", "exchanged"),
    [
        (crossover.OnePoint(1), 1 - GAPS / (SIZE - 1), EVEN),
        (crossover.Uniform(1, 0.25), np.where(GAPS, 0.625, 1), stats.binom(SIZE, 0.25).pmf(range(SIZE + 1))),
        (crossover.Shuffle(1), np.where(GAPS, 1 - (SIZE + 1) / (3 * (SIZE - 1)), 1), EVEN),
        (crossover.Diagonal(1, SIZE), GAPS == 0, np.arange(SIZE + 1) == SIZE - 1),
    ],
)
def test_biases_follow_the_formulas(operator, together, exchanged):
    assert_allclose(positional_bias(operator, SIZE, n_trials=40_001, seed=0), together, atol=0.01)
    assert_allclose(distributional_bias(operator, SIZE, n_trials=40_001, seed=0), exchanged, atol=0.01)


@numba.njit
def exchange_the_first(a, b, key):
    a[0], b[0] = b[0], a[0]
    return a, b


def test_a_users_crossover_is_measured():
    assert_array_equal(positional_bias(exchange_the_first, 3, n_trials=5), [[1, 0, 0], [0, 1, 1], [0, 1, 1]])
    assert_array_equal(distributional_bias(exchange_the_first, 3, n_trials=5), [0, 1, 0, 0])


@pytest.mark.parametrize("operator", [mutation.BitFlip(), mutation.BitFlip(1), mutation.BitFlip(n_genes=2)])
def test_exact_chances_are_those_of_the_flips(operator):
    x, strings = [0, 1, 1, 0], np.array(list(itertools.product([0, 1], repeat=4)))
    shares = np.bincount(operator(np.tile(x, (50_000, 1)), seed=0) @ [8, 4, 2, 1], minlength=16) / 50_000
    assert_allclose([reach_probability(operator, x, y) for y in strings], shares, atol=0.007)


@pytest.mark.parametrize(
    ("operator", "y", "space", "chance"),
    [
        (mutation.Swap(rate=1), [1, 0, 2, 3], None, 1 / 6),
        (mutation.Swap(rate=1), [1, 2, 0, 3], Permutation(4), 0),
        (mutation.Reset(rate=0.5), [3, 1, 2, 3], Integer(0, 3, 4), 0.5**4 / 3),
    ],
)
def test_other_chances_are_estimated(operator, y, space, chance):
    assert reach_probability(operator, [0, 1, 2, 3], y, space, seed=0) == pytest.approx(chance, rel=0.06)


@pytest.mark.parametrize(
    "decode", [lambda x: x @ [8, 4, 2, 1], lambda x: x.cumsum() % 2, lambda x: x.sum(), lambda x: x[::-1]]
)
def test_closeness_is_the_share_of_triples_that_keep_their_order(decode):
    strings = np.array(list(itertools.product([0, 1], repeat=4)))
    meanings = np.array([np.atleast_1d(decode(x)) for x in strings])
    flips, apart = (abs(each[:, None] - each).sum(axis=2) for each in (strings, meanings))
    triples = itertools.permutations(range(16), 3)
    kept = [apart[x, y] <= apart[x, z] for x, y, z in triples if flips[x, y] <= flips[x, z]]
    assert closeness(decode, 4, metric="cityblock") == pytest.approx(np.mean(kept))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: positional_bias(crossover.SBX(), 4), ValueError, "SBX works on Real spaces"),
        (lambda: positional_bias(len, 4), TypeError, "crossover must be an instance"),
        (lambda: positional_bias(crossover.Uniform(), 10**8), LimitError, "a table for"),
        (
            lambda: distributional_bias(crossover.Uniform(), 4, n_trials=0),
            ValueError,
            "trials must be at least",
        ),
        (
            lambda: reach_probability(mutation.BitFlip(), [0, 1], [1]),
            ValueError,
            "goal must have the space's 2",
        ),
        (lambda: reach_probability(mutation.BitFlip(), [[0]], [[1]]), ValueError, "one point each"),
        (lambda: reach_probability(mutation.Reset(), [0], [1], Real(0, 1, 1)), ValueError, "no real point"),
        (lambda: reach_probability(exchange_the_first, [0], [1]), TypeError, "needs the space"),
        (lambda: closeness(sum, 15), LimitError, "above the limit of 14"),
        (lambda: closeness(lambda x: np.nan, 3), ValueError, "results of decode must be finite"),
        (lambda: closeness(np.flatnonzero, 3), ValueError, "results of decode must be a regular array"),
    ],
)
def test_bad_input_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call()
