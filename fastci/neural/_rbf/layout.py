"""How kernels see a network: one flat array of parameters, and a chunk of samples with one in each lane."""

from typing import NamedTuple

from fastci._core.typing import Floats

BASES = "gaussian", "rectangle", "triangle", "cosine"
GAUSSIAN, RECTANGLE, TRIANGLE, COSINE = range(len(BASES))
MAHALANOBIS = 0.0  # In the place of Minkowski's exponent.
CHUNK_LINES = 8


class Network(NamedTuple):
    """`parameters` holds four parts, each a whole number of cache lines.

    First the centers (features, stride), where `stride` is the padded number of units. From `radii` on, the
    radii or their squares (stride); or for each unit the lower triangular B (features, factor_stride) whose
    B B' is the inverse covariance. From `weights` on, (outputs, stride). From `biases` on, one an output.
    """

    parameters: Floats
    features: int
    units: int
    outputs: int
    stride: int
    factor_stride: int
    radii: int
    weights: int
    biases: int
    basis: int
    p: float
    squared_radii: bool


class Work(NamedTuple):
    """Rows of `CHUNK_LINES` cache lines: one for each feature, unit or output, padded like the parameters.

    `reach` is the squared distance in radii, and `pull` the loss's derivative by it. `offsets` and `turned`
    are the inputs less one center, before and after its factor. `zero` is one row that stays 0.
    """

    inputs: Floats
    reach: Floats
    hidden: Floats
    outputs: Floats
    targets: Floats
    importance: Floats
    pull: Floats
    offsets: Floats
    turned: Floats
    zero: Floats


class Task(NamedTuple):
    """The samples, with a row of targets and a weight for each. `softmax` asks for the cross entropy."""

    X: Floats
    targets: Floats
    importance: Floats
    softmax: bool
