import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastci import FormatError, fuzzy
from fastci.fuzzy import read

FCL = """\
(* A greenhouse,
   with vents and mist *)
FUNCTION_BLOCK greenhouse
VAR_INPUT
  heat : REAL; RANGE := (0 .. 40);
  damp : REAL;
END_VAR
VAR_OUTPUT
  vent, mist : REAL;
END_VAR
FUZZIFY heat
  TERM cold := (10, 1) (25, 0);
  TERM hot := GAUSS 40 8;
END_FUZZIFY
FUZZIFY damp // in per cent
  TERM dry := TRAPE 0 0 30 60;
  TERM wet := SIGM 0.1 70;
END_FUZZIFY
DEFUZZIFY vent
  TERM shut := TRIAN -1 -0.5 0.2;
  TERM open := GAUSS 0.5 0.25;
  METHOD : COG;
  DEFAULT := 0.5;
END_DEFUZZIFY
DEFUZZIFY mist
  TERM off := 0;
  TERM on := 5;
  METHOD : COGS;
END_DEFUZZIFY
RULEBLOCK first
  AND : PROD;
  ACCU : MAX;
  RULE 1 : IF heat IS cold AND damp IS NOT wet
           THEN vent IS shut, mist IS off;
  RULE 2 : IF heat IS hot OR damp IS wet THEN vent IS open WITH 0.5;
  RULE 3 : IF damp IS dry THEN mist IS on;
END_RULEBLOCK
END_FUNCTION_BLOCK
"""
X = np.random.default_rng(0).uniform(0, [40, 100], (30, 2))


@pytest.fixture
def read_text(tmp_path):
    def write_and_read(text, **options):
        (path := tmp_path / "model.fcl").write_bytes(text.encode())
        return read(path, **options)

    return write_and_read


def test_a_file_becomes_the_system_that_it_describes(read_text):
    system = read_text(FCL)
    terms = {"cold": fuzzy.Piecewise([(10, 1), (25, 0)]), "hot": fuzzy.Gaussian(40, 8)}
    assert system.inputs["heat"] == fuzzy.Variable((0, 40), terms, clip=False)
    assert (system.inputs["damp"].range, system.outputs["vent"].range) == ((-20, 160), (-1, 1.5))
    assert (system.conjunction, system.disjunction, system.implication) == ("product", "algebraic_sum", "min")
    assert (system.resolution, system.sampling, system.aggregation) == (1000, "left", "max")
    assert system.rules[0] == "if heat is cold and damp is not wet then vent is shut and mist is off"
    assert read_text(FCL.replace("ACCU : MAX;", "")).aggregation == "sum"


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r").rstrip(),
        lambda text: text.lower(),
        lambda text: text.replace(" ", "\u00a0"),
        lambda text: re.sub(r"\s+", " ", text.replace("// in per cent", "")),
        lambda text: re.sub(r"\s+", "\n\t", text.replace("// in per cent", "")),
        lambda text: re.sub(r" *(:=|[:;,()]|\.\.) *", r"\1", text),
        lambda text: text.replace(";\n", "; /* RULE 9 : ; */ // (* it's\n"),
        lambda text: text.replace(";", "").replace("40)", "40);"),
        lambda text: text.replace("(10, 1) (25, 0)", "(1e1, 1.), (+25, 0)").replace(
            "damp : REAL", "damp : REAL := 0"
        ),
        lambda text: text.replace(" greenhouse\n", "\n").replace(" first", ""),
        lambda text: text.replace("AND : PROD", "OR : ASUM"),
    ],
)
def test_other_spellings_give_the_same_system(read_text, change):
    assert read_text(change(FCL)) == read_text(FCL)


@pytest.mark.parametrize("name", ["range", "rule", "term", "Default", "end_varx", "hot-air"])
def test_names_may_look_like_keywords(read_text, name):
    for old in "damp", "wet":
        assert_array_equal(read_text(FCL.replace(old, name)).evaluate(X), read_text(FCL).evaluate(X))


def sigmoid(x, slope, center):
    return 1 / (1 + np.exp(-slope * (x - center)))


