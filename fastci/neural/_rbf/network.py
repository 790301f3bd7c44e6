"""A network as users see it, its packing for the kernels, and its answers."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from fastci._core.blas import one_blas_thread
from fastci._core.checks import for_kernel
from fastci._core.memory import CACHE_LINE, aligned_zeros, check_memory, round_up
from fastci._core.threads import run_rows
from fastci._core.typing import Array, Floats
from fastci.neural._rbf.forward import evaluate_block
from fastci.neural._rbf.layout import CHUNK_LINES, MAHALANOBIS, Network, Work


class Model(NamedTuple):
    """Centers (units, features), radii or covariances, weights (outputs, units) and biases (outputs,)."""

    centers: Floats
    sizes: Floats
    weights: Floats
    biases: Floats


def views(net: Network, flat: Array) -> Model:
    """Return the parts of an array that is laid out like the parameters, without the padding."""
    centers, sizes, weights, biases = np.split(flat, [net.radii, net.weights, net.biases])
    if net.p == MAHALANOBIS:
        sizes = sizes.reshape(net.units, net.features, -1)[..., : net.features]
    centers, weights = (part.reshape(-1, net.stride)[:, : net.units] for part in (centers, weights))
    return Model(centers.T, sizes[: net.units], weights, biases[: net.outputs])


def _inverse_factors(covariances: Floats) -> Floats:
    """Return each lower triangular B whose B B' is the inverse. Reversed axes give an upper factor."""
    try:
        with one_blas_thread():
            upper = np.linalg.cholesky(covariances[:, ::-1, ::-1].astype(np.float64))[:, ::-1, ::-1]
            return np.tril(np.linalg.inv(upper).transpose(0, 2, 1))
    except np.linalg.LinAlgError:
        raise ValueError("each covariance matrix must be positive definite") from None


def check_radii(radii: Floats, name: str, dtype: DTypeLike) -> None:
    """Raise unless the squares of distances near these radii are ordinary numbers of this type."""
    limit = 1e12 if dtype == np.float32 else 1e140
    if len(wrong := radii[~((radii >= 1 / limit) & (radii <= limit))]):
        raise ValueError(
            f"{name} must be positive, from {1 / limit:g} to {limit:g} in {np.dtype(dtype)}, got {wrong[0]:g}"
        )


def pack(model: Model, basis: int, p: float, dtype: DTypeLike, squared_radii: bool = False) -> Network:
    """Return the network for a model whose shapes agree."""
    (units, features), outputs = model.centers.shape, len(model.biases)
    line = CACHE_LINE // np.dtype(dtype).itemsize
    stride, factor_stride = round_up(units, line), round_up(features, line)
    radii = features * stride
    weights = radii + (units * features * factor_stride if p == MAHALANOBIS else stride)
    biases = weights + outputs * stride
    parameters = aligned_zeros(biases + round_up(outputs, line), dtype)
    sizes = features, units, outputs, stride, factor_stride, radii, weights, biases
    net = Network(parameters, *sizes, basis, p, squared_radii)
    if p == MAHALANOBIS:
        model = model._replace(sizes=_inverse_factors(model.sizes))
        check_radii(1 / np.einsum("uii->ui", model.sizes), "the covariances' radii", dtype)
    else:
        check_radii(model.sizes, "the radii", dtype)
        parameters[radii:weights] = 1  # The padding is divided by.
        model = model._replace(sizes=model.sizes ** (1 + squared_radii))
    with np.errstate(over="ignore"):
        for view, values in zip(views(net, parameters), model):
            view[...] = values
    if not np.isfinite(parameters).all():
        raise ValueError(f"the centers or the output weights are too large for {np.dtype(dtype)}")
    return net


def unpack(net: Network) -> Model:
    """Undo `pack`. Covariances are float64, with a lift of the diagonal that outweighs rounding."""
    model = Model(*(view.copy() for view in views(net, net.parameters)))
    if net.p != MAHALANOBIS:
        return model._replace(sizes=np.sqrt(model.sizes)) if net.squared_radii else model
    with one_blas_thread():
        inverse = np.linalg.inv(model.sizes.astype(np.float64))
        products = inverse.transpose(0, 2, 1) @ inverse
    np.einsum("uii->ui", products)[:] *= 1 + 1e-15 * net.features
    return model._replace(sizes=products / 2 + products.transpose(0, 2, 1) / 2)


def chunk_rows(net: Network) -> int:
    """Return how many samples the kernels take at a time."""
    return CHUNK_LINES * CACHE_LINE // net.parameters.itemsize


def row_seconds(net: Network) -> float:
    """Return a guess at the time of one sample's forward pass."""
    per_feature = net.features / 2 if net.p == MAHALANOBIS else 1 if net.p in (1, 2, np.inf) else 20
    return net.units * (net.features * per_feature + net.outputs + 20) * net.parameters.itemsize * 5e-12


def workspace(net: Network) -> Work:
    """Return one thread's scratch."""
    units, outputs, features = net.stride, net.outputs, net.factor_stride
    heights = [features, units, units, outputs, outputs, 1, units, features, features, 1]
    ends = np.cumsum(heights) * chunk_rows(net)
    flat = aligned_zeros(int(ends[-1]), net.parameters.dtype)
    return Work(*(flat[start:stop] for start, stop in zip([0, *ends], ends)))


def evaluate(net: Network, X: Floats, hidden: bool = False) -> Floats:
    """Return the outputs, or the `hidden` units' activations, for finite rows."""
    shape, dtype = (len(X), net.units if hidden else net.outputs), net.parameters.dtype
    check_memory(shape[0] * shape[1] * dtype.itemsize, "the result", "pass fewer rows at a time")
    out = np.empty(shape, dtype)
    run_rows(
        "RBF", evaluate_block, len(X), net, for_kernel(X, dtype), hidden, out,
        row_seconds=row_seconds(net), multiple=chunk_rows(net), scratch=functools.partial(workspace, net),
    )  # fmt: skip
    return out
