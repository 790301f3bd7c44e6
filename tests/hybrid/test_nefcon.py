"""`NEFCON` on a pendulum, and its tuning against the formulas in plain Python."""

import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fastci
from benchmarks.hybrid.anfis import partition, pendulum
from fastci.fuzzy import Gaussian, Linear, System, Trapezoid, Triangle, Variable
from fastci.fuzzy.control import Plant, simulate
from fastci.hybrid import NEFCON
from fastci.hybrid._nefcon import kernels

METHODS = "incremental", "elimination"
X = partition(1, 3)
RULES = "if x is t0 then u is t2", "if x is t1 then u is t1", "if x is t2 then u is t0"


@fastci.jit
def drift(state, action, pull):
    state[0] += 0.05 * state[0] + 0.2 * action[0] + pull
    return state[0] ** 2 if abs(state[0]) < 2 else math.inf


@fastci.jit
def against(state):
    return -state[0]


def drifting(pull=0.0):
    return Plant(drift, [[-1], [1]], 50, (pull,))


def worst_angle(system, plant):
    result = simulate(system, plant)
    assert not result.failed.any()
    return np.abs(result.final[:, 0]).max()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("terms", "forces"), [(3, 3), (5, 7), (7, 7)])
def test_every_seed_balances_a_pendulum(method, terms, forces):
    plant, learner = pendulum(terms, forces, method=method)
    assert max(worst_angle(learner.learn(plant, seed=seed), plant) for seed in range(12)) < 0.01


@pytest.mark.parametrize("method", METHODS)
def test_tuning_offsets_a_steady_wind(method):
    (plant, tuned), (_, plain) = (pendulum(wind=3.0, method=method, tuning_steps=n) for n in (20_000, 0))
    for seed in range(5):
        assert worst_angle(tuned.learn(plant, seed=seed), plant) < 0.2 * worst_angle(
            plain.learn(plant, seed=seed), plant
        )


@pytest.mark.parametrize("method", METHODS)
def test_every_seed_finds_the_plain_rules(method):
    learner = NEFCON({"x": X}, {"u": X}, against, method=method, tuning_steps=0)
    assert {learner.learn(drifting(), seed=seed).rules for seed in range(20)} == {RULES}


def test_trials_correct_a_guess_that_is_too_weak():
    """No mean error is near 1 here, so the guesses are not the strongest actions."""
    learner = NEFCON({"x": partition(0.5, 3)}, {"u": partition(1, 5)}, against, tuning_steps=0)
    rules = learner.learn(Plant(drift, [[-0.5], [0.5]], 10, (0.0,)), seed=0).rules
    assert [rule[-2:] for rule in rules] == ["t4", "t2", "t0"]


@pytest.mark.parametrize("method", METHODS)
def test_known_rules_stay_and_their_cases_get_no_others(method):
    known = "if angle is t0 then force is t0 with 0.9", "if speed is t2 and angle is t2 then force is t3"
    plant, learner = pendulum(method=method, rules=known)
    system = learner.learn(plant, seed=0)
    assert system.rules[:2] == known
    assert not [r for r in system.rules[2:] if "angle is t0" in r or "angle is t2 and speed is t2" in r]
    assert len({rule.split(" then ")[0] for rule in system.rules}) == len(system.rules) > 10


@pytest.mark.parametrize("method", METHODS)
def test_rules_that_are_hardly_used_are_dropped(method):
    plant = Plant(drift, [[-0.4], [0.4]], 50, (0.0,))
    counts = [
        len(
            NEFCON({"x": partition(4, 9)}, {"u": X}, against, method=method, min_use=use)
            .learn(plant, seed=0)
            .rules
        )
        for use in (0, 0.5)
    ]
    assert 9 > counts[0] >= counts[1] == 1


