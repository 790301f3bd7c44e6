import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastci import plot
from fastci.evolution import DE, GA, Real, SymbolicRegressor, minimize_many, minimize_pareto, problems
from fastci.fuzzy import FuzzyCMeans
from fastci.hybrid import ANFIS
from fastci.neural import LVQ, RBM, SOM, Autoencoder, MLPRegressor, RBFRegressor, RNNRegressor, fit_many
from tests.plot.drawn import band_of, drawn, legend_of
from tests.plot.models import X, searched

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
y = X.sum(axis=1)


@pytest.mark.parametrize(
    ("model", "data", "losses", "first"),
    [
        (MLPRegressor(hidden_layer_sizes=(3,), max_iter=4), (X, y), lambda m: m.loss_curve_, 1),
        (RNNRegressor((3,), max_iter=4), (X[..., None], y), lambda m: m.loss_curve_, 1),
        (RBM(3, max_iter=4), (X,), lambda m: m.loss_curve_, 1),
        (LVQ(n_epochs=4), (X, y > 1.5), lambda m: m.loss_curve_, 1),
        (FuzzyCMeans(2, max_iter=4), (X,), lambda m: m.objective_curve_, 0),
        (SymbolicRegressor(generations=3), (X, y), lambda m: m.history_.best, 1),
    ],
    ids=lambda value: type(value).__name__ if hasattr(value, "fit") else "",
)
def test_each_estimators_curve(model, data, losses, first):
    (line,) = plot.loss_curve(model.set_params(random_state=0).fit(*data)).lines
    assert_array_equal(line.get_ydata(), losses(model))
    assert_array_equal(line.get_xdata(), first + np.arange(len(losses(model))))


@pytest.mark.parametrize("model", [RBFRegressor(4, solver="adam"), ANFIS(2)], ids=["rbf", "anfis"])
def test_held_out_losses_end_with_the_last_epoch(model):
    model.set_params(early_stopping=True, max_iter=5, random_state=0).fit(X, y)
    ax = plot.loss_curve(model)
    assert legend_of(ax) == ["training", "validation"]
    assert_array_equal(ax.lines[1].get_ydata(), model.validation_losses_)
    assert ax.lines[1].get_xdata()[-1] == ax.lines[0].get_xdata()[-1] == len(model.loss_curve_)


@pytest.mark.parametrize(("fine_tune", "last"), [(True, ["fine-tuning"]), (False, [])])
def test_an_autoencoders_stages_follow_each_other(fine_tune, last):
    model = Autoencoder((3, 2), fine_tune=fine_tune, max_iter=3, random_state=0).fit(X)
    ax = plot.loss_curve(model)
    assert legend_of(ax) == ["layer 1", "layer 2", *last]
    points = np.concatenate([line.get_xydata() for line in ax.lines])
    assert_array_equal(points.T, [1 + np.arange(model.n_iter_), np.concatenate(model.loss_curves_)])


def test_many_models_give_a_median_and_quartiles():
    models = fit_many(
        [MLPRegressor(hidden_layer_sizes=(3,), max_iter=4, random_state=k) for k in range(5)], X, y
    )
    ax, losses = plot.loss_curve(models), np.sort([model.loss_curve_ for model in models], axis=0)
    assert_allclose(ax.lines[0].get_ydata(), losses[2])
    assert_allclose(band_of(ax), losses[[1, 3]])


def test_a_short_run_keeps_its_last_value_and_failed_runs_are_counted():
    ax = drawn(plot.loss_curve({"a": [[5, 4, 3], [7], [6, np.nan, np.nan], None], "b": [np.nan]}, band=1))
    assert_array_equal(ax.lines[0].get_ydata(), [6, 5.5, 5])
    assert_array_equal(band_of(ax), [[5, 4, 3], [7, 7, 7]])
    assert legend_of(ax) == ["a, 2 of 4 failed", "b, failed"]


