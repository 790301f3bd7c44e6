"""G-squared and chi-squared tests on data."""

import math

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import fastci
from fastci.bayes._constraints.kernels import log_survival
from fastci.bayes.independence import chi2_test, g2_test


def cases(seed, rows, sizes, missing=0.0):
    rng = np.random.default_rng(seed)
    shared = rng.integers(1000, size=rows)
    columns = {}
    for name, size in zip("abcdefghijklmnopqrstuvwxyz", sizes):
        codes = np.where(rng.random(rows) < 0.4, shared % size, rng.integers(size, size=rows))
        columns[name] = pd.Categorical.from_codes(
            np.where(rng.random(rows) < missing, -1, codes), range(size)
        )
    return pd.DataFrame(columns)


def by_definition(frame, x, y, given, weights):
    frame = frame.assign(weight=1.0 if weights is None else weights, everyone=0).dropna(
        subset=[*x, *y, *given]
    )
    frame = frame[frame.weight > 0]
    xyz, xz, yz, z = (
        frame.groupby([*names, *given, "everyone"], observed=True).weight.transform("sum")
        for names in ([*x, *y], x, y, [])
    )
    ratios = xyz * z / (xz * yz)
    return 2 * (frame.weight * np.log(ratios)).sum(), (frame.weight * (ratios - 1)).sum()


@pytest.mark.parametrize(("weighted", "missing"), [(False, 0), (True, 0), (False, 0.02), (True, 0.02)])
@pytest.mark.parametrize(
    ("sizes", "x", "y", "given"),
    [
        ([2, 3], "a", "b", ""),
        ([3, 4, 2, 3], "d", "a", "cb"),
        ([3, 1, 2], "a", "b", "c"),
        ([2, 3, 2, 3, 2], "ae", "bc", "d"),
        ([4] * 7, "a", "b", "cdefg"),
        ([300, 400, 2], "a", "b", "c"),
        ([300, 400], "b", "a", ""),
        ([2, 2, 2] + [30] * 20, "a", "b", "cdefghijklmnopqrstuvw"),
        ([2] + [30] * 20, "bcdefghijklmnopqrstu", "a", ""),
    ],
)
def test_statistics_match_the_definition(sizes, x, y, given, weighted, missing):
    frame, (x, y, given) = cases(0, 1501, sizes, missing), map(list, (x, y, given))
    weights = np.random.default_rng(1).integers(4, size=len(frame)) / 2 if weighted else None
    nx, ny, nz = (math.prod(len(frame[name].cat.categories) for name in names) for names in (x, y, given))
    for test, expected in zip((g2_test, chi2_test), by_definition(frame, x, y, given, weights)):
        result = test(frame, x, y, given, weights=weights)
        assert result.statistic == pytest.approx(expected, 1e-11, 1e-10)
        assert result.dof == (nx - 1) * (ny - 1) * nz
        p_value = stats.chi2.sf(expected, float(result.dof)) if result.dof else 1
        assert result.p_value == pytest.approx(p_value, 1e-8, 1e-300)


@pytest.mark.parametrize(("test", "form"), [(g2_test, "log-likelihood"), (chi2_test, "pearson")])
def test_results_match_scipy(test, form):
    frame = cases(2, 200, [3, 4])
    theirs = stats.chi2_contingency(pd.crosstab(frame.a, frame.b), correction=False, lambda_=form)
    ours = test(frame, "a", "b")
    assert_allclose([ours.statistic, ours.p_value, ours.dof], theirs[:3], 1e-11)


def test_unseen_states_count_as_degrees_of_freedom():
    data = {"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "c": [0, 0, 0, 0]}
    result = g2_test(data, "a", "b", "c", states={"a": [0, 1, 2], "c": [0, 1, 2, 3]})
    assert (result.statistic, result.dof, result.p_value) == (0, 8, 1)


def test_a_set_with_more_states_than_a_float_can_count():
    frame = pd.DataFrame(np.random.default_rng(0).integers(2, size=(50, 1100))).rename(columns=str)
    result = g2_test(frame, "0", "1", list(frame)[2:])
    assert (result.statistic, result.dof, result.p_value) == (0, 2**1098, 1)


@pytest.mark.parametrize("dof", [1, 2, 3, 10, 77, 1e3, 1e5, 1e8, 1e10, 1e14])
def test_p_values_match_scipy(dof):
    for statistic in [
        1e-9,
        0.5,
        *np.maximum(dof + np.array([-60, -3, -0.1, 0, 1, 2, 8]) * (2 * dof) ** 0.5, 0),
    ]:
        assert math.exp(log_survival(statistic, float(dof))) == pytest.approx(
            special.chdtrc(dof, statistic), 1e-10 if dof < 1e5 else 1e-5, 0
        )


def test_log_p_values_do_not_underflow():
    assert log_survival(1e6, 2.0) == pytest.approx(-5e5, 1e-14)
    assert log_survival(1e6, 1.0) == pytest.approx(math.log(2) + special.log_ndtr(-1e3), 1e-14)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("a", "a"), "x and y must not overlap"),
        (("a", "b", "b"), "y and given must not overlap"),
        (([], "b"), "x must name at least 1"),
        (("a", "z"), "no column for 'z'"),
        (("a", "c"), "no case of data has all of 'a', 'c'"),
    ],
)
def test_bad_sets_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        g2_test({"a": [0, 1, None], "b": [0, 1, 0], "c": [None, None, 1]}, *arguments)


def test_a_set_of_too_many_combinations_is_refused():
    with pytest.raises(fastci.LimitError, match="combinations"):
        g2_test(cases(0, 70_000, [2, 100, 100, 100]), "a", list("bcd"))
