"""Evolution: each built-in operator and problem, on each kind of space that it suits."""

import tempfile
from typing import Any

import numpy as np

from fastci.evolution import (
    GA,
    Bits,
    Integer,
    Mixed,
    Permutation,
    Real,
    crossover,
    minimize,
    minimize_many,
    mutation,
    problems,
    scaling,
    selection,
)

_SIZE = 8
_CUTS: list[Any] = [
    crossover.OnePoint(),
    crossover.TwoPoint(),
    crossover.NPoint(),
    crossover.Shuffle(),
    crossover.Uniform(),
]
_OF_REALS = (
    [*_CUTS, crossover.Arithmetic(), crossover.Blend(), crossover.SBX()],
    [mutation.Gaussian(), mutation.Polynomial(), mutation.Reset(), mutation.Reset(n_genes=1)],
)
_OPERATORS: list[tuple[Any, list[Any], list[Any]]] = [
    (Real(0, 1, _SIZE), *_OF_REALS),
    (
        Integer(0, _SIZE - 1, _SIZE),
        _CUTS,
        [mutation.Gaussian(), mutation.Reset(), mutation.Reset(n_genes=1), mutation.PermutationRepair()],
    ),
    (Bits(_SIZE), _CUTS, [mutation.BitFlip(), mutation.BitFlip(n_genes=1)]),
    (
        Permutation(_SIZE),
        [
            crossover.Order(),
            crossover.UniformOrder(),
            crossover.PMX(),
            crossover.EdgeRecombination(),
            *map(crossover.Repaired, _CUTS),
        ],
        [mutation.Swap(), mutation.Inversion(), mutation.Shift(), mutation.Scramble(), mutation.TwoOpt()],
    ),
    (Mixed(Real(0, 1, _SIZE), Bits(1)), *_OF_REALS),
]
_SAMPLINGS: list[Any] = [
    selection.Roulette(),
    selection.SUS(),
    *map(selection.ExpectedValue, ("roulette", "dhondt", "decrement", "mean_sigma")),
]
_SELECTIONS = [
    *_SAMPLINGS,
    *(selection.Rank(weights=[1], sampling=each) for each in _SAMPLINGS),
    selection.Rank(),
    selection.Tournament(3, replace=False),
    selection.Tournament(winner="roulette"),
]
_SCALINGS = scaling.Linear(), scaling.Sigma(), scaling.Power(), scaling.Boltzmann(), scaling.Sharing()
_SURVIVALS = (
    "comma",
    "plus",
    "steady_state",
    "local_elitism",
    "crowding",
    "elitist_crowding",
    "paired_crowding",
)
_REAL_PROBLEMS = "sphere", "rastrigin", "rosenbrock", "ackley", "griewank", "schwefel"


def exercise() -> None:
    for space, crossovers, mutations in _OPERATORS:
        algorithms = [GA(crossover=each) for each in crossovers] + [GA(mutation=each) for each in mutations]
        algorithms += [GA(survival=each, scaling=_SCALINGS) for each in _SURVIVALS]
        for algorithm in algorithms + [GA(selection=each) for each in _SELECTIONS]:
            minimize(np.sum, space, algorithm, generations=2, constraints=np.sum)
    scaling.Sharing()([0], [0])
    scaling.Power().exponent(1, 1)
    real, whole, bits, order, _ = (space for space, *_ in _OPERATORS)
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
