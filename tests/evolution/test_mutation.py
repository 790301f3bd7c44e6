import collections
import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from fastci.evolution import Bits, Integer, Mixed, Real, mutation

MIXED = Mixed(Bits(2), Real(-9, 9, 2), Integer([-2, -1, -(2**53)], [2, 0, 2**53]), Real(-1, 1, 1))
OF_GENES = [
    (mutation.BitFlip, Bits(1)),
    (mutation.BitFlip, Bits(131)),
    (mutation.Gaussian, Real(-9, 9, 49)),
    (mutation.Gaussian, Integer(-2, 2, 7)),
    (mutation.Polynomial, Real(-9, 9, 3)),
    (mutation.Reset, Real(-9, 9, 30)),
    (mutation.Reset, Integer(-1, 1, 30)),
    *((kind, MIXED) for kind in (mutation.Gaussian, mutation.Polynomial, mutation.Reset)),
]
OF_ORDER = [mutation.Swap, mutation.Inversion, mutation.Shift, mutation.Scramble, mutation.TwoOpt]


@pytest.mark.parametrize(("kind", "space"), OF_GENES)
@pytest.mark.parametrize("rate", [0, 1e-300, None, 0.4, 1])
def test_each_gene_changes_on_its_own_at_the_rate(kind, space, rate):
    X = np.zeros((5000, space.size))
    changed, chance = kind(rate=rate)(X, space, seed=0) != 0, 1 / space.size if rate is None else rate
    assert not X.any()
    assert_allclose(changed.mean(axis=0), chance, atol=0.06 * np.sqrt(chance * (1 - chance)) + 1e-12)
    assert_allclose(changed.sum(axis=1).var(), space.size * chance * (1 - chance), rtol=0.1, atol=1e-12)


def test_the_first_and_the_last_gene_are_no_different():
    flips = np.array([mutation.BitFlip(rate=0.3)([0, 1, 0], seed=seed) != [0, 1, 0] for seed in range(3000)])
    assert_allclose(flips.mean(axis=0), 0.3, atol=0.03)


@pytest.mark.parametrize(
    ("kind", "space"),
    [
        *((mutation.BitFlip, Bits(size)) for size in (6, 64, 131)),
        *((mutation.Reset, space) for space in (Real(-1, 1, 6), Integer(-1, 1, 70), MIXED)),
    ],
)
@pytest.mark.parametrize("count", [1, 4, 0.5])
def test_a_count_changes_so_many_genes_at_any_places(kind, space, count):
    changed = kind(n_genes=count)(np.zeros((3000, space.size)), space, seed=0) != 0
    count = space.size // 2 if count < 1 else count
    assert (changed.sum(axis=1) == count).all()
    assert stats.chisquare(changed.sum(axis=0)).pvalue > 1e-3
    if space.size < 10:
        _, counts = np.unique(changed, axis=0, return_counts=True)
        assert len(counts) == math.comb(space.size, count)
        assert stats.chisquare(counts).pvalue > 1e-3


@pytest.mark.parametrize(("count", "flips"), [(0.29, 29), (0.999, 99), (100, 100)])
def test_a_share_is_rounded_down(count, flips):
    assert mutation.BitFlip(n_genes=count)([0] * 100).sum() == flips


@pytest.mark.parametrize("kind", [mutation.Gaussian, mutation.Polynomial, mutation.Reset])
def test_mutants_are_members_of_a_mixed_space(kind):
    X = kind(rate=1)(np.zeros((500, MIXED.size)), MIXED, seed=0)
    MIXED._encode(X, "the mutants")
    assert_array_equal((X % 1 == 0).all(axis=0), MIXED.whole)
    assert {-1, 1} <= set(X[:, 4])


def steps(operator):
    """Return the moves from the middle, as shares of each gene's range."""
    high = np.array([1e-3, 1.0, 1e5])
    return (operator(np.zeros((10_000, 3)), Real(-high, high), seed=0) / (2 * high)).ravel()


def test_gaussian_steps_are_a_share_of_the_range():
    assert stats.kstest(steps(mutation.Gaussian(rate=1, scale=0.05)), stats.norm(0, 0.05).cdf).pvalue > 1e-3


def test_polynomial_steps_have_the_published_law():
    cdf = lambda step: 0.5 + np.sign(step) * (1 - (1 - abs(step)) ** 21) / 2  # noqa: E731
    assert stats.kstest(steps(mutation.Polynomial(rate=1, eta=20)), cdf).pvalue > 1e-3


def test_reset_draws_evenly_from_the_other_values():
    assert stats.kstest(steps(mutation.Reset(rate=1)), stats.uniform(-0.5, 1).cdf).pvalue > 1e-3
    X = mutation.Reset(rate=1)(
        np.tile([-2, 0, 2, 7], (4000, 1)), Integer([-2, -2, -2, 7], [2, 2, 2, 7]), seed=0
    )
    for column, old in zip(X.T, [-2, 0, 2]):
        values, counts = np.unique(column, return_counts=True)
        assert set(values) == {-2, -1, 0, 1, 2} - {old}
        assert stats.chisquare(counts).pvalue > 1e-3
    assert (X[:, 3] == 7).all()


def test_integer_steps_are_rounded_normal_steps():
    X = mutation.Gaussian(rate=1, scale=0.01)(np.zeros((10_000, 1)), Integer(-(10**6), 10**6, 1), seed=0)
    assert stats.kstest(X.ravel(), stats.norm(0, 20_000).cdf).pvalue > 1e-3


