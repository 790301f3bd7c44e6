"""The Hopfield network: recall, annealing and the landscape of its energy."""

import dataclasses
import functools
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import (
    as_bool,
    as_choice,
    as_int,
    as_numbers,
    as_seed,
    is_on_gpu,
)
from fastci._core.cuda.driver import on_gpu
from fastci._core.memory import check_memory
from fastci._core.stored import storable
from fastci._core.typing import Array, Ints, Seed
from fastci.neural._hopfield import landscape
from fastci.neural._hopfield.definition import Definition
from fastci.neural._hopfield.results import Annealing, Recall
from fastci.neural._hopfield.runs import random_starts
from fastci.neural._hopfield.schedule import as_schedule, spreads_of, suitable_range
from fastci.neural._hopfield.states import Probes, as_states, pack, unpack
from fastci.neural._hopfield.sweeps import ORDERS

Device = Literal["cpu", "cuda"]
_DEFAULT_READS = 32


@storable("neural.Hopfield")
class Hopfield(Definition):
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
