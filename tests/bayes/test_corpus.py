"""The published networks give their reference answers."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fastci
from fastci.bayes import BayesNet, JunctionTree, MarkovNet, read, read_evidence, write
from tests.bayes.files import assert_same, peer

PLAIN = ["alarm", "asia", "asia-flat-table", "cancer", "hailfinder", "hepar2", "sachs", "survey", "tree"]
ZIPPED = ["andes", "barley", "diabetes", "munin", "munin1", "pathfinder", "pigs"]
FILES = [f"bif/{name}.bif" for name in PLAIN] + [f"bif/{name}.bif.gz" for name in ZIPPED]
FILES += [f"net/{name}.net" for name in ["alarm", "test1", "test2", "test3"]]
FILES += [f"xdsl/{name}.xdsl" for name in ["Animals", "AsiaDiagnosis", "Credit", "Hailfinder2.5"]]
FILES += [f"xmlbif/{name}.bifxml" for name in ["BN_with_name", "alarm", "dog"]]
LARGE = [f"bif/{name}.bif.gz" for name in ["barley", "diabetes", "munin", "munin1"]]
UAI = [f"uai/{name}.uai" for name in ["ChestClinic", "grid4x4", "markov_example", "pedigree1"]]
DECISIONS = [
    f"decision/{name}" for name in ["OilWildcatter.xml", "Pinball.xdsl", "Pinball.xml", "decAsia.xml"]
]


def marked(file, *others):
    return pytest.param(file, *others, marks=[pytest.mark.slow] if file in LARGE else [])


@pytest.fixture(scope="module")
def references(corpus):
    return json.loads((corpus / "bayes/reference.json").read_text())


def test_every_reference_is_tested(references):
    assert set(references) == {*FILES, *UAI, *DECISIONS}


@pytest.mark.parametrize("file", FILES)
def test_reference_sizes(corpus, references, file):
    net, reference = read(corpus / "bayes" / file), references[file]
    assert len(net.variables) == reference["nodes"]
    assert net.graph.number_of_edges() == reference["arcs"]
    assert sum(table.size for table in net.tables.values()) == reference["table_entries"]


@pytest.mark.filterwarnings("ignore:the column .* has missing cells")  # Hailfinder has states named None.
@pytest.mark.parametrize("file", list(map(marked, FILES)))
def test_reference_answers(corpus, references, file):
    net, reference = read(corpus / "bayes" / file), references[file]
    tree = JunctionTree(net, max_bytes=4 * 10**9)
    batch = tree.query_batch(pd.DataFrame([case["evidence"] for case in reference["cases"]]).fillna(""))
    rounding = 1e-12 * tree._chooser.has_slow_cases  # An elimination adds in another order than the tree.
    for row, case in enumerate(reference["cases"]):
        single = tree.query(case["evidence"])
        assert single.log_evidence == pytest.approx(case["log_p_evidence"], abs=1e-9)
        assert_allclose(batch.log_evidence[row], single.log_evidence, rtol=0, atol=rounding)
        for name, expected in case["posteriors"].items():
            assert_allclose(single[name], expected, rtol=0, atol=1e-9)
            assert_allclose(batch[name][row], single[name], rtol=rounding)
        if case.get("log_p_mpe") is not None:
            assert tree.mpe(case["evidence"]).log_probability == pytest.approx(case["log_p_mpe"], abs=1e-9)
        if case["evidence"]:  # On the large networks, by a smaller tree.
            some = tree.query_batch(pd.DataFrame([case["evidence"]] * 16), list(case["posteriors"]))
            assert_allclose(some.log_evidence, case["log_p_evidence"], rtol=0, atol=1e-9)
            for name, expected in case["posteriors"].items():
                assert_allclose(some[name][-1], expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("suffix", ["bif", "bifxml", "net", "xdsl", "uai"])
def test_peers_give_the_reference_answers_from_our_files(corpus, references, tmp_path, suffix):
    pyagrum, formats, inference = map(peer, ["pyagrum", "pgmpy.readwrite", "pgmpy.inference"])
    net, case = read(corpus / "bayes/bif/survey.bif"), references["bif/survey.bif"]["cases"][-1]
    write(net, path := str(tmp_path / f"net.{suffix}"))
    evidence, posteriors, prefix = case["evidence"], case["posteriors"], ""
    if suffix == "uai":
        number, prefix = net.variables.index, "var_"
        evidence = {number(name): net.states[name].index(state) for name, state in evidence.items()}
        posteriors = {number(name): values for name, values in posteriors.items()}

    reader = getattr(formats, f"{'XMLBIF' if suffix == 'bifxml' else suffix.upper()}Reader")
    engine = inference.VariableElimination(reader(path).get_model())
    for name, expected in posteriors.items():
        found = engine.query([f"{prefix}{name}"], {f"{prefix}{v}": s for v, s in evidence.items()}).values
        assert_allclose(found / found.sum(), expected, rtol=0, atol=1e-9)

    if suffix == "xdsl":  # No file suits both.
        write(net, path, dialect="pyagrum")
    model = pyagrum.loadMRF(path) if suffix == "uai" else pyagrum.loadBN(path)
    engine = (pyagrum.ShaferShenoyMRFInference if suffix == "uai" else pyagrum.LazyPropagation)(model)
    engine.setEvidence({str(name): state for name, state in evidence.items()})
    for name, expected in posteriors.items():
        assert_allclose(engine.posterior(str(name)).toarray(), expected, rtol=0, atol=1e-6)


def test_a_table_from_read_csv(corpus):
    """hailfinder has states named None, and alarm has TRUE and FALSE."""
    for name, options in ("hailfinder", {"keep_default_na": False}), ("alarm", {}):
        net = read(corpus / f"bayes/bif/{name}.bif")
        tree, drawn, target = JunctionTree(net), net.sample(300, seed=0), net.variables[3]
        codes = np.column_stack([drawn[variable].cat.codes for variable in net.variables])
        codes[:, 3], text = -1, drawn.to_csv()
        found = tree.query_batch(pd.read_csv(io.StringIO(text), **options), target)
        assert found == tree.query_batch(codes, target)
        if options:
            with pytest.warns(UserWarning, match="its state 'None' as missing"):
                tree.query_batch(pd.read_csv(io.StringIO(text)), target)


def test_a_short_table_is_refused(corpus):
    with pytest.raises(fastci.FormatError, match=r"line 58: the table of 'n6' has 10 numbers, not 12"):
        read(corpus / "bayes/bif/short-table.bif")


def test_a_noisy_gate_is_expanded(corpus):
    net = read(corpus / "bayes/xdsl/NoisyAND.xdsl")
    assert net.query("Accident")[1] == pytest.approx(0.95 * 0.216 * 0.19, abs=1e-12)


@pytest.mark.parametrize("file", UAI)
def test_factors_as_written(corpus, references, file):
    net, reference = read(path := corpus / "bayes" / file), references[file]
    conditional = reference["kind"] == "BAYES" and not reference["tables_not_normalised"]
    assert type(net) is (BayesNet if conditional else MarkovNet)
    assert len(net.variables) == reference["nodes"]
    assert len(net.tables if conditional else net.factors) == reference["factors"]
    if path.with_suffix(".evid").exists():
        assert read_evidence(path.with_suffix(".evid"), net) == reference["cases"][1]["evidence"]
    tree = JunctionTree(net, max_bytes=4 * 10**9)
    for case in reference["cases"]:
        found = tree.query(case["evidence"])
        assert found.log_evidence == pytest.approx(case["log_z"], abs=1e-9)
        for name, expected in case["posteriors"].items():
            assert_allclose(found[name], expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("file", DECISIONS)
def test_decision_graphs(corpus, references, file):
    net, reference = read(corpus / "bayes" / file), references[file]
    assert list(net.decisions) == reference["decisions"]
    assert net.solve().expected_utility == pytest.approx(reference["meu"], abs=1e-9)
    first = net.decisions[0]
    found = dict(zip(net.states[first], net.option_utilities(first).values))
    assert found == pytest.approx(reference["first_decision_eu"], abs=1e-9)


@pytest.mark.parametrize(
    ("file", "suffix"),
    [
        *(
            marked(file, suffix)
            for file in ["bif/hailfinder.bif", "bif/munin.bif.gz"]
            for suffix in ["bif", "bifxml", "net", "xdsl", "uai"]
        ),
        *(("decision/Pinball.xml", suffix) for suffix in ["bifxml", "net", "xdsl"]),
        ("uai/pedigree1.uai", "uai"),
    ],
)
def test_round_trips(corpus, tmp_path, file, suffix):
    write(net := read(corpus / "bayes" / file), tmp_path / f"net.{suffix}")
    assert_same(read(tmp_path / f"net.{suffix}"), net)
