import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastci import plot
from fastci.fuzzy import (
    Constant,
    Formula,
    Gaussian,
    Linear,
    RuleBlock,
    Scaled,
    Sigmoid,
    Singleton,
    Trapezoid,
    Triangle,
    Variable,
)
from fastci.fuzzy.generalized import IntervalValued, Type2
from tests.plot.drawn import band_of, drawn, image_of, legend_of, overlaps, texts_of
from tests.plot.models import RULES, SCALE, SYSTEM, TYPE2, VAGUE


@pytest.mark.parametrize("term", [Gaussian(3.14159, 1e-3), Triangle(2.0001, 2.0002, 2.0003), Sigmoid(4, 1e4)])
def test_a_narrow_set_is_not_missed(term):
    x, degrees = plot.membership(Variable((0, 1000), {"a": term})).lines[0].get_data()
    assert_array_equal(degrees, term(x))
    assert (x[0], x[-1]) == (0, 1000)
    assert np.abs(np.diff(degrees)).max() < 0.11 < 0.999 < degrees.max()


def test_an_upright_edge_is_upright_and_the_range_is_found():
    x, degrees = plot.membership(Trapezoid(1, 1, 2, 2)).lines[0].get_data()
    assert_allclose(x[np.flatnonzero(np.diff(degrees))], [1, 2], rtol=1e-15)
    assert_allclose(x[[0, -1]], [0.9, 2.1])


def test_points_are_stems_and_functions_are_named():
    terms = {"a": Constant(12), "b": Scaled(Singleton(3), 0.5), "c": Linear([1]), "d": Formula("x / 20")}
    ax = drawn(plot.membership(Variable((0, 10), terms)))
    assert [line.get_xydata().tolist() for line in ax.lines[:3]] == [
        [[12, 0], [12, 1]],
        [[3, 0], [3, 0.5]],
        [],
    ]
    assert_allclose(ax.lines[3].get_ydata(), ax.lines[3].get_xdata() / 20)
    assert legend_of(ax) == ["a", "b", "c: a function", "d"]
    assert ax.get_xlim()[1] > 12


def test_an_interval_term_is_a_band():
    ax, term = plot.membership(VAGUE), VAGUE.terms["low"]
    x = ax.lines[0].get_xdata()
    assert_allclose(band_of(ax), [term.lower(x), term.upper(x)])


def test_a_general_type_2_set_is_an_image():
    ax = drawn(plot.membership(Type2({"a": [1, 0.5, 0], "b": [0, 0.25, 1]})))
    assert_array_equal(image_of(ax), [[1, 0], [0.5, 0.25], [0, 1]])
    assert (texts_of(ax.get_xticklabels()), ax.get_ylim()) == (["a", "b"], (-0.25, 1.25))


def test_a_system_shows_where_its_answer_comes_from():
    axes = drawn(plot.membership(SYSTEM, at={"c": 9, "b": 6, "a": 7}))
    assert [ax.get_xlabel() for ax in axes] == ["a", "b", "c", "z"]
    assert [ax.lines[-1].get_xdata()[0] for ax in axes] == [7, 6, 9, SYSTEM(7, 6, 9)]
    assert_allclose(band_of(axes[3], -1)[1, [0, -1]], [0.3, 0.6])


def test_an_output_of_functions_has_no_panel():
    output = Variable((0, 1), {"low": Formula("a"), "high": Linear([1, 2, 3])})
    system = SYSTEM.replace(outputs={"z": output}, defuzzifier="weighted_average")
    assert [ax.get_xlabel() for ax in plot.membership(system, at=[1, 2, 3])] == ["a", "b", "c"]


def test_each_rule_has_its_text_and_its_strength():
    system = SYSTEM.replace(rules=[RULES[0], RuleBlock(RULES[1:])])
    ax = drawn(plot.rule_firing(system, pd.Series({"c": 9, "a": 7, "b": 6})))
    assert_allclose([bar.get_width() for bar in ax.containers[1]], [0.3, 0.6, 0.1])
    assert texts_of(ax.texts) == [RULES[0], "0.30", RULES[1], "0.60", RULES[2], "0.10"]
    assert ax.get_title() == f"a = 7, b = 6, c = 9 → z = {system(7, 6, 9):.4g}"
    assert not overlaps(ax.texts)


