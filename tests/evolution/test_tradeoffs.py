"""The built-in problems with several objectives."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree, distance

from fastci.evolution import Real, minimize, minimize_pareto, pareto, problems

SCALABLE = [f"dtlz{i}" for i in range(1, 8)] + [f"wfg{i}" for i in range(1, 10)]
PAIRS = [f"zdt{i}" for i in (1, 2, 3, 4, 6)] + ["kursawe"]
# pymoo 0.6.2's values at `point_in`, with three objectives where there is a choice.
VALUES = {
    "dtlz1": [35.81422574, 115.94096807, 93.80337223],
    "dtlz2": [0.92999857, 0.36146982, 1.45830743],
    "dtlz3": [533.27879172, 207.27363743, 836.22109587],
    "dtlz4": [1.76698, 0.0, 0.0],
    "dtlz5": [0.82044804, 0.56782284, 1.45830743],
    "dtlz6": [5.29631226, 2.30972314, 8.4449365],
    "dtlz7": [0.618, 0.236, 19.40724285],
    "wfg1": [2.88198044, 0.98199643, 0.99202959],
    "wfg2": [0.87425461, 0.77838075, 4.53163972],
    "wfg3": [1.17862295, 1.33009477, 4.09778022],
    "wfg4": [0.71240624, 1.37886835, 6.08394579],
    "wfg5": [1.79851769, 2.75643223, 3.64123258],
    "wfg6": [2.00422245, 2.04721189, 4.64491282],
    "wfg7": [0.88679928, 1.3186064, 6.2840951],
    "wfg8": [1.70306479, 1.88558903, 5.33030115],
    "wfg9": [2.1605517, 3.7116794, 1.07341048],
    "zdt1": [0.618, 3.72150771],
    "zdt2": [0.618, 5.50973973],
    "zdt3": [0.618, 3.39036675],
    "zdt4": [0.618, 158.91161885],
    "zdt6": [0.97884975, 8.40112439],
    "kursawe": [-9.7428357, 15.07840507],
}


def point_in(space):
    return space.low + (np.array(space.high) - space.low) * (np.arange(1, space.size + 1) * 0.618 % 1)


@pytest.mark.parametrize("name", VALUES)
def test_values_at_one_point(name):
    problem = getattr(problems, name)
    assert_allclose(problem(point_in(problem.space())), VALUES[name], rtol=1e-7, atol=1e-8)


@pytest.mark.parametrize(
    ("name", "count"), [(n, 2) for n in PAIRS] + [(n, m) for n in SCALABLE for m in (2, 5)]
)
def test_they_agree_with_pymoo(name, count):
    get_problem = pytest.importorskip("pymoo.problems").get_problem
    problem = getattr(problems, name)
    space = problem.space(n_objectives=count)
    peer = get_problem(name, n_var=space.size, n_obj=count) if name in SCALABLE else get_problem(name)
    X = np.random.default_rng(0).uniform(peer.xl, peer.xu, (200, space.size))
    assert_array_equal(np.broadcast_arrays(space.low, space.high, X[0])[:2], [peer.xl, peer.xu])
    assert_allclose(problem(X, n_objectives=count), peer.evaluate(X), rtol=1e-9, atol=1e-12)


def test_the_small_problems_follow_their_formulas():
    X = np.random.default_rng(0).random((50, 80)) < 0.8
    first, ones = 1 + X[:, :30].sum(axis=1), X[:, 30:].reshape(50, 10, 5).sum(axis=2)
    assert_allclose(problems.zdt5(X).T, [first, np.where(ones == 5, 1, 2 + ones).sum(axis=1) / first])
    assert_allclose(problems.fonseca([0.5] * 4), [0, 1 - np.exp(-4)])
    assert_array_equal(problems.schaffer([[3], [0]]), [[9, 1], [0, 4]])


@pytest.mark.parametrize("name", [*SCALABLE, *PAIRS[:-1], "zdt5", "fonseca", "schaffer"])
def test_no_search_gets_past_the_front(name):
    problem = getattr(problems, name)
    front = problem.front(60, n_objectives=2)
    found = minimize_pareto(
        problem, problem.space(n_objectives=2), n_objectives=2, generations=100, seed=0
    ).fun
    assert len(front) == (31 if name == "zdt5" else 60)
    assert pareto.non_dominated(front).all()
    assert not (found[:, None] < front - 1e-6).all(axis=2).any()


def test_fronts_lie_on_their_surfaces_and_are_even():
    sphere, curve = problems.dtlz4.front(200), problems.zdt1.front(50)
    assert_allclose((sphere**2).sum(axis=1), 1)
    assert_allclose(problems.dtlz1.front(n_objectives=5).sum(axis=1), 0.5)
    assert_allclose(((problems.wfg9.front() / [2, 4, 6]) ** 2).sum(axis=1), 1)
    assert_allclose(curve[:, 1], 1 - np.sqrt(curve[:, 0]))
    assert_allclose(curve[[0, -1], 0], [0, 1])
    for front in sphere, curve:
        gaps = KDTree(front).query(front, [2])[0]
        assert gaps.max() < 2.2 * gaps.min()


@pytest.mark.parametrize(
    ("run", "error", "message"),
    [
        (lambda: problems.zdt1([0.5]), ValueError, "zdt1 needs at least 2 genes, got 1"),
        (lambda: problems.zdt5([0, 1]), ValueError, "zdt5 needs 80 genes, got 2"),
        (lambda: problems.zdt1([0, 1], n_objectives=3), ValueError, "zdt1 has 2 objectives, not 3"),
        (lambda: problems.dtlz2([0, 1]), ValueError, "dtlz2 needs at least 3 genes"),
        (lambda: problems.wfg4(np.ones(4)), ValueError, "wfg4 needs at least 5 genes"),
        (lambda: problems.wfg2(np.ones(7)), ValueError, "wfg2 needs an even number of genes after its 4"),
        (lambda: problems.wfg1(np.ones(7), 3), ValueError, "must be a multiple of n_objectives - 1"),
        (lambda: problems.wfg1(np.ones(7), 0), ValueError, "position genes must be at least 1"),
        (lambda: problems.kursawe.front(), ValueError, "kursawe has no known front"),
        (lambda: problems.zdt1.optimum(), ValueError, "no known best point; use front"),
        (lambda: minimize(problems.zdt1, Real(0, 1, 3)), ValueError, "not 1; use minimize_pareto"),
        (lambda: minimize_pareto(problems.sphere, Real(0, 1, 3)), ValueError, "has 1 objective, not 2"),
        (lambda: minimize(np.sum, Real(0, 1, 3), constraints=problems.zdt1), ValueError, "zdt1 has 2"),
    ],
)
def test_bad_input_is_refused(run, error, message):
    with pytest.raises(error, match=message):
        run()


@pytest.mark.parametrize("name", ["zdt3", "dtlz2", "dtlz7"])
def test_a_fronts_points_are_no_nearer_to_each_other_than_to_any_left_out(name):
    few, many = (getattr(problems, name).front(count) for count in (40, 400))
    assert len(few) == 40
    assert distance.pdist(few).min() >= distance.cdist(many, few).min(axis=1).max()
