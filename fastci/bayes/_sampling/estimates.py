"""The answer of an approximate method."""

import math
import warnings
from typing import TYPE_CHECKING, Any

import numpy as np

from fastci._core.checks import as_bool, as_float, as_floats, as_int
from fastci._core.stored import storable
from fastci._core.typing import Floats, Ints
from fastci.bayes._names import as_states
from fastci.bayes._posteriors import Posteriors, Span
from fastci.bayes._sampling.frames import as_frame, category_types

if TYPE_CHECKING:
    import pandas


@storable("bayes.approximate.Estimates")
class Estimates(Posteriors):
    """Each target's estimated probabilities, in the order of its states, and how far to trust them.

    Like the answer of `JunctionTree.query`, it is a mapping of 1-D arrays with `to_frame()` and
    `log_evidence`, which here is an estimate. What a method does not have is NaN or None.

    Attributes
    ----------
    converged : bool
        False if the method saw a reason to doubt its answer, which it gave in a `ConvergenceWarning`.
    effective_size : float
        How many independent cases the sample is worth for the state that it serves worst. So a probability's
        standard error is at most about `sqrt(p * (1 - p) / effective_size)`.
    r_hat : float
        Of `gibbs`: the largest split R-hat of any state. It is near 1 if the chains agree.
    n_iter : int
        The cases that were tried, the sweeps of all chains, or the iterations of `loopy`.
    log_weights : ndarray or None
        With `keep_samples`, the natural logarithm of each kept case's weight.
    """

    __module__ = "fastci.bayes.approximate"
    __slots__ = ("_codes", "converged", "effective_size", "log_weights", "n_iter", "r_hat")

    def __init__(
        self,
        answers: Floats,
        spans: dict[str, Span],
        n_iter: int,
        converged: bool = True,
        effective_size: float = math.nan,
        r_hat: float = math.nan,
        codes: Ints | None = None,
        log_weights: Floats | None = None,
    ) -> None:
        """`codes` has a row for each target, and a column for each kept case."""
        super().__init__(answers, spans)
        self.n_iter, self.converged, self.effective_size, self.r_hat = (
            n_iter,
            converged,
            effective_size,
            r_hat,
        )
        self._codes, self.log_weights = codes, log_weights

    @property
    def samples(self) -> "pandas.DataFrame | None":
        """With `keep_samples`, a new DataFrame of the cases, with a categorical column for each target."""
        if self._codes is None:
            return None
        types = category_types({name: span.states for name, span in self._spans.items()})
        return as_frame(types, zip(self._spans, self._codes.copy()), self._codes.shape[1])

    def _details(self) -> dict[str, Any]:
        names = "n_iter", "converged", "effective_size", "r_hat"
        return {name: getattr(self, name) for name in names} | {
            "codes": self._codes,
            "log_weights": self.log_weights,
        }

    def _stored(self) -> dict[str, Any]:
        states = {name: span.states for name, span in self._spans.items()}
        return {"answers": self._answers, "states": states, **self._details()}

    @classmethod
    def _restored(  # type: ignore[override]
        cls,
        answers: Any,
        states: Any,
        n_iter: Any,
        converged: Any,
        effective_size: Any,
        r_hat: Any,
        codes: Any,
        log_weights: Any,
    ) -> "Estimates":
        states = {name: as_states(names, name) for name, names in states.items()}
        plain = Posteriors._restored(as_floats(answers, "answers", ndim=1, finite=False), states, None)
        if codes is not None or log_weights is not None:
            log_weights = as_floats(log_weights, "log_weights", ndim=1, finite=False)
            sizes = np.array([len(names) for names in states.values()])[:, None]
            fits = codes.dtype.kind == "i" and codes.shape == (len(sizes), len(log_weights))
            if not fits or ((codes < 0) | (codes >= sizes)).any():
                raise ValueError("the samples do not fit the states")
        figures = [
            value if value != value else as_float(value, name, 0, allow_inf=True)
            for name, value in [("effective_size", effective_size), ("r_hat", r_hat)]
        ]
        n_iter, converged = as_int(n_iter, "n_iter"), as_bool(converged, "converged")
        return cls(
            plain._answers, plain._spans, n_iter, converged, figures[0], figures[1], codes, log_weights
        )

    def __reduce__(self) -> Any:
        return Estimates, (self._answers, self._spans, *self._details().values())

    def __repr__(self) -> str:
        size = "" if math.isnan(self.effective_size) else f", effective_size={self.effective_size:,.0f}"
        return f"<Estimates: variables={len(self)}, converged={self.converged}{size}>"


def trusted(doubt: str | None) -> bool:
    """Return whether there is no doubt, or else warn the caller of the function that calls this."""
    if doubt:
        from sklearn.exceptions import ConvergenceWarning

        warnings.warn(doubt, ConvergenceWarning, stacklevel=3)
    return not doubt
