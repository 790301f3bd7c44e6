"""Fitting tables to complete cases."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastci
from fastci.bayes import BayesNet, learn
from fastci.bayes.structure import counts, expected_counts
from tests.bayes.networks import random_cases, random_network

FEVER = np.array([[[34, 6], [2, 8]], [[16, 24], [0, 10]]])
ARCS = {"F": ["G", "M"]}
FEW = pd.DataFrame({"a": ["x", "x", "x", "y"], "b": [0, 0, 1, 1]})
DECLARED = {"a": ["x", "y", "z"], "b": [0, 1]}


def fever(merged=False):
    frame = pd.DataFrame(list(np.ndindex(2, 2, 2)), columns=list("GMF"))
    return frame.assign(n=FEVER.ravel()) if merged else frame.loc[frame.index.repeat(FEVER.ravel())]


@pytest.mark.parametrize("merged", [False, True])
def test_the_fever_of_the_book(merged):
    data, weights = fever(merged), "n" if merged else None
    net = learn(data, parents=ARCS, prior=None, weights=weights)
    assert_allclose(net.tables["G"], [0.5, 0.5], atol=1e-12)
    assert_allclose(net.tables["M"], [0.8, 0.2], atol=1e-12)
    assert_allclose(net.tables["F"], [[[0.85, 0.15], [0.2, 0.8]], [[0.4, 0.6], [0.0, 1.0]]], atol=1e-12)
    assert_allclose(
        learn(data, parents={}, prior=None, weights=weights).tables["F"], [0.52, 0.48], atol=1e-12
    )
    assert_array_equal(counts(data, ["G", "M", "F"], weights=weights).values, FEVER)
    assert_array_equal(expected_counts(net, data, weights=weights)["F"].values, FEVER)


@pytest.mark.parametrize(
    ("options", "added"),
    [
        ({"prior": None}, 0),
        ({"prior": "k2"}, 1),
        ({"prior": "bdeu"}, 1 / 6),
        ({"prior": "bdeu", "equivalent_sample_size": 12}, 2),
        ({"prior": 0.5}, 0.5),
        ({"prior": {"a": 9}}, 0),
        ({"prior": {"b": 3}}, 3),
        ({"prior": {"b": [1, 4]}}, [1, 4]),
        ({"prior": {"b": pd.Series([4, 1], np.array([1, 0]))}}, [1, 4]),
        ({"prior": {"b": [[1, 2], [3, 4], [5, 0]]}}, [[1, 2], [3, 4], [5, 0]]),
    ],
)
def test_priors_count_every_declared_state(options, added):
    total = np.array([[2.0, 1], [0, 1], [0, 0]]) + added
    total[total.sum(axis=1) == 0] = 1  # An unseen combination fits to uniform.
    net = learn(FEW, parents={"b": ["a"]}, states=DECLARED, **options)
    assert_allclose(net.tables["b"], total / total.sum(axis=1, keepdims=True))


def test_random_fits_are_relative_frequencies():
    for seed in range(20):
        net = random_network(seed, 7)
        cases, weights = random_cases(net, 101, seed, observed=1), np.random.default_rng(seed).random(101)
        fitted = net.fit(cases, weights=weights, prior=0.25)
        assert (fitted.states, fitted.parents) == (net.states, net.parents)
        for axes, table in fitted._factors():
            total = np.full(table.shape, 0.25)
            np.add.at(total, tuple(cases[:, net.variables.index(name)] for name in axes), weights)
            assert_allclose(table, total / total.sum(axis=-1, keepdims=True), rtol=1e-12)


def test_fit_reads_columns_by_name_and_leaves_the_network_alone():
    net = BayesNet({"b": [1, 0], "a": ["y", "x"]}, {}, {"a": [0.5, 0.5], "b": [1, 0]})
    fitted = net.fit(FEW.assign(other=0.5), prior=None)
    assert_array_equal([fitted.tables["a"], fitted.tables["b"]], [[0.25, 0.75], [0.5, 0.5]])
    assert_array_equal(net.tables["b"], [1, 0])
    with pytest.raises(ValueError, match="'w', which is not a state of 'a'"):
        net.fit(FEW.replace("y", "w"))
    assert net.fit(FEW.replace("y", "w"), unknown="missing", prior=None).tables["a"][1] == 1


def test_gaps_in_a_childless_variable_alone_need_no_iteration():
    net = learn(FEW.assign(b=[0, None, 1, 1]), parents={"b": ["a"]}, prior="k2", max_iter=1)
    assert_array_equal(net.tables["b"], [[1 / 2, 1 / 2], [1 / 3, 2 / 3]])
    assert_allclose(net.fit(FEW[["a"]]).tables["b"], net.tables["b"])  # With no column, its table stays.


def test_counts_leave_out_the_cases_that_miss_a_variable():
    table = counts(FEW.assign(b=[0, None, 1, 1]), ["b", "a"], states=DECLARED)
    assert table.states == {"b": (0, 1), "a": ("x", "y", "z")}
    assert_array_equal(table.values, [[1, 0, 0], [1, 1, 0]])
    assert_array_equal(counts(FEW, "a", states=DECLARED).values, [3, 1, 0])
    with pytest.raises(ValueError, match="variables is empty"):
        counts(FEW, [])


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"prior": "laplace"}, ValueError, "prior must be one of 'k2', 'bdeu'"),
        ({"prior": -1}, ValueError, "prior must be at least 0"),
        ({"prior": True}, TypeError, "prior must be a number"),
        ({"prior": [1, 2]}, TypeError, "prior must be None"),
        ({"prior": {"c": 1}}, ValueError, "prior has the key 'c'"),
        ({"prior": {"b": [1, 2, 3]}}, ValueError, r"the prior of 'b' must have shape \(2,\)"),
        ({"prior": {"b": [1, -2]}}, ValueError, "the prior of 'b' must be from 0 .* got -2"),
        (
            {"equivalent_sample_size": 0, "prior": "bdeu"},
            ValueError,
            "equivalent_sample_size must be positive",
        ),
        ({"tol": -1}, ValueError, "tol must be at least 0"),
        ({"max_iter": 0}, ValueError, "max_iter must be at least 1"),
        ({"restarts": 1.5}, TypeError, "restarts must be an integer"),
        ({"seed": "one"}, TypeError, "seed must be"),
        ({"method": "pc"}, TypeError, "unexpected keyword argument 'method'"),
        ({"max_bytes": 10}, fastci.LimitError, "give 'b' fewer parents"),
    ],
)
def test_bad_options_are_named(options, error, message):
    with pytest.raises(error, match=message):
        learn(FEW, parents={"b": ["a"]}).fit(FEW, **options)


def test_a_bad_graph_is_refused_before_counting():
    with pytest.raises(ValueError, match="cycle"):
        learn(FEW, parents={"a": ["b"], "b": ["a"]})
    wide = pd.DataFrame(np.eye(56, dtype=int)).add_prefix("v")
    with pytest.raises(fastci.LimitError, match="give 'v0' fewer parents"):
        learn(wide, parents={"v0": list(wide)[1:]})
