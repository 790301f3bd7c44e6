"""Loopy belief propagation."""

import itertools
import math
from typing import Any

import numpy as np

from fastci._core.checks import as_float, as_int
from fastci._core.memory import aligned_zeros
from fastci._core.progress import Progress
from fastci._core.threads import run_blocks
from fastci._core.typing import Floats, Ints
from fastci.bayes._model import Evidence, Likelihoods, Model, Unknown, Variables
from fastci.bayes._sampling.estimates import Estimates, trusted
from fastci.bayes._sampling.findings import as_findings, as_targets, ranges, starts_of
from fastci.bayes._sampling.messages import LANES, Messages, Scratch, breadth_first, pass_messages
from fastci.bayes._sampling.support import Reduced, possible_case, reduce, tables_by_variable

PIECE = 2**17  # The work, in entries of tables, that a thread takes at a time: about a millisecond.
CELL_WORK = 8  # What a cell of a message costs, in entries.
PROOF_WORK = 2**22  # Spent on finding out whether the evidence is impossible.
DAMPINGS = 0.0, 0.5, 0.8
PATIENCE = 20  # The undamped iterations without progress that make a stall.


def loopy(
    net: Model,
    evidence: Evidence = None,
    targets: Variables = None,
    *,
    likelihoods: Likelihoods = None,
    unknown: Unknown = "raise",
    damping: float | None = None,
    tol: float = 1e-8,
    max_iter: int = 1000,
) -> Estimates:
    """Estimate posteriors by passing messages between tables and variables until they settle.

    Where the unobserved variables form no loop, as in a polytree, one iteration gives the exact answer.
    Otherwise even a converged answer has an unknown error. `log_evidence` is the Bethe approximation.

    Parameters
    ----------
    net : BayesNet or MarkovNet
    evidence, targets, likelihoods, unknown
        As in `JunctionTree.query`.
    damping : float, optional
        From 0 to below 1: the old message's share in the logarithm of the new. It calms oscillation. By
        default it starts at 0, and rises whenever the messages stop settling.
    tol : float
        How much a message, whose largest value is 1, may still change.
    max_iter : int
        The most iterations, each of which goes through the tables in both directions.

    Returns
    -------
    Estimates

    Raises
    ------
    ValueError
        If the evidence is impossible, as far as a short search can show.

    Warns
    -----
    sklearn.exceptions.ConvergenceWarning
        If the messages have not settled after `max_iter` iterations.

    Examples
    --------
    >>> from fastci.bayes import MarkovNet, approximate
    >>> ring = [(pair, [[2, 1], [1, 2]]) for pair in [("a", "b"), ("b", "c"), ("c", "a")]]
    >>> net = MarkovNet(dict.fromkeys("abc", [0, 1]), ring)
    >>> p = approximate.loopy(net, likelihoods={"a": [1, 3]})
    >>> p["a"].round(2), p.converged
    (array([0.24, 0.76]), True)
    """
    asked = as_targets(net, targets)
    if damping is not None and (damping := as_float(damping, "damping", 0)) >= 1:
        raise ValueError(f"damping must be below 1, got {damping}")
    tol, max_iter = as_float(tol, "tol", 0), as_int(max_iter, "max_iter", 1)
    findings = as_findings(net, evidence, likelihoods, unknown)
    graph = _FactorGraph(reduced := reduce(net, findings, asked.mask))
    n_iter, change = 1, 0.0
    if graph.is_forest:
        graph.pass_in_order()
    else:
        if len(reduced.constraints):
            possible_case(reduced, 0, 0, PROOF_WORK)
        n_iter, change = graph.settle(DAMPINGS if damping is None else (damping,), tol, max_iter)
    doubt = f"messages still change by {change:.2g} after {n_iter:,} iterations; raise damping or max_iter"
    probabilities = np.zeros(len(findings.logs))
    probabilities[reduced.states], log_evidence = graph.beliefs()
    answers = np.append(probabilities[asked.states], log_evidence)
    return Estimates(answers, asked.spans, n_iter, trusted(doubt if change > tol else None))


