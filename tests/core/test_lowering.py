"""fastci's shortcuts through Numba's compiler give the answers of Python and of plain `njit`."""

import numba
import numpy as np
import pytest

from fastci._core import lanes
from fastci._core.compiler import kernel


def read(table, i, j):
    return table[i, j] + table[j][i] + table[-1, 0] + len(table) + len(table[0])


def write(table, i, j, value):
    table[i, j] = value
    table[-1, -1] += 1
    table[0][j] = abs(i)


@pytest.mark.parametrize(
    ("dtype", "order", "index"),
    [
        (np.float32, "C", np.int64),
        (np.uint8, "C", np.int8),
        (np.int16, "C", np.uint8),
        (np.float64, "F", np.int64),
    ],
)
def test_subscripts(dtype, order, index):
    reading, writing = kernel(read), kernel(write)
    for i, j in [(0, 0), (2, 1), (-1, 2), (1, -3)] if np.iinfo(index).min else [(2, 1), (200, 130)]:
        table = np.asarray(np.random.default_rng(0).integers(20, size=(201, 203)), dtype, order)
        assert reading(table, index(i), index(j)) == read(table.astype(float), i, j)
        expected = table.copy()
        writing(table, index(i), index(j), 7.75)
        write(expected, i, j, 7.75)
        np.testing.assert_array_equal(table, expected)


def walk(start, stop, step):
    total, last = 0, -99
    for i in range(start, stop):
        last = i
        for j in range(i):
            total += i * j
    shared = range(start, stop)
    for i in shared:
        for j in shared:
            total += i - 2 * j
    either = range(start, stop) if step == 1 else range(start, stop, step)
    for i in either:
        total += 1000 * i
    for i in range(stop, start, -step):
        total += 7 * i
    return total, last


def test_ranges():
    compiled = kernel(walk)
    for bounds in [(0, 0), (0, 1), (5, 2), (-4, 6), (-9, -3)]:
        for step in (1, 3, -2):
            assert compiled(*bounds, step) == walk(*bounds, step)


def carry(values):
    """Each variable is assigned in one place, and read in another block or in a later round."""
    total = 0
    for i in range(len(values)):
        if values[i] % 2:
            odd = values[i]
        tenfold = values[i] * 10
        if values[i] > 3:
            total += odd + tenfold
    while True:
        twice = 2 * total
        if twice > 1000:
            break
        total += 100
    return twice


def test_variables_that_are_assigned_once():
    values = np.array([3, 4, 7, 8, 1])
    assert kernel(carry)(values) == carry(values)


def compute(a, b):
    c = a
    c += b
    return (
        a + b,
        a - b,
        a * 3,
        a / b,
        a // b,
        a % b,
        a**2,
        b**-1.0,
        a < b,
        a == b,
        c,
        min(a, b),
        max(a, b),
        max(b, 1),
        int(b),
    )


@pytest.mark.parametrize(
    "operands",
    [
        (-7, 2),
        (np.uint8(200), np.uint8(100)),
        (np.float32(0.1), 3),
        (np.uint64(5), -2),
        (2.5, 0.0),
        (np.nan, -2.5),
        (np.int8(3), np.uint16(2)),
    ],
)
def test_operators_keep_their_types_and_values(operands):
    ours, plain = kernel(compute), numba.njit(compute, error_model="numpy")
    np.testing.assert_equal(ours(*operands), plain(*operands))
    assert ours.nopython_signatures == plain.nopython_signatures


def test_a_closure_inside_a_kernel():
    @kernel
    def scaled(x, factor):
        def scale(value):
            return value * factor

        return scale(x) + scale(1)

    assert scaled(3, 5) == 20


def test_a_generator_keeps_its_variables_between_yields():
    @kernel
    def multiples(factor):
        twice = 2 * factor
        for i in range(3):
            yield i * twice

    assert list(multiples(5)) == [0, 10, 20]


def test_a_remembered_operation_serves_lanes_of_each_width():
    @kernel
    def doubled(values):
        narrow, wide = lanes.load(values, 0, 2), lanes.load(values, 0, 4)
        narrow += narrow
        return lanes.sum_lanes(narrow), lanes.sum_lanes(wide + wide)

    assert doubled(np.arange(4.0)) == (2, 12)
