import itertools
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.datasets import load_iris
from sklearn.linear_model import Perceptron

import fastci
from fastci.neural import logic
from fastci.neural.functions import Activation
from fastci.neural.logic import Network, ThresholdUnit


def corners(n):
    return np.array(list(itertools.product((0, 1), repeat=n)))


TABLES = st.integers(1, 4).flatmap(lambda n: st.lists(st.integers(0, 1), min_size=2**n, max_size=2**n))
LOOP = Network([[0, 0, 4], [1, 0, 0], [-2, 3, 0]], [1, 1, 1], inputs=[0, 1], outputs=[2])


@pytest.mark.parametrize(
    ("weights", "threshold", "table"),
    [([3, 2], 4, [0, 0, 0, 1]), ([2, -2], -1, [1, 0, 1, 1]), ([2, -2, 2], 1, [0, 1, 0, 0, 1, 1, 0, 1])],
)
def test_a_units_truth_table_in_both_codings(weights, threshold, table):
    unit, X = ThresholdUnit(weights, threshold), corners(len(weights))
    assert unit(X).tolist() == [unit(x) for x in X] == table
    bipolar = unit.recoded("bipolar")
    assert_array_equal(bipolar(2 * X - 1), 2 * np.array(table) - 1)
    assert (bipolar.recoded("binary").weights.tolist(), bipolar.recoded("binary").threshold) == (
        weights,
        threshold,
    )


def test_the_forms_of_a_line():
    unit = ThresholdUnit([3, 4], 10)
    for kind, expected in {
        "explicit": ([-0.75], 2.5),
        "implicit": ([3, 4], -10),
        "point_direction": ([1.2, 1.6], [[0.8, -0.6]]),
        "normal": ([1.2, 1.6], [0.6, 0.8]),
    }.items():
        assert_allclose(np.append(*unit.to_form(kind)), np.append(*expected))
    assert unit.side([[0, 0], [2, 1], [3, 4]]).tolist() == [-1, 0, 1]
    assert_allclose(unit.distance([[0, 0], [2, 1], [3, 4]]), [-2, 0, 3])
    assert unit([2, 1]) == 1


@pytest.mark.parametrize("kind", ["explicit", "implicit", "point_direction", "normal"])
@pytest.mark.parametrize("n", [2, 3, 6])
def test_a_form_gives_the_hyperplane_back(kind, n):
    for weights in np.random.default_rng(n).normal(size=(10, n)):
        unit, X = ThresholdUnit(weights, weights[0] - 1), np.random.default_rng(0).normal(size=(9, n))
        sign = np.sign(weights[-1]) if kind == "explicit" else 1
        assert_allclose(
            ThresholdUnit.from_form(kind, *unit.to_form(kind)).distance(X), sign * unit.distance(X)
        )


def test_the_counts_of_separable_functions():
    assert [logic.count_separable(n) for n in range(7)] == [2, 4, 14, 104, 1882, 94572, 15028134]


def test_separate_finds_all_separable_functions():
    X = corners(3)
    units = [(y, unit) for y in corners(8) if (unit := logic.separate(X, y))]
    assert len(units) == 104
    assert all(np.array_equal(unit(X), y) for y, unit in units)


def test_separate_on_real_points():
    X, y = load_iris(return_X_y=True)
    X = X * [1e-9, 1, 1e9, 1] + [0, 1e6, 0, 0]
    assert_array_equal(logic.separate(X, signs := np.where(y == 0, 1, -1))(X), signs)
    assert logic.separate(X, y == 2) is None
    assert logic.separate([[1.0], [1.0]], [0, 1]) is None
    assert logic.separate([[0, 0], [2, 2], [1, 1]], [0, 0, 1]) is None


def test_the_network_of_a_disjunctive_normal_form():
    net = logic.boolean_network(corners(3), [0, 0, 0, 1, 1, 0, 0, 1])
    weights = net.weights.toarray()
    assert weights[3:6, :3].tolist() == [[-2, 2, 2], [2, -2, -2], [2, 2, 2]]
    assert weights[6:, 3:6].tolist() == [[2, 2, 2]]
    assert net.thresholds[3:].tolist() == [3, 1, 5, 1]


