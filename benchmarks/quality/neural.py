"""The losses and errors that the neural workloads end with."""

import numpy as np

from benchmarks.neural import deep, energy, hopfield, lvq, mlp, rbf, som
from benchmarks.peers.energy import pseudo_likelihood
from benchmarks.quality.tracking import answer, largest_error, tracked

# The lowest that several of 32 reads of 20,000 sweeps reach.
LOWEST_ENERGIES = {"anneal": -4066, "anneal-dense": -388.595}


def refitted(name, seeds, *data):
    """Yield the workload's estimator as it is fitted from each seed."""
    from sklearn.base import clone

    model = answer(name)
    for seed in range(seeds):
        yield clone(model).set_params(random_state=seed).fit(*data)


def log_losses(name, seeds, X, y):
    for model in refitted(name, seeds, X, y):
        yield -np.log(model.predict_proba(X)[np.arange(len(y)), y]).mean()


def squared_distances(X, centers):
    """Return them with a row for each sample, in float64."""
    from scipy.spatial.distance import cdist

    return cdist(X, centers.reshape(-1, X.shape[1]), "sqeuclidean")


@tracked("log loss", "mlp-small", "mlp-default", "mlp-online", "mlp-options", "mlp-sparse", floor=1e-4)
def track_mlp_loss(name):
    return log_losses(name, 16, *mlp.TASKS[name].data())


@tracked("log loss", "rnn-plain", "rnn-gru", "rnn-lstm", "conv-small", floor=1e-4)
def track_deep_loss(name):
    return log_losses(name, 8, *deep.TASKS[name].data())


@tracked("mean squared error", "autoencoder")
def track_autoencoder_error(name):
    X, _ = mlp.digits(1792, np.float32)
    return (np.mean((model.inverse_transform(model.transform(X)) - X) ** 2) for model in refitted(name, 8, X))


@tracked("largest error of a parameter", "ode-fit", floor=1e-6)
def track_ode_error(name):
    return largest_error(answer(name).parameters, [2, 0.3])


@tracked("mean squared error of the outputs", "rbf-solve", "rbf-lbfgs", "rbf-adam", "rbf-mahalanobis")
def track_rbf_error(name):
    X, y = rbf.data(20_000)
    return np.mean((answer(name).decision_function(X) - np.eye(10)[y]) ** 2)


@tracked("mean squared error", "logistic-lbfgs", "logistic-adam", floor=1e-4)
def track_logistic_error(name):
    X, y = rbf.data(50_000)
    return np.mean((answer(name)(X) - y % 2) ** 2)


@tracked("mean squared distance to the winner", "som-online", "som-colours", "som-batch")
def track_som_distance(name):
    X = som.TASKS[name].data()[0][:5000]
    return squared_distances(X, answer(name).weights_).min(axis=1).mean()


@tracked("mean steps on the grid between the two best units", "som-online", "som-colours", "som-batch")
def track_som_disorder(name):
    X = som.TASKS[name].data()[0][:5000]
    best = squared_distances(X, answer(name).weights_).argpartition(1)[:, :2]
    return np.abs(np.diff(np.unravel_index(best, som.SHAPE))).max(axis=0).mean()


@tracked("mean squared distance to the winner", "vq-online", "vq-batch")
def track_quantizer_distance(name):
    X, _ = lvq.clouds(1)
    return (squared_distances(X, model.cluster_centers_).min(axis=1).mean() for model in refitted(name, 4, X))


@tracked("share misclassified", "lvq-kohonen", "lvq-robust", "lvq-glvq", "lvq-gmlvq", floor=1e-3)
def track_lvq_error(name):
    X, y = lvq.clouds(1)
    return (np.mean(model.predict(X) != y) for model in refitted(name, 8, X, y))


@tracked("share of wrong bits", "hopfield-cyclic", "hopfield-sync", "hopfield-random", floor=1e-4)
def track_recall_error(name):
    patterns, probes = hopfield.memories()
    stored = patterns[(probes.astype(float) @ patterns.T).argmax(axis=1)]
    return np.mean(answer(name).states != stored)


@tracked("mean energy above the lowest known", *LOWEST_ENERGIES, floor=0.1)
def track_anneal_gap(name):
    return answer(name, 16).energy.mean() - LOWEST_ENERGIES[name]


@tracked("negative log pseudo-likelihood", "rbm", "rbm-adam")
def track_rbm_loss(name):
    return (-pseudo_likelihood(model) for model in refitted(name, 2, energy.binary_digits()))
