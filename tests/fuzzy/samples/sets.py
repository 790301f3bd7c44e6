"""Sets that are combined from others."""

from fastci.fuzzy import Gaussian, Triangle, Weber, sets


def samples():
    parts = sets.hedge(Triangle(0, 1, 2), "not very"), Gaussian(1, 2)
    return {"combined set": sets.intersection(*parts, tnorm=Weber(2))}
