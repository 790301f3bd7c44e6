"""A rule base as users see it, and as the kernels do."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from fastci._core.memory import aligned_zeros, round_up
from fastci._core.progress import Progress
from fastci._core.threads import block_size, run_blocks, run_rows
from fastci._core.typing import Floats, Ints
from fastci.fuzzy._cornered import Trapezoid, Triangle
from fastci.fuzzy._curves import Bell, Gaussian
from fastci.fuzzy._rules import quoted
from fastci.fuzzy._system import System
from fastci.fuzzy._terms import Constant, Linear
from fastci.fuzzy._variable import Variable
from fastci.hybrid._anfis import kernels
from fastci.hybrid._anfis.kernels import BELL, GAUSSIAN, LANES, PANEL, TRAPEZOID, TRIANGLE, Lines, Net
from fastci.hybrid._premises import numbered, texts_of

_MOST_PARTS, _PARTS_CELLS, _FEWEST_SECONDS = 16, 1 << 24, 1e-3


class Model(NamedTuple):
    """`functions` is (outputs, rules, the intercept and any coefficients). The outputs have no terms."""

    inputs: Mapping[str, Variable]
    outputs: Mapping[str, Variable]
    premises: Ints
    weights: Floats
    functions: Floats


class Scale(NamedTuple):
    """Training sees (value - origin) / unit, for the inputs and then the outputs."""

    origin: Floats
    unit: Floats


def _shape(term: Any, origin: float, unit: float, place: str) -> tuple[float, ...]:
    """Return the kind of a term, and its four numbers."""
    if isinstance(term, Gaussian):
        return GAUSSIAN, (term.mean - origin) / unit, math.log(term.sigma / unit), 0, 0
    if isinstance(term, Bell) and term.slope > 0:
        return BELL, (term.center - origin) / unit, math.log(term.width / unit), math.log(term.slope), 0
    if isinstance(term, Triangle | Trapezoid):
        kind = TRIANGLE if isinstance(term, Triangle) else TRAPEZOID
        return kind, *((corner - origin) / unit for corner in term._given_corners())
    raise ValueError(
        f"{place} is {term}; ANFIS tunes Gaussian, Triangle, Trapezoid, and Bell of slope above 0"
    )


def _term(kind: int, shape: list[float], origin: float, unit: float) -> Any:
    a, b, c, d = (number * unit + origin for number in shape)
    if kind == GAUSSIAN:
        return Gaussian(a, math.exp(shape[1]) * unit)
    if kind == BELL:
        return Bell(a, math.exp(shape[1]) * unit, math.exp(shape[2]))
    return Triangle(a, b, d) if kind == TRIANGLE else Trapezoid(a, b, c, d)


def pack(model: Model, scale: Scale | None = None) -> Net:
    """Return the net for rows of inputs, or with a `scale`, for rows of training data."""
    (n_rules, n_inputs), functions = model.premises.shape, np.array(model.functions, order="C")
    origin, unit = scale or Scale(np.zeros(n_inputs), np.ones(n_inputs))
    terms = np.array(
        [
            (column, *_shape(term, origin[column], unit[column], f"the term {label!r} of {name!r}"))
            for column, (name, variable) in enumerate(model.inputs.items())
            for label, term in variable.terms.items()
        ]
    ).reshape(-1, 6)
    defaults = np.array([variable.default for variable in model.outputs.values()])
    limits = [v.range if v.clip else (-math.inf, math.inf) for v in model.inputs.values()]
    if scale:
        limits, used = [(-math.inf, math.inf)] * (len(unit) + 1), functions.shape[2] - 1
        functions[..., 0] += functions[..., 1:] @ origin[:used] - origin[n_inputs:, None]
        functions[..., 1:] *= unit[:used]
        functions /= unit[n_inputs:, None, None]
        defaults = (defaults - origin[n_inputs:]) / unit[n_inputs:]
    lines = Lines(*np.cumsum([1 + len(limits), len(terms) + 1, n_rules, n_rules, n_rules]).tolist())
    columns, kinds = terms[:, :2].T.astype(np.int64, order="C")
    with np.errstate(divide="ignore"):
        log_weights = np.log(model.weights)
    premises = np.ascontiguousarray(numbered(model.premises, model.inputs))
    shapes = terms[:, 2:].copy()
    return Net(kinds, columns, shapes, premises, log_weights, functions, defaults, np.array(limits), lines)


def unpack(net: Net, scale: Scale, start: Model) -> Model:
    """Return `start` with the terms and the functions of a trained net."""
    (origin, unit), n_inputs, used = scale, len(start.inputs), net.functions.shape[2] - 1
    shapes: Iterator[tuple[int, list[float]]] = zip(net.kinds.tolist(), net.shapes.tolist())
    inputs = {
        name: Variable(v.range, {label: _term(*next(shapes), *own) for label in v.terms}, v.clip)
        for (name, v), own in zip(start.inputs.items(), zip(origin.tolist(), unit.tolist()))
    }
    functions = net.functions * unit[n_inputs:, None, None]
    functions[..., 1:] /= unit[:used]
    functions[..., 0] += origin[n_inputs:, None] - functions[..., 1:] @ origin[:used]
    return start._replace(inputs=inputs, functions=functions)


def as_system(model: Model) -> System:
    """Return the system, in which rule i concludes the term "f{i}" of each output."""
    outputs = {}
    for (name, v), rows in zip(model.outputs.items(), model.functions):
        terms = {f"f{i}": Linear(f[1:], f[0]) if f[1:].any() else Constant(f[0]) for i, f in enumerate(rows)}
        outputs[name] = Variable(v.range, terms, default=v.default)
    rules = [
        f"if {premise} then {' and '.join(f'{quoted(name)} is f{i}' for name in outputs)}"
        + f" with {weight!r}" * (weight != 1)
        for i, (premise, weight) in enumerate(
            zip(texts_of(model.premises, model.inputs), model.weights.tolist())
        )
    ]
    return System(model.inputs, outputs, rules, conjunction="product", defuzzifier="weighted_average")


def row_seconds(net: Net) -> float:
    """Return a guess at the time of one row's way through the layers."""
    return 1e-9 * (len(net.premises) + 2 * len(net.kinds)) + 1e-10 * (net.premises.size + net.functions.size)


