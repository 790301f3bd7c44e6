import functools
import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from fastci.evolution import Bits, Integer, Mixed, Real, crossover, mutation
from fastci.evolution._kernels.permutations import fill_in_order
from fastci.evolution._operators import bind_crossover

EXCHANGES = [crossover.OnePoint, crossover.TwoPoint, crossover.Uniform, crossover.Shuffle]
MIXES = [crossover.Arithmetic, crossover.Blend, crossover.SBX]
ORDERS = [crossover.Order, crossover.UniformOrder, crossover.PMX, crossover.EdgeRecombination]
VECTORS = [Bits(5), Bits(64), Bits(131), Integer(0, 1, 9), Real(0, 1, 30)]


def exchanged(operator, space, pairs=4000):
    """Return where each first child has the second parent's gene."""
    a = np.random.default_rng(0).integers(2, size=(pairs, space.size))
    c, d = operator(a, 1 - a, space, seed=0)
    assert_array_equal(c + d, 1)
    return c != a


def assert_even(rows, kinds):
    _, counts = np.unique(rows, axis=0, return_counts=True)
    assert len(counts) == kinds
    assert stats.chisquare(counts).pvalue > 1e-3


@pytest.mark.parametrize("space", VECTORS, ids=repr)
def test_one_point_exchanges_a_tail_after_any_inner_cut(space):
    mask = exchanged(crossover.OnePoint(rate=1), space)
    cuts = mask.argmax(axis=1)
    assert_array_equal(mask, np.arange(space.size) >= cuts[:, None])
    assert cuts.min() == 1
    assert_even(cuts, space.size - 1)


@pytest.mark.parametrize("space", VECTORS, ids=repr)
def test_two_point_exchanges_an_inner_section(space):
    mask = exchanged(crossover.TwoPoint(rate=1), space)
    assert not mask[:, [0, -1]].any()
    assert (np.diff(mask).sum(axis=1) == 2).all()
    assert stats.chisquare(np.diff(mask).sum(axis=0)).pvalue > 1e-3
    if space.size < 10:
        assert_even(mask, (space.size - 1) * (space.size - 2) // 2)


@pytest.mark.parametrize("space", VECTORS, ids=repr)
@pytest.mark.parametrize("swap", [0, 0.1, 0.5, 0.75, 1])
def test_uniform_exchanges_each_gene_on_its_own(space, swap):
    mask = exchanged(crossover.Uniform(rate=1, swap=swap), space)
    assert_allclose(mask.mean(axis=0), swap, atol=0.07 * np.sqrt(swap * (1 - swap)))
    assert_allclose(mask.sum(axis=1).var(), space.size * swap * (1 - swap), rtol=0.1)


@pytest.mark.parametrize("space", VECTORS, ids=repr)
@pytest.mark.parametrize("points", [1, 3, 4])
def test_n_point_exchanges_every_other_section(space, points):
    mask = exchanged(crossover.NPoint(1, points), space)
    assert not mask[:, 0].any()
    assert (np.diff(mask).sum(axis=1) == points).all()
    assert stats.chisquare(np.diff(mask).sum(axis=0)).pvalue > 1e-3
    if points + 1 < space.size < 10:
        assert_even(mask, math.comb(space.size - 1, points))


@pytest.mark.parametrize("space", VECTORS, ids=repr)
def test_shuffle_exchanges_any_number_of_genes_at_any_places(space):
    mask = exchanged(crossover.Shuffle(rate=1), space)
    assert_even(mask.sum(axis=1), space.size - 1)
    assert_allclose(mask.mean(axis=0), 0.5, atol=0.035)
    for count in range(1, 5) if space.size == 5 else ():
        assert_even(mask[mask.sum(axis=1) == count], math.comb(5, count))


def test_diagonal_crossover_gives_the_worked_children_among_all_cuts():
    parents = np.add.outer([10, 20, 30], range(6))
    children = np.hstack(crossover.Diagonal(rate=1)(*np.repeat(parents[:, None], 2000, axis=1), seed=0))
    assert [10, 11, 22, 23, 24, 35, 20, 21, 32, 33, 34, 15, 30, 31, 12, 13, 14, 25] in children.tolist()
    assert_even(children, 10)


@pytest.mark.parametrize("space", [Bits(200), Real(0, 1, 200)], ids=repr)
def test_diagonal_crossover_shifts_each_section_one_further(space):
    parents, operator = np.random.default_rng(0).integers(2, size=(5, 50, 200)), crossover.Diagonal(0.7, 5)
    origins = np.array(operator(*np.broadcast_to(np.arange(5)[:, None, None], parents.shape), seed=0))
    assert_array_equal(origins, (origins[0] + np.arange(5)[:, None, None]) % 5)
    assert set(np.diff(origins[0]).ravel()) == {0, 1}
    assert_array_equal(operator(*parents, space=space, seed=0), np.take_along_axis(parents, origins, axis=0))


@pytest.mark.parametrize("kind", [*EXCHANGES, crossover.NPoint, *MIXES, *ORDERS])
@pytest.mark.parametrize("rate", [0, 0.3, 1])
def test_rate_is_the_share_of_pairs_that_are_crossed(kind, rate):
    a, b = np.random.default_rng(0).random((2, 3000, 200)).argsort()
    c, d = kind(rate=rate)(a, b, seed=0)
    copied = (c == a).all(axis=1) & (d == b).all(axis=1)
    assert copied.mean() == pytest.approx(1 - rate, abs=0.03 if rate else 0)


@pytest.mark.parametrize("kind", EXCHANGES)
@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int32, np.float32, np.float64])
@pytest.mark.parametrize("size", [1, 2, 11])
def test_plain_arrays_keep_their_type_and_are_not_changed(kind, dtype, size):
    a, b = np.zeros(2 * size, dtype)[::2], np.ones(size, dtype)
    c, d = kind(rate=1)(a, b, seed=0)
    assert (c.dtype, d.dtype, c.shape) == (dtype, dtype, (size,))
    assert (c != d).all()
    assert not a.any()


