"""Jang's hybrid method in anfis-toolbox and in NumPy: the same rules, first terms, ridge and epochs."""

import math

import numpy as np

from benchmarks.hybrid.anfis import EPOCHS, RATE, RIDGE, TERMS, fit, surface
from benchmarks.peers.row import Peer, Row

# The best of 20 to 1000 for the second epoch's error. No rate changes the time. Its step on a Gaussian's mean
# goes uphill (the derivative has the wrong sign in 0.2.2), so no rate gives it fastci's terms.
_TOOLBOX_RATE = 250.0


def _first_terms(x):
    centers, step = np.linspace(x.min(), x.max(), TERMS, retstep=True)
    return centers, step / math.sqrt(8 * math.log(2))


def with_anfis_toolbox(X, y):
    """Each epoch's step is called directly, which saves the pass in which `fit` measures the loss."""
    from anfis_toolbox.membership import GaussianMF
    from anfis_toolbox.model import TSKANFIS
    from anfis_toolbox.optim import HybridTrainer

    def terms(x):
        centers, sigma = _first_terms(x)
        return [GaussianMF(center, sigma) for center in centers]

    def run():
        model = TSKANFIS({f"x{j}": terms(x) for j, x in enumerate(X.T)})
        trainer = HybridTrainer(_TOOLBOX_RATE)
        return [trainer.train_step(model, X, y, None)[0] for _ in range(EPOCHS)]

    return run


def with_numpy(X, y):
    """The same steps as fastci's, on the same scales. Rows run along the last axis."""
    from scipy import linalg

    def run():
        x = np.ascontiguousarray((2 * X - X.min(axis=0) - X.max(axis=0)).T) / np.ptp(X, axis=0)[:, None]
        wanted, rest, losses = (y - y.mean()) / y.std(), np.vstack([np.ones(len(y)), x]), []
        centers, sigmas = (np.full((len(x), TERMS), value)[..., None] for value in _first_terms(x))
        members = (np.indices([TERMS] * len(x)).reshape(len(x), 1, -1) == np.arange(TERMS)[:, None]) * 1.0
        for _ in range(EPOCHS):
            z, strengths = (x[:, None] - centers) / sigmas, rest[:1]
            for degrees in np.exp(-0.5 * z * z):
                strengths = (strengths[:, None] * (degrees / degrees.sum(axis=0))).reshape(-1, len(y))
            A = (strengths[:, None] * rest).reshape(-1, len(y))
            factor = linalg.cho_factor(A @ A.T + RIDGE * np.eye(len(A)), check_finite=False)
            functions = linalg.cho_solve(factor, A @ wanted).reshape(len(strengths), -1) @ rest
            answers = np.einsum("rn,rn->n", strengths, functions)
            losses.append(np.square(answers - wanted).mean() * y.var())
            pulls = members @ (strengths * (functions - answers)) * (2 * RATE * (answers - wanted)) * z
            centers -= pulls.mean(axis=2, keepdims=True) / sigmas
            sigmas *= np.exp(-(pulls * z).mean(axis=2, keepdims=True))
        return losses

    return run


def _at_least_as_good(ours, theirs):
    np.testing.assert_allclose(ours[0], theirs[0], rtol=1e-3)
    np.testing.assert_array_less(ours[-1], theirs[-1])


def _same(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=1e-6)


_NOTE = "each steps at its own best rate; the second epoch's error is 7.6e-6 in fastci and 1.0e-4 there"
_PEERS = (
    Peer("anfis-toolbox", lambda: with_anfis_toolbox(*surface(5000)), _at_least_as_good, 60, note=_NOTE),
    Peer("numpy", lambda: with_numpy(*surface(5000)), _same),
)
ROWS = (Row("anfis", fit, _PEERS),)
