import contextlib
import copy
import io
import itertools
import operator
import pickle
import re
import warnings
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastci
from fastci.compat import skfuzzy as fuzz
from fastci.compat.skfuzzy import control as ctrl
from fastci.compat.skfuzzy.control.controlsystem import CrispValueCalculator

METHODS = ["centroid", "bisector", "mom", "som", "lom"]
NUMBER = r"-?\d+\.?\d*(?:e[-+]\d+)?"
pytestmark = [
    pytest.mark.filterwarnings("ignore::DeprecationWarning:skfuzzy"),
    pytest.mark.filterwarnings("ignore:FigureCanvasAgg"),
]


@pytest.fixture
def peer():
    return pytest.importorskip("skfuzzy.control")


@pytest.fixture
def pyplot():
    pytest.importorskip("matplotlib").use("agg")
    from matplotlib import pyplot

    yield pyplot
    pyplot.close("all")


def einstein(a, b):
    return a * b / (2 - (a + b - a * b))


def random_variable(rng, kind, label):
    low, n = rng.integers(-20, 20), rng.choice([2, 3, 7, 8, 9, 25, 60])
    universes = low + np.arange(n), np.linspace(low, low + 3.3, n), low + np.cumsum(rng.uniform(0.1, 1, n))
    variable = kind(x := universes[rng.integers(3)], label)
    if rng.random() < 0.3:
        variable.automf(int(rng.choice([3, 5])))
        return variable
    for name in "abcd"[: rng.integers(1, 5)]:
        corners = np.sort(rng.choice(x, 4) if rng.random() < 0.5 else rng.uniform(x[0] - 1, x[-1] + 1, 4))
        variable[name] = (
            fuzz.trimf(x, corners[:3]),
            fuzz.trapmf(x, corners),
            fuzz.gaussmf(x, corners[1], np.ptp(x) / 3),
            rng.random(n),
            rng.integers(0, 5, n) / 4,
        )[rng.integers(5)]
    return variable


def random_simulation(module, seed, method):
    """Return the same system from either package: with any premises, weights, norms and a chained output."""
    rng = np.random.default_rng(seed)

    def pick(items):
        return items[rng.integers(len(items))]

    def premise(terms, depth):
        if depth == 0 or rng.random() < 0.3:
            return pick(terms)
        one, other = premise(terms, depth - 1), premise(terms, depth - 1)
        return pick([one & other, one & other, one | other, ~one])

    inputs = [random_variable(rng, module.Antecedent, f"x{i}") for i in range(rng.integers(1, 4))]
    outputs = [random_variable(rng, module.Consequent, f"y{i}") for i in range(rng.integers(1, 3))]
    known, rules = [term for each in inputs for term in each.terms.values()], []
    norms = [np.fmin, np.multiply, einstein][: pick([1, 2, 2, 3])]
    for output in outputs:
        output.defuzzify_method, terms = method, list(output.terms.values())
        output.accumulation_method = pick([module.accumulation_max] * 3 + [module.accumulation_mult, np.add])
        for term in terms + [pick(terms) for _ in range(rng.integers(4))]:
            conclusions = [term % pick([1, 1, 0.5, rng.random()]), pick(terms)][: pick([1, 1, 2])]
            rules.append(module.Rule(premise(known, 3), conclusions, and_func=pick(norms)))
        known = known + terms
    return module.ControlSystemSimulation(module.ControlSystem(rules))


def random_inputs(simulation, seed, count):
    """Return values between, on and beyond the universes' points."""
    rng, values = np.random.default_rng(seed), {}
    for variable in simulation.ctrl.antecedents:
        x = variable.universe
        anywhere = rng.uniform(x[0] - 0.2, x[-1] + 0.2, count)
        values[variable.label] = np.where(rng.random(count) < 0.25, rng.choice(x, count), anywhere)
    return values


def computed(simulation, inputs):
    simulation.inputs(inputs)
    simulation.compute()
    return simulation.output


def degrees(simulation):
    terms = [term for each in simulation.ctrl.fuzzy_variables for term in each.terms.values()]
    found = [term.membership_value[simulation] for term in terms]
    for rule in simulation.ctrl.rules:
        found += [rule.aggregate_firing[simulation], *(it.activation[simulation] for it in rule.consequent)]
    return found + [cut for term in terms for cut in term.cuts[simulation].values()]


