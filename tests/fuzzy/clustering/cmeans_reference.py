"""The objectives as the book states them, and their minima by a general method."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp, xlogy

from fastci.fuzzy import FuzzyCMeans

OBJECTIVES = [
    "standard", "hard", "polynomial", "shannon", "quadratic", "daroczy", "fermi_dirac", "kullback_leibler",
    "shifted", "standard_shannon", "agglomeration", "possibilistic",
]  # fmt: skip
WITH_LIKELIHOOD = ["standard", "hard", "shannon", "quadratic", "daroczy", "fermi_dirac", "kullback_leibler"]
VARIANTS = [
    *((name, metric) for metric in ("euclidean", "gustafson_kessel") for name in OBJECTIVES),
    *((name, "gath_geva") for name in WITH_LIKELIHOOD),
]


def blobs(samples=150, features=2, clusters=3, seed=0):
    generator = np.random.default_rng(seed)
    centers = 6 * np.stack([np.cos(np.arange(clusters) * 2.1 + k * 1.5) for k in range(features)], 1)
    return centers[np.arange(samples) % clusters] + generator.normal(size=(samples, features)), centers


def squared_distances(model, X):
    """For Gath and Geva's metric, the logarithms of theirs: -ln(prior * density)."""
    offsets = X[:, None] - model.cluster_centers_
    if model.metric == "euclidean":
        return np.square(offsets).sum(2)
    squares = np.einsum("jik,ikl,jil->ji", offsets, np.linalg.inv(model.covariances_), offsets)
    determinants = np.linalg.det(model.covariances_)
    if model.metric == "gustafson_kessel":
        return squares * determinants ** (1 / X.shape[1])
    priors = 1 if model.objective == "kullback_leibler" else model.priors_
    return (squares + np.log(determinants * (2 * np.pi) ** X.shape[1])) / 2 - np.log(priors)


def pulls(model, u):
    """Return the factors of the squared distances."""
    if model.objective == "polynomial":
        return ((1 - model.beta) * u**2 + 2 * model.beta * u) / (1 + model.beta)
    powered = "standard", "shifted", "standard_shannon", "agglomeration", "possibilistic"
    return u**model.m if model.objective in powered else u


def costs(model, u, squares):
    """Return each sample's part of the objective. Agglomeration's reward is made linear at the priors."""
    gamma, beta, rest = model.gamma or 1, model.beta, 0
    match model.objective:
        case "standard" if model.metric == "gath_geva":
            return logsumexp(xlogy(model.m, u) + squares, -1)
        case "shannon" | "standard_shannon":
            rest = gamma * xlogy(u, u)
        case "quadratic":
            rest = gamma * u**2
        case "daroczy" if beta == 1:
            rest = gamma * xlogy(u, u) / np.log(2)
        case "daroczy":
            rest = -gamma * 2 ** (beta - 1) / (2 ** (beta - 1) - 1) * (u - u**beta)
        case "fermi_dirac":
            rest = gamma * (xlogy(u, u) + xlogy(1 - u, 1 - u))
        case "kullback_leibler":
            rest = gamma * xlogy(u, u / model.priors_)
        case "shifted":
            rest = gamma * u**model.m
        case "agglomeration":
            rest = -model.competition_ * (2 * model.priors_ * u - model.priors_**2)
        case "possibilistic":
            rest = model.eta_ * (1 - u) ** model.m
    return (pulls(model, u) * squares + rest).sum(-1)


def least_memberships(model, squares):
    """Minimise one sample's cost, knowing nothing of the rules."""
    total = [] if model.objective == "possibilistic" else [{"type": "eq", "fun": lambda u: u.sum() - 1}]
    return minimize(
        lambda u: costs(model, u.clip(0, 1), squares),
        np.full(len(squares), 1 / len(squares)),
        method="SLSQP",
        jac="3-point",
        bounds=[(0, 1)] * len(squares),
        constraints=total,
        options={"ftol": 1e-14, "maxiter": 500},
    ).x.clip(0, 1)


def placed(centers, **options):
    """Return a model with these centers, and uneven priors where it uses any."""
    model = FuzzyCMeans(len(centers), init=centers, max_iter=0, **options).fit(centers)
    model.priors_ = np.arange(1, len(centers) + 1) / sum(range(len(centers) + 1))
    model.competition_ = model.gamma or 1
    return model


def at_distances(squares, **options):
    """Return a model whose centers have these squared distances from 0, and the memberships of 0."""
    model = placed(np.sqrt(squares)[:, None], **options)
    return model, model.memberships([[0]])[0]
