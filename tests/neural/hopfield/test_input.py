import copy
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

import fastci
from fastci.neural import Hopfield
from tests.neural.hopfield.reference import spins, symmetric
from tests.processes import run_python

PAIR = [[0, 1], [1, 0]]
WEIGHTS, PROBES = symmetric(70, 4, 0.3), spins((9, 70))
LAYOUTS = [
    np.ndarray.tolist,
    pd.DataFrame,
    np.asfortranarray,
    np.ma.masked_array,
    lambda a: np.repeat(a, 2, axis=1)[:, ::2],
    *(lambda a, dtype=dtype: a.astype(dtype) for dtype in ("i2", ">i4", "f2", "f4", ">f8", object)),
]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_agree(layout):
    expected = Hopfield(WEIGHTS).recall(PROBES)
    np.testing.assert_equal(vars(Hopfield(layout(WEIGHTS)).recall(layout(PROBES))), vars(expected))
    assert_array_equal(Hopfield.from_patterns(layout(PROBES)).weights, Hopfield.from_patterns(PROBES).weights)


@pytest.mark.parametrize(
    "form", ["csr_matrix", "csc_array", "coo_array", "lil_array", "dok_array", "bsr_array"]
)
def test_sparse_formats_agree(form):
    net = Hopfield(getattr(scipy.sparse, form)(WEIGHTS))
    np.testing.assert_equal(vars(net.recall(PROBES)), vars(Hopfield(WEIGHTS).recall(PROBES)))
    assert_array_equal(net.weights.toarray(), WEIGHTS)


@pytest.mark.parametrize("dtype", [np.int8, np.int64, np.float32])
def test_states_keep_their_type_and_the_input_is_left_alone(dtype):
    probes = PROBES.astype(dtype)
    assert Hopfield(WEIGHTS).recall(probes).states.dtype == dtype
    assert_array_equal(probes, PROBES)


def test_one_probe_gives_scalars():
    net = Hopfield(PAIR)
    result = net.recall([1, 1])
    assert (result.states.shape, result.energy, result.period, result.n_iter) == ((2,), -1.0, 1, 0)
    assert result.converged is True
    assert isinstance(net.energy([1, 1]), float)


def test_a_network_cannot_be_changed():
    weights, thresholds = np.array(PAIR, float), np.zeros(2)
    net = Hopfield(weights, thresholds)
    weights[:], thresholds[:] = 9, 9
    assert (net.weights.tolist(), net.thresholds.tolist(), net.energy([1, 1])) == (PAIR, [0, 0], -1)
    for name in ("weights", "thresholds"):
        with pytest.raises(ValueError, match="read-only"):
            getattr(net, name)[0] = 1
        with pytest.raises(AttributeError):
            setattr(net, name, 0)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda net: pickle.loads(pickle.dumps(net))])
def test_copies_agree(duplicate):
    sparse = scipy.sparse.csr_array(WEIGHTS)
    for net in (
        Hopfield(WEIGHTS / 3, 1),
        Hopfield(sparse, ties="keep"),
        Hopfield.from_patterns(PROBES[:4], -2),
    ):
        np.testing.assert_equal(vars(duplicate(net).recall(PROBES)), vars(duplicate(net.recall(PROBES))))


def test_asymmetry_from_rounding_is_averaged_away():
    weights = np.linalg.pinv(PROBES) @ PROBES
    np.fill_diagonal(weights, 0)
    net = Hopfield(weights)
    assert_array_equal(net.weights, net.weights.T)
    assert net.recall(PROBES, max_sweeps=0).converged.all()


@pytest.mark.parametrize("form", [np.array, scipy.sparse.coo_array])
@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([[0, 1, 2], [1, 0, 1]], r"square matrix .* \(2, 3\)"),
        ([0, 1], "square matrix"),
        (np.empty((0, 0)), "at least one row"),
        ([[0, 1], [2, 0]], r"symmetric, got 1.0 at \[0, 1\] and 2.0 at \[1, 0\]"),
        ([[0, 1], [0, 0]], r"pass weights \+ weights.T"),
        ([[0, 1e308], [-1e308, 0]], "symmetric"),
        ([[0, 1], [1, 3]], r"zero diagonal, got 3.0 at \[1, 1\]"),
        ([[0, np.nan], [np.nan, 0]], "weights must be finite, got NaN"),
        (1e308 * (1 - np.eye(3)), "too large"),
    ],
)
def test_bad_weights(form, weights, message):
    with pytest.raises(ValueError, match=message):
        Hopfield(form(weights))


@pytest.mark.parametrize(
    ("states", "message"),
    [
        ([[1, 1], [1, 0]], r"only -1 and \+1, got 0 in row 1 at neuron 1; 2 \* x - 1"),
        ([True, False], "got 0"),
        (np.array([1, 255], np.uint8), "got 255"),
        ([1, 0.5], "got 0.5"),
        ([1, np.nan], "got NaN"),
        (np.ma.masked_array([1, 1], [0, 1]), "got NaN"),
        ([], "is empty"),
        (np.empty((0, 2)), "is empty"),
        (np.ones((1, 1, 2)), "1-dimensional, or 2-dimensional"),
        (None, "1-dimensional, or 2-dimensional"),
    ],
)
def test_bad_states(states, message):
    for call in Hopfield(PAIR).recall, Hopfield(PAIR).energy, Hopfield.from_patterns:
        with pytest.raises(ValueError, match=message):
            call(states)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: Hopfield(PAIR, [1, 2, 3]), ValueError, "thresholds .* each of the 2 neurons"),
        (lambda: Hopfield(PAIR, [1, np.inf]), ValueError, "thresholds must be finite"),
        (lambda: Hopfield(PAIR, 1e308), ValueError, "thresholds are too large"),
        (lambda: Hopfield(PAIR).recall([1, 1], device="gpu"), ValueError, "device must be one of"),
        (lambda: Hopfield(PAIR, ties="flip"), ValueError, "ties must be one of"),
        (lambda: Hopfield("weights"), TypeError, "weights must hold real numbers"),
        (lambda: Hopfield(PAIR).recall([1, 1, 1]), ValueError, "each of the 2 neurons"),
        (lambda: Hopfield(PAIR).recall([1, 1], "async"), ValueError, "order must be one of"),
        (lambda: Hopfield(PAIR).recall([1, 1], max_sweeps=-1), ValueError, "max_sweeps must be at least 0"),
        (lambda: Hopfield(PAIR).recall([1, 1], seed="a"), TypeError, "seed must be"),
        (lambda: Hopfield.from_patterns(np.ones(10**7, np.int8)), fastci.LimitError, "10000000 neurons"),
        (lambda: Hopfield(np.broadcast_to(0, (10**7, 10**7))), fastci.LimitError, "sparse matrix"),
        (lambda: Hopfield(scipy.sparse.coo_array((10**14, 10**14))), fastci.LimitError, "fewer neurons"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_a_run_loads_no_heavy_package():
    code = """
        import sys
        from fastci.neural import Hopfield
        Hopfield.from_patterns([[1, -1, 1]]).recall([1, 1, 1])
        Hopfield([[0, 1], [1, 0]]).anneal()
        print([name for name in ("sklearn", "pandas", "scipy.sparse", "numba.cuda") if name in sys.modules])
    """
    assert run_python(code) == "[]"
