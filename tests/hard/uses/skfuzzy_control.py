import matplotlib
import numpy as np

from fastci.compat.skfuzzy import control as ctrl
from fastci.compat.skfuzzy.control import controlsystem, fuzzyvariable, state, term, visualization
from tests.hard import fixed, use

matplotlib.use("agg")

POINTS, LOW, HIGH = np.arange(5.0), np.array([1, 0.5, 0, 0, 0]), np.array([0, 0.25, 1, 0.5, 1])


def variable(kind, label):
    built = kind(POINTS.copy(), label)
    built["low"], built["high"] = LOW.copy(), HIGH.copy()
    return built


def rules():
    x, z = variable(ctrl.Antecedent, "x"), variable(ctrl.Antecedent, "z")
    y = variable(ctrl.Consequent, "y")
    return [ctrl.Rule(x["low"] | ~z["high"], y["high"] % 0.5, "a"), ctrl.Rule(x["high"], y["low"], "b")]


def simulation(*given, **options):
    built = ctrl.ControlSystemSimulation(ctrl.ControlSystem(*given or [rules()]), **options)
    built.inputs({"x": 1.5, "z": 2.5})
    built.compute()
    return built


def answers(sim, x=0.5):
    """Return what one row and an array give, and the degrees behind them."""
    found = []
    for value in x, [x] * 3:
        sim.inputs({"x": value, "z": 2.5})
        sim.compute()
        degrees = [
            it.membership_value[sim] for each in sim.ctrl.fuzzy_variables for it in each.terms.values()
        ]
        found += [dict(sim.output), degrees]
    return found


def after_edits(label, universe, mf, method="centroid", weight=0.5, and_func=np.fmin):
    """Change a system that has been compiled, past the checks of its constructors."""
    sim = simulation()
    edited = {each.label: each for each in sim.ctrl.fuzzy_variables}[label]
    edited.universe, edited["high"].mf, edited.defuzzify_method = universe, mf, method
    rule = next(iter(sim.ctrl.rules))
    rule.consequent[0].weight, rule.or_func = weight, and_func
    return answers(sim)


def with_sets(label, table, method):
    """The rows are the universe and the terms, which so stay of one length. They are sorted in place."""
    sim = simulation()
    edited = {each.label: each for each in sim.ctrl.fuzzy_variables}[label]
    table = np.array(table, float)
    edited.universe, edited["low"].mf, edited["high"].mf = table[0], table[1], table[2]
    edited.universe.sort()
    edited.defuzzify_method = method
    return answers(sim)


def with_function(result):
    sim = simulation()
    next(sim.ctrl.consequents).accumulation_method = next(iter(sim.ctrl.rules)).or_func = lambda a, b: result
    return answers(sim)


def calculator():
    sim = simulation()
    return controlsystem.CrispValueCalculator(next(sim.ctrl.consequents), sim)


def stepwise(value):
    sim = simulation()
    for each in sim.ctrl.antecedents:
        controlsystem.CrispValueCalculator(each, sim).fuzz(value)
    for rule in sim.ctrl.rules:
        sim.compute_rule(rule)
    return sim.defuzz_consequents()


def with_term(label, degrees):
    (built := variable(ctrl.Antecedent, "x"))[label] = degrees
    return built[label]


def one_term():
    return variable(ctrl.Antecedent, "x")["low"]


def one_rule():
    return rules()[0]


def whole(make):
    """Return a use in which nothing is spoiled, since drawing is slow."""
    return use(lambda: make)().then()


TERM, RULE, TABLE = use(one_term), use(one_rule), np.array([POINTS, LOW, HIGH])
SYSTEM, RULES = use(ctrl.ControlSystem, use(rules)), rules()
USES = [
    use(ctrl.accumulation_max, 0.2, LOW),
    use(ctrl.accumulation_mult, 0.2, LOW),
    use(ctrl.Antecedent, POINTS, "x").automf(3, "quality"),
    use(with_term, "own", HIGH),
    use(ctrl.Consequent, POINTS, "y", "mom").automf(names=["a", "b"]),
    use(fuzzyvariable.FuzzyVariable, POINTS, "v").automf(5, "quant", invert=fixed(True)),
    use(term.Term, "low", LOW),
    use(term.TermPrimitive),
    use(term.TermAggregate, TERM, TERM, "and"),
    use(term.WeightedTerm, TERM, 0.5),
    use(term.FuzzyAggregationMethods),
    use(state.StatefulProperty),
    use(state.StatePerSimulation),
    use(ctrl.Rule, TERM, TERM, "label", np.multiply),
    use(ctrl.ControlSystem).addrule(RULE).add_rule_n(RULE),
    use(controlsystem.RuleOrderGenerator, SYSTEM),
    use(ctrl.ControlSystemSimulation, SYSTEM)
    .inputs({"x": 1.5, "z": POINTS})
    .compute()
    .allowing(varying=True),
    whole(lambda: simulation(RULES))
    .compute_rule(fixed(RULES[0]))
    .defuzz_consequents()
    .print_state()
    .reset()
    .allowing(varying=True),
    use(calculator).fuzz(1.5).defuzz().find_memberships().find_memberships_nd(()).allowing(varying=True),
    use(stepwise, [0.5, 3.0]),
    use(answers, use(simulation, clip_to_bounds=False, cache=False, lenient=False), 0.5),
    use(with_function, 0.5),
    use(after_edits, fixed("x"), POINTS, HIGH, fixed("centroid")),
    use(after_edits, fixed("y"), POINTS, HIGH, "bisector"),
    use(with_sets, fixed("x"), TABLE, fixed("centroid")),
    *(use(with_sets, fixed("y"), TABLE, fixed(method)) for method in ("centroid", "bisector", "mom")),
    whole(one_term).view(),
    whole(lambda: variable(ctrl.Consequent, "y")).view(),
    whole(one_rule).view().view_n(),
    whole(lambda: simulation().ctrl).view().view_n(),
    whole(lambda: visualization.ControlSystemVisualizer(one_rule())).view().view_n(),
    whole(lambda: visualization.FuzzyVariableVisualizer(one_term())).view(fixed(None)),
]
NAMES = "antecedent_consequent controlsystem exceptions fuzzyvariable rule state term visualization"
MODULES = [ctrl.__name__, *(f"{ctrl.__name__}.{name}" for name in NAMES.split())]
# As in scikit-fuzzy, a flag is anything with a truth value, and sets and methods are checked at `compute`.
# In an array, an output for which no rule fires is NaN.
ERRORS = ValueError, TypeError, AttributeError, IndexError
UNCHECKED = "clip_to_bounds cache flush_after_run lenient invert variable_type number defuzzify_method"
UNCHECKED += " membership_function"
USES = [each.allowing(errors=ERRORS, ignored=UNCHECKED.split(), nan=True) for each in USES]
