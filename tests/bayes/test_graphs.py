"""The graph tools, against the book and the definitions."""

import itertools

import networkx as nx
import numpy as np
import pytest

from fastci import LimitError
from fastci.bayes import MarkovNet, _cliques, graphs
from tests.bayes.networks import book_network

RELATIVES = nx.DiGraph(["AC", "BC", "BD", "CE", "CF", "DF", "FJ", "FK", "GK", "HL", "JL", "KM"])
TRIANGULATED = nx.Graph(["AC", "CD", "CG", "DG", "DE", "DB", "EG", "EB", "EH", "GH", "GF"])
THREE_PATHS = nx.DiGraph(["DH", "HK", "IK", "IL", "BD", "BE", "EI", "CE", "CF", "FJ", "JL", "KM"])


def words(sets):
    return ["".join(sorted(each)) for each in sets]


def random_graph(seed, directed=False, most=8):
    rng = np.random.default_rng(seed)
    nodes, density = rng.permutation(rng.integers(2, most + 1)).tolist(), rng.uniform(0.15, 0.7)
    graph = nx.empty_graph(len(nodes), nx.DiGraph if directed else nx.Graph)
    graph.add_edges_from(pair for pair in itertools.combinations(nodes, 2) if rng.random() < density)
    return graph, rng


def is_search_order(graph, order):
    counts = [[len(set(graph[node]) & set(order[:i])) for node in order[i:]] for i in range(len(order))]
    return sorted(order) == sorted(graph) and all(each[0] == max(each) for each in counts)


def test_the_books_relatives():
    expected = {
        "A": ["", "CEFJKLM", "BDGH"],
        "B": ["", "CDEFJKLM", "AGH"],
        "C": ["AB", "EFJKLM", "ABDGH"],
        "D": ["B", "FJKLM", "ABCEGH"],
        "E": ["ABC", "", "ABCDFGHJKLM"],
        "F": ["ABCD", "JKLM", "ABCDEGH"],
        "G": ["", "KM", "ABCDEFHJL"],
        "H": ["", "L", "ABCDEFGJKM"],
        "J": ["ABCDF", "L", "ABCDEFGHKM"],
        "K": ["ABCDFG", "M", "ABCDEFGHJL"],
        "L": ["ABCDFHJ", "", "ABCDEFGHJKM"],
        "M": ["ABCDFGK", "", "ABCDEFGHJKL"],
    }
    relations = graphs.ancestors, graphs.descendants, graphs.non_descendants
    assert {node: words(each(RELATIVES, node) for each in relations) for node in RELATIVES} == expected
    assert words([graphs.family(RELATIVES, "F"), graphs.markov_blanket(RELATIVES, "F")]) == ["CDF", "CDGJK"]
    assert graphs.ancestors(RELATIVES, ["C", "E"]) == set("ABC")
    assert graphs.is_topological_order(RELATIVES, list("ABCDEFGHJKLM"))
    assert not graphs.is_topological_order(RELATIVES, list("ABCDEFGHJKLM")[::-1])


def test_the_books_moral_ancestral_graph():
    moral = graphs.moral_graph(graphs.ancestral_graph(RELATIVES, list("EFG")))
    assert sorted(moral) == list("ABCDEFG")
    assert sorted(words(moral.edges)) == ["AB", "AC", "BC", "BD", "CD", "CE", "CF", "DF"]


def test_the_books_cliques():
    left = nx.Graph(["AB", "AC", "AD", "BC", "BD", "CD", "BE", "DE"])
    assert words(graphs.cliques(left)) == ["ABCD", "BDE"]
    assert words(graphs.cliques(nx.Graph(["AB", "AC", "BC", "BE"]))) == ["ABC", "BE"]
    assert [graphs.is_complete(left, nodes) for nodes in (list("ABD"), list("ABE"), None)] == [
        True,
        False,
        False,
    ]


def test_the_books_perfect_order_and_clique_order():
    order = list("ACDGEBHF")
    assert is_search_order(TRIANGULATED, order)
    assert graphs.maximum_cardinality_search(TRIANGULATED, "A") == order
    assert graphs.is_perfect_order(TRIANGULATED, order)
    earlier = [set(TRIANGULATED[node]) & set(order[:place]) for place, node in enumerate(order)]
    assert words(earlier) == ["", "A", "C", "CD", "DG", "DE", "EG", "G"]
    cliques = graphs.clique_order(TRIANGULATED, order)
    assert words(cliques) == ["AC", "CDG", "DEG", "BDE", "EGH", "FG"]
    assert words(graphs.separators(cliques)) == ["", "C", "DG", "DE", "EG", "G"]
    assert words(graphs.residuals(cliques)) == ["AC", "DG", "E", "B", "H", "F"]


