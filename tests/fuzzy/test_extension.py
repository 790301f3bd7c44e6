"""The extension principle, fuzzy arithmetic and product spaces."""

import itertools
import math
import operator

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fastci
from fastci.fuzzy import Gaussian, Piecewise, Scaled, Sigmoid, Singleton, Trapezoid, Triangle, extension, sets

INF = math.inf
ONE, TWO, WIDE = Triangle(0, 1, 2), Triangle(1, 2, 3), Triangle(-1.5, -0.5, 2.5)
HUMPS = Piecewise([(0, 0), (1, 1), (2, 0), (8, 0), (9, 0.7), (10, 0)])
Y = np.linspace(-5, 20, 5001) + 1e-3 / math.pi
OPERATIONS = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
}


def shapes(low, high):
    points = st.lists(st.tuples(st.integers(low, high), st.integers(0, 4)), min_size=1, max_size=5)
    return points.map(lambda points: sorted(points, key=lambda point: point[0])).map(
        lambda points: Piecewise(
            [(points[0][0], 0), *((x, y / 4) for x, y in points), (points[-1][0] + 1, 0)]
        )
    )


def test_the_books_absolute_value():
    assert_allclose(extension.image(abs, WIDE)([-0.5, 0, 0.5, 1]), [0, 0.8333333333, 1, 0.5], atol=1e-9)


def test_the_books_square():
    cuts = sets.cut(extension.image(lambda x: x * x, ONE), [0.25, 0.5, 0.75, 1])
    assert_allclose(
        np.concatenate(cuts), [[0.0625, 3.0625], [0.25, 2.25], [0.5625, 1.5625], [1, 1]], atol=1e-9
    )


def test_the_books_sum():
    assert extension.add(ONE, TWO) == extension.image(operator.add, ONE, TWO) == Triangle(1, 3, 5)


@pytest.mark.parametrize("term", [ONE, WIDE, HUMPS, Gaussian(1, 0.7)], ids=str)
def test_an_image_takes_the_greater_degree_of_two_roots(term):
    roots = np.sqrt(abs(Y))
    assert_allclose(
        extension.image(np.square, term)(Y), (Y > 0) * np.maximum(term(roots), term(-roots)), 0, 1e-5
    )


@pytest.mark.parametrize(
    "function",
    [
        lambda x, y: 100 * (y - x * x) ** 2 + (1 - x) ** 2,
        lambda x, y: abs(x - y) + 0.1 * (x - 0.77) ** 2,
        lambda x, y: np.sin(3 * x) * np.cos(2 * y) + x / 10,
    ],
    ids=["valley", "crease", "hills"],
)
def test_extremes_may_lie_inside_a_cut(function):
    a, b = Triangle(-2, 0, 3), Trapezoid(-1, 0.3, 0.5, 3)
    result = extension.image(function, a, b, tol=1e-3)
    for alpha in 0, 0.25, 0.5, 0.875:
        x, y = (np.linspace(*sets.cut(term, alpha)[0], 801) for term in (a, b))
        values, ((low, high),) = function(x[:, None], y), sets.cut(result, alpha)
        assert values.min() - 2e-3 <= low <= values.min() + 1e-6
        assert values.max() - 1e-6 <= high <= values.max() + 2e-3


def test_functions_of_plain_numbers_and_of_many_arguments():
    assert_allclose(sets.support(extension.image(math.sin, Triangle(0, 1, 7), tol=1e-2)), [[-1, 1]])
    assert extension.image(max, ONE, TWO, 0) == TWO
    assert extension.image(lambda *x: sum(x[::2]) - sum(x[1::2]), *[ONE] * 12) == Triangle(-12, 0, 12)
    assert extension.image(operator.add, 1, 2) == Singleton(3)


@given(
    shapes(-4, 4), shapes(1, 6), st.sampled_from(list(OPERATIONS)), st.sampled_from([0.11, 0.3, 0.62, 0.9])
)
def test_arithmetic_is_interval_arithmetic_on_each_cut(a, b, name, alpha):
    degrees, expected = getattr(extension, name)(a, b, tol=1e-4)(Y), np.zeros(len(Y), bool)
    for left, right in itertools.product(sets.cut(a, alpha), sets.cut(b, alpha)):
        corners = OPERATIONS[name](left[:, None], right)
        expected |= (corners.min() <= Y) & (corners.max() >= Y)
    assert (degrees[expected] > alpha - 2e-4).all()
    assert (degrees[~expected] < alpha + 2e-4).all()


