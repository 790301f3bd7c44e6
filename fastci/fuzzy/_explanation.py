"""The strengths behind a system's answers."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fastci._core.reprs import summary_of_fields
from fastci._core.stored import storable
from fastci._core.typing import Floats
from fastci.fuzzy._frozen import as_named
from fastci.fuzzy._variable import Variable


@storable("fuzzy.Explanation")
@dataclass(frozen=True, eq=False)
class Explanation:
    """Why a system answered as it did. For rasters, their shape takes the place of `rows`.

    Attributes
    ----------
    rules : ndarray of shape (rows, rules)
        Each rule's strength: the truth of its premise times its weight, or what its block's activation
        leaves of that. Each rule of a block has a column.
    terms : dict of str to ndarray of shape (rows, terms)
        For each output, the aggregated strength of the rules that conclude each of its terms, other than
        under "not".
    """

    rules: Floats
    terms: dict[str, Floats]

    __repr__ = summary_of_fields

    def __post_init__(self) -> None:
        for strengths in (self.rules, *as_named(self.terms, "terms", np.ndarray, "arrays").values()):
            if not (isinstance(strengths, np.ndarray) and strengths.ndim and strengths.dtype.kind == "f"):
                raise TypeError("rules and terms must hold arrays of floats")
            if strengths.shape[:-1] != self.rules.shape[:-1]:
                raise ValueError(
                    f"terms must have the rows of rules, {self.rules.shape}, got {strengths.shape}"
                )


def split_strengths(strengths: Floats, n_rules: int, outputs: Mapping[str, Variable]) -> Explanation:
    """Return the explanation in columns that hold the rules' strengths, and then each output's terms'."""
    ends = list(itertools.accumulate([n_rules, *(len(variable.terms) for variable in outputs.values())]))
    terms = {name: strengths[..., start:end] for name, start, end in zip(outputs, ends, ends[1:])}
    return Explanation(strengths[..., :n_rules], terms)
