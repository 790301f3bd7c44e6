"""Steps of the three optimisers, which move the centers, the radii and the output layer."""

from typing import NamedTuple

from fastci._core.calls import call
from fastci._core.compiler import kernel
from fastci._core.lanes import at, load, maximum, store, zeros
from fastci._core.matmul import line_count
from fastci._core.typing import Floats, Ints
from fastci.neural._rbf.layout import Network, Task, Work
from fastci.neural._training.steps import Optimiser, take_step


class Descent(NamedTuple):
    """An optimiser whose rate is 0 rests. `penalty` is alpha for each unit of the samples' importance."""

    optimisers: tuple[Optimiser, Optimiser, Optimiser]
    floors: Floats
    penalty: float


@kernel
def step(descent: Descent, importance: float) -> float:
    """Move along the optimisers' gradients and clear them. Return the samples' share of the penalty."""
    radii, line, penalty = descent.optimisers[1].parameters, line_count(descent.floors), 0.0
    descent.optimisers[2].settings[0].penalty = descent.penalty * importance
    for optimiser in descent.optimisers:
        if optimiser.settings[0].rate > 0 and importance > 0:
            penalty += take_step(optimiser, importance)
        else:
            for place in range(0, len(optimiser.gradient), line):
                store(optimiser.gradient, place, zeros(radii, line))
    for place in range(0, len(radii), line):
        store(radii, place, maximum(load(descent.floors, place, line), load(radii, place, line)))
    return penalty


@kernel
def train_batches(
    gradient_address: int, net: Network, task: Task, order: Ints, batch: int, sums: tuple[Floats, Floats],
    work: Work, descent: Descent,
) -> None:  # fmt: skip
    """Take a step for each batch of `order`, and add up the losses in `sums`."""
    for start in range(0, len(order), batch):
        stop, importance = min(start + batch, len(order)), 0.0
        call(gradient_address, start, stop, net, task, order, len(order), sums, work)
        for i in range(start, stop):
            importance += at(task.importance, at(order, i))
        sums[0][0] += step(descent, importance)
