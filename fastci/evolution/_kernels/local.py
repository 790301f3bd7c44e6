"""One step of each chain of a local search.

The pool holds the chains' points, then the neighbors of each, and with kicks the best point of each.
`run.reals` holds the rule of acceptance, and then `FIELDS` numbers for each chain.
"""

import numpy as np

from fastci._core.calls import call
from fastci._core.compiler import helper, kernel
from fastci._core.copying import copy
from fastci._core.typing import Word
from fastci.evolution._kernels.acceptance import CHAIN_FIELDS, RULE_FIELDS, accepts, start_chain
from fastci.evolution._kernels.loop import beats
from fastci.evolution._kernels.moves import propose
from fastci.evolution._kernels.rows import best_row, copy_row, row_beats
from fastci.evolution._kernels.state import Run
from fastci.random import bits, key

MOVE, SAMPLE = range(2)
CHAINS, NEIGHBORS, PATIENCE, KICKS, CHECKED = range(5)
# After those of the acceptance: the best since the chain last started, and the steps since then.
BEST, BEST_VIOLATION, IDLE, FIELDS = range(CHAIN_FIELDS, CHAIN_FIELDS + 4)


@helper
def _start_anew(run: Run, home: int, start: int, stream: Word) -> None:
    """Put random points, or kicked copies of the row `home`, in place of a chain's neighbors."""
    rows, width = run.genes[start : start + run.integers[NEIGHBORS]], run.genes.shape[1]
    if run.integers[KICKS] == 0:
        call(run.addresses[SAMPLE], rows, run.genome, np.int64(stream))
        return
    for row in range(len(rows)):
        copy(run.genes, home * width, rows, row * width, width)
    for kick in range(run.integers[KICKS]):
        call(run.addresses[MOVE], rows, run.genome, run.settings[MOVE], bits(stream, kick))


@kernel
def step(run: Run) -> None:
    status, rule, values, violations = run.status, run.reals, run.values, run.violations
    chains, each, patience = run.integers[CHAINS], run.integers[NEIGHBORS], run.integers[PATIENCE]
    homes, first = chains + chains * each, status.generation == 1
    streams = key(status.seed, 0, status.generation, 0)
    luck, stalled = bits(streams, 0), False
    for chain in range(chains):
        memory = run.reals[RULE_FIELDS + chain * FIELDS :]
        fresh, row = (
            first or memory[IDLE] >= patience,
            chain if first else best_row(run, chains + chain * each, each),
        )
        new = values[row], violations[row]
        if fresh:
            start_chain(rule, memory, *new)
        memory[IDLE] += 1
        if fresh or accepts(
            rule, memory, new, (values[chain], violations[chain]), status.sign, bits(luck, chain)
        ):
            copy_row(run, row, chain)
            if fresh or beats(new[0], new[1], memory[BEST], memory[BEST_VIOLATION]):
                memory[BEST], memory[BEST_VIOLATION], memory[IDLE] = new[0], new[1], 0
                if run.integers[KICKS] and (first or not row_beats(run, homes + chain, chain)):
                    copy_row(run, chain, homes + chain)
        stalled |= memory[IDLE] >= patience

    propose(run, run.genes[:chains], each, run.genes[chains:homes], run.integers[CHECKED], bits(streams, 1))
    for chain in range(chains * stalled):
        if run.reals[RULE_FIELDS + chain * FIELDS + IDLE] >= patience:
            _start_anew(run, homes + chain, chains + chain * each, bits(streams, 2 + chain))
    status.population_start, status.population_stop = 0, chains
    status.candidates_start, status.candidates_stop = chains, homes
