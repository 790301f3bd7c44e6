"""Ant System beside colonyx, on TSPLIB's pcb442; and how near MAX-MIN comes to its optimum."""

import statistics

from benchmarks.evolution.ants import ANT_SYSTEM, ANTS, EVAPORATION, GENERATIONS, prepare_colony
from benchmarks.peers.row import Peer, Row, corpus_file

OPTIMUM, SEEDS, SLOW_GENERATIONS = 50778, range(5), 10


def pcb442():
    from fastci.evolution import problems

    path = corpus_file("evolution/pcb442.tsp", "http://comopt.ifi.uni-heidelberg.de/software/TSPLIB95/")
    return problems.read_tsplib(path).distances


def prepare():
    return prepare_colony(distances=pcb442(), **ANT_SYSTEM)


def with_colonyx():
    import colonyx

    distances = pcb442().tolist()

    def run(seed=0):
        settings = {"alpha": 1.0, "beta": 2.0, "rho": EVAPORATION, "use_two_opt": False}
        colony = colonyx.AntColony(ANTS, SLOW_GENERATIONS, random_state=seed, **settings)
        colony.fit(distances)
        return abs(colony.score())

    return run


def check_quality(ours, theirs):
    """Tours are as short as the peer's after as many generations, and MAX-MIN's within 2% of the optimum."""
    our_run, their_run, max_min = prepare(), with_colonyx(), prepare_colony(distances=pcb442())
    our_length = statistics.median(our_run(seed).history.best[SLOW_GENERATIONS - 1] for seed in SEEDS)
    their_length = statistics.median(their_run(seed) for seed in SEEDS)
    assert our_length <= 1.05 * their_length, (our_length, their_length)
    lengths = [max_min(seed).fun for seed in SEEDS]
    assert max(lengths) <= 1.02 * OPTIMUM, lengths


_NOTE = "the C program ACOTSP is 5 times as fast as colonyx"
_COLONYX = Peer("colonyx", with_colonyx, check_quality, 15, SLOW_GENERATIONS / GENERATIONS, _NOTE)
ROWS = (Row("ants", prepare, (_COLONYX,)),)
