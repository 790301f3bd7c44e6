"""The drop-in beside scikit-fuzzy, on one program. The peer takes the first rows only."""

import warnings

import numpy as np

from benchmarks.fuzzy.dropin import on_arrays, one_by_one
from benchmarks.peers.row import Peer, Row


def check(ours, theirs):
    np.testing.assert_array_equal(ours[: len(theirs)], theirs)


def row(name, prepare, share, floor=None):
    def original():
        run = prepare(share, "skfuzzy")

        def quietly():
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                return run()

        return quietly

    return Row(name, prepare, (Peer("scikit-fuzzy", original, check, floor, share),))


ROWS = (row("skfuzzy-call", one_by_one, 0.002, 500), row("skfuzzy-arrays", on_arrays, 0.01))
