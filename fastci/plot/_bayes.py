"""Networks, with their posteriors and evidence. The unit of length is the font's size; y points down."""

import itertools
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fastci import bayes
from fastci._core.checks import as_floats
from fastci._core.errors import LimitError
from fastci._core.typing import Floats
from fastci.bayes._evidence import Codebook
from fastci.plot._canvas import BLUE, COLORS, GRAY, VERMILION, one_axes, require_matplotlib
from fastci.plot._layers import Layout, lay_out
from fastci.plot._text import as_list, as_text, width_of, write

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_POINTS, _MAX_INCHES, _MAX_SQUARE_INCHES = 9, 200, 2000
_MAX_NODES, _MAX_STATES = 2000, 6
_HEAD, _LINE, _PAD, _NUMBER = 1.8, 1.25, 0.55, 3.0  # The heights of a name and a state; two widths.
_EDGES = {"chance": BLUE, "observed": VERMILION, "decision": COLORS[2], "utility": COLORS[3]}


class _Node(NamedTuple):
    kind: str
    is_observed: bool
    title: str
    lines: list[tuple[str, float]]  # The states and their probabilities, or a utility's expectation.


def network(
    net: "bayes.BayesNet | bayes.MarkovNet | bayes.DecisionNet",
    evidence: Mapping[str, Any] | None = None,
    *,
    posteriors: bool | Mapping[str, Any] = True,
    variables: Iterable[str] | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw a network in layers, with each variable's probabilities as bars. Observed variables are orange.

    Arcs point down. A decision has square corners, and a utility pointed ends. Text shrinks with the axes,
    and a new figure is as large as the network needs, up to 200 inches a side.

    Parameters
    ----------
    net : BayesNet, MarkovNet or DecisionNet
    evidence : mapping of str to state, optional
    posteriors : bool or mapping of str to array
        True finds the exact ones; in a `DecisionNet`, under the best strategy. False draws only names. A
        mapping, such as the answer to a query with some targets, has those to draw. Of more than six states,
        the five likeliest are shown.
    variables : list of str, optional
        Draw only these, and the edges between them. The probabilities are still those of the whole network.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from fastci.bayes import BayesNet
    >>> states = {"rain": ["no", "yes"], "wet": ["no", "yes"]}
    >>> net = BayesNet(states, {"wet": ["rain"]}, {"rain": [0.5, 0.5], "wet": [[0.8, 0.2], [0.2, 0.8]]})
    >>> [text.get_text() for text in network(net, {"wet": "yes"}).texts]
    ['rain', 'no', '20.0%', 'yes', '80.0%', 'wet = yes']
    """
    if not isinstance(net, bayes.BayesNet | bayes.MarkovNet | bayes.DecisionNet):
        raise TypeError(f"net must be a BayesNet, a MarkovNet or a DecisionNet, got {type(net).__name__}")
    require_matplotlib()
    graph = net.graph
    if variables is not None:
        chosen = {_known(name, graph, "variables") for name in as_list(variables, "variables")}
        graph.remove_nodes_from([name for name in graph if name not in chosen])
    if len(graph) > _MAX_NODES:
        raise LimitError(
            f"net has {len(graph):,} nodes, above the limit of {_MAX_NODES:,}; choose some variables"
        )
    observed = _observed(net, evidence)
    lines = _lines(net, observed, posteriors, [name for name in graph if name not in observed])
    nodes = [
        _Node(
            kind,
            name in observed,
            as_text(name, 32, 1) + (f" = {as_text(observed[name], 24, 1)}" if name in observed else ""),
            lines.get(name, []),
        )
        for name, kind in graph.nodes(data="kind", default="chance")
    ]
    sizes = np.array([_size(node) for node in nodes])
    layout = lay_out(sizes[:, 0].tolist(), _arcs(graph), gap=1.2)
    middles, depths = _rows(layout, sizes)
    centers = np.column_stack([layout.x, middles[layout.layers]])
    halves = np.pad(sizes / 2, [(0, len(centers) - len(sizes)), (0, 0)])
    low, high = (centers - halves).min(axis=0) - 0.5, (centers + halves).max(axis=0) + 0.5
    inches = (high - low) * _POINTS / 72
    ax = one_axes(
        ax,
        tuple(inches * min(1, _MAX_INCHES / inches.max(), np.sqrt(_MAX_SQUARE_INCHES / inches.prod())) + 0.1),
    )
    # How large a unit is, as far as can be told before the figure is laid out.
    points = min(1.25 * _POINTS, *(ax.bbox.size * 72 / ax.figure.dpi / (high - low)))
    spare = np.maximum(ax.bbox.size * 72 / ax.figure.dpi / (1.25 * _POINTS) - (high - low), 0).min() / 2
    _draw_edges(ax, layout, centers, halves, depths[layout.layers], graph.is_directed(), points)
    _draw_nodes(ax, nodes, centers, halves, points)
    ax.set(xlim=(low[0] - spare, high[0] + spare), ylim=(high[1] + spare, low[1] - spare), aspect="equal")
    ax.set_axis_off()
    return ax


def _known(name: Any, names: Any, argument: str) -> str:
    if not isinstance(name, str) or name not in names:
        raise ValueError(f"{argument} names {name!r:.80}, which is not a variable of the network")
    return name


def _observed(net: Any, evidence: Any) -> dict[str, Any]:
    """Return the evidence in the network's own spelling, without what is missing."""
    codes = Codebook(net.states).encode(evidence, None)[0]
    return {name: states[code] for (name, states), code in zip(net.states.items(), codes) if code >= 0}


def _lines(net: Any, observed: Any, posteriors: Any, names: list[str]) -> dict[str, list[tuple[str, float]]]:
    """Return what stands under the names of these nodes."""
    lines, targets = {}, [name for name in names if name in net.states]
    if isinstance(posteriors, bool | np.bool_):
        if not posteriors:
            return {}
        model = net.under(net.solve(observed)) if isinstance(net, bayes.DecisionNet) else net
        try:
            posteriors = bayes.JunctionTree(model).query(observed, targets or None)
        except LimitError as error:
            raise LimitError(f"{error}; or draw with posteriors=False, or with estimated ones") from None
        for name in set(names) - set(targets):
            parents = net.parents[name]
            free = [parent for parent in parents if parent not in observed]
            utilities = bayes.Table({each: net.states[each] for each in parents}, net.utilities[name])
            left = utilities.reduce({each: observed[each] for each in parents if each in observed}).values
            lines[name] = [
                ("expected", float((left * (model.joint(free, observed).values if free else 1)).sum()))
            ]
    elif not isinstance(posteriors, Mapping):
        raise TypeError(f"posteriors must be True, False or a mapping, got {type(posteriors).__name__}")
    for name in posteriors:
        states, what = net.states[_known(name, net.states, "posteriors")], f"posteriors[{name!r}]"
        chances = as_floats(posteriors[name], what)
        if chances.shape != (len(states),) or chances.min() < 0 or chances.max() > 1 + 1e-6:
            raise ValueError(
                f"{what} must be the {len(states)} probabilities of one case, got {chances!r:.80}"
            )
        if name in observed:
            continue
        kept = np.arange(len(states))
        if len(states) > _MAX_STATES:
            kept = np.sort(np.argsort(-chances, kind="stable")[: _MAX_STATES - 1])
        lines[name] = [(as_text(states[place], 24, 1), chances[place]) for place in kept]
        if len(kept) < len(states):
            lines[name].append((f"{len(states) - len(kept)} others", np.delete(chances, kept).sum()))
    return lines


def _arcs(graph: Any) -> list[tuple[int, int]]:
    """Return the edges by number. Undirected ones lead away from a node on the rim of their component."""
    import networkx

    number = {name: place for place, name in enumerate(graph)}
    if graph.is_directed():
        return [(number[tail], number[head]) for tail, head in graph.edges]
    turn: dict[str, int] = {}
    for start in graph:
        if start not in turn:
            *_, rim = networkx.bfs_tree(graph, start)
            turn |= {name: place for place, name in enumerate(networkx.bfs_tree(graph, rim))}
    return [(number[a], number[b]) if turn[a] < turn[b] else (number[b], number[a]) for a, b in graph.edges]


def _figure(node: _Node, value: float) -> str:
    if node.kind == "utility":
        return f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.4g}"
    if value <= 0 or value > 1 - 1e-12:
        return f"{value:.0%}"
    return "<0.1%" if value < 0.0005 else ">99.9%" if value >= 0.9995 else f"{value:.1%}"


