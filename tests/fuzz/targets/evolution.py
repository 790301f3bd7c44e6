"""TSPLIB's problems and tours, and the text of trees."""

import numpy as np

from fastci.evolution import _tsplib
from fastci.evolution._gp.functions import BUILT_IN
from fastci.evolution._instance import METRICS
from fastci.evolution.gp import Tree
from fastci.evolution.problems import read_tour, read_tsplib
from tests.evolution.test_tsplib import LAYOUTS, PLANE, listed
from tests.fuzz.target import Target, from_file, from_text

_KEYWORDS = " ".join([*sorted(_tsplib._FIELDS | _tsplib._SECTIONS), *METRICS, *LAYOUTS, "EXPLICIT ATSP EOF"])
_DRAWN = listed("UPPER_ROW", "1 2 3 4 5 6\nDISPLAY_DATA_SECTION\n1 0 0\n2 0 1\n4 1 1\n3 1 0")
_PROBLEMS = [PLANE, PLANE.replace("EUC_2D", "GEO"), _DRAWN, *(listed(*each) for each in LAYOUTS.items())]
_TOURS = [
    "NAME : a\nTYPE : TOUR\nDIMENSION : 3\nTOUR_SECTION\n2\n3\n1\n-1\nEOF\n",
    "tour_section 2 3 1 -1\n-1",
]
_TREES = [
    "(+ (* 3 x) (/ 8 -2.512345678e-3))",
    '(- "wind \\"speed\\"" (sin (* x10 x2)))',
    "(if (and a b) (not a) 0)",
]


def _check_problem(data, _, folder):
    if (instance := from_file(read_tsplib, folder / "problem.tsp", data)) is None:
        return False
    distances = instance.distances
    assert distances.shape == (len(instance), len(instance))
    assert np.isfinite(distances).all()
    assert not distances.diagonal().any()
    assert instance.metric == "EXPLICIT" or np.array_equal(distances, distances.T)
    return True


def _check_tour(data, _, folder):
    if (tour := from_file(read_tour, folder / "best.tour", data)) is None:
        return False
    assert sorted(tour) == list(range(max(len(tour), 1)))
    return True


def _check_tree(data, *_):
    if (tree := from_text(Tree, data)) is None:
        return False
    copy = Tree(str(tree))
    assert (copy, copy.formula, copy.language) == (tree, tree.formula, tree.language)
    values = tree.evaluate(rows := np.ones((2, len(tree.language.variables))))
    assert values.shape == (2,)
    assert np.array_equal(copy.evaluate(rows), values, equal_nan=True)
    return True


TARGETS = {
    "tsplib": Target(
        _check_problem,
        lambda: [(None, text) for text in _PROBLEMS],
        _KEYWORDS,
        ("fastci.evolution._tsplib",),
        public=("*.tsp", "*.atsp"),
    ),
    "tour": Target(
        _check_tour,
        lambda: [(None, text) for text in _TOURS],
        _KEYWORDS,
        ("fastci.evolution._tsplib",),
        public=("*.tour",),
    ),
    "tree": Target(
        _check_tree,
        lambda: [(None, text) for text in _TREES],
        " ".join(BUILT_IN) + ' x "" \\ud800 \\n',
        ("fastci.evolution._gp.text", "fastci.evolution._gp.language"),
    ),
}
