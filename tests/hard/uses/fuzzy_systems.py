import numpy as np
import pandas as pd

import fastci
from fastci import fuzzy
from fastci.fuzzy import (
    Constant,
    Formula,
    Gaussian,
    Linear,
    Output,
    RuleBlock,
    System,
    Triangle,
    Variable,
    control,
)
from fastci.fuzzy.generalized import IntervalValued
from tests.hard import fixed, made, use

MODULES = ["fastci.fuzzy", "fastci.fuzzy.control"]


@fastci.jit
def first_input(x):
    return x[0]


@fastci.jit
def leak(state, action, rate):
    state[0] += action.sum() - rate * state[0]
    return state[0] * state[0]


X = np.random.default_rng(0).random((5, 2)) * 4
POINTS = np.array([-1.0, 0.0, 1.5, 3.0])
SETS = {"low": Triangle(0, 0, 4), "high": Triangle(0, 4, 4)}
V = Variable((0, 4), SETS)
INPUTS = {"a": V, "b": V}
RULES = ["if a is low or b is not high then y is low", "if a is very high then y is high with 0.5"]
LINES = Variable((0, 9), {"low": Constant(1), "high": Linear([1, 2], 3)})
BELLS = Variable((0, 4), {"low": Gaussian(0, 1), "high": Gaussian(4, 1)})
BLURRED = Variable((0, 4), {"low": (_low := IntervalValued(Triangle(0, 0, 3), SETS["low"])), "high": ~_low})
MAMDANI = System(INPUTS, {"y": V}, RULES)
SUGENO = System(INPUTS, {"y": LINES}, RULES, defuzzifier="weighted_average")
SCALAR = System({"a": V}, {"y": V}, ["if a is low then y is high", "if a is high then y is low"])

TERMS = [
    use(fuzzy.Arc, 0.0, 2.0),
    use(fuzzy.Bell, 1.0, 2.0, 3.0),
    use(fuzzy.Concave, 1.0, 2.0),
    use(fuzzy.Cosine, 1.0, 4.0),
    use(Gaussian, 1.0, 2.0),
    use(fuzzy.PiShape, 0.0, 1.0, 2.0, 3.0),
    use(fuzzy.Piecewise, np.array([[0.0, 0.0], [1.0, 1.0], [3.0, 0.5]])),
    use(fuzzy.Piecewise, np.c_[np.arange(40) / 10, np.arange(40) % 2]),
    use(fuzzy.SShape, 0.0, 2.0),
    use(fuzzy.Scaled, Triangle(0, 1, 3), 0.5),
    use(fuzzy.SemiEllipse, 0.0, 2.0),
    use(fuzzy.Sigmoid, 1.0, 2.0),
    use(fuzzy.SigmoidDifference, 1.0, 2.0, 3.0, 4.0),
    use(fuzzy.SigmoidProduct, 1.0, 2.0, 3.0, -2.0),
    use(fuzzy.Singleton, 1.5),
    use(fuzzy.Spike, 1.0, 4.0),
    use(fuzzy.Trapezoid, 0.0, 1.0, 2.0, 3.0),
    use(Triangle, 0.0, 1.0, 2.0),
    use(fuzzy.TwoSidedGaussian, 1.0, 1.0, 2.0, 0.5),
    use(fuzzy.ZShape, 0.0, 2.0),
]


def answers(term, defuzzifier="centroid"):
    """Use a term in a premise and in a conclusion."""
    v = Variable((0, 4), {"it": term}, default=0)
    rules = ["if a is it or a is not it then y is it"]
    return term(POINTS), System({"a": v}, {"y": v}, rules, defuzzifier=defuzzifier).evaluate(X[:, :1])


def with_options(output=V, **options):
    """Spoil only the given options and the rows. No rule may fire, which gives NaN."""
    return use(System(INPUTS, {"y": output}, RULES).replace, **options).evaluate(X).allowing(nan=True)


def sugeno(term):
    y = use(Variable, fixed((0, 9)), {"low": fixed(Constant(1)), "high": term})
    return use(SUGENO.replace, outputs={"y": y}).evaluate(X).allowing(nan=True)


def saved():
    fuzzy.write(SCALAR, "system.fcl")
    return "system.fcl"


def clusters(**options):
    model = use(fuzzy.FuzzyCMeans, 2, max_iter=3, random_state=0, **options).fit(
        SAMPLES, sample_weight=WEIGHTS
    )
    return model.memberships(SAMPLES).allowing(ignored=("y",))


def variant(X, **options):
    """Spoil only the given options and the rows."""
    model = fuzzy.FuzzyCMeans(2, max_iter=3, random_state=0, **options).fit(X)
    return model.memberships_, model.transform(X)


