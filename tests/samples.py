"""One of each storable class, and what users can see of it.

`python -m tests.samples FILE` stores both, for the samples that no file in `tests/stored` has yet. A file
there is named after its format, and never changes once it is released.
"""

import dataclasses
import importlib
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from sklearn.datasets import load_iris

import fastci
from fastci import bayes, evolution, fuzzy, hybrid, neural
from fastci._core.archive import VERSION
from fastci.evolution import crossover, mutation, problems, selection
from fastci.neural._training.solvers import SOLVERS

KEPT = Path(__file__).parent / "stored"
X, Y = (values[::10] for values in load_iris(return_X_y=True))
FRAME = pd.DataFrame(X, columns=list("abcd"))
WEIGHTS = np.array([[0, 1.5, 0], [1.5, 0, -2], [0, -2, 0]])
STATES = [[1, 1, 1], [-1, 1, -1], [1, -1, -1]]


def _neural():
    net, names = neural.Hopfield(WEIGHTS, [0, 1, 0], ties="keep"), np.array(["p", "q", "r"], object)
    return {
        "classifier": neural.MLPClassifier((2,), max_iter=3, random_state=0).fit(FRAME, names[Y]),
        "regressor": neural.MLPRegressor("poisson", (2,), solver="lbfgs", max_iter=2, random_state=0).fit(
            FRAME, Y
        ),
        "solvers": list(SOLVERS.values()),
        "activation": neural.functions.Activation("leaky_relu", 0.2, lift=0.1),
        "descent": neural.optimizers.descend(np.square, 1.0, max_iter=2, trace=True),
        "options": neural.MLPRegressor(
            hidden_layer_sizes=(2,),
            solver="rprop",
            batch_norm=True,
            output_scaling="auto",
            max_iter=2,
            random_state=0,
        ).fit(FRAME, Y),
        "unfitted": neural.MLPRegressor(alpha=0.5),
        "map": neural.SOM((2, 3), topology="hexagonal", random_state=0).fit(FRAME.astype(np.float32)),
        "quantizer": neural.VectorQuantizer(2, random_state=0).fit(FRAME),
        "prototypes": neural.LVQ(rule="gmlvq", n_components=2, random_state=0).fit(FRAME, names[Y]),
        "minisom": fastci.compat.minisom.MiniSom(2, 3, 4, activation_distance="cosine", random_seed=0),
        "dense": net,
        "sparse": neural.Hopfield(csr_array(WEIGHTS)),
        "patterns": neural.Hopfield.from_patterns(STATES[:2]),
        "recall": net.recall(STATES),
        "annealing": net.anneal(2, 3, seed=0),
        "qubo": neural.Hopfield.from_qubo(WEIGHTS + np.eye(3), 2),
        "relaxation": neural.energy.relax(net, STATES, 1),
        "tours": neural.energy.decode_tours([[1, -1, -1, 1], [1, 1, 1, 1]], [[0, 1], [2, 0]]),
        "boltzmann": neural.energy.BoltzmannMachine(csr_array(WEIGHTS), 1, n_visible=2, temperature=2),
        "rbm": neural.RBM(3, solver="momentum", max_iter=2, random_state=0).fit(FRAME / 8),
    }


def _deep():
    options = {"max_iter": 2, "random_state": 0}
    return {
        "recurrent classifier": neural.RNNClassifier((2,), **options).fit(FRAME, Y),
        "recurrent regressor": neural.RNNRegressor((2,), "gru", return_sequences=True, **options).fit(
            FRAME, X
        ),
        "convolutional classifier": neural.ConvClassifier((2,), (), image_shape=(2, 2), **options).fit(
            FRAME, Y
        ),
        "convolutional regressor": neural.ConvRegressor((2,), (2,), **options).fit(FRAME, Y),
        "autoencoder": neural.Autoencoder((3, 2), **options).fit(FRAME),
        "equation": neural.ode.fit(lambda t, state, p: p[0], 0, [0, 1], [0, 2], [1]),
    }


