"""The host's side: what can run on the GPU, laying out runs there, launching, and reading results."""

import collections
import math
import textwrap
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numba.core.errors import NumbaError

from fastci._core.checks import for_kernel
from fastci._core.cuda import driver
from fastci._core.cuda.kernels import THREADS
from fastci._core.cuda.memory import download, empty, rows_of, upload, upload_all, zeros
from fastci._core.cuda.rows import spare_bytes
from fastci._core.functions import is_compiled
from fastci._core.progress import SLICE_SECONDS, paced
from fastci._core.typing import Array, Floats
from fastci.evolution._cuda import generation, summary
from fastci.evolution._cuda.objectives import Objective, as_objective
from fastci.evolution._cuda.selection import CHOOSERS, LEADER
from fastci.evolution._cuda.variation import CROSSOVERS, DRAWS, MUTATIONS
from fastci.evolution._ga import GA
from fastci.evolution._kernels import state
from fastci.evolution._kernels.genes import Genome
from fastci.evolution._result import History, Outcome, Result, as_result
from fastci.evolution._spaces import Bits, Real
from fastci.evolution._task import Task, refuse_on_gpu

ROLES = "selection", "crossover", "mutation"
LARGEST_IN_BLOCK = 2048  # A larger population is worth the launches that many blocks need.
MOST_BLOCKS = 2**14  # In a launch: many times what a card holds, and yet soon over.
HISTORY_DEPTH = 1024  # The generations between two visits to the host, at most.


class Shape(NamedTuple):
    """What the runs of a launch have in common. Their rates and parameters may differ."""

    recipe: generation.Recipe
    population: int
    elite: int


def _check_task(task: Task) -> Objective:
    driver.backend()
    if type(task.space) not in (Real, Bits):
        raise ValueError(f"with device='cuda', space must be Real or Bits, got {type(task.space).__name__}")
    keywords = {
        "constraints": task.constraints is not None,
        "vectorized=True": task.vectorized,
        "on_error='worst'": task.forgiving,
    }
    refuse_on_gpu(keywords)
    return as_objective(task)


def _plan(task: Task, objective: Objective, algorithm: Any) -> tuple[Shape, list[tuple[float, ...]]]:
    if not isinstance(algorithm, GA):
        raise ValueError(f"with device='cuda', algorithm must be a GA, got {type(algorithm).__name__}")
    refuse_on_gpu(dict.fromkeys(algorithm._options, True))
    for name in ROLES:
        if is_compiled(getattr(algorithm, name)):
            raise ValueError(f"with device='cuda', {name} must be built in, from fastci.evolution.{name}")
    operators, kind = task.plan(algorithm).operators, Bits if isinstance(task.space, Bits) else Real
    tables: list[dict[Any, Any]] = [CHOOSERS, CROSSOVERS[kind], MUTATIONS]
    for name, operator, known in zip(ROLES, operators, tables):
        if operator.kernel not in known:
            refuse_on_gpu({f"{name}={getattr(algorithm, name)!r:.200}": True})
    select, cross, mutate = (operator.kernel for operator in operators)
    pieces = CHOOSERS[select], CROSSOVERS[kind][cross], MUTATIONS[mutate], DRAWS[kind], objective.score
    shape = Shape(generation.Recipe(*pieces), algorithm.population, algorithm.elite)
    return shape, [operator.settings for operator in operators]


def _genome_and_start(task: Task) -> tuple[Genome, Array]:
    """Return the bounds and the given rows in the genes' type. Bounds are rounded inwards if they can be."""
    genome = task.space._genome()
    if isinstance(task.space, Bits):
        return genome, task.start
    low, high = genome.low.view(np.float64), genome.high.view(np.float64)
    with np.errstate(over="ignore", invalid="ignore"):
        near_low, near_high = low.astype(task.dtype), high.astype(task.dtype)
        if not np.isfinite(near_high - near_low).all():
            raise ValueError(
                f"the space's bounds, or the range between them, are too large for dtype={task.dtype}"
            )
    inner_low = np.where(near_low < low, np.nextafter(near_low, near_high), near_low)
    inner_high = np.where(near_high > high, np.nextafter(near_high, inner_low), near_high)
    start = np.clip(task.start.view(np.float64).astype(task.dtype), inner_low, inner_high)
    return genome._replace(low=inner_low, high=inner_high), start


