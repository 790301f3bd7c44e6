import itertools
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from fastci import fuzzy
from fastci.fuzzy import Gaussian, Piecewise, System, Trapezoid, Triangle, Variable
from fastci.fuzzy._kernels.quadrature import KEPT_AREAS
from tests.fuzzy.reference import AGGREGATIONS, PATCHES, defuzzified, dials, midpoints, output_set, partition
from tests.fuzzy.test_terms import SETS

MAXIMA = [f"{which}_of_maxima" for which in ("mean", "smallest", "largest")]
MAXIMA += [f"{which}_magnitude_of_maxima" for which in ("smallest", "largest")]
STRAIGHT = [Triangle(-4, -2, 1), Trapezoid(-1, 0.5, 1.5, 4), Triangle(0, 3, 7), Triangle(2, 2.5, 3)]
SMOOTH = [Gaussian(-2, 0.8), fuzzy.Bell(0.5, 1, 2), Gaussian(3, 0.3), fuzzy.Sigmoid(4, 3)]
BOUNDS = (-3, 5)
NORM_PAIRS = [*zip(PATCHES, itertools.repeat("max")), *zip(itertools.repeat("min"), list(AGGREGATIONS)[1:])]
NORM_PAIRS += [("product", "sum"), ("einstein", "einstein")]


def some_heights(rows, terms, seed=0):
    rng = np.random.default_rng(seed)
    return rng.random((rows, terms)) * (rng.random((rows, terms)) < 0.7)


def sampled(terms, H, y, defuzzifier="centroid", level=1.0, **norms):
    return [[defuzzified(y, output_set(terms, heights, y, **norms), defuzzifier, level)] for heights in H]


def rational_centroid(corners, heights, bounds, implication, aggregation):
    """The output is straight between the places where any two of the lines in play meet."""
    implied = {"min": min, "product": lambda a, b: a * b}[implication]
    sets = [([Fraction(v) for v in four], Fraction(height)) for four, height in zip(corners, heights)]
    lines, knots = [], {*map(Fraction, bounds), *(v for four, _ in sets for v in four)}
    for (a, b, c, d), height in sets:
        scale = height if implication == "product" else 1
        lines += [
            (0, height),
            *((scale / (p - q), -q * scale / (p - q)) for p, q in [(b, a), (c, d)] if p != q),
        ]
    knots |= {(q - n) / (m - p) for (m, n), (p, q) in itertools.combinations(lines, 2) if m != p}

    def output(y):
        degrees = (
            implied(h, 1 if b <= y <= c else (y - a) / (b - a) if y < b else (d - y) / (d - c))
            for (a, b, c, d), h in sets
            if a < y < d
        )
        return {"max": max, "sum": sum}[aggregation]([0, *degrees])

    area = moment = 0
    for low, high in itertools.pairwise(sorted(k for k in knots if bounds[0] <= k <= bounds[1])):
        width, middle = high - low, (low + high) / 2
        mean, rise = output(middle), output(middle + width / 4) - output(middle - width / 4)
        area, moment = area + width * mean, moment + width * mean * middle + rise * width**2 / 6
    return float(moment / area) if area else np.nan


quarters = st.integers(-20, 28).map(lambda n: n / 4)
trapezoids = st.lists(quarters, min_size=4, max_size=4).map(sorted).filter(lambda four: four[0] < four[3])
heights = st.sampled_from([0.0, 1.0, 0.5, 1e-9, 1e-40]) | st.floats(1e-3, 1)


@pytest.mark.parametrize("aggregation", ["max", "sum"])
@pytest.mark.parametrize("implication", ["min", "product"])
@given(st.lists(st.tuples(trapezoids, heights), min_size=1, max_size=5))
def test_the_centroid_of_polygons_is_exact(implication, aggregation, cut_sets):
    corners, row = zip(*cut_sets)
    system = dials([Trapezoid(*c) for c in corners], BOUNDS, implication=implication, aggregation=aggregation)
    expected = rational_centroid(corners, row, BOUNDS, implication, aggregation)
    assert_allclose(system.evaluate([row])[0, 0], expected, rtol=0, atol=1e-11)


