from fastci.evolution import GA, MOPSO, PSO, games, mutation, swarm


def samples() -> dict:
    pair = games.generous_tit_for_tat, games.win_stay_lose_shift
    return {
        "pso": PSO(20, (0.9, 0.4), topology="ring", v_max=float("inf")),
        "mopso": MOPSO(20, leader="sigma", epsilon=0.01, mutation=mutation.Gaussian()),
        "motion": swarm.move([[0.0, 1.0], [2.0, 3.0]], attraction=0.25, steps=2, record=True),
        "strategy": pair[0],
        "match": games.play(*pair, rounds=5, noise=0.1, seed=0),
        "standings": games.round_robin(pair, rounds=5, seed=0),
        "coevolution": games.evolve(GA(4, elite=0), memory=1, generations=2, seed=0),
    }
