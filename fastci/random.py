"""Counter-based random numbers, for Python and for compiled code.

A draw is a pure function of a key and a counter: draw `i` of a key is output `i` of SplitMix64 (Steele, Lea
and Flood, 2014) started from that key. There is no state to share, so draws vectorise and come out the same
on any number of threads. Use a counter once, with one function.

>>> import numba, numpy as np
>>> from fastci import random
>>> @numba.njit
... def noise(seed, step, n):
...     stream = random.key(seed, 0, step)
...     return np.array([random.normal(stream, i) for i in range(n)])
>>> bool(noise(7, 1, 5)[3] == random.normal(random.key(7, 0, 1), 3))
True
"""

import inspect as _inspect
from typing import Any as _Any
from typing import TypeVar as _TypeVar

import numpy as np

from fastci._core import draws as _draws
from fastci._core.checks import as_int as _as_int
from fastci._core.compiler import helper as _helper
from fastci._core.typing import Array as _Array
from fastci._core.typing import Word as _Word

__all__ = ["bits", "integer", "key", "normal", "shuffle", "uniform"]

_F = _TypeVar("_F")


def _check(name: str, value: _Any) -> None:
    if name != "values":
        _as_int(value, name, *((1, 2**63 - 1) if name == "n" else (-(2**63), 2**64 - 1)))
    elif not (
        type(value) in (np.ndarray, np.memmap)
        and value.dtype.char in "?bhilqBHILQfdFD"  # Numba has no halves and no long doubles.
        and value.dtype.isnative
        and value.flags.writeable
    ):
        raise TypeError("values must be a writable NumPy array of plain numbers; for others, shuffle indices")
    elif value.ndim != 1:
        raise ValueError(f"values must be 1-dimensional, got shape {value.shape}")


def _checked(function: _F) -> _F:
    """Have calls from Python name a wrong argument."""
    compiled: _Any = function
    signature = _inspect.signature(compiled.py_func)

    def check(*args: _Any, **keywords: _Any) -> None:
        for name, value in signature.bind(*args, **keywords).arguments.items():
            _check(name, value)

    compiled.check = check
    return function


@_checked
@_helper
def bits(key: _Word, i: int) -> _Word:
    """Return draw `i` of `key` as 64 random bits, a uint64. They can serve as a key in their turn.

    >>> hex(bits(0, 0))
    '0xe220a8397b1dcdaf'
    """
    return _draws.mix(np.uint64(key) + (np.uint64(i) + np.uint64(1)) * _draws.GAMMA)


@_checked
@_helper
def key(seed: int, run: int = 0, step: int = 0, purpose: int = 0) -> _Word:
    """Return the key, a uint64, of the stream for one purpose at one step of one run."""
    return bits(bits(bits(bits(seed, 0), run), step), purpose)


@_checked
@_helper
def uniform(key: _Word, i: int) -> float:
    """Return draw `i` of `key` as a number strictly between 0 and 1."""
    return _draws.unit(bits(key, i))


@_checked
@_helper
def normal(key: _Word, i: int) -> float:
    """Return draw `i` of `key` as a standard normal number."""
    word = bits(key, i)
    return _draws.gaussian(word, bits(word, 0))


@_checked
@_helper
def integer(key: _Word, i: int, n: int) -> int:
    """Return draw `i` of `key` as an integer from 0 to `n` - 1, with a bias of at most n / 2**64."""
    if n < 1:
        raise ValueError("n must be at least 1")
    # The high word of bits * n, from products of halves.
    word, size = bits(key, i), np.uint64(n)
    word_low, word_high = word & _draws.LOW_HALF, word >> _draws.HALF
    size_low, size_high = size & _draws.LOW_HALF, size >> _draws.HALF
    middle = word_high * size_low + ((word_low * size_low) >> _draws.HALF)
    carry = (word_low * size_high + (middle & _draws.LOW_HALF)) >> _draws.HALF
    return np.int64(word_high * size_high + (middle >> _draws.HALF) + carry)  # type: ignore[return-value]


@_checked
@_helper
def shuffle(key: _Word, values: _Array) -> None:
    """Put a one-dimensional array of numbers in a random order, in place, using up `key`."""
    if values.ndim != 1:
        raise ValueError("values must be 1-dimensional")
    for i in range(len(values) - 1, 0, -1):
        j = integer(key, i, i + 1)
        values[i], values[j] = values[j], values[i]
