"""The harness finds each kind of fault, in functions that have one planted."""

import sys

import pytest

from tests.processes import run_python

PLANTED = """
import faulthandler, itertools
import numpy as np
from fastci._core.checks import as_floats, as_int
from tests.hard import isolation, use
from tests.hard.running import Run
from tests.hard.trials import singles
from tests.hard.verdicts import Judge

def sound(x, n):
    return as_floats(x, "x").sum() + as_int(n, "n", 0, 9)

def crashes(x, n):
    return faulthandler._sigsegv() if as_int(n, "n") == 17 else sound(x, n)

def hangs(x, n):
    while as_int(n, "n") == 17:
        pass
    return sound(x, n)

def is_deaf(x, n):
    return sum(itertools.repeat(0)) if as_int(n, "n") == 2**31 else sound(x, n)

def indexes(x, n):
    return sound(x, 0) + [0, 1][as_int(n, "n")]

def takes_anything(x, n):
    return sound(x, 0)

def ignores_strides(x, n):
    return sound(x, n) + as_floats(x, "x").size * (np.asarray(x).strides < (0,))

def writes(x, n):
    total = sound(x, n)
    if type(x) is np.ndarray and x.flags.writeable:
        x[...] = 7
    return total

def gives_nan(x, n):
    return sound(x, n) if as_int(n, "n") else np.nan

isolation.SECONDS = isolation.DEAF_SECONDS = 1
for function in sound, crashes, hangs, is_deaf, indexes, takes_anything, ignores_strides, writes, gives_nan:
    chain = use(function, np.arange(3.0), 1)
    judge = Judge(chain, Run(chain).run())
    trials = list(singles(judge.survey.values))
    print(*{kind for faults in isolation.tried(judge, trials) for kind, _ in faults} or ["none"], sep="; ")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork, and Linux's limits")
def test_planted_faults_are_found():
    expected = [
        "none",
        "CRASH with status -11",
        "HANG",
        "HANG that Ctrl-C does not end",
        "IndexError is no clear error",
        "nonsense is taken for 0:takes_anything.n",
        "another form of 0:ignores_strides.x in ignores_strides gives another answer",
        "writes changes its argument x",
        "0:gives_nan.n in gives_nan gives NaN with no warning",
    ]
    lines = run_python(PLANTED).splitlines()
    assert [line.partition(", at ")[0] for line in lines] == expected
