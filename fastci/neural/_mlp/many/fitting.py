"""From estimators to a trainer's arrays, and back."""

import copy
import enum
import itertools
import math
import reprlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fastci._core.checks import as_seed, for_kernel, is_on_gpu
from fastci._core.cuda import foreign
from fastci._core.cuda.memory import upload_all
from fastci._core.cuda.rows import spare_bytes
from fastci._core.estimators import checked_table
from fastci._core.progress import paced
from fastci._core.threads import run_blocks, run_rows
from fastci._core.typing import Array, Floats
from fastci.neural._mlp.epochs import History
from fastci.neural._mlp.estimator import MLP, Diverged, as_importance
from fastci.neural._mlp.many.cuda import BlockTrainer
from fastci.neural._mlp.many.lanes import LaneTrainer
from fastci.neural._mlp.many.nets import DIVERGED, NET, RUNNING, STALLED, Course, draw_start
from fastci.neural._mlp.network import check_size, extent, lay_out, start_bound, views
from fastci.neural._mlp.options.checks import all_options
from fastci.neural._mlp.outputs import OUTPUTS
from fastci.neural._mlp.schedule import plan_of
from fastci.neural._mlp.settings import Settings
from fastci.neural._training.optimisers import first_record
from fastci.neural._training.units import COMMON

_LANE_PARAMETERS = 400  # A larger network fills the vectors by itself, and a pack of them leaves the cache.
_AT_CALLER = 4


class Outcome(enum.Enum):
    CONVERGED, UNFINISHED, DIVERGED = range(3)


class Lesson(NamedTuple):
    """The checked data for one kind of estimator, and the attributes that it learns from them."""

    inputs: Any
    targets: Any
    importance: Any
    n_outputs: int
    output: str
    attributes: dict[str, Any]

    def sizes(self, settings: Settings) -> list[int]:
        return [self.inputs.shape[1], *settings.hidden_layer_sizes, self.n_outputs]


def obstacle(model: MLP, settings: Settings, X: Any) -> str:
    """Return what keeps an estimator from training side by side with others, if anything does."""
    if settings.solver == "lbfgs":
        return "solver='lbfgs'"
    if names := all_options(model):
        return f"{names[0]}={reprlib.repr(getattr(model, names[0]))}"
    if settings.early_stopping or settings.verbose:
        return "early_stopping=True" if settings.early_stopping else "verbose=True"
    if settings.warm_start and hasattr(model, "coefs_"):
        return "warm_start=True and weights to start from"
    return "sparse X" if hasattr(X, "toarray") else ""


def fits_lanes(lesson: Lesson, settings: Settings) -> bool:
    return sum((a + 1) * b for a, b in itertools.pairwise(lesson.sizes(settings))) <= _LANE_PARAMETERS


def lesson_for(model: MLP, X: Any, y: Any, sample_weight: Any, gpu: bool) -> Lesson:
    """Check and encode the data as `model.fit` would. Labels are encoded on the host."""
    _forget(probe := copy.copy(model))
    if gpu:
        y, sample_weight = (
            foreign.adopt(values, name).copy_to_host() if is_on_gpu(values) else values
            for values, name in ((y, "y"), (sample_weight, "sample_weight"))
        )
    if gpu and is_on_gpu(X):
        foreign.check_finite(X := checked_table(probe, X, reset=True, gpu=True), "X")
        _, y = copy.copy(probe)._validated(np.zeros((len(X), 1)), y, fresh=True)
    else:
        X, y = probe._validated(X, y, fresh=True)
        X = for_kernel(X) if isinstance(X, np.ndarray) else X
    targets, n_outputs, output = probe._encode(y, fresh=True, incremental=False, classes=None)
    data = X, for_kernel(targets, X.dtype), as_importance(sample_weight, X.shape[0], X.dtype)
    learnt = {name: value for name, value in vars(probe).items() if name.endswith("_")}
    inputs, targets, importance = upload_all(data) if gpu else data
    return Lesson(inputs, targets, importance, n_outputs, output, learnt)


def fit_alone(models: list[MLP], X: Any, y: Any, sample_weight: Any) -> list[Outcome]:
    """Train each estimator as its own `fit` does, one on each thread."""
    outcomes = [Outcome.DIVERGED] * len(models)
    # Estimators may share a generator, which must not be drawn from in the threads' order.
    randoms = [
        np.random.RandomState(np.random.PCG64(as_seed(model.random_state, "random_state")))
        for model in models
    ]

    def fit(i: int, _: int) -> None:
        try:
            complaint = models[i]._fit_quietly(X, y, sample_weight, randoms[i])
            outcomes[i] = Outcome.UNFINISHED if complaint else Outcome.CONVERGED
        except Diverged:
            _forget(models[i])

    run_blocks("fit_many", fit, len(models), 1)
    return outcomes


