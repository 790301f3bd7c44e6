"""Hill climbing beside PyBNesian and pyAgrum, on cases drawn from a published network."""

import functools

import numpy as np

from benchmarks.bayes.search import CASES, prepare_learn
from benchmarks.peers.bayes.tree import ALARM, published
from benchmarks.peers.row import Peer, Row

SAMPLES = 30


def with_pybnesian(cases):
    import pybnesian

    cases = cases.apply(lambda column: column.cat.rename_categories(column.cat.categories.astype(object)))
    return lambda: pybnesian.hc(
        cases, bn_type=pybnesian.DiscreteBNType(), score="bic", operators=["arcs"]
    ).arcs()


def with_pyagrum(cases):
    import pyagrum

    learner = pyagrum.BNLearner(cases)
    learner.setNumberOfThreads(1)
    learner.useGreedyHillClimbing().useScoreBIC().useNoPrior()
    return lambda: [tuple(map(learner.nameFromId, arc)) for arc in learner.learnDAG().arcs()]


def peer(package, setup, **options):
    """Ties send climbers to different peaks, so the mean scores on many samples are compared."""

    def gain(seed):
        from fastci.bayes import learn, score

        cases = published(ALARM).sample(CASES, seed=seed)
        arcs = setup(cases)()
        theirs = {name: [parent for parent, child in arcs if child == name] for name in cases}
        return score(learn(cases), cases) - score(theirs, cases)

    def check(ours, theirs):
        mean = np.mean([gain(seed) for seed in range(SAMPLES)])
        assert mean >= 0, f"the mean BIC is lower by {-mean:.0f}"

    return Peer(package, lambda: setup(published(ALARM).sample(CASES, seed=0)), check, **options)


ROWS = (
    Row(
        "hill-climb",
        functools.partial(
            prepare_learn, functools.partial(published, ALARM), method="hill_climb", score="bic"
        ),
        (
            peer("pybnesian", with_pybnesian, floor=25, note="fits no tables"),
            peer("pyagrum", with_pyagrum, note="fits no tables, and reads the cases beforehand"),
        ),
    ),
)
