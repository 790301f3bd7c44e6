"""An RBF network in plain NumPy."""

import numpy as np

EXPONENTS = {"euclidean": 2, "manhattan": 1, "chebyshev": np.inf}
FUNCTIONS = {
    "gaussian": lambda r: np.exp(-(r**2) / 2),
    "rectangle": lambda r: (r <= 1) * 1.0,
    "triangle": lambda r: np.maximum(1 - r, 0),
    "cosine": lambda r: np.where(r > 2, 0, (np.cos(np.pi / 2 * r) + 1) / 2),
}


def activations(X, centers, sizes, basis="gaussian", metric="euclidean"):
    offsets = np.asarray(X, float)[:, None] - centers
    if metric == "mahalanobis":
        return FUNCTIONS[basis](np.sqrt(np.einsum("nui,uij,nuj->nu", offsets, np.linalg.inv(sizes), offsets)))
    return FUNCTIONS[basis](np.linalg.norm(offsets, EXPONENTS.get(metric, metric), axis=2) / sizes)


def parameters(model):
    sizes = model.covariances_ if model.metric == "mahalanobis" else model.sigmas_
    return [np.array(each, float) for each in (model.centers_, sizes, model.coef_, model.intercept_)]


def outputs(model, X, values=None):
    centers, sizes, weights, biases = values or parameters(model)
    return activations(X, centers, sizes, model.basis, model.metric) @ weights.T + biases


def loss(model, X, targets, importance=None, values=None):
    """The mean loss, with its penalty."""
    values, importance = values or parameters(model), np.ones(len(X)) if importance is None else importance
    out = outputs(model, X, values)
    if getattr(model, "loss", None) == "log_loss":
        each = np.log(np.exp(out).sum(axis=1)) - (targets * out).sum(axis=1)
    else:
        each = ((out - targets) ** 2).sum(axis=1) / 2
    return (importance @ each + model.alpha / 2 * (values[2] ** 2).sum()) / importance.sum()
