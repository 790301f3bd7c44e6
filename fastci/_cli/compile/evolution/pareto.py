"""Evolution with several objectives: each algorithm, and each measure of a set of points."""

from fastci.evolution import MOEAD, MOGA, NSGA2, NSGA3, SPEA2, VEGA, Real, minimize_pareto, pareto, problems


def exercise() -> None:
    for kind in NSGA2, NSGA3, SPEA2, MOEAD, MOGA, VEGA:
        minimize_pareto(problems.dtlz2, Real(0, 1, 4), kind(8), generations=3)
    for m in 2, 3, 4:
        F = pareto.reference_directions(m, 8)
        pareto.crowding(F, pareto.rank(F))
        pareto.spea2_fitness(F)
        pareto.coverage(F, F)
        pareto.igd(F, F)
        pareto.hypervolume(F, 2)
        pareto.contributions(F, 2)
