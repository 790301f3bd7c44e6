import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import xlogy
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

import fastci
from fastci.fuzzy import FuzzyCMeans
from tests.fuzzy.clustering.cmeans_reference import (
    OBJECTIVES,
    VARIANTS,
    blobs,
    costs,
    least_memberships,
    pulls,
    squared_distances,
)

X, CENTERS = blobs()
LABELS = np.arange(len(X)) % 3
variants = pytest.mark.parametrize(("objective", "metric"), VARIANTS)


def test_the_worked_run():
    points = [[0, 0], [1, 0], [0, 1], [5, 5], [6, 5], [5, 7], [3, 2]]
    model = FuzzyCMeans(2, init=[[1, 1], [4, 4]], tol=1e-12).fit(points)
    first = [0.98528617, 0.9916993892, 0.9855268687, 0.0096624919, 0.0172372078, 0.035602646, 0.7121728397]
    centers = [[0.7319033642, 0.58132059], [5.2695034752, 5.543692634]]
    assert_allclose(model.cluster_centers_, centers, rtol=0, atol=1e-7)
    assert_allclose(model.memberships_[:, 0], first, rtol=0, atol=1e-7)
    assert model.objective_ == pytest.approx(10.3597933483, abs=1e-7)
    assert model.partition_coefficient_ == pytest.approx(0.9134800851, abs=1e-7)
    assert model.converged_


@pytest.mark.parametrize("m", [2, 1.6])
@pytest.mark.parametrize(
    ("samples", "features", "clusters"), [(1, 1, 1), (7, 1, 2), (129, 8, 3), (300, 5, 10), (200, 19, 7)]
)
def test_steps_match_plain_numpy(samples, features, clusters, m):
    generator = np.random.default_rng(0)
    rows, centers = generator.normal(size=(samples, features)), generator.normal(size=(clusters, features))
    model = FuzzyCMeans(clusters, m, init=centers, max_iter=3, tol=0).fit(rows)
    for step in range(4):
        squares = np.square(rows[:, None] - centers).sum(2) + 1e-100
        u = squares ** (1 / (1 - m)) / (squares ** (1 / (1 - m))).sum(1, keepdims=True)
        centers = centers if step == 3 else (u**m).T @ rows / (u**m).sum(0)[:, None]
    assert_allclose(model.cluster_centers_, centers, 1e-10)
    assert_allclose(model.memberships_, u, 1e-10)
    assert_allclose(model.transform(rows), np.sqrt(squares), 1e-10, 1e-15)
    assert_array_equal(model.labels_, u.argmax(1))


@variants
@pytest.mark.parametrize("features", [3, 10])
def test_a_step_moves_to_the_weighted_moments(objective, metric, features):
    rows, centers = blobs(203, features)
    weights = np.random.default_rng(0).uniform(0, 3, len(rows))
    options = {
        "objective": objective,
        "metric": metric,
        "m": 1.8,
        "gamma": 1,
        "init": centers / 2,
        "reg_covar": 1e-20,
    }
    old, new = (FuzzyCMeans(3, max_iter=n, **options).fit(rows, sample_weight=weights) for n in (1, 2))
    u, squares = old.memberships_, squared_distances(old, rows)
    assert_allclose(
        u[0], least_memberships(old, squares[0] - squares[0].min() * (metric == "gath_geva")), atol=1e-3
    )
    if objective != "agglomeration":
        assert old.objective_ == pytest.approx(weights @ costs(old, u, squares), rel=1e-9)
    for i, pull in enumerate(pulls(old, u).T * weights):
        assert_allclose(new.cluster_centers_[i], np.average(rows, 0, pull), 1e-9)
        if metric != "euclidean":
            assert_allclose(new.covariances_[i], np.cov(rows.T, aweights=pull, bias=True), 1e-7)
    uses_priors = metric == "gath_geva" or objective in ("kullback_leibler", "agglomeration")
    assert_allclose((new if uses_priors else old).priors_, np.average(u, 0, weights))


@variants
def test_every_variant_descends_to_the_clusters(objective, metric):
    model = FuzzyCMeans(3, objective=objective, metric=metric, random_state=0).fit(X)
    assert adjusted_rand_score(LABELS, model.labels_) == 1
    assert model.converged_
    assert model.objective_curve_.shape == (model.n_iter_ + 1,)
    if objective != "agglomeration" and (objective, metric) != ("standard", "gath_geva"):
        assert np.all(np.diff(model.objective_curve_) <= 1e-7 * abs(model.objective_))
    assert_array_equal(model.predict(X), model.labels_)
    assert_allclose(model.memberships(X), model.memberships_, 1e-12)
    assert model.score(X) == pytest.approx(-model.objective_)