@pytest.mark.parametrize("tol", [1e-3, 1e-6])
def test_curved_results_keep_their_tolerance(tol):
    assert_allclose(extension.add(Gaussian(1, 1), Gaussian(2, 0.5), tol=tol)(Y), Gaussian(3, 1.5)(Y), 0, tol)
    assert_allclose(extension.divide(1, TWO, tol=tol)(Y), TWO(1 / Y), 0, tol)
    assert_allclose(extension.subtract(1, Sigmoid(0, 2), tol=tol)(Y), Sigmoid(1, -2)(Y), 0, tol)


def test_shoulders_heights_and_numbers():
    many = Trapezoid(1, 2, INF, INF)
    assert extension.subtract(ONE, many) == Trapezoid(-INF, -INF, -1, 1)
    assert extension.add(many, HUMPS) == Trapezoid(1, 3, INF, INF)
    assert extension.multiply(many, 0) == Singleton(0)
    assert extension.divide(many, -2) == Trapezoid(-INF, -INF, -1, -0.5)
    assert sets.cut(extension.divide(1, many), 1).tolist() == [[0, 0.5]]
    assert_allclose(
        extension.add(Scaled(ONE, 0.5), TWO)(Y), Scaled(Trapezoid(1, 2.5, 3.5, 5), 0.5)(Y), 0, 1e-12
    )
    assert_allclose(extension.add(HUMPS, 1)(Y), HUMPS(Y - 1), 0, 1e-12)
    assert sets.height(extension.add(ONE, Piecewise([(0, 0)]))) == 0


def test_a_set_with_gaps_added_to_itself_is_more_than_its_double():
    assert sets.support(extension.add(HUMPS, HUMPS)).tolist() == [[0, 4], [8, 12], [16, 20]]
    assert sets.support(extension.multiply(HUMPS, 2)).tolist() == [[0, 4], [16, 20]]


@pytest.mark.parametrize(("tnorm", "join"), [("min", min), ("product", math.prod)])
@pytest.mark.parametrize("function", [lambda *x: sum(x) % 5, lambda *x: max(x)], ids=["arrays", "numbers"])
@pytest.mark.parametrize("sizes", [(7,), (3, 4, 5), (2, 2**16 + 3)], ids=str)
def test_finite_images_follow_the_definition(tnorm, join, function, sizes):
    members, expected = [np.random.default_rng(size).random(size).tolist() for size in sizes], {}
    for pairs in itertools.product(*map(enumerate, members)):
        elements, degrees = zip(*pairs)
        value = function(*elements)
        expected[value] = max(expected.get(value, 0), join(degrees))
    assert list(extension.image(function, *members, tnorm=tnorm).items()) == sorted(expected.items())


def test_finite_images_of_labels_and_of_rounded_sums():
    assert extension.image(lambda s: s[::-1], {"ab": 0.5, "cd": 1}).to_dict() == {"ba": 0.5, "dc": 1}
    assert extension.image(lambda pair: pair[0], {(1, "a"): 0.5, (1, "b"): 1}).to_dict() == {1: 1}
    a, b = {0.1: 1, 0.3: 0.5}, {0.0: 1, 0.2: 1}
    for add in operator.add, lambda x, y: math.fsum([x, y]):
        assert extension.image(add, a, b).to_dict() == {0.1: 1, 0.3: 1, 0.5: 0.5}
        assert len(extension.image(add, a, b, decimals=None)) == 4
    assert extension.image(operator.truediv, 1e300, {0: 0, 2: 1}).to_dict() == {5e299: 1}
    assert extension.image(abs, {}).empty


def test_integers_do_not_overflow():
    assert extension.image(lambda x: 2**x, {2: 0.5, 70: 1}).to_dict() == {4: 0.5, 2**70: 1}
    assert extension.image(operator.mul, {10**10: 1}, 10**10).to_dict() == {10**20: 1}
    assert extension.image(lambda x: x**30 / 2, {10: 1}).to_dict() == {5e29: 1}
    assert extension.image(lambda x: x - 2, pd.Series([1], np.ones(1, np.uint8))).to_dict() == {-1: 1}


