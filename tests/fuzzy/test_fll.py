import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fastci import FormatError, fuzzy
from fastci.fuzzy import Trapezoid, read

FLL = """\
# A greenhouse
Engine: greenhouse
  description: vents and mist: no heating
InputVariable: heat
  enabled: true
  range: 0 40
  lock-range: true
  term: cold Ramp 25 10
  term: hot Gaussian 40 8 0.9
InputVariable: damp
  range: 0 100
  term: dry Discrete 0 1 30 0.8 60 0
  term: wet Triangle 40 100 160
OutputVariable: vent
  range: -1 1
  aggregation: Maximum
  defuzzifier: Centroid 200
  default: 0.5
  lock-previous: false
  term: shut Triangle -1 -0.5 0.2
  term: open Triangle -0.2 0.5 1
OutputVariable: mist
  range: 0 5
  aggregation: none
  defuzzifier: WeightedAverage TakagiSugeno
  term: off Constant 0
  term: some Linear 0.1 -0.01 1
  term: much Function 4 + sin(heat / 10)
RuleBlock: first
  conjunction: AlgebraicProduct
  disjunction: Maximum
  implication: Minimum
  activation: General
  rule: if heat is cold and damp is not wet then vent is shut and mist is off
  rule: if heat is hot or damp is very wet then vent is somewhat open and mist is some with 0.5
RuleBlock: second
  conjunction: Minimum
  activation: Highest 1
  rule: if vent is open and damp is dry then mist is much
  rule: if damp is any then mist is off with 0.1
"""
X = np.random.default_rng(0).uniform(-5, [45, 100], (30, 2))


@pytest.fixture
def read_text(tmp_path):
    def write_and_read(text):
        (path := tmp_path / "model.fll").write_bytes(text.encode())
        return read(path)

    return write_and_read


def pyfuzzylite_answers(text, rows):
    engine = pytest.importorskip("fuzzylite").FllImporter().from_string(text)
    answers = []
    for row in rows:
        for variable, value in zip(engine.input_variables, row):
            variable.value = value
        with np.errstate(all="ignore"), pytest.MonkeyPatch.context() as patch:
            # It assigns into its results, which NumPy 2 makes scalars.
            for kind in {type(variable.defuzzifier) for variable in engine.output_variables}:
                patch.setattr(kind, "defuzzify", lambda *args, f=kind.defuzzify: np.array(f(*args)))
            engine.process()
        answers.append([np.ravel(variable.value)[0] for variable in engine.output_variables])
    return np.array(answers)


def test_a_file_becomes_the_system_that_it_describes(read_text):
    system = read_text(FLL)
    terms = {"cold": Trapezoid(-np.inf, -np.inf, 10, 25), "hot": fuzzy.Scaled(fuzzy.Gaussian(40, 8), 0.9)}
    assert system.inputs["heat"] == fuzzy.Variable((0, 40), terms, clip=True)
    assert not system.inputs["damp"].clip
    assert (system.resolution, system.sampling, system.conjunction) == (200, "midpoints", "product")
    assert system.outputs["mist"].terms["some"] == fuzzy.Linear([0.1, -0.01], 1)
    assert system.rules[1].endswith("then somewhat vent is open and somewhat mist is some with 0.5")
    assert (system.rules[2].conjunction, system.rules[2].activation) == ("min", ("highest", 1))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", ""),
        ("Centroid 200", "Centroid"),
        ("aggregation: none", "aggregation: Maximum"),
        ("WeightedAverage TakagiSugeno", "WeightedSum\n  lock-range: true"),
        ("Highest 1", "First 1 0.3"),
        ("Highest 1", "Threshold >= 0.3"),
        ("Highest 1", "Proportional"),
        ("Linear 0.1 -0.01 1", "Linear 0.1 -0.01"),
        ("Ramp 25 10", "Binary 20 -inf"),
        ("Ramp 25 10", "Rectangle 20 5 0.5"),
        ("Ramp 25 10", "Arc 25 10"),
        ("Ramp 25 10", "Constant 0.25"),
        ("Ramp 25 10", "Function 1 / (1 + exp(x - damp / 5))"),
        ("60 0", "60 0 0.5"),
        ("InputVariable: damp", "InputVariable: damp\n  enabled: false"),
        ("RuleBlock: second", "RuleBlock: second\n  enabled: false"),
        ("  range: 0 100\n", ""),
        ("range: 0 5", "range: -inf inf"),
        ("range: 0 40", "range: 5 inf"),
    ],
)
def test_answers_are_pyfuzzylites(read_text, old, new):
    text = FLL.replace(old, new)
    assert_allclose(read_text(text).evaluate(X), pyfuzzylite_answers(text, X), atol=1e-9)


