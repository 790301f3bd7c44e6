"""The Boltzmann machine."""

import functools
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import as_bool, as_float, as_floats, as_int, as_seed, for_kernel
from fastci._core.memory import check_memory
from fastci._core.stored import storable
from fastci._core.typing import Array, Floats, Seed
from fastci.neural._energy.abreast import LANES, links_of
from fastci.neural._energy.chains import advance, kept_states, new_chains, with_free_rest
from fastci.neural._energy.gibbs import Plan
from fastci.neural._energy.phases import Course, trained
from fastci.neural._hopfield.forms import wide
from fastci.neural._hopfield.landscape import check_enumerable
from fastci.neural._hopfield.states import check_shape
from fastci.neural._hopfield.weights import (
    checked_thresholds,
    checked_weights,
    stored_weights,
    with_restored_weights,
)
from fastci.neural._training.solvers import as_solver

_MOST_SUMMED = 24


@storable("neural.energy.BoltzmannMachine")
class BoltzmannMachine:
    """A network of stochastic neurons whose states are 0 and 1 (Ackley, Hinton and Sejnowski, 1985).

    A state's probability is proportional to `exp(-energy / temperature)`. The machine cannot be changed:
    `fit` returns a new one.

    Parameters
    ----------
    weights : array-like or SciPy sparse matrix of shape (neurons, neurons)
        Symmetric, with a zero diagonal. Training changes all of an array's weights, but only those that a
        sparse matrix holds.
    thresholds : float or array-like of shape (neurons,), optional
        By default 0.
    n_visible : int, optional
        So many neurons, from the first on, stand for data; the others are hidden. By default all.
    temperature : float

    Examples
    --------
    >>> from fastci.neural.energy import BoltzmannMachine
    >>> machine = BoltzmannMachine([[0, 3], [3, 0]], thresholds=1.5)
    >>> machine.probabilities().round(2).tolist()
    [[0.41, 0.09], [0.09, 0.41]]
    >>> machine.sample(10_000, seed=0).all(axis=1).mean().round(1).item()
    0.4
    """

    def __init__(
        self,
        weights: Any,
        thresholds: ArrayLike | None = None,
        *,
        n_visible: int | None = None,
        temperature: float = 1.0,
    ) -> None:
        self._matrix = wide(checked_weights(weights))
        with np.errstate(over="ignore"):
            if not abs(self._matrix).sum() < np.finfo(np.float64).max / 4:
                raise ValueError("weights are too large: their sum overflows")
        size = self._matrix.shape[0]
        self._thresholds = checked_thresholds(thresholds, size)
        self._n_visible = size if n_visible is None else as_int(n_visible, "n_visible", 1, size)
        self._temperature = as_float(temperature, "temperature", positive=True)

    @classmethod
    def random(cls, n_visible: int, n_hidden: int = 0, *, scale: float = 0.1, seed: Seed = None) -> Self:
        """Return a machine to train, with normal weights of this `scale` between all neurons.

        Examples
        --------
        >>> from fastci.neural.energy import BoltzmannMachine
        >>> BoltzmannMachine.random(3, 2, seed=0)
        <Boltzmann machine of 3 visible and 2 hidden neurons>
        """
        size = as_int(n_visible, "n_visible", 1) + as_int(n_hidden, "n_hidden")
        check_memory(48.0 * size * size, f"a machine of {size} neurons", "use fewer neurons")
        draws = np.random.default_rng(as_seed(seed)).normal(0, as_float(scale, "scale", 0), (size, size))
        return cls(np.triu(draws, 1) + np.triu(draws, 1).T, n_visible=n_visible)

    def _stored(self) -> dict[str, Any]:
        rest = {
            "thresholds": self._thresholds,
            "n_visible": self._n_visible,
            "temperature": self._temperature,
        }
        return stored_weights(self._matrix) | rest

    @classmethod
    def _restored(cls, **state: Any) -> Self:
        return cls(**with_restored_weights(state))

    def __repr__(self) -> str:
        hidden = self.n_neurons - self._n_visible
        return f"<Boltzmann machine of {self._n_visible} visible and {hidden} hidden neurons>"

    @property
    def n_neurons(self) -> int:
        """The number of neurons, visible and hidden."""
        return len(self._thresholds)

    @property
    def n_visible(self) -> int:
        """The number of visible neurons."""
        return self._n_visible

    @property
    def weights(self) -> Any:
        """The weights: a read-only array, or a copy as a `csr_array` if they were sparse."""
        return for_kernel(self._matrix) if isinstance(self._matrix, np.ndarray) else self._matrix.copy()

    @property
    def thresholds(self) -> Floats:
        """The thresholds, as a read-only array."""
        return for_kernel(self._thresholds)

    @property
    def temperature(self) -> float:
        """The temperature."""
        return self._temperature

    def energy(self, states: ArrayLike) -> Any:
        """Return `-state @ weights @ state / 2 + thresholds @ state` for a state of all neurons, or each row.

        Examples
        --------
        >>> from fastci.neural.energy import BoltzmannMachine
        >>> BoltzmannMachine([[0, 3], [3, 0]], thresholds=1).energy([[0, 1], [1, 1]])
        array([ 1., -1.])
        """
        from scipy.sparse import csr_array

        given = _binary(states, "states", self.n_neurons, gaps=False)
        return (given * (self._thresholds - (csr_array(self._matrix) @ given.T).T / 2)).sum(-1)

    def probabilities(self) -> Floats:
        """Return the exact probability of each state, with an axis for each neuron. At most 24 neurons."""
        return np.exp(self._log_probabilities()).reshape((2,) * self.n_neurons)

    def score_samples(self, X: ArrayLike) -> Any:
        """Return the exact log probability of a visible state, or of each row. At most 24 neurons.

        Examples
        --------
        >>> from fastci.neural.energy import BoltzmannMachine
        >>> BoltzmannMachine([[0, 3], [3, 0]], 1.5, n_visible=1).score_samples([[0], [1]]).round(3)
        array([-0.693, -0.693])
        """
        from scipy.special import logsumexp

        given = _binary(X, "X", self._n_visible, gaps=False)
        table = logsumexp(self._log_probabilities().reshape(2**self._n_visible, -1), axis=1)
        return table[given.astype(np.int64) @ (1 << np.arange(self._n_visible)[::-1])]

    def sample(
        self,
        n_samples: int,
        clamp: ArrayLike | None = None,
        *,
        n_chains: int = 16,
        burn_in: int = 100,
        thin: int = 1,
        start_temperature: float | None = None,
        seed: Seed = None,
    ) -> Array:
        """Draw states of all neurons by Gibbs sampling. A sweep draws each free neuron, from first to last.

        Parameters
        ----------
        n_samples : int
        clamp : array-like of shape (neurons,) or (cases, neurons), optional
            0 or 1 holds a neuron, and NaN leaves it free. The hidden neurons' columns may be left out.
        n_chains : int
            How many independent chains from random starts share the samples of a case, in turn.
        burn_in : int
            The sweeps of each chain before those that count.
        thin : int
            The sweeps of a chain for each of its samples.
        start_temperature : float, optional
            During the burn-in, the temperature goes from this to the machine's by a constant factor.
        seed : int or numpy.random.Generator, optional

        Returns
        -------
        ndarray of int8
            Of the shape (n_samples, neurons), or (cases, n_samples, neurons).

        Examples
        --------
        >>> import numpy as np
        >>> from fastci.neural.energy import BoltzmannMachine
        >>> states = BoltzmannMachine([[0, 3], [3, 0]], 1.5).sample(10_000, [1, np.nan], seed=0)
        >>> states.mean(axis=0).round(1).tolist()
        [1.0, 0.8]
        """
        count, size = as_int(n_samples, "n_samples", 1), self.n_neurons
        width = min(as_int(n_chains, "n_chains", 1), count)
        cases, length = (
            self._clamps(np.full(size, np.nan) if clamp is None else clamp, "clamp"),
            -(-count // width),
        )
        rows = np.atleast_2d(cases)
        need = (len(rows) * width + LANES) * size * (3.0 * length + 16)
        check_memory(need, f"{count} samples of {size} neurons for {len(rows)} cases", "draw fewer samples")
        cooling = self._cooling(start_temperature, as_int(burn_in, "burn_in"))
        plan = Plan(cooling, self._temperature, as_int(thin, "thin", 1, 2**60 // length), as_seed(seed), 0)
        advance(
            self._links, self.thresholds, runs := new_chains(rows.repeat(width, 0), length), plan, fresh=True
        )
        states = kept_states(runs, len(rows) * width).reshape(len(rows), width, length, size)
        states = np.ascontiguousarray(states.swapaxes(1, 2).reshape(len(rows), -1, size)[:, :count])
        return states if cases.ndim == 2 else states[0]

    def fit(
        self,
        X: ArrayLike,
        *,
        max_iter: int = 100,
        batch_size: int = 64,
        solver: Any = "sgd",
        learning_rate: float = 0.1,
        sweeps: int = 5,
        persistent: bool = True,
        start_temperature: float | None = None,
        seed: Seed = None,
    ) -> Self:
        """Return a machine that is trained, from this one's weights, to make the rows of `X` likely.

        A step counts how often neurons are on, alone and in pairs: while the visible ones are clamped to the
        rows of a batch, and while all run free. The difference is the log-likelihood's gradient.

        Parameters
        ----------
        X : array-like of shape (samples, n_visible)
            Of 0 and 1, and NaN where a value is missing.
        max_iter : int
            The number of epochs. Each takes the rows in a new order.
        batch_size : int
            The rows of a step, and the number of free chains.
        solver : str or an optimiser of `fastci.neural.optimizers`
        learning_rate : float
        sweeps : int
            Each phase makes so many sweeps to near its equilibrium, and then counts in as many more.
        persistent : bool
            Whether the free chains run on from step to step, or start at random as the clamped ones do.
        start_temperature : float, optional
            Chains that start at random are cooled from this temperature before they count.
        seed : int or numpy.random.Generator, optional

        Examples
        --------
        >>> import numpy as np
        >>> from fastci.neural.energy import BoltzmannMachine
        >>> machine = BoltzmannMachine.random(2, seed=0).fit([[0, 1], [1, 0]], max_iter=2000, seed=0)
        >>> machine.probabilities().round(1).tolist()
        [[0.0, 0.5], [0.5, 0.0]]
        """
        rows = np.atleast_2d(_binary(X, "X", self._n_visible, gaps=True))
        cooling = self._cooling(start_temperature, as_int(sweeps, "sweeps", 1))
        course = Course(
            as_int(max_iter, "max_iter", 1),
            as_int(batch_size, "batch_size", 1),
            as_solver(solver),
            as_float(learning_rate, "learning_rate", positive=True),
            as_bool(persistent, "persistent"),
            Plan(cooling, self._temperature, 1, as_seed(seed), 0),
        )
        weights, thresholds = trained(self._matrix, self._thresholds, rows, course)
        return type(self)(weights, thresholds, n_visible=self._n_visible, temperature=self._temperature)

    @functools.cached_property
    def _links(self) -> Any:
        return links_of(self._matrix)

    def _clamps(self, values: ArrayLike, name: str) -> Floats:
        given = _binary(values, name, None, gaps=True)
        if given.shape[-1] not in (self._n_visible, self.n_neurons):
            raise ValueError(
                f"{name} must have a value for each of the {self._n_visible} visible neurons or of all "
                f"{self.n_neurons}, got shape {given.shape}"
            )
        return with_free_rest(given, self.n_neurons)

    def _cooling(self, start: float | None, sweeps: int) -> Floats:
        first = self._temperature if start is None else as_float(start, "start_temperature", positive=True)
        check_memory(32.0 * sweeps, f"a schedule of {sweeps} sweeps", "use fewer sweeps")
        return np.geomspace(first, self._temperature, sweeps, endpoint=False)

    def _log_probabilities(self) -> Floats:
        """The first neuron is the highest bit of a state's number."""
        from scipy.special import logsumexp

        check_enumerable(self.n_neurons, _MOST_SUMMED, "an exact probability", "estimate it with sample")
        weights = self._matrix if isinstance(self._matrix, np.ndarray) else self._matrix.toarray()
        energies = np.zeros(1)
        for neuron in reversed(range(self.n_neurons)):
            cost = self._thresholds[neuron : neuron + 1]  # Of turning it on, in each state of the later ones.
            for weight in weights[neuron, :neuron:-1]:
                cost = np.concatenate([cost, cost - weight])
            energies = np.concatenate([energies, energies + cost])
        with np.errstate(over="ignore"):
            logs = (energies.min() - energies) / self._temperature
        return logs - logsumexp(logs)


def _binary(values: ArrayLike, name: str, count: int | None, gaps: bool) -> Floats:
    given = as_floats(values, name, finite=False)
    check_shape(given, name, count)
    if len(faults := np.argwhere((given != 0) & (given != 1) & ~(gaps & np.isnan(given)))):
        found = given[tuple(faults[0])]
        hint = "; (x + 1) / 2 converts from -1 and +1" if found == -1 else ""
        allowed = "0, 1 and NaN" if gaps else "0 and 1"
        raise ValueError(f"{name} must hold only {allowed}, got {found} at {faults[0].tolist()}{hint}")
    return given
