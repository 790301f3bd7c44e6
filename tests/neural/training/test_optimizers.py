"""The optimisers against worked examples, plain Python and PyTorch."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastci.neural import optimizers as o
from fastci.neural._training.optimisers import new_optimiser, optimiser_state
from fastci.neural._training.solvers import SOLVERS
from fastci.neural._training.steps import take_step

POLYNOMIAL = np.polynomial.Polynomial([6, -18, 115 / 6, -7, 5 / 6])


def valley(p):
    return (1 - p[0]) ** 2 + 10 * (p[1] - p[0] ** 2) ** 2


def valley_gradient(p):
    return np.array([-2 * (1 - p[0]) - 40 * p[0] * (p[1] - p[0] ** 2), 20 * (p[1] - p[0] ** 2)])


@pytest.mark.parametrize(
    ("solver", "rate", "points"),
    [
        ("sgd", 0.01, [0.2, 0.3114666667, 0.5352367432, 0.6405639738]),
        ("sgd", 0.001, [0.2, 0.2111466667, 0.2525174784, 0.2979435416]),
        ("sgd", 0.25, [1.5, 0.625, 1.991800734, 0.8984396173]),
        ("sgd", 0.05, [2.6, 2.685333333, 3.096581412, 3.32682278]),
        ("momentum", 0.001, [0.2, 0.2111466667, 0.3366514567, 0.562322095]),
        ("supersab", 0.3, [1.5, 0.45, 0.7232830171, 0.7231918255]),
    ],
)
def test_ten_steps_on_a_polynomial(solver, rate, points):
    options = {"solver": solver, "learning_rate": rate, "max_iter": 10, "tol": 0, "trace": True}
    result = o.descend(POLYNOMIAL, points[0], POLYNOMIAL.deriv(), **options)
    assert_allclose(result.trace[[0, 1, 5, 10]], points, atol=1e-7)
    assert (result.x, result.fun, result.nit) == (result.trace[10], POLYNOMIAL(result.x), 10)
    assert not result.success


@pytest.mark.parametrize(
    ("solver", "point"),
    [
        ("manhattan", [-0.7, 0.8]),
        ("momentum", [0.7313065008, 0.2062050338]),
        (o.SGD(0.9, accumulate="gradients"), [0.7313065008, 0.2062050338]),
        (o.SGD(0.9, nesterov=True, lookahead=True), [0.6825273824, 0.4498447165]),
        (o.SGD(0.9, nesterov=True, accumulate="gradients"), [0.729102513, 0.504380376]),
        ("rprop", [-0.6620050551, 0.5031161188]),
        ("adagrad", [-0.5741931353, 0.9273404241]),
        ("rmsprop", [-0.1750792277, 0.08611816307]),
        ("adadelta", [-0.5889653856, 0.9151096304]),
        (o.Adam(epsilon=1e-6), [-0.6929825725, 0.8096791174]),
        (o.Adam(epsilon=1e-6, bias_correction=False), [-0.5983165687, 0.5211696588]),
        (o.NAdam(epsilon=1e-6), [-0.7127830689, 0.7905502097]),
        (o.AdaMax(epsilon=1e-6), [-0.6805317573, 0.8307401435]),
    ],
    ids=str,
)
def test_twenty_steps_in_a_curved_valley(solver, point):
    assert_allclose(
        o.descend(valley, [-0.5, 1], valley_gradient, solver=solver, max_iter=20).x, point, atol=1e-9
    )


def steps(solver, gradients, rates=None, start=0.0):
    """Return the changes that these gradients bring, one row of each a step."""
    parameters, changes = np.full(gradients.shape[1], start, gradients.dtype), []
    optimiser = new_optimiser(solver, 0.1, parameters)
    for i, optimiser.gradient[:] in enumerate(gradients):
        optimiser.settings["rate"], before = 0.1 if rates is None else rates[i], parameters.copy()
        take_step(optimiser, 1.0)
        changes.append(parameters - before)
    return np.array(changes)


@pytest.mark.parametrize("curvature_test", [False, True])
@pytest.mark.parametrize("gradient_term", [False, True])
def test_quickprop_follows_its_definition(curvature_test, gradient_term):
    gradients = np.random.default_rng(0).integers(-3, 4, (8, 101)) * np.pi  # With zeros and repeats.
    changes = steps(o.Quickprop(2, curvature_test=curvature_test, gradient_term=gradient_term), gradients)
    for column, found in zip(gradients.T, changes.T):
        old = change = 0
        for new, actual in zip(column, found):
            if change == 0 or new == old:
                change = -0.1 * new
            else:
                jump = np.clip(new / (old - new) * change, -2 * abs(change), 2 * abs(change))
                if curvature_test and (old - new) / change > 0:
                    jump = -np.sign(new) * 2 * abs(change)
                change = jump - 0.1 * new * (gradient_term and old * new > 0)
            assert actual == pytest.approx(change, abs=1e-12)
            if 0 < abs(change) < 1e-9:  # Rounding decides whether this counts as no step.
                break
            old = new


def test_quickprop_jumps_to_a_parabolas_apex():
    solver = o.Quickprop(100, gradient_term=False)
    result = o.descend(lambda u: (u - 3) ** 2, 0, lambda u: 2 * u - 6, solver=solver, learning_rate=0.1)
    assert (result.nit, result.success, result.x) == (2, True, pytest.approx(3))


@pytest.mark.parametrize("kind", [o.SuperSAB, o.Rprop])
def test_adapted_sizes_keep_their_bounds_and_see_tiny_gradients(kind):
    gradients = np.array([[1, (-1) ** i, 1e-200] for i in range(21)])
    changes = steps(kind(low=0.01, high=0.5), gradients)
    assert_allclose(changes[-1], [-0.5, -0.01, -0.5 if kind is o.Rprop else -0.5e-200])


def test_the_forms_of_momentum_part_when_the_rate_changes():
    changes = [
        steps(o.SGD(0.5, accumulate=what), np.ones((2, 1)), [1, 0.1])[1] for what in ("changes", "gradients")
    ]
    assert_allclose(changes, [[-0.6], [-0.15]])


@pytest.mark.parametrize(("kind", "change"), [(o.NAdam, 0.19 / 0.001**0.5), (o.AdaMax, 0.1)])
def test_a_first_step_without_bias_correction(kind, change):
    assert_allclose(steps(kind(bias_correction=False), np.full((1, 1), 7.0)), -0.1 * change, 1e-6)


@pytest.mark.parametrize("name", SOLVERS)
def test_weight_decay_shrinks_what_has_no_gradient(name):
    solver = type(SOLVERS[name])(**vars(SOLVERS[name]) | {"weight_decay": 0.25})
    assert_array_equal(steps(solver, np.zeros((2, 3)), start=4.0), [[-1] * 3, [-0.75] * 3])


@pytest.mark.parametrize(("size", "n_weights"), [(1, 0), (7, 7), (8, 3), (37, 16), (37, 35)])
def test_a_step_keeps_within_its_array_and_spares_the_biases(size, n_weights):
    memory = np.arange(1.0, 60)
    expected, optimiser = memory.copy(), new_optimiser(o.SGD(), 0.1, memory[:size], n_weights, 0.5)
    optimiser.gradient[:] = 6
    assert take_step(optimiser, 2.0) == 0.25 * np.sum(expected[:n_weights] ** 2)
    expected[:n_weights] *= 1 - 0.1 * 0.5 / 2
    expected[:size] -= 0.3
    assert_allclose(memory, expected)
    assert not optimiser.gradient.any()


def test_a_state_of_another_size_is_refused():
    state = optimiser_state(new_optimiser(o.Adam(), 0.1, np.zeros(3)))
    with pytest.raises(ValueError, match="moments have the shape"):
        new_optimiser(o.Adam(), 0.1, np.zeros(40), state=state)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(
    ("solver", "name", "options"),
    [
        (o.SGD(0.8, nesterov=True, accumulate="gradients"), "SGD", {"momentum": 0.8, "nesterov": True}),
        (o.Rprop(), "Rprop", {}),
        (o.AdaGrad(), "Adagrad", {"eps": 1e-6}),
        (o.RMSProp(0.9), "RMSprop", {"alpha": 0.9, "eps": 1e-6}),
        (o.AdaDelta(), "Adadelta", {"lr": 1, "rho": 0.95}),
        (o.Adam(epsilon=0.01), "Adam", {"eps": 0.01}),
        (o.AdaMax(beta_2=0.81), "Adamax", {"betas": (0.9, 0.9)}),
    ],
)
def test_pytorch_takes_the_same_steps(solver, name, options, dtype):
    torch = pytest.importorskip("torch")
    gradients = np.random.default_rng(0).normal(size=(30, 21)).astype(dtype)
    parameters = torch.from_numpy(np.zeros(21, dtype))
    theirs = getattr(torch.optim, name)([parameters], **{"lr": 0.1} | options)
    for parameters.grad in torch.from_numpy(gradients):
        theirs.step()
    assert_allclose(steps(solver, gradients).sum(axis=0), parameters.numpy(), atol=2e-5)


def test_restarts_leave_a_local_minimum():
    best, _, local = POLYNOMIAL.deriv().roots()
    assert o.descend(POLYNOMIAL, 3).x == pytest.approx(local)
    first, second = (o.descend(POLYNOMIAL, 3, restarts=6, spread=3, seed=0) for _ in range(2))
    assert first.x == second.x == pytest.approx(best)


def test_ascent_on_a_matrix_by_differences_leaves_the_start_alone():
    start, top = np.zeros((2, 3)), np.arange(6.0).reshape(2, 3)
    result = o.descend(lambda x, c: 5 - np.sum((x - c) ** 2), start, args=(top,), maximize=True, trace=True)
    assert_allclose(result.x, top, atol=1e-5)
    assert (result.success, result.fun, result.trace.shape) == (
        True,
        pytest.approx(5),
        (result.nit + 1, 2, 3),
    )
    assert not start.any()


def test_divergence_is_reported():
    with np.errstate(over="ignore", invalid="ignore"):
        result = o.descend(lambda u: u**4, 5, lambda u: 4 * u**3, learning_rate=1)
    assert not result.success
    assert "not finite" in result.message


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: o.SGD(1.5), "momentum"),
        (lambda: o.SGD(0.9, lookahead=True), "needs nesterov"),
        (lambda: o.Rprop(low=2, high=1), "low must be at most high"),
        (lambda: o.SuperSAB(shrink=0), "shrink"),
        (lambda: o.Adam(beta_2=1), "beta_2 must be below 1"),
        (lambda: o.Adam(bias_correction="yes"), "bias_correction"),
        (lambda: o.Manhattan(weight_decay=-1), "weight_decay"),
        (lambda: o.descend(valley, [0, 0], solver=o.Adam), "solver"),
        (lambda: o.descend(valley, [0, np.nan]), "x0"),
        (lambda: o.descend(valley, []), "x0"),
        (lambda: o.descend(valley, [0, 0], lambda p: 1), "shape of x0"),
        (lambda: o.descend(lambda p: p, [0, 0]), "one number"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("functions", [(lambda x: None, None), (abs, lambda x: None)])
def test_a_function_that_returns_nothing_is_refused(functions):
    with pytest.raises(TypeError, match="got None"):
        o.descend(functions[0], 1.0, functions[1])
