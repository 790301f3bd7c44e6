import pytest

from fastci._core.cuda.driver import on_gpu
from tests.gpu import HAS_COMPILER
from tests.processes import run_python

ASK = """
import fastci
from fastci._core.cuda import driver
try:
    print(driver.backend().describe())
except fastci.DeviceError as error:
    print(error)
"""
REAL = {"NUMBA_ENABLE_CUDASIM": None}


def test_devices_go_by_name():
    assert not on_gpu("cpu")
    with pytest.raises(ValueError, match="device must be one of 'cpu', 'cuda', got 'gpu'"):
        on_gpu("gpu")


def test_the_simulator_is_used_on_request():
    assert run_python(ASK, NUMBA_ENABLE_CUDASIM=1) == "Numba's simulator"


def test_a_missing_extra_is_named():
    assert "pip install 'fastci[cuda]'" in run_python(
        f"import sys; sys.modules['numba.cuda'] = None{ASK}", **REAL
    )


@pytest.mark.skipif(not HAS_COMPILER, reason="numba-cuda is not installed")
def test_the_wrong_numpy_and_a_missing_card_are_named():
    wrong = f"import numba, numpy; del numpy.row_stack{ASK}"
    assert "'numpy<2.5'" in run_python(wrong, **REAL)
    assert "found no GPU" in run_python(ASK, CUDA_VISIBLE_DEVICES="", **REAL)
