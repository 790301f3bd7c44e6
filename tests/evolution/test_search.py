import copy
import dataclasses
import pickle

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import fastci
from fastci._core import stored
from fastci.evolution import (
    CMAES,
    GA,
    Bits,
    GradientSearch,
    Integer,
    Islands,
    Permutation,
    Real,
    Search,
    maximize,
    minimize,
    problems,
    selection,
)
from tests.evolution.runs import assert_same_run

BOX = Real(-5.12, 5.12, 5)
CASES = [
    (problems.rastrigin, BOX),
    (problems.sphere, Integer(1, 9, 3)),
    (problems.onemax, Bits(70)),
    (problems.queens, Permutation(9)),
]
COPIERS = [
    copy.copy,
    copy.deepcopy,
    lambda search: pickle.loads(pickle.dumps(search)),
    lambda search: stored.from_json(stored.to_json(search)),
]


def after(generations, search, f=problems.rastrigin):
    for _ in range(generations):
        search.tell(f(search.ask()))
    return search


@given(
    case=st.sampled_from(CASES),
    algorithm=st.builds(
        GA,
        st.integers(4, 21),
        st.sampled_from([selection.Tournament(), selection.SUS(), selection.Rank()]),
        elite=st.integers(0, 3),
    ),
    limit=st.sampled_from(
        [{}, {"evaluations": 3}, {"evaluations": 50}, {"target": 9}, {"patience": 2, "tol": 1}]
    ),
    upward=st.booleans(),
    constrained=st.booleans(),
    copier=st.sampled_from([lambda search: search, *COPIERS]),
    seed=st.integers(0, 2**63 - 1),
)
def test_it_has_the_bits_of_minimize_however_often_it_is_copied(
    case, algorithm, limit, upward, constrained, copier, seed
):
    (f, space), options = case, {"generations": 8, "seed": seed, **limit}
    g = (lambda X: X[:, :2] - 0.5) if constrained else None
    search = Search(space, algorithm, maximize=upward, **options)
    while not (search := copier(search)).stopped:
        X = search.ask()
        search = copier(search)
        search.tell(f(X), constraints=g and g(X))
    optimize = maximize if upward else minimize
    assert_same_run(search.result, optimize(f, space, algorithm, constraints=g, vectorized=True, **options))


def test_it_has_no_limit_of_its_own_and_takes_x0():
    search, options = Search(BOX, GA(4), x0=np.ones(5), seed=1), {"x0": np.ones(5), "seed": 1}
    assert_array_equal(search.ask()[0], 1)
    after(1100, search)
    assert (search.stopped, search.result.message) == (False, "still running")
    assert repr(search) == "<Search by GA after 1100 generations>"
    expected = minimize(problems.rastrigin, BOX, GA(4), generations=1100, **options)
    assert_same_run(search.result, dataclasses.replace(expected, message="still running"))


@pytest.mark.parametrize("copier", COPIERS)
def test_a_copy_goes_its_own_way(copier):
    search = after(2, Search(BOX, GA(6), seed=0))
    X, result = search.ask(), search.result
    after(3, copier(search))
    assert_array_equal(search.ask(), X)
    assert_same_run(search.result, result)


def test_what_it_hands_out_is_the_callers():
    search = after(1, Search(BOX, GA(6, elite=2), seed=0))
    X, result = search.ask(), search.result
    kept, search.ask()[:] = copy.deepcopy(result), 0
    assert X.shape == (4, 5)
    assert_array_equal(search.ask(), X)
    after(3, search)
    assert_same_run(result, kept)


@pytest.mark.parametrize(
    ("case", "migrant"), list(zip(CASES, [[0] * 5, [1] * 3, [0] * 70, [0, 2, 5, 7, 1, 3, 8, 6, 4]]))
)
def test_a_migrant_is_recorded_and_breeds(case, migrant):
    f, space = case
    search = after(1, Search(space, GA(20, selection.Tournament(20, replace=False)), seed=0), f)
    X = search.ask()
    X[3], y = migrant, np.zeros(19)
    y[3] = -1
    search.tell(y, X)
    assert (search.result.x.tolist(), search.result.fun) == (migrant, -1)
    assert_array_equal(search.result.population[:19], X)
    assert (search.ask() == migrant).mean() > 0.6


def test_missing_values_rank_last():
    search = Search(BOX, GA(3), maximize=True, seed=0)
    X = search.ask()
    search.tell([None, -4, np.nan])
    assert_array_equal(search.result.x, X[1])


