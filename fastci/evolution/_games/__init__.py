"""Games: strategies, equilibria, matches and their evolution."""
