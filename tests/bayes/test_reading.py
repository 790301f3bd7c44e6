"""Reading XMLBIF, XDSL, NET and UAI."""

import gzip
import itertools
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastci
from fastci.bayes import MarkovNet, read, read_evidence
from fastci.bayes._formats.numerals import NotANumber, parse_numbers
from tests.bayes.files import GARDEN, GARDENS, GATES, NET, OUTING, UAI, XDSL, XMLBIF, assert_same, from_text

KEYWORDS = r"</?\w+|\b(id|TYPE|node|potential|data|states|BAYES)\b"
RESAVED = {
    "plain": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old mac": lambda text: text.replace("\n", "\r"),
    "blank lines": lambda text: "\n \n" + text.replace("\n", " \n\n\t"),
    "wide": lambda text: text.replace(" ", " \t "),
    "no last line end": str.rstrip,
    "other case": lambda text: re.sub(KEYWORDS, lambda word: word[0].swapcase(), text),
    "numbers": lambda text: text.replace("0.8", "8E-001").replace("0.25", "+.25"),
}


@pytest.mark.parametrize("change", RESAVED)
@pytest.mark.parametrize("suffix", GARDENS)
def test_files_saved_again(tmp_path, suffix, change):
    assert_same(from_text(tmp_path, suffix, RESAVED[change](GARDENS[suffix])), GARDEN)


@pytest.mark.parametrize("suffix", GARDENS)
def test_zipped_files(tmp_path, suffix):
    zipped = gzip.compress(GARDENS[suffix].encode())
    assert_same(from_text(tmp_path, f"{suffix.upper()}.GZ", zipped), GARDEN)
    with pytest.raises(fastci.FormatError, match="cannot be unzipped"):
        from_text(tmp_path, f"{suffix}.gz", zipped[:-20])


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8-sig", "utf-16"])
def test_xml_is_in_the_encoding_of_its_mark_or_else_its_declaration(tmp_path, encoding):
    net = from_text(tmp_path, "xdsl", XDSL.replace("low", "modéré").encode(encoding))
    assert net.states["hose"] == ("off", "modéré", "high")


DTD = '<!DOCTYPE BIF [<!ELEMENT BIF (NETWORK)*><!ATTLIST VARIABLE TYPE (nature|utility) "nature">]>\n<BIF'


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        ("xml", XMLBIF.replace("<BIF", DTD)),
        ("xmlbif", XMLBIF.replace(">rain<", ">\n  <![CDATA[ra]]><!-- x -->&#105;n\n<")),
        ("xml", re.sub("<DEFINITION>.*\n", r"\g<0>\g<0>", XMLBIF, count=1)),
        ("net", "class garden {\n inputs = ();\n" + NET.partition("\n")[2] + "} % garden"),
        ("net", NET.replace("node ", "discrete node ").replace("(rain)", "(rain |)")),
        ("net", NET.replace('("no" "yes")', "(no, yes)").replace("Rain?", r"a \"b\" c:\\")),
        ("net", NET.replace("experience = 10;", "model_nodes = (); model_data = ( );")),
        ("net", NET.replace("0.8 0.2", "4 1").replace("0.5 0.25 0.25", "1.6e308 8e307 8e307")),
        ("uai", "c a comment\n# another\n" + UAI.replace("12\n", "12 # cells\n")),
    ],
    ids=["dtd", "pieces", "twice", "class", "discrete", "quotes", "no model", "weights", "comments"],
)
def test_other_spellings(tmp_path, suffix, text):
    assert_same(from_text(tmp_path, suffix, text), GARDEN)


@pytest.mark.parametrize(
    ("attributes", "states"),
    [
        ('states = ("" ""); subtype = interval; state_values = (0 5 infinity);', ("0 - 5", "5 - infinity")),
        ("subtype = number; state_values = (1 2.5);", ("1", "2.5")),
        ('states = ("" ""); subtype = boolean;', ("false", "true")),
        ('states = ("" "");', ("0", "1")),
        ('states = ("a" "b"); subtype = number; state_values = (1 2);', ("a", "b")),
    ],
)
def test_hugin_states_without_labels(tmp_path, attributes, states):
    net = from_text(tmp_path, "net", NET.replace('states = ("dry" "wet");', attributes))
    assert net.states["grass"] == states


