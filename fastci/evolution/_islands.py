"""The island model's settings."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from fastci._core.checks import as_bool, as_choice, as_int
from fastci._core.errors import LimitError
from fastci._core.stored import storable
from fastci._core.typing import Ints
from fastci.evolution._algorithm import Algorithm, Counts, Memory, Plan
from fastci.evolution._ga import GA
from fastci.evolution._kernels import islands, nest
from fastci.evolution._kernels.state import RUNNING, STEP, Run
from fastci.evolution._nest import Nest, check_inner, nested_plan
from fastci.evolution._operators import Bound
from fastci.evolution._spaces import Space

MOST_SLOTS = 10_000
_SMALL_GA = GA(population=25)


@storable("evolution.Islands")
@dataclass(frozen=True)
class Islands(Algorithm):
    """Several populations that evolve apart, and now and then take in each other's best.

    A generation is one of each island, and their candidates are scored together. An island whose algorithm
    has ended scores no more, and the run ends when all have. The result's population is theirs, end to end;
    `x0` fills the first island first.

    Parameters
    ----------
    algorithms : an algorithm for one objective, or a sequence of them
    copies : int, optional
        The islands for each algorithm; island i starts with algorithm i modulo their number. The default is 4
        for a single algorithm or a contest, and else 1.
    topology : {"ring", "random", "isolated"}, a networkx graph, or pairs (source, target) of islands
        Where an island's migrants come from: the island before it; its partner, when all are paired at
        random; nowhere; or one of its neighbors, drawn each time. A graph's nodes are the islands, in order.
    contest : bool
        At each migration, the algorithm with the worst mean value, of those with several islands, gives up
        its worst one to a copy of the best island of the algorithm with the best mean.
    interval : int
        The generations between migrations.
    n_migrants : int
        So many of the best of the source's population are copied over the worst of an island's newly scored
        candidates, the best over the worst and each if it is better. They are not scored again.

    Examples
    --------
    >>> from fastci.evolution import Bits, maximize, problems
    >>> algorithm = Islands(GA(population=20), copies=3)
    >>> result = maximize(problems.onemax, Bits(60), algorithm, generations=80, seed=0)
    >>> result.fun, len(result.population)
    (60.0, 60)
    """

    algorithms: Algorithm | Sequence[Algorithm] = _SMALL_GA
    copies: int | None = None
    _: KW_ONLY
    topology: Any = "ring"
    contest: bool = False
    interval: int = 20
    n_migrants: int = 2

    def __post_init__(self) -> None:
        given = tuple(self.algorithms) if isinstance(self.algorithms, tuple | list) else (self.algorithms,)
        for algorithm in given:
            check_inner(algorithm, "each of algorithms")
        contest = as_bool(self.contest, "contest")
        usual = 4 if contest or len(given) == 1 else 1
        copies = usual if self.copies is None else as_int(self.copies, "copies", 1)
        count = as_int(len(given) * copies, "the number of islands", 1)
        if contest and min(len(given), copies) < 2:
            raise ValueError("a contest needs at least 2 algorithms, and at least 2 copies of each")
        if (slots := count * (len(given) if contest else 1)) > MOST_SLOTS:
            raise LimitError(
                f"the islands{', times the algorithms,' * contest} are {slots}, "
                f"above the limit of {MOST_SLOTS}; use fewer"
            )
        if isinstance(self.topology, str):
            as_choice(self.topology, "topology", ("ring", "random", "isolated"))
        else:
            vars(self).update(topology=_as_edges(self.topology, count))
        vars(self).update(
            algorithms=given,
            copies=copies,
            contest=contest,
            interval=as_int(self.interval, "interval", 1),
            n_migrants=as_int(self.n_migrants, "n_migrants"),
        )

    @property
    def _slots(self) -> Any:
        """The algorithm of each slot."""
        algorithms: Any = self.algorithms
        return algorithms * self._count if self.contest else algorithms * self.copies

    @property
    def _count(self) -> int:
        return len(self.algorithms) * self.copies  # type: ignore[arg-type, operator]

    def _sources(self) -> Ints:
        """Return the bounds, within this array, of each island's list of neighbors; and then the lists."""
        count = self._count
        pairs = () if isinstance(self.topology, str) else self.topology
        if self.topology == "ring" and count > 1:
            pairs = [(island, (island + 1) % count) for island in range(count)]
        edges = np.array(pairs, np.int64).reshape(-1, 2)
        sources, targets = edges[np.argsort(edges[:, 1], kind="stable")].T
        return np.append(count + 1 + np.searchsorted(targets, np.arange(count + 1)), sources)

    def _plan(self, space: Space, objectives: int) -> Plan:
        count, slots = self._count, self._slots
        kinds = len(slots) // count
        plans = [algorithm._plan(space, 1) for algorithm in self.algorithms]  # type: ignore[union-attr]
        copies, most = count // len(plans), max(plan.rows for plan in plans)
        block = count * most if kinds > 1 else copies * sum(plan.rows for plan in plans)
        settings = count, kinds, block, self.interval, self.n_migrants, self.topology == "random"
        scratch = np.zeros(count + 2 * most, np.int64)
        own = Plan(
            islands.step,
            rows=2 * block,
            first=copies * sum(plan.first for plan in plans),
            batch=min(plan.batch for plan in plans),
            operators=tuple(Bound(kernel, STEP) for kernel in (islands.migrate, islands.compete)[:kinds]),
            reals=np.zeros(most),
            integers=np.concatenate(
                [settings, np.arange(count) % kinds, scratch[:count], self._sources(), scratch]
            ),
            generations=max(plan.generations for plan in plans),
            seconds=count * max(plan.seconds for plan in plans),
        )
        return nested_plan(own, plans * (len(slots) // len(plans)), space, 2 * block)

    def _in_use(self, runs: Nest) -> Ints:
        return np.arange(self._count) * runs.own[islands.KINDS] + runs.own[islands.FIELDS :][: self._count]

    def _begin(self, run: Run, space: Space, given: int) -> None:
        runs, row = Nest(run, self._slots), 0
        used = self._in_use(runs).tolist()
        # Idle slots are stored too, so they must hold members.
        for slot in set(range(len(runs.table))) - set(used):
            runs.begin(slot, space, run.genes[: runs.table[slot, nest.FIRST]].copy(), 0)
        for slot in used:
            runs.begin(slot, space, run.genes[row:], given - row)
            row += int(runs.table[slot, nest.FIRST])

    def _memory(self, run: Run) -> Memory:
        runs, generation = Nest(run, self._slots), int(run.status["generation"])
        kinds = int(runs.own[islands.KINDS])
        names = [
            f"island {slot // kinds}" + f", algorithm {slot % kinds}" * (kinds > 1)
            for slot in range(len(runs.table))
        ]
        memory = runs.memory(generation, names)
        if generation:
            memory["algorithms"] = Counts(runs.own[islands.FIELDS :][: self._count], 0, kinds - 1)
        return memory

    def _revive(self, run: Run, plan: Plan, candidates: int) -> None:
        runs, members, born = Nest(run, self._slots), 0, 0
        as_int(int(run.status["population_stop"]), "the rows of population", 1, int(runs.own[islands.BLOCK]))
        for slot in self._in_use(runs).tolist():
            status = runs.revive(slot, plan, members).status
            members += runs.table[slot, nest.MEMBERS]
            born += runs.table[slot, nest.BORN] * (status["verdict"] == RUNNING)
        run.status["population_stop"], run.status["candidates_start"] = members, runs.own[islands.BLOCK]
        run.status["candidates_stop"] = runs.own[islands.BLOCK] + max(born, 1)


def _as_edges(network: Any, count: int) -> tuple[tuple[int, int], ...]:
    if hasattr(network, "to_directed"):
        if len(network) != count:
            raise ValueError(f"topology must have a node for each of the {count} islands, got {len(network)}")
        numbers = {node: number for number, node in enumerate(network)}
        network = [(numbers[source], numbers[target]) for source, target in network.to_directed().edges()]
    network = network.tolist() if isinstance(network, np.ndarray) else network
    if not isinstance(network, tuple | list) or not all(
        isinstance(edge, tuple | list | np.ndarray) and len(edge) == 2 for edge in network
    ):
        raise TypeError(
            f"topology must be a name, a networkx graph or pairs of islands, got {network!r:.200}"
        )
    name = "an island in topology"
    return tuple((as_int(a, name, 0, count - 1), as_int(b, name, 0, count - 1)) for a, b in network)
