"""Counts by bits, by keys and by sorting, against NumPy's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fastci.bayes._learning.cells import select
from fastci.bayes._learning.counting import cases_of, count, new_cells
from fastci.bayes._learning.crossing import cross, cross_many
from fastci.bayes._learning.data import as_data

SIZES = [1, 2, 3, 4, 7, 64, 65, 300, 40]


def random_data(rows, gaps, weighted):
    rng = np.random.default_rng(rows)
    cells = rng.integers(-gaps, SIZES, (rows, len(SIZES)))
    weights = rng.random(rows) * (np.arange(rows) % 5 != 1) if weighted else None
    return as_data(cells, {f"v{i}": range(size) for i, size in enumerate(SIZES)}, weights)


def plain_counts(data, scope):
    table, kept = np.zeros(data.sizes[scope]), (data.codes[scope] >= 0).all(axis=0)
    np.add.at(table, tuple(data.codes[scope][:, kept]), 1 if data.weights is None else data.weights[kept])
    return table


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("gaps", [0, 1])
@pytest.mark.parametrize("rows", [1, 64, 513, 3000])
def test_tables_match_plain_counting(rows, gaps, weighted):
    data = random_data(rows, gaps, weighted)
    scopes = [[0], [2], [3, 1], [1, 2, 3, 4], [5, 4], [5, 4, 3], [7], [6, 2], [7, 8, 4], [4, 0, 6, 7]]
    for scope, table in zip(scopes, count(data, [[f"v{i}" for i in scope] for scope in scopes])):
        assert_allclose(table, plain_counts(data, scope), rtol=1e-12)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("gaps", [0, 1])
def test_cells_are_grouped_and_crossed(gaps, weighted):
    data = random_data(1500, gaps, weighted)
    cases = cases_of(data)
    cells = new_cells(cases)
    for scope in ([2], [3, 2], [4, 3], [6, 3], [7, 8, 4]):
        groups, dense = select(cases, np.array(scope), cells), plain_counts(data, scope)
        places = np.flatnonzero(dense)
        firsts = np.unique(places // dense.shape[-1], return_index=True)[1]
        assert cells.starts[: groups + 1].tolist() == [*firsts, len(places)]
        for other in (0, 1, 5) if len(scope) < 3 else (1,):
            assert cross(cases, other, cells)
            expected = plain_counts(data, [*scope, other]).reshape(dense.size, -1)[places]
            assert_allclose(cells.table[: expected.size], expected.ravel(), rtol=1e-12)
    assert not cross(cases, 7, cells)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("gaps", [0, 1])
@pytest.mark.parametrize("scope", [[1], [3, 2], [7]], ids=str)
def test_many_variables_share_a_pass(scope, gaps, weighted):
    data = random_data(140_000, gaps, weighted)
    cases, others, passes = cases_of(data), np.array([2, 0, 1, 4, 3, 6, 5, 8, 1, 2]), 0
    cells = new_cells(cases)
    count = cells.starts[select(cases, np.array(scope), cells)]
    while len(others):
        taken = cross_many(cases, others, cells)
        expected = np.concatenate([plain_counts(data, [*scope, other]).ravel() for other in others[:taken]])
        assert len(expected) == count * data.sizes[others[:taken]].sum()
        assert_allclose(cells.table[: len(expected)], expected, rtol=1e-11)
        others, passes = others[taken:], passes + 1
    assert passes < 10


def test_a_tile_of_equal_cases_does_not_overflow():
    cases = cases_of(as_data(np.zeros((140_000, 1), int), {"x": [0, 1]}))
    select(cases, np.array([0]), cells := new_cells(cases))
    assert cross(cases, 0, cells)
    assert cells.table[:2].tolist() == [140_000, 0]
