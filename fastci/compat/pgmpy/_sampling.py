"""Drawing cases."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas

from fastci._core.checks import as_int
from fastci._core.errors import LimitError
from fastci._core.typing import Floats
from fastci.bayes import BayesNet, approximate
from fastci.bayes._conditionals import as_bayes_net
from fastci.bayes._peers.pgmpy import as_state
from fastci.compat.pgmpy._arguments import as_flag, from_pairs
from fastci.compat.pgmpy._twin import Twin, directed_twin_of, engine_repr

EXACT_BYTES = 2**28  # The posterior as a network is tried up to this size, and rejection beyond it.


def _seed(seed: Any) -> Any:
    """With no seed, pgmpy follows `numpy.random.seed`."""
    return int(np.random.randint(2**62, dtype=np.int64)) if seed is None else seed  # noqa: NPY002


def draw(
    net: BayesNet,
    size: int,
    seed: Any,
    observed: dict[str, Any] | None = None,
    likelihoods: dict[str, Floats] | None = None,
    partial: "pandas.DataFrame | None" = None,
) -> "pandas.DataFrame":
    """Return independent cases from the posterior, under fastci's names."""
    if partial is None:
        try:
            return as_bayes_net(net, observed, likelihoods, max_bytes=EXACT_BYTES).sample(
                size, seed=_seed(seed)
            )
        except LimitError:
            if not observed and not likelihoods:
                raise
    elif not observed and not likelihoods and len(partial) != size:
        raise ValueError(
            f"partial_samples must have a row for each of the {size} samples, got {len(partial)}"
        )
    options = {"n_samples": size, "seed": _seed(seed), "partial": partial, "keep_samples": True}
    return approximate.rejection(net, observed, likelihoods=likelihoods, **options).samples


def _partial(twin: Twin, partial_samples: Any) -> "pandas.DataFrame | None":
    return None if partial_samples is None else twin.cases(partial_samples, "partial_samples")


def _shown(frame: "pandas.DataFrame", model: Any, include_latents: bool) -> "pandas.DataFrame":
    keeps_all = as_flag(include_latents, "include_latents") or not model.latents
    return frame if keeps_all else frame.drop(columns=list(model.latents))


class BayesianModelSampling:
    """pgmpy's `BayesianModelSampling`, on fastci's kernels. It matches pgmpy in distribution only."""

    __module__ = "fastci.compat.pgmpy"
    __repr__ = engine_repr

    def __init__(self, model: Any) -> None:
        directed_twin_of(model)
        self.model = model

    def forward_sample(
        self,
        size: int = 1,
        include_latents: bool = False,
        seed: int | None = None,
        show_progress: bool = True,
        partial_samples: "pandas.DataFrame | None" = None,
        n_jobs: int = -1,
    ) -> "pandas.DataFrame":
        """Return `size` cases. The columns of `partial_samples` are set from outside, and not drawn."""
        return self.rejection_sample((), size, include_latents, seed, show_progress, partial_samples)

    def rejection_sample(
        self,
        evidence: Iterable[tuple[Hashable, Hashable]] | None = (),
        size: int = 1,
        include_latents: bool = False,
        seed: int | None = None,
        show_progress: bool = True,
        partial_samples: "pandas.DataFrame | None" = None,
    ) -> "pandas.DataFrame":
        """Return `size` cases that agree with `evidence`, a list of pairs of a variable and its state."""
        twin, net = directed_twin_of(self.model)
        observed, partial = twin.evidence(from_pairs(evidence)), _partial(twin, partial_samples)
        cases = draw(net, as_int(size, "size"), seed, observed, None, partial)
        return _shown(twin.frame(cases), self.model, include_latents)

    def likelihood_weighted_sample(
        self,
        evidence: Iterable[tuple[Hashable, Hashable]] | None = (),
        size: int = 1,
        include_latents: bool = False,
        seed: int | None = None,
        show_progress: bool = True,
        n_jobs: int = -1,
    ) -> "pandas.DataFrame":
        """Return `size` cases with the observed variables set, and their weights in the column "_weight"."""
        twin, net = directed_twin_of(self.model)
        observed = twin.evidence(from_pairs(evidence))
        # Unlike `approximate.likelihood_weighting`, this estimates nothing, so all weights may be 0.
        cases = (net.do(observed) if observed else net).sample(as_int(size, "size"), seed=_seed(seed))
        weights = np.ones(len(cases))
        for name in observed:
            weights *= net.tables[name][tuple(cases[each].array.codes for each in (*net.parents[name], name))]
        return _shown(twin.frame(cases).assign(_weight=weights), self.model, include_latents)