@pytest.mark.parametrize(
    ("objective", "metric"),
    [
        *((name, "euclidean") for name in OBJECTIVES),
        ("standard", "gustafson_kessel"),
        ("kullback_leibler", "gustafson_kessel"),
        ("quadratic", "gath_geva"),
        ("kullback_leibler", "gath_geva"),
    ],
)
def test_a_numerical_minimiser_finds_no_better_prototypes(objective, metric):
    rows, options = X[:40] * [1, 0.6], {"objective": objective, "metric": metric, "tol": 1e-11}
    model = FuzzyCMeans(3, gamma=3, decay=1, init=CENTERS, reg_covar=1e-20, max_iter=999, **options).fit(rows)
    if objective == "agglomeration":  # The reward's linear form holds only at these priors.
        assert_allclose(model.priors_, model.memberships_.mean(0))
    u, centers, priors = model.memberships_, model.cluster_centers_, model.priors_
    least = costs(model, u, squared_distances(model, rows)).sum()

    def cost(x):
        model.cluster_centers_ = x[:6].reshape(-1, 2)[: len(centers)]
        if objective != "agglomeration":
            model.priors_ = np.exp(x[6:9]) / np.exp(x[6:9]).sum()
        a, b, c = x[9:].reshape(3, 3)
        factors = np.stack([np.exp(a), 0 * b, b, np.exp(c)], 1).reshape(3, 2, 2)
        model.covariances_ = factors @ factors.swapaxes(1, 2)
        return costs(model, u, squared_distances(model, rows)).sum()

    found = minimize(cost, np.r_[CENTERS.ravel(), np.zeros(12)])
    assert cost(found.x) == pytest.approx(least, rel=1e-7)
    assert_allclose(model.cluster_centers_, centers, atol=1e-4)
    if objective == "kullback_leibler" or metric == "gath_geva":
        assert_allclose(model.priors_, priors, atol=1e-4)


def test_hard_c_means_is_k_means():
    rows = np.random.default_rng(0).normal(size=(300, 4))
    ours = FuzzyCMeans(6, objective="hard", init=rows[:6], tol=0).fit(rows)
    theirs = KMeans(6, init=rows[:6], tol=0).fit(rows)
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_)
    assert_array_equal(ours.memberships_, np.eye(6)[theirs.labels_])
    assert ours.objective_ == pytest.approx(theirs.inertia_)


@pytest.mark.parametrize("objective", ["shannon", "kullback_leibler"])
def test_entropy_with_likelihoods_is_a_gaussian_mixture(objective):
    rows = blobs(300, 3)[0] * 0.3 + np.random.default_rng(1).normal(size=(300, 3))
    ours = FuzzyCMeans(
        3, objective=objective, metric="gath_geva", tol=1e-9, max_iter=5000, random_state=0
    ).fit(rows)
    start = {"means_init": ours.cluster_centers_, "weights_init": ours.priors_}
    theirs = GaussianMixture(3, precisions_init=np.linalg.inv(ours.covariances_), reg_covar=0, **start).fit(
        rows
    )
    assert_allclose(ours.covariances_, theirs.covariances_, atol=1e-5)
    assert_allclose(ours.memberships_, theirs.predict_proba(rows), atol=1e-5)
    assert ours.score(rows) == pytest.approx(theirs.score(rows) * len(rows))


@pytest.mark.parametrize("m", [2, 1.5])
def test_the_standard_objective_matches_fuzzy_c_means(m):
    peer = pytest.importorskip("fcmeans").FCM(n_clusters=3, m=m, max_iter=5, error=1e-9, random_state=1)
    peer.fit(X)
    u = np.random.default_rng(1).uniform(size=(len(X), 3))
    start = [np.average(X, 0, pull) for pull in (u.T / u.sum(1)) ** m]
    ours = FuzzyCMeans(3, m, init=start, max_iter=4, tol=0).fit(X)
    assert_allclose(ours.cluster_centers_, peer.centers)
    assert_allclose(ours.memberships_, peer.u)


@pytest.mark.parametrize("metric", ["gustafson_kessel", "gath_geva"])
def test_covariances_separate_long_clusters(metric):
    labels = np.arange(400) % 2
    rows = np.random.default_rng(0).normal(size=(400, 2)) * [4, 0.15] + labels[:, None] * [3, 2]
    assert adjusted_rand_score(labels, FuzzyCMeans(2, random_state=0).fit_predict(rows)) < 0.5
    found = FuzzyCMeans(2, metric=metric, n_init=3, random_state=0).fit_predict(rows)
    assert adjusted_rand_score(labels, found) == 1


