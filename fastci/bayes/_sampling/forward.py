"""Drawing cases from a Bayesian network, parents first."""

from typing import TYPE_CHECKING

import numpy as np

from fastci._core.checks import as_int, as_seed, for_kernel
from fastci._core.errors import LimitError
from fastci._core.memory import aligned_zeros, check_memory, round_up
from fastci._core.threads import run_rows
from fastci._core.typing import Array, Floats, Ints, Seed
from fastci.bayes._evidence import Cases, is_lenient
from fastci.bayes._flat import flatten
from fastci.bayes._model import Evidence, Likelihoods, Model, Unknown
from fastci.bayes._network import BayesNet
from fastci.bayes._sampling import drawing
from fastci.bayes._sampling.findings import Findings, as_findings, parents_first, with_ancestors
from fastci.bayes._sampling.frames import as_frame, types_of

if TYPE_CHECKING:
    import pandas

MAX_TABLE = 2**31 - 1  # Lanes index a table with 32 bits.
DRAW_SECONDS = 6e-10
_LONGEST_TILE, _TILE_CELLS = 512, 2**18


class Sampler:
    """A network under evidence, ready for the kernels of `drawing`.

    It draws the variables in the mask `wanted`, those with evidence, and the ancestors of both.
    """

    def __init__(
        self, net: BayesNet, findings: Findings, wanted: Array, partial: Cases | None = None
    ) -> None:
        self.flat = flat = net._once(flatten)
        if (largest := np.diff(flat.starts).max()) > MAX_TABLE:
            raise LimitError(f"a table has {largest:,} values, above the limit of {MAX_TABLE:,}; split it")
        # What decides a case's weight comes first, so that rejected cases need not be finished.
        order, deciding = net._once(parents_first), with_ancestors(net, findings.weighed)
        others = with_ancestors(net, wanted) & ~deciding
        self.program = drawing.Program(
            np.concatenate([order[deciding[order]], order[others[order]]]),
            int(deciding.sum()) - 1,
            np.zeros(len(flat.values) + drawing.LANES, np.int32),
            np.empty(len(flat.values)),
            findings.weighed.astype(np.int64),
            findings.firsts,
            findings.logs,
            *_lay_out(net, partial),
        )
        self.log_bound = drawing.cut_rows(flat, self.program, np.empty(flat.sizes.max()))
        self.tile = min(_LONGEST_TILE, round_up(1 + _TILE_CELLS // len(order), drawing.LANES))
        self.case_seconds = DRAW_SECONDS * (1 + len(self.program.order))

    def scratch(self) -> tuple[Ints, Floats]:
        """Return room for a tile's codes and log weights."""
        return aligned_zeros(len(self.flat.sizes) * self.tile, np.int32), aligned_zeros(self.tile)


def _lay_out(net: BayesNet, cases: Cases | None) -> tuple[Ints, Ints]:
    if cases is None:
        return np.full(len(net.variables), -1), for_kernel(np.empty((0, 1), np.int32))
    return np.array(cases.columns), for_kernel(np.where(cases.cells >= 0, cases.cells, -1).T, np.int32)


def _plain_sampler(net: BayesNet) -> Sampler:
    return Sampler(net, as_findings(net, None, None, "raise"), np.ones(len(net.variables), bool))


def sample(
    net: Model, n: int, seed: Seed, evidence: Evidence, likelihoods: Likelihoods, unknown: Unknown
) -> "pandas.DataFrame":
    """Return `n` independent cases. See `Model.sample`."""
    n, seed, sizes = as_int(n, "n_samples"), as_seed(seed), net._codebook.sizes
    is_lenient(unknown)  # It is checked even with no evidence.
    is_wide = sizes > drawing.NARROW_STATES
    check_memory(n * (len(sizes) + 3.0 * is_wide.sum()), f"a sample of {n:,} cases", "draw fewer at a time")
    if isinstance(net, BayesNet) and evidence is None and likelihoods is None:
        source = net
    else:
        from fastci.bayes._conditionals import as_bayes_net

        source = as_bayes_net(net, evidence, likelihoods, unknown=unknown)
    sampler = source._once(_plain_sampler)
    places = np.where(is_wide, np.cumsum(is_wide), np.cumsum(~is_wide)) - 1
    narrow, wide = np.empty(((~is_wide).sum(), n), np.int8), np.empty((is_wide.sum(), n), np.int32)
    run_rows(
        "sampling",
        drawing.draw_cases,
        n,
        *(sampler.flat, sampler.program, seed, places, narrow, wide),
        row_seconds=sampler.case_seconds,
        multiple=sampler.tile,
        scratch=sampler.scratch,
    )
    columns = [(wide if each else narrow)[place] for each, place in zip(is_wide, places)]
    return as_frame(net._once(types_of), zip(net.variables, columns), n)
