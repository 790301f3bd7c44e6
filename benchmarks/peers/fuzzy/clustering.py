"""Fuzzy c-means beside fuzzy-c-means and scikit-fuzzy."""

import dataclasses
import functools

import numpy as np

from benchmarks.fuzzy.clustering import TASKS
from benchmarks.peers.row import Peer, Row


def with_fuzzy_c_means(task):
    from fcmeans import FCM

    X, _ = task.data()
    model = FCM(n_clusters=task.clusters, m=task.m, max_iter=task.steps, error=1e-9, random_state=1)

    def run():
        model.fit(X)
        return model.centers

    return run


def with_scikit_fuzzy(task):
    import skfuzzy

    X, u = task.data()
    init = u.T.copy()
    return lambda: skfuzzy.cmeans(X.T, task.clusters, task.m, 0.0, task.steps, init=init)[0]


def same_centers(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-6)


def same_path(task, ours, theirs):
    """A peer's first step only reaches the centers that `FuzzyCMeans` starts from."""
    same_centers(dataclasses.replace(task, steps=task.steps - 1).prepare()(), theirs)
    X, u = task.data()
    model = task.model(X, u).set_params(init=theirs, max_iter=1)
    same_centers(ours, model.fit(X).cluster_centers_)


def peer(package, prepare, task, floor=None):
    return Peer(package, functools.partial(prepare, task), functools.partial(same_path, task), floor)


SQUARE, POWER = TASKS["cmeans"], TASKS["cmeans-power"]

ROWS = (
    Row(
        "cmeans",
        SQUARE.prepare,
        (
            peer("fuzzy-c-means", with_fuzzy_c_means, SQUARE, 4.5),
            peer("scikit-fuzzy", with_scikit_fuzzy, SQUARE),
        ),
    ),
    Row("cmeans-power", POWER.prepare, (peer("fuzzy-c-means", with_fuzzy_c_means, POWER),)),
    Row(
        "cmeans-drop-in",
        SQUARE.prepare_drop_in,
        (Peer("scikit-fuzzy", functools.partial(with_scikit_fuzzy, SQUARE), same_centers),),
    ),
)
