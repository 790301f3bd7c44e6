"""The functions of `fastci.evolution.pareto`, and what the algorithms for several objectives share."""
