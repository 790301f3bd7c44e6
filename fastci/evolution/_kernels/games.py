"""Matches of an iterated game between two machines.

All players' states lie in one array of words, four to a state: one for each (own, other) pair of moves. A
word stands for the state that comes next. It holds that state's place, and above it the chance of defecting
there in units of 2**-32, so a round costs each player one load.
"""

from typing import NamedTuple

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.draws import HALF, LOW_HALF
from fastci._core.lanes import at
from fastci._core.typing import Array, Floats, Word
from fastci.random import bits, integer, key

PLACE_BITS = 31
_SHIFT, _PLACE = np.uint64(PLACE_BITS), np.uint64(2**PLACE_BITS - 1)
_ONE, _TWO = np.uint64(1), np.uint64(2)


class Game(NamedTuple):
    """The players and the rules."""

    words: Array
    starts: Array  # The word of each player's first state.
    sure: Array  # Whether a player leaves nothing to chance.
    rounds: int
    misreading: Word  # In units of 2**-32.
    payoffs: tuple[float, float, float, float]  # For the moves CC, CD, DC and DD.


@helper
def _round(game: Game, a: Word, b: Word, stream: Word, turn: int, sure: bool) -> tuple[Word, Word, int, int]:
    """Return the players' next states, and whether each has defected."""
    word = np.uint64(0) if sure else bits(stream, 2 * turn)
    first, second = np.uint64((word & LOW_HALF) < (a >> _SHIFT)), np.uint64((word >> HALF) < (b >> _SHIFT))
    first_seen, second_seen = first, second
    if not sure and game.misreading:
        word = bits(stream, 2 * turn + 1)
        first_seen ^= np.uint64((word & LOW_HALF) < game.misreading)
        second_seen ^= np.uint64((word >> HALF) < game.misreading)
    a = at(game.words, (a & _PLACE) + _TWO * first + second_seen)
    b = at(game.words, (b & _PLACE) + _TWO * second + first_seen)
    return a, b, np.int64(first), np.int64(second)  # type: ignore[return-value]


@helper
def _count(game: Game, player: int, other: int, stream: Word) -> tuple[int, int, int]:
    """Return how often the one defects, how often the other does, and how often both do."""
    a, b = game.starts[player], game.starts[other]
    turn = ones = others = both = 0
    if game.sure[player] and game.sure[other]:  # The match runs into a cycle, found by Brent's method.
        mark = a, b, 0, 0, 0, 0
        while turn < game.rounds:
            a, b, first, second = _round(game, a, b, stream, turn, True)
            turn, ones, others, both = turn + 1, ones + first, others + second, both + (first & second)
            if a == mark[0] and b == mark[1]:
                laps = (game.rounds - turn) // (turn - mark[2])
                turn, ones = turn + laps * (turn - mark[2]), ones + laps * (ones - mark[3])
                others, both = others + laps * (others - mark[4]), both + laps * (both - mark[5])
            if turn > 2 * mark[2]:
                mark = a, b, turn, ones, others, both
        return ones, others, both
    for turn in range(game.rounds):
        a, b, first, second = _round(game, a, b, stream, turn, False)
        ones, others, both = ones + first, others + second, both + (first & second)
    return ones, others, both


@helper
def _payoff(game: Game, own: int, other: int, both: int) -> float:
    reward, sucker, temptation, punishment = game.payoffs
    neither = game.rounds - own - other + both
    return neither * reward + (other - both) * sucker + (own - both) * temptation + both * punishment


@kernel
def record(game: Game, seed: int, moves: Array) -> None:
    """Write the moves of the first two players' match, a row a round."""
    a, b, stream = game.starts[0], game.starts[1], key(seed, 0, 0, 1)
    for turn in range(game.rounds):
        a, b, moves[turn, 0], moves[turn, 1] = _round(game, a, b, stream, turn, False)


@kernel
def add_all_pairs(
    start: int, stop: int, game: Game, seed: int, step: int, payoffs: Floats, cooperation: Floats
) -> None:
    """Add a match to cells (i, j) and (j, i) of both tables, for the cells in the range that have i <= j."""
    players = len(payoffs)
    i, j = divmod(start, players)
    for cell in range(start, stop):
        if i <= j:
            own, other, both = _count(game, i, j, key(seed, 0, step, cell))
            share = 0.5 if i == j else 1.0
            payoffs[i, j] += share * _payoff(game, own, other, both)
            payoffs[j, i] += share * _payoff(game, other, own, both)
            cooperation[i, j] += share * (game.rounds - own)
            cooperation[j, i] += share * (game.rounds - other)
        i, j = (i, j + 1) if j + 1 < players else (i + 1, 0)


@kernel
def add_random_pairs(
    start: int, stop: int, game: Game, seed: int, step: int, payoffs: Floats, cooperation: Floats
) -> None:
    """Add to each cell of the range a match of its row's player against one of the others."""
    for cell in range(start, stop):
        i, column = divmod(cell, payoffs.shape[1])
        j = integer(key(seed, 1, step), cell, len(payoffs) - 1)
        own, other, both = _count(game, i, j + (j >= i), key(seed, 0, step, cell))
        payoffs[i, column] += _payoff(game, own, other, both)
        cooperation[i, column] += game.rounds - own