def assert_same_outputs(ours, theirs, tolerance=0):
    assert list(ours) == list(theirs)
    for label in theirs:
        assert type(ours[label]) is type(theirs[label])
        assert_allclose(ours[label], theirs[label], rtol=0, atol=tolerance, strict=True)


def compare_random_system(peer, seed, method):
    ours, theirs = (random_simulation(module, seed, method) for module in (ctrl, peer))
    columns = random_inputs(ours, seed, 6)
    batch = computed(ours, columns)
    for row in range(6):
        inputs = {label: column[row] for label, column in columns.items()}
        theirs.reset()
        with np.errstate(invalid="ignore"):
            found, expected = computed(ours, inputs), computed(theirs, inputs)
        assert np.isfinite(list(found.values())).all()
        if method == "bisector":
            expected |= {label: found[label] for label in expected if np.isnan(expected[label])}
        assert_same_outputs(found, expected, 1e-13 * (method == "mom"))
        assert_array_equal(degrees(ours), degrees(theirs))
        assert_array_equal([it[row] for it in batch.values()], [ours.output.get(it, np.nan) for it in batch])


@pytest.mark.parametrize("method", METHODS)
def test_random_systems_give_the_peers_numbers(peer, method):
    for seed in *range(9), 383:  # In the last, the peer's bisector is NaN.
        compare_random_system(peer, seed, method)


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_many_random_systems_give_the_peers_numbers(peer, method):
    for seed in range(9, 100):
        compare_random_system(peer, seed, method)


def tipper(module=ctrl, **options):
    food, service = (module.Antecedent(np.arange(11), label) for label in ("food", "service"))
    tip = module.Consequent(np.arange(26), "tip")
    food.automf(3)
    service.automf(3)
    for label, corners in {"low": [0, 0, 13], "medium": [0, 13, 25], "high": [13, 25, 25]}.items():
        tip[label] = fuzz.trimf(tip.universe, corners)
    rules = [
        module.Rule(food["poor"] | service["poor"], tip["low"]),
        module.Rule(service["average"] & ~(food["poor"] & food["good"]), tip["medium"] % 0.5, "middle"),
        module.Rule(service["good"] | food["good"], [tip["high"], tip["medium"] % 0.1]),
    ]
    sim = module.ControlSystemSimulation(module.ControlSystem(rules), **options)
    return SimpleNamespace(food=food, service=service, tip=tip, rules=rules, sim=sim, module=module)


MEAL = {"food": 6.5, "service": 8.8}
GRID = dict(zip(MEAL, np.meshgrid(np.linspace(-1, 11, 5), np.linspace(0, 10, 7))))


@pytest.mark.parametrize(
    "inputs",
    [
        MEAL,
        GRID,
        {"food": 3, "service": np.float32(2.5)},
        {"food": True, "service": np.uint8(200)},
        {"food": -np.inf, "service": np.inf},
        {"food": "good", "service": 4},
        {"food": np.nan, "service": 4},
        {"food": np.array([1, np.nan, 9]), "service": np.array([np.nan, 2, 3])},
        {"food": np.arange(4), "service": np.arange(8.0)[::-2]},
    ],
    ids=["floats", "grid", "integers", "small", "infinite", "label", "nan", "nans", "strided"],
)
def test_each_kind_of_input(peer, inputs):
    ours, theirs = tipper(), tipper(peer)
    with warnings.catch_warnings(action="ignore"):
        expected = computed(theirs.sim, inputs)
    assert_same_outputs(computed(ours.sim, inputs), expected)


def test_arrays_broadcast_keep_their_degrees_and_stay_unchanged():
    it, food, service = tipper(), np.array([[2.0], [12.0]]), pd.Series([1, 5, 9.5])
    tips = computed(it.sim, {"food": food, "service": service})["tip"]
    assert food.tolist() == [[2], [12]]
    assert_allclose(it.food["poor"].membership_value[it.sim], [[0.6], [0]])
    assert_array_equal(computed(it.sim, {"food": 2, "service": list(service)})["tip"], tips[0])
    assert computed(it.sim, {"food": it.food["good"]})["tip"].tolist() == tips[1].tolist()
    assert computed(it.sim, {"service": 5})["tip"] == tips[1, 1]


