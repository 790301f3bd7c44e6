"""What is written comes back, in fastci and in its peers; and what they write is read."""

import gzip
import os
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fastci
from fastci.bayes import BayesNet, DecisionNet, MarkovNet, read, write
from tests.bayes.files import GARDEN, OUTING, assert_same, from_text, peer, random_markov
from tests.bayes.networks import from_tables, random_network

SUFFIXES = ["bif", "bifxml", "net", "xdsl", "uai"]


def round_trip(net, path, **options):
    write(net, path, **options)
    return read(path, **options)


@pytest.mark.parametrize("suffix", [*SUFFIXES, *(f"{suffix}.gz" for suffix in SUFFIXES), "XML", "xmlbif"])
def test_bayes_networks_keep_their_order_and_bits(tmp_path, suffix):
    for seed in range(8):
        net = random_network(seed, 1 + 2 * seed, zeros=0.2, least_power=-320 * (seed % 2))
        assert_same(round_trip(net, tmp_path / f"net.{suffix}"), net)


@pytest.mark.parametrize("dialect", ["standard", "pyagrum", "pgmpy"])
@pytest.mark.parametrize("suffix", ["xdsl", "uai"])
def test_a_file_for_a_peer_says_so(tmp_path, suffix, dialect):
    net = random_network(0, 12, most_parents=3)
    write(net, tmp_path / f"net.{suffix}", dialect=dialect)
    assert_same(read(tmp_path / f"net.{suffix}"), net)


@pytest.mark.parametrize("dialect", [None, "standard", "pyagrum", "pgmpy"])
def test_markov_networks(tmp_path, dialect):
    odd = MarkovNet(
        {"a": [0, 1], "lone": [True, 2.5]}, [([], 1e300), (["a"], [0, -0.0]), (["a"], [5e-324, 1])]
    )
    bare = [MarkovNet({name: [0] for name in names}, []) for names in ("0", "abc")]
    for net in [odd, *bare, *(random_markov(seed, 9) for seed in range(5))]:
        assert_same(round_trip(net, tmp_path / "net.uai", dialect=dialect), net)


@pytest.mark.parametrize("suffix", ["bifxml", "net", "xdsl"])
def test_decision_graphs(tmp_path, suffix):
    states = {"late": ["a", "b"], "early": ["only"]}
    parents, utilities = {"late": ["early"], "u": ["late", "early"]}, {"u": [[-1e-7], [1e22]], "fee": -3}
    for net in OUTING, DecisionNet(states, parents, {}, list(states), utilities):
        assert_same(round_trip(net, tmp_path / f"net.{suffix}"), net)


# Each name, and the formats that refuse it for a variable and for a state.
TEXT, NAMED = "bif net", "bif bifxml net xdsl"
NAMES = {
    "a,b": ("net", ""),
    "very low": ("net xdsl", ""),
    "a  b, c": ("net xdsl", ""),
    " a ": ("net xdsl bifxml", "bifxml"),
    "a\xa0b": ("net xdsl", ""),
    "très": ("net", ""),
    "雨☂": ("net", ""),
    "it's": ("net", ""),
    'a"b': (TEXT, TEXT),
    "a\nb": (f"{TEXT} xdsl", TEXT),
    "a\r\n\tb": (f"{TEXT} xdsl", TEXT),
    "a\u2028b": ("net xdsl", ""),
    "a//b/*c*/": ("net", ""),
    "5%#": ("net", ""),
    "<!--&amp;]]>": ("net", ""),
    "{[(a|b;=)]}": ("net", ""),
    "a\\b": ("net", ""),
    "a\\": ("net", "net"),
    "1.5": ("net", ""),
    "a/": ("net", ""),
    **dict.fromkeys(["property", "table", "node", "data", "c"], ("", "")),
    **dict.fromkeys(["", "a\0", "\ud800"], (NAMED, NAMED)),
}


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("name", NAMES, ids=ascii)
def test_names_survive_or_are_refused(tmp_path, name, suffix):
    for (variable, state), refusing in zip([(name, "s"), ("v", name)], NAMES[name]):
        tables = {"x": np.full((2, 1, 2), 0.5), variable: [0.25, 0.75], "y": [1]}
        states = {"x": ["p", "q"], variable: [state, "t"], "y": [state]}
        net = BayesNet(states, {"x": [variable, "y"]}, tables)
        if suffix in refusing.split():
            with pytest.raises(ValueError, match=f"cannot hold the (name|state) {re.escape(repr(name))}"):
                write(net, tmp_path / f"refused.{suffix}")
            assert not (tmp_path / f"refused.{suffix}").exists()
        else:
            assert_same(round_trip(net, tmp_path / f"net.{suffix}"), net)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_numbers_and_booleans_as_states(tmp_path, suffix):
    net = BayesNet({"a": [False, True], "b": [-1, 2.5]}, {}, {"a": [1, 0], "b": [0, 1]})
    states = list(round_trip(net, tmp_path / f"net.{suffix}").states.values())
    assert repr(states) == repr([tuple(s if suffix == "uai" else map(str, s)) for s in net.states.values()])
    if suffix != "uai":
        with pytest.raises(ValueError, match="two of 'a' would be '1'"):
            write(BayesNet({"a": [1, "1"]}, {}, {"a": [1, 0]}), tmp_path / f"net.{suffix}")


