"""Matches of an iterated game between two machines.

All players' states lie in one array of words, four to a state: one for each (own, other) pair of moves. A
word stands for the state that comes next. It holds that state's place, and above it the chance of defecting
there in units of 2**-32, so a round costs each player one load.
"""

from typing import NamedTuple

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.draws import GAMMA, HALF, LOW_HALF, mix
from fastci._core.lanes import at, bitcast, convert, load, stack_array, store, zeros
from fastci._core.typing import Array, Floats, Ints, Word
from fastci.random import bits, integer, key

PLACE_BITS = 31
TOGETHER = 16  # Matches, one in each lane.
_ROOM = 3 * TOGETHER
_SHIFT, _PLACE = np.uint64(PLACE_BITS), np.uint64(2**PLACE_BITS - 1)
_TOP = np.uint64(63)  # The bit of a chance of 1.


class Game(NamedTuple):
    """The players and the rules."""

    words: Array
    starts: Array  # The word of each player's first state.
    sure: bool  # Whether nothing is left to chance.
    rounds: int
    misreading: Word  # In units of 2**-32.
    payoffs: tuple[float, float, float, float]  # For the moves CC, CD, DC and DD.


@helper
def _follow(game: Game, state: Word, own: Word, seen: Word) -> Word:
    return at(game.words, (state & _PLACE) + own + own + seen)


@helper
def _happen(stream: Word, draw: int, first: Word, second: Word) -> tuple[Word, Word]:
    """Return 1 or 0 for each of two events, given their chances."""
    word = mix(stream + np.uint64(draw + 1) * GAMMA)
    return convert((word & LOW_HALF) < first, np.uint64), convert((word >> HALF) < second, np.uint64)


@helper
def _round(game: Game, a: Word, b: Word, stream: Word, turn: int) -> tuple[Word, Word, Word, Word]:
    """Return the players' next states, and whether each has defected. Lanes give lanes."""
    first, second = first_seen, second_seen = _happen(stream, 2 * turn, a >> _SHIFT, b >> _SHIFT)
    if game.misreading:
        first_misread, second_misread = _happen(stream, 2 * turn + 1, game.misreading, game.misreading)
        first_seen, second_seen = first ^ first_misread, second ^ second_misread
    return _follow(game, a, first, second_seen), _follow(game, b, second, first_seen), first, second


@helper
def _count_sure(game: Game, a: Word, b: Word) -> tuple[int, int, int]:
    """Return how often the one defects, how often the other does, and how often both do.

    With nothing left to chance a match runs into a cycle, which Brent's method finds.
    """
    turn = ones = others = both = 0
    mark = a, b, 0, 0, 0, 0
    while turn < game.rounds:
        first, second = bitcast(a >> _TOP, np.int64), bitcast(b >> _TOP, np.int64)
        a, b = _follow(game, a, a >> _TOP, b >> _TOP), _follow(game, b, b >> _TOP, a >> _TOP)
        turn, ones, others, both = turn + 1, ones + first, others + second, both + (first & second)
        if a == mark[0] and b == mark[1]:
            laps = (game.rounds - turn) // (turn - mark[2])
            turn, ones = turn + laps * (turn - mark[2]), ones + laps * (ones - mark[3])
            others, both = others + laps * (others - mark[4]), both + laps * (both - mark[5])
        if turn > 2 * mark[2]:
            mark = a, b, turn, ones, others, both
    return ones, others, both


@helper(inline=False)
def _finish(game: Game, count: int, queue: Array, cells: Ints, payoffs: Floats, cooperation: Floats) -> None:
    """Play the queued matches, and add each side's totals to its cell if it has one.

    `queue` has lanes of first states, of second states and of keys. Those past `count` hold earlier matches.
    """
    tallies = stack_array(np.int64, _ROOM)
    if game.sure:
        for match in range(count):
            counts = _count_sure(game, queue[match], queue[TOGETHER + match])
            tallies[match], tallies[TOGETHER + match], tallies[2 * TOGETHER + match] = counts
    elif count:
        a, b = load(queue, 0, TOGETHER), load(queue, TOGETHER, TOGETHER)
        ones = others = both = zeros(np.uint64, TOGETHER)
        for turn in range(game.rounds):
            a, b, first, second = _round(game, a, b, load(queue, 2 * TOGETHER, TOGETHER), turn)
            ones, others, both = ones + first, others + second, both + (first & second)
        for place, total in enumerate((ones, others, both)):
            store(tallies, place * TOGETHER, bitcast(total, np.int64))
    reward, sucker, temptation, punishment = game.payoffs
    for place in range(2 * count):
        cell, match, side = cells[place], place >> 1, place & 1
        if cell >= 0:
            own, other = tallies[side * TOGETHER + match], tallies[(1 - side) * TOGETHER + match]
            mutual = tallies[2 * TOGETHER + match]
            payoffs[cell] += (game.rounds - own - other + mutual) * reward + (other - mutual) * sucker
            payoffs[cell] += (own - mutual) * temptation + mutual * punishment
            cooperation[cell] += game.rounds - own


@kernel
def record(game: Game, seed: int, moves: Array) -> None:
    """Write the moves of the first two players' match, a row a round."""
    a, b, stream = game.starts[0], game.starts[1], key(seed, 0, 0, 1)
    for turn in range(game.rounds):
        a, b, moves[turn, 0], moves[turn, 1] = _round(game, a, b, stream, turn)


@kernel
def add_matches(
    start: int,
    stop: int,
    game: Game,
    seed: int,
    steps: tuple[int, int],
    drawn: bool,
    payoffs: Floats,
    cooperation: Floats,
) -> None:
    """For each step, add a match to a range of cells of two flat tables, which have a row for each player.

    The opponent is drawn from the others, or else is the cell's column. Then only cells from the diagonal on
    play, and add the other's totals to their mirror images, so the diagonal gets both twins'.
    """
    players = len(game.starts)
    columns, count = len(payoffs) // players, 0
    queue, cells = stack_array(np.uint64, _ROOM), stack_array(np.int64, _ROOM)
    store(queue, 0, zeros(np.uint64, _ROOM))
    for step in range(steps[0], steps[1]):
        streams, opponents = key(seed, 0, step), key(seed, 1, step)
        i, column = divmod(start, columns)
        for cell in range(start, stop):
            if drawn or i <= column:
                j = integer(opponents, cell, players - 1) if drawn else column
                j += drawn and j >= i
                queue[count], queue[TOGETHER + count] = game.starts[i], game.starts[j]
                queue[2 * TOGETHER + count] = bits(streams, cell)
                cells[2 * count], cells[2 * count + 1] = cell, -1 if drawn else j * columns + i
                count += 1
            if count == TOGETHER:
                _finish(game, count, queue, cells, payoffs, cooperation)
                count = 0
            i, column = (i, column + 1) if column + 1 < columns else (i + 1, 0)
    _finish(game, count, queue, cells, payoffs, cooperation)
