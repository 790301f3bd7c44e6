"""Controllers in their loops: plants, simulation, local linear models, and checks of a rule base."""

from fastci.fuzzy._control.models import local_models
from fastci.fuzzy._control.plant import Plant
from fastci.fuzzy._control.review import conflicts, gaps
from fastci.fuzzy._control.simulation import Simulation, simulate

__all__ = ["Plant", "Simulation", "conflicts", "gaps", "local_models", "simulate"]