class Layout:
    """How runs of one shape lie on the GPU."""

    def __init__(self, task: Task, objective: Objective, shape: Shape) -> None:
        self.task, self.objective, self.shape = task, objective, shape
        (self.genome, self.start), n, chooser = (
            _genome_and_start(task),
            shape.population,
            shape.recipe.chooser,
        )
        self.threads, passes = min(n, THREADS), 1 + (n - 1).bit_length()
        self.blocks = 1 if n <= LARGEST_IN_BLOCK else min(-(-n // self.threads), MOST_BLOCKS)
        self.merges = passes * (chooser.needs_order or shape.elite > 1)
        self.additions = passes * chooser.needs_wheel
        self.max_generations = task.limits.most_generations(n - shape.elite)
        self.depth, width = min(self.max_generations, HISTORY_DEPTH), task.space._width
        self.scratch: dict[str, tuple[int, Any]] = {
            "genes": (2 * width * n, self.start.dtype),
            "values": (2 * n, task.dtype),
            "best": (width, self.start.dtype),
            "order": (2 * n * bool(self.merges), np.int32),
            "wheel": (2 * n * bool(self.additions), np.float64),
            "points": (objective.point_size * self.blocks * self.threads, objective.point_dtype),
            "block_floats": (summary.FLOATS * self.blocks, task.dtype),
            "block_counts": (summary.COUNTS * self.blocks, np.uint32),
        }
        wanted = self._bytes("genes", "values")
        self.shared_bytes = wanted * (wanted + summary.shared_bytes(task.dtype) <= driver.SHARED_BYTES)

    def _bytes(self, *names: str) -> int:
        return sum(
            length * np.dtype(dtype).itemsize for length, dtype in map(self.scratch.__getitem__, names)
        )

    def most_runs(self) -> int:
        records = 2 * state.STATUS.itemsize  # With room for the leader and the settings.
        each = self._bytes(*self.scratch) + 2 * self.depth * self.task.dtype.itemsize + records
        return max(1, min(MOST_BLOCKS // self.blocks, spare_bytes() // each))

    def allocate(self, statuses: Array, settings: Floats) -> generation.Runs:
        count, dtype = len(statuses), self.task.dtype
        arrays: dict[str, Any] = {
            name: zeros((count, size), kind) for name, (size, kind) in self.scratch.items()
        }
        arrays |= {"history": empty((self.depth, 2, count), dtype), "finished": zeros(1, np.int64)}
        arrays |= {"status": upload(statuses), "leaders": zeros(count, LEADER), "settings": upload(settings)}
        numbers = *self.shape[1:], self.blocks, self.merges, self.additions, dtype.type(self.task.sign)
        return generation.Runs(*numbers, *upload_all((self.genome, self.start)), **arrays)


class Batch:
    """Runs that are on the GPU together, in step until each stops."""

    def __init__(self, layout: Layout, seeds: list[int], settings: Any) -> None:
        self._layout, self._task = layout, layout.task
        self._statuses = self._task.first_statuses(layout.shape.population, seeds)
        self._runs: Any = layout.allocate(self._statuses, np.array(settings, self._task.dtype))
        self._history = np.empty(self._runs.history.shape, self._task.dtype)
        self._generation = self._threads_launched = 0

    def run(self, callback: Callable[[Result], object] | None = None) -> None:
        """Go on until all have stopped. The first launch has one generation, since `f` may be costly."""
        step = self._layout.depth if callback is None else 1
        for _, stop in paced("evolving", self._layout.max_generations, SLICE_SECONDS):
            while self._generation < stop:
                self._advance(min(stop - self._generation, step))
                running = self._statuses["stop"] == state.RUNNING
                if callback is not None and callback(self.result()):
                    self._statuses["stop"][running] = state.CALLBACK
                    return
                if not running.any():
                    return

    def _advance(self, count: int) -> None:
        first, stop = self._generation, self._generation + count
        try:
            self._launch(first, stop)
        except (NumbaError, NotImplementedError, KeyError, RecursionError) as error:  # All the compiler's.
            if not is_compiled(self._task.f):  # Then no code of the user's is at fault.
                raise
            raise TypeError(
                "f cannot be compiled for device='cuda'. Array expressions such as x * x, np.zeros and lists "
                "allocate memory, which a GPU's thread cannot, and most of NumPy is missing there: write "
                "loops over the elements, with math and fastci.random. The compiler said: "
                + textwrap.shorten(f"{type(error).__name__}: {error}", 400)
            ) from error
        if self._runs.finished.copy_to_host()[0] != self._threads_launched:
            raise RuntimeError(
                "f raised an exception on the GPU, which cannot say more; device='cpu' will show it"
            )
        if stop > len(self._history):
            self._history = np.concatenate([self._history, np.empty_like(self._history)])
        download(rows_of(self._runs.history, 0, count), self._history[first:stop])
        download(self._runs.status, self._statuses)
        self._generation = stop

    def _launch(self, first: int, stop: int) -> None:
        layout, runs, count = self._layout, self._runs, len(self._statuses)
        recipe, arguments, grid = (
            layout.shape.recipe,
            layout.objective.arguments,
            (count * runs.blocks, layout.threads),
        )
        if runs.blocks == 1:
            kernel = generation.block_kernel(recipe, layout.shared_bytes > 0)
            kernel.launch(*grid, first, stop, runs, arguments, shared_bytes=layout.shared_bytes)
            self._threads_launched += math.prod(grid)
            return
        for number in range(first, stop):
            for step in range(runs.merges + runs.additions if number else 0):
                generation.preparing_kernel(recipe.chooser).launch(*grid, number, step, runs)
            generation.breeding_kernel(recipe).launch(*grid, number, runs, arguments)
            generation.conclude_generation.launch(count, layout.threads, number, number - first, runs)
            self._threads_launched += math.prod(grid)

    def _decode(self, cells: Array) -> Array:
        return self._task.space._decode(cells) if isinstance(self._task.space, Bits) else cells

    def outcome(self) -> Outcome:
        """Return the runs so far. One that has stopped repeats its last entry of the history."""
        generations, (_, n, elite) = self._statuses["generation"], self._layout.shape
        entries, history = np.arange(generations.max()), self._history[: generations.max()].transpose(1, 2, 0)
        if generations.min() < len(entries):
            entries = np.minimum(entries, generations[:, None] - 1)
            history = np.take_along_axis(history, entries[None], axis=2)
        nfev = min(n, self._task.limits.max_evaluations) + (n - elite) * entries
        x = self._decode(self._runs.best.copy_to_host())
        return Outcome(self._statuses, x, History(np.broadcast_to(nfev, history.shape[1:]), *history))

    def result(self) -> Result:
        """Return the first run so far."""
        (status, *_), (x, *_), history, _ = self.outcome()
        half, n = (status["generation"] - 1) % 2, self._layout.shape.population
        cells = self._runs.genes.copy_to_host()[0].reshape(2, -1, n)[half].T.copy()
        values = self._runs.values.copy_to_host()[0].reshape(2, n)[half]
        history = History(*(for_kernel(entries[0]) for entries in vars(history).values()))
        return as_result(status, x, self._decode(cells), values, history)


def run_one(task: Task, algorithm: Any, seed: int, callback: Any) -> Result:
    objective = _check_task(task)
    shape, settings = _plan(task, objective, algorithm)
    batch = Batch(Layout(task, objective, shape), [seed], [settings])
    batch.run(callback)
    return batch.result()


def run_many(task: Task, algorithms: list[Any], seeds: list[int]) -> list[tuple[Sequence[int], Outcome]]:
    """Run each algorithm with each seed. Return outcomes, with their runs' places in the flat table."""
    objective = _check_task(task)
    shapes, settings = zip(*(_plan(task, objective, algorithm) for algorithm in algorithms))
    groups: dict[Shape, list[int]] = collections.defaultdict(list)
    for i, shape in enumerate(shapes):
        groups[shape].extend(range(i * len(seeds), (i + 1) * len(seeds)))

    def finish(layout: Layout, places: list[int]) -> tuple[Sequence[int], Outcome]:
        rows, columns = np.divmod(places, len(seeds))
        batch = Batch(layout, np.array(seeds)[columns].tolist(), np.array(settings)[rows])
        batch.run()
        return places, batch.outcome()

    finished = []
    for shape, places in groups.items():
        layout = Layout(task, objective, shape)
        most = layout.most_runs()
        finished += [finish(layout, places[start : start + most]) for start in range(0, len(places), most)]
    return finished
