"""A tree, and many of them in flat arrays."""

import itertools
import numbers
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self, overload

import numpy as np

from fastci._core.checks import as_bool, as_int
from fastci._core.memory import check_memory
from fastci._core.progress import paced
from fastci._core.stored import storable
from fastci._core.typing import Array, Floats, Ints
from fastci.evolution._gp import engine, text
from fastci.evolution._gp.language import Language, expand, language_of, read
from fastci.evolution._gp.nodes import FUNCTION, VARIABLE, Shape, gather, measure


@storable("evolution.gp.Tree")
class Tree:
    """An expression, read from the prefix form that `str` gives. It never changes, and can be compared.

    Parameters
    ----------
    text : str
        Such as "(+ (* 3 x) 4)". It may use any built-in function. A variable whose name is no identifier
        stands in double quotes.
    language : Language or sequence of str, optional
        The language, or just the variables. By default they are those of the text, sorted, x2 before x10.

    Attributes
    ----------
    language : Language

    Notes
    -----
    A node's place is its number in prefix order, so the root has place 0.

    Examples
    --------
    >>> tree = Tree("(+ (* 3 x) (/ 8 2))")
    >>> tree.size, tree.depth, tree.evaluate({"x": [0, 2]}).tolist()
    (7, 2, [4.0, 10.0])
    >>> tree.edited().formula
    '3 * x + 4'
    """

    __slots__ = ("_language", "_nodes")

    def __init__(self, text: str, language: Language | Sequence[str] | None = None) -> None:
        self._nodes, self._language = read(text, language)

    @classmethod
    def _of(cls, nodes: Any, language: Language) -> Self:
        tree = cls.__new__(cls)
        tree._nodes, tree._language = np.array(nodes, np.int64), language
        return tree

    def _checked(self) -> Self:
        text.check_extent(self.size, self.depth)
        return self

    def _stored(self) -> dict[str, Any]:
        return {"text": str(self), "language": self._language}

    def __reduce__(self) -> Any:
        return Tree, (str(self), self._language)

    def __str__(self) -> str:
        return text.prefix(self._nodes.tolist(), self._language._words)

    def __repr__(self) -> str:
        return f"Tree({textwrap.shorten(str(self), 200, placeholder=' ...')!r})"

    def __eq__(self, other: object) -> bool:
        return str(self) == str(other) if isinstance(other, Tree) else NotImplemented

    def __hash__(self) -> int:
        return hash(str(self))

    @property
    def language(self) -> Language:
        return self._language

    @property
    def size(self) -> int:
        """The number of nodes."""
        return len(self._nodes)

    @property
    def depth(self) -> int:
        """The level of the deepest node; that of the root is 0."""
        return int(shape_of(self._nodes, self._language).heights[0])

    @property
    def formula(self) -> str:
        """The tree with its arithmetic in the usual notation, and with every digit of its constants."""
        return text.infix(self._nodes.tolist(), self._language._words)

    @property
    def symbol(self) -> str | float:
        """The root: the name of a function or a variable, or a constant."""
        node, words = int(self._nodes[0]), self._language._words
        if node < FUNCTION:
            return text.decode(node)
        return words.functions[node - FUNCTION] if node < VARIABLE else words.variables[node - VARIABLE]

    @property
    def children(self) -> tuple["Tree", ...]:
        """The arguments of the root."""
        sizes, places = shape_of(self._nodes, self._language).sizes, [1]
        while places[-1] < self.size:
            places.append(places[-1] + sizes[places[-1]])
        return tuple(self._of(self._nodes[a:b], self._language) for a, b in itertools.pairwise(places))

    def _span(self, place: int) -> tuple[int, int]:
        place = as_int(place, "place", 0, self.size - 1)
        return place, place + shape_of(self._nodes, self._language).sizes[place]

    def subtree(self, place: int) -> "Tree":
        """Return the subtree whose root has this place."""
        return self._of(self._nodes[slice(*self._span(place))], self._language)

    def replaced(self, place: int, subtree: "Tree | str") -> "Tree":
        """Return this tree with `subtree` instead of the one whose root has this place."""
        start, stop = self._span(place)
        parts = self._nodes[:start], _nodes_in(self._language, subtree), self._nodes[stop:]
        return self._of(np.concatenate(parts), self._language)._checked()

    def evaluate(self, X: Any) -> Floats:
        """Return the output for each row of `X`, which has a column for each variable of the language.

        The columns of a DataFrame go by name. A mapping of arrays that broadcast gives their shape.
        """
        return Forest._of(self._nodes, np.array([0, self.size]), self._language).evaluate(X)[0]

    def edited(self) -> "Tree":
        """Return a simpler tree that has the same value wherever all parts of this one are finite.

        Constant parts are worked out and identities are used. If the tree has only Boolean functions, its
        variables count as 0 or 1, and what its truth table does not need is cut, if at most 16 variables and
        1000 nodes are left.
        """
        from fastci.evolution._gp.editing import edited

        return edited(self)

    def encapsulated(self, place: int, name: str, *, constants: bool = False) -> "Tree":
        """Make the subtree at `place` a function, and return this tree with a call wherever it fits.

        The result's language has the function. Its arguments are the subtree's different variables, and with
        `constants` also its different constants.
        """
        from fastci.evolution._gp.editing import encapsulate

        return encapsulate(Forest([self]), self.subtree(place), name, as_bool(constants, "constants"))[0]

    def expanded(self) -> "Tree":
        """Return this tree with each defined function written out."""
        return self._of(expand(self._nodes.tolist(), *self._language._definitions), self._language)._checked()

    def to_sympy(self) -> Any:
        """Return an expression of SymPy, which must be installed. Protected functions become `Piecewise`."""
        from fastci.evolution._gp.symbolic import to_sympy

        return to_sympy(self.expanded()._nodes.tolist(), self._language)


