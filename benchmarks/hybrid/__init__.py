"""Workloads of the hybrid methods."""

from benchmarks.parts import gathered

WORKLOADS = gathered(__name__, "WORKLOADS")
