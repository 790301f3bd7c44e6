"""Choosing the tables that a query needs, and their parts that agree with the evidence.

A variable is free unless it is observed or has one state. A likelihood vector is one more table, numbered
after the network's.
"""

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.typing import Floats, Ints

# How much of a network is needed.
POSTERIOR = 0  # What bears on the targets, or could make the evidence impossible.
TOTAL = 1  # What does not sum to 1.

_UNUSED, _USED, _TARGET = -1, -2, -3  # A free variable before it has its number.

_Tables = tuple[Ints, Ints, Ints, Ints, Floats]  # The arrays of a `Flat`.


@helper
def _is_free(variable: int, sizes: Ints, codes: Ints) -> bool:
    return (codes[variable] < 0) & (sizes[variable] > 1)


@helper(inline=False)
def _add_ancestors(net: _Tables, codes: Ints, listed: Ints, count: int, marks: Ints) -> int:
    """Extend `listed` by the free ancestors of its `count` variables, and return its new length."""
    sizes, firsts, axes, _, _ = net
    marks[:] = 0
    for done in range(count):
        marks[listed[done]] = 1
    done = 0
    while done < count:
        for axis in range(firsts[listed[done]], firsts[listed[done] + 1] - 1):
            parent = axes[axis]
            if _is_free(parent, sizes, codes) and not marks[parent]:
                marks[parent], listed[count], count = 1, parent, count + 1
        done += 1
    return count


@helper(inline=False)
def _root(roots: Ints, variable: int) -> int:
    while roots[variable] != variable:
        roots[variable] = roots[roots[variable]]
        variable = roots[variable]
    return variable


@helper(inline=False)
def _unite(net: _Tables, codes: Ints, table: int, roots: Ints) -> int:
    """Put a table's free variables into one part, and return its root; -1 if there are none."""
    sizes, firsts, axes, _, _ = net
    part = -1
    for axis in range(firsts[table], firsts[table + 1]):
        if _is_free(axes[axis], sizes, codes):
            root = _root(roots, axes[axis])
            roots[root] = part = root if part < 0 else part
    return part


@helper(inline=False)
def _has_zero(values: Floats, start: int, stop: int, step: int) -> bool:
    found = False
    while start < stop:
        found, start = found | (values[start] == 0), start + step
    return found


@helper
def _drop_unrelated(
    net: _Tables, directed: bool, codes: Ints, targets: Ints, hints: Ints, weights: Floats,
    listed: Ints, count: int, marks: Ints, roots: Ints, wanted: Ints,
) -> int:  # fmt: skip
    """Keep the tables that free variables link to a target, and those that could rule the evidence out."""
    sizes, _, _, starts, values = net
    for variable in range(len(sizes)):
        roots[variable], wanted[variable] = variable, 0
    marks[:] = 0
    for place in range(count):
        _unite(net, codes, listed[place], roots)
    for variable in targets:
        wanted[_root(roots, variable)], marks[variable] = 1, 1
    for hint in range(len(hints)):
        variable, start = hints[hint, 0], hints[hint, 1]
        marks[variable] = (
            _has_zero(weights, start, start + sizes[variable], 1) | wanted[_root(roots, variable)]
        )
        if not directed:
            wanted[_root(roots, variable)] |= marks[variable]
    if not directed:
        for table in range(count):
            part = _unite(net, codes, table, roots)
            if part >= 0 and not wanted[part]:
                wanted[part] = _has_zero(values, starts[table], starts[table + 1], 1)
    kept = 0
    for place in range(count):
        table = listed[place]
        if directed and codes[table] < 0:
            stays = marks[table] > 0
        else:
            part = _unite(net, codes, table, roots)
            stays = wanted[part] > 0 if part >= 0 else not directed
            if directed and not stays:  # What is possible whatever its parents are needs no ancestors.
                stays = _has_zero(values, starts[table] + codes[table], starts[table + 1], sizes[table])
        listed[kept], kept = table, kept + stays
    return _add_ancestors(net, codes, listed, kept, marks) if directed else kept


@helper
def _list_tables(
    net: _Tables, prunes: bool, codes: Ints, targets: Ints, hints: Ints, listed: Ints, marks: Ints
) -> int:
    """List the ancestors of the targets and the evidence; or all tables."""
    tables, count = len(net[1]) - 1, 0
    if not prunes:
        for table in range(tables):
            listed[table] = table
        return tables
    marks[:] = 0
    for variable in targets:
        marks[variable] = 1
    for hint in range(len(hints)):
        marks[hints[hint, 0]] = 1
    for variable in range(tables):
        listed[count], count = variable, count + (marks[variable] | (codes[variable] >= 0))
    return _add_ancestors(net, codes, listed, count, marks)