@pytest.mark.parametrize("and_func", [np.fmin, min, einstein])
def test_blocks_and_threads_change_no_bit(and_func):
    it, (food, service) = tipper(), np.random.default_rng(0).uniform(0, 10, (2, 300, 500))
    it.rules[1].and_func, food[::7, 3] = and_func, np.nan
    results = []
    for threads in 1, 3:
        with fastci.set_options(threads=threads):
            results.append(computed(it.sim, {"food": food, "service": service})["tip"])
    assert_array_equal(*results)
    for cell in (0, 0), (299, 499), (150, 3):
        assert computed(it.sim, {"food": food[cell], "service": service[cell]})["tip"] == results[0][cell]


EDITS = {
    "degrees in place": lambda it: it.tip["high"].mf.__imul__(0.5),
    "degrees": lambda it: setattr(it.service["good"], "mf", fuzz.smf(it.food.universe, 2, 9)),
    "universe in place": lambda it: it.tip.universe.__imul__(2),
    "universe": lambda it: setattr(it.service, "universe", np.linspace(0, 8, 11)),
    "method": lambda it: setattr(it.tip, "defuzzify_method", "MOM"),
    "accumulation": lambda it: setattr(it.tip, "accumulation_method", it.module.accumulation_mult),
    "norm": lambda it: setattr(it.rules[2], "or_func", operator.mul),
    "weight": lambda it: setattr(it.rules[2].consequent[0], "weight", 0.2),
    "conclusion": lambda it: setattr(it.rules[2], "consequent", it.tip["low"]),
    "conclusions in place": lambda it: it.rules[2].consequent.pop(0),
    "premise": lambda it: setattr(it.rules[0], "antecedent", it.food["good"]),
    "rule": lambda it: it.sim.ctrl.addrule(it.module.Rule(it.food["good"], it.tip["low"])),
    "rule out of the graph": lambda it: it.sim.ctrl.graph.remove_node(it.rules[2]),
    "an input's last rules": lambda it: [
        it.sim.ctrl.graph.remove_nodes_from(it.rules[:2]),
        setattr(it.rules[2], "antecedent", it.service["good"]),
    ],
    "rule into the graph": lambda it: it.sim.ctrl.graph.update(
        it.module.Rule(it.food["good"], it.tip["low"]).graph
    ),
    "graph": lambda it: setattr(it.sim.ctrl, "graph", it.rules[2].graph),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_takes_effect_at_once(peer, edit):
    ours, theirs = tipper(), tipper(peer)
    before = computed(ours.sim, MEAL)["tip"]
    for it in ours, theirs:
        EDITS[edit](it)
    ours.sim.compute()
    assert ours.sim.output["tip"] != before
    assert_same_outputs(ours.sim.output, computed(theirs.sim, MEAL), 1e-13)


def test_an_input_that_no_rule_uses_any_more_may_be_set_or_left_out():
    it = tipper()
    for rule, term in zip(it.rules, it.service.terms.values()):
        rule.antecedent = term
    assert computed(it.sim, {"service": 8.8}) == computed(it.sim, {"food": [1, 2]})


def test_rules_are_swapped_in_the_graph_but_not_in_its_copies():
    it = tipper()
    system, graph = it.sim.ctrl, it.sim.ctrl.graph
    for other in graph.copy(), copy.deepcopy(graph), pickle.loads(pickle.dumps(graph)):
        other.clear()
    graph.remove_node(it.rules[1])
    new = [ctrl.Rule(it.food["good"], it.tip["low"], label) for label in ("middle", "last")]
    for rule in new:
        system.addrule(rule)
    graph.remove_node(it.rules[0])
    assert list(system.rules) == [node for node in system.graph if isinstance(node, ctrl.Rule)]
    assert list(system.rules) == [it.rules[2], *new]


def test_a_subclass_can_choose_the_rules(peer):
    def outputs(module):
        class Early(module.ControlSystem):
            rules = property(lambda self: list(super().rules)[:2])

        it = tipper(module)
        spare = module.Consequent([0, 1], "spare", "mom")
        spare.automf(3)
        it.rules[2].consequent = [it.tip["high"], spare["good"]]
        return computed(module.ControlSystemSimulation(Early(it.rules)), MEAL)

    assert_same_outputs(outputs(ctrl), outputs(peer))


def test_rules_follow_a_term_that_is_replaced():
    replaced, edited = tipper(), tipper()
    computed(replaced.sim, MEAL)
    replaced.tip["high"] = edited.tip["high"].mf = fuzz.smf(edited.tip.universe, 5, 20)
    assert computed(replaced.sim, MEAL) == computed(edited.sim, MEAL)


def sparse(method="centroid", **options):
    x, y = ctrl.Antecedent([0, 1, 2], "x"), ctrl.Consequent([0, 3, 6], "y", method)
    x["low"], y["low"] = [1, 0, 0], [1, 0, 0]
    return ctrl.ControlSystemSimulation(ctrl.ControlSystem(ctrl.Rule(x["low"], y["low"])), **options)


def test_an_empty_set_leaves_no_stale_output():
    sim = sparse()
    assert [computed(sim, {"x": x}).get("y") for x in (2, 0, 2, 0, 2)] == [None, 1, None, 1, None]
    assert_array_equal(computed(sim, {"x": np.array([0, 2])})["y"], [1, np.nan])
    assert computed(sparse("lom"), {"x": 2}) == {"y": 6}
    sim.lenient = False
    for x, error in (2, ctrl.EmptyMembershipError), ([0, 2], fuzz.EmptyMembershipError):
        with pytest.raises(error, match="'y' has no crisp value") as caught:
            computed(sim, {"x": x})
        assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
        assert not sim.output


def test_simulations_keep_their_own_inputs_and_borrow_the_rest():
    it = tipper()
    other, expected = ctrl.ControlSystemSimulation(it.sim.ctrl), computed(it.sim, MEAL)
    with pytest.warns(UserWarning, match=r"no value for \['food', 'service'\]") as caught:
        assert computed(other, {}) == expected
    assert caught[0].filename == __file__
    with pytest.warns(UserWarning, match=r"no value for \['service'\]"):
        assert computed(other, {"food": 1}) != expected
    assert computed(it.sim, {}) == expected
    assert [it.food["poor"].membership_value[sim] for sim in (it.sim, other)] == [0, 0.8]
    it.sim.reset()
    with pytest.raises(ValueError, match="'food' has none"):
        it.sim.compute()


@pytest.mark.parametrize(("inputs", "cache"), [(MEAL, False), (GRID, True)], ids=["uncached", "arrays"])
def test_nothing_is_borrowed_that_the_peer_forgets(peer, inputs, cache):
    for module in ctrl, peer:
        it = tipper(module, cache=cache)
        computed(it.sim, inputs)
        with pytest.raises(ValueError, match="antecedents"):
            computed(module.ControlSystemSimulation(it.sim.ctrl), {"food": 1})


def test_threads_with_their_own_simulations_of_one_system():
    it, meals = tipper(), np.random.default_rng(0).uniform(0, 10, (2, 2000))

    def tip(food, service):
        return computed(ctrl.ControlSystemSimulation(it.sim.ctrl), {"food": food, "service": service})["tip"]

    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(tip, *meals)), tip(*meals))


