"""A network on its data: outputs and gradients, a chunk of samples at a time."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastci._core.checks import as_numbers
from fastci._core.memory import aligned_zeros, check_memory
from fastci._core.threads import block_size, run_blocks
from fastci._core.typing import Floats, Ints
from fastci.neural._deep import convolution, dense, recurrent
from fastci.neural._deep.affine import transpose_weights
from fastci.neural._deep.layout import Body, Recurrent, shared_layout
from fastci.neural._deep.records import Inputs, Net, Space, Targets
from fastci.neural._training.units import Unit

_CHUNK, _SMALL_CHUNK = 32, 16
_LONG_CHUNK_SECONDS, _LONGEST_CHUNK_SECONDS = 4e-3, 0.1
_SHARED_CHUNK_SECONDS = 3e-4  # A shorter chunk gains less from a thread than handing it over costs.
_SHARES = 8  # The most chunks of a batch that threads work on at once, each with its own gradient.
_SECONDS_PER_BYTE = 2e-11  # Of weights that a sample meets, forward and back.
_PARAMETER_COPIES = 7  # Given, packed, transposed, the best, the gradient and two moments.


class Network:
    """Has room for chunks of at most `batch` of the `inputs`. Chunks depend on the input alone."""

    def __init__(
        self, body: Body, sizes: tuple[int, ...], unit: Unit, inputs: Inputs, batch: int = _CHUNK
    ) -> None:
        dtype, self._lengths = inputs.values.dtype, np.diff(inputs.starts)
        longest, self._chunk = np.sort(self._lengths)[::-1], min(_CHUNK, batch, len(self._lengths))
        while True:
            layout = shared_layout(body, sizes, dtype, self._chunk, int(longest[: self._chunk].sum()))
            self._seconds = layout.products * dtype.itemsize * _SECONDS_PER_BYTE
            limit = _LONG_CHUNK_SECONDS if self._chunk > _SMALL_CHUNK else _LONGEST_CHUNK_SECONDS
            if self._chunk == 1 or self._seconds <= limit:
                break
            self._chunk = -(-self._chunk // 2)
        size = (_PARAMETER_COPIES * layout.n_parameters + layout.n_work) * dtype.itemsize
        check_memory(size, "the network", "use fewer units, or shorter sequences or smaller images")
        arrays = aligned_zeros(layout.n_parameters, dtype), aligned_zeros(layout.n_transposed, dtype)
        cell = (body.cell, body.every_step) if isinstance(body, Recurrent) else (0, False)
        self._net = Net(*arrays, *layout.records, layout.head, unit, *cell)
        self._body: Any = recurrent if isinstance(body, Recurrent) else convolution
        self._inputs, self._ragged = inputs, longest[0] != longest[-1]
        self._spaces: list[Space] = []
        self._gradients: list[Floats] = []
        self.layout, self.parameters = layout, arrays[0]

    def pack(self, arrays: Sequence[Any], flat: Floats) -> None:
        """Write each layer's weights, then the biases, to the parameters or to what is laid out like them."""
        arrays, shapes = [as_numbers(each, "the weights") for each in arrays], self.layout.all_shapes()
        if (found := [each.shape for each in arrays]) != shapes:
            raise ValueError(
                f"the fitted weights and biases have the shapes {found}, but the parameters and the data "
                f"need {shapes}; call fit"
            )
        for view, values in zip(self.layout.views(flat), arrays):
            view[...] = values.reshape(view.shape)

    def unpacked(self, flat: Floats) -> list[Floats]:
        """Undo `pack`."""
        return [
            view.copy().reshape(shape)
            for view, shape in zip(self.layout.views(flat), self.layout.all_shapes())
        ]

    def outputs(self, picks: Ints, classifies: bool) -> Floats:
        """Return a row for each sample, or for each step. Only those of the samples `picks` are set."""
        n_rows = self._inputs.starts[-1] if self._net.every_step else len(self._lengths)
        out, picks = (
            np.empty((n_rows, self.layout.shapes[-1][-1]), self.parameters.dtype),
            self._sorted(picks),
        )

        def work(start: int, stop: int, space: Space) -> None:
            for first in range(start, stop, self._chunk):
                rows = self._body.forward(self._net, self._inputs, picks[first:stop][: self._chunk], space)
                dense.predict(self._net, rows, space, classifies, out)

        block = block_size(len(picks), self._seconds / 3 / self._chunk, self._chunk)
        run_blocks("predict", work, len(picks), block, scratch=self._new_space)
        return out

    def add_gradient(self, picks: Ints, targets: Targets, gradient: Floats) -> tuple[float, float]:
        """Add the gradient of the samples' summed loss. Return that sum, and the sum of their importance."""
        transpose_weights(self._net)
        picks, chunk = self._sorted(picks), self._chunk
        chunks = [picks[first : first + chunk] for first in range(0, len(picks), chunk)]
        shares = min(_SHARES, len(chunks)) if self._seconds > _SHARED_CHUNK_SECONDS else 1
        while len(self._gradients) < shares - 1:
            self._gradients.append(aligned_zeros(gradient.size, gradient.dtype))
        gradients, sums = [gradient, *self._gradients[: shares - 1]], [(0.0, 0.0)] * len(chunks)

        def work(share: int, _: int, first: int) -> None:
            sums[first + share] = self._learn(chunks[first + share], targets, gradients[share])

        for first in range(0, len(chunks), shares):
            run_blocks("gradient", work, min(shares, len(chunks) - first), 1, first)
        for part in gradients[1:]:
            gradient += part
            part.fill(0)
        return sum(loss for loss, _ in sums), sum(importance for _, importance in sums)

    def _learn(self, picks: Ints, targets: Targets, gradient: Floats) -> tuple[float, float]:
        try:
            space = self._spaces.pop()
        except IndexError:  # All are in use by other threads.
            space = self._new_space()
        rows = self._body.forward(self._net, self._inputs, picks, space)
        sums = dense.learn(self._net, rows, space, targets, gradient)
        self._body.backward(self._net, self._inputs, picks, space, gradient)
        self._spaces.append(space)
        return sums

    def _sorted(self, picks: Ints) -> Ints:
        return picks[np.argsort(-self._lengths[picks], kind="stable")] if self._ragged else picks

    def _new_space(self) -> Space:
        work = aligned_zeros(self.layout.n_work, self.parameters.dtype)
        return Space(work, np.empty(self.layout.output_rows, np.int64))