@pytest.mark.parametrize("metric", ["euclidean", "gustafson_kessel"])
@pytest.mark.parametrize("clusters", [2, 3, 5])
@pytest.mark.parametrize("seed", range(3))
def test_agglomeration_finds_the_number_of_clusters(clusters, metric, seed):
    angles = np.arange(600) % clusters * 2 * np.pi / clusters
    rows = 8 * np.c_[np.cos(angles), np.sin(angles)] + np.random.default_rng(seed).normal(size=(600, 2))
    model = FuzzyCMeans(12, objective="agglomeration", metric=metric, random_state=seed).fit(rows)
    assert model.memberships_.shape == (600, clusters)
    assert adjusted_rand_score(angles.round(3).astype(str), model.labels_) > 0.99


@pytest.mark.parametrize("clusters", [2, 7])
def test_agglomeration_in_many_features(clusters):
    """Here the surplus centers of a standard run coincide."""
    rows = 8 * np.eye(10)[np.arange(490) % clusters] + np.random.default_rng(0).normal(size=(490, 10))
    model = FuzzyCMeans(14, objective="agglomeration", random_state=0).fit(rows)
    assert len(model.cluster_centers_) == clusters


def test_agglomeration_breaks_the_tie_of_equal_centers():
    model = FuzzyCMeans(6, objective="agglomeration", init=CENTERS.repeat(2, 0)).fit(X)
    assert_array_equal(model.labels_, LABELS)
    assert len(model.cluster_centers_) == 3


@pytest.mark.parametrize("gamma", [None, 3])
def test_agglomeration_may_start_with_all_clusters_below_the_least_share(gamma):
    model = FuzzyCMeans(30, objective="agglomeration", gamma=gamma, min_share=0.15, random_state=0).fit(X)
    assert len(model.cluster_centers_) == 3


@pytest.mark.parametrize("metric", ["euclidean", "gustafson_kessel"])
def test_eta_is_the_mean_squared_distance(metric):
    def spreads(model):
        return np.average(squared_distances(model, X), 0, model.memberships_**2)

    options = {"metric": metric, "random_state": 0, "tol": 1e-9}
    fixed = FuzzyCMeans(3, objective="possibilistic", **options).fit(X)
    assert_allclose(fixed.eta_, spreads(FuzzyCMeans(3, **options).fit(X)))
    assert fixed.memberships([[50, 50]]).max() < 1e-3
    options |= {"objective": "possibilistic", "eta": "updated", "init": CENTERS}
    old, new = (FuzzyCMeans(3, max_iter=n, **options).fit(X) for n in (2, 3))
    assert_allclose(new.eta_, spreads(old))


@pytest.mark.parametrize("objective", ["hard", "polynomial", "shannon", "quadratic", "kullback_leibler"])
@pytest.mark.parametrize("metric", ["euclidean", "gustafson_kessel"])
def test_an_empty_cluster_keeps_its_center(objective, metric):
    model = FuzzyCMeans(4, objective=objective, metric=metric, init=[*CENTERS, [900, 900]]).fit(X)
    assert_array_equal(model.cluster_centers_[3], [900, 900])
    assert_array_equal(model.labels_, LABELS)


@variants
def test_degenerate_data_give_finite_answers(objective, metric):
    line = np.arange(12.0)[:, None]
    for rows in np.zeros((5, 2)), np.full((5, 2), 0.1), line % 2 * [1, 1], line * [1, 2, 0], np.eye(3, 7):
        model = FuzzyCMeans(3, objective=objective, metric=metric, max_iter=30, random_state=0).fit(rows)
        for values in (
            model.cluster_centers_,
            model.memberships_,
            model.objective_,
            model.memberships(rows + 1),
        ):
            assert np.isfinite(values).all()
        if objective != "possibilistic":
            assert_allclose(model.memberships_.sum(1), 1)


@variants
@pytest.mark.parametrize(("unit", "origin"), [(1e-60, 0), (1e60, 0), (1, 1e7)])
def test_the_unit_and_the_origin_do_not_matter(objective, metric, unit, origin):
    gamma = 1 if metric == "gath_geva" or objective == "agglomeration" else unit**2
    options = {"objective": objective, "metric": metric, "max_iter": 5, "tol": 0, "random_state": 0}
    plain, moved = (
        FuzzyCMeans(3, gamma=1, **options).fit(X),
        FuzzyCMeans(3, gamma=gamma, **options).fit(X * unit + origin),
    )
    assert_allclose((moved.cluster_centers_ - origin) / unit, plain.cluster_centers_, atol=1e-6)
    assert_allclose(moved.memberships_, plain.memberships_, atol=1e-6)


