"""The GPU shares the CPU's draws, but for those of mutation and of the selections that shuffle."""

import math

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastci
from fastci.evolution import (
    GA,
    Bits,
    Integer,
    Real,
    crossover,
    maximize,
    minimize,
    minimize_many,
    mutation,
    problems,
    scaling,
    selection,
)
from fastci.evolution._cuda import batch
from tests.evolution.runs import assert_same_run, assert_table_holds
from tests.gpu import HAS_COMPILER, Foreign, leave_free

BOX, STRING = Real([-5, 0, 1], [5, 2, 9]), Bits(70)
SHORT = {"generations": 4, "seed": 3}
SINGLE = {"device": "cuda", "dtype": np.float32}
STILL = mutation.Polynomial(rate=0)


@pytest.fixture(autouse=True)
def _small_blocks(monkeypatch):
    monkeypatch.setattr(batch, "THREADS", 3)


@pytest.fixture
def many_blocks(monkeypatch):
    monkeypatch.setattr(batch, "LARGEST_IN_BLOCK", 1)


def assert_close_run(ours, theirs, tolerance=1e-5):
    for name in ("nit", "nfev", "message", "success", "seed"):
        assert getattr(ours, name) == getattr(theirs, name)
    for first, second in ((ours, theirs), (ours.history, theirs.history)):
        for name in vars(first).keys() & {"x", "fun", "population", "fitness", "nfev", "best", "mean"}:
            assert_allclose(getattr(first, name), getattr(second, name), tolerance, tolerance, err_msg=name)


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("problem", "space", "algorithm", "dtype"),
    [
        (problems.rastrigin, BOX, GA(8, mutation=STILL), np.float32),
        (problems.ackley, BOX, GA(7, selection.Roulette(), crossover.Blend(), STILL, 0), np.float64),
        (problems.onemax, STRING, GA(70, mutation=mutation.BitFlip(rate=1)), np.float64),
        (problems.griewank, BOX, GA(6, crossover=crossover.TwoPoint(), mutation=STILL), np.float32),
        slow(problems.rosenbrock, BOX, GA(6, crossover=crossover.Arithmetic(), mutation=STILL), np.float32),
        slow(problems.schwefel, BOX, GA(6, crossover=crossover.Uniform(1, 0.3), mutation=STILL), np.float32),
        slow(problems.sphere, BOX, GA(6, crossover=crossover.OnePoint(), mutation=STILL), np.float64),
        slow(
            problems.onemax, STRING, GA(6, crossover=crossover.OnePoint(), mutation=mutation.BitFlip(0)), "f4"
        ),
    ],
)
def test_a_run_follows_the_cpu(gpu, problem, space, algorithm, dtype):
    ours = maximize(problem, space, algorithm, device="cuda", dtype=dtype, **SHORT)
    assert_close_run(
        ours, maximize(problem, space, algorithm, **SHORT), 1e-4 if dtype != np.float64 else 1e-6
    )
    assert (ours.fitness.dtype, ours.x.dtype) == (dtype, dtype if space is BOX else np.uint8)


@pytest.mark.parametrize("elite", [0, 1, 5])
def test_shared_memory_global_memory_and_many_blocks_give_one_run(gpu, monkeypatch, elite):
    run = lambda: minimize(problems.rastrigin, BOX, GA(11, elite=elite), **SINGLE, **SHORT)  # noqa: E731
    expected = run()
    monkeypatch.setattr(batch.summary, "shared_bytes", lambda dtype: 48 << 10)
    assert_same_run(run(), expected)
    monkeypatch.setattr(batch, "LARGEST_IN_BLOCK", 1)
    for most_blocks in (2, 99):
        monkeypatch.setattr(batch, "MOST_BLOCKS", most_blocks)
        assert_close_run(run(), expected, 1e-6)  # The mean is summed in another order.


def test_float32_breeding_has_no_float64(simulator, many_blocks):
    minimize(problems.rastrigin, BOX, GA(11), **SINGLE, **SHORT)
    assert simulator.doubles("breed_children") == []


def test_the_callback_sees_each_generation_with_its_elite_and_can_stop(gpu):
    seen = []
    callback = lambda so_far: seen.append(so_far) or so_far.nit == 4  # noqa: E731
    result = minimize(problems.rastrigin, BOX, GA(13, elite=6), callback=callback, seed=0, **SINGLE)
    assert ([so_far.nit for so_far in seen], result.message) == ([1, 2, 3, 4], "stopped by the callback")
    for old, new in zip(seen, seen[1:]):  # noqa: RUF007
        assert_array_equal(new.population[7:], old.population[np.argsort(old.fitness, kind="stable")[:6]])
        assert_allclose(new.fitness, problems.rastrigin(new.population), rtol=1e-5)


