"""Genetic programming."""

import numpy as np

from fastci.evolution import gp
from tests.hard import fixed, use
from tests.hard.uses.evolution_runs import LIMITS, POINTS, others_fixed

MODULES = ["fastci.evolution.gp"]

TEXT, OTHER = "(+ (* 3 x0) (/ x1 (- x2 2)))", "(* x1 (+ x0 0))"
LANGUAGE = gp.Language(["+", "-", "*", "/"], 3, random_constants=(-1, 1))
TREE, CASES = gp.Tree(TEXT, LANGUAGE), gp.Cases(POINTS, POINTS[:, 0] * 2)
SMALL = gp.GP(6, init_depth=(1, 3), max_size=20)
SHORT = others_fixed(gp.evolve, generations=3, seed=0)


def size(tree, weight=1.0, *_):
    return weight * tree.size


USES = [
    use(gp.Tree, TEXT, LANGUAGE)
    .evaluate(POINTS)
    .subtree(1)
    .replaced(1, "x2")
    .edited()
    .encapsulated(1, "part", constants=True)
    .then()
    .expanded()
    .allowing(nan=True),  # At 0 / 0.
    use(gp.Tree, OTHER).evaluate({"x0": POINTS[0], "x1": 2.0}).to_sympy(),
    use(gp.Forest, [TEXT, OTHER], ["x0", "x1", "x2"])
    .evaluate(POINTS)[np.array([1, 0])]
    .allowing(nan=True, errors=(IndexError,)),
    use(gp.Cases, POINTS, POINTS[:, 0], "mae", weights=POINTS[:, 1], linear_scaling=True)([TREE])
    .fitted(TREE, 3)
    .scaled(TREE)
    .pruned(TREE, 0.1)
    .allowing(nan=True),
    use(gp.Cases, POINTS.round(), POINTS[:, 0].round(), "hits")("(if x0 (not x1) x2)"),
    use(gp.multiplexer, 1),
    use(gp.GP, 4).start(LANGUAGE, seed=0).cross(TREE, OTHER, seed=0).mutate([TREE], seed=0),
    use(
        gp.evolve,
        fixed(CASES),
        use(gp.Language, ["+", ("twice", "(+ a a)")], ["a", "b", "c"], (1.0,), (-1.0, 1.0)),
        fixed(SMALL),
        **SHORT,
    ),
    use(
        gp.evolve,
        fixed(CASES),
        fixed(LANGUAGE),
        use(
            gp.GP,
            5,
            max_size=20,
            leaf_rate=0.3,
            guided=True,
            brood=2,
            fit_rate=0.5,
            edit_rate=0.5,
            encapsulate_every=1,
        ),
        **SHORT,
    ).allowing(nan=True),
    use(gp.evolve, size, LANGUAGE, SMALL, **LIMITS, args=(2.0,), x0=[TREE], checkpoint="run.npz", seed=0),
]
