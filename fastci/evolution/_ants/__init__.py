"""Ant colonies: one pheromone update, and the ants that build tours, paths and sets of edges."""
