"""Learning a network from cases."""

from collections.abc import Iterable
from typing import Any

from fastci._core.checks import as_choice, as_seed
from fastci._core.typing import Seed
from fastci.bayes._learning.criterion import Score, StructurePrior, check_sample_size
from fastci.bayes._learning.data import States, as_data
from fastci.bayes._learning.fitting import Prior, fit_tables
from fastci.bayes._learning.methods import (
    METHODS,
    SEARCH_OPTIONS,
    checked_options,
    find_parents,
    options_of,
    score_of,
)
from fastci.bayes._learning.reading import graph_and_data
from fastci.bayes._learning.space import Arcs
from fastci.bayes._model import Unknown
from fastci.bayes._network import BayesNet

TABLE_OPTIONS, EM_OPTIONS = ["equivalent_sample_size", "max_bytes"], ["tol", "max_iter", "restarts"]
OPTIONS = {*TABLE_OPTIONS, *EM_OPTIONS, *SEARCH_OPTIONS}


def learn(
    data: Any,
    method: str | None = None,
    score: Score | None = None,
    *,
    parents: Any = None,
    states: States | None = None,
    weights: Any = None,
    prior: Prior = None,
    unknown: Unknown = "raise",
    seed: Seed = None,
    max_parents: int | None = None,
    required: Arcs | None = None,
    forbidden: Arcs | None = None,
    structure_prior: StructurePrior = None,
    x0: Any = None,
    tabu: int | None = None,
    patience: int | None = None,
    max_moves: int | None = None,
    restarts: int | None = None,
    n_perturbations: int | None = None,
    order: Iterable[str] | None = None,
    root: str | None = None,
    target: str | None = None,
    test: str | None = None,
    alpha: float | None = None,
    max_given: int | None = None,
    rows_per_dof: float | None = None,
    n_rounds: int | None = None,
    equivalent_sample_size: float | None = None,
    tol: float | None = None,
    max_iter: int | None = None,
    max_bytes: int | None = None,
) -> BayesNet:
    """Return a network whose graph, unless it is given, and tables are learned from cases.

    Where cells are missing, searches by a score use stochastic structural EM, each independence test uses
    the cases that have its variables, and the tables are fitted by EM.

    The keywords from `max_parents` on belong to some of the methods; with any other, they are a `ValueError`.

    Parameters
    ----------
    data : DataFrame, mapping of columns, or array_like of int
        A row for each case. None, NaN and blank text are missing. An array holds the positions of states,
        with -1 for a missing cell; its columns are the keys of `states`, or else "0", "1" and so on.
    method : str, optional
        "hill_climb" (the default), "k2", "exhaustive" (at most 20 variables), "chow_liu", "naive_bayes",
        "tan", "mmhc", "pc" or "sgs".
    score : {"bic", "aic", "log_likelihood", "k2", "bdeu"} or float, optional
        What the search maximises, as in `fastci.bayes.score`. The default is "k2" for "k2", "bdeu" for
        "mmhc", "log_likelihood" for "chow_liu" and "tan", and otherwise "bic". With a penalty, those two
        find a forest in place of a tree. It has no effect on "pc", "sgs" and "naive_bayes".
    parents : mapping of str to sequence of str, networkx.DiGraph or BayesNet, optional
        A graph, for which only the tables are fitted. Columns that a mapping leaves out have no parents. A
        variable that has `states` but no column is hidden.
    states : mapping of str to sequence, optional
        Some variables' states. By default they are a column's categories, or else its sorted values.
    weights : str or array_like, optional
        How many cases each row counts as, or the name of the column that says so.
    prior : {"k2", "bdeu"}, float or mapping, optional
        What is added to the counts for the tables: 1, `equivalent_sample_size` spread over each table, that
        number, or numbers by variable. By default the tables are relative frequencies.
    unknown : {"raise", "missing"}
        Whether a cell that is none of its variable's states is an error, or is missing.
    seed : int or numpy.random.Generator, optional
        For restarts and missing cells. Nothing else is random.

    Other Parameters
    ----------------
    max_parents : int
        For "hill_climb", "mmhc", "k2" and "exhaustive", as are the next three.
    required, forbidden : list of (parent, child)
        Arcs that the graph must and must not have. "pc" and "sgs" take them too.
    structure_prior : float or mapping of (parent, child) to float
        The prior probability of each arc, or of some.
    x0 : graph, as `parents`
        Where "hill_climb" and "mmhc" begin. The next five are theirs too.
    tabu : int
        How many of the latest graphs must not be visited again. With any, the search goes on downhill.
    patience : int
        How many moves in a row may fail to beat the best graph. The default is `tabu`.
    max_moves : int
        The most moves in a climb.
    restarts, n_perturbations : int
        How often to climb again, after that many random changes to the best graph; by default half as many
        as there are variables.
    order : sequence of str
        For "k2": parents come before their children. The default is the order of the columns.
    root : str
        For "chow_liu" and "tan": the variable from which the tree's arcs lead away.
    target : str
        For "naive_bayes" and "tan": the class, which is a parent of all the others.
    test, alpha, max_given, rows_per_dof
        For "pc", "sgs" and "mmhc", as in `fastci.bayes.structure.skeleton`.
    n_rounds : int
        Of structural EM. The default is 20.
    equivalent_sample_size : float
        Of the score and the prior "bdeu". The default is 1.
    tol, max_iter
        Of EM, as in `BayesNet.fit`, for `parents` and "naive_bayes"; there `restarts` is EM's too. For other
        methods, call `fit` on the result.
    max_bytes : int
        The most memory for fitting the tables. The default is half of the machine's.

    Raises
    ------
    ValueError
        If a column with no declared states looks continuous, or like an identifier.
    fastci.LimitError
        If the tables need more than `max_bytes`, or an exhaustive search has too many variables.

    Examples
    --------
    >>> from fastci.bayes import learn
    >>> cases = {"rain": [0, 0, 1, 1], "grass": ["dry", "wet", "dry", "wet"], "n": [60, 20, 2, 18]}
    >>> net = learn(cases, weights="n")
    >>> net.parents["grass"], net.tables["grass"].tolist()
    (('rain',), [[0.75, 0.25], [0.1, 0.9]])
    """
    options = {name: value for name, value in locals().items() if name in OPTIONS}
    seed = as_seed(seed)
    fitting = TABLE_OPTIONS + EM_OPTIONS
    if parents is None:
        method = as_choice("hill_climb" if method is None else method, "method", METHODS)
        fitting = fitting if method == "naive_bayes" else TABLE_OPTIONS
        options = checked_options(options, options_of(method) + fitting, f"the method {method!r}")
    else:
        options = checked_options({"method": method, **options}, fitting, "learn with given parents")
    check_sample_size(equivalent_sample_size, prior, score_of(method, score))
    if parents is not None:
        parents, cases = graph_and_data(parents, "parents", data, states, weights, unknown)
    else:
        cases = as_data(data, states, weights, unknown=unknown)
        parents = find_parents(cases, str(method), seed, options)
    own = {name: options[name] for name in fitting if name in options}
    return fit_tables(cases, parents, prior=prior, seed=seed, **own)