def _size(node: _Node) -> tuple[float, float]:
    rows = [
        0.9 * (width_of(name) + max(width_of(_figure(node, value)), _NUMBER)) + 1
        for name, value in node.lines
    ]
    width = 1.05 * max([width_of(node.title, "bold"), 2, *rows]) + 2 * _PAD
    return width + 2 * (node.kind == "utility"), _HEAD + (_LINE * len(rows) + 0.3 if rows else 0)


def _rows(layout: Layout, sizes: Floats) -> tuple[Floats, Floats]:
    """Return each layer's middle and half height. Layers that far-reaching edges join lie farther apart."""
    depths, reach = np.zeros((2, layout.layers.max() + 1))
    np.maximum.at(depths, layout.layers[: len(sizes)], sizes[:, 1] / 2)
    for route in layout.routes:
        np.maximum.at(reach, layout.layers[route[1:]], np.abs(np.diff(layout.x[route])))
    return np.cumsum(2 * depths + np.clip(1.6 + 0.1 * reach, 2.2, 12)) - depths, depths


def _draw_edges(
    ax: "Axes", layout: Layout, centers: Floats, halves: Floats, depths: Floats, directed: bool, points: float
) -> None:
    """Draw curves that are upright within the layers, and so pass between the nodes."""
    from matplotlib.collections import LineCollection, PolyCollection

    ports: dict[tuple[int, int], float] = {}  # The x of an edge's end, by its number and 0 or -1.
    for end, inner in ((0, 1), (-1, -2)):
        ends = sorted((route[end], layout.x[route[inner]], edge) for edge, route in enumerate(layout.routes))
        for node, group in itertools.groupby(ends, lambda each: each[0]):
            edges = [edge for *_, edge in group]
            step = min(1.6, 1.4 * halves[node, 0] / len(edges))
            ports |= {
                (e, end): layout.x[node] + step * (k - (len(edges) - 1) / 2) for k, e in enumerate(edges)
            }
    t, head = np.linspace(0, 1, 24)[:, None], 0.65 * directed
    bezier = np.hstack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3])
    curves, tips = [], []
    for edge, route in enumerate(layout.routes):
        x, y = np.array([ports[edge, 0], *layout.x[route[1:-1]], ports[edge, -1]]), centers[route, 1]
        tip = np.array([x[-1], y[-1] - halves[route[-1], 1]])
        pieces: list[Any] = [[(x[0], y[0] + halves[route[0], 1])]]
        for k in range(len(route) - 1):
            top, bottom = y[k] + depths[route[k]], y[k + 1] - depths[route[k + 1]] - head
            middle = (top + bottom) / 2
            pieces.append(bezier @ [(x[k], top), (x[k], middle), (x[k + 1], middle), (x[k + 1], bottom)])
        curves.append(np.concatenate([*pieces, [tip - (0, head)]]))
        tips.append(tip - [(0, 0), (0.28, head), (-0.28, head)])
    ax.add_collection(LineCollection(curves, colors=GRAY, linewidths=0.1 * points, gid="edges"))
    if directed:
        ax.add_collection(PolyCollection(tips, facecolors=GRAY, linewidths=0, gid="arrows"))


