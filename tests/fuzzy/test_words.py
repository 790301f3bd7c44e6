"""Linguistic expressions, their mean, and linguistic approximation."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from fastci.fuzzy import Constant, Gaussian, Trapezoid, Triangle, Variable, extension, sets, words

SKY = Variable(
    (0, 100), sets.partition([0, 25, 50, 75, 100], ["none", "clear", "fair", "cloudy", "all grey"])
)
X = np.linspace(0, 100, 401)
NONE, CLEAR, FAIR, CLOUDY, GREY = (term(X) for term in SKY.terms.values())
MEANINGS = {
    "all grey": GREY,
    "very clear": CLEAR**2,
    "NOT none": 1 - NONE,
    "more or less fair or all grey": np.maximum(FAIR**0.5, GREY),
    "not very (clear or fair)": 1 - np.maximum(CLEAR, FAIR) ** 2,
    "none or fair and not cloudy": np.maximum(NONE, np.minimum(FAIR, 1 - CLOUDY)),
    "between 20 and 60 and fair": FAIR * (X >= 20) * (X <= 60),
    "exactly 30 or approximately 70": np.maximum(X == 30, Triangle(60, 70, 80)(X)),
    "not exactly 30": X != 30,
}


@pytest.mark.parametrize("expression", MEANINGS)
def test_meanings(expression):
    assert_allclose(words.meaning(SKY, expression)(X), MEANINGS[expression], atol=1e-12)


def test_options():
    assert words.meaning(SKY, "about 5", vagueness=1) == Triangle(4, 5, 6)
    assert words.meaning(SKY, "clear or fair", disjunction="bounded_sum") == Trapezoid(0, 25, 50, 75)
    assert_allclose(words.meaning(SKY, "clear and fair", conjunction="product")(X), CLEAR * FAIR)


def test_the_mean_is_the_extended_one():
    sample = pd.Series(["very clear", "fair or cloudy", "fair or cloudy", "about 40"])
    expected = extension.divide(extension.add(*(words.meaning(SKY, each) for each in sample)), 4)
    assert_allclose(words.mean(SKY, sample)(X), expected(X), atol=2e-5)


def test_the_mean_stays_in_the_range():
    assert words.mean(SKY, ["none", "all grey"] * 5000) == Triangle(37.5, 50, 62.5)
    assert words.mean(SKY, ["not none", 50, Triangle(10, 10, 10), "exactly 40"]) == Trapezoid(
        25, 31.25, 50, 50
    )


def test_repeated_alternatives_may_be_chosen_differently():
    mean = words.mean(SKY, ["exactly 0 or exactly 90"] * 3)
    assert sets.support(mean)[:, 0].tolist() == [0, 30, 60, 90]


@pytest.mark.parametrize(
    "expression",
    [
        "all grey",
        "very clear",
        "not none",
        "fair or cloudy",
        "none or very fair or all grey",
        "clear and fair",
    ],
)
def test_an_expression_is_found_again(expression):
    term = words.meaning(SKY, expression)
    found = words.describe(SKY, term)
    assert_allclose(words.meaning(SKY, found)(X), term(X), atol=1e-12)
    assert len(found.split()) <= len(expression.split())


def test_other_sets_get_a_near_expression():
    assert words.describe(SKY, Gaussian(74, 10)) == words.describe(SKY, 70) == "cloudy"
    assert words.describe(SKY, words.mean(SKY, ["clear", "cloudy"])) == "fair"
    assert words.describe(SKY, Trapezoid(25, 50, 55, 85), max_terms=1) == "more or less fair"


def test_names_that_look_like_expressions_are_told_apart():
    odd = Variable((0, 9), {"hot": Triangle(0, 2, 4), "very hot": Triangle(4, 6, 8), "or": Triangle(8, 9, 9)})
    for term in sets.hedge(odd.terms["hot"], "very"), *odd.terms.values():
        assert words.meaning(odd, words.describe(odd, term)) == term


MISTAKES = {
    "expected a term .'none'": lambda: words.meaning(SKY, "very foggy"),
    "expected no more, got 'fair'": lambda: words.meaning(SKY, "clear fair"),
    "a number from 5 up": lambda: words.meaning(SKY, "between 5 and 3"),
    "nest deeper": lambda: words.meaning(SKY, "(" * 5000),
    "must be a string": lambda: words.meaning(SKY, 3),
    "must be a Variable": lambda: words.meaning(SKY.terms, "fair"),
    "'a' must be a term": lambda: words.meaning(Variable((0, 1), {"a": Constant(1)}), "a"),
    "must be a list": lambda: words.mean(SKY, "fair"),
    "list of expressions, got {": lambda: words.mean(SKY, {"fair": 3, "clear": 1}),
    "is empty": lambda: words.mean(SKY, []),
    "got nan": lambda: words.mean(SKY, ["fair", np.nan]),
    "holds nowhere": lambda: words.mean(SKY, ["none and cloudy"]),
    "must hold somewhere": lambda: words.describe(SKY, 200),
    "has no terms": lambda: words.describe(Variable((0, 1), {}), 0.5),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_mistakes_are_named(message):
    with pytest.raises((ValueError, TypeError), match=message):
        MISTAKES[message]()
