"""Russo's FIRE filters (fuzzy inference ruled by else-action), which remove salt and pepper noise.

>>> fire1d([0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0])
array([0., 0., 0., 0., 0., 0., 0.])
"""

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import as_float, as_floats, for_kernel
from fastci._core.memory import check_memory
from fastci._core.threads import run_rows
from fastci._core.typing import Floats
from fastci.compat.skfuzzy._filter_kernels import filter_rows
from fastci.compat.skfuzzy._shared import ParameterError, also_known_as, mirrored
from fastci.compat.skfuzzy.membership import trimf

__all__ = ["fire1d", "fire2d"]

also_known_as(__name__, "fire")

_STEPS = 1000  # On each side of 0, at which `fire1d` samples its sets.


def _sides(differences: Floats, l1: float, top: float) -> tuple[Floats, Floats]:
    """Return how far each difference counts as positive, and as negative."""
    if not l1 <= top:
        raise ParameterError(f"l1 must be at most {top:g}, got {l1}")
    return trimf(differences, [l1, top, top]), trimf(differences, [-top, -top, -l1])


def fire1d(x: ArrayLike, l1: float = 0, l2: float = 1) -> Floats:
    """Return a signal, clipped to ±l2, with each value drawn towards three of its four nearest neighbors.

    Differences below `l1` have no effect, and those of `l2` the full one.
    """
    l2 = as_float(l2, "l2", positive=True)
    signal = as_floats(x, "x", ndim=1, finite=False).clip(-l2, l2)
    framed, grid = mirrored(signal, 2, "x"), np.arange(-_STEPS, _STEPS + 1) * l2 / _STEPS
    gaps = np.sort([framed[start : start + len(signal)] - signal for start in (0, 1, 3, 4)], axis=0)
    above, below = _sides(grid, l1, l2)
    # The sets are monotonic, so three neighbors agree as far as the second from the other end does.
    pull = np.interp(gaps[1], grid, above) - np.interp(gaps[2], grid, below)
    return np.where(np.isnan(gaps[3]), np.nan, signal + l2 * pull)


def fire2d(im: ArrayLike, l1: float = 0, l2: float = 255, fuzzyresolution: float = 1) -> Floats:
    """Return an image with each pixel drawn towards patterns among its eight neighbors.

    Differences below `l1` have no effect, and those near `l2` the full one. The sets are sampled at steps
    of `fuzzyresolution`.
    """
    image, l2 = as_floats(im, "im", ndim=2), as_float(l2, "l2", positive=True)
    step = as_float(fuzzyresolution, "fuzzyresolution", high=l2, positive=True)
    check_memory(64 * l2 / step, "sampling the sets", "raise fuzzyresolution")
    tables = _sides(np.append(np.arange(step - l2, l2 - step, step), l2 - step), l1, l2 - step)
    arrays, out = map(for_kernel, (mirrored(image, 1, "im"), *tables)), np.empty(image.shape)
    run_rows("filtering", filter_rows, len(out), *arrays, l2, out, row_seconds=2e-8 * image.shape[1])
    return out
