"""XDSL, the format of GeNIe and SMILE."""

import graphlib
import math
import re
import warnings
from collections.abc import Iterator

import numpy as np

from fastci._core.typing import Floats
from fastci.bayes._formats.draft import Directed, Draft, Kind
from fastci.bayes._formats.elements import DECLARATION, NOT_XML, Element, escaped, parse_xml
from fastci.bayes._formats.listing import Node, Rule, list_nodes
from fastci.bayes._formats.numerals import rows_as_text
from fastci.bayes._values import ROW_SUM_TOLERANCE

# Each kind of node, and the elements of its definition.
_NODES: dict[str, tuple[Kind, tuple[str, ...]]] = {
    "cpt": ("chance", ("state", "probabilities")),
    "deterministic": ("chance", ("state", "resultingstates")),
    "noisymax": ("chance", ("state", "strengths", "parameters")),
    "decision": ("decision", ("state",)),
    "utility": ("utility", ("utilities",)),
    "mau": ("utility", ("weights",)),
}
_ORDER = "fastci_order"  # GeNIe wants parents first, so a property keeps any other order of the variables.
_FOR_PYAGRUM = "fastci for pyAgrum"  # Which has the first parent fastest, where GeNIe has the last.
_LAST_REVERSING = (3, 3, 1)  # The latest version of pyAgrum that is known to.
_VARIABLES = Rule(rf"[^\s{NOT_XML}]+", "must not be empty, or have a space or a character that XML forbids")
_STATES = Rule(rf"[^{NOT_XML}]+", "must not be empty, or have a character that XML forbids")


def parse_xdsl(data: bytes, path: str, dialect: str | None) -> Directed:
    """Return the network in `data`."""
    root, draft = parse_xml(data, path, "smile"), Draft(path)
    nodes = _nodes_of(root)
    for name, node in nodes.items():
        if node.tag != "mau":
            draft.declare(name, _NODES[node.tag][0], list(map(_id, node.every("state"))), node.line)
    for name in draft.nodes:
        draft.connect(name, _parents(nodes[name]), (nodes[name].optional("parents") or nodes[name]).line)
    weights = _weights(nodes)
    for name in draft.nodes:
        if (node := nodes[name]).tag != "decision":
            source = node.one(_NODES[node.tag][1][-1])
            if node.tag == "deterministic":
                numbers = _deterministic(source, name, draft)
            elif node.tag == "noisymax":
                numbers = _noisy_max(node, name, draft)
            elif name in weights:
                with np.errstate(all="ignore"):  # The network refuses what is not finite.
                    numbers = source.numbers() * weights[name]
            else:
                numbers = source.numbers()
            draft.fill(name, numbers, source.line)
    if any(len(draft.parents(name)) > 1 for name in draft.nodes) and _is_pyagrums(root, dialect):
        for name, filled in draft.nodes.items():
            if nodes[name].tag == "cpt" and (table := filled.values) is not None:
                filled.values = _parents_reversed(table.reshape(*table.shape[-2::-1], -1))
    return draft.build()


def _is_pyagrums(root: Element, dialect: str | None) -> bool:
    if dialect is not None:
        return dialect == "pyagrum"
    for genie in (genie for part in root.every("extensions") for genie in part.every("genie")):
        if (writer := " ".join(genie.attributes.get("app", "").split())) == _FOR_PYAGRUM:
            return True
        if version := re.match(r"aGrUM (\d{1,9}(?:\.\d{1,9}){0,2})", writer):
            if tuple(map(int, version[1].split("."))) <= _LAST_REVERSING:
                return True
            warnings.warn(
                f"{genie.path} is read by the standard, but {version[0]} wrote it, whose earlier versions "
                'change the first parent fastest; pass dialect="pyagrum" if it does too, and '
                'dialect="standard" if not',
                stacklevel=4,
            )
    return False


def _parents_reversed(table: Floats) -> Floats:
    return table.transpose(*range(table.ndim - 2, -1, -1), -1)


def _id(element: Element) -> str:
    return element.attributes.get("id") or element.fail(f"this <{element.tag:.40}> has no id")


def _parents(node: Element) -> list[str]:
    return parents.text().split() if (parents := node.optional("parents")) else []


def _nodes_of(root: Element) -> dict[str, Element]:
    """Return the nodes by name. GeNIe's submodels only group the drawing: all their nodes are here."""
    if dynamic := root.optional("dynamic"):
        dynamic.fail("a dynamic network cannot be read; unroll it in GeNIe")
    root.allow("properties", "algparams", "nodes", "observationcost", "cases", "extensions")
    nodes = {}
    for node in root.one("nodes").children:
        if (name := _id(node)) in nodes:
            node.fail(f"the variable {name!r} is declared twice")
        if node.tag not in _NODES:
            node.fail(f"{name!r} is a <{node.tag:.40}> node, which cannot be read; give it a table in GeNIe")
        if "dynamic" in node.attributes:
            node.fail(f"{name!r} is part of a dynamic network, which cannot be read; unroll it in GeNIe")
        node.allow("parents", *_NODES[node.tag][1], "property")
        nodes[name] = node
    for note in (root.optional("properties") or root).every("property"):
        if note.attributes.get("id") == _ORDER:
            return {name: nodes[name] for name in note.text().split() if name in nodes} | nodes
    return nodes


def _deterministic(source: Element, name: str, draft: Draft) -> Floats:
    *sizes, size = draft.shape(name)
    codes, results = {state: code for code, state in enumerate(draft.states[name])}, source.text().split()
    if len(results) != math.prod(sizes):
        source.fail(f"{name!r} has {len(results)} resulting states, not {math.prod(sizes)}")
    if wrong := next((state for state in results if state not in codes), None):
        source.fail(f"{wrong[:40]!r} is not a state of {name!r}")
    table = np.zeros((len(results), size))
    table[np.arange(len(results)), [codes[state] for state in results]] = 1
    return table


