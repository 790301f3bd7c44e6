"""Expectation maximisation: fitting tables to cases with missing cells."""

import math
import warnings
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from fastci._core.progress import Progress
from fastci._core.typing import Floats
from fastci.bayes._learning.counting import count
from fastci.bayes._learning.data import Data
from fastci.bayes._learning.expectation import Expectation, log_product

DOUBT = 1e-3  # The uniform share that is mixed into a start which rules a case out.
EVENNESS = 4.0  # The shape of a random start's gamma draws. Wilder starts leave hidden states with no cases.


class Settings(NamedTuple):
    """Checked options."""

    tol: float
    max_iter: int
    restarts: int
    seed: int
    max_bytes: int


class _Run(NamedTuple):
    tables: Floats
    objective: float  # The log-likelihood, with the pseudo-counts as cases.
    gain: float  # In the last iteration, for each case.


class _Rows:
    """The rows of tables that lie end to end."""

    def __init__(self, shapes: list[tuple[int, ...]]) -> None:
        self._lengths = np.repeat(
            [shape[-1] for shape in shapes], [math.prod(shape[:-1]) for shape in shapes]
        )
        self._starts = self._lengths.cumsum() - self._lengths
        self.uniform = np.repeat(1 / self._lengths, self._lengths)

    def frequencies(self, counts: Floats) -> Floats:
        """Divide each row by its sum. One with no counts becomes uniform."""
        sums = np.repeat(np.add.reduceat(counts, self._starts), self._lengths)
        return np.divide(counts, sums, where=sums > 0, out=self.uniform.copy())


def fit_by_em(
    data: Data,
    families: Mapping[str, tuple[str, ...]],
    seen: Mapping[str, Floats],
    priors: Mapping[str, Floats],
    start: Mapping[str, Floats] | None,
    settings: Settings,
) -> dict[str, Floats]:
    """Return the tables of `families` from the best run. `seen` counts the cases that have a whole family."""
    expect = Expectation(data, list(families.values()), settings.max_bytes)
    prior = expect.joined(np.broadcast_to(priors[name], seen[name].shape) for name in families)
    rows, best = _Rows(expect.shapes), None
    each = data.total / data.codes.shape[1]  # Smoothing is by one row of data, on any scale of weights.
    own = dict(zip(families, count(data, [[name] for name in families])))
    shares = expect.joined(np.broadcast_to(own[name] + each, seen[name].shape) for name in families)
    for run in range(settings.restarts + 1):
        if start is not None and not run:
            tables = expect.joined(start[name] for name in families)
        else:
            tables = shares * np.random.default_rng([settings.seed, run]).gamma(EVENNESS, size=len(shares))
            if not run:
                _start_from_counts(expect.split(tables), data, families, seen, each)
            tables = rows.frequencies(tables)
        found = _climb(expect, rows, prior, tables, data.total, settings)
        best = found if best is None or found.objective > best.objective else best
    assert best is not None
    if settings.tol and best.gain >= settings.tol:
        from sklearn.exceptions import ConvergenceWarning

        warnings.warn(
            f"EM did not converge in {settings.max_iter} iterations: the last still raised the "
            f"log-likelihood by {best.gain:.2g} a case; raise max_iter or tol",
            ConvergenceWarning,
            stacklevel=4,
        )
    return dict(zip(families, expect.split(best.tables)))


def _start_from_counts(
    tables: list[Floats],
    data: Data,
    families: Mapping[str, tuple[str, ...]],
    seen: Mapping[str, Floats],
    smoothing: float,
) -> None:
    """Leave only the tables with a hidden variable random, as nothing else tells its states apart."""
    present = data.codes >= 0 if data.weights is None else (data.codes >= 0) & (data.weights > 0)
    hidden = {data.variables[number] for number in np.flatnonzero(~present.any(axis=1) & (data.sizes > 1))}
    for table, (name, family) in zip(tables, families.items()):
        if hidden.isdisjoint(family):
            table[...] = seen[name] + smoothing


def _climb(
    expect: Expectation, rows: _Rows, prior: Floats, tables: Floats, cases: float, settings: Settings
) -> _Run:
    expected = expect(tables)
    if expected.impossible is not None:
        tables = (1 - DOUBT) * tables + DOUBT * rows.uniform
        expected = expect(tables)
    objective, gain = expected.log_likelihood + log_product(tables, prior), math.inf
    with Progress("EM", settings.max_iter) as progress:
        for done in range(settings.max_iter):
            tables = rows.frequencies(expected.counts + prior)
            expected = expect(tables)
            before, objective = objective, expected.log_likelihood + log_product(tables, prior)
            gain = (objective - before) / cases
            if settings.tol and gain < settings.tol:
                break
            progress.reach(done + 1)
    return _Run(tables, objective, gain)
