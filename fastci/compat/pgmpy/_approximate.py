"""Queries by counting drawn cases."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas
from pgmpy import inference
from pgmpy.factors.discrete import DiscreteFactor

from fastci._core.checks import as_int
from fastci.bayes._axes import check_size
from fastci.compat.pgmpy._arguments import as_flag, as_list
from fastci.compat.pgmpy._sampling import draw
from fastci.compat.pgmpy._twin import directed_twin_of, engine_repr, twin_of


class ApproxInference(inference.ApproxInference):
    """pgmpy's `ApproxInference`, on fastci's kernels. It matches pgmpy in distribution only."""

    __module__ = "fastci.compat.pgmpy"
    __repr__ = engine_repr

    def __init__(self, model: Any) -> None:
        directed_twin_of(model)
        self.model = model

    def query(
        self,
        variables: Iterable[Hashable],
        n_samples: int = 10_000,
        samples: "pandas.DataFrame | None" = None,
        evidence: dict[Hashable, Hashable] | None = None,
        virtual_evidence: list[Any] | None = None,
        joint: bool = True,
        state_names: dict[Hashable, list[Hashable]] | None = None,
        show_progress: bool = True,
        seed: int | None = None,
    ) -> Any:
        """Return the shares of the states of `variables` among `samples`, or among `n_samples` new cases."""
        twin, net = directed_twin_of(self.model)
        names = twin.targets(variables, {})
        if samples is None:
            observed, likelihoods = twin.evidence(evidence), twin.likelihoods(virtual_evidence)
            cases = draw(net, as_int(n_samples, "n_samples", 1), seed, observed, likelihoods)
            samples = twin.frame(cases[names], categorical=True)
        return self.get_distribution(samples, [twin.nodes[name] for name in names], state_names, joint)

    def get_distribution(
        self,
        samples: "pandas.DataFrame",
        variables: Iterable[Hashable],
        state_names: dict[Hashable, list[Hashable]] | None = None,
        joint: bool = True,
    ) -> Any:
        """Return the shares of the states of `variables` among `samples`. States default to the model's."""
        twin = twin_of(self.model)
        nodes = [twin.nodes[name] for name in twin.targets(variables, {})]
        if not isinstance(samples, pandas.DataFrame):
            raise TypeError(f"samples must be a DataFrame, got {type(samples).__name__}")
        if not isinstance(state_names := {} if state_names is None else state_names, Mapping):
            raise TypeError(f"state_names must map variables to states, got {type(state_names).__name__}")
        states = twin.states | dict(state_names)
        if absent := [node for node in nodes if node not in samples.columns]:
            raise ValueError(f"samples has no column for {absent[0]!r}")
        if not nodes or not len(samples):
            raise ValueError("variables and samples must not be empty")
        if as_flag(joint, "joint"):
            return _shares(samples, {node: as_list(states[node], "each of state_names") for node in nodes})
        return {
            node: _shares(samples, {node: as_list(states[node], "each of state_names")}) for node in nodes
        }


def _shares(samples: "pandas.DataFrame", states: dict[Hashable, list[Hashable]]) -> DiscreteFactor:
    check_size(shape := [len(names) for names in states.values()], "the joint", "pass joint=False")
    try:
        levels = {node: pandas.Index(names, tupleize_cols=False) for node, names in states.items()}
        codes = np.array([level.get_indexer(samples[node]) for node, level in levels.items()])
    except (TypeError, pandas.errors.InvalidIndexError) as error:
        raise ValueError(f"samples must hold states, and state_names distinct ones: {error}") from None
    cells = np.ravel_multi_index(tuple(codes[:, (codes >= 0).all(axis=0)]), shape)
    return DiscreteFactor(
        list(states), shape, np.bincount(cells, minlength=np.prod(shape)) / len(samples), states
    )
