"""Fuzzy c-means, with each kind of fitted attribute."""

import pandas as pd

from fastci.fuzzy import FuzzyCMeans

FRAME = pd.DataFrame([[0, 0], [1, 0], [0, 1], [5, 5], [6, 5], [5, 7], [3, 2]], columns=["a", "b"])
OPTIONS = {"max_iter": 3, "random_state": 0}


def samples():
    return {
        "standard": FuzzyCMeans(2, init=[[1, 1], [4, 4]], **OPTIONS).fit(FRAME),
        "covariances": FuzzyCMeans(2, metric="gath_geva", **OPTIONS).fit(FRAME),
        "possibilistic": FuzzyCMeans(2, objective="possibilistic", **OPTIONS).fit(FRAME),
        "agglomeration": FuzzyCMeans(3, objective="agglomeration", **OPTIONS).fit(FRAME),
    }
