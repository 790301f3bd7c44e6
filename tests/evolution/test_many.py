import pickle
import threading

import numba
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastci
from fastci.evolution import (
    GA,
    Bits,
    Integer,
    Permutation,
    Real,
    maximize,
    minimize,
    minimize_many,
    mutation,
    problems,
    selection,
)
from tests.evolution.runs import assert_same_run, assert_table_holds

BOX = Real(-5.12, 5.12, 5)
ALGORITHMS, SEEDS = [GA(9), GA(30, selection.Rank(), elite=3)], [4, 0, 2**70]


@fastci.jit
def distance(x, center):
    return abs(x[0] - center[0]) + abs(x[1] - center[1])


@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize(
    ("f", "space", "options"),
    [
        (problems.rastrigin, BOX, {"generations": 40, "x0": np.ones((2, 5))}),
        (problems.onemax, Bits(70), {"target": 62, "maximize": True, "generations": 60}),
        (problems.queens, Permutation(9), {"patience": 5}),
        (problems.sphere, Integer(-9, 9, 3), {"evaluations": 25}),
        (distance, BOX, {"args": (np.ones(2),), "constraints": distance, "generations": 9}),
        (lambda x: 1 / int(x[0] > 9), BOX, {"on_error": "worst", "generations": 2}),
    ],
)
def test_each_run_has_the_bits_of_its_own_call(f, space, options, threads):
    with fastci.set_options(threads=threads):
        table = minimize_many(f, space, ALGORITHMS, seeds=SEEDS, **options)
    options = dict(options)
    optimize = maximize if options.pop("maximize", False) else minimize
    for i, j in np.ndindex(2, 3):
        assert_table_holds(table, (i, j), optimize(f, space, ALGORITHMS[i], seed=SEEDS[j], **options))


def test_one_algorithm_and_fresh_seeds_make_a_table_too():
    assert minimize_many(problems.sphere, BOX, generations=3).history.best.shape == (1, 1, 3)
    table = minimize_many(problems.sphere, BOX, iter([GA(8)] * 2), seeds=[None, None], generations=3)
    assert_array_equal(table.x[0], table.x[1])
    assert table.seed[0, 0] != table.seed[0, 1]
    again = minimize_many(problems.sphere, BOX, GA(8), seeds=table.seed[0], generations=3)
    assert_array_equal(again.x[0], table.x[0])
    assert_same_run(pickle.loads(pickle.dumps(table)), table)


def test_a_python_objective_is_called_here_run_after_run():
    calls = []
    f = lambda x: calls.append((x[0], threading.get_ident())) or x[0]  # noqa: E731
    with fastci.set_options(threads=4):
        minimize_many(f, BOX, ALGORITHMS, seeds=SEEDS, generations=3)
    together, calls[:] = calls[:], []
    for i, j in np.ndindex(2, 3):
        minimize(f, BOX, ALGORITHMS[i], seed=SEEDS[j], generations=3)
    assert together == calls


def test_an_exception_in_one_run_ends_an_endless_other():
    @numba.njit
    def f(x):
        if x[0] != 0:
            raise ArithmeticError("moved")
        return 0.0

    algorithms = [GA(4, mutation=mutation.Gaussian(rate=rate)) for rate in (0, 1)]
    with fastci.set_options(threads=2), pytest.raises(ArithmeticError, match="moved"):
        minimize_many(f, BOX, algorithms, x0=np.zeros((4, 5)), generations=10**15)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"algorithms": []}, ValueError, "algorithms is empty"),
        ({"algorithms": [GA(), GA]}, TypeError, r"algorithms\[1\] must be an instance"),
        ({"algorithms": [GA(), GA(mutation=mutation.BitFlip())]}, ValueError, "BitFlip works on Bits"),
        ({"algorithms": [GA(), GA(2)], "x0": np.ones((3, 5))}, ValueError, "x0 must have at most"),
        ({"seeds": 30}, TypeError, r"seeds must be a list of seeds, such as range\(30\)"),
        ({"seeds": ()}, ValueError, "seeds is empty"),
        ({"seeds": [0.5]}, TypeError, "each of seeds must be an integer"),
        ({"seeds": range(10**15)}, fastci.LimitError, "use fewer seeds"),
        ({"maximize": "yes"}, TypeError, "maximize must be True or False"),
        ({"device": "gpu"}, ValueError, "device must be one of 'cpu', 'cuda'"),
        ({"dtype": np.float32}, ValueError, "dtype must be np.float64, or np.float32 with device='cuda'"),
        ({"dtype": "double precision"}, ValueError, "dtype must be"),
    ],
)
def test_a_bad_keyword_is_refused_before_any_run(options, error, message):
    with pytest.raises(error, match=message):
        minimize_many(lambda x: pytest.fail("it ran"), BOX, **options)


def test_what_calls_a_parallel_function_stays_on_one_thread(monkeypatch):
    """Numba's plainest thread pool ends the process if two threads enter it."""

    @numba.njit(parallel=True)
    def total(x):
        result = 0.0
        for i in numba.prange(len(x)):
            result += x[i]
        return result

    @numba.njit
    def f(x):
        return total(x)

    @numba.njit
    def shrink(x, key):
        x[0] = total(x) / 2
        return x

    monkeypatch.delattr("fastci.evolution._many.run_blocks")
    for objective, algorithm in (f, GA(4)), (problems.sphere, GA(4, mutation=shrink)):
        runs = minimize_many(objective, Real(0, 1, 2), algorithm, seeds=[0, 1], generations=2)
        assert runs.nit.tolist() == [[2, 2]]
