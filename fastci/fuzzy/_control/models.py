"""Takagi-Sugeno systems that blend local linear models."""

import dataclasses
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from fastci._core.checks import as_floats
from fastci.fuzzy._frozen import as_named
from fastci.fuzzy._norms import NormName
from fastci.fuzzy._rules import quoted
from fastci.fuzzy._system import System
from fastci.fuzzy._terms import Linear
from fastci.fuzzy._variable import Variable


def local_models(
    inputs: Mapping[str, Variable],
    outputs: Sequence[str],
    models: Mapping[str, Any],
    *,
    conjunction: NormName = "product",
) -> System:
    """Return the system whose outputs are the mean of matrices times the inputs, weighted by premises.

    With the state and then the action as inputs, that is the sum of h_i (A_i x + B_i u), for
    `Plant.from_model`. With the state alone and the matrices -K_i, it is a controller for such a plant.

    Parameters
    ----------
    inputs : mapping of str to Variable
        They are not clipped, so give the outer terms infinite shoulders. An input needs no terms.
    outputs : sequence of str
        A name for each row of the matrices.
    models : mapping of str to matrix, or to a tuple of matrices
        For each premise, such as "angle is small", a matrix of shape (outputs, inputs), or its blocks (A, B).
    conjunction : str or Weber

    Examples
    --------
    >>> from fastci.fuzzy import Triangle
    >>> x = Variable((0, 1), {"low": Triangle(0, 0, 1), "high": Triangle(0, 1, 1)})
    >>> models = {"x is low": ([[-1]], [[1]]), "x is high": ([[-3]], [[1]])}
    >>> local_models({"x": x, "u": Variable((-1, 1), {})}, ["rate"], models)(0.5, 0.25)
    -0.75
    """
    inputs = as_named(inputs, "inputs", Variable, "variables")
    if not isinstance(outputs, Collection) or isinstance(outputs, str | set | frozenset):
        raise TypeError(f"outputs must be a list of names, got {outputs!r}")
    if not len(outputs) or not all(isinstance(name, str) for name in outputs):
        raise ValueError(f"outputs must be one or more names, got {outputs!r}")
    if len(set(outputs)) < len(outputs):
        raise ValueError(f"outputs must have different names, got {outputs!r}")
    matrices = [
        _as_matrix(model, f"models[{premise!r}]", (len(outputs), len(inputs)))
        for premise, model in as_named(models, "models", object, "matrices").items()
    ]
    if not matrices:
        raise ValueError("models is empty; a system needs at least one")
    rules = [
        f"if {premise} then " + " and ".join(f"{quoted(name)} is model{i}" for name in outputs)
        for i, premise in enumerate(models)
    ]
    reach = [max(map(abs, variable.range)) for variable in inputs.values()]
    variables = {}
    for row, name in enumerate(outputs):
        bound = max(float(np.abs(matrix[row]) @ reach) for matrix in matrices) or 1.0
        terms = {f"model{i}": Linear(matrix[row]) for i, matrix in enumerate(matrices)}
        variables[name] = Variable((-bound, bound), terms)
    unclipped = {name: dataclasses.replace(variable, clip=False) for name, variable in inputs.items()}
    return System(unclipped, variables, rules, conjunction=conjunction, defuzzifier="weighted_average")


def _as_matrix(model: Any, name: str, shape: tuple[int, int]) -> Any:
    is_blocks = isinstance(model, tuple) and len(model) > 0 and as_floats(model[0], name).ndim == 2
    blocks = [as_floats(block, name) for block in (model if is_blocks else [model])]
    columns = [block[:, None] if is_blocks and block.ndim == 1 else block for block in blocks]
    if any(block.shape[:-1] != shape[:1] for block in columns) or np.hstack(columns).shape != shape:
        found = " and ".join(str(block.shape) for block in blocks)
        raise ValueError(f"{name} must make a matrix of the shape {shape}, got {found}")
    return np.hstack(columns)
