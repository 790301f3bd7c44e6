"""Scores and searches for a structure, with and without missing cells."""

from fastci.bayes import learn, score


def exercise() -> None:
    cases = [[0, 0], [1, 1], [1, 0]]
    score(learn(cases), cases)
    learn(cases, "exhaustive")
    learn([*cases, [-1, 1]], n_rounds=2, seed=0)
