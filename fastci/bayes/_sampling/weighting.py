"""Likelihood weighting and rejection: independent cases, counted block by block."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastci._core.checks import as_bool, as_int, as_seed
from fastci._core.memory import check_memory, round_up
from fastci._core.progress import Progress
from fastci._core.threads import run_blocks, usable_threads
from fastci._core.typing import Floats, Ints, Seed
from fastci.bayes._evidence import Cases
from fastci.bayes._model import Evidence, Likelihoods, Unknown, Variables
from fastci.bayes._network import BayesNet
from fastci.bayes._sampling.estimates import Estimates, trusted
from fastci.bayes._sampling.findings import Findings, Targets, as_findings, as_targets, code_type
from fastci.bayes._sampling.forward import Sampler
from fastci.bayes._sampling.probing import log_missed
from fastci.bayes._sampling.tallying import tally

BLOCK_SECONDS = 1e-3
ROUND = 16  # The blocks for each thread between two merges.
FEW_CASES = 30
PROBES, CASES_FOR_PROBE = 1024, 64  # The least number of probes, and the cases that pay for one more.
TRIES_FOR_EACH, LEAST_TRIES = 10_000, 10**6
_REMEDY = "use gibbs, loopy or an exact method"
_MORE = f"raise n_samples, or {_REMEDY}"


def likelihood_weighting(
    net: BayesNet,
    evidence: Evidence = None,
    targets: Variables = None,
    *,
    likelihoods: Likelihoods = None,
    unknown: Unknown = "raise",
    n_samples: int = 100_000,
    seed: Seed = None,
    keep_samples: bool = False,
) -> Estimates:
    """Estimate posteriors from cases that are drawn parents first, and weighted by the evidence.

    Parameters
    ----------
    net : BayesNet
    evidence, targets, likelihoods, unknown
        As in `JunctionTree.query`.
    n_samples : int
        The number of cases.
    seed : int or numpy.random.Generator, optional
    keep_samples : bool
        Whether the result holds `samples` and `log_weights`. Otherwise memory does not grow with `n_samples`.

    Returns
    -------
    Estimates

    Raises
    ------
    ValueError
        If no case has any weight: the evidence is impossible, or too rare.

    Warns
    -----
    sklearn.exceptions.ConvergenceWarning
        If the effective size is below both 30 and a tenth of `n_samples`, or a short search finds that the
        evidence favors cases too rare to have been drawn.

    Examples
    --------
    >>> from fastci.bayes import BayesNet, approximate
    >>> tables = {"rain": [0.8, 0.2], "wet": [[0.9, 0.1], [0.1, 0.9]]}
    >>> net = BayesNet({"rain": [0, 1], "wet": [0, 1]}, {"wet": ["rain"]}, tables)
    >>> approximate.likelihood_weighting(net, {"wet": 1}, seed=0)["rain"].round(1)
    array([0.3, 0.7])
    """
    asked, n = as_targets(net, targets), as_int(n_samples, "n_samples", 1)
    count = _Count(net, as_findings(net, evidence, likelihoods, unknown), asked, n, seed, keep_samples)
    count.run(n, math.nan)
    if count.top == -math.inf:
        raise ValueError(
            f"none of {n:,} cases agrees with the evidence: it is impossible or too rare; {_REMEDY}"
        )
    size = _effective_size(count.sums)
    return count.estimates(0.0, size, trusted(_doubt(count, size)))


def _effective_size(sums: Floats) -> float:
    """Return the least that the cases are worth for any state, and at most Kish's figure for all.

    Kish's figure alone promises too much for a rare state whose few cases are heavy.
    """
    (weights, squares), (total, all_squares) = sums[:-1].T, sums[-1]
    uncertain = (weights > 1e-9 * total) & (weights < (1 - 1e-9) * total)
    odds, squares = weights[uncertain] / (total - weights[uncertain]), squares[uncertain]
    return float(total**2 / (squares / odds + (all_squares - squares) * odds).max(initial=all_squares))


def _doubt(count: "_Count", size: float) -> str | None:
    """Return why weighted cases that are worth `size` should not be trusted, or None."""
    n, sampler = count.n, count.sampler
    if size < min(FEW_CASES, n / 10):
        return f"the {n:,} weighted cases are worth only {size:.1f} independent ones; {_MORE}"
    # This much more weight would move an estimate by up to four standard errors.
    log_harm = count.top + math.log(4 * count.sums[-1, 0] / math.sqrt(size))
    if sampler.log_bound + math.log(10) > log_harm:  # Else ten missed cases could not do it.
        missed = log_missed(sampler, count.seed ^ 1, PROBES + n // CASES_FOR_PROBE, count.top)
        if missed + math.log(n) > log_harm:
            return f"the evidence favors cases too rare to be among the {n:,} drawn; {_MORE}"
    return None


def rejection(
    net: BayesNet,
    evidence: Evidence = None,
    targets: Variables = None,
    *,
    likelihoods: Likelihoods = None,
    unknown: Unknown = "raise",
    n_samples: int = 10_000,
    seed: Seed = None,
    keep_samples: bool = False,
    max_tries: int | None = None,
    partial: Any = None,
) -> Estimates:
    """Estimate posteriors from exact and independent draws, by trying cases until `n_samples` are kept.

    A case is drawn as in `likelihood_weighting`, whose other arguments and result these are, and is kept
    with the chance of its weight over the highest possible one. That keeps at least as many as comparing with
    the evidence would.

    Parameters
    ----------
    n_samples : int
        The number of cases to keep.
    max_tries : int, optional
        The most cases to try. The default is 10,000 times `n_samples`, and at least a million.
    partial : DataFrame or array_like, optional
        Cases, as in `JunctionTree.query_batch`, whose states are set from outside rather than drawn: try `i`
        takes row `i`, starting again after the last. Missing cells are drawn.

    Raises
    ------
    ValueError
        As soon as it is clear that `max_tries` will not do: the evidence is impossible, or too rare.
    """
    asked, n = as_targets(net, targets), as_int(n_samples, "n_samples", 1)
    default = min(max(TRIES_FOR_EACH * n, LEAST_TRIES), 2**62)
    max_tries = default if max_tries is None else as_int(max_tries, "max_tries", n)
    findings = as_findings(net, evidence, likelihoods, unknown)
    if partial is not None:
        try:
            partial = net._codebook.encode_batch(partial, (), unknown == "missing")
        except (TypeError, ValueError) as error:
            raise type(error)(f"partial: {error}") from None
    count = _Count(net, findings, asked, n, seed, keep_samples, partial)
    count.run(max_tries, count.sampler.log_bound)
    if count.kept < n:
        raise ValueError(
            f"{count.kept:,} of {count.tried:,} cases were kept, so max_tries={max_tries:,} will not give "
            f"{n:,}: the evidence is impossible or too rare; raise max_tries, or {_REMEDY}"
        )
    return count.estimates(count.sampler.log_bound, float(n), True)


class _Block(NamedTuple):
    top: float
    kept: int
    tried: int
    sums: Floats
    codes: Ints
    log_weights: Floats


class _Count:
    """The sums over the first `n` cases that count. Blocks are added in order, whichever thread drew them."""

    def __init__(
        self,
        net: BayesNet,
        findings: Findings,
        asked: Targets,
        n: int,
        seed: Seed,
        keep: bool,
        partial: Cases | None = None,
    ) -> None:
        if not isinstance(net, BayesNet):
            raise TypeError("this method draws parents first, so net must be a BayesNet; use gibbs or loopy")
        self.asked, self.n, self.keep = asked, n, as_bool(keep, "keep_samples")
        # Not the stream of `net.sample`: evidence drawn with the same seed would meet its own case again.
        self.seed = ~as_seed(seed)
        self.sampler = Sampler(net, findings, asked.mask, partial)
        if self.sampler.log_bound == -math.inf:
            raise findings.impossible()
        kind, room = code_type(self.sampler.flat.sizes[asked.numbers]), n * self.keep
        size = room * (kind.itemsize * len(asked.numbers) + 8)
        check_memory(size, f"keeping {n:,} cases", "keep fewer, or name fewer targets")
        self.codes, self.log_weights = np.empty((len(asked.numbers), room), kind), np.empty(room)
        self.top, self.kept, self.tried, self.sums = -math.inf, 0, 0, np.zeros((len(asked.states) + 1, 2))

    def run(self, tries: int, bound: float) -> None:
        """Count cases until there are `n`, or `tries` are sure not to give them."""
        length = round_up(1 + int(BLOCK_SECONDS / self.sampler.case_seconds), self.sampler.tile)
        with Progress("sampling", self.n) as progress:
            while self.kept < self.n:
                first, missing = self.tried, self.n - self.kept
                likely = round_up(missing * (first + 1) // (self.kept + 1), length)
                ahead = min(tries - first, likely, length * ROUND * usable_threads())
                blocks: dict[int, _Block] = {}
                arguments = first, bound, missing, blocks
                run_blocks("sampling", self._draw, ahead, length, *arguments, scratch=self.sampler.scratch)
                for start in range(0, ahead, length):
                    if blocks[start].kept >= self.n - self.kept < missing:  # It may have gone too far.
                        arguments = first, bound, self.n - self.kept, blocks
                        self._draw(start, start + blocks[start].tried, *arguments, self.sampler.scratch())
                    self._merge(blocks.pop(start))
                    if self.kept == self.n or self._is_hopeless(tries):
                        return
                progress.reach(self.kept)

    def _is_hopeless(self, tries: int) -> bool:
        """Return whether too few would be kept even at a rate that is six deviations above the one seen."""
        rate = (math.sqrt(self.kept) + 5) ** 2 / self.tried
        return self.kept + rate * (tries - self.tried) < self.n

    def _draw(
        self, start: int, stop: int, first: int, bound: float, most: int, out: dict[int, _Block], scratch: Any
    ) -> None:
        sampler, targets, room = self.sampler, self.asked.numbers, min(stop - start, most) * self.keep
        arrays = np.zeros_like(self.sums), np.empty((len(targets), room), np.int32), np.empty(room)
        model = sampler.flat, sampler.program, self.seed
        top, kept, tried = tally(first + start, first + stop, *model, bound, most, targets, *arrays, scratch)
        codes = arrays[1][:, :kept].astype(self.codes.dtype)
        out[start] = _Block(top, kept, tried, arrays[0], codes, arrays[2][:kept])

    def _merge(self, block: _Block) -> None:
        if block.top > -math.inf:
            top = max(self.top, block.top)
            self.sums, self.top = (
                _scaled(self.sums, self.top - top) + _scaled(block.sums, block.top - top),
                top,
            )
        if self.keep:
            self.codes[:, self.kept : self.kept + block.kept] = block.codes
            self.log_weights[self.kept : self.kept + block.kept] = block.log_weights
        self.kept, self.tried = self.kept + block.kept, self.tried + block.tried

    def estimates(self, log_unit: float, effective_size: float, converged: bool) -> Estimates:
        total = self.sums[-1, 0]
        answers = np.append(self.sums[:-1, 0] / total, log_unit + self.top + math.log(total / self.tried))
        kept = (self.codes, self.log_weights) if self.keep else (None, None)
        return Estimates(answers, self.asked.spans, self.tried, converged, effective_size, math.nan, *kept)


def _scaled(sums: Floats, log_factor: float) -> Floats:
    with np.errstate(under="ignore"):
        return sums * [math.exp(log_factor), math.exp(2 * log_factor)]
