import collections
import math
import threading

import numba
import numpy as np
import pytest
from numba.core import event
from numpy.testing import assert_allclose, assert_array_equal

import fastci
from fastci.evolution import GA, Bits, Integer, Permutation, Real, _scoring, minimize, problems
from tests.evolution.runs import assert_same_run

BOX = Real(-5, 5, 4)
SHORT = {"algorithm": GA(21), "generations": 15, "seed": 0}


def weighted(x):
    total = 0.0
    for i in range(len(x)):
        total += (i % 7 - 3) * np.floor(1.0 * x[i])  # Whole numbers, so the order of the sum does not matter.
    x[:] = 1  # It has a copy.
    return total


def shifted(x, center, power=2):
    return (x[0] - center[0]) ** power + (x[1] - center[1]) ** power


def fragile(x):
    if x[0] < 0:
        raise ArithmeticError("negative", x[0])
    return x[0]


def costly(x, steps):
    angle = x[0]
    for step in range(steps[0]):
        angle = math.cos(angle) + x[step % len(x)]
    return angle


jitted_weighted, njitted_weighted = fastci.jit(weighted), numba.njit(weighted)
jitted_shifted, jitted_fragile, jitted_costly = map(fastci.jit, (shifted, fragile, costly))


@pytest.mark.parametrize(
    "space", [BOX, Real(0, 9, 1500), Integer(-3, 3, 9), Bits(131), Permutation(10)], ids=repr
)
def test_every_kind_of_objective_gives_the_same_run(space):
    expected = minimize(weighted, space, **SHORT)
    assert_same_run(minimize(jitted_weighted, space, **SHORT), expected)
    assert_same_run(minimize(njitted_weighted, space, **SHORT), expected)
    assert_same_run(minimize(lambda X: list(map(weighted, X)), space, vectorized=True, **SHORT), expected)
    assert expected.fun == weighted(expected.x.copy())


@pytest.mark.parametrize(
    ("space", "dtype"),
    [(BOX, np.float64), (Integer(0, 1, 4), np.int64), (Bits(4), np.uint8), (Permutation(4), np.int64)],
)
def test_a_python_objective_is_called_in_order_here_with_points_that_it_may_keep(space, dtype):
    calls = []
    result = minimize(lambda x: calls.append((x, threading.get_ident())) or float(x[0]), space, **SHORT)
    points, threads = zip(*calls)
    assert (len(calls), set(threads)) == (result.nfev, {threading.get_ident()})
    assert {(x.dtype.type, x.shape) for x in points} == {(dtype, (4,))}
    assert_array_equal(points[-20:], result.population[:20])


@pytest.mark.parametrize("wrap", [int, bool, np.float32, np.uint8, np.array, lambda v: [v], lambda v: (v,)])
def test_one_number_may_come_in_any_wrapping(wrap):
    assert minimize(lambda x: wrap(x[0]), Bits(1), **SHORT).fun == 0


def test_functions_with_signatures_or_in_object_mode_work():
    first = lambda x: x[0]  # noqa: E731
    expected = minimize(first, BOX, **SHORT)
    assert_same_run(minimize(numba.njit("float64(float64[:])")(first), BOX, **SHORT), expected)
    assert_same_run(minimize(numba.jit(forceobj=True)(first), BOX, **SHORT), expected)


@pytest.mark.parametrize("size", [1, 7, 8, 30, 33])
def test_a_loop_over_an_elementary_function_is_right_to_its_last_gene(size):
    from benchmarks.evolution.ga import compiled, rastrigin

    result = minimize(compiled(rastrigin), Real(-5, 5, size), **SHORT)
    assert_allclose(result.fitness, problems.rastrigin(result.population), rtol=1e-12, atol=1e-12)


Center = collections.namedtuple("Center", "x y")


@pytest.mark.parametrize("make", [np.array, tuple, Center._make, numba.typed.List])
def test_args_reach_a_compiled_objective(make):
    result = minimize(jitted_shifted, BOX, args=(make([1.0, -2.0]),), **SHORT)
    expected = minimize(shifted, BOX, args=([1.0, -2.0],), **SHORT)
    assert_array_equal(result.population, expected.population)


def test_new_values_and_settings_compile_nothing():
    minimize(jitted_shifted, BOX, args=(np.zeros(2), 2), **SHORT)
    with event.install_recorder("numba:compile") as compiled:
        result = minimize(
            jitted_shifted, Real(0, 9, 2), GA(50, elite=4), args=(np.array([3.0, 4.0]), 4), seed=1
        )
        minimize(jitted_shifted, BOX, args=(np.ones(2), 2), on_error="worst", patience=3, callback=id)
    assert not compiled.buffer
    assert_allclose(result.x, [3, 4], atol=0.05)


def test_a_new_objective_compiles_only_itself_and_its_wrapper():
    minimize(jitted_weighted, BOX, **SHORT)
    with event.install_recorder("numba:compile") as compiled:
        minimize(fastci.jit(lambda x: x[0]), BOX, **SHORT)
    assert {entry.data["dispatcher"].__name__ for _, entry in compiled.buffer} == {"<lambda>", "score"}


def outside_as_number(x):
    return 1 - x[0]


