"""Similarity relations, scalings, and controllers as points."""

import math

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from fastci.fuzzy import (
    Constant,
    Gaussian,
    Piecewise,
    PiShape,
    System,
    Trapezoid,
    Triangle,
    Variable,
    similarity,
)
from fastci.fuzzy.relations import transitive_closure
from fastci.fuzzy.similarity import Scaling

HEAT = Scaling([15, 19, 23, 27], [0, 0.25, 1.5, 0.25, 0])
INPUT = Variable((0, 6), {"small": Triangle(0, 0, 4), "medium": Triangle(0, 4, 6), "big": Triangle(4, 6, 6)})
OUTPUT = Variable((-3, 3), {"neg": Triangle(-3, -3, 0), "zero": Triangle(-3, 0, 3), "pos": Triangle(0, 3, 3)})
RULES = [
    "if x is small and y is small then z is pos",
    "if x is medium and y is small then z is zero",
    "if x is medium and y is big then z is zero",
    "if x is big and y is big then z is neg",
]
BIIMPLICATIONS = {
    "lukasiewicz": lambda a, b: 1 - abs(a - b),
    "min": lambda a, b: np.where(a == b, 1, np.minimum(a, b)),
    "product": lambda a, b: np.where(a == b, 1, np.minimum(a, b) / np.maximum(np.maximum(a, b), 1e-300)),
}


def controller(rules):
    return System({"x": INPUT, "y": INPUT}, {"z": OUTPUT}, rules)


def test_pseudometrics_and_similarities_correspond():
    X = np.random.default_rng(0).random((40, 2))
    D = np.linalg.norm(X[:, None] - X, axis=2)
    E = similarity.from_distances(D)
    assert similarity.is_similarity(E)
    assert_allclose(similarity.to_distances(E), np.minimum(D, 1), atol=1e-15)
    assert not similarity.is_similarity(similarity.from_distances(D**2))
    assert not similarity.is_similarity(E, "min")
    assert similarity.is_similarity(transitive_closure(E), "min", tol=0)
    assert not similarity.is_similarity(0.5 * E)
    assert not similarity.is_similarity([[1, 0.2], [0.3, 1]])


@pytest.mark.parametrize("tnorm", list(BIIMPLICATIONS))
def test_the_coarsest_similarity_makes_its_sets_extensional(tnorm):
    rng = np.random.default_rng(1)
    A = np.round(rng.random((4, 15)), 1)
    E = similarity.coarsest(A, tnorm)
    assert_allclose(E, BIIMPLICATIONS[tnorm](A[:, :, None], A[:, None]).min(axis=0), atol=1e-15)
    assert similarity.is_similarity(E, tnorm)
    assert similarity.is_extensional(A, E, tnorm)
    assert not similarity.is_extensional(A, np.minimum(E + 0.01, 1), tnorm)
    hulls = similarity.hull(other := rng.random((3, 15)), E, tnorm)
    assert (hulls >= other).all()
    assert similarity.is_extensional(hulls, E, tnorm)
    assert similarity.are_hulls(E[:5], tnorm)


def test_the_coarsest_similarity_of_a_partition():
    x = [0, 1, 4, 5, 6]
    A = pd.DataFrame({name: term(x) for name, term in INPUT.terms.items()}, x).T
    E = similarity.coarsest(A)
    expected = [[4, 3, 0, 0, 0], [3, 4, 1, 1, 0], [0, 1, 4, 2, 0], [0, 1, 2, 4, 2], [0, 0, 0, 2, 4]]
    pd.testing.assert_frame_equal(E, pd.DataFrame(np.divide(expected, 4), x, x))
    assert similarity.are_hulls(A)
    assert not similarity.are_hulls(A, "min")
    assert not similarity.are_hulls(A / 2)
    point = pd.Series([0, 0, 1, 0, 0], x[::-1])
    assert similarity.hull(point, E).to_dict() == A.loc["medium"].to_dict()
    assert Scaling.from_terms(INPUT) == Scaling([0, 4, 6], [0, 0.25, 0.5, 0], (0, 6))
    assert Scaling.from_terms(INPUT.terms, (0, 6)) == Scaling.from_terms(INPUT)
    assert Scaling.from_terms(INPUT).similarity(1, 5) == 0


def test_the_air_conditioner():
    x, y = [13, 14, 17, 20, 21, 24, 28, 18, 13, 22.8], [14, 14.5, 17.5, 20.5, 22, 24.5, 28.5, 19.2, 18, 27.5]
    assert_allclose(HEAT.distance(x, y), [0, 0, 0.125, 0.75, 1.5, 0.125, 0, 0.55, 0.75, 1.3], atol=1e-12)
    assert_allclose(HEAT.similarity(y, x), [1, 1, 0.875, 0.25, 0, 0.875, 1, 0.45, 0.25, 0], atol=1e-12)
    assert HEAT([14, 15, 20]).tolist() == [0, 0.25, 1.5]


def test_hulls_of_points_and_intervals():
    x = [10, 17, 18.5, 19, 19.5, 21, 22.5, 23, 25]
    eighths = {
        15: [8, 4, 1, 0, 0, 0, 0, 0, 0],
        19: [0, 4, 7, 8, 2, 0, 0, 0, 0],
        21: [0, 0, 0, 0, 0, 8, 0, 0, 0],
        18.5: [1, 5, 8, 7, 1, 0, 0, 0, 0],
        22.5: [0, 0, 0, 0, 0, 0, 8, 2, 0],
    }
    for point, expected in eighths.items():
        assert_allclose(HEAT.hull(point)(x), np.divide(expected, 8), atol=1e-12)
    assert Scaling([], [1]).hull(2) == Triangle(1, 2, 3)
    assert Scaling([], [1]).hull(2, 5) == Trapezoid(1, 2, 5, 6)
    assert Scaling([], [0]).hull(2)(1e9) == 1


