"""Network files, and UAI's evidence."""

import functools
import tempfile
import zlib
from pathlib import Path

import numpy as np

from fastci.bayes import BayesNet, MarkovNet, read, read_evidence, write
from tests.bayes import files
from tests.bayes.test_bif import SPELLINGS
from tests.fuzz.target import Target, from_file, written

_MODULES = ("fastci.bayes._formats", "fastci.bayes._names")
_DIALECTS = (None, "standard", "pgmpy", "pyagrum")
_MARKOV = MarkovNet(files.GARDEN.states, {("rain", "hose"): np.ones((2, 3)), (): 2.0, "grass": [1, 2]})
_XML = """<?xml encoding="UTF-16" encoding="cp1252" ?> <!-- --> <![CDATA[ ]]> &amp; &#10; &#32; &e; <a/>
    <!DOCTYPE <!ENTITY SYSTEM xmlns="x" """
_HUGIN = """class c { inputs = (); discrete node n { subtype = interval; state_values = (0 1 2); }
node b { subtype = boolean; states = ("" ""); } potential (n) { data = (3 1); model_data = (); }
potential (b | n) { data = ((1 1) (0 2)); } }"""
_PYAGRUM = "MARKOV\n2 # nbr Nodes\n2 3\n1 # nbr Factors\n2 0 1\n6 # {0, 1}\n1 2 3 4 5 6\n"


def _check_network(suffix, data, dialect, folder):
    if (net := from_file(read, folder / f"net.{suffix}", data, dialect=dialect)) is None:
        return False
    if isinstance(net, MarkovNet):
        assert all(np.isfinite(f.values).all() and (f.values >= 0).all() for f in net.factors)
    else:
        for name, table in net.tables.items():
            assert table.shape == tuple(len(net.states[each]) for each in (*net.parents[name], name))
            assert table.min() >= 0
            assert np.abs(table.sum(axis=-1) - 1).max() < 1e-9
    if isinstance(net, BayesNet):  # Readers go round the constructor, which must have no objection.
        files.assert_same(BayesNet(net.states, net.parents, net.tables), net)
    # Only UAI holds states that are numbers.
    other = "uai" if suffix == "uai" else ["bif", "bifxml", "net", "xdsl", "uai"][zlib.crc32(data) % 5]
    if written(write, net, copy := folder / f"copy.{other}"):
        files.assert_same(read(copy), net)
    return True


def _check_evidence(data, _, folder):
    if (evidence := from_file(read_evidence, folder / "net.evid", data, net=files.GARDEN)) is None:
        return False
    states = files.GARDEN.states
    pairs = [f"{list(states).index(name)} {states[name].index(state)}" for name, state in evidence.items()]
    (folder / "net.evid").write_text(" ".join([str(len(pairs)), *pairs]))
    assert read_evidence(folder / "net.evid", files.GARDEN) == evidence
    return True


def _network(suffix, texts, models, tokens, public, dialects=(None,)):
    def seeds():
        yield from ((None, text) for text in texts)
        with tempfile.TemporaryDirectory() as folder:
            for net, dialect in models:
                write(net, path := Path(folder, f"net.{suffix}"), dialect=dialect)
                yield None, path.read_bytes()

    return Target(functools.partial(_check_network, suffix), seeds, tokens, _MODULES, dialects, public)


TARGETS = {
    "bif": _network(
        "bif",
        SPELLINGS.values(),
        [],
        "network variable probability property type discrete table default /* */ //",
        ("*.bif",),
    ),
    "xmlbif": _network(
        "bifxml",
        [files.XMLBIF],
        [(files.OUTING, None)],
        _XML
        + "BIF NETWORK NAME VARIABLE OUTCOME PROPERTY DEFINITION FOR GIVEN TABLE nature decision utility",
        ("*.bifxml", "*.xml"),
    ),
    "net": _network(
        "net",
        [files.NET, _HUGIN],
        [(files.OUTING, None)],
        """net class node discrete continuous decision utility function instance potential states data subtype
        state_values interval boolean model_data \\" "" """,
        ("*.net",),
    ),
    "xdsl": _network(
        "xdsl",
        [files.XDSL, files.GATES, files.XDSL.replace("<genie>", '<genie app="aGrUM 1.2.3">')],
        [(files.OUTING, None), (files.GARDEN, "pyagrum")],
        _XML
        + """cpt deterministic noisymax decision utility mau state parents probabilities resultingstates
        strengths parameters utilities weights dynamic properties property fastci_order""",
        ("*.xdsl",),
        _DIALECTS,
    ),
    "uai": _network(
        "uai",
        [files.UAI, files.UAI.partition("#")[0], _PYAGRUM],
        [(_MARKOV, None), (files.GARDEN, None), (files.GARDEN, "pyagrum")],
        "BAYES MARKOV c fastci names scopes families true null NaN Infinity [] {}",
        ("*.uai",),
        _DIALECTS,
    ),
    "evidence": Target(
        _check_evidence,
        lambda: [(None, "2 0 1 1 2\n"), (None, "c a case\n1\n3\n0 0\n1 1 # low\n2 1"), (None, "0")],
        "c 0 1 2",
        _MODULES,
        public=("*.evid",),
    ),
}