class _FactorGraph:
    """The messages of a reduced network, and its tables in pieces that depend on the network alone."""

    def __init__(self, reduced: Reduced) -> None:
        self.flat = flat = reduced.flat
        self.likelihoods, first_states = reduced.logs, starts_of(flat.sizes)
        n_tables, self.has_axes = len(reduced.tables), np.diff(flat.firsts) > 0
        order, marks = np.empty(self.has_axes.sum(), np.int64), (len(flat.sizes), n_tables)
        seen, is_listed = (np.zeros(length, np.int64) for length in marks)
        self.is_forest = breadth_first(
            flat, *tables_by_variable(flat, np.arange(n_tables)), seen, is_listed, order
        )

        firsts, self.states = (
            starts_of(flat.sizes[flat.axes]),
            ranges(first_states[flat.axes], flat.sizes[flat.axes]),
        )
        cells = np.diff(firsts[flat.firsts])
        self.widest = int(cells.max(initial=0)) + LANES
        work = np.cumsum((np.diff(flat.starts) + CELL_WORK * cells)[order])
        count = 1 + int(work[-1]) // PIECE if len(work) else 1
        self.pieces = np.split(order, np.flatnonzero(np.diff((work - 1) * count // work.max(initial=1))) + 1)
        self.round_trips = [np.concatenate([piece[::-1], piece[1:]]) for piece in self.pieces]

        floors = 1e-250 * np.maximum(1, np.maximum.reduceat(flat.values, flat.starts[:-1]))
        totals, log_sums = reduced.logs.copy(), np.zeros(n_tables)
        self.messages = Messages(first_states, firsts, np.zeros(firsts[-1]), totals, floors, log_sums)

    def _scratch(self) -> Scratch:
        told, factors, out, products = (aligned_zeros(self.widest) for _ in range(4))
        digits, bounds = (aligned_zeros(self.widest, np.int64) for _ in range(2))
        return Scratch(np.empty(len(self.likelihoods)), told, factors, out, digits, bounds, products)

    def _add_up(self) -> None:
        sums = np.bincount(self.states, self.messages.logs, len(self.likelihoods))
        np.add(self.likelihoods, sums, out=self.messages.totals)

    def pass_in_order(self) -> None:
        """Pass messages to the roots and back."""
        scratch = self._scratch()._replace(totals=self.messages.totals)
        for tables in itertools.chain((piece[::-1].copy() for piece in self.pieces[::-1]), self.pieces):
            pass_messages(self.flat, self.messages, tables, 0.0, scratch)
        self._add_up()

    def settle(self, dampings: tuple[float, ...], tol: float, max_iter: int) -> tuple[int, float]:
        """Iterate, with the next of `dampings` after each stall. Return how often, and the last change."""
        least, since = math.inf, 0
        with Progress("loopy propagation", max_iter) as progress:
            for n_iter in range(1, max_iter + 1):
                if (change := self.pass_side_by_side(self.round_trips, dampings[0])) <= tol:
                    break
                if change < 0.95 * least:
                    least, since = change, n_iter
                elif len(dampings) > 1 and (n_iter - since) * (1 - dampings[0]) >= PATIENCE:
                    dampings, least = dampings[1:], math.inf
                progress.reach(n_iter)
        return n_iter, change

    def pass_side_by_side(self, pieces: list[Ints], damping: float) -> float:
        """Update each piece from the totals as they were, and return the largest change."""
        changes = [0.0] * len(pieces)

        def update(piece: int, _: int, scratch: Any) -> None:
            changes[piece] = pass_messages(self.flat, self.messages, pieces[piece], damping, scratch)

        run_blocks("passing messages", update, len(pieces), 1, scratch=self._scratch)
        self._add_up()
        return max(changes)

    def beliefs(self) -> tuple[Floats, float]:
        """Return each state's probability, and the Bethe approximation of the log evidence."""
        totals, flat = self.messages.totals, self.flat
        with np.errstate(under="ignore"):
            log_sums = np.logaddexp.reduceat(totals, self.messages.first_states[:-1])
            totals -= np.repeat(log_sums, flat.sizes)
            probabilities = np.exp(totals)
        self.pass_side_by_side(self.pieces, 1.0)
        constants = np.log(flat.values[flat.starts[:-1][~self.has_axes]])
        return probabilities, float(log_sums.sum() + self.messages.log_sums.sum() + constants.sum())
