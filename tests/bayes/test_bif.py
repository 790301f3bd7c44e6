import gzip
import re

import pytest
from numpy.testing import assert_array_equal

import fastci
from fastci.bayes import read

TEXT = """\
network garden {
}
variable rain {
  type discrete [ 2 ] { no, yes };
}
variable hose {
  type discrete [ 3 ] { off, low, high };
}
variable grass {
  type discrete [ 2 ] { dry, wet };
}
probability ( rain ) {
  table 0.8, 0.2;
}
probability ( hose ) {
  table 0.5, 0.25, 0.25;
}
probability ( grass | rain, hose ) {
  (no, off) 1.0, 0.0;
  (yes, off) 0.2, 0.8;
  (no, low) 0.6, 0.4;
  (yes, low) 0.1, 0.9;
  (no, high) 0.3, 0.7;
  (yes, high) 0.1, 0.9;
}
"""
GRASS = [[[1, 0], [0.6, 0.4], [0.3, 0.7]], [[0.2, 0.8], [0.1, 0.9], [0.1, 0.9]]]
ROWS = TEXT[TEXT.index("  (no, off)") : -2]
DECLARATIONS, PROBABILITIES = TEXT[: TEXT.index("probability")], TEXT[TEXT.index("probability") :]
PROPERTIES = """{
  property url http://example.org/a{b} ;
  property "position = (1; 2)" ;
  property note a /* b,
     c;
"""

SPELLINGS = {
    "plain": TEXT,
    "windows": "\ufeff" + TEXT.replace("\n", "\r\n"),
    "old mac": TEXT.replace("\n", "\r"),
    "one line": re.sub(r"\s*([][{}(),;|])\s*", r"\1", TEXT),
    "a token a line": TEXT.replace(" ", "\n"),
    "odd spaces": TEXT.replace(" ", "\t\xa0"),
    "no commas": TEXT.replace(",", ""),
    "trailing commas": TEXT.replace(" };", ", };").replace("0.2;", "0.2,;"),
    "semicolons": TEXT.replace(";\n}", "\n};"),
    "capitals": re.sub(r"network|variable|type|discrete|probability|table", lambda m: m[0].upper(), TEXT),
    "comments": '// a { "\n' + TEXT.replace(",", "/* ; \n * } */,").replace(";\n", "; // (\n") + "// end",
    "properties": TEXT.replace("{\n", PROPERTIES),
    "javabayes": re.sub(r"\b(garden|rain|hose|grass|no|yes)\b", r'"\1"', TEXT)
    .replace("|", "")
    .replace(",", ""),
    "numbers": TEXT.replace("0.8", "8E-1").replace("0.25", "+.25").replace("1.0", "1."),
    "no network": TEXT.removeprefix("network garden {\n}"),
    "declared last": PROBABILITIES + DECLARATIONS,
    "rows reversed": TEXT.replace(ROWS, "\n".join(reversed(ROWS.splitlines()))),
    "flat table": TEXT.replace(ROWS, "table 1 .6 .3 .2 .1 .1\n 0 .4 .7 .8 .9 .9;"),
    "default": TEXT.replace("(yes, low) 0.1, 0.9;", "").replace("(yes, high)", "default"),
}


@pytest.fixture
def read_text(tmp_path):
    def write_and_read(text):
        (tmp_path / "net.bif").write_bytes(text.encode())
        return read(tmp_path / "net.bif")

    return write_and_read


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_of_one_network(read_text, spelling):
    net = read_text(SPELLINGS[spelling])
    assert net.variables == ("rain", "hose", "grass")
    assert net.states == {"rain": ("no", "yes"), "hose": ("off", "low", "high"), "grass": ("dry", "wet")}
    assert net.parents == {"rain": (), "hose": (), "grass": ("rain", "hose")}
    assert_array_equal(net.tables["rain"], [0.8, 0.2])
    assert_array_equal(net.tables["hose"], [0.5, 0.25, 0.25])
    assert_array_equal(net.tables["grass"], GRASS)


