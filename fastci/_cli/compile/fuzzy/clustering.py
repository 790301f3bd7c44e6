"""Fuzzy clustering: each objective and metric, and the drop-in's step."""

from typing import get_args

import numpy as np

from fastci.compat.skfuzzy.cluster import cmeans
from fastci.fuzzy import FuzzyCMeans
from fastci.fuzzy._clustering.settings import Metric, Objective


def exercise() -> None:
    X = np.random.default_rng(0).normal(size=(20, 2))
    for objective in get_args(Objective):
        FuzzyCMeans(2, 1.5, objective=objective, gamma=1, max_iter=1, random_state=0).fit(X)
    for metric in get_args(Metric):
        model = FuzzyCMeans(2, metric=metric, max_iter=1, random_state=0).fit(X)
        model.transform(X)
        model.validity(X)
    cmeans(X.T, 2, 2, 0, 1, seed=np.random.RandomState(0))
