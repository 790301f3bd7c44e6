"""The Hopfield network."""

import dataclasses
import functools
import numbers
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import (
    as_bool,
    as_choice,
    as_float,
    as_int,
    as_numbers,
    as_seed,
    for_kernel,
    is_on_gpu,
)
from fastci._core.cuda.driver import on_gpu
from fastci._core.memory import check_memory
from fastci._core.stored import storable
from fastci._core.typing import Array, Floats, Ints, Seed
from fastci.neural._hopfield import forms, landscape
from fastci.neural._hopfield.delta import delta_weights
from fastci.neural._hopfield.packing import pack_network, with_patterns
from fastci.neural._hopfield.results import Annealing, Recall
from fastci.neural._hopfield.runs import Host, random_starts
from fastci.neural._hopfield.schedule import as_schedule, spreads_of, suitable_range
from fastci.neural._hopfield.states import Probes, as_states, pack, unpack
from fastci.neural._hopfield.sweeps import ORDERS
from fastci.neural._hopfield.weights import (
    checked_thresholds,
    checked_weights,
    hebb_weights,
    stored_weights,
    with_restored_weights,
)

Device = Literal["cpu", "cuda"]
Ties = Literal["fire", "keep"]
_TIES = "fire", "keep"
_DEFAULT_READS = 32
_LARGEST = np.finfo(np.float64).max / 4


