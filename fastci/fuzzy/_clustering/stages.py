"""The stages of work on a tile. Passes call them by address, so each compiles once, and only if it is used.

`frame` is the origin, with the scale as one more entry. Centers are given in that frame.
"""

from numba.core.types import Array, float64, intp

from fastci._core.compiler import kernel
from fastci._core.lanes import at, lane_count, load, log_normal, maximum, put, store, zeros
from fastci._core.matmul import matrix, transpose
from fastci._core.typing import Floats
from fastci.fuzzy._clustering.tiles import (
    CLUSTER,
    DEGREE,
    FIRST,
    GRAIN,
    LINE,
    PULL,
    TINY,
    WEIGHT,
    WIDE,
    add,
    add_products,
    constant,
    features_at,
    filled,
    subtract_center,
    wide,
)

_FLAT, _TABLE = float64[::1], float64[:, ::1]
READER = (_FLAT, intp, Array(float64, 2, "C", readonly=True), intp, intp, _FLAT)
# The scratch, the tile's width, the centers, and numbers to use or add to.
STAGE = _FLAT, intp, _TABLE, _FLAT


@kernel
def read(work: Floats, clusters: int, X: Floats, start: int, count: int, frame: Floats) -> None:
    """Bring `count` rows into the tile and the frame."""
    features, first, scale = X.shape[1], features_at(clusters), at(frame, X.shape[1])
    rows, columns, width = count // 8 * 8, features // 8 * 8, filled(count)
    if rows and columns:
        transpose(rows, columns, matrix(X, start * features, features), matrix(work, first, LINE))
    for k in range(features):
        line, origin = first + k * LINE, at(frame, k)
        for j in range(rows if k < columns else 0, count):
            put(work, line + j, at(X, (start + j) * features + k))
        for j in range(line + count, line + width):
            put(work, j, origin)
        for j in range(line, line + width, WIDE):
            store(work, j, (wide(work, j) - origin) * scale)


@kernel
def euclidean(work: Floats, width: int, centers: Floats, unused: Floats) -> None:
    clusters, features = centers.shape
    first, n = features_at(clusters), lane_count(work, 4)
    for j in range(0, width, GRAIN):
        for i in range(0, clusters, 2):
            other = min(i + 1, clusters - 1)
            one = two = zeros(work, n)
            for k in range(features):
                x = load(work, first + k * LINE + j, n)
                a, b = x - at(centers, i * features + k), x - at(centers, other * features + k)
                one, two = one + a * a, two + b * b
            store(work, FIRST + i * CLUSTER + j, one)
            store(work, FIRST + other * CLUSTER + j, two)


@kernel
def mahalanobis(work: Floats, width: int, centers: Floats, shapes: Floats) -> None:
    """Find b + |A (x - center)|². `shapes` has each cluster's lower triangular A, and then each one's b."""
    clusters, features = centers.shape
    n = lane_count(work, 4)
    for i in range(clusters):
        first = subtract_center(work, width, centers, i)
        for j in range(0, width, GRAIN):
            total = zeros(work, n)
            for row in range(0, features, 2):
                last = min(row + 1, features - 1)
                upper, lower = (i * features + row) * features, (i * features + last) * features
                one = two = zeros(work, n)
                for k in range(last + 1):
                    x = load(work, first + k * LINE + j, n)
                    one, two = one + x * at(shapes, upper + k), two + x * at(shapes, lower + k)
                total += one * one
                if last > row:
                    total += two * two
            store(work, FIRST + i * CLUSTER + j, total + at(shapes, clusters * features * features + i))


@kernel
def add_pulls(work: Floats, width: int, centers: Floats, sums: Floats) -> None:
    """Add up each cluster's pulls, and then their products with each feature."""
    clusters, features = centers.shape
    for i in range(clusters):
        line, total = FIRST + i * CLUSTER + PULL, zeros(work, GRAIN)
        for j in range(line, line + width, GRAIN):
            total += load(work, j, GRAIN)
        add(sums, i, total)
    for i in range(0, clusters, 2):
        line, pair, place = FIRST + i * CLUSTER + PULL, i + 1 < clusters, clusters + i * features
        add_products(work, width, line, CLUSTER * pair, pair, features_at(clusters), features, sums, place)


@kernel
def add_scatter(work: Floats, width: int, centers: Floats, sums: Floats) -> None:
    """Add up each cluster's pulls times (x - center) (x - center)'."""
    clusters, features = centers.shape
    for i in range(clusters):
        plain = subtract_center(work, width, centers, i)
        pulled, pulls = plain + features * LINE, FIRST + i * CLUSTER + PULL
        for k in range(0, features * LINE, LINE):
            for j in range(0, width, WIDE):
                store(work, pulled + k + j, wide(work, plain + k + j) * wide(work, pulls + j))
        for k in range(0, features, 2):
            place = (i * features + k) * features
            add_products(work, width, pulled + k * LINE, LINE, k + 1 < features, plain, features, sums, place)


@kernel
def add_sizes(work: Floats, width: int, centers: Floats, sums: Floats) -> None:
    """Add up, for each cluster, its memberships, their squares, and its pulls times the squared distances."""
    for i in range(len(centers)):
        line = FIRST + i * CLUSTER
        size = squares = spread = constant(0.0)
        for j in range(0, width, WIDE):
            degree = wide(work, line + DEGREE + j)
            share = degree * wide(work, WEIGHT + j)
            size, squares = size + share, squares + share * degree
            spread += wide(work, line + PULL + j) * wide(work, line + j)
        add(sums, 3 * i, size)
        add(sums, 3 * i + 1, squares)
        add(sums, 3 * i + 2, spread)


@kernel
def add_entropy(work: Floats, width: int, centers: Floats, sums: Floats) -> None:
    total = constant(0.0)
    for line in range(FIRST + DEGREE, features_at(len(centers)), CLUSTER):
        for j in range(0, width, WIDE):
            degree = wide(work, line + j)
            total -= wide(work, WEIGHT + j) * degree * log_normal(maximum(degree, TINY))
    add(sums, 0, total)
