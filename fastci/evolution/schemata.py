"""Why genetic algorithms work, after Holland (1975): schemata, their theorem, and the two-armed bandit."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import as_choice, as_float, as_floats, as_int, as_numbers
from fastci._core.stored import storable
from fastci._core.typing import Floats
from fastci.evolution._checks import as_points
from fastci.evolution._shown import Shown
from fastci.evolution._spaces import Bits

__all__ = ["Schema", "bandit_loss"]


@storable("evolution.schemata.Schema")
@dataclass(frozen=True)
class Schema(Shown):
    """A set of bit strings, written with 0, 1 and the wildcard `*`.

    Examples
    --------
    >>> schema = Schema("1**0*")
    >>> schema.order, schema.defining_length, schema.n_strings
    (2, 3, 8)
    >>> schema.matches([[1, 0, 1, 0, 1], [1, 1, 1, 1, 1]])
    array([ True, False])
    """

    pattern: str

    def __post_init__(self) -> None:
        if not isinstance(self.pattern, str):
            raise TypeError(f"pattern must be text, got {self.pattern!r:.100}")
        if not self.pattern or self.pattern.strip("01*"):
            raise ValueError(f"pattern must be one or more of 0, 1 and *, got {self.pattern!r:.100}")

    @property
    def order(self) -> int:
        """How many bits are fixed."""
        return len(self.pattern) - self.pattern.count("*")

    @property
    def defining_length(self) -> int:
        """How far the last fixed bit is from the first."""
        return max(len(self.pattern.strip("*")) - 1, 0)

    @property
    def n_strings(self) -> int:
        """How many strings match."""
        return 2 ** self.pattern.count("*")

    def matches(self, bits: ArrayLike) -> Any:
        """Return whether a string of bits matches, or whether each of some rows does."""
        bits, space = as_points(bits, "bits"), Bits(len(self.pattern))
        fixed, ones = (
            space._encode([mark in kept for mark in self.pattern], "pattern") for kept in ("01", "1")
        )
        matches = ((space._encode(bits, "bits") & fixed) == ones).all(axis=1)
        return matches if bits.ndim == 2 else bool(matches[0])

    def mean_fitness(self, population: ArrayLike, fitness: ArrayLike) -> float:
        """Return the mean fitness of the rows that match, or NaN if none does."""
        matches, values = self._matches(population, fitness)
        return float(values[matches].mean()) if matches.any() else math.nan

    def _matches(self, population: ArrayLike, fitness: ArrayLike) -> tuple[Any, Floats]:
        matches, values = np.atleast_1d(self.matches(population)), as_floats(fitness, "fitness", ndim=1)
        if len(values) != len(matches):
            raise ValueError(
                f"fitness must have a value for each of the {len(matches)} rows, got {len(values)}"
            )
        return matches, values

    def bound(
        self,
        population: ArrayLike,
        fitness: ArrayLike,
        *,
        crossover_rate: float,
        mutation_rate: float,
        mutation: Literal["each_bit", "one_bit"] = "each_bit",
    ) -> float:
        """Return the schema theorem's lower bound on the expected matches in the next generation.

        It holds for roulette selection, one-point crossover and no elite.

        Parameters
        ----------
        population : array of shape (rows, bits)
        fitness : array of shape (rows,)
            At least 0; greater is better.
        crossover_rate : float
            The chance that a pair is crossed.
        mutation_rate : float
            The chance that each bit flips; or with `mutation="one_bit"`, that a child has one bit flipped.
        """
        matches, values = self._matches(population, fitness)
        crossing, flipping = (
            as_float(crossover_rate, "crossover_rate", 0, 1),
            as_float(mutation_rate, "mutation_rate", 0, 1),
        )
        if not len(values) or (values < 0).any():
            raise ValueError("fitness must have one or more values, and none below 0")
        weights, length = values / values.max() if values.any() else values + 1, len(self.pattern)
        share = weights[matches].sum() / weights.sum()  # Of the parents.
        uncut = 1 - crossing * self.defining_length / max(length - 1, 1) * (1 - share)
        if as_choice(mutation, "mutation", ("each_bit", "one_bit")) == "one_bit":
            return float(len(values) * share * uncut * (1 - flipping * self.order / length))
        return float(len(values) * share * uncut * (1 - flipping) ** self.order)


def bandit_loss(n_trials: int, explored: ArrayLike, means: ArrayLike, deviations: ArrayLike) -> Any:
    """Return the expected loss from trying each of two arms `explored` times, and then keeping to the better.

    Payoffs are normal. The loss is counted against playing the truly better arm in all `n_trials`.

    Parameters
    ----------
    n_trials : int
    explored : int or array of int
        From 0 to half the trials.
    means, deviations : arrays of shape (2,)
        Of the two arms' payoffs.

    Examples
    --------
    >>> int(bandit_loss(1000, range(501), [1.0, 0.5], [1, 1]).argmin())
    38
    """
    from scipy.special import ndtr

    n_trials, tried = as_int(n_trials, "n_trials", 1), as_numbers(explored, "explored").astype(np.float64)
    if not ((tried >= 0) & (tried <= n_trials / 2) & (np.floor(tried) == tried)).all():
        raise ValueError(f"explored must be whole numbers from 0 to {n_trials // 2}")
    means, deviations = as_floats(means, "means"), as_floats(deviations, "deviations")
    if means.shape != (2,) or deviations.shape != (2,) or (deviations < 0).any():
        raise ValueError("means and deviations must have two numbers each, and no deviation below 0")
    gap, spread = abs(means[0] - means[1]), math.hypot(*deviations)
    wrong = ndtr(-gap * np.sqrt(tried) / spread) if spread else 0.5 * (tried == 0)
    return gap * (tried + wrong * (n_trials - 2 * tried))
