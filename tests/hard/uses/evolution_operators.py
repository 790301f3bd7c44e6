"""Each operator on plain arrays and inside a run, and the measures of operators."""

import numpy as np

from fastci import evolution as ev
from fastci.evolution import crossover, diagnostics, mutation, problems, scaling, selection
from tests.hard import fixed, use
from tests.hard.uses.evolution_runs import BOX, POINTS, others_fixed, run

MODULES = [
    f"fastci.evolution.{name}" for name in ("selection", "crossover", "mutation", "scaling", "diagnostics")
]

FITNESS = POINTS[:, 0]
ORDERS = np.array([[0, 1, 2, 3, 4], [3, 1, 4, 0, 2]])
WHOLE, BITS = ev.Integer(0, 4, 5), np.random.default_rng(0).integers(0, 2, (2, 70))
MIXED = ev.Mixed(ev.Real(0, 4, 2), ev.Integer(0, 4, 3))
METHODS = "roulette", "largest_remainder", "dhondt", "mean_sigma"

SELECTIONS = [
    use(selection.Tournament, 2),
    use(selection.Tournament, 2, replace=False),
    use(selection.Tournament, 2, replace=False, winner="roulette"),
    use(selection.Roulette),
    use(selection.SUS),
    *(use(selection.ExpectedValue, method) for method in METHODS),
    use(selection.ExpectedValue, "decrement", max_copies=2),
    use(selection.Rank, 1.5),
    use(selection.Rank, weights=np.array([3.0, 1.0]), sampling=selection.Roulette()),
]
EXCHANGES = [
    *(use(kind) for kind in (crossover.OnePoint, crossover.TwoPoint, crossover.Shuffle, crossover.Uniform)),
    use(crossover.NPoint, n_points=2),
]
BLENDS = [use(kind) for kind in (crossover.Arithmetic, crossover.Blend, crossover.SBX)]
ORDERINGS = [
    *(use(kind) for kind in (crossover.Order, crossover.UniformOrder, crossover.PMX)),
    use(crossover.EdgeRecombination),
    use(crossover.Repaired, use(crossover.NPoint, n_points=2)),
]
STEPS = [use(kind, 0.5) for kind in (mutation.Gaussian, mutation.Polynomial, mutation.Reset)]
STEPS += [use(mutation.Reset, n_genes=2)]
FLIPS = [use(mutation.BitFlip, 0.5), use(mutation.BitFlip, n_genes=3)]
MOVES = [
    use(kind, 1.0)
    for kind in (mutation.Swap, mutation.Inversion, mutation.Shift, mutation.Scramble, mutation.TwoOpt)
]
SCALINGS = [
    use(scaling.Linear, 1.5, 2),
    use(scaling.Sigma),
    use(scaling.Power, 3, variation=0.2),
    use(scaling.Boltzmann, (2.0, 0.5), 3),
    use(scaling.Sharing),
]


def in_a_run(role, operator, space=BOX, f=problems.sphere):
    settings = others_fixed(ev.GA) | dict.fromkeys(["crossover", "mutation", "elite"], fixed(None))
    return run(
        use(ev.GA, fixed(5), **settings | {"selection": fixed(selection.SUS()), role: operator}), space, f
    )


USES = [
    *(each(FITNESS, 5, seed=0) for each in SELECTIONS),
    *(each(BITS, 1 - BITS, ev.Bits(70), seed=0) for each in EXCHANGES),
    *(each(POINTS[:2], POINTS[2:4], seed=0) for each in EXCHANGES[:1] + BLENDS),
    BLENDS[1](ORDERS, ORDERS[::-1], MIXED, seed=0),
    *(each(ORDERS, ORDERS[::-1], seed=0) for each in ORDERINGS),
    use(crossover.Diagonal)(*POINTS[:3], seed=0),
    *(each(POINTS, BOX, seed=0) for each in STEPS),
    *(each(ORDERS, MIXED, seed=0) for each in STEPS),
    *(each(ORDERS, WHOLE, seed=0) for each in (STEPS[0], *STEPS[2:])),
    *(each(BITS, seed=0) for each in FLIPS),
    *(each(ORDERS, seed=0) for each in MOVES),
    use(mutation.PermutationRepair)(ORDERS // 2, seed=0),
    SCALINGS[0](FITNESS, FITNESS[:2]),
    SCALINGS[1](FITNESS),
    SCALINGS[2](FITNESS, 2).exponent(2, 0.3),
    SCALINGS[3](FITNESS, 2),
    SCALINGS[4](FITNESS, POINTS),
    use(scaling.variation, FITNESS).allowing(nan=True),  # At a mean of 0.
    *(in_a_run("selection", each) for each in SELECTIONS),
    *(in_a_run("crossover", each) for each in (*EXCHANGES, *BLENDS, use(crossover.Diagonal))),
    *(in_a_run("crossover", each, ev.Permutation(5), problems.queens) for each in ORDERINGS),
    *(in_a_run("mutation", each) for each in STEPS),
    *(in_a_run("mutation", each, ev.Bits(70), problems.onemax) for each in FLIPS),
    *(in_a_run("mutation", each, ev.Permutation(5), problems.queens) for each in MOVES),
    in_a_run("repair", use(mutation.PermutationRepair), WHOLE, problems.queens),
    *(in_a_run("scaling", each) for each in SCALINGS),
    use(diagnostics.positional_bias, crossover.OnePoint(), 4, n_trials=9, seed=0),
    use(diagnostics.distributional_bias, crossover.Uniform(), 4, n_trials=9, seed=0),
    use(diagnostics.reach_probability, mutation.Swap(), *ORDERS, n_trials=9, seed=0),
    use(diagnostics.reach_probability, mutation.BitFlip(n_genes=2), *BITS),
    use(diagnostics.closeness, np.cumsum, 3),
]
