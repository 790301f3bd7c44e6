"""Propositional formulas: reading them, and their truth in many-valued logics."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple, NoReturn, TypeVar

import numpy as np

from fastci._core.errors import LimitError
from fastci._core.typing import Floats
from fastci.fuzzy._kernels import norms
from fastci.fuzzy._kernels.degrees import both_ways
from fastci.fuzzy._rules import MAX_NESTING
from fastci.fuzzy._sets.degrees import connect

Value = TypeVar("Value")
MAX_SECONDS = 10  # For the search that decides a formula of Łukasiewicz's logic.

# By rising precedence, each with its other spellings.
_CONNECTIVES = {
    "↔": ("<->", "iff"),
    "→": ("->", "implies"),
    "∨": ("|", "or"),  # noqa: RUF001
    "∧": ("&", "and"),
    "⊕": ("+",),
    "⊗": ("*",),
    "¬": ("~", "!", "not"),
}
IFF, IMPLIES, OR, AND, STRONG_OR, STRONG_AND, NOT = _ORDER = tuple(_CONNECTIVES)
_SIGNS = {word: sign for sign, words in _CONNECTIVES.items() for word in words} | {"true": "1", "false": "0"}
_TOKEN = re.compile(r"<->|->|[0-9]*\.[0-9]+|\w+|\S")


class Logic(NamedTuple):
    levels: int | None  # Its number of truth values, unless they fill the unit interval.
    implication: str
    strong: tuple[str, str] = ("min", "max")


LOGICS = {
    "classical": Logic(2, "goedel"),
    "lukasiewicz": Logic(None, "lukasiewicz_implication", ("lukasiewicz", "bounded_sum")),
    "goedel": Logic(None, "goedel"),
    "bochvar": Logic(3, "kleene_dienes"),
    "kleene": Logic(3, "kleene_dienes"),
    "heyting": Logic(3, "goedel"),
    "reichenbach": Logic(3, "lukasiewicz_implication"),
}


class Formula:
    """A formula, read by recursive descent.

    Attributes
    ----------
    names, constants
        Its variables in the order of their first use, and its numbers.
    """

    def __init__(self, text: str) -> None:
        if not isinstance(text, str):
            raise TypeError(f"formula must be a string, got {text!r:.80}")
        self._text, self._tokens = text, ["", *reversed(_TOKEN.findall(text))]
        self._postfix: list[str | float] = []
        self._read(0, 0)
        if self._tokens[-1]:
            self._fail("a connective or the end")
        self.names = [
            each for each in dict.fromkeys(self._postfix) if isinstance(each, str) and each not in _ORDER
        ]
        self.constants = {each for each in self._postfix if isinstance(each, float)}

    def fold(self, leaf: Callable[[str | float], Value], join: Callable[..., Value]) -> Value:
        """Return the formula's value from those of names and numbers, and `join(sign, *operands)`."""
        stack: list[Value] = []
        for item in self._postfix:
            if item in _ORDER:
                count = 1 if item == NOT else 2
                stack[-count:] = [join(item, *stack[-count:])]
            else:
                stack.append(leaf(item))
        return stack[0]

    def _read(self, rank: int, depth: int) -> None:
        sign, pending = _ORDER[rank], 0
        if sign == NOT:
            while self._take(NOT):
                pending += 1
            self._atom(depth)
        else:
            self._read(rank + 1, depth)
            while self._take(sign):
                self._read(rank + 1, depth)
                if sign == IMPLIES:  # It groups to the right.
                    pending += 1
                else:
                    self._postfix.append(sign)
        self._postfix += [sign] * pending

    def _atom(self, depth: int) -> None:
        if self._take("("):
            if depth == MAX_NESTING:
                raise LimitError(
                    f"the formula's brackets nest deeper than the limit of {MAX_NESTING}; split it"
                )
            self._read(0, depth + 1)
            if not self._take(")"):
                self._fail("a connective or ')'")
        elif (token := self._next()).isidentifier():
            self._postfix.append(self._tokens.pop())
        elif re.fullmatch(r"[0-9]*+\.[0-9]++|[0-9]++", token) and float(token) <= 1:
            self._postfix.append(float(token))
            self._tokens.pop()
        else:
            self._fail("a name, a truth value or '('")

    def _next(self) -> str:
        return _SIGNS.get(self._tokens[-1].lower(), self._tokens[-1])

    def _take(self, sign: str) -> bool:
        return self._next() == sign and bool(self._tokens.pop())

    def _fail(self, expected: str) -> NoReturn:
        found = repr(self._tokens[-1]) if self._tokens[-1] else "the end"
        raise ValueError(f"in {self._text!r:.80}: expected {expected}, got {found:.80}")