def shares(operator, size=37):
    """Return where the first children lie on the way from the first parents to the second."""
    a = np.random.default_rng(0).normal(size=(2000, size))
    b = a + np.random.default_rng(1).choice([-2.0, 3.0], a.shape)
    c, d = operator(a, b, seed=0)
    assert_allclose(c + d, a + b, atol=1e-9)
    return (c - a) / (b - a)


def test_arithmetic_children_lie_evenly_on_one_line():
    share = shares(crossover.Arithmetic(rate=1, alpha=0.25))
    assert np.ptp(share, axis=1).max() < 1e-12
    assert stats.kstest(share[:, 0], stats.uniform(-0.25, 1.5).cdf).pvalue > 1e-3


def test_blended_genes_lie_evenly_and_apart():
    share = shares(crossover.Blend(rate=1, alpha=0.5))
    assert stats.kstest(share.ravel(), stats.uniform(-0.5, 2).cdf).pvalue > 1e-3
    assert abs(np.corrcoef(share.T) - np.eye(37)).max() < 0.1


@pytest.mark.parametrize("eta", [0, 2, 15])
def test_simulated_binary_has_the_published_spread(eta):
    share = shares(crossover.SBX(rate=1, eta=eta))
    assert (share == 0).mean() == pytest.approx(0.5, abs=0.01)
    spread = 1 - 2 * share[share != 0]
    assert (spread > 0).mean() == pytest.approx(0.5, abs=0.01)
    cdf = lambda beta: np.where(beta <= 1, beta ** (eta + 1), 2 - beta ** -(eta + 1)) / 2  # noqa: E731
    assert stats.kstest(abs(spread), cdf).pvalue > 1e-3


