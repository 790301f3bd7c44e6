"""Strategies for iterated games of two moves."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import as_floats, as_int, for_kernel
from fastci._core.errors import LimitError
from fastci._core.stored import storable
from fastci._core.typing import Array, Floats, Ints

LONGEST_MEMORY = 12


def as_memory(memory: object) -> int:
    """Return how many rounds a table looks back."""
    if (rounds := as_int(memory, "memory")) > LONGEST_MEMORY:
        raise LimitError(f"memory is {rounds}, above the limit of {LONGEST_MEMORY}; use a Moore machine")
    return rounds


def shifts(memory: int) -> Ints:
    """Return the transitions of a table, whose state is its history: the oldest round makes way."""
    return np.arange(4 ** (memory + 1)).reshape(-1, 2, 2) % 4**memory


def history_index(moves: Array) -> Any:
    """Read the last axis as a binary number."""
    return moves.astype(np.int64) @ (1 << np.arange(moves.shape[-1]))[::-1]


def _as_moves(moves: ArrayLike, name: str) -> Floats:
    if isinstance(moves, str):
        if unknown := set(moves) - {"C", "D"}:
            raise ValueError(f"{name} must hold only the letters C and D, got {min(unknown)!r}")
        moves = np.frombuffer(moves.encode(), np.uint8) == ord("D")
    chances = as_floats(moves, name, ndim=1)
    if ((chances < 0) | (chances > 1)).any():
        raise ValueError(f"{name} must hold chances of defecting, from 0 to 1")
    return for_kernel(chances.copy())


@storable("evolution.games.Strategy")
class Strategy:
    """A Moore machine: each state has a move, and the moves of a round lead to the next state.

    Parameters
    ----------
    moves : str or array of shape (states,)
        A letter for each state, C to cooperate or D to defect; or the chance of defecting there.
    transitions : array of shape (states, 2) or (states, 2, 2)
        The next state, by `[state, other's move]` or `[state, own move, other's move]`. C is 0 and D is 1.
    start : int
        The first state.

    Examples
    --------
    >>> grudger = Strategy("CD", [[0, 1], [1, 1]])
    >>> grudger.table(memory=1)
    array([0., 1., 0., 1.])
    """

    def __init__(self, moves: ArrayLike, transitions: ArrayLike, start: int = 0) -> None:
        self._moves = _as_moves(moves, "moves")
        states, targets = len(self._moves), as_floats(transitions, "transitions")
        if states == 0:
            raise ValueError("moves is empty; a strategy has at least one state")
        if targets.shape not in ((states, 2), (states, 2, 2)):
            raise ValueError(
                f"transitions must have the shape ({states}, 2) or ({states}, 2, 2), got {targets.shape}"
            )
        if ((targets < 0) | (targets >= states) | (targets != np.floor(targets))).any():
            raise ValueError(f"transitions must hold states, whole numbers from 0 to {states - 1}")
        self._transitions = for_kernel(np.broadcast_to(targets.reshape(states, -1, 2), (states, 2, 2)), int)
        self._start = as_int(start, "start", 0, states - 1)

    @classmethod
    def from_table(cls, table: ArrayLike, history: ArrayLike | None = None) -> Self:
        """Make a strategy that looks up its move by the last few rounds.

        Parameters
        ----------
        table : str or array of shape (4**memory,)
            Letters or chances of defecting. A history's index is its (own, other) pairs, the oldest first,
            read as a binary number.
        history : str or array of shape (2 * memory,), optional
            The moves that are taken to precede the match, in that order. By default all are C.

        Examples
        --------
        >>> suspicious_tit_for_tat = Strategy.from_table("CDCD", history="CD")
        >>> suspicious_tit_for_tat.start
        1
        """
        moves = _as_moves(table, "table")
        memory = len(moves).bit_length() // 2
        if len(moves) != 4**memory:
            raise ValueError(f"table must have 1, 4, 16, 64 or another power of 4 entries, got {len(moves)}")
        before = np.zeros(2 * memory) if history is None else _as_moves(history, "history")
        if len(before) != 2 * memory or (before % 1).any():
            raise ValueError(f"history must have {2 * memory} moves, each C or D, or 0 or 1")
        return cls(moves, shifts(as_memory(memory)), int(history_index(before)))

    @property
    def moves(self) -> Floats:
        """The chance of defecting in each state."""
        return self._moves

    @property
    def transitions(self) -> Ints:
        """The next state, by `[state, own move, other's move]`."""
        return self._transitions

    @property
    def start(self) -> int:
        """The first state."""
        return self._start

    def table(self, memory: int = 3) -> Floats:
        """Return the chance of defecting after each way that the first `memory` rounds can go.

        The order is that of `from_table`, which gives back any strategy that looks no further back.
        """
        states = np.array([self._start])
        for _ in range(as_memory(memory)):
            states = self._transitions[states].ravel()
        return self._moves[states]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Strategy) and all(
            map(np.array_equal, self._stored().values(), other._stored().values())
        )

    def __hash__(self) -> int:
        return hash((self._transitions.tobytes(), self._start))

    def __repr__(self) -> str:
        return f"<Strategy of {len(self._moves)} state{'s' * (len(self._moves) != 1)}>"

    def __reduce__(self) -> Any:
        return type(self), tuple(self._stored().values())

    def _stored(self) -> dict[str, Any]:
        return {"moves": self._moves, "transitions": self._transitions, "start": self._start}