@pytest.mark.parametrize(
    "options",
    [{"target": 30}, {"patience": 2, "tol": 0.5}, {"evaluations": 5}, {"evaluations": 23}],
    ids=repr,
)
def test_a_run_stops_as_on_the_cpu(gpu, monkeypatch, options):
    monkeypatch.setattr(batch, "HISTORY_DEPTH", 2)
    setting, options = (
        (problems.rastrigin, BOX, GA(8, mutation=STILL)),
        {"seed": 3, "x0": [4, 1, 8], **options},
    )
    assert_close_run(minimize(*setting, **options, **SINGLE), minimize(*setting, **options), 1e-4)


@pytest.mark.parametrize("largest_in_block", [99, 1])
def test_many_runs_have_the_bits_of_their_own_calls(gpu, monkeypatch, largest_in_block):
    monkeypatch.setattr(batch, "LARGEST_IN_BLOCK", largest_in_block)
    algorithms = [GA(4), GA(5, elite=2), GA(4, selection.Tournament(1), mutation=mutation.Polynomial(1, 3))]
    options = {"generations": 5, "patience": 2, **SINGLE}
    table = minimize_many(problems.rastrigin, BOX, algorithms, seeds=[5, 6], **options)
    assert len(set(table.nit.flat)) > 1
    for i, j in np.ndindex(3, 2):
        assert_table_holds(
            table, (i, j), minimize(problems.rastrigin, BOX, algorithms[i], seed=5 + j, **options)
        )


def test_runs_that_do_not_fit_together_go_in_turns(simulator):
    run = lambda: minimize_many(problems.rastrigin, BOX, GA(4), seeds=range(5), generations=2, **SINGLE)  # noqa: E731
    expected = run()
    leave_free(simulator, 2000)
    assert_same_run(run(), expected)
    assert simulator.launched[-1][1][0] < 5
    with pytest.raises(fastci.LimitError, match="what the GPU has free"):
        minimize(problems.rastrigin, BOX, GA(1000), **SINGLE)


@fastci.jit
def first_gene(x):
    return x[0] if x[0] < 9 else math.nan


@pytest.mark.parametrize(
    ("chooser", "weights", "exact"),
    [
        (selection.SUS(), [2, 0, 0, 3, 2], True),
        (selection.Rank(2), [2.5, 1, 0, 4, 2.5], True),
        (selection.Tournament(2, replace=False), [2.5, 1, 0, 4, 2.5], False),
    ],
    ids=repr,
)
def test_parents_are_drawn_by_their_weights(gpu, many_blocks, chooser, weights, exact):
    """Five kinds of parent, of which two tie and one is NaN. The second gene tells them apart."""
    n = 40 if exact else 250
    x0 = np.column_stack([np.resize([2, 4, 9, 1, 2], n), np.arange(n) % 5])
    copying = GA(n, chooser, crossover.OnePoint(rate=0), STILL, elite=0)
    kinds = minimize(first_gene, Real(0, 9, 2), copying, x0=x0, generations=2, seed=0, **SINGLE).population[
        :, 1
    ]
    if not isinstance(chooser, selection.SUS):  # A kind's mean rank, counted from the worst.
        weights = np.array(weights) * n / 5 + (n / 5 - 1) / 2
    expected = n * np.array(weights) / np.sum(weights)
    assert (
        abs(np.bincount(kinds.astype(int), minlength=5) - expected) < (5 if exact else 3 * expected**0.5)
    ).all()
    assert (kinds[::2] != kinds[1::2]).mean() > 0.4  # Copies do not lie side by side.


@pytest.mark.parametrize(
    "mutator",
    [
        mutation.Gaussian(0.3, 0.05),
        mutation.Polynomial(0.3, 9),
        slow(mutation.Reset(0.3)),
        mutation.BitFlip(0.3),
    ],
    ids=repr,
)
def test_mutation_has_the_distribution_of_the_cpu(gpu, mutator):
    from scipy.stats import ks_2samp

    problem, space = (
        (problems.onemax, STRING) if mutator == mutation.BitFlip(0.3) else (problems.rastrigin, None)
    )
    space, x0 = space or Real(-1, 3, 70), np.zeros((20, 70))
    options = {"x0": x0, "generations": 2, "seed": 0, "dtype": np.float64 if space is STRING else np.float32}
    ours = minimize(problem, space, GA(20, mutation=mutator, elite=0), device="cuda", **options).population
    theirs = mutator(np.zeros((200, 70)), space, seed=0)
    assert (ours != 0).mean() == pytest.approx(0.3, abs=0.04)
    assert (ours != 0).any(axis=0).all()
    assert len(np.unique(ours, axis=0)) == 20
    assert ks_2samp(ours[ours != 0], theirs[theirs != 0], method="asymp").pvalue > 0.01


@numba.njit("float64(float64[:], float64[:, :], Tuple((int64, float64)))")
def spoiling(x, table, numbers):
    x[0] = np.cos(x[0]) * numbers[1]
    return x.sum() + table[numbers[0], 1]


@pytest.mark.parametrize(("space", "still"), [(BOX, STILL), (STRING, mutation.BitFlip(rate=0))], ids=repr)
def test_an_objective_gets_its_args_and_a_copy_of_its_point(gpu, space, still):
    table, algorithm = np.arange(6.0).reshape(2, 3), GA(6, mutation=still)
    expected = minimize(spoiling.py_func, space, algorithm, args=(table.T, (2, 1.5)), **SHORT)
    for given in (table.T, Foreign(table, np.transpose)):
        assert_close_run(
            minimize(spoiling, space, algorithm, args=(given, (2, 1.5)), device="cuda", **SHORT), expected
        )


