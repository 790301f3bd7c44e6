from fastci.evolution import GA, Real, Search, crossover, mutation, problems, scaling, selection


def samples() -> dict:
    scalings = (
        scaling.Linear(2, 3),
        scaling.Sigma(),
        scaling.Power(),
        scaling.Boltzmann((2, 1)),
        scaling.Sharing(),
    )
    ranks = selection.Rank(weights=[2, 1], sampling=selection.ExpectedValue("decrement", max_copies=2))
    algorithm = GA(
        4, ranks, crossover.Diagonal(), mutation.Reset(n_genes=1), survival="plus", scaling=scalings
    )
    search = Search(Real(0, 1, 3), algorithm, seed=0)
    search.tell(problems.sphere(search.ask()))
    return {"ga with options": algorithm, "search with scalings": search}
