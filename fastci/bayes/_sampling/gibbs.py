"""Gibbs sampling in several chains, and the diagnosis of whether they have mixed."""

import itertools
import math

import numpy as np

from fastci._core.checks import as_bool, as_int, as_seed
from fastci._core.memory import aligned_zeros, check_memory
from fastci._core.progress import stop_if_abandoned
from fastci._core.threads import run_blocks
from fastci._core.typing import Array, Floats, Ints, Seed
from fastci.bayes._flat import Flat
from fastci.bayes._model import Evidence, Likelihoods, Model, Unknown, Variables
from fastci.bayes._network import BayesNet
from fastci.bayes._sampling.blocks import tie
from fastci.bayes._sampling.chains import Chain, Links, sweep
from fastci.bayes._sampling.estimates import Estimates, trusted
from fastci.bayes._sampling.findings import (
    as_findings,
    as_targets,
    code_type,
    parents_first,
    ranges,
    starts_of,
)
from fastci.bayes._sampling.support import Reduced, possible_case, reduce, tables_of_axes

BATCHES = 8  # The stretches of a chain that are summed apart, for the diagnosis.
MAX_R_HAT = 1.01
MANY_VISITS = 100  # A state that one chain is in so often is not just rare in another.
START_WORK = 2**28  # Entries of tables: some seconds.
SLICE = 2**23  # Likewise: a few hundredths of a second.
_ROUNDING = 1e-12  # A variance below this says nothing.