@pytest.mark.parametrize(
    "operator", [crossover.Arithmetic(1, 1e6), crossover.Blend(1, 3), crossover.SBX(1, 0)]
)
@pytest.mark.parametrize("scale", [1, 2e306])
def test_real_children_stay_within_each_genes_bounds(operator, scale):
    high = scale * np.arange(41.0)
    a, b = np.random.default_rng(0).uniform(-1, 1, (2, 300, 41)) * high
    children = np.concatenate(operator(a, b, Real(-high, high), seed=0))
    assert_array_equal(children.max(axis=0), high)
    assert_array_equal(children.min(axis=0), -high)


@pytest.mark.parametrize("kind", [*MIXES, crossover.OnePoint])
def test_children_are_members_of_a_mixed_space(kind):
    space = Mixed(Real(0, 9, 1), Integer(-9, 9, 1), Bits(1))
    c, d = kind(rate=1)(np.tile([1.5, -2, 0], (20_000, 1)), np.tile([2.5, 1, 1], (20_000, 1)), space, seed=0)
    space._encode(np.vstack([c, d]), "the children")
    assert_allclose((c + d).mean(axis=0), [4, -1, 1], atol=0.02)
    assert (c[:, 0] % 1 != 0).all()


def test_repaired_children_lose_their_repeats_and_gain_what_is_missing():
    a, b = np.random.default_rng(0).random((2, 200, 9)).argsort()
    raw = np.vstack(crossover.TwoPoint()(a, b, seed=0))
    expected = [list(dict.fromkeys([*child, *range(9)])) for child in raw]
    assert_array_equal(np.vstack(crossover.Repaired(crossover.TwoPoint())(a, b, seed=0)), expected)
    assert_array_equal(mutation.PermutationRepair()(raw), expected)


@pytest.mark.parametrize("kind", [*ORDERS, functools.partial(crossover.EdgeRecombination, ring=False)])
@given(size=st.integers(1, 40), seed=st.integers(0, 1000))
def test_children_of_permutations_are_permutations(kind, size, seed):
    a, b = np.random.default_rng(seed).random((2, 20, size)).argsort()
    assert (np.sort(kind(rate=1)(a, b, seed=seed)) == np.arange(size)).all()


def order_child(a, b, start, stop):
    rest = [value for value in b[stop:] + b[:stop] if value not in a[start:stop]]
    return rest[len(a) - stop :] + a[start:stop] + rest[: len(a) - stop]


def mapped_child(a, b, start, stop):
    mapping = dict(zip(a[start:stop], b[start:stop]))
    resolve = lambda value: resolve(mapping[value]) if value in mapping else value  # noqa: E731
    return [a[place] if start <= place < stop else resolve(b[place]) for place in range(len(a))]


def children_seen(operator, a, b, pairs=3000):
    c, d = operator(np.tile(a, (pairs, 1)), np.tile(b, (pairs, 1)), seed=0)
    return set(map(tuple, np.hstack([c, d]).tolist()))


@pytest.mark.parametrize(("kind", "child"), [(crossover.Order, order_child), (crossover.PMX, mapped_child)])
def test_section_crossovers_give_exactly_the_defined_children(kind, child):
    a, b = [4, 6, 1, 3, 5, 2, 0, 8, 7], [3, 1, 8, 2, 0, 7, 4, 6, 5]
    sections = itertools.combinations(range(len(a) + 1), 2)
    assert children_seen(kind(rate=1), a, b) == {(*child(a, b, *s), *child(b, a, *s)) for s in sections}


def test_uniform_order_gives_the_worked_children():
    a, b = np.array([5, 7, 2, 4, 6, 3, 1]) - 1, np.array([4, 2, 3, 1, 5, 7, 6]) - 1
    expected = np.array([[5, 3, 2, 4, 7, 6, 1], [4, 5, 3, 1, 7, 2, 6]]) - 1
    kept, child = np.empty(7, np.int64), np.empty(7, np.int64)
    kept[a] = [1, 0, 1, 1, 0, 0, 1]
    fill_in_order(a, b, child, kept, np.empty(8, np.int64))
    assert_array_equal(child, expected[0])
    assert tuple(expected.ravel()) in children_seen(crossover.UniformOrder(rate=1), a, b)


