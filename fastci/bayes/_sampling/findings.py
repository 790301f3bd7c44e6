"""Evidence as the approximate methods take it, and the part of a network that bears on a query."""

import functools
import graphlib
import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastci._core.checks import for_kernel
from fastci._core.typing import Array, Floats, Ints
from fastci.bayes._assignment import impossible
from fastci.bayes._evidence import is_lenient
from fastci.bayes._model import Evidence, Likelihoods, Model, Variables
from fastci.bayes._names import ancestry, as_variables
from fastci.bayes._network import BayesNet
from fastci.bayes._posteriors import Span, spans_of


class Findings(NamedTuple):
    """Variable `v` has the log likelihoods `logs[firsts[v]:firsts[v + 1]]`: all 0 without evidence."""

    firsts: Ints
    logs: Floats
    weighed: Array  # Whether each variable has evidence.
    impossible: Callable[[], ValueError]


class Targets(NamedTuple):
    """The variables that a query asks for."""

    numbers: Ints
    mask: Array
    spans: dict[str, Span]
    states: Ints  # Where each row of the answer is among the states of all variables.


def as_targets(net: Model, targets: Variables) -> Targets:
    """Return the named variables, or all."""
    if not isinstance(net, Model):
        raise TypeError(f"net must be a BayesNet or a MarkovNet, got {type(net).__name__}")
    book, names = net._codebook, net.variables if targets is None else as_variables(targets, "targets")
    numbers = np.array([book.number(name, "targets") for name in names], np.int64)
    mask = np.bincount(numbers, minlength=len(book.sizes)) > 0
    spans = spans_of({name: net.states[name] for name in names})
    return Targets(numbers, mask, spans, ranges(starts_of(book.sizes)[numbers], book.sizes[numbers]))


def starts_of(lengths: Array) -> Ints:
    """Return where runs of these lengths start when laid end to end, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def ranges(firsts: Ints | int, lengths: Ints) -> Ints:
    """Return the `range(first, first + length)` of each pair, end to end."""
    starts = starts_of(lengths)
    return np.arange(starts[-1]) + np.repeat(firsts - starts[:-1], lengths)


def code_type(sizes: Ints) -> np.dtype:
    """Return the narrowest signed type for the codes of variables with these numbers of states."""
    return np.min_scalar_type(-int(sizes.max(initial=1)))


def as_findings(net: Model, evidence: Evidence, likelihoods: Likelihoods, unknown: str) -> Findings:
    """Return observed states and likelihoods as one kind of evidence."""
    book, lenient = net._codebook, is_lenient(unknown)
    codes = book.encode(evidence, lenient)[0]
    firsts, observed = starts_of(book.sizes), codes >= 0
    logs = np.repeat(np.where(observed, -np.inf, 0.0), book.sizes)
    logs[(firsts[:-1] + codes)[observed]] = 0.0
    with np.errstate(divide="ignore"):
        for variable, vector in book.encode_likelihoods(likelihoods).items():
            logs[firsts[variable] : firsts[variable + 1]] += np.log(vector)
    weighed = np.logical_or.reduceat(logs != 0, firsts[:-1])
    return Findings(
        for_kernel(firsts), for_kernel(logs), weighed, functools.partial(impossible, evidence, likelihoods)
    )


def parents_first(net: BayesNet) -> Ints:
    """Return the variables' numbers, each after its parents'. Call it as `net._once(parents_first)`."""
    numbers = net._codebook.numbers
    order = graphlib.TopologicalSorter(net.parents).static_order()
    return for_kernel(np.array([numbers[name] for name in order], np.int64))


def with_ancestors(net: BayesNet, chosen: Array) -> Array:
    """Return a mask of the variables in the mask `chosen` and of their ancestors."""
    if chosen.all() or not chosen.any():
        return chosen
    found = ancestry(net.parents, itertools.compress(net.variables, chosen.tolist()))
    return np.array([name in found for name in net.variables])
