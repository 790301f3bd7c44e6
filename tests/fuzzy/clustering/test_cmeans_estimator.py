import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastci
from fastci.fuzzy import FuzzyCMeans
from tests.fuzzy.clustering.cmeans_reference import OBJECTIVES, VARIANTS, blobs, squared_distances
from tests.interrupts import ended_by_ctrl_c

X, CENTERS = blobs(60)


@parametrize_with_checks(
    [
        FuzzyCMeans(3),
        FuzzyCMeans(3, objective="hard", init="random", n_init=2),
        FuzzyCMeans(3, objective="polynomial", metric="gustafson_kessel", reg_covar=0.1, max_iter=20),
        FuzzyCMeans(3, objective="agglomeration", max_iter=20),
        FuzzyCMeans(3, objective="possibilistic", max_iter=20),
        FuzzyCMeans(3, metric="gath_geva", max_iter=20),
    ]
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_a_pipeline_keeps_frames():
    frame = pd.DataFrame(X, columns=["a", "b"])
    pipeline = make_pipeline(StandardScaler(), FuzzyCMeans(2, random_state=0)).set_output(transform="pandas")
    assert list(pipeline.fit_transform(frame)) == ["fuzzycmeans0", "fuzzycmeans1"]
    with pytest.raises(ValueError, match="feature names"):
        pipeline[-1].memberships(frame[["b", "a"]])


@pytest.mark.parametrize(
    "convert", [pd.DataFrame, np.asfortranarray, np.float32, np.int16, np.ndarray.tolist]
)
def test_any_form_of_table(convert):
    rows = (10 * X).round()
    found, expected = (FuzzyCMeans(3, random_state=0).fit(each) for each in (convert(rows), rows))
    assert_array_equal(found.memberships_, expected.memberships_, strict=True)


@pytest.mark.parametrize("metric", ["gustafson_kessel", "gath_geva"])
def test_transform_uses_the_covariances(metric):
    model = FuzzyCMeans(3, metric=metric, random_state=0).fit(X)
    squares = squared_distances(model, X)
    if metric == "gath_geva":
        squares = 2 * (squares - np.diag(squared_distances(model, model.cluster_centers_)))
    assert_allclose(model.transform(X) ** 2, squares)


@pytest.mark.parametrize(("objective", "metric"), VARIANTS)
def test_copies_answer_alike(objective, metric, tmp_path):
    model = FuzzyCMeans(3, objective=objective, metric=metric, init=CENTERS, max_iter=3).fit(X)
    fastci.save(model, tmp_path / "model.npz")
    for copy in pickle.loads(pickle.dumps(model)), fastci.load(tmp_path / "model.npz"):
        assert_array_equal(copy.memberships(X + 1), model.memberships(X + 1))


def test_one_model_serves_several_threads():
    model = FuzzyCMeans(3, metric="gath_geva", random_state=0).fit(X)
    tables = [blobs(3000, seed=seed)[0] for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(model.memberships, tables)), list(map(model.memberships, tables)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"m": 1}, "m must be greater than 1"),
        ({"m": 0.5}, "m must be greater than 1"),
        ({"m": 1000}, "underflows"),
        ({"n_clusters": 0}, "n_clusters must be at least 1"),
        ({"n_clusters": 61}, "needs as many rows"),
        ({"objective": "soft"}, "objective must be one of"),
        ({"metric": "cosine"}, "metric must be one of"),
        ({"metric": "gath_geva", "objective": "polynomial"}, "with metric='gath_geva'"),
        ({"objective": "shannon", "gamma": 0}, "gamma must be positive"),
        ({"objective": "polynomial", "beta": 1}, "beta must be below 1"),
        ({"objective": "daroczy", "beta": 5}, "beta must be at most 4"),
        ({"eta": "free"}, "eta, if not numbers"),
        ({"eta": [1, 2]}, "one number for each of 3"),
        ({"eta": 0}, "eta must be positive"),
        ({"init": "first"}, "init, if not an array"),
        ({"init": CENTERS.T}, "init must have the shape"),
        ({"init": CENTERS * np.nan}, "init must be finite"),
        ({"n_init": 0}, "n_init must be at least 1"),
        ({"max_iter": -1}, "max_iter must be at least 0"),
        ({"tol": -1}, "tol must be at least 0"),
        ({"reg_covar": -1}, "reg_covar must be at least"),
        ({"decay": 2}, "decay must be at most 1"),
    ],
)
def test_bad_parameters_leave_the_model_unfitted(options, message):
    model = FuzzyCMeans(**{"n_clusters": 3} | options)
    with pytest.raises(ValueError, match=message):
        model.fit(X)
    with pytest.raises(NotFittedError):
        model.predict(X)


