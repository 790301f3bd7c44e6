"""A network as a reader finds it, piece by piece. Each fault is blamed on its place in the file."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NoReturn, TypeAlias, TypeVar

from fastci._core.errors import FormatError, LimitError
from fastci._core.typing import Floats
from fastci.bayes._names import State, as_parents, as_states, check_acyclic
from fastci.bayes._network import BayesNet
from fastci.bayes._rows import map_rows
from fastci.bayes._values import RowError, as_conditional

if TYPE_CHECKING:
    from fastci.bayes._decisions.network import DecisionNet

MAX_VARIABLES, MAX_STATES = 1_000_000, 10_000_000  # The states are those of all variables together.
MAX_NUMBERS = 100_000_000  # A short file can ask for any number, through `default` rows or noisy gates.

T = TypeVar("T")
Kind: TypeAlias = Literal["chance", "decision", "utility"]
Directed: TypeAlias = "BayesNet | DecisionNet"


def check_model(path: str, *, variables: int = 0, states: int = 0, numbers: int = 0) -> None:
    """Raise `LimitError` if a file's network is too large."""
    check_size(variables, MAX_VARIABLES, "variables", path)
    check_size(states, MAX_STATES, "states", path)
    check_size(numbers, MAX_NUMBERS, "numbers in its tables", path)


def check_size(size: int, limit: int, what: str, path: str) -> None:
    """Raise `LimitError` if the file has more than `limit` of `what`."""
    if size > limit:
        count = f"at least {size:,}" if size < 10**18 else "more than 10^18"
        raise LimitError(
            f"{path} has {count} {what}, above the limit of {limit:,}; "
            "build a network of that size from arrays"
        )


def as_network(
    states: Mapping[str, tuple[State, ...]],
    parents: Mapping[str, tuple[str, ...]],
    tables: Mapping[str, Floats],
) -> BayesNet:
    """Return the `BayesNet` of names and shapes that are checked, sooner than its constructor would."""
    check_acyclic(parents)
    try:
        return BayesNet._of(states, parents, map_rows(_as_distributions, tables))
    except ValueError:
        return BayesNet(states, parents, tables)  # It names the faulty row.


def _as_distributions(rows: Floats) -> Floats:
    axes: dict[str, Any] = {"row": range(len(rows)), "state": range(rows.shape[1])}
    return as_conditional(rows, "state", axes)


@dataclass(slots=True)
class _Node:
    kind: Kind
    place: int  # Of the latest statement about it.
    parents: tuple[str, ...] | None = None
    shape: tuple[int, ...] = ()  # Of its table, once it has its parents.
    values: Floats | None = None


class Draft:
    """Declare all nodes, then connect each, then fill each.

    Parameters
    ----------
    line_of
        Turns a place into a line. By default, places are lines.
    """

    def __init__(self, path: str, line_of: Callable[[int], int] = int) -> None:
        self.path, self._line_of = path, line_of
        self.nodes: dict[str, _Node] = {}
        self.states: dict[str, tuple[State, ...]] = {}  # Utilities have none.
        self._n_states = self._n_numbers = 0

    def fail(self, reason: str, place: int | None = None) -> NoReturn:
        raise FormatError(reason, self.path, None if place is None else self._line_of(place)) from None

    def _checked(self, place: int, check: Callable[..., T], *arguments: Any) -> T:
        try:
            return check(*arguments)
        except LimitError:
            raise
        except ValueError as error:
            self.fail(str(error), place)

    def declare(self, name: str, kind: Kind, states: Sequence[State], place: int) -> None:
        if name in self.nodes:
            self.fail(f"the variable {name!r} is declared twice", place)
        self.nodes[name] = _Node(kind, place)
        self._n_states += len(states)
        check_model(self.path, variables=len(self.nodes), states=self._n_states)
        if kind != "utility":
            self.states[name] = self._checked(place, as_states, states, name)

    def connect(self, name: str, parents: list[str], place: int) -> None:
        """Give a node its parents. Its table is counted here, before anything allocates it."""
        if (node := self.nodes.get(name)) is None:
            self.fail(f"there are probabilities for {name!r}, which is not declared", place)
        if node.parents is not None:
            self.fail(f"the probabilities of {name!r} are given twice", place)
        for parent in parents:
            if parent in self.nodes and parent not in self.states:
                self.fail(f"the utility {parent!r} cannot be a parent, as it is of {name!r}", place)
        node.parents, node.place = self._checked(place, as_parents, parents, name, self.states), place
        members = (*node.parents, name) if name in self.states else node.parents
        node.shape = tuple([len(self.states[member]) for member in members])
        if node.kind != "decision":
            self._n_numbers += math.prod(node.shape)
            check_model(self.path, numbers=self._n_numbers)

    def parents(self, name: str) -> tuple[str, ...]:
        return self.nodes[name].parents or ()

    def shape(self, name: str) -> tuple[int, ...]:
        return self.nodes[name].shape

    def fill(self, name: str, numbers: Floats, place: int) -> None:
        """Give a node its table, in C order."""
        if numbers.size != (size := math.prod(shape := self.shape(name))):
            self.fail(f"the table of {name!r} has {numbers.size} numbers, not {size}", place)
        self.nodes[name].values, self.nodes[name].place = numbers.reshape(shape), place

    def build(self, place_of_row: Callable[[str, tuple[int, ...]], int] | None = None) -> Directed:
        """Return a `BayesNet`, or a `DecisionNet` if there is a decision or a utility."""
        if not self.states:
            self.fail("the file declares no variable")
        of_kind: dict[Kind, dict[str, Any]] = {"chance": {}, "decision": {}, "utility": {}}
        for name, node in self.nodes.items():
            if node.values is None and node.kind != "decision":
                self.fail(f"the variable {name!r} has no table", node.place)
            of_kind[node.kind][name] = node.values
        tables, decisions, utilities = of_kind.values()
        parents = {name: self.parents(name) for name in self.nodes}
        try:
            if not (decisions or utilities):
                return as_network(self.states, parents, tables)
            from fastci.bayes._decisions.network import DecisionNet

            return DecisionNet(self.states, parents, tables, decisions=list(decisions), utilities=utilities)
        except RowError as error:
            name = error.variable
            self.fail(str(error), place_of_row(name, error.row) if place_of_row else self.nodes[name].place)
        except LimitError:
            raise
        except ValueError as error:
            self.fail(str(error))
