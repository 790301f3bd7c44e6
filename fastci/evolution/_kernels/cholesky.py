"""Square matrices for CMA-ES, of which only the upper triangle is used.

A matrix lies at an offset in a table whose rows are `width` long: `size`, padded to whole `LANES`.
"""

import math

import numpy as np

from fastci._core.compiler import helper
from fastci._core.lanes import at, iota, load, put, store, where
from fastci._core.matmul import matrix, multiply
from fastci._core.typing import Floats
from fastci.evolution._kernels.genes import LANES, WIDE

LEAST_PIVOT = 1e-15  # Of a matrix with 1 on its diagonal. Below this, rounding decides its sign.


@helper
def times_upper(table: Floats, size: int, width: int, rows: int, left: int, upper: int, out: int) -> None:
    """Set the `rows` rows at `out` to those at `left` times the triangle at `upper`."""
    zeros = matrix(table, 0, 0)  # The table's first row.
    for j in range(0, width, WIDE):
        a, b = matrix(table, left, width), matrix(table, upper + j, width)
        multiply(
            rows, min(WIDE, width - j), min(j + WIDE, size), a, 1, b, zeros, matrix(table, out + j, width)
        )


@helper
def add_products(table: Floats, size: int, width: int, rows: int, left: int, right: int, out: int) -> None:
    """Add to the triangle at `out` the outer products of the `rows` rows at `left` with those at `right`."""
    for j in range(0, width, WIDE):
        a, b, sums = matrix(table, left, 1), matrix(table, right + j, width), matrix(table, out + j, width)
        multiply(min(j + WIDE, size), min(WIDE, width - j), rows, a, width, b, sums, sums)


@helper(fuse=True)
def factorise(table: Floats, size: int, width: int, source: int, root: int, scratch: int) -> bool:
    """Write the upper triangle U with U'U = `source`, and return whether that was positive definite.

    Rows are done `LANES` at a time. `scratch` has as many rows.
    """
    for top in range(0, size, LANES):
        rows, corner = min(LANES, size - top), top * width + top
        given = source
        if top:
            for i in range(top):
                store(table, scratch + i * LANES, -load(table, root + i * width + top, LANES))
            a, b = matrix(table, scratch, 1), matrix(table, root + top, width)
            before, after = matrix(table, source + corner, width), matrix(table, root + corner, width)
            multiply(rows, width - top, top, a, LANES, b, before, after)
            given = root
        for i in range(rows):
            inverse = 0.0
            for j in range(0, width - top, LANES):
                x = load(table, given + corner + i * width + j, LANES)
                for above in range(root + corner, root + corner + i * width, width):
                    x -= load(table, above + j, LANES) * at(table, above + i)
                if j == 0:
                    if not x[i] > LEAST_PIVOT:
                        return False
                    inverse = 1 / math.sqrt(x[i])
                    x = where(iota(np.int64, LANES) >= i, x, 0.0)
                store(table, root + corner + i * width + j, x * inverse)
    return True


@helper(fuse=True)
def solve(table: Floats, size: int, width: int, upper: int, row: int) -> None:
    """Replace the row y at `row` by the z with z U = y."""
    for i in range(size):
        z = at(table, row + i) / at(table, upper + i * width + i)
        for j in range(i & -LANES, width, LANES):
            store(table, row + j, load(table, row + j, LANES) - load(table, upper + i * width + j, LANES) * z)
        put(table, row + i, z)