@pytest.mark.parametrize(
    "value", [np.nan, np.inf, -np.inf, np.ma.masked], ids=["nan", "inf", "-inf", "masked"]
)
def test_a_bad_cell_is_named(value):
    rows = np.ma.array(blobs(300, 11)[0])
    model = FuzzyCMeans(3, max_iter=1).fit(rows)
    rows[299, 10] = value
    for call in model.fit, model.predict, model.memberships, model.transform, model.validity:
        with pytest.raises(ValueError, match=r"X must be finite, got .* at \[299, 10\]"):
            call(rows)


@pytest.mark.parametrize("weights", [-np.ones(60), np.zeros(60), np.ones(59), np.full(60, np.nan)])
def test_bad_weights(weights):
    with pytest.raises(ValueError, match="sample_weight"):
        FuzzyCMeans(3).fit(X, sample_weight=weights)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("cluster_centers_", np.ones((3, 5)), "cluster_centers_ must have 2 columns"),
        ("cluster_centers_", np.ones((9, 2)), "covariances_ must have the shape"),
        ("covariances_", np.zeros((3, 2, 2)), "covariances_ must be positive definite"),
        ("covariances_", [np.eye(2), 1e9 * np.eye(2), [[1, 0.5], [0, 1]]], "covariances_ must be symmetric"),
        ("covariances_", None, "need covariances_"),
        ("priors_", [0.5, 0.5], "priors_ must have one number for each"),
    ],
)
def test_assigned_attributes_are_checked(name, value, message):
    model = FuzzyCMeans(3, metric="gath_geva", random_state=0).fit(X)
    setattr(model, name, value)
    with pytest.raises(ValueError, match=message):
        model.predict(X)


def test_covariances_may_be_asymmetric_by_rounding():
    model = FuzzyCMeans(3, metric="gath_geva", random_state=0).fit(X)
    expected = model.memberships(X)
    model.covariances_[:, 1, 0] *= 1 + 1e-12
    assert_allclose(model.memberships(X), expected, atol=1e-9)


def test_limits():
    with pytest.raises(fastci.LimitError, match="samples by clusters"):
        FuzzyCMeans(3_000_000).fit(np.zeros((3_000_000, 1)))
    with pytest.raises(fastci.LimitError, match="covariances"):
        FuzzyCMeans(2, metric="gustafson_kessel").fit(np.eye(2, 1_000_000))
    with pytest.raises(ValueError, match="rescale"):
        FuzzyCMeans(2, metric="gustafson_kessel").fit(X * 1e200)
    with pytest.raises(ValueError, match="distances overflow"):
        FuzzyCMeans(1, metric="gath_geva").fit(X).predict([[1e200, 0]])


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_a_wild_row_never_spoils_the_others(objective):
    model = FuzzyCMeans(3, objective=objective, init=CENTERS, max_iter=3).fit(X)
    assert_allclose(model.memberships([*X, [1e69, 0]])[:-1], model.memberships_, atol=1e-12)
    for value in 1e100, np.finfo(float).max:
        with pytest.raises(ValueError, match="so far from the clusters"):
            model.predict([*X, [value, 0]])


def test_ctrl_c_ends_a_fit_and_keeps_the_last_one():
    model = FuzzyCMeans(3, random_state=0).fit(X)
    centers = model.cluster_centers_
    with ended_by_ctrl_c():
        model.set_params(n_init=10**9).fit(blobs(50_000, 3)[0])
    assert model.cluster_centers_ is centers
    assert_array_equal(model.predict(X), model.labels_)
