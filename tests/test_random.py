import itertools
from collections import Counter

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from fastci import random
from tests.processes import run_python

words = st.integers(0, 2**64 - 1)


def splitmix64(state):
    while True:
        state = z = (state + 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        yield z ^ z >> 31


@given(words)
def test_bits_are_splitmix64(key):
    assert [random.bits(key, i) for i in range(4)] == list(itertools.islice(splitmix64(key), 4))


@given(words, st.integers(1, 2**63 - 1))
def test_an_integer_is_the_high_word_of_the_product(key, n):
    assert random.integer(key, 5, n) == int(random.bits(key, 5)) * n >> 64


@numba.njit
def streams(seed, n):
    out = np.empty((3, n))
    for i in range(n):
        out[0, i] = random.uniform(random.key(seed), i)
        out[1, i] = random.normal(random.key(seed, purpose=1), i)
        out[2, i] = random.uniform(random.key(seed + i), 0)
    return out


def test_distributions():
    uniform, normal, across_seeds = draws = streams(0, 200_000)
    for sample, law in ((uniform, "uniform"), (normal, "norm"), (across_seeds, "uniform")):
        assert stats.kstest(sample, law).pvalue > 0.001
    lagged = np.corrcoef(np.vstack([draws[:, 1:], draws[:, :-1]]))
    assert np.abs(lagged - np.eye(6)).max() < 0.01
    assert 30 < np.sum(np.abs(normal) > 3.5) < 160  # 93 are expected.


def test_python_and_compiled_code_draw_the_same_bits():
    uniform, normal, _ = streams(3, 70)
    assert uniform.tolist() == [random.uniform(random.key(3), i) for i in range(70)]
    assert normal.tolist() == [random.normal(random.key(3, 0, 0, 1), i) for i in range(70)]


def test_a_key_from_python_can_be_passed_to_compiled_code():
    first_draw = numba.njit(lambda key: random.uniform(key, 0))
    keys = [random.key(seed) for seed in range(8)]
    assert min(keys) < 2**63 < max(keys)
    assert [first_draw(key) for key in keys] == [random.uniform(key, 0) for key in keys]


def test_every_place_in_a_key_counts():
    assert len({random.key(*place) for place in itertools.product(range(6), repeat=4)}) == 6**4


def test_every_order_is_as_likely():
    orders = Counter()
    for seed in range(6000):
        values = np.arange(4)
        random.shuffle(random.key(seed), values)
        orders[tuple(values)] += 1
    assert set(orders) == set(itertools.permutations(range(4)))
    assert stats.chisquare(list(orders.values())).pvalue > 0.001


def test_draws_inside_prange():
    code = """
        import numba, numpy as np
        from fastci import random

        def noise(out):
            for i in numba.prange(len(out)):
                out[i] = random.normal(random.key(1), i)
            return out

        print(np.array_equal(numba.njit(parallel=True)(noise)(np.empty(999)), noise(np.empty(999))))
    """
    assert run_python(code) == "True"


def test_errors():
    with pytest.raises(ValueError, match="n must be at least 1"):
        random.integer(0, 0, 0)
    with pytest.raises(ValueError, match="values must be 1-dimensional"):
        random.shuffle(0, np.eye(3))


@pytest.mark.parametrize(
    ("function", "arguments", "name"),
    [
        (random.key, (0.2,), "seed"),
        (random.key, (None,), "seed"),
        (random.key, (0, 2**64), "run"),
        (random.uniform, (0, 1.5), "i"),
        (random.integer, (0, 0, 2**63), "n"),
        (random.integer, (0, 0, np.nan), "n"),
        (random.shuffle, (0, np.zeros(3, np.float16)), "values"),
        (random.shuffle, (0, np.zeros(3, np.dtype(float).newbyteorder())), "values"),
        (random.shuffle, (0, np.ma.array([1, 2], mask=[0, 1])), "values"),
        (random.shuffle, (0, np.zeros(())), "values"),
        (random.shuffle, (0, np.zeros(3, "i4,f8")), "values"),
        (random.shuffle, (0, [1, 2]), "values"),
    ],
)
def test_a_call_from_python_names_a_wrong_argument(function, arguments, name):
    with pytest.raises((TypeError, ValueError), match=f"^{name} must"):
        function(*arguments)
