import dataclasses
import pickle
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fastci import random
from fastci.evolution import (
    GA,
    Bits,
    Integer,
    Permutation,
    Real,
    crossover,
    maximize,
    minimize,
    mutation,
    problems,
    selection,
)
from tests.evolution.runs import assert_same_run
from tests.processes import output_of, run_python, start_python

BOX = Real(-5.12, 5.12, 5)
TASKS = [
    (problems.rastrigin, BOX),
    (problems.queens, Integer(0, 7, 8)),
    (problems.onemax, Bits(70)),
    (problems.queens, Permutation(9)),
]


def test_the_loop_is_the_textbook_algorithm_over_the_public_operators():
    ga = GA(11, selection.Tournament(2), crossover.OnePoint(), mutation.Gaussian(), elite=2)
    generations = []
    minimize(problems.sphere, BOX, ga, generations=30, seed=5, callback=generations.append)
    compared = 0
    for old, new in zip(generations, generations[1:]):  # noqa: RUF007
        elite = np.argsort(old.fitness)[:2]
        assert sorted(new.fitness[9:]) == sorted(old.fitness[elite])
        keys = [int(random.key(5, 0, old.nit, purpose)) for purpose in range(3)]
        if max(keys) < 2**63:  # A larger seed would be hashed.
            parents = old.population[ga.selection(old.fitness, 10, seed=keys[0])]
            children = np.hstack(ga.crossover(parents[::2], parents[1::2], BOX, seed=keys[1])).reshape(10, 5)
            assert_array_equal(new.population[:9], ga.mutation(children[:9], BOX, seed=keys[2]))
            compared += 1
    assert compared >= 2


@pytest.mark.parametrize(("problem", "space"), TASKS)
@given(population=st.integers(2, 70), generations=st.integers(1, 12), data=st.data())
def test_the_result_agrees_with_all_that_was_evaluated(problem, space, population, generations, data):
    elite, optimize = (
        data.draw(st.integers(0, population - 1)),
        data.draw(st.sampled_from([minimize, maximize])),
    )
    batches, means = [], []

    def recording(X):
        batches.append(problem(X))
        return batches[-1]

    options = {"algorithm": GA(population, elite=elite), "generations": generations, "seed": population}
    note_mean = lambda so_far: means.append(so_far.fitness.mean())  # noqa: E731
    result = optimize(recording, space, vectorized=True, callback=note_mean, **options)
    better = np.minimum if optimize is minimize else np.maximum
    assert [len(batch) for batch in batches] == [population] + [population - elite] * (generations - 1)
    assert_array_equal(result.history.nfev, np.cumsum([len(batch) for batch in batches]))
    assert_array_equal(result.history.best, better.accumulate([better.reduce(batch) for batch in batches]))
    assert_allclose(result.history["mean"], means)
    assert (result.nit, result.nfev) == (generations, result.history.nfev[-1])
    assert result.fun == result.history.best[-1] == problem(result.x)
    assert_array_equal(result.fitness, problem(result.population))
    assert result.population.shape == (population, space.size)
    assert_same_run(result, optimize(problem, space, **options))


@pytest.mark.parametrize(
    ("problem", "space", "target"),
    [
        (problems.rastrigin, Real(-5.12, 5.12, 10), 0.1),
        (problems.sphere, Integer(-1000, 1000, 3), 50),
        (problems.onemax, Bits(500), 0),
        (problems.queens, Permutation(10), 1),
    ],
)
def test_the_defaults_suit_the_space(problem, space, target):
    assert all(minimize(problem, space, target=target, seed=seed).success for seed in range(5))


@pytest.mark.parametrize("chooser", [selection.Roulette(), selection.SUS(), selection.Rank()], ids=repr)
def test_each_selection_makes_headway_in_both_directions(chooser):
    ga = GA(selection=chooser, elite=0)
    assert minimize(problems.onemax, Bits(40), ga, generations=100, seed=0).history.mean[-1] < 8
    assert maximize(problems.onemax, Bits(40), ga, generations=100, seed=0).history.mean[-1] > 23