@helper
def _number_variables(
    numbers: Ints, order: Ints, targets: Ints, variables: Ints, ends: Ints
) -> tuple[int, int]:
    """Number those of `order`, the other used ones, and the targets. Return how many, and their stages."""
    count = stages = 0
    for variable in order:
        if numbers[variable] == _USED:
            numbers[variable], variables[count], ends[stages] = count, variable, count + 1
            count, stages = count + 1, stages + 1
    for variable in range(len(numbers)):
        if numbers[variable] == _USED:
            numbers[variable], variables[count], count = count, variable, count + 1
    ends[stages] = count
    for variable in targets:
        numbers[variable], variables[count], count = count, variable, count + 1
    ends[stages + 1] = count
    return count, stages + 1


@kernel(allocates=True)
def select_tables(
    sizes: Ints, firsts: Ints, axes: Ints, starts: Ints, values: Floats, directed: bool, need: int,
    cases: Ints, targets: Ints, chooses: bool, order: Ints, hints: Ints, weights: Floats,
) -> tuple[Ints, Ints, Ints, Ints, Ints, Ints]:  # fmt: skip
    """Return the four arrays of `Scopes`, each member's stride, and where each table starts.

    The graph's last nodes are the `targets`, which are free; they have a stage if the query `chooses` their
    states. A row of `hints` is a variable, and the start of its likelihoods in `weights`. A table that starts
    at `~place` lies in `weights`, whose first number is 1 and serves the variables that are in no table.
    """
    net, codes, n = (sizes, firsts, axes, starts, values), cases[0], len(sizes)
    scratch = np.empty(4 * n + len(firsts), np.int64)
    numbers, marks, roots, wanted = (
        scratch[:n],
        scratch[n : 2 * n],
        scratch[2 * n : 3 * n],
        scratch[3 * n : 4 * n],
    )
    listed = scratch[4 * n :]
    count = _list_tables(net, directed, codes, targets, hints, listed, marks)
    if need == POSTERIOR:
        count = _drop_unrelated(
            net, directed, codes, targets, hints, weights, listed, count, marks, roots, wanted
        )

    most, room = count + len(hints) + n, len(axes) + len(hints) + n
    own_firsts, own_starts = np.empty(most + 1, np.int64), np.empty(most, np.int64)
    members, strides = np.empty(room, np.int64), np.empty(room, np.int64)
    numbers[:], member = _UNUSED, 0
    for table in range(count):
        own_firsts[table], own_starts[table], stride = member, starts[listed[table]], 1
        for axis in range(firsts[listed[table] + 1] - 1, firsts[listed[table]] - 1, -1):
            variable = axes[axis]
            if _is_free(variable, sizes, codes):
                numbers[variable], members[member], strides[member], member = (
                    _USED,
                    variable,
                    stride,
                    member + 1,
                )
            else:
                own_starts[table] += stride * max(codes[variable], 0)
            stride *= sizes[variable]
    for variable in targets:
        numbers[variable] = _TARGET if numbers[variable] == _UNUSED else _USED
    for hint in range(len(hints)):
        variable, start = hints[hint, 0], hints[hint, 1]
        own_firsts[count], own_starts[count], count = member, ~(start + max(codes[variable], 0)), count + 1
        if _is_free(variable, sizes, codes):
            numbers[variable], members[member], strides[member], member = _USED, variable, 1, member + 1
    for variable in range(n if not directed else 0):
        counts = need != POSTERIOR and numbers[variable] == _UNUSED and _is_free(variable, sizes, codes)
        if counts or numbers[variable] == _TARGET:
            own_firsts[count], own_starts[count], count = member, ~0, count + 1
            numbers[variable], members[member], strides[member], member = _USED, variable, 0, member + 1
    own_firsts[count] = member

    for variable in targets:
        numbers[variable] = _TARGET
    own_sizes, ends = np.empty(n, np.int64), np.empty(len(order) + 2, np.int64)
    nodes, stages = _number_variables(numbers, order, targets, own_sizes, ends)
    for node in range(nodes):
        own_sizes[node] = sizes[own_sizes[node]]
    for place in range(member):
        members[place] = numbers[members[place]]
    return own_firsts[: count + 1], members, own_sizes[:nodes], ends[: stages + chooses], strides, own_starts