@given(TABLES, st.sampled_from(["dnf", "cnf", "smaller"]))
def test_a_boolean_network_computes_its_table(y, form):
    X = corners(len(y).bit_length() - 1)
    net = logic.boolean_network(X, y, form)
    assert net(X).ravel().tolist() == y
    hidden = {"dnf": sum(y), "cnf": len(y) - sum(y), "smaller": min(sum(y), len(y) - sum(y))}[form]
    assert len(net.thresholds) == X.shape[1] + hidden + 1


@given(TABLES, st.sampled_from(["dnf", "cnf"]), st.sampled_from([0, -1]), st.sampled_from([0, -1]))
def test_a_boolean_network_keeps_the_codings_of_its_table(y, form, false_input, false_output):
    X, y = np.where(corners(len(y).bit_length() - 1), 1, false_input), np.where(y, 1, false_output)
    assert_array_equal(logic.boolean_network(X, y, form)(X).ravel(), y)


def test_rows_that_a_table_leaves_out():
    for form, rest in (("dnf", 0), ("cnf", 1)):
        net = logic.boolean_network([[0, 0], [0, 1], [0, 1]], [0, 1, 1], form)
        assert net(corners(2)).ravel().tolist() == [0, 1, rest, rest]


@pytest.mark.parametrize("layout", ["chain", "tree"])
@pytest.mark.parametrize("n", [2, 3, 7, 8])
def test_parity(layout, n):
    X, net = corners(n), logic.parity_network(n, layout)
    assert_array_equal(net(X).ravel(), 1 - X.sum(axis=1) % 2)
    assert_array_equal(logic.parity_network(n, layout, even=False)(X).ravel(), X.sum(axis=1) % 2)
    assert len(net.thresholds) == 4 * n - 3
    depth = np.zeros(4 * n - 3)
    for unit, source in zip(*net.weights.nonzero()):
        depth[unit] = max(depth[unit], depth[source] + 1)
    assert depth[-1] == 2 * (n - 1 if layout == "chain" else np.ceil(np.log2(n)))


@pytest.mark.parametrize(
    ("y", "start", "options", "thresholds", "weights", "errors"),
    [
        ([1, 0], ([2], 1.5), {}, [1.5, 1.5, 0.5, 0.5, -0.5, -0.5], [[1], [0], [0], [-1], [-1], [-1]],
         [2, 2, 1, 2, 1, 0]),
        ([1, 0], ([2], 1.5), {"batch": True}, [1.5, 0.5, 0.5, -0.5, 0.5, -0.5, -0.5],
         [[1], [1], [0], [0], [-1], [-1], [-1]], [2, 1, 2, 1, 1, 1, 0]),
        ([0, 0, 0, 1], ([0, 0], 0), {}, [0, 1, 2, 2, 3, 3], [[1, 1], [2, 1], [2, 1], [2, 2], [2, 1], [2, 1]],
         [2, 3, 3, 2, 1, 0]),
        ([1, 0, 0, 1], ([0, 0], 0), {"max_iter": 5}, [0, 1, 1, 1, 1], [[1, 0]] * 5, [2, 3, 4, 4, 4]),
    ],
    ids=["negation-online", "negation-batch", "conjunction", "biimplication"],
)  # fmt: skip
def test_the_delta_rules_tables(y, start, options, thresholds, weights, errors):
    training = logic.delta_rule(corners(len(start[0])), y, ThresholdUnit(*start), **options)
    assert (training.thresholds.tolist(), training.weights.tolist()) == (thresholds, weights)
    assert (training.errors.tolist(), training.converged) == (errors, errors[-1] == 0)
    assert (training.unit.threshold, training.unit.weights.tolist()) == (thresholds[-1], weights[-1])


def test_adaline_is_scikit_learns_perceptron():
    X = np.random.default_rng(0).normal(size=(200, 5))
    y = np.where(X[:, 0] + X[:, 1] ** 2 > 1, 1, -1)
    start = ThresholdUnit(np.full(5, 0.1), 0, "bipolar")
    unit = logic.delta_rule(X, y, start, learning_rate=0.25, max_iter=7).unit
    peer = Perceptron(eta0=0.5, shuffle=False, max_iter=7, tol=None).fit(X, y, coef_init=np.full(5, 0.1))
    assert_allclose([*unit.weights, -unit.threshold], [*peer.coef_[0], *peer.intercept_])
    assert set(logic.delta_rule(X, y, max_iter=1).unit(X)) == {-1, 1}


