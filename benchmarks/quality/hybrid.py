"""The errors and costs that the hybrid workloads end with."""

from benchmarks.hybrid import anfis, evolve
from benchmarks.quality.tracking import answer, tracked


@tracked("last loss", "anfis", "anfis-clusters", "anfis-gradient")
def track_anfis_loss(name):
    return answer(name)[-1]


@tracked("mean cost of an episode", "nefcon")
def track_nefcon_cost(name):
    """A fall costs as much as the greatest angle would in each step that is left."""
    from fastci.fuzzy.control import simulate

    plant, learner = anfis.pendulum(rule_steps=100_000, tuning_steps=20_000)
    for seed in range(4):
        run = simulate(learner.learn(plant, seed=seed), plant, record=False)
        yield (run.cost + 0.8**2 * (plant.n_steps - run.lengths)).mean()


@tracked("mean squared error", "evolve-rules")
def track_evolved_system_error(name):
    from fastci.evolution import GA
    from fastci.hybrid import evolve_system

    setting = evolve.CONTROLLER.system(), evolve.surface(), GA(evolve.POPULATION)
    for seed in range(16):
        yield evolve_system(*setting, sets=None, generations=evolve.GENERATIONS, seed=seed).fun


@tracked("mean squared error", "evolve-network")
def track_evolved_network_error(name):
    return (evolve.network(seed=seed)().fun for seed in range(64))