def gibbs(
    net: Model,
    evidence: Evidence = None,
    targets: Variables = None,
    *,
    likelihoods: Likelihoods = None,
    unknown: Unknown = "raise",
    n_samples: int = 100_000,
    n_chains: int = 8,
    burn_in: int = 1000,
    thin: int = 1,
    seed: Seed = None,
    keep_samples: bool = False,
) -> Estimates:
    """Estimate posteriors by Markov chains, each sweep of which draws every variable given the others.

    Each chain starts from a random possible case. Variables that zeros, or values near zero, tie together
    are drawn as one, up to 64 joint states. The estimates average the conditional probabilities, so they
    are a little better than the frequencies in `samples`. `log_evidence` is NaN.

    Parameters
    ----------
    net : BayesNet or MarkovNet
    evidence, targets, likelihoods, unknown
        As in `JunctionTree.query`.
    n_samples : int
        The cases to count, in all chains together; at least 8 for each.
    n_chains : int
        The number of chains, which run on separate threads. A few can all be stuck in one place, unnoticed.
    burn_in : int
        The sweeps of each chain before any counts.
    thin : int
        The sweeps for each case that counts.
    seed : int or numpy.random.Generator, optional
    keep_samples : bool
        Whether the result holds `samples`, chain after chain. Otherwise memory does not grow with them.

    Returns
    -------
    Estimates

    Raises
    ------
    ValueError
        If the evidence is impossible, or some seconds of search find no case that agrees with it.

    Warns
    -----
    sklearn.exceptions.ConvergenceWarning
        If `r_hat` is above 1.01, or zeros may have kept a chain away from a state.

    Examples
    --------
    >>> from fastci.bayes import MarkovNet, approximate
    >>> net = MarkovNet({"a": [0, 1], "b": [0, 1]}, [(["a", "b"], [[4, 1], [1, 4]])])
    >>> approximate.gibbs(net, {"b": 1}, seed=0)["a"].round(3)
    array([0.2, 0.8])
    """
    asked, chains = as_targets(net, targets), as_int(n_chains, "n_chains", 1, 2**32)
    n, burn_in = as_int(n_samples, "n_samples", BATCHES * chains), as_int(burn_in, "burn_in", high=2**61)
    thin, seed, keep = (
        as_int(thin, "thin", 1, 2**62 // n),
        as_seed(seed),
        as_bool(keep_samples, "keep_samples"),
    )
    findings = as_findings(net, evidence, likelihoods, unknown)
    sampler = _Sampler(net, reduced := reduce(net, findings, asked.mask))

    size = 32.0 * chains * BATCHES * len(reduced.states) + keep * n * (8.0 * len(net.variables) + 8)
    check_memory(size, f"{chains:,} chains" + keep * f" of {n:,} kept cases", "ask for fewer")
    lengths = _split(n, chains)
    counts = np.array([_split(length, BATCHES) for length in lengths.tolist()])
    means = np.empty((chains, BATCHES, len(reduced.states)))
    kept = np.empty((n * keep, len(sampler.blocks.sizes)), np.int32)
    rows = np.split(kept, np.cumsum(lengths)[:-1])

    def run(number: int, _: int) -> None:
        sampler.run(seed, number, burn_in, thin, counts[number], means[number], rows[number])

    run_blocks("Gibbs sampling", run, chains, 1)
    probabilities = np.zeros(len(findings.logs))
    with np.errstate(under="ignore"):
        visits = (means * counts[..., None]).sum(axis=1)
        probabilities[reduced.states] = visits.sum(axis=0) / n
        r_hats, effective_size = _diagnose(means, n)
    converged = trusted(sampler.doubt(net, r_hats, visits))
    samples = (sampler.decode(net, kept, asked.numbers), np.zeros(n)) if keep else (None, None)
    answers, sweeps = np.append(probabilities[asked.states], math.nan), chains * burn_in + n * thin
    return Estimates(answers, asked.spans, sweeps, converged, effective_size, float(r_hats.max()), *samples)


def _split(total: int, parts: int) -> Ints:
    return total // parts + (np.arange(parts) < total % parts)


def _diagnose(means: Floats, n: int) -> tuple[Floats, float]:
    """Return each state's split R-hat, and the least effective size by the variance of the batches' means."""
    halves = means.reshape(-1, BATCHES // 2, means.shape[-1]).mean(axis=1)
    within = np.maximum((halves * (1 - halves)).mean(axis=0), _ROUNDING)
    between, batches = halves.var(axis=0, ddof=1), means.reshape(-1, means.shape[-1])
    # Halves show what is slower than a batch, and batches give the steadier figure.
    error = np.maximum(batches.var(axis=0, ddof=1) / len(batches), between / len(halves))
    r_hats = np.sqrt((1 + between / within) * (1 - len(halves) / n))
    return r_hats, 1 / max(1 / n, float((error / (within + between)).max()))


def _strides(flat: Flat) -> Ints:
    """Return the stride of each entry of `flat.axes` in its table."""
    strides, lengths = np.ones(len(flat.axes), np.int64), np.diff(flat.firsts)
    for back in range(1, lengths.max(initial=0)):
        later = flat.firsts[1:][lengths > back] - back
        strides[later - 1] = strides[later] * flat.sizes[flat.axes[later]]
    return strides


class _Sampler:
    """A reduced network in blocks.

    A variable with no evidence at or below it is drawn from its own table, after its parents, which do not
    look at it. So it cannot hold them back.
    """

    def __init__(self, net: Model, reduced: Reduced) -> None:
        self.reduced, flat, variables = reduced, reduced.flat, np.arange(len(reduced.flat.sizes))
        order = net._once(parents_first) if isinstance(net, BayesNet) else variables
        order = order[np.argsort(~reduced.is_core[order], kind="stable")]
        self.blocks = blocks = tie(reduced, order)
        self.first_states, first_choices = starts_of(flat.sizes), starts_of(blocks.sizes)
        # For each variable and each choice of its block: that choice's number, and the state's.
        lengths = blocks.sizes[blocks.owners]
        self.choices = ranges(first_choices[blocks.owners], lengths)
        self.states = blocks.states + np.repeat(self.first_states[:-1], lengths)

        self.strides, self.tables = _strides(flat), tables_of_axes(flat)
        unread: Array = np.zeros(len(flat.axes), bool)
        if isinstance(net, BayesNet):
            children = reduced.tables[self.tables]
            unread = ~reduced.is_core[children] & (children != flat.axes)
        n_tables = max(1, len(reduced.tables))
        keys, links = np.unique(
            (2 * blocks.owners[flat.axes] + unread) * n_tables + self.tables, return_inverse=True
        )
        firsts = starts_of(np.bincount(keys // n_tables, minlength=2 * len(blocks.sizes)))
        first_shifts, lengths = starts_of(blocks.sizes[keys // n_tables // 2]), lengths[flat.axes]
        steps = blocks.states[ranges(blocks.firsts[flat.axes], lengths)] * np.repeat(self.strides, lengths)
        np.add.at(shifts := np.zeros(first_shifts[-1], np.int64), ranges(first_shifts[links], lengths), steps)
        with np.errstate(divide="ignore"):
            log_values = np.log(flat.values)
        logs: Array = np.bincount(self.choices, reduced.logs[self.states])
        self.links = Links(
            first_choices, logs, firsts, keys % n_tables, first_shifts[firsts[::2]], shifts, log_values
        )

    def _start(self, seed: int, number: int) -> Chain:
        flat, blocks = self.reduced.flat, self.blocks
        if (case := possible_case(self.reduced, seed, number, START_WORK)) is None:
            raise ValueError(
                "the search for a case that agrees with the evidence gave up: it is impossible or too rare; "
                "if you know that it is possible, use loopy"
            )
        # Threads write to these all the time, so they share no cache line.
        choices, places = (
            aligned_zeros(len(blocks.sizes), np.int64),
            aligned_zeros(len(flat.starts), np.int64),
        )
        differences = np.bincount(self.choices, blocks.states != np.repeat(case, np.diff(blocks.firsts)))
        choices[:], places[:] = np.flatnonzero(differences == 0) - self.links.first_choices[:-1], flat.starts
        np.add.at(places, self.tables, case[flat.axes] * self.strides)
        return Chain(choices, places, aligned_zeros(int(blocks.sizes.max())))

    def run(
        self, seed: int, number: int, burn_in: int, thin: int, counts: Ints, out: Floats, kept: Ints
    ) -> None:
        """Run one chain, and write each state's mean in each batch of `counts` cases."""
        chain, moving = self._start(seed, number), np.flatnonzero(self.blocks.sizes > 1)
        length = max(1, SLICE // (len(self.links.shifts) + 8 * len(self.links.log_likelihoods)))
        ends = [0, *(burn_in + thin * np.cumsum(counts)).tolist()]
        for batch, (first, last) in enumerate(itertools.pairwise(ends)):
            sums = aligned_zeros(len(self.links.log_likelihoods))
            for start in range(first, last, length):
                stop = min(start + length, last)
                sweep(self.links, chain, moving, seed, number, start, stop, burn_in, thin, sums, kept)
                stop_if_abandoned()
            sums[self.links.first_choices[:-1][self.blocks.sizes == 1]] = counts[batch]
            with np.errstate(under="ignore"):
                out[batch] = np.bincount(self.states, sums[self.choices], out.shape[1]) / counts[batch]

    def doubt(self, net: Model, r_hats: Floats, visits: Floats) -> str | None:
        """Return why the chains should not be trusted, or None. `visits` is by chain and state."""
        if r_hats.max() > MAX_R_HAT:
            return (
                f"the chains disagree on {self._name(net, int(r_hats.argmax()))}, where R-hat is "
                f"{r_hats.max():.4g}; raise n_samples and burn_in, or if zeros trap the chains, use "
                "another method"
            )
        most = visits.max(axis=0)
        unseen = (visits.min(axis=0) == 0) & ((most == 0) | (most > MANY_VISITS))
        unseen &= np.repeat(self.reduced.is_core, self.reduced.flat.sizes)
        if unseen.any() and not self.blocks.all_tied:
            return (
                f"a chain could never move to {self._name(net, int(unseen.argmax()))}: either that "
                "is very rare, or zeros in the tables trap the chains; compare with another method"
            )
        return None

    def _name(self, net: Model, state: int) -> str:
        variable = int(np.searchsorted(self.first_states, state, "right")) - 1
        name, code = (
            net.variables[variable],
            self.reduced.states[state] - net._codebook.sizes[:variable].sum(),
        )
        return f"{name} = {net.states[name][code]}"

    def decode(self, net: Model, kept: Ints, targets: Ints) -> Ints:
        """Return the targets' codes, a row for each, from the choices of all blocks."""
        sizes, blocks = net._codebook.sizes, self.blocks
        codes = self.reduced.states[self.states] - np.repeat(starts_of(sizes)[:-1], np.diff(blocks.firsts))
        out = np.empty((len(targets), len(kept)), code_type(sizes[targets]))
        for row, variable in zip(out, targets):
            row[:] = codes[blocks.firsts[variable] :][kept[:, blocks.owners[variable]]]
        return out