SAMPLES = np.random.default_rng(1).normal(size=(12, 2)) + 4 * (np.arange(12) % 2)[:, None]
WEIGHTS = np.arange(1.0, 13)
WHOLE = use(
    System,
    {"a": use(Variable, (0.0, 4.0), SETS), "b": V},
    {"y": use(Output, (0.0, 4.0), SETS, hold=True)},
    [use(RuleBlock, RULES, conjunction="product", activation=("first", 1, 0.1)), RULES[0]],
)
PLANT = use(control.Plant, fixed(leak), np.array([[0.0], [1.0]]), 4, (0.1,), n_actions=1)
MODEL = use(control.local_models, INPUTS, ["next"], {"a is low": np.array([[0.5, 1.0]]), "a is any": X[:1]})
OBJECTIVES = "hard polynomial shannon quadratic daroczy fermi_dirac kullback_leibler shifted standard_shannon"

USES = [
    *(use(answers, term, fixed("centroid")) for term in TERMS),
    TERMS[-3](POINTS),
    use(Formula, "1 - abs(x) / 4")(POINTS),
    use(fuzzy.Weber, 2.0),
    WHOLE.evaluate(X).explain(X).output_set(X, "y", POINTS)(1.0, 2.0).as_kernel().allowing(nan=True),
    use(MAMDANI.evaluate, pd.DataFrame(X, columns=["a", "b"])),
    use(MAMDANI.evaluate, {"a": X, "b": X[0]}),
    use(MAMDANI.evaluate, {"a": use(Triangle, 0.0, 1.0, 2.0), "b": X[0]}),
    use(MAMDANI.explain, [[use(Gaussian, 1.0, 0.5), 2.0]]),
    use(MAMDANI.__call__, 1.0, 2.0),
    use(MAMDANI.replace, rules=RULES).explain(X).replace(resolution=10),
    with_options(implication="product"),
    with_options(implication="goedel", resolution=7, sampling="trapezoid"),
    with_options(defuzzifier="bisector", resolution=7),
    with_options(defuzzifier="mean_of_maxima"),
    with_options(BELLS, defuzzifier="bisector"),
    with_options(BELLS, implication="product", aggregation="sum"),
    with_options(defuzzifier="weighted_average", merge_equal=True),
    *(
        with_options(rules=[use(RuleBlock, fixed(RULES), activation=activation)])
        for activation in [("highest", 1), ("threshold", ">=", 0.2), ("proportional",)]
    ),
    sugeno(use(Constant, 2.0)),
    sugeno(use(Linear, np.array([1.0, 2.0]), 3.0)),
    sugeno(use(Formula, "a * b")),
    sugeno(use(fuzzy.Function, first_input)),
    use(fuzzy.read, made(saved)).evaluate(X[:, :1]),
    *(use(fuzzy.write, SCALAR, f"system.{suffix}") for suffix in ("fll", "fis", "fcl")),
    *(
        use(fuzzy.Type2System, {"a": BLURRED, "b": V}, {"y": BLURRED}, RULES, reduction=name, resolution=9)
        .evaluate(X)
        .intervals(X)
        .explain(X)(1.0, 2.0)
        .as_kernel()
        .replace(resolution=5)
        .allowing(nan=True)
        for name in ("center_of_sets", "centroid", "nie_tan")
    ),
    clusters().predict(SAMPLES).transform(SAMPLES).score(SAMPLES),
    clusters().validity(SAMPLES, WEIGHTS).allowing(nan=True),  # Some indices need two clusters.
    use(variant, SAMPLES, m=1.5, init=SAMPLES[:2]),
    use(variant, SAMPLES, metric="gustafson_kessel", reg_covar=1e-8),
    *(use(variant, SAMPLES, objective=fixed(name), gamma=1.0, beta=0.5) for name in OBJECTIVES.split()),
    clusters(objective="agglomeration", gamma=1.0),
    clusters(objective="possibilistic", eta=np.array([1.0, 2.0])).transform(SAMPLES),
    clusters(metric="gath_geva").score(SAMPLES),
    use(control.simulate, SCALAR, PLANT, disturbance=np.zeros((4, 1)), bounds=(-1.0, 3.0)).allowing(nan=True),
    use(control.simulate, MAMDANI, PLANT, "pi", setpoint=np.ones(4)).allowing(nan=True),
    use(control.simulate, None, use(control.Plant.from_model, MODEL, X[:, :1], 3, dt=0.1)).allowing(nan=True),
    use(control.gaps, MAMDANI, 0.4, n_points=3),
    use(control.conflicts, MAMDANI),
]
