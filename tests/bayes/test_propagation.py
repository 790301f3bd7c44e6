"""Join trees with explicit tables, and Pearl's messages."""

import functools
import itertools
import operator
from concurrent.futures import ThreadPoolExecutor

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose

from fastci import LimitError
from fastci.bayes import BayesNet, JunctionTree, MarkovNet, Table, graphs
from fastci.bayes.propagation import JoinTree, Polytree
from tests.bayes.networks import book_network, from_tables, grid, random_network


def numbers(text):
    return [float(word) for word in text.split()]


CLIQUES = [list(each) for each in ("BCEG", "ABC", "CFG", "BD", "FGH")]
LAYOUT = {
    "cliques": CLIQUES,
    "tree": [(0, 1), (0, 2), (0, 3), (2, 4)],
    "assignment": {name: k for k, names in enumerate(["EG", "ABC", "F", "D", "H"]) for name in names},
}
PRIOR = {
    "messages": {
        "21": [0.064, 0.096, 0.396, 0.444],
        "41": [1, 1],
        "53": [1, 1, 1, 1],
        "31": [1, 1, 1, 1],
        "13": [0.2544, 0.2056, 0.2904, 0.2496],
        "12": [1, 1, 1, 1],
        "35": [0.1416, 0.1204, 0.4032, 0.3348],
        "14": [0.16, 0.84],
    },
    "joints": [
        numbers(
            "0.01216 0.00064 0.02048 0.03072 0.03648 0.00192 0.02304 0.03456 0.08316 0.03564 0.1386 "
            "0.1386 0.03108 0.01332 0.1998 0.1998"
        ),
        numbers("0.036 0.084 0.144 0.336 0.028 0.012 0.252 0.108"),
        numbers("0.02544 0.02056 0.22896 0.18504 0.11616 0.09984 0.17424 0.14976"),
        numbers("0.064 0.096 0.588 0.252"),
        numbers("0.02832 0.11328 0.0602 0.0602 0.16128 0.24192 0.23436 0.10044"),
    ],
    "marginals": [0.6, 0.16, 0.46, 0.652, 0.2144, 0.262, 0.5448, 0.48416],
    "probability": 1,
}
GIVEN_H1 = {
    "messages": PRIOR["messages"]
    | {
        "53": [0.2, 0.5, 0.4, 0.7],
        "31": [0.38, 0.68, 0.32, 0.62],
        "12": [0.527, 0.434, 0.512, 0.464],
        "14": [0.075392, 0.408768],
    },
    "joints": [
        numbers(
            "0.0095439524124 0.0008988764045 0.0160740251157 0.0431460674157 0.0241110376735 "
            "0.0024586913417 0.0152280237938 0.0442564441507 0.0652693324521 0.0500561797753 "
            "0.1087822207535 0.1946629213483 0.0205419695968 0.0170571711831 0.1320555188368 "
            "0.2558575677462"
        ),
        numbers(
            "0.0391853932584 0.0752974223397 0.1522802379379 0.3220092531395 0.0304775280899 "
            "0.01075677462 0.2664904163913 0.1035029742234"
        ),
        numbers(
            "0.0105089226702 0.0212326503635 0.1891606080634 0.2675313945803 0.0479841374752 "
            "0.1031064111038 0.1439524124256 0.2165234633179"
        ),
        numbers("0.0622868473232 0.0934302709848 0.5909980171844 0.2532848645076"),
        numbers("0.0584930601454 0 0.1243390614673 0 0.3331130204891 0 0.4840548578982 0"),
    ],
    "marginals": numbers(
        "0.58877230667548 0.155717118308 0.48843357567746 0.6532848645076 0.18993721083939 "
        "0.18283212161269 0.3916060806345 1"
    ),
    "probability": 0.48416,
}


def product(tables):
    return functools.reduce(operator.mul, tables, Table({}, 1))


def tables_of(net):
    if isinstance(net, MarkovNet):
        return dict(enumerate(net.factors))
    families = {name: {n: net.states[n] for n in (*given, name)} for name, given in net.parents.items()}
    return {name: Table(family, net.tables[name]) for name, family in families.items()}


def random_case(net, rng):
    """Return evidence, likelihoods, and for each variable the table by which they multiply."""
    evidence, likelihoods, findings = {}, {}, {}
    for name, states in net.states.items():
        vector = np.ones(len(states))
        if rng.random() < 0.25:
            evidence[name] = states[code := rng.integers(len(states))]
            vector = np.eye(len(states))[code]
        if rng.random() < 0.25:
            likelihoods[name] = 3 * rng.random(len(states))
        findings[name] = Table({name: states}, vector * likelihoods.get(name, 1))
    return evidence, likelihoods, findings


