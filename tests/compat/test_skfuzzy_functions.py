import copy
import importlib
import inspect
import pkgutil
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal

import fastci
from fastci.compat import skfuzzy as fuzz
from tests.processes import run_python

METHODS = "centroid", "Bisector", "mom", "som", "lom"
INNER = {"StatefulProperty", "StatePerSimulation", "TermPrimitive"}  # Programs only index or combine these.


@pytest.fixture
def peer():
    return pytest.importorskip("skfuzzy")


def parameters(function):
    return [(it.name, it.kind, it.default) for it in inspect.signature(function).parameters.values()]


def test_every_module_name_method_and_parameter_is_there(peer):
    for name in ["skfuzzy", *(it.name for it in pkgutil.walk_packages(peer.__path__, "skfuzzy."))]:
        theirs, ours = importlib.import_module(name), importlib.import_module(f"fastci.compat.{name}")
        defined = {key for key, it in vars(theirs).items() if inspect.isclass(it) and it.__module__ == name}
        for key in getattr(theirs, "__all__", [key for key in defined - INNER if key[0] != "_"]):
            mine, original = getattr(ours, key), getattr(theirs, key)
            if inspect.isfunction(original) and mine is not np.pad:  # Of which it has an old copy.
                assert parameters(mine) == parameters(original), key
            elif inspect.isclass(original) and not issubclass(original, Exception):
                for member, value in inspect.getmembers(original):
                    if member[0] != "_" or member == "__init__":
                        assert hasattr(mine, member), (key, member)
                        if inspect.isfunction(value) and member != "membership_value":  # A stub in its class.
                            assert parameters(getattr(mine, member)) == parameters(value), (key, member)
    assert set(fuzz.__all__) == set(peer.__all__)
    assert fuzz.membership.generatemf.trimf is fuzz.trimf


def test_the_import_is_light():
    loaded = run_python(
        """
        import sys
        import fastci.compat.skfuzzy as fuzz
        print(fuzz.trimf, fuzz.control.visualization, fuzz.control.state, *sys.modules)
        """
    )
    assert not {"matplotlib", "networkx", "pandas", "sklearn", "skfuzzy"} & set(loaded.split())


