"""What the loop does for several objectives, whatever the algorithm."""

from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastci
from fastci.evolution import GA, NSGA2, Integer, Real, Search, minimize, minimize_many, minimize_pareto
from tests.evolution.runs import assert_same_run, assert_table_holds

BOX = Real(-3, 3, 2)


def pair(x):
    return x[0] * x[0] + abs(x[1]), (x[0] - 2) * (x[0] - 2) + abs(x[1])


def run(f=pair, space=BOX, **keywords):
    return minimize_pareto(f, space, NSGA2(12), **{"generations": 20, "seed": 0} | keywords)


def test_every_kind_of_objective_gives_the_same_bits():
    compiled = numba.njit(pair)
    with ThreadPoolExecutor(2) as threads:
        others = [
            run(compiled),
            run(numba.njit(lambda x: np.array(compiled(x)))),
            run(lambda X: np.column_stack(pair(X.T)), vectorized=True),
            run(executor=threads, constraints=lambda x: -1),
        ]
    for other in others:
        assert_same_run(run(), other)


def test_a_compiled_tuple_may_mix_types():
    def f(x):
        return x[0], 0.5 * (x[0] - 2) ** 2

    assert_same_run(run(f, Integer(-9, 9, 1)), result := run(fastci.jit(f), Integer(-9, 9, 1)))
    assert result.x.max() == 2


def test_the_front_is_the_populations_best_each_once_and_in_order():
    result = run(space=Integer(-3, 3, 2))
    assert (result.x.tolist(), result.fun.tolist()) == ([[0, 0], [1, 0], [2, 0]], [[0, 4], [1, 1], [4, 0]])
    assert_array_equal(result.history.best[-1], [0, 0])
    assert_allclose(result.history.mean[-1], result.fitness.mean(axis=0))


def test_constraints_shape_the_front():
    result = run(constraints=lambda x: 1 - x[0], generations=60)
    assert result.success
    assert 1 <= result.x[:, 0].min() < 1.05
    assert result.history.best[-1, 0] >= 1
    hopeless = run(constraints=lambda x: 4 - x[0], generations=60)
    assert (hopeless.success, hopeless.violation) == (False, pytest.approx(1, abs=0.01))
    assert np.isnan(hopeless.history.best).all()


def test_a_target_needs_one_point_that_meets_it_everywhere():
    reached, missed = run(target=[1.1, 1.1], generations=500), run(target=[0.9, 0.9])
    assert (reached.message, reached.success, missed.success) == ("reached the target", True, False)
    assert (reached.fun <= 1.1).all(axis=1).any()
    assert not run(target=[1.1, 1.1], generations=reached.nit - 1).success


def test_patience_counts_the_generations_without_news():
    search = Search(BOX, NSGA2(4), n_objectives=2, patience=2, tol=0.1, seed=0)
    for values in [1, 1], [0.95, 0.95], [0.8, 9], [0.9, 0.9], [np.nan, -9]:
        search.tell(np.tile(values, (len(search.ask()), 1)))
    assert search.result.message.startswith("stalled")


@pytest.mark.parametrize("jit", [fastci.jit, lambda f: f])
def test_errors_may_be_forgiven_but_not_a_wrong_count(jit):
    @jit
    def picky(x):
        if x[1] > 0:
            raise ZeroDivisionError
        return np.array([x[0], -x[0]])

    with pytest.raises(ZeroDivisionError):
        run(picky)
    assert (run(picky, on_error="worst").x[:, 1] <= 0).all()
    with pytest.raises(ValueError, match="f must return as many numbers as n_objectives says"):
        run(picky, on_error="worst", n_objectives=3)


def test_many_runs_keep_each_front(tmp_path):
    options = {"target": [1.2, 1.2], "generations": 50}
    fastci.save(
        minimize_many(pair, BOX, NSGA2(12), n_objectives=2, seeds=range(4), **options), tmp_path / "runs"
    )
    table = fastci.load(tmp_path / "runs")
    assert len(set(table.nit[0])) > 1
    for seed in range(4):
        assert_table_holds(table, (0, seed), run(seed=seed, **options))


def test_a_checkpoint_refuses_limits_that_might_have_ended_it(tmp_path):
    run(checkpoint=tmp_path / "run")
    for limit, message in ({"patience": 30}, "stalled"), ({"target": [2, 2]}, "gone past target"):
        with pytest.raises(ValueError, match=message):
            run(checkpoint=tmp_path / "run", generations=40, **limit)
    longer = {"generations": 40, "target": [-1, 5]}
    assert_same_run(run(checkpoint=tmp_path / "run", **longer), run(**longer))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: run(n_objectives=1), ValueError, "n_objectives must be at least 2"),
        (lambda: run(target=1), ValueError, "target must have a number for each of the 2 objectives"),
        (lambda: run(np.sum), ValueError, "as many numbers as n_objectives says, 2, got 1"),
        (lambda: run(fastci.jit(lambda x: x[0])), TypeError, "f must return 2 numbers, got float64"),
        (lambda: minimize_pareto(pair, BOX, GA()), ValueError, "algorithm must be one for several"),
        (lambda: minimize(np.sum, BOX, NSGA2()), ValueError, "NSGA2 is for several objectives"),
        (lambda: minimize(pair, BOX), ValueError, "minimize_pareto takes more"),
        (lambda: Search(BOX, n_objectives=2).tell(np.ones(100), np.ones((100, 2))), ValueError, "2 numbers"),
    ],
)
def test_bad_input_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call()
