"""The effects of interventions: in a network, and by adjustment of what was observed."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fastci._core.typing import Floats
from fastci.bayes._axes import check_size
from fastci.bayes._constraints.significance import Names, as_sets, data_of, joint_codes
from fastci.bayes._intervention import intervene
from fastci.bayes._learning.data import States, check_no_data_options
from fastci.bayes._model import Evidence, Likelihoods, Model, Unknown
from fastci.bayes._names import State
from fastci.bayes._network import BayesNet
from fastci.bayes._table import Table


def effect(
    net: BayesNet,
    y: Names,
    do: Mapping[str, Any],
    evidence: Evidence = None,
    *,
    likelihoods: Likelihoods = None,
    unknown: Unknown = "raise",
    max_bytes: int | None = None,
) -> Table:
    """Return P(y | do, evidence), with the axes in the order of `y`.

    `do` is as in `BayesNet.do`, and the other arguments as in `BayesNet.joint`. The evidence is observed
    after the intervention.

    Examples
    --------
    >>> from fastci.bayes import BayesNet, causal
    >>> net = BayesNet(
    ...     states={"pressure": ["low", "high"], "reading": ["low", "high"]},
    ...     parents={"reading": ["pressure"]},
    ...     tables={"pressure": [0.25, 0.75], "reading": [[0.9, 0.1], [0.1, 0.9]]},
    ... )
    >>> causal.effect(net, "pressure", do={"reading": "low"}).values
    array([0.25, 0.75])
    """
    if not isinstance(net, BayesNet):
        raise TypeError(f"net must be a BayesNet, whose arcs are read as causes, got {type(net).__name__}")
    changed = intervene(net, do, "do")
    return changed.joint(y, evidence, likelihoods=likelihoods, unknown=unknown, max_bytes=max_bytes)


def backdoor_effect(
    source: Any,
    x: Names,
    y: Names,
    given: Names = (),
    *,
    states: States | None = None,
    weights: Any = None,
    unknown: Unknown = "raise",
) -> Table:
    """Return P(y | do(x)) as the sum over z of P(y | x, z) P(z), where z are the states of `given`.

    This is the causal effect if `given` passes `is_backdoor` in the true graph.

    Parameters
    ----------
    source : data, Table or network
        Cases, as `fastci.bayes.learn` takes them, of which those that miss a variable are left out; a joint
        table of probabilities or counts; or a network, for its joint.
    x, y, given : str or sequence of str
    states, weights, unknown
        As in `fastci.bayes.learn`.

    Returns
    -------
    Table
        With the axes of `x`, then those of `y`.

    Raises
    ------
    ValueError
        If some state of `x` never occurs with a z that does occur. Its effect cannot be told then.

    Examples
    --------
    >>> from fastci.bayes import Table, causal
    >>> states = {"age": ["old", "young"], "juice": ["no", "yes"], "healed": ["no", "yes"]}
    >>> seamen = Table(states, [[[8, 2], [21, 9]], [[12, 18], [3, 7]]])
    >>> causal.backdoor_effect(seamen, "juice", "healed", "age").values
    array([[0.6, 0.4],
           [0.5, 0.5]])
    """
    joint = _joint(source, as_sets("given", x=x, y=y, given=given), states, weights, unknown)
    return joint.table(np.einsum("xzy,z->xy", joint.outcomes(), joint.shares.sum(axis=(0, 2))))


def frontdoor_effect(
    source: Any,
    x: Names,
    y: Names,
    mediators: Names,
    *,
    states: States | None = None,
    weights: Any = None,
    unknown: Unknown = "raise",
) -> Table:
    """Return P(y | do(x)) as the sum over z and x' of P(z | x) P(y | x', z) P(x'); z are the `mediators`.

    This is the causal effect if `mediators` pass `is_frontdoor` in the true graph. The arguments, the result
    and the errors are as in `backdoor_effect`.
    """
    joint = _joint(source, as_sets("mediators", x=x, y=y, mediators=mediators), states, weights, unknown)
    outcomes, pairs = joint.outcomes(), joint.shares.sum(axis=2)
    causes = pairs.sum(axis=1)
    return joint.table(
        np.einsum("xz,zy->xy", pairs / causes[:, None], np.einsum("xzy,x->zy", outcomes, causes))
    )


class _Joint(NamedTuple):
    """The probabilities of x, z and y, as three axes. That of z has only the states that occur."""

    shares: Floats
    x: dict[str, tuple[State, ...]]
    y: dict[str, tuple[State, ...]]
    z: dict[str, tuple[State, ...]]
    z_codes: Any  # (variables of z, states of z)

    def outcomes(self) -> Floats:
        """Return P(y | x, z)."""
        sums = self.shares.sum(axis=2, keepdims=True)
        if not sums.all():
            cause, stratum, _ = np.unravel_index(sums.argmin(), sums.shape)
            codes = *np.unravel_index(cause, [*map(len, self.x.values())]), *self.z_codes[:, stratum]
            named = (
                f"{name} = {states[code]}" for (name, states), code in zip((self.x | self.z).items(), codes)
            )
            raise ValueError(
                f"the effect cannot be told, as {', '.join(named)} never occurs; adjust for fewer variables, "
                "merge states, or fit a network with a prior and pass that"
            )
        return self.shares / sums

    def table(self, values: Floats) -> Table:
        states = self.x | self.y
        return Table._of(states, values.reshape([*map(len, states.values())]))


def _joint(source: Any, sets: list[tuple[str, ...]], states: Any, weights: Any, unknown: str) -> _Joint:
    x, y, z = sets
    exact = isinstance(source, Table | Model)
    if not exact:
        source = data_of(source, [*x, *z, *y], states, weights, unknown)
    else:
        check_no_data_options(source, states, weights, unknown)
        source = (source.marginal if isinstance(source, Table) else source.joint)([*x, *z, *y]).normalize()
    axes = [{name: source.states[name] for name in names} for names in (x, y, z)]
    x_shape, y_shape, z_shape = ([*map(len, each.values())] for each in axes)
    if exact:
        shares = source.values.reshape(math.prod(x_shape), -1, math.prod(y_shape))
        strata = np.flatnonzero(shares.any(axis=(0, 2)))
        z_codes = np.array(np.unravel_index(strata, z_shape) if z else (), int).reshape(len(z), len(strata))
        return _Joint(shares[:, strata], axes[0], axes[1], axes[2], z_codes)
    kept = (source.codes >= 0).all(axis=0) & (source.weights is None or source.weights > 0)
    codes, inner = source.codes[:, kept], slice(len(x), len(x) + len(z))
    _, firsts, strata = np.unique(joint_codes(source, z)[kept], return_index=True, return_inverse=True)
    check_size(shape := [*x_shape, len(firsts), *y_shape], "the table of counts", "use fewer variables")
    places = np.ravel_multi_index((*codes[: inner.start], strata, *codes[inner.stop :]), shape)
    counts = np.bincount(places, None if source.weights is None else source.weights[kept], math.prod(shape))
    shares = (counts / counts.sum()).reshape(math.prod(x_shape), len(firsts), -1)
    return _Joint(shares, axes[0], axes[1], axes[2], codes[inner, firsts])
