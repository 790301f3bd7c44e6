"""Rules as constraints, and the output sets of both kinds of rules."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastci.fuzzy import Constant, Singleton, System, Triangle, Variable
from tests.fuzzy.reference import IMPLICATIONS, defuzzified, dials, midpoints, output_set, partition
from tests.fuzzy.test_defuzzifiers import BOUNDS, SMOOTH, STRAIGHT, some_heights
from tests.fuzzy.test_rules import LEVEL, X, system_of

NEIGHBORS = [Triangle(-1, 0, 1), Triangle(0, 1, 2)]


@pytest.mark.parametrize(
    ("implication", "expected"),
    [("goedel", [0, 0.125, 1, 0.5, 0]), ("lukasiewicz", [0.75, 0.875, 1, 0.75, 0.25])],
)
def test_the_logic_based_controller_of_section_19_4_1(implication, expected):
    system = dials(NEIGHBORS, (-1, 2), implication=implication)
    assert_allclose(system.output_set([[0.75, 0.25]], "y", [0, 0.125, 0.25, 0.5, 1]), [expected], atol=1e-9)


def test_the_output_set_of_example_20_1():
    system = dials(list(partition([-3, 0, 3]).values()), (-3, 3))
    assert system.output_set([[0, 0.25, 0.75]], "y", [2]) == pytest.approx(2 / 3)


@pytest.mark.parametrize("terms", [STRAIGHT, SMOOTH], ids=["straight", "smooth"])
@pytest.mark.parametrize("implication", IMPLICATIONS)
def test_every_implication(implication, terms):
    terms, H, y = [*terms[:2], terms[1]], some_heights(6, 3, seed=2), midpoints(*BOUNDS, 100_000)
    H = H[H.any(axis=1)]
    system, sets = (
        dials(terms, BOUNDS, implication=implication),
        [output_set(terms, h, y, implication) for h in H],
    )
    assert_allclose(system.output_set(H, "y", y[::999]), np.array(sets)[:, ::999], atol=1e-13)
    expected = [defuzzified(y, degrees, "centroid") for degrees in sets]
    assert_allclose(
        system.evaluate(H)[:, 0], expected, rtol=0, atol=1e-4 if implication == "goedel" else 8e-6
    )


@pytest.mark.parametrize("implication", ["goedel", "goguen", "lukasiewicz"])
def test_the_maximum_of_constraints_on_partitions_interpolates(implication):
    x, options = np.linspace(0, 1, 21), {"implication": implication, "defuzzifier": "mean_of_maxima"}
    assert_allclose(dials(NEIGHBORS, (-1, 2), **options).evaluate(np.c_[1 - x, x])[:, 0], x, atol=1e-9)


def test_a_narrow_bump_between_two_constraints_is_found():
    system = dials(NEIGHBORS, (-1, 1.7), implication="kleene_dienes", defuzzifier="largest_of_maxima")
    assert system(0.501, 0.501) == pytest.approx(0.5, abs=1e-9)


@pytest.mark.parametrize("resolution", [None, 20])
@pytest.mark.parametrize("defuzzifier", ["centroid", "bisector", "mean_of_maxima"])
def test_silent_or_contradicting_constraints_give_the_default(defuzzifier, resolution):
    options = {"implication": "goedel", "defuzzifier": defuzzifier, "resolution": resolution}
    system = dials([Triangle(0, 1, 2), Triangle(2, 3, 4)], (0, 4), **options)
    answers = system.evaluate([[0, 0], [1, 0.5], [0, 1]])[:, 0]
    assert_allclose(answers, [np.nan, np.nan, 3], atol=0.11)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, (0.5 * 1 + 0.6 * 7) / 1.1),
        ({"aggregation": "sum"}, (0.75 * 1 + 0.6 * 7) / 1.35),
        ({"defuzzifier": "weighted_average"}, (0.75 * 1 + 0.6 * 7) / 1.35),
        ({"defuzzifier": "mean_of_maxima"}, 7),
        ({"implication": "lukasiewicz"}, (0.4 * 1 + 0.5 * 7) / 0.9),
    ],
    ids=str,
)
def test_singletons_are_defuzzified_on_their_points(options, expected):
    system = dials([Singleton(1), Singleton(1), Singleton(7)], (0, 10), **options)
    assert system(0.25, 0.5, 0.6) == pytest.approx(expected)


def test_output_sets_keep_a_rasters_shape_and_its_gaps():
    system = system_of("if a is on then y is low")
    found = system.output_set({"a": [[1], [np.nan]], "b": [0, 0, 0], "c": 0}, "y", [1, 2])
    assert_array_equal(found, [[[0.5, 1]] * 3, [[np.nan] * 2] * 3])
    assert not system.output_set(X, "z", [1, 2]).any()


@pytest.mark.parametrize(
    ("output", "y", "message"),
    [
        ("w", [1], "output must be one of"),
        ("y", [], "empty"),
        ("y", [np.nan], "finite"),
        ("y", [[1]], "1-dim"),
    ],
)
def test_bad_output_sets_are_named(output, y, message):
    with pytest.raises(ValueError, match=message):
        system_of("if a is on then y is low").output_set(X, output, y)


def test_a_weighted_output_has_no_set():
    y = Variable((0, 1), {"one": Constant(1)})
    system = System({"x": LEVEL}, {"y": y}, ["if x is low then y is one"], defuzzifier="weighted_sum")
    with pytest.raises(ValueError, match="has no set"):
        system.output_set([[1]], "y", [1])
