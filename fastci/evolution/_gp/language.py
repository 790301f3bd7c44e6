"""The functions and terminals that trees are made of."""

import functools
import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastci._core.checks import as_floats, as_int
from fastci._core.errors import LimitError
from fastci._core.functions import is_compiled
from fastci._core.stored import storable
from fastci._core.typing import Array, Ints
from fastci.evolution._gp import text
from fastci.evolution._gp.functions import BUILT_IN, MAX_ARITY
from fastci.evolution._gp.nodes import FUNCTION, IF, NOT, RANDOM, VARIABLE, Grammar, survey
from fastci.evolution._gp.rewriting import WILDCARDS
from fastci.evolution._shown import Shown

MAX_BODY, MAX_VARIABLES = 256, 10**6


@storable("evolution.gp.Language")
@dataclass(frozen=True)
class Language(Shown):
    """The functions and terminals of which random trees are made, and the names that trees may use.

    Parameters
    ----------
    functions : sequence
        Names of built-in functions; one that is repeated is drawn more often. A function of your own is a
        pair of a name and its meaning: a compiled function of 1 to 4 numbers; the text of a tree, whose
        variables are the arguments in the order of their first use; or just a number of arguments, for a
        fitness that interprets trees itself.
    variables : sequence of str, or int
        A number n stands for x0 to x(n-1).
    constants : sequence of float
        Fixed terminals, such as 0 and 1.
    random_constants : (low, high), optional
        A terminal that is a new number from this range each time that it is drawn. It is drawn as often as a
        variable, or as half of the variables if that is more.

    Notes
    -----
    The built-in functions are + - * /, pow, neg, abs, square, sqrt, exp, log, sin, cos, tan, tanh, min and
    max, which give NaN or infinity where NumPy's do; the protected pdiv (0 if the divisor is 0), plog (0
    unless positive), psqrt (of the magnitude) and aq (a / sqrt(1 + b^2)); and not, and, or, xor, nand, nor,
    if, < and >, for which any number but 0 is true, and a true result is 1.

    Examples
    --------
    >>> Language(["+", "*", ("twice", "(+ a a)")], 2, random_constants=(-1, 1)).variables
    ('x0', 'x1')
    """

    functions: Sequence[Any]
    variables: Any
    constants: Sequence[float] = ()
    random_constants: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        if isinstance(self.functions, str) or not isinstance(self.functions, Sequence):
            raise TypeError(f"functions must be a list such as ['+', '*'], got {self.functions!r}")
        vars(self).update(
            functions=tuple(map(_as_function, self.functions)),
            variables=_as_variables(self.variables),
            constants=tuple(as_floats(self.constants, "constants", ndim=1).tolist()),
        )
        if self.random_constants is not None:
            ends = tuple(as_floats(self.random_constants, "random_constants", ndim=1).tolist())
            if len(ends) != 2 or ends[0] > ends[1]:
                raise ValueError(
                    f"random_constants must be a pair (low, high), got {self.random_constants!r}"
                )
            vars(self).update(random_constants=ends)
        _ = self._definitions  # Their faults come out here.

    def __reduce__(self) -> Any:
        return Language, (self.functions, self.variables, self.constants, self.random_constants)

    @functools.cached_property
    def _own(self) -> tuple[tuple[str, Any], ...]:
        return tuple(dict.fromkeys(entry for entry in self.functions if not isinstance(entry, str)))

    @functools.cached_property
    def _definitions(self) -> tuple[text.Words, list[list[int]]]:
        """The words, and for each function its body in terms of those that have none."""
        names, arities = list(BUILT_IN), [function.__code__.co_argcount for function in BUILT_IN.values()]
        words = text.Words(names, arities, self.variables)
        bodies: list[list[int]] = [[] for _ in names]
        for name, meaning in self._own:
            if name in names:
                raise ValueError(f"functions must have different names, but {name!r} is taken")
            body: list[int] = []
            if isinstance(meaning, str):
                body, parameters = text.parse(meaning, words)
                body, meaning = expand(body, words, bodies), len(parameters)
                if not FUNCTION <= body[0] < VARIABLE:
                    raise ValueError(f"the definition of {name} must call a function")
                if len(body) > MAX_BODY or meaning > WILDCARDS:
                    raise LimitError(
                        f"{name} has {len(body)} nodes and {meaning} arguments, above the limits of "
                        f"{MAX_BODY} and {WILDCARDS}; define a smaller function"
                    )
            names.append(name)
            arities.append(meaning if isinstance(meaning, int) else meaning.py_func.__code__.co_argcount)
            bodies.append(body)
        return words, bodies

    @property
    def _built_in(self) -> frozenset[str]:
        return frozenset(entry for entry in self.functions if isinstance(entry, str))

    @property
    def _words(self) -> text.Words:
        return self._definitions[0]

    @functools.cached_property
    def _columns(self) -> dict[str, int]:
        return {name: column for column, name in enumerate(self.variables)}

    @functools.cached_property
    def _grammar(self) -> Grammar:
        words, bodies = self._definitions
        parts = words.arities, [*itertools.chain(*bodies)], np.cumsum([0, *map(len, bodies)])
        return Grammar(*(np.array(part, np.int64) for part in parts))

    @functools.cached_property
    def _longest_body(self) -> int:
        return max(map(len, self._definitions[1]))

    @functools.cached_property
    def _alphabet(self) -> tuple[Ints, Ints]:
        """The nodes that random trees draw from: those with arguments, and the terminals, constants first."""
        names, arities, _ = self._words
        numbers = [names.index(entry if isinstance(entry, str) else entry[0]) for entry in self.functions]
        terminals = [
            *map(text.encode, self.constants),
            *range(VARIABLE, VARIABLE + len(self.variables)),
            *(FUNCTION + number for number in numbers if not arities[number]),
            *[RANDOM] * (0 if self.random_constants is None else max(1, len(self.variables) // 2)),
        ]
        functions = [FUNCTION + number for number in numbers if arities[number]]
        return np.array(functions, np.int64), np.array(terminals, np.int64)

    def _needs(self, nodes: Ints) -> tuple[list[int], bool]:
        """Return the numbers of the functions that evaluating `nodes` calls, and whether all is Boolean."""
        bodies = self._definitions[1]
        used: Array = np.zeros(len(bodies) + 1, np.uint8)
        binary = survey(nodes, used)
        for function in range(len(BUILT_IN), len(bodies)):
            if used[function] and bodies[function]:
                binary &= survey(np.array(bodies[function]), used)
        functions = [function for function in used[:-1].nonzero()[0].tolist() if not bodies[function]]
        return functions, binary and all(NOT <= function <= IF for function in functions)


def read(source: str, language: Language | Sequence[str] | None) -> tuple[Ints, Language]:
    """Return the nodes of a text, and its language: the given one, or the least that has these variables."""
    nodes, names = text.parse(source, (language if isinstance(language, Language) else _PLAIN)._words)
    if not isinstance(language, Language):
        used = sorted({node - FUNCTION for node in nodes if FUNCTION <= node < VARIABLE})
        variables = sorted(names, key=_natural) if language is None else language
        language = Language([_PLAIN._words.functions[function] for function in used], variables)
    if unknown := [name for name in names if name not in language._columns]:
        raise ValueError(
            f"{unknown[0]!r:.100} is none of the language's variables, {language.variables!r:.200}"
        )
    columns = [VARIABLE + language._columns[name] for name in names]
    return np.array([columns[node - VARIABLE] if node >= VARIABLE else node for node in nodes]), language


def language_of(texts: Sequence[Any]) -> Language:
    """Return the language with the functions and the sorted variables of these texts."""
    languages = [read(source, None)[1] for source in texts]
    functions = dict.fromkeys(name for language in languages for name in language.functions)
    variables = {name for language in languages for name in language.variables}
    return Language([*functions], sorted(variables, key=_natural))


def _natural(name: str) -> tuple[str, str]:
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), name), name