@given(st.lists(st.tuples(trapezoids, st.sampled_from([0.25, 0.5, 1])), min_size=1, max_size=5))
def test_the_maxima_of_polygons_are_exact_despite_ties(cut_sets):
    top, plateaus = max(height for _, height in cut_sets), []
    for start, end in sorted((a + h * (b - a), d - h * (d - c)) for (a, b, c, d), h in cut_sets if h == top):
        if plateaus and start <= plateaus[-1][1]:
            plateaus[-1][1] = max(plateaus[-1][1], end)
        else:
            plateaus.append([start, end])
    lengths = np.diff(plateaus)[:, 0]
    mean = np.average(np.mean(plateaus, axis=1), weights=lengths if lengths.any() else None)
    corners, row = zip(*cut_sets)
    for defuzzifier, expected in zip(MAXIMA, [mean, plateaus[0][0], plateaus[-1][1]]):
        system = dials([Trapezoid(*c) for c in corners], (-6, 8), defuzzifier=defuzzifier)
        assert system.evaluate([row]) == pytest.approx(expected, abs=1e-11)


@pytest.mark.parametrize(("offset", "scale"), [(1e6, 1), (0, 1e-30), (0, 1e30), (-1e3, 0.01)])
@pytest.mark.parametrize("implication", ["min", "product"])
def test_the_centroid_follows_the_unit_of_the_output(offset, scale, implication):
    corners, H = np.array([(-4, -2, -2, 1), (-1, -1, 1.5, 4), (0, 3, 3, 7)]), some_heights(20, 3)
    expected = dials([Trapezoid(*c) for c in corners], BOUNDS, implication=implication).evaluate(H)
    terms = [Trapezoid(*c) for c in offset + scale * corners]
    moved = dials(terms, offset + scale * np.array(BOUNDS), implication=implication).evaluate(H)
    assert_allclose((moved - offset) / scale, expected, atol=1e-8)


@pytest.mark.parametrize("count", [12, 60])
def test_many_sets_that_all_overlap(count):
    terms = [Triangle(peak - 9, peak, peak + 9 + peak / 2) for peak in np.linspace(-3, 5, count)]
    H = some_heights(3, count)
    assert_allclose(
        dials(terms, BOUNDS).evaluate(H), sampled(terms, H, midpoints(*BOUNDS, 50_000)), atol=1e-8
    )


@pytest.mark.parametrize("bounds", [(-10, 1e15), (-1e18, 1e18), (-1e100, 10)])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"implication": "product"},
        {"implication": "product", "aggregation": "sum"},
        {"defuzzifier": "bisector"},
    ],
)
def test_a_range_that_dwarfs_its_terms_changes_nothing(bounds, options):
    H = some_heights(9, 4) + 0.01
    wide, narrow = (dials(STRAIGHT, each, **options).evaluate(H / 2) for each in (bounds, (-4, 7)))
    assert_allclose(wide, narrow, atol=1e-12)


def test_a_shoulder_counts_up_to_the_end_of_the_range():
    system = dials([Triangle(-np.inf, 0, 3)], (-6, 1e18))
    assert system(1) == pytest.approx((6 * -3 + 1.5 * 1) / 7.5, abs=1e-12)


def test_a_set_of_very_many_points():
    y = np.linspace(*BOUNDS, 3001)
    terms, H = [Piecewise(np.c_[y, np.sin(y) ** 2]), Triangle(0, 1, 2)], some_heights(4, 2)
    assert_allclose(
        dials(terms, BOUNDS).evaluate(H), sampled(terms, H, midpoints(*BOUNDS, 300_000)), atol=1e-8
    )


@pytest.mark.parametrize("term", SETS, ids=repr)
def test_every_shape_is_within_a_millionth_of_the_range(term):
    terms, H = [term, Gaussian(7, 0.5)], np.r_[some_heights(5, 2), [[1, 0], [1e-4, 1e-3]]]
    expected = sampled(terms, H, midpoints(-2, 10, 240_000))
    assert_allclose(dials(terms, (-2, 10)).evaluate(H), expected, rtol=0, atol=12e-6)


@pytest.mark.parametrize("terms", [STRAIGHT, SMOOTH], ids=["straight", "smooth"])
@pytest.mark.parametrize(("implication", "aggregation"), NORM_PAIRS)
def test_every_norm_exactly_and_on_a_grid(terms, implication, aggregation):
    norms, H = {"implication": implication, "aggregation": aggregation}, some_heights(5, 4)
    if implication == "drastic":
        H[:, 1] = 1  # Otherwise little but points is left.
    system, jumps = dials(terms, BOUNDS, **norms), {"drastic", "nilpotent"} & {implication, aggregation}
    expected = sampled(terms, H, midpoints(*BOUNDS, 100_000), **norms)
    assert_allclose(system.evaluate(H), expected, rtol=0, atol=3e-4 if jumps else 8e-6)
    expected = sampled(terms, H, midpoints(*BOUNDS, 57), **norms)
    assert_allclose(system.replace(resolution=57).evaluate(H), expected, rtol=0, atol=1e-12)


