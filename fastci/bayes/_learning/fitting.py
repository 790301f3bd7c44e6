"""Fitting the tables of a given graph to cases."""

import math
import numbers
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import as_choice, as_float, as_int, as_numbers, as_seed
from fastci._core.memory import as_max_bytes, check_memory
from fastci._core.typing import Floats, Seed
from fastci.bayes._axes import check_size
from fastci.bayes._learning.counting import count
from fastci.bayes._learning.data import Data, States, as_columns, as_data
from fastci.bayes._learning.em import Settings, fit_by_em
from fastci.bayes._learning.expectation import Expectation
from fastci.bayes._model import Unknown
from fastci.bayes._names import State, check_keys
from fastci.bayes._network import BayesNet
from fastci.bayes._rows import map_rows
from fastci.bayes._table import Table
from fastci.bayes._values import as_values

Prior: TypeAlias = Literal["k2", "bdeu"] | float | Mapping[str, ArrayLike] | None

MOST_PSEUDO_COUNT = 1e100  # Their sums cannot overflow.
COPIES, COPIES_IN_EM = 4, 10  # How many arrays as large as all the tables exist at once.


def fit_tables(
    data: Data,
    parents: Mapping[str, tuple[str, ...]],
    start: Mapping[str, Floats] | None = None,
    /,
    *,
    prior: Prior = None,
    equivalent_sample_size: float = 1.0,
    tol: float = 1e-6,
    max_iter: int = 1000,
    restarts: int = 0,
    seed: Seed = None,
    max_bytes: int | None = None,
) -> BayesNet:
    """Return the network of the checked `parents`, fitted to `data`. With gaps, EM begins at `start`."""
    size = as_float(equivalent_sample_size, "equivalent_sample_size", 0, MOST_PSEUDO_COUNT, positive=True)
    limit = as_max_bytes(max_bytes)
    rounds = as_float(tol, "tol", 0), as_int(max_iter, "max_iter", 1), as_int(restarts, "restarts")
    settings = Settings(*rounds, as_seed(seed), limit)
    axes = {name: {each: data.states[each] for each in (*given, name)} for name, given in parents.items()}
    entries = {name: math.prod(map(len, family.values())) for name, family in axes.items()}
    check_memory(
        8 * (COPIES if data.complete else COPIES_IN_EM) * sum(entries.values()),
        "fitting the tables",
        f"raise max_bytes, or give {max(entries, key=entries.__getitem__)!r} fewer parents",
        limit,
    )
    priors = _pseudo_counts(prior, size, axes)
    families = {name: tuple(family) for name, family in axes.items()}
    seen = dict(zip(families, count(data, families.values(), limit)))
    open_families = _open_families(data, families, seen)
    sums = seen if prior is None else {name: seen[name] + priors[name] for name in families}
    tables = map_rows(_frequencies, sums)
    if open_families:
        tables |= fit_by_em(data, open_families, seen, priors, start, settings)
    return BayesNet._of(data.states, parents, tables)


def counts(
    data: Any,
    variables: str | Iterable[str],
    *,
    states: States | None = None,
    weights: Any = None,
    unknown: Unknown = "raise",
) -> Table:
    """Return how often each combination of states occurs, in the cases that have all of `variables`.

    Parameters
    ----------
    data : DataFrame, or array_like of int
        The cases, as `fastci.bayes.learn` takes them.
    variables : str or sequence of str
        The axes of the result, in order.
    states : mapping of str to sequence, optional
        Some variables' states. By default they are a column's categories, or else its sorted values.
    weights : str or array_like, optional
        How many cases each row counts as, or the name of the column that says so.
    unknown : {"raise", "missing"}
        Whether a cell that is none of its variable's states is an error, or is missing.

    Examples
    --------
    >>> from fastci.bayes.structure import counts
    >>> counts({"a": [0, 0, 1, 1], "b": ["x", "y", "y", "y"]}, ["a", "b"]).values
    array([[1., 1.],
           [0., 2.]])
    """
    if not (names := as_columns(variables, "variables")):
        raise ValueError("variables is empty; it must name at least 1")
    cases = as_data(data, states, weights, variables=names, unknown=unknown)
    check_size(cases.sizes.tolist(), "the table of counts", "count fewer variables")
    return Table._of(dict(cases.states), count(cases, [names])[0])


