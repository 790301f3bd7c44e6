from fastci.evolution import (
    GA,
    Cellular,
    Exhaustive,
    GradientSearch,
    Islands,
    LocalSearch,
    Memetic,
    RandomSearch,
    acceptance,
    mutation,
    selection,
)


def samples():
    instances = [
        RandomSearch(7),
        Exhaustive(grid=(3, 4)),
        GradientSearch(learning_rate=0.1, momentum=0.5, restarts=2),
        LocalSearch(
            acceptance.HillClimbing(), mutation.Swap(), population=2, n_neighbors=3, restart_after=50, kicks=2
        ),
        Cellular((3, 4), "moore", selection=selection.Tournament(2)),
        Islands([GA(population=8), LocalSearch()], topology=[(0, 1)]),
        Memetic(GA(population=8), steps=3, inheritance="baldwinian"),
        acceptance.HillClimbing(strict=True),
        acceptance.Annealing((1, 0.01), 100, schedule="inverse", scale="range"),
        acceptance.Threshold(0.5),
        acceptance.RecordToRecord((2, 0), schedule="linear"),
        acceptance.GreatDeluge(level=10, rain=0.1),
    ]
    return {f"local-{type(instance).__name__}": instance for instance in instances}
