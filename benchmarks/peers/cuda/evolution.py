"""Many runs of the genetic algorithm beside JAX's `vmap` over one compiled `scan`."""

import functools

import numpy as np

from benchmarks.evolution.ga import BOUND, GENERATIONS, GENES, STEP, prepare_many
from benchmarks.peers.row import Peer, Row


def with_jax(runs, population, generations):
    """The same operators as fastci's. It returns the least and the mean value of each generation."""
    import jax
    from jax import numpy as jnp
    from jax import random

    def rastrigin(X):
        return 10 * GENES + (X * X - 10 * jnp.cos(2 * np.pi * X)).sum(axis=1)

    def generation(carry, key):
        (X, values), (choosing, crossing, marking, moving) = carry, random.split(key, 4)
        first, second = random.randint(choosing, (2, population), 0, population)
        a, b = jnp.split(X[jnp.where(values[first] <= values[second], first, second)], 2)
        swapped = (random.bits(crossing, (len(a), 1)) >> jnp.arange(GENES, dtype=np.uint32)) & 1 == 1
        X = jnp.concatenate([jnp.where(swapped, b, a), jnp.where(swapped, a, b)])
        steps = random.bernoulli(marking, 1 / GENES, X.shape) * random.normal(moving, X.shape)
        X = jnp.clip(X + 2 * BOUND * STEP * steps, -BOUND, BOUND)
        values = rastrigin(X)
        return (X, values), (values.min(), values.mean())

    def evolve(key):
        keys = random.split(key, generations)
        X = random.uniform(keys[0], (population, GENES), np.float32, -BOUND, BOUND)
        return jax.lax.scan(generation, (X, rastrigin(X)), keys[1:])[1]

    run, keys = jax.jit(jax.vmap(evolve)), random.split(random.key(0), runs)
    return lambda: jax.block_until_ready(run(keys))


def rows(small):
    runs, population, generations = (3, 8, 4) if small else (8192, 128, GENERATIONS)
    sizes = {"runs": runs, "population": population, "generations": generations}

    def check(ours, theirs):
        least, means = map(np.asarray, theirs)
        for found, expected in ((ours.fun, least.min(axis=1)), (ours.history.mean[..., -1], means[:, -1])):
            np.testing.assert_allclose(np.median(found), np.median(expected), rtol=0.25 if small else 0.1)

    prepare = functools.partial(prepare_many, **sizes, device="cuda", dtype=np.float32)
    note = "fastci also keeps each run's best point, and copies the results to the host"
    return [
        Row("ga-many", prepare, (Peer("jax", functools.partial(with_jax, **sizes), check, 2.5, note=note),))
    ]