def expand(nodes: Sequence[int], words: text.Words, bodies: list[list[int]]) -> list[int]:
    """Return the nodes with each defined function replaced by its body."""

    def branch(function: int, arguments: list[list[int]]) -> list[int]:
        body = bodies[function] or [FUNCTION + function, *range(VARIABLE, VARIABLE + len(arguments))]
        parts = [arguments[node - VARIABLE] if node >= VARIABLE else [node] for node in body]
        text.check_extent(sum(map(len, parts)))
        return list(itertools.chain(*parts))

    return text.fold(nodes, words, lambda node: [node], branch)


def _as_function(entry: Any) -> str | tuple[str, Any]:
    if isinstance(entry, str):
        if entry not in BUILT_IN:
            raise ValueError(f"functions must be among {' '.join(BUILT_IN)}, or pairs, got {entry!r}")
        return str(entry)
    if not (isinstance(entry, tuple | list) and len(entry) == 2 and isinstance(entry[0], str)):
        raise TypeError(f"a function of your own must be a pair (name, meaning), got {entry!r}")
    name, meaning = entry
    if not name.isidentifier():
        raise ValueError(f"a function's name must be an identifier, got {name!r}")
    if is_compiled(meaning):
        as_int(meaning.py_func.__code__.co_argcount, f"the number of arguments of {name}", 1, MAX_ARITY)
    elif callable(meaning):
        raise TypeError(f"{name} must be compiled with fastci.jit or numba.njit")
    elif not isinstance(meaning, str):
        meaning = as_int(meaning, f"the number of arguments of {name}", 0, WILDCARDS)
    return name, meaning


def _as_variables(variables: Any) -> tuple[str, ...]:
    if isinstance(variables, str) or not np.iterable(variables):
        return tuple(f"x{i}" for i in range(as_int(variables, "variables, unless a list,", 0, MAX_VARIABLES)))
    names = tuple(variables)
    if not all(isinstance(name, str) for name in names):
        raise TypeError(f"variables must be strings, got {names!r:.100}")
    if len(set(names)) < len(names):
        raise ValueError(f"variables must have different names, got {names!r:.100}")
    if re.search(r"[\ud800-\udbff][\udc00-\udfff]", " ".join(names)):  # JSON would join the two.
        raise ValueError(f"variables must not have a character in two surrogates, got {names!r:.100}")
    return tuple(map(str, names))


_PLAIN = Language((), ())
