"""Self-organising maps: online and batch training, finding winners, and the drop-in for MiniSom."""

import importlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.workload import Workload

SHAPE = (30, 30)


@dataclass(frozen=True)
class Task:
    """A map's data, which is a mixture of twenty Gaussian clouds in float32, and its settings."""

    rows: int
    features: int
    options: dict[str, Any]
    shape: tuple[int, int] = SHAPE

    def data(self, scale=1.0):
        """Return the samples and the start weights."""
        rng, rows = np.random.default_rng(0), max(1, int(self.rows * scale))
        centers = 2 * rng.standard_normal((20, self.features), np.float32)
        X = centers[rng.integers(20, size=rows)] + rng.standard_normal((rows, self.features), np.float32)
        return X, X[rng.integers(rows, size=self.shape)]

    def prepare(self, scale=1.0):
        from fastci.neural import SOM

        X, start = self.data(scale)
        if self.options.get("missing"):
            X.flat[::7] = np.nan
        return lambda: SOM(self.shape, init=start, **self.options).fit(X)


# MiniSom's default decay, which ends at a third.
_ONLINE = {
    "n_epochs": 1,
    "sigma": (5, 5 / 3),
    "learning_rate": (0.5, 0.5 / 3),
    "schedule": "inverse",
    "shuffle": False,
}
TASKS = {
    "som-online": Task(20_000, 32, _ONLINE),
    "som-colours": Task(20_000, 3, _ONLINE),
    "som-batch": Task(50_000, 32, {"algorithm": "batch", "n_epochs": 10, "sigma": (7.5, 1.0)}),
    "som-cosine": Task(20_000, 32, _ONLINE | {"metric": "cosine"}),
    "som-batch-missing": Task(10_000, 32, {"algorithm": "batch", "n_epochs": 10, "missing": "ignore"}),
}


def prepare_predict(scale=1.0):
    som, (X, _) = TASKS["som-batch"].prepare(0.1)(), TASKS["som-batch"].data(2 * scale)
    return lambda: som.predict(X)


@dataclass(frozen=True)
class Script:
    """What MiniSom's users run: a random start, online training in a random order, and the error."""

    task: Task
    shape: tuple[int, int]

    def prepare(self, scale=1.0, module="fastci.compat.minisom"):
        X, package = self.task.data(scale)[0].astype(float), importlib.import_module(module)

        def run():
            som = package.MiniSom(*self.shape, X.shape[1], sigma=self.shape[0] / 6, random_seed=0)
            som.random_weights_init(X)
            som.train_random(X, 5 * len(X))
            return som.get_weights(), som.quantization_error(X)

        return run


SCRIPTS = {
    "minisom": Script(Task(2000, 32, {}), SHAPE),
    "minisom-small": Script(Task(2000, 4, {}), (10, 10)),
}

WORKLOADS = (
    Workload("som-online", TASKS["som-online"].prepare, hot_loop=True),
    Workload("som-colours", TASKS["som-colours"].prepare),
    Workload("som-batch", TASKS["som-batch"].prepare, batch=True),
    Workload("som-predict", prepare_predict, batch=True),
    *(Workload(name, TASKS[name].prepare) for name in ("som-cosine", "som-batch-missing")),
    *(Workload(name, script.prepare) for name, script in SCRIPTS.items()),
)