@storable("neural.Hopfield")
class Hopfield:
    """A recurrent network of neurons whose states are -1 and +1 (Hopfield, 1982).

    An update sets neuron i to +1 if `weights[i] @ state` exceeds its threshold, and to -1 if it falls short.
    The network keeps its own copy of the weights, and cannot be changed. `2 * a + b - 1` is the network whose
    energy is that sum of the energies of the networks `a` and `b`.

    Parameters
    ----------
    weights : array-like or SciPy sparse matrix of shape (neurons, neurons)
        Symmetric, with a zero diagonal.
    thresholds : float or array-like of shape (neurons,), optional
        By default 0.
    ties : {"fire", "keep"}
        Whether a neuron whose net input equals its threshold goes to +1, or keeps its state.
    offset : float
        A constant in the energy.

    Examples
    --------
    >>> from fastci.neural import Hopfield
    >>> net = Hopfield([[0, 1, 2], [1, 0, 1], [2, 1, 0]])
    >>> result = net.recall([-1, 1, 1])
    >>> result.states, result.energy, result.converged
    (array([1, 1, 1]), -4.0, True)
    """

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

    def __add__(self, other: "Hopfield | float") -> Self:
        if isinstance(other, numbers.Real):
            return self._like(self.weights, self._thresholds, self._offset + as_float(other, "a constant"))
        if not isinstance(other, Hopfield):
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

    def __sub__(self, other: "Hopfield | float") -> Self:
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

    def recall(
        self,
        states: ArrayLike,
        order: Literal["cyclic", "synchronous", "random"] | ArrayLike = "cyclic",
        *,
        max_sweeps: int = 100,
        seed: Seed = None,
        device: Device = "cpu",
    ) -> Recall:
        """Update the neurons from each of `states` until nothing changes.

        Parameters
        ----------
        states : array-like of shape (probes, neurons) or (neurons,)
            The probes, of -1 and +1.
        order : {"cyclic", "synchronous", "random"} or sequence of int
            A sweep updates each neuron once: one by one from first to last, all at once, or one by one in an
            order drawn anew for each probe and sweep, or one by one as listed. Only synchronous updates can
            end in a 2-cycle; they stop when a state comes back.
        max_sweeps : int
            The most sweeps for a probe. With 0, the result tells which probes are stable.
        seed : int or numpy.random.Generator, optional
            For the random order.
        device : {"cpu", "cuda"}
            With "cuda", `states` may be on the GPU, and the result then stays there.

        Returns
        -------
        Recall
            With the attributes `states`, `energy`, `converged`, `period` and `n_iter`.

        Examples
        --------
        >>> from fastci.neural import Hopfield
        >>> result = Hopfield([[0, 1], [1, 0]]).recall([[1, 1], [-1, 1]], order="synchronous")
        >>> result.converged, result.period
        (array([ True, False]), array([1, 2]))
        """
        if isinstance(order, list | tuple | range | np.ndarray):
            return self._recall_in_turn(states, _checked_turns(order, self.n_neurons), max_sweeps, device)
        settings = as_choice(order, "order", ORDERS), as_int(max_sweeps, "max_sweeps"), as_seed(seed)
        gpu = on_gpu(device)
        probes = self._probes(states, gpu)
        columns = (self._card if gpu else self._host).settle(probes.bits, *settings)
        return Recall(*(probes.row if probes.is_single else probes.table)(*columns))

    def _recall_in_turn(self, states: ArrayLike, turns: Ints, max_sweeps: int, device: Device) -> Recall:
        """Renumber the neurons, so that the order is the cyclic one."""
        given = as_states(states, "states", self.n_neurons)
        pack(np.atleast_2d(given), "states")  # An error must name the neuron by its own number.
        renumbered = self._like(self.weights[turns][:, turns], self._thresholds[turns], self._offset)
        result = renumbered.recall(given[..., turns], max_sweeps=max_sweeps, device=device)
        return dataclasses.replace(result, states=result.states[..., np.argsort(turns)])

    def anneal(
        self,
        reads: int | None = None,
        sweeps: int | None = None,
        beta: ArrayLike | None = None,
        *,
        states: ArrayLike | None = None,
        seed: Seed = None,
        device: Device = "cpu",
    ) -> Annealing:
        """Search for states of low energy by simulated annealing (Kirkpatrick et al., 1983).

        A sweep offers each neuron a flip, from first to last. One that would raise the energy by `d` is taken
        with the probability `exp(-beta * d)`, and any other always. Each read keeps the best state that it
        had at its start or after a sweep.

        Parameters
        ----------
        reads : int, optional
            The number of independent runs. By default one for each row of `states`, or else 32.
        sweeps : int, optional
            The sweeps of each read. By default as many as `beta` has a number for, or else 1000.
        beta : (float, float), float or array-like of shape (sweeps,), optional
            The inverse temperature: the first and the last, between which it changes by a constant factor;
            one for all sweeps; or one for each. The default range follows the size of the weights.
        states : array-like of shape (reads, neurons) or (neurons,), optional
            Where each read starts, or where all do. By default at random.
        seed : int or numpy.random.Generator, optional
            For the starts and the flips.
        device : {"cpu", "cuda"}
            With "cuda", `states` may be on the GPU, and the result then stays there.

        Returns
        -------
        Annealing
            With the attributes `states`, `energy` and `beta`.

        Examples
        --------
        >>> from fastci.neural import Hopfield
        >>> net = Hopfield([[0, -2, 2], [-2, 0, -2], [2, -2, 0]], thresholds=-1)
        >>> result = net.anneal(reads=2, seed=0)
        >>> result.states[0].tolist(), result.energy
        ([1, -1, 1], array([-7., -7.]))
        """
        gpu, number, size = on_gpu(device), as_seed(seed), self.n_neurons
        schedule = as_schedule(self._beta_range if beta is None else beta, sweeps)
        probes = None if states is None else self._probes(states, gpu)
        count = _checked_reads(reads, probes, size)
        if probes is None:
            starts = random_starts(count, size, number)
        else:
            starts = probes.repeated(count) if probes.is_single else probes.bits
        best, energy = (self._card if gpu else self._host).anneal(starts, spreads_of(schedule), number)
        found, energy = (
            (unpack(best, size, np.int8), energy) if probes is None else probes.table(best, energy)
        )
        return Annealing(found, energy, schedule)

    def energy(self, states: ArrayLike) -> Any:
        """Return `-state @ weights @ state / 2 + thresholds @ state + offset` for a state, or each row.

        Examples
        --------
        >>> from fastci.neural import Hopfield
        >>> Hopfield([[0, 1], [1, 0]], thresholds=[0.5, 0]).energy([[1, 1], [-1, 1]])
        array([-0.5,  0.5])
        """
        probes = Probes(states, self.n_neurons)
        energy = self._host.energy(probes.bits)
        return energy.item() if probes.is_single else energy

    def stable_states(self) -> Array:
        """Return all states that no update changes, as rows of int8 in ascending order. At most 32 neurons.

        Examples
        --------
        >>> from fastci.neural import Hopfield
        >>> Hopfield([[0, 1, 2], [1, 0, 1], [2, 1, 0]]).stable_states().tolist()
        [[-1, -1, -1], [1, 1, 1]]
        """
        return landscape.stable_states(self._host)

    def state_graph(self, *, synchronous: bool = False) -> Any:
        """Return where each update leads from each state, as a `networkx.DiGraph`. At most 16 neurons.

        A node is a state as a tuple, and has the attributes `energy` and `stable`. An edge has `neurons`,
        those whose update takes it. An update is of one neuron, or if `synchronous` of all at once.

        Examples
        --------
        >>> from fastci.neural import Hopfield
        >>> graph = Hopfield([[0, 1], [1, 0]]).state_graph()
        >>> graph.nodes[-1, 1], graph.edges[(-1, 1), (1, 1)]
        ({'energy': 1.0, 'stable': False}, {'neurons': (0,)})
        """
        return landscape.state_graph(self._host, as_bool(synchronous, "synchronous"))

    @functools.cached_property
    def _beta_range(self) -> tuple[float, float]:
        return suitable_range(self._host.links, self._thresholds)

    @functools.cached_property
    def _card(self) -> Any:
        from fastci.neural._hopfield.cuda.runs import Card

        return Card(self._host.links, self._host.neurons)

    def _probes(self, states: ArrayLike, gpu: bool) -> Any:
        if gpu and is_on_gpu(states):
            from fastci.neural._hopfield.cuda.states import CardProbes

            return CardProbes(states, self.n_neurons)
        return Probes(states, self.n_neurons)


def _checked_turns(order: Any, size: int) -> Ints:
    turns = as_numbers(order, "order")
    if turns.dtype.kind not in "iu" or turns.shape != (size,) or (np.sort(turns) != np.arange(size)).any():
        raise ValueError(f"order must list each of the neurons 0 to {size - 1} once, got {order!r:.100}")
    return turns


def _checked_reads(reads: int | None, probes: Any, size: int) -> int:
    rows = None if probes is None or probes.is_single else len(probes.bits)
    count = rows or _DEFAULT_READS if reads is None else as_int(reads, "reads", 1)
    if rows not in (None, count):
        raise ValueError(
            f"states must be one state, or have a row for each of {count} reads, got {rows} rows"
        )
    each = 64 + size * (0.25 + (1 if probes is None else probes.dtype.itemsize))
    check_memory(count * each, f"{count} reads of {size} neurons", "use fewer reads")
    return count
