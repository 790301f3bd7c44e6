"""Training on batches: many small steps in one compiled call, or one large step shared among threads."""

from typing import NamedTuple

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import at, put
from fastci._core.memory import aligned_zeros, check_memory, round_up
from fastci._core.subnormals import flush_subnormals, restore_subnormals
from fastci._core.threads import run_blocks, run_rows, usable_threads
from fastci._core.typing import Floats, Ints
from fastci.neural._mlp.network import FEW_ROWS, MANY_ROWS, Network, Samples, Task, row_length, row_seconds
from fastci.neural._mlp.options import passes as with_options
from fastci.neural._mlp.options.layout import Extras
from fastci.neural._mlp.options.losses import judge
from fastci.neural._mlp.options.packing import normalises
from fastci.neural._mlp.outputs import compare
from fastci.neural._mlp.passes import add_gradient, backward, forward, transpose_weights
from fastci.neural._training.rules import count_step
from fastci.neural._training.steps import BLOCK, Optimiser, step_kernel, take_step

CHUNK_ROWS = 256  # A longer batch adds up its gradient over chunks, whose rows stay in the cache.
_SHARED_CHUNK_BYTES = 1 << 23
_LABEL = "backpropagation"


class Workspace(NamedTuple):
    """A row of `work` and a loss for each sample of a chunk, and two arrays laid out like the parameters."""

    work: Floats
    losses: Floats
    gradient: Floats
    transposed: Floats


def workspace(network: Network, batch: int, shared: bool, gradient: Floats) -> Workspace:
    """Return the buffers for `train_batches`, or for `shared_gradient`."""
    length, parameters = row_length(network), network.parameters
    rows = min(batch, max(CHUNK_ROWS, shared * _SHARED_CHUNK_BYTES // (length * parameters.itemsize)))
    if normalises(network):
        check_memory((rows := batch) * length * parameters.itemsize, "batch_norm", "use smaller batches")
    work, losses, transposed = (
        aligned_zeros(shape, parameters.dtype) for shape in ((rows, length), rows, parameters.size)
    )
    return Workspace(work, losses, gradient, transposed)


@helper
def _propagate(
    start: int, stop: int, network: Network, extras: Extras | None, task: Task, picks: Ints, space: Workspace
) -> None:
    """`extras` is the network's; as an argument, it has only one branch compiled."""
    work, stride, last = space.work, space.work.shape[1], network.layers[len(network.layers) - 1]
    if extras is None:
        forward(network, task.samples, picks[start:stop], work, start * stride)
        for i in range(start, stop):
            put(space.losses, i, compare(network.output, work, i * stride, last, task, at(picks, i)))
        backward(network, space.transposed, stop - start, work, start * stride)
    else:
        with_options.forward(network, task.samples, picks[start:stop], work, start * stride, True)
        for i in range(start, stop):
            put(space.losses, i, judge(network, work, i * stride, task, at(picks, i)))
        with_options.backward(
            network, space.transposed, stop - start, work, start * stride, space.gradient, True
        )


@kernel
def train_batches(
    network: Network,
    task: Task,
    optimiser: Optimiser,
    space: Workspace,
    order: Ints,
    batch: int,
    total: float,
) -> float:
    """Take a step for each batch of `order`. Return `total` plus each batch's loss times its length."""
    mode, layers = flush_subnormals(), network.layers
    for start in range(0, len(order), batch):
        stop, loss, importance = min(start + batch, len(order)), 0.0, 0.0
        transpose_weights(network, space.transposed)
        for first in range(start, stop, len(space.losses)):
            picks = order[first : min(first + len(space.losses), stop)]
            _propagate(0, len(picks), network, network.extras, task, picks, space)
            for i in range(len(picks)):
                loss += at(space.losses, i)
                importance += at(task.importance, at(picks, i))
            for depth in range(len(layers)):
                layer = layers[depth]
                add_gradient(0, layer.fan_in, layer, task.samples, picks, space.work, space.gradient)
        if importance != 0:
            with_options.drop_absent_links(network.extras, space.gradient)
            total += (loss + take_step(optimiser, importance)) / importance * (stop - start)
        else:  # Weights of both signs can cancel, where their gradients do not.
            for place in range(len(space.gradient)):
                put(space.gradient, place, 0)
    restore_subnormals(mode)
    return total


@kernel
def _propagate_block(
    start: int, stop: int, network: Network, task: Task, picks: Ints, space: Workspace
) -> None:
    mode = flush_subnormals()
    _propagate(start, stop, network, network.extras, task, picks, space)
    restore_subnormals(mode)


@kernel
def _gradient_block(
    start: int, stop: int, network: Network, depth: int, samples: Samples, picks: Ints, space: Workspace
) -> None:
    mode = flush_subnormals()
    add_gradient(start, stop, network.layers[depth], samples, picks, space.work, space.gradient)
    restore_subnormals(mode)


def _rows_together(count: int) -> int:
    """Return how many rows of a product share a pass over its right factor. That changes no bit."""
    return min(max(round_up(-(-count // usable_threads()), 16), FEW_ROWS), MANY_ROWS)


def shared_gradient(network: Network, task: Task, space: Workspace, order: Ints) -> float:
    """Add the gradient of the samples' summed loss to `space.gradient`, and return that loss."""
    loss, samples, seconds = 0.0, task.samples, row_seconds(network, task.samples)
    transpose_weights(network, space.transposed)
    for first in range(0, len(order), len(space.losses)):
        picks = order[first : first + len(space.losses)]
        arguments = network, task, picks, space
        multiple = len(picks) if normalises(network) else _rows_together(len(picks))
        run_rows(_LABEL, _propagate_block, len(picks), *arguments, row_seconds=2 * seconds, multiple=multiple)
        loss += float(space.losses[: len(picks)].sum(dtype=np.float64))
        for depth, (fan_in, _, _, width, *_) in enumerate(network.layers.tolist()):
            input_seconds = seconds * len(picks) * width / network.parameters.size
            run_rows(
                _LABEL, _gradient_block, fan_in, network, depth, samples, picks, space,
                row_seconds=input_seconds, multiple=_rows_together(fan_in),
            )  # fmt: skip
    if network.extras is not None:
        with_options.drop_absent_links(network.extras, space.gradient)
    return loss


def shared_step(network: Network, task: Task, optimiser: Optimiser, space: Workspace, order: Ints) -> float:
    """Take one step on the samples `order`, and return their loss times their number."""
    if (importance := float(task.importance[order].sum(dtype=np.float64))) == 0:
        return 0.0
    loss, settings = shared_gradient(network, task, space, order), optimiser.settings[0]
    count_step(settings)
    run_blocks(
        _LABEL, step_kernel(int(settings["rule"])), len(optimiser.parameters), BLOCK, optimiser, importance
    )
    return float(loss + settings["penalty"] / 2 * optimiser.squares.sum()) / importance * len(order)