def random_markov(rng):
    states = {f"v{i}": range(rng.integers(1, 5)) for i in range(7)}
    scopes = [rng.permutation(list(states))[: rng.integers(4)].tolist() for _ in range(rng.integers(9))]
    shapes = [[len(states[name]) for name in scope] for scope in scopes]
    factors = [
        (scope, 5 * rng.random(shape) * (rng.random(shape) > 0.1)) for scope, shape in zip(scopes, shapes)
    ]
    return MarkovNet(states, factors + factors[:1])


@pytest.mark.parametrize(
    ("evidence", "expected"), [({}, PRIOR), ({"H": "s0"}, GIVEN_H1)], ids=["prior", "h1"]
)
@pytest.mark.parametrize("layout", [LAYOUT, {"cliques": CLIQUES}], ids=["given", "chosen"])
def test_the_books_messages(evidence, expected, layout):
    case, close = (
        JoinTree(book_network(), evidence, **layout),
        functools.partial(assert_allclose, rtol=0, atol=1e-12),
    )
    assert (list(case.tree), case.assignment) == (LAYOUT["tree"], LAYOUT["assignment"])
    for (sender, receiver), message in expected["messages"].items():
        close(case.message(int(sender) - 1, int(receiver) - 1).values.ravel(), message)
    for clique, joint in enumerate(expected["joints"]):
        close(case.clique_joint(clique).values.ravel(), joint)
    close([each[0] for each in case.marginals.values()], expected["marginals"])
    close(np.exp(case.log_evidence), expected["probability"])
    close(case.potential(1).values.ravel(), [0.036, 0.084, 0.144, 0.336, 0.028, 0.012, 0.252, 0.108])


@pytest.mark.parametrize("operation", ["sum", "max"])
@pytest.mark.parametrize("kind", ["bayes", "markov"])
def test_join_trees_agree_with_the_full_joint(kind, operation):
    fold = Table.sum_out if operation == "sum" else Table.max_out

    def onto(table, names):
        return fold(table, set(table.variables) - set(names)).transpose(names)

    for seed in range(40):
        rng = np.random.default_rng(seed)
        net = random_network(seed, 7, zeros=0.2) if kind == "bayes" else random_markov(rng)
        evidence, likelihoods, findings = random_case(net, rng)
        options = {"likelihoods": likelihoods, "operation": operation}
        if seed % 2:  # Cliques and their axes in any order.
            cliques = graphs.cliques(graphs.triangulate(net, rng.permutation(net.variables).tolist()))
            options["cliques"] = [rng.permutation(cliques[k]).tolist() for k in rng.permutation(len(cliques))]
        joint = product([*findings.values(), *tables_of(net).values()])
        if (total := float(onto(joint, []))) == 0:
            with pytest.raises(ValueError, match="impossible"):
                JoinTree(net, evidence, **options)
            continue
        case = JoinTree(net, evidence, **options)
        potentials, tree = [case.potential(k) for k in range(len(case.cliques))], nx.Graph(list(case.tree))
        assert len(case.tree) == len(case.cliques) - 1
        assert_allclose(case.log_evidence, np.log(total), atol=1e-12)
        assert_allclose(product(potentials).transpose(joint.variables), joint)
        for name in net.variables:
            assert_allclose(case.marginals[name], onto(joint, [name]) / total)
        for number, clique in enumerate(case.cliques):
            assert_allclose(case.clique_joint(number), onto(joint, clique) / total)
        for link in tree.to_directed().edges:
            side = nx.node_connected_component(nx.restricted_view(tree, [], [link]), link[0])
            separator = [name for name in case.cliques[link[0]] if name in case.cliques[link[1]]]
            message = onto(product(potentials[k] for k in side), separator)
            assert_allclose(case.message(*link), message)
            assert_allclose(case.message(*link, scaled=True), message / onto(message, []))
            assert_allclose(case.separator_joint(*link), onto(joint, separator) / total)


