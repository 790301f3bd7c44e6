"""Evolution: each built-in operator and problem, on each kind of space that it suits."""

import tempfile
from typing import Any

import numpy as np

from fastci.evolution import (
    GA,
    Bits,
    Integer,
    Permutation,
    Real,
    crossover,
    minimize,
    minimize_many,
    mutation,
    problems,
    selection,
)

_SIZE = 8
_CUTS = [crossover.OnePoint(), crossover.TwoPoint(), crossover.Uniform()]
_OPERATORS: list[tuple[Any, list[Any], list[Any]]] = [
    (
        Real(0, 1, _SIZE),
        [*_CUTS, crossover.Arithmetic(), crossover.Blend(), crossover.SBX()],
        [mutation.Gaussian(), mutation.Polynomial(), mutation.Reset()],
    ),
    (Integer(0, _SIZE - 1, _SIZE), _CUTS, [mutation.Gaussian(), mutation.Reset()]),
    (Bits(_SIZE), _CUTS, [mutation.BitFlip()]),
    (
        Permutation(_SIZE),
        [crossover.Order(), crossover.UniformOrder(), crossover.PMX(), crossover.EdgeRecombination()],
        [mutation.Swap(), mutation.Inversion(), mutation.Shift(), mutation.Scramble()],
    ),
]
_SELECTIONS = [selection.Tournament(3, False), selection.Roulette(), selection.SUS(), selection.Rank()]
_REAL_PROBLEMS = "sphere", "rastrigin", "rosenbrock", "ackley", "griewank", "schwefel"


def exercise() -> None:
    for space, crossovers, mutations in _OPERATORS:
        algorithms = [GA(crossover=each) for each in crossovers] + [GA(mutation=each) for each in mutations]
        for algorithm in algorithms + [GA(selection=each) for each in _SELECTIONS]:
            minimize(np.sum, space, algorithm, generations=2, constraints=np.sum)
    real, whole, bits, order = (space for space, *_ in _OPERATORS)
    tasks: list[tuple[Any, Any, tuple[Any, ...]]] = [
        *((getattr(problems, name), space, ()) for name in _REAL_PROBLEMS for space in (real, whole)),
        (problems.onemax, bits, ()),
        (problems.queens, whole, ()),
        (problems.queens, order, ()),
        (problems.tour_length, order, (np.ones((_SIZE, _SIZE)),)),
    ]
    for problem, space, args in tasks:
        problem(minimize(problem, space, generations=2, args=args).x, *args)
        minimize_many(problem, space, [GA()], seeds=range(2), generations=2, args=args)
    with tempfile.TemporaryDirectory() as folder:
        for generations in 1, 2:
            minimize(problems.sphere, real, generations=generations, checkpoint=f"{folder}/run.npz")
