"""Closed loops against plain Python, and the checks of a rule base against a dense search."""

import math
import pickle

import numba
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import expm

import fastci
from fastci.fuzzy import Gaussian, Linear, RuleBlock, System, Trapezoid, Triangle, Variable
from fastci.fuzzy._control import simulation
from fastci.fuzzy.control import Plant, conflicts, gaps, local_models, simulate

ALWAYS = Variable((0, 1), {"on": Trapezoid(-math.inf, 0, 1, math.inf)})
SIGNS = Variable((-2, 2), {"minus": Gaussian(-1, 2), "plus": Gaussian(1, 2)}, clip=False)


@numba.njit
def cart(state, action, drag, wall):
    state[1] += 0.1 * (action[0] - drag * state[1])
    state[0] += 0.1 * state[1]
    return state[0] ** 2 if state[0] < wall else math.inf


def new_cart(wall=1e9, steps=30):
    return Plant(cart, [[0, 0], [1, -1], [0.5, 3]], steps, (0.5, wall))


def controller(n_inputs):
    names = "abc"[:n_inputs]
    y = Variable(
        (-1, 1), {"minus": Linear([0.3, 0.1, 0.01][:n_inputs]), "plus": Linear([0.6, 0.2, 0][:n_inputs], 0.1)}
    )
    rules = [f"if a is {sign} then u is {sign}" for sign in SIGNS.terms]
    return System(dict.fromkeys(names, SIGNS), {"u": y}, rules, defuzzifier="weighted_average")


@pytest.mark.parametrize(("kind", "n_inputs"), [("state", 2), ("p", 1), ("pd", 2), ("pi", 2), ("pid", 3)])
def test_a_loop_is_what_python_makes_of_it(kind, n_inputs):
    plant, system, dt = new_cart(), controller(n_inputs), 0.5
    setpoint, noise = np.repeat([1.0, -1], 15), np.random.default_rng(0).normal(0, 0.1, 30)
    wanted = {} if kind == "state" else {"setpoint": setpoint}
    result = simulate(system, plant, kind, dt=dt, bounds=(-0.8, 1), disturbance=noise, **wanted)
    for episode, state in enumerate(plant.starts.copy()):
        errors, u, cost = [0, 0], 0, 0
        for t in range(30):
            errors.append(setpoint[t] - state[0])
            seen = [np.diff(errors, order)[-1] / dt**order for order in range(n_inputs)]
            answer = system(*(state if kind == "state" else seen))
            u = np.clip(u + dt * answer if "i" in kind else answer, -0.8, 1)
            cost += cart.py_func(state, [u + noise[t]], *plant.args)
            assert_allclose(result.actions[episode, t], u + noise[t], atol=1e-10)
            assert_allclose(result.states[episode, t + 1], state, atol=1e-10)
        assert result.cost[episode] == pytest.approx(cost)
    assert_array_equal(result.final, result.states[:, -1])


def test_a_failure_ends_its_own_episode_alone():
    free, walled = (simulate(None, new_cart(wall)) for wall in (1e9, 2.0))
    length = np.argmax(free.states[2, 1:, 0] >= 2)
    assert (walled.lengths.tolist(), walled.failed.tolist()) == ([30, 30, length], [False, False, True])
    assert walled.cost[2] == pytest.approx((free.states[2, 1 : length + 1, 0] ** 2).sum())
    assert np.isnan(walled.states[2, length + 2 :]).all()


def test_no_answer_is_a_failure():
    v = Variable((-9, 9), {"near": Triangle(-0.4, 0, 0.4)})
    system = System({"x": v}, {"u": v}, ["if x is near then u is near"])
    assert simulate(system, new_cart()).lengths.tolist() == [30, 0, 0]


def test_a_long_run_in_stages_on_threads_is_one_run():
    plant = Plant(cart, np.random.default_rng(0).normal(size=(300, 2)), 2000, (0.5, 1e9))
    with fastci.set_options(threads=3):
        many = simulate(controller(2), pickle.loads(pickle.dumps(plant)), "pi", record=False)
    one = simulate(controller(2), Plant(cart, plant.starts[-1], 2000, plant.args), "pi")
    assert many.states is None
    assert (many.cost[-1], *many.final[-1]) == (one.cost[0], *one.final[0])