def test_hugin_decisions(tmp_path):
    text = """
    node rain { states = ("no" "yes"); }  node sky { states = ("blue" "grey"); }
    decision coat { states = ("leave" "take"); }  utility comfort { }  utility load { label = ""; }
    potential (rain) { data = (3 1); }  potential (sky | rain) { data = ((0.8 0.2) (0.3 0.7)); }
    potential (coat | sky) { data = ((1 1) (1 1)); }
    potential (comfort | rain coat) { data = ((100 80) (0 60)); }
    potential (load | coat) { data = (0 -2.5); }
    """
    assert_same(from_text(tmp_path, "net", text), OUTING, atol=1e-15)


def test_genie_gates_and_weighted_utilities(tmp_path):
    net = from_text(tmp_path, "xdsl", GATES)
    assert_array_equal(net.tables["b"], [[0, 1], [1, 0], [0, 1]])
    from_a, from_b = [[0, 0, 1], [0.7, 0.2, 0.1], [0.1, 0.5, 0.4]], [[0.3, 0.3, 0.4], [0, 0, 1]]
    expected = np.zeros((3, 2, 3))
    for a, b, i, j, k in itertools.product(range(3), range(2), range(3), range(3), range(3)):
        expected[a, b, min(i, j, k)] += from_a[a][i] * from_b[b][j] * [1e-30, 0.05, 0.95][k]
    assert_allclose(net.tables["c"], expected, rtol=1e-14)
    utilities = {name: values.tolist() for name, values in net.utilities.items()}
    assert utilities == {"u": [6.5, 13], "v": [-30, -60], "w": 7}


def test_uai_numbers_its_names(tmp_path):
    net = from_text(tmp_path, "uai", UAI.partition("#")[0])
    assert net.states == {"0": (0, 1), "1": (0, 1, 2), "2": (0, 1)}
    assert net.parents["2"] == ("0", "1")


@pytest.mark.parametrize(
    ("old", "new", "first"),
    [
        ("BAYES", "MARKOV", [0.8, 0.2]),
        ("0.8 0.2", "0.8 0.2001", [0.8, 0.2001]),
        ("1 0\n", "1 2\n", [0.8, 0.2]),
    ],
    ids=["markov", "rough row", "two tables of a variable"],
)
def test_uai_factors_stay_as_written(tmp_path, old, new, first):
    net = from_text(tmp_path, "uai", UAI.replace(old, new))
    assert isinstance(net, MarkovNet)
    assert_array_equal(net.factors[0].values, first)
    assert_array_equal(net.factors[2].values, GARDEN.tables["grass"])


@pytest.mark.parametrize("comment", [" # P(a | b)", " #", " # a name\n# and more"])
def test_comments_after_scopes(tmp_path, comment):
    text = re.sub(r"(?m)^(1 0|1 1|3 0 1 2)$", rf"\1{comment}", UAI.partition("#")[0])
    assert_array_equal(from_text(tmp_path, "uai", text).tables["2"], GARDEN.tables["grass"])


def test_comments_after_sizes_turn_no_table(tmp_path):
    net = from_text(tmp_path, "uai", "MARKOV 2 2 2 1 2 0 1\n4 # {0, 1}\n1 2 3 4")
    assert (net.factors[0].variables, net.factors[0].values.tolist()) == (("0", "1"), [[1, 2], [3, 4]])


@pytest.mark.parametrize(
    ("suffix", "text", "dialect"),
    [
        ("uai", re.sub(r"(?m)^(1 0|1 1|3 0 1 2)$", r"\1 # a name", UAI.partition("#")[0]), "pyagrum"),
        ("uai", "BAYES 2 2 2 2 1 0 2 0 1  2 0.5 0.5  4 1 1 0 0", "pgmpy"),
        ("xdsl", XDSL.replace("<genie>", '<genie app="aGrUM 3.10.0">'), "pyagrum"),
    ],
    ids=["names", "columns", "version"],
)
def test_a_file_that_looks_like_a_peers_is_read_by_the_standard(tmp_path, suffix, text, dialect):
    with pytest.warns(UserWarning, match=f'pass dialect="{dialect}"') as caught:
        net = from_text(tmp_path, suffix, text)
    assert caught[0].filename.endswith("files.py")
    assert_same(net, from_text(tmp_path, suffix, text, dialect="standard"))
    assert net != from_text(tmp_path, suffix, text, dialect=dialect)