def test_a_function_that_would_mix_elements_gets_single_numbers():
    def share(x, y):
        return x / np.sum([x, y])

    assert extension.image(share, {1: 1, 3: 0.5}, {1: 1}).to_dict() == {0.5: 1, 0.75: 0.5}
    assert_allclose(sets.support(extension.image(share, TWO, TWO, tol=0.1)), [[0.25, 0.75]])


def test_the_tails_of_a_union_are_cut_off():
    either = sets.union(Gaussian(8, 1), Gaussian(12, 1))
    assert_allclose(extension.divide(100, either)(Y), either(100 / Y), 0, 1e-5)


def test_arithmetic_matches_scikit_fuzzy():
    skfuzzy = pytest.importorskip("skfuzzy")
    x = np.arange(49) / 16
    values, degrees = skfuzzy.fuzzy_mult(x, ONE(x), x, TWO(x))
    ours = extension.image(operator.mul, pd.Series(ONE(x), x), pd.Series(TWO(x), x))
    assert_array_equal(ours.index, values)
    assert_array_equal(ours, degrees)
    assert (extension.multiply(ONE, TWO)(values) >= degrees - 1e-5).all()


def test_product_spaces():
    a, b, c = np.array([0.2, 1]), np.array([0.5, 0, 1]), np.array([1, 0.7, 0.1, 0.3])
    joint = extension.product(a, b, c)
    assert_array_equal(joint, np.minimum(np.minimum.outer(a, b)[..., None], c))
    assert_array_equal(extension.product(a, b, tnorm="product"), np.outer(a, b))
    assert_array_equal(extension.project(joint, -2), b)
    assert_array_equal(pair := extension.project(joint, (2, 0)), extension.product(c, a))
    cylinders = extension.cylinder(pair, joint.shape, (2, 0)), extension.cylinder(b, joint.shape, 1)
    assert_array_equal(sets.intersection(*cylinders), joint)
    assert extension.project(joint, []) == 1


def test_product_spaces_keep_labels():
    frame = extension.product({"x": 0.5, "y": 1}, pd.Series([0.25, 1], ["p", "q"]))
    assert frame.loc["x", "q"] == 0.5
    assert extension.project(frame, 1).to_dict() == {"p": 0.25, "q": 1}
    assert extension.cylinder({"x": 0.5}, (2, 1), 1)["x"].tolist() == [0.5, 0.5]


MISTAKES = {
    "must not reach 0, but one of its cuts is .-1.5": lambda: extension.divide(ONE, WIDE),
    "must not reach 0, but one of its cuts is .0.0, 0.0": lambda: extension.divide(ONE, 0),
    "pole near .1.570796": lambda: extension.image(np.tan, ONE),
    "got -inf at .0.0": lambda: extension.image(np.log, ONE),
    "wherever the sets hold, got nan": lambda: extension.image(np.sqrt, {-1: 1}),
    "can be labels": lambda: extension.image(list, {"a": 1}),
    "must hold real numbers": lambda: extension.image(str, ONE),
    "fall off on both sides": lambda: extension.image(abs, Sigmoid(0, 1)),
    "only tnorm='min'": lambda: extension.image(operator.add, ONE, TWO, tnorm="product"),
    "must be a term": lambda: extension.add(ONE, [0, 1]),
    "each operand must be finite": lambda: extension.add(ONE, np.array(np.nan)),
    "must be a function": lambda: extension.image(ONE(0), ONE),
    "at least one": extension.add,
    "tol must be": lambda: extension.multiply(ONE, TWO, tol=0),
    "within 1e.100": lambda: extension.multiply(*[Triangle(1, 1e90, 1e99)] * 5),
    "the result must lie": lambda: extension.multiply(ONE, *[1e99] * 5),
    "on a grid": lambda: extension.product(ONE, TWO),
    "different axes": lambda: extension.project([[1]], [0, -2]),
    "shape .3,. of those axes": lambda: extension.cylinder([1, 1], (2, 3), 1),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_mistakes_are_named(message):
    with pytest.raises((ValueError, TypeError), match=message):
        MISTAKES[message]()


def test_limits():
    comb = Piecewise([(x, x % 2) for x in range(2001)])
    for call in (
        lambda: extension.image(max, *[np.ones(1000)] * 4),
        lambda: extension.image(max, *[ONE] * 101),
        lambda: extension.multiply(comb, comb),
        lambda: extension.product(*[np.ones(1000)] * 6),
    ):
        with pytest.raises(fastci.LimitError):
            call()