def test_an_infinite_loss_keeps_its_rank():
    ax = drawn(plot.loss_curve([[1, 1], [2, np.inf], [np.inf, np.inf]], band=0))
    assert_array_equal(ax.lines[0].get_ydata(), [2, np.nan])
    assert ax.lines[0].get_marker() == "o"  # A line through one point would not show.
    assert not ax.collections


@pytest.mark.parametrize(
    ("losses", "scale"),
    [
        ([3, 1], "linear"),
        ([1, 1e-5], "log"),
        ([1, 1e-5, 0], "symlog"),
        ([1e5, 1, -1], "linear"),
        ([1e308, 1, 5e-324], "symlog"),
        ([1e150, 1e-300, 0], "symlog"),
    ],
)
def test_the_scale_shows_every_value(losses, scale):
    ax = drawn(plot.loss_curve(losses))
    assert ax.get_yscale() == scale
    assert ax.get_ylim()[0] <= min(losses)


@pytest.mark.parametrize(
    ("ends", "scale"), [([1, 2, 1e9], "log"), ([0, 1e-5, 1], "symlog"), ([-3, 1e-5, 1], "linear")]
)
def test_the_scale_shows_the_whole_band(ends, scale):
    ax = drawn(plot.loss_curve([[9, end] for end in ends], band=1))
    assert ax.get_yscale() == scale
    assert ax.get_ylim()[0] <= ends[0] < ends[-1] <= ax.get_ylim()[1]


def test_a_value_between_gaps_gets_a_dot():
    (line,) = drawn(plot.loss_curve([5, 4, np.nan, 3, np.inf, 1])).lines
    assert (line.get_marker(), np.flatnonzero(line.get_markevery()).tolist()) == ("o", [3, 5])


def test_a_logarithmic_scale_does_not_hide_a_later_curve():
    ax = drawn(plot.loss_curve([-1, -2], ax=plot.loss_curve([1, 1e-5])))
    assert ax.get_ylim()[0] < -2


def test_a_sweeps_column_of_curves():
    column = pd.Series([np.nan, np.array([4.0, 2]), np.array([2.0, 0])], index=[7, 8, 9])
    assert_array_equal(plot.convergence(column).lines[0].get_ydata(), [3, 1])


def test_long_runs_are_thinned_but_keep_their_ends():
    runs = np.linspace(9, 1, 50_000) + np.arange(3)[:, None]
    x, values = plot.loss_curve(runs).lines[0].get_data()
    assert len(x) <= 2000
    assert (x[0], x[1], x[-1]) == (1, 2, 50_000)
    assert_allclose(values, runs[1, x - 1])


def test_a_second_picture_adds_to_the_first():
    ax = plot.loss_curve({"_a": [2, 1]})
    ax.plot([1, 2], [1, 1], label="mine")
    assert plot.loss_curve({"b": [3, 1]}, ax=ax) is ax
    assert sorted(legend_of(ax)) == ["_a", "b", "mine"]
    assert ax.lines[0].get_color() != ax.lines[2].get_color()


def test_many_series_differ_in_colour_and_keep_the_legend_short():
    ax = drawn(plot.loss_curve({k: [k + 1, k] for k in range(60)}))
    assert len({line.get_color() for line in ax.lines}) == 60
    assert (len(legend_of(ax)), legend_of(ax)[0], legend_of(ax)[-1]) == (14, "0", "59")


def test_each_algorithm_gets_a_band_over_its_seeds():
    runs = minimize_many(problems.sphere, Real(-5, 5, 3), [GA(10), DE(20)], seeds=range(5), generations=6)
    ax, best = plot.convergence(runs, by="evaluations", optimum=-1), np.sort(runs.history.best, axis=1) + 1
    assert legend_of(ax) == ["algorithm 0", "algorithm 1"]
    for k, line in enumerate(ax.lines):
        assert_allclose(line.get_data(), [runs.history.nfev[k, 0], best[k, 2]])
        assert_allclose(band_of(ax, k), best[k, [1, 3]])
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("evaluations", "distance from the optimum")


def test_runs_are_compared_at_equal_evaluations():
    ax = plot.convergence([searched([8, 6, 4, 2], 10), searched([4, 0], 15)], by="evaluations")
    assert_array_equal(ax.lines[0].get_data(), [[15, 20, 30, 40], [6, 5, 2, 1]])


