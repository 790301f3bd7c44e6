"""A network as a routine for the fuzzy machine."""

from typing import Any

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import bitcast, splat
from fastci._core.typing import Array, Floats, Ints, Lanes
from fastci.fuzzy._kernels.machine import fetch, keep, real, word
from fastci.neural._training.units import Unit, activate

HEAD = 6


@helper
def layer(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
    """Fill a register for each unit.

    Arguments: the first input's register and their number, the first unit's and their number, the activation
    and its leak, and for each unit its bias and its weights.
    """
    source, inputs = word(code, here), word(code, here + 1)
    target, units = word(code, here + 2), word(code, here + 3)
    for unit in range(0, units, 2):  # Two units share each input that is read.
        other = min(unit + 1, units - 1)
        first, second = here + HEAD + unit * (inputs + 1), here + HEAD + other * (inputs + 1)
        a, b = splat(real(code, first), zero), splat(real(code, second), zero)
        for i in range(inputs):
            x = fetch(registers, source + i, zero)
            a += x * real(code, first + 1 + i)
            b += x * real(code, second + 1 + i)
        keep(registers, target + unit, a)
        keep(registers, target + other, b)
    activation = Unit(word(code, here + 4), real(code, here + 5), 0.0)
    for register in range(target, target + units):
        keep(registers, register, activate(activation, fetch(registers, register, zero)))
    return zero


@kernel
def write_weights(model: Any, cells: Array, code: Ints, counts: Floats, scratch: Floats) -> None:
    """The model is each gene's place in the code."""
    (places,) = model[0]
    for gene in range(len(places)):
        code[places[gene]] = bitcast(cells[gene], np.int64)
