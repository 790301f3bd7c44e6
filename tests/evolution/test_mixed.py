"""Spaces with real and whole genes, and the plain genetic algorithm under the loop's contract."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastci
from fastci.evolution import GA, Bits, Integer, Mixed, Permutation, Real, Search, minimize
from fastci.evolution._kernels.genes import round_whole
from tests.evolution.contract import Case, Contract

SPACE = Mixed(Real(-2, [2, 3]), Integer(-1, 4, 2), Bits(2))


class TestGA(Contract):
    cases = (
        *(Case(GA(7), space) for space in (Real(-5, 5, 4), Integer(0, 9, 4), Bits(70), Permutation(6))),
        Case(GA(6, elite=0), SPACE),
    )


def test_parts_lie_end_to_end(tmp_path):
    nested = Mixed(Bits(1), SPACE)
    assert (nested.low, nested.high) == ((0, -2, -2, -1, -1, 0, 0), (1, 2, 3, 4, 4, 1, 1))
    assert nested.whole == (True, False, False, True, True, True, True)
    fastci.save(nested, tmp_path / "space")
    assert fastci.load(tmp_path / "space") == eval(repr(nested)) == nested != SPACE


def test_the_start_population_gives_each_whole_number_its_share():
    X = Search(SPACE, GA(30_000), seed=0).ask()
    assert_allclose(np.bincount(X[:, 2].astype(int) + 1) / len(X), np.full(6, 1 / 6), atol=0.01)
    assert_allclose(X.mean(axis=0), [0, 0.5, 1.5, 1.5, 0.5, 0.5], atol=0.03)


def test_rounding_keeps_the_mean():
    X = np.tile([0.3, 0.3, -0.25, 4, 0.1, 0], (40_000, 1))
    round_whole(X.view(np.uint64), SPACE._genome(), np.uint64(0))
    assert_array_equal(X[:, 2:], X[:, 2:].round())
    assert_allclose(X.mean(axis=0), [0.3, 0.3, -0.25, 4, 0.1, 0], atol=0.01)


def test_the_optimum_of_a_mixed_problem_is_found():
    result = minimize(lambda X: ((X - 0.7) ** 2).sum(axis=1), SPACE, vectorized=True, generations=99, seed=0)
    assert_allclose(result.x, [0.7, 0.7, 1, 1, 1, 1], atol=0.01)


def test_fractions_are_refused_from_users():
    with pytest.raises(ValueError, match=r"x0 must hold .* whole ones .* got 0.5 at \[2\]"):
        minimize(np.sum, SPACE, x0=[0.5, 0.5, 0.5, 0, 0, 0])
    with pytest.raises(ValueError, match="mutation returned a point outside the space"):
        minimize(np.sum, SPACE, GA(mutation=fastci.jit(lambda x, key: x * 0.5)), seed=0)


@pytest.mark.parametrize("parts", [(), (Permutation(3),), ([(0, 1)],)])
def test_other_parts_are_refused(parts):
    with pytest.raises(TypeError, match="Mixed takes one or more of Real, Integer and Bits"):
        Mixed(*parts)
