"""Local search's settings."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numba.core import types

from fastci._core.checks import MAX_INT, as_int
from fastci._core.stored import storable
from fastci.evolution._algorithm import Algorithm, Members, Memory, Plan
from fastci.evolution._checks import as_size
from fastci.evolution._kernels import local, moves
from fastci.evolution._kernels.acceptance import CLIMB, CYCLE, KIND, REPEATS, RULE_FIELDS, STEPS
from fastci.evolution._kernels.genes import GENOME, ROWS
from fastci.evolution._kernels.state import MUTATION, Run
from fastci.evolution._operators import Bound, Mutation, bind_mutation, check_operator
from fastci.evolution._spaces import Bits, Integer, Permutation, Real, Space, check_pool, for_space
from fastci.evolution.acceptance import Annealing, _Acceptance

USUAL_STEPS, STEPS_PER_GENE = (50_000, 1_000_000), 3000
MOST_KICKS = 10_000
_ANNEALING = Annealing()
_MOVES = {
    Real: moves.step_reals,
    Integer: moves.step_integers,
    Bits: moves.flip_bits,
    Permutation: moves.reorder,
}


def check_move(move: object) -> None:
    if move is not None:
        try:
            check_operator(move, Mutation)
        except TypeError as error:
            raise TypeError(f"move is a mutation, and {error}") from None


def bind_move(move: Mutation | Callable[..., Any] | None, space: Space) -> Bound:
    if move is None:
        return Bound(for_space(_MOVES, space), MUTATION)
    return bind_mutation(move, space)


def bind_sampler(space: Space) -> Bound:
    """Return `sample(genes, genome, seed)`, which draws members of the space."""
    return Bound(space._sample, (ROWS, GENOME, types.int64))


@storable("evolution.LocalSearch")
@dataclass(frozen=True)
class LocalSearch(Algorithm):
    """Walk from a point to its neighbors: hill climbing, simulated annealing and their relatives.

    A generation is one step of each chain. Without a budget, a run takes 3000 steps a gene, from 50,000 to a
    million, and goes on to the end of a cooling. With a `horizon`, it takes a quarter more than that.

    Parameters
    ----------
    acceptance : from `fastci.evolution.acceptance`
        When to take a worse neighbor.
    move : from `fastci.evolution.mutation`, or a compiled `mutation(x, key)`, optional
        Makes a neighbor; it is tried up to 16 times, until the point has changed. The default changes one
        gene or a few, by steps of any order of magnitude. In a permutation it reverses a section, moves up
        to three genes, or exchanges two.
    population : int
        The number of chains, which are independent.
    n_neighbors : int
        How many a chain scores in a step. The best of them is accepted or not.
    restart_after : int, optional
        Start a chain anew, with its cooling, after so many steps in which it has not beaten its best since
        it last started.
    kicks : int
        If this is 0 it starts from a random point, and else from its best ever after so many moves: iterated
        local search.

    Examples
    --------
    >>> from fastci.evolution import minimize, problems
    >>> minimize(problems.rastrigin, Real(-5.12, 5.12, 10), LocalSearch(), seed=0).fun < 1e-6
    True
    """

    acceptance: _Acceptance = _ANNEALING
    move: Mutation | Callable[..., Any] | None = None
    _: KW_ONLY
    population: int = 1
    n_neighbors: int = 1
    restart_after: int | None = None
    kicks: int = 0

    def __post_init__(self) -> None:
        if not isinstance(self.acceptance, _Acceptance):
            raise TypeError(
                "acceptance must be an instance of a class in fastci.evolution.acceptance, "
                f"got {self.acceptance!r}"
            )
        check_move(self.move)
        for name in ("population", "n_neighbors"):
            object.__setattr__(self, name, as_size(getattr(self, name), name))
        object.__setattr__(self, "kicks", as_int(self.kicks, "kicks", 0, MOST_KICKS))
        if self.restart_after is not None:
            object.__setattr__(self, "restart_after", as_int(self.restart_after, "restart_after", 1))
        elif self.kicks:
            raise ValueError("kicks need restart_after, the number of idle steps after which they come")

    def _plan(self, space: Space, objectives: int) -> Plan:
        chains, batch = self.population, self.population * self.n_neighbors
        rows = chains + batch + chains * bool(self.kicks)
        check_pool(space, rows + 3 * chains, batch)
        rule = self.acceptance._rule(space.size)
        operators = bind_move(self.move, space), bind_sampler(space)
        reals = np.append(rule, np.zeros(chains * local.FIELDS))
        integers = np.array(
            [chains, self.n_neighbors, self.restart_after or MAX_INT, self.kicks, self.move is not None]
        )
        steps, usual = CYCLE * rule[STEPS], np.clip(STEPS_PER_GENE * space.size, *USUAL_STEPS)
        if rule[KIND] <= CLIMB or steps == math.inf:
            steps = usual
        elif rule[REPEATS]:
            steps *= 2 ** math.ceil(math.log2(usual / steps + 1)) - 1
        generations = min(1 + int(steps), MAX_INT)
        seconds = 1e-8 * self.kicks * batch * space._width / (self.restart_after or 1)
        return Plan(local.step, rows, chains, batch, operators, reals, integers, generations, seconds)

    def _memory(self, run: Run) -> Memory:
        memory: Memory = {"chains": run.reals[RULE_FIELDS:].reshape(self.population, local.FIELDS)}
        if self.kicks:
            homes = slice(-self.population, None)
            memory["best points"] = Members(run.genes[homes])
            memory |= {"best values": run.values[homes], "best violations": run.violations[homes]}
        return memory
