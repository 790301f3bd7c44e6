import functools
import math
import warnings

import numba
import numpy as np
import pytest
import scipy.optimize
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from scipy import sparse, stats
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint, OptimizeResult

import fastci
from fastci.compat.scipy import differential_evolution
from fastci.evolution import problems
from fastci.evolution._de import STRATEGIES

BOTH = differential_evolution, scipy.optimize.differential_evolution
BOX = [(-2, 2)] * 3
UPDATING = ["immediate", "deferred"]


def valley(x):
    return 100 * (x[1] - x[0] * x[0]) * (x[1] - x[0] * x[0]) + (1 - x[0]) * (1 - x[0]) + x[2] * x[2] + 1


def ring(x):
    return x[0] * x[0] + x[1] * x[1], x[2]


compiled_valley, compiled_ring = numba.njit(valley), numba.njit(ring)
run = functools.partial(differential_evolution, rng=0, polish=False, maxiter=15)


def recording(function, seen):
    return lambda x: (seen.append(x.copy()), function(x))[1]


def assert_alike(seeds, func=valley, bounds=BOX, fields=("fun",), **options):
    """Compare the distributions of some fields with SciPy's."""
    ours, theirs = (
        [function(func, bounds, seed=seed, polish=False, **options) for seed in range(count)]
        for function, count in zip(BOTH, (3 * seeds, seeds))
    )
    for field in fields:
        assert stats.mannwhitneyu([r[field] for r in ours], [r[field] for r in theirs]).pvalue > 1e-3, field


@pytest.mark.parametrize("updating", UPDATING)
def test_progress_is_scipys_in_distribution(updating):
    """A bowl, on which the two kinds of updating differ clearly."""
    setting = {"bounds": [(-5, 5)] * 4, "popsize": 8, "maxiter": 12, "mutation": 0.6, "recombination": 0.9}
    assert_alike(40, lambda x: x @ x, updating=updating, **setting)


@pytest.mark.slow
@pytest.mark.parametrize("updating", UPDATING)
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_each_strategy_is_scipys_in_distribution(strategy, updating):
    assert_alike(100, fields=("fun", "nit"), strategy=strategy, updating=updating, popsize=4, maxiter=60)


@pytest.mark.slow
@pytest.mark.parametrize("updating", UPDATING)
def test_constrained_runs_are_scipys_in_distribution(updating):
    constraints = NonlinearConstraint(ring, [0.9, 0.5], [1, 0.7])
    assert_alike(100, fields=("fun", "nit", "nfev"), constraints=constraints, updating=updating, popsize=5)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"polish": False},
        {"maxiter": 0, "polish": False},
        {"maxiter": 3, "init": "sobol", "polish": False},
        {"init": "halton", "popsize": 7, "tol": 1e9},
        {"init": np.eye(6, 3) * 9, "maxiter": 1, "polish": False},
        {"callback": lambda x, convergence: True, "polish": False},
        {"vectorized": True, "updating": "deferred", "maxiter": 4, "polish": False},
        {"constraints": [Bounds(-1, 1), NonlinearConstraint(ring, -1, 1)], "polish": False},
        {"integrality": True},
    ],
    ids=lambda options: "-".join(options),
)
def test_the_result_has_scipys_fields(options):
    ours, theirs = (function(valley, BOX, seed=1, **options) for function in BOTH)
    assert type(ours) is OptimizeResult
    assert list(ours) == list(theirs)
    assert (ours.message, ours.success) == (theirs.message, theirs.success)
    for name in set(ours) - {"constr"}:
        assert (np.shape(ours[name]), type(ours[name])) == (np.shape(theirs[name]), type(theirs[name])), name
    assert [c.shape for c in ours.get("constr", ())] == [c.shape for c in theirs.get("constr", ())]
    if not theirs.success:
        assert (ours.nit, ours.nfev) == (theirs.nit, theirs.nfev)
    assert ours.fun == valley(ours.x) == ours.population_energies[0] == ours.population_energies.min()
    assert_array_equal(ours.population_energies, valley(ours.population.T))


