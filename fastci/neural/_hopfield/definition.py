"""What a Hopfield network is: the ways to make one, its sums and multiples, and its stored form."""

import numbers
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import (
    as_choice,
    as_float,
    as_int,
    for_kernel,
)
from fastci._core.typing import Floats
from fastci.neural._hopfield import forms
from fastci.neural._hopfield.delta import delta_weights
from fastci.neural._hopfield.packing import pack_network, with_patterns
from fastci.neural._hopfield.runs import Host
from fastci.neural._hopfield.states import as_states, pack
from fastci.neural._hopfield.weights import (
    checked_thresholds,
    checked_weights,
    hebb_weights,
    stored_weights,
    with_restored_weights,
)

Ties = Literal["fire", "keep"]
_TIES = "fire", "keep"
_LARGEST = np.finfo(np.float64).max / 4


class Definition:
    """The weights and thresholds of a `Hopfield` network, which describes the parameters."""

    __array_ufunc__ = None  # NumPy's numbers then leave `number * network` to the network.

    def __init__(
        self, weights: Any, thresholds: ArrayLike | None = None, *, ties: Ties = "fire", offset: float = 0.0
    ) -> None:
        self._build(checked_weights(weights), None, thresholds, ties, offset)

    @classmethod
    def from_patterns(
        cls,
        patterns: ArrayLike,
        thresholds: ArrayLike | None = None,
        *,
        ties: Ties = "fire",
        rule: Literal["hebb", "delta"] = "hebb",
        margin: float = 0.0,
        max_iter: int = 1000,
    ) -> Self:
        """Return an associative memory of the patterns.

        Parameters
        ----------
        patterns : array-like of shape (patterns, neurons) or (neurons,)
            Of -1 and +1.
        thresholds, ties
            As for `Hopfield`. The delta rule learns the thresholds unless they are given.
        rule : {"hebb", "delta"}
            Hebb's weights are `patterns.T @ patterns`, less the diagonal; random patterns are recalled well
            while there are under 0.13 for each neuron. The delta rule corrects the weights of each neuron
            that a pattern would flip, until all patterns are stable. It stores more, and similar ones.
        margin : float
            For the delta rule: how far each net input must be from its threshold. A margin of a few times
            the number of neurons widens the patterns' basins.
        max_iter : int
            For the delta rule: the passes over the patterns, after which it gives up with a
            `sklearn.exceptions.ConvergenceWarning`.

        Examples
        --------
        >>> from fastci.neural import Hopfield
        >>> net = Hopfield.from_patterns([[1, 1, 1, -1, -1, -1], [1, -1, 1, 1, -1, 1]])
        >>> net.recall([-1, 1, 1, -1, -1, -1]).states
        array([ 1,  1,  1, -1, -1, -1])
        """
        margin, max_iter = as_float(margin, "margin", 0), as_int(max_iter, "max_iter", 1)
        as_choice(ties, "ties", _TIES)
        if as_choice(rule, "rule", ("hebb", "delta")) == "delta":
            return cls(*delta_weights(patterns, thresholds, margin, max_iter), ties=ties)
        if margin:
            raise ValueError("margin needs rule='delta'")
        net = cls.__new__(cls)
        net._build(None, patterns, thresholds, ties)
        return net

    @classmethod
    def from_qubo(cls, matrix: Any, offset: float = 0.0, *, ties: Ties = "fire") -> Self:
        """Return the network whose energy is `x @ matrix @ x + offset`, where `x = (state + 1) / 2`.

        `matrix` is square, dense or sparse, and need not be symmetric. Its diagonal holds the linear terms.
        It may also be a dict `{(i, j): value}`, with neurons numbered from 0.

        Examples
        --------
        >>> from fastci.neural import Hopfield
        >>> Hopfield.from_qubo([[-1, 3], [0, -2]]).energy([[-1, -1], [-1, 1], [1, -1], [1, 1]])
        array([ 0., -2., -1.,  0.])
        """
        weights, thresholds, constant = forms.from_qubo(matrix)
        return cls(weights, thresholds, ties=ties, offset=constant + as_float(offset, "offset"))

    @classmethod
    def from_ising(cls, fields: Any, couplings: Any, offset: float = 0.0, *, ties: Ties = "fire") -> Self:
        """Return the network whose energy is `fields @ state + state @ couplings @ state + offset`.

        `couplings` is square, dense or sparse. Each entry counts, so give a pair once, or half on each side.
        The two may also be dicts, `{i: value}` and `{(i, j): value}`, with neurons numbered from 0.

        Examples
        --------
        >>> from fastci.neural import Hopfield
        >>> Hopfield.from_ising([0.5, 0], [[0, 2], [0, 0]]).energy([[1, 1], [-1, 1]])
        array([ 2.5, -2.5])
        """
        weights, thresholds, constant = forms.from_ising(fields, couplings)
        return cls(weights, thresholds, ties=ties, offset=constant + as_float(offset, "offset"))

    @classmethod
    def from_binary(cls, weights: Any, thresholds: ArrayLike | None = None, *, ties: Ties = "fire") -> Self:
        """Return the network that behaves as one of 0/1 neurons with these weights and thresholds does.

        Net input less threshold is the same in both. Differences of energy are twice as large in this one.

        Examples
        --------
        >>> from fastci.neural import Hopfield
        >>> net = Hopfield.from_binary([[0, 2], [2, 0]], [1, 3])
        >>> net.weights.tolist(), net.thresholds.tolist()
        ([[0.0, 1.0], [1.0, 0.0]], [0.0, 2.0])
        """
        return cls(*forms.from_binary(weights, thresholds), ties=ties)

    def to_binary(self) -> tuple[Any, Floats]:
        """Return the weights and thresholds with which 0/1 neurons behave as these do: see `from_binary`.

        Examples
        --------
        >>> from fastci.neural import Hopfield
        >>> weights, thresholds = Hopfield([[0, 1], [1, 0]], [0, 2]).to_binary()
        >>> weights.tolist(), thresholds.tolist()
        ([[0.0, 2.0], [2.0, 0.0]], [1.0, 3.0])
        """
        return forms.to_binary(self.weights, self._thresholds)

    def _build(self, matrix: Any, patterns: Any, thresholds: Any, ties: str, offset: float = 0.0) -> None:
        """Set the network up from a checked matrix, or else from patterns."""
        self._matrix, self._patterns = matrix, None
        self._ties = as_choice(ties, "ties", _TIES)
        self._offset = as_float(offset, "offset", -_LARGEST, _LARGEST)
        if matrix is None:
            patterns = np.atleast_2d(as_states(patterns, "patterns"))
            bits = pack(patterns, "patterns")
            self._patterns = patterns.astype(np.int8)
            matrix = hebb_weights(self._patterns)
        self._thresholds = checked_thresholds(thresholds, matrix.shape[0])
        links, neurons = pack_network(matrix, self._thresholds, self._ties == "keep", self._offset)
        self._host = Host(links if self._patterns is None else with_patterns(links, neurons, bits), neurons)

    def __getstate__(self) -> tuple[Any, ...]:
        matrix = self._matrix if self._patterns is None else None
        return matrix, self._patterns, self._thresholds, self._ties, self._offset

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._build(*state)

    def _stored(self) -> dict[str, Any]:
        rest = {"thresholds": self._thresholds, "ties": self._ties}
        if self._patterns is not None:
            return {"patterns": self._patterns, **rest}
        return {**stored_weights(self._matrix), **rest, "offset": self._offset}

    @classmethod
    def _restored(cls, **state: Any) -> Self:
        return cls.from_patterns(**state) if "patterns" in state else cls(**with_restored_weights(state))

    def __add__(self, other: "Definition | float") -> Self:
        if isinstance(other, numbers.Real):
            return self._like(self.weights, self._thresholds, self._offset + as_float(other, "a constant"))
        if not isinstance(other, Definition):
            return NotImplemented
        if (self.n_neurons, self.ties) != (other.n_neurons, other.ties):
            found = " and ".join(f"{net.n_neurons} with {net.ties!r}" for net in (self, other))
            raise ValueError(f"networks in a sum must agree in their neurons and ties, got {found}")
        weights = forms.wide(self.weights) + other.weights
        return self._like(weights, self._thresholds + other._thresholds, self._offset + other._offset)

    def __mul__(self, factor: float) -> Self:
        if not isinstance(factor, numbers.Real):
            return NotImplemented
        scale = as_float(factor, "a factor")
        with np.errstate(over="ignore"):
            return self._like(
                scale * forms.wide(self.weights), scale * self._thresholds, scale * self._offset
            )

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Self:
        return self * -1

    def __sub__(self, other: "Definition | float") -> Self:
        return self + -other

    def __rsub__(self, other: float) -> Self:
        return -self + other

    def _like(self, weights: Any, thresholds: Floats, offset: float) -> Self:
        ties: Any = self._ties
        return type(self)(weights, thresholds, ties=ties, offset=offset)

    def __repr__(self) -> str:
        return f"<Hopfield network of {self.n_neurons} neurons>"

    @property
    def n_neurons(self) -> int:
        """The number of neurons."""
        return self._host.neurons.size

    @property
    def weights(self) -> Any:
        """The weights, as floats: a read-only array, or a copy as a `csr_array` if they were sparse."""
        if self._patterns is not None and self._matrix is None:
            self._matrix = hebb_weights(self._patterns).astype(np.float64)
        return for_kernel(self._matrix) if isinstance(self._matrix, np.ndarray) else self._matrix.copy()

    @property
    def thresholds(self) -> Floats:
        """The thresholds, as a read-only array."""
        return for_kernel(self._thresholds)

    @property
    def ties(self) -> str:
        """What a neuron does at its threshold."""
        return self._ties

    @property
    def offset(self) -> float:
        """The constant in the energy."""
        return self._offset
