import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

from fastci._core.cuda.memory import download_all
from fastci.neural import Hopfield
from fastci.neural._hopfield import runs
from fastci.neural._hopfield.cuda import runs as launches
from tests.gpu import Foreign, card, leave_free
from tests.neural.hopfield.reference import spins, symmetric

ORDERS = ["cyclic", "synchronous", "random"]
NETWORKS = {
    "dense": lambda size: Hopfield(symmetric(size, 2), np.arange(size) % 3 - 1, ties="keep"),
    "sparse": lambda size: Hopfield(csr_array(symmetric(size, 2, 0.3)), np.arange(size) % 3 / 2),
    "hebbian": lambda size: Hopfield.from_patterns(spins((5, size), 2), 1),
    "real": lambda size: Hopfield(symmetric(size).astype(np.float32), 0.1),
    "real sparse": lambda size: Hopfield(csr_array(symmetric(size, density=0.3)), 0.1),
}


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    if not card():
        monkeypatch.setattr(launches, "_WARP", 3)


def assert_agree(ours, expected):
    for name, values in vars(expected).items():
        found = download_all(getattr(ours, name))
        if name == "energy":
            assert_allclose(found, values, atol=1e-10, strict=True)
        else:
            assert_array_equal(found, values, strict=True)


def check_recall(net, probes, order, **options):
    result = net.recall(probes, order, seed=1, device="cuda", **options)
    assert_agree(result, net.recall(probes, order, seed=1, **options))
    return result


def check_anneal(net, *arguments, **options):
    assert_agree(
        net.anneal(*arguments, seed=1, device="cuda", **options), net.anneal(*arguments, seed=1, **options)
    )


@pytest.mark.parametrize(
    ("kind", "order"),
    [
        *((kind, order) for kind in ("dense", "sparse") for order in ORDERS),
        ("hebbian", "cyclic"),
        ("real", "random"),
        ("real sparse", "synchronous"),
    ],
)
def test_recall_gives_the_cpus_result(gpu, kind, order):
    assert check_recall(NETWORKS[kind](13), spins((3, 13)), order).n_iter.any()


@pytest.mark.parametrize("kind", NETWORKS)
def test_annealing_gives_the_cpus_result(gpu, kind):
    check_anneal(NETWORKS[kind](13), 2, 4)


@pytest.mark.parametrize("kind", ["dense", "hebbian"])
def test_states_of_several_words(gpu, kind):
    net, probes = NETWORKS[kind](150), spins((1, 150))
    assert_agree(net.recall(Foreign(probes), max_sweeps=1, device="cuda"), net.recall(probes, max_sweeps=1))


def test_the_smallest_jobs(gpu):
    check_recall(Hopfield([[0]], 1), [1], "cyclic")
    check_recall(Hopfield([[0, 1], [1, 0]]), [[1, 1], [1, -1]], "cyclic", max_sweeps=0)
    check_anneal(Hopfield(csr_array((1, 1))), 2, 0)


def test_rounds_and_global_memory_change_nothing(gpu, monkeypatch):
    monkeypatch.setattr(runs, "SLICE_SECONDS", 0)
    monkeypatch.setattr(runs, "SHORTEST_ROUND", 1)
    monkeypatch.setattr(launches, "SHARED_BYTES", 0)
    result = check_recall(NETWORKS["sparse"](10), spins((6, 10)), "synchronous", max_sweeps=10**15)
    assert 2 in result.period
    assert len(set(result.n_iter)) > 1
    check_anneal(NETWORKS["dense"](10), 2, beta=[0.1, 0.5, 2, 0.01])


def test_chunks_change_nothing(simulator):
    net = NETWORKS["dense"](8)
    check_anneal(net, 1, 0)
    leave_free(simulator, 150)
    check_recall(net, spins((3, 8)), "random")
    check_anneal(net, 3, 2)
    assert max(shape[0] for _, shape, _ in simulator.launched) < 3


@pytest.mark.parametrize("dtype", [np.int8, np.float32])
def test_states_on_the_card_stay_there(gpu, dtype):
    net, probes = NETWORKS["dense"](7), spins((2, 7)).astype(dtype)
    result = net.recall(Foreign(probes.T, np.transpose), device="cuda")
    assert all(hasattr(column, "__cuda_array_interface__") for column in vars(result).values())
    assert_agree(result, net.recall(probes))
    single = net.recall(Foreign(probes[0]), device="cuda")
    assert isinstance(single.converged, bool)
    assert_agree(single, net.recall(probes[0]))
    for starts in probes, probes[0]:
        found = net.anneal(2, 2, states=Foreign(starts), seed=0, device="cuda")
        assert hasattr(found.energy, "__cuda_array_interface__")
        assert_agree(found, net.anneal(2, 2, states=starts, seed=0))
    assert_agree(pickle.loads(pickle.dumps(net)).recall(probes), net.recall(probes))


@pytest.mark.parametrize(
    ("states", "message"),
    [
        (np.float32([[1, 1], [1, np.nan], [0, 1]]), "got NaN in row 1 at neuron 1"),
        (np.array([True, False]), r"got 0.0 in row 0 at neuron 1; 2 \* x - 1"),
        (np.int8([1, 1, 1]), "each of the 2 neurons"),
        (np.empty((0, 2), np.int8), "is empty"),
    ],
)
def test_bad_states_on_the_card(gpu, states, message):
    net = Hopfield([[0, 1], [1, 0]])
    with pytest.raises(ValueError, match=message):
        net.recall(Foreign(states), device="cuda")
    with pytest.raises(TypeError, match="pass device='cuda'"):
        net.recall(Foreign(states))


def test_whole_weights_are_summed_in_integers(simulator):
    check_recall(NETWORKS["dense"](4), spins(4), "cyclic")
    assert ".local" not in simulator.ptx("recall_blocks")
    assert not [name for name in simulator.doubles("recall_blocks") if name.startswith(("mul", "fma"))]
