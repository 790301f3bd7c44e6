"""A system's graph, by which programs add and remove rules. Importing this imports networkx."""

import functools
from collections.abc import Callable
from typing import Any

import networkx

from fastci.compat.skfuzzy.control.rule import rules_in


class RuleGraph(networkx.DiGraph):
    """A graph that tells its `system` of the rules that enter or leave it. Its copies belong to none."""

    system: Any = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"system": None}


def _reporting(method: Callable[..., Any]) -> Any:
    @functools.wraps(method)
    def report(self: RuleGraph, /, *args: Any, **keywords: Any) -> Any:
        if self.system is None:
            return method(self, *args, **keywords)
        before = rules_in(self)
        try:
            return method(self, *args, **keywords)
        finally:
            self.system._follow(self, before)

    return report


_ADDING = "add_node", "add_nodes_from", "add_edge", "add_edges_from"
for _name in *_ADDING, "remove_node", "remove_nodes_from", "clear":
    setattr(RuleGraph, _name, _reporting(getattr(RuleGraph, _name)))