def test_quality_matches_genoxide():
    pytest.importorskip("genoxide")
    from benchmarks.peers.evolution.ga import ROWS

    for row in ROWS[:3:2]:
        row.peers[0].check(None, None)


def test_a_seed_repeats_a_run_from_any_thread():
    run = lambda seed: minimize(problems.rastrigin, BOX, generations=200, seed=seed)  # noqa: E731
    fresh, drawn = run(None), run(np.random.default_rng(0))
    assert fresh.seed != run(None).seed
    with ThreadPoolExecutor(4) as pool:
        for expected, again in zip([fresh, drawn] * 4, pool.map(run, [fresh.seed, drawn.seed] * 4)):
            assert_same_run(expected, again)


def test_a_longer_run_starts_as_the_shorter_one_did():
    short, long = (minimize(problems.rastrigin, BOX, GA(8), generations=n, seed=0) for n in (900, 5000))
    assert len(long.history.best) == 5000
    assert_array_equal(long.history.mean[:900], short.history.mean)


@pytest.mark.parametrize(("evaluations", "used"), [(10, 10), (18, 10), (19, 19), (20_000, 19_999)])
def test_evaluations_are_never_exceeded(evaluations, used):
    result = minimize(problems.sphere, BOX, GA(10), evaluations=evaluations, seed=0)
    assert (result.nfev, result.message) == (used, "reached the limit of evaluations")


@pytest.mark.parametrize("evaluations", [1, 8, 9])
def test_a_budget_below_the_population_is_spent_on_its_first_members(evaluations):
    start = minimize(problems.sphere, BOX, GA(10), generations=1, seed=0)
    result = minimize(problems.sphere, BOX, GA(10), evaluations=evaluations, seed=0)
    assert (result.nfev, result.nit, result.message) == (evaluations, 1, "reached the limit of evaluations")
    assert_array_equal(result.population, start.population[:evaluations])
    assert result.fun == result.fitness.min() == start.fitness[:evaluations].min()
    assert_allclose(result.history.mean, result.fitness.mean())


def test_tol_alone_stops_a_stall_of_fifty_generations():
    assert minimize(problems.sphere, BOX, tol=1e9, seed=0).nit == 51


def test_the_first_limit_counts():
    assert minimize(problems.sphere, BOX, GA(10), evaluations=10**6, generations=7).nit == 7
    assert minimize(problems.sphere, BOX, GA(10)).nit == 1000


def test_a_target_stops_the_run_when_it_is_first_reached():
    result = maximize(problems.onemax, Bits(100), target=90, generations=10**15, seed=0)
    assert result.history.best[-2] < 90 <= result.fun
    assert (result.success, result.message) == (True, "reached the target")
    missed = maximize(problems.onemax, Bits(100), target=101, generations=3, seed=0)
    assert not missed.success
    assert missed.message == "reached the limit of generations; the target was not reached"


@pytest.mark.parametrize(("tol", "generations"), [(0, 11), (0.25, 10), (5, 4)])
def test_patience_counts_generations_without_a_gain_above_tol(tol, generations):
    values = iter([9, 8, 8, 7, 6.9, 6.8, 6.7, 6.6] + [6.6] * 99)
    scripted = lambda X: np.full(len(X), next(values))  # noqa: E731
    result = minimize(scripted, BOX, vectorized=True, patience=3, tol=tol, seed=0)
    assert (result.nit, result.success) == (generations, True)
    assert "stalled" in result.message


def test_the_callback_sees_each_generation_and_can_stop():
    seen = []
    result = minimize(
        problems.sphere,
        BOX,
        GA(10),
        callback=lambda r: seen.append(r) or r.nit == 1200,
        evaluations=10**6,
        seed=0,
    )
    assert [len(so_far.history.best) for so_far in seen] == list(range(1, 1201))
    assert result.message == "stopped by the callback"
    short = minimize(problems.sphere, BOX, GA(10), generations=5, seed=0)
    assert_same_run(dataclasses.replace(seen[4], message=short.message), short)


