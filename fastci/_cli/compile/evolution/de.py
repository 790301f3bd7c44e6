"""Differential evolution, and the drop-in for SciPy's."""

from scipy.optimize import Bounds

from fastci.compat.scipy import differential_evolution
from fastci.evolution import DE, Integer, Real, minimize, problems


def exercise() -> None:
    for space in Real(0, 1, 4), Integer(0, 9, 4):
        for strategy in "rand1bin", "shade":
            minimize(problems.sphere, space, DE(8, strategy=strategy), generations=3)
    differential_evolution(problems.sphere, [(0, 1)] * 2, maxiter=3, polish=False, constraints=Bounds(0, 1))
