"""`Search`: the loop of `minimize`, turned by its user."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import MAX_INT, as_bool, as_numbers, as_seed
from fastci._core.stored import storable
from fastci._core.typing import Array, Floats, Seed
from fastci.evolution._algorithm import Algorithm
from fastci.evolution._evolution import Evolution
from fastci.evolution._kernels import state
from fastci.evolution._result import Result
from fastci.evolution._scoring import Constraints
from fastci.evolution._snapshot import Snapshot
from fastci.evolution._spaces import Space, as_space
from fastci.evolution._task import Goal


@storable("evolution.Search")
class Search:
    """A search that hands out points and takes their values, for objectives that `minimize` cannot call.

    With the same seed and values it gives the bits of `minimize`. It can be pickled, copied or given to
    `fastci.save` at any time, also between `ask` and `tell`. One thread at a time may use it.

    Parameters
    ----------
    space, algorithm, x0, seed
        As in `minimize`.
    maximize : bool
        Whether greater values are better.
    n_objectives : int
        If it is above 1, this is the loop of `minimize_pareto`.
    generations, evaluations, target, patience, tol
        When it has `stopped`, as in `minimize`. Without them only its algorithm can stop it.

    Examples
    --------
    >>> from fastci.evolution import GA, Real
    >>> search = Search(Real(-1, 1, 3), GA(population=30), generations=50, seed=0)
    >>> while not search.stopped:
    ...     X = search.ask()
    ...     search.tell((X**2).sum(axis=1))
    >>> search.result.fun < 0.001, search.result.nit
    (True, 50)
    """

    def __init__(
        self,
        space: Any,
        algorithm: Algorithm | None = None,
        *,
        maximize: bool = False,
        n_objectives: int = 1,
        generations: int | None = None,
        evaluations: int | None = None,
        target: ArrayLike | None = None,
        patience: int | None = None,
        tol: float = 0.0,
        x0: ArrayLike | None = None,
        seed: Seed = None,
    ) -> None:
        self._goal = Goal(
            -1.0 if as_bool(maximize, "maximize") else 1.0,
            space=space,
            n_objectives=n_objectives,
            x0=x0,
            generations=MAX_INT if generations is None else generations,
            evaluations=evaluations,
            target=target,
            patience=patience,
            tol=tol,
        )
        self._evolution = Evolution(self._goal, self._goal.admit(algorithm, "algorithm"), as_seed(seed))
        self._asked = False

    @property
    def space(self) -> Space:
        """The space that is searched."""
        return self._evolution.space

    @property
    def algorithm(self) -> Algorithm:
        """The algorithm that was given, or the default."""
        return self._evolution.algorithm

    @property
    def stopped(self) -> bool:
        """Whether a limit has been reached, or the algorithm is done; `result.message` says which.

        `ask` and `tell` then raise `ValueError`, unless the algorithm has merely converged.
        """
        return self._evolution.stopped

    @property
    def result(self) -> Result:
        """The search so far, as `minimize` would return it. Later generations do not change it."""
        if self._evolution.generation == 0:
            raise ValueError("there is no result before the first tell")
        return self._evolution.result()

    def ask(self) -> Array:
        """Return the points to evaluate, a row each, in a new array. They stay the same until `tell`.

        The first call gives the start population. How many rows later ones give is up to the algorithm.
        """
        self._check_running()
        self._asked = True
        return self.space._decode(self._evolution.run.genes[slice(*self._evolution.candidates)])

    def tell(self, y: ArrayLike, X: ArrayLike | None = None, *, constraints: ArrayLike | None = None) -> None:
        """Take the values of the points from `ask`, and breed the next. After an error nothing has changed.

        Parameters
        ----------
        y : array of shape (rows,), or (rows, n_objectives)
            In the order of the points. NaN, or None, ranks last.
        X : array of shape (rows, size), optional
            The points that `y` belongs to, in place of those from `ask`: some may have been repaired, or
            replaced by migrants. They must lie in the space.
        constraints : array of shape (rows,) or (rows, constraints), optional
            A point is feasible if all its values are <= 0.
        """
        self._check_running()
        if X is None and not self._asked:
            raise ValueError("tell needs an ask before it, or the points as X")
        run, rows = self._evolution.run, slice(*self._evolution.candidates)
        count = rows.stop - rows.start
        values = _as_rows(y, "y", count)
        if values.shape[1] != (objectives := self._goal.objectives):
            wanted = f"{objectives} numbers" if objectives > 1 else "one number"
            raise ValueError(f"y must have {wanted} for each point, got {values.shape[1]}")
        cells = run.genes[rows] if X is None else self.space._encode(X, "X")
        if len(cells) != count:
            raise ValueError(f"X must have as many rows as ask gave, {count}, got {len(cells)}")
        violations: Floats | float = 0.0
        if constraints is not None:
            violations = Constraints().of_rows(_as_rows(constraints, "constraints", count))
        changing = run.genes, run.values, run.violations, run.best, run.reals, run.integers
        status, copies = run.status.item(), [array.copy() for array in changing]
        try:
            run.genes[rows], run.objectives[rows], run.violations[rows] = cells, values, violations
            run.status["verdict"] = state.RUNNING
            self._evolution.advance()
        except BaseException:  # A user's operator may raise.
            for name, value in zip(run.status.dtype.names, status):
                run.status[name] = value
            for array, copy in zip(changing, copies):
                np.copyto(array, copy)
            raise
        self._asked = False

    def _check_running(self) -> None:
        if self._evolution.run.status["stop"] not in state.OPEN:
            raise ValueError(f"the search has stopped: {self.result.message}")

    def __repr__(self) -> str:
        count = self._evolution.generation
        return f"<Search by {type(self.algorithm).__name__} after {count} generation{'s' * (count != 1)}>"

    def _stored(self) -> dict[str, Any]:
        return {
            "space": self.space,
            "algorithm": self.algorithm,
            "maximize": self._goal.sign < 0,
            "n_objectives": self._goal.objectives,
            "target": self._goal.target,
            **self._evolution.limits.keywords(),
            "snapshot": Snapshot.of(self._evolution),
            "asked": self._asked,
        }

    @classmethod
    def _restored(cls, snapshot: Any, asked: Any, **settings: Any) -> Self:
        if not isinstance(snapshot, Snapshot):
            raise TypeError(f"snapshot must be a Snapshot, got {type(snapshot).__name__}")
        as_space(settings["space"])._encode(snapshot.candidates, "candidates")  # Before allocating.
        search = cls(**settings, seed=snapshot.seed)
        snapshot.put_into(search._evolution)
        search._asked = as_bool(asked, "asked")
        return search

    def __getstate__(self) -> dict[str, Any]:
        return self._stored()

    def __setstate__(self, stored: dict[str, Any]) -> None:
        vars(self).update(vars(self._restored(**stored)))


def _as_rows(values: ArrayLike, name: str, count: int) -> Array:
    numbers = as_numbers(values, name)
    if numbers.ndim not in (1, 2) or len(numbers) != count:
        raise ValueError(
            f"{name} must have an entry for each of the {count} points, got shape {numbers.shape}"
        )
    return numbers if numbers.ndim == 2 else numbers[:, None]