@pytest.mark.parametrize(
    ("row", "rules", "count"), [([8, 9, 5], ["1", "2"], 3), ([10, 0, 10], [], 0), ([np.nan] * 3, [], 0)]
)
def test_of_many_rules_the_strongest_are_drawn(row, rules, count):
    ax = drawn(plot.rule_firing(SYSTEM, row, max_rules=2))
    assert (texts_of(ax.get_yticklabels()), ax.get_xlabel()) == (rules, f"strength ({count} of 3 rules fire)")


def test_type_2_rules_have_two_strengths():
    ax = plot.rule_firing(TYPE2, 4)
    widths = [[bar.get_width() for bar in bars] for bars in ax.containers[1:]]
    assert_array_equal(widths, [each.rules[0] for each in TYPE2.explain([[4]])])
    assert legend_of(ax) == ["least", "greatest"]


def test_a_surface_has_the_first_input_across():
    ax = drawn(plot.control_surface(SYSTEM, ["c", "a"], fixed={"b": 8}, n_points=3))
    assert_array_equal(image_of(ax), [[SYSTEM(a, 8, c) for c in (0, 5, 10)] for a in (0, 5, 10)])
    assert (ax.get_xlabel(), ax.get_ylabel(), ax.get_title()) == ("c", "a", "b = 8")
    assert not ax.yaxis_inverted()


def test_a_surface_in_space(pyplot):
    ax = drawn(plot.control_surface(SYSTEM, n_points=9, ax=pyplot.figure().add_subplot(projection="3d")))
    assert (len(ax.collections[0].get_paths()), ax.get_zlabel(), ax.get_title()) == (64, "z", "c = 5")


def test_one_input_gives_a_curve_and_type_2_a_band():
    ax, x = plot.control_surface(TYPE2, n_points=5), np.linspace(0, 10, 5)[:, None]
    assert_array_equal(ax.lines[0].get_xydata(), np.c_[x, TYPE2.evaluate(x)])
    assert_array_equal(band_of(ax), TYPE2.intervals(x)[:, 0].T)


def test_a_surface_without_values_is_blank():
    system = SYSTEM.replace(rules=RULES[2:])
    assert np.isnan(image_of(drawn(plot.control_surface(system, fixed={"c": 10})))).all()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: plot.membership([0.1, 0.5]), TypeError, "source must be"),
        (lambda: plot.membership(IntervalValued([0.1], [0.5])), TypeError, "source must be"),
        (lambda: plot.membership(Formula("x")), ValueError, "range must be given"),
        (lambda: plot.membership(SCALE, range=(1, 0)), ValueError, "range must be"),
        (lambda: plot.membership(SYSTEM, names="q"), ValueError, "each of names must be one of"),
        (lambda: plot.rule_firing(SYSTEM, [1, 2]), ValueError, "x must be one row of 3"),
        (lambda: plot.rule_firing(SYSTEM, {"a": 1}), ValueError, "no value for the input 'b'"),
        (lambda: plot.control_surface(SCALE), TypeError, "system must be"),
        (lambda: plot.control_surface(SYSTEM, ["a", "a"]), ValueError, "different inputs"),
        (
            lambda: plot.control_surface(SYSTEM, "a", fixed={"a": 1}),
            ValueError,
            "each of inputs must be one of 'b'",
        ),
    ],
)
def test_wrong_input_is_refused_before_a_figure_opens(pyplot, call, error, message):
    with pytest.raises(error, match=message):
        call()
    assert not pyplot.get_fignums()


def test_a_rule_that_barely_fires_does_not_read_as_zero():
    assert texts_of(plot.rule_firing(SYSTEM, [10, 0.01, 0]).texts)[1::2] == ["0.00", "<0.01", "1.00"]
