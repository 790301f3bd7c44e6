"""The drop-in for SciPy's differential evolution."""

import numpy as np
from scipy.optimize import LinearConstraint, NonlinearConstraint

from fastci.compat.scipy import differential_evolution
from fastci.evolution import problems
from tests.hard import use
from tests.hard.uses.evolution_runs import POINTS, total

MODULES = ["fastci.compat.scipy"]

BOUNDS = np.array([[-1.0, 1.0], [0.0, 2.0], [0.0, 3.0]])
SHORT = {"maxiter": 2, "polish": False, "workers": map}
CONSTRAINTS = [LinearConstraint(np.ones(3), 0, 4), NonlinearConstraint(np.sum, 0, 5)]
# As in SciPy, switches go by their truth, and some faults of shape are RuntimeErrors.
LEAVE = {"errors": (RuntimeError,), "ignored": ("disp", "polish", "vectorized", "integrality")}

USES = [
    use(differential_evolution, problems.sphere, BOUNDS, maxiter=2, popsize=2, x0=POINTS[0], rng=0),
    use(
        differential_evolution, total, BOUNDS, (2.0,), "rand2exp", **SHORT, init=POINTS, updating="deferred",
        constraints=CONSTRAINTS, integrality=np.array([False, True, False]), seed=0,
    ),
]  # fmt: skip
USES = [each.allowing(**LEAVE) for each in USES]