def test_a_chain_is_put_in_order_and_a_loop_is_refused(peer):
    def chain(module, loop=False):
        a, b, c = module.Antecedent([0, 1], "a"), *(module.Consequent([0, 1, 2], label) for label in "bc")
        for variable in a, b, c:
            variable.automf(3)
        pairs = [(b["good"], c["poor"]), (c["poor"] if loop else a["good"], b["good"])]
        return module.ControlSystem([module.Rule(*pair, label) for label, pair in enumerate(pairs)][::-1])

    assert_same_outputs(*(computed(it.ControlSystemSimulation(chain(it)), {"a": 0.7}) for it in (ctrl, peer)))
    assert [rule.label for rule in ctrl.ControlSystem(list(chain(ctrl).rules)[::-1]).rules] == [1, 0]
    with pytest.raises(RuntimeError, match="loop"):
        list(chain(ctrl, loop=True).rules)


def test_long_premises_many_inputs_and_fine_universes():
    inputs = [ctrl.Antecedent([0, 1], i) for i in range(70)]
    y = ctrl.Consequent(np.linspace(0, 3, 30_001), "y")
    y["down"], premise = 1 - y.universe / 3, None
    for x in inputs:
        x["up"] = [0, 1]
    for x in inputs * 40:
        premise = x["up"] if premise is None else premise & x["up"]
    sim = ctrl.ControlSystemSimulation(ctrl.ControlSystem(ctrl.Rule(premise, y["down"])))
    assert computed(sim, dict.fromkeys(range(70), 1))["y"] == pytest.approx(1)
    assert_allclose(computed(sim, {3: [1, 0.5]})["y"], [1, 7 / 6])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("universe", [[2.0], [0, 1, 1, 2], [0, 0, 1, 2, 2]], ids=["one", "step", "ends"])
