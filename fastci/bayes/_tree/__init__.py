"""Exact inference by a junction tree."""

import functools
import math
from typing import TYPE_CHECKING, Any

from fastci._core.checks import as_bool, is_on_gpu
from fastci._core.cuda.driver import on_gpu
from fastci._core.memory import as_max_bytes
from fastci._core.stored import storable
from fastci.bayes._assignment import Assignment, impossible
from fastci.bayes._evidence import Cases, Codebook, is_lenient
from fastci.bayes._model import Evidence, Likelihoods, Model, Unknown, Variables
from fastci.bayes._names import as_variables
from fastci.bayes._posteriors import Posteriors, Span, spans_of
from fastci.bayes._tree.choice import Chooser, Targets
from fastci.bayes._tree.engine import Engine, Job
from fastci.bayes._tree.likelihoods import NONE, gather

if TYPE_CHECKING:
    from fastci._core.export import RowKernel
    from fastci.bayes._explanation import Explainer


@storable("bayes.JunctionTree")
class JunctionTree:
    """A network made ready for exact queries.

    The network is triangulated and laid out once; a large one may be laid out by the first call that needs
    that. No query changes the answer to another, and any number of threads may share one tree. The method is
    that of chapter 26 of Kruse et al., *Computational Intelligence*.

    Parameters
    ----------
    net : BayesNet or MarkovNet
        On a `MarkovNet`, every log probability is the logarithm of the factors' summed product.
    max_bytes : int, optional
        The most memory for the tree, the smaller trees that it keeps, and the messages of one call. The
        default is half of the machine's.

    Raises
    ------
    fastci.LimitError
        If the tree could need more than `max_bytes`. This is known before it is built.

    Examples
    --------
    >>> from fastci.bayes import BayesNet, JunctionTree
    >>> net = BayesNet(
    ...     states={"rain": ["no", "yes"], "grass": ["dry", "wet"]},
    ...     parents={"grass": ["rain"]},
    ...     tables={"rain": [0.8, 0.2], "grass": [[0.9, 0.1], [0.4, 0.6]]},
    ... )
    >>> tree = JunctionTree(net)
    >>> tree.query({"grass": "wet"})["rain"]
    array([0.4, 0.6])
    >>> tree.query_batch([[-1, 1], [-1, -1]])["rain"]
    array([[0.4, 0.6],
           [0.8, 0.2]])
    """

    __module__ = "fastci.bayes"

    def __init__(self, net: Model, max_bytes: int | None = None) -> None:
        if not isinstance(net, Model):
            raise TypeError(f"net must be a BayesNet or a MarkovNet, got {type(net).__name__}")
        self._net, self._max_bytes, self._limit = net, max_bytes, as_max_bytes(max_bytes)
        self._codebook, self._chooser = net._codebook, Chooser(net, self._limit)
        self._everything = _select(self._codebook, self._chooser, net.variables)
        self._select = functools.lru_cache(64)(functools.partial(_select, self._codebook, self._chooser))

    @functools.cached_property
    def _engine(self) -> Engine:
        return self._chooser.whole

    @property
    def net(self) -> Any:
        """The `BayesNet` or `MarkovNet`."""
        return self._net

    def query(
        self,
        evidence: Evidence = None,
        targets: Variables = None,
        *,
        likelihoods: Likelihoods = None,
        unknown: Unknown = "raise",
    ) -> Posteriors:
        """Return the targets' probabilities given one case.

        Parameters
        ----------
        evidence : mapping of str to state, optional
            The observed variables' state names. None and NaN mean unobserved.
        targets : str or sequence of str, optional
            The variables wanted; by default all. An observed one has probability 1 at its state.
        likelihoods : mapping of str to array_like, optional
            Uncertain evidence: a number for each state, by which the distribution is multiplied.
        unknown : {"raise", "missing"}
            Whether a name that is none of its variable's states is an error, or means unobserved.

        Returns
        -------
        Posteriors
            It maps each target to an array of shape (states,), and has `log_evidence` and `to_frame()`.

        Raises
        ------
        ValueError
            If the evidence is impossible, or a name is unknown.
        """
        wanted, spans = (
            self._everything if targets is None else self._select(as_variables(targets, "targets"))
        )
        codes = self._codebook.encode(evidence, is_lenient(unknown))
        weights = NONE if likelihoods is None else gather(self._codebook.encode_likelihoods(likelihoods))
        if self._chooser.has_slow_cases:
            answers = self._chooser.answer(Cases(codes, self._codebook.in_order), wanted, weights)[:, 0]
        else:
            answers = self._engine.answer_one(codes, self._codebook.in_order, wanted.selection, weights)
        if answers.item(-1) == -math.inf:
            raise impossible(evidence, likelihoods)
        return Posteriors(answers, spans)

    def query_batch(
        self,
        cases: Any,
        targets: Variables = None,
        device: str = "cpu",
        *,
        likelihoods: Likelihoods = None,
        unknown: Unknown = "raise",
    ) -> Posteriors:
        """Return the targets' probabilities given each of many cases.

        Where it saves time, the call builds a smaller tree, without the variables that every case observes
        and those that cannot bear on the targets, and keeps it for later calls.

        Parameters
        ----------
        cases : DataFrame, or array_like of int with shape (rows, variables)
            An array has a column for each of `net.variables`, and holds positions in `net.states`; -1, NaN
            and masked cells are unobserved. A DataFrame holds state names, as `pandas.read_csv` leaves them.
            Its missing cells and absent columns are unobserved; columns for `targets`, and those for no
            variable, are ignored.
        targets : str or sequence of str, optional
            The variables wanted; by default all. With none, only `log_evidence` is computed.
        device : {"cpu", "cuda"}
            With "cuda", `cases` may be an array on the GPU, and the answers then stay there.
        likelihoods : mapping of str to array_like with shape (rows, states) or (states,), optional
            Uncertain evidence, as in `query`: a row for each case, or one for all.
        unknown : {"raise", "missing"}
            Whether a cell that is none of its variable's states is an error, or means unobserved.

        Returns
        -------
        Posteriors
            It maps each target to an array of shape (rows, states). A row whose evidence is impossible is
            NaN, and its `log_evidence` is -inf.
        """
        wanted, spans = (
            self._everything if targets is None else self._select(as_variables(targets, "targets"))
        )
        lenient = is_lenient(unknown)
        hidden = () if targets is None else spans
        if gpu := on_gpu(device):
            from fastci.bayes._tree import cuda

            batch = cuda.encode(self._codebook, cases, hidden, lenient)
        else:
            batch = self._codebook.encode_batch(cases, hidden, lenient)
        weights = gather(self._codebook.encode_likelihoods(likelihoods, len(batch.cells)))
        if not gpu:
            return Posteriors(self._chooser.answer(batch, wanted, weights), spans, batch.labels)
        engine, selection = self._engine, wanted.selection
        if is_on_gpu(cases):
            return cuda.answer(Job(engine, batch, selection, weights), spans, cases)
        return cuda.answer(self._chooser.choose(batch, selection, weights, cuda.SPEED), spans, cases)

    def mpe(
        self,
        evidence: Evidence = None,
        targets: Variables = None,
        *,
        likelihoods: Likelihoods = None,
        unknown: Unknown = "raise",
    ) -> Assignment:
        """Return the most probable explanation: the states of all variables that are most probable together.

        The arguments are those of `query`. All unobserved variables are maximised together, and `targets`
        names those to report; `net.most_probable` sums over the others instead.

        Returns
        -------
        Assignment
            It has `states`, by name, and `log_probability`, of the whole explanation and the evidence.

        Raises
        ------
        ValueError
            If the evidence is impossible, or a name is unknown.
        """
        if self._chooser.has_slow_cases:
            wanted, spans = (
                self._everything if targets is None else self._select(as_variables(targets, "targets"))
            )
            if (best := self._chooser.explain(evidence, likelihoods, unknown)) is not None:
                names = {name: span.states for name, span in spans.items()}
                return Assignment(names, best._codes[wanted.numbers], best.log_probability)
        return self._explainer.mpe(evidence, targets, likelihoods, unknown)

    def mpe_batch(
        self,
        cases: Any,
        targets: Variables = None,
        *,
        likelihoods: Likelihoods = None,
        unknown: Unknown = "raise",
    ) -> Assignment:
        """Return the most probable explanation of each of many cases.

        The arguments are those of `query_batch`. All unobserved variables are maximised together, and
        `targets` names those to report; a DataFrame's columns for them are not evidence.

        Returns
        -------
        Assignment
            It has `states`, by name, and `log_probability`, of the whole explanation and the evidence, with
            a row for each case. An impossible case has no states, and the log probability -inf.
        """
        return self._explainer.mpe_batch(cases, targets, unknown, likelihoods)

    @functools.cached_property
    def _explainer(self) -> "Explainer":
        from fastci.bayes._explanation import Explainer

        return Explainer(self._net, self._engine, self._limit)

    def as_kernel(self, targets: Variables = None, *, log_evidence: bool = False) -> "RowKernel":
        """Return a compiled `f(x, out)` for one case.

        `x` is like a row of an array of cases: a state's position for each of `net.variables`, or -1 or NaN.
        `out` gets the targets' probabilities end to end, which are NaN if the evidence is impossible or a
        cell is no state's position.

        Parameters
        ----------
        targets : str or sequence of str, optional
            The variables wanted; by default all.
        log_evidence : bool
            Whether `out` has one more cell, at its end, for the log evidence.
        """
        from fastci.bayes._tree.export import case_kernel

        names = self._net.variables if targets is None else as_variables(targets, "targets")
        rebuild = functools.partial(self.as_kernel, names, log_evidence=log_evidence)
        wanted, with_log = self._select(names)[0], as_bool(log_evidence, "log_evidence")
        return case_kernel(self._engine, wanted.selection, with_log, rebuild)

    def _stored(self) -> dict[str, Any]:
        return {"net": self._net, "max_bytes": self._max_bytes}

    def __reduce__(self) -> Any:
        """Pickle the network alone, which is far smaller; the tree is built again."""
        return type(self), (self._net, self._max_bytes)

    def __repr__(self) -> str:
        return f"<JunctionTree of {self._net!r}>"


def _select(codebook: Codebook, chooser: Chooser, names: tuple[str, ...]) -> tuple[Targets, dict[str, Span]]:
    numbers = [codebook.number(name, "targets") for name in names]
    spans = spans_of({name: codebook.states[name] for name in names})
    return Targets(chooser, numbers, int(codebook.sizes[numbers].sum()) + 1), spans