@pytest.mark.parametrize("batch", [False, True])
def test_the_delta_rule_learns_setosa(batch):
    X, y = load_iris(return_X_y=True)
    training = logic.delta_rule(X, y == 0, batch=batch, max_iter=10**15)
    assert training.converged
    assert_array_equal(training.unit(X), y == 0)


def test_a_long_trace_joins_its_slices(monkeypatch):
    X, y = load_iris(return_X_y=True)
    whole = logic.delta_rule(X, y == 1, max_iter=40)
    monkeypatch.setattr("fastci._core.progress.SLICE_SECONDS", 1e-5)
    assert_array_equal(logic.delta_rule(X, y == 1, max_iter=40).weights, whole.weights)


def test_the_order_of_updates_decides():
    run = LOOP.run([1, 0], [2, 0, 1])
    assert (run.states.tolist(), run.converged, run.period) == ([[1, 0, 0]] + [[0, 0, 0]] * 4, True, 1)
    run = LOOP.run([1, 0], [2, 1, 0])
    assert run.states.tolist() == [
        [1, 0, 0],
        [1, 1, 0],
        [0, 1, 0],
        [0, 1, 1],
        [0, 0, 1],
        [1, 0, 1],
        [1, 0, 0],
    ]
    assert (run.converged, run.period, run.outputs.tolist()) == (False, 6, [0])
    cut = LOOP.run([1, 0], [2, 1, 0], max_sweeps=1)
    assert (len(cut.states), cut.converged, cut.period) == (3, False, 0)


@given(st.integers(0, 10**6))
def test_synchronous_updates_match_the_definition(seed):
    rng = np.random.default_rng(seed)
    weights, thresholds, state = (
        rng.choice([-2, -1, 1, 2], (5, 5)),
        rng.integers(-2, 3, 5),
        rng.integers(2, size=5),
    )
    run, states = Network(weights, thresholds).run(state), [state.tolist()]
    while states[-1] not in states[:-1]:
        states.append((weights @ states[-1] >= thresholds).astype(int).tolist())
    assert (run.states.tolist(), run.period) == (states[1:], len(states) - 1 - states.index(states[-1]))


def test_each_neuron_has_its_own_functions():
    net = Network(
        [[0, 0, 0, 0, 0], [0, 0, 0, 0, 0], [1, 2, 0, 0, 0], [3, 4, 0, 0, 0], [0, 0, 5, 6, 0]],
        [0, 0, 0.5, 2, 1],
        inputs=[0, 1],
        outputs=[4, 2],
        net_input=["sum", "sum", lambda inputs, weights: (inputs**weights).prod(axis=1), "manhattan", "sum"],
        activation=["step", "step", "tanh", "gaussian", Activation("leaky_relu", 0.5)],
        output=[np.negative, None, None, None, lambda activation: 10 * activation],
    )
    a, b = (X := np.random.default_rng(0).normal(size=(20, 2))).T
    first, second = np.tanh(-a * b**2 - 0.5), np.exp(-((abs(-a - 3) + abs(b - 4)) ** 2) / 8)
    last = 5 * first + 6 * second - 1
    assert_allclose(net(X), np.column_stack([10 * np.maximum(last, last / 2), first]))
    for order in ("topological", "synchronous"):
        assert_array_equal(net.run(X[0], order).outputs, net(X[0]))


def test_an_activation_may_feed_back():
    net = Network([[0, 0], [1, 0]], [0, 0], inputs=[0], activation=lambda net, _, last: (net + last) / 2)
    run = net.run([8], start=4, tol=0.5)
    assert (run.states[:, 1].tolist(), run.converged) == ([6, 7, 7.5], True)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("rectangle", [1, 1, 0, 0]), ("triangle", [1, 0, 0, 0]), ("cosine", [1, 0.5, 0, 0])],
)
def test_a_radial_neuron_at_the_origin_keeps_its_links(name, expected, tmp_path):
    net = Network.from_layers([([[0, 0]], [5])], net_input="euclidean", activation=name)
    fastci.save(net, tmp_path / "net")
    for each in (net, pickle.loads(pickle.dumps(net)), fastci.load(tmp_path / "net")):
        assert_allclose(each([[0, 0], [3, 4], [6, 8], [9, 12]]).ravel(), expected, atol=1e-15)


