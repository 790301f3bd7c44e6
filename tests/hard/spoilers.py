"""What may stand in the place of a valid value."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from scipy import sparse

SAME = "same"  # The same value in another form.
MILD = "mild"  # Finite and small.
EXTREME = "extreme"  # May overflow, or run until Ctrl-C.
NAN = "nan"
FOREIGN = "foreign"  # Of another type.
JUNK = "junk"  # Of no use to any parameter that takes numbers.


class Spoiler(NamedTuple):
    label: str
    kind: str
    make: Callable


def _constants(kind, *values):
    return [Spoiler(repr(value), kind, lambda value=value: value) for value in values]


def _made(kind, makers):
    return [Spoiler(label, kind, make) for label, make in makers.items()]


_INTEGERS = _constants(MILD, 0, 1, 2, -1, 17) + _constants(EXTREME, 65_537, 2**31, 2**62, 10**400)
_FLOATS = _constants(MILD, 0.0, 1.0, -1.0, 0.5) + _constants(NAN, math.nan)
_FLOATS += _constants(EXTREME, math.inf, -math.inf, 1e308, -1e308, 5e-324, 1e18)
_ANYWHERE = [
    *_constants(FOREIGN, None, True, 3, 2.5),
    *_made(FOREIGN, {"[]": list, "{}": dict, "a matrix": lambda: np.ones((2, 3))}),
    *_made(JUNK, {"'nonsense'": lambda: "nonsense", "an object": object}),
]


def spoilers_of(value):
    match value:
        case bool():
            own = _constants(MILD, not value) + _constants(SAME, np.bool_(value))
        case int():
            own = _INTEGERS + _constants(NAN, math.nan) + _constants(SAME, np.int64(value))
        case float():
            own = _FLOATS + _constants(SAME, np.float64(value))
        case None:
            own = _constants(FOREIGN, 0, -1) + _constants(NAN, math.nan) + _constants(EXTREME, 2**62, 1e308)
        case str():
            own = _constants(MILD, "", value.swapcase(), f"{value} {value}", "$\\é\0")
        case np.ndarray() if value.dtype.kind in "biuf" and value.size and value.ndim:
            own = _of_array(value)
        case pd.DataFrame() if value.size:
            own = _of_frame(value)
        case list() | tuple() | np.ndarray() if np.iterable(value) and len(value):
            own = _of_sequence(value)
        case dict() if value:
            own = _of_mapping(value)
        case _ if sparse.issparse(value):
            own = _of_sparse(value)
        case _:
            own = []
    return own + _ANYWHERE


def _with_cell(array, cell, dtype=None):
    changed = array.astype(dtype or array.dtype)
    changed.flat[array.size // 2] = cell
    return changed


def _unaligned(array):
    shifted = np.empty(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    shifted[...] = array
    return shifted


def _of_array(a):
    same = {
        "in Fortran order": lambda: np.array(a, order="F"),
        "strided": lambda: a.repeat(2, -1)[..., ::2],
        "with negative strides": lambda: a[::-1].copy()[::-1],
        "read-only": lambda: np.frombuffer(a.tobytes(), a.dtype).reshape(a.shape),
        "unaligned": lambda: _unaligned(a),
    }
    if a.dtype in (np.float64, np.int64):
        same |= {"as lists": a.tolist, "in the other byte order": lambda: a.astype(a.dtype.newbyteorder())}
    mild = {
        "with no rows": lambda: a[:0].copy(),
        "with no columns": lambda: a[..., :0].copy(),
        "with one row": lambda: a[:1].copy(),
        "with one column": lambda: a[..., :1].copy(),
        "a row short": lambda: a[:-1].copy(),
        "a column short": lambda: a[..., :-1].copy(),
        "with 17 times the rows": lambda: np.concatenate([a] * 17),
        "with 17 times the columns": lambda: np.concatenate([a] * 17, -1),
        "with an axis more": lambda: a[..., None].copy(),
        "with an axis less": lambda: np.array(a[0]),
        "transposed": lambda: a.T.copy(),
        "all 0": lambda: np.zeros_like(a),
        "all 1": lambda: np.ones_like(a),
        "with a -1": lambda: _with_cell(a, -1, np.promote_types(a.dtype, np.int8)),
        "with a 99": lambda: _with_cell(a, 99, np.promote_types(a.dtype, np.int8)),
        "with a 0.3": lambda: _with_cell(a, 0.3, float),
    }
    for dtype in np.float32, np.float16, np.int8, np.uint64, bool, object:
        mild[f"as {dtype.__name__}"] = lambda dtype=dtype: a.astype(dtype)
    extreme = {
        "with an inf": lambda: _with_cell(a, math.inf, float),
        "with a -inf": lambda: _with_cell(a, -math.inf, float),
        "with a 2**62": lambda: _with_cell(a, 2**62, np.int64),
        "times 1e300": lambda: a * np.float64(1e300),
        "times 1e-310": lambda: a * np.float64(1e-310),
    }
    missing = {
        "with a NaN": lambda: _with_cell(a, math.nan, float),
        "all NaN": lambda: np.full(a.shape, math.nan),
        "with a masked cell": lambda: np.ma.array(a.copy(), mask=_with_cell(np.zeros(a.shape, bool), True)),
    }
    foreign = {
        "complex": lambda: a + 1j,
        "as text": lambda: a.astype(str),
        "ragged": lambda: [*a.tolist(), [1.0] * 33],
        "sparse": lambda: sparse.csr_array(a.reshape(len(a), -1).astype(float)),
    }
    groups = {SAME: same, MILD: mild, EXTREME: extreme, NAN: missing, FOREIGN: foreign}
    return [spoiler for kind, makers in groups.items() for spoiler in _made(kind, makers)]


def _of_frame(frame):
    def with_first(cell):
        return frame.assign(**{frame.columns[0]: cell})

    mild = {
        "with no rows": lambda: frame[:0],
        "with one row": lambda: frame[:1],
        "with no columns": lambda: frame.iloc[:, :0],
        "a column short": lambda: frame.iloc[:, 1:],
        "with a column twice": lambda: frame.iloc[:, [*range(frame.shape[1]), 0]],
        "with its columns reversed": lambda: frame.iloc[:, ::-1],
        "with numbered columns": lambda: frame.set_axis(range(frame.shape[1]), axis=1),
        "with one label for all rows": lambda: frame.set_axis([0] * len(frame)),
        "with equal rows": lambda: frame.iloc[[0] * len(frame)],
        "as objects": lambda: frame.astype(object),
    }
    foreign = {
        "with a column of text": lambda: with_first("nonsense"),
        "with a column of lists": lambda: with_first([[1]] * len(frame)),
        "as an array": frame.to_numpy,
        "as a Series": lambda: frame.iloc[:, 0],
    }
    missing = {
        "with a column of NaN": lambda: with_first(math.nan),
        "with a row of NaN": lambda: frame.reset_index(drop=True).reindex(range(-1, len(frame))),
    }
    return _made(MILD, mild) + _made(FOREIGN, foreign) + _made(NAN, missing)


def _of_sequence(items):
    places = np.arange(len(items))
    picks = {"empty": [], "an item short": places[:-1], "twice": [*places, *places], "reversed": places[::-1]}

    def picked(pick):
        kind = tuple if isinstance(items, tuple) else list
        return items[pick] if isinstance(items, np.ndarray) else kind(items[i] for i in pick)

    return _made(MILD, {label: lambda pick=pick: picked(pick) for label, pick in picks.items()})


def _of_mapping(mapping):
    (key, first), *rest = mapping.items()
    makers = {
        "without its first key": lambda: dict(rest),
        "with its first key alone": lambda: {key: first},
        "with an unknown key": lambda: {**mapping, "nonsense": first},
        "with a number for a key": lambda: {7: first, **dict(rest)},
        "reversed": lambda: dict(reversed(mapping.items())),
    }
    return _made(MILD, makers)


def _of_sparse(matrix):
    def with_last(name, cell):
        changed = sparse.csr_array(matrix, dtype=float, copy=True)
        getattr(changed, name)[-1] = cell
        return changed

    mild = {
        "as COO": lambda: sparse.coo_matrix(matrix),
        "with no entries": lambda: sparse.csr_array(matrix.shape),
        "a column short": lambda: sparse.csr_array(matrix)[:, :-1],
    }
    return _made(MILD, mild) + _made(NAN, {"with a NaN": lambda: with_last("data", math.nan)})


def generated(value):
    """Return Hypothesis's strategy for values of the same type, or None."""
    match value:
        case bool():
            return None
        case int():
            return st.integers(-2, 70) | st.integers()
        case float():
            return st.floats(-2, 2) | st.floats()
        case np.ndarray() if value.dtype.kind in "iuf" and value.size and value.ndim:
            rows = st.integers(0, 35).map(lambda count: (count, *value.shape[1:]))
            shapes = st.just(value.shape) | rows | hnp.array_shapes(min_dims=0, max_dims=3, min_side=0)
            cells = st.sampled_from(value.ravel().tolist())
            either = cells | hnp.from_dtype(value.dtype)
            return st.one_of(hnp.arrays(value.dtype, shapes, elements=each) for each in (cells, either))
    return None
