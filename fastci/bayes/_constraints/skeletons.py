"""Finding which variables are adjacent: SGS, PC-stable and MMPC."""

import collections
import graphlib
import math
from typing import Any

import numpy as np

from fastci._core.checks import as_choice, as_int
from fastci._core.errors import LimitError
from fastci._core.memory import check_memory
from fastci._core.typing import Array, Floats, Ints
from fastci.bayes._constraints.kernels import Jobs
from fastci.bayes._constraints.orientation import Pair
from fastci.bayes._constraints.results import Skeleton, as_pairs
from fastci.bayes._constraints.testers import NOTHING_COVERED, GraphOracle, Tester, jobs_of

METHODS = ("pc", "sgs", "mmpc")
MOST_SUBSETS = 2**18  # That one edge may take: in SGS in all, and otherwise of one size.


class Search:
    """One search, which runs as it is made. Its matrices are in the tester's order.

    A required pair is never tested. A pair that is forbidden both ways is no edge from the start, but is
    tested all the same, since colliders are told by separators.
    """

    def __init__(
        self, tester: Tester, method: str, max_given: int | None, required: Any, forbidden: Any
    ) -> None:
        self.tester, count = tester, len(tester.names)
        method = as_choice(method, "method", METHODS)
        self._most = min(count if max_given is None else as_int(max_given, "max_given"), tester.max_given)
        self._unbounded = max_given is None and not isinstance(tester, GraphOracle)
        self.required = as_pairs(() if required is None else required, "required", tester.numbers)
        self.forbidden = as_pairs(() if forbidden is None else forbidden, "forbidden", tester.numbers)
        _check_arcs(self.required, self.forbidden)
        check_memory(60 * count**2, f"a search among {count} variables", "leave some out")
        if method == "sgs" and not isinstance(tester, GraphOracle):
            self._check_subsets()
        kept, barred = self._matrix(self.required), self._matrix(self.forbidden)
        self._allowed = ~(barred & barred.T | np.eye(count, dtype=bool))
        self._testable = ~(kept | kept.T | np.eye(count, dtype=bool))
        self._rows = np.full((count, count), -1, np.int32)
        self._separators: list[Ints] = [np.zeros((1, 0), np.int64)]
        log_p = self._test_marginals()
        if isinstance(tester, GraphOracle):
            self._consult(tester, log_p, settle=method == "sgs")
        if method == "mmpc":
            self._grow_and_shrink(log_p)
        else:
            self._thin_out(log_p, among_all=method == "sgs")

    @property
    def adjacent(self) -> Array:
        return (self._rows < 0) & self._allowed

    def skeleton(self) -> Skeleton:
        names, width = self.tester.names, max(part.shape[1] for part in self._separators)
        separators = np.full((sum(map(len, self._separators)), width), -1, np.int32)
        start = 0
        for part in self._separators:
            separators[start : start + len(part), : part.shape[1]] = part
            start += len(part)
        edges = tuple((names[x], names[y]) for x, y in np.argwhere(np.triu(self.adjacent)).tolist())
        return Skeleton(self.tester.variables, edges, self._rows, separators)

    def _matrix(self, arcs: tuple[Pair, ...]) -> Array:
        numbers = self.tester.numbers
        matrix = np.zeros((len(numbers), len(numbers)), bool)
        for tail, head in arcs:
            matrix[numbers[tail], numbers[head]] = True
        return matrix

    def _check_subsets(self) -> None:
        others, subsets = max(len(self.tester.names) - 2, 0), 0
        for size in range(self._most + 1):
            if (subsets := subsets + math.comb(others, size)) > MOST_SUBSETS:
                raise LimitError(
                    f"SGS on {others + 2} variables would try more conditioning sets for each edge than the "
                    f'limit of {MOST_SUBSETS:,}; pass max_given={size - 1} or less, or use the method "pc"'
                )

    def _check_pool(self, subject: int, choices: int, size: int, fixed: int = 0) -> None:
        """Stop a search that has no end in sight, as around a hub, unless the user has set `max_given`."""
        if self._unbounded and math.comb(choices, size) > MOST_SUBSETS:
            raise LimitError(
                f"{self.tester.names[subject]!r} still has {choices + 1} or more neighbors, which make more "
                f"conditioning sets of {size + fixed} than the limit of {MOST_SUBSETS:,}; pass "
                f"max_given={size + fixed - 1}, or a larger one to go on regardless"
            )

    def _consult(self, oracle: GraphOracle, log_p: Floats, settle: bool) -> None:
        """Spare the tests of pairs that nothing separates. With `settle`, separate the others at once."""
        by_size = collections.defaultdict(list)
        for x, y in np.argwhere(np.triu(self._testable & (self._rows < 0))).tolist():
            if (given := oracle.separator(x, y, minimal=settle)) is None:
                self._testable[x, y] = self._testable[y, x] = False
                log_p[x, y] = log_p[y, x] = -np.inf
            elif settle and len(given) <= self._most:
                by_size[len(given)].append([x, y, *sorted(given)])
        for rows in map(np.array, by_size.values()):
            self._record(rows[:, 0], rows[:, 1], rows[:, 2:])

    def _record(self, xs: Ints, ys: Ints, separators: Ints) -> None:
        """Keep the separators of distinct pairs."""
        if len(xs):
            self._rows[xs, ys] = self._rows[ys, xs] = sum(map(len, self._separators)) + np.arange(len(xs))
            self._separators.append(separators)

    def _sweep(self, wanted: Array, pools: tuple[Ints, Ints], size: int, covered: Array) -> tuple[Any, ...]:
        """Test each variable against those in its row of `wanted`. Return the pairs and the results."""
        (xs, ys), subjects = np.divmod(np.flatnonzero(wanted), len(wanted)), np.arange(len(wanted))
        jobs = Jobs(subjects, np.zeros_like(subjects), *pools, _starts(wanted), ys, size, covered)
        return xs, ys, *self.tester.run(jobs)

    def _test_marginals(self) -> Floats:
        log_p = np.full(self._rows.shape, -np.inf)
        no_pools = np.zeros(len(log_p) + 1, np.int64), np.zeros(0, np.int64)
        xs, ys, found, _ = self._sweep(np.triu(self._testable), no_pools, 0, NOTHING_COVERED)
        log_p[xs, ys] = log_p[ys, xs] = found
        self._rows[log_p > self.tester.log_alpha] = 0
        return log_p

    def _thin_out(self, marginal: Floats, among_all: bool) -> None:
        """Try larger and larger sets, first those of the variables that depend most on the subject.

        The pools stay as they are while the sets have one size, which makes PC stable. A pair is tested from
        the end with the smaller pool, and if that fails from the other.
        """
        order = np.argsort(marginal, axis=1, kind="stable")
        for size in range(1, self._most + 1):
            pools = ~np.eye(len(order), dtype=bool) if among_all else self.adjacent
            counts, ordered = pools.sum(axis=1), np.take_along_axis(pools, order, axis=1)
            waiting = (self._rows < 0) & self._testable & (counts[:, None] - pools >= size)
            waiting &= self.tester.has_cases(size)
            if not waiting.any():
                return
            if not among_all:
                widest = int(np.argmax(counts * waiting.any(axis=1)))
                self._check_pool(widest, int(counts[widest]) - 1, size)
            ranks = np.argsort(np.argsort(counts, kind="stable"))
            flat, first = (_starts(pools), order[ordered]), ranks[:, None] < ranks
            for turn, covered in [(first, NOTHING_COVERED), (first.T, pools)][: 2 - among_all]:
                xs, ys, log_p, found = self._sweep(waiting & turn & (self._rows < 0), flat, size, covered)
                apart = log_p > self.tester.log_alpha
                self._record(xs[apart], ys[apart], found[apart])

    def _grow_and_shrink(self, log_p: Floats) -> None:
        """Grow all variables' sets in step, each by the candidate whose weakest dependence is strongest.

        Each row of `log_p` holds only its own variable's findings, so both ends must choose an edge.
        """
        chosen: list[list[int]] = [[] for _ in log_p]
        growing, log_alpha = np.arange(len(log_p)), self.tester.log_alpha
        unchosen = ~np.eye(len(log_p), dtype=bool)
        while len(growing):
            candidates = unchosen[growing] & self._allowed[growing] & (log_p[growing] <= log_alpha)
            best = np.where(candidates, log_p[growing], np.inf).argmin(axis=1)[candidates.any(axis=1)]
            growing = growing[candidates.any(axis=1)]
            unchosen[growing, best] = False
            for x, y in zip(growing.tolist(), best.tolist()):
                chosen[x].append(y)
            self._eliminate(log_p, {x: chosen[x][::-1] for x in growing.tolist()}, unchosen, fixed=1)
        self._eliminate(log_p, dict(enumerate(chosen)), ~unchosen, fixed=0)

    def _eliminate(self, log_p: Floats, pools: dict[int, list[int]], wanted: Array, fixed: int) -> None:
        """Raise each row of `log_p`, where `wanted`, by its pool's subsets that have the first `fixed`."""
        log_alpha = self.tester.log_alpha
        for size in range(1 - fixed, self._most + 1 - fixed):
            listed, possible = [], wanted & self._testable & self.tester.has_cases(size + fixed)
            for x, pool in pools.items():
                if len(pool) >= size + fixed:
                    targets = np.flatnonzero(possible[x] & (log_p[x] <= log_alpha))
                    if len(targets):
                        self._check_pool(x, len(pool) - 1, size, fixed)
                        listed.append((x, pool[:fixed], pool[fixed:], targets.tolist()))
            if not listed:
                return
            raised, found = self.tester.run(jobs := jobs_of(listed, size))
            owners = np.repeat(np.arange(len(listed)), np.diff(jobs.target_starts))
            xs, ys = jobs.subjects[owners], jobs.targets
            log_p[xs, ys] = np.maximum(log_p[xs, ys], raised)
            found = np.hstack([jobs.pools[jobs.pool_starts[owners], None][:, :fixed], found])
            for turn in xs < ys, xs > ys:
                new = turn & (raised > log_alpha) & (self._rows[xs, ys] < 0)
                self._record(xs[new], ys[new], found[new])


def _starts(mask: Array) -> Ints:
    return np.concatenate([[0], mask.sum(axis=1).cumsum()])


def _check_arcs(required: tuple[Pair, ...], forbidden: tuple[Pair, ...]) -> None:
    if both := set(required).intersection(forbidden):
        raise ValueError(f"the arc {' -> '.join(min(both))} is both required and forbidden")
    sorter: graphlib.TopologicalSorter[str] = graphlib.TopologicalSorter()
    for tail, head in required:
        sorter.add(head, tail)
    try:
        sorter.prepare()
    except graphlib.CycleError as error:
        raise ValueError(f"the required arcs make a cycle: {' -> '.join(error.args[1])}") from None
