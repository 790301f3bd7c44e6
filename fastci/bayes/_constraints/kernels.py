"""Tests of independence on data. One selection of cases serves all the targets of a conditioning set."""

import math
from typing import NamedTuple

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import at, put
from fastci._core.typing import Array, Floats, Ints
from fastci.bayes._learning.cells import Cases, Cells, select
from fastci.bayes._learning.crossing import cross

JOB, TARGET = range(2)  # The entries of `Scratch.cursor`.


class Jobs(NamedTuple):
    """Searches for separators. Each tests one subject against its targets, given subsets of its pool.

    A subset has the first `fixed` variables of the pool, and `size` of the others.
    """

    subjects: Ints
    fixed: Ints
    pool_starts: Ints
    pools: Ints
    target_starts: Ints
    targets: Ints
    size: int
    covered: Array  # If it has rows: a target has had the subsets of its row, and need not have them again.


class Rule(NamedTuple):
    """How to test."""

    pearson: bool
    log_alpha: float
    rows_per_dof: float  # With fewer, there is no test.
    rows: float  # All cases, of which a test with gaps has fewer.
    sizes: Floats  # The numbers of states, for the degrees of freedom.


class Scratch(NamedTuple):
    """One thread's place in the jobs, and its room."""

    cursor: Ints  # A target of -1 means that the job has not begun.
    picks: Ints  # Places in the pool.
    scope: Ints
    columns: Floats
    counts: Floats  # As long as `Cells.table`, as are `ratios`.
    ratios: Floats
    examples: Ints  # A case in each cell.
    last: Floats  # The latest test's statistic.


@helper(inline=False)
def log_survival(statistic: float, dof: float) -> float:
    """Return the logarithm of a chi-squared p-value. Those of strong dependences underflow, in SciPy too."""
    a, x = dof / 2, statistic / 2
    if a == 0 or x <= 0 or x < a - 40 * math.sqrt(a) or a == math.inf:
        return 0.0
    if a > 1e9 and x < a + 40 * math.sqrt(a):  # Wilson and Hilferty's form, as the others converge slowly.
        z = ((x / a) ** (1 / 3) - 1 + 1 / (9 * a)) * math.sqrt(9 * a)
        return math.log(math.erfc(min(z, 37.0) / math.sqrt(2)) / 2)
    front = a * math.log(x) - x - math.lgamma(a)
    if x < a + 1:
        total = term = 1 / a
        while term > 1e-17 * total:
            a += 1
            term *= x / a
            total += term
        return math.log1p(-total * math.exp(front))
    b = x + 1 - a
    c, d = math.inf, 1 / b
    fraction = d
    for i in range(1, 1_000_000):  # Lentz's method.
        b += 2
        c, d = b + i * (a - i) / c, 1 / (b + i * (a - i) * d)
        fraction *= c * d
        if abs(c * d - 1) < 1e-15:
            break
    return min(front + math.log(fraction), 0.0)


@helper
def _note(scratch: Scratch, place: int, count: float, row: float, rarity: float) -> None:
    """Keep an entry's count, and its ratio to the count expected. `rarity` is the total over its column's."""
    put(scratch.counts, place, count)
    put(scratch.ratios, place, count / row * rarity)


@helper(reorder=True)
def _statistic(scratch: Scratch, entries: int, pearson: bool) -> tuple[float, float]:
    """Return the statistic of the entries noted, to which those that are 0 add nothing, and their sum."""
    statistic = total = 0.0
    for place in range(entries):
        ratio = min(max(scratch.ratios[place], 1e-300), 1e300)
        statistic += scratch.counts[place] * (ratio - 1 if pearson else 2 * math.log(ratio))
        total += scratch.counts[place]
    return max(statistic, 0.0), total


@helper
def _note_dense(cells: Cells, groups: int, size: int, scratch: Scratch) -> int:
    """Note the entries of `cells.table` that are not 0, and return their number."""
    entries, table, columns = 0, cells.table, scratch.columns
    for group in range(groups):
        total, first, stop = 0.0, at(cells.starts, group), at(cells.starts, group + 1)
        for state in range(size):
            column = 0.0
            for cell in range(first, stop):
                column += at(table, cell * size + state)
            put(columns, state, column)
            total += column
        for state in range(size):
            put(columns, state, total / at(columns, state))
        for cell in range(first, stop):
            row = 0.0
            for state in range(size):
                row += at(table, cell * size + state)
            for state in range(size):
                count = at(table, cell * size + state)
                _note(scratch, entries, count, row, at(columns, state))
                entries += count > 0
    return entries


