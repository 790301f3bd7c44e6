import numpy as np

import fastci
from fastci.neural import ConvClassifier, ConvRegressor, RNNClassifier, RNNRegressor, images, ode
from tests.hard import use

MODULES = [
    "fastci.neural:ConvClassifier,ConvRegressor,RNNClassifier,RNNRegressor",
    "fastci.neural.images",
    "fastci.neural.ode",
]

X = np.random.default_rng(0).random((6, 4, 3))
y, WEIGHTS, TABLE = np.arange(6) % 3, np.linspace(1, 2, 6), X.reshape(6, -1)
SERIES, TIMES = [X[0], X[1, :2], X[2, :3]], np.arange(4.0)
STEPS, COOLED = [each[:, :2] for each in SERIES], np.exp(-TIMES / 2)
BRIEF = {"max_iter": 1, "batch_size": 4, "random_state": 0}


def cooling(t, state, p):
    return -p[0] * state[0]


@fastci.jit
def spring(t, state, p):
    return -p[0] * state[0]


USES = [
    use(RNNClassifier, (3, 2), max_grad_norm=1.0, **BRIEF)
    .fit(X, y, WEIGHTS)
    .predict(X)
    .predict_proba(X)
    .score(X, y)
    .partial_fit(X, y, classes=np.arange(3)),
    use(RNNRegressor, (3,), "gru", return_sequences=True, **BRIEF)
    .fit(SERIES, STEPS)
    .predict(SERIES)
    .score(SERIES, STEPS)
    .partial_fit(SERIES, STEPS),
    use(
        RNNRegressor,
        (3,),
        "plain",
        features_per_step=3,
        early_stopping=True,
        validation_fraction=0.3,
        **BRIEF,
    )
    .fit(TABLE, WEIGHTS)
    .predict(TABLE),
    use(ConvClassifier, (2, 3), (3,), kernel_size=(3, 2), **BRIEF).fit(X, y).predict(X).partial_fit(X, y),
    use(ConvRegressor, (2,), (), stride=2, padding=(1, 1), image_shape=(2, 3, 2), **BRIEF)
    .fit(TABLE, WEIGHTS)
    .predict(TABLE),
    use(images.convolve, X, np.ones((2, 2)), padding=(1, 0)),
    use(images.max_pool, X, (2, 3)),
    use(images.sobel, X),
    use(ode.simulate, cooling, 1.0, 0.1, 3, np.ones(1)),
    use(ode.simulate, spring, np.eye(2), 0.1, 3, np.ones(1), update="half_step"),
    use(ode.gradient, spring, np.ones(2), TIMES, COOLED, np.ones(1), substeps=2, restart=True),
    use(ode.fit, cooling, 1.0, TIMES, COOLED, np.ones(1), substeps=1, max_iter=2, fit_start=True),
    use(ode.fit, spring, 1.0, TIMES, COOLED, np.ones(1), solver="adam", max_iter=2),
]