def simulate(
    model: Any,
    n_samples: int = 10,
    do: dict[Hashable, Hashable] | None = None,
    evidence: dict[Hashable, Hashable] | None = None,
    virtual_evidence: list[Any] | None = None,
    virtual_intervention: list[Any] | None = None,
    missing_prob: Any = None,
    include_latents: bool = False,
    partial_samples: "pandas.DataFrame | None" = None,
    seed: int | None = None,
    show_progress: bool = True,
    return_full: bool = False,
) -> "pandas.DataFrame":
    """Return what `model.simulate` does: a DataFrame of categorical columns, drawn from the model."""
    twin, net = directed_twin_of(model)
    fixed, observed = twin.evidence(do, "do"), twin.evidence(evidence)
    if both := fixed.keys() & observed.keys():
        raise ValueError(f"{twin.nodes[both.pop()]!r} is in both do and evidence")
    for name, values in (twin.likelihoods(virtual_intervention, "virtual_intervention") or {}).items():
        # pgmpy weighs them by the mean of the rows of the variable's table.
        if not (weights := values * net.tables[name].reshape(-1, len(values)).mean(axis=0)).any():
            raise ValueError(f"virtual_intervention leaves {twin.nodes[name]!r} no possible state")
        fixed.setdefault(name, weights / weights.sum())
    net, masks = _with_masks(twin, net.do(fixed) if fixed else net, missing_prob)
    likelihoods, partial = twin.likelihoods(virtual_evidence), _partial(twin, partial_samples)
    cases = draw(net, as_int(n_samples, "n_samples"), seed, observed, likelihoods, partial)
    frame = twin.frame(cases[list(twin.nodes)], categorical=True)
    return_full = as_flag(return_full, "return_full")
    for mask, node in masks.items():
        if return_full:
            frame[f"{node}_full"] = frame[node]
        frame[node] = frame[node].mask(cases[mask] == 1)
    return _shown(frame, model, include_latents)


def _with_masks(twin: Twin, net: BayesNet, missing_prob: Any) -> tuple[BayesNet, dict[str, Hashable]]:
    """Return the network with a variable "x*" that is 1 where x is missing, and each such variable's x."""
    from pgmpy.factors.discrete import TabularCPD

    if missing_prob is None:
        return net, {}
    states, parents, tables, masks = dict(net.states), dict(net.parents), dict(net.tables), {}
    for cpd in missing_prob if isinstance(missing_prob, list) else [missing_prob]:
        if not isinstance(cpd, TabularCPD):
            raise ValueError(f"missing_prob must be a TabularCPD or a list of them, got {type(cpd).__name__}")
        mask, *given = cpd.variables
        if (
            not str(mask).endswith("*")
            or mask[:-1] not in twin.nodes
            or mask in states
            or cpd.variable_card != 2
        ):
            raise ValueError(
                f"missing_prob has a CPD of {mask!r}; each must be named after a variable of its own, with * "
                "added, and have the two states present and missing"
            )
        masks[mask], states[mask] = twin.nodes[mask[:-1]], (0, 1)
        parents[mask] = tuple(
            str(node) if node in masks else twin.name(node, "missing_prob") for node in given
        )
        tables[mask] = np.moveaxis(cpd.get_values().reshape(cpd.cardinality), 0, -1)
        for axis, (node, name) in enumerate(zip(given, parents[mask])):
            if set(own := list(map(as_state, cpd.state_names[node]))) == set(states[name]):
                tables[mask] = tables[mask].take([own.index(state) for state in states[name]], axis)
    return BayesNet(states, parents, tables), masks
