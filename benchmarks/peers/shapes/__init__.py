"""Rows far from the main table's shapes, where a kernel that is tuned for those could fall behind."""

from benchmarks.parts import gathered

LEVEL = 0.9  # The floor of these rows. A loss beyond it has no floor, and the docs must name it.

ROWS = gathered(__name__, "ROWS")
