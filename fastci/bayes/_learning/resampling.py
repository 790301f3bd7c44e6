"""How sure a learned graph's arcs are, by the bootstrap."""

from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np

from fastci._core.checks import as_float, as_floats, as_int, as_seed, for_kernel
from fastci._core.threads import run_blocks
from fastci._core.typing import Seed
from fastci.bayes._learning.criterion import Score, check_sample_size
from fastci.bayes._learning.data import Data, States, as_data
from fastci.bayes._learning.methods import (
    SEARCH_OPTIONS,
    checked_options,
    find_parents,
    options_of,
    score_of,
)
from fastci.bayes._learning.space import Parents
from fastci.bayes._model import Unknown

if TYPE_CHECKING:
    import pandas

COLUMNS = ["parent", "child", "strength", "direction"]


def bootstrap(
    data: Any,
    method: str = "hill_climb",
    score: Score | None = None,
    *,
    n_resamples: int = 100,
    states: States | None = None,
    weights: Any = None,
    unknown: Unknown = "raise",
    seed: Seed = None,
    **options: Any,
) -> "pandas.DataFrame":
    """Learn a graph from each of many resamples of the cases, and return how often each arc was found.

    A resample has as many cases as the data, by their weights.

    Parameters
    ----------
    data, method, score, states, weights, unknown, seed
        As in `fastci.bayes.learn`.
    n_resamples : int
    **options
        The keywords of `fastci.bayes.learn` that the method takes: `max_parents`, `required`, `forbidden`,
        `structure_prior`, `x0`, `tabu`, `patience`, `max_moves`, `restarts`, `n_perturbations`, `order`,
        `root`, `target`, `test`, `alpha`, `max_given`, `rows_per_dof`, `n_rounds` and
        `equivalent_sample_size`.

    Returns
    -------
    DataFrame
        A row for each pair that was ever joined, the strongest first. `strength` is the share of the graphs
        that join `parent` and `child`, and `direction` the share of those that do so this way, which is at
        least 1/2. Where the score cannot tell two directions apart, the order of the columns decides.

    Examples
    --------
    >>> from fastci.bayes.structure import bootstrap
    >>> cases = {"rain": [0, 0, 1, 1], "grass": ["dry", "wet", "dry", "wet"], "n": [70, 10, 2, 18]}
    >>> bootstrap(cases, weights="n", seed=0)
      parent  child  strength  direction
    0   rain  grass       1.0        1.0
    """
    import pandas

    if strangers := options.keys() - {"equivalent_sample_size", *SEARCH_OPTIONS}:
        raise TypeError(f"bootstrap() got an unexpected keyword argument {min(strangers)!r}")
    known = [*options_of(method), "equivalent_sample_size"]
    options = checked_options({"score": score, **options}, known, f"bootstrap with the method {method!r}")
    check_sample_size(options.get("equivalent_sample_size"), score_of(method, score))
    resamples, seed = as_int(n_resamples, "n_resamples", 1, 10**6), as_seed(seed)
    cases = as_data(data, states, weights, unknown=unknown)
    if not 0.5 < cases.total < 2.0**62:
        raise ValueError(f"weights must sum to a number of cases to resample, got {cases.total:g}")
    found: list[Parents] = []

    def learn_one(number: int, _: int) -> None:
        rng = np.random.default_rng([seed, number])
        found.append(find_parents(_resample(cases, rng), method, as_seed(rng), options))

    run_blocks("bootstrap", learn_one, resamples, 1)
    numbers = cases.numbers
    arcs = Counter((numbers[a], numbers[b]) for graph in found for b, given in graph.items() for a in given)
    rows = [
        (
            cases.variables[a],
            cases.variables[b],
            (times + arcs[b, a]) / resamples,
            times / (times + arcs[b, a]),
        )
        for (a, b), times in sorted(arcs.items())
        if (times, b) > (arcs[b, a], a)
    ]
    names = pandas.CategoricalDtype(cases.variables)
    table = pandas.DataFrame(sorted(rows, key=lambda row: -row[2]), columns=COLUMNS)
    return table.astype(dict(zip(COLUMNS, (names, names, float, float))))


def _resample(data: Data, rng: np.random.Generator) -> Data:
    if data.weights is None:
        rows: int = data.codes.shape[1]
        return Data(data.states, for_kernel(data.codes.take(rng.integers(rows, size=rows), axis=1)))
    times = rng.multinomial(round(data.total), data.weights / data.total)
    return Data(data.states, for_kernel(data.codes[:, times > 0]), for_kernel(times[times > 0], float))


def averaged_graph(strengths: "pandas.DataFrame", threshold: float = 0.5) -> dict[str, tuple[str, ...]]:
    """Return each variable's parents in the graph of the arcs whose strength is at least `threshold`.

    `strengths` is what `bootstrap` returns. The arcs go in by the sureness of their direction, and one that
    would close a cycle is reversed. The result can be the `parents` of `fastci.bayes.learn`.

    Examples
    --------
    >>> from fastci.bayes.structure import averaged_graph, bootstrap
    >>> cases = {"rain": [0, 0, 1, 1], "grass": ["dry", "wet", "dry", "wet"], "n": [70, 10, 2, 18]}
    >>> averaged_graph(bootstrap(cases, weights="n", seed=0))
    {'rain': (), 'grass': ('rain',)}
    """
    import networkx
    import pandas

    if not isinstance(strengths, pandas.DataFrame) or any(list(strengths).count(c) != 1 for c in COLUMNS):
        raise TypeError(
            f"strengths must be a DataFrame with the columns {', '.join(COLUMNS)}, from bootstrap"
        )
    for parent, child in zip(strengths["parent"], strengths["child"]):
        if not (isinstance(parent, str) and isinstance(child, str)) or parent == child:
            raise ValueError(f"each row of strengths must name two variables, got {parent!r} and {child!r}")
    as_floats(strengths[COLUMNS[2:]], "each strength and direction in strengths")
    graph = networkx.DiGraph()
    for end in COLUMNS[:2]:
        graph.add_nodes_from(strengths[end].astype("category").cat.categories)
    kept = strengths[strengths["strength"] >= as_float(threshold, "threshold", 0, 1)]
    kept = kept.sort_values(["direction", "strength"], ascending=False, kind="stable")
    for parent, child in zip(kept["parent"], kept["child"]):
        graph.add_edge(*((child, parent) if networkx.has_path(graph, child, parent) else (parent, child)))
    places = {name: place for place, name in enumerate(graph)}
    return {name: tuple(sorted(given, key=places.__getitem__)) for name, given in graph.pred.items()}
