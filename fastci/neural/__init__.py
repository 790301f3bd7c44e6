"""Neural networks: multi-layer perceptrons, self-organising maps and Hopfield networks."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from fastci._core.lazy import lazy_exports as _lazy_exports

if _TYPE_CHECKING:
    from fastci.neural import analysis, energy, functions, images, logic, ode, optimizers, regression
    from fastci.neural._autoencoder import Autoencoder
    from fastci.neural._deep.conv import ConvClassifier, ConvRegressor
    from fastci.neural._deep.rnn import RNNClassifier, RNNRegressor
    from fastci.neural._hopfield import Hopfield
    from fastci.neural._hopfield.results import Annealing, Recall
    from fastci.neural._lvq.classifier import LVQ
    from fastci.neural._lvq.quantizer import VectorQuantizer
    from fastci.neural._mlp import MLPClassifier, MLPRegressor
    from fastci.neural._mlp.many import fit_many
    from fastci.neural._rbf import RBFClassifier, RBFRegressor
    from fastci.neural._rbm import RBM
    from fastci.neural._som.estimator import SOM

__all__ = [
    "LVQ",
    "RBM",
    "SOM",
    "Annealing",
    "Autoencoder",
    "ConvClassifier",
    "ConvRegressor",
    "Hopfield",
    "MLPClassifier",
    "MLPRegressor",
    "RBFClassifier",
    "RBFRegressor",
    "RNNClassifier",
    "RNNRegressor",
    "Recall",
    "VectorQuantizer",
    "analysis",
    "energy",
    "fit_many",
    "functions",
    "images",
    "logic",
    "ode",
    "optimizers",
    "regression",
]

# The estimators import scikit-learn, which takes longer than most runs.
__getattr__, __dir__ = _lazy_exports(
    globals(),
    {
        "Annealing": "fastci.neural._hopfield.results",
        "Autoencoder": "fastci.neural._autoencoder",
        "ConvClassifier": "fastci.neural._deep.conv",
        "ConvRegressor": "fastci.neural._deep.conv",
        "Hopfield": "fastci.neural._hopfield",
        "LVQ": "fastci.neural._lvq.classifier",
        "MLPClassifier": "fastci.neural._mlp",
        "MLPRegressor": "fastci.neural._mlp",
        "RBFClassifier": "fastci.neural._rbf",
        "RBFRegressor": "fastci.neural._rbf",
        "RBM": "fastci.neural._rbm",
        "RNNClassifier": "fastci.neural._deep.rnn",
        "RNNRegressor": "fastci.neural._deep.rnn",
        "Recall": "fastci.neural._hopfield.results",
        "SOM": "fastci.neural._som.estimator",
        "VectorQuantizer": "fastci.neural._lvq.quantizer",
        "analysis": "fastci.neural.analysis",
        "energy": "fastci.neural.energy",
        "fit_many": "fastci.neural._mlp.many",
        "functions": "fastci.neural.functions",
        "images": "fastci.neural.images",
        "logic": "fastci.neural.logic",
        "ode": "fastci.neural.ode",
        "optimizers": "fastci.neural.optimizers",
        "regression": "fastci.neural.regression",
    },
)
