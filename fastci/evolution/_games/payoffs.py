"""Payoff matrices, and their equilibria."""

import itertools

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import as_float, as_matrix
from fastci._core.errors import LimitError
from fastci._core.typing import Floats, Ints

MOST_MOVES = 18  # Of both players together.
_TIE = 1e-9  # As a share of the payoffs' range.


def dilemma(*, reward: float = 3, sucker: float = 0, temptation: float = 5, punishment: float = 1) -> Floats:
    """Return the payoffs of a prisoner's dilemma by `[own move, other's move]`, where 0 cooperates.

    The defaults are Axelrod's. Other values must keep temptation > reward > punishment > sucker, and taking
    turns at exploiting each other must pay less than cooperating.

    Examples
    --------
    >>> dilemma()
    array([[3., 0.],
           [5., 1.]])
    """
    reward, sucker = as_float(reward, "reward"), as_float(sucker, "sucker")
    temptation, punishment = as_float(temptation, "temptation"), as_float(punishment, "punishment")
    if not temptation > reward > punishment > sucker:
        raise ValueError(
            "a dilemma needs temptation > reward > punishment > sucker, "
            f"got {temptation:g}, {reward:g}, {punishment:g} and {sucker:g}"
        )
    if not reward > temptation / 2 + sucker / 2:
        raise ValueError(f"reward must be above the mean of temptation and sucker, got {reward:g}")
    return np.array([[reward, sucker], [temptation, punishment]])


def equilibria(payoffs: ArrayLike, other: ArrayLike | None = None) -> list[tuple[Floats, Floats]]:
    """Return the Nash equilibria of a game of two players, pure and mixed.

    Parameters
    ----------
    payoffs : array of shape (m, n)
        What the first player gets, by `[first's move, second's move]`. m + n is at most 18.
    other : array of shape (m, n), optional
        What the second gets, indexed likewise. By default the game is symmetric, and this is `payoffs.T`.

    Returns
    -------
    list of (array of shape (m,), array of shape (n,))
        The chances of each player's moves. Where ties make whole sets of equilibria, these are their corners.

    Examples
    --------
    >>> equilibria(dilemma())
    [(array([0., 1.]), array([0., 1.]))]
    """
    first = as_matrix(payoffs, "payoffs")
    m, n = first.shape
    if other is None and m != n:
        raise ValueError(f"payoffs must be square unless other is given, got shape {first.shape}")
    second = first.T if other is None else as_matrix(other, "other")
    if second.shape != first.shape:
        raise ValueError(f"other must have the shape of payoffs, {first.shape}, got {second.shape}")
    if m + n > MOST_MOVES:
        raise LimitError(
            f"the players have {m + n} moves, above the limit of {MOST_MOVES}; leave out dominated ones"
        )
    (rows, unused_rows, best_columns), (columns, unused_columns, best_rows) = map(_corners, (second.T, first))
    return [
        (rows[i], columns[j])
        for i in range(len(rows))
        for j in np.flatnonzero(
            (unused_rows[i] | best_rows == 2**m - 1) & (unused_columns | best_columns[i] == 2**n - 1)
        )
    ]


def _corners(replies: Floats) -> tuple[Floats, Ints, Ints]:
    """Return the corners of a player's best-response polytope, given the other's payoffs by [reply, move].

    With them come, as sets of bits, the moves that each leaves unused and the best replies to it.
    """
    count, moves = replies.shape
    above = replies / 2 - replies.min() / 2
    sides = np.vstack([-np.eye(moves), 1 + above / (above.max() or 1)])
    limits = np.repeat([0.0, 1.0], [moves, count])
    tight = np.array(list(itertools.combinations(range(len(sides)), moves))[1:])  # The first is the origin.
    tight = tight[np.linalg.det(sides[tight]) != 0]
    points = np.linalg.solve(sides[tight], limits[tight, None])[..., 0]
    slack = limits - points @ sides.T
    inside = (slack > -_TIE).all(axis=1)
    labels, places = np.unique((slack[inside] < _TIE) @ (1 << np.arange(len(sides))), return_index=True)
    points = points[inside][places]
    points[points < _TIE] = 0
    return points / points.sum(axis=1, keepdims=True), labels % 2**moves, labels >> moves
