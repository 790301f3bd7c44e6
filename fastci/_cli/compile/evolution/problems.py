"""Each built-in problem, alone and in the loop, and the small tools."""

import numpy as np

from fastci.evolution import Mixed, Real, codes, minimize, minimize_pareto, problems, queens


def exercise() -> None:
    for name in problems.__all__:
        if isinstance(problem := getattr(problems, name), problems.Problem):
            space = problem.space(None if problem._size else 8)
            args = (np.ones((8, 8)),) * (problem is problems.tour_length)
            optimize = minimize if problem._objectives == 1 else minimize_pareto
            problem(optimize(problem, space, generations=3, args=args).x, *args)
    minimize(problems.sphere, Mixed(Real(0, 1, 2), codes.ordinal_space(2)), generations=2)
    code = codes.BinaryCode(Real(0, 1, 1), 2)
    code.decode(code.encode([0.5]))
    codes.decode_ordinal(codes.encode_ordinal([1, 0]))
    queens.count(4)
