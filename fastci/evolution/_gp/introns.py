"""Moving the cuts of crossover off introns: the subtrees that make no difference to a tree's output."""

from fastci._core.compiler import helper, kernel
from fastci._core.typing import Floats, Ints, Word
from fastci.evolution._gp.machine import Machine, Scratch, prepare
from fastci.evolution._gp.nodes import ONE, append
from fastci.evolution._gp.scoring import Table, run_chunk
from fastci.evolution._gp.variation import draw_cut
from fastci.random import bits

ATTEMPTS = 16


@helper
def _differ(a: Floats, b: Floats) -> bool:
    changed = False
    for i in range(len(a)):
        changed |= (a[i] != b[i]) & ((a[i] == a[i]) | (b[i] == b[i]))
    return changed


@kernel
def guide(
    start: int, stop: int, nodes: Ints, starts: Ints, sizes: Ints, rows: Ints, inner_chance: float,
    machine: Machine, table: Table, key: Word, cuts: Ints, own: tuple[Scratch, Ints, Floats],
) -> None:  # fmt: skip
    """Draw each cut until putting 0 or 1 there changes an output on the table's first chunk."""
    scratch, probe, kept = own
    for i in range(start, stop):
        root, end = starts[rows[i]], starts[rows[i] + 1]
        prepare(machine, nodes[root:end], scratch, 0)
        before = kept[: run_chunk(machine, scratch, 0, table, 0, kept)]
        for trial in range(2 * ATTEMPTS):
            cut = cuts[i] = draw_cut(sizes, root, inner_chance, bits(bits(key, i), trial // 2))
            probe[append(nodes, root, cut, probe, 0)] = ONE * (trial % 2)
            prepare(machine, probe[: append(nodes, cut + sizes[cut], end, probe, cut - root + 1)], scratch, 0)
            run_chunk(machine, scratch, 0, table, 0, scratch.outputs)
            if _differ(before, scratch.outputs):
                break
