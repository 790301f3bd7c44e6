"""Codes: real numbers as strings of bits, and permutations as numbers that any operator may change.

Each function takes one string of genes, or rows of them. Places and cities are numbered from 0.
"""

import functools
from collections.abc import Callable
from dataclasses import KW_ONLY, InitVar, dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import as_bool, as_choice, as_floats, as_numbers, as_seed, for_kernel
from fastci._core.fingerprints import digest, fingerprint
from fastci._core.functions import is_compiled
from fastci._core.memory import check_memory
from fastci._core.stored import storable
from fastci._core.threads import run_rows
from fastci._core.typing import Array, Floats, Ints, Seed
from fastci.evolution._checks import as_points, as_size
from fastci.evolution._kernels import codes as kernels
from fastci.evolution._shown import Shown
from fastci.evolution._spaces import Bits, Integer, Permutation, Real, as_space

__all__ = [
    "BinaryCode",
    "decode_keys",
    "decode_ordinal",
    "encode_ordinal",
    "from_gray",
    "hamming",
    "ordinal_space",
    "shuffled",
    "to_gray",
]

_MOST_BITS = 52  # Of one gene: what a float holds exactly, with a half for rounding.
_BIT_SECONDS = 2e-9


@storable("evolution.codes.BinaryCode")
@dataclass(frozen=True)
class BinaryCode(Shown):
    """Cuts each gene's range into equal steps, and writes the step's number in bits, the highest first.

    Parameters
    ----------
    domain : Real, or a list of (low, high)
    n_bits : int or array of shape (size,), optional
        For each gene, from 1 to 52.
    precision : float or array of shape (size,), optional
        In place of `n_bits`: use the fewest with which a decoded gene is at most this far off.
    gray : bool
        Use the reflected Gray code, in which neighboring steps differ in one bit.
    rounding : {"floor", "nearest"}
        How `encode` finds the step.

    Examples
    --------
    >>> code = BinaryCode([(0, 7)], n_bits=3, gray=True)
    >>> code.encode([4]), code.decode([1, 0, 0]), code.space
    (array([1, 1, 0], dtype=uint8), array([7.]), Bits(size=3))
    """

    domain: Any
    n_bits: Any = None
    _: KW_ONLY
    precision: InitVar[ArrayLike | None] = None
    gray: bool = False
    rounding: Literal["floor", "nearest"] = "floor"

    def __post_init__(self, precision: ArrayLike | None) -> None:
        if type(domain := as_space(self.domain)) is not Real:
            raise TypeError(f"domain must be a Real or a list of (low, high), got {domain!r}")
        check_memory(100 * domain.size, f"a code of {domain.size} genes", "use fewer")
        object.__setattr__(self, "domain", domain)
        object.__setattr__(self, "gray", as_bool(self.gray, "gray"))
        as_choice(self.rounding, "rounding", ("floor", "nearest"))
        if (self.n_bits is None) == (precision is None):
            raise TypeError("give either n_bits or precision")
        bits = self._each(self.n_bits, "n_bits") if precision is None else self._bits_for(precision)
        if (bits % 1).any() or not 1 <= bits.min() <= bits.max() <= _MOST_BITS:
            raise ValueError(f"n_bits must be whole numbers from 1 to {_MOST_BITS}, got {self.n_bits!r:.100}")
        object.__setattr__(self, "n_bits", tuple(bits.astype(int).tolist()))

    def _each(self, values: ArrayLike, name: str) -> Floats:
        numbers = as_floats(values, name)
        if numbers.shape not in ((), (self.domain.size,)):
            raise ValueError(f"{name} must be a number or {self.domain.size}, got shape {numbers.shape}")
        return np.full(self.domain.size, numbers)

    def _bits_for(self, precision: ArrayLike) -> Floats:
        ranges = self._each(self.domain.high, "high") - self.domain.low
        steps = self._each(precision, "precision") * (2 if self.rounding == "nearest" else 1)
        if not ((steps > 0) & (steps >= ranges / (2**_MOST_BITS - 1))).all():
            raise ValueError(f"precision must be positive, and within reach of {_MOST_BITS} bits a gene")
        return np.maximum(np.ceil(np.log2(ranges / steps + 1)), 1)

    @property
    def space(self) -> Bits:
        """The strings of this code."""
        return Bits(sum(self.n_bits))

    def _tables(self) -> tuple[Ints, Floats, Floats, bool]:
        low, high = (self._each(bound, "a bound") for bound in (self.domain.low, self.domain.high))
        return np.array(self.n_bits), low, high, self.gray

    def encode(self, x: ArrayLike) -> Array:
        """Return the bits of a point of the domain, or of rows of points, as uint8."""
        x, (widths, low, high, gray) = as_points(x, "x"), self._tables()
        shares = (self.domain._encode(x, "x").view(np.float64) - low) / np.where(high > low, high - low, 1)
        # A decoded gene may lie a rounding error below its step, and should still come back to it.
        error = 2 * np.spacing(abs(low) / 2 + abs(high) / 2)
        slack = np.minimum(2.0**widths * (error / np.maximum(high - low, error)), 0.2)
        steps = shares * (2**widths - 1) + (0.5 if self.rounding == "nearest" else 2 * slack)
        numbers = to_gray(steps.astype(np.int64)) if gray else steps.astype(np.int64)
        bits = np.empty((len(numbers), widths.sum()), np.uint8)
        _by_rows("encoding", kernels.write_digits, numbers, widths, bits)
        return bits.reshape(*x.shape[:-1], bits.shape[1])

    def decode(self, bits: ArrayLike) -> Floats:
        """Return the point that a string of bits stands for, or rows of points."""
        bits, space = as_points(bits, "bits"), self.space
        rows = space._decode(space._encode(bits, "bits"))
        X = np.empty((len(rows), self.domain.size))
        _by_rows("decoding", kernels.decode_binary, rows, self._tables(), X)
        return X.reshape(*bits.shape[:-1], X.shape[1])

    def wrap(self, f: Callable[..., Any]) -> Callable[..., Any]:
        """Return `f(x, *args)` as a function of bits, for a search of `space`. It is compiled if `f` is."""
        if is_compiled(f):
            return kernels.after_decoding(f, f"on_bits_{digest(fingerprint((self, f)))}", *self._tables())
        if not callable(f):
            raise TypeError(f"f must be a function of a point, got {f!r}")
        return functools.partial(_on_bits, self, f)  # A checkpoint would not look into a closure.