def test_edge_recombination_gives_exactly_the_worked_children():
    a, b = np.array([6, 3, 1, 5, 2, 7, 4]) - 1, np.array([3, 7, 2, 5, 6, 1, 4]) - 1
    firsts = {tuple(np.add(pair[:7], 1)) for pair in children_seen(crossover.EdgeRecombination(rate=1), a, b)}
    assert firsts == {(6, 5, 2, 7, *end) for end in [(3, 1, 4), (3, 4, 1), (4, 1, 3), (4, 3, 1)]}


def edge_children(a, b, ring):
    edges = [{*edge} for tour in (a, b) for edge in zip(tour, tour[1:] + tour[:ring])]

    def grow(child):
        left = set(a) - set(child)
        near = lambda gene: [other for other in left if {gene, other} in edges]  # noqa: E731
        urgency = {g: 0 if edges.count({child[-1], g}) == 2 else 1 + len(near(g)) for g in near(child[-1])}
        choices = [gene for gene in urgency if urgency[gene] == min(urgency.values())] or left
        return set().union(*(grow((*child, gene)) for gene in choices)) if left else {child}

    return grow((a[0],))


@pytest.mark.parametrize("ring", [True, False])
@pytest.mark.parametrize("seed", range(8))
def test_edge_recombination_follows_its_precedences(ring, seed):
    a, b = np.random.default_rng(seed).random((2, 7)).argsort().tolist()
    seen = {pair[:7] for pair in children_seen(crossover.EdgeRecombination(1, ring=ring), a, b)}
    assert seen == edge_children(a, b, ring)


def test_edge_recombination_makes_few_new_edges():
    def edges(tour):
        return set(map(frozenset, zip(tour, np.roll(tour, 1))))

    a, b = np.random.default_rng(0).random((2, 20, 200)).argsort()
    children, _ = crossover.EdgeRecombination(rate=1)(a, b, seed=0)
    assert np.mean([len(edges(c) - edges(p) - edges(q)) for c, p, q in zip(children, a, b)]) < 12


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (lambda: crossover.OnePoint(rate=1.1), ValueError, "rate must be at most 1"),
        (lambda: crossover.OnePoint(rate=None), TypeError, "rate must be a number"),
        (lambda: crossover.Uniform(swap=np.nan), ValueError, "swap must be finite"),
        (lambda: crossover.SBX(eta=-1), ValueError, "eta must be at least 0"),
        (lambda: crossover.OnePoint()([1, 2], [1]), ValueError, "same shape"),
        (lambda: crossover.NPoint(n_points=0), ValueError, "points must be at least 1"),
        (lambda: crossover.NPoint()([1, 2, 3], [4, 5, 6]), ValueError, "needs at least 4 genes"),
        (lambda: crossover.Diagonal()([1, 2, 3], [4, 5, 6]), TypeError, "takes 3 parents, got 2"),
        (lambda: bind_crossover(crossover.Diagonal(), Bits(9)), ValueError, "which only GA can give"),
        (lambda: crossover.Repaired(crossover.PMX()), TypeError, "crossover must be a OnePoint"),
        (lambda: crossover.Repaired()([0], [1], Bits(1)), ValueError, "Repaired works on Permutation"),
        (lambda: crossover.EdgeRecombination(ring=0), TypeError, "ring must be True or False"),
        (lambda: crossover.OnePoint()([], []), ValueError, "a must be a point"),
        (lambda: crossover.Blend()([0], [np.nan]), ValueError, "b must hold numbers"),
        (lambda: crossover.Blend()([0], [1], Bits(1)), ValueError, "Blend works on Real spaces, not on Bits"),
        (lambda: crossover.PMX()([0, 1], [1, 2]), ValueError, "b must hold each number from 0"),
    ],
)
def test_bad_input_is_refused(build, error, message):
    with pytest.raises(error, match=message):
        build()