def test_nan_ranks_last_and_float32_keeps_within_the_bounds(gpu, many_blocks):
    algorithm = GA(6, selection.SUS(), crossover.OnePoint(), mutation.Polynomial(1, 0))
    result = maximize(first_gene, Real([8, 0.7, 0.3], [10, 0.8, 0.3]), algorithm, **SINGLE, **SHORT)
    assert result.fun == result.x[0] < 9
    assert np.isfinite(result.history.mean).all()
    genes = result.population.astype(float)
    assert (0.7 <= genes[:, 1].min() < 0.700001, 0.799999 < genes[:, 1].max() <= 0.8) == (True, True)
    assert_array_equal(genes[:, 2], np.float32(0.3))
    assert (
        "every evaluation gave NaN"
        in minimize(first_gene, Real(9, 10, 2), algorithm, **SINGLE, **SHORT).message
    )


@pytest.mark.skipif(not HAS_COMPILER, reason="needs numba-cuda")
def test_an_array_expression_gets_one_clear_error(gpu):
    assert minimize(fastci.jit(lambda x: x[0]), BOX, GA(4), generations=1, device="cuda").success
    with pytest.raises(
        TypeError, match=r"f cannot be compiled for device='cuda'. Array expressions.*allocate"
    ):
        minimize(fastci.jit(lambda x: (x * x).sum()), BOX, GA(4), generations=1, device="cuda")


@pytest.mark.skipif(not HAS_COMPILER, reason="needs numba-cuda")
@pytest.mark.parametrize("f", [lambda x: np.cbrt(x[0]), lambda x: np.random.random()])  # noqa: NPY002
def test_a_function_that_the_gpu_lacks_gets_the_same_error(gpu, f):
    with pytest.raises(TypeError, match=r"f cannot be compiled for device='cuda'.*The compiler said: \w+"):
        minimize(fastci.jit(f), BOX, GA(4), generations=1, device="cuda")


def test_threads_that_never_finish_are_noticed(simulator, monkeypatch):
    monkeypatch.setattr(simulator, "launch", lambda *arguments: None)
    with pytest.raises(RuntimeError, match="f raised an exception on the GPU"):
        minimize(problems.rastrigin, BOX, device="cuda")


@numba.njit
def counting(x, calls):
    calls[0] += 1
    return x[0]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"f": np.sum}, TypeError, "f must be one of problems, or compiled"),
        ({"f": problems.onemax}, ValueError, "f=problems.onemax does not work on a Real space"),
        ({"f": numba.njit(lambda x: (x[0], x[1]))}, TypeError, "f must return one number"),
        ({"f": counting, "args": (np.zeros(1),)}, TypeError, "f must not write to its args"),
        ({"f": counting, "args": ([1],)}, TypeError, r"args\[0\] must be a number, a plain array"),
        ({"space": Integer(0, 5, 3)}, ValueError, "space must be Real or Bits, got Integer"),
        ({"space": Real(0, 1e39, 3)}, ValueError, "too large for dtype=float32"),
        ({"algorithm": GA(mutation=counting)}, ValueError, "mutation must be built in"),
        ({"algorithm": GA(mutation=mutation.BitFlip())}, ValueError, "BitFlip works on Bits spaces"),
        ({"constraints": first_gene}, ValueError, "constraints cannot be used with device='cuda'"),
        ({"vectorized": True}, ValueError, "vectorized=True cannot be used"),
        ({"on_error": "worst"}, ValueError, "on_error='worst' cannot be used"),
        ({"dtype": np.float16}, ValueError, "dtype must be"),
    ],
)
def test_what_cannot_run_there_is_refused(gpu, options, error, message):
    with pytest.raises(error, match=message):
        minimize(**{"f": problems.sphere, "space": BOX, **SINGLE, **options})


@pytest.mark.parametrize(
    "options",
    [
        {"survival": "plus"},
        {"scaling": scaling.Sigma()},
        {"penalty": 1},
        {"repair": mutation.Reset()},
        {"selection": selection.Tournament(winner="roulette")},
        {"selection": selection.ExpectedValue()},
        {"selection": selection.Rank(weights=[1])},
        {"selection": selection.Rank(sampling=selection.Roulette())},
        {"crossover": crossover.NPoint(n_points=2)},
        {"crossover": crossover.Diagonal()},
        {"crossover": crossover.Shuffle()},
        {"mutation": mutation.Reset(n_genes=1)},
        {"mutation": mutation.Swap()},
    ],
    ids=str,
)
def test_options_that_do_not_run_there_are_refused_by_name(gpu, options):
    with pytest.raises(ValueError, match=f"^{next(iter(options))}.* cannot be used with device='cuda'"):
        minimize(problems.sphere, Real(0, 1, 3), GA(**options), **SINGLE)
