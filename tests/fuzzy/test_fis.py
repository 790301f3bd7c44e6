import gzip
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastci import FormatError, fuzzy
from fastci.fuzzy import Gaussian, Trapezoid, Triangle, read

MAMDANI = """\
% A greenhouse
[System]
Name='greenhouse'
Type='mamdani'
Version=2.0
NumInputs=2
NumOutputs=2
NumRules=3
AndMethod='min'
OrMethod='probor'
ImpMethod='prod'
AggMethod='max'
DefuzzMethod='centroid'

[Input1]
Name='air temperature'
Range=[0 40]
NumMFs=2
MF1='cold':'trapmf',[0 0 10 25]
MF2='very hot':'gaussmf',[8 40]

[Input2]
Name='humidity-%'
Range=[0 100]
NumMFs=2
MF1='dry':'trimf',[-60 0 60]
MF2='not':'trimf',[40 100 160]

[Output1]
Name='vent'
Range=[-1 1]
NumMFs=2
MF1='shut':'trimf',[-1 -0.5 0.2]
MF2='open':'trimf',[-0.2 0.5 1]

[Output2]
Name='mist'
Range=[0 5]
NumMFs=2
MF1='off':'trimf',[0 0 3]
MF2='on':'trimf',[2 5 5]

[Rules]
1 -2, 1 1 (1) : 1
2 2, 2 0 (0.5) : 2
0 1, 0 2 (1) : 1
"""
SUGENO = (
    re.sub(r"(open|on)':'trimf',\[.*\]", r"\1':'linear',[0.5 0 1]", MAMDANI)
    .replace("'trimf',[-1 -0.5 0.2]", "'constant',[-1]")
    .replace("'trimf',[0 0 3]", "'constant',[0]")
    .replace("mamdani", "sugeno")
    .replace("centroid", "wtaver")
)
X = np.random.default_rng(0).uniform(0, [40, 100], (30, 2))


@pytest.fixture
def read_text(tmp_path):
    def write_and_read(text, **options):
        (path := tmp_path / "model.fis").write_bytes(text.encode())
        return read(path, **options)

    return write_and_read


def test_a_file_becomes_the_system_that_it_describes(read_text):
    system = read_text(MAMDANI)
    terms = {"cold": Trapezoid(0, 0, 10, 25), "very hot": Gaussian(40, 8)}
    assert system.inputs["air temperature"] == fuzzy.Variable((0, 40), terms, clip=False)
    assert [*system.inputs, *system.outputs] == ["air temperature", "humidity-%", "vent", "mist"]
    assert system.rules == (
        "if 'air temperature' is cold and 'humidity-%' is not 'not' then vent is shut and mist is off",
        "if 'air temperature' is 'very hot' or 'humidity-%' is 'not' then vent is open with 0.5",
        "if 'humidity-%' is dry then mist is on",
    )
    assert (system.disjunction, system.implication) == ("algebraic_sum", "product")
    assert (system.resolution, system.sampling) == (101, "endpoints")


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r").rstrip(),
        lambda text: text.replace("\n", " \t\n\n  "),
        lambda text: text.replace("=", " = ").replace("':'", "' : '").replace(",[", ", [ "),
        lambda text: text.replace("'", '"'),
        lambda text: text.replace("\n", "; % typed as in MATLAB\n"),
        lambda text: re.sub(r"(Num\w+|Range)=(.*)", r'\1="\2"', text),
        lambda text: text.replace("[0 0 10 25]", "[0, 0, 1e1, +25.]"),
        lambda text: text.replace("[8 40]", "[-8 40 0 0]"),
        lambda text: text.replace("\n", " # it's a remark\n"),
        lambda text: text.replace("[Rules]", "[RULES]").replace("Type='mamdani'", "type=Mamdani"),
        lambda text: re.sub(r"(Num\w+|Version|AndMethod)=.*\n", "", text),
        lambda text: text.replace("1 -2, 1 1 (1) : 1", "1.000\t-2.000 , 1.000 1.000 (1.000):1"),
    ],
)
def test_other_spellings_give_the_same_system(read_text, change):
    assert read_text(change(MAMDANI)) == read_text(MAMDANI)


