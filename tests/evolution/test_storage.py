import numpy as np
import pytest

import fastci
from fastci import evolution
from fastci._core import archive, stored
from fastci.evolution import GA, Bits, Integer, Permutation, Real, crossover, mutation, problems, selection
from tests.evolution.runs import assert_same_run

SETTINGS = [
    *(getattr(module, name)() for module in (selection, crossover, mutation) for name in module.__all__),
    *(each for each in vars(problems).values() if isinstance(each, problems.Problem)),
    *(Real(-0.1, 1e300, 3), Real([0, 1], 2), Integer(-(2**53), [1, 2**53]), Bits(70), Permutation(5)),
    GA(),
    GA(
        7, selection.Tournament(2, replace=False), crossover.Blend(0.5, 0.1), mutation.Gaussian(0.2, 1 / 3), 0
    ),
]


@pytest.mark.parametrize("value", SETTINGS, ids=repr)
def test_settings_come_back_equal(value):
    assert stored.from_json(stored.to_json(value)) == value


def test_results_come_back_whole(tmp_path):
    one = evolution.maximize(problems.onemax, Bits(70), generations=3, seed=0)
    many = evolution.minimize_many(lambda x: np.nan, Real(0, 1, 2), GA(3), seeds=[1, 2], generations=2)
    archive.write([one, many], tmp_path / "results")
    for loaded, original in zip(archive.read(tmp_path / "results"), [one, many], strict=True):
        assert type(loaded) is type(original)
        assert_same_run(loaded, original)
        assert not loaded.history.best.flags.writeable


@pytest.mark.parametrize("role", ["selection", "crossover", "mutation"])
def test_a_users_operator_is_refused_by_name(role):
    @fastci.jit
    def mine(x, key):
        return x

    with pytest.raises(TypeError, match=f"its {role} is the function mine, and code is never stored"):
        stored.to_json(GA(**{role: mine}))


@pytest.mark.parametrize(
    ("value", "old", "new", "message"),
    [
        (GA(50, elite=7), '"elite":7', '"elite":50', "elite must be at most 49"),
        (Real(0, 1, 3), "1.0", "-1.0", "low must be at most high"),
        (Bits(8), "8", "-8", "size must be at least 1"),
        (mutation.Swap(0.25), "0.25", "25", "rate must be at most 1"),
        (problems.sphere, "sphere", "kernels", "the name of a problem must be one of"),
    ],
)
def test_stored_settings_are_checked_like_new_ones(value, old, new, message):
    with pytest.raises(ValueError, match=message):
        stored.from_json(stored.to_json(value).replace(old, new))


def test_an_operator_that_was_pickled_before_it_gained_a_field_has_the_default():
    old, parents = crossover.EdgeRecombination(), np.random.default_rng(0).random((2, 20, 9)).argsort()
    del vars(old)["ring"]
    assert np.array_equal(old(*parents, seed=0), crossover.EdgeRecombination(ring=True)(*parents, seed=0))