def test_tuning_follows_the_formulas():
    """The sets stay inside their limits here, and the output's inside its range."""
    inputs = np.array([[-2, -1, 0.2], [-1, 0, 1], [-0.2, 1, 2]])
    outputs = np.array([[-1.5, -1, 0], [-0.5, 0, 0.3], [0.5, 1, 1.5]])
    x, u = (
        Variable((-end, end), {f"t{i}": Triangle(*row) for i, row in enumerate(corners)})
        for end, corners in ((1, inputs), (2, outputs))
    )
    rules, steps, rate, state = [*RULES, "if x is t1 then u is t0 with 0.5"], 25, 0.002, 0.8
    learner = NEFCON(
        {"x": x}, {"u": u}, against, rules=rules, method=None, tuning_steps=steps, learning_rate=rate
    )
    system = learner.learn(Plant(drift, [state], 100, (0.1,)), seed=0)
    premises, conclusions = [0, 1, 2, 1], [2, 1, 0, 0]
    for step in range(steps):
        strengths = np.array([np.interp(state, inputs[p], [0, 1, 0]) for p in premises]) * [1, 1, 1, 0.5]
        shares, centroids = (
            strengths * np.ptp(outputs, axis=1)[conclusions],
            outputs.mean(axis=1)[conclusions],
        )
        shares /= shares.sum()
        action, seen = shares @ centroids, state
        state += 0.05 * state + 0.2 * action + 0.1
        for p, c, centroid, share in zip(premises, conclusions, centroids, shares):
            change, foot = rate * (1 - step / steps) * -state * share, 2 * int(seen > inputs[p, 1])
            outputs[c] += 4 * change
            inputs[p, foot] += change * (centroid - action) / 4 * (inputs[p, foot] - inputs[p, 1])
    for variable, wanted in (system.inputs["x"], inputs), (system.outputs["u"], outputs):
        corners = np.array([term._given_corners() for term in variable.terms.values()])
        assert_allclose(corners[:, [0, 1, 3]], wanted, rtol=0, atol=1e-12)
    assert system.inputs["x"] != x


def test_the_system_acts_as_the_learner_did():
    """One step at the full rate shifts the only term that is concluded by the error after the action."""
    shoulders = {"low": Triangle(-math.inf, -0.5, 0.5), "high": Trapezoid(-0.2, 0.3, 0.6, math.inf)}
    x, rules = Variable((-1, 1), shoulders), ["if x is low then u is high", "if x is high then u is low"]
    options = {"rules": rules, "method": None, "learning_rate": 0.01}
    plant = Plant(drift, [0.9], 9, (0.0,))
    before, after = (
        NEFCON({"x": x}, {"u": x}, against, tuning_steps=n, **options).learn(plant) for n in (0, 1)
    )
    assert (before.inputs["x"], before.outputs["u"].terms) == (x, shoulders)
    shift = -0.02 * (1.05 * 0.9 + 0.2 * before(0.9))
    assert_allclose(
        after.outputs["u"].terms["low"]._given_corners(), np.add([-math.inf, -0.5, -0.5, 0.5], shift)
    )


@pytest.mark.parametrize("pull", [-0.3, 0.05, 0.3])
def test_violent_tuning_keeps_the_cover_and_the_order(pull):
    five = partition(1, 5)
    system = NEFCON({"x": five}, {"u": five}, against, learning_rate=1).learn(drifting(pull), seed=0)
    degrees = [term(np.linspace(-1, 1, 401)) for term in system.inputs["x"].terms.values()]
    assert np.max(degrees, axis=0).min() > 0.1
    peaks = [term._given_corners()[1] for term in system.outputs["u"].terms.values()]
    assert np.diff(peaks).min() > 0.049
    assert np.abs(peaks).max() <= 1 + 1e-12


def test_the_error_may_be_a_system_and_is_then_saved(tmp_path):
    e = Variable((-1, 1), {"e": Linear([-1])})
    error = System({"x": X}, {"e": e}, ["if x is any then e is e"], defuzzifier="weighted_average")
    fastci.save(learner := NEFCON({"x": X}, {"u": X}, error), tmp_path / "learner")
    first = learner.learn(drifting(), seed=3)
    assert first.rules == RULES
    for again in fastci.load(tmp_path / "learner"), pickle.loads(pickle.dumps(learner)):
        assert again.learn(drifting(), seed=3).outputs == first.outputs
    assert learner.learn(drifting(), seed=4).outputs != first.outputs


