import dataclasses
import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastci
from benchmarks.fuzzy.inference import TASKS
from fastci import fuzzy
from fastci.fuzzy import Constant, Linear, System, Triangle, Variable
from tests.fuzzy.reference import TERMS, dials
from tests.fuzzy.samples.engine import samples
from tests.fuzzy.test_system import TIPPER, X
from tests.processes import run_python


@pytest.fixture
def again(tmp_path):
    def save_and_load(value, old="", new=""):
        """`old` is replaced by `new` in the file's JSON."""
        fastci.save(value, path := tmp_path / "saved.npz")
        if old:
            with np.load(path) as file:
                arrays = dict(file)
            text = json.dumps(json.loads(arrays["fastci"].tobytes()))
            assert old in text
            np.savez(path, **arrays | {"fastci": np.frombuffer(text.replace(old, new, 1).encode(), np.uint8)})
        return fastci.load(path)

    return save_and_load


def test_every_class_comes_back_equal(again):
    terms = [*TERMS, Constant(0.1 + 0.2), Linear([1 / 3, 5e-324], -1e300), Triangle(-np.inf, 0, np.pi)]
    variables = [
        Variable((-0.1, 1 / 3), {"b": TERMS[0], "a ü'\n": TERMS[1]}, clip=False, default=default)
        for default in (np.nan, -np.inf, 0.7)
    ]
    values = [*terms, *variables, TIPPER, *samples().values()]
    assert again(values) == values


def test_every_option_is_kept(again):
    system = TIPPER.replace(
        conjunction="einstein",
        disjunction="hamacher",
        implication="product",
        aggregation="sum",
        defuzzifier="bisector",
        resolution=33,
        sampling="trapezoid",
        merge_equal=True,
    )
    assert all(getattr(system, field.name) != field.default for field in dataclasses.fields(System))
    assert again(system) == system


@pytest.mark.parametrize("name", [*TASKS, "every term"])
def test_answers_keep_their_bits(again, name):
    sets = [term for term in TERMS if not isinstance(term, fuzzy.Singleton)]
    system = TASKS[name].controller.system() if name in TASKS else dials(sets, (0, 10), resolution=50)
    rows = np.random.default_rng(0).uniform(-1.1, 1.1, (50, len(system.inputs)))
    expected = system.evaluate(rows)
    assert again(system).evaluate(rows).tobytes() == expected.tobytes()


@pytest.mark.parametrize("rows", [X, {"service": X[:3, :1], "food": [1, np.nan]}, {"service": 1, "food": 2}])
def test_an_explanation_comes_back(again, rows):
    found = again(expected := TIPPER.explain(rows))
    assert_array_equal(found.rules, expected.rules, strict=True)
    assert list(found.terms) == ["tip", "praise"]
    for name, strengths in expected.terms.items():
        assert_array_equal(found.terms[name], strengths, strict=True)


def test_a_new_process_loads_a_used_system(tmp_path):
    answer = TIPPER(3, 8)
    fastci.save(TIPPER, path := tmp_path / "tipper.npz")
    assert run_python(f"import fastci; print(fastci.load({str(path)!r})(3, 8))") == str(answer)


@pytest.mark.parametrize(
    ("value", "old", "new", "message"),
    [
        (TIPPER, '"sigma": 1.5', '"sigma": 0', "sigma must be positive"),
        (TIPPER, '"b": 6.0', '"b": 60.0', "must not decrease"),
        (TIPPER, "[0.0, 30.0]", "[0.0]", r"range must be \(low, high\)"),
        (TIPPER, "tip is low", "tip is lower", "expected a term of 'tip'"),
        (TIPPER, '"resolution": null', '"resolution": -5', "resolution must be at least 2"),
        (TIPPER, '"sampling"', '"_program"', "unexpected keyword argument '_program'"),
        (
            TASKS["sugeno"].controller.system(),
            '"coefficients": {"tuple": [',
            '"coefficients": {"tuple": [1, ',
            "5 coefficients",
        ),
        (fuzzy.Piecewise([(0, 1)]), "[0.0, 1.0]", "[0.0]", "2 columns"),
        (fuzzy.Explanation(X, {"y": X}), '{"array": "1"}', "3", "terms must hold arrays"),
        (fuzzy.Explanation(X, {"y": X}), '{"array": "0"}', "3", "arrays of floats"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_changed_file_meets_the_constructors_checks(again, value, old, new, message):
    with pytest.raises(fastci.FormatError, match=message):
        again(value, old, new)
