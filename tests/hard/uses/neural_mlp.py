import numpy as np
import pandas as pd
from scipy import sparse

from fastci.neural import (
    Autoencoder,
    MLPClassifier,
    MLPRegressor,
    analysis,
    fit_many,
    functions,
    optimizers,
)
from tests.hard import fixed, made, use

MODULES = [
    "fastci:RowKernel",
    "fastci.neural:Autoencoder,MLPClassifier,MLPRegressor,fit_many",
    "fastci.neural.analysis",
]

X = np.random.default_rng(0).random((12, 3))
y, Y, WEIGHTS = np.arange(12) % 3, X[:, :2] * 2, np.linspace(1, 2, 12)
TABLE, SPARSE = pd.DataFrame(X, columns=list("abc")), sparse.csr_array(X * (X > 0.4))
BRIEF = {"max_iter": 2, "random_state": 0}


def fitted(kind, X, y, **options):
    return kind((4,), **BRIEF | options).fit(X, y)


CLASSIFIER = use(MLPClassifier, (4,), batch_size=5, **BRIEF).fit(X, y, WEIGHTS)
WITH_OPTIONS = use(
    MLPClassifier,
    (3, 3),
    ["softplus", use(functions.Activation, "leaky_relu", 0.1)],
    solver=use(optimizers.NAdam),
    init=[(np.eye(3), np.zeros(3))],
    connections=[np.tri(3), None, None],
    residual=[(0, 2)],
    batch_norm=True,
    dropout=[0.1, 0.2],
    input_noise=0.1,
    top_k=[2, None],
    class_weight={0: 2.0},
    **BRIEF,
).fit(X, y)
USES = [
    CLASSIFIER.predict(X).predict_proba(X).partial_fit(X, y, classes=np.arange(3)).collapsed(),
    WITH_OPTIONS.predict_log_proba(X)
    .partial_fit(X, y)
    .as_kernel()
    .then()(X[0], fixed(np.zeros(3)))
    .allowing(changes=True),
    use(MLPClassifier, (4,), batch_size=1, solver="sgd", random_state=0)
    .partial_fit(SPARSE, y % 2, classes=[0, 1])
    .predict(SPARSE)
    .partial_fit(X, y % 2),
    use(MLPClassifier, (4,), early_stopping=True, validation_fraction=0.3, warm_start=True, **BRIEF)
    .fit(TABLE, Y > 1)
    .fit(TABLE, Y > 1)
    .predict(TABLE),
    use(MLPRegressor, "squared_error", (4,), output_activation="tanh", output_scaling=(0.0, 3.0), **BRIEF)
    .fit(X, Y)
    .predict(X)
    .partial_fit(X, Y, WEIGHTS)
    .collapsed()
    .as_kernel(),
    use(MLPRegressor, "poisson", (4,), solver="lbfgs", **BRIEF).fit(X, Y[:, 0]).predict(X),
    # Wide layers predict from their weights where they lie.
    use(MLPRegressor, hidden_layer_sizes=(190, 190), max_iter=1, random_state=0).fit(X, Y).predict(X),
    use(
        fit_many, [use(MLPClassifier, (4,), batch_size=5, **BRIEF), use(MLPRegressor, **BRIEF)], X, y, WEIGHTS
    ),
    use(Autoencoder, (3, 2), top_k=[None, 1], **BRIEF)
    .fit(X)
    .transform(X)
    .inverse_transform(Y)
    .score(X)
    .to_mlp(made(lambda: MLPClassifier(**BRIEF)))
    .allowing(ignored=("y",)),
    use(analysis.derivatives, use(fitted, fixed(MLPClassifier), fixed(X), fixed(y)), X),
    use(analysis.sensitivity, np.sin, X),
    use(analysis.rule_of_thumb, 3, 2),
    use(analysis.choose_size, made(lambda: MLPClassifier(**BRIEF)), X, y, [2, 3], repeats=1, seed=0),
]
