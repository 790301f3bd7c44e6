from fastci.evolution import ant_colony
from fastci.evolution._instance import Instance


def samples() -> dict:
    located = Instance("three", "EUC_2D", [[0, 0], [3, 4], [0, 4]], comment="a triangle")
    return {
        "instances": [located, Instance("two", "EXPLICIT", weights=[[0, 1], [2, 0]])],
        "colony": ant_colony(located, ants=2, generations=2, local_search=None, seed=0),
    }
