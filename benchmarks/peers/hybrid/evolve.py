"""Evolved systems beside ferrifuzz, and evolved networks beside `cma` on a batched NumPy forward pass."""

import numpy as np

from benchmarks.fuzzy.inference import Controller
from benchmarks.hybrid import evolve
from benchmarks.peers.fuzzy.inference import ferrifuzz_system
from benchmarks.peers.row import Peer, Row

SCORED, SEEDS = 20, 11


def with_ferrifuzz():
    """It has no search, so it only builds and scores some of the last generation."""

    def controller(conclusions):
        class Candidate(Controller):
            def table(self):
                return [(cell, int(term)) for (cell, _), term in zip(super().table(), conclusions)]

        return Candidate(**vars(evolve.CONTROLLER))

    X, y = evolve.surface()
    columns = {f"x{j}": column.copy() for j, column in enumerate(X.T)}
    candidates = [controller(x) for x in evolve.rules()().population[:SCORED]]
    return lambda: [
        np.mean((ferrifuzz_system(each).compute_batch(columns)["y"] - y) ** 2) for each in candidates
    ]


def same_scores(ours, theirs):
    np.testing.assert_allclose(ours.fitness[:SCORED], theirs, rtol=0.05)  # The two grids differ.


def with_cma(seed=0):
    import cma

    X, y = evolve.surface()
    inputs, split = np.vstack([np.ones(len(X)), X.T]), 3 * evolve.HIDDEN

    sigma = np.repeat([3, 1 + evolve.HIDDEN], [split, 1 + evolve.HIDDEN]) ** -0.5
    options = {"seed": 1 + seed, "verbose": -9, "CMA_stds": sigma}

    def run():
        search = cma.CMAEvolutionStrategy(np.zeros(len(sigma)), 1, options)
        for _ in range(evolve.NETWORK_GENERATIONS):
            genes = np.array(asked := search.ask())
            hidden = np.tanh(genes[:, :split].reshape(-1, 3) @ inputs).reshape(len(genes), evolve.HIDDEN, -1)
            outputs = genes[:, split, None] + (genes[:, None, split + 1 :] @ hidden)[:, 0]
            search.tell(asked, np.mean((outputs - y) ** 2, axis=1).tolist())
        return search.result.fbest

    return run


def as_good(ours, theirs):
    """Single runs differ severalfold, so medians are compared."""
    ours = np.median([ours.fun, *(evolve.network(seed=seed)().fun for seed in range(1, SEEDS))])
    theirs = np.median([theirs, *(with_cma(seed)() for seed in range(1, SEEDS))])
    if not ours < 1.5 * theirs:
        raise AssertionError(f"the median error is {ours}, and the peer's {theirs}")


_SHARE = SCORED / (1 + (evolve.POPULATION - 1) * evolve.GENERATIONS)
ROWS = (
    Row(
        "evolve-rules",
        evolve.rules,
        (Peer("ferrifuzz", with_ferrifuzz, same_scores, share=_SHARE, note="scoring alone, with no search"),),
    ),
    Row("evolve-network", evolve.network, (Peer("cma", with_cma, as_good),)),
)
