"""Evolution: ant colonies on tours and on graphs, and the tools for tours."""

import tempfile

import numpy as np

from fastci.evolution import ant_colony, ants, tours


def exercise() -> None:
    distances = np.ones((5, 5))
    ant_colony(distances, generations=2, n_candidates=2)
    with tempfile.TemporaryDirectory() as folder:
        for generations in 1, 2:
            ant_colony(
                distances, generations=generations, method="sequential", checkpoint=f"{folder}/run.npz"
            )
    tours.improve(tours.nearest_neighbor(distances), distances, n_neighbors=2)
    ants.shortest_path(distances, 0, 1, generations=2)
    ants.construct(lambda chosen: [0, 1], len, 2, generations=2)
    ants.remove_cycles([0, 1, 0])
