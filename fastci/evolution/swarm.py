"""The parts of swarm methods, on plain arrays: motion, bounds, leaders and archives."""

from fastci.evolution._swarm.motion import Motion, confine, move

__all__ = ["Motion", "confine", "move"]
