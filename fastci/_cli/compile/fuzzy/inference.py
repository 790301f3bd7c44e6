"""Fuzzy systems: each term, hedge and defuzzifier, under the usual norms, for batches and single calls."""

import itertools
from typing import Any

import numpy as np

from fastci import fuzzy
from fastci.fuzzy import Constant, Formula, Linear, Output, RuleBlock, System, Triangle, Variable
from fastci.fuzzy._kernels.arithmetic import ARITIES

_CONJUNCTIONS = {"min": "max", "product": "algebraic_sum"}  # Each with its disjunction.
_IMPLICATIONS = [("min", "max"), ("product", "max"), ("min", "sum"), ("product", "sum")]
_DEFUZZIFIERS = "centroid", "bisector", "mean_of_maxima", "smallest_of_maxima"
_HEDGES = "not", "very", "extremely", "seldom"
_SETS = [
    Triangle(0, 1, 2),
    fuzzy.Trapezoid(0, 1, 2, 3),
    fuzzy.Piecewise([(0, 0), (1, 1), (2, 0.5), (3, 0)]),
    fuzzy.SShape(0, 1),
    fuzzy.ZShape(0, 1),
    fuzzy.PiShape(0, 1, 2, 3),
    fuzzy.Gaussian(0, 1),
    fuzzy.TwoSidedGaussian(0, 1, 2, 1),
    fuzzy.Bell(0, 1, 2),
    fuzzy.Sigmoid(0, 1),
    fuzzy.SigmoidProduct(0, 1, 2, -1),
    fuzzy.SigmoidDifference(0, 1, 2, 1),
    fuzzy.Cosine(0, 1),
    fuzzy.Spike(0, 1),
    fuzzy.Concave(0, 1),
    fuzzy.Arc(0, 1),
    fuzzy.SemiEllipse(0, 1),
    fuzzy.Scaled(Triangle(0, 1, 2), 0.5),
    fuzzy.Piecewise([(x / 10, x % 2) for x in range(50)]),
]
_ACTIVATIONS = ("first", 1, 0), ("highest", 1), ("threshold", ">", 0), ("proportional",)
_MOST_OUTPUTS = 2  # A single call has a small kernel for each number of them.


def _variable(terms: Any) -> Variable:
    return Variable((0, 9), {f"t{i}": term for i, term in enumerate(terms)})


def _ask(system: System) -> None:
    X = np.ones((100, len(system.inputs)))
    system(*X[0])
    for rows in X[:1], X:
        system.evaluate(rows)
    system.explain(X)


def _conclusions_and_blocks(x: Variable) -> None:
    calls = [f"{name}({', '.join('a' * arity)})" for name, arity in ARITIES.items() if name.isidentifier()]
    texts = [
        *(call for call in calls if not call.startswith(("and", "or"))),
        "!a or -a % 3 and a + a - a * a / a",
    ]
    terms = [*(term for term in _SETS if term._inverse(0, 9)), *map(Formula, texts)]
    y = Output((0, 9), _variable([*terms, fuzzy.Scaled(Triangle(0, 9, 9), 0.5)]).terms, hold=True)
    rules = [f"if a is t0 then y is {term}" for term in y.terms]
    blocks = [RuleBlock(rules[:2], activation=activation) for activation in _ACTIVATIONS]
    _ask(System({"a": x}, {"y": y}, [*rules, *blocks], defuzzifier="weighted_average"))
    _ask(System({"a": _variable([Formula("x")])}, {"y": x}, rules[:1]))


def exercise() -> None:
    grid = _variable(Triangle(i - 1, i, i + 1) for i in range(10))
    rules = [f"if a is t{i} and b is t{j} then y is t{i % 2}" for i in range(10) for j in range(10)]
    rules += [f"if a is {hedge} t0 or b is t1 then y is t0 with 0.5" for hedge in _HEDGES]
    table = System({"a": grid, "b": grid}, {"y": grid}, rules)
    for conjunction, disjunction in _CONJUNCTIONS.items():
        joined = table.replace(conjunction=conjunction, disjunction=disjunction)
        for norms, defuzzifier, resolution in itertools.product(_IMPLICATIONS, _DEFUZZIFIERS, (None, 10)):
            options = {"implication": norms[0], "aggregation": norms[1], "defuzzifier": defuzzifier}
            _ask(joined.replace(resolution=resolution, **options))
        for terms, count in itertools.product(([Constant(1)] * 2, [Linear([1, 1], 0)] * 2), (9, len(rules))):
            for defuzzifier in "weighted_average", "weighted_sum":
                outputs = {"y": _variable(terms)}
                _ask(joined.replace(outputs=outputs, rules=rules[-count:], defuzzifier=defuzzifier))
        joined(_SETS[0], 1)
    for implication, resolution in itertools.product(("goedel", "lukasiewicz"), (None, 10)):
        _ask(table.replace(implication=implication, resolution=resolution))
    table.output_set([[1, 1]], "y", [1])
    _conclusions_and_blocks(grid)
    every = _variable(_SETS)
    shapes = System({"a": every}, {"y": every}, [f"if a is t{i} then y is t{i}" for i in range(len(_SETS))])
    _ask(shapes)
    shapes.as_kernel()([1], np.empty(1))
    for count in range(_MOST_OUTPUTS):
        outputs = {f"y{i}": grid for i in range(count + 1)}
        System({"x": grid}, outputs, [f"if x is t0 then {name} is t0" for name in outputs])(0.5)
