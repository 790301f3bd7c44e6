import matplotlib  # noqa: F401  Without it, these uses are skipped.
import numpy as np
import pandas as pd

from fastci import plot
from fastci.evolution import GA, Real, minimize_many, problems
from fastci.neural import SOM, Hopfield
from tests.hard import made, use
from tests.plot.drawn import reading
from tests.plot.models import COAT, RAIN, SYSTEM, VAGUE, X

MODULES = ["fastci.plot"]

MAP = made(lambda: SOM((2, 3), n_epochs=1, topology="hexagonal", random_state=0).fit(X))
RUNS = made(lambda: minimize_many(problems.sphere, Real(-1, 1, 2), GA(6), seeds=range(2), generations=3))
STATES = np.array([[1, -1, 1, 1], [-1, -1, 1, -1]])
TABLE = pd.DataFrame({"a": [1, 1, 2], "b": [0.5, 1.5, 0.5], "value": [3.0, 1.0, 2.0]})


def picture(function, *args, **keywords):
    return use(reading(function), *args, **keywords)


def with_gaps(function, *args, **keywords):
    """NaN is a gap in these pictures, and labels may be anything that prints."""
    return picture(function, *args, **keywords).allowing(nan=True, ignored=("labels",))


USES = [
    with_gaps(plot.loss_curve, X[:3], labels=["a"]),
    with_gaps(plot.convergence, RUNS, optimum=0.0),
    picture(plot.run_times, RUNS, np.array([0.5, 0.1])),
    with_gaps(plot.pareto_front, X[:8].reshape(6, 4), true_front=np.eye(4), names=list("abcd")),
    picture(plot.tour, np.array([2, 0, 1]), X[:3, :2]),
    with_gaps(plot.u_matrix, MAP, labels=np.arange(6).reshape(2, 3)),
    picture(plot.hits, MAP, X[:5]),
    with_gaps(plot.component_planes, MAP, [1], names=list("abc")),
    with_gaps(plot.patterns, STATES, (2, 2)),
    picture(plot.energy, made(lambda: Hopfield.from_patterns(STATES[:1])), STATES, seed=0),
    with_gaps(plot.membership, VAGUE, range=(0.0, 8.0), at=2.0),
    with_gaps(plot.membership, SYSTEM, names=["z"], at=X[0]),
    with_gaps(plot.rule_firing, SYSTEM, X[0]),
    with_gaps(plot.control_surface, SYSTEM, ["a", "b"], "z", fixed={"c": 1.0}, n_points=4),
    picture(plot.network, RAIN, {"wet": "yes"}, posteriors={"rain": np.array([0.25, 0.75])}),
    picture(plot.network, COAT, variables=["coat", "comfort"]),
    with_gaps(plot.heat_map, TABLE, "a", "b"),
]