@pytest.mark.parametrize("method", METHODS)
def test_the_cuts_between_calls_change_no_bit(method, monkeypatch):
    plant, learner = pendulum(method=method, rule_steps=3000, tuning_steps=500)
    whole = learner.learn(plant, seed=0)
    monkeypatch.setattr("fastci._core.progress.SLICE_SECONDS", 1e-6)
    cut = learner.learn(plant, seed=0)
    assert (cut.rules, cut.inputs, cut.outputs) == (whole.rules, whole.inputs, whole.outputs)


def test_a_plant_of_unknown_speed_starts_with_a_few_steps(monkeypatch):
    """Ctrl-C is seen only between the calls."""
    lengths, learn = [], kernels.learn
    monkeypatch.setattr(kernels, "learn", lambda a, b, *rest: (lengths.append(b - a), learn(a, b, *rest)))
    NEFCON({"x": X}, {"u": X}, against).learn(drifting(), seed=0)
    assert (lengths[0], sum(lengths)) == (5, 120_000)


def test_elimination_takes_many_inputs_of_one_term():
    inputs = {"x": X} | {f"k{j}": Variable((-1, 1), {"on": Triangle(-2, 0, 2)}) for j in range(70)}
    learner = NEFCON(inputs, {"u": X}, against, rules=RULES[:1], method="elimination", rule_steps=4000)
    rules = learner.learn(Plant(drift, np.array([[-1], [1]]) * np.ones(71), 50, (0.0,)), seed=0).rules
    assert [(rule[:10], rule[-2:]) for rule in rules] == [(rule[:10], rule[-2:]) for rule in RULES]


def test_many_inputs_grow_only_the_rules_that_arise():
    inputs = {f"x{j}": X for j in range(40)}
    plant = Plant(drift, np.array([[-1], [1]]) * np.ones(40), 50, (0.0,))
    assert 4 <= len(NEFCON(inputs, {"u": X}, against, rule_steps=2000).learn(plant, seed=0).rules) <= 6
    with pytest.raises(fastci.LimitError, match="incremental"):
        NEFCON(inputs, {"u": X}, against, method="elimination").learn(plant)


@pytest.mark.parametrize("method", METHODS)
def test_a_plant_that_gives_only_nan_teaches_nothing(method):
    with pytest.raises(ValueError, match="no rule was learnt"):
        NEFCON({"x": X}, {"u": X}, against, method=method).learn(drifting(math.nan))


@pytest.mark.parametrize(
    ("changes", "kind", "message"),
    [
        ({"error": abs}, TypeError, "error"),
        ({"error": drift}, TypeError, "error"),
        ({"outputs": {"u": X, "v": X}}, ValueError, "one output"),
        ({"outputs": {"u": Variable((1, 2), X.terms)}}, ValueError, "must hold 0"),
        ({"outputs": {"u": Variable((0, 1), X.terms)}}, ValueError, "'t0' of 'u' has no area"),
        (
            {"outputs": {"u": Variable((0, 1), {"p": Triangle(1, 1, 1)})}},
            ValueError,
            "'p' of 'u' has no area",
        ),
        ({"inputs": {"x": Variable((0, 1), {"g": Gaussian(0, 1)})}}, ValueError, "'g' of 'x'"),
        ({"inputs": {"x": X, "y": X}}, ValueError, "state has only 1"),
        ({"method": "random"}, ValueError, "method"),
        ({"method": None}, ValueError, "needs rules"),
        ({"rules": ["if x is not t0 then u is t0"]}, ValueError, r"rules\[0\]"),
        ({"rules": ["if x is t0 then u is very t0"]}, ValueError, "no hedge"),
        ({"rule_steps": 10**30}, ValueError, "rule_steps"),
        ({"learning_rate": 2}, ValueError, "learning_rate"),
    ],
)
def test_bad_settings_are_named(changes, kind, message):
    with pytest.raises(kind, match=message):
        NEFCON(**{"inputs": {"x": X}, "outputs": {"u": X}, "error": against} | changes).learn(drifting())