def test_gzip_and_other_suffixes(tmp_path, read_text):
    (zipped := tmp_path / "model.FIS.gz").write_bytes(gzip.compress(MAMDANI.encode()))
    assert read(str(zipped)) == read_text(MAMDANI)
    with pytest.raises(FormatError, match=r'must end in "\.fis"'):
        read(tmp_path / "model.txt")
    with pytest.raises(ValueError, match="dialect must be one of"):
        read(zipped, dialect="scilab")


def test_terms_may_share_a_name(read_text):
    system = read_text(MAMDANI.replace("'open'", "'shut'"))
    assert list(system.outputs["vent"].terms) == ["shut", "shut_MF2"]
    assert_allclose(system.evaluate(X), read_text(MAMDANI).evaluate(X))


@pytest.mark.parametrize(
    ("written", "term"),
    [
        ("'linsmf',[1 2]", Trapezoid(1, 2, np.inf, np.inf)),
        ("'linzmf',[1 2]", Trapezoid(-np.inf, -np.inf, 1, 2)),
        ("'trimf',[-Inf 1 2]", Triangle(-np.inf, 1, 2)),
        ("'gauss2mf',[1 2 3 4]", fuzzy.TwoSidedGaussian(2, 1, 4, 3)),
        ("'gbellmf',[1 2 3]", fuzzy.Bell(center=3, width=1, slope=2)),
        ("'psigmf',[1 2 -3 4]", fuzzy.SigmoidProduct(2, 1, 4, -3)),
    ],
)
def test_parameters_are_put_in_order(read_text, written, term):
    assert (
        read_text(MAMDANI.replace("'gaussmf',[8 40]", written)).inputs["air temperature"].terms["very hot"]
        == term
    )


@pytest.mark.parametrize(
    ("text", "dialect", "expected"),
    [
        (MAMDANI, "matlab", "is not power(3.0) dry then vent is not power(2.0) shut and mist is on"),
        (MAMDANI, "fuzzylite", "is not extremely dry then not very vent is shut and not very mist is on"),
        (SUGENO, "octave", "is not power(3.0) dry then power(0.5) vent is shut and mist is on"),
    ],
    ids=["matlab", "fuzzylite", "octave"],
)
def test_hedges_follow_the_dialect(read_text, text, dialect, expected):
    line = "0 -1.3, 1.2 2" if text is SUGENO else "0 -1.3, -1.2 2"
    assert read_text(text.replace("0 1, 0 2", line), dialect=dialect).rules[2].endswith(expected)


@pytest.mark.parametrize("program", ["fuzzylite", "jfuzzylite"])
def test_the_header_chooses_fuzzylite(read_text, program):
    system = read_text(f"#Code automatically generated with {program} 6.0.\n" + MAMDANI)
    assert (system.resolution, system.sampling) == (100, "midpoints")


def test_matlab_takes_the_smallest_maximum_by_magnitude(read_text):
    text = MAMDANI.replace("centroid", "som").replace("'prod'", "'min'")
    matlab, octave = (read_text(text, dialect=name).evaluate([[17.5, 0]]) for name in ("matlab", "octave"))
    assert (matlab[0, 0], octave[0, 0]) == pytest.approx((-0.16, -0.74))


@pytest.mark.parametrize("method", ["centroid", "bisector", "mom", "som", "lom", "wtaver", "wtsum"])
def test_where_no_rule_fires_only_matlab_answers_the_middle_of_the_range(read_text, method):
    text = re.sub("centroid|wtaver", method, SUGENO if method.startswith("wt") else MAMDANI)
    text = text.replace("[-1 1]", "[-1 2]").replace("'gaussmf',[8 40]", "'trimf',[35 40 40]")
    rows = [[30, 500], [30, 10], [np.nan, 500]]  # In the second, a rule fires for the mist alone.
    for dialect, vent, mist in (None, 0.5, 2.5), ("octave", np.nan, np.nan), ("fuzzylite", np.nan, np.nan):
        system = read_text(text, dialect=dialect)
        for found in system.evaluate(rows), system.replace(resolution=None).evaluate(rows):
            assert_array_equal(found[[0, 2]], [[vent, mist], [np.nan, np.nan]])
            assert_array_equal(found[1, 0], vent)
            assert found[1, 1] > 3


