"""The premises as a tree with a level for each input, so that a step visits only the rules that fire.

A node is a row: its term, its first child, and its next sibling. Below the last input, the term's place holds
a rule's number. Row 0 is the root, so as a link 0 means none.
"""

from fastci._core.compiler import helper
from fastci._core.typing import Floats, Ints

_KEY, _CHILD, _SIBLING = range(3)


@helper(inline=False)
def insert(nodes: Ints, count: int, premise: Ints, rule: int) -> int:
    """Add a rule to a tree of `count` nodes, and return the new count."""
    parent = 0
    for level in range(len(premise) + 1):
        is_leaf = level == len(premise)
        key, node = (rule, 0) if is_leaf else (premise[level], nodes[parent, _CHILD])
        while node and nodes[node, _KEY] != key:
            node = nodes[node, _SIBLING]
        if not node:
            node, count = count, count + 1
            nodes[node, _KEY], nodes[node, _CHILD], nodes[node, _SIBLING] = key, 0, nodes[parent, _CHILD]
            nodes[parent, _CHILD] = node
        parent = node
    return count


@helper(inline=False)
def find(nodes: Ints, degrees: Floats, path: Ints, fired: Ints) -> int:
    """List the rules whose terms all have degrees above 0, and return how many. `path` is scratch."""
    level = count = 0
    path[0] = nodes[0, _CHILD]
    while level >= 0:
        node = path[level]
        if not node:
            level -= 1
            continue
        path[level] = nodes[node, _SIBLING]
        if level == len(path) - 1:
            fired[count] = nodes[node, _KEY]
            count += 1
        elif degrees[nodes[node, _KEY]] > 0:
            level += 1
            path[level] = nodes[node, _CHILD]
    return count
