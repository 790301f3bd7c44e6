"""Three networks on the handwritten digits of Alpaydin and Kaynak (1998), which scikit-learn ships."""

import functools
import warnings
from typing import Any

import numpy as np
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning

from fastci import plot
from fastci._cli.demo.case import Case
from fastci._core.typing import Floats, Ints
from fastci.neural import SOM, Hopfield, MLPClassifier


@functools.cache
def _digits() -> tuple[Floats, Ints]:
    X, y = load_digits(return_X_y=True)
    return (X / 16).astype(np.float32), y


def backpropagation() -> Case:
    (X, y), split, epochs = _digits(), 1500, 40

    def solve() -> MLPClassifier:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return MLPClassifier((64,), batch_size=32, max_iter=epochs, random_state=0).fit(
                X[:split], y[:split]
            )

    def judge(model: MLPClassifier) -> tuple[bool, str]:
        (first, second), (first_bias, second_bias) = model.coefs_, model.intercepts_
        expected = (np.maximum(X[split:] @ first + first_bias, 0) @ second + second_bias).argmax(axis=1)
        predicted = model.predict(X[split:])
        accuracy, same = np.mean(predicted == y[split:]), np.mean(predicted == expected)
        return bool(
            accuracy > 0.88 and same > 0.99
        ), f"{accuracy:.1%} of {len(predicted)} unseen digits are read right"

    def draw(model: MLPClassifier, ax: Any) -> None:
        plot.loss_curve(model, ax=ax).set_title("learning to read handwritten digits")

    task = f"train a 64-64-10 network on {split} handwritten digits for {epochs} epochs"
    return Case(task, split * epochs, "samples", solve, judge, draw)


def _recall_by_definition(weights: Floats, states: Floats) -> Floats:
    while True:
        before = states.copy()
        for neuron in range(len(weights)):
            states[:, neuron] = np.where(states @ weights[neuron] >= 0, 1, -1)
        if np.array_equal(states, before):
            return states


def hopfield() -> Case:
    rng, n_probes = np.random.default_rng(0), 30_000
    patterns = np.where(_digits()[0][[0, 1, 7]] >= 0.5, 1, -1).astype(np.int8)
    originals = patterns[np.arange(n_probes) % len(patterns)]
    probes, net = (
        np.where(rng.random(originals.shape) < 0.1, -originals, originals),
        Hopfield.from_patterns(patterns),
    )

    def judge(result: Any) -> tuple[bool, str]:
        weights = patterns.T @ patterns - len(patterns) * np.eye(patterns.shape[1])
        same = np.array_equal(result.states[:500], _recall_by_definition(weights, probes[:500].astype(float)))
        restored = (result.states == originals).all(axis=1).mean()
        return bool(same and restored > 0.9), f"{restored:.1%} are restored exactly"

    def draw(result: Any, ax: Any) -> None:
        rows = {"stored": originals[:3], "noisy": probes[:3], "recalled": result.states[:3]}
        plot.patterns(rows, ax=ax).set_title("recall from 10% noise")

    task = f"store the digits 0, 1 and 7, and recall them from {n_probes:,} copies with 10% noise"
    return Case(task, n_probes, "probes", lambda: net.recall(probes, order="cyclic"), judge, draw)


def self_organising_map() -> Case:
    (X, y), epochs = _digits(), 10
    som = SOM(shape=(20, 20), n_epochs=epochs, sigma=(5.0, 0.7), learning_rate=(0.5, 0.02), random_state=0)

    def judge(som: SOM) -> tuple[bool, str]:
        nodes, winners = som.weights_.reshape(-1, X.shape[1]).astype(float), som.predict(X)
        distances = (nodes**2).sum(axis=1) - 2 * X @ nodes.T
        nearest = np.allclose(distances[np.arange(len(X)), winners], distances.min(axis=1), atol=1e-4)
        votes = np.zeros((len(nodes), 10))
        np.add.at(votes, (winners, y), 1)
        purity, torn = votes.max(axis=1).sum() / len(X), som.topographic_error(X)
        evidence = f"{purity:.1%} share their node's commonest label; the topographic error is {torn:.1%}"
        return bool(nearest and purity > 0.9 and torn < 0.15), evidence

    def draw(som: SOM, ax: Any) -> None:
        plot.u_matrix(som, labels=som.majority_labels(X, y), ax=ax).set_title("each unit's commonest digit")

    task = f"lay {len(X)} digits out on a 20 x 20 map in {epochs} epochs"
    return Case(task, len(X) * epochs, "updates", lambda: som.fit(X), judge, draw)