def test_only_octave_merges_sugeno_rules(read_text):
    text = SUGENO.replace("0 1, 0 2", "0 1, 1 0").replace("(0.5)", "(1)")
    hot = np.exp(-0.5 * (30 / 8) ** 2)
    for dialect, shut in ("matlab", 1.5), ("octave", 1):
        answer = read_text(text, dialect=dialect).evaluate([[10, 30]])[0, 0]
        assert answer == pytest.approx((-shut + 6 * hot) / (shut + hot))


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("% A greenhouse", "A greenhouse", 1, r"expected \[System\]"),
        ("'mamdani'", "'tsukamoto'", 4, "Type must be one of mamdani, sugeno"),
        ("NumInputs=2", "NumInputs=3", 6, "NumInputs is 3, but the file has 2 inputs"),
        ("0 1, 0 2 (1) : 1\n", "", 8, "NumRules is 3, but the file has 2 rules"),
        ("AndMethod", "AndMetod", 9, "takes no setting 'andmetod'"),
        ("'probor'", "'my_or'", 10, "OrMethod must be one of max"),
        ("'centroid'", "'wtaver'", 13, "DefuzzMethod must be one of centroid"),
        ("'air temperature'", "'air", 16, "not closed"),
        ("Range=[0 40]\n", "", 15, r"\[Input1\] has no Range"),
        ("[0 40]", "[40 0]", 17, "low below high"),
        ("[0 0 10 25]", "[0 0 10 25 30]", 19, "trapmf takes 4 parameters, got 5"),
        ("[8 40]", "[8,5 0,0]", 20, "decimal commas"),
        ("[0 0 10 25]", "[0 0 30 25]", 19, "must not decrease"),
        ("[0 0 10 25]", "[0 0 10 25", 19, "expected ']'"),
        ("[8 40]", "[8 4_0]", 20, "expected a number, got '4_0'"),
        ("gaussmf", "mymf", 20, "type must be one of trimf"),
        ("MF2='very hot'", "MF1='very hot'", 20, "MF1 is set twice"),
        ("[Input2]", "[Input1]", 22, "occurs twice"),
        ("'vent'", "'humidity-%'", 30, "two variables are named"),
        ("'trimf',[0 0 3]", "'constant',[0]", 40, "the term 'off' of 'mist' is a Constant"),
        ("1 -2, 1 1", "1 -3, 1 1", 44, "has 2 terms, but the rule names term -3"),
        ("1 -2, 1 1", "1, 1 1", 44, "each of 2 inputs, got 1"),
        ("1 -2, 1 1", "0 0, 1 1", 44, "names no input"),
        ("1 -2, 1 1", "1 -2 1 1", 44, "expected a rule such as"),
        ("(0.5)", "(1.5)", 45, "weight must be from 0 to 1"),
        (") : 2", ") : 3", 45, "must end in 1 for 'and' or 2 for 'or'"),
        (MAMDANI, "", None, r"no \[System\] section"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_faults_name_their_line(read_text, old, new, line, message):
    with pytest.raises(FormatError, match=message) as caught:
        read_text(MAMDANI.replace(old, new))
    assert caught.value.line == line
    assert caught.value.path.endswith("model.fis")


def test_only_fuzzylite_takes_sets_in_a_sugeno_output(read_text):
    text = SUGENO.replace("'constant',[0]", "'linzmf',[0 5]")
    with pytest.raises(FormatError, match="line 40: the term 'off' of 'mist' is a fuzzy set"):
        read_text(text)
    assert read_text(text, dialect="fuzzylite")(17.5, 70)[1] == pytest.approx(2.5)


def test_fuzzylite_has_settings_and_terms_of_its_own(read_text):
    text = SUGENO.replace("Range=[-1 1]", "Range=[-1 1]\nDefault=0.25\nLockRange=1\nLockPrevious=1")
    text = text.replace("'constant',[0]", "'function',[7 % 4]").replace("0 1, 0 2", "0 0.99, 0 1")
    system = read_text(text.replace("[8 40]", "[8 40 0.5]"), dialect="fuzzylite")
    assert system.inputs["air temperature"].terms["very hot"] == fuzzy.Scaled(Gaussian(40, 8), 0.5)
    vent = system.outputs["vent"]
    assert (vent.default, vent.clip, vent.hold) == (0.25, True, True)
    assert system.rules[2] == "if 'humidity-%' is any then mist is off"
    assert system(40, 50) == (1, 3)
    with pytest.raises(FormatError, match="takes no setting 'default'"):
        read_text(text)
