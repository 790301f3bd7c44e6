"""MiniSom's class. Scripts reach into its private names, so those that its own tests use are kept."""

import math
import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import (
    as_choice,
    as_float,
    as_floats,
    as_int,
)
from fastci._core.memory import check_memory
from fastci._core.stored import storable
from fastci._core.typing import Floats
from fastci.compat.minisom import _decay
from fastci.compat.minisom._codebook import OWN_METRICS
from fastci.compat.minisom._lattice import (
    LEAST_SIGMA,
    NEIGHBORHOODS,
    OWN_NEIGHBORHOODS,
    function_of,
)
from fastci.compat.minisom._training import Training
from fastci.neural._som.metrics import METRICS


def fast_norm(x: ArrayLike) -> float:
    """Return the length of a vector.

    Examples
    --------
    >>> from fastci.compat.minisom import fast_norm
    >>> float(fast_norm([3, 4]))
    5.0
    """
    return np.sqrt(np.dot(x, x))


@storable("compat.minisom.MiniSom")
class MiniSom(Training):
    """A self-organising map with the interface, the random draws and the rules of MiniSom's.

    Parameters
    ----------
    x, y : int
        The sides of the grid.
    input_len : int
        The number of features.
    sigma, learning_rate : float
        Their values at the first step.
    decay_function : {"asymptotic_decay", "inverse_decay_to_zero", "linear_decay_to_zero"} or callable
        For the rate. A function gets the first value, the step and the number of steps.
    neighborhood_function : {"gaussian", "mexican_hat", "bubble", "triangle"}
    topology : {"rectangular", "hexagonal"}
    activation_distance : {"euclidean", "cosine", "manhattan", "chebyshev"} or callable
        A function gets a sample and the weights, and returns the distances. It runs at Python's speed.
    random_seed : int or numpy.random.RandomState, optional
    sigma_decay_function : {"asymptotic_decay", "inverse_decay_to_one", "linear_decay_to_one"} or callable

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastci.compat.minisom import MiniSom
    >>> X = load_iris().data
    >>> som = MiniSom(7, 7, 4, sigma=2, random_seed=0)
    >>> som.pca_weights_init(X)
    >>> som.train_random(X, 5000)
    >>> som.get_weights().shape, bool(som.quantization_error(X) < 0.3)
    ((7, 7, 4), True)
    """

    _asymptotic_decay = staticmethod(_decay.asymptotic_decay)
    _inverse_decay_to_zero = staticmethod(_decay.inverse_decay_to_zero)
    _linear_decay_to_zero = staticmethod(_decay.linear_decay_to_zero)
    _inverse_decay_to_one = staticmethod(_decay.inverse_decay_to_one)
    _linear_decay_to_one = staticmethod(_decay.linear_decay_to_one)

    def __init__(
        self,
        x: int,
        y: int,
        input_len: int,
        sigma: float = 1,
        learning_rate: float = 0.5,
        decay_function: str | _decay.Decay = "asymptotic_decay",
        neighborhood_function: str = "gaussian",
        topology: str = "rectangular",
        activation_distance: str | Callable[[Any, Floats], Floats] = "euclidean",
        random_seed: Any = None,
        sigma_decay_function: str | _decay.Decay = "asymptotic_decay",
    ) -> None:
        x, y, self._input_len = as_int(x, "x", 1), as_int(y, "y", 1), as_int(input_len, "input_len", 1)
        check_memory(64.0 * x * y * (self._input_len + 2), f"a map of {x} x {y} units", "lower x or y")
        self._sigma = as_float(sigma, "sigma", LEAST_SIGMA, positive=True)
        self._learning_rate = as_float(learning_rate, "learning_rate")
        self._learning_rate_decay_function = _decay.chosen(
            self, decay_function, "decay_function", _decay.FOR_RATES
        )
        self._sigma_decay_function = _decay.chosen(
            self, sigma_decay_function, "sigma_decay_function", _decay.FOR_RADII
        )
        self.topology = as_choice(topology, "topology", ("rectangular", "hexagonal"))
        as_choice(neighborhood_function, "neighborhood_function", NEIGHBORHOODS)
        self.neighborhood = getattr(self, f"_{neighborhood_function}")
        if not callable(activation_distance):
            as_choice(activation_distance, "activation_distance, if not a function,", METRICS)
        self._activation_distance = (
            activation_distance
            if callable(activation_distance)
            else getattr(self, f"_{activation_distance}_distance")
        )
        if sigma > math.hypot(x, y):
            warnings.warn("sigma might be too high: it is longer than the map's diagonal", stacklevel=2)
        if neighborhood_function == "triangle" and topology == "hexagonal":
            warnings.warn("triangle neighborhood function ignores the hexagonal topology", stacklevel=2)
        if neighborhood_function in ("triangle", "bubble") and sigma % 1:
            warnings.warn(
                f"sigma should be an integer for the {neighborhood_function} neighborhood", stacklevel=2
            )

        given = isinstance(random_seed, np.random.RandomState)
        self._random_generator = random_seed if given else np.random.RandomState(random_seed)
        start = 2 * self._random_generator.rand(x, y, input_len) - 1
        self._weights = start / np.linalg.norm(start, axis=2, keepdims=True)
        self._activation_map = np.zeros((x, y))
        self._place_units(x, y)

    def __repr__(self) -> str:
        x, y = self._shape
        return f"<MiniSom of {x} x {y} units, {self.topology}, with {self._input_len} features>"

    def _stored(self) -> dict[str, Any]:
        def named(function: Any) -> Any:
            """A user's function is returned as it is, and then refused."""
            own = function_of(function) or function
            known = *OWN_METRICS, *OWN_NEIGHBORHOODS, *_decay.FOR_RATES, *_decay.FOR_RADII
            return own.__name__.removeprefix("_").removesuffix("_distance") if own in known else function

        if self._units_moved() or any(map(callable, map(vars(self).get, dir(Training)))):
            raise TypeError("a MiniSom with moved units or replaced methods cannot be stored; pickle it")
        return {
            "weights": np.asarray(self._weights),
            "generator": self._random_generator,
            "sigma": self._sigma,
            "learning_rate": self._learning_rate,
            "decay_function": named(self._learning_rate_decay_function),
            "neighborhood_function": named(self.neighborhood),
            "topology": self.topology,
            "activation_distance": named(self._activation_distance),
            "sigma_decay_function": named(self._sigma_decay_function),
        }

    @classmethod
    def _restored(cls, weights: Floats, generator: np.random.RandomState, **options: Any) -> Self:
        weights = np.array(as_floats(weights, "weights", ndim=3, keep_float32=True))
        with warnings.catch_warnings(action="ignore"):  # The user has seen them.
            som = cls(*weights.shape, **options)
        som._weights = weights
        som._random_generator.set_state(generator.get_state())
        return som
