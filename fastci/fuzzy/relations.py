"""Fuzzy relations on finite universes: composition, rules, and relational equations.

A set is an array of degrees, and a relation is a matrix with a row for each element that it starts from.
Crisp ones hold 0 and 1. Mappings, Series and DataFrames are aligned by their labels, and results keep them.
"""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import for_kernel
from fastci._core.memory import check_memory
from fastci._core.progress import paced
from fastci._core.threads import run_rows
from fastci._core.typing import Floats
from fastci.fuzzy._equations import greatest_solution, is_solvable, minimal_solutions
from fastci.fuzzy._kernels import closure, norms
from fastci.fuzzy._norms import NormName, as_implication, as_t_norm, implication_key
from fastci.fuzzy._tabular import Table, as_square, as_table, implied, labelled, product

__all__ = [
    "compose",
    "from_rules",
    "greatest_solution",
    "image",
    "infer",
    "is_solvable",
    "minimal_solutions",
    "transitive_closure",
]

_SMALL_CLOSURE = 64
_RELATION_CELLS = 2**22  # That `infer` holds at a time.


def compose(A: ArrayLike, B: ArrayLike, tnorm: NormName = "min") -> Any:
    """Return the relation that leads through `A` and then `B`, which the book writes B ∘ A.

    It is the matrix product with the t-norm for the product and the maximum for the sum. The last axis of
    `A` meets the first of `B`, so either may be a set, and rows of sets give rows of images.

    >>> compose([[0.2, 0.9], [1, 0]], [[0.5, 0.1], [0.3, 0.7]])
    array([[0.3, 0.7],
           [0.5, 0.1]])
    """
    left = as_table(A, "A")
    right = as_table(B, "B").along(0, left, -1)
    values = product(left.values, right.values, as_t_norm(tnorm, "tnorm"))
    return labelled(values, left.labels[:-1] + right.labels[1:])


def image(fact: ArrayLike, relation: ArrayLike, tnorm: NormName = "min") -> Any:
    """Return the set of all that is related to some element of the set `fact`.

    A fact on a product of universes has an axis for each, and they are the first axes of `relation`.

    >>> image([0.8, 0, 0.2], [[0, 0.3, 1], [0.6, 0.9, 0.1], [0.8, 0.5, 0.2]])
    array([0.2, 0.3, 0.8])
    """
    given, table = as_table(fact, "fact"), as_table(relation, "relation")
    if (axes := given.values.ndim) > table.values.ndim:
        raise ValueError(f"relation must have at least the {axes} axes of fact, got {table.values.shape}")
    for axis in range(axes):
        table = table.along(axis, given, axis)
    rows = table.values.reshape(given.values.size, *table.values.shape[axes:])
    return labelled(product(given.values.ravel(), rows, as_t_norm(tnorm, "tnorm")), table.labels[axes:])


def from_rules(premises: ArrayLike, conclusions: ArrayLike, implication: NormName = "goedel") -> Any:
    """Return the relation of the rules "if x is `premises[i]` then y is `conclusions[i]`".

    Parameters
    ----------
    premises : array of shape (rules, x), or (x,) for one rule
        With the rules' strengths alone, of shape (rules,), the result is the output set for that input.
    conclusions : array of shape (rules, y), or (y,) for one rule
        Both may have more axes, for several inputs or outputs.
    implication : str or Weber
        Under "goedel", "goguen", "lukasiewicz", "zadeh", "kleene_dienes" or "reichenbach", each
        rule is a constraint, and the relation is their minimum; for the residuum of any t-norm, use
        `greatest_solution` with `check=False`. Under a t-norm, each rule is a patch, and the relation is
        their maximum: the fuzzy graph. One rule under "min" is the Cartesian product. Łukasiewicz's t-norm
        is here called "bounded_difference".

    Returns
    -------
    array of shape (x, y)

    Examples
    --------
    >>> from_rules([0, 0.5, 1], [0.2, 1])
    array([[1. , 1. ],
           [0.2, 1. ],
           [0.2, 1. ]])
    """
    left, right = _as_rules(premises, conclusions)
    values = _relation(left.values, right.values, implication_key(as_implication(implication, "implication")))
    return labelled(values, left.labels[1:] + right.labels[1:])