def test_one_of_several_objectives():
    result = minimize_pareto(problems.zdt1, Real(0, 1, 3), generations=4, seed=0)
    ax = plot.convergence(result, objective=1)
    assert_array_equal(ax.lines[0].get_ydata(), result.history.best[:, 1])
    assert ax.get_ylabel() == "best value of objective 1"
    with pytest.raises(ValueError, match="objective must be at most 1"):
        plot.convergence(result, objective=2)
    with pytest.raises(ValueError, match="several objectives"):
        plot.run_times(result, 1)


def test_run_times_count_every_pair_of_run_and_target():
    runs = [searched([5, 3, 1]), searched([3, 3, 3, 3]), searched([np.nan]), searched([0], violation=1)]
    ax = drawn(plot.run_times(runs, [3, 1]))
    assert_array_equal(ax.lines[0].get_data(), [[10, 10, 20, 30, 40], np.array([0, 1, 2, 3, 3]) / 8])
    assert (ax.get_xscale(), ax.lines[0].get_drawstyle()) == ("log", "steps-post")


def test_a_missing_run_is_unsolved_and_spoils_no_objective():
    ax = plot.run_times([None, searched([3, 1]), np.nan, searched([1])], 1)
    assert_array_equal(ax.lines[0].get_data(), [[10, 10, 20, 20], [0, 0.25, 0.5, 0.5]])
    result = minimize_pareto(problems.zdt1, Real(0, 1, 3), generations=2, seed=0)
    ax = plot.convergence([None, result], objective=1)
    assert_array_equal(ax.lines[0].get_ydata(), result.history.best[:, 1])
    assert legend_of(ax) == ["1 of 2 failed"]


def test_the_legend_says_that_a_best_value_is_infeasible():
    cheat, fair = searched([0, 0], violation=1), searched([3, 1])
    ax = plot.convergence({"a": [cheat, fair], "b": cheat, "c": fair})
    assert legend_of(ax) == ["a, 1 of 2 infeasible", "b, infeasible", "c"]


def test_run_times_of_maximizing():
    runs = minimize_many(
        problems.sphere, Real(0, 1, 9), GA(10), seeds=range(4), generations=30, maximize=True
    )
    x, shares = plot.run_times(runs, 6, maximize=True).lines[0].get_data()
    needed = [nfev[best >= 6][0] for nfev, best in zip(runs.history.nfev[0], runs.history.best[0])]
    assert_array_equal(shares[1:], [np.mean(np.array(needed) <= each) for each in x[1:]])
    assert x[1] == min(needed) > 10
    with pytest.warns(UserWarning, match="did you mean maximize=True"):
        plot.run_times(runs, 6)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: plot.loss_curve(MLPRegressor()), ValueError, "MLPRegressor without a loss curve"),
        (lambda: plot.loss_curve(SOM((2, 2)).fit(X)), ValueError, "SOM without a loss curve"),
        (lambda: plot.loss_curve([]), ValueError, "models is empty"),
        (lambda: plot.loss_curve({"a": []}), ValueError, r"models\['a'\] is empty"),
        (lambda: plot.loss_curve("adam"), TypeError, "models must hold fitted estimators"),
        (lambda: plot.loss_curve([1], labels=["a", "b"]), ValueError, "labels must have 1"),
        (lambda: plot.loss_curve([1], band=95), ValueError, "band must be at most 1"),
        (lambda: plot.loss_curve([1], ax=1), TypeError, "ax must be"),
        (lambda: plot.convergence([1], by="evaluations"), ValueError, "no evaluations"),
        (lambda: plot.run_times([1, 2], 1), TypeError, "results must hold results"),
        (lambda: plot.run_times(searched([1]), []), ValueError, "targets must be"),
    ],
)
def test_wrong_input_is_refused_before_a_figure_opens(pyplot, call, error, message):
    with pytest.raises(error, match=message):
        call()
    assert not pyplot.get_fignums()