@storable("evolution.gp.Forest")
class Forest(Sequence[Tree]):
    """A sequence of trees of one language, which are evaluated together. Arrays index it as in NumPy.

    Parameters
    ----------
    trees : iterable of Tree or str
    language : Language or sequence of str, optional
        By default that of the first `Tree`, or else the functions and the sorted variables of all the texts.

    Attributes
    ----------
    language : Language

    Examples
    --------
    >>> Forest(["(+ x y)", "(* x x)"]).evaluate([[3, 1], [5, 2]]).tolist()
    [[4.0, 7.0], [9.0, 25.0]]
    """

    def __init__(self, trees: Iterable[Tree | str], language: Language | Sequence[str] | None = None) -> None:
        if isinstance(trees, str) or not isinstance(trees, Iterable):
            raise TypeError(f"trees must be a sequence of trees, got {trees!r:.100}")
        trees = list(trees)
        if language is None:
            given: list[Any] = [tree for tree in trees if isinstance(tree, Tree)]
            language = given[0].language if given else language_of(trees)
        self._language = language if isinstance(language, Language) else Language((), language)
        parts = [_nodes_in(self._language, tree) for tree in trees]
        self._nodes: Ints = np.concatenate([np.empty(0, np.int64), *parts])
        self._starts: Ints = np.cumsum([0, *map(len, parts)])

    @classmethod
    def _of(cls, nodes: Ints, starts: Ints, language: Language) -> Self:
        forest = cls.__new__(cls)
        forest._nodes, forest._starts, forest._language = nodes, starts, language
        return forest

    def _stored(self) -> dict[str, Any]:
        return {"trees": list(map(str, self)), "language": self._language}

    def __repr__(self) -> str:
        return f"<Forest of {len(self)} trees>"

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __iter__(self) -> Iterator[Tree]:
        for start, stop in itertools.pairwise(self._starts.tolist()):
            yield Tree._of(self._nodes[start:stop], self._language)

    @overload
    def __getitem__(self, index: int) -> Tree: ...
    @overload
    def __getitem__(self, index: slice | Array | list[int]) -> "Forest": ...
    def __getitem__(self, index: Any) -> Any:
        try:
            if isinstance(index, numbers.Integral):
                row = range(len(self))[index]
                return Tree._of(self._nodes[self._starts[row] : self._starts[row + 1]], self._language)
            rows = np.arange(len(self))[index].flatten()
        except (IndexError, ValueError, OverflowError):
            raise IndexError(f"a forest of {len(self)} trees has none at {index!r:.100}") from None
        starts = np.concatenate([[0], np.cumsum(self.sizes[rows])])
        nodes = np.empty(starts[-1], np.int64)
        gather(self._nodes, self._starts, rows, nodes)
        return self._of(nodes, starts, self._language)

    def _joined(self, other: "Forest") -> "Forest":
        starts = np.concatenate([self._starts, other._starts[1:] + len(self._nodes)])
        return self._of(np.concatenate([self._nodes, other._nodes]), starts, self._language)

    @property
    def language(self) -> Language:
        return self._language

    @property
    def sizes(self) -> Ints:
        """The number of nodes of each tree."""
        return self._starts[1:] - self._starts[:-1]

    @property
    def depths(self) -> Ints:
        """The depth of each tree."""
        return shape_of(self._nodes, self._language).heights[self._starts[:-1]]

    def evaluate(self, X: Any) -> Floats:
        """Return `Tree.evaluate` of each tree, along a first axis."""
        matrix, shape = engine.as_inputs(X, self._language.variables)
        return engine.outputs(self._nodes, self._starts, self._language, matrix).reshape(len(self), *shape)


def _nodes_in(language: Language, tree: Tree | str) -> Ints:
    """Return a tree's nodes as `language` numbers them."""
    if isinstance(tree, Tree):
        if (own := tree._language) is language:
            return tree._nodes
        if own._own != language._own[: len(own._own)]:
            raise ValueError("the language must begin its own functions with those of each tree's language")
        if own.variables == language.variables:
            return tree._nodes
    return read(str(tree) if isinstance(tree, Tree) else tree, language)[0]


def shape_of(nodes: Ints, language: Language) -> Shape:
    shape = Shape(np.empty_like(nodes), np.empty_like(nodes))
    measure(nodes, language._grammar.arities, shape)
    return shape


def as_forest(trees: Any, language: Language | None = None) -> Forest:
    """Return a tree, a text or a sequence of them as a forest."""
    if isinstance(trees, Forest) and language in (None, trees.language):
        return trees
    return Forest([trees] if isinstance(trees, Tree | str) else trees, language)


def build(kernel: Any, count: int, longest: int, language: Language, *args: Any) -> Forest:
    """Return the forest that `kernel(start, stop, *args, out, ends)` writes."""
    check_memory(8.0 * count * (longest + 1), f"room for {count} trees of {longest} nodes", "lower max_size")
    out, ends = np.empty(count * longest, np.int64), np.zeros(count + 1, np.int64)
    for start, stop in paced("breeding", count, 1e-8 * longest):
        kernel(start, stop, *args, out, ends)
    out.resize(ends[-1], refcheck=False)
    return Forest._of(out, ends, language)