@pytest.mark.parametrize("updating", UPDATING)
def test_every_manner_of_calling_gives_the_same_bits(updating):
    constraints = [LinearConstraint([[1, 1, 0]], ub=1), NonlinearConstraint(ring, -1, [1.5, 1])]
    options = {"bounds": BOX, "updating": updating, "integrality": [0, 0, 1], "constraints": constraints}
    expected = dict(run(valley, **options))
    assert_equal(dict(run(compiled_valley, **options)), expected)
    constraints[0] = LinearConstraint(sparse.coo_array([[1, 1, 0]]), ub=1)
    constraints[1] = NonlinearConstraint(compiled_ring, -1, [1.5, 1])
    for func in valley, compiled_valley:
        assert_equal(dict(run(func, **options)), expected)
        assert_equal(dict(run(func, callback=lambda *_: None, **options)), expected)
    if updating == "deferred":
        assert_equal(dict(run(valley, workers=map, **options)), expected)
        assert_equal(dict(run(compiled_valley, workers=-1, **options)), expected)
        constraints[1] = NonlinearConstraint(ring, -1, [1.5, 1])
        assert_equal(dict(run(valley, vectorized=True, **options)), expected | {"nfev": 16})


@pytest.mark.slow
def test_processes_give_the_same_bits():
    options = {"bounds": BOX, "updating": "deferred", "polish": True, "args": (2,)}
    one, two = (run(lambda x, a: a * (x @ x), workers=workers, **options) for workers in (1, 2))
    assert_equal(dict(one), dict(two))


@pytest.mark.parametrize("updating", UPDATING)
def test_when_trials_enter_the_population(updating):
    seen, start = [], np.arange(6.0)[:, None]
    options = {"init": start, "maxiter": 1, "updating": updating}

    def strategy(member, population, rng):
        seen.append((member, population[0, 0]))
        return population[0] - 1

    result = run(lambda x: x[0], [(-9, 9)], strategy=strategy, **options)
    assert seen == [(i, -i if updating == "immediate" else 0) for i in range(6)]
    assert result.fun == (-6 if updating == "immediate" else -1)

    # Only the third trial succeeds, and it is the best so far.
    seen, values, members = [], iter([1, 2, 3, 4, 5, 6, 9, 9, 0, 9, 9, 9]), np.sqrt([2, 3, 5, 7, 11, 13])
    options["init"] = members[:, None].copy()
    run(recording(lambda x: next(values), seen), [(-99, 99)], mutation=0.3, **options)
    if updating == "immediate":
        members[[0, 2]] = seen[8][0], members[0]
    possible = members[0] + 0.3 * (members[:, None] - members)
    assert all(abs(possible - trial).min() < 1e-14 for trial in seen[9:])


def test_a_strategy_gets_the_generator_and_may_leave_the_box():
    seen, generator = [], np.random.default_rng(0)

    def strategy(member, population, rng):
        assert rng is generator
        population[:] = 99
        return np.array([np.nan, 7, 0.5])

    result = run(recording(valley, seen), BOX, strategy=strategy, rng=generator)
    trials = np.array(seen[45:])
    assert (trials[:, 2] == 0.5).all()
    assert stats.kstest(trials[:, :2].ravel(), stats.uniform(-2, 4).cdf).pvalue > 1e-3
    assert abs(result.population).max() <= 2


def test_infeasible_trials_must_be_no_worse_in_any_component():
    trials = np.array([[1.0, 1], [0.5, 3], [3, 0.5], [2, 2], [3, 3]])
    options = {"init": np.full((5, 2), 2), "constraints": Bounds(-9, 0), "updating": "deferred", "maxiter": 1}
    result = run(lambda x: 1 / 0, [(-9, 9)] * 2, strategy=lambda i, _, rng: trials[i], **options)
    assert result.population.tolist() == [[1, 1]] + [[2, 2]] * 4
    assert (result.nfev, result.fun, result.success, result.maxcv) == (0, np.inf, False, 1)
    assert result.message == "The solution does not satisfy the constraints, MAXCV = 1.0"


@pytest.mark.parametrize("func", [valley, compiled_valley])
def test_turns_without_a_feasible_point_are_skipped_alike(func):
    """Python is not called for those where all constraints are linear or compiled."""
    options, seen = {"bounds": BOX, "maxiter": 40, "tol": 0}, []
    expected = run(valley, constraints=NonlinearConstraint(lambda x: x, 0.5, 0.6), **options)
    assert 0 < expected.nfev < 30 * 45
    for callback in None, lambda intermediate_result: seen.append(intermediate_result.nit):
        assert_equal(
            dict(run(func, constraints=Bounds(0.5, 0.6), callback=callback, **options)), dict(expected)
        )
    assert seen == list(range(1, 41))


