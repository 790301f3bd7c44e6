import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from tests.fuzzy.clustering.cmeans_reference import (
    OBJECTIVES,
    at_distances,
    costs,
    least_memberships,
    placed,
    squared_distances,
)

SETTINGS = [
    *({"objective": "standard", "m": m} for m in (1.3, 1.5, 2, 3, 4.5)),
    {"objective": "hard"},
    *({"objective": "polynomial", "beta": beta} for beta in (0, 0.2, 0.7)),
    *({"objective": "daroczy", "beta": beta} for beta in (0.3, 0.999, 1, 1.5, 2, 3, 4)),
    *(
        {"objective": name, "gamma": gamma}
        for name in ("shannon", "quadratic", "fermi_dirac", "kullback_leibler")
        for gamma in (0.4, 5)
    ),
    *(
        {"objective": name, "m": m, "gamma": gamma}
        for name in ("shifted", "standard_shannon", "agglomeration")
        for m, gamma in ((1.4, 0.3), (2, 1), (3, 4))
    ),
    *({"objective": "possibilistic", "m": m, "eta": 1.7} for m in (1.4, 2, 3)),
]


def name_of(options):
    return "-".join(map(str, options.values()))


@pytest.mark.parametrize("options", SETTINGS, ids=name_of)
def test_memberships_are_those_of_a_numerical_minimiser(options):
    generator = np.random.default_rng(0)
    for clusters in 1, 2, 3, 6:
        model, u = at_distances(squares := generator.uniform(0.3, 4, clusters), **options)
        found = least_memberships(model, squares)
        assert_allclose(u, found, atol=2e-5)
        assert costs(model, u, squares) <= costs(model, found, squares) + 1e-9
        if options["objective"] != "agglomeration":
            assert -model.score([[0]]) == pytest.approx(costs(model, u, squares), rel=1e-9, abs=1e-12)


def test_the_worked_memberships_of_two_centers():
    expected = {2: [1, 0.9, 0.5, 0.2, 0.4475138122], 1.5: [1, 0.987804878, 0.5, 0.0588235294, 0.3961717288]}
    for m, first in expected.items():
        found = placed([[0], [1]], m=m).memberships([[0], [0.25], [0.5], [2], [10]])
        assert_allclose(found[:, 0], first, rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    ("objective", "expected"),
    [
        ("polynomial", [0.8, 0.2, 0]),
        ("shannon", [0.6037488961, 0.3661922163, 0.0300588876]),
        ("quadratic", [0.625, 0.375, 0]),
        ("shifted", [0.4545454545, 0.3636363636, 0.1818181818]),
        ("possibilistic", [0.6, 0.5, 0.2727272727]),
    ],
)
def test_the_worked_updates(objective, expected):
    _, u = at_distances([1, 1.5, 4], objective=objective, beta=0.5, gamma=1, m=2, eta=1.5)
    assert_allclose(u, expected, rtol=0, atol=1e-9)
    assert_array_equal(u == 0, np.equal(expected, 0))


@pytest.mark.parametrize(
    "options", [{"m": 1.001}, {"m": 2}, {"m": 2.5}, {"m": 90}, {"objective": "polynomial"}], ids=name_of
)
@pytest.mark.parametrize("k", [1, 2, 3])
def test_a_point_on_k_centers_is_shared_among_them(options, k):
    _, u = at_distances([1e-9, *[0] * k, 5], **options)
    assert_allclose(u, [0, *[1 / k] * k, 0], rtol=1e-15, atol=0)


@pytest.mark.parametrize("m", [12, 33, 300])
@pytest.mark.parametrize("other", [0.5, 1, 2])
def test_agglomeration_gives_a_small_cluster_what_the_large_one_leaves(m, other):
    """The small one's cost is flat, so the large one's slope, m u^(m-1), is its lead in reward."""
    _, u = at_distances([other, 1], objective="agglomeration", m=m, gamma=1)
    large = (2 / 3 / m) ** (1 / (m - 1))
    assert_allclose(u, [1 - large, large], rtol=0, atol=1e-6)


def test_a_hard_tie_goes_to_the_first():
    assert_array_equal(at_distances([4, 1, 1], objective="hard")[1], [0, 1, 0])


def test_a_fuzzifier_near_one_does_not_overflow():
    for unit in 1e-200, 1, 1e200:
        _, u = at_distances(unit * np.array([1, 1 + 1e-6, 3]), m=1 + 1e-6)
        assert_allclose(u, [1 / (1 + 1 / np.e), 1 / (1 + np.e), 0], atol=1e-6)


@pytest.mark.parametrize("objective", ["shannon", "quadratic", "daroczy", "fermi_dirac", "kullback_leibler"])
def test_far_points_do_not_underflow(objective):
    squares = np.array([1, 1.5, 4])
    far, near = (at_distances(squares + shift, objective=objective)[1] for shift in (1e6, 0))
    assert_allclose(far, near, atol=1e-8)


def powers_of_ten(low, high):
    return st.floats(low, high).map(lambda exponent: 10.0**exponent)


@pytest.mark.parametrize("objective", OBJECTIVES)
@given(
    squares=st.lists(st.just(0.0) | st.just(1.0) | powers_of_ten(-12, 12), min_size=1, max_size=7),
    less_one=powers_of_ten(-4, 1.5),
    gamma=powers_of_ten(-8, 3),
    beta=st.floats(0.001, 0.999),
    seed=st.integers(0, 99),
)
def test_no_other_memberships_cost_less(objective, squares, less_one, gamma, beta, seed):
    beta *= 4 if objective == "daroczy" else 1
    model, u = at_distances(squares, objective=objective, m=1 + less_one, gamma=gamma, beta=beta, eta=gamma)
    squares, generator = squared_distances(model, np.zeros((1, 1)))[0], np.random.default_rng(seed)
    assert np.all((u >= 0) & (u <= 1))
    if objective == "possibilistic":
        others = generator.random((50, len(u)))
    else:
        assert u.sum() == pytest.approx(1, abs=1e-11)
        others = np.vstack([generator.dirichlet(np.ones(len(u)), 50), np.eye(len(u))])
    nearby = u + np.array([1, 1e-2, 1e-4])[:, None, None] * (others - u)
    cost = costs(model, u, squares)
    assert cost <= costs(model, nearby.clip(0, 1), squares).min() + 1e-8 * (abs(cost) + gamma)


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_a_row_s_memberships_do_not_depend_on_its_neighbors(objective):
    generator = np.random.default_rng(1)
    model, X = (
        placed(generator.normal(size=(5, 3)), objective=objective, m=1.7, eta=1),
        generator.normal(size=(150, 3)),
    )
    X[7] = 1e6
    assert_allclose(model.memberships(X)[::10], [model.memberships([x])[0] for x in X[::10]], 1e-12)