@pytest.mark.parametrize("version", ["1.17.2", "2.3.0.9", "3.3.1"])
def test_pyagrum_changes_the_first_parent_fastest(tmp_path, version):
    text = XDSL.replace("<genie>", f'<genie app="aGrUM {version}">').replace("rain hose", "hose rain")
    assert_array_equal(
        from_text(tmp_path, "xdsl", text).tables["grass"].swapaxes(0, 1), GARDEN.tables["grass"]
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2 1 2 0 0", {"hose": "high", "rain": "no"}),
        ("\ufeff1\r\n2 1\r\n", {"grass": "wet"}),
        ("1\n2 1 2 0 0", {"hose": "high", "rain": "no"}),
        ("0", {}),
        ("1 0", {}),
    ],
)
def test_evidence(tmp_path, text, expected):
    (tmp_path / "net.evid").write_bytes(text.encode())
    assert read_evidence(tmp_path / "net.evid", GARDEN) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "ends before"),
        ("2 0 0", "ends before a variable"),
        ("1 3 0", "from 0 to 2 for a variable, got 3"),
        ("1\n0 2", "line 2: .* from 0 to 1 for the state of 'rain'"),
        ("2 0 0 0 1", "'rain' is observed in two states"),
        ("2 0 0 1", "expected one case"),
        ("1 0 0 1 1", "expected the end"),
    ],
)
def test_faulty_evidence(tmp_path, text, message):
    (tmp_path / "net.evid").write_text(text)
    with pytest.raises(fastci.FormatError, match=message):
        read_evidence(tmp_path / "net.evid", GARDEN)


FAULTS = {
    "bifxml": [
        ("</NAME>\n", "\n", 15, "not valid XML: mismatched tag"),
        ("BIF", "html", 2, "expected <bif> as the outermost element"),
        ('"1.0"', '"1.0" encoding="klingon"', 1, "encoding cannot be read"),
        ('"1.0"', '"1.0" encoding="shift_jis"', 1, "encoding cannot be read"),
        ("<BIF", '<!DOCTYPE BIF [<!ENTITY a "b">]><BIF', 2, "entity 'a' is not expanded"),
        ('<BIF VERSION="0.3">', '<!DOCTYPE BIF SYSTEM "absent.dtd"><BIF>&a;', 2, "entity 'a'"),
        ("</BIF>", "<NETWORK/></BIF>", 16, "more than one <network>"),
        ("nature", "continuous", 5, "'rain' has the type 'continuous'"),
        ("<PROPERTY/>", "<MEAN/>", 7, "<mean> cannot be read in <variable>"),
        ("<NAME>hose</NAME>", "", 6, "<variable> has no <name>"),
        ("<NAME>hose", "<NAME>rain", 6, "'rain' is declared twice"),
        (">low<", "> <", 6, "<outcome> is empty"),
        ("<FOR>hose", "<FOR>sun", 9, "'sun', which is not declared"),
        ("<FOR>hose", "<FOR>rain", 9, "'rain' has two tables that differ"),
        ("<GIVEN>hose", "<GIVEN>sun", 10, "'sun', which is not a variable"),
        ("<TABLE>0.8 0.2</TABLE>", "", 8, "'rain' has no table"),
        ("0.8 0.2", "0.8 0.1 0.1", 8, "'rain' has 3 numbers, not 2"),
        ("0.05", "0,05", 13, "expected a number in <table>, got '0,05'"),
        ("0.05", "0.5", 12, "sums to 1.45 .* rain = yes, hose = high"),
        ("nature", "utility", 8, "'rain' has 2 numbers, not 1"),
    ],
    "xdsl": [
        ("</nodes>", '<equation id="x"/></nodes>', 10, "'x' is a <equation> node"),
        ("</nodes>", '<noisyadder id="x"/></nodes>', 10, "'x' is a <noisyadder> node"),
        ("</nodes>", '</nodes><dynamic numslices="3"/>', 10, "dynamic network"),
        ('id="hose"', 'id="hose" dynamic="plate"', 5, "'hose' is part of a dynamic network"),
        ('id="hose"', 'id="rain"', 5, "declared twice"),
        ('id="low"', "", 5, "<state> has no id"),
        ("rain hose", "rain rain", 8, "'rain' more than once"),
        ("0.8 0.2", "nan 0.2", 4, "got 'nan'"),
    ],
    "gates": [
        ("b1 b0 b1", "b1 b0", 4, "2 resulting states, not 3"),
        ("b1 b0 b1", "b1 b0 b2", 4, "'b2' is not a state of 'b'"),
        ("1 2 0 0 1", "1 1 0 0 1", 6, "strengths of 'c'"),
        ("1e-30 0.05 0.95", "", 7, "15 parameters, not 18"),
        ("0.7 0.2", "0.7 0.7", 7, "not rows of probabilities"),
        ("<weights>2 -1</weights>", "<expression>u*v</expression>", 12, "<expression> cannot be read"),
        ("2 -1", "2", 12, "1 weights for 2 parents"),
        ("u v", "u d", 12, "must be utilities, but 'd' is none"),
        ("<parents>c<", "<parents>u<", 8, "the utility 'u' cannot be a parent"),
        ("u v", "u n", 12, "cycle"),
        ("</nodes>", '<decision id="e"><state id="x"/></decision></nodes>', None, "in no order"),
    ],
    "net": [
        ("node hose", "continuous node hose", 3, "continuous nodes cannot be read"),
        ("node hose", "discrete function hose", 3, "function nodes"),
        ("node hose", "instance part : other () { } node hose", 3, "instances of other networks"),
        ("node hose", "temporal node hose", 3, "temporal clones"),
        ("node hose", "nod hose", 3, "expected 'net', 'node'"),
        ("experience = 10;", "model_data = (Binomial (2, 0.5));", 6, "'hose' is given by expressions"),
        ("experience = 10;", "data = (1 1 1);", 6, "'data' is given twice"),
        ("(hose)", "(hose rain)", 6, "chain graph"),
        ("(1 2);", "(1 2) label = 1;", 3, "expected ';', got '='"),
        ('"Rain?"', '"Rain', 2, "never closed"),
        ("data = (0.8 0.2);", "", 5, "'rain' has no table"),
        ("0.8 0.2", "0 0", 5, "sums to 0"),
        ("0.8 0.2", "-4 -1", 5, "negative"),
        ("0.8 0.2", "0.8", 5, "1 numbers, not 2"),
        ("0.05", "1_0", 10, "got '1_0'"),
        ("0.95)))", "0.95))", 9, "parentheses"),
    ],
    "uai": [
        ("BAYES", "BAYS", 1, "expected 'BAYES' or 'MARKOV', got 'BAYS'"),
        ("2 3 2", "2 0 2", 3, "at least 1 for the numbers of states, got 0"),
        ("2 3 2", "2 2.5 2", 3, "got 2.5"),
        ("3 0 1 2", "3 0 1 3", 7, "from 0 to 2 for the scope of factor 2"),
        ("3 0 1 2", "3 0 0 2", 7, "a variable twice"),
        ("\n12", "\n11", 10, "said to have 11 numbers, but its variables make 12"),
        ("0.6", "-0.6", 11, "negative value -0.6"),
        ("0.05", "inf", 12, "got 'inf'"),
        (" 0.95", "", 12, "ends before the table of factor 2"),
        (" 0.95", " 0.95 1", 12, "expected the end of the file"),
        ('"low", ', "", 14, "names do not fit"),
        ('# fastci names: ["grass', "#", 14, "names do not fit"),
    ],
}