def test_faint_rules_reach_far_into_the_tails():
    terms = [Gaussian(0, 0.1), Gaussian(1, 0.05)]
    H = [[1e-30, 0], [1e-100, 1e-101], [0, 1e-280], [1e-12, 1e-12]]
    expected = sampled(terms, H, midpoints(-0.5, 2.5, 1_000_000))
    assert_allclose(dials(terms, (-0.5, 2.5)).evaluate(H), expected, rtol=0, atol=3e-6)


@pytest.mark.parametrize("height", [1e-3, 1e-6, 1e-9])
def test_the_tips_that_lukasiewicz_leaves_of_faint_rules(height):
    system = dials([Triangle(1, 2, 3), Triangle(4, 6, 8)], (0, 10), implication="bounded_difference")
    assert system.evaluate([[height, height]]) == pytest.approx((2 + 2 * 6) / 3, abs=1e-13 / height)


@pytest.mark.parametrize("height", [0.015, 1e-3, 1e-4])
def test_a_faint_rules_tip_beside_a_peak_that_is_1_already(height):
    system = dials(
        [Triangle(0, 0, 1)] * 2, (0, 1), implication="bounded_difference", aggregation="bounded_sum"
    )
    area, moment = 1 / 2 + height**2 / 4, 1 / 6 + height**3 / 8
    assert system(1, height) == pytest.approx(moment / area, abs=1e-11)


def test_a_very_narrow_set_is_not_missed():
    system = dials([Gaussian(0.123, 1e-7), Gaussian(0.789, 3e-7)], (0, 1), implication="product")
    assert system.evaluate([[1, 0.5]]) == pytest.approx((0.123 + 1.5 * 0.789) / 2.5, abs=1e-6)


def test_the_notch_between_sets_cut_just_above_their_crossing_counts():
    terms = [Gaussian(-1, 1), Gaussian(1.7, 1.3)]
    H = np.repeat(np.linspace(0.5, 0.53, 16)[:, None], 2, axis=1)
    expected = sampled(terms, H, midpoints(*BOUNDS, 40_000))
    assert_allclose(dials(terms, BOUNDS).evaluate(H), expected, rtol=0, atol=8e-6)


@pytest.mark.parametrize("terms", [STRAIGHT, SMOOTH], ids=["straight", "smooth"])
@pytest.mark.parametrize("norms", [("min", "max"), ("product", "max"), ("min", "sum"), ("product", "sum")])
@pytest.mark.parametrize("defuzzifier", ["bisector", *MAXIMA])
def test_other_defuzzifiers_agree_with_a_fine_grid(terms, norms, defuzzifier):
    norms, H = dict(zip(["implication", "aggregation"], norms)), some_heights(6, 4, seed=1)
    expected = sampled(terms, H, np.linspace(*BOUNDS, 32_001), defuzzifier, 1 - 1e-14, **norms)
    answers = dials(terms, BOUNDS, defuzzifier=defuzzifier, **norms).evaluate(H)
    assert_allclose(answers, expected, rtol=0, atol=6e-4)


@pytest.mark.parametrize("sampling", ["midpoints", "endpoints"])
@pytest.mark.parametrize("defuzzifier", ["centroid", "bisector", *MAXIMA])
def test_defuzzifiers_on_a_grid(defuzzifier, sampling):
    y = midpoints(*BOUNDS, 101) if sampling == "midpoints" else np.linspace(*BOUNDS, 101)
    H = np.r_[some_heights(40, 4), [[0.3, 0, 0.3, 0], [0, 0, 0, 0]]]
    system = dials(STRAIGHT, BOUNDS, defuzzifier=defuzzifier, resolution=101, sampling=sampling)
    assert_allclose(system.evaluate(H), sampled(STRAIGHT, H, y, defuzzifier), rtol=0, atol=1e-12)


def test_the_trapezoid_rule():
    y, heights = np.linspace(*BOUNDS, 11), [0.7, 0.2, 0.5, 0.9]
    degrees = output_set(SMOOTH, heights, y)
    answer = dials(SMOOTH, BOUNDS, resolution=11, sampling="trapezoid").evaluate([heights])
    assert answer == pytest.approx(np.trapezoid(y * degrees) / np.trapezoid(degrees))


