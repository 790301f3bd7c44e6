"""Triangulation: the search for an order of elimination whose cliques are small."""

from collections.abc import Iterable, Sequence

import numpy as np

from fastci._core.interrupts import interruptible
from fastci._core.typing import Ints
from fastci.bayes._triangulation.greedy import FILL, IN_ORDER, IN_ROWS, OUTWARDS, RULES, Scopes, greedy_order

HOPELESS = 1e18
SWEEPS = (IN_ORDER, OUTWARDS, *[IN_ROWS] * 10)  # Rows may set out along a grid's longer side.

# The search goes on while it has cost less than some tens of queries would, in tests for an edge.
TESTS_PER_ENTRY, MOST_TESTS = 50, 5e7
FRESH_TRIES, MOST_TRIES = 15, 400


@interruptible
def search_order(
    scopes: Scopes, tests_per_entry: float, most_tests: float = MOST_TESTS, hopeless: float = HOPELESS
) -> tuple[Ints, float, int] | None:
    """Return the best order of many with its entries and its width, or None if all tried are hopeless."""
    random, nodes, tests = np.random.default_rng(0), len(scopes.sizes), 0
    least, best, best_rule, best_bias = hopeless, None, FILL, np.ones(nodes)
    for attempt in range(MOST_TRIES):
        if attempt < len(RULES):
            rule, bias = attempt, np.ones(nodes)
        elif tests > min(tests_per_entry * least, most_tests):
            break
        elif attempt < FRESH_TRIES:
            rule, bias = attempt % len(RULES), 1 + random.random(nodes)
        else:  # Varying the best try keeps what it got right: 10 to 30% smaller than fresh tries alone.
            rule, bias = best_rule, np.where(random.random(nodes) < 0.2, 1 + random.random(nodes), best_bias)
        order, total, width, made = greedy_order(*scopes, rule, bias, least)
        tests += made + 5000 + 10 * nodes
        if total <= least:
            least, best, best_rule, best_bias = total, (order, total, width), rule, bias
    tests = 0
    for rule in SWEEPS:
        order, total, width, made = greedy_order(*scopes, rule, 1 + random.random(nodes), least)
        tests += made + 5000 + 10 * nodes
        if total < least:
            least, best = total, (order, total, width)
        if rule == IN_ROWS and tests > tests_per_entry * least:
            break
    return best


def elimination_order(
    scopes: Iterable[Sequence[int]],
    sizes: Sequence[int],
    stages: Sequence[int] | None = None,
    *,
    most_tests: float = MOST_TESTS,
    hopeless: float = HOPELESS,
) -> list[int] | None:
    """Return an order in which to eliminate the variables, or None if all that were tried are hopeless.

    Variables are neighbors if they share a scope, and each variable in a scope has at least two states.
    `stages` has a number for each variable: those with a lower one go before any with a higher one.
    `most_tests` bounds the search, once each rule has been tried. `hopeless` is a number of entries.
    """
    if not len(sizes):
        return []
    scopes, levels = list(scopes), np.zeros(len(sizes)) if stages is None else np.asarray(stages)
    variables = levels.argsort(kind="stable")
    graph = Scopes(
        np.cumsum([0, *map(len, scopes)]),
        variables.argsort()[[variable for scope in scopes for variable in scope]],
        np.array(sizes, np.int64)[variables],
        np.unique(levels, return_counts=True)[1].cumsum(),
    )
    best = search_order(graph, TESTS_PER_ENTRY, most_tests, hopeless)
    return None if best is None else variables[best[0]].tolist()
