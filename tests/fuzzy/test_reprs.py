import numpy as np
import pytest

from fastci import fuzzy
from fastci.fuzzy import Gaussian, Linear, Piecewise, RuleBlock, System, Triangle, Variable, sets
from fastci.fuzzy.generalized import IntervalValued, Lattice
from fastci.fuzzy.possibility import SugenoMeasure
from fastci.fuzzy.similarity import Scaling

NAMES = [f"name{i}" for i in range(300)]
WIDE = Variable((0, 300), sets.partition(range(300), NAMES))
RULES = [f"if {name} is {name} then y is {name}" for name in NAMES]
LARGE = {
    "variable": lambda: WIDE,
    "terms": lambda: WIDE.terms,
    "output": lambda: fuzzy.Output(WIDE.range, WIDE.terms),
    "system": lambda: System(dict.fromkeys(NAMES, WIDE), {"y": WIDE}, RULES),
    "block": lambda: RuleBlock(RULES),
    "linear": lambda: Linear(np.arange(300)),
    "formula": lambda: fuzzy.Formula("+".join(NAMES)),
    "piecewise": lambda: Piecewise(np.c_[range(300), np.arange(300) % 2]),
    "combined": lambda: sets.hedge(sets.union(*(Gaussian(i, 1) for i in range(300))), "very " * 20),
    "interval": lambda: IntervalValued(np.zeros(300), np.ones(300)),
    "lattice": lambda: Lattice.chain(NAMES[:50]),
    "measure": lambda: SugenoMeasure(np.full(300, 0.001), NAMES),
    "scaling": lambda: Scaling(range(300), np.ones(301)),
}


@pytest.mark.parametrize("name", LARGE)
def test_a_large_object_has_a_short_repr(name):
    assert len(repr(LARGE[name]())) < 300


def test_a_small_object_reads_as_its_constructor():
    terms = {"low": Triangle(0, 0, 4), "odd": Piecewise([(0, 0.1), (1, 1 / 3)])}
    assert eval(repr(small := Variable((0, 4), terms, default=2)), globals()) == small
    assert repr(WIDE).startswith("Variable(range=(0.0, 300.0), terms=<300 items: name0, name1, ")