def _classic():
    logic, regression, options = neural.logic, neural.regression, {"max_iter": 2, "random_state": 0}
    return {
        "radial classifier": neural.RBFClassifier(3, **options).fit(FRAME, Y),
        "radial regressor": neural.RBFRegressor(2, metric="mahalanobis", **options).fit(FRAME, Y),
        "delta rule": logic.delta_rule(X, Y == 0),
        "general network": (net := regression.approximate(np.exp, [0, 1, 2], "triangles")),
        "run": net.run([0.5]),
        "curves": [regression.polynomial(X, Y), regression.power_law(X, Y + 1), regression.logistic(X, Y, 2)],
        "encoder": regression.Encoder(["d"], drop_first=True).fit(FRAME),
    }


def _evolution():
    space, algorithm = evolution.Real([-1, 0], [1, 5]), evolution.GA(4, selection.Rank(1.5))
    search = evolution.Search(space, algorithm, seed=0)
    search.tell(problems.sphere(search.ask()))
    with tempfile.TemporaryDirectory() as folder:
        options = {"generations": 2, "seed": 0, "checkpoint": Path(folder, "run")}
        result = evolution.minimize(problems.sphere, space, algorithm, **options)
        checkpoint = fastci.load(options["checkpoint"])
    return {
        "spaces": [space, evolution.Integer(0, 5, 2), evolution.Bits(3), evolution.Permutation(4)],
        "operators": [
            getattr(each, name)() for each in (selection, crossover, mutation) for name in each.__all__
        ],
        "problem": problems.ackley,
        "search": search,
        "checkpoint": checkpoint,
        "result": result,
        "results": evolution.minimize_many(problems.sphere, space, [algorithm], seeds=[1, 2], generations=2),
    }


def _fuzzy():
    sets = [
        fuzzy.Triangle(0, 1, 2), fuzzy.Trapezoid(0, 1, 2, np.inf), fuzzy.Piecewise([(0, 0), (1, 0.5)]),
        fuzzy.SShape(0, 1), fuzzy.ZShape(0, 1), fuzzy.PiShape(0, 1, 2, 3), fuzzy.Gaussian(0, 1),
        fuzzy.TwoSidedGaussian(0, 1, 2, 1), fuzzy.Bell(0, 1, 2), fuzzy.Sigmoid(0, 1), fuzzy.Cosine(0, 1),
        fuzzy.SigmoidProduct(0, 1, 2, -1), fuzzy.SigmoidDifference(0, 1, 2, 1), fuzzy.Spike(0, 1),
        fuzzy.Concave(0, 1),
    ]  # fmt: skip
    variable = fuzzy.Variable((0, 3), {"low": sets[0], "very high": sets[1]}, clip=False, default=1)
    rules = ["if x is low then y is very high with 0.5", "if x is not low then y is low"]
    system = fuzzy.System({"x": variable}, {"y": variable}, rules, resolution=11, sampling="trapezoid")
    amount = fuzzy.Variable((0, 9), {"low": fuzzy.Constant(1), "very high": fuzzy.Linear([2], 3)})
    return {
        "sets": sets,
        "mamdani": system,
        "sugeno": system.replace(outputs={"y": amount}, defuzzifier="weighted_sum"),
        "explanation": system.explain([[0.5]]),
    }


def _bayes():
    tables = {"rain": [1 / 3, 2 / 3], "grass": [[0.9, 0.1], [0.4, 0.6]]}
    net = bayes.BayesNet({"rain": [False, True], "grass": ["dry", "wet"]}, {"grass": ["rain"]}, tables)
    tree = bayes.JunctionTree(net, max_bytes=10**6)
    return {"net": net, "tree": tree, "posteriors": tree.query({"grass": "wet"})}