@pytest.mark.parametrize(
    ("told", "error", "message"),
    [
        ({"y": np.ones(6)}, ValueError, r"y must have an entry for each of the 5 points, got shape \(6,\)"),
        ({"y": 1.0}, ValueError, "y must have an entry for each"),
        ({"y": np.ones((5, 2))}, ValueError, "y must have one number for each point, got 2"),
        ({"y": list("abcde")}, TypeError, "y must hold real numbers"),
        ({"X": np.ones((4, 5))}, ValueError, "X must have as many rows as ask gave, 5, got 4"),
        ({"X": np.ones((5, 4))}, ValueError, "X must have the space's 5 genes"),
        ({"X": np.full((5, 5), np.nan)}, ValueError, "X must hold numbers within the space's bounds"),
        ({"constraints": np.ones((2, 5))}, ValueError, "constraints must have an entry for each"),
    ],
)
def test_a_refused_tell_changes_nothing(told, error, message):
    search = after(1, Search(BOX, GA(6), seed=0))
    X = search.ask()
    with pytest.raises(error, match=message):
        search.tell(**{"y": -np.ones(5), "X": np.zeros((5, 5)), **told})
    search.tell(problems.rastrigin(X))
    assert_same_run(search.result, after(2, Search(BOX, GA(6), seed=0)).result)


@numba.njit
def fussy(x, key):
    if x[0] == 5:
        raise ArithmeticError("five")
    return x


def test_an_operator_that_raises_changes_nothing_and_pickles():
    search = after(2, Search(BOX, GA(6, mutation=fussy), seed=0))
    twin = copy.copy(search)
    with pytest.raises(ArithmeticError, match="five"):
        search.tell(np.full(5, -9), np.full((5, 5), 5))
    assert_same_run(search.result, twin.result)
    assert_same_run(after(2, pickle.loads(pickle.dumps(search))).result, after(2, twin).result)
    with pytest.raises(TypeError, match="its mutation is the function fussy, and code is never stored"):
        stored.to_json(search)


def test_calls_out_of_turn_are_refused():
    search = Search(BOX, GA(4, elite=0), generations=2)
    with pytest.raises(ValueError, match="no result before the first tell"):
        _ = search.result
    with pytest.raises(ValueError, match="tell needs an ask before it"):
        after(1, search).tell(np.ones(4))
    search.tell(np.ones(4), np.zeros((4, 5)))
    for call in (search.ask, lambda: search.tell(np.ones(4), np.zeros((4, 5)))):
        with pytest.raises(ValueError, match="has stopped: reached the limit of generations"):
            call()


def with_changes(search, **changes):
    """Return the stored form of a search whose snapshot, or the result in that, has other values."""
    state = search._stored()
    for name, value in changes.items():
        owner = state["snapshot"] if name in vars(state["snapshot"]) else state["snapshot"].result
        vars(owner)[name] = value
    search._stored = lambda: state
    return search


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"candidates": np.zeros((5, 9), int)}, "candidates must hold each number"),
        ({"candidates": np.arange(9)}, "candidates must have 5 rows, got 1"),
        ({"population": np.full((6, 9), 10**9)}, "population must hold each number"),
        ({"population": np.tile(np.arange(9), (13, 1))}, "the rows of population must be at most 12"),
        ({"x": np.arange(8)}, "x must have the space's 9 genes"),
        ({"fitness": np.ones(2)}, r"fitness must have shape \(6,\)"),
        ({"violations": np.full(6, np.nan)}, "violations must be at least 0"),
        ({"nit": 10**15}, "the history must have 1000000000000000 entries"),
        ({"nit": -1}, "nit must be at least 1"),
        ({"gain": (9, 0.0, 0.0)}, "the generation of the gain must be at most 3"),
        ({"history": None}, "result must be a Result with a History"),
        ({"seed": None}, "seed must be an integer"),
    ],
)
def test_a_damaged_search_never_reaches_a_kernel(changes, message, tmp_path):
    search = after(3, Search(Permutation(9), GA(6), seed=0), problems.queens)
    fastci.save(with_changes(search, **changes), tmp_path / "search")
    with pytest.raises(fastci.FormatError, match=message):
        fastci.load(tmp_path / "search")


@pytest.mark.parametrize("algorithm", [CMAES(), GradientSearch(), Islands(CMAES(), 2)], ids=repr)
def test_a_search_that_has_converged_goes_on_if_asked_but_not_past_its_budget(algorithm):
    search, messages = Search(Real(-1, 1, 2), algorithm, generations=400, seed=0), set()
    for _ in range(400):
        search.tell(problems.sphere(search.ask()))
        messages.add((search.stopped, search.result.message))
    assert (True, "converged") in messages
    assert search.result.fun < 1e-10
    with pytest.raises(ValueError, match="limit of generations"):
        search.ask()


def test_a_stored_space_must_fit_its_points_before_a_pool_is_made():
    stored = Search(Real(0, 1, 2), seed=0)._stored()
    with pytest.raises(ValueError, match="candidates must have the space's 2147483648 genes"):
        Search._restored(**stored | {"space": Real(0, 1, 2**31)})