@pytest.mark.parametrize(
    ("operator", "space"),
    [
        (mutation.Gaussian(1, 1e6), Real([-8e307, 2, 5], [8e307, 3, 5])),
        (mutation.Gaussian(1, 1e6), Integer([-(2**53), 2, 5], [2**53, 3, 5])),
        (mutation.Polynomial(1, 0), Real([-8e307, 2, 5], [8e307, 3, 5])),
    ],
)
def test_long_steps_end_at_the_bounds(operator, space):
    X = operator(np.tile([0, 2, 5], (200, 1)), space, seed=0)
    assert_array_equal(X.min(axis=0), space.low)
    assert_array_equal(X.max(axis=0)[::2], space.high[::2])


@pytest.mark.parametrize(
    ("kind", "variants"),
    [
        (mutation.Swap, lambda s: [(s[-1], *s[1:-1], s[0])]),
        (mutation.Inversion, lambda s: [s[::-1]]),
        (mutation.Shift, lambda s: [s[cut:] + s[:cut] for cut in range(1, len(s))]),
        (mutation.Scramble, itertools.permutations),
    ],
)
def test_a_permutation_gets_exactly_the_defined_changes(kind, variants):
    x = (3, 0, 4, 1, 2)
    sections = itertools.combinations(range(5), 2)
    expected = {(*x[:i], *new, *x[j + 1 :]) for i, j in sections for new in variants(x[i : j + 1])}
    assert set(map(tuple, kind(rate=1)(np.tile(x, (20_000, 1)), seed=0).tolist())) == expected


@pytest.mark.parametrize("size", [4, 5, 8])
def test_two_opt_gives_each_trip_with_two_other_edges_equally_often(size):
    def edges(tour):
        return frozenset(map(frozenset, zip(tour, tour[1:] + tour[:1])))

    x = np.random.default_rng(0).permutation(size).tolist()
    trips = collections.Counter(map(edges, mutation.TwoOpt(rate=1)([x] * 4000, seed=0).tolist()))
    assert {len(trip - edges(x)) for trip in trips} == {2}
    assert len(trips) == size * (size - 3) // 2
    assert stats.chisquare(list(trips.values())).pvalue > 1e-3


@pytest.mark.parametrize("kind", OF_ORDER)
@pytest.mark.parametrize("space", [Real(-9, 9, 6), Integer([-9] * 6, 9)], ids=repr)
def test_genes_with_the_same_bounds_are_moved_like_a_permutations(kind, space):
    x, orders = np.array([-9, 4, 4, 0, 7, -1]), kind()(np.tile(range(6), (99, 1)), seed=0)
    assert_array_equal(kind()(np.tile(x, (99, 1)), space, seed=0), x[orders])


@pytest.mark.parametrize("kind", OF_ORDER)
def test_the_rate_of_a_permutation_is_for_the_whole(kind):
    changed = (kind(rate=0.25)(np.tile(np.arange(100), (4000, 1)), seed=0) != np.arange(100)).any(axis=1)
    assert changed.mean() == pytest.approx(0.25, abs=0.025)
    assert kind(rate=1)([0], seed=0).tolist() == [0]


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (lambda: mutation.BitFlip(rate=-0.1), ValueError, "rate must be at least 0"),
        (lambda: mutation.Swap(rate=2), ValueError, "rate must be at most 1"),
        (lambda: mutation.Gaussian(scale=np.inf), ValueError, "scale must be finite"),
        (lambda: mutation.Gaussian()([0.5]), TypeError, "Gaussian needs the space"),
        (lambda: mutation.Gaussian()([1.5], [(0, 1)]), ValueError, "x must hold numbers within"),
        (
            lambda: mutation.Gaussian()([1], Bits(1)),
            ValueError,
            "works on Real or Integer spaces, not on Bits",
        ),
        (lambda: mutation.BitFlip(0.1, n_genes=2), ValueError, "rate or n_genes, not both"),
        (lambda: mutation.BitFlip(n_genes=1.0), ValueError, "n_genes must be an integer, or a share"),
        (lambda: mutation.BitFlip(n_genes=True), TypeError, "n_genes must be an integer"),
        (lambda: mutation.BitFlip(n_genes=3)([0, 1]), ValueError, "means 3 genes, but must mean 1 to 2"),
        (lambda: mutation.BitFlip(n_genes=0.1)([0, 1]), ValueError, "means 0 genes"),
        (lambda: mutation.Swap()([0, 1], Integer(0, [1, 2])), ValueError, "all have the same bounds"),
        (lambda: mutation.Swap()([0, 1], Mixed(Real(0, 1, 1), Bits(1))), ValueError, "not on this Mixed"),
        (lambda: mutation.PermutationRepair()([0, 1], Integer(0, 2, 2)), ValueError, "the bounds 0 and 1"),
        (lambda: mutation.PermutationRepair()([0, 2]), ValueError, "x must hold whole numbers within"),
        (lambda: mutation.BitFlip()([0, 2]), ValueError, "x must hold only 0 and 1"),
        (lambda: mutation.Swap()(np.zeros((2, 2, 2))), ValueError, "x must be a point"),
    ],
)
def test_bad_input_is_refused(build, error, message):
    with pytest.raises(error, match=message):
        build()