@pytest.mark.parametrize(
    ("defuzzifier", "heights", "expected"),
    [
        ("mean_of_maxima", [0.5, 0.5], (1 * -5 + 3 * 4.5) / 4),  # Plateaus count by their length,
        ("mean_of_maxima", [1, 1], (-5 + 3) / 2),  # and points alike.
        ("smallest_of_maxima", [0.5, 0.5], -5.5),
        ("largest_of_maxima", [0.5, 0.5], 6),
        ("smallest_magnitude_of_maxima", [0.5, 0.5], 3),
        ("largest_magnitude_of_maxima", [0.1, 0], -5.9),
        ("bisector", [0, 1], 9 - 18**0.5),
        ("bisector", [1, 0], -5),
    ],
)
def test_exact_values(defuzzifier, heights, expected):
    system = dials([Triangle(-6, -5, -4), Triangle(3, 3, 9)], (-10, 10), defuzzifier=defuzzifier)
    assert system.evaluate([heights]) == pytest.approx(expected, abs=1e-11)


@pytest.mark.parametrize("count", [KEPT_AREAS // 2, 3 * KEPT_AREAS])
def test_the_bisector_among_many_panels(count):
    y = np.linspace(*BOUNDS, count)
    terms, H = [Piecewise(np.c_[y, (y + 3) / 8 * np.sin(y) ** 2])], [[1.0], [0.4]]
    expected = sampled(terms, H, midpoints(*BOUNDS, 100_000), "bisector")
    assert_allclose(dials(terms, BOUNDS, defuzzifier="bisector").evaluate(H), expected, atol=1e-4)


def test_the_bisector_of_equal_parts_lies_midway():
    system = dials([Trapezoid(0, 0, 1, 1), Trapezoid(5, 5, 6, 6)], (0, 10), defuzzifier="bisector")
    assert system.evaluate([[0.3, 0.3]]) == pytest.approx(3, abs=1e-9)


def test_a_plateau_that_only_the_sum_has():
    options = {"implication": "product", "aggregation": "sum", "defuzzifier": "mean_of_maxima"}
    system = dials([Triangle(0, 1, 4), Triangle(1, 4, 9)], (0, 10), **options)
    assert system.evaluate([[0.7, 0.7]]) == pytest.approx(2.5, abs=1e-9)


@pytest.mark.parametrize("resolution", [None, 50])
@pytest.mark.parametrize(
    "terms", [STRAIGHT, SMOOTH, [Triangle(7, 8, 9)] * 4], ids=["straight", "smooth", "outside"]
)
@pytest.mark.parametrize("defuzzifier", ["centroid", "bisector", "mean_of_maxima", "largest_of_maxima"])
def test_an_empty_output_set_gives_the_default_in_that_row_alone(terms, defuzzifier, resolution):
    system = dials(terms, BOUNDS, defuzzifier=defuzzifier, resolution=resolution)
    system = system.replace(outputs={"y": Variable(BOUNDS, system.outputs["y"].terms, default=-7)})
    first, empty, missing = system.evaluate([[1, 0, 0, 0], [0, 0, 0, 0], [1, 0, np.nan, 0]])[:, 0]
    assert (first == -7) == (terms[0] == Triangle(7, 8, 9))
    assert empty == -7
    assert np.isnan(missing)


def test_example_20_1():
    x, z = Variable((0, 6), partition([0, 4, 6])), Variable((-3, 3), partition([-3, 0, 3]))
    table = [(0, 0, 2), (1, 0, 1), (1, 2, 1), (2, 2, 0)]
    system = System(
        {"x": x, "y": x}, {"z": z}, [f"if x is t{i} and y is t{j} then z is t{k}" for i, j, k in table]
    )
    assert_allclose(system.explain([[1, 1]]).rules, [[0.75, 0.25, 0, 0]])
    for defuzzifier, expected in zip(["centroid", *MAXIMA], [0.88043478, 2.625, 2.25, 3]):
        assert system.replace(defuzzifier=defuzzifier)(1, 1) == pytest.approx(expected, abs=1e-7)


def test_figure_20_5():
    about = Variable((-1, 5), {str(k): Triangle(k - 1, k, k + 1) for k in range(5)})
    system = System({"x": about}, {"y": about}, [f"if x is {k} then y is {k}" for k in range(5)])
    x = [0, 0.1, 0.25, 0.5, 0.75, 1, 2.3, 4]
    expected = [0, 0.13302752, 0.28947368, 0.5, 0.71052632, 1, 2.33471074, 4]
    assert_allclose(system.evaluate({"x": x})["y"], expected, atol=1e-7)
    peaks = Variable((-1, 5), {str(k): fuzzy.Constant(k) for k in range(5)})
    system = system.replace(outputs={"y": peaks}, defuzzifier="weighted_average")
    assert_allclose(system.evaluate({"x": x})["y"], x, atol=1e-14)