def _noisy_max(node: Element, name: str, draft: Draft) -> Floats:
    """Each parent and the leak draw a state, and the one that is listed first wins."""
    *sizes, size = draft.shape(name)
    source, listed = node.one("parameters"), node.optional("strengths")
    if (numbers := source.numbers()).size != (expected := (sum(sizes) + 1) * size):
        source.fail(f"{name!r} has {numbers.size} parameters, not {expected}")
    rows = numbers.reshape(-1, size)
    if rows.min() < 0 or rows.max() > 2 or np.abs(rows.sum(axis=1) - 1).max() > ROW_SUM_TOLERANCE:
        source.fail(f"the parameters of {name!r} are not rows of probabilities that sum to 1")
    ends = np.cumsum(sizes, dtype=int)
    *causes, leak = np.split(rows / rows.sum(axis=1, keepdims=True), ends)
    if listed:  # For each parent, the states that its rows belong to.
        *orders, rest = np.split(listed.numbers(), ends)
        if rest.size or any(sorted(order) != list(range(count)) for order, count in zip(orders, sizes)):
            listed.fail(f"the strengths of {name!r} must list each state of each parent once, by number")
        causes = [cause[order.argsort()] for cause, order in zip(causes, orders)]
    table = leak[0]
    for cause in causes:  # Only sums and products, so that small probabilities keep their digits.
        table = table[..., None, :]
        table = table * (cause + _later(cause)) + _later(table) * cause
    return table


def _later(rows: Floats) -> Floats:
    """Return, for each state, the probability of those after it."""
    sums = np.zeros(rows.shape)
    np.cumsum(rows[..., :0:-1], axis=-1, out=sums[..., :-1][..., ::-1])
    return sums


def _weights(nodes: dict[str, Element]) -> dict[str, float]:
    """Return the weight in the total of each utility that is a term of a <mau> node's sum."""
    sums = {name: _parents(node) for name, node in nodes.items() if node.tag == "mau"}
    try:
        order = list(graphlib.TopologicalSorter(sums).static_order())
    except graphlib.CycleError as error:
        nodes[error.args[1][0]].fail(f"the parents make a cycle: {' -> '.join(error.args[1])}")
    weights: dict[str, float] = {}
    for name in filter(sums.__contains__, reversed(order)):
        if len(factors := nodes[name].one("weights").numbers()) != len(sums[name]):
            nodes[name].fail(f"{name!r} has {len(factors)} weights for {len(sums[name])} parents")
        for term, factor in zip(sums[name], factors.tolist()):
            if term not in nodes or _NODES[nodes[term].tag][0] != "utility":
                nodes[name].fail(f"the parents of {name!r} must be utilities, but {term!r} is none")
            weights[term] = weights.get(term, 0.0) + weights.get(name, 1.0) * factor
    return weights


def format_xdsl(net: Directed, dialect: str | None) -> Iterator[str]:
    """Yield the lines of a file."""
    nodes = {node.name: node for node in list_nodes(net, "XDSL", _VARIABLES, _STATES)}
    writer = _FOR_PYAGRUM if dialect == "pyagrum" else "fastci"
    if dialect in ("pgmpy", "pyagrum") and any(node.kind != "chance" for node in nodes.values()):
        raise ValueError(f"{dialect} reads no decision graph from XDSL; pyAgrum reads them from XMLBIF")
    depths: dict[str, int] = {}
    for name in graphlib.TopologicalSorter({name: nodes[name].parents for name in nodes}).static_order():
        depths[name] = max((depths[parent] + 1 for parent in nodes[name].parents), default=0)
    yield f'{DECLARATION}\n<smile version="1.0" id="unknown" numsamples="10000">'
    places = {name: place for place, name in enumerate(nodes)}
    if any(places[parent] > places[name] for name in nodes for parent in nodes[name].parents):
        yield f'  <properties>\n    <property id="{_ORDER}">{escaped(" ".join(nodes))}</property>'
        yield "  </properties>"
        nodes = {name: nodes[name] for name in sorted(nodes, key=depths.__getitem__)}
    yield "  <nodes>"
    for node in nodes.values():
        yield from _definition(node, dialect)
    yield f'  </nodes>\n  <extensions>\n    <genie version="1.0" app="{writer}" name="unknown">'
    widths = dict.fromkeys(depths.values(), 0)
    for name in nodes:  # Drawn in layers, with each node below its parents.
        left, top = 20 + 140 * widths[depths[name]], 20 + 100 * depths[name]
        widths[depths[name]] += 1
        yield (
            f'      <node id="{escaped(name)}"><name>{escaped(name)}</name><interior color="e5f6f7" />'
            '<outline color="000080" /><font color="000000" name="Arial" size="8" />'
            f"<position>{left} {top} {left + 120} {top + 50}</position></node>"
        )
    yield "    </genie>\n  </extensions>\n</smile>"


def _definition(node: Node, dialect: str | None) -> Iterator[str]:
    tag = "cpt" if node.kind == "chance" else node.kind
    yield f'    <{tag} id="{escaped(node.name)}">'
    for state in node.states:
        yield f'      <state id="{escaped(state)}" />'
    if node.parents:
        yield f"      <parents>{escaped(' '.join(node.parents))}</parents>"
    if node.values is not None:  # pgmpy and pyAgrum take single spaces only.
        inner = _NODES[tag][1][-1]
        values = _parents_reversed(node.values) if dialect == "pyagrum" else node.values
        yield f"      <{inner}>{' '.join(rows_as_text(values))}</{inner}>"
    yield f"    </{tag}>"
