"""The continuous Hopfield network."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import as_float, as_floats
from fastci._core.memory import check_memory
from fastci._core.progress import paced
from fastci._core.reprs import summary_of_fields
from fastci._core.sparse import Csr
from fastci._core.stored import storable
from fastci._core.threads import run_rows
from fastci._core.typing import Floats
from fastci.neural._energy.abreast import LANES, in_groups, in_rows, links_of, sweep_seconds
from fastci.neural._energy.graded import Dynamics, Runs, relax_groups
from fastci.neural._hopfield import Hopfield
from fastci.neural._hopfield.schedule import as_schedule
from fastci.neural._hopfield.states import check_shape

_NEARLY_ONE = 1 - 2.0**-53


@storable("neural.energy.Relaxation")
@dataclass(frozen=True, eq=False)
class Relaxation:
    """Where `relax` ended. Each attribute has one entry a run; a single state gives scalars.

    Attributes
    ----------
    states : ndarray of float
        The last states, from -1 to 1.
    energy : ndarray of float
        The network's energy at each, plus the sum over the neurons of the integral of `artanh / beta` from 0
        to their state, for the last `beta`.
    converged : ndarray of bool
        Whether it has settled.
    n_iter : ndarray of int
        How many sweeps it made.
    """

    states: Floats
    energy: Any
    converged: Any
    n_iter: Any

    __repr__ = summary_of_fields


def relax(
    net: Hopfield,
    states: ArrayLike,
    beta: ArrayLike,
    *,
    max_sweeps: int | None = None,
    step: float | None = None,
    tol: float = 1e-6,
) -> Relaxation:
    """Run a network with graded neurons, whose states are `tanh(beta * (net input - threshold))`.

    This is the continuous network of Hopfield (1984). A `beta` that grows makes it mean-field annealing.

    Parameters
    ----------
    net : Hopfield
    states : array-like of shape (runs, neurons) or (neurons,)
        The starts, from -1 to 1.
    beta : float, (float, float) or array-like of shape (sweeps,)
        The gain: one for all sweeps; the first and the last, between which it changes by a constant factor;
        or one for each. The larger it is, the nearer to -1 and +1 the states end.
    max_sweeps : int, optional
        By default as many as `beta` has a number for, or else 1000. A `beta` that changes spans them all.
    step : float, optional
        By default a sweep sets the neurons one by one, which at a constant gain never raises the energy. With
        a step of at most 1, it is a step of Euler's method for `du/dt = net input - threshold - u`, where the
        states are `tanh(beta * u)`. A step that is too long oscillates.
    tol : float
        Once `beta` has its last value, a run stops after a sweep in which no neuron was farther than this
        from the state that its net input asks for.

    Returns
    -------
    Relaxation
        With the attributes `states`, `energy`, `converged` and `n_iter`.

    Examples
    --------
    >>> from fastci.neural import Hopfield, energy
    >>> result = energy.relax(Hopfield([[0, 1], [1, 0]]), [0.1, 0.2], beta=2)
    >>> result.states.round(3), result.converged
    (array([0.958, 0.958]), True)
    """
    if not isinstance(net, Hopfield):
        raise TypeError(f"net must be a Hopfield network, got {type(net).__name__}")
    given = as_floats(states, "states")
    check_shape(given, "states", net.n_neurons)
    if (largest := np.abs(given).max()) > 1:
        raise ValueError(f"states must lie between -1 and 1, got a size of {largest}")
    rule, starts = (
        _dynamics(net, as_schedule(beta, max_sweeps, "max_sweeps"), step, tol),
        np.atleast_2d(given),
    )
    count = len(starts)
    check_memory(48.0 * (count + LANES) * net.n_neurons, f"{count} runs", "use fewer states")
    links, runs = links_of(net.weights), _started(starts, rule)
    groups, seconds = len(runs.states), sweep_seconds(links)
    for first, last in paced("relax", len(rule.gains), groups * seconds):
        run_rows(
            "runs", relax_groups, groups, links, rule, runs, first, last, row_seconds=seconds * (last - first)
        )
        if not runs.going.any():
            break
    ends = in_rows(runs.states, count)
    columns = _energy(net, links, ends, rule.gains[-1]), runs.going[:count] == 0, runs.sweeps[:count]
    return (
        Relaxation(ends, *columns) if given.ndim == 2 else Relaxation(ends[0], *(c.item() for c in columns))
    )


def _dynamics(net: Hopfield, gains: Floats, step: float | None, tol: float) -> Dynamics:
    if not len(gains):
        raise ValueError("max_sweeps must be at least 1, got 0")
    if len(odd := gains[(gains < 1e-300) | (gains == np.inf)]):
        raise ValueError(f"beta must be finite and at least 1e-300, got {odd[0]}")
    steady = int(np.flatnonzero(gains != gains[-1]).max(initial=-1)) + 1
    length = 0.0 if step is None else as_float(step, "step", high=1, positive=True)
    return Dynamics(net.thresholds, gains, steady, length, as_float(tol, "tol", 0))


def _started(starts: Floats, rule: Dynamics) -> Runs:
    states = in_groups(starts, np.float64)
    potentials = np.arctanh(states.clip(-_NEARLY_ONE, _NEARLY_ONE)) / rule.gains[0] if rule.step else states
    going = (np.arange(len(states) * LANES) < len(starts)).astype(np.int64)
    return Runs(states, potentials, going, np.zeros_like(going))


def _energy(net: Hopfield, links: Csr, ends: Floats, gain: float) -> Floats:
    from scipy.sparse import csr_array
    from scipy.special import xlog1py

    weights, energy = csr_array(links[::-1], (net.n_neurons,) * 2), np.empty(len(ends))

    def work(start: int, stop: int) -> None:
        states = ends[start:stop]
        inputs = np.ascontiguousarray((weights @ states.T).T)  # BLAS would give other bits on other threads.
        graded = (xlog1py(1 + states, states) + xlog1py(1 - states, -states)) / 2 / gain
        energy[start:stop] = (states * (net.thresholds - inputs / 2) + graded).sum(1) + net.offset

    run_rows("energy", work, len(ends), row_seconds=sweep_seconds(links) / 4, multiple=LANES)
    return energy
