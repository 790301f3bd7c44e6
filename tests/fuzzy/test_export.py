import gc
import pickle

import numba
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from benchmarks.fuzzy.inference import TASKS, Controller
from tests.fuzzy.reference import TERMS, dials
from tests.fuzzy.test_system import TIP, TIPPER, X
from tests.processes import run_python


@numba.njit
def on_rows(f, X):
    out = np.empty((len(X), f.n_outputs))
    for i in range(len(X)):
        f(X[i], out[i])
    return out


def rows_for(system):
    rows = np.random.default_rng(0).uniform(-1.2, 1.2, (40, len(system.inputs)))
    rows[:3, 0] = np.nan, np.inf, -np.inf
    return rows


@pytest.mark.parametrize("name", TASKS)
def test_a_kernel_gives_the_bits_of_evaluate(name):
    rows = rows_for(system := TASKS[name].controller.system())
    assert_array_equal(on_rows(system.as_kernel(), rows), system.evaluate(rows))
    assert len(on_rows.signatures) == 1


@pytest.mark.parametrize("defuzzifier", ["centroid", "bisector", "mean_of_maxima"])
def test_outputs_that_need_a_search(defuzzifier):
    rows = rows_for(system := dials([TERMS[0], TERMS[6]], (0, 10), defuzzifier=defuzzifier))
    assert_array_equal(on_rows(system.as_kernel(), rows), system.evaluate(rows))


def test_a_system_too_large_for_the_stack():
    rules = [f"if food is fresh then tip is low with {weight}" for weight in np.linspace(0.1, 1, 9000)]
    system = TIPPER.replace(outputs={"tip": TIP}, rules=[*rules, "if service is good then tip is high"])
    assert system._program.registers > 8192
    assert_array_equal(on_rows(system.as_kernel(), X), system.evaluate(X))


def test_a_control_loop_with_a_global_kernel_outlives_its_system():
    def loop(answer):
        def settle(x):
            out, speed = np.empty(1), 0.0
            for _ in range(1000):
                answer((x, speed), out)
                speed += 0.2 * out[0]
                x += 0.2 * speed
            return x

        return settle

    system = Controller(2, 7).system()
    expected = loop(lambda x, out, system=system: out.fill(system(*x)))(0.8)
    compiled = numba.njit(loop(system.as_kernel()))
    del system
    gc.collect()
    assert compiled(0.8) == expected
    assert abs(expected) < 0.05


def test_threads_of_prange_share_a_kernel():
    """Numba's own threads are kept out of this process, which other tests fork."""
    code = """
        import numba, numpy as np
        from benchmarks.fuzzy.inference import Controller

        first, second = Controller(2, 7, gaussian=True).system(), Controller(2, 7).system()
        GLOBAL = second.as_kernel()

        @numba.njit(parallel=True)
        def both(f, X):
            out = np.empty((len(X), 2))
            for i in numba.prange(len(X)):
                f(X[i], out[i, :1])
                GLOBAL((X[i, 0], X[i, 1]), out[i, 1:])
            return out

        X = Controller(2, 7).rows(5000)
        print(np.array_equal(both(first.as_kernel(), X), np.c_[first.evaluate(X), second.evaluate(X)]))
    """
    assert run_python(code) == "True"


def test_calls_from_python_and_wrong_lengths():
    f, out = pickle.loads(pickle.dumps(TIPPER.as_kernel())), np.empty(2)
    f([3, 8], out)
    assert (tuple(out), f.n_inputs, f.n_outputs) == (TIPPER(3, 8), 2, 2)
    with pytest.raises(ValueError, match=r"x must have the shape \(2,\)"):
        f([3], out)
    assert np.isnan(on_rows(f, np.ones((2, 3)))).all()