@pytest.mark.parametrize("unit", [1e-300, 1e300])
def test_the_standard_objective_takes_any_size(unit):
    plain, scaled = (FuzzyCMeans(3, random_state=0).fit(rows) for rows in (X, X * unit))
    assert_allclose(scaled.cluster_centers_ / unit, plain.cluster_centers_)


@variants
def test_a_weight_repeats_a_row(objective, metric):
    weights = np.random.default_rng(0).integers(4, size=len(X))
    model = FuzzyCMeans(3, objective=objective, metric=metric, max_iter=6, tol=0, random_state=0)
    centers, cost = model.fit(X, sample_weight=weights).cluster_centers_, model.objective_
    indices = model.validity(X, weights)
    assert_allclose(model.fit(rows := X.repeat(weights, 0)).cluster_centers_, centers)
    assert model.objective_ == pytest.approx(cost)
    assert model.validity(rows) == pytest.approx(indices)


@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_restarts_keep_the_best_run(init):
    rows = np.random.default_rng(0).uniform(size=(200, 2))
    options = {"objective": "hard", "init": init, "random_state": 1}
    found = [FuzzyCMeans(9, n_init=n, **options).fit(rows).objective_ for n in (1, 2, 5, 20)]
    assert found == sorted(found, reverse=True)
    assert found[-1] < found[0]


@pytest.mark.parametrize("init", ["k-means++", "random"])
@pytest.mark.parametrize("values", [5, 10**6])
def test_a_start_ignores_the_order_of_the_rows(init, values):
    generator = np.random.default_rng(0)
    rows = generator.integers(values, size=(20_000, 2))
    model = FuzzyCMeans(12, init=init, max_iter=0, random_state=0)
    centers = model.fit(rows).cluster_centers_
    assert len(np.unique(centers, axis=0)) == 12
    assert_allclose(model.fit(generator.permutation(rows)).cluster_centers_, centers)


def test_seeds():
    def centers(seed):
        return FuzzyCMeans(9, max_iter=1, random_state=seed).fit(X).cluster_centers_

    assert_array_equal(centers(1), centers(1))
    assert_array_equal(centers(np.random.default_rng(1)), centers(np.random.default_rng(1)))
    assert not np.array_equal(centers(1), centers(2))
    assert not np.array_equal(centers(None), centers(None))


@pytest.mark.parametrize(
    ("objective", "metric"),
    [("standard", "euclidean"), ("agglomeration", "gustafson_kessel"), ("fermi_dirac", "gath_geva")],
)
def test_threads_change_no_bit(objective, metric):
    rows, results = blobs(200_003, 3)[0], []
    model = FuzzyCMeans(4, objective=objective, metric=metric, max_iter=2, random_state=0)
    for threads in 1, 2, 5:
        with fastci.set_options(threads=threads):
            model.fit(rows)
            indices = list(model.validity(rows).values())
            results.append([model.cluster_centers_, model.memberships_, model.objective_curve_, indices])
    for result in results[1:]:
        for actual, expected in zip(result, results[0]):
            assert_array_equal(actual, expected)
    assert model.partition_coefficient_ == pytest.approx(np.square(model.memberships_).sum() / len(rows))


@pytest.mark.parametrize("metric", ["euclidean", "gustafson_kessel"])
def test_validity_follows_the_definitions(metric):
    model = FuzzyCMeans(4, 1.8, metric=metric, random_state=0).fit(X)
    u, centers, n = model.memberships_, model.cluster_centers_, len(X)
    compactness = (u**1.8 * np.square(X[:, None] - centers).sum(2)).sum()
    gap = min(np.square(a - b).sum() for i, a in enumerate(centers) for b in centers[:i])
    offsets, coefficient = np.square(centers - X.mean(0)).sum(1), np.square(u).sum() / n
    expected = {
        "partition_coefficient": coefficient,
        "modified_partition_coefficient": 1 - 4 / 3 * (1 - coefficient),
        "partition_entropy": -xlogy(u, u).sum() / n,
        "xie_beni": compactness / n / gap,
        "kwon": (compactness + offsets.mean()) / gap,
        "fukuyama_sugeno": compactness - (u**1.8 * offsets).sum(),
    }
    if metric != "euclidean":
        expected["hypervolume"] = np.sqrt(np.linalg.det(model.covariances_)).sum()
    assert model.validity(X) == pytest.approx(expected)


def test_validity_points_to_the_number_of_clusters():
    found = {c: FuzzyCMeans(c, random_state=0).fit(X).validity(X) for c in range(1, 7)}
    assert np.isnan(found.pop(1)["xie_beni"])
    assert max(found, key=lambda c: found[c]["partition_coefficient"]) == 3
    for name in "partition_entropy", "xie_beni", "kwon":
        assert min(found, key=lambda c: found[c][name]) == 3
