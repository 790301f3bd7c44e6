"""Particle swarms beside genoxide, evosax and pygmo; swarm motion and the round robin beside NumPy."""

import functools
import statistics

import numpy as np

from benchmarks.evolution import swarms
from benchmarks.peers.row import Peer, Row


def with_genoxide():
    import genoxide as gx

    problem = gx.problems.Rastrigin(swarms.GENES)

    def run(seed=0):
        algorithm = gx.Pso(problem.genome, population_size=swarms.PARTICLES, objective="minimize", seed=seed)
        return algorithm.run(problem, generations=swarms.GENERATIONS - 1).best_fitness  # It counts from 0.

    return run


def with_evosax(float64=True):
    import jax
    import jax.numpy as jnp
    from evosax.algorithms import PSO

    def rastrigin(X):
        return 10 * swarms.GENES + (X * X - 10 * jnp.cos(2 * jnp.pi * X)).sum(axis=1)

    with jax.enable_x64(float64):
        algorithm = PSO(swarms.PARTICLES, jnp.zeros(swarms.GENES))
    pulls = {"cognitive_coeff": 1.49618, "social_coeff": 1.49618}
    params = algorithm.default_params.replace(inertia_coeff=0.7298, **pulls)

    def step(state, key):
        X, state = algorithm.ask(key, state, params)
        X = X.clip(-swarms.BOUND, swarms.BOUND)
        return algorithm.tell(key, X, rastrigin(X), state, params)[0], None

    @jax.jit
    def search(seed):
        keys = jax.random.split(jax.random.key(seed), swarms.GENERATIONS)
        X = swarms.BOUND * jax.random.uniform(keys[0], (swarms.PARTICLES, swarms.GENES), minval=-1)
        return jax.lax.scan(step, algorithm.init(keys[0], X, rastrigin(X), params), keys[1:])[0].best_fitness

    def run(seed=0):
        with jax.enable_x64(float64):
            return float(search(seed))

    return run


def check_pso(prepare, ours, theirs):
    """Over 20 seeds, fastci ends at most 1.3 times as far from the optimum, in the median."""
    our_run, their_run = swarms.prepare_pso(), prepare()
    our_gap = statistics.median(our_run(seed).fun for seed in range(20))
    their_gap = statistics.median(map(their_run, range(20)))
    assert our_gap <= 1.3 * their_gap, (our_gap, their_gap)


def pso_peer(package, prepare, note="", floor=5):
    return Peer(package, prepare, functools.partial(check_pso, prepare), floor, note=note)


def with_pygmo():
    import pygmo as pg

    def run(seed=0):
        start = pg.population(pg.zdt(1, swarms.GENES), swarms.FRONT_PARTICLES, seed=seed)
        return pg.algorithm(pg.nspso(swarms.FRONT_GENERATIONS - 1, seed=seed)).evolve(start).get_f()

    return run


def check_front(ours, theirs):
    from fastci.evolution import pareto

    our_volume, their_volume = (pareto.hypervolume(F, [1.1, 1.1]) for F in (ours.fun, theirs))
    assert our_volume >= 0.995 * their_volume, (our_volume, their_volume)


def motion_with_numpy():
    from scipy.spatial.distance import cdist

    start = swarms.flock()

    def run():
        X = start
        for _ in range(swarms.STEPS):
            weights = cdist(X, X, "sqeuclidean")
            np.exp(np.negative(weights, out=weights), out=weights)
            pushes = weights @ X - weights.sum(axis=1, keepdims=True) * X
            X = X + swarms.ATTRACTION * (X.sum(axis=0) - len(X) * X) - swarms.REPULSION * pushes
        return X

    return run


def round_robin_with_numpy():
    moves, players = swarms.tables().astype(np.uint8).ravel(), swarms.PLAYERS
    pairs = np.array(np.triu_indices(players))

    def run():
        rng, payoffs = np.random.default_rng(0), np.array([3, 0, 5, 1], np.int16)
        seen, totals, tables = np.zeros(pairs.shape, np.uint8), np.zeros(pairs.shape, np.int16), 64 * pairs
        for _ in range(swarms.ROUNDS):
            made = moves.take(tables + seen) ^ (rng.random(pairs.shape, np.float32) < swarms.NOISE)
            outcome = 2 * made + made[::-1]
            seen = (4 * seen + outcome) & 63
            totals += payoffs.take(outcome)
        return np.bincount(pairs.ravel(), (totals / (1 + (pairs[0] == pairs[1]))).ravel()) / players

    return run


def close(**tolerance):
    return functools.partial(np.testing.assert_allclose, **tolerance)


ROWS = (
    Row(
        "pso",
        swarms.prepare_pso,
        (
            pso_peer("genoxide", with_genoxide),
            pso_peer("evosax", with_evosax, "one pair of draws for each particle"),
            pso_peer("evosax", functools.partial(with_evosax, float64=False), "float32", floor=None),
        ),
    ),
    Row("mopso", swarms.prepare_mopso, (Peer("pygmo", with_pygmo, check_front, note="its swarm is NSPSO"),)),
    Row("swarm-motion", swarms.prepare_motion, (Peer("numpy", motion_with_numpy, close(atol=1e-8)),)),
    Row(
        "round-robin", swarms.prepare_round_robin, (Peer("numpy", round_robin_with_numpy, close(rtol=0.05)),)
    ),
)
