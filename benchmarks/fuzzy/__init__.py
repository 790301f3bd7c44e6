"""Workloads of the fuzzy methods."""

from benchmarks.parts import gathered

WORKLOADS = gathered(__name__, "WORKLOADS")
