"""Genetic programming: expression trees, their fitness on cases, and their evolution."""

from fastci.evolution._gp.algorithm import GP
from fastci.evolution._gp.cases import Cases, multiplexer
from fastci.evolution._gp.evolve import evolve
from fastci.evolution._gp.language import Language
from fastci.evolution._gp.tree import Forest, Tree

__all__ = ["GP", "Cases", "Forest", "Language", "Tree", "evolve", "multiplexer"]
