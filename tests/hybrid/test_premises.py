"""Rules that the hybrid methods write as text mean what they were made from."""

import pytest

from fastci.fuzzy import Constant, System, Triangle, Variable
from fastci.hybrid._evolve.rules import given_lines, written
from fastci.hybrid._premises import table_of, texts_of

TERMS = {name: Triangle(k - 2, k, k + 2) for k, name in enumerate(["any", "high", "very high", "not high"])}
INPUTS, OUTPUTS = {"x": Variable((0, 3), TERMS)}, {"y": Variable((0, 1), {"one": Constant(1)})}


def system_of(rules):
    return System(INPUTS, OUTPUTS, rules, defuzzifier="weighted_sum")


@pytest.mark.parametrize(
    ("premise", "truth"),
    [("x is ANY", 1), ("x is any", 0.25), ("x is very 'high'", 0.75**2), ("x is not 'high'", 0.25)],
)
def test_an_evolved_rule_keeps_its_keywords_apart_from_terms(premise, truth):
    system = system_of([f"if {premise} then y is one"])
    assert system_of(written(system, given_lines(system)))(1.5) == pytest.approx(truth)


def test_a_rule_about_no_input_is_not_about_a_term_named_any():
    table = table_of(system_of(["if x is ANY then y is one"])._parsed, INPUTS)
    assert system_of([f"if {text} then y is one" for text in texts_of(table, INPUTS)])(1.5) == 1
