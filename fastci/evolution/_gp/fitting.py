"""Fitting trees' constants by Levenberg and Marquardt's method, with derivatives from differences."""

import math
from typing import NamedTuple

from fastci._core.calls import call
from fastci._core.compiler import helper, kernel
from fastci._core.typing import Floats, Ints
from fastci.evolution._gp.machine import Machine, Scratch, prepare
from fastci.evolution._gp.nodes import FUNCTION, node_of, number_of
from fastci.evolution._gp.scoring import ABSOLUTE, Table, residual, run_chunk

LINE = 2  # The first columns of the Jacobian are those of the intercept and the slope.
ATTEMPTS, STEP = 6, 2.0**-26


class Equations(NamedTuple):
    """Scratch. The matrices have a row for each column of the Jacobian, and then one for the residuals."""

    places: Ints  # Of the constants in the tree.
    kept: Ints  # Their nodes before the step.
    columns: Floats  # For one chunk of cases.
    products: Floats
    factors: Floats
    score: Floats  # Of shape (1, 3).
    bounds: Ints  # Of a forest of one tree.


@helper(reorder=True)
def _dot(a: Floats, b: Floats, count: int) -> float:
    total = 0.0
    for i in range(count):
        total += a[i] * b[i]
    return total


@helper
def _linearise(
    tree: Ints, count: int, machine: Machine, table: Table, scratch: Scratch, own: Equations
) -> None:
    """Write the lower triangle of the products of the weighted columns."""
    error, intercept, slope = own.score[0, 0], own.score[0, 1], own.score[0, 2]
    columns, last = own.columns, LINE + count
    for first in range(0, len(table.targets), table.chunk):
        prepare(machine, tree, scratch, 0)
        f = scratch.outputs[: run_chunk(machine, scratch, 0, table, first, scratch.outputs)]
        y, w, roots, residuals = table.targets[first:], table.weights[first:], columns[0], columns[last]
        for i in range(len(f)):
            gap = residual(f[i], intercept, slope, y[i])
            # Reweighted like this, squares stand in for absolute errors.
            roots[i] = math.sqrt(w[i] / max(abs(gap), 1e-3 * error) if table.metric == ABSOLUTE else w[i])
            residuals[i], columns[1, i] = roots[i] * gap, roots[i] * (y[i] - gap - table.center)
        for k in range(count):
            number = number_of(own.kept[k])
            moved = number + STEP * max(abs(number), 0.01)
            tree[own.places[k]] = node_of(moved if math.isfinite(moved) else number)
            prepare(machine, tree, scratch, 0)
            tree[own.places[k]] = own.kept[k]
            column, factor = columns[LINE + k], slope / (moved - number)
            run_chunk(machine, scratch, 0, table, first, column)
            for i in range(len(f)):
                column[i] = roots[i] * factor * (column[i] - f[i])
        for j in range(last + 1):
            for k in range(j + 1):
                own.products[j, k] = (own.products[j, k] if first else 0.0) + _dot(
                    columns[j], columns[k], len(f)
                )


@helper
def _solve(products: Floats, first: int, last: int, damping: float, factors: Floats) -> None:
    """Leave the step in row `last` of `factors`, by Cholesky's method. A useless column gets no step."""
    for j in range(first, last + 1):
        for k in range(first, min(j + 1, last)):
            rest = products[j, k] * (1 + damping if j == k and j >= LINE else 1.0)
            for m in range(first, k):
                rest -= factors[j, m] * factors[k, m]
            if j == k:
                factors[j, j] = 1 / math.sqrt(rest) if rest > 1e-14 * products[j, j] else 0.0
            else:
                factors[j, k] = rest * factors[k, k] if factors[k, k] and math.isfinite(rest) else 0.0
    for j in range(last - 1, first - 1, -1):
        factors[last, j] *= factors[j, j]
        for k in range(first, j):
            factors[last, k] -= factors[j, k] * factors[last, j]


@kernel
def fit(
    start: int, stop: int, nodes: Ints, starts: Ints, rows: Ints, machine: Machine, table: Table, errors: int,
    steps: int, scratches: tuple[Scratch, Equations],
) -> None:  # fmt: skip
    """Change the constants of the trees `rows` in place, by steps that lower the error."""
    scratch, own = scratches
    for row in rows[start:stop]:
        tree, count, damping = nodes[starts[row] : starts[row + 1]], 0, 1e-3
        for place in range(len(tree)):
            if tree[place] < FUNCTION and count < len(own.places):
                own.places[count] = place
                count += 1
        if count == 0:
            continue
        own.bounds[1] = len(tree)
        call(errors, 0, 1, tree, own.bounds, machine, table, own.score, scratch)
        for _ in range(steps):
            error = own.score[0, 0]
            if not 0 < error < math.inf:
                break
            for k in range(count):
                own.kept[k] = tree[own.places[k]]
            _linearise(tree, count, machine, table, scratch, own)
            for _ in range(ATTEMPTS):
                _solve(own.products, 0 if table.scaled else LINE, LINE + count, damping, own.factors)
                for k in range(count):
                    number = number_of(own.kept[k]) + own.factors[LINE + count, LINE + k]
                    tree[own.places[k]] = node_of(number) if math.isfinite(number) else own.kept[k]
                call(errors, 0, 1, tree, own.bounds, machine, table, own.score, scratch)
                if own.score[0, 0] < error:
                    break
                damping *= 10
            else:
                for k in range(count):
                    tree[own.places[k]] = own.kept[k]
            if not own.score[0, 0] < error * (1 - 1e-9):
                break
            damping = max(damping / 10, 1e-12)
