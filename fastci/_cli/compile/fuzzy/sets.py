"""Operations on sets and the logics under the usual norms, and the aggregates."""

from fastci.fuzzy import Gaussian, Piecewise, Triangle, logic, sets

_T_NORMS = "min", "product", "lukasiewicz"


def exercise() -> None:
    degrees, terms = [0.25, 0.5], (Triangle(0, 1, 2), Gaussian(1, 1))
    for tnorm in _T_NORMS:
        for operands in terms, (degrees, degrees):
            sets.height(sets.intersection(*operands, tnorm=tnorm))
            sets.height(sets.union(*operands, tconorm=logic.dual(tnorm)))
        logic.residuum(degrees, degrees, tnorm)
        logic.biimplication(degrees, degrees, tnorm)
    logic.truth_table("(a -> b) <-> a", "kleene")
    logic.implication(degrees, degrees, "zadeh")
    sets.hedge(degrees, "not very more or less")
    for size in 5, 100:  # Short and long lists of points have a kernel each.
        Piecewise([(x, x % 2) for x in range(size)])(degrees)
    logic.gamma(degrees, 0.5)
    logic.owa(degrees, [0.5, 0.5])
