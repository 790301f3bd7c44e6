"""Built-in objectives, which run inside the compiled loop, and the reader of TSPLIB's files.

Each objective can be called on a point, or on rows of points. It knows its usual `space`, and its `optimum`
or its `front`. `onemax`, `leading_ones` and `trap` are meant to be maximised, and the others to be minimised.

Examples
--------
>>> rastrigin([0.0, 0.0]), onemax([1, 0, 1]), queens([1, 3, 0, 2])
(0.0, 2.0, 0.0)
>>> tour_length([[0, 1, 2], [0, 2, 1]], [[0, 1, 9], [9, 0, 1], [1, 9, 0]])
array([ 3., 27.])
>>> rosenbrock.space(3), rosenbrock.optimum(3)
(Real(low=-5.0, high=10.0, size=3), (array([1., 1., 1.]), 0.0))
>>> zdt1([0.25, 0.0]), dtlz1.front(3)
(array([0.25, 0.5 ]), array([[0. , 0. , 0.5],
       [0. , 0.5, 0. ],
       [0.5, 0. , 0. ]]))
"""

from fastci.evolution._instance import Instance
from fastci.evolution._landscapes import (
    ackley,
    branin,
    ellipsoid,
    goldstein_price,
    griewank,
    himmelblau,
    leading_ones,
    levy,
    onemax,
    queens,
    rastrigin,
    rosenbrock,
    schwefel,
    sphere,
    styblinski_tang,
    tour_length,
    trap,
    zakharov,
)
from fastci.evolution._problem import Problem
from fastci.evolution._tradeoffs import (
    dtlz1,
    dtlz2,
    dtlz3,
    dtlz4,
    dtlz5,
    dtlz6,
    dtlz7,
    fonseca,
    kursawe,
    schaffer,
    wfg1,
    wfg2,
    wfg3,
    wfg4,
    wfg5,
    wfg6,
    wfg7,
    wfg8,
    wfg9,
    zdt1,
    zdt2,
    zdt3,
    zdt4,
    zdt5,
    zdt6,
)
from fastci.evolution._tsplib import read_tour, read_tsplib

__all__ = [
    "Instance",
    "Problem",
    "ackley",
    "branin",
    "dtlz1",
    "dtlz2",
    "dtlz3",
    "dtlz4",
    "dtlz5",
    "dtlz6",
    "dtlz7",
    "ellipsoid",
    "fonseca",
    "goldstein_price",
    "griewank",
    "himmelblau",
    "kursawe",
    "leading_ones",
    "levy",
    "onemax",
    "queens",
    "rastrigin",
    "read_tour",
    "read_tsplib",
    "rosenbrock",
    "schaffer",
    "schwefel",
    "sphere",
    "styblinski_tang",
    "tour_length",
    "trap",
    "wfg1",
    "wfg2",
    "wfg3",
    "wfg4",
    "wfg5",
    "wfg6",
    "wfg7",
    "wfg8",
    "wfg9",
    "zakharov",
    "zdt1",
    "zdt2",
    "zdt3",
    "zdt4",
    "zdt5",
    "zdt6",
]
