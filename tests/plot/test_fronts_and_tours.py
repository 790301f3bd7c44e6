import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastci import plot
from fastci.evolution import NSGA2, SPEA2, Real, ant_colony, minimize_many, minimize_pareto, problems
from tests.plot.drawn import drawn, legend_of, texts_of
from tests.plot.models import X, searched


def test_two_objectives_beside_the_true_front():
    result = minimize_pareto(problems.zdt1, Real(0, 1, 3), generations=4, seed=0)
    ax = plot.pareto_front(result, true_front=[[0, 1], [1, 0]], labels="found", names=["cost", "time"])
    assert_array_equal(ax.lines[0].get_xydata(), [[0, 1], [1, 0]])
    assert_array_equal(ax.lines[1].get_xydata(), result.fun)
    assert (legend_of(ax), ax.get_xlabel(), ax.get_ylabel()) == (["true front", "found"], "cost", "time")


def test_an_algorithms_seeds_are_one_series():
    algorithms = [NSGA2(12), SPEA2(12)]
    runs = minimize_many(
        problems.zdt1, Real(0, 1, 3), algorithms, seeds=[0, 1], n_objectives=2, generations=3
    )
    lines = plot.pareto_front(runs).lines
    for line, fronts in zip(lines, runs.fun, strict=True):
        assert_array_equal(line.get_xydata(), np.concatenate(fronts))
    assert lines[0].get_marker() != lines[1].get_marker()


def test_three_objectives_are_in_space_unless_the_axes_are_flat(pyplot):
    ax = drawn(plot.pareto_front(pd.DataFrame(X)))
    assert_array_equal(ax.lines[0].get_data_3d(), X.T)
    assert ax.get_zlabel() == "objective 2"
    assert len(plot.pareto_front(X, ax=pyplot.subplots()[1]).get_xticks()) == 3
    with pytest.raises(ValueError, match="ax is three-dimensional"):
        plot.pareto_front(X[:, :2], ax=ax)


def test_the_ends_of_a_narrow_parallel_axis_differ():
    ax = plot.pareto_front([[100_000.25, 0, 0, 0], [100_000.75, 1, 1, 1]])
    assert texts_of(ax.texts)[:2] == ["100000.25", "100000.75"]


def test_parallel_axes_span_each_objectives_range():
    ax = drawn(
        plot.pareto_front({"a": [[0, 10, 7, -4], [1, 30, 7, 4]], "b": [[4, 20, 7, 0], [0, 0, np.inf, 0]]})
    )
    assert_allclose(ax.lines[0].get_ydata(), [0, 0, 0.5, 0, np.nan, 0.25, 1, 0.5, 1, np.nan])
    assert_allclose(ax.lines[1].get_ydata(), [1, 0.5, 0.5, 0.5, np.nan])
    assert texts_of(ax.texts) == ["0", "4", "10", "30", "7", "7", "-4", "4"]
    assert legend_of(ax) == ["a", "b, 1 not finite"]


@pytest.mark.parametrize("count", [2, 3, 4])
def test_a_front_that_failed_says_so(count):
    assert legend_of(drawn(plot.pareto_front(np.full((1, count), np.nan)))) == ["1 not finite"]


def test_an_infeasible_front_says_so():
    problem, options = (problems.zdt1, Real(0, 1, 3)), {"generations": 2, "constraints": lambda x: 1.0}
    cheat, fair = (
        minimize_pareto(*problem, **options, seed=0),
        minimize_pareto(*problem, generations=2, seed=0),
    )
    many = minimize_many(*problem, NSGA2(), seeds=range(2), n_objectives=2, **options)
    ax = plot.pareto_front({"a": [cheat, fair], "b": cheat, "c": fair, "d": many})
    assert legend_of(ax) == ["a, 1 of 2 infeasible", "b, infeasible", "c", "d, 2 of 2 infeasible"]


def test_a_sweeps_column_of_fronts_may_have_failed_runs():
    assert_array_equal(
        plot.pareto_front(pd.Series([np.nan, X[:2, :2], X[2:, :2]])).lines[0].get_xydata(), X[:, :2]
    )


def test_a_tour_is_closed():
    cities = X[:9, :2]
    result = ant_colony(np.linalg.norm(cities[:, None] - cities, axis=2), generations=2, seed=0)
    assert_array_equal(
        drawn(plot.tour(result, cities)).lines[0].get_xydata(), cities[[*result.x, result.x[0]]]
    )


def test_tours_on_shared_axes(pyplot):
    axes = pyplot.subplots(1, 2, sharex=True, sharey=True)[1]
    assert drawn(plot.tour([0], [[3, 4]], ax=axes[0])).lines[0].get_xydata().tolist() == [[3, 4], [3, 4]]


def test_north_is_at_the_top(tmp_path):
    header = "NAME: $a_$\nTYPE: TSP\nDIMENSION: 3\nEDGE_WEIGHT_TYPE: GEO\nNODE_COORD_SECTION\n"
    (path := tmp_path / "a.tsp").write_text(f"{header}1 50 7\n2 40 8\n3 45 9\nEOF\n")
    ax = drawn(plot.tour([0, 2, 1], problems.read_tsplib(path)))
    assert ax.lines[0].get_ydata().tolist() == [50, 45, 40, 50]
    assert (ax.get_title(), ax.get_ylabel()) == ("$a_$", "latitude")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plot.pareto_front(searched([1])), "objectives >= 2"),
        (lambda: plot.pareto_front(X, true_front=X[:, :2]), "one number of objectives"),
        (lambda: plot.pareto_front(X, names=["a"]), "names must have 3"),
        (lambda: plot.tour([1, 2, 3], X[:3]), "each of the 3 cities once"),
        (lambda: plot.tour(range(4), np.eye(4)), "2 or 3 coordinates"),
    ],
)
def test_wrong_input_is_refused_before_a_figure_opens(pyplot, call, message):
    with pytest.raises(ValueError, match=message):
        call()
    assert not pyplot.get_fignums()