@helper
def _note_sparse(cases: Cases, scope: Ints, cells: Cells, scratch: Scratch) -> int:
    """Note the entries of the last two variables of `scope`, with no table of them laid out."""
    rows, starts = select(cases, scope, cells), cells.starts
    codes, examples, columns = cases.codes, scratch.examples, scratch.columns
    for case in range(len(cells.keys)):
        examples[cells.keys[case]] = case
    first, given, y = 0, len(scope) - 2, scope[len(scope) - 1]
    for state in range(cases.sizes[y]):
        columns[state] = 0
    while first < rows:
        stop, total, alike = first, 0.0, True
        while alike:
            for cell in range(starts[stop], starts[stop + 1]):
                columns[codes[y, examples[cell + 1]]] += cells.totals[cell]
                total += cells.totals[cell]
            stop += 1
            alike = stop < rows
            for i in range(given if alike else 0):
                one, other = examples[starts[first] + 1], examples[starts[stop] + 1]
                alike &= codes[scope[i], one] == codes[scope[i], other]
        for row in range(first, stop):
            in_row = 0.0
            for cell in range(starts[row], starts[row + 1]):
                in_row += cells.totals[cell]
            for cell in range(starts[row], starts[row + 1]):
                in_column = columns[codes[y, examples[cell + 1]]]
                _note(scratch, cell, cells.totals[cell], in_row, total / in_column)
        for cell in range(starts[first], starts[stop]):
            columns[codes[y, examples[cell + 1]]] = 0
        first = stop
    return starts[rows]


@helper
def _is_wanted(jobs: Jobs, y: int, scope: Ints, given: int) -> bool:
    repeated = len(jobs.covered) > 0
    for i in range(given):
        if scope[i] == y:
            return False
        repeated = repeated and jobs.covered[y, scope[i]]
    return not repeated


@helper
def _advance(picks: Ints, size: int, choices: int) -> bool:
    """Step to the next subset, if there is one. All those of the first few choices come first."""
    for i in range(size):
        if picks[i] + 1 < (picks[i + 1] if i + 1 < size else choices):
            picks[i] += 1
            return True
        picks[i] = i
    return False


@kernel
def separate(
    stop: int,
    budget: int,
    jobs: Jobs,
    rule: Rule,
    cases: Cases,
    log_p: Floats,
    found: Ints,
    cells: Cells,
    scratch: Scratch,
) -> bool:
    """Work from the cursor up to job `stop`, and return False for a pause, after about `budget` passes.

    Each target's `log_p` rises to the largest of its tests. These end with the first above alpha, whose
    variables, but for the fixed ones, are then its row of `found`.
    """
    cursor, picks, scope = scratch.cursor, scratch.picks, scratch.scope
    while cursor[JOB] < stop:
        job = cursor[JOB]
        pool, fixed = jobs.pools[jobs.pool_starts[job] : jobs.pool_starts[job + 1]], jobs.fixed[job]
        first, end, given = jobs.target_starts[job], jobs.target_starts[job + 1], fixed + jobs.size
        if cursor[TARGET] < 0:
            cursor[TARGET] = first
            for i in range(jobs.size):
                picks[i] = i
        going = given <= len(pool) and first < end
        while going:
            scope[given] = jobs.subjects[job]
            rows, groups, going = rule.sizes[scope[given]] - 1, -1, cursor[TARGET] > first
            for i in range(given):
                scope[i] = pool[i if i < fixed else fixed + picks[i - fixed]]
                rows *= rule.sizes[scope[i]] if rows else 1.0
            for target in range(cursor[TARGET], end):
                if log_p[target] > rule.log_alpha:
                    continue
                if budget <= 0:
                    cursor[TARGET] = target
                    return False
                y, going, budget = jobs.targets[target], True, budget - 1
                dof = rows * (rule.sizes[y] - 1) if rule.sizes[y] > 1 else 0.0
                if not _is_wanted(jobs, y, scope, given) or dof * rule.rows_per_dof > rule.rows:
                    continue
                if groups < 0:
                    groups, budget = select(cases, scope[: given + 1], cells), budget - given
                if cross(cases, y, cells):
                    entries = _note_dense(cells, groups, cases.sizes[y], scratch)
                else:
                    scope[given + 1], groups, budget = y, -1, budget - given
                    entries = _note_sparse(cases, scope[: given + 2], cells, scratch)
                scratch.last[0], total = _statistic(scratch, entries, rule.pearson)
                if dof * rule.rows_per_dof > total if total else given > 0:  # Gaps left too few cases.
                    continue
                log_p[target] = max(log_p[target], log_survival(scratch.last[0], dof))
                for i in range(jobs.size):
                    found[target, i] = scope[fixed + i]
            cursor[TARGET] = first
            going = going and _advance(picks, jobs.size, len(pool) - fixed)
        cursor[JOB], cursor[TARGET] = job + 1, -1
    return True