def infer(
    fact: ArrayLike,
    premises: ArrayLike,
    conclusions: ArrayLike,
    implication: NormName = "goedel",
    tnorm: NormName = "min",
) -> Any:
    """Return what follows from `fact` by the generalised modus ponens.

    That is its image under `from_rules(premises, conclusions, implication)`, which is never held whole.
    `fact` has the shape of one premise, or one more axis in front for many facts.

    >>> infer([0.3, 1, 0.6], premises=[0, 0.5, 1], conclusions=[0, 0.2, 1])
    array([0.3, 0.3, 1. ])
    """
    implication, tnorm = (
        implication_key(as_implication(implication, "implication")),
        as_t_norm(tnorm, "tnorm"),
    )
    facts, (left, right) = as_table(fact, "fact"), _as_rules(premises, conclusions)
    axes = left.values.ndim - 1
    if not axes or (extra := facts.values.ndim - axes) not in (0, 1):
        raise ValueError(f"fact must have the shape of a premise, or rows of it, got {facts.values.shape}")
    for axis in range(axes):
        facts = facts.along(extra + axis, left, 1 + axis)
    size, outputs = math.prod(left.values.shape[1:]), right.values.shape[1:]
    F, P = (
        facts.values.reshape(*facts.values.shape[:extra], size),
        left.values.reshape(len(left.values), size),
    )
    if implication == tnorm:  # Composition is associative, so the rules' strengths suffice.
        result = product(product(F, P.T, tnorm), right.values, tnorm)
    else:
        result = product(F[..., :0], np.empty((0, *outputs)), tnorm)
        support = np.flatnonzero(np.atleast_2d(F).any(axis=0))
        step = max(_RELATION_CELLS // max(math.prod(outputs), 1), 1)
        for part in np.split(support, range(step, len(support), step)):
            result = product(F[..., part], _relation(P[:, part], right.values, implication), tnorm, result)
    return labelled(result, facts.labels[:extra] + right.labels[1:])


def _as_rules(premises: ArrayLike, conclusions: ArrayLike) -> tuple[Table, Table]:
    """Return both with the rules on the first axis."""
    left, right = as_table(premises, "premises"), as_table(conclusions, "conclusions")
    if right.values.ndim == 1:
        left, right = (Table(t.name, t.values[None], (None, *t.labels)) for t in (left, right))
    return left, right.along(0, left, 0)


def _relation(premises: Floats, conclusions: Floats, implication: NormName) -> Floats:
    by_element = np.moveaxis(premises, 0, -1)
    if implication in norms.IMPLICATIONS:
        return implied(by_element, conclusions, norms.implication(implication))
    return product(by_element, conclusions, implication)


def transitive_closure(relation: ArrayLike, tnorm: NormName = "min") -> Any:
    """Return the least transitive relation that contains `relation`: the strength of each best chain.

    The closure of a reflexive and symmetric relation is a similarity.

    >>> transitive_closure([[1, 0.8, 0], [0.8, 1, 0.4], [0, 0.4, 1]])
    array([[1. , 0.8, 0.4],
           [0.8, 1. , 0.4],
           [0.4, 0.4, 1. ]])
    """
    table, tnorm = as_square(relation, "relation"), as_t_norm(tnorm, "tnorm")
    R = for_kernel(table.values)
    check_memory(8 * R.size, f"a relation of shape {R.shape}", "use a smaller universe")
    parts = paced("comparing", len(R), 1e-9 * len(R))
    symmetric = len(R) > 1 and all(closure.is_symmetric(start, stop, R) for start, stop in parts)
    if symmetric and tnorm == "min":
        return labelled(_close_by_tree(R), table.labels)
    closed = _close(R, tnorm)
    return labelled(np.maximum(closed, closed.T) if symmetric else closed, table.labels)


def _close(R: Floats, tnorm: NormName) -> Floats:
    """Kleene's recursion, which leaves nearly all the work to compositions."""
    if len(R) <= _SMALL_CLOSURE:
        closed = np.array(R, order="C")
        closure.warshall_kernel(norms.t_norm(tnorm))(closed)
        return closed
    half = -(-len(R) // (2 * _SMALL_CLOSURE)) * _SMALL_CLOSURE
    A, B, C, D = _close(R[:half, :half], tnorm), R[:half, half:], R[half:, :half], R[half:, half:]
    B, C = product(A, B, tnorm, B), product(C, A, tnorm, C)
    D = _close(product(C, B, tnorm, D), tnorm)
    B, C = product(B, D, tnorm, B), product(D, C, tnorm, C)
    return np.block([[product(B, C, tnorm, A), B], [C, D]])


def _close_by_tree(R: Floats) -> Floats:
    """The best chains run along a maximum spanning tree."""
    n, out = len(R), np.empty(R.shape)
    order, links = np.zeros(n, np.int64), np.zeros(n + 1)
    offers = np.r_[np.zeros(n), np.full(-n % closure.LANES, -1.0)]
    for start, stop in paced("closing", n - 1, 1e-9 * n):
        closure.grow_tree(start, stop, R, offers, order, links)
    scratch = partial(np.empty, n)
    run_rows("closing", closure.weakest_links, n, order, links, out, row_seconds=5e-10 * n, scratch=scratch)
    out[order, order] = np.maximum(R[order, order], np.maximum(links[:-1], links[1:]))  # There and back.
    return out
