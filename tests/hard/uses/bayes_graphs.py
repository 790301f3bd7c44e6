"""Graphs and independence."""

import networkx as nx
import numpy as np

from fastci.bayes import Table, graphs, independence
from tests.hard import fixed, use

MODULES = ["fastci.bayes.graphs", "fastci.bayes.independence"]

DAG, CHAIN = {"b": ["a"], "c": ["a"], "d": ["b", "c"]}, {"b": ["a"], "c": ["b"]}
RING, ORDER, CLIQUES = nx.cycle_graph("abcd"), list("abcd"), [["a", "b", "c"], ["b", "c", "d"]]
STATES = dict.fromkeys("abc", (0, 1))
VALUES = np.einsum("ab,bc->abc", [[3.0, 1], [1, 2]], [[4, 1], [2, 3]])
JOINT, TABLE = Table(STATES, VALUES), use(Table, fixed(STATES), VALUES)
CODES, STATEMENTS = np.argwhere(VALUES), [("a", "b"), (["a"], ["c"], ["b"])]
RELATIVES = (
    "ancestors",
    "ancestral_graph",
    "descendants",
    "family",
    "is_complete",
    "markov_blanket",
    "non_descendants",
)
SHAPES = "cliques", "is_polytree", "is_tree", "is_triangulated", "join_graph", "moral_graph", "separations"
ORDERED = "clique_order", "is_perfect_order", "is_topological_order", "join_tree", "triangulate"
MAPS = "decompose", "is_dependence_map", "is_independence_map", "is_perfect_map"

USES = [
    *(use(getattr(graphs, name), DAG, ["b"]) for name in RELATIVES),
    *(use(getattr(graphs, name), DAG) for name in SHAPES),
    *(use(getattr(graphs, name), DAG, ORDER) for name in ORDERED),
    *(use(each, CLIQUES) for each in (graphs.has_running_intersection, graphs.separators, graphs.residuals)),
    use(graphs.triangulate, RING),
    use(graphs.maximum_cardinality_search, RING, "c"),
    use(graphs.paths, DAG, "b", "c", ["d"]),
    use(lambda graph, given: list(graphs.paths(graph, "b", "c", given)), DAG, ["d"]),
    use(graphs.d_separated, DAG, "b", "c", ["a"]),
    use(graphs.u_separated, RING, ["a"], ["c"], ("b", "d")),
    use(independence.independent, TABLE, "a", ["c"], ["b"]),
    use(independence.fully_independent, JOINT, ["a", "c"], "b"),
    use(independence.statements, TABLE),
    use(independence.closure, STATEMENTS),
    use(independence.follows, STATEMENTS, "a", ["b", "c"]),
    *(use(getattr(independence, name), JOINT, CHAIN) for name in MAPS),
    use(independence.decompose, TABLE, nx.path_graph("abc"), check=False),
    use(independence.minimal_undirected_map, JOINT),
    use(independence.minimal_directed_map, JOINT, list("cab")),
    use(independence.g2_test, CODES, "a", "c", ["b"], states=STATES, weights=VALUES.ravel()),
    use(independence.chi2_test, CODES, ["0", "1"], ["2"], weights=VALUES.ravel()),
]
