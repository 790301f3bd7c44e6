"""Reading an FLL file beside pyfuzzylite."""

import numpy as np

from benchmarks.fuzzy.files import Saved, reading
from benchmarks.peers.row import Peer, Row


def with_pyfuzzylite():
    import fuzzylite

    saved = Saved("fll")
    return lambda: len(fuzzylite.FllImporter().from_file(saved.path).rule_blocks[0].rules)


ROWS = (Row("read-fll", reading("fll"), (Peer("pyfuzzylite", with_pyfuzzylite, np.testing.assert_equal),)),)
