"""From an estimator's parameters and its data to the model that training starts at."""

import math
from typing import Any

import numpy as np

from fastci._core.checks import (
    as_choice,
    as_int,
)
from fastci._core.errors import LimitError
from fastci._core.memory import check_memory
from fastci._core.typing import Floats
from fastci.fuzzy._system import System
from fastci.fuzzy._variable import Variable
from fastci.hybrid._anfis import start
from fastci.hybrid._anfis.model import Model, Scale
from fastci.hybrid._premises import table_of

_USUAL_TERMS, _USUAL_CLUSTERS = (8, 5, 3, 2, 2), 10  # The terms are for 1 to 5 inputs.


def first_model(anfis: Any, data: Floats, scale: Scale, ends: Floats, hybrid: bool) -> Model:
    n_inputs, system = anfis.n_features_in_, anfis.rules if isinstance(anfis.rules, System) else None
    size, n_outputs = 1 + n_inputs * as_int(anfis.order, "order", 0, 1), len(ends) - n_inputs
    if system is None:
        terms, premises = _lay_out(anfis, data, scale, ends, size, hybrid)
        names = [*getattr(anfis, "feature_names_in_", (f"x{j}" for j in range(n_inputs)))]
        inputs: Any = {
            name: Variable((middle - half, middle + half), {f"t{i}": t for i, t in enumerate(own)}, False)
            for name, own, middle, half in zip(names, terms, *scale)
        }
        stem = "y"
        while any(name.startswith(stem) and not name[len(stem) :].strip("0123456789") for name in names):
            stem += "_"
        labels = [stem + str(k) * (n_outputs > 1) for k in range(n_outputs)]
        weights = np.ones(len(premises))
    else:
        _check_size(anfis, len(system._parsed), size, hybrid)
        if any(block.activation for block in system._blocks):
            raise ValueError("in ANFIS all rules fire, so the system's blocks must have no activation")
        inputs, labels = system.inputs, list(system.outputs)
        premises = table_of(system._parsed, inputs)
        weights = np.array([rule.weight for rule in system._parsed])
        if len(labels) != n_outputs:
            raise ValueError(f"y must have a column for each of the {len(labels)} outputs, got {n_outputs}")
    functions = np.zeros((n_outputs, len(premises), size))
    functions[..., 0] = (means := scale.origin[n_inputs:])[:, None]
    if system is not None:
        start.take_functions(system, functions)
    outputs = {
        label: Variable((min(low, mean - unit), max(high, mean + unit)), {}, default=mean)
        for label, (low, high), mean, unit in zip(labels, ends[n_inputs:], means, scale.unit[n_inputs:])
    }
    return Model(inputs, outputs, premises, weights, functions)


def _lay_out(anfis: Any, data: Floats, scale: Scale, ends: Floats, size: int, hybrid: bool) -> start.Start:
    n_inputs, kind, rules = anfis.n_features_in_, as_choice(anfis.term, "term", start.TERMS), anfis.rules
    if isinstance(rules, str):
        as_choice(rules, "rules, if not a number of clusters or a System,", ("auto", "grid"))
        if rules == "auto" and anfis.n_terms is None and n_inputs > len(_USUAL_TERMS):
            rules = _USUAL_CLUSTERS
    if not isinstance(rules, str):
        count = min(as_int(rules, "rules, if not a name or a System,", 1), len(data))
        _check_size(anfis, count, size, hybrid)
        return start.from_clusters(kind, count, data, n_inputs, *scale)
    counts = anfis.n_terms
    if counts is None:
        counts = np.where(np.ptp(ends[:n_inputs], axis=1), _USUAL_TERMS[:n_inputs][-1], 1)
    counts = [
        as_int(count, "n_terms", 1) for count in (counts if np.iterable(counts) else [counts] * n_inputs)
    ]
    if len(counts) != n_inputs:
        raise ValueError(f"n_terms must be one number, or one for each of {n_inputs} inputs, got {counts}")
    _check_size(anfis, math.prod(counts), size, hybrid)
    return start.from_grid(kind, counts, *scale)


def _check_size(anfis: Any, n_rules: int, size: int, hybrid: bool) -> None:
    limit = as_int(anfis.max_coefficients, "max_coefficients", 1)
    remedy = "use fewer terms, a few clusters (rules=a number) or order=0"
    if n_rules * size > limit:
        count = f"{n_rules:,}" if n_rules < 1e15 else f"about 1e{math.log10(n_rules):.0f}"
        raise LimitError(
            f"{count} rules of {size} coefficients each are above the limit of {limit:,}; {remedy}, "
            "or raise max_coefficients"
        )
    needed = 24 * (n_rules * size) ** 2 * hybrid + n_rules * (100 * anfis.n_features_in_ + 1000)
    check_memory(needed, f"training {n_rules:,} rules", remedy)
