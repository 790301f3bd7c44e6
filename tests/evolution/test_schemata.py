"""Schemata and the two-armed bandit."""

import itertools

import numpy as np
import pytest

from fastci.evolution import crossover, mutation, selection
from fastci.evolution.schemata import Schema, bandit_loss

SCHEMA = Schema("**0*11*10*")
IN, OUT = [1, 1, 0, 0, 1, 1, 1, 1, 0, 0], [1] * 10


def test_the_books_schema():
    assert (SCHEMA.matches(IN), SCHEMA.matches(OUT), SCHEMA.order, SCHEMA.defining_length) == (
        True,
        False,
        5,
        6,
    )
    assert SCHEMA.matches(list(itertools.product((0, 1), repeat=10))).sum() == SCHEMA.n_strings == 32
    assert (Schema("**").defining_length, Schema("*" * 70 + "1").matches([0] * 70 + [1])) == (0, True)


def test_the_bounds_of_the_theorem():
    population, fitness = [IN] * 20 + [OUT] * 80, [1.5] * 20 + [0.875] * 80
    assert SCHEMA.mean_fitness(population, fitness) == 1.5
    assert np.isnan(SCHEMA.mean_fitness([OUT], [1]))
    rates = {"crossover_rate": 0.6, "mutation_rate": 0.01}
    assert SCHEMA.bound(population, fitness, **rates) == pytest.approx(20.5413850778, abs=1e-9)
    one_bit = SCHEMA.bound(population, fitness, crossover_rate=0.6, mutation_rate=1, mutation="one_bit")
    assert one_bit == pytest.approx(30 * (1 - 0.6 * 6 / 9 * 0.7) * 0.5)


def test_the_bound_is_nearly_met_where_the_others_share_no_fixed_bit():
    population, fitness = np.array([IN] * 20 + [np.subtract(1, IN)] * 80), [1.5] * 20 + [0.875] * 80
    parents = population[selection.Roulette()(fitness, 100_000, maximize=True, seed=0)]
    children = np.vstack(crossover.OnePoint(0.6)(parents[::2], parents[1::2], seed=1))
    matching = 100 * SCHEMA.matches(mutation.BitFlip(0.01)(children, seed=2)).mean()
    bound = SCHEMA.bound(population, fitness, crossover_rate=0.6, mutation_rate=0.01)
    assert matching == pytest.approx(bound, abs=0.5)


@pytest.mark.parametrize("explored", [0, 3, 20])
def test_the_bandits_loss_is_that_of_playing(explored):
    payoffs = np.random.default_rng(0).normal([0.2, 1.0], [1, 2], (40_000, explored, 2)).sum(axis=1)
    wrong = (payoffs[:, 0] > payoffs[:, 1]).mean() if explored else 0.5
    loss = 0.8 * (explored + wrong * (100 - 2 * explored))
    assert bandit_loss(100, explored, [0.2, 1.0], [1, 2]) == pytest.approx(loss, rel=0.02)


@pytest.mark.parametrize(
    ("run", "message"),
    [
        (lambda: Schema("1?0"), "one or more of 0, 1 and"),
        (lambda: SCHEMA.matches([1, 0]), "bits must have the space's 10"),
        (lambda: SCHEMA.mean_fitness([IN], [1, 2]), "a value for each of the 1 rows"),
        (lambda: SCHEMA.bound([IN], [-1], crossover_rate=1, mutation_rate=0), "none below 0"),
        (lambda: bandit_loss(10, 6, [0, 1], [1, 1]), "from 0 to 5"),
        (lambda: bandit_loss(10, 2, [0, 1, 2], [1, 1]), "two numbers each"),
    ],
)
def test_bad_input_is_refused(run, message):
    with pytest.raises(ValueError, match=message):
        run()
