"""The settings of genetic programming, and its operators on trees."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeAlias

import numpy as np

from fastci._core.checks import as_bool, as_choice, as_float, as_int, as_seed
from fastci._core.memory import aligned_zeros, check_memory
from fastci._core.stored import storable
from fastci._core.threads import run_rows
from fastci._core.typing import Ints, Seed, Word
from fastci.evolution._checks import as_size
from fastci.evolution._gp import engine, introns, variation
from fastci.evolution._gp.language import Language
from fastci.evolution._gp.nodes import MAX_DEPTH, MAX_SIZE, Shape
from fastci.evolution._gp.tree import Forest, Tree, as_forest, build, shape_of
from fastci.evolution._operators import Selection, check_operator
from fastci.evolution._shown import Shown
from fastci.evolution.selection import Tournament

Keys: TypeAlias = Iterator[Word]

_TOURNAMENT = Tournament(5)
_CHANCES = "crossover_rate", "mutation_rate", "point_rate", "constant_rate", "fit_rate", "edit_rate"


@storable("evolution.gp.GP")
@dataclass(frozen=True)
class GP(Shown):
    """Genetic programming: select trees, let pairs exchange subtrees, mutate the children, and keep an elite.

    Parameters
    ----------
    population : int
    selection : from `fastci.evolution.selection`, or a compiled `selection(costs, count, key)`
    elite : int
        How many of the best pass to the next generation unchanged.
    distinct : bool
        Of trees whose fitness agrees to 8 digits, all but the smallest rank last. It keeps a regression from
        converging on one formula, but does not suit a fitness with few values.
    init : {"ramped", "grow", "full"}
        A full tree has all its leaves at its depth; a grown one may end sooner. Ramped is half and half.
    init_depth : int or (least, greatest)
        The first trees take these depths in turn.
    leaf_rate : float, optional
        The chance that growing puts a leaf where it may choose; by default the terminals' share of symbols.
    max_depth, max_size : int
        No tree is deeper, or has more nodes. They are at most 100 and 16,384.
    crossover_rate : float
        The chance that a pair exchanges subtrees. Of one that would break a limit, a random part is taken.
    inner_cut_rate : float or None
        The chance that a cut is at a function, not a leaf. With None all nodes are equally likely.
    guided : bool
        Avoid cuts in introns, the subtrees whose value makes no difference on a sample of the `Cases`.
    brood : int
        Each place in the next generation goes to the best of so many children of the same parents.
    mutation_rate, mutation_depth : float, int
        The chance that a child has a subtree replaced by a grown one, neither deeper than `mutation_depth`.
    point_rate : float
        The chance that a child has one node replaced by a symbol with as many arguments.
    constant_rate, constant_scale : float
        The chance that each of a child's constants, but the language's fixed ones, takes a normal step, and
        the steps' deviation.
    fit_rate : float
        The chance that a child's constants take a few steps of least squares on a sample of the `Cases`.
    edit_rate : float
        The chance that a child is simplified by identities.
    size_penalty : float
        What each node costs in selection. Reported values are without it.
    encapsulate_every : int, optional
        After each so many generations, a subtree of the best tree becomes a function of the language.

    Examples
    --------
    >>> language = Language(["+", "*"], ["x", "y"])
    >>> trees = GP(population=6, init="full", init_depth=(1, 3)).start(language, seed=0)
    >>> trees.sizes.tolist()
    [3, 3, 7, 7, 15, 15]
    """

    population: int = 500
    _: KW_ONLY
    selection: Selection | Callable[..., Any] = _TOURNAMENT
    elite: int = 1
    distinct: bool = False
    init: str = "ramped"
    init_depth: Any = (2, 6)
    leaf_rate: float | None = None
    max_depth: int = 17
    max_size: int = 256
    crossover_rate: float = 0.9
    inner_cut_rate: float | None = 0.9
    guided: bool = False
    brood: int = 1
    mutation_rate: float = 0.1
    mutation_depth: int = 3
    point_rate: float = 0.1
    constant_rate: float = 0.1
    constant_scale: float = 0.1
    fit_rate: float = 0.0
    edit_rate: float = 0.0
    size_penalty: float = 0.0
    encapsulate_every: int | None = None

    def __post_init__(self) -> None:
        def check(name: str, convert: Callable[..., Any], *limits: Any, optional: bool = False) -> None:
            if not (optional and vars(self)[name] is None):
                vars(self)[name] = convert(vars(self)[name], name, *limits)

        check("population", as_size, 2)
        check_operator(self.selection, Selection)
        check("elite", as_int, 0, self.population - 1)
        check("init", as_choice, ("ramped", "grow", "full"))
        check("init_depth", _as_depths)
        check("max_depth", as_int, 0, MAX_DEPTH)
        check("max_size", as_int, 1, MAX_SIZE)
        check("mutation_depth", as_int, 0, MAX_DEPTH)
        check("distinct", as_bool)
        check("guided", as_bool)
        check("brood", as_size)
        check("encapsulate_every", as_int, 1, optional=True)
        for name in *_CHANCES, "leaf_rate", "inner_cut_rate":
            check(name, as_float, 0, 1, optional=name not in _CHANCES)
        for name in "constant_scale", "size_penalty":
            check(name, as_float, 0)

    def start(self, language: Language, *, seed: Seed = None) -> Forest:
        """Return a random population."""
        return self._start(language, self.population, keys_of(seed))

    def cross(self, a: Any, b: Any, *, seed: Seed = None) -> tuple[Any, Any]:
        """Return the children of two trees, or of each pair from two sequences of trees."""
        first = self._admitted(a, "a")
        second = self._admitted(b, "b", first.language)
        if len(first) != len(second):
            raise ValueError(f"a and b must have as many trees, got {len(first)} and {len(second)}")
        rows = np.arange(2 * len(first)).reshape(2, -1).T.flatten()
        children = self._cross(first._joined(second), rows, len(rows), keys_of(seed))
        return (children[0], children[1]) if isinstance(a, Tree | str) else (children[::2], children[1::2])

    def mutate(self, trees: Any, *, seed: Seed = None) -> Any:
        """Return the mutant of a tree, or of each tree of a sequence. New nodes come from their language."""
        mutants = self._mutate(self._admitted(trees, "trees"), keys_of(seed))
        return mutants[0] if isinstance(trees, Tree | str) else mutants

    def _admitted(self, trees: Any, name: str, language: Language | None = None) -> Forest:
        forest = as_forest(trees, language)
        if (forest.sizes > self.max_size).any() or (forest.depths > self.max_depth).any():
            raise ValueError(
                f"{name} must keep within max_size={self.max_size} and max_depth={self.max_depth}"
            )
        return forest

    def _symbols(self, language: Language) -> variation.Symbols:
        if not isinstance(language, Language):
            raise TypeError(f"language must be a Language, got {language!r}")
        functions, terminals = language._alphabet
        if not (len(functions) and len(terminals)):
            raise ValueError("random trees need a language with a terminal, and a function with arguments")
        share = len(terminals) / (len(terminals) + len(functions))
        chance = share if self.leaf_rate is None else self.leaf_rate
        drawn = functions, terminals, *(language.random_constants or (0.0, 0.0))
        return variation.Symbols(language._grammar.arities, *drawn, chance, self.max_depth, self.max_size)

    def _start(self, language: Language, count: int, keys: Keys) -> Forest:
        check_memory(8.0 * count * (self.max_size + 8), f"a population of {count}", "lower it, or max_size")
        symbols, (least, greatest), turns = self._symbols(language), self.init_depth, np.arange(count)
        depths = np.minimum(least + turns // 2 % (greatest - least + 1), self.max_depth)
        grown = turns % 2 == 0 if self.init == "ramped" else np.full(count, self.init == "grow")
        settings = symbols, depths, grown * symbols.leaf_chance, next(keys)
        return build(variation.plant, count, self.max_size, language, *settings)

    def _cross(self, forest: Forest, rows: Ints, count: int, keys: Keys, guide: Any = None) -> Forest:
        """Return the first `count` children of the neighbors in `rows`. `guide` is `Cases` or None."""
        language, trees, cuts = forest.language, (forest._nodes, forest._starts), np.empty_like(rows)
        shape = shape_of(forest._nodes, language)
        inner = math.nan if self.inner_cut_rate is None else self.inner_cut_rate
        if guide is None:
            variation.choose_cuts(shape.sizes, forest._starts, rows, inner, next(keys), cuts)
        else:
            machine = engine.machine_for(language, language._needs(forest._nodes)[0])
            run_rows(
                "guiding",
                introns.guide,
                len(rows),
                *(*trees, shape.sizes, rows, inner, machine, guide._table, next(keys), cuts),
                row_seconds=2e-7 * len(forest._nodes) / len(forest),
                scratch=lambda: (
                    engine.new_scratch(language, self.max_size, guide._table.chunk),
                    np.empty(self.max_size, np.int64),
                    aligned_zeros(guide._table.chunk),
                ),
            )
        settings = self.max_depth, self.max_size, self.crossover_rate, next(keys)
        return build(variation.cross, count, self.max_size, language, *trees, shape, rows, cuts, *settings)

    def _mutate(self, forest: Forest, keys: Keys) -> Forest:
        if not (self.mutation_rate or self.point_rate or self.constant_rate):
            return forest
        rates = variation.Rates(*(getattr(self, name) for name in variation.Rates._fields))
        shape = Shape(*np.empty((2, self.max_size), np.int64))
        settings = forest._nodes, forest._starts, self._symbols(forest.language), rates, shape, next(keys)
        return build(variation.mutate, len(forest), self.max_size, forest.language, *settings)


def keys_of(seed: Seed, generation: int = 0) -> Keys:
    """Return an endless supply of keys, one for each call of a kernel."""
    source = np.random.PCG64(as_seed(seed)).advance(generation << 32)
    return (np.uint64(source.random_raw()) for _ in itertools.count())


def _as_depths(value: Any, name: str) -> tuple[int, int]:
    pair = tuple(value) if isinstance(value, tuple | list) else (value, value)
    if len(pair) != 2:
        raise ValueError(f"{name} must be an integer or a pair (least, greatest), got {value!r}")
    least = as_int(pair[0], name, 0, MAX_DEPTH)
    return least, as_int(pair[1], name, least, MAX_DEPTH)
