"""The fitness of trees on a table of inputs and targets."""

import functools
import math
from typing import Any, Self, overload

import numpy as np

from fastci._core.checks import as_bool, as_choice, as_float, as_floats, as_int, check_table, for_kernel
from fastci._core.memory import aligned_zeros, round_up
from fastci._core.stored import storable
from fastci._core.threads import run_rows
from fastci._core.typing import Array, Floats, Ints
from fastci.evolution._gp import engine, fitting, logic, scoring, text
from fastci.evolution._gp.functions import WIDTH
from fastci.evolution._gp.language import Language
from fastci.evolution._gp.nodes import ADD, FUNCTION, MULTIPLY, ONE, VARIABLE
from fastci.evolution._gp.tree import Forest, Tree, as_forest, shape_of

METRICS = "mse", "mae", "hits"
SAMPLE = 256  # The cases that stand for all, where a run fits constants or looks for introns.


@storable("evolution.gp.Cases")
class Cases:
    """A fitness for trees: how near their outputs for the rows of `X` come to `y`.

    Call it on a tree for a number, or on many for an array. An error is NaN or infinite if an output is.

    Parameters
    ----------
    X : array of shape (cases, variables)
        The columns are the variables of the trees' language, in its order.
    y : array of shape (cases,)
    metric : {"mse", "mae", "hits"}
        The mean squared or absolute error; or the number of cases where output and target are both 0 or both
        not, of which more is better.
    weights : array of shape (cases,), optional
    linear_scaling : bool
        Judge a + b * tree, with a and b from least squares, so that a tree needs only the right shape.

    Examples
    --------
    >>> cases = Cases([[1], [2], [3]], [3, 5, 7])
    >>> cases(["x", "(+ (* 2 x) 1)"]).round(2).tolist()
    [9.67, 0.0]
    """

    def __init__(
        self, X: Any, y: Any, metric: str = "mse", *, weights: Any = None, linear_scaling: bool = False
    ) -> None:
        self._names = tuple(map(str, getattr(X, "columns", ())))
        X, y = as_floats(X, "X"), as_floats(y, "y", ndim=1)
        X = X[:, None] if X.ndim == 1 else X
        check_table(X, "X")
        if len(y) != len(X):
            raise ValueError(f"y must have a value for each of the {len(X)} rows of X, got {len(y)}")
        self._metric = as_choice(metric, "metric", METRICS)
        self._scaled = as_bool(linear_scaling, "linear_scaling")
        if self._scaled and metric == "hits":
            raise ValueError("linear_scaling needs the metric 'mse' or 'mae'")
        self._weighted = weights is not None
        shares: Floats = np.ones(len(y))
        if weights is not None:
            shares = as_floats(weights, "weights")
            if shares.shape != y.shape or shares.min() < 0 or shares.max() == 0:
                raise ValueError(f"weights must be {len(y)} numbers, none negative and not all zero")
            X, y, shares = for_kernel(X[shares > 0]), y[shares > 0], shares[shares > 0]
        self._columns, self._weights = X.shape[1], shares
        data = aligned_zeros(round_up(len(X), WIDTH) * X.shape[1])
        run_rows("packing", scoring.pack, len(X), X, data, row_seconds=1e-9 * X.shape[1], multiple=WIDTH)
        targets, scales = aligned_zeros(len(y)), aligned_zeros(len(y))
        targets[:], scales[:] = (
            y,
            shares if metric == "hits" else shares / shares.max() / (shares / shares.max()).sum(),
        )
        with np.errstate(all="ignore"):
            center = y[0] + (scales * (y - y[0])).sum()  # Exact for a constant target.
            variance = (scales * (y - center) ** 2).sum()
        center, variance = float(center), float(variance)
        layout = data, X.shape[1] * WIDTH, engine.chunk_rows(X.shape[1], len(X))
        self._table = scoring.Table(
            *layout, targets, scales, center, variance, METRICS.index(metric), self._scaled
        )

    def _rows(self, rows: Ints) -> Floats:
        return self._table.data.reshape(-1, self._columns, WIDTH)[rows // WIDTH, :, rows % WIDTH]

    def _stored(self, rows: Ints | None = None) -> dict[str, Any]:
        rows = np.arange(len(self)) if rows is None else rows
        return {
            "X": self._rows(rows),
            "y": self._table.targets[rows],
            "metric": self._metric,
            "weights": self._weights[rows] if self._weighted else None,
            "linear_scaling": self._scaled,
            "names": self._names,
        }

    @classmethod
    def _restored(cls, names: Any = (), **arguments: Any) -> Self:
        cases = cls(**arguments)
        cases._names = tuple(map(str, names))
        return cases

    def __reduce__(self) -> Any:  # The blocks depend on the processor.
        return functools.partial(Cases._restored, **self._stored()), ()

    def __len__(self) -> int:
        return len(self._weights)

    def __repr__(self) -> str:
        return f"<Cases: {len(self)} rows of {self._columns} variables, {self._metric}>"

    @functools.cached_property
    def _sample(self) -> "Cases":
        if len(self) <= SAMPLE:
            return self
        return self._restored(
            **self._stored(np.random.default_rng(0).choice(len(self), SAMPLE, replace=False))
        )

    @functools.cached_property
    def _binary(self) -> bool:
        return bool(((self._table.data == 0) | (self._table.data == 1)).all())

    @functools.cached_property
    def _bits(self) -> Array:
        """The blocks that `logic.hits` takes."""
        columns = self._table.data.reshape(-1, self._columns, WIDTH).transpose(1, 0, 2) != 0
        cells = np.zeros((self._columns + 2, round_up(len(self), 64 * logic.WORDS)), bool)
        cells[:-2, : columns[0].size] = columns.reshape(self._columns, -1)
        cells[-2, : len(self)], cells[-1, : len(self)] = self._table.targets != 0, True
        return (
            np.packbits(cells, axis=1)
            .view(np.int64)
            .reshape(len(cells), -1, logic.WORDS)
            .swapaxes(0, 1)
            .copy()
        )

    def _forest(self, trees: Any) -> Forest:
        forest = as_forest(trees)
        variables = forest.language.variables
        if len(forest) and len(variables) != self._columns:
            raise ValueError(f"X has {self._columns} columns, but the variables are {variables!r:.100}")
        if self._names and self._names != variables and not set(self._names).isdisjoint(variables):
            raise ValueError(
                f"X has the columns {self._names!r:.100}, but the variables are {variables!r:.100}"
            )
        return forest

    @overload
    def __call__(self, trees: Tree | str) -> float: ...
    @overload
    def __call__(self, trees: Forest | list[Any]) -> Floats: ...
    def __call__(self, trees: Any) -> Any:
        values = self._scores(self._forest(trees))[:, 0]
        return float(values[0]) if isinstance(trees, Tree | str) else values.copy()

    def _scores(self, forest: Forest) -> Floats:
        """Return each tree's value, intercept and slope."""
        if not len(forest):
            return np.empty((0, 3))
        language, longest, trees = forest.language, int(forest.sizes.max()), (forest._nodes, forest._starts)
        functions, boolean = language._needs(forest._nodes)
        seconds = self._seconds(len(forest._nodes) / len(forest))
        if boolean and self._metric == "hits" and not self._weighted and self._binary:
            hits, cells = np.empty(len(forest)), engine.stack_places(language, longest) * logic.WORDS
            arguments = *trees, language._grammar, self._bits, hits
            stack = functools.partial(aligned_zeros, cells, np.int64)
            run_rows("scoring", logic.hits, len(forest), *arguments, row_seconds=seconds / 20, scratch=stack)
            return hits[:, None]
        scores = np.empty((len(forest), 3))
        run_rows(
            "scoring",
            scoring.errors,
            len(forest),
            *(*trees, engine.machine_for(language, functions), self._table, scores),
            row_seconds=seconds,
            multiple=max(1, min(scoring.BATCH, int(0.02 / seconds))),
            scratch=lambda: engine.new_scratch(language, longest, self._table.chunk, scoring.BATCH),
        )
        return scores

    def _fit(self, forest: Forest, rows: Ints, steps: int) -> None:
        """Fit the constants of these trees, in place."""
        if self._metric == "hits":
            raise ValueError("fitting constants needs the metric 'mse' or 'mae'")
        if not len(rows):
            return
        language, sizes, chunk = forest.language, forest.sizes[rows], self._table.chunk
        machine, longest = engine.machine_for(language, language._needs(forest._nodes)[0]), int(sizes.max())
        run_rows(
            "fitting",
            fitting.fit,
            len(rows),
            *(forest._nodes, forest._starts, rows, machine, self._table, engine.errors_address(), steps),
            row_seconds=self._seconds(sizes.mean()) * steps * (4 + sizes.mean() / 4),
            scratch=lambda: (
                engine.new_scratch(language, longest, chunk),
                engine.new_equations(longest, chunk),
            ),
        )

    def _seconds(self, size: float) -> float:
        return engine.NODE_SECONDS * (len(self) + 200) * (size + 2)

    def fitted(self, tree: Tree | str, max_iter: int = 100) -> Tree:
        """Return the tree with constants that lower its error, after up to so many steps of least squares."""
        forest = self._forest([tree])
        # A call cannot be interrupted, so there are several; their number depends on the size alone.
        steps, stride = as_int(max_iter, "max_iter"), max(1, 10**9 // (len(self) * len(forest._nodes) ** 2))
        for done in range(0, steps, stride):
            before = forest._nodes.copy()
            self._fit(forest, np.zeros(1, np.int64), min(stride, steps - done))
            if np.array_equal(before, forest._nodes):
                break
        return forest[0]

    def scaled(self, tree: Tree | str) -> Tree:
        """Return the tree that is judged: with `linear_scaling`, a + b * tree."""
        forest = self._forest([tree])
        if not self._scaled:
            return forest[0]
        _, intercept, slope = self._scores(forest)[0]
        if not math.isfinite(intercept + slope):
            raise ValueError("the tree cannot be scaled: its outputs are too large, or not numbers")
        nodes = forest._nodes.tolist()
        nodes = nodes if slope == 1 else [FUNCTION + MULTIPLY, text.encode(slope), *nodes]
        nodes = nodes if intercept == 0 else [FUNCTION + ADD, *nodes, text.encode(intercept)]
        return Tree._of(nodes if slope else [text.encode(intercept)], forest.language)._checked()

    def pruned(self, tree: Tree | str, tol: float = 0.0) -> Tree:
        """Return the tree without the parts that its fitness, but for `tol`, does not need.

        From the root down, a subtree gives way to one of its arguments, one of its variables, 0 or 1.
        """
        forest, sign = self._forest([tree]), -1 if self._metric == "hits" else 1
        nodes, language = forest._nodes, forest.language
        bar, size = sign * self(forest)[0] + as_float(tol, "tol", 0), math.inf
        while len(nodes) < size:
            size, place = len(nodes), 0
            while place < len(nodes):
                options = _shrunk(nodes, place, language)
                costs = sign * self(options)
                if (good := np.flatnonzero(costs <= bar)).size:
                    nodes = options[int(good[np.lexsort((costs[good], options.sizes[good]))[0]])]._nodes
                else:
                    place += 1
        return Tree._of(nodes, language)


def _shrunk(nodes: Ints, place: int, language: Language) -> Forest:
    """Return the trees in which something smaller stands for the subtree at `place`."""
    end = place + shape_of(nodes, language).sizes[place]
    subtree = Tree._of(nodes[place:end], language)
    leaves = [0, ONE, *np.unique(subtree._nodes[subtree._nodes >= VARIABLE])] if subtree.size > 1 else []
    parts = [*np.array(leaves, np.int64)[:, None], *(child._nodes for child in subtree.children)]
    return Forest(
        [Tree._of(np.concatenate([nodes[:place], part, nodes[end:]]), language) for part in parts], language
    )


def truth_table(variables: int) -> Floats:
    """Return all rows of 0 and 1. Column i is bit i of the row's number."""
    return (np.arange(1 << variables)[:, None] >> np.arange(variables) & 1).astype(np.float64)


def multiplexer(address_bits: int = 3) -> tuple[Cases, Language]:
    """Return the cases and the language of a multiplexer, whose output is the data line that is addressed.

    Parameters
    ----------
    address_bits : int
        From 1 to 4. The variables are the address lines, of which a0 is the lowest bit, and then the data
        lines from d0 up. The functions are not, and, or and if. The fitness is the number of right answers.

    Examples
    --------
    >>> cases, language = multiplexer(3)
    >>> len(cases), cases(Tree("(if a0 d1 d2)", language))
    (2048, 1280.0)
    """
    bits = as_int(address_bits, "address_bits", 1, 4)
    names = [f"a{i}" for i in range(bits)] + [f"d{i}" for i in range(1 << bits)]
    rows = np.arange(1 << len(names))
    y = rows >> (bits + rows % (1 << bits)) & 1
    return Cases(truth_table(len(names)), y, "hits"), Language(["not", "and", "or", "if"], names)