def test_the_text_of_a_uai_file(tmp_path):
    net = BayesNet({"0": [0, 1], "1": [0, 1]}, {"1": ["0"]}, {"0": [1e-17, 1], "1": [[0.1, 0.9], [0.5, 0.5]]})
    write(net, tmp_path / "net.uai.gz", dialect="standard")
    text = gzip.decompress((tmp_path / "net.uai.gz").read_bytes()).decode()
    assert text == "BAYES\n2\n2 2\n2\n1 0\n2 0 1\n\n2\n0.00000000000000001 1.0\n\n4\n0.1 0.9\n0.5 0.5\n"


def test_a_bayes_network_as_markov_factors(tmp_path):
    """Without its comments the file has the same joint, and one that is edited loses no factor."""
    write(net := wide_network(), path := tmp_path / "net.uai")
    numbers, mark, comments = path.read_text().partition("#")
    bare = from_text(tmp_path, "uai", numbers)
    assert isinstance(bare, MarkovNet)
    assert_factors(factors_of(bare, numbered(net)), factors_of(net))
    assert_same(from_text(tmp_path, "uai", (numbers + mark + comments).replace(" ", " \t")), net)
    edited = from_text(tmp_path, "uai", numbers.rstrip() + "e1 " + mark + comments)
    assert (type(edited), len(edited.factors)) == (MarkovNet, len(net.variables) + 2)


def test_xdsl_lists_parents_first(tmp_path):
    write(net := random_network(0, 12), tmp_path / "net.xdsl")
    order = re.findall(r'<cpt id="(\w+)"', (tmp_path / "net.xdsl").read_text())
    assert order != list(net.variables)
    assert all(order.index(parent) < order.index(child) for parent, child in net.graph.edges)


