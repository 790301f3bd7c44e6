"""Genetic programming: trees, the machine that evaluates them, and their evolution."""