def test_hulls_are_similarities_and_give_their_scaling_back():
    rng, x = np.random.default_rng(2), np.linspace(0, 10, 301)
    for _ in range(30):
        scaling = Scaling(np.sort(rng.uniform(0, 10, 6)), rng.random(7) * (rng.random(7) < 0.7))
        points = rng.uniform(0, 10, 5)
        found = Scaling.from_terms(hulls := [scaling.hull(point) for point in points], (0, 10))
        for point, hull in zip(points, hulls):
            assert_allclose(hull(x), scaling.similarity(point, x), atol=1e-12)
            assert_allclose(found.hull(point)(x), hull(x), atol=1e-9)


def test_smooth_scalings():
    assert Scaling.from_function(math.exp, (0, 2)).distance(0.3, 1.7) == pytest.approx(
        math.exp(1.7) - math.exp(0.3)
    )
    assert Scaling.from_function(lambda x: 2, (0, 1), n_pieces=3).distance(-1, 5) == pytest.approx(2)
    terms, x = [PiShape(0, 2, 2, 5), PiShape(2, 5, 6, 7)], np.linspace(0, 7, 99)
    assert_allclose(Scaling.from_terms(terms, (0, 7)).hull(5.5)(x), terms[1](x), atol=1e-5)


def test_a_controller_as_points_and_back():
    points, inputs, outputs = similarity.to_points(system := controller(RULES))
    assert points.tolist() == [[0, 0, 3], [4, 0, 0], [4, 6, 0], [6, 6, -3]]
    assert_allclose([*inputs["y"]([1, 5]), outputs["z"](2)], [0.25, 0.5, 1 / 3])
    again, X = (
        similarity.from_points(points, inputs, outputs),
        np.random.default_rng(3).uniform(0, 6, (50, 2)),
    )
    assert again(1, 1) == pytest.approx(0.88043478)
    assert again.output_set([[1, 1]], "z", [2]) == pytest.approx(2 / 3)
    maxima = [
        again.replace(defuzzifier=f"{which}_of_maxima")(1, 1) for which in ("smallest", "largest", "mean")
    ]
    assert maxima == pytest.approx([2.25, 3, 2.625])
    assert again.explain([[1, 1]]).rules.tolist() == [[0.75, 0.25, 0, 0]]
    assert_allclose(again.evaluate(X), system.evaluate(X), atol=1e-12)
    frame = pd.DataFrame(points, columns=list("xyz"))[list("zxy")]
    assert similarity.from_points(frame, inputs, outputs) == again


def test_a_rule_may_leave_an_input_out():
    points, inputs, outputs = similarity.to_points(controller(["if y is big then z is neg"]))
    assert_allclose(points, [[np.nan, 6, -3]])
    assert_allclose(similarity.to_points(controller(["if x is any and y is big then z is neg"]))[0], points)
    assert similarity.from_points(points, inputs, outputs).rules == (
        "if y is about_6.0 then z is about_-3.0",
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Scaling([1, 1], [1, 1, 1]), "must rise"),
        (lambda: Scaling([1], [1]), "need 2 factors"),
        (lambda: Scaling([], [-1]), "factors must lie"),
        (lambda: HEAT.distance(np.nan, 1), "finite"),
        (lambda: HEAT.distance([1, 2], [1, 2, 3]), "must broadcast"),
        (lambda: HEAT.similarity(np.ones((10**6, 1)), np.ones(10**6)), "above the limit"),
        (lambda: HEAT.hull(2, 1), "high must be at least"),
        (lambda: Scaling.from_function(np.sin, (0, 9)), "function's values"),
        (lambda: Scaling.from_terms([]), "empty"),
        (
            lambda: Scaling.from_terms([Triangle(0, 1, 2), Triangle(1, 3, 4)]),
            "from 1 to 2, but are not equally",
        ),
        (lambda: Scaling.from_terms([Triangle(0, 0, 2)]), "jumps at 0"),
        (lambda: Scaling.from_terms([Piecewise([(0, 1), (1, 0), (2, 1)])]), "rise to 1 and then fall"),
        (lambda: Scaling.from_terms([Gaussian(0, 1)]), "need a range"),
        (lambda: Scaling.from_terms([Gaussian(0, 1), Gaussian(1, 1)], (0, 1)), "not equally steep"),
        (lambda: similarity.coarsest([1], "drastic"), "drastic"),
        (lambda: similarity.from_distances([[-1]]), "distances must lie"),
        (lambda: similarity.to_points(controller(["if x is big or y is big then z is neg"])), "rule 0 is no"),
        (
            lambda: similarity.to_points(controller(["if x is big and x is small then z is neg"])),
            "is no point",
        ),
        (lambda: similarity.to_points(controller(["if x is big then z is neg with 0.5"])), "is no point"),
        (lambda: similarity.from_points([[1, np.nan]], {"x": HEAT}, {"y": INPUT_SCALING}), "needs an input"),
        (lambda: similarity.to_points(sugeno()), "in 'z', each term must be"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


INPUT_SCALING = Scaling([], [1], (0, 6))


def sugeno():
    outputs = {"z": Variable((0, 1), {"one": Constant(1)})}
    return System({"x": INPUT}, outputs, ["if x is big then z is one"], defuzzifier="weighted_average")