def test_a_long_run_starts_with_one_step(monkeypatch):
    """However slow the plant, Ctrl-C is then seen after a step."""
    stages = []
    monkeypatch.setattr(simulation, "run_rows", lambda *args, **_: stages.append(args[3:5]))
    simulate(None, new_cart(steps=10**9), record=False)
    assert stages == [(0, 1)]


def test_a_bound_may_be_missing():
    pushed = [simulate(None, new_cart(), bounds=bounds).actions for bounds in ((1, None), (None, -2))]
    assert [np.unique(actions).tolist() for actions in pushed] == [[1], [-2]]


def test_a_plants_arguments_may_be_any_array_like():
    given = [1, 2], pd.Series([1, 2]), np.ma.array([1, 2], mask=[0, 1])
    assert_array_equal(Plant(cart, [0], 1, given).args, [[1, 2], [1, 2], [1, np.nan]])


def test_a_plant_takes_true_and_false():
    step = numba.njit(lambda state, action, on, pair: 1.0 * on + 2.0 * (not pair[0]))
    assert simulate(None, Plant(step, [0], 1, (True, (np.False_, 0.5)))).cost == 3


def test_local_models_blend_their_matrices():
    rng = np.random.default_rng(0)
    A, B, X = rng.normal(size=(2, 2, 2)), rng.normal(size=(2, 2)), rng.normal(0, 3, (9, 3))
    models = {f"x is {sign}": pair for sign, pair in zip(SIGNS.terms, zip(A, B))}
    model = local_models({"x": SIGNS, "v": ALWAYS, "u": ALWAYS}, ["next x", "next v"], models)
    h = np.array([term(X[:, 0]) for term in SIGNS.terms.values()])
    each = np.einsum("mij,rj->mri", A, X[:, :2]) + B[:, None] * X[:, 2:]
    assert_allclose(model.evaluate(X), np.einsum("mr,mri->ri", h / h.sum(0), each))
    stepped = simulate(None, Plant.from_model(model, X[0, :2], 1), disturbance=X[0, 2])
    assert_array_equal(stepped.final, model.evaluate(X[:1]))