def expected_counts(
    net: BayesNet, data: Any, *, weights: Any = None, unknown: Unknown = "raise", max_bytes: int | None = None
) -> dict[str, Table]:
    """Return the counts of each variable with its parents, with missing cells shared out as `net` expects.

    This is one E step of EM. Each table has the axes of its variable's own, and sums to the number of cases.

    Parameters
    ----------
    net : BayesNet
    data, weights, unknown
        As for `counts`. A variable with no column is missing in every case.
    max_bytes : int, optional
        The most memory for the junction tree. The default is half of the machine's.

    Raises
    ------
    ValueError
        If a case has missing cells that no states could fill, as each choice has probability 0.

    Examples
    --------
    >>> from fastci.bayes import BayesNet
    >>> from fastci.bayes.structure import expected_counts
    >>> net = BayesNet({"a": ["no", "yes"]}, {}, {"a": [0.75, 0.25]})
    >>> expected_counts(net, {"a": ["yes", None]})["a"].values
    array([0.75, 1.25])
    """
    if not isinstance(net, BayesNet):
        raise TypeError(f"net must be a BayesNet, got {type(net).__name__}")
    limit = as_max_bytes(max_bytes)
    cases = as_data(data, net.states, weights, variables=net.variables, unknown=unknown)
    families = {name: (*given, name) for name, given in net.parents.items()}
    if cases.complete:
        found = count(cases, families.values(), limit)
    else:
        expect = Expectation(cases, list(families.values()), limit)
        expected = expect(expect.joined(net.tables.values()))
        if expected.impossible is not None:
            raise ValueError(
                f"the case at position {expected.impossible} of data is impossible in this network, so its "
                "missing cells have no probabilities"
            )
        found = expect.split(expected.counts)
    return {
        name: Table._of({member: net.states[member] for member in family}, values)
        for (name, family), values in zip(families.items(), found)
    }


def _open_families(
    data: Data, families: Mapping[str, tuple[str, ...]], seen: Mapping[str, Floats]
) -> dict[str, tuple[str, ...]]:
    """Return the families that need EM. Counting is exact for a childless variable that alone has gaps."""
    gaps = dict(zip(data.variables, data.gaps.tolist()))
    parents = {parent for family in families.values() for parent in family[:-1]}
    return {
        name: family
        for name, family in families.items()
        if any(map(gaps.__getitem__, family[:-1]))
        or (gaps[name] and (name in parents or not seen[name].any()))
    }


def _frequencies(counts: Floats) -> Floats:
    sums = counts.sum(axis=-1, keepdims=True)
    return np.divide(counts, sums, where=sums > 0, out=np.full(counts.shape, 1 / counts.shape[-1]))


def _pseudo_counts(
    prior: Prior, size: float, axes: Mapping[str, Mapping[str, tuple[State, ...]]]
) -> dict[str, Floats]:
    """Return what `prior` adds to each variable's counts, as arrays that broadcast."""
    if isinstance(prior, Mapping):
        check_keys(axes, prior=prior)
        return {name: _own_pseudo_counts(prior.get(name, 0), name, family) for name, family in axes.items()}
    if isinstance(prior, str):
        if as_choice(prior, "prior", ("k2", "bdeu")) == "bdeu":
            return {
                name: np.array(size / math.prod(map(len, family.values()))) for name, family in axes.items()
            }
        prior = 1
    if prior is not None and not isinstance(prior, numbers.Real):
        raise TypeError(
            f'prior must be None, "k2", "bdeu", a number or a mapping by name, got {type(prior).__name__}'
        )
    return dict.fromkeys(
        axes, np.array(0.0 if prior is None else as_float(prior, "prior", 0, MOST_PSEUDO_COUNT))
    )


def _own_pseudo_counts(values: Any, name: str, family: Mapping[str, tuple[State, ...]]) -> Floats:
    """They are one number, one for each state, or one for each cell of the table."""
    what = f"the prior of {name!r}"
    axes = {0: {}, 1: {name: family[name]}}.get(as_numbers(values, what).ndim, family)
    added = as_values(values, what, axes)
    if added.min() < 0 or added.max() > MOST_PSEUDO_COUNT:
        wrong = added.min() if added.min() < 0 else added.max()
        raise ValueError(f"{what} must be from 0 to {MOST_PSEUDO_COUNT:g}, got {wrong:g}")
    return added
