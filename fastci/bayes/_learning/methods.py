"""The methods of finding a structure, by name, and which options each takes."""

import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from fastci._core.checks import as_choice, as_int
from fastci.bayes._learning import climbing, exhaustive, trees
from fastci.bayes._learning.counting import unweighted
from fastci.bayes._learning.criterion import Score, as_criterion
from fastci.bayes._learning.data import Data
from fastci.bayes._learning.imputation import search_with_gaps
from fastci.bayes._learning.space import Parents
from fastci.bayes._names import as_parents

ROUNDS = 20
TEST_OPTIONS = ("test", "alpha", "max_given", "rows_per_dof", "required", "forbidden")

# Each is called with the data, a criterion and a seed, and has a default score.
BY_SCORE: dict[str, tuple[Callable[..., Parents], str]] = {
    "hill_climb": (climbing.hill_climb, "bic"),
    "k2": (climbing.k2, "k2"),
    "exhaustive": (exhaustive.exhaustive, "bic"),
    "chow_liu": (trees.chow_liu, "log_likelihood"),
    "tan": (trees.tan, "log_likelihood"),
    "mmhc": (climbing.hill_climb, "bdeu"),
}
METHODS = (*BY_SCORE, "naive_bayes", "pc", "sgs")


def options_of(method: str) -> list[str]:
    if as_choice(method, "method", METHODS) not in BY_SCORE:
        return ["score", *(["target"] if method == "naive_bayes" else TEST_OPTIONS)]
    own = [*(BY_SCORE[method][0].__kwdefaults__ or ()), *(TEST_OPTIONS if method == "mmhc" else ())]
    return list(dict.fromkeys(["score", *own, "n_rounds"]))


SEARCH_OPTIONS = frozenset().union(*map(options_of, METHODS))


def checked_options(options: Mapping[str, Any], known: list[str], what: str) -> dict[str, Any]:
    """Return the options that are not None, in a form that can be read many times."""
    given = {name: value for name, value in options.items() if value is not None}
    for name in given:
        if name not in known:
            raise ValueError(f"{what} cannot honour the option {name!r}; it takes {', '.join(known)}")
    return {name: list(value) if isinstance(value, Iterator) else value for name, value in given.items()}


def score_of(method: str | None, score: Score | None) -> Score | None:
    """Return the score that `method` uses, if any."""
    return BY_SCORE[method][1] if score is None and method in BY_SCORE else score


def find_parents(data: Data, method: str, seed: int, options: Mapping[str, Any]) -> Parents:
    """Run a method, with those of the checked `options` that are its own."""
    if method not in BY_SCORE and "score" in options:  # It is only checked, so one call suits all methods.
        as_criterion(data, options["score"])
    if method == "naive_bayes":
        return trees.naive_bayes(data, target=options.get("target"))
    tests = {name: options[name] for name in TEST_OPTIONS if name in options}
    if method not in BY_SCORE:
        found = getattr(_constraints(), method)(data, **tests)  # It may give a variable too many parents.
        return {name: as_parents(found[name], name, data.states) for name in data.states}
    search, score = BY_SCORE[method]
    own = {name: options[name] for name in search.__kwdefaults__ or () if name in options}
    criterion = functools.partial(
        as_criterion,
        score=options.get("score", score),
        equivalent_sample_size=options.get("equivalent_sample_size", 1.0),
    )
    rounds = as_int(options.get("n_rounds", ROUNDS), "n_rounds", 1)
    skeleton = (_constraints().mmpc(data, **tests),) if method == "mmhc" else ()

    def run(complete: Data) -> Parents:
        complete = unweighted(complete)
        return search(complete, criterion(complete), seed, *skeleton, **own)

    return run(data) if data.complete else search_with_gaps(data, run, rounds, seed)


def _constraints() -> Any:
    """They load SciPy and networkx, which the other methods do without."""
    from fastci.bayes._constraints import search

    return search
