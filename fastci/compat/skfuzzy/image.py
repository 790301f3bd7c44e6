"""Windows, blocks, smoothing and errors of images.

>>> view_as_windows(np.arange(4), (3,))
array([[0, 1, 2],
       [1, 2, 3]])
"""

from typing import Any

import numpy as np
from numpy import pad
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from fastci._core.checks import as_floats
from fastci._core.typing import Array, Floats
from fastci.compat.skfuzzy._shared import also_known_as, mirrored

__all__ = ["defocus_local_means", "nmse", "pad", "view_as_blocks", "view_as_windows"]

also_known_as(__name__, "arraypad", "imops", "metrics", "shape")


def view_as_windows(arr_in: Array, window_shape: tuple[int, ...]) -> Array:
    """Return a view of all windows: the first half of its axes says which, and the rest where in it."""
    return _windows(arr_in, window_shape, "window_shape")


def view_as_blocks(arr_in: Array, block_shape: tuple[int, ...]) -> Array:
    """Return a view of the windows that tile the array."""
    windows = _windows(arr_in, block_shape, "block_shape")
    if np.remainder(arr_in.shape, block_shape).any():
        raise ValueError(f"block_shape must divide the shape {arr_in.shape}, got {block_shape}")
    return windows[tuple(slice(None, None, length) for length in block_shape)]


def _windows(array: Array, shape: tuple[int, ...], name: str) -> Array:
    if not isinstance(array, np.ndarray):
        raise TypeError(f"only an ndarray has views, but arr_in is a {type(array).__name__}")
    if not isinstance(shape, tuple):
        raise TypeError(f"{name} must be a tuple, got {shape!r}")
    if len(shape) != array.ndim or not all(1 <= part <= whole for part, whole in zip(shape, array.shape)):
        raise ValueError(f"{name} must be positive and fit in the shape {array.shape}, got {shape}")
    return sliding_window_view(np.ascontiguousarray(array), tuple(map(int, shape)), writeable=True)


def defocus_local_means(im: ArrayLike) -> Floats:
    """Return the mean of each pixel's four neighbors, with the image mirrored at its edges."""
    framed = mirrored(as_floats(im, "im", ndim=2, finite=False), 1, "im")
    return (framed[1:-1, :-2] + framed[1:-1, 2:] + framed[:-2, 1:-1] + framed[2:, 1:-1]) / 4


def nmse(known: Any, degraded: Any) -> Any:
    """Return the variance of the difference, in per cent of that of `known`."""
    return 100 * np.subtract(known, degraded).var() / np.asanyarray(known).var()