def test_the_books_join_graph_with_no_join_tree():
    graph = nx.Graph(["AC", "CD", "CG", "DG", "BD", "BE", "GF", "EG", "EH", "GH"])
    joined = graphs.join_graph(graph)
    assert words(joined) == ["AC", "BD", "BE", "CDG", "EGH", "FG"]
    edges = ["AC-CDG", "BD-BE", "BD-CDG", "BE-EGH", "CDG-EGH", "CDG-FG", "EGH-FG"]
    assert ["-".join(words(edge)) for edge in joined.edges] == edges
    assert not graphs.is_triangulated(graph)
    assert not any(map(graphs.has_running_intersection, itertools.permutations(joined)))
    with pytest.raises(ValueError, match="not triangulated"):
        graphs.join_tree(graph)


def test_the_books_separations():
    tree = nx.DiGraph(["AC", "CE", "DE", "EF", "EG", "FH", "GI"])
    assert [graphs.d_separated(tree, "A", "D", given) for given in ([], "E", "I")] == [True, False, False]
    found = [
        graphs.d_separated(THREE_PATHS, "D", "L", list(given)) for given in ("", "E", "EJ", "EJK", "EJM")
    ]
    assert found == [False, False, True, False, False]
    assert sorted(map("".join, graphs.paths(THREE_PATHS, "D", "L"))) == [
        "DBECFJL",
        "DBEIL",
        "DHKIECFJL",
        "DHKIL",
    ]
    assert list(graphs.paths(THREE_PATHS, "D", "L", given="E")) == [list("DBECFJL")]
    circle, queries = nx.cycle_graph("ABCD"), [("A", "C", "BD"), ("B", "D", "AC"), ("A", "C", "B")]
    assert [graphs.u_separated(circle, x, y, list(given)) for x, y, given in queries] == [True, True, False]


def test_the_books_way_from_a_network_to_a_join_tree():
    moral = graphs.moral_graph(book_network())
    assert sorted(words(moral.edges)) == [
        "AB",
        "AC",
        "BC",
        "BD",
        "BE",
        "BG",
        "CE",
        "CF",
        "EG",
        "FG",
        "FH",
        "GH",
    ]
    assert not graphs.is_triangulated(moral)
    assert not graphs.is_triangulated(nx.Graph([*moral.edges, "EF"]))
    moral.add_edge("C", "G")
    cliques = graphs.clique_order(moral, list("BCEGAFDH"))
    assert words(cliques) == ["BCEG", "ABC", "CFG", "BD", "FGH"]
    assert words(graphs.separators(cliques)) == ["", "BC", "CG", "B", "FG"]
    assert words(graphs.residuals(cliques)) == ["BCEG", "A", "F", "D", "H"]
    assert len(graphs.triangulate(book_network()).edges) == 13


def test_trees_and_polytrees():
    shapes = [{"b": ["a"], "c": ["a"]}, {"c": ["a", "b"]}, book_network(), {"a": [], "b": []}, {}]
    assert [graphs.is_tree(each) for each in shapes] == [True, False, False, False, False]
    assert [graphs.is_polytree(each) for each in shapes] == [True, True, False, False, False]
    assert graphs.is_tree(nx.path_graph(3))


@pytest.mark.parametrize("directed", [False, True])
def test_separation_is_that_no_path_is_active(directed):
    separated = graphs.d_separated if directed else graphs.u_separated
    for seed in range(40):
        graph, rng = random_graph(seed, directed, most=6)
        everything = set(graphs.separations(graph, sets=True))
        for roles in rng.integers(4, size=(12, len(graph))):
            x, y, given = (tuple(np.flatnonzero(roles == role).tolist()) for role in range(3))
            expected = not any(any(graphs.paths(graph, a, b, given)) for a in x for b in y)
            assert separated(graph, x, y, given) == expected
            assert not (x and y) or ((min(x, y), max(x, y), given) in everything) == expected
            assert not directed or nx.is_d_separator(graph, set(x), set(y), set(given)) == expected
        blanket = graphs.markov_blanket(graph, 0)
        assert blanket == {
            node for node in graph if node and not separated(graph, 0, node, set(graph) - {0, node})
        }