def evaluate(net: Net, X: Floats) -> Floats:
    """Return the outputs, (rows, outputs)."""
    out = np.empty((len(X), len(net.functions)))
    options: Any = {"multiple": LANES, "scratch": lambda: aligned_zeros(net.lines.end * LANES)}
    run_rows("ANFIS", kernels.predict, len(X), X, net, out, row_seconds=row_seconds(net), **options)
    return out


class Summer:
    """Runs `kernel(start, stop, data, *args, sums, work)`. Its sums' order depends on the sizes alone."""

    def __init__(self, kernel: Callable[..., None], data: Floats, seconds: float, size: int, work: int):
        self._kernel, self._data, self._size, self._work = kernel, data, size, work
        least = round_up(int(_FEWEST_SECONDS / seconds), PANEL)
        self._block = max(block_size(len(data), seconds, PANEL), least)
        parts = min(-(-len(data) // self._block), _MOST_PARTS, max(1, _PARTS_CELLS // size))
        self._sums = [aligned_zeros(size) for _ in range(parts)]
        self._idle: list[Floats] = []

    def __call__(self, *args: Any) -> Floats:
        """Return the sums, which the next call overwrites."""
        rows, wave = len(self._data), self._block * len(self._sums)
        with Progress("ANFIS", rows) as progress:
            for first in range(0, rows, wave):
                run_blocks("ANFIS", self._add, min(wave, rows - first), self._block, first, args)
                progress.reach(first)
        for part in self._sums[1:]:
            self._sums[0] += part
        return self._sums[0]

    def _add(self, start: int, stop: int, first: int, args: tuple[Any, ...]) -> None:
        try:
            work = self._idle.pop()
        except IndexError:
            work = aligned_zeros(self._work)
        sums = self._sums[start // self._block]
        if first == 0:
            sums.fill(0)
        self._kernel(first + start, first + stop, self._data, *args, sums, work)
        self._idle.append(work)
