"""A regression on the diabetes data of Efron, Hastie, Johnstone and Tibshirani (2004), found by evolution."""

from typing import Any

import numpy as np
from sklearn.datasets import load_diabetes

from fastci import plot
from fastci._cli.demo.case import Case
from fastci._core.typing import Floats
from fastci._jit import jit
from fastci.evolution import GA, Real, minimize


@jit
def _squared_error(weights: Floats, X: Floats, y: Floats) -> float:
    total = 0.0
    for i in range(len(y)):
        residual = y[i]
        for j in range(len(weights)):
            residual -= weights[j] * X[i, j]
        total += residual * residual
    return total / len(y)


def genetic_algorithm() -> Case:
    X, y = load_diabetes(return_X_y=True)
    X, y = np.ascontiguousarray(X / X.std(axis=0)), (y - y.mean()) / y.std()
    population, generations = 100, 200
    least = np.mean((y - X @ np.linalg.lstsq(X, y)[0]) ** 2)

    def solve() -> Any:
        space, algorithm = Real(-1, 1, X.shape[1]), GA(population=population)
        return minimize(_squared_error, space, algorithm, generations=generations, args=(X, y), seed=0)

    def judge(result: Any) -> tuple[bool, str]:
        found = np.mean((y - X @ result.x) ** 2)
        right = np.isclose(result.fun, found) and found < 1.02 * least
        return bool(right), f"its error is {found:.4f}, and the least possible is {least:.4f}"

    def draw(result: Any, ax: Any) -> None:
        curves = {"mean of the population": result.history.mean, "best so far": result}
        plot.convergence(curves, optimum=least, ax=ax)
        ax.set(title="a linear model of diabetes", ylabel="squared error above the least possible")

    task = f"evolve the {X.shape[1]} weights of a linear model of {len(X)} diabetes patients"
    return Case(task, population * generations, "evaluations", solve, judge, draw)
