import functools
import itertools
import json
import shutil
import signal
import sys
from pathlib import Path

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import fastci
from fastci.evolution import (
    CMAES,
    GA,
    Bits,
    Integer,
    Permutation,
    Real,
    maximize,
    minimize,
    mutation,
    problems,
)
from tests.evolution.runs import assert_same_run
from tests.processes import run_python, start_python

BOX = Real(-5.12, 5.12, 5)
SETTING = problems.rastrigin, BOX, GA(10)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.npz"


class Counted:
    """An objective that raises `error` at the call `fatal`."""

    def __init__(self, fatal=None, error=None):
        self.calls, self.fatal, self.error = 0, fatal, error

    def __call__(self, x, *args):
        self.calls += 1
        if self.calls == self.fatal:
            raise self.error
        return x @ x


@fastci.jit
def far_from_one(x):
    return abs(x[0] - 1.0) - 0.5


@given(
    case=st.sampled_from(
        [
            (problems.rastrigin, BOX),
            (problems.sphere, Integer(1, 9, 3)),
            (problems.onemax, Bits(70)),
            (problems.queens, Permutation(9)),
        ]
    ),
    algorithm=st.builds(GA, st.integers(4, 21), elite=st.integers(0, 3)),
    optimize=st.sampled_from([minimize, maximize]),
    budget=st.sampled_from(["generations", "evaluations"]),
    budgets=st.lists(st.integers(1, 70), min_size=2, max_size=4).map(sorted),
    options=st.sampled_from([{}, {"constraints": far_from_one}, {"patience": 4, "tol": 0.5}, {"target": 3}]),
    seed=st.integers(0, 2**70),
)
def test_each_larger_budget_gives_the_unbroken_run(
    tmp_path_factory, case, algorithm, optimize, budget, budgets, options, seed
):
    path = tmp_path_factory.mktemp("runs") / "run"
    for size in budgets:
        run = functools.partial(optimize, *case, algorithm, seed=seed, **{budget: size}, **options)
        assert_same_run(run(checkpoint=path), run())
        assert fastci.load(path).result.nfev == run().nfev


def test_a_long_history_goes_on(path):
    for generations in (1000, 1001, 30_000):
        run = functools.partial(minimize, *SETTING, generations=generations, seed=0)
        assert_same_run(run(checkpoint=path), run())


@pytest.mark.parametrize("error", [ArithmeticError, KeyboardInterrupt])
@pytest.mark.parametrize(("fatal", "kept"), [(4, 0), (11, 10), (60, 55)])
def test_an_exception_costs_only_the_generation_that_it_broke(path, error, fatal, kept):
    options = {"space": BOX, "algorithm": GA(10), "generations": 11}
    with pytest.raises(error):
        minimize(Counted(fatal, error), checkpoint=path, **options)
    seed = fastci.load(path).snapshot.seed
    for calls in (100 - kept, 0):
        result = minimize(f := Counted(), checkpoint=str(path), **options)
        assert f.calls == calls
        assert_same_run(result, minimize(Counted(), seed=seed, **options))