def test_pearls_messages_are_their_definitions():
    for seed in range(30):
        rng = np.random.default_rng(seed)
        dag, sizes = nx.empty_graph("abcdefg", nx.DiGraph), dict(zip("abcdefg", rng.integers(1, 4, 7)))
        for k in rng.permutation(range(1, 7))[: rng.integers(5, 7)]:
            dag.add_edge(*rng.permutation(["abcdefg"[k], "abcdefg"[rng.integers(k)]]).tolist())
        families = {}
        for name, parents in dag.pred.items():
            rows = rng.multinomial(4, np.full(sizes[name], 1 / sizes[name]), [sizes[p] for p in parents])
            families[name] = list(parents), rows / 4
        evidence, likelihoods, findings = random_case(net := from_tables(families), rng)
        parts = {name: table * findings[name] for name, table in tables_of(net).items()}
        if not (joint := product(parts.values())).values.any():
            with pytest.raises(ValueError, match="impossible"):
                Polytree(net, evidence, likelihoods=likelihoods)
            continue
        case = Polytree(net, evidence, likelihoods=likelihoods)
        assert_allclose(case.log_evidence, np.log(joint.values.sum()), atol=1e-12)
        for name in dag:
            assert_allclose(case.marginals[name], joint.marginal(name).normalize())
            belief = case.pi(name) * case.lambda_(name)
            assert_allclose(belief / belief.sum(), case.marginals[name])
            below = findings[name].values * np.prod([case.lambda_(name, child) for child in dag[name]], 0)
            assert_allclose(case.lambda_(name), below / below.max())
        for arc in dag.edges:
            cut = nx.restricted_view(dag.to_undirected(), [], [arc])
            above, below = (product(map(parts.get, nx.node_connected_component(cut, end))) for end in arc)
            assert_allclose(case.pi(*arc), above.marginal(arc[0]).normalize())
            assert_allclose(case.lambda_(*arc), below.marginal(arc[0]) / below.marginal(arc[0]).values.max())


@pytest.mark.parametrize("engine", [Polytree, JoinTree])
def test_5000_observed_children_that_disagree(engine):
    children = {f"c{i}": (["hub"], [[0.9, 0.1], [0.1, 0.9]]) for i in range(5001)}
    evidence = {name: "s0" if i < 2500 else "s1" for i, name in enumerate(children) if i < 5000}
    case = engine(from_tables({"hub": ([], [0.3, 0.7])} | children), evidence)
    assert_allclose(case.marginals["hub"], [0.3, 0.7], rtol=1e-8)
    assert_allclose(case.marginals["c5000"], [0.34, 0.66], rtol=1e-8)
    assert_allclose(case.log_evidence, 2500 * np.log(0.09), rtol=1e-12)


@pytest.mark.parametrize("engine", [Polytree, JoinTree])
def test_a_chain_of_5000(engine):
    links = {str(i): ([str(i - 1)], [[0.9, 0.1], [0.2, 0.8]]) for i in range(1, 5000)}
    evidence = {str(i): f"s{i % 2}" for i in range(4999)}
    case = engine(from_tables({"0": ([], [0.5, 0.5])} | links), evidence)
    assert_allclose(case.marginals["4999"], [0.9, 0.1])
    assert_allclose(case.log_evidence, np.log(0.5) + 2499 * np.log(0.02), rtol=1e-12)


@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_tables_beyond_floats_are_only_given_scaled(scale):
    factors = [("a", [scale, 2 * scale])] * 2
    case = JoinTree(MarkovNet({"a": [0, 1], "b": [0, 1]}, factors), cliques=[["a"], ["a", "b"]])
    assert_allclose(case.log_evidence, 2 * np.log(scale) + np.log(10))
    for table in functools.partial(case.message, 0, 1), functools.partial(case.potential, 0):
        assert_allclose(table(scaled=True), [0.2, 0.8])
        with pytest.raises(ValueError, match="scaled=True"):
            table()


@pytest.mark.parametrize(("side", "max_bytes"), [(5, 1000), (45, None)])
def test_a_tree_too_large_is_refused(side, max_bytes):
    with pytest.raises(LimitError, match=r"fastci\.bayes\.approximate"):
        JoinTree(grid(side), max_bytes=max_bytes)


def test_parents_with_one_state_take_no_room():
    shared, chain = [f"k{i}" for i in range(60)], [f"x{i}" for i in range(70)]
    parents = {"x0": shared, "twin": shared} | {b: [a, f"own {b}"] for a, b in itertools.pairwise(chain)}
    constants = [*shared, *(f"own {name}" for name in chain[1:])]
    tables = dict.fromkeys(constants, (1.0,)) | dict.fromkeys(chain[1:], np.eye(2)[:, None])
    tables |= dict.fromkeys(["x0", "twin"], np.reshape([0.25, 0.75], (1,) * 60 + (2,)))
    states = dict.fromkeys(constants, ("only",)) | dict.fromkeys([*chain, "twin"], (0, 1))
    case = JoinTree(BayesNet(states, parents, tables), {"x69": 0})
    assert_allclose(np.exp(case.log_evidence), 0.25)
    assert_allclose([case.marginals["x0"], case.marginals["twin"]], [[1, 0], [0.25, 0.75]])
    assert_allclose([case.clique_joint(each).values.sum() for each in range(len(case.cliques))], 1)


