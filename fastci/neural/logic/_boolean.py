"""Networks of threshold units that are built to compute a Boolean function."""

from typing import Any

import numpy as np
from scipy.sparse import coo_array

from fastci._core.checks import as_bool, as_choice, as_int, check_table
from fastci.neural.logic._network import Network
from fastci.neural.logic._truth import as_examples, as_truths, coding_of

_MOST_PARITY_INPUTS = 1_000_000


def boolean_network(X: Any, y: Any, form: str = "dnf") -> Network:
    """Return a network with one hidden layer that computes a truth table.

    Parameters
    ----------
    X : array of shape (rows, inputs)
    y : array of shape (rows,)
        Booleans, 0 and 1, or -1 and 1. The network reads the coding of `X`, and answers in that of `y`. The
        table may leave rows out: they are false under "dnf" and true under "cnf".
    form : {"dnf", "cnf", "smaller"}
        A conjunction for each true row, a disjunction for each false row, or whichever are fewer.

    Examples
    --------
    >>> from fastci.neural.logic import boolean_network
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> boolean_network(X, [0, 1, 1, 0])(X).ravel()
    array([0., 1., 1., 0.])
    """
    form, table = as_choice(form, "form", ("dnf", "cnf", "smaller")), as_truths(X, "X")
    check_table(table, "X")
    rows, truths = as_examples(table, y)
    _, first, kinds = np.unique(table, axis=0, return_index=True, return_inverse=True)
    if len(clashes := np.flatnonzero(truths != truths[first][kinds.ravel()])):
        raise ValueError(f"row {clashes[0]} of X repeats an earlier row, with another value of y")
    rows, truths = rows[np.sort(first)], truths[np.sort(first)]
    disjunctive = form == "dnf" or (form == "smaller" and 2 * truths.sum() <= len(truths))
    chosen = rows[truths == disjunctive]
    weights, thresholds = 4 * chosen - 2, 2 * chosen.sum(axis=1) - 1
    twos = np.full((1, len(chosen)), 2)
    if len(chosen) == 0:  # A constant: a unit that never fires, or always does.
        count = rows.shape[1]
        layers = [(np.full((1, count), 2), np.array([2 * count + 1 if disjunctive else 0]))]
    elif disjunctive:
        layers = [(weights, thresholds), (twos, np.array([1]))]
    else:
        layers = [(-weights, -thresholds), (twos, np.array([2 * len(chosen) - 1]))]
    if coding_of(X) == "bipolar":
        weights, thresholds = layers[0]
        layers[0] = weights / 2, thresholds - weights.sum(axis=1) / 2
    output = "sign" if coding_of(y) == "bipolar" else "step"
    return Network.from_layers(layers, activation=[*["step"] * (len(layers) - 1), output])


def parity_network(n_inputs: int, layout: str = "tree", *, even: bool = True) -> Network:
    """Return a network of 4n - 3 neurons that tells whether an even number of its n inputs are 1.

    Parameters
    ----------
    n_inputs : int
        At least 2.
    layout : {"tree", "chain"}
        Exclusive ors of three units each form a balanced tree, or take in one input after the other.
    even : bool
        False asks for an odd number.

    Examples
    --------
    >>> from fastci.neural.logic import parity_network
    >>> parity_network(4)([[1, 1, 0, 0], [1, 0, 1, 1]]).ravel()
    array([1., 0.])
    """
    n, even = as_int(n_inputs, "n_inputs", 2, _MOST_PARITY_INPUTS), as_bool(even, "even")
    chain = as_choice(layout, "layout", ("tree", "chain")) == "chain"
    thresholds, links, waiting = [0] * n, [], list(range(n))
    for gate in range(n - 1):
        a, b = (waiting[-1] if gate else 0, gate + 1) if chain else waiting[2 * gate : 2 * gate + 2]
        unit, sign = len(thresholds), -1 if even and gate == n - 2 else 1
        # Two units find a and not b, and b and not a; the third is their disjunction, or its negation.
        links += [(unit, a, 2), (unit, b, -2), (unit + 1, a, -2), (unit + 1, b, 2)]
        links += [(unit + 2, unit, 2 * sign), (unit + 2, unit + 1, 2 * sign)]
        thresholds += [1, 1, sign]
        waiting.append(unit + 2)
    targets, sources, values = zip(*links)
    weights = coo_array((values, (targets, sources)), shape=(len(thresholds),) * 2)
    return Network(weights, thresholds, inputs=range(n), outputs=waiting[-1:])
