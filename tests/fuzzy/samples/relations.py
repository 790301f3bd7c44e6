"""Scalings, random sets and measures."""

from fastci.fuzzy import possibility, similarity


def samples():
    return {
        "scaling": similarity.Scaling([15, 19], [0, 0.25, 1.5], (10, 30)),
        "random set": possibility.RandomSet([{"en"}, {"en", "de"}, {"fr"}], [1, 2, 4]),
        "sugeno measure": possibility.SugenoMeasure([0.2, 0.3, 0.1], ["a", "b", "c"]),
    }
