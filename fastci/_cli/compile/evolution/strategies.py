"""Evolution: CMA-ES, the classic strategies and their steps."""

import numpy as np

from fastci.evolution import CMAES, ES, Real, covariance, entropy, minimize


def exercise() -> None:
    for algorithm in CMAES(), ES():
        minimize(np.sum, Real(0, 1, 2), algorithm, generations=2, x0=[0.5, 0.5])
    covariance.steps(np.eye(2), 1)
    entropy.integer_steps(1, 1, 1)