def _on_bits(code: BinaryCode, f: Callable[..., Any], bits: ArrayLike, *args: Any) -> Any:
    return f(code.decode(bits), *args)


def _by_rows(label: str, kernel: Any, rows: Array, *rest: Any) -> None:
    seconds = (rows.shape[1] + rest[-1].shape[1]) * 10 * _BIT_SECONDS
    run_rows(label, kernel, len(rows), for_kernel(rows), *rest, row_seconds=seconds)


def _as_naturals(values: ArrayLike, name: str) -> Array:
    numbers = as_numbers(values, name)
    if numbers.dtype.kind not in "iu" or (numbers < 0).any():
        raise ValueError(f"{name} must be integers from 0 to 2**64 - 1")
    return numbers


def to_gray(numbers: ArrayLike) -> Any:
    """Return the integers whose binary digits are the Gray codes of these.

    >>> to_gray([0, 1, 2, 3, 4])
    array([0, 1, 3, 2, 6])
    """
    numbers = _as_naturals(numbers, "numbers")
    return numbers ^ (numbers >> 1)


def from_gray(codes: ArrayLike) -> Any:
    """Undo `to_gray`.

    >>> from_gray([0, 1, 3, 2, 6])
    array([0, 1, 2, 3, 4])
    """
    numbers = _as_naturals(codes, "codes")
    for shift in 1, 2, 4, 8, 16, 32:
        numbers = numbers ^ (numbers >> shift)
    return numbers


def hamming(a: ArrayLike, b: ArrayLike) -> Any:
    """Return in how many genes two strings differ. One string may be compared with rows of them.

    >>> hamming([0, 1, 1, 1], [[1, 0, 0, 0], [0, 1, 1, 0]])
    array([4, 1])
    """
    a, b = as_points(a, "a"), as_points(b, "b")
    if a.shape[-1] != b.shape[-1] or (a.ndim == b.ndim and a.shape != b.shape):
        raise ValueError(f"a and b must have the same genes and rows, got the shapes {a.shape} and {b.shape}")
    return np.count_nonzero(a != b, axis=-1)


def ordinal_space(size: int) -> Integer:
    """Return the ordinal codes of `size` cities. Exchanging genes between two of them gives two more.

    >>> ordinal_space(3)
    Integer(low=0, high=(2, 1, 0), size=3)
    """
    check_memory(100 * as_size(size, "size"), f"a space of {size} genes", "use fewer")
    return Integer(0, np.arange(size)[::-1])


def _recode(kernel: Any, values: ArrayLike, name: str, space_of: Callable[[int], Any]) -> Ints:
    given = as_points(values, name)
    rows = space_of(given.shape[-1])._encode(given, name).view(np.int64)
    _by_rows("recoding", kernel, rows, out := np.empty_like(rows))
    return out.reshape(given.shape)


def decode_ordinal(places: ArrayLike) -> Ints:
    """Return the tour in which each gene is the place of the next city among those that are left.

    >>> decode_ordinal([2, 0, 1, 0])
    array([2, 0, 3, 1])
    """
    return _recode(kernels.decode_ordinal, places, "places", ordinal_space)


def encode_ordinal(tour: ArrayLike) -> Ints:
    """Undo `decode_ordinal`.

    >>> encode_ordinal([2, 0, 3, 1])
    array([2, 0, 1, 0])
    """
    return _recode(kernels.encode_ordinal, tour, "tour", Permutation)


def decode_keys(keys: ArrayLike, n_bits: int | None = None) -> Ints:
    """Return the places of the keys from the least to the greatest; equal ones keep their order.

    With `n_bits`, the genes are bits, and each group of so many is a key.

    >>> decode_keys([0.7, 0.1, 0.7]), decode_keys([1, 0, 0, 1, 0, 0], n_bits=2)
    (array([1, 0, 2]), array([2, 1, 0]))
    """
    keys = as_points(keys, "keys")
    if n_bits is not None:
        if keys.shape[-1] % as_size(n_bits, "n_bits"):
            raise ValueError(f"keys must have a multiple of {n_bits} bits, got {keys.shape[-1]}")
        keys = BinaryCode(Real(0, 1, keys.shape[-1] // n_bits), n_bits).decode(keys)
    return np.argsort(keys, axis=-1, kind="stable")


def shuffled(size: int, n_samples: int | None = None, *, seed: Seed = None) -> Ints:
    """Return a permutation, or `n_samples` rows of them, each of the size! orders being equally likely.

    >>> sorted(shuffled(4, seed=0).tolist()), shuffled(4, 10).shape
    ([0, 1, 2, 3], (10, 4))
    """
    space, rows = Permutation(size), 1 if n_samples is None else as_size(n_samples, "n_samples", 0)
    check_memory(8 * rows * size, f"{rows} permutations of {size}", "ask for fewer")
    space._sample(cells := np.empty((rows, size), np.uint64), space._genome(), as_seed(seed))
    return cells.view(np.int64)[0 if n_samples is None else slice(None)]