def test_a_model_of_rates_follows_the_matrix_exponential():
    A = np.array([[0, 1], [-2, -0.3]])
    model = local_models({"x": ALWAYS, "v": ALWAYS}, ["dx", "dv"], {"x is on": A})
    final = simulate(None, Plant.from_model(model, [1, 0], 200, dt=0.01)).final
    assert_allclose(final[0], expm(2 * A) @ [1, 0], atol=1e-8)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Plant(cart.py_func, [0], 1), "under fastci.jit"),
        (lambda: Plant(cart, [np.nan], 1), "starts"),
        (lambda: Plant(cart, [0], 1, ("text",)), r"args\[0\]"),
        (lambda: simulate(None, Plant(cart, [0, 0], 1)), r"step\(state, action"),
        (lambda: simulate(controller(3), new_cart()), "state has only 2"),
        (lambda: simulate(controller(1), new_cart(), "pd"), "2 inputs"),
        (lambda: simulate(controller(1), new_cart(), setpoint=1), "needs the kind"),
        (lambda: simulate(controller(1), new_cart(), "p", setpoint=[1, 2]), r"\(30,\)"),
        (lambda: simulate(controller(1), new_cart(), bounds=(1, 0)), "bounds"),
        (lambda: simulate(abs, new_cart()), "as_kernel"),
        (lambda: simulate(None, new_cart(steps=10**13)), "record=False"),
        (lambda: simulate(controller(1), Plant.from_model(controller(3), [0], 1)), "takes 2 actions"),
        (lambda: Plant.from_model(controller(3), [0, 0], 1), "1 columns"),
        (lambda: local_models({"x": ALWAYS}, ["y"], {"x is on": [[1, 2]]}), r"\(1, 1\)"),
        (lambda: local_models({"x": ALWAYS}, ["y"], {}), "models is empty"),
        (lambda: local_models({"x": ALWAYS}, {"y", "z"}, {"x is on": [[1], [2]]}), "list of names"),
        (
            lambda: local_models({"x": ALWAYS}, ["y"], {"x is on": ([[1], [1, 2]], [1])}),
            r"models\['x is on'\]",
        ),
        (lambda: simulate(None, Plant(cart, [0], 1, n_actions=10**13)), "lower n_actions"),
        (lambda: gaps("system"), "must be a System"),
        (
            lambda: gaps(
                controller(2).replace(rules=["if a is plus or b is plus then u is plus"]), n_points=10**5
            ),
            "above the limit",
        ),
    ],
)
def test_bad_calls_are_refused(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


CORNERS = st.lists(st.integers(0, 8), min_size=4, max_size=4).map(sorted).filter(lambda c: c[0] < c[3])
PART = st.tuples(st.sampled_from(["", "not"]), st.integers(0, 2))


@given(
    st.lists(CORNERS, min_size=3, max_size=3),
    st.lists(st.tuples(PART, st.sampled_from(["and", "or"]), PART), min_size=1, max_size=6),
    st.sampled_from([0, 0.25]),
)
def test_gaps_are_found_where_a_dense_search_finds_some(corners, premises, threshold):
    v = Variable((0, 8), {f"t{i}": Trapezoid(*each) for i, each in enumerate(corners)})
    rules = ["if a is {} t{} {} b is {} t{} then y is t0".format(*a, word, *b) for a, word, b in premises]
    system, x = System({"a": v, "b": v}, {"y": v}, rules), np.linspace(0, 8, 65)
    found = gaps(system, threshold)
    assert bool(found) == (system.explain({"a": x[:, None], "b": x}).rules.max(-1) <= threshold + 1e-12).any()
    if found:
        assert system.explain(found["y"]).rules.max() <= threshold + 1e-12


def test_gaps_follow_chains_and_see_a_single_point():
    v = Variable((0, 2), {"low": Triangle(0, 0, 1), "high": Triangle(1, 2, 2)})
    rules = [
        "if x is low or x is high then y is low",
        "if y is low then z is low",
        "if x is any then w is low",
    ]
    found = gaps(System({"x": v}, dict.fromkeys("yzw", v), rules))
    assert {name: points.tolist() for name, points in found.items()} == {"y": [[1]], "z": [[1]]}


def test_inputs_that_no_premise_names_cost_nothing():
    v = Variable((0, 2), {"low": Triangle(0, 0, 2)})
    system = System({f"x{i}": v for i in range(30)}, {"y": v}, ["if x0 is low then y is low"])
    assert gaps(system)["y"].tolist() == [[2] + [1] * 29]


@pytest.mark.parametrize(
    ("conclusion", "differs"),
    [("not y is minus", True), ("very y is minus", False), ("y is plus with 0", False), ("y is plus", True)],
)
def test_a_denial_conflicts_and_a_silent_rule_does_not(conclusion, differs):
    rules = [f"if x is plus then {each}" for each in ("y is minus", conclusion)]
    assert bool(conflicts(System({"x": SIGNS}, {"y": SIGNS}, rules))) == differs


def test_conflicts_are_equal_premises_with_other_conclusions():
    v = Variable((0, 2), {"low": Triangle(0, 0, 2), "small": Triangle(0, 0, 2), "high": Triangle(0, 2, 2)})
    rules = [
        "if a is low and (b is high and a is high) then y is low, z is low",
        "if a is low then y is high",
        RuleBlock(["if (a is high and a is low) and b is high then y is high, z is small with 0.5"]),
        "if a is low and b is any then y is very high",
        "if a is low or b is any then y is low",
        "if a is low or b is high or a is high then y is small",
    ]
    assert conflicts(System({"a": v, "b": v}, {"y": v, "z": v}, rules)) == {"y": [[0, 2], [1, 3]]}
