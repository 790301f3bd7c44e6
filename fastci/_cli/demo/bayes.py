"""Diagnosis in the chest clinic network of Lauritzen and Spiegelhalter (1988)."""

from typing import Any

import numpy as np

from fastci import plot
from fastci._cli.demo.case import Case
from fastci._core.typing import Floats
from fastci.bayes import BayesNet, JunctionTree

# name: (its parents, the probability of "yes" for each of their states, "yes" first)
CLINIC: dict[str, tuple[list[str], Any]] = {
    "asia": ([], 0.01),
    "smoker": ([], 0.5),
    "tuberculosis": (["asia"], [0.05, 0.01]),
    "cancer": (["smoker"], [0.1, 0.01]),
    "bronchitis": (["smoker"], [0.6, 0.3]),
    "either": (["cancer", "tuberculosis"], [[1, 1], [1, 0]]),
    "xray": (["either"], [0.98, 0.05]),
    "dyspnoea": (["bronchitis", "either"], [[0.9, 0.8], [0.7, 0.1]]),
}
OBSERVABLE = ("asia", "smoker", "xray", "dyspnoea")


def _by_enumeration(net: BayesNet, cases: Any, target: str) -> Floats:
    """Return P(target = yes) for each case, from the joint distribution."""
    worlds = np.indices([2] * len(net.variables)).reshape(len(net.variables), -1).T
    state = dict(zip(net.variables, worlds.T))
    factors = [net.tables[name][tuple(state[v] for v in (*net.parents[name], name))] for name in state]
    weights = ((cases[:, None] < 0) | (cases[:, None] == worlds)).all(axis=2) * np.prod(factors, axis=0)
    return weights @ (state[target] == 0) / weights.sum(axis=1)


def chest_clinic() -> Case:
    net = BayesNet(
        states={name: ["yes", "no"] for name in CLINIC},
        parents={name: parents for name, (parents, _) in CLINIC.items()},
        tables={name: np.stack([yes, np.subtract(1, yes)], axis=-1) for name, (_, yes) in CLINIC.items()},
    )
    tree, findings = JunctionTree(net), np.random.default_rng(0).integers(-1, 2, (200_000, len(CLINIC)))
    cases = np.where([name in OBSERVABLE for name in net.variables], findings, -1)
    cases[0] = [0 if name in ("smoker", "xray") else -1 for name in net.variables]

    def judge(posteriors: Any) -> tuple[bool, str]:
        right = all(
            np.allclose(
                posteriors[name][:300, 0], _by_enumeration(net, cases[:300], name), rtol=0, atol=1e-12
            )
            for name in CLINIC
        )
        return (
            right,
            f"a smoker with a bad X-ray has cancer with probability {posteriors['cancer'][0, 0]:.4f}",
        )

    def draw(posteriors: Any, ax: Any) -> None:
        first = {name: chances[0] for name, chances in posteriors.items()}
        plot.network(net, {"smoker": "yes", "xray": "yes"}, posteriors=first, ax=ax)
        ax.set_title("diagnosis of a smoker with a bad X-ray")

    task = f"find all marginals of the chest clinic network for {len(cases):,} patients"
    return Case(task, len(cases), "cases", lambda: tree.query_batch(cases), judge, draw)
