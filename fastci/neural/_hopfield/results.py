"""What a Hopfield network's runs return."""

from dataclasses import dataclass
from typing import Any

from fastci._core.reprs import summary_of_fields
from fastci._core.stored import storable
from fastci._core.typing import Array, Floats


@storable("neural.Recall")
@dataclass(frozen=True, eq=False)
class Recall:
    """Where `Hopfield.recall` ended. Each attribute has one entry a probe; a single probe gives scalars.

    Attributes
    ----------
    states : ndarray
        The last states, in the shape and the type of the probes.
    energy : ndarray of float
        The energy of each.
    converged : ndarray of bool
        Whether it is stable: no update would change it.
    period : ndarray of int
        1 if it is stable, 2 if synchronous updates swap it with another for ever, 0 if the sweeps ran out.
    n_iter : ndarray of int
        How many sweeps changed the state.
    """

    states: Array
    energy: Any
    converged: Any
    period: Any
    n_iter: Any

    __repr__ = summary_of_fields


@storable("neural.Annealing")
@dataclass(frozen=True, eq=False)
class Annealing:
    """What `Hopfield.anneal` found.

    Attributes
    ----------
    states : ndarray of shape (reads, neurons)
        The best state of each read: of int8, or in the type of the start states.
    energy : ndarray of shape (reads,)
        The energy of each.
    beta : ndarray of shape (sweeps,)
        The inverse temperature of each sweep.
    """

    states: Array
    energy: Floats
    beta: Floats

    __repr__ = summary_of_fields
