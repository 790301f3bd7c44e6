"""ANFIS beside anfis-toolbox: the same rules and first terms, with the same number of hybrid epochs."""

import math

import numpy as np

from benchmarks.hybrid.anfis import EPOCHS, TERMS, fit, surface
from benchmarks.peers.row import Peer, Row

RATE = 20.0  # At its default of 0.01, the step changes the error by 0.02%. No rate changes either time.


def with_anfis_toolbox(X, y):
    """Each epoch's step is called directly, which saves the pass in which `fit` measures the loss."""
    from anfis_toolbox.membership import GaussianMF
    from anfis_toolbox.model import TSKANFIS
    from anfis_toolbox.optim import HybridTrainer

    def terms(x):
        centres, step = np.linspace(x.min(), x.max(), TERMS, retstep=True)
        return [GaussianMF(centre, step / math.sqrt(8 * math.log(2))) for centre in centres]

    def run():
        model, trainer = TSKANFIS({f"x{j}": terms(x) for j, x in enumerate(X.T)}), HybridTrainer(RATE)
        return [trainer.train_step(model, X, y, None)[0] for _ in range(EPOCHS)]

    return run


def check(ours, theirs):
    """The first epoch gives the same error, and fastci's step on the terms does at least as well."""
    np.testing.assert_allclose(ours[0], theirs[0], rtol=1e-3)
    np.testing.assert_array_less(ours[-1], theirs[-1] * 1.001)


NOTE = "the step on the terms is Rprop's at a rate of 0.03, and theirs is plain descent at 20"
ROWS = (
    Row(
        "anfis",
        fit,
        (Peer("anfis-toolbox", lambda: with_anfis_toolbox(*surface(5000)), check, 60, note=NOTE),),
    ),
)
