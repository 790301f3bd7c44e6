"""`NEFCON`: the settings, and the phases of learning."""

import functools
import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from fastci._core import functions
from fastci._core.checks import as_choice, as_float, as_int, as_seed
from fastci._core.compiler import kernel
from fastci._core.errors import LimitError
from fastci._core.export import RowKernel
from fastci._core.memory import check_memory
from fastci._core.progress import paced
from fastci._core.reprs import summary
from fastci._core.stored import storable
from fastci._core.typing import Floats, Ints, Seed
from fastci.fuzzy._blocks import RuleBlock
from fastci.fuzzy._control.plant import Plant, as_row_kernel
from fastci.fuzzy._frozen import as_named
from fastci.fuzzy._rules import quoted
from fastci.fuzzy._system import System
from fastci.fuzzy._variable import Variable
from fastci.hybrid._nefcon import candidates, kernels
from fastci.hybrid._nefcon.kernels import GUESS, NODES, RULES, TRY, TUNE, Memory, Rules, Sets
from fastci.hybrid._nefcon.layout import sets_of, with_corners
from fastci.hybrid._premises import ANY, grid, numbered, table_of, texts_of

MAX_GRID = 1_000_000
_SPARE_ROUNDS, _MOST_STEPS = 4, 10**15
_UNTIMED_STEP = 0.02  # Seconds: a user's plant may be slow, so a phase's first call takes only a few steps.
_INFERENCE: dict[str, Any] = {"conjunction": "min", "implication": "product", "aggregation": "sum"}


@functools.lru_cache(maxsize=256)
def _as_row(error: Callable[[Floats], float]) -> Callable[..., None]:
    @kernel(allocates=True)
    def row(nothing: Any, state: Floats, out: Floats, scratch: Floats) -> None:
        out[0] = error(state)

    return row


def _critic(error: Any, size: int) -> RowKernel:
    """Return the error as a kernel that takes the first entries of a state of this size."""
    if functions.is_compiled(error):
        result = functions.result_type(error, "error(state)", (functions.point_type(np.float64),))
        if not isinstance(result, functions.NUMBERS):
            raise TypeError(f"error must return one number, but returns {result}")
        return RowKernel(_as_row(error), (0,), size, 1, 0, functools.partial(_critic, error, size))
    critic = as_row_kernel(error, "error")
    if critic.n_outputs != 1 or critic.n_inputs > size:
        raise ValueError(f"error must have one output, and at most the state's {size} entries as inputs")
    return critic


