"""The mutual information of all pairs of columns."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from fastci._core.checks import for_kernel
from fastci._core.memory import check_memory
from fastci.bayes._learning.criterion import as_criterion, score_families
from fastci.bayes._learning.data import Data, States, as_columns, as_data
from fastci.bayes._model import Unknown

if TYPE_CHECKING:
    import pandas

PAIRS = 1 << 16  # At a time.


def mutual_information(
    data: Any,
    given: str | Iterable[str] = (),
    *,
    states: States | None = None,
    weights: Any = None,
    unknown: Unknown = "raise",
) -> "pandas.DataFrame":
    """Return the mutual information, in nats, of each pair of columns, with entropies on the diagonal.

    Each pair uses the cases that have both, and all of `given`. It is NaN if there are none.

    Parameters
    ----------
    data, states, weights, unknown
        As for `fastci.bayes.learn`.
    given : str or sequence of str
        Columns to condition on. They are not in the result.

    Examples
    --------
    >>> from fastci.bayes.structure import mutual_information
    >>> mutual_information({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "c": [0, 1, 1, 0]}, given="c").round(3)
           a      b
    a  0.693  0.693
    b  0.693  0.693
    """
    import pandas

    cases = as_data(data, states, weights, unknown=unknown)
    fixed = [cases.number(name, "given") for name in as_columns(given, "given")]
    free = np.setdiff1d(np.arange(len(cases.states)), fixed).astype(np.int64)
    check_memory(32 * len(free) ** 2, f"the information of {len(free)} variables", "use fewer of the columns")
    # Each has a twin of one state with the same gaps. As a parent, that only picks the cases.
    twins = {f"{number}": (0,) for number in range(len(cases.states), 2 * len(cases.states))}
    both = {str(number): own for number, own in enumerate(cases.states.values())} | twins
    paired = Data(both, for_kernel(np.vstack([cases.codes, np.minimum(cases.codes, 0)])), cases.weights)
    criterion, out = as_criterion(paired, "log_likelihood"), np.empty((len(free), len(free)))
    all_rows, all_columns = np.tril_indices(len(free))
    for first in range(0, len(all_rows), PAIRS):
        rows, columns = all_rows[first : first + PAIRS], all_columns[first : first + PAIRS]
        families = np.empty((2, len(rows), len(fixed) + 2), np.int64)
        families[..., :-2], families[..., -1] = fixed, free[rows]
        families[..., -2] = free[columns], free[columns] + len(twins)
        firsts = np.arange(0, families.size + 1, len(fixed) + 2)
        scores, totals = score_families(paired, criterion, firsts, families.ravel()).reshape(2, 2, -1)
        with np.errstate(invalid="ignore"):
            out[rows, columns] = out[columns, rows] = np.maximum(scores[0] - scores[1], 0) / totals[0]
    names = [cases.variables[number] for number in free]
    return pandas.DataFrame(out, names, names)