def test_universes_with_one_point_or_repeated_ones(peer, method, universe):
    def outputs(module):
        x, y = module.Antecedent(universe, "x"), module.Consequent(universe, "y", method)
        x["a"] = y["a"] = [0.9, 0.6, 0.2, 0.7, 0.1][: len(universe)]
        sim = module.ControlSystemSimulation(module.ControlSystem(module.Rule(x["a"], y["a"])))
        return [computed(sim, {"x": value})["y"] for value in (0, 0.5, 1, 1.5, 2)]

    assert_allclose(outputs(ctrl), outputs(peer), atol=1e-12)


def test_a_subclass_can_replace_a_stage(peer):
    def outputs(module):
        class Halving(module.ControlSystemSimulation):
            def compute_rule(self, rule):
                super().compute_rule(rule)
                term = rule.consequent[0].term
                term.membership_value[self] /= 2

        return computed(Halving(tipper(module).sim.ctrl), MEAL)

    assert_same_outputs(outputs(ctrl), outputs(peer))


def test_the_joined_set(peer):
    found = []
    for it, calculator in (
        (tipper(), CrispValueCalculator),
        (tipper(peer), peer.controlsystem.CrispValueCalculator),
    ):
        computed(it.sim, MEAL)
        points, joined, parts = calculator(it.tip, it.sim).find_memberships()
        found.append(np.hstack([points, joined, *parts.values(), calculator(it.tip, it.sim).defuzz()]))
    assert_allclose(*found, atol=1e-12)


def test_printed_text(peer):
    def text(it):
        computed(it.sim, MEAL)
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            it.sim.print_state()
            print(it.rules, it.sim.input, it.tip, it.food["good"], list(it.sim.ctrl.fuzzy_variables))
        return re.sub(NUMBER, lambda number: f"{float(number[0]):.9f}", printed.getvalue())

    assert text(tipper()) == text(tipper(peer))
    with pytest.raises(ValueError, match="call compute"):
        tipper().sim.print_state()


def test_graphs(peer):
    ours, theirs = (tipper(module) for module in (ctrl, peer))
    for one, other in zip(
        [ours.sim.ctrl, ours.tip, *ours.rules], [theirs.sim.ctrl, theirs.tip, *theirs.rules]
    ):
        assert list(map(str, one.graph)) == list(map(str, other.graph))
        assert sorted(map(str, one.graph.edges)) == sorted(map(str, other.graph.edges))
    assert ours.rules[0].graph_n[1] == theirs.rules[0].graph_n[1]


@pytest.mark.parametrize("number", [3, 5, 7])
def test_automf(peer, number):
    for kind, invert in itertools.product(["quality", "quant"], [False, True, 1]):
        ours, theirs = (module.Antecedent(np.arange(-0.3, 7, 0.1), "x") for module in (ctrl, peer))
        for variable in ours, theirs:
            variable.automf(number, kind, invert=invert)
        assert list(ours) == list(theirs)
        assert_array_equal(*([it[label].mf for label in it] for it in (ours, theirs)))


@pytest.mark.parametrize("subject", ["food", "tip", "term"])
@pytest.mark.parametrize(("inputs", "with_state"), [(MEAL, False), (MEAL, True), (GRID, True)])
def test_a_view_draws_what_the_peers_does(peer, pyplot, subject, inputs, with_state):
    def drawn(it):
        computed(it.sim, inputs)
        (it.tip["low"] if subject == "term" else getattr(it, subject)).view(
            sim=it.sim if with_state else None
        )
        axes = pyplot.gca()
        numbers = [axes.axis(), *(np.append(line.get_xydata(), line.get_linewidth()) for line in axes.lines)]
        numbers += [np.append(it.get_paths()[0].vertices, it.get_facecolor()) for it in axes.collections]
        return np.hstack(numbers), [axes.get_xlabel(), *(text.get_text() for text in axes.get_legend().texts)]

    ours, theirs = drawn(tipper()), drawn(tipper(peer))
    assert_allclose(ours[0], theirs[0], atol=1e-12)
    assert ours[1] == theirs[1]


