import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastci
from fastci.evolution import SymbolicRegressor, gp

X, NEW = np.random.default_rng(0).uniform(1, 3, (2, 200, 3))
SMALL = {"population": 100, "generations": 5, "random_state": 0}


def law(X):
    return 3 * X[:, 0] / (X[:, 1] + 0.7) + 2


@parametrize_with_checks([SymbolicRegressor(population=60, generations=4, max_size=15)])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"metric": "mae"}, {"size_penalty": 0}])
def test_a_law_is_mostly_found_with_its_constants(options):
    settings = {"population": 500, "generations": 20} | options
    models = [SymbolicRegressor(**settings, random_state=seed).fit(X, law(X)) for seed in range(5)]
    exact = [model for model in models if np.allclose(model.predict(10 * NEW), law(10 * NEW), rtol=1e-6)]
    assert len(exact) >= 2
    assert min(model.tree_.size for model in exact) == 9


def test_a_faint_term_of_an_exact_law_is_kept():
    y = X[:, 0] * X[:, 1] + 1e-4 * X[:, 2]
    model = SymbolicRegressor(population=300, generations=15, random_state=0).fit(X, y)
    assert_allclose(model.predict(X), y, rtol=1e-9)


@pytest.mark.parametrize(("factor", "formula"), [(1, "x0 / x1"), (6.67e-11, "6.67e-11 * (x0 / x1)")])
def test_an_exact_formula_has_no_digits_of_rounding(factor, formula):
    assert SymbolicRegressor(**SMALL).fit(X, factor * X[:, 0] / X[:, 1]).tree_.formula == formula


def test_noise_is_not_fitted():
    y = X[:, 0] * X[:, 1] + np.random.default_rng(1).normal(0, 0.5, len(X))
    model = SymbolicRegressor(population=300, generations=15, random_state=0).fit(X, y)
    assert model.tree_.size == 7
    assert_allclose(model.predict(NEW), NEW[:, 0] * NEW[:, 1], atol=0.2)


def test_without_scaling_and_fitting_the_tree_is_as_evolved():
    options = {"linear_scaling": False, "fit_rate": 0, "constants": [1], "random_constants": None}
    model = SymbolicRegressor(["+", "*"], **SMALL, **options).fit(X, X[:, 0] * X[:, 1] + 1)
    assert model.tree_.formula in {"x0 * x1 + 1", "x1 * x0 + 1", "1 + x0 * x1", "1 + x1 * x0"}


def test_the_area_of_a_circle():
    radii = np.linspace(0.5, 5, 10)
    model = SymbolicRegressor(**SMALL).fit(pd.DataFrame({"r": radii}), np.pi * radii**2)
    assert model.tree_.formula.startswith("3.14159265358979")
    assert "* (r * r)" in model.tree_.formula


@pytest.mark.parametrize("metric", ["mse", "mae"])
def test_the_front_and_the_choice_from_it(metric):
    y, weights = np.sin(3 * X[:, 0]) + X[:, 1] ** 3, np.arange(len(X)) % 3
    model = SymbolicRegressor(metric=metric, size_penalty=0, **SMALL).fit(X, y, weights)
    errors = abs(model.front_.evaluate(X) - y) ** (2 if metric == "mse" else 1)
    assert_allclose(model.front_errors_, np.average(errors, axis=1, weights=weights), rtol=1e-7)
    assert len(model.front_) > 3
    assert (np.diff(model.front_errors_) < 0).all()
    assert model.tree_ == model.front_[-1]
    assert model.front_errors_[-1] <= model.history_.best[-1] * (1 + 1e-8)
    assert model.set_params(size_penalty=10).fit(X, y).tree_.size <= 5


def test_names_of_any_kind_are_printed_exported_and_stored(tmp_path):
    frame = pd.DataFrame(X, columns=["mass (kg)", "lambda", "exit()"])
    model = SymbolicRegressor(**SMALL).fit(frame, X[:, 0] * X[:, 1] - X[:, 2])
    predicted = model.predict(frame)
    assert_array_equal(gp.Tree(str(model.tree_)).evaluate(frame), predicted)
    fastci.save(model, tmp_path / "model.npz")
    assert_array_equal(fastci.load(tmp_path / "model.npz").predict(frame), predicted)
    sympy = pytest.importorskip("sympy")
    values = {sympy.Symbol(name): value for name, value in frame.iloc[0].items()}
    assert float(model.tree_.to_sympy().subs(values)) == pytest.approx(predicted[0], rel=1e-12)


def test_threads_and_the_order_of_rows_change_nothing():
    many = np.random.default_rng(1).normal(size=(3000, 3))
    trees = set()
    for threads, rows in (1, many), (2, many[::-1]), (5, many):
        with fastci.set_options(threads=threads):
            trees.add(
                SymbolicRegressor(**SMALL | {"population": 400}).fit(rows, np.cos(rows).sum(axis=1)).tree_
            )
    assert len(trees) == 1


@pytest.mark.parametrize("scaled", [False, True])
def test_degenerate_data(scaled):
    model = SymbolicRegressor(linear_scaling=scaled, **SMALL)
    assert str(model.fit(X, np.full(len(X), 0.1)).tree_) == "0.1"
    assert str(model.fit(X[:1], [7]).tree_) == "7"
    assert model.fit(np.zeros((4, 2)), [1, 2, 3, 6]).predict([[5, 5]]) == pytest.approx(3)
    assert np.isfinite(model.fit(X * 1e300, law(X)).predict(X * 1e300)).all()


def test_stopping_early():
    assert SymbolicRegressor(**SMALL, target=1e9).fit(X, law(X)).n_iter_ == 1
    assert SymbolicRegressor(**SMALL, patience=2).fit(X, 0 * law(X)).n_iter_ == 3


@pytest.mark.parametrize(
    "options",
    [
        {"metric": "hits"},
        {"functions": ["add"]},
        {"max_depth": 99},
        {"size_penalty": -1},
        {"population": None},
        {"selection": 0},
    ],
)
def test_a_bad_setting_is_named_and_leaves_the_model_as_it_was(options):
    model = SymbolicRegressor(**SMALL).fit(X, law(X))
    before = model.predict(X)
    with pytest.raises((ValueError, TypeError), match=next(iter(options))):
        model.set_params(**options).fit(X[:, :2], law(X))
    assert_array_equal(model.predict(X), before)
    with pytest.raises(ValueError, match="too large"):
        SymbolicRegressor(**SMALL).fit(X, 1e200 * law(X))
    with pytest.raises(ValueError, match="too little"):
        SymbolicRegressor(**SMALL).fit(X, 1e-200 * law(X))


def test_gplearns_programs_evaluate_alike():
    genetic = pytest.importorskip("gplearn.genetic")
    functions = {"add": "+", "sub": "-", "mul": "*", "max": "max", "neg": "neg", "abs": "abs"}
    peer = genetic.SymbolicRegressor(
        population_size=30, generations=1, function_set=[*functions], random_state=0
    )

    def prefix(nodes):
        if isinstance(node := next(nodes), int | float):
            return f"x{node}" if isinstance(node, int) else str(node)
        return f"({functions[node.name]} {' '.join(prefix(nodes) for _ in range(node.arity))})"

    programs = peer.fit(X, law(X))._programs[0]
    trees = gp.Forest([prefix(iter(program.program)) for program in programs], gp.Language([], 3))
    assert_allclose(gp.Cases(X, law(X), "mae")(trees), [program.raw_fitness_ for program in programs])
