import numpy as np

from fastci.evolution import SymbolicRegressor, gp


def samples():
    X = np.arange(1.0, 13).reshape(6, 2) ** 0.5
    y = X[:, 0] * X[:, 1] + 1
    language = gp.Language(["+", "pdiv", ("twice", "(+ a a)")], ["x", "odd name"], [1], (-1, 1))
    cases, algorithm = (
        gp.Cases(X, y, "mae", weights=np.arange(6), linear_scaling=True),
        gp.GP(4, init_depth=2),
    )
    return {
        "language": language,
        "tree": gp.Tree('(pdiv (twice x) (+ "odd name" 0.1))', language),
        "forest": gp.Forest(["x", "(twice -2)"], language),
        "cases": cases,
        "gp": algorithm,
        "evolved": gp.evolve(cases, language, algorithm, generations=2, seed=0),
        "symbolic": SymbolicRegressor(population=10, generations=2, random_state=0).fit(X, y),
    }
