"""The work that each hot loop must do."""

from benchmarks.parts import gathered

LIMITS = gathered(__name__, "LIMITS")
