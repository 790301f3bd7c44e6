"""What pgmpy has as methods of its models."""

import contextlib
import math
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np
import pandas
from pgmpy import inference

from fastci._core.checks import as_seed
from fastci._core.errors import LimitError
from fastci._core.typing import Ints
from fastci.compat.pgmpy._approximate import ApproxInference
from fastci.compat.pgmpy._arguments import as_flag
from fastci.compat.pgmpy._exact import VariableElimination
from fastci.compat.pgmpy._sampling import draw
from fastci.compat.pgmpy._twin import Twin, directed_twin_of


def _encode(twin: Twin, data: Any) -> tuple[Ints, list[str], list[str]]:
    """Return the data as an array of cases, and the variables that have a column and that have none."""
    cases = twin.cases(data, "data")
    if not (absent := [name for name in twin.nodes if name not in cases.columns]):
        raise ValueError("data has a column for every variable, so there is nothing to predict")
    codes = np.full((len(cases), len(twin.nodes)), -1, np.int32)
    if not cases.empty:
        batch = twin.net._codebook.encode_batch(cases, (), None)
        codes[:, batch.columns >= 0] = batch.cells[:, batch.columns[batch.columns >= 0]]
    return codes, list(cases.columns), absent


def predict(
    model: Any,
    data: "pandas.DataFrame",
    algo: type | None = None,
    stochastic: bool = False,
    n_jobs: int = -1,
    seed: int | None = None,
    **kwargs: Any,
) -> "pandas.DataFrame":
    """Return what `model.predict` does: the data, sorted by index, with missing cells and columns filled.

    They get their most probable combination of states, or with `stochastic` a draw from their posterior.
    `algo` is a class of pgmpy or of this module, and `kwargs` go to its `map_query`.
    """
    twin, net = directed_twin_of(model)
    codes, given, absent = _encode(twin, data)
    exact = inference.VariableElimination, inference.BeliefPropagation
    if not (
        algo is None or (isinstance(algo, type) and issubclass(algo, (*exact, inference.ApproxInference)))
    ):
        raise TypeError(
            f"algo must be VariableElimination, BeliefPropagation or ApproxInference, got {algo!r}"
        )
    engine = VariableElimination(model) if algo is None or issubclass(algo, exact) else ApproxInference(model)
    random = None if seed is None else np.random.default_rng(as_seed(seed))
    if as_flag(stochastic, "stochastic"):
        if others := kwargs.keys() - {"virtual_evidence"}:
            raise TypeError(f"a stochastic prediction cannot honour {min(others)}")
        likelihoods = twin.likelihoods(kwargs.get("virtual_evidence"))
        for rows, observed in _distinct(twin, codes):
            with _unless_impossible(twin, observed):
                codes[rows] = _codes(draw(net, len(rows), random, twin.evidence(observed), likelihoods))
    elif not (isinstance(engine, VariableElimination) and not kwargs and _fill_at_once(twin, codes)):
        options = kwargs if isinstance(engine, VariableElimination) else {"seed": seed} | kwargs
        for rows, observed in _distinct(twin, codes):
            with _unless_impossible(twin, observed):
                unseen = [node for node in twin.names if node not in observed]
                found = observed | engine.map_query(unseen, evidence=observed, **options)
                codes[rows] = [twin.states[node].index(found[node]) for node in twin.names]
    places = net._codebook.numbers
    whole = {name: column.array for name, (_, column) in zip(given, data.items()) if not column.hasnans}
    columns = {
        twin.nodes[name]: whole[name] if name in whole else twin.column(name, codes[:, places[name]])
        for name in (*given, *absent)
    }
    return pandas.DataFrame(columns, data.index).sort_index(kind="stable")


@contextlib.contextmanager
def _unless_impossible(twin: Twin, observed: dict[Hashable, Hashable]) -> Iterator[None]:
    """Leave the block quietly if it fails because this case cannot occur."""
    try:
        yield
    except ValueError:
        if twin.net.log_evidence(twin.evidence(observed)) > -math.inf:
            raise


def _codes(cases: "pandas.DataFrame") -> Ints:
    return np.column_stack([column.array.codes for _, column in cases.items()])


def _fill_at_once(twin: Twin, codes: Ints) -> bool:
    """Fill in the most probable states by the junction tree, unless that is too large."""
    try:
        if len(codes):
            np.maximum(codes, _codes(twin.tree.mpe_batch(codes).states), out=codes)
    except LimitError:
        return False
    return True


def _distinct(twin: Twin, codes: Ints) -> list[tuple[Ints, dict[Hashable, Hashable]]]:
    """Return each distinct case's rows and evidence."""
    cases, which, counts = np.unique(codes, axis=0, return_inverse=True, return_counts=True)
    groups = np.split(np.argsort(which.ravel(), kind="stable"), np.cumsum(counts))
    return [
        (rows, {node: states[code] for (node, states), code in zip(twin.states.items(), case) if code >= 0})
        for rows, case in zip(groups, cases.tolist())
    ]


def predict_probability(model: Any, data: "pandas.DataFrame") -> "pandas.DataFrame":
    """Return what `model.predict_probability` does: a column "variable_state" for the absent variables."""
    twin, net = directed_twin_of(model)
    codes, _, absent = _encode(twin, data)
    labels = [f"{name}_{state}" for name in absent for state in twin.states[twin.nodes[name]]]
    try:
        values = np.hstack([*twin.tree.query_batch(codes, absent).values()]) if len(codes) else None
    except LimitError:  # One query may need far less than the whole tree.
        values = np.full((len(codes), len(labels)), np.nan)
        for rows, observed in _distinct(twin, codes):
            with _unless_impossible(twin, observed):
                values[rows] = np.concatenate([net.query(name, twin.evidence(observed)) for name in absent])
    return pandas.DataFrame(values, data.index, labels, dtype=float)


def get_state_probability(model: Any, states: dict[Hashable, Hashable]) -> float:
    """Return what `model.get_state_probability` does: the probability of some variables' states."""
    twin, net = directed_twin_of(model)
    return math.exp(net.log_evidence(twin.evidence(states, "states")))