def test_a_callback_cannot_change_the_run():
    def vandal(so_far):
        so_far.x[:] = so_far.population[:] = so_far.fitness[:] = 99
        with pytest.raises(ValueError, match="read-only"):
            so_far.history.best[:] = 0

    options = {"generations": 9, "seed": 0}
    assert_same_run(
        *(minimize(problems.queens, Permutation(9), callback=c, **options) for c in (vandal, None))
    )


@pytest.mark.parametrize("optimize", [minimize, maximize])
def test_nan_ranks_last(optimize):
    result = optimize(lambda x: np.nan if abs(x[0]) > 1 else x[0], BOX, GA(30), generations=80, seed=0)
    assert result.fun == pytest.approx(-1 if optimize is minimize else 1, abs=0.01)
    assert np.isfinite(result.history.mean).all()
    bad = np.inf if optimize is minimize else -np.inf
    assert optimize(lambda x: np.nan if x[0] < 4 else bad, BOX, generations=3, seed=0).fun == bad


def test_with_nothing_but_nan_there_is_still_a_point():
    result = minimize(lambda x: np.nan, Real(2, 3, 2), generations=3, seed=0)
    assert ((result.x >= 2) & (result.x <= 3)).all()
    assert (np.isnan(result.fun), result.success) == (True, False)
    assert "every evaluation gave NaN" in result.message


def test_the_box_of_largest_volume_is_a_cube():
    surface = lambda X: 2 * (X * np.roll(X, 1, axis=1)).sum(axis=1) - 24  # noqa: E731
    ga = GA(200, crossover=crossover.Arithmetic(alpha=1), mutation=mutation.Gaussian(rate=0.05))
    result = maximize(
        lambda X: X.prod(axis=1), Real(0, 5, 3), ga, constraints=surface, vectorized=True, seed=0
    )
    assert (result.violation, result.success) == (0, True)
    assert result.fun == pytest.approx(8, abs=1e-3)
    assert_allclose(result.x, 2, atol=1e-3)


def test_without_a_feasible_point_the_least_violation_wins():
    result = minimize(
        problems.sphere,
        Real(0, 1, 2),
        constraints=lambda x: [2 - x[0], 3 - x[1], -1],
        target=9,
        generations=60,
        seed=0,
    )
    assert (result.violation, result.fun, result.nit, result.success) == (3, 2, 60, False)
    assert "no feasible point" in result.message


def test_a_falling_violation_is_no_stall():
    violations = iter([5, 4, 3, 2, 1, 0, 0, 0, 0])
    scripted = lambda X: np.full(len(X), next(violations))  # noqa: E731
    assert (
        minimize(lambda X: np.ones(len(X)), BOX, constraints=scripted, vectorized=True, patience=2).nit == 8
    )