def test_func_sees_only_feasible_points():
    seen, constraint = [], NonlinearConstraint(lambda x: math.nan if x[2] < 0 else x[0] + x[1], -np.inf, 1)
    result = run(recording(valley, seen), BOX, constraints=constraint, maxiter=1000, tol=1e-7)
    assert result.nfev == len(seen) < 45 * result.nit
    assert all(x[2] >= 0 and x[0] + x[1] <= 1 for x in seen)
    assert_allclose(result.x, [0.6188, 0.3812, 0], atol=2e-3)


def test_whole_numbers_are_within_the_bounds_and_equally_likely():
    seen, options = [], {"integrality": [True, False, True], "popsize": 40, "polish": True}
    result = run(recording(valley, seen), [(-1.6, 2.6), (0, 0.9), (3, 3)], **options)
    X = np.array(seen)
    assert np.unique(X[:120, 0], return_counts=True)[1].tolist() == [30] * 4
    assert (set(X[:, 0]), set(X[:, 2])) == ({-1, 0, 1, 2}, {3})
    assert_allclose(result.x, [0, 0, 3], atol=1e-6)


def test_start_populations():
    def start(**options):
        run(recording(valley, seen := []), [(0, 1), (0, 10), (4, 4)], maxiter=0, **options)
        return np.array(seen)

    cells = np.floor(start()[:, :2] * [30, 3])
    assert_array_equal(np.sort(cells, axis=0).T, [np.arange(30)] * 2)
    assert abs(np.corrcoef(cells.T)[0, 1]) < 0.6
    assert len(start(init="sobol")) == 32
    assert len(start(init="random", popsize=1)) == 5
    given = np.full((5, 3), 7.0)
    assert start(init=given, x0=[0.5, 1, 4]).tolist() == [[0.5, 1, 4]] + [[1, 7, 4]] * 4
    assert (given == 7).all()


def test_it_stops_by_the_spread_of_the_values():
    spreads = []

    def callback(intermediate_result):
        values = intermediate_result.population_energies
        spreads.append(values.std() - 0.001 * values.mean())
        assert_allclose(intermediate_result.convergence, 0.001 * values.mean() / values.std())

    result = run(compiled_valley, BOX, tol=0.001, atol=0.02, maxiter=None, callback=callback)
    assert spreads[-1] <= 0.02 < min(spreads[:-1])
    assert result.nit == len(spreads) == run(compiled_valley, BOX, tol=0.001, atol=0.02, maxiter=2**63).nit
    assert run(lambda x: 0.1, BOX, tol=0).nit == 1
    assert run(lambda x: 0.1, BOX, tol=-1).nit == 15


@pytest.mark.parametrize("bounds", [(-5, 5), (-3, 7.1), (0, 1), (-1e-9, 0), (1e-200, 1), (-1e50, 1e50)])
def test_a_run_towards_zero_ends_when_scipys_does(bounds):
    ours, theirs = (each(lambda x: x @ x, [bounds] * 2, seed=0, polish=False) for each in BOTH)
    assert ours.success
    assert theirs.success
    assert 0.7 < ours.nfev / theirs.nfev < 1.4
    assert bounds[0] <= ours.population.min()
    assert ours.population.max() <= bounds[1]


def test_a_start_point_and_a_fixed_gene_keep_their_last_places():
    result = run(lambda x: abs(x[0] - 1e-30), [(-1, 1), (1e-30, 1e-30)], x0=[1e-30, 1e-30])
    assert result.x[0] == 1e-30
    assert (result.population[:, 1] == 1e-30).all()


def test_callbacks_and_disp(capsys):
    def callback(x, convergence):
        seen.append(valley(x))
        if len(seen) == 2:
            raise StopIteration

    seen = []
    result = run(compiled_valley, BOX, callback=callback, disp=True, polish=True)
    lines = [f"differential_evolution step {i}: f(x)= {value}" for i, value in enumerate(seen, 1)]
    assert capsys.readouterr().out.splitlines() == [*lines, "Polishing solution with 'L-BFGS-B'"]
    assert (result.nit, result.success, result.message) == (
        2,
        False,
        "callback function requested stop early",
    )
    assert_allclose(result.fun, 1)


