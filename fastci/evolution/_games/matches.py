"""The iterated game: one match, or all against all."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import as_bool, as_float, as_floats, as_int, as_seed
from fastci._core.errors import LimitError
from fastci._core.memory import check_memory
from fastci._core.reprs import summary_of_fields
from fastci._core.stored import storable
from fastci._core.threads import run_rows
from fastci._core.typing import Array, Floats, Ints, Seed
from fastci.evolution._games.payoffs import dilemma
from fastci.evolution._games.strategy import Strategy
from fastci.evolution._kernels import games

MOST_ROUNDS = 10**7
_ROUNDS_A_CALL = 10**5  # For each pair, in as many repeats as that makes.
MOST_STATES = 2**games.PLACE_BITS // 4


@storable("evolution.games.Match")
@dataclass(frozen=True, eq=False)
class Match:
    """What `play` returns.

    Attributes
    ----------
    moves : uint8 array of shape (rounds, 2)
        0 where a player cooperated and 1 where it defected.
    scores : array of shape (2,)
        The players' total payoffs.
    """

    moves: Array
    scores: Floats

    __repr__ = summary_of_fields


@storable("evolution.games.Standings")
@dataclass(frozen=True, eq=False)
class Standings:
    """What `round_robin` returns.

    Attributes
    ----------
    scores : array of shape (players,)
        Each player's mean payoff in a match.
    ranking : array of shape (players,)
        The players from best to worst. Equal ones keep their order.
    payoffs, cooperation : arrays of shape (players, players)
        The row's mean payoff in a match against the column, and the share of its moves that were C.
    """

    scores: Floats
    ranking: Ints
    payoffs: Floats
    cooperation: Floats

    __repr__ = summary_of_fields


class Rules:
    """The checked settings of a match."""

    def __init__(self, rounds: int, payoffs: ArrayLike | None, noise: float, misreading: float) -> None:
        self.rounds = as_int(rounds, "rounds", 1)
        if self.rounds > MOST_ROUNDS:
            raise LimitError(f"rounds is {rounds}, above the limit of {MOST_ROUNDS}; play several matches")
        self.payoffs = dilemma() if payoffs is None else as_floats(payoffs, "payoffs")
        if self.payoffs.shape != (2, 2):
            raise ValueError(f"payoffs must have the shape (2, 2), got {self.payoffs.shape}")
        self.noise, self.misreading = as_float(noise, "noise", 0, 1), as_float(misreading, "misreading", 0, 1)

    def game(self, moves: Floats, transitions: Ints, starts: Ints, sizes: Ints) -> games.Game:
        """Pack players whose states lie end to end, and are numbered from 0 for each."""
        firsts = np.cumsum(sizes) - sizes
        chances = np.rint((self.noise + (1 - 2 * self.noise) * moves) * 2**32).astype(np.uint64)
        states = chances << np.uint64(games.PLACE_BITS) | 4 * np.arange(len(moves), dtype=np.uint64)
        words = states[transitions.reshape(-1, 4) + np.repeat(firsts, sizes)[:, None]].ravel()
        sure = self.misreading == 0 and not (chances % 2**32).any()
        misreading = np.uint64(round(self.misreading * 2**32))
        payoffs: Any = tuple(self.payoffs.ravel().tolist())
        return games.Game(words, states[firsts + starts], sure, self.rounds, misreading, payoffs)

    def game_of(self, players: list[Strategy]) -> games.Game:
        sizes = np.array([len(player.moves) for player in players])
        check_states(int(sizes.sum()))
        moves = np.concatenate([player.moves for player in players])
        transitions = np.concatenate([player.transitions for player in players])
        return self.game(moves, transitions, np.array([player.start for player in players]), sizes)


def check_states(states: int) -> None:
    """Refuse more states, of all players together, than can be packed."""
    if states > MOST_STATES:
        raise LimitError(f"the players have {states} states, above the limit of {MOST_STATES}; use fewer")
    check_memory(140 * states, f"playing with {states} states", "use fewer players or a shorter memory")


def meet(game: games.Game, seed: int, steps: range, opponents: int | None = None) -> tuple[Floats, Floats]:
    """Return each player's mean payoffs and shares of cooperation, against all or against some at random."""
    shape = len(game.starts), opponents or len(game.starts)
    check_memory(16 * shape[0] * shape[1], f"a table of {shape[0]} by {shape[1]} matches", "play fewer")
    payoffs, cooperation = np.zeros(shape), np.zeros(shape)
    tables, each = (payoffs.ravel(), cooperation.ravel()), max(_ROUNDS_A_CALL // game.rounds, 1)
    for first in steps[::each]:
        last = min(first + each, steps.stop)
        arguments = game, seed, (first, last), bool(opponents), *tables
        seconds = (last - first) * (5e-8 + 2e-9 * game.rounds)
        run_rows(
            "playing",
            games.add_matches,
            payoffs.size,
            *arguments,
            row_seconds=seconds,
            multiple=games.TOGETHER,
        )
    if not opponents:
        for table in tables:
            table[:: shape[0] + 1] /= 2
    payoffs /= len(steps)
    cooperation /= len(steps) * game.rounds
    return payoffs, cooperation


def _as_strategy(value: object, name: str) -> Strategy:
    if not isinstance(value, Strategy):
        raise TypeError(f"{name} must be a Strategy, such as games.tit_for_tat, got {value!r:.100}")
    return value


def play(
    a: Strategy,
    b: Strategy,
    *,
    rounds: int = 200,
    payoffs: ArrayLike | None = None,
    noise: float = 0.0,
    misreading: float = 0.0,
    seed: Seed = None,
) -> Match:
    """Play one match.

    Parameters
    ----------
    a, b : Strategy
    rounds : int
        From 1 to 10,000,000.
    payoffs : array of shape (2, 2), optional
        By `[own move, other's move]`, for any symmetric game. The default is `dilemma()`.
    noise : float
        The chance that a move comes out as its opposite. Both players see the move that was made.
    misreading : float
        The chance that a player takes the other's move for its opposite. Payoffs go by the true moves.
    seed : int, numpy.random.Generator or None

    Examples
    --------
    >>> from fastci.evolution import games
    >>> play(games.tit_for_tat, games.always_defect).scores
    array([199., 204.])
    """
    rules = Rules(rounds, payoffs, noise, misreading)
    game = rules.game_of([_as_strategy(a, "a"), _as_strategy(b, "b")])
    moves = np.empty((rules.rounds, 2), np.uint8)
    games.record(game, as_seed(seed), moves)
    counts = np.bincount(2 * moves[:, 0] + moves[:, 1], minlength=4).reshape(2, 2)
    return Match(moves, np.array([(counts * rules.payoffs).sum(), (counts.T * rules.payoffs).sum()]))


def round_robin(
    strategies: Iterable[Strategy],
    *,
    rounds: int = 200,
    repeats: int = 1,
    twins: bool = True,
    payoffs: ArrayLike | None = None,
    noise: float = 0.0,
    misreading: float = 0.0,
    seed: Seed = None,
) -> Standings:
    """Play each strategy against each.

    Parameters
    ----------
    strategies : iterable of Strategy
    repeats : int
        How many matches each pair plays.
    twins : bool
        Whether a strategy's match against itself counts towards its score, as in Axelrod's tournaments.
    rounds, payoffs, noise, misreading, seed
        As in `play`.

    Examples
    --------
    >>> from fastci.evolution import games
    >>> round_robin([games.always_defect, games.tit_for_tat, games.tit_for_two_tats]).ranking
    array([1, 2, 0])
    """
    if not isinstance(strategies, Iterable):
        raise TypeError(f"strategies must be a list of strategies, got {strategies!r:.100}")
    players = [_as_strategy(player, f"strategies[{i}]") for i, player in enumerate(strategies)]
    opponents = len(players) - (not as_bool(twins, "twins"))
    if opponents < 1:
        raise ValueError(f"strategies must hold at least {2 - twins}, got {len(players)}")
    game, repeats = Rules(rounds, payoffs, noise, misreading).game_of(players), as_int(repeats, "repeats", 1)
    table, cooperation = meet(game, as_seed(seed), range(1 if game.sure else repeats))
    scores = table.sum(axis=1, where=twins or ~np.eye(len(players), dtype=bool)) / opponents
    return Standings(scores, np.argsort(-scores, kind="stable"), table, cooperation)