@pytest.mark.parametrize(
    ("kind", "old", "new", "line", "message"), [(kind, *fault) for kind in FAULTS for fault in FAULTS[kind]]
)
def test_faults_name_their_line(tmp_path, kind, old, new, line, message):
    suffix, text = ("xdsl", GATES) if kind == "gates" else (kind, GARDENS[kind])
    for blank in ["", "\r\n\r\n"]:
        with pytest.raises(fastci.FormatError, match=message) as caught:
            from_text(tmp_path, suffix, blank + text.replace(old, new))
        assert caught.value.line == (line and line + blank.count("\n"))


def test_bad_arguments(tmp_path):
    with pytest.raises(ValueError, match=r"dialect is for \.uai and \.xdsl files only"):
        read(tmp_path / "net.bif", dialect="pgmpy")
    with pytest.raises(ValueError, match="dialect must be one of"):
        read(tmp_path / "net.uai", dialect="hugin")
    with pytest.raises(fastci.FormatError, match="read_evidence reads evidence"):
        read(tmp_path / "net.uai.evid")
    with pytest.raises(TypeError, match="net must be"):
        read_evidence(tmp_path / "net.evid", "net.uai")


@pytest.mark.parametrize("count", [0, 2, 200_000])
def test_numbers_of_short_and_long_texts(count):
    assert_array_equal(parse_numbers("1e308 " * count), np.full(count, 1e308))  # Their sum overflows.
    with pytest.raises(NotANumber) as caught:
        parse_numbers("1e308 " * count + "inf")
    assert caught.value.offset == 6 * count
