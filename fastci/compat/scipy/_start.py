"""The box that is searched, and the start population in it."""

from typing import Any

import numpy as np
from scipy.optimize import Bounds

from fastci._core.checks import as_choice, as_floats, as_int
from fastci._core.typing import Floats
from fastci.evolution._checks import as_size
from fastci.evolution._spaces import Real, check_pool

SMALLEST = 5  # Of a population.


class Box:
    """Checked bounds. A whole-number gene moves over all the reals that round to one of its values."""

    def __init__(self, bounds: Any, integrality: Any) -> None:
        pairs = np.broadcast_arrays(bounds.lb, bounds.ub) if isinstance(bounds, Bounds) else None
        limits = as_floats(bounds if pairs is None else np.transpose(pairs), "bounds")
        if limits.ndim != 2 or limits.shape[1] != 2 or len(limits) == 0:
            raise ValueError(
                f"bounds must have a (min, max) pair for each variable, got shape {limits.shape}"
            )
        self.given = np.sort(limits.T, axis=0)
        self.space = Real(*self.given)
        self.low, self.high = self.given.copy()
        self.whole = np.empty(0, np.int64)
        try:
            flags = np.asarray(integrality, bool)
        except (TypeError, ValueError):
            raise ValueError("integrality must be True or False for each variable") from None
        if flags.any():
            self._widen(flags)

    def _widen(self, integrality: Any) -> None:
        if integrality.shape not in ((), (1,), self.low.shape):
            raise ValueError(f"integrality must have {len(self.low)} entries, got shape {integrality.shape}")
        self.whole = whole = np.flatnonzero(np.broadcast_to(integrality, self.low.shape))
        least, most = np.ceil(self.low[whole]), np.floor(self.high[whole])
        if (least > most).any():
            raise ValueError(
                "One of the integrality constraints does not have any possible integer values between the "
                f"lower/upper bounds: that of variable {whole[np.argmax(least > most)]}"
            )
        self.low[whole] = np.minimum(np.nextafter(least - 0.5, np.inf), least)
        self.high[whole] = np.maximum(np.nextafter(most + 0.5, -np.inf), most)

    def rounded(self, x: Floats) -> Floats:
        """Return a copy of a point, or of rows of points, as functions see them."""
        x = x.copy()
        if len(self.whole):
            x[..., self.whole] = np.rint(x[..., self.whole])
        return x

    def pivots(self) -> Floats:
        """Return a power of two for each gene, whose last place is as fine as SciPy's unit cube.

        Around 0, floats are far finer. A run towards a value of 0 there would never meet a relative `tol`.
        """
        return np.ldexp(0.25, np.frexp(self.high - self.low)[1])

    def scaled(self, shares: Floats) -> Floats:
        return np.minimum(self.low + (self.high - self.low) * shares, self.high)

    def population(self, init: Any, popsize: Any, x0: Any, rng: np.random.Generator) -> Floats:
        """Return the start population."""
        if isinstance(init, str):
            population = self.scaled(self._sample(init, as_int(popsize, "popsize"), rng))
        else:
            population = as_floats(init, "init", finite=False)
            if population.shape[1:] != self.low.shape or len(population) < SMALLEST:
                raise ValueError(
                    "The population supplied needs to have shape (S, len(x)), where S > 4; "
                    f"init has shape {population.shape}"
                )
            if np.isnan(population).any():
                raise ValueError("init must not hold NaN")
            population = population.clip(self.low, self.high)
        if x0 is not None:
            x0 = as_floats(x0, "x0").ravel()
            if len(x0) not in (1, len(self.low)):
                raise ValueError(f"x0 must have {len(self.low)} entries, got {len(x0)}")
            if ((x0 < self.given[0]) | (x0 > self.given[1])).any():
                raise ValueError("Some entries in x0 lay outside the specified bounds")
            population[0] = x0.clip(self.low, self.high)
        return population

    def _sample(self, init: str, popsize: int, rng: np.random.Generator) -> Floats:
        """Return points in the unit cube."""
        as_choice(init, "init", ("latinhypercube", "sobol", "halton", "random"))
        size, rows = len(self.low), max(SMALLEST, popsize * max(1, int((self.low < self.high).sum())))
        rows = as_size(1 << (rows - 1).bit_length() if init == "sobol" else rows, "the population (popsize)")
        check_pool(self.space, 4 * rows, rows)
        if init == "random":
            return rng.random((rows, size))
        if init == "latinhypercube":
            return rng.permuted((np.arange(rows)[:, None] + rng.random((rows, size))) / rows, axis=0)
        from scipy.stats import qmc

        return (qmc.Sobol if init == "sobol" else qmc.Halton)(size, seed=rng).random(rows)
