"""Setting the machine up for some trees: the addresses of what they call, and scratch of the right size."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numba.core import types

from fastci._core.calls import address_of
from fastci._core.checks import as_floats, as_matrix, for_kernel
from fastci._core.functions import NUMBERS, is_compiled, result_type
from fastci._core.memory import aligned_zeros, check_memory, round_up
from fastci._core.threads import run_rows
from fastci._core.typing import Floats, Ints
from fastci.evolution._gp import fitting, machine, scoring
from fastci.evolution._gp.functions import BUILT_IN, MAX_ARITY, WIDTH, built_in, looped
from fastci.evolution._gp.language import Language
from fastci.evolution._gp.nodes import DIVIDE, Grammar

NODE_SECONDS = 1e-10  # For one row.
MOST_CONSTANTS = 128  # That are fitted in one tree.
CHUNK_CELLS = 6144  # Of the columns that several trees go over in turn.

_INT, _FLOAT = types.int64, types.float64
_INTS, _FLOATS = _INT[::1], _FLOAT[::1]
_APPLY = _FLOATS, _INT, _INT
_GRAMMAR = types.NamedUniTuple(_INTS, 3, Grammar)
_TRANSLATE = _INTS, _GRAMMAR, _INTS, _INTS, _INTS, _FLOATS
_RUN = _INTS, _INTS, _FLOATS, _INT, _FLOATS, _FLOATS
_ERRORS = (
    *(_INT, _INT, _INTS, _INTS),
    types.NamedTuple((_GRAMMAR, _INTS, _INT, _INT), machine.Machine),
    types.NamedTuple(
        (_FLOATS, _INT, _INT, _FLOATS, _FLOATS, _FLOAT, _FLOAT, _INT, types.boolean), scoring.Table
    ),
    _FLOAT[:, ::1],
    types.NamedTuple((_INT[:, ::1], _INTS, _FLOATS, _FLOATS), machine.Scratch),
)


@functools.cache  # Which also keeps the kernel, and so its address, alive.
def _wrapped(name: str, function: Any) -> Any:
    arity = function.py_func.__code__.co_argcount
    if not isinstance(result := result_type(function, name, (types.float64,) * arity), NUMBERS):
        raise TypeError(f"{name} must return a number, got {result}")
    return looped(function, arity)


def addresses(language: Language, functions: Sequence[int]) -> Ints:
    """Compile these functions, and return an address for each of the language's: 0 if there is none."""
    names, own = language._words.functions, dict(language._own)
    table = np.zeros(len(names), np.int64)
    for function in functions:
        if DIVIDE < function < len(BUILT_IN):
            table[function] = address_of(built_in(names[function]), _APPLY)
        elif is_compiled(meaning := own.get(names[function])):
            table[function] = address_of(_wrapped(names[function], meaning), _APPLY)
    return table


def machine_for(language: Language, functions: Sequence[int]) -> machine.Machine:
    table = addresses(language, functions)
    for function in functions:
        if function > DIVIDE and not table[function]:
            raise ValueError(
                f"the tree cannot be evaluated: {language._words.functions[function]} has no meaning"
            )
    stages = address_of(machine.translate, _TRANSLATE), address_of(machine.run, _RUN)
    return machine.Machine(language._grammar, table, *stages)


def errors_address() -> int:
    return address_of(scoring.errors, _ERRORS)


def stack_places(language: Language, longest: int) -> int:
    return longest + language._longest_body + MAX_ARITY


def new_scratch(language: Language, longest: int, chunk: int, batch: int = 1) -> machine.Scratch:
    """Return room for up to `batch` trees of up to `longest` nodes, on `chunk` rows."""
    cells = 2 * machine.PER_NODE * (longest * (1 + language._longest_body) + 1)
    places = stack_places(language, longest)
    return machine.Scratch(
        np.empty((min(batch, 1 + (1 << 20) // cells), cells), np.int64),
        np.empty(2 * places, np.int64),
        aligned_zeros(places * WIDTH),
        aligned_zeros(chunk),
    )


def new_equations(longest: int, chunk: int) -> fitting.Equations:
    most = min(longest, MOST_CONSTANTS)
    order = fitting.LINE + most + 1
    (places, kept), (products, factors) = np.empty((2, most), np.int64), np.empty((2, order, order))
    columns, bounds = aligned_zeros((order, chunk)), np.zeros(2, np.int64)
    return fitting.Equations(places, kept, columns, products, factors, np.empty((1, 3)), bounds)


def chunk_rows(columns: int, rows: int) -> int:
    """Return how many rows to evaluate at a time."""
    return min(round_up(max(CHUNK_CELLS // (columns + 3), 512), WIDTH), round_up(rows, WIDTH))


def as_inputs(X: Any, variables: Sequence[str]) -> tuple[Floats, tuple[int, ...]]:
    """Return a matrix with a column for each variable, and the shape of one tree's output."""
    if not variables and hasattr(X, "columns"):
        return np.empty((len(X), 0)), (len(X),)
    if isinstance(X, Mapping) or not set(getattr(X, "columns", ())).isdisjoint(variables):
        if missing := [name for name in variables if name not in X]:
            raise ValueError(f"X lacks the variable {missing[0]!r:.100}")
        given = [as_floats(X[name], name, finite=False) for name in variables]
        try:
            columns = np.broadcast_arrays(*given)
        except ValueError as error:
            raise ValueError(f"X must hold arrays that broadcast together: {error}") from None
        shape = columns[0].shape if columns else ()
        if not isinstance(X, Mapping) and len(shape) > 1:
            raise ValueError("X must have one column for each variable, but a name is repeated")
        return for_kernel(
            np.stack(columns, -1).reshape(-1, len(columns)) if columns else np.empty((1, 0))
        ), shape
    matrix = as_floats(X, "X", finite=False)
    matrix = matrix[:, None] if matrix.ndim == 1 and len(variables) == 1 else matrix
    return as_matrix(matrix, "X", n_columns=len(variables), min_rows=0, finite=False), matrix.shape[:1]


def outputs(nodes: Ints, starts: Ints, language: Language, X: Floats) -> Floats:
    """Return a row of outputs for each tree."""
    (rows, columns), trees = X.shape, len(starts) - 1
    check_memory(
        8.0 * trees * rows, f"the output of {trees} trees on {rows} rows", "evaluate fewer at a time"
    )
    out, chunk = np.empty((trees, rows)), chunk_rows(columns, rows)
    if out.size:
        longest, ready = int(np.diff(starts).max()), machine_for(language, language._needs(nodes)[0])
        run_rows(
            "evaluating",
            scoring.outputs,
            rows,
            *(nodes, starts, ready, X, out),
            row_seconds=NODE_SECONDS * (len(nodes) + 10 * (columns + trees)),
            multiple=chunk,
            scratch=lambda: (new_scratch(language, longest, chunk), aligned_zeros(chunk * columns)),
        )
    return out