def _draw_nodes(ax: "Axes", nodes: list[_Node], centers: Floats, halves: Floats, points: float) -> None:
    from matplotlib.collections import PolyCollection
    from matplotlib.colors import to_rgb
    from matplotlib.patches import FancyBboxPatch, Polygon

    bars, tints = [], []
    for node, (x, y), (across, down) in zip(nodes, centers, halves):
        edge = np.array(to_rgb(_EDGES["observed" if node.is_observed else node.kind]))
        face = 1 - (1 - edge) * (0.25 if node.is_observed else 0.05)
        style = {
            "facecolor": face,
            "edgecolor": edge,
            "linewidth": (0.2 if node.is_observed else 0.1) * points,
        }
        if node.kind == "utility":
            rim = [(across, 0), (across - 1, down), (1 - across, down)]
            ax.add_artist(Polygon(np.concatenate([rim, np.negative(rim)]) + (x, y), **style))
            across -= 1
        else:
            corners = f"round,pad=0,rounding_size={0.5 * (node.kind == 'chance')}"
            ax.add_artist(FancyBboxPatch((x - across, y - down), 2 * across, 2 * down, corners, **style))
        ink = {"color": "black", "size": 100}  # Only the axes limit the size.
        write(ax, x, y - down + _HEAD / 2, node.title, (1, 1), weight="bold", **ink)
        left, right = x - across + _PAD, x + across - _PAD
        for place, (state, value) in enumerate(node.lines):
            level = y - down + _HEAD + _LINE * (place + 0.4)
            write(ax, left, level, state, (0.9, 0.9), ha="left", **ink)
            write(ax, right, level, _figure(node, value), (0.9, 0.9), ha="right", **ink)
            if node.kind != "utility":
                start, end = left - 0.2, left - 0.2 + value * (right - left + 0.4)
                bars.append(
                    [(start, level - 0.55), (end, level - 0.55), (end, level + 0.55), (start, level + 0.55)]
                )
                tints.append(1 - (1 - edge) * 0.35)
    ax.add_collection(PolyCollection(bars, facecolors=tints, linewidths=0, zorder=2, gid="bars"))
