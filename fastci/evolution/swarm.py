"""The parts of swarm methods, on plain arrays: motion, bounds, leaders and archives.

Of objectives, the smaller is better.
"""

from fastci.evolution._swarm.archives import average_rank, distance_rank, leaders, sigma, update_archive
from fastci.evolution._swarm.motion import Motion, confine, move

__all__ = ["Motion", "average_rank", "confine", "distance_rank", "leaders", "move", "sigma", "update_archive"]