@pytest.mark.parametrize("bounds", [BOX, [(-2, 0.5), (0.3, 0.3 + 1e-9), (1, 1)], [(1e9, 2e9)] * 3])
def test_polishing_is_scipys(bounds):
    func, rough = recording(valley, seen := []), run(valley, bounds, maxiter=1)
    result = run(func, bounds, maxiter=1, polish=True)
    expected = scipy.optimize.minimize(valley, rough.x, method="L-BFGS-B", bounds=bounds)
    assert result.nfev == len(seen) == rough.nfev + expected.nfev
    assert_allclose(result.x, expected.x, rtol=1e-12)
    assert_allclose(result.get("jac", expected.jac), expected.jac)


def test_polishing_under_constraints_or_by_a_function():
    options = {"constraints": LinearConstraint([1, 1, 0], ub=1), "maxiter": 5}
    for polish in True, functools.partial(scipy.optimize.minimize, method="SLSQP"):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "delta_grad")
            result = run(compiled_valley, BOX, polish=polish, **options)
        assert_allclose(result.x, [0.6188, 0.3812, 0], atol=2e-3)
        assert_allclose(result.constr, [[0]], atol=1e-12)
    with pytest.warns(UserWarning, match="least infeasible"):
        run(valley, BOX, constraints=Bounds(3, 4), polish=lambda f, x, **_: OptimizeResult(fun=np.inf))


def test_seeds():
    def end(**seeding):
        return differential_evolution(compiled_valley, BOX, maxiter=2, polish=False, **seeding).fun

    assert end(rng=5) == end(rng=np.random.default_rng(5)) != end(rng=6)
    assert end(seed=5) == end(seed=np.random.RandomState(5)) != end(seed=6)
    state = np.random.mtrand._rand.get_state()
    first, second = end(), end()
    np.random.mtrand._rand.set_state(state)
    assert end() == first != second


def test_objectives_of_other_kinds():
    @fastci.jit
    def shifted(x, center, calls):
        calls[0] += 1
        if x[0] > center[1]:
            raise ZeroDivisionError("too far")
        return (x[0] - center[0]) ** 2

    result = differential_evolution(shifted, [(0, 1)], [np.array([0.25, 9]), calls := np.zeros(1)], rng=0)
    assert_allclose([result.x[0], result.nfev], [0.25, calls[0]])
    with pytest.raises(ZeroDivisionError, match="too far"):
        run(shifted, [(0, 1)], (np.array([2, 0.99]), calls), init=np.linspace(0, 0.5, 9)[:, None])
    assert differential_evolution(problems.rastrigin, Bounds(-5, [5, 5]), rng=0).fun < 1e-12
    assert_allclose(run(lambda x: np.float32(1) + x, [(3, 1)], polish=True).x, 1)


@pytest.mark.parametrize("odd", [np.nan, np.inf])
def test_odd_values_rank_last(odd):
    result = differential_evolution(lambda x: odd if x[0] < 0.5 else valley(x), BOX, rng=0)
    assert_allclose(result.x, [1, 1, 0], atol=1e-3)
    result = run(lambda x: odd, BOX, polish=True, callback=lambda x, convergence: convergence != 0)
    assert (result.nit, result.success) == (15, False)


def test_overrides_warn():
    for options, notice in ({"workers": map}, "'workers'"), ({"vectorized": True}, "'vectorized'"):
        with pytest.warns(UserWarning, match=f"{notice} keyword has overridden updating='immediate'"):
            assert run(valley, BOX, **options).fun == run(valley, BOX, updating="deferred").fun
    with pytest.warns(UserWarning, match="overrides the 'vectorized'"):
        assert run(valley, BOX, workers=map, vectorized=True, updating="deferred").nfev == 16 * 45


