import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp
from scipy.optimize import approx_fprime
from sklearn.exceptions import ConvergenceWarning

import fastci
from fastci.neural import ode, optimizers

TIMES = np.array([0, 1, 1.5, 3, 4, 7, 10])
COOLED = 20 + 80 * np.exp(-0.2 * TIMES)


def cooling(t, state, p):
    return -p[0] * (state[0] - 20)


def spring(t, state, p):
    return -p[0] * state[0]


def driven(t, state, p):
    return -p[0] * np.sin(state[0]) - p[1] * state[-1] * state[0].sum() + np.cos(p[2] * t)


@fastci.jit
def predators(t, state, p):
    prey, hunters = state[0]
    return np.array([prey * (p[0] - p[1] * hunters), hunters * (p[2] * prey - p[3])])


@pytest.mark.parametrize(
    ("dt", "expected"),
    [
        (4, [23.2, 20.64, 20.0256]),
        (2, [30.368, 23.73248, 20.48372941]),
        (1, [33.4217728, 25.49755814, 20.9223372]),
    ],
)
def test_cooling_example(dt, expected):
    course = ode.simulate(cooling, 100, dt, 20 // dt, [0.2])
    assert_allclose(course[[8 // dt, 12 // dt, 20 // dt], 0], expected, atol=1e-7)


def test_small_steps_reach_the_exact_cooling():
    course = ode.simulate(numba.njit(cooling), 100, 1e-5, 2_000_000, 0.2)
    assert_allclose(course[[800_000, 1_200_000, -1], 0], [36.15172144, 27.25743626, 21.46525111], rtol=1e-6)


@pytest.mark.parametrize(
    ("update", "velocities", "places"),
    [
        ("sequential", [-0.5, -0.975, -1.40125, -1.7574375, -2.025753125, -2.192781094],
         [0.95, 0.8525, 0.712375, 0.53663125, 0.3340559375, 0.1147778281]),
        ("simultaneous", [-0.5, -1.0, -1.475, -1.9, -2.25125, -2.5075],
         [1.0, 0.95, 0.85, 0.7025, 0.5125, 0.287375]),
    ],
)  # fmt: skip
def test_spring_example(update, velocities, places):
    assert_allclose(
        ode.simulate(spring, [1, 0], 0.1, 6, [5], update=update)[1:].T, [places, velocities], atol=1e-8
    )


def test_the_half_step_start_is_of_second_order():
    misses = [
        ode.simulate(spring, [1, 0], 1 / n, n, [4], update="half_step")[-1, 0] - np.cos(2) for n in (50, 100)
    ]
    assert misses[0] / misses[1] == pytest.approx(4, rel=0.01)


def test_a_planet_keeps_its_angular_momentum_and_comes_back():
    gravity = lambda t, state, p: -state[0] / np.linalg.norm(state[0]) ** 3  # noqa: E731
    period = 2 * np.pi * (4 - 1.63**2) ** -1.5
    course = ode.simulate(gravity, [[0.5, 0], [0, 1.63]], period / 1000, 1000, update="half_step")
    assert_allclose(np.linalg.det(course), 0.5 * 1.63)
    assert_allclose(course[-1, 0], [0.5, 0], atol=1e-3)


def test_a_third_order_equation_in_time_matches_scipy():
    f = lambda t, state, p: t - state[0] * state[2]  # noqa: E731
    exact = solve_ivp(lambda t, s: [s[1], s[2], f(t, s, ())], (2, 3), [1, 0, -1], rtol=1e-9).y[:, -1]
    assert_allclose(ode.simulate(f, [1, 0, -1], 1e-4, 10_000, t0=2)[-1], exact, atol=5e-4)


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize(
    ("shape", "update"),
    [((1,), "simultaneous"), ((3, 2), "simultaneous"), ((3, 2), "sequential"), ((2,), "half_step")],
)
def test_gradients_match_finite_differences(shape, update, restart):
    rng = np.random.default_rng(0)
    start, observed, parameters = rng.normal(size=shape), rng.normal(size=(7, *shape[1:])), rng.random(3)
    observed.flat[3] = np.nan

    def run(point):
        arguments = point[3:].reshape(shape), TIMES / 5, observed, point[:3]
        return ode.gradient(driven, *arguments, substeps=2, update=update, restart=restart)

    point = np.append(parameters, start)
    assert_allclose(
        np.concatenate(run(point)[1:], axis=None), approx_fprime(point, lambda x: run(x)[0]), 1e-5, 1e-6
    )


def test_a_restart_predicts_each_measurement_from_the_last():
    loss, *_ = ode.gradient(cooling, 100, TIMES, COOLED, [0.3], substeps=4, restart=True)
    predicted = 20 + (COOLED[:-1] - 20) * (1 - 0.3 * np.diff(TIMES) / 4) ** 4
    assert loss == pytest.approx(((predicted - COOLED[1:]) ** 2).sum() / 7)


@pytest.mark.parametrize("solver", ["lbfgs", "adam", optimizers.Rprop()])
def test_the_cooling_constant_is_found(solver):
    result = ode.fit(cooling, 100, TIMES, COOLED, [0.5], solver=solver, max_iter=200)
    assert_allclose(result.parameters, 0.2, rtol=0.02)
    assert_allclose(result.values, COOLED, rtol=0.01)


@pytest.mark.parametrize("guess", [1e-3, 0, 3])
def test_guesses_far_off_find_the_same_constant(guess):
    assert_allclose(ode.fit(cooling, 100, TIMES, COOLED, [guess]).parameters, 0.2, rtol=0.02)


def test_a_compiled_system_is_fitted_with_its_start_from_noisy_and_missing_values():
    true, times = np.array([1.1, 0.4, 0.1, 0.4]), np.linspace(0, 20, 41)
    exact = solve_ivp(
        lambda t, x: predators.py_func(t, x[None], true), (0, 20), [8, 2], t_eval=times, rtol=1e-8
    )
    observed = exact.y.T + np.random.default_rng(0).normal(0, 0.03, (41, 2))
    observed[::3, 1] = np.nan
    arguments = predators, [[7.5, 2.2]], times, observed
    rough = ode.fit(*arguments, [0.5, 0.5, 0.5, 0.5], restart=True)
    result = ode.fit(*arguments, rough.parameters, substeps=200, fit_start=True)
    assert_allclose(np.append(result.parameters, result.start), [*true, 8, 2], rtol=0.03)
    compiled, plain = (ode.gradient(f, *arguments[1:], true) for f in (predators, predators.py_func))
    assert_allclose(np.concatenate(compiled, axis=None), np.concatenate(plain, axis=None), rtol=1e-7)


def test_stopping_early_warns():
    with pytest.warns(ConvergenceWarning, match="short of a minimum"):
        ode.fit(cooling, 100, TIMES, COOLED, [0.9], max_iter=1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ode.simulate(spring, 1, 0.1, 5, [1], update="half_step"), "needs an equation of order 2"),
        (
            lambda: ode.simulate(lambda t, state, p: state, [1, 0], 0.1, 5),
            "f must return the highest derivative",
        ),
        (lambda: ode.simulate(fastci.jit(spring), 1, 0.1, 5), "f reads beyond .* 0 parameters"),
        (
            lambda: ode.fit(numba.njit(lambda t, x, p: x[1]), 1, TIMES, COOLED, [1]),
            r"start has the shape \(1,\)",
        ),
        (lambda: ode.simulate(spring, [], 0.1, 5, [1]), "start must be a number"),
        (lambda: ode.simulate(spring, 1, np.nan, 5, [1]), "dt must be finite"),
        (lambda: ode.simulate(spring, 1, 0.1, 10**15, [1]), "above the limit"),
        (lambda: ode.fit(cooling, 100, TIMES[::-1], COOLED, [1]), "each above the one before"),
        (lambda: ode.fit(cooling, 100, TIMES, COOLED[1:], [1]), r"observed must have the shape \(7,\)"),
        (lambda: ode.fit(cooling, 100, TIMES, COOLED * np.nan, [1]), "with a number after the first time"),
        (lambda: ode.fit(lambda t, state, p: 1, 100, TIMES, COOLED, []), "nothing to fit"),
        (lambda: ode.fit(cooling, 100, TIMES, COOLED, [1e9]), "not finite at the first guess"),
        (
            lambda: ode.fit(cooling, 100, TIMES, COOLED, [1], solver="sgd", learning_rate=1e9),
            "lower learning_rate",
        ),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@numba.njit
def of_changing_length(t, state, p):
    return np.ones(int(p[0]) if t else 2)


def test_a_function_that_returns_nothing_is_refused():
    with pytest.raises(TypeError, match="f must return the highest derivative, got None"):
        ode.simulate(lambda t, state, p: None, 0, 0.1, 3)


@pytest.mark.parametrize(
    ("first", "later", "error", "message"),
    [
        (1.0, None, TypeError, "got None"),
        (1.0, [1.0], ValueError, r"of shape \(\); got \(1,\)"),
        ([1.0, 2.0], None, TypeError, "got None"),
        ([1.0, 2.0], 1.0, ValueError, r"of shape \(2,\); got \(\)"),
        ([1.0, 2.0], np.array([1j, 2]), TypeError, "the result of f"),
    ],
)
def test_each_result_of_a_function_is_checked(first, later, error, message):
    with pytest.raises(error, match=message):
        ode.simulate(lambda t, state, p: later if t else first, [first], 0.1, 3)


@pytest.mark.parametrize("length", [0, 1, 3])
def test_each_result_of_a_compiled_function_is_checked(length):
    with pytest.raises(ValueError, match="with the same length at each call"):
        ode.simulate(of_changing_length, [[0, 0]], 0.1, 3, [length])


@pytest.mark.parametrize("result", [[1.0, 2.0], (1, 2), np.array([1, 2]), np.float32([1, 2])])
def test_a_function_may_return_any_real_vector(result):
    assert ode.simulate(lambda t, state, p: result, [[0, 0]], 0.5, 2)[-1].tolist() == [[1, 2]]