@pytest.mark.parametrize(
    "name", ["<5", ">=7.5", "12+", "a/b", "très", "very low", '"a, (b)"', "property", "0"]
)
def test_odd_names(read_text, name):
    net = read_text(TEXT.replace("low", name).replace("hose", name))
    assert net.states[name.strip('"')] == ("off", name.strip('"'), "high")
    assert_array_equal(net.tables["grass"], GRASS)


def test_zipped(tmp_path):
    (tmp_path / "Net.BIF.gz").write_bytes(gzip.compress(TEXT.encode()))
    assert_array_equal(read(str(tmp_path / "Net.BIF.gz")).tables["grass"], GRASS)


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("network", "netwerk", 1, "expected 'network', 'variable' or 'probability', got 'netwerk'"),
        ("[ 3 ]", "[ 4 ]", 7, "'hose' is declared with 4 states, but lists 3"),
        ("[ 3 ]", "[ x ]", 7, "expected the number of states"),
        ("[ 3 ] { off, low, high }", "[ 0 ] { }", 7, "'hose' has no states"),
        ("off, low, high", "off, low, low", 7, "'low' more than once"),
        ("discrete [ 3 ]", "continuous", 7, "expected 'discrete'"),
        ("  type discrete [ 3 ] { off, low, high };", "", 6, "no 'type discrete'"),
        ("variable hose", "variable rain", 6, "'rain' is declared twice"),
        ("variable hose", 'variable "hose', 6, "quote is never closed"),
        ("variable hose", "/* variable hose", 6, "comment is never closed"),
        ("garden {", "garden { property a", 1, "does not end with ';'"),
        ("( hose )", "( rain )", 15, "'rain' are given twice"),
        ("( hose )", "( sun )", 15, "'sun', which is not declared"),
        ("probability ( rain ) {\n  table 0.8, 0.2;\n}", "", 3, "'rain' has no probability block"),
        ("| rain, hose", "| rain, sun", 18, "'sun', which is not a variable"),
        ("table 0.8, 0.2;", "", 12, "'rain' has no numbers"),
        ("0.8, 0.2;", "0,8, 0,2;", 13, "'rain' has 4 numbers, not 2"),
        ("0.8, 0.2;", "80%, 20%;", 13, "expected a number or ';', got '80%'"),
        ("0.8, 0.2;", "nan, 0.2;", 13, "got 'nan'"),
        ("0.8, 0.2;", "1e999, 0.2;", 13, "got '1e999'"),
        ("(no, low) 0.6, 0.4;", "", 18, r"'grass' has no row for \(no, low\)"),
        ("(no, low)", "(no, off)", 21, "this entry twice"),
        ("(no, low)", "(low, no)", 21, "'low' is not a state of 'rain'"),
        ("(no, low)", "(no)", 21, "names 1 states, but 'grass' has 2 parents"),
        ("0.6, 0.4;", "0.6;", 21, "1 numbers, not 2"),
        ("0.6, 0.4;", "0.6, 0.6;", 21, "sums to 1.2 .* where rain = no, hose = low"),
        ("0.6, 0.4;", "1.4, -0.4;", 21, "negative"),
        ("0.6, 0.4;", "0.6, 0.4", 22, r"expected ';', got '\('"),
        ("(yes, high) 0.1, 0.9;\n}\n", "(yes,", 24, "got the end of the file"),
        ("( rain ) {\n  table", "( rain | grass ) {\n  default", None, "cycle: rain -> grass -> rain"),
        (TEXT, "", None, "declares no variable"),
    ],
)
def test_faults_name_their_line(read_text, old, new, line, message):
    with pytest.raises(fastci.FormatError, match=message) as caught:
        read_text(TEXT.replace(old, new))
    assert caught.value.line == line
    assert caught.value.path.endswith("net.bif")


def test_bad_paths(tmp_path):
    with pytest.raises(fastci.FormatError, match=r"must end in \.bif"):
        read(tmp_path / "net.txt")
    with pytest.raises(FileNotFoundError):
        read(tmp_path / "absent.bif")
    with pytest.raises(TypeError, match="path must be"):
        read(3)