DEFERRED, MISFIT = {"updating": "deferred"}, NonlinearConstraint(lambda x: x[x > 0], 0, 1)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"func": 3}, TypeError, "func must be a function"),
        ({"func": lambda x: x}, RuntimeError, "must return a scalar"),
        ({"func": lambda x: None}, RuntimeError, "must return a scalar"),
        ({"func": lambda x: "1"}, TypeError, "the result of func"),
        ({"func": problems.zdt1}, ValueError, "zdt1 has 2 objectives"),
        ({"func": np.sum, "vectorized": True} | DEFERRED, RuntimeError, "The vectorized function"),
        ({"bounds": []}, ValueError, "bounds must have"),
        ({"bounds": [(0, np.inf)]}, ValueError, "bounds must be finite"),
        ({"bounds": [(-1e308, 1e308)]}, ValueError, "too wide"),
        ({"strategy": "shade"}, ValueError, "strategy must be one of"),
        ({"strategy": "rand2bin", "popsize": 1}, ValueError, "population of at least 6"),
        ({"strategy": lambda i, X, rng: X}, RuntimeError, "strategy must have signature"),
        ({"maxiter": 1.5}, TypeError, "maxiter"),
        ({"popsize": 10**15}, fastci.LimitError, "popsize"),
        ({"mutation": (0.5, 2)}, ValueError, "mutation must be"),
        ({"recombination": np.nan}, ValueError, "recombination"),
        ({"seed": 1}, TypeError, "rng and seed"),
        ({"rng": -1}, ValueError, "rng cannot seed"),
        ({"callback": 1}, TypeError, "callback"),
        ({"polish": lambda *_, **__: 1}, ValueError, "should return an OptimizeResult"),
        ({"init": "grid"}, ValueError, "init must be one of"),
        ({"init": np.zeros((4, 3))}, ValueError, "S > 4"),
        ({"init": np.full((5, 3), np.nan)}, ValueError, "init must not hold NaN"),
        ({"updating": "later"}, ValueError, "updating"),
        ({"workers": 0}, ValueError, "workers"),
        ({"workers": lambda f, X: [1.0]} | DEFERRED, RuntimeError, "1 results for 45 points"),
        ({"constraints": [{"type": "eq"}]}, ValueError, "constraints must be"),
        ({"constraints": LinearConstraint([[1, 1]], 0, 1)}, ValueError, "must have 3 columns"),
        ({"constraints": NonlinearConstraint(ring, [0] * 3, 1)}, RuntimeError, "lb has 3 entries"),
        ({"constraints": MISFIT}, RuntimeError, "wrong shape"),
        ({"x0": [0, 0, 3]}, ValueError, "x0 lay outside"),
        ({"x0": [0, 0]}, ValueError, "x0 must have 3"),
        ({"integrality": [1, [0, 1], 0]}, ValueError, "integrality must be True or False"),
        ({"integrality": [1, 0]}, ValueError, "integrality must have 3"),
        ({"integrality": 1, "bounds": [(0.2, 0.8)]}, ValueError, "integer values"),
    ],
)
def test_bad_arguments(options, error, message):
    with pytest.raises(error, match=message):
        run(**{"func": valley, "bounds": BOX} | options)


# Those of SciPy's own tests that call the public function.
OWN_TESTS = """
    invalid_functional equal_bounds intermediate_result callback_terminates args_tuple_is_passed
    init_with_invalid_strategy bounds_checking quadratic_from_diff_ev rng_gives_repeatability random_generator
    gh_4511_regression x0 infinite_objective_function deferred_updating L1 L2 L3 L4 L5 L6 L7 L8 L9 integrality
    vectorized vectorized_constraints polish_function constraint_violation_error_message strategy_fn
"""


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:delta_grad")
@pytest.mark.parametrize("name", OWN_TESTS.split())
def test_scipys_own_tests(name, monkeypatch, pytestconfig):
    for mark in "fail_slow", "xslow":
        pytestconfig.addinivalue_line("markers", mark)
    pytest.importorskip("scipy", "1.17")
    module = pytest.importorskip("scipy.optimize.tests.test__differential_evolution")
    # With the population that L1 asks for, three seeds in ten end in a local minimum, in SciPy too.
    changes = {"popsize": 15} if name == "L1" else {}
    monkeypatch.setattr(
        module, "differential_evolution", lambda *a, **k: differential_evolution(*a, **k | changes)
    )
    monkeypatch.setattr(np.random.mtrand, "_rand", np.random.RandomState(0))
    tests = module.TestDifferentialEvolutionSolver()
    with np.errstate():
        tests.setup_method()
        getattr(tests, f"test_{name}")()


@pytest.mark.parametrize("result", [None, 1j, "1"])
def test_a_constraint_must_return_real_numbers(result):
    with pytest.raises(TypeError, match="constraints must"):
        run(valley, BOX, constraints=NonlinearConstraint(lambda x: result, -np.inf, 0))