def test_an_input_neuron_needs_no_radius():
    net = Network([[0, 0], [3, 0]], [0, 2], inputs=[0], net_input="euclidean", activation="triangle")
    assert net([4]).tolist() == [4, 0.5]


def test_functions_that_were_written_for_other_arguments():
    net = Network([[0, 0], [2, 0]], [0, 1], inputs=[0], net_input=lambda x, w: np.sum(x * w))
    assert net([1]).tolist() == [1, 1]
    with pytest.raises(ValueError, match="net_input of neuron 1 must have one value a row"):
        net([[1], [0]])
    with pytest.raises(TypeError, match=r"neuron 0 is called as f\(net, threshold, previous\)"):
        Network([[1]], [0], activation=np.tanh).run([1])


def test_the_fredkin_gate():
    hidden = [[2, -2, 0], [2, 2, 0], [0, 2, 2], [0, -2, 2]], [1, 3, 3, 1]
    net = Network.from_layers([hidden, (csr_array([[2, 0, 2, 0], [0, 2, 0, 2]]), [1, 1])])
    assert net(corners(3)).tolist() == [[0, 0], [0, 1], [0, 0], [1, 0], [1, 0], [1, 1], [0, 1], [1, 1]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ThresholdUnit([], 0), "at least 1 input"),
        (lambda: ThresholdUnit([1, np.nan], 0), "weights must be finite"),
        (lambda: ThresholdUnit([1, 2], 0)([[1, 2, 3]]), "X must have 2 columns"),
        (lambda: ThresholdUnit([0, 0], 0).distance([1, 2]), "no hyperplane"),
        (lambda: ThresholdUnit([1, 0], 0).to_form("explicit"), "no explicit form"),
        (lambda: ThresholdUnit.from_form("point_direction", [1, 2], [0, 0]), "linearly independent"),
        (lambda: ThresholdUnit.from_form("normal", [1, 2], [1]), "the point's shape"),
        (lambda: logic.count_separable(7), "above the limit of 6"),
        (lambda: logic.separate([[0], [1]], [1, 2]), "only 0 and 1"),
        (lambda: logic.delta_rule([[0], [1]], [1]), "each of the 2 rows"),
        (lambda: logic.delta_rule([[0], [1]], [1, 0], ThresholdUnit([1, 1], 0)), "each of the 1 columns"),
        (lambda: logic.delta_rule([[1e308], [1e308]], [0, 1], learning_rate=9), "overflowed"),
        (lambda: logic.boolean_network([[0], [1], [0]], [0, 1, 1]), "row 2 of X repeats"),
        (lambda: logic.parity_network(1), "n_inputs must be at least 2"),
        (lambda: Network(np.eye(2), [1]), "square"),
        (lambda: Network(np.eye(2), [1, 1], inputs=[2]), "from 0 to 1, got 2"),
        (lambda: Network(np.eye(2), [1, 0], activation="gaussian"), "radius of neuron 1"),
        (lambda: Network(np.eye(2), [1, 1], activation=["step"]), "a list of 2"),
        (
            lambda: Network([[1e300]], [0], activation="identity", output=lambda a: a * np.inf).run([1]),
            "neuron 0",
        ),
        (
            lambda: Network.from_layers([([[1]], [0]), ([[1, 1]], [0])]),
            r"layer 1 must have the shape \(1, 1\)",
        ),
        (lambda: Network.from_layers(([[1, 1]], [0.5])), "a list of pairs"),
        (lambda: Network.from_layers([]), "not empty"),
        (lambda: ThresholdUnit([1e200, 1e200], 1).side([[0, 0], [1e200, -1e200]]), "overflows in row 1"),
        (lambda: LOOP([1, 0]), "form a cycle"),
        (lambda: LOOP.run([1, 0], []), "not empty"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
