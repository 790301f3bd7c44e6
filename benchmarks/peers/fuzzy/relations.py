"""Fuzzy relations beside NumPy, scikit-fuzzy and SciPy. A slow peer takes the first rows only."""

from functools import partial

import numpy as np

from benchmarks.fuzzy.relations import PREPARE, opposed_factors, proximities, random_factors
from benchmarks.peers.row import Peer, Row

SHARE = 1 / 8


def with_numpy(factors, tnorm):
    """A row at a time, with one buffer, is its quickest way."""
    A, B = factors()

    def run():
        result, terms = np.empty((len(A), B.shape[1])), np.empty_like(B)
        for row, out in zip(A, result):
            tnorm(row[:, None], B, out=terms).max(axis=0, out=out)
        return result

    return run


def with_scikit_fuzzy(function):
    import skfuzzy

    A, B = random_factors()
    return partial(getattr(skfuzzy, function), A[: int(len(A) * SHARE)], B)


def with_scipy():
    """The max-min closure of a proximity is 1 less the cophenetic distance of single linkage."""
    from scipy.cluster.hierarchy import cophenet, linkage
    from scipy.spatial.distance import squareform

    distances = squareform(1 - proximities())
    return lambda: 1 - squareform(cophenet(linkage(distances, "single")))


def same(ours, theirs):
    np.testing.assert_allclose(ours[: len(theirs)], theirs, rtol=0, atol=1e-15)


def row(name, *peers):
    return Row(name, PREPARE[name], peers)


def numpy(factors, tnorm, floor=None):
    return Peer("numpy", partial(with_numpy, factors, tnorm), same, floor)


def scikit_fuzzy(function):
    return Peer("scikit-fuzzy", partial(with_scikit_fuzzy, function), same, share=SHARE)


ROWS = (
    row("compose", numpy(random_factors, np.minimum, 5), scikit_fuzzy("maxmin_composition")),
    row("compose-opposed", numpy(opposed_factors, np.minimum)),
    row("compose-product", numpy(random_factors, np.multiply), scikit_fuzzy("maxprod_composition")),
    row("closure", Peer("scipy", with_scipy, same)),
)