KILLED = """
    import os, signal
    from fastci.evolution import CMAES, GA, Real, minimize
    calls = 0
    def f(x):
        global calls
        if (calls := calls + 1) == {fatal}:
            os.kill(os.getpid(), signal.SIGKILL)
        return x @ x
    minimize(f, Real(-5.12, 5.12, 5), GA(10), generations=20, seed=5, checkpoint="run.npz")
    print(calls)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_killed_run_goes_on_in_another_process(path):
    process = start_python(KILLED.format(fatal=100), cwd=path.parent)
    process.communicate(timeout=900)
    assert process.returncode == -signal.SIGKILL
    kept = fastci.load(path).result.nfev
    assert 10 <= kept < 100
    assert int(run_python(KILLED.format(fatal=0), cwd=path.parent)) == 181 - kept
    assert_same_run(fastci.load(path).result, minimize(Counted(), BOX, GA(10), generations=20, seed=5))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"callback": lambda so_far: so_far.nit == 3}, {}),
        ({"target": 20}, {"target": 2}),
        ({"target": 20}, {}),
        ({"generations": 2}, {"target": 2, "patience": 5}),
        ({"patience": 2}, {"patience": 9}),
        ({"generations": 5}, {"generations": None, "evaluations": 99}),
    ],
)
def test_a_run_goes_on_under_looser_limits(path, first, second):
    run = functools.partial(minimize, *SETTING, generations=200, seed=0)
    assert run(checkpoint=path, **first).nit < run(**second).nit
    assert_same_run(run(checkpoint=path, **second), run(**second))


def test_the_callback_gets_only_new_generations(path):
    seen = []
    for generations in (3, 3, 5):
        minimize(*SETTING, generations=generations, checkpoint=path, callback=lambda r: seen.append(r.nit))
    assert seen == [1, 2, 3, 4, 5]


@numba.njit
def halve(x, key):
    if x[0] == 1 / 8:
        raise ArithmeticError("too small")
    return x / 2


def test_a_users_operator_is_known_by_name_and_cannot_spoil_the_file(path):
    run = functools.partial(
        minimize, problems.sphere, BOX, GA(4, mutation=halve, elite=0), x0=np.ones((4, 5))
    )
    run(generations=1, seed=0, checkpoint=path)
    assert_same_run(run(generations=2, checkpoint=path), run(generations=2, seed=0))
    with pytest.raises(ArithmeticError):
        run(checkpoint=path)
    assert_same_run(run(generations=3, checkpoint=path), run(generations=3, seed=0))


def test_scratch_generators_and_odd_values_in_args_do_not_stand_in_the_way(path):
    @numba.njit
    def scratching(x, scratch):
        scratch[:] = x
        return scratch.sum()

    (ring := []).append(ring)
    for f, make in (
        (scratching, lambda i: (np.full(5, float(i)),)),
        (
            Counted(),
            lambda i: (np.random.default_rng(i), object(), ring, np.array([None]), Real, np.sin, len),
        ),
    ):
        path.unlink(missing_ok=True)
        assert [minimize(f, BOX, args=make(i), generations=i, checkpoint=path).nit for i in (1, 2)] == [1, 2]


def shifted(x, center, options):
    return (x - center) @ (x - center)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"seed": 1}, "seed is 0 there, and 1 here"),
        ({"space": Real(-5, 5, 5)}, r"space is Real\(low=-5.12.* there, and Real\(low=-5.0"),
        ({"algorithm": GA(11)}, "population is 10 there, and 11 here"),
        (
            {"algorithm": GA(10, mutation=mutation.Reset())},
            r"mutation is None there, and Reset\(\) here",
        ),
        ({"algorithm": GA(10, mutation=halve)}, "mutation is None there, and halve here"),
        ({"f": Counted()}, "f is shifted there, and a Counted here"),
        ({"constraints": shifted}, "constraints is None there, and shifted here"),
        ({"args": (np.zeros(5), {"k": 1})}, r"args\[0\] is an array of shape \(5,\) with the digest"),
        ({"args": (np.ones(5), {"k": 2})}, r"args\[1\] is .*'k', 1.* there"),
        ({"args": ()}, "the length of args is 2 there, and 0 here"),
        ({"x0": np.ones(5)}, "x0 is None there, and an array"),
        ({"tol": 0.1}, "the call's tol is 0.0 there, and 0.1 here"),
        ({"optimize": maximize}, "the call is minimize there, and maximize here"),
        ({"generations": 5}, "it has spent 6 generations, more than generations=5"),
        ({"evaluations": 54}, "it has spent 55 evaluations, more than evaluations=54"),
        ({"patience": 2}, "it may have stalled for longer than patience=2"),
        ({"target": 1000}, "it has gone past target=1000"),
    ],
)
def test_another_runs_checkpoint_is_refused_by_name_and_kept(path, changes, message):
    def run(optimize=minimize, **changes):
        options = {"f": shifted, "space": BOX, "algorithm": GA(10), "args": (np.ones(5), {"k": 1})}
        return optimize(**{**options, "generations": 6, "seed": 0, "checkpoint": path, **changes})

    run()
    content = path.read_bytes()
    with pytest.raises(ValueError, match=f"the checkpoint .*run.npz is of another run: {message}"):
        run(**changes)
    assert path.read_bytes() == content


def test_an_algorithms_tol_is_told_from_the_calls(path):
    minimize(problems.sphere, BOX, CMAES(tol=0.5), generations=2, checkpoint=path)
    with pytest.raises(ValueError, match=r"another run: the algorithm's tol is 0\.5 there, and 0\.1 here"):
        minimize(problems.sphere, BOX, CMAES(tol=0.1), generations=3, checkpoint=path)
    with pytest.raises(ValueError, match=r"another run: the call's tol is 0\.0 there, and 0\.5 here"):
        minimize(problems.sphere, BOX, CMAES(tol=0.5), generations=3, tol=0.5, checkpoint=path)


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        (1e6, 1e6 + 1, r"high=1000000\.0, size=9\) there, and .*high=1000001\.0, size=9\) here"),
        (np.r_[1:9, 9], np.r_[1:9, 10], r"space differs in a part that Real\(.*\) does not show"),
    ],
)
def test_a_refusal_never_shows_one_value_twice(path, first, second, message):
    minimize(problems.sphere, Real(0, first, 9), generations=2, checkpoint=path)
    with pytest.raises(ValueError, match=message):
        minimize(problems.sphere, Real(0, second, 9), generations=3, checkpoint=path)


def test_a_call_that_failed_at_once_can_be_put_right(path):
    with pytest.raises(TypeError, match="missing 2 required"):
        minimize(shifted, BOX, checkpoint=path)
    assert minimize(shifted, BOX, args=(1, None), generations=2, checkpoint=path).nit == 2


@pytest.mark.parametrize("last", [2.0, "text"])
def test_tables_in_args_are_compared_by_their_cells(path, last):
    import pandas as pd

    run = lambda data: minimize(Counted(), BOX, args=(pd.DataFrame(data),), generations=1, checkpoint=path)  # noqa: E731
    assert_same_run(run([[1.0, last]]), run([[1.0, last]]))
    with pytest.raises(ValueError, match=r"args\[0\] is a table of shape \(1, 2\)"):
        run([[-1.0, last]])


def test_lambdas_and_partials_are_told_apart(tmp_path):
    makers = [
        lambda: lambda x: x[0],
        lambda: lambda x: x[1],
        lambda: lambda x: -x[1],
        lambda: functools.partial(shifted, center=1, options=None),
        lambda: functools.partial(shifted, center=2, options=None),
    ]
    for i, j in itertools.product(range(5), repeat=2):
        run = functools.partial(minimize, space=BOX, generations=1, checkpoint=tmp_path / str(i))
        run(makers[i]())
        if i != j:
            with pytest.raises(ValueError, match="another run: f is"):
                run(makers[j]())


def make_newer(path):
    with np.load(path) as file:
        arrays = dict(file)
    index = {**json.loads(arrays["fastci"].tobytes()), "version": 99}
    np.savez(path, **{**arrays, "fastci": np.frombuffer(json.dumps(index).encode(), np.uint8)})


def move_outside(path):
    checkpoint = fastci.load(path)
    checkpoint.snapshot.candidates[0] = 99
    fastci.save(checkpoint, path)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-40]), "damaged or cut short"),
        (lambda path: path.write_text("notes"), "not a file that fastci saved"),
        (lambda path: np.savez(path, x=np.ones(3)), "not a file that fastci saved"),
        (lambda path: fastci.save(GA(), path), "no checkpoint of minimize: it holds a GA"),
        (make_newer, "format 99.*upgrade fastci"),
        (move_outside, "cannot be resumed: candidates must hold numbers within"),
    ],
)
def test_a_file_that_cannot_be_resumed_is_explained_and_kept(path, spoil, message):
    minimize(*SETTING, generations=3, checkpoint=path)
    spoil(path)
    content = path.read_bytes()
    with pytest.raises(fastci.FormatError, match=f"run.npz: .*{message}"):
        minimize(*SETTING, checkpoint=path)
    assert path.read_bytes() == content


def test_a_bad_path_shows_before_any_evaluation(path):
    run = functools.partial(minimize, lambda x: pytest.fail("it ran"), BOX)
    with pytest.raises(FileNotFoundError, match=r"run\.npz.inner"):
        run(checkpoint=path / "inner")
    with pytest.raises(TypeError, match=r"checkpoint must be a file's name, .* got bool"):
        run(checkpoint=True)
    with pytest.raises(ValueError, match="checkpoint cannot be used with device='cuda'"):
        run(checkpoint=path, device="cuda")


def test_a_file_of_version_1_goes_on(path):
    """The file is what this call wrote with generations=3."""
    shutil.copy(Path(__file__).with_name("checkpoint-1.npz"), path)
    before, distances = fastci.load(path).result, np.arange(64.0).reshape(8, 8) ** 2 % 11
    assert repr(fastci.load(path)) == "<Checkpoint at generation 3>"
    options = {"args": (distances,), "x0": range(8), "seed": 7, "checkpoint": path}
    result = minimize(problems.tour_length, Permutation(8), GA(6), generations=40, **options)
    assert_array_equal(result.history.mean[:3], before.history.mean)
    assert (before.x.tolist(), before.fun, result.nit, result.nfev) == ([0, 6, 2, 5, 3, 7, 1, 4], 18, 40, 201)
    assert problems.tour_length(result.x, distances) == result.fun <= before.fun


def test_a_setting_that_is_newer_than_the_file_must_have_its_default(path):
    shutil.copy(Path(__file__).with_name("checkpoint-1.npz"), path)
    options = {"args": (np.arange(64.0).reshape(8, 8) ** 2 % 11,), "x0": range(8), "checkpoint": path}
    with pytest.raises(ValueError, match=r"penalty is None there, and 2\.0 here"):
        minimize(problems.tour_length, Permutation(8), GA(6, penalty=2), **options)
