"""A machine's parameters as one flat array, and running the read-outs over a table."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastci._core.checks import for_kernel
from fastci._core.memory import aligned_zeros, round_up
from fastci._core.threads import run_rows
from fastci._core.typing import Floats
from fastci.neural._rbm.layers import LANES, Machine, Side
from fastci.neural._rbm.readouts import Tile, chances_of_rows, score_rows

_TILE = 32
SPARSE_CELLS = 1 << 21  # How much of a sparse table is made dense at a time.


def parts(flat: Floats, n_hidden: int, n_visible: int) -> tuple[Floats, Floats, Floats]:
    """Return views without padding: the weights (hidden, visible), the hidden and the visible biases."""
    weights, hidden, visible = _padded_parts(flat, n_hidden, n_visible)
    return weights[:n_visible, :n_hidden].T, hidden[:n_hidden], visible[:n_visible]


def _padded_parts(flat: Floats, n_hidden: int, n_visible: int) -> tuple[Floats, Floats, Floats]:
    rows, width = round_up(n_visible, LANES), round_up(n_hidden, LANES)
    size = rows * width
    return flat[:size].reshape(rows, width), flat[size : size + width], flat[size + width :]


def flattened(values: Any, dtype: Any) -> Floats:
    """Undo `parts`."""
    width, rows = (round_up(size, LANES) for size in values[0].shape)
    flat = aligned_zeros(rows * width + width + rows, dtype)
    for view, given in zip(parts(flat, *values[0].shape), values):
        view[...] = given
    return flat


def machine_on(flat: Floats, n_hidden: int, n_visible: int) -> Machine:
    """Return the machine that shares the memory of these parameters."""
    weights, hidden, visible = _padded_parts(flat, n_hidden, n_visible)
    back = aligned_zeros(weights.shape[::-1], flat.dtype)
    return Machine(Side(weights, hidden, n_visible, n_hidden), Side(back, visible, n_hidden, n_visible))


def dense(X: Any, dtype: Any) -> Floats:
    """Return a table, which may be sparse, as kernels take it."""
    return for_kernel(X if isinstance(X, np.ndarray) else X.toarray(), dtype)


def product_seconds(machine: Machine) -> float:
    """Guess how long one row takes from one layer to the other."""
    return 1e-7 + 1e-11 * machine.up.weights.nbytes


def run_tiles(kernel: Callable[..., None], machine: Machine, X: Floats, *rest: Any, products: float) -> None:
    """Call one of the read-outs for all rows. A row takes about as long as so many `products`."""
    weights, seconds = machine.up.weights, products * product_seconds(machine)
    run_rows(
        "rows", kernel, len(X), machine, X, *rest, row_seconds=seconds, multiple=_TILE,
        scratch=lambda: Tile(*(aligned_zeros((_TILE, width), weights.dtype) for width in weights.shape)),
    )  # fmt: skip


def _read_out(
    kernel: Callable[..., None], machine: Machine, X: Any, out: Floats, *options: Any, products: float
) -> Floats:
    """Fill `out`. Sparse rows, and rows of another type, are converted a part at a time."""
    dtype = machine.up.weights.dtype
    ready = isinstance(X, np.ndarray) and X.dtype == dtype and X.flags.c_contiguous
    length = len(out) if ready else max(_TILE, SPARSE_CELLS // X.shape[1])
    for first in range(0, len(out), length):
        part = slice(first, first + length)
        run_tiles(kernel, machine, dense(X[part], dtype), *options, out[part], products=products)
    return out


def chances(machine: Machine, X: Any) -> Floats:
    """Return the chance of each unit that `machine.up` leads to."""
    out = np.empty((X.shape[0], machine.up.n_to), machine.up.weights.dtype)
    return _read_out(chances_of_rows, machine, X, out, products=1)


def scores(machine: Machine, X: Any, pseudo: bool) -> Floats:
    """Return each row's log pseudo-likelihood, or else its free energy."""
    return _read_out(score_rows, machine, X, np.empty(X.shape[0]), pseudo, products=20 if pseudo else 2)
