"""Handing a model and its task to `fastci.evolution` as a built-in problem."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastci._core.calls import address_of
from fastci._core.checks import as_float, as_floats, for_kernel
from fastci._core.errors import LimitError
from fastci._core.export import pinned
from fastci._core.fingerprints import digest, fingerprint
from fastci._core.machine import VECTOR_BYTES
from fastci._core.memory import check_memory, round_up
from fastci._core.typing import Array, Floats, Ints
from fastci.evolution._kernels.genes import CELLS, FLOATS, INDICES
from fastci.evolution._optimize import minimize, minimize_pareto
from fastci.evolution._problem import Domain, Problem
from fastci.evolution._result import Result
from fastci.evolution._spaces import Space
from fastci.fuzzy._control.plant import Plant
from fastci.fuzzy._kernels.machine import WIDE
from fastci.hybrid._evolve.kernels import trials

FAILURE_COST = 1e6
MAX_STEPS = 100_000_000  # Of one candidate, which Ctrl-C has to wait for.
WIDEST_BOUND = 1e30  # Of a weight or a slope, so that its range and its products are floats.
ERRORS = {"squared_error": trials.SQUARED, "absolute_error": trials.ABSOLUTE, "max_error": trials.GREATEST}


class Routine(NamedTuple):
    """A model as `kernels.trials` describes it, linked for one width."""

    writer: Any
    model: tuple[Any, ...]
    code: Ints
    words: int
    registers: int
    scratch: int
    inputs: int
    outputs: Sequence[int]


class Setting(NamedTuple):
    """Where candidates are tried: on data, or on a plant."""

    width: int
    table: Floats
    loss: int = 0
    plant: Plant | None = None
    failure_cost: float = 0.0


def as_data(task: Any, failure_cost: Any) -> tuple[Any, Any, Any]:
    """Return `X`, `y` and the rows' weights or None, of a task that is no plant."""
    if not (isinstance(task, tuple | list) and len(task) in (2, 3)):
        raise TypeError(
            f"task must be (X, y), (X, y, sample_weight) or a fuzzy.control.Plant, got {type(task).__name__}"
        )
    if failure_cost is not None:
        raise ValueError("failure_cost is for a plant, and the task is data")
    return task[0], task[1], task[2] if len(task) == 3 else None


def on_data(X: Array, targets: Array, weights: Any, loss: int) -> Setting:
    """`X` and `targets` are finite matrices."""
    rows = len(X)
    if len(targets) != rows:
        raise ValueError(f"y must have a row for each of the {rows} rows of X, got {len(targets)}")
    shares = np.ones(rows) if weights is None else as_floats(weights, "sample_weight")
    if shares.shape != (rows,):
        raise ValueError(f"sample_weight must have the shape ({rows},), got {shares.shape}")
    if shares.min() < 0 or not shares.any():
        raise ValueError("sample_weight must have no negative number, and a positive one")
    shares = shares / shares.max()
    columns = [*X.T, *targets.T, shares / shares.sum()]
    check_memory(8 * len(columns) * rows, "the data", "use fewer rows")
    table, padded = np.empty((-(-rows // WIDE), len(columns), WIDE)), np.zeros(round_up(rows, WIDE))
    for j, column in enumerate(columns):
        padded[:rows] = column
        table[:, j] = padded.reshape(-1, WIDE)
    return Setting(WIDE, table, loss)


def on_plant(plant: Plant, loss: Any, failure_cost: Any) -> Setting:
    if loss is not None:
        raise ValueError("loss is for data; a plant's step returns its own cost")
    if (steps := len(plant.starts) * plant.n_steps) > MAX_STEPS:
        raise LimitError(
            f"the plant's episodes take {steps:,} steps a candidate, above the limit of {MAX_STEPS:,}; "
            "use fewer starts or steps"
        )
    cost = FAILURE_COST if failure_cost is None else as_float(failure_cost, "failure_cost", 0)
    return Setting(VECTOR_BYTES // 8, plant.starts[None], plant=plant, failure_cost=cost)


@dataclass(frozen=True, eq=False, repr=False)
class _Named(Problem):
    """A checkpoint knows it by its name."""

    _describe: Callable[[], str] = str

    @property
    def __name__(self) -> str:
        return self._describe()


def search(
    routine: Routine,
    setting: Setting,
    space: Space,
    algorithm: Any,
    *,
    wrap: Callable[[Result], Any],
    identity: tuple[Any, ...],
    objectives: Sequence[int] = (trials.ERROR,),
    penalty: float = 0.0,
    breaks_ties: bool = False,
    callback: Any,
    **keywords: Any,
) -> Any:
    """Run the search, and return its wrapped result. `identity` is all that decides what the genes mean."""
    room = 8 * (routine.words + routine.scratch + routine.registers * setting.width)
    check_memory(4 * room, "a candidate", "evolve a smaller model")
    plant, (block, pointer) = setting.plant, pinned(routine.model)
    handle = (0, 0) if plant is None else plant._handle(routine.inputs, len(routine.outputs))
    trial = trials.Trial(
        writer=address_of(routine.writer, (pointer, CELLS, INDICES, FLOATS, FLOATS)),
        model=block.ctypes.data,
        code=for_kernel(routine.code),
        words=routine.words,
        registers=routine.registers,
        scratch=routine.scratch,
        inputs=routine.inputs,
        outputs=for_kernel(np.array(routine.outputs, np.int64)),
        objectives=for_kernel(np.array(objectives, np.int64)),
        penalty=penalty,
        breaks_ties=breaks_ties,
        table=for_kernel(setting.table),
        loss=setting.loss,
        plant=handle,
        steps=0 if plant is None else plant.n_steps,
        failure_cost=setting.failure_cost,
    )

    def describe() -> str:
        data: Any = plant or setting.table.transpose(1, 0, 2).reshape(trial.table.shape[1], -1)
        if plant is None:  # Less the padding, which depends on the processor.
            data = data[:, data[-1] > 0]
        text = fingerprint((identity, data, setting.loss, setting.failure_cost, tuple(objectives), penalty))
        return f"a model, task and options with the digest {digest(text)}"

    problem = _Named(
        "an evolved model",
        trials.scorer(trials.on_data if plant is None else trials.on_plant, setting.width),
        lambda size: space,
        Domain(lambda given: given is space, space._encode),
        _check=lambda call: tuple(trial),
        _objectives=len(objectives),
        _describe=describe,
    )
    if callable(callback):
        keywords["callback"] = lambda result: callback(wrap(result))
    else:
        keywords["callback"] = callback
    run: Any = minimize if len(objectives) == 1 else minimize_pareto
    return wrap(run(problem, space, algorithm, **keywords))