def truth(formula: Formula, values: Mapping[str, Floats], name: str) -> Floats:
    """Return a formula's truth in the logic `name`, for arrays of checked values."""
    logic = LOGICS[name]
    implies = norms.implication(logic.implication)
    connectives = {
        AND: norms.t_norm("min"),
        OR: norms.aggregation("max"),
        STRONG_AND: norms.t_norm(logic.strong[0]),
        STRONG_OR: norms.aggregation(logic.strong[1]),
        IMPLIES: implies,
        IFF: both_ways(implies),
    }

    def join(sign: str, a: Floats, b: Floats | None = None) -> Floats:
        if b is None:
            return connect(implies, a, np.zeros(())) if name == "goedel" else np.asarray(1 - a)
        result = connect(connectives[sign], a, b)
        return np.where((a == 0.5) | (b == 0.5), 0.5 + 0 * result, result) if name == "bochvar" else result

    return formula.fold(lambda leaf: values[leaf] if isinstance(leaf, str) else np.array(leaf), join)


def least_truth(formula: Formula) -> float:
    """Return the least truth in Łukasiewicz's logic on [0, 1], as the optimum of a mixed integer program."""
    from scipy.optimize import LinearConstraint, milp
    from scipy.sparse import coo_array

    # A term is a list of (column, coefficient). Column 0 is fixed at 1.
    Sum = list[tuple[int, float]]
    columns = {name: column for column, name in enumerate(formula.names, 1)}
    integral, rows = [False] * (1 + len(columns)), list[Sum]()
    one: Sum = [(0, 1.0)]

    def minus(a: Sum, b: Sum) -> Sum:
        return a + [(column, -coefficient) for column, coefficient in b]

    def excess(a: Sum, b: Sum) -> Sum:
        """Return max(a - b, 0) for a and b in [0, 1]. Each row is at least 0."""
        z, positive = [(len(integral), 1.0)], [(len(integral) + 1, 1.0)]
        integral.extend([False, True])
        rows.extend([minus(z + b, a), minus(positive, z), minus(one + a, b + z + positive)])
        return z

    def join(sign: str, a: Sum, b: Sum | None = None) -> Sum:
        if b is None:
            return minus(one, a)
        if sign in (STRONG_AND, STRONG_OR):
            z = excess(a, minus(one, b))
            return z if sign == STRONG_AND else minus(a + b, z)
        z = excess(a, b)
        return {AND: minus(a, z), OR: b + z, IMPLIES: minus(one, z), IFF: minus(one + a, b + z + z)}[sign]

    def named(*arguments: object) -> Sum:
        """Give a result its own column, which keeps the rows short."""
        result, own = join(*arguments), [(len(integral), 1.0)]  # type: ignore[arg-type]
        integral.append(False)
        rows.extend([minus(own, result), minus(result, own)])
        return own

    goal = formula.fold(lambda leaf: [(columns[leaf], 1.0) if isinstance(leaf, str) else (0, leaf)], named)
    entries = [(row, *entry) for row, terms in enumerate([goal, *rows]) for entry in terms]
    *places, coefficients = zip(*entries)
    cells = tuple(np.array(places, np.int32))  # SciPy 1.14's solver takes no wider indices.
    matrix = coo_array((coefficients, cells), (1 + len(rows), len(integral))).tocsr()
    result = milp(
        matrix[[0]].toarray()[0],
        integrality=integral,
        bounds=(np.arange(len(integral)) == 0, 1),
        constraints=LinearConstraint(matrix, 0),
        options={"time_limit": MAX_SECONDS, "mip_rel_gap": 0},
    )
    if result.x is not None:  # The solver's own value is blurred by its tolerances.
        values = {name: np.asarray(result.x[column].clip(0, 1)) for name, column in columns.items()}
        least = float(truth(formula, values, "lukasiewicz"))
        if result.success or least < 1 - 1e-6:
            return least
    raise LimitError(
        f"the formula was not decided within the limit of {MAX_SECONDS} s; give a number of levels"
    )
