import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fastci
from fastci.evolution import tours


def length(tour, distances):
    tour = np.asarray(tour)
    return distances[tour, np.roll(tour, -1, -1)].sum(-1)


def plane(points):
    points = np.asarray(points, float)
    return np.linalg.norm(points[:, None] - points, axis=2)


def rearrangements(tour, either_way):
    """Each way to swap two neighboring stretches, with at most one of the three reversed."""
    for i, j, k in itertools.combinations(range(len(tour)), 3):
        x, y, z = tour[i:j], tour[j:k], tour[k:] + tour[:i]
        yield y + x + z
        if either_way:
            yield from (y[::-1] + x + z, y + x[::-1] + z, y + x + z[::-1])


def test_the_books_five_cities_are_stuck_under_inversion():
    distances, tour = plane([[0, 0], [1, 2], [2, 1], [3, 2], [4, 0]]), [0, 1, 2, 3, 4]
    expected = [11.7279687703, 11.7279687703, 11.8863495174, 11.8863495174, 14.0395296757]
    assert_allclose(np.sort(length(tours.inversions(tour), distances)), expected, 0, 1e-9)
    assert_allclose(length(tours.improve(tour, distances, "two_opt"), distances), 11.3005630797, 0, 1e-9)
    assert_allclose(length(tours.improve(tour, distances), distances), 10.94427191, 0, 1e-9)


@pytest.mark.parametrize("n", [1, 3, 4, 9])
def test_inversions_are_all_tours_with_two_other_edges(n):
    def edges(tour):
        return frozenset(map(frozenset, zip(tour, np.roll(tour, 1))))

    tour = np.random.default_rng(n).permutation(n)
    found = [edges(row) for row in tours.inversions(tour)]
    assert len(found) == len(set(found)) == max(n * (n - 3) // 2, 0)
    assert all(len(each - edges(tour)) == 2 for each in found)


@given(st.integers(4, 14), st.integers(0, 1000), st.sampled_from([2, 10, 1000]))
def test_no_move_shortens_an_improved_tour(n, seed, values):
    generator = np.random.default_rng(seed)
    directed = generator.integers(values, size=(n, n)) / 10  # Ties, zeros, and sums that round.
    distances, start = directed + directed.T, generator.permutation(n)
    for moves in "two_opt", "or_opt":
        tour = tours.improve(start, distances, moves)
        others = [*tours.inversions(tour), *(rearrangements([*tour], True) if moves == "or_opt" else ())]
        assert (sorted(tour), tour[0]) == ([*range(n)], start[0])
        assert length(tour, distances) <= min(length([start, *others], distances)) + 1e-9
    assert length(tours.improve(start, directed, "two_opt"), directed) <= length(start, directed) + 1e-9
    tour = tours.improve(start, directed)
    assert sorted(tour) == [*range(n)]
    assert length(tour, directed) <= min(length([start, *rearrangements([*tour], False)], directed)) + 1e-9


@pytest.mark.parametrize("spread", [0, 1e-6])
def test_clusters_that_fill_the_lists_of_neighbors_are_put_in_order(spread):
    generator, angles = np.random.default_rng(0), np.arange(8) * np.pi / 4
    towns = np.c_[np.cos(angles), np.sin(angles)][[0, 3, 6, 1, 4, 7, 2, 5]]
    distances = plane(towns.repeat(20, axis=0) + spread * generator.random((160, 2)))
    assert_allclose(length(tours.improve(range(160), distances), distances), 16 * np.sin(np.pi / 8), 1e-4)


def test_a_reversal_counts_what_the_way_back_costs():
    angles = np.arange(12) * np.pi / 6
    ring = plane(np.c_[np.cos(angles), np.sin(angles)])
    crossed = [0, 1, 2, 8, 7, 6, 5, 4, 3, 9, 10, 11]
    ring[np.arange(12), np.arange(12) - 1] += 0.01
    assert_array_equal(tours.improve(crossed, ring, "two_opt"), range(12))
    ring[5, 6] = np.inf
    assert length(tours.improve(crossed, ring, "two_opt"), ring) < np.inf


@pytest.mark.parametrize("n", [1, 2, 17, 70])
def test_nearest_neighbors_match_the_definition(n):
    generator = np.random.default_rng(n)
    distances = generator.choice([0, 1, 2, 3, 4, np.inf], (n, n))
    np.fill_diagonal(distances, np.nan)
    for start, found in enumerate(tours.nearest_neighbor(distances, range(n))):
        tour = [start]
        while len(tour) < n:
            tour.append(min((j for j in range(n) if j not in tour), key=distances[tour[-1]].__getitem__))
        assert_array_equal(found, tour)


def test_rows_are_improved_alike_on_any_threads():
    generator = np.random.default_rng(0)
    distances, starts = plane(generator.random((150, 2))), generator.random((9, 150)).argsort()
    before, expected = starts.copy(), [tours.improve(start, distances) for start in starts]
    for threads in 1, 2, 5:
        with fastci.set_options(threads=threads):
            assert_array_equal(tours.improve(starts, distances), expected)
    assert_array_equal(starts, before)
    assert max(length(expected, distances)) < 0.9 * length(tours.nearest_neighbor(distances), distances)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tours.improve([0, 1, 1], np.ones((3, 3))), "tour must hold each number"),
        (lambda: tours.improve([0, 1], np.ones((3, 3))), "tour must have"),
        (lambda: tours.improve([0, 1], np.ones((2, 2)), "3-opt"), "moves must be one of"),
        (lambda: tours.improve([0, 1], np.ones((2, 2)), n_neighbors=0), "neighbors must be at least 1"),
        (lambda: tours.nearest_neighbor(np.ones((2, 2)), 2), "start must be a city from 0 to 1"),
        (lambda: tours.inversions([[0, 1]]), "one row"),
        (lambda: tours.inversions(range(100_000)), "above the limit"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
