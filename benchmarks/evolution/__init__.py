"""Workloads of the evolutionary and swarm methods."""

from benchmarks.parts import gathered

WORKLOADS = gathered(__name__, "WORKLOADS")
