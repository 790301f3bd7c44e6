import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fastci._core.compiler import kernel
from fastci._core.lanes import store
from fastci._core.matmul import CLASHING_BYTES, PANEL_USES, TERMS, matrix, multiply, row_products, transpose

DTYPES = pytest.mark.parametrize("dtype", [np.float32, np.float64])


@kernel
def product(a, a_transposed, b, addend, out, width):
    stride, step = (1, a.shape[1]) if a_transposed else (a.shape[1], 1)
    start = matrix(addend, 0, addend.shape[1] if len(addend) > 1 else 0)
    left, right = matrix(a, 0, stride), matrix(b, 0, b.shape[1])
    multiply(len(out) - 1, width, len(b), left, step, right, start, matrix(out, 0, out.shape[1]))


@kernel
def transposed_and_products(a, vector, out, products):
    rows = matrix(a, 0, a.shape[1])
    transpose(a.shape[0], a.shape[1], rows, matrix(out, 0, out.shape[1]))
    store(products, 0, row_products(rows, matrix(vector, 0, 0), a.shape[1]))


def whole_numbers(shape, dtype, seed=0):
    """Their sums are exact in any order."""
    return np.random.default_rng(seed).integers(-9, 10, shape).astype(dtype)


@DTYPES
@given(
    rows=st.integers(1, 20),
    lines=st.integers(1, 11),
    terms=st.sampled_from([1, 2, 7, TERMS, 2 * TERMS + 1]),
    a_transposed=st.booleans(),
    one_addend=st.booleans(),
)
def test_products_are_numpys_and_stay_inside_out(dtype, rows, lines, terms, a_transposed, one_addend):
    width = lines * 64 // np.dtype(dtype).itemsize
    a, b = whole_numbers((rows, terms), dtype), whole_numbers((terms, width + 1), dtype, 1)
    addend, out = (
        whole_numbers((1 if one_addend else rows, width), dtype, 2),
        np.full((rows + 1, width + 3), 7, dtype),
    )
    expected = out.copy()
    expected[:rows, :width] = addend + a @ b[:, :width]
    product(a.T.copy() if a_transposed else a, a_transposed, b, addend, out, width)
    assert_array_equal(out, expected)


@DTYPES
@pytest.mark.parametrize("rows", [PANEL_USES - 1, PANEL_USES, PANEL_USES + 3])
def test_a_factor_whose_rows_clash_in_the_cache_gives_the_same_bits(dtype, rows):
    rng, item, terms = np.random.default_rng(0), np.dtype(dtype).itemsize, 2 * TERMS + 5
    a, b = rng.random((rows, terms), dtype), rng.random((terms, CLASHING_BYTES // item), dtype)
    width = 11 * 64 // item
    addend, (out, apart) = b[:1].copy(), np.zeros((2, rows + 1, width), dtype)
    product(a, False, b, addend, out, width)
    product(a, False, b[:, :width].copy(), addend, apart, width)
    assert_array_equal(out, apart)
    assert_allclose(out[:rows], (addend + a @ b)[:, :width], 1e-5)


@DTYPES
@pytest.mark.parametrize("lines", [(1, 1), (2, 3)])
def test_transposes_and_row_products_are_numpys(dtype, lines):
    line = 64 // np.dtype(dtype).itemsize
    a, vector = whole_numbers(np.multiply(lines, line), dtype), whole_numbers(lines[1] * line, dtype, 1)
    out, products = np.empty(a.shape[::-1], dtype), np.empty(line, dtype)
    transposed_and_products(a, vector, out, products)
    assert_array_equal(out, a.T)
    assert_array_equal(products, a[:line] @ vector)
