"""What both kinds of propagation share: one case of evidence, and its tables, held as logarithms."""

import math
from typing import Any

import numpy as np

from fastci._core.progress import SLICE_SECONDS, Progress
from fastci._core.typing import Floats, Ints
from fastci.bayes._evidence import is_lenient
from fastci.bayes._flat import flatten
from fastci.bayes._model import Evidence, Likelihoods, Model, Unknown
from fastci.bayes._posteriors import Posteriors, Span, spans_of
from fastci.bayes._propagation.schedule import Schedule
from fastci.bayes._propagation.steps import lay_out, run_steps


class Propagation:
    """One case, propagated through one network."""

    def __init__(self, net: Model, evidence: Evidence, likelihoods: Likelihoods, unknown: Unknown) -> None:
        self._net = net
        self._codes = net._codebook.encode(evidence, is_lenient(unknown))[0]
        self._likelihoods = {
            v: np.array(each) for v, each in net._codebook.encode_likelihoods(likelihoods).items()
        }

    @property
    def marginals(self) -> Posteriors:
        """Each variable's probabilities given the evidence, as from `JunctionTree.query`."""
        return self._marginals

    @property
    def log_evidence(self) -> float:
        """The natural logarithm of the evidence's probability."""
        return float(self._marginals.log_evidence)

    def _propagate(self, schedule: Schedule, fixed: Ints, maximise: bool = False) -> None:
        """`fixed` has the codes of the observations that enter every clique and shrink its table."""
        self._schedule, self._fixed, self._fold = schedule, fixed, np.maximum if maximise else np.add
        steps, sizes = schedule.steps, self._net._codebook.sizes
        self._starts = starts = np.zeros(len(schedule.entries) + 1, np.int64)
        tables = schedule.firsts, schedule.members, sizes, fixed, schedule.full, starts
        largest = lay_out(steps, *tables)
        self._logs, self._scales = np.zeros(starts[-1]), np.zeros(len(starts))
        self._enter()
        work = *tables, self._logs, self._scales, np.zeros(len(sizes), np.int64)
        places, sums = np.empty(largest, np.int64), np.empty(largest)
        length = 1 + int(SLICE_SECONDS / (1e-8 * largest))  # Steps differ too much to go by the clock.
        with Progress("propagating", len(steps)) as progress:
            for start in range(0, len(steps), length):
                progress.reach(start)
                run_steps(steps[start : start + length], *work, places, sums, maximise)
        if (log_total := math.fsum(self._scales[schedule.totals])) == -math.inf:
            raise ValueError("the evidence is impossible, as its probability is 0 in this network")
        with np.errstate(under="ignore"):
            values = np.exp(self._span(schedule.marginals))
            values /= self._fold.reduceat(values, schedule.first_states).repeat(sizes)
        answers = np.append(values, log_total)
        answers.flags.writeable = False
        self._marginals = Posteriors(answers, self._net._once(_spans))
        self._logs.resize(starts[schedule.scratch], refcheck=False)  # No view of it is left.

    def _enter(self) -> None:
        """Write the network's tables and the evidence."""
        schedule, observed = self._schedule, self._codes >= 0
        tables = range(len(schedule.neighbors), schedule.likelihoods.start)
        with np.errstate(divide="ignore"):
            np.log(self._net._once(flatten).values, out=self._span(tables))
            for variable, vector in self._likelihoods.items():
                self._span(schedule.likelihoods[variable : variable + 1])[:] = np.log(vector)
        ruled_out = observed.repeat(self._net._codebook.sizes)
        ruled_out[(schedule.first_states + self._codes)[observed]] = False
        self._span(schedule.likelihoods)[ruled_out] = -np.inf

    def _span(self, tables: range) -> Floats:
        return self._logs[self._starts[tables.start] : self._starts[tables.stop]]

    def _logs_of(self, table: int) -> Floats:
        """Return a new array of a potential's or a message's logarithms, less its scale."""
        scope = list(self._schedule.scopes[table])
        logs = np.full(self._net._codebook.sizes[scope], -np.inf)
        held = logs[*(slice(None) if code < 0 else code for code in self._fixed[scope].tolist()), ...]
        held[...] = self._span(range(table, table + 1)).reshape(held.shape)
        return logs

    def _shares(self, logs: Floats) -> Floats:
        """Return the numbers of these logarithms, divided by their sum or their maximum."""
        values = relative(logs)
        with np.errstate(under="ignore"):
            return values / self._fold.reduce(values, None)

    def _stored(self) -> dict[str, Any]:
        names, cases = self._net.variables, zip(self._net.states.items(), self._codes.tolist())
        return {
            "net": self._net,
            "evidence": {name: states[code] for (name, states), code in cases if code >= 0},
            "likelihoods": {names[each]: vector for each, vector in self._likelihoods.items()},
        }


def relative(logs: Floats) -> Floats:
    """Return the numbers of these logarithms, divided by the largest."""
    with np.errstate(under="ignore"):
        return np.exp(logs - logs.max())


def _spans(net: Model) -> dict[str, Span]:
    return spans_of(net.states)
