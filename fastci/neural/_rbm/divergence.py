"""Training steps by contrastive divergence, with fresh or persistent chains."""

from typing import NamedTuple

from fastci import random
from fastci._core.compiler import helper, kernel
from fastci._core.lanes import at, load, put, store
from fastci._core.matmul import matrix, multiply
from fastci._core.subnormals import flush_subnormals, restore_subnormals
from fastci._core.typing import Floats, Ints, Word
from fastci.neural._rbm.layers import LANES, Machine, draw, mirror, probabilities, take_row
from fastci.neural._training.steps import Optimiser, take_step

_ORDER, _CHAINS = range(2)  # The purposes of draws.


class Rule(NamedTuple):
    """With a `plain_rate` other than 0, the optimiser is passed over and the products add to the weights."""

    batch: int
    gibbs_steps: int
    persistent: bool
    samples_visible: bool
    samples_hidden: bool
    plain_rate: float
    seed: int


class Work(NamedTuple):
    """`visible` and `hidden` have the batch's rows, then the chains'. `factors` weighs each in the step.

    `chains` holds the chains' hidden states.
    """

    visible: Floats
    hidden: Floats
    factors: Floats
    chains: Floats


@kernel
def shuffle_rows(seed: int, epoch: int, order: Ints) -> None:
    for i in range(len(order)):
        order[i] = i
    random.shuffle(random.key(seed, epoch, 0, _ORDER), order)


@helper
def _two_phases(machine: Machine, rule: Rule, work: Work, count: int, chains: Floats, key: Word) -> None:
    """Fill in all but the first `count` visible rows."""
    last = count + len(chains)
    seen, visible, hidden = work.hidden[:count], work.visible[count:last], work.hidden[count:last]
    probabilities(machine.up, work.visible[:count], seen)
    if not rule.persistent:
        draw(random.bits(key, 0), seen, chains)
    if rule.samples_hidden:
        draw(random.bits(key, 0), seen, seen)  # The same draws, so the chains start from these states.
    for step in range(rule.gibbs_steps):
        probabilities(machine.down, chains, visible)
        if rule.samples_visible:
            draw(random.bits(key, 2 * step + 1), visible, visible)
        probabilities(machine.up, visible, hidden)
        if rule.persistent or step < rule.gibbs_steps - 1:
            draw(random.bits(key, 2 * step + 2), hidden, chains)
    if rule.samples_hidden:
        draw(random.bits(key, 2 * rule.gibbs_steps), hidden, hidden)


@helper
def _add_statistics(machine: Machine, work: Work, rows: int, totals: Floats) -> None:
    """Add the rows' products and states, times their factors, to an array laid out as the parameters are."""
    n_visible, n_hidden = machine.up.weights.shape
    visible, hidden = matrix(work.visible, 0, n_visible), matrix(work.hidden, 0, n_hidden)
    factors, place = matrix(work.factors, 0, 0), n_visible * n_hidden
    biases = matrix(totals, place, 0)
    multiply(1, n_hidden, rows, factors, 1, hidden, biases, biases)
    biases = matrix(totals, place + n_hidden, 0)
    multiply(1, n_visible, rows, factors, 1, visible, biases, biases)
    for row in range(rows):
        for first in range(row * n_visible, (row + 1) * n_visible, LANES):
            store(work.visible, first, load(work.visible, first, LANES) * at(work.factors, row))
    weights = matrix(totals, 0, n_hidden)
    multiply(
        machine.up.n_from, n_hidden, rows, matrix(work.visible, 0, 1), n_visible, hidden, weights, weights
    )


@kernel(fuse=True)
def train_batches(
    machine: Machine,
    optimiser: Optimiser,
    rule: Rule,
    work: Work,
    X: Floats,
    order: Ints,
    epoch: int,
    step: int,
) -> None:
    """Train on the rows `order` of `X`, whose first batch is the number `step` of its epoch."""
    mode = flush_subnormals()
    for first in range(0, len(order), rule.batch):
        count = min(rule.batch, len(order) - first)
        chains = work.chains[: len(work.chains) if rule.persistent else count]
        for row in range(count):
            take_row(X, at(order, first + row), work.visible, row)
        key = random.key(rule.seed, epoch, step + first // rule.batch, _CHAINS)
        mirror(machine)
        _two_phases(machine, rule, work, count, chains, key)
        factor = rule.plain_rate / count if rule.plain_rate else -1.0
        for row in range(count + len(chains)):
            put(work.factors, row, factor if row < count else -factor * count / len(chains))
        totals = optimiser.parameters if rule.plain_rate else optimiser.gradient
        _add_statistics(machine, work, count + len(chains), totals)
        if not rule.plain_rate:
            take_step(optimiser, count)
    restore_subnormals(mode)
