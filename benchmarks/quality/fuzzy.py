"""The fuzzy workloads' errors against plain NumPy, and the objective that clustering ends with."""

import numpy as np

from benchmarks.fuzzy import clustering, control, dropin, files, inference, relations, sets, type2
from benchmarks.quality.tracking import answer, largest_error, tracked

ROWS, CELLS = 100, 20_000
GRID_ERROR = 1e-7  # Above that of a centroid on so many cells.


def degrees(controller, count, x, narrowing=1.0):
    """Return the degrees of `x` in each of `count` evenly spaced terms, on a new first axis."""
    shapes = controller.shapes(count)
    if controller.gaussian:
        return np.array([np.exp(-0.5 * ((x - mean) / (narrowing * sigma)) ** 2) for mean, sigma in shapes])
    return np.array([np.interp(x, corners, [0, 1, 0]) for corners in shapes])


def premises(controller, X, narrowing=1.0):
    """Return the degrees by rule, input and row."""
    cells = np.array([cell for cell, _ in controller.table()])
    return degrees(controller, controller.terms, X.T, narrowing)[cells, np.arange(controller.inputs)]


def heights(controller, X, narrowing=1.0):
    """Return the strongest rule of each output term, by term and row."""
    strengths = premises(controller, X, narrowing).min(axis=1)
    conclusions = np.array([term for _, term in controller.table()])
    return np.array([strengths[conclusions == term].max(axis=0) for term in range(inference.OUTPUT_TERMS)])


def centroids(controller, X):
    y = (2 * np.arange(CELLS) + 1) / CELLS - 1
    terms = degrees(controller, inference.OUTPUT_TERMS, y)
    return [np.average(y, weights=np.minimum(terms, row[:, None]).max(0)) for row in heights(controller, X).T]


@tracked("largest error", "mamdani", "mamdani-625", "mamdani-gauss", "mamdani-smooth", floor=GRID_ERROR)
def track_mamdani_error(name):
    controller = inference.TASKS[name].controller
    return largest_error(answer(name)[:ROWS, 0], centroids(controller, controller.rows(ROWS)))


@tracked("largest error", "skfuzzy-arrays", floor=GRID_ERROR)
def track_drop_in_error(name):
    return largest_error(answer(name)[:ROWS], centroids(dropin.CONTROLLER, dropin.CONTROLLER.rows(ROWS)))


@tracked("largest error", "sugeno", "sugeno-625")
def track_sugeno_error(name):
    controller = inference.TASKS[name].controller
    X = controller.rows(ROWS)
    values = controller.functions() @ np.vstack([X.T, np.ones(ROWS)])
    return largest_error(answer(name)[:ROWS, 0], np.average(values, 0, premises(controller, X).prod(axis=1)))


@tracked("largest error", "type2")
def track_type2_error(name):
    """Each end of the interval has its weights at their bounds, so every such choice is tried."""
    controller, count = type2.CONTROLLER, inference.OUTPUT_TERMS
    lower, upper = (heights(controller, controller.rows(ROWS), each) for each in (type2.NARROWING, 1))
    choices = (np.arange(2**count)[:, None] >> np.arange(count)) & 1
    weights = np.where(choices[:, :, None], upper, lower)
    means = np.linspace(-1, 1, count) @ weights / weights.sum(axis=1)
    return largest_error(answer(name)[:ROWS, 0], (means.min(axis=0) + means.max(axis=0)) / 2)


@tracked("largest relative error of an episode's cost", "closed-loop")
def track_control_error(name):
    controller = inference.Controller(2, 7)
    system, state = controller.system(), controller.rows(100).T.copy()
    costs = sum(control.cart(state, system.evaluate(state.T).T) for _ in range(1000))
    return largest_error(answer(name) / costs, 1)


@tracked("objective for each sample", "cmeans", "cmeans-power", "cmeans-drop-in")
def track_clustering_objective(name):
    """The objective of fuzzy c-means at the centers, with the memberships that are best for them."""
    from scipy.spatial.distance import cdist

    task = clustering.TASKS.get(name, clustering.Task())
    squares = cdist(task.data()[0], answer(name), "sqeuclidean")
    return np.mean((squares ** (1 / (1 - task.m))).sum(axis=1) ** (1 - task.m))


@tracked("largest error", "compose", "compose-opposed", "compose-product")
def track_composition_error(name):
    A, B = relations.opposed_factors() if name == "compose-opposed" else relations.random_factors()
    tnorm = np.multiply if name == "compose-product" else np.minimum
    return largest_error(answer(name), [tnorm(row[:, None], B).max(axis=0) for row in A])


@tracked("largest error", "connective")
def track_connective_error(name):
    a, b = sets.degrees(2, len(found := answer(name, 0.1)))
    return largest_error(found, a * b / (2 - a - b + a * b))


@tracked("largest change of an answer", "read-fll", "read-fis", "read-fcl")
def track_file_error(name):
    from fastci.fuzzy import read

    saved, X = files.Saved(name.removeprefix("read-")), files.CONTROLLER.rows(ROWS)
    return largest_error(read(saved.path).evaluate(X), saved.system.evaluate(X))