def samples():
    found = _neural() | _classic() | _deep() | _evolution() | _fuzzy() | _bayes()
    for path in sorted(Path(__file__).parent.glob("*/samples/*.py")):
        group = importlib.import_module(f"tests.{path.parents[1].name}.samples.{path.stem}").samples()
        found |= {f"{path.stem}: {name}": sample for name, sample in group.items()}
    return found


def answers_of(value):
    """Return plain values that a later version must give too, so none comes from a new random draw."""
    match value:
        case (
            neural.MLPClassifier()
            | neural.MLPRegressor()
            | neural.SOM()
            | neural.VectorQuantizer()
            | neural.LVQ()
        ):
            fitted = {name: each for name, each in vars(value).items() if name.endswith("_")}
            return [value.get_params(), fitted, value.predict(FRAME) if fitted else None]
        case (
            neural.RNNClassifier() | neural.RNNRegressor() | neural.ConvClassifier() | neural.ConvRegressor()
        ):
            return [value.get_params(), value.coefs_, value.loss_curve_, value.predict(FRAME)]
        case neural.Autoencoder():
            return [value.get_params(), value.coefs_, value.loss_curves_, value.transform(FRAME)]
        case neural.RBFClassifier() | neural.RBFRegressor():
            return [value.get_params(), value.centers_, value.coef_, value.activations(FRAME)]
        case neural.logic.Network():
            return value([[0.3], [1.2]])
        case neural.regression.Encoder():
            return value.transform(FRAME)
        case neural.Hopfield():
            weights = csr_array(value.weights).toarray()
            return [weights, value.thresholds, value.ties, value.recall(STATES).states]
        case neural.energy.BoltzmannMachine():
            return [value.n_visible, value.probabilities()]
        case neural.RBM():
            return [value.get_params(), value.h_samples_, value.transform(FRAME / 8)]
        case fastci.compat.minisom.MiniSom():
            return [value.get_weights(), value.activation_response(X)]
        case evolution.Search():
            return answers_of(value.result)
        case fuzzy.System() | fuzzy.Type2System():
            return [answers_of([value.inputs, value.outputs]), value.evaluate([[0.2], [1.5], [4]])]
        case hybrid.ANFIS():
            return [value.get_params(), value.predict(FRAME)]
        case bayes.BayesNet():
            return [dict(value.states), dict(value.parents), dict(value.tables)]
        case bayes.JunctionTree():
            return answers_of([value.net, value.query_batch([[-1, 1], [0, -1]])])
        case Mapping() if hasattr(value, "log_evidence"):
            return [dict(value), value.log_evidence]
        case Mapping():
            return {name: answers_of(each) for name, each in value.items()}
        case list() | tuple():
            return [answers_of(each) for each in value]
        case np.ndarray() if value.size and isinstance(value.flat[0], np.ndarray):  # Fronts.
            return value.tolist()
        case _ if dataclasses.is_dataclass(value):
            names = [field.name for field in dataclasses.fields(value) if not field.name.startswith("_")]
            return [type(value).__name__, {name: answers_of(getattr(value, name)) for name in names}]
        case _ if hasattr(value, "_stored"):
            return answers_of(value._stored())
    return value


def assert_close(actual, expected, place):
    """Compare to rounding. `actual` may have more names, as classes gain parameters."""
    if isinstance(expected, dict):
        for name in expected:
            assert_close(actual[name], expected[name], f"{place}.{name}")
    elif isinstance(expected, list | tuple):
        for i, pair in enumerate(zip(actual, expected, strict=True)):
            assert_close(*pair, f"{place}[{i}]")
    elif np.asarray(expected).dtype.kind == "f":
        np.testing.assert_allclose(actual, expected, 1e-12, err_msg=place, strict=True)
    else:
        np.testing.assert_array_equal(actual, expected, place, strict=True)


if __name__ == "__main__":
    kept = {name for path in KEPT.glob(f"format-{VERSION}*") for name in fastci.load(path)["samples"]}
    new = {name: sample for name, sample in samples().items() if name not in kept}
    fastci.save({"samples": new, "answers": answers_of(new)}, sys.argv[1])
