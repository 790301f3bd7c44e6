"""Interval type-2 inference: the table of 49 rules, on Gaussians whose lower bounds are narrower."""

import collections
import functools

from benchmarks.fuzzy.inference import Controller
from benchmarks.workload import Workload

CONTROLLER = Controller(2, 7, gaussian=True)
NARROWING, COUNT, POINTS = 0.7, 100_000, 100


def type2_system(reduction="center_of_sets", resolution=POINTS):
    """For the center of sets, as in ferrifuzz, rules with one conclusion are joined, and it is its peak."""
    from fastci.fuzzy import Constant, Gaussian, Type2System, Variable
    from fastci.fuzzy.generalized import IntervalValued

    plain = CONTROLLER.system()

    def changed(name, change):
        terms = {**plain.inputs, **plain.outputs}[name].terms
        return Variable((-1, 1), {label: change(term) for label, term in terms.items()})

    def blurred(term):
        return IntervalValued(Gaussian(term.mean, NARROWING * term.sigma), term)

    inputs, rules, y = dict.fromkeys(plain.inputs, changed("x0", blurred)), plain.rules, changed("y", blurred)
    if reduction == "center_of_sets":
        premises, y = collections.defaultdict(list), changed("y", lambda term: Constant(term.mean))
        for premise, conclusion in (rule.removeprefix("if ").split(" then ") for rule in rules):
            premises[conclusion].append(premise)
        rules = [f"if {' or '.join(each)} then {conclusion}" for conclusion, each in premises.items()]
    return Type2System(inputs, {"y": y}, rules, reduction=reduction, resolution=resolution)


def prepare(reduction, scale=1.0):
    system, X = type2_system(reduction), CONTROLLER.rows(COUNT * scale)
    return lambda: system.evaluate(X)


TASKS = {
    "type2": functools.partial(prepare, "center_of_sets"),
    "type2-centroid": functools.partial(prepare, "centroid"),
}
WORKLOADS = tuple(Workload(name, task) for name, task in TASKS.items())