@pytest.mark.parametrize("directed", [False, True])
def test_paths_are_their_definition(directed):
    for seed in range(80):
        graph, rng = random_graph(seed, directed, most=7)
        given = [node for node in range(2, len(graph)) if rng.random() < 0.3]
        opening = {*given, *graphs.ancestors(graph, given)} if directed else ()

        def passes(before, node, after, graph=graph, given=given, opening=opening):
            converges = directed and graph.has_edge(before, node) and graph.has_edge(after, node)
            return node in opening if converges else node not in given

        everything = sorted(nx.all_simple_paths(nx.Graph(graph), 0, 1))
        assert sorted(graphs.paths(graph, 0, 1)) == everything
        active = [path for path in everything if all(map(passes, path, path[1:], path[2:]))]
        assert sorted(graphs.paths(graph, 0, 1, given)) == active


def test_paths_enter_no_dead_end():
    graph = nx.DiGraph([("start", 0), *itertools.combinations(range(30), 2), ("start", "end")])
    assert list(graphs.paths(graph, "start", "end")) == [["start", "end"]]
    graph.add_edges_from([(29, "gate"), ("gate", "end")])
    assert list(graphs.paths(graph, "start", "end", "gate")) == [["start", "end"]]
    assert next(graphs.paths(graph, "start", "end")) == ["start", *range(30), "gate", "end"]


def test_a_network_answers_as_its_graph_does():
    net = book_network()
    for derive in graphs.moral_graph, graphs.triangulate, lambda each: graphs.ancestral_graph(each, "H"):
        derive(net).clear()  # None of them is the graph that the network keeps.
    for x, y, *given in [*itertools.permutations("ABDFH", 2), *itertools.permutations("ABCFH", 3)]:
        assert graphs.d_separated(net, x, y, given) == nx.is_d_separator(net.graph, x, y, set(given))
        assert graphs.u_separated(net, x, y, given) == graphs.u_separated(net.graph, x, y, given)
    assert words([graphs.markov_blanket(net, "F"), *graphs.cliques(net)[:1]]) == ["CGH", "ABC"]


def test_the_notions_left_to_networkx():
    graph = book_network().graph
    assert words([graph.predecessors("E"), graph.successors("B")]) == ["BC", "DEG"]
    assert words(sorted(nx.all_simple_paths(graph, "B", "H"))) == ["BEGH", "BGH"]
    assert graphs.is_topological_order(graph, list(nx.topological_sort(graph)))
    assert len(list(nx.all_topological_sorts(graph.subgraph("ABCD")))) == 3
    assert not list(nx.simple_cycles(graph))
    assert words(nx.simple_cycles(graph.subgraph("ABCE").to_undirected())) == ["ABCE"]
    graph.add_edge("D", "A")
    assert words(nx.simple_cycles(graph)) == ["ABD"]


@pytest.mark.parametrize("algorithm", ["kruskal", "prim"])
def test_spanning_trees(algorithm):
    roads = nx.Graph()
    roads.add_weighted_edges_from([("A", "B", 1), ("B", "C", 2), ("A", "C", 3), ("C", "D", 4), ("B", "D", 5)])
    trees = (
        find(roads, algorithm=algorithm) for find in (nx.minimum_spanning_tree, nx.maximum_spanning_tree)
    )
    assert [sorted(words(tree.edges)) for tree in trees] == [["AB", "BC", "CD"], ["AC", "BD", "CD"]]


def test_orders_triangulations_and_join_trees_of_random_graphs():
    for seed in range(120):
        graph, rng = random_graph(seed)
        before, order = graph.copy(), rng.permutation(len(graph)).tolist()
        assert is_search_order(graph, graphs.maximum_cardinality_search(graph, order[0]))
        assert graphs.is_triangulated(graph) == nx.is_chordal(graph)
        expected = graph.copy()
        for place, node in enumerate(order):
            expected.add_edges_from(itertools.combinations(set(expected[node]) - set(order[:place]), 2))
        assert nx.utils.graphs_equal(graphs.triangulate(graph, order), expected)
        assert graphs.is_perfect_order(graph, order[::-1]) == (len(expected.edges) == len(graph.edges))
        chosen = graphs.triangulate(graph)
        assert nx.is_chordal(chosen)
        assert all(itertools.starmap(chosen.has_edge, graph.edges))
        tree = graphs.join_tree(expected, order[::-1])
        assert sorted(tree) == graphs.cliques(expected)
        assert nx.is_forest(tree)
        assert all(nx.is_connected(tree.subgraph(each for each in tree if node in each)) for node in graph)
        assert nx.utils.graphs_equal(graph, before)