def cases(rng):
    """Return arguments for each function."""
    x = np.arange(-3, 18) if rng.random() < 0.5 else np.linspace(-3, 17, 21) + rng.random()
    y, corners = np.linspace(1, 9, 13), np.sort(rng.choice(np.arange(1, 15), 6, replace=False))
    corners = corners if rng.random() < 0.5 else corners + 0.7 * rng.random(6)
    a, b, c, d = corners[:4]
    mfx, mfy, rough = fuzz.trapmf(x, corners[:4]), fuzz.trimf(y, [2, 5, 8]), rng.integers(0, 4, 21) / 3
    square, image = rng.random((5, 5)), rng.integers(1, 250, (6, 8)).astype(np.uint8)
    intervals, sets = np.sort(rng.normal(size=(2, 2))), (x, mfx, y, mfy)
    slopes = {"gaussmf": {"mean": a, "sigma": b}, "sigmf": {"b": a, "c": -0.3}}
    slopes["gbellmf"] = {"a": a, "b": 1.5, "c": b + 0.01}
    groups = {
        "trimf piecemf ipiecemf": [(x, [a, b, c]), (x, (a, b, b))],
        "trapmf": [(x, corners[:4]), (x, [a, a, c, c]), (x, [a, b, b, d]), (x, [a, b, np.inf, np.inf])],
        "gpiecemf": [(x, corners[:3], corners[3:]), (x, corners[3:], corners[:3])],
        "gaussmf sigmf": [(x, a, b / 4), (2.5, a, -1), (square, 0, 1)],
        "smf zmf": [(x, a, c)],
        "gbellmf": [(x, a, 1.5, c)],
        "gauss2mf dsigmf psigmf pimf": [(x, a, b, c, d)],
        "defuzz": [(x, it, mode) for it in (mfx, rough) for mode in METHODS],
        "centroid": [(x, rough), (x, 0 * x), (x[:1], [0.5]), (x[::-1], mfx), (list(x), list(mfx))],
        "dcentroid": [(x, rough, 3)],
        "arglcut lambda_cut": [(rough, level) for level in (0, 1 / 3, 0.5, 1)],
        "lambda_cut_boundaries interp_universe": [(x, rough, level) for level in (0, 1 / 3, 0.5, 1)],
        "lambda_cut_series": [(x, mfx, 5), (y, mfy, 3)],
        "interp_membership": [(x, rough, 2.2), (y, mfy + 0.1, x), (y, mfy + 0.1, x, False)],
        "interp10 fuzzy_not": [(rough,)],
        "cartadd cartprod classic_relation relation_min relation_product": [(rough, mfy), ([1, 0], [0.5])],
        "inner_product outer_product fuzzy_similarity": [(rough, mfx)],
        "fuzzy_similarity": [(rough, mfx, "avg")],
        "maxmin_composition maxprod_composition": [
            (square, square.T[:, :3]), (square[0], square), (square, square[0]), (square - 0.5, 9 * square),
            (np.eye(5, dtype=int), square), (square[:, :1], square),
        ],
        "modus_ponens": [(mfx, mfy, rough), (mfx, mfy, rough, 1 - mfy)],
        "fuzzy_add fuzzy_sub fuzzy_mult fuzzy_div fuzzy_min fuzzy_and fuzzy_or": [sets, (y, mfy, y, 1 - mfy)],
        "dsw_add dsw_sub dsw_mult dsw_div": [(x + 4, mfx, y, mfy, 5)],
        "addval subval multval divval": [tuple(intervals), ([1, 2], (3, 4)), (intervals[0], 2), (3, 2)],
        "scaleval": [(-2, intervals[0]), (2, [1, 3]), (2, 3)],
        "fuzzy_compare": [(square,)],
        "contrast": [(square,), (image, (0.5, 2), 0.3), (square, 3, 0.6, False)],
        "sigmoid": [(square, 4), (square, 4, 0.2)],
        "partial_dmf": [(x, name, given, key) for name, given in slopes.items() for key in given],
        "continuous_to_discrete": [(square, square[:, :2], 0.1)],
        "fire1d": [(rng.normal(size=30),), (rng.normal(size=30), 0.2, 2)],
        "fire2d": [(image,), (image, 20, 256), (image // 3, 5, 255, 0.5)],
        "defocus_local_means": [(image,)],
        "nmse": [(square, square.T)],
        "view_as_blocks view_as_windows": [(image, (3, 2)), (image.T, (2, 6))],
        "pad": [(image, 2, "reflect")],
    }  # fmt: skip
    return [(name, each) for names, calls in groups.items() for name in names.split() for each in calls]


def test_each_function_has_a_case():
    functions = {name for name in fuzz.__all__ if "Error" not in name and "cmeans" not in name}
    assert {name for name, _ in cases(np.random.default_rng(0))} == functions


@pytest.mark.parametrize("seed", range(12))
def test_functions_give_the_peers_numbers_and_leave_their_arguments(peer, seed):
    for name, arguments in cases(np.random.default_rng(seed)):
        before = copy.deepcopy(arguments)
        ours = getattr(fuzz, name)(*arguments)
        assert_equal(arguments, before)
        with warnings.catch_warnings(action="ignore"):
            theirs = getattr(peer, name)(*arguments)
        assert type(ours) is type(theirs), name
        exact = name in ("trimf", "trapmf", "gaussmf", "smf", "zmf", "pimf", "defuzz", "centroid")
        for mine, original in zip(ours, theirs, strict=True) if type(ours) is tuple else [(ours, theirs)]:
            assert_allclose(
                mine, original, 0 if exact else 1e-10, 0 if exact else 1e-13, err_msg=name, strict=True
            )


def test_edges_where_the_peer_has_no_answer():
    assert_array_equal(fuzz.smf([0, 1, 2], 1, 1), [0, 1, 1])
    assert_array_equal(fuzz.pimf([0, 1, 2, 3, 4], 1, 1, 2, 4), [0, 1, 1, 0.5, 0])
    assert fuzz.trimf(1.5, [1, 2, 3]) == 0.5
    assert_equal(fuzz.fuzzy_div([0, 2], [1, 0.5], [0, 1], [1, 1]), ([0, 2, np.inf], [1, 0.5, 0.5]))
    assert fuzz.lambda_cut_series([0, 1, 2], [0, 1, 0], 50).shape == (50, 3)
    assert fuzz.fire2d([[0, 0, 0], [0, 255, 0], [0, 0, 0]])[1, 1] == 1
    assert fuzz.defuzz([0, 1, 2, 2, 3], [1, 0, 0, 1, 0], "bisector") == 1


@pytest.mark.parametrize(
    ("name", "arguments", "error", "message"),
    [
        ("trimf", ([0, 1], [2, 1, 3]), AssertionError, "ascending"),
        ("trapmf", ([0, 1], [1, 2, 3]), ValueError, "4 numbers"),
        ("defuzz", ([0, 1], [0, 0], "centroid"), fuzz.EmptyMembershipError, "empty"),
        ("defuzz", ([0, 1], [0, 1], "middle"), ValueError, "mode must be one of"),
        ("centroid", ([0, 1, 2], [1]), fuzz.InconsistentMFDataError, "same length"),
        ("centroid", ([], []), fuzz.EmptyMembershipError, "no points"),
        ("maxmin_composition", (np.ones((2, 3)), np.ones((2, 3))), ValueError, "a column for each row"),
        ("fuzzy_add", ([0, 1], [1], [0], [1]), ValueError, "a degree for each point"),
        ("fuzzy_and", ([0, 0], [1, 1], [0, 1], [1, 1]), ValueError, "distinct"),
        ("fuzzy_or", ([0, 1e-15, 1], [1, 1, 1], [0, 1], [1, 1]), fastci.LimitError, "common universe"),
        ("fuzzy_and", ([0, 1], [0, 1, 1], [0, 2], [1, 1]), ValueError, "x and mfx must be points"),
        ("interp_universe", ([0, 1, 2], [0, 1], 0.5), ValueError, "x and xmf must be points"),
        ("lambda_cut", ([0, 1], np.nan), ValueError, "lcut must be a number"),
        ("contrast", ([0.2, 0.7], 0.2, np.nan), ValueError, "split must be a number"),
        ("fire2d", (np.ones(4),), ValueError, "im"),
        ("fire2d", (np.ones((0, 4)),), ValueError, "im is empty"),
        ("fire1d", ([],), ValueError, "x is empty"),
        ("fire2d", (np.ones((3, 3)), 0, 255, 1e-15), fastci.LimitError, "fuzzyresolution"),
        ("partial_dmf", (0, "trimf", {}, "a"), ValueError, "mf_name"),
    ],
)
def test_bad_arguments(name, arguments, error, message):
    with pytest.raises(error, match=message):
        getattr(fuzz, name)(*arguments)
