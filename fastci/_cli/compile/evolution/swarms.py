"""Particle swarms with each rule, swarm motion under each law, and games."""

import numpy as np

from fastci.evolution import MOPSO, PSO, Integer, Real, games, minimize, minimize_pareto, problems, swarm

_LEADERS = "crowding", "random", "ranking", "sigma", "hypervolume", "average_rank", "distance_rank"


def exercise() -> None:
    for space in Real(0, 1, 4), Integer(0, 1, 4):
        minimize(problems.sphere, space, PSO(4), generations=2)
        minimize_pareto(np.array, space, MOPSO(4), n_objectives=4, generations=2)
    for points in np.array([[0.0, 1.0], [1.0, 0.0]]), np.eye(3):
        for leader in _LEADERS:
            swarm.leaders(points, points, leader)
    for pruning in "crowding", "clustering":
        swarm.update_archive(None, points, 1, pruning=pruning)
    swarm.average_rank(points)
    swarm.distance_rank(points)
    swarm.confine(points, Real(0, 1, 3))
    for law in "bounded", "unbounded", "linear", "constant":
        swarm.move(points, law=law)
    games.play(games.tit_for_tat, games.coin_toss)
    for opponents in None, 1:
        games.evolve(generations=2, n_opponents=opponents)
