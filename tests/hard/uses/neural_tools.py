import numpy as np
import pandas as pd
from scipy import sparse

from fastci.neural import functions, logic, optimizers, regression
from tests.hard import fixed, use

MODULES = [f"fastci.neural.{name}" for name in ("functions", "logic", "optimizers", "regression")]

SQUARE, BOTH = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 0, 0, 1])
X = np.random.default_rng(0).uniform(0.1, 0.9, (6, 2))
y, SHARES = X.prod(axis=1), X / X.sum(axis=1, keepdims=True)
LOOP, LAYERS = np.array([[0, 0, 4.0], [1, 0, 0], [-2, 3, 0]]), [(X[:2], np.ones(2)), (X[:1], np.ones(1))]
TABLE = pd.DataFrame({"size": [1.0, 2, 4], "color": ["red", "blue", "red"], "kind": [1, 2, 1]})
SOLVERS = [
    getattr(optimizers, name) for name in optimizers.__all__ if name.lower() not in ("descend", "descent")
]


def bowl(x):
    return x @ x


def slope(x):
    return 2 * x


UNIT = use(logic.ThresholdUnit, np.array([3.0, 2]), 4.0)
USES = [
    use(functions.Activation, "leaky_relu", 0.1, lift=0.1)(X).derivative(X),
    *(use(f, X, SHARES) for f in (functions.squared_error, functions.absolute_error)),
    *(use(f, SHARES, SHARES[::-1].copy()) for f in (functions.cross_entropy, functions.kl_divergence)),
    *(use(f, SHARES) for f in (functions.entropy, functions.softmax)),
    use(optimizers.descend, bowl, X[0], max_iter=2, restarts=1, seed=0, trace=True),
    *(
        use(optimizers.descend, fixed(bowl), fixed(X[0]), slope, solver=use(kind), max_iter=fixed(3))
        for kind in SOLVERS
    ),
    UNIT(X).side(X).distance(X[0]).recoded("bipolar").to_form("explicit").to_form("point_direction"),
    *(use(logic.ThresholdUnit.from_form, kind, X[0], X[1]) for kind in ("point_direction", "normal")),
    *(use(logic.ThresholdUnit.from_form, kind, X[0], 1.0) for kind in ("explicit", "implicit")),
    use(logic.delta_rule, SQUARE, BOTH, UNIT, max_iter=9),
    use(logic.separate, SQUARE, BOTH),
    use(logic.count_separable, 2),
    use(logic.boolean_network, SQUARE, BOTH)(SQUARE),
    use(logic.parity_network, 2)(SQUARE),
    use(logic.Network, LOOP, np.ones(3), inputs=[0, 1], outputs=[2], output=np.abs)
    .run(X[0], [2, 1, 0], start=np.zeros(3), max_sweeps=3)
    .run(X[0], max_sweeps=3),
    use(logic.Network, sparse.csr_array(np.tril(LOOP)), np.ones(3), activation=["step", "tanh", "sign"])(
        LOOP
    ),
    use(logic.Network.from_layers, LAYERS, net_input=["euclidean", "sum"], activation="gaussian")(X),
    use(regression.Encoder, ["kind"], drop_first=True)
    .fit(TABLE)
    .transform(TABLE)
    .inverse_transform(LOOP)
    .get_feature_names_out(),
    use(regression.Encoder, [0]).fit(SQUARE).transform(SQUARE),
    use(regression.polynomial, X, y, 2)(X),
    use(regression.power_law, X, y)(X),
    use(regression.logistic, X, y, max_iter=3)(X).classify(X),
    use(regression.logistic, X[:, 0].copy(), y, loss="log_loss", solver="adam", max_iter=3),
    use(regression.Polynomial, 1, X[0], X[1], np.ones(3))(X),
    use(regression.PowerLaw, 2.0, X[0])(X),
    use(regression.Logistic, X[0], 1.0)(X),
    use(regression.approximate, np.sin, np.arange(4.0))(X[:, :1].copy()),
    use(regression.approximate, np.ones(3), np.arange(4.0), "rectangles"),
    use(regression.approximate, np.ones(4), np.arange(4.0), "triangles"),
]