def test_a_disabled_output_has_no_value(read_text):
    system = read_text(FLL.replace("default: 0.5", "default: 0.5\n  enabled: false"))
    assert_allclose(system(0, 10), (np.nan, 0), atol=1e-5)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "\ufeff\ufeff" + text.replace("\n", "\r").rstrip(),
        lambda text: text.replace(" ", " \t").replace(":", " : ").replace("\n", "\n\n"),
        lambda text: text.replace(" ", "\u00a0"),
        lambda text: text.replace("\n", " # note: it's (fine)\n"),
        lambda text: re.sub(
            r"(?m)^\s*[\w-]+:|\b(if|is|then|and|with|[A-Z]\w+)\b", lambda m: m[0].upper(), text
        ),
        lambda text: text.replace("aggregation", "accumulation").replace(
            "implication: Minimum\n  activation: General", "activation: Minimum"
        ),
    ],
)
def test_other_spellings_give_the_same_system(read_text, change):
    assert read_text(change(FLL)) == read_text(FLL)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_other_encodings_are_named_as_the_cause(tmp_path, encoding):
    (path := tmp_path / "model.fll").write_text(f"# In °C\n{FLL}", encoding)
    with pytest.raises(FormatError, match="save it as UTF-8"):
        read(path)


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("# A greenhouse", "A greenhouse", 1, "expected a line such as"),
        ("enabled: true", "enabled: yes", 5, "must be one of true, false"),
        ("enabled: true", "default: 1", 5, "got 'default'"),
        ("range: 0 40", "range: 40 0", 6, "low below high"),
        ("lock-range: true", "range: 0 1", 7, "range is set twice"),
        ("Ramp 25 10", "Ramp 25", 8, "Ramp takes 2 parameters"),
        ("Ramp 25 10", "Slope 25 10", 8, "type must be one of Triangle"),
        ("8 0.9", "8 0,9", 9, "write 0.5, not 0,5"),
        ("term: hot", "term: cold", 9, "two terms named 'cold'"),
        ("InputVariable: damp", "InputVariable: heat", 10, "two variables are named"),
        ("Centroid 200", "Centroid 2.5", 17, "whole number"),
        ("Triangle -1 -0.5 0.2", "Constant 1", 20, "is a Constant"),
        ("Constant 0", "Ramp 0 5", 26, "cannot be TakagiSugeno"),
        ("0.1 -0.01 1", "0.1", 27, "1 coefficients for 2 inputs"),
        ("sin(heat / 10)", "__import__('os')", 28, "no function '__import__'"),
        ("heat / 10", "cold", 28, "names 'cold'"),
        ("not wet", "not soaked", 34, "expected a term of 'damp'"),
        ("heat is cold and", "mist is much and", 34, "a later rule concludes"),
        ("Highest 1", "First 1", 38, "takes 2 parameters"),
        ("# A greenhouse", '# fastci: {"variable": "sun", "clip": true}', 1, "no variable of the file"),
        ("# A greenhouse", '# fastci: {"variable": "vent", "sampling": "odd"}', 1, "sampling must be"),
        ("# A greenhouse", '# fastci: {"variable": "vent", "clip": 1}', 1, "comment is damaged"),
        ("# A greenhouse", '# fastci: {"terms": ' + "[" * 100_000, 1, "comment is damaged"),
        (FLL, "", None, "declares no inputs"),
        ("  rule:", "#", None, "has no rules"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_faults_name_their_line(read_text, old, new, line, message):
    with pytest.raises(FormatError, match=message) as caught:
        read_text(FLL.replace(old, new))
    assert caught.value.line == line
