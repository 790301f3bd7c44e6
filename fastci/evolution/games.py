"""The prisoner's dilemma and other games: equilibria, iterated matches, and strategies that evolve.

A move is C, to cooperate, or D, to defect; as numbers they are 0 and 1. These strategies are ready to play:

`always_cooperate`, `always_defect`, `coin_toss`
    Pay no heed to the other.
`alternate_from_cooperate`, `alternate_from_defect`
    Change their move in every round.
`tit_for_tat`, `suspicious_tit_for_tat`
    Copy the other's last move. The first opens with C and the second with D.
`tit_for_two_tats`
    Defects only if the other's last two moves were D.
`generous_tit_for_tat`
    Is tit for tat, but forgives one D in three.
`grim_trigger`
    Cooperates until the other defects, and never again.
`win_stay_lose_shift`
    Opens with C, and changes its move whenever the other defects.

>>> play(tit_for_two_tats, alternate_from_defect).scores
array([300., 800.])
"""

from fastci.evolution._games.coevolution import Coevolution, evolve
from fastci.evolution._games.matches import Match, Standings, play, round_robin
from fastci.evolution._games.payoffs import dilemma, equilibria
from fastci.evolution._games.strategy import Strategy

__all__ = [
    "Coevolution",
    "Match",
    "Standings",
    "Strategy",
    "alternate_from_cooperate",
    "alternate_from_defect",
    "always_cooperate",
    "always_defect",
    "coin_toss",
    "dilemma",
    "equilibria",
    "evolve",
    "generous_tit_for_tat",
    "grim_trigger",
    "play",
    "round_robin",
    "suspicious_tit_for_tat",
    "tit_for_tat",
    "tit_for_two_tats",
    "win_stay_lose_shift",
]

always_cooperate = Strategy.from_table("C")
always_defect = Strategy.from_table("D")
coin_toss = Strategy.from_table([0.5])
alternate_from_cooperate = Strategy("CD", [[1, 1], [0, 0]])
alternate_from_defect = Strategy("DC", [[1, 1], [0, 0]])
tit_for_tat = Strategy("CD", [[0, 1], [0, 1]])
suspicious_tit_for_tat = Strategy("CD", [[0, 1], [0, 1]], start=1)
tit_for_two_tats = Strategy("CCD", [[0, 1], [0, 2], [0, 2]])
generous_tit_for_tat = Strategy([0, 2 / 3], [[0, 1], [0, 1]])
grim_trigger = Strategy("CD", [[0, 1], [1, 1]])
win_stay_lose_shift = Strategy.from_table("CDDC")
