"""Sets of statements "x is independent of y given z", and the axioms that derive more of them.

A set that obeys the semi-graphoid axioms is fixed by its statements about two single variables (Matúš,
1992). So it is held as `holds[a, b, given]`, with a bit in `given` for each variable, of which a and b are 0.
"""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from fastci._core.checks import as_bool, as_choice
from fastci._core.errors import LimitError
from fastci._core.typing import Array
from fastci.bayes._graphs import Node, Nodes, as_new_nodes, as_triple, in_order

Statement: TypeAlias = tuple[tuple[Node, ...], tuple[Node, ...], tuple[Node, ...]]
Axioms: TypeAlias = Literal["semigraphoid", "graphoid"]

MAX_VARIABLES, MAX_VARIABLES_IN_SETS = 12, 10


def closure(
    statements: Iterable[Any], axioms: Axioms = "semigraphoid", *, sets: bool = False
) -> list[Statement]:
    """Return the statements that the axioms derive from the given ones.

    Parameters
    ----------
    statements : list
        Each is `(x, y, given)` or `(x, y)`, and each part is a variable or a list of them. They may name at
        most 12 variables, or 10 with `sets`.
    axioms : {"semigraphoid", "graphoid"}
        Symmetry, decomposition, weak union and contraction hold in every distribution. "graphoid" adds
        intersection, which holds in strictly positive ones, and for separation in graphs.
    sets : bool
        Whether to list the statements about sets too, or only those in which x and y are single variables,
        from which the others follow.

    Returns
    -------
    list of (x, y, given)
        Each part is a sorted tuple. Of a statement and its mirror image, that with the lesser x is listed.

    Examples
    --------
    >>> from fastci.bayes import independence
    >>> independence.closure([("a", ["b", "c"])])
    [(('a',), ('b',), ()), (('a',), ('b',), ('c',)), (('a',), ('c',), ()), (('a',), ('c',), ('b',))]
    """
    known = _as_statements(statements)
    nodes = listable({node for statement in known for part in statement for node in part}, sets)
    return listed(_close(known, nodes, axioms), nodes, sets)


def follows(
    statements: Iterable[Any], x: Nodes, y: Nodes, given: Nodes = (), *, axioms: Axioms = "semigraphoid"
) -> bool:
    """Return whether the axioms derive from `statements` that `x` is independent of `y` given `given`.

    The arguments are those of `closure`. The axioms are not complete: a statement that does not follow may
    still hold in every distribution that has the others.
    """
    *known, asked = *_as_statements(statements), *_as_statements([(x, y, given)])
    nodes = listable({node for statement in (*known, asked) for part in statement for node in part})
    holds = _close(known, nodes, axioms)
    return all(holds[step] for step in _steps(asked, nodes))


def listable(variables: Iterable[Node], sets: bool = False) -> tuple[Node, ...]:
    """Return the variables sorted, if they are few enough for all their statements to be listed."""
    limit = MAX_VARIABLES_IN_SETS if as_bool(sets, "sets") else MAX_VARIABLES
    if len(nodes := in_order(variables)) > limit:
        raise LimitError(
            f"the statements about {len(nodes)} variables are too many, as the limit is {limit} variables; "
            "take fewer variables, or test single statements"
        )
    return nodes


def no_statements(count: int) -> Array:
    """Return `holds` for the empty set."""
    return np.zeros((count, count, 1 << count), bool)


def subsets(nodes: Sequence[Node]) -> list[tuple[Node, ...]]:
    """Return each subset at the place that has its bits."""
    found: list[tuple[Node, ...]] = [()]
    for node in nodes:
        found += [(*subset, node) for subset in found]
    return found


def listed(holds: Array, nodes: Sequence[Node], sets: bool) -> list[Statement]:
    """Return the statements of `holds` by name."""
    if sets:
        x, y, given = _about_sets(holds)
    else:
        a, b, given = np.nonzero(holds & ~np.tri(len(nodes), dtype=bool)[..., None])
        x, y = 1 << a, 1 << b
    named = subsets(nodes)
    return [(named[i], named[j], named[k]) for i, j, k in zip(x.tolist(), y.tolist(), given.tolist())]


def _about_sets(holds: Array) -> Array:
    """Return the bits of the three sets of each statement, which holds if all of its `_steps` do."""
    triples = np.zeros((3, 1), np.int32)
    for a in range(len(holds)):
        triples = np.hstack(
            [triples, *(triples + (part << a) for part in np.eye(3, dtype=np.int32)[..., None])]
        )
    x, y, _ = triples
    triples = triples[:, (x > 0) & (x & -x < y & -y)]
    for a, b in itertools.permutations(range(len(holds)), 2):
        x, y, given = triples
        before = given | x & ((1 << a) - 1) | y & ((1 << b) - 1)
        triples = triples[:, (x >> a & y >> b & 1 == 0) | holds[a, b, before]]
    return triples[:, np.lexsort(triples[::-1])]


def _steps(statement: Statement, nodes: Sequence[Node]) -> list[tuple[int, int, int]]:
    """Return statements about single variables that together say the same, by the chain rule."""
    x, y, given = ([nodes.index(node) for node in part] for part in statement)
    return [
        (a, b, sum(1 << each for each in (*given, *x[:i], *y[:j])))
        for (i, a), (j, b) in itertools.product(enumerate(x), enumerate(y))
    ]


def _close(known: Iterable[Statement], nodes: Sequence[Node], axioms: Axioms) -> Array:
    intersection = as_choice(axioms, "axioms", ("semigraphoid", "graphoid")) == "graphoid"
    holds, count = no_statements(len(nodes)), -1
    for statement in known:
        for step in _steps(statement, nodes):
            holds[step] = True
    conditions = np.arange(1 << len(nodes))
    while count < (count := int(np.count_nonzero(holds))):
        holds |= holds.transpose(1, 0, 2).copy()
        for b, c in itertools.combinations(range(len(nodes)), 2):
            given = conditions[conditions & (1 << b | 1 << c) == 0]
            # For every a: the four statements into which "a is independent of b and c" decomposes.
            four = (b, given), (c, given | 1 << b), (c, given), (b, given | 1 << c)
            b_alone, c_with_b, c_alone, b_with_c = (holds[:, other, bits] for other, bits in four)
            both = b_alone & c_with_b | c_alone & b_with_c | (b_with_c & c_with_b & intersection)
            for other, bits in four:
                holds[:, other, bits] |= both
    return holds


def _as_statements(statements: Iterable[Any]) -> list[Statement]:
    if isinstance(statements, str) or not isinstance(statements, Iterable):
        raise TypeError(f"statements must be a list, got {statements!r:.100}")
    found = []
    for statement in statements:
        if not isinstance(statement, tuple | list) or len(statement) not in (2, 3):
            raise TypeError(f"a statement must be (x, y, given) or (x, y), got {statement!r:.100}")
        parts = [_members(part) for part in (*statement, None)[:3]]
        x, y, given = as_triple(parts[0], parts[1], parts[2], {node for part in parts for node in part})
        found.append((x, y, given))
    return found


def _members(part: Any) -> list[Node]:
    if part is None:
        return []
    several = isinstance(part, Iterable) and not isinstance(part, str | bytes)
    return list(as_new_nodes(part if several else [part], "the parts of statements"))