@pytest.mark.parametrize(
    ("written", "degree"),
    [
        ("GBELL 4 2 20", lambda x: 1 / (1 + ((x - 20) / 4) ** 4)),
        ("COSINE 10 20", lambda x: (abs(x - 20) <= 10) * (1 + np.cos((x - 20) * np.pi / 10)) / 2),
        (
            "GAUSS2 10 2 20 4",
            lambda x: np.exp(-(np.minimum(x - 10, 0) ** 2) / 8 - np.maximum(x - 20, 0) ** 2 / 32),
        ),
        ("DSIGM 1 10 1 20", lambda x: sigmoid(x, 1, 10) - sigmoid(x, 1, 20)),
        ("DSIGM 1 10 0.1 20", lambda x: np.maximum(sigmoid(x, 1, 10) - sigmoid(x, 0.1, 20), 0)),
        ("SINGLETONS (9, 0.5) (3, 1)", lambda x: (x == 3) + 0.5 * (x == 9)),
        ("7", lambda x: 1.0 * (x == 7)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_terms_are_jfuzzylogics(read_text, written, degree):
    x, term = np.arange(41.0), read_text(FCL.replace("GAUSS 40 8", written)).inputs["heat"].terms["hot"]
    assert_allclose(term(x), degree(x), atol=1e-12)


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        ("(1 + 2 * heat - damp / 4)", 197.75),
        ("LOG(heat) + Ln(exp(3))", 5),
        ("2 ^ 3 ^ 2 + -2 ^ 2", 68),
        ("3 * 7\n % 4 + (0 - 7) % 4", 6),
    ],
)
def test_functions_are_jfuzzylogics(read_text, formula, value):
    system = read_text(FCL.replace("on := 5", f"on := FUNCTION {formula}").replace("COGS", "COGF"))
    assert system(100, 13)[1] == pytest.approx(value)
    assert isinstance(system.outputs["mist"].terms["on"], fuzzy.Linear) == ("damp" in formula)


def test_short_formulas_of_many_inputs_stay_short(read_text):
    text = FCL.replace("damp : REAL", f"damp, {', '.join(f'x{j}' for j in range(500))} : REAL")
    system = read_text(text.replace("on := 5", "on := FUNCTION (2 * x499)"))
    assert system.outputs["mist"].terms["on"].names == ("x499",)
    assert system(100, 13, *range(500))[1] == pytest.approx(998)


def test_only_jfuzzylogic_reads_connectives_from_left_to_right(read_text):
    text = FCL.replace("damp IS dry THEN", "damp IS dry OR heat IS hot AND damp IS wet THEN")
    assert read_text(text).rules[2].startswith("if (damp is dry or heat is hot) and damp is wet")
    text = re.sub(r"(GAUSS|TRAPE|SIGM|TRIAN) .*;", "Ramp 0 1;", text)
    system = read_text("//Code automatically generated with fuzzylite 6.0.\n" + text)
    assert system.rules[2].startswith("if damp is dry or heat is hot and damp is wet")
    assert (system.resolution, system.sampling) == (100, "midpoints")


def test_conclusions_may_have_weights_of_their_own(read_text):
    rules = read_text(FCL.replace("shut, mist IS off", "shut WITH 0.25, mist IS off")).rules
    assert [rule.partition("then ")[2] for rule in rules[:2]] == ["vent is shut with 0.25", "mist is off"]


def test_no_change_holds_the_last_value(read_text):
    system = read_text(FCL.replace("COGS;", "COGS; DEFAULT := NC;"))
    assert_array_equal(system.evaluate([[30, 90], [30, 10], [30, 90]])[:, 1], [np.nan, 5, 5])


def test_one_of_several_function_blocks_is_chosen_by_name(read_text):
    text = FCL + FCL.replace("FUNCTION_BLOCK greenhouse", "FUNCTION_BLOCK shed").replace("vent", "door")
    assert list(read_text(text, block="shed").outputs) == ["door", "mist"]
    with pytest.raises(FormatError, match=r"line 41: .*'greenhouse', 'shed'.*block="):
        read_text(text)
    with pytest.raises(FormatError, match="no function block 'barn'"):
        read_text(text, block="barn")


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("mist *)", "mist", 1, "comment that starts here is not closed"),
        ("damp : REAL", "damp : STRING", 6, "type must be one of REAL"),
        ("damp : REAL", "damp REAL", 6, "expected a statement such as 'x : REAL;'"),
        ("(0 .. 40)", "(0, 40)", 5, "expected a range"),
        ("(0 .. 40)", "(0 .. 40); RANGE := (0 .. 9)", 5, "only once"),
        ("GAUSS 0.5 0.25", "FUNCTION (heat)", 21, "a FUNCTION needs METHOD : COGF"),
        ("on := 5", "on := (0, 0) (5, 1)", 27, "'on' of 'mist' is a fuzzy set, but COGS"),
        ("on := 5", "on := DSIGM 1 1 2 4", 27, "'on' of 'mist' is a fuzzy set, but COGS"),
        ("mist IS on", "mist IS NOT on", 36, "'on' is no fuzzy set"),
        ("FUZZIFY heat", "FUZZIFY sun", 11, "'sun' is not declared in VAR_INPUT"),
        ("(25, 0)", "(25, 0,5)", 12, "expected a point"),
        ("(25, 0)", "(5, 0)", 12, "must not decrease"),
        ("GAUSS 40 8", "GAUSS damp 8", 13, "'damp' is a variable"),
        ("GAUSS 40 8", "GAUSS 40", 13, "GAUSS takes 2 parameters"),
        ("GAUSS 40 8", "Gaussian 40 8", 13, "dialect='fuzzylite'"),
        ("8;\nEND_FUZZIFY", "8;", 14, "expected END_FUZZIFY"),
        ("FUZZIFY damp", "FUZZIFY heat", 15, "a second FUZZIFY"),
        ("METHOD : COG;", "METHOD : COE;", 22, "METHOD must be one of COG"),
        ("DEFAULT := 0.5", "METHOD : MM", 23, "METHOD is set twice"),
        ("DEFAULT := 0.5", "ACT : MIN", 23, "ACT cannot stand in DEFUZZIFY"),
        ("on := 5", "on := FUNCTION (1 + sun)", 27, "names 'sun'"),
        ("on := 5", "on := FUNCTION (1 + 2", 27, "expected an operator or"),
        ("first\n  AND", "first ADN", 30, "expected a statement such as 'RULE"),
        ("NOT wet", "NOT soaked", 33, "expected a term of 'damp'"),
        ("IF damp IS dry", "IF vent IS open", 36, "does not chain rules"),
        ("  RULE 3", "END_RULEBLOCK RULEBLOCK second RULE 3", 36, "differ in ACCU"),
        ("vent, mist", "vent, mist, fan", 9, "'fan' has no DEFUZZIFY"),
        ("END_FUNCTION_BLOCK", "", 39, "got the end of the file"),
        (FCL, "", 1, "expected FUNCTION_BLOCK"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_faults_name_their_line(read_text, old, new, line, message):
    with pytest.raises(FormatError, match=message) as caught:
        read_text(FCL.replace(old, new))
    assert caught.value.line == line
