"""Codes for real numbers and permutations."""

import itertools

import cloudpickle
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import chisquare

import fastci
from fastci._core.fingerprints import fingerprint
from fastci.evolution import Integer, Real, codes, minimize
from fastci.evolution.codes import BinaryCode
from tests.evolution.runs import assert_same_run


def text(bits):
    return "".join(map(str, bits))


def test_the_books_number():
    plain, gray = (BinaryCode([(-1, 2)], precision=1e-6, gray=gray) for gray in (False, True))
    assert plain.n_bits == (22,)
    assert text(plain.encode([0.637197])) == "1000101110110101000110"
    assert text(gray.encode([0.637197])) == "1100111001101111100101"
    assert gray.decode(gray.encode([0.637197])) == pytest.approx([0.637196454333], abs=1e-10)
    assert int(text(BinaryCode([(-1, 2)], 22, rounding="nearest").encode([0.637197])), 2) == 2288967


def test_the_gray_code_of_four_bits_has_no_cliff():
    table = "0000 0001 0011 0010 0110 0111 0101 0100 1100 1101 1111 1110 1010 1011 1001 1000".split()  # noqa: SIM905
    plain, gray = (
        BinaryCode([(0, 15)], 4, gray=gray).encode(np.arange(16)[:, None]) for gray in (False, True)
    )
    assert [*map(text, gray)] == [f"{code:04b}" for code in codes.to_gray(range(16))] == table
    assert (codes.hamming(plain[7], plain[8]), set(codes.hamming(gray[1:], gray[:-1]))) == (4, {1})


@given(st.lists(st.integers(0, 2**64 - 1), min_size=1))
def test_gray_codes_come_back(numbers):
    assert codes.from_gray(codes.to_gray(np.array(numbers, np.uint64))).tolist() == numbers


@pytest.mark.parametrize("rounding", ["floor", "nearest"])
@pytest.mark.parametrize("gray", [False, True])
def test_the_error_stays_within_the_precision_and_strings_come_back(rounding, gray):
    domain, precision = Real([0, -3, 5, 1e6], [1, 9, 5, 1e6 + 1]), np.array([1 / 8, 1e-9, 1, 1e-3])
    code, rng = (
        BinaryCode(domain, precision=precision, gray=gray, rounding=rounding),
        np.random.default_rng(0),
    )
    X = np.vstack([domain.low, domain.high, rng.uniform(domain.low, domain.high, (3000, 4))])
    bits = code.encode(X)
    assert code.n_bits[0] == (4 if rounding == "floor" else 3)  # 8 steps need 9 numbers.
    assert (abs(code.decode(bits) - X) <= precision).all()
    assert_array_equal(code.decode(bits[:2]), X[:2])
    assert_array_equal(code.encode(code.decode(bits)), bits)


def test_a_wrapped_objective_searches_the_bits():
    def f(x, center):
        return ((x - center) ** 2).sum()

    code, options = BinaryCode(Real(-1, 1, 2), 12, gray=True), {"args": (0.3,), "generations": 30, "seed": 0}
    compiled = cloudpickle.loads(cloudpickle.dumps(code.wrap(fastci.jit(f))))
    result = minimize(compiled, code.space, **options)
    assert_allclose(code.decode(result.x), 0.3, atol=1e-3)
    assert_same_run(result, minimize(code.wrap(f), code.space, vectorized=False, **options))
    with pytest.raises(ValueError, match="as many as the code's space has"):
        compiled(np.ones(3, np.uint8), 0.3)


def test_the_books_ordinal_tours():
    tours = codes.decode_ordinal(np.array([[5, 3, 3, 2, 2, 1], [1, 3, 3, 2, 2, 1]]) - 1)
    assert_array_equal(tours + 1, [[5, 3, 4, 2, 6, 1], [1, 4, 5, 3, 6, 2]])


@pytest.mark.parametrize("size", [1, 2, 7, 8, 9, 100])
def test_the_ordinal_code_takes_cities_from_a_list(size):
    places = np.random.default_rng(size).integers(0, np.arange(size, 0, -1), (20, size))
    for row, tour in zip(places, tours := codes.decode_ordinal(places)):
        left = list(range(size))
        assert tour.tolist() == [left.pop(place) for place in row]
    assert_array_equal(codes.encode_ordinal(tours), places)


def test_sorted_bit_groups_keep_equal_ones_in_order():
    bits = [int(bit) for bit in "010101111000110001101100"]
    assert codes.decode_keys(bits, n_bits=3).tolist() == [3, 5, 0, 7, 1, 6, 4, 2]


def test_all_orders_are_equally_likely():
    orders, counts = np.unique(codes.shuffled(4, 24_000, seed=0), axis=0, return_counts=True)
    assert_array_equal(orders, list(itertools.permutations(range(4))))
    assert chisquare(counts).pvalue > 0.001


@pytest.mark.parametrize(
    ("run", "error", "message"),
    [
        (lambda: BinaryCode([(0, 1)]), TypeError, "either n_bits or precision"),
        (lambda: BinaryCode(Integer(0, 1, 2), 3), TypeError, "domain must be a Real"),
        (lambda: BinaryCode([(0, 1)], 53), ValueError, "from 1 to 52"),
        (lambda: BinaryCode([(0, 1)], [2, 2]), ValueError, "bits must be a number or 1"),
        (lambda: BinaryCode([(0, 1)], precision=1e-20), ValueError, "within reach of 52 bits"),
        (lambda: BinaryCode([(0, 1)], 2).encode([2]), ValueError, "x must hold numbers within"),
        (lambda: BinaryCode([(0, 1)], 2).decode([1, 0, 1]), ValueError, "bits must have the space's 2"),
        (lambda: codes.to_gray([-1]), ValueError, "integers from 0"),
        (lambda: codes.hamming([0], [0, 1]), ValueError, "the same genes"),
        (lambda: codes.decode_ordinal([0, 1]), ValueError, "places must hold whole numbers within"),
        (lambda: codes.encode_ordinal([0, 0]), ValueError, "tour must hold each number"),
        (lambda: codes.decode_keys([0, 1, 0], n_bits=2), ValueError, "a multiple of 2 bits"),
    ],
)
def test_bad_input_is_refused(run, error, message):
    with pytest.raises(error, match=message):
        run()


@pytest.mark.parametrize("compiled", [fastci.jit, lambda f: f], ids=["compiled", "plain"])
def test_checkpoints_tell_wrapped_objectives_apart(compiled):
    def first(x):
        return x[0]

    def last(x):
        return x[-1]

    def name(f, **options):
        return fingerprint(BinaryCode(Real(0, 1, 2), 4, **options).wrap(compiled(f)))

    assert name(first) == name(first)
    assert len({name(first), name(last), name(first, gray=True)}) == 3


def test_bounds_near_the_largest_float_are_encoded():
    code = BinaryCode([(1e308, 1.7e308), (1e300, 1e300)], [2, 52])
    assert code.encode([1.7e308, 1e300]).tolist() == [1, 1] + [0] * 52
