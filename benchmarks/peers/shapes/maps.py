"""Maps, Hopfield networks and restricted Boltzmann machines that are large, tiny, wide or full of ties."""

import functools
import importlib
from dataclasses import dataclass

import numpy as np

from benchmarks.neural import hopfield
from benchmarks.neural.som import Task
from benchmarks.peers import som
from benchmarks.peers.hopfield import anneal_row, check_states, cyclic_numpy
from benchmarks.peers.row import Peer, Row
from benchmarks.peers.shapes import LEVEL

_CACHED_SCORES = 1 << 17


@dataclass(frozen=True)
class Readout:
    """A method of a map, on some rows. With `distinct`, the map has only so many different vectors."""

    method: str
    shape: tuple[int, int]
    features: int
    rows: int
    distinct: int = 10_000

    def data(self):
        X, weights = Task(self.distinct, self.features, {}, self.shape).data()
        return np.resize(X, (self.rows, self.features)) + np.float32(0.1), weights

    def prepare(self):
        from fastci.neural import SOM

        X, weights = self.data()
        return functools.partial(getattr(SOM(self.shape, init=weights, n_epochs=0).fit(X), self.method), X)

    def winners_numpy(self):
        X, weights = self.data()
        weights = weights.reshape(-1, self.features)
        halves, parts = (weights * weights).sum(1) / 2, 1 + len(X) * len(weights) // _CACHED_SCORES
        return lambda: np.concatenate([(halves - x @ weights.T).argmin(1) for x in np.array_split(X, parts)])

    def winners_minisom(self):
        from minisom import MiniSom

        X, weights = self.data()
        peer = MiniSom(*weights.shape)
        peer._weights = weights
        return lambda: [np.ravel_multi_index(peer.winner(x), self.shape) for x in X]

    def winners_sklearn(self):
        from sklearn.cluster import KMeans

        X, weights = self.data()
        weights = weights.reshape(-1, self.features)
        return functools.partial(KMeans(len(weights), init=weights, max_iter=1).fit(weights).predict, X)

    def table_sklearn(self):
        from sklearn.metrics import euclidean_distances

        X, weights = self.data()
        return lambda: euclidean_distances(X, weights.reshape(-1, self.features))

    def check_winners(self, ours, theirs):
        """Rounding may choose among units that are equally near."""
        X, weights = self.data()
        gaps = (X - weights.reshape(-1, self.features)[units] for units in (ours, theirs))
        np.testing.assert_allclose(*(np.linalg.norm(gap, axis=1) for gap in gaps), atol=1e-3)

    def beside_numpy(self, floor=None):
        note = "float32 products, which cancellation can spoil; no checks of the input"
        return Peer("numpy", self.winners_numpy, self.check_winners, floor, note=note)


def brief_training(module):
    """Return one step of a map of 10 x 10 units, and its error on ten rows."""
    X, start = Task(1000, 4, {}, (10, 10)).data()
    X, model = X[:10].astype(float), importlib.import_module(module).MiniSom(10, 10, 4)

    def run():
        model._weights = start.astype(float)
        model.train(X, 1)
        return model.quantization_error(X)

    return run


def real_network():
    patterns, probes = hopfield.memories(0.15)
    return hopfield.projection_weights(patterns).astype(np.float32), probes


def prepare_energy():
    from fastci.neural import Hopfield

    weights, probes = real_network()
    return functools.partial(Hopfield(weights).energy, probes)


def energy_numpy():
    weights, probes = real_network()
    states = probes.astype(np.float32)
    return lambda: np.einsum("pn,pn->p", states @ weights, states) / -2


def machine_transform(model):
    """Return the transform of one row of 784 pixels by 256 hidden units."""
    rng = np.random.default_rng(0)
    X = (rng.random((1, 784)) < 0.2).astype(np.float32)
    model.fit(X).components_[:] = rng.normal(0, 0.1, (256, 784))
    model.intercept_hidden_[:] = 0
    return lambda: model.transform(X)


def prepare_machine():
    from fastci.neural import RBM

    return machine_transform(RBM(256, max_iter=1))


def machine_sklearn():
    from sklearn.neural_network import BernoulliRBM

    return machine_transform(BernoulliRBM(256, n_iter=1))


_close = functools.partial(np.testing.assert_allclose, rtol=1e-4)
_WIDE_BATCH = Task(2000, 784, {"algorithm": "batch", "n_epochs": 3, "sigma": (7.5, 1.0)})
_LARGE_NETWORK = {"scale": 0.025, "shape": (300, 4100)}
_ONE_ROW = Readout("predict", (100, 100), 784, rows=1, distinct=1000)
_FEW_UNITS = Readout("predict", (2, 2), 32, rows=100_000)
_TIES = Readout("predict", (30, 30), 32, rows=10_000, distinct=4)
_WIDE_TABLE = Readout("transform", (30, 30), 784, rows=300, distinct=1000)

ROWS = (
    Row(
        "som-batch-wide",
        _WIDE_BATCH.prepare,
        (
            Peer(
                "fastersom",
                functools.partial(som.with_fastersom, _WIDE_BATCH),
                functools.partial(som.check_quality, _WIDE_BATCH),
                LEVEL,
            ),
        ),
    ),
    Row(
        "som-one-row",
        _ONE_ROW.prepare,
        (Peer("minisom", _ONE_ROW.winners_minisom, _ONE_ROW.check_winners, LEVEL), _ONE_ROW.beside_numpy()),
    ),
    Row(
        "som-few-units",
        _FEW_UNITS.prepare,
        (
            Peer("scikit-learn", _FEW_UNITS.winners_sklearn, _FEW_UNITS.check_winners),
            _FEW_UNITS.beside_numpy(),
        ),
    ),
    Row(
        "minisom-brief",
        functools.partial(brief_training, "fastci.compat.minisom"),
        (
            Peer(
                "minisom",
                functools.partial(brief_training, "minisom"),
                _close,
                note="fastci checks the data and the weights, and lays the map out, in each call",
            ),
        ),
    ),
    Row("som-ties", _TIES.prepare, (_TIES.beside_numpy(),)),
    Row(
        "som-table-wide",
        _WIDE_TABLE.prepare,
        (Peer("scikit-learn", _WIDE_TABLE.table_sklearn, _close, LEVEL),),
    ),
    Row(
        "hopfield-large",
        functools.partial(hopfield.prepare_recall, "cyclic", **_LARGE_NETWORK),
        (Peer("numpy", functools.partial(cyclic_numpy, **_LARGE_NETWORK), check_states, LEVEL),),
    ),
    Row(
        "hopfield-energy",
        prepare_energy,
        (Peer("numpy", energy_numpy, _close, note="sums in float32, where fastci's are exact in float64"),),
    ),
    anneal_row("anneal-few", hopfield.spin_glass, hopfield.GLASS_BETA, floor=LEVEL, scale=1 / 8),
    Row(
        "rbm-one-row",
        prepare_machine,
        (
            Peer(
                "scikit-learn",
                machine_sklearn,
                _close,
                note="fastci checks and packs the weights in each call",
            ),
        ),
    ),
)
