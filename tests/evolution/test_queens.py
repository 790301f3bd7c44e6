"""The n queens, by formula, by backtracking and by evolution."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastci
from fastci.evolution import GA, Integer, codes, crossover, minimize, mutation, problems, queens, selection


def test_the_formula_gives_the_known_boards():
    assert [queens.construct(n).tolist() for n in (4, 5, 8, 9, 14)] == [
        [1, 3, 0, 2],
        [1, 3, 0, 2, 4],
        [3, 5, 7, 1, 6, 0, 2, 4],
        [3, 5, 7, 1, 6, 0, 2, 4, 8],
        [6, 8, 10, 12, 0, 2, 4, 9, 11, 13, 1, 3, 5, 7],
    ]
    assert {problems.queens.optimum(n)[1] for n in [1, *range(4, 200)]} == {0}


def test_backtracking_finds_every_solution_in_order():
    assert [queens.count(n) for n in range(1, 13)] == [1, 0, 0, 2, 10, 4, 40, 92, 352, 724, 2680, 14200]
    boards = np.array(list(itertools.permutations(range(8))))
    assert_array_equal(list(queens.solutions(8)), boards[problems.queens(boards) == 0])
    assert queens.backtrack(8).tolist() == [0, 4, 7, 5, 2, 6, 1, 3]
    assert queens.backtrack(2) is None


def test_slices_lose_nothing(monkeypatch):
    whole = np.array(list(queens.solutions(10)))
    monkeypatch.setattr(queens, "_STEPS", 7)
    assert len(np.unique(whole, axis=0)) == queens.count(10) == 724
    assert_array_equal(list(queens.solutions(10)), whole)


def test_the_books_algorithm_solves_eight_queens():
    algorithm = GA(1000, selection.Tournament(5), crossover.OnePoint(0.5), mutation.Reset(0.1))
    assert minimize(problems.queens, Integer(0, 7, 8), algorithm, target=0, generations=100, seed=0).success
    bits = codes.BinaryCode([(0, 7)] * 8, 3).encode([4, 2, 0, 6, 1, 7, 5, 3])
    assert "".join(map(str, bits)) == "100010000110001111101011"


def test_bad_input_is_refused():
    with pytest.raises(ValueError, match="3 queens have no solution"):
        queens.construct(3)
    with pytest.raises(fastci.LimitError, match="above the limit of 64"):
        queens.solutions(65)
    with pytest.raises(ValueError, match="size must be at least 1"):
        queens.count(0)