def _forget(model: MLP) -> None:
    for name in vars(model).keys() - model.__dataclass_fields__.keys():
        if name.endswith("_"):
            delattr(model, name)


def fit_together(models: list[MLP], settings: list[Settings], lesson: Lesson, gpu: bool) -> list[Outcome]:
    """Train networks of one shape, activation and batch size side by side."""
    first, dtype, trainer = settings[0], lesson.inputs.dtype, BlockTrainer if gpu else LaneTrainer
    sizes, n_samples, activation = lesson.sizes(first), len(lesson.inputs), models[0].activation
    check_size(sizes, dtype, len(models))
    layers, batch = lay_out(sizes, trainer.padded), first.batch(n_samples, _AT_CALLER)
    shuffles = int(first.shuffle and batch < n_samples)  # The order within a batch changes nothing.
    course = Course(layers, COMMON[activation], OUTPUTS[lesson.output], *lesson[:3], batch, shuffles)
    nets = np.array([_record(model, own, dtype) for model, own in zip(models, settings)], NET)
    bounds = np.array([start_bound(*shape, activation == "logistic") for shape in itertools.pairwise(sizes)])
    most = max(1, spare_bytes() // BlockTrainer.bytes_each(layers, dtype)) if gpu else len(nets)
    outcomes = [Outcome.DIVERGED] * len(models)
    for members in _portions(nets, most):
        own, parameters = nets[members], np.zeros((len(members), extent(layers, "biases")), dtype)
        run_rows(
            "fit_many",
            draw_start,
            len(own),
            own,
            layers,
            bounds,
            parameters,
            row_seconds=parameters[0].size * 1e-9,
        )
        own, parameters, curves = _train(trainer(course, own, parameters), own, -(-n_samples // batch))
        arrays, sound = (
            views(parameters, layers),
            np.isfinite(parameters).all(axis=1) & (own["state"] != DIVERGED),
        )
        columns = (own[name].tolist() for name in ("epochs", "stalled", "best", "state"))
        for row, (i, epochs, stalled, best, state) in enumerate(zip(members.tolist(), *columns)):
            _forget(model := models[i])
            if sound[row]:
                vars(model).update(lesson.attributes)
                copies = [array[row].copy() for array in arrays]
                model.coefs_, model.intercepts_ = copies[: len(layers)], copies[len(layers) :]
                model._begin(sizes, lesson.output)
                model._keep(History(epochs * n_samples, stalled, best, curves[row]), None, settings[i])
                outcomes[i] = Outcome.CONVERGED if state == STALLED else Outcome.UNFINISHED
    return outcomes


def _record(model: MLP, settings: Settings, dtype: Any) -> tuple[Any, ...]:
    optimiser = first_record(settings.optimiser(), settings.learning_rate_init, settings.alpha, dtype)
    seed = as_seed(model.random_state, "random_state")
    return *plan_of(settings, optimiser[0]), math.inf, 0, seed, settings.max_iter, 0, 0, RUNNING, *optimiser


def _portions(nets: Array, most: int) -> Iterator[Array]:
    """Yield indices of at most `most` networks that share a rule. Those with like budgets are neighbors."""
    for rule in np.unique(nets["rule"]):
        members = np.flatnonzero(nets["rule"] == rule)
        members = members[np.argsort(nets["max_epochs"][members], kind="stable")]
        yield from np.split(members, range(most, len(members), most))


def _train(trainer: Any, nets: Array, batches: int) -> tuple[Array, Floats, list[list[float]]]:
    """Return the last records, the parameters, and each network's loss at each of its epochs."""
    curves: list[list[float]] = [[] for _ in nets]
    for start, stop in paced("fit_many", int(nets["max_epochs"].max()) * batches, trainer.step_seconds):
        nets, losses = trainer.run(start, stop, stop // batches - start // batches)
        for curve, row, epochs in zip(curves, losses.tolist(), nets["epochs"].tolist()):
            curve += row[: epochs - len(curve)]
        if (nets["state"] != RUNNING).all():
            break
    return nets, trainer.parameters(), curves
