"""How well a graph, or a network, explains cases."""

import math
from typing import Any

import numpy as np

from fastci._core.checks import as_bool
from fastci.bayes._learning.counting import count, flat_scopes
from fastci.bayes._learning.criterion import (
    PENALISED,
    Criterion,
    Score,
    StructurePrior,
    as_criterion,
    check_sample_size,
    log_odds,
    score_families,
)
from fastci.bayes._learning.data import Data, States
from fastci.bayes._learning.fitting import fit_tables
from fastci.bayes._learning.reading import graph_and_data
from fastci.bayes._learning.space import Parents
from fastci.bayes._model import Unknown
from fastci.bayes._network import BayesNet


def score(
    graph: Any,
    data: Any,
    score: Score = "bic",
    *,
    states: States | None = None,
    weights: Any = None,
    equivalent_sample_size: float | None = None,
    structure_prior: StructurePrior = None,
    refit: bool = True,
    unknown: Unknown = "raise",
) -> float:
    """Return a graph's score on cases. It is a natural logarithm, and higher is better.

    All declared states count, whether they occur or not. Where cells are missing, the likelihood is that of
    the others, under tables fitted by EM; "k2" and "bdeu" are then a `ValueError`.

    Parameters
    ----------
    graph : BayesNet, networkx.DiGraph, or mapping of str to sequence of str
        A mapping gives the parents, and the columns that it leaves out have none.
    data, states, weights, unknown
        As for `fastci.bayes.learn`. A network brings its states.
    score : {"bic", "aic", "log_likelihood", "k2", "bdeu"} or float
        A number is what is taken from the log-likelihood for each free parameter: 1 for "aic", and
        ln(cases) / 2 for "bic". "k2" and "bdeu" are marginal likelihoods.
    equivalent_sample_size : float, optional
        Of "bdeu". The default is 1.
    structure_prior : float or mapping of (parent, child) to float, optional
        The prior probability p of each arc, or of some; the others have 1/2. An arc adds ln(p / (1 - p)).
    refit : bool
        If False, the likelihood is that of a network's own tables, as on cases that were held out.

    Examples
    --------
    >>> from fastci.bayes import score
    >>> cases = {"rain": [0, 0, 1, 1], "grass": ["dry", "wet", "dry", "wet"], "n": [60, 20, 2, 18]}
    >>> round(score({}, cases, weights="n"), 2), round(score({"grass": ["rain"]}, cases, weights="n"), 2)
    (-121.05, -108.44)
    """
    parents, cases = graph_and_data(graph, "graph", data, states, weights, unknown)
    criterion, odds = _criterion(cases, score, equivalent_sample_size), _odds(cases, parents, structure_prior)
    if as_bool(refit, "refit") and cases.complete:
        return math.fsum([*_of_families(cases, parents, criterion), *odds])
    if criterion.kind != PENALISED:
        need = "cases with no missing cells; drop the others, or use" if refit else "refit=True; use"
        raise ValueError(f"the score {score!r} needs {need} 'log_likelihood', 'aic' or 'bic'")
    is_whole = isinstance(graph, BayesNet) and graph.states == cases.states
    if not refit and not is_whole:
        raise ValueError("refit=False needs a BayesNet as graph, and no other states than its own")
    net = fit_tables(cases, parents, seed=0) if refit else graph
    return math.fsum([_log_likelihood(net, cases), -criterion.penalty * net.n_parameters, *odds])


def local_scores(
    graph: Any,
    data: Any,
    score: Score = "bic",
    *,
    states: States | None = None,
    weights: Any = None,
    equivalent_sample_size: float | None = None,
    structure_prior: StructurePrior = None,
    unknown: Unknown = "raise",
) -> dict[str, float]:
    """Return each variable's part of `fastci.bayes.score`, which depends on its parents alone.

    The arguments are the same. No cell may be missing, since the score would then have no such parts.

    Examples
    --------
    >>> from fastci.bayes.structure import local_scores
    >>> parts = local_scores({"b": ["a"]}, {"a": [0, 1], "b": ["x", "y"]}, "log_likelihood")
    >>> round(parts["a"], 3), parts["b"]
    (-1.386, 0.0)
    """
    parents, cases = graph_and_data(graph, "graph", data, states, weights, unknown)
    criterion, odds = _criterion(cases, score, equivalent_sample_size), _odds(cases, parents, structure_prior)
    if not cases.complete:
        raise ValueError(
            f"local scores need complete cases; {cases.variables[cases.gaps.argmax()]!r} has missing cells"
        )
    return {
        name: own + arcs for name, own, arcs in zip(parents, _of_families(cases, parents, criterion), odds)
    }


def _criterion(data: Data, score: Score, sample_size: float | None) -> Criterion:
    criterion = as_criterion(data, score, 1.0 if sample_size is None else sample_size)
    check_sample_size(sample_size, score)
    return criterion


def _odds(data: Data, parents: Parents, prior: StructurePrior) -> list[float]:
    rows = zip(log_odds(data, prior), parents.values())
    return [math.fsum(row[data.numbers[parent]] for parent in given) for row, given in rows]


def _of_families(data: Data, parents: Parents, criterion: Criterion) -> list[float]:
    families = [[data.numbers[member] for member in (*given, name)] for name, given in parents.items()]
    return score_families(data, criterion, *flat_scopes(families))[0].tolist()


def _log_likelihood(net: BayesNet, data: Data) -> float:
    """Return the logarithm of the probability of the observed cells."""
    if data.complete:
        seen = count(data, [(*given, name) for name, given in net.parents.items()])
        with np.errstate(divide="ignore"):
            return math.fsum((n[n > 0] * np.log(p[n > 0])).sum() for n, p in zip(seen, net.tables.values()))
    from fastci.bayes._tree import JunctionTree

    logs = JunctionTree(net).query_batch(data.codes.T, targets=[]).log_evidence
    weights = np.ones(len(logs)) if data.weights is None else data.weights
    return float((logs[weights > 0] * weights[weights > 0]).sum())