def test_a_view_takes_only_a_simulation(pyplot):
    it = tipper()
    with pytest.raises(ValueError, match="sim must be a ControlSystemSimulation"):
        it.tip.view(sim=it.sim.ctrl)


def test_views_show_labels_as_they_are(pyplot):
    it = tipper()
    it.food["_$\\oops$"], it.food.label = np.zeros(11), "$\\cost$"
    for view in it.rules[0].view, it.sim.ctrl.view, it.rules[0].view_n, it.sim.ctrl.view_n, it.food.view:
        view()
        pyplot.gcf().canvas.draw()
        assert pyplot.gca().has_data()
    assert pyplot.gca().get_legend().texts[-1].get_text() == "_$\\oops$"


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))])
def test_a_copy_is_whole_and_apart(clone):
    it = tipper()
    expected = computed(it.sim, MEAL)
    twin, tip = clone((it.sim, it.tip))
    assert tip["high"].membership_value[twin] == it.tip["high"].membership_value[it.sim]
    assert computed(twin, {}) == expected
    tip.defuzzify_method = "som"
    assert computed(twin, {}) != expected == computed(it.sim, {})


@pytest.mark.parametrize(
    ("inputs", "error", "message"),
    [
        ({"wine": 1}, ValueError, "no input 'wine'"),
        ({"food": 1}, ValueError, "'service' has none"),
        ({"food": None}, TypeError, "'food' must be a number"),
        ({"food": 1j}, (TypeError, ValueError), "'food'"),
        ({"food": []}, ValueError, "'food' is empty"),
        ({"food": 11}, IndexError, "from 0 to 10"),
        ({"food": [np.nan, -1]}, IndexError, "from 0 to 10"),
        ({"food": [1, 2], "service": [1, 2, 3]}, ValueError, "must broadcast"),
    ],
)
def test_bad_inputs(inputs, error, message):
    with pytest.raises(error, match=message):
        computed(tipper(clip_to_bounds=False).sim, inputs)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda it: setattr(it.tip["low"], "mf", np.ones(3)), "has 3 degrees, for 26 points"),
        (lambda it: setattr(it.food, "universe", np.arange(30)), "has 11 degrees, for 30 points"),
        (lambda it: setattr(it.tip, "universe", np.arange(26)[::-1]), "ascending"),
        (lambda it: setattr(it.tip, "universe", np.full(26, np.nan)), "universe of 'tip'"),
        (lambda it: setattr(it.tip, "defuzzify_method", "middle"), "defuzzify_method of 'tip'"),
        (lambda it: setattr(it.service, "label", "food"), "several antecedents"),
        (lambda it: it.tip.terms.pop("low"), "has been removed"),
        (lambda it: setattr(it.rules[0].consequent[0], "weight", np.nan), "weight"),
    ],
)
def test_a_broken_system_never_reaches_a_kernel(edit, message):
    it = tipper()
    computed(it.sim, MEAL)
    edit(it)
    with pytest.raises(ValueError, match=message):
        it.sim.compute()


def test_a_label_that_is_no_term_is_warned_of():
    with pytest.warns(UserWarning, match="'food' has no term '5'"):
        tipper().sim.input["food"] = "5"


def test_a_term_with_a_number_as_its_label_is_an_input():
    x, y = ctrl.Antecedent([0, 1], "x"), ctrl.Consequent([0, 3], "y")
    x[7], y["up"] = [0, 1], [0, 1]
    sim = ctrl.ControlSystemSimulation(ctrl.ControlSystem(ctrl.Rule(x[7], y["up"])))
    assert computed(sim, {"x": x[7]}) == {"y": 2}


def test_a_premise_that_holds_itself_is_refused():
    it = tipper()
    it.rules[0].antecedent.term1 = it.rules[0].antecedent
    with pytest.raises(fastci.LimitError, match="holds itself"):
        computed(it.sim, MEAL)
