"""Fuzzy inference beside ferrifuzz, pyfuzzylite and scikit-fuzzy. A slow peer takes the first rows only."""

import functools
import operator
import warnings

import numpy as np

from benchmarks.fuzzy.inference import OUTPUT_TERMS, TASKS
from benchmarks.peers.row import Peer, Row

POINTS = 100


def ferrifuzz_system(controller):
    import ferrifuzz

    def variable(name, prefix, count):
        made = ferrifuzz.Variable(name, -1, 1)
        for i, parameters in enumerate(controller.shapes(count)):
            made[f"{prefix}{i}"] = shape(*parameters)
        return made

    shape = ferrifuzz.mf.gaussian if controller.gaussian else ferrifuzz.mf.triangle
    sugeno = {"and_method": "product", "defuzz_method": "weighted_average"}
    system = ferrifuzz.FuzzySystem(**(sugeno if controller.sugeno else {"resolution": POINTS}))
    names = [f"x{j}" for j in range(controller.inputs)]
    for name in names:
        system.add_input(variable(name, "t", controller.terms))
    system.add_output(variable("y", "o", OUTPUT_TERMS))
    if controller.sugeno:
        for i, function in enumerate(controller.functions()):
            system.add_consequent("y", f"o{i}", dict(zip(names, function)), bias=function[-1])
    system.add_rules(controller.rules())
    return system


def with_ferrifuzz(task, rows):
    system, X = ferrifuzz_system(task.controller), task.controller.rows(rows)
    if task.one_by_one:
        values = X.tolist()
        return lambda: [system.evaluate(row)[0] for row in values]
    columns = {f"x{j}": column.copy() for j, column in enumerate(X.T)}
    return lambda: system.compute_batch(columns)["y"]


def as_fll(controller):
    def terms(prefix, kind, rows):
        return [f"term: {prefix}{i} {kind} {' '.join(map(repr, row))}" for i, row in enumerate(rows)]

    shape, lines = "Gaussian" if controller.gaussian else "Triangle", ["Engine: table"]
    for j in range(controller.inputs):
        lines += [
            f"InputVariable: x{j}",
            "range: -1 1",
            *terms("t", shape, controller.shapes(controller.terms)),
        ]
    lines += ["OutputVariable: y", "range: -1 1"]
    if controller.sugeno:
        if controller.tsukamoto:
            lines += ["defuzzifier: WeightedAverage Tsukamoto", *terms("o", "Ramp", controller.ramps())]
        else:
            lines += ["defuzzifier: WeightedAverage TakagiSugeno"]
            lines += terms("o", "Linear", controller.functions())
        lines += ["RuleBlock: table", "conjunction: AlgebraicProduct"]
    else:
        aggregation = "UnboundedSum" if controller.summed else "Maximum"
        lines += [f"aggregation: {aggregation}", f"defuzzifier: Centroid {POINTS}"]
        lines += terms("o", shape, controller.shapes(OUTPUT_TERMS))
        lines += ["RuleBlock: table", "conjunction: Minimum", "implication: Minimum"]
    return "\n".join([*lines, "activation: General", *(f"rule: {rule}" for rule in controller.rules())])


def with_pyfuzzylite(task, rows):
    """It is quickest on chunks that stay in the cache."""
    import fuzzylite

    engine = fuzzylite.FllImporter().from_string(as_fll(task.controller))
    X, size = task.controller.rows(rows), 10_000 if task.controller.sugeno else 1000
    chunks = [X[start : start + size].T.copy() for start in range(0, rows, size)]

    def answer(chunk):
        for variable, column in zip(engine.input_variables, chunk):
            variable.value = column
        engine.process()
        return engine.output_variables[0].value

    return lambda: np.concatenate([answer(chunk) for chunk in chunks])


def with_scikit_fuzzy(task, rows):
    """A universe of the peaks alone, with arrays as inputs, is its quickest setting."""
    import skfuzzy
    from skfuzzy import control

    controller, universe = task.controller, np.linspace(-1, 1, OUTPUT_TERMS)
    inputs = [control.Antecedent(universe, f"x{j}") for j in range(controller.inputs)]
    output, X = control.Consequent(universe, "y"), controller.rows(rows)
    for variable in (*inputs, output):
        for i, corners in enumerate(controller.shapes(OUTPUT_TERMS)):
            variable[str(i)] = skfuzzy.trimf(universe, corners)
    rules = [
        control.Rule(
            functools.reduce(operator.and_, [x[str(t)] for x, t in zip(inputs, cell)]), output[str(to)]
        )
        for cell, to in controller.table()
    ]
    simulation = control.ControlSystemSimulation(control.ControlSystem(rules))

    def run():
        simulation.inputs({f"x{j}": column for j, column in enumerate(X.T)})
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            simulation.compute()
        return simulation.output["y"]

    return run


def check(controller, sampling, gap, ours, theirs):
    """The answers differ by the peer's sampling alone: with its points, fastci gives its numbers."""
    np.testing.assert_allclose(np.ravel(ours)[: len(theirs)], theirs, rtol=0, atol=gap)
    if sampling is not None:
        alike = controller.system().replace(**sampling)
        np.testing.assert_allclose(
            alike.evaluate(controller.rows(len(theirs)))[:, 0], theirs, rtol=0, atol=1e-12
        )


# How each is called, where it samples the output, and how far that takes it from the exact answer.
PEERS = {
    "ferrifuzz": (with_ferrifuzz, {"resolution": POINTS + 1, "sampling": "endpoints"}, 0.01),
    "pyfuzzylite": (with_pyfuzzylite, {"resolution": POINTS, "sampling": "midpoints"}, 1e-3),
    "scikit-fuzzy": (with_scikit_fuzzy, None, 0.05),
}
SAMPLED = f"ours is exact, theirs takes {POINTS} points"


def row(name, *peers):
    task = TASKS[name]

    def peer(package, share, floor=None, note=""):
        prepare, sampling, gap = PEERS[package]
        prepare = functools.partial(prepare, task, rows=round(task.rows * share))
        return Peer(
            package, prepare, functools.partial(check, task.controller, sampling, gap), floor, share, note
        )

    return Row(name, task.prepare, tuple(peer(*each) for each in peers))


ROWS = (
    row(
        "mamdani",
        ("ferrifuzz", 1.0, 60, SAMPLED),
        ("scikit-fuzzy", 0.02, None, "ours is exact, theirs takes 7 points and the cuts"),
    ),
    row("mamdani-call", ("ferrifuzz", 1.0, 3, SAMPLED)),
    row("mamdani-625", ("ferrifuzz", 0.1, 300, SAMPLED)),
    row("mamdani-15625", ("ferrifuzz", 0.005, None, SAMPLED)),
    row("mamdani-gauss", ("pyfuzzylite", 0.2, 50), ("ferrifuzz", 0.2, 50)),
    row("mamdani-smooth", ("ferrifuzz", 1.0, None, f"ours is within 1e-6, theirs takes {POINTS} points")),
    row("sugeno", ("pyfuzzylite", 0.5, 45), ("ferrifuzz", 0.5, 45)),
    row("tsukamoto", ("pyfuzzylite", 0.5)),
)