@storable("hybrid.NEFCON")
@dataclass(frozen=True, eq=False)
class NEFCON:
    """Learns the rules of a Mamdani controller and tunes its sets, while it controls a plant.

    Parameters
    ----------
    inputs, outputs : mapping of str to Variable
        With `Triangle` and `Trapezoid` terms. The inputs are the first entries of the plant's state, and the
        one output is its action.
    error : System, or function under `fastci.jit` or `numba.njit`
        The extended fuzzy error of a state, from -1 to 1. Its size says how bad the state is, and its sign
        is that of the action that would help. A step is not learnt from where it is NaN.
    rules : sequence of str
        Rules that are known. They stay as they are, and no rule is learnt for a case that they speak of.
    method : {"incremental", "elimination", None}
        Whether to start from no rules and add one for each case that arises, or from all and strike some out.
        None only tunes the sets of the given rules.
    rule_steps, tuning_steps : int
        The plant's steps for learning rules, and then for tuning the sets.
    learning_rate : float
        How far tuning's first step shifts the output's sets at an error of 1, as a share of the range.
    min_use : float
        A learnt rule whose mean strength is no more than this is dropped.

    References
    ----------
    Kruse et al., *Computational Intelligence*, section 21.1.2.

    Examples
    --------
    >>> import fastci
    >>> from fastci.fuzzy import Triangle
    >>> @fastci.jit
    ... def drift(state, action):
    ...     state[0] += 0.05 * state[0] + 0.2 * action[0]
    ...     return state[0] ** 2 if abs(state[0]) < 2 else math.inf
    >>> @fastci.jit
    ... def error(state):
    ...     return -state[0]
    >>> terms = {"low": Triangle(-2, -1, 0), "ok": Triangle(-1, 0, 1), "high": Triangle(0, 1, 2)}
    >>> x = Variable((-1, 1), terms)
    >>> system = NEFCON({"x": x}, {"u": x}, error).learn(Plant(drift, [[-1], [1]], 50), seed=0)
    >>> system.rules
    ('if x is low then u is high', 'if x is ok then u is ok', 'if x is high then u is low')
    """

    inputs: Mapping[str, Variable]
    outputs: Mapping[str, Variable]
    error: Any
    _: KW_ONLY
    rules: Sequence[str] = ()
    method: str | None = "incremental"
    rule_steps: int = 100_000
    tuning_steps: int = 20_000
    learning_rate: float = 0.001
    min_use: float = 1e-5

    def __post_init__(self) -> None:
        if not (functions.is_compiled(self.error) or hasattr(self.error, "as_kernel")):
            raise TypeError(f"error must be a System, or a function under fastci.jit, got {self.error!r}")
        vars(self).update(
            inputs=as_named(self.inputs, "inputs", Variable, "variables"),
            outputs=as_named(self.outputs, "outputs", Variable, "variables"),
            rules=RuleBlock(self.rules).rules,
            rule_steps=as_int(self.rule_steps, "rule_steps", 4, _MOST_STEPS),
            tuning_steps=as_int(self.tuning_steps, "tuning_steps", 0, _MOST_STEPS),
            learning_rate=as_float(self.learning_rate, "learning_rate", 0, 1),
            min_use=as_float(self.min_use, "min_use", 0, 1),
        )
        if not self.inputs or len(self.outputs) != 1 or set(self.inputs) & set(self.outputs):
            raise ValueError("NEFCON needs at least one input, and one output of another name")
        if self.method is not None:
            as_choice(self.method, "method, if not None,", ("incremental", "elimination"))
            ((name, output),) = self.outputs.items()
            if not output.range[0] <= 0 <= output.range[1]:
                raise ValueError(
                    f"rules are learnt by the action's sign, so the range of {name!r} must hold 0"
                )
        elif not self.rules:
            raise ValueError("method=None only tunes sets, so it needs rules")
        self._given(self._sets()[1])

    def __repr__(self) -> str:
        names = {"inputs": list(self.inputs), "outputs": list(self.outputs)}
        return summary(self, **names, method=self.method, known_rules=len(self.rules))

    def learn(self, plant: Plant, *, seed: Seed = None) -> System:
        """Return the controller that is learnt on `plant`, whose starts are drawn at random.

        It joins premises by min, scales the conclusions by their strengths, and takes the centroid of their
        sum. Where no rule fires it gives the output's default, or 0 if that is NaN.
        """
        if not isinstance(plant, Plant):
            raise TypeError(f"plant must be a Plant, got {type(plant).__name__}")
        seed, (sets, labels), size = as_seed(seed), self._sets(), plant.starts.shape[1]
        world = plant._handle(len(self.inputs), 1), plant.starts, plant.n_steps, _critic(self.error, size)
        rules, count = self._first_rules(labels)

        def run(phase: int, first: int, end: int) -> None:
            settings = phase, seed, self.learning_rate, end
            for start, stop in paced("NEFCON", end - first, _UNTIMED_STEP):
                kernels.learn(first + start, first + stop, *settings, *world, sets, rules, memory)

        memory = _new_memory(sets, rules, count, size)
        if self.method is not None:
            run(GUESS, 0, self.rule_steps // 4)
            candidates.narrow(rules, centroids := memory.masses[:, 1], sets.high - sets.low)
            ends = np.linspace(self.rule_steps // 4, self.rule_steps, len(labels) + _SPARE_ROUNDS)
            for first, end in itertools.pairwise(map(round, ends.tolist())):
                run(TRY, first, end)
                candidates.strike(rules)
            rules = candidates.settled(rules, sets, centroids, self.min_use * self.rule_steps)
            if not len(rules.premises):
                raise ValueError(
                    "no rule was learnt: in each state the error was NaN or an input had no term, "
                    "or min_use is too high"
                )
            memory = _new_memory(sets, rules, len(rules.premises), size)
        run(TUNE, 0, self.tuning_steps)
        return self._system(sets, labels, rules)

    def _sets(self) -> tuple[Sets, list[str]]:
        return sets_of(self.inputs, *next(iter(self.outputs.items())))

    def _given(self, labels: list[str]) -> tuple[Ints, list[int], list[float]]:
        """Return the premises, the conclusions and the weights of the known rules."""
        parsed = System(self.inputs, self.outputs, self.rules)._parsed if self.rules else []
        for index, rule in enumerate(parsed):
            if (
                len(rule.conclusions) > 1
                or rule.conclusions[0].set_hedges
                or rule.conclusions[0].strength_hedges
            ):
                raise ValueError(f"rules[{index}] must conclude one term, with no hedge")
        conclusions = [labels.index(rule.conclusions[0].term) for rule in parsed]
        return table_of(parsed, self.inputs), conclusions, [rule.weight for rule in parsed]

    def _first_rules(self, labels: list[str]) -> tuple[Rules, int]:
        """Return the rules' arrays, and how many rules there are."""
        given, conclusions, weights = self._given(labels)
        counts = [len(variable.terms) for variable in self.inputs.values()]
        cells, grows = math.prod(counts), self.method == "incremental"
        if self.method == "elimination" and cells > MAX_GRID:
            raise LimitError(
                f"elimination starts from {cells:,} premises, above the limit of {MAX_GRID:,}; "
                'use fewer terms, or method="incremental"'
            )
        room = 0 if self.method is None else min(cells, self.rule_steps) if grows else cells
        size = room * (48 * len(counts) + 48 * len(labels) + 120)
        check_memory(size, f"room for {room:,} rules", "use fewer terms or rule_steps")
        if self.method == "elimination":
            new = _uncovered(given, counts)
        else:
            new = np.zeros((room, len(counts)), np.int64)
        total = len(given) + len(new)
        rules = Rules(
            np.ascontiguousarray(numbered(np.vstack([given, new]), self.inputs)),
            np.pad(np.array(conclusions, np.int64), (0, len(new))),
            np.concatenate([weights, np.ones(len(new))]),
            len(given),
            grows,
            np.zeros((total, 3)),
            np.tile([0, len(labels)], (total, 1)),
            np.zeros((total, len(labels), 4)),
        )
        return rules, len(given) if grows else total

    def _system(self, sets: Sets, labels: list[str], rules: Rules) -> System:
        ((name, output),), parts = self.outputs.items(), np.split(sets.inputs, sets.firsts[1:-1])
        inputs = {key: with_corners(v, v.terms, part) for (key, v), part in zip(self.inputs.items(), parts)}
        premises = texts_of(rules.premises[rules.given :] - sets.firsts[:-1], inputs)
        learnt = [
            f"if {premise} then {quoted(name)} is {quoted(labels[term])}"
            for premise, term in zip(premises, rules.conclusions[rules.given :])
        ]
        output = with_corners(output, labels, sets.outputs, default=sets.default)
        return System(inputs, {name: output}, [*self.rules, *learnt], **_INFERENCE)


def _uncovered(given: Ints, counts: list[int]) -> Ints:
    """Return the combinations of terms that none of the given premises speaks of."""
    axes = np.flatnonzero(np.array(counts) > 1)  # There may be more inputs than an array can have axes.
    free = np.ones(np.take(counts, axes), bool)
    for row in given[:, axes].tolist():
        free[tuple(slice(None) if term == ANY else term for term in row)] = False
    return grid(counts)[free.ravel()]


def _new_memory(sets: Sets, rules: Rules, count: int, size: int) -> Memory:
    """Return the memory for `count` rules so far, and a plant's state of this size."""
    (room, n_inputs), counters = rules.premises.shape, np.zeros(5, np.int64)
    counters[RULES], counters[NODES] = count, 1
    nodes = np.zeros((1 + room * (n_inputs + 1), 3), np.int64)
    for start, stop in paced("NEFCON", count, 1e-8 * len(sets.inputs)):
        kernels.file_rules(start, stop, rules.premises, nodes, counters)
    return Memory(
        counters=counters,
        state=np.zeros(size),
        seen=np.zeros(n_inputs),
        degrees=np.ones(len(sets.inputs) + 1),
        winners=np.zeros(n_inputs, np.int64),
        nodes=nodes,
        path=np.zeros(n_inputs + 1, np.int64),
        fired=np.zeros(room, np.int64),
        strengths=np.zeros(room),
        masses=np.zeros((len(sets.outputs), 2)),
        action=np.zeros(1),
        error=np.zeros(1),
    )
