"""Single tests of independence on data."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastci._core.checks import for_kernel
from fastci._core.errors import LimitError
from fastci._core.reprs import summary_of_fields
from fastci._core.stored import storable
from fastci._core.typing import Ints
from fastci.bayes._constraints.testers import DataTester, jobs_of
from fastci.bayes._learning.columns import CODE, MAX_STATES
from fastci.bayes._learning.data import Data, States, as_columns, as_data
from fastci.bayes._model import Unknown

Names = str | Iterable[str]


@storable("bayes.independence.Significance")
@dataclass(frozen=True, repr=False)
class Significance:
    """The result of a test of independence.

    Attributes
    ----------
    statistic : float
    dof : int
        The nominal degrees of freedom: (states of x - 1) (states of y - 1) (states of given), seen or not.
    p_value : float
        The chance of a statistic at least this large under independence, by the chi-squared distribution.
    """

    statistic: float
    dof: int
    p_value: float

    __repr__ = summary_of_fields


def g2_test(
    data: Any,
    x: Names,
    y: Names,
    given: Names = (),
    *,
    states: States | None = None,
    weights: Any = None,
    unknown: Unknown = "raise",
) -> Significance:
    """Test whether `x` and `y` are independent given `given`, by the likelihood ratio G-squared.

    The statistic is twice the number of cases times the conditional mutual information. Cases that miss one
    of the test's variables are left out. Only the combinations of states that occur take memory.

    Parameters
    ----------
    data : DataFrame, mapping of columns or array of codes
    x, y, given : str or sequence of str
        Sets of variables that do not overlap.
    states, weights, unknown
        As in `fastci.bayes.learn`. A weight is a number of cases.

    Returns
    -------
    Significance

    Examples
    --------
    >>> from fastci.bayes.independence import g2_test
    >>> data = {"juice": [0, 0, 1, 1], "healed": [0, 1, 0, 1], "n": [20, 20, 24, 16]}
    >>> result = g2_test(data, "juice", "healed", weights="n")
    >>> round(result.statistic, 3), result.dof, round(result.p_value, 3)
    (0.81, 1, 0.368)
    """
    return _test("g2", data, x, y, given, states, weights, unknown)


def chi2_test(
    data: Any,
    x: Names,
    y: Names,
    given: Names = (),
    *,
    states: States | None = None,
    weights: Any = None,
    unknown: Unknown = "raise",
) -> Significance:
    """Test as `g2_test` does, but by Pearson's chi-squared statistic, with no correction for continuity."""
    return _test("chi2", data, x, y, given, states, weights, unknown)


def as_sets(optional: str, **sets: Names | None) -> list[tuple[str, ...]]:
    """Return sets of variables that do not overlap. Only the one called `optional` may be empty."""
    found: dict[str, tuple[str, ...]] = {}
    for what, names in sets.items():
        own = as_columns(() if names is None else names, what)
        if not own and what != optional:
            raise ValueError(f"{what} must name at least 1 variable")
        for other, before in found.items():
            if shared := set(before).intersection(own):
                raise ValueError(f"{other} and {what} must not overlap, but both have {min(shared)!r}")
        found[what] = own
    return list(found.values())


def data_of(data: Any, names: Sequence[str], states: States | None, weights: Any, unknown: str) -> Data:
    """Return the columns `names`, of which some case must have all."""
    cases = as_data(data, states, weights, variables=names, unknown=unknown)
    if not cases.complete:
        whole = (cases.codes >= 0).all(axis=0)
        if not (whole if cases.weights is None else cases.weights[whole]).any():
            raise ValueError(f"no case of data has all of {', '.join(map(repr, names))}")
    return cases


def joint_codes(data: Data, names: Sequence[str]) -> Ints:
    """Number the joint states of `names` that occur, and return each case's, or -1 if it misses one."""
    rows = [data.numbers[name] for name in names]
    whole = (data.codes[rows] >= 0).all(axis=0)
    keys, span = np.zeros(np.count_nonzero(whole), np.int64), 1
    for row in rows:
        keys, span = keys * data.sizes[row] + data.codes[row, whole], span * int(data.sizes[row])
        if span > 2**47 or row == rows[-1]:
            distinct, keys = np.unique(keys, return_inverse=True)
            span = len(distinct)
    codes = np.full(data.codes.shape[1], -1)
    codes[whole] = keys
    return codes


def _test(
    test: str, data: Any, x: Names, y: Names, given: Names, states: Any, weights: Any, unknown: str
) -> Significance:
    x, y, given = as_sets("given", x=x, y=y, given=given)
    cases = data_of(data, [*x, *y, *given], states, weights, unknown)
    sets = [x, y, *((name,) for name in given)]
    sizes = [math.prod(len(cases.states[name]) for name in names) for names in sets]
    if len(x) + len(y) > 2:
        cases = _merged(cases, sets)
    tester = DataTester(cases, test, 0.5, sizes=[min(size, 1e300) for size in sizes])
    subject, target, *fixed = (tester.numbers[names[0]] for names in sets)
    log_p, _ = tester.run(jobs_of([(subject, fixed, (), [target])], 0))
    dof = (sizes[0] - 1) * (sizes[1] - 1) * math.prod(sizes[2:])
    return Significance(float(tester.room()[1].last[0]), dof, math.exp(log_p[0]))


def _merged(data: Data, sets: list[tuple[str, ...]]) -> Data:
    """Return data with one variable for each set, named after its first."""
    codes, states = np.empty((len(sets), data.codes.shape[1]), CODE), {}
    for names, out in zip(sets, codes):
        joint = joint_codes(data, names) if len(names) > 1 else data.codes[data.numbers[names[0]]]
        if (size := int(joint.max()) + 1) > MAX_STATES:
            raise LimitError(
                f"{', '.join(names)} occur in {size} combinations, above the limit of {MAX_STATES}; "
                "test fewer variables at once"
            )
        out[:], states[names[0]] = joint, tuple(range(size))
    return Data(states, for_kernel(codes), data.weights)
