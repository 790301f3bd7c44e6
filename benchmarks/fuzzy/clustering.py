"""Fuzzy c-means and its variants, on blobs of unit variance."""

from dataclasses import dataclass, field

import numpy as np

from benchmarks.workload import Workload


@dataclass(frozen=True)
class Task:
    """Steps from the centers of a random partition."""

    rows: int = 100_000
    steps: int = 30
    m: float = 2.0
    options: dict = field(default_factory=dict)
    features: int = 8
    clusters: int = 10

    def data(self, scale=1.0):
        """Return the samples and the partition, which is the one that fuzzy-c-means draws from the seed 1."""
        generator, rows = np.random.default_rng(0), int(self.rows * scale)
        centers = generator.uniform(-10, 10, (self.clusters, self.features))
        X = centers[generator.integers(self.clusters, size=rows)] + generator.normal(
            size=(rows, self.features)
        )
        u = np.random.default_rng(1).uniform(size=(rows, self.clusters))
        return X, u / u.sum(1, keepdims=True)

    def model(self, X, u):
        from fastci.fuzzy import FuzzyCMeans

        centers = (u**self.m).T @ X / (u**self.m).sum(0)[:, None]
        return FuzzyCMeans(self.clusters, self.m, init=centers, max_iter=self.steps, tol=0.0, **self.options)

    def prepare(self, scale=1.0):
        X, u = self.data(scale)
        model = self.model(X, u)
        return lambda: model.fit(X).cluster_centers_

    def prepare_memberships(self, scale=1.0):
        X, u = self.data(scale)
        model = self.model(X[:1000], u[:1000]).fit(X[:1000])
        return lambda: model.memberships(X)

    def prepare_drop_in(self, scale=1.0):
        from fastci.compat.skfuzzy import cmeans

        X, u = self.data(scale)
        return lambda: cmeans(X.T, self.clusters, self.m, 0.0, self.steps, init=u.T)[0]


TASKS = {
    "cmeans": Task(),
    "cmeans-power": Task(m=1.7),
    "cmeans-shannon": Task(options={"objective": "shannon", "gamma": 20.0}),
    "cmeans-solved": Task(rows=20_000, options={"objective": "standard_shannon"}),
    "cmeans-covariances": Task(rows=20_000, options={"metric": "gustafson_kessel"}),
}

WORKLOADS = (
    *(Workload(name, task.prepare) for name, task in TASKS.items()),
    Workload("cmeans-memberships", Task(rows=1_000_000).prepare_memberships, batch=True),
    Workload("cmeans-drop-in", Task().prepare_drop_in),
)
