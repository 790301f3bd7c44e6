import numpy as np
import pandas as pd

from fastci.neural import LVQ, SOM, RBFClassifier, RBFRegressor, VectorQuantizer
from tests.hard import use

MODULES = ["fastci.neural:LVQ,RBFClassifier,RBFRegressor,SOM,VectorQuantizer"]

X = np.random.default_rng(0).random((20, 3))
y, WEIGHTS, TABLE = np.arange(20) % 3, np.linspace(1, 2, 20), pd.DataFrame(X, columns=list("abc"))
GAPS = np.where(np.eye(20, 3), np.nan, X)
BRIEF, FEW_STEPS = {"n_epochs": 2, "random_state": 0}, {"max_iter": 2, "random_state": 0}

UNSUPERVISED = [
    use(SOM, (2, 3), sigma=(2.0, 1.0), **BRIEF)
    .fit(X)
    .predict(X)
    .transform(X)
    .activation_map(X, 1.0)
    .u_matrix()
    .score(X)
    .partial_fit(X)
    .as_kernel(),
    # So many units and rows go through the screen of 16-bit scores.
    use(SOM, (12, 12), algorithm="batch", topology="hexagonal", toroidal=True, init="pca", **BRIEF)
    .fit(X)
    .topographic_error(X)
    .quantization_error(X)
    .hit_counts(X)
    .partial_fit(X),
    use(SOM, (2, 2), metric="cosine", missing="ignore", init=X[:4].reshape(2, 2, 3), **BRIEF)
    .fit(GAPS)
    .topographic_error(GAPS)
    .partial_fit(GAPS)
    .as_kernel(),
    use(SOM, (3, 2), algorithm="batch", metric="manhattan", neighborhood="triangle", **BRIEF).fit_predict(
        TABLE
    ),
    use(VectorQuantizer, 3, **BRIEF).fit(X).predict(X).quantization_error(X).score(X),
    use(VectorQuantizer, 2, algorithm="batch", init=X[:2], **BRIEF).fit(X),
]
USES = [
    *(each.allowing(ignored=("y",)) for each in UNSUPERVISED),
    use(SOM, (2, 3), **BRIEF).fit(X).majority_labels(X, y, fill=True),
    use(LVQ, 2, rule="gmlvq", n_components=2, **BRIEF).fit(X, y).predict(X).decision_function(X),
    use(LVQ, {0: 1, 1: 1, 2: 2}, rule="soft", sigma=0.5, solver="adam", init=X[:4], **BRIEF)
    .fit(X, y)
    .predict(X),
    use(LVQ, rule="lvq2.1", **BRIEF).fit(TABLE, y).predict(TABLE),
    use(RBFClassifier, 3, loss="log_loss", **FEW_STEPS)
    .fit(X, y, WEIGHTS)
    .predict(X)
    .decision_function(X)
    .predict_proba(X)
    .predict_log_proba(X)
    .activations(X),
    use(
        RBFRegressor,
        init=X[:3],
        sigma=np.eye(3),
        metric="mahalanobis",
        solver="adam",
        batch_size=8,
        **FEW_STEPS,
    )
    .fit(X, X[:, :2])
    .predict(X),
    use(RBFRegressor, 3, sigma="cluster", basis="cosine", metric=3.0, early_stopping=True, **FEW_STEPS)
    .fit(X, WEIGHTS)
    .predict(X),
]
