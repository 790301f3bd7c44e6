"""Where a network's weights and buffers lie in the kernels' flat arrays."""

import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastci._core.memory import CACHE_LINE, round_up
from fastci._core.typing import Array
from fastci.neural._deep.geometry import Pair
from fastci.neural._deep.records import AFFINE, GATES, PATCH_ROWS, PLAIN, STAGE

Fields = dict[str, int]


@dataclass(frozen=True)
class Recurrent:
    """Recurrent layers, with these `sizes`, on steps of `n_inputs` numbers."""

    n_inputs: int
    sizes: tuple[int, ...]
    cell: int
    every_step: bool


@dataclass(frozen=True)
class Convolutional:
    """Convolutions to these numbers of `channels`. `padding` is ((top, bottom), (left, right))."""

    image: tuple[int, ...]
    channels: tuple[int, ...]
    kernel: Pair
    stride: int
    padding: tuple[Pair, Pair]
    pool: Pair


Body = Recurrent | Convolutional


class Layout:
    """A body and dense layers of these `sizes`, with room for `samples` that have `steps` steps in all.

    The parameters' places do not depend on that room. Sizes are Python's integers until `records` is read.
    """

    def __init__(self, body: Body, sizes: Sequence[int], dtype: Any, samples: int, steps: int) -> None:
        self.body, self.dtype, self._line = body, np.dtype(dtype), CACHE_LINE // np.dtype(dtype).itemsize
        self.affines: list[Fields] = []
        self.stages: list[Fields] = []
        self.shapes: list[tuple[int, ...]] = []  # Of the weights, as users see them.
        self.n_parameters = self.n_transposed = self.n_work = 0
        self.products = 0  # Those of a forward pass with all the room in use.
        if isinstance(body, Recurrent):
            self.output_rows, n_inputs = steps if body.every_step else samples, body.sizes[-1]
            self._add_recurrent(body, samples, steps)
        else:
            self.output_rows, n_inputs = samples, self._add_convolutions(body, samples)
        self.head = len(self.affines)
        for shape in itertools.pairwise([n_inputs, *sizes]):
            self._add_affine(shape, 1, self.output_rows, self.output_rows, self.output_rows)
        self._connect_stages()
        self.n_weights = self.n_parameters
        for affine in self.affines:
            if affine["biases"] >= 0:
                affine["biases"] = self.n_parameters
                self.n_parameters += affine["width"]
        self._make_room_for_zeros()

    @functools.cached_property
    def records(self) -> tuple[Array, Array]:
        """Return the `AFFINE` and the `STAGE` records."""
        return _as_records(self.affines, AFFINE), _as_records(self.stages, STAGE)

    def views(self, parameters: Array) -> list[Array]:
        """Return the weights (fan_in, gates, fan_out), then the biases (gates, fan_out)."""
        weights, biases = [], []
        for a in self.affines:
            rows = parameters[a["weights"] : a["weights"] + a["fan_in"] * a["pitch"]]
            rows = rows.reshape(a["fan_in"], a["pitch"])[..., : a["width"]]
            weights.append(rows.reshape(a["fan_in"], a["gates"], -1)[..., : a["fan_out"]])
            if a["biases"] >= 0:
                row = parameters[a["biases"] : a["biases"] + a["width"]]
                biases.append(row.reshape(a["gates"], -1)[..., : a["fan_out"]])
        return weights + biases

    def all_shapes(self) -> list[tuple[int, ...]]:
        """Return the shapes in which users see what `views` returns."""
        return self.shapes + [shape[-1:] for shape, a in zip(self.shapes, self.affines) if a["biases"] >= 0]

    def _pitch(self, size: int) -> int:
        """Long rows take an odd number of lines, so that a column of them spreads over the cache."""
        lines = -(-size // self._line)
        return (lines | 1 if lines > 4 else lines) * self._line

    def _take(self, size: int) -> int:
        start, self.n_work = self.n_work, self.n_work + round_up(size, self._line)
        return start

    def _add_affine(self, shape: tuple[int, ...], gates: int, inputs: int, blame: int, nets: int) -> Fields:
        """The last three are numbers of rows."""
        fan_in, fan_out = math.prod(shape[:-1]), shape[-1]
        height, width = round_up(fan_in, self._line), gates * round_up(fan_out, self._line)
        in_pitch, pitch, is_first = self._pitch(height), self._pitch(width), not self.affines
        affine = {
            **{"fan_in": fan_in, "fan_out": fan_out, "gates": gates, "height": height, "width": width},
            **{"in_pitch": in_pitch, "pitch": pitch, "weights": self.n_parameters, "biases": 0},
            "transposed": -1 if is_first else self.n_transposed,
            "inputs": self._take(inputs * in_pitch),
            "blame": self._take(0 if is_first else blame * in_pitch),
            "nets": self._take(nets * pitch),
            **{"extra": 0, "spare": 0},
        }
        self.n_parameters += (fan_in if is_first else height) * pitch
        self.n_transposed += 0 if is_first else width * in_pitch
        self.products += nets * fan_in * width
        self.affines.append(affine)
        self.shapes.append((*shape[:-1], gates * fan_out))
        return affine

    def _add_recurrent(self, body: Recurrent, samples: int, steps: int) -> None:
        for fan_in, size in itertools.pairwise([body.n_inputs, *body.sizes]):
            feed = self._add_affine((fan_in, size), GATES[body.cell], steps, steps, steps)
            loop = self._add_affine((size, size), GATES[body.cell], steps, samples, 0)
            loop["biases"], loop["nets"] = -1, feed["nets"]
            loop["extra"] = self._take(0 if body.cell == PLAIN else steps * loop["in_pitch"])
            loop["spare"] = self._take(samples * loop["in_pitch"])
            self.products += steps * size * loop["width"]

    def _add_convolutions(self, body: Convolutional, samples: int) -> int:
        """Return the number of outputs."""
        (rows, columns, channels), ((top, bottom), (left, right)) = body.image, body.padding
        for depth, units in enumerate(body.channels):
            framed = rows + top + bottom, columns + left + right
            if framed[0] < body.kernel[0] or framed[1] < body.kernel[1]:
                raise ValueError(
                    f"convolution {depth} gets {rows} x {columns} pixels, too few for kernel_size "
                    f"{body.kernel}; use more padding, or fewer layers or less pooling"
                )
            rows, columns = ((size - kernel) // body.stride + 1 for size, kernel in zip(framed, body.kernel))
            pool = min(body.pool[0], rows), min(body.pool[1], columns)
            pixels, out = rows * columns, (-(-rows // pool[0]), -(-columns // pool[1]))
            affine = self._add_affine((*body.kernel, channels, units), 1, PATCH_ROWS, PATCH_ROWS, pixels)
            affine["extra"] = self._take(samples * math.prod(out) * affine["width"])
            self.products += (samples - 1) * pixels * affine["fan_in"] * affine["width"]
            size = round_up(math.prod(framed) * channels, self._line) + self._line  # Reads overrun the end.
            self.stages.append({
                "channels": channels, "kernel_rows": body.kernel[0], "kernel_columns": body.kernel[1],
                "stride": min(body.stride, max(framed)),
                "frame": self._take(samples * size),
                "frame_blame": self._take(samples * size if depth else 0),
                "frame_size": size, "frame_row": framed[1] * channels,
                "corner": (top * framed[1] + left) * channels,
                "rows": rows, "columns": columns, "pool_rows": pool[0], "pool_columns": pool[1],
                "out_rows": out[0], "out_columns": out[1],
            })  # fmt: skip
            (rows, columns), channels = out, units
        return rows * columns * channels

    def _connect_stages(self) -> None:
        for stage, after in itertools.pairwise(self.stages):
            stage["out"], stage["out_blame"] = (
                after[name] + after["corner"] for name in ("frame", "frame_blame")
            )
            stage["out_size"], stage["out_row"] = after["frame_size"], after["frame_row"]
        if self.stages:
            stage, dense = self.stages[-1], self.affines[self.head]
            stage["out"], stage["out_blame"] = dense["inputs"], dense["blame"]
            stage["out_size"], stage["out_row"] = dense["in_pitch"], dense["fan_in"] // stage["out_rows"]

    def _make_room_for_zeros(self) -> None:
        shift = max(affine["height"] for affine in self.affines)
        self.n_work += shift
        for fields in self.affines + self.stages:
            for name in fields.keys() & _WORK_OFFSETS:
                fields[name] += shift


# Laying a small network out takes longer than one sample's prediction. Nothing changes a layout afterwards.
shared_layout = functools.lru_cache(64)(Layout)

_WORK_OFFSETS = {"inputs", "blame", "nets", "extra", "spare", "frame", "frame_blame", "out", "out_blame"}


def _as_records(rows: list[Fields], kind: Any) -> Array:
    return np.array([tuple(fields[name] for name in kind.names) for fields in rows], kind)
