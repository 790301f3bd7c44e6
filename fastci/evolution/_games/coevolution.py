"""A genetic algorithm whose population plays itself."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import as_int, as_seed
from fastci._core.progress import Progress
from fastci._core.reprs import summary_of_fields
from fastci._core.stored import storable
from fastci._core.typing import Array, Floats, Ints, Seed
from fastci.evolution import crossover, mutation, selection
from fastci.evolution._ga import GA
from fastci.evolution._games.matches import Rules, check_states, meet
from fastci.evolution._games.strategy import Strategy, as_memory, history_index, shifts
from fastci.evolution._search import Search
from fastci.evolution._spaces import Bits, Integer


@storable("evolution.games.Coevolution")
@dataclass(frozen=True, eq=False)
class Coevolution:
    """What `evolve` returns.

    Attributes
    ----------
    strategies : tuple of Strategy
        The last generation, the best first.
    population : array of shape (population, genes)
        Their genes, which can start another run as `x0`.
    fitness : array of shape (population,)
        Their mean payoffs in a match.
    mean, cooperation : arrays of shape (generations,)
        Each generation's mean fitness, and the share of its moves that were C.
    seed : int
        Repeats the run.
    """

    strategies: tuple[Strategy, ...] = field(repr=False)
    population: Array
    fitness: Floats
    mean: Floats
    cooperation: Floats
    seed: int

    __repr__ = summary_of_fields


def _as_tables(X: Array, memory: int) -> tuple[Array, Ints, Ints]:
    transitions = np.broadcast_to(shifts(memory), (len(X), 4**memory, 2, 2))
    return X[:, : 4**memory], transitions, history_index(X[:, 4**memory :])


def _as_machines(X: Array) -> tuple[Array, Ints, Ints]:
    states = X.reshape(len(X), -1, 3)
    return states[..., 0], np.repeat(states[..., None, 1:], 2, axis=2), np.zeros(len(X), np.int64)


def evolve(
    algorithm: GA | None = None,
    *,
    memory: int | None = None,
    n_states: int | None = None,
    generations: int = 100,
    n_opponents: int | None = None,
    rounds: int = 200,
    payoffs: ArrayLike | None = None,
    noise: float = 0.0,
    misreading: float = 0.0,
    x0: ArrayLike | None = None,
    seed: Seed = None,
) -> Coevolution:
    """Evolve strategies whose fitness is their mean payoff against their own generation (Axelrod, 1987).

    Parameters
    ----------
    algorithm : GA, optional
        It must renew the whole population, by generational survival with `elite=0`: old scores were earned
        against other opponents. The default has 100 members, the mean-sigma rule, one-point crossover, and
        mutates one gene in 100, or fewer in long tables.
    memory : int, optional
        Evolve tables of so many rounds, 3 by default. The genes are the `table` and then the `history` of
        `Strategy.from_table`, as bits: 70 for 3 rounds.
    n_states : int, optional
        Evolve Moore machines of so many states instead. A state has three integer genes: its move, and the
        next state after the other's C and after its D. The first state is the start.
    generations : int
    n_opponents : int, optional
        How many others each member meets, drawn at random with replacement. By default it meets all, and its
        twin.
    rounds, payoffs, noise, misreading
        As in `play`.
    x0, seed
        As in `minimize`.

    Examples
    --------
    >>> run = evolve(generations=5, seed=0)
    >>> run.population.shape, run.strategies[0]
    ((100, 70), <Strategy of 64 states>)
    """
    rules, seed = Rules(rounds, payoffs, noise, misreading), as_seed(seed)
    if memory is not None and n_states is not None:
        raise ValueError("give memory for tables or n_states for Moore machines, not both")
    if n_opponents is not None:
        n_opponents = as_int(n_opponents, "n_opponents", 1)
    memory = as_memory(3 if memory is None else memory)
    size = 4**memory if n_states is None else as_int(n_states, "n_states", 1)
    if algorithm is None:
        change = (mutation.BitFlip if n_states is None else mutation.Reset)(rate=min(0.01, 1 / size))
        algorithm = GA(100, selection.ExpectedValue("mean_sigma"), crossover.OnePoint(), change, elite=0)
    if not isinstance(algorithm, GA):
        raise TypeError(f"algorithm must be a GA, got {algorithm!r:.100}")
    if algorithm.elite or algorithm.survival != "generational":
        raise ValueError(
            "algorithm must renew the whole population, by elite=0 and survival='generational', "
            "since survivors would keep the scores of the past"
        )
    check_states(size * algorithm.population)
    space = (
        Bits(size + 2 * memory) if n_states is None else Integer(0, np.tile([1, size - 1, size - 1], size))
    )
    search = Search(space, algorithm, maximize=True, x0=x0, seed=seed)
    history = []
    with Progress("evolving", as_int(generations, "generations", 1)) as progress:
        for generation in range(generations):
            X = search.ask()
            moves, transitions, starts = _as_tables(X, memory) if n_states is None else _as_machines(X)
            game = rules.game(moves.ravel(), transitions, starts, np.full(len(X), size))
            # The step keeps the matches' draws apart from those that the algorithm takes from the same seed.
            table, cooperation = meet(game, seed, range(-generation - 1, -generation), n_opponents)
            fitness = table.mean(axis=1)
            search.tell(fitness)
            history.append((fitness.mean(), cooperation.mean()))
            progress.reach(generation + 1)
    order = np.argsort(-fitness, kind="stable")
    strategies = tuple(Strategy(moves[i], transitions[i], starts[i]) for i in order)
    means, shares = np.array(history).T.copy()
    return Coevolution(strategies, X[order], fitness[order], means, shares, seed)
