"""`Network`: any graph of neurons, each with functions of its own."""

import graphlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from fastci._core.checks import as_choice, as_float, as_floats, as_int, as_matrix, as_numbers, for_kernel
from fastci._core.memory import check_memory
from fastci._core.reprs import summary_of_fields
from fastci._core.sparse import as_csr
from fastci._core.stored import storable
from fastci._core.typing import Floats, Ints
from fastci.neural.logic._neurons import Neuron, neurons_of

_CELLS_AT_ONCE = 1 << 22


@storable("neural.logic.Run")
@dataclass(frozen=True, eq=False)
class Run:
    """What `Network.run` saw.

    Attributes
    ----------
    states : ndarray of shape (steps, neurons)
        Every neuron's output after each step.
    outputs : ndarray
        Those of the output neurons after the last step.
    converged : bool
        Whether the state is stable: a whole sweep changed nothing.
    period : int
        1 if it is stable, the steps after which the states repeat if they cycle, 0 if the sweeps ran out.
    """

    states: Floats
    outputs: Floats
    converged: bool
    period: int

    __repr__ = summary_of_fields


@storable("neural.logic.Network")
class Network:
    """Neurons on any directed graph. One that has no predecessors keeps its activation.

    Call a feed-forward network on one input or on rows of them; `run` follows any network step by step.

    Parameters
    ----------
    weights : array or SciPy sparse matrix of shape (neurons, neurons)
        `weights[u, v]` leads from v to u. The links are a dense array's entries other than 0, or all that a
        sparse matrix stores.
    thresholds : array of shape (neurons,)
        Each neuron's threshold, or its radius.
    inputs, outputs : sequence of int, optional
        By default all neurons.
    net_input : {"sum", "euclidean", "manhattan", "chebyshev"} or callable
        The weighted sum, a distance from the weights, or `f(inputs, weights)` of shapes (rows, links) and
        (links,). This and the next two may also be lists, with an entry for each neuron.
    activation : str or callable
        Of `net - threshold`: "step", "sign" (-1 or 1), or a `functions.Activation` or its name. Of
        `net / radius`: "rectangle", "triangle", "cosine" or "gaussian". Or `f(net, threshold, previous)`,
        where `net` and the previous activation have an entry for each row.
    output : callable, optional
        `f(activation)`; by default the identity.

    Examples
    --------
    >>> from fastci.neural.logic import Network
    >>> net = Network([[0, 0, 4], [1, 0, 0], [-2, 3, 0]], [1, 1, 1], inputs=[0, 1], outputs=[2])
    >>> net.run([1, 0], order=[2, 0, 1]).converged, net.run([1, 0], order=[2, 1, 0]).period
    (True, 6)
    """

    def __init__(
        self,
        weights: Any,
        thresholds: Any,
        *,
        inputs: Sequence[int] | None = None,
        outputs: Sequence[int] | None = None,
        net_input: Any = "sum",
        activation: Any = "step",
        output: Any = None,
    ) -> None:
        if not sparse.issparse(weights):
            weights = sparse.csr_array(as_matrix(weights, "weights"))
        self._links = as_csr(weights, "weights")
        self._thresholds = for_kernel(as_floats(thresholds, "thresholds", ndim=1).copy())
        size = len(self._thresholds)
        if weights.shape != (size, size) or size == 0:
            raise ValueError(f"weights must be square, for {size} thresholds, got shape {weights.shape}")
        self._inputs, self._outputs = (
            _as_indices(range(size) if chosen is None else chosen, name, size)
            for name, chosen in (("inputs", inputs), ("outputs", outputs))
        )
        if len(set(self._inputs.tolist())) < len(self._inputs):
            raise ValueError("inputs must not name a neuron twice")
        given = {"net_input": net_input, "activation": activation, "output": output}
        self._functions = {name: _for_each(value, name, size) for name, value in given.items()}
        self._neurons: list[Neuron] = neurons_of(self._links, self._thresholds, **self._functions)

    @classmethod
    def from_layers(
        cls, layers: Sequence[tuple[Any, Any]], *, net_input: Any = "sum", activation: Any = "step"
    ) -> Self:
        """Return a layered network, from each layer's weights (units, inputs) and thresholds (units,).

        `net_input` and `activation` may be lists, with an entry for each layer. The neurons are numbered
        layer by layer, from the inputs. Every entry of a dense array is a link, even a 0.

        >>> Network.from_layers([([[-2, 2], [2, -2]], [-1, -1]), ([[2, 2]], [3])])([[1, 1], [1, 0]]).ravel()
        array([1., 0.])
        """
        layers = list(layers) if np.iterable(layers) else []
        if not (layers and all(isinstance(each, list | tuple) and len(each) == 2 for each in layers)):
            raise ValueError("layers must be a list of pairs (weights, thresholds), and not empty")
        blocks = [_all_links(weights, f"the weights of layer {i}") for i, (weights, _) in enumerate(layers)]
        sizes, thresholds = [blocks[0].shape[1]], [np.zeros(blocks[0].shape[1])]
        for i, block in enumerate(blocks):
            thresholds.append(as_floats(layers[i][1], f"the thresholds of layer {i}", ndim=1))
            if block.shape != (shape := (len(thresholds[-1]), sizes[-1])):
                raise ValueError(f"the weights of layer {i} must have the shape {shape}, got {block.shape}")
            sizes.append(shape[0])
        firsts = np.cumsum([0, *sizes])
        places = np.hstack([(b.row + firsts[i + 1], b.col + firsts[i]) for i, b in enumerate(blocks)])
        weights = sparse.coo_array((np.hstack([b.data for b in blocks]), places), shape=(firsts[-1],) * 2)

        def spread(value: Any, name: str, for_inputs: str) -> list[Any]:
            per_layer = [for_inputs, *_for_each(value, name, len(blocks))]
            return [each for each, size in zip(per_layer, sizes) for _ in range(size)]

        return cls(
            weights,
            np.concatenate(thresholds),
            inputs=range(sizes[0]),
            outputs=range(firsts[-2], firsts[-1]),
            net_input=spread(net_input, "net_input", "sum"),
            activation=spread(activation, "activation", "step"),
        )

    @property
    def weights(self) -> Any:
        """A copy of the weights, as a `scipy.sparse.csr_array`."""
        return sparse.csr_array(self._links[::-1], shape=(len(self._neurons),) * 2, copy=True)

    @property
    def thresholds(self) -> Floats:
        """Each neuron's threshold or radius."""
        return self._thresholds

    @property
    def inputs(self) -> Ints:
        """The numbers of the input neurons."""
        return self._inputs

    @property
    def outputs(self) -> Ints:
        """The numbers of the output neurons."""
        return self._outputs

    def __repr__(self) -> str:
        return f"<Network of {len(self._neurons)} neurons and {len(self._links.values)} links>"

    def __reduce__(self) -> Any:
        return _unpickled, (type(self), self._stored())

    def __call__(self, X: Any) -> Floats:
        X, order = as_floats(X, "X"), self._topological_order()
        rows = as_matrix(X[None] if X.ndim == 1 else X, "X", n_columns=len(self._inputs), min_rows=0)
        result, step = np.empty((len(rows), len(self._outputs))), max(1, _CELLS_AT_ONCE // len(self._neurons))
        for first in range(0, len(rows), step):
            activations, outputs = self._begin(rows[first : first + step], 0)
            for unit in order:
                activations[unit], outputs[unit] = self._neurons[unit].updated(activations[unit], outputs)
            result[first : first + step] = outputs[self._outputs].T
        return result[0] if X.ndim == 1 else result

    def run(
        self,
        x: Any,
        order: str | Sequence[int] = "synchronous",
        *,
        start: Any = 0,
        max_sweeps: int = 1000,
        tol: float = 0.0,
    ) -> Run:
        """Set the input neurons to `x`, and update until the state is stable or repeats.

        Parameters
        ----------
        x : array of shape (inputs,)
        order : "synchronous", "topological" or sequence of int
            A step updates all neurons at once, or the next one of an order that is gone through in sweeps.
        start : float or array of shape (neurons,)
            The first activations of the other neurons.
        max_sweeps : int
        tol : float
            A change of an activation up to this counts as none.

        Returns
        -------
        Run
            With `states`, `outputs`, `converged` and `period`.
        """
        size, tol, start = len(self._neurons), as_float(tol, "tol", 0), as_floats(start, "start")
        if start.shape not in ((), (size,)):
            raise ValueError(f"start must be a number or have the shape {(size,)}, got {start.shape}")
        steps, max_sweeps = self._steps(order), as_int(max_sweeps, "max_sweeps", 1)
        x = as_matrix(as_floats(x, "x", ndim=1)[None], "x", n_columns=len(self._inputs))
        activations, outputs = self._begin(x, start)
        states, seen, quiet, period = [], {(0, activations.tobytes()): 0}, 0, 0
        for count in range(1, max_sweeps * len(steps) + 1):
            check_memory(count * (24 * size + 400), "the record of the states", "lower max_sweeps")
            units = steps[(count - 1) % len(steps)]
            before = activations[units]
            updates = [self._neurons[unit].updated(activations[unit], outputs) for unit in units]
            activations[units], outputs[units] = zip(*updates)
            states.append(outputs[:, 0].copy())
            quiet = quiet + 1 if np.abs(activations[units] - before).max() <= tol else 0
            earlier = seen.setdefault((count % len(steps), activations.tobytes()), count)
            if period := 1 if quiet == len(steps) else count - earlier:
                break
        return Run(np.array(states), outputs[self._outputs, 0], period == 1, period)

    def _begin(self, X: Floats, start: Any) -> tuple[Floats, Floats]:
        """Return the activations and the outputs, (neurons, rows), after the input phase."""
        activations = np.empty((len(self._neurons), len(X)))
        activations.T[:], activations[self._inputs] = start, X.T
        return activations, np.array([n.output_of(row) for n, row in zip(self._neurons, activations)])

    def _steps(self, order: Any) -> list[list[int]]:
        if not isinstance(order, str):
            return _as_indices(order, "order", len(self._neurons))[:, None].tolist()
        if as_choice(order, "order", ("synchronous", "topological")) == "synchronous":
            return [list(range(len(self._neurons)))]
        return [[unit] for unit in self._topological_order()]

    def _topological_order(self) -> list[int]:
        graph = {neuron.number: neuron.sources.tolist() for neuron in self._neurons}
        try:
            return list(graphlib.TopologicalSorter(graph).static_order())
        except graphlib.CycleError as error:
            raise ValueError(
                f"the neurons {error.args[1]} form a cycle, so there is no topological order; "
                "call run with a synchronous or a given order"
            ) from None

    def _stored(self) -> dict[str, Any]:
        ends = {"inputs": self._inputs, "outputs": self._outputs}
        return {"links": tuple(self._links), "thresholds": self._thresholds} | ends | self._functions

    @classmethod
    def _restored(cls, links: Any, thresholds: Any, **options: Any) -> Self:
        return cls(sparse.csr_array(links[::-1], shape=(len(thresholds),) * 2), thresholds, **options)


def _unpickled(kind: type[Network], state: dict[str, Any]) -> Network:
    return kind._restored(**state)


def _as_indices(values: Any, name: str, size: int) -> Ints:
    array = as_numbers(values, name)
    if array.ndim != 1 or array.size == 0 or array.dtype.kind not in "iu":
        raise ValueError(f"{name} must be a list of neurons' numbers, and not empty, got {values!r:.100}")
    if len(outside := array[(array < 0) | (array >= size)]):
        raise ValueError(f"{name} must name neurons from 0 to {size - 1}, got {outside[0]}")
    return for_kernel(array.astype(np.int64))


def _for_each(value: Any, name: str, size: int) -> list[Any]:
    if not isinstance(value, list | tuple):
        return [value] * size
    if len(value) != size:
        raise ValueError(f"{name} must be one value or a list of {size}, got a list of {len(value)}")
    return list(value)


def _all_links(weights: Any, name: str) -> Any:
    if sparse.issparse(weights):
        return sparse.csr_array(as_csr(weights, name)[::-1], shape=weights.shape, copy=True).tocoo()
    dense = as_matrix(weights, name)
    return sparse.coo_array((dense.ravel(), np.indices(dense.shape).reshape(2, -1)), shape=dense.shape)
