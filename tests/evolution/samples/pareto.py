from fastci.evolution import MOEAD, MOGA, NSGA2, NSGA3, SPEA2, VEGA, crossover, mutation, selection


def samples() -> dict:
    return {
        "nsga2": NSGA2(20, offspring=5, crossover=crossover.Blend()),
        "nsga3": NSGA3(directions=[[1, 0], [1, 1], [0, 1]]),
        "spea2": SPEA2(10, mutation=mutation.Gaussian()),
        "moead": MOEAD(12, decomposition="pbi", n_neighbors=4),
        "moga": MOGA(30, radius=0.2, alpha=2),
        "vega": VEGA(30, selection=selection.Roulette()),
    }