def outside_as_tuple(x):
    return 1 - x[0], -1, x[1] + 2


def outside_as_array(x):
    return np.where(x[:2] < -4, np.nan, 1 - x[:2])


@pytest.mark.parametrize("constraints", [outside_as_number, outside_as_tuple, outside_as_array])
def test_every_kind_of_constraints_gives_the_same_run(constraints):
    expected, compiled = (
        minimize(problems.sphere, BOX, constraints=constraints, **SHORT),
        numba.njit(constraints),
    )
    assert np.max(constraints(expected.x)) <= 0
    assert_same_run(minimize(problems.sphere, BOX, constraints=compiled, **SHORT), expected)
    assert_same_run(minimize(lambda x: problems.sphere(x), BOX, constraints=compiled, **SHORT), expected)
    by_rows = lambda X: list(map(constraints, X))  # noqa: E731
    assert_same_run(minimize(problems.sphere, BOX, constraints=by_rows, vectorized=True, **SHORT), expected)


@pytest.mark.parametrize("f", [fragile, jitted_fragile], ids=["python", "compiled"])
def test_an_exception_comes_out_as_itself_or_ranks_last(f):
    with pytest.raises(ArithmeticError, match="negative"):
        minimize(f, BOX, x0=np.full((21, 4), 0.1), **SHORT)  # So that it happens in a later generation.
    expected = minimize(lambda x: x[0] if x[0] >= 0 else np.nan, BOX, **SHORT)
    assert_same_run(minimize(f, BOX, on_error="worst", **SHORT), expected)
    expected = minimize(problems.sphere, BOX, constraints=lambda x: x[0] if x[0] >= 0 else np.inf, **SHORT)
    assert_same_run(minimize(problems.sphere, BOX, constraints=f, on_error="worst", **SHORT), expected)


def test_a_failed_batch_ranks_last_and_ctrl_c_is_no_failure():
    assert not minimize(lambda X: 1 / 0, BOX, vectorized=True, on_error="worst", **SHORT).success

    def interrupted(x):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        minimize(interrupted, BOX, on_error="worst", **SHORT)


@pytest.fixture
def scoring_threads(monkeypatch):
    """The threads on which compiled functions have been called from Python."""
    threads, score_block = set(), _scoring._Compiled._score_block

    def recording(*args):
        threads.add(threading.get_ident())
        score_block(*args)

    monkeypatch.setattr(_scoring._Compiled, "_score_block", recording)
    return threads


def test_a_costly_objective_gives_the_same_bits_on_any_number_of_threads(scoring_threads):
    runs = []
    for threads in (1, 2, 5):
        with fastci.set_options(threads=threads):
            runs.append(minimize(jitted_costly, BOX, args=(np.array([20_000]),), **SHORT))
        assert (len(scoring_threads) > 1) == (threads > 1)
        assert_same_run(runs[0], runs[-1])


def test_a_function_that_writes_to_its_args_stays_on_one_thread(scoring_threads):
    @fastci.jit
    def counting(x, steps, calls):
        calls[0] += 1
        return jitted_costly(x, steps)

    calls = np.zeros(1, int)
    with fastci.set_options(threads=4):
        result = minimize(counting, BOX, args=(np.array([20_000]), calls), **SHORT)
    assert (calls[0], scoring_threads) == (result.nfev, {threading.get_ident()})


def test_a_function_may_use_its_args_as_scratch():
    @numba.njit
    def doubled(x, scratch):
        scratch[:] = x
        scratch += x
        return scratch[0]

    assert_same_run(
        minimize(doubled, BOX, args=(np.empty(4),), **SHORT), minimize(lambda x: 2 * x[0], BOX, **SHORT)
    )


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"f": lambda x: None}, TypeError, "f must return one number, got None"),
        ({"f": lambda x: None, "on_error": "worst"}, TypeError, "f must return one number, got None"),
        ({"f": lambda x: "1"}, TypeError, "the result of f must hold real numbers"),
        ({"f": lambda x: 1j}, TypeError, "the result of f must hold real numbers"),
        ({"f": lambda x: x}, ValueError, "f must return one number for a point, got 4"),
        ({"f": lambda X: X, "vectorized": True}, ValueError, "one number for a point, got 4"),
        ({"f": np.sum, "vectorized": True}, ValueError, r"for each of the 21 rows.*got shape \(\)"),
        ({"f": numba.njit(lambda x: x)}, TypeError, "f must return one number, got array"),
        ({"f": numba.njit(lambda x, y: y)}, TypeError, r"f\(x, \*args\) cannot be compiled"),
        ({"f": numba.njit(lambda x: x.nothing)}, TypeError, "(?s)cannot be compiled.*nothing"),
        ({"f": jitted_shifted, "args": ({1: 2},)}, TypeError, r"args\[0\], of type dict, cannot be passed"),
        ({"constraints": lambda x: None}, TypeError, "constraints must return a number or several"),
        (
            {"constraints": numba.njit(lambda x: "no")},
            TypeError,
            "constraints must return a number or several",
        ),
    ],
)
def test_a_bad_function_is_refused(options, error, message):
    with pytest.raises(error, match=message):
        minimize(**{"f": problems.sphere, "space": BOX, **SHORT, **options})