def test_large_cliques_agree_with_the_junction_tree():
    net = grid(9)
    evidence = {name: net.states[name][0] for name in net.variables[::7]}
    case, expected = JoinTree(net, evidence), JunctionTree(net).query(evidence)
    assert_allclose(case.log_evidence, expected.log_evidence, rtol=1e-12)
    for name in net.variables:
        assert_allclose(case.marginals[name], expected[name], atol=1e-13)


def test_cases_on_threads_share_a_network_but_no_numbers():
    net, cases = book_network(), [{name: state} for name in "ABCDEFGH" for state in ("s0", "s1")]
    with ThreadPoolExecutor(4) as pool:
        trees = list(pool.map(functools.partial(JoinTree, net), cases))
    for tree, case in zip(trees, cases):
        assert_allclose(tree.clique_joint(0), net.joint(tree.cliques[0], case), atol=1e-15)


def test_beliefs_are_pyagrums():
    gum, net = pytest.importorskip("pyagrum"), random_network(3, 25, most_states=3)
    model, case = net.to_pyagrum(), JoinTree(net, {"v3": "s0", "v20": "s0"})
    peer = gum.LazyPropagation(model)
    peer.setEvidence({"v3": "s0", "v20": "s0"})
    assert_allclose(np.exp(case.log_evidence), peer.evidenceProbability())
    for name in net.variables:
        assert_allclose(case.marginals[name], peer.posterior(name).toarray().ravel())


BOOK = book_network()
COIN = BayesNet({"a": [0, 1], "b": [0, 1]}, {}, {"a": [1, 0], "b": [0.5, 0.5]})
CIRCLE = MarkovNet(dict.fromkeys("abc", (0, 1)), [])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: JoinTree(BOOK.graph), TypeError, "net must be"),
        (lambda: JoinTree(BOOK, {"A": 0}), ValueError, "not a state"),
        (lambda: JoinTree(BOOK, operation="min"), ValueError, "operation"),
        (lambda: JoinTree(BOOK, tree=[(0, 1)]), ValueError, "need cliques"),
        (lambda: JoinTree(BOOK, cliques=["ABC"]), ValueError, "names 'ABC'"),
        (lambda: JoinTree(BOOK, cliques=CLIQUES[:4]), ValueError, "no clique holds 'H'"),
        (
            lambda: JoinTree(BOOK, cliques=list("ABCDEFGH")),
            ValueError,
            "'B' needs a clique that holds all of A, B",
        ),
        (lambda: JoinTree(CIRCLE, cliques=itertools.combinations("abc", 2)), ValueError, "no join tree"),
        (lambda: JoinTree(BOOK, cliques=CLIQUES, tree=[(0, 1), (1, 0)]), ValueError, "circle"),
        (lambda: JoinTree(BOOK, cliques=CLIQUES, tree=nx.path_graph(5).edges), ValueError, "no join tree"),
        (lambda: JoinTree(BOOK, cliques=CLIQUES, tree=[(0, 5)]), ValueError, "at most 4"),
        (lambda: JoinTree(BOOK, cliques=CLIQUES, tree=[0, 1]), TypeError, "pairs"),
        (lambda: JoinTree(BOOK, cliques=CLIQUES, assignment={"H": 0}), ValueError, "'H' needs a clique"),
        (lambda: JoinTree(BOOK, cliques=CLIQUES, assignment={"Z": 0}), ValueError, "key 'Z'"),
        (lambda: JoinTree(BOOK, **LAYOUT).message(1, 2), ValueError, "not neighbors"),
        (lambda: JoinTree(BOOK, **LAYOUT).potential(-1), ValueError, "at least 0"),
        (lambda: Polytree(BOOK), ValueError, "no polytree"),
        (lambda: Polytree(CIRCLE), TypeError, "must be a BayesNet"),
        (lambda: Polytree(COIN, {"a": 1}), ValueError, "impossible"),
        (lambda: Polytree(COIN, likelihoods={"b": [0, 0]}), ValueError, "impossible"),
        (lambda: Polytree(COIN).pi("a", "b"), ValueError, "not a child"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()