def test_settings_and_results_pickle():
    ga = GA(
        np.int32(20), selection.Rank(1.5), crossover.Blend(alpha=0.3), mutation.Gaussian(scale=0.2), elite=3
    )
    copy = pickle.loads(pickle.dumps(ga))
    assert (copy, hash(copy)) == (ga, hash(ga))
    result = minimize(problems.sphere, BOX, ga, generations=5, seed=0)
    assert_same_run(
        pickle.loads(pickle.dumps(result)), minimize(problems.sphere, BOX, copy, generations=5, seed=0)
    )


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"f": 3}, TypeError, "f must be a function"),
        ({"algorithm": GA}, TypeError, r"algorithm must be an instance such as GA\(\)"),
        (
            {"algorithm": GA(mutation=mutation.BitFlip())},
            ValueError,
            "BitFlip works on Bits spaces, not on Real",
        ),
        ({"algorithm": GA(2, selection.Tournament(3, replace=False))}, ValueError, "cannot be drawn from 2"),
        ({"generations": 0}, ValueError, "generations must be at least 1"),
        ({"generations": 2.5}, TypeError, "generations must be an integer"),
        ({"evaluations": 0}, ValueError, "evaluations must be at least 1"),
        ({"target": np.nan}, ValueError, "target must be a number"),
        ({"patience": 0}, ValueError, "patience must be at least 1"),
        ({"tol": -1, "patience": 1}, ValueError, "tol must be at least 0"),
        ({"args": np.ones(2)}, TypeError, "args must be a tuple"),
        ({"constraints": [len]}, TypeError, "constraints must be a function"),
        ({"callback": "print"}, TypeError, "callback must be a function"),
        ({"on_error": "ignore"}, ValueError, "on_error must be one of 'raise', 'worst'"),
        ({"vectorized": "yes"}, TypeError, "vectorized must be True or False"),
        ({"seed": -1}, ValueError, "seed must be at least 0"),
    ],
)
def test_a_bad_keyword_is_refused(options, error, message):
    with pytest.raises(error, match=message):
        minimize(**{"f": problems.sphere, "space": BOX, **options})


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"population": 1}, ValueError, "population must be at least 2"),
        ({"population": 5, "elite": 5}, ValueError, "elite must be at most 4"),
        ({"selection": "roulette"}, TypeError, "selection must be an instance of a class in"),
        ({"crossover": crossover.OnePoint}, TypeError, "crossover must be an instance"),
        ({"mutation": crossover.OnePoint()}, TypeError, "mutation must be an instance"),
        ({"mutation": lambda x, key: x}, TypeError, "or a function compiled with fastci.jit"),
    ],
)
def test_a_bad_setting_is_refused(options, error, message):
    with pytest.raises(error, match=message):
        GA(**options)


def test_a_second_process_compiles_nothing():
    code = """
        import sys
        from numba.core import event
        from fastci.evolution import GA, Real, minimize, problems
        with event.install_recorder("numba:compile") as compiled:
            result = minimize(problems.rastrigin, Real(-1, 1, 7), GA(33), generations=50, seed=0)
        print(result.fun, len(compiled.buffer), {"pandas", "sklearn", "scipy.optimize"} & set(sys.modules))
    """
    result = minimize(problems.rastrigin, Real(-1, 1, 7), GA(33), generations=50, seed=0)
    assert run_python(code) == f"{result.fun} 0 set()"


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal")
def test_ctrl_c_ends_an_endless_run():
    process = start_python("""
        import signal
        from fastci.evolution import Real, minimize, problems
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            for generations in (50, 10**15):
                minimize(problems.rastrigin, Real(-1, 1, 30), generations=generations)
                print("compiled", flush=True)
        except KeyboardInterrupt:
            print("interrupted")
    """)
    process.stdout.readline()
    time.sleep(0.3)
    process.send_signal(signal.SIGINT)
    assert output_of(process) == "interrupted"


def test_the_usual_patience_grows_where_generations_are_small():
    flat = {"f": np.ndim, "space": Bits(3), "tol": 0.1, "seed": 0}
    steady = GA(10, survival="steady_state", offspring=1)
    assert [minimize(algorithm=each, **flat).nit for each in (GA(10), steady)] == [51, 501]


@pytest.mark.parametrize("f", [problems.onemax, np.sum])
def test_a_run_ends_with_its_result_before_its_history_fills_the_memory(f, monkeypatch):
    monkeypatch.setattr("fastci.evolution._evolution.physical_memory", lambda: 4 * 24 * 3000)
    result = minimize(f, Bits(3), GA(2), evaluations=10**12, seed=0)
    assert (result.nit, result.fun, len(result.history.best)) == (2000, 0, 2000)
    assert result.message == "the history has filled its share of the memory"
