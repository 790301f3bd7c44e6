import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastci
from benchmarks.fuzzy.inference import Controller
from fastci.fuzzy import Formula, Gaussian, Linear, Singleton, System, Trapezoid, Triangle, Variable
from tests.fuzzy.reference import HEDGES, T_NORMS, degree, dials
from tests.fuzzy.test_rules import LEVEL
from tests.fuzzy.test_system import TIPPER
from tests.fuzzy.test_terms import SETS

ABOUT_FOUR = Triangle(3, 4, 5)


@pytest.mark.parametrize("clip", [True, False])
@pytest.mark.parametrize("conjunction", ["min", "product", "lukasiewicz"])
def test_a_statement_is_as_true_as_the_sets_overlap(conjunction, clip):
    statements = [(i, hedge) for i in range(len(SETS)) for hedge in ("", "not")]
    x = Variable((0, 7), {str(i): term for i, term in enumerate(SETS)}, clip)
    rules = [f"if x is {hedge} {i} then y is low" for i, hedge in statements]
    system = System({"x": x}, {"y": LEVEL}, rules, conjunction=conjunction)
    points = np.r_[
        -1e30, -np.geomspace(1e4, 4, 2000), np.arange(-4, 12, 2.0**-11), np.geomspace(12, 1e4, 2000), 1e30
    ]
    seen = np.clip(points, 0, 7) if clip else points
    sets = np.array([HEDGES[hedge](degree(SETS[i], seen)) for i, hedge in statements])
    facts = SETS[::3]
    expected = [T_NORMS[conjunction](sets, degree(fact, points)).max(axis=1) for fact in facts]
    excess = system.explain({"x": facts}).rules - expected
    assert_allclose(excess, 0, atol=2e-3)  # The points' own error.
    assert excess.min() > -1e-7


def test_the_overlaps_of_known_shapes_are_exact():
    x = Variable((0, 10), {"a": Triangle(4, 6, 9), "b": Gaussian(7, 2), "c": Trapezoid(5, 5, 6, 6)})
    system = System({"x": x}, {"y": LEVEL}, [f"if x is {name} then y is low" for name in "abc"])
    found = system.explain({"x": [ABOUT_FOUR, Gaussian(1, 1), Trapezoid(0, 0, 5, 5)]}).rules
    assert_allclose(found.diagonal(), [1 / 3, np.exp(-2), 1], rtol=1e-12)


@pytest.mark.parametrize("conjunction", ["min", "product"])
def test_a_narrow_set_at_either_foot_of_a_wide_one(conjunction):
    x = Variable((0, 10), {"wide": Triangle(0, 5, 10)})
    system = System({"x": x}, {"y": LEVEL}, ["if x is wide then y is low"], conjunction=conjunction)
    depths = np.linspace(0, 1e-3, 200_001)
    expected = T_NORMS[conjunction](depths / 5, degree(Gaussian(0, 1e-4), depths)).max()
    found = system.explain({"x": [Gaussian(0, 1e-4), Gaussian(10, 1e-4)]}).rules
    assert_allclose(found, expected, rtol=2e-5)


def test_many_different_sets_on_any_number_of_threads():
    centers = np.random.default_rng(0).uniform(2, 4, 5000)
    system = System({"x": LEVEL}, {"y": LEVEL}, ["if x is high then y is low"])
    facts = {"x": [Triangle(center - 1, center, center + 2) for center in centers]}
    for threads in (1, 3):
        with fastci.set_options(threads=threads):
            assert_allclose(system.explain(facts).rules[:, 0], (centers - 1) / 8, rtol=1e-14)


def test_mamdani_inference_is_the_image_under_the_rules_relation():
    system, x = Controller(2, 7).system(), np.linspace(-1, 1, 121)
    facts, y = (
        {"x0": Triangle(-0.5, -1 / 6, 1 / 6), "x1": Trapezoid(0, 1 / 3, 0.4, 0.5)},
        [-0.6, -0.1, 0.2, 0.5],
    )
    relation = system.output_set({"x0": x[:, None], "x1": x}, "y", y)
    both = np.minimum.outer(*(degree(fact, x) for fact in facts.values()))
    assert_allclose(system.output_set(facts, "y", y), np.minimum(relation, both[..., None]).max(axis=(0, 1)))


def test_a_singleton_is_its_number():
    numbers = [-3, 0, 2.5, 6, 14]
    found = TIPPER.evaluate({"service": list(map(Singleton, numbers)), "food": Singleton(7)})
    assert_allclose(found["tip"], TIPPER.evaluate({"service": numbers, "food": 7})["tip"], atol=1e-12)


def test_sets_and_numbers_mix_in_any_container():
    rows = [[ABOUT_FOUR, 8], [3, Gaussian(5, 1)], [3, 8], [None, ABOUT_FOUR]]
    found = TIPPER.evaluate(rows)
    assert_allclose(found[:3], [TIPPER(*row) for row in rows[:3]], rtol=1e-13)
    assert np.isnan(found[3]).all()
    assert_array_equal(TIPPER.evaluate(pd.DataFrame(rows, columns=["service", "food"])), found)
    raster = TIPPER.evaluate({"service": [[ABOUT_FOUR], [3]], "food": [8, 8, 8]})["tip"]
    assert_allclose(raster, np.repeat(found[[0, 2], :1], 3, axis=1), rtol=1e-13)


def test_a_masked_cell_among_sets_gives_nan():
    rows = np.ma.array([[ABOUT_FOUR, 8], [ABOUT_FOUR, 8], [3, 8], [ABOUT_FOUR, 8]], object)
    rows.mask = [[0, 0], [1, 0], [1, 0], [0, 1]]
    expected = [TIPPER(ABOUT_FOUR, 8)[0], np.nan, np.nan, np.nan]
    assert_allclose(TIPPER.evaluate(rows)[:, 0], expected)
    assert_allclose(TIPPER.evaluate({"service": rows[:, 0], "food": rows[:, 1]})["tip"], expected)


def test_a_function_takes_a_sets_centroid():
    y = Variable((0, 9), {"x": Linear([1])})
    system = System({"x": LEVEL}, {"y": y}, ["if x is any then y is x"], defuzzifier="weighted_average")
    facts = [Triangle(0, 1, 5), Gaussian(5, 0.3), Trapezoid(8, 8, 30, 30), Singleton(2), Triangle(11, 12, 13)]
    assert_allclose(system.evaluate({"x": facts})["y"], [2, 5, 9, 2, 10])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: TIPPER(ABOUT_FOUR, [1, 2]), TypeError, "one number or one fuzzy set"),
        (lambda: TIPPER(ABOUT_FOUR), TypeError, "got 1"),
        (lambda: TIPPER.evaluate({"service": ABOUT_FOUR}), ValueError, "lacks the input 'food'"),
        (lambda: TIPPER.evaluate([[ABOUT_FOUR, 1, 2]]), ValueError, "2 columns, got 3"),
        (lambda: TIPPER.evaluate([ABOUT_FOUR, 1]), ValueError, "2-dimensional"),
        (lambda: TIPPER.evaluate([[ABOUT_FOUR, 1], ["a", 1]]), TypeError, "real numbers"),
        (
            lambda: TIPPER.evaluate(
                pd.DataFrame([[ABOUT_FOUR, 1, 2]], columns=["service", "service", "food"])
            ),
            ValueError,
            "several columns named 'service'",
        ),
        (
            lambda: dials([ABOUT_FOUR], (0, 9)).replace(
                inputs={"h0": Variable((0, 1), {"on": Formula("x")})}
            )(ABOUT_FOUR),
            ValueError,
            "takes only numbers",
        ),
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()