def test_what_a_format_cannot_hold_is_refused(tmp_path):
    for suffix in NAMED.split():
        with pytest.raises(ValueError, match=r"cannot hold a MarkovNet; these can: \.uai"):
            write(random_markov(0, 3), tmp_path / f"net.{suffix}")
    for suffix in "bif", "uai":
        with pytest.raises(ValueError, match="cannot hold a DecisionNet"):
            write(OUTING, tmp_path / f"net.{suffix}")
    with pytest.raises(ValueError, match="no decision graph from XDSL"):
        write(OUTING, tmp_path / "net.xdsl", dialect="pyagrum")
    with pytest.raises(fastci.FormatError, match="must end in"):
        write(GARDEN, tmp_path / "net.txt")
    with pytest.raises(TypeError, match="net must be"):
        write(tmp_path / "net.bif", GARDEN)
    assert not list(tmp_path.iterdir())


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    (path := tmp_path / "net.bif").write_text("old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        write(GARDEN, path)
    monkeypatch.setattr("fastci.bayes._formats.MAX_CHARACTERS", 100)
    with pytest.raises(fastci.LimitError, match=r"use fastci\.save"):
        write(GARDEN, path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("suffix", ["xdsl", "bifxml"])
def test_no_more_elements_are_written_than_are_read(tmp_path, monkeypatch, suffix):
    write(OUTING, path := tmp_path / f"net.{suffix}")
    count = len(list(ElementTree.parse(path).iter()))
    monkeypatch.setattr("fastci.bayes._formats.elements.MAX_ELEMENTS", count)
    write(OUTING, path)
    assert_same(read(path), OUTING)
    monkeypatch.setattr("fastci.bayes._formats.elements.MAX_ELEMENTS", count - 1)
    with pytest.raises(fastci.LimitError, match="elements, above the limit"):
        write(OUTING, path)


# Peers


def wide_network():
    """In no topological order, with tiny numbers and lone variables, and two states at least for pyAgrum."""
    rng = np.random.default_rng(0)
    sizes, families = rng.integers(2, 5, 8), {}
    for i in rng.permutation(8):
        parents = rng.permutation(i)[:3]
        table = rng.dirichlet(np.full(sizes[i], 0.2), sizes[parents])
        families[f"v{i}"] = [f"v{parent}" for parent in parents], table
    return from_tables(
        {"lone": ([], np.array([0.5, 0.25, 0.25])), **families, "last": ([], np.array([0.1, 0.9]))}
    )


def factors_of(net, names=None):
    """Return the tables by their variables, whatever the order of factors and axes."""
    pairs = [(f.variables, f.values) for f in net.factors] if isinstance(net, MarkovNet) else []
    pairs = pairs or [((*net.parents[name], name), table) for name, table in net.tables.items()]
    return arranged(pairs, names)


def arranged(pairs, names=None):
    pairs = [(scope, values) for scope, values in pairs if (values != 1).any()]
    pairs = [([names[name] if names else name for name in scope], values) for scope, values in pairs]
    return {tuple(sorted(scope)): np.transpose(values, np.argsort(scope)) for scope, values in pairs}


def assert_factors(found, expected, **tolerances):
    assert found.keys() == expected.keys()
    for scope, values in expected.items():
        assert_allclose(found[scope], values, **({"rtol": 0} | tolerances))


def numbered(net, prefix=""):
    return {f"{prefix}{number}": name for number, name in enumerate(net.variables)}


@pytest.mark.parametrize(
    ("suffix", "kind"), [("bif", "BIF"), ("bifxml", "XMLBIF"), ("net", "NET"), ("xdsl", "XDSL")]
)
def test_to_pgmpy_and_back(tmp_path, suffix, kind):
    formats, net, path = peer("pgmpy.readwrite"), wide_network(), str(tmp_path / f"net.{suffix}")
    write(net, path)
    model = getattr(formats, f"{kind}Reader")(path).get_model()
    assert_factors(arranged((cpd.variables, cpd.values) for cpd in model.cpds), factors_of(net))
    assert {cpd.variable: tuple(cpd.state_names[cpd.variable]) for cpd in model.cpds} == net.states
    getattr(formats, f"{kind}Writer")(model).write(path)
    assert read(path).states == net.states
    assert_factors(factors_of(read(path)), factors_of(net), atol=2e-8 if kind == "NET" else 1e-15)


def test_uai_and_pgmpy(tmp_path):
    formats, path = peer("pgmpy.readwrite"), str(tmp_path / "net.uai")
    for net in random_markov(0, 6, 2), wide_network(), from_tables({"a": ([], np.array([0.25, 0.75]))}):
        write(net, path)
        model = formats.UAIReader(path).get_model()
        assert model.check_model()
        found = [(f.variables, f.values) for f in getattr(model, "factors", None) or model.cpds]
        assert_factors(arranged(found, numbered(net, "var_")), factors_of(net))
    for net, dialect in (random_markov(0, 6, 2), None), (wide_network(), "pgmpy"):
        formats.UAIWriter(net.to_pgmpy()).write(path)
        order = sorted(
            net.variables, key=lambda name: (len(net.states[name]), name)
        )  # As pgmpy numbers them.
        names = {str(number): name for number, name in enumerate(order)}
        assert_factors(factors_of(read(path, dialect=dialect), names), factors_of(net))
    with pytest.warns(UserWarning, match='pass dialect="pgmpy"'):
        read(path)


@pytest.mark.parametrize(
    ("suffix", "kind", "state"),
    [
        ("bif", "BIF", "très bas (1)"),
        ("net", "NET", "<5"),
        ("xdsl", "XDSL", '(0, 5"]'),
        ("xml", "XMLBIF", "é, &"),
    ],
)
def test_awkward_names_in_pgmpy(tmp_path, suffix, kind, state):
    states = {"lymph_node": [state, "b"], "table": ["default", "x", "y"], "data": ["1", "2"]}
    tables = dict(zip(states, GARDEN.tables.values()))
    write(
        net := BayesNet(states, {"data": ["lymph_node", "table"]}, tables), path := tmp_path / f"a.{suffix}"
    )
    model = getattr(peer("pgmpy.readwrite"), f"{kind}Reader")(str(path)).get_model()
    assert_factors(arranged((cpd.variables, cpd.values) for cpd in model.cpds), factors_of(net))
    assert model.get_cpds("data").state_names == states
    assert_same(read(path), net)


def tensors_of(tensors, names=None):
    return arranged([(tensor.names[::-1], tensor.toarray()) for tensor in tensors], names)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_to_pyagrum_and_back(tmp_path, suffix):
    pyagrum, net, path = peer("pyagrum"), wide_network(), str(tmp_path / f"net.{suffix}")
    names, dialect = (numbered(net), "pyagrum") if suffix == "uai" else (None, None)
    write(net, path, dialect="pyagrum" if suffix == "xdsl" else dialect)
    model = pyagrum.loadBN(path)
    rtol = 0 if suffix in ("bifxml", "xdsl") else 1e-7  # Its other readers work in float32.
    assert_factors(tensors_of(map(model.cpt, model.nodes()), names), factors_of(net), rtol=rtol)
    pyagrum.saveBN(model, path)
    back = read(path, dialect=dialect)
    assert_factors(factors_of(back, names), factors_of(net), atol=2e-6)
    if dialect:
        with pytest.warns(UserWarning, match='pass dialect="pyagrum"'):
            read(path)
    else:
        assert back.states == net.states


def test_markov_networks_and_pyagrum(tmp_path):
    pyagrum, net, path = peer("pyagrum"), random_markov(1, 20, 2), str(tmp_path / "net.uai")
    for written in net, wide_network():
        write(written, path)
        model = pyagrum.loadMRF(path)
        found = tensors_of(map(model.factor, model.factors()), numbered(written))
        assert_factors(found, factors_of(written), rtol=1e-7)
    model = pyagrum.MarkovRandomField()
    for name, states in net.states.items():
        model.add(name, len(states))
    for factor in net.factors:
        model.addFactor(list(factor.variables[::-1])).fillWith(factor.values.ravel().tolist())
    pyagrum.saveMRF(model, path)
    assert_factors(factors_of(read(path), numbered(net)), factors_of(net), rtol=1e-5)


def test_decision_graphs_and_pyagrum(tmp_path):
    pyagrum, path = peer("pyagrum"), str(tmp_path / "net.bifxml")
    write(OUTING, path)
    model = pyagrum.loadID(path)
    engine = pyagrum.ShaferShenoyLIMIDInference(model)
    engine.makeInference()
    assert engine.MEU()["mean"] == pytest.approx(0.6 * 100 + 0.15 * 77.5 + 0.175 * 57.5)
    pyagrum.saveID(model, path)
    back = read(path)
    assert_factors(factors_of(back), factors_of(OUTING))
    utilities = [
        arranged((n.parents[u], values) for u, values in n.utilities.items()) for n in (back, OUTING)
    ]
    assert_factors(*utilities)
