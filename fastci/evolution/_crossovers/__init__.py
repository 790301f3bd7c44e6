"""The classes that `fastci.evolution.crossover` exports."""