def test_running_intersection_is_its_definition():
    rng = np.random.default_rng(0)
    for members in rng.random((400, 4, 6)) < 0.4:
        sets = [set(np.flatnonzero(row).tolist()) for row in members]
        expected = all(
            any(sets[j] & set().union(*sets[:j]) <= each for each in sets[:j]) for j in range(1, 4)
        )
        assert graphs.has_running_intersection(sets) == expected


def test_a_network_is_triangulated_for_small_tables():
    states = {"a": range(9), "b": range(2), "c": range(9), "d": range(2)}
    factors = {(x, y): np.ones((len(states[x]), len(states[y]))) for x, y in ("ab", "bc", "cd", "da")}
    assert words(graphs.cliques(graphs.triangulate(MarkovNet(states, factors)))) == ["abd", "bcd"]


def test_a_graph_too_wide_for_any_table_is_triangulated_too():
    graph = nx.complete_bipartite_graph(70, 70)
    graph.add_node("alone")
    filled = graphs.triangulate(graph)
    assert graphs.is_triangulated(filled)
    assert sorted({len(clique) for clique in graphs.clique_order(filled)}) == [1, 71]


def test_long_chains_and_large_stars():
    chain = nx.path_graph(5000, nx.DiGraph)
    assert not graphs.d_separated(chain, 0, 4999)
    assert len(graphs.join_tree(chain).edges) == len(graphs.join_tree(nx.star_graph(4999)).edges) == 4998


def test_nodes_may_be_tuples_and_graphs_may_repeat_edges():
    assert graphs.u_separated(nx.grid_2d_graph(2, 2), (0, 0), (1, 1), [(0, 1), (1, 0)])
    assert graphs.is_polytree(nx.MultiDiGraph(["ab", "ab"]))
    assert graphs.cliques(nx.Graph([(1, "a")])) == [("a", 1)]


def test_listings_have_limits(monkeypatch):
    with pytest.raises(LimitError, match="limit is 12"):
        graphs.separations(nx.path_graph(13))
    with pytest.raises(LimitError, match="limit is 10"):
        graphs.separations(nx.path_graph(11), sets=True)
    monkeypatch.setattr(_cliques, "MAX_JOINS", 45)
    assert len(graphs.join_graph(nx.star_graph(10)).edges) == 45
    with pytest.raises(LimitError, match="more edges"):
        graphs.join_graph(nx.star_graph(11))
    monkeypatch.setattr(_cliques, "MAX_CLIQUES", 100)
    with pytest.raises(LimitError, match="more cliques"):
        graphs.cliques(nx.turan_graph(90, 30))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: graphs.ancestors([("a", "b")], "a"), TypeError, "must be a networkx graph"),
        (lambda: graphs.ancestors({"a": "bc"}, "a"), TypeError, "must be a list"),
        (lambda: graphs.ancestors({"a": ["b"], "b": ["a"]}, "a"), ValueError, "cycle: a -> b -> a"),
        (lambda: graphs.ancestors(RELATIVES, "AB"), ValueError, "names 'AB'"),
        (lambda: graphs.d_separated(TRIANGULATED, "A", "B"), TypeError, "must be directed"),
        (lambda: graphs.d_separated(RELATIVES, "A", "B", ["B"]), ValueError, "y and given must not overlap"),
        (lambda: graphs.d_separated(RELATIVES, "A", [["B"]]), ValueError, r"y names \['B'\]"),
        (lambda: graphs.cliques(nx.Graph([(0, 0)])), ValueError, "joins 0 to itself"),
        (lambda: graphs.triangulate(TRIANGULATED, ["A"]), ValueError, "lacks 'B'"),
        (lambda: graphs.triangulate(TRIANGULATED, ["A", "A"]), ValueError, "'A' more than once"),
        (lambda: graphs.triangulate(TRIANGULATED, set(TRIANGULATED)), TypeError, "must be a list"),
        (lambda: graphs.clique_order(TRIANGULATED, list("ABCDEFGH")), ValueError, "not perfect"),
        (lambda: graphs.maximum_cardinality_search(TRIANGULATED, "Z"), ValueError, "start names 'Z'"),
        (lambda: graphs.separators(["AB"]), TypeError, "list of nodes"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_a_list_of_given_nodes_is_checked_as_any_other_collection():
    parents = {"c": ["a", "b"], "d": ["c"]}
    assert graphs.d_separated(parents, "a", "d", ["c", "c"])
    assert not graphs.d_separated(parents, ["a"], ("b",), ["d"])
    for given, message in (["a"], "must not overlap"), (["e"], "names 'e'"), ([["c"]], r"names \['c'\]"):
        with pytest.raises(ValueError, match=message):
            graphs.d_separated(parents, "a", "d", given)
