"""Irregular rule bases, single rows, set-up, other operators, and odd tables and relations."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from benchmarks.fuzzy import clustering
from benchmarks.fuzzy.inference import Controller, Task
from benchmarks.peers.fuzzy import clustering as clustering_peers
from benchmarks.peers.fuzzy import inference, relations
from benchmarks.peers.fuzzy.inference import POINTS, SAMPLED
from benchmarks.peers.row import Peer, Row
from benchmarks.peers.shapes import LEVEL

TABLE = Controller(2, 7)
CALLS = 2000


@dataclass(frozen=True)
class Irregular:
    """Uneven triangles that overlap, and weighted rules with "or" and hedges on up to three inputs each."""

    inputs: int
    outputs: int
    rules: int
    defuzzifier: str = "centroid"
    rows: int = CALLS
    one_by_one: bool = False
    text: list = field(default_factory=list)
    corners: dict = field(default_factory=dict)

    def __post_init__(self):
        rng = np.random.default_rng(0)
        for name in (*(f"x{j}" for j in range(self.inputs)), *(f"y{j}" for j in range(self.outputs))):
            peaks = np.sort(rng.uniform(-1, 1, 7))
            self.corners[name] = np.c_[
                peaks - rng.uniform(0.2, 0.7, 7), peaks, peaks + rng.uniform(0.2, 0.7, 7)
            ]
        for _ in range(self.rules):
            premise, *others = (
                f"x{j} is {rng.choice(['', '', 'not ', 'very ', 'somewhat '])}t{rng.integers(7)}"
                for j in rng.permutation(self.inputs)[: rng.integers(1, 4)]
            )
            premise += "".join(f" {rng.choice(['and', 'and', 'or'])} {other}" for other in others)
            conclusion = f"y{rng.integers(self.outputs)} is t{rng.integers(7)}"
            self.text.append(f"if {premise} then {conclusion} with {rng.uniform(0.1, 1):.2f}")

    def data(self):
        return np.random.default_rng(1).uniform(-1, 1, (self.rows, self.inputs))

    def system(self):
        from fastci.fuzzy import System, Triangle, Variable

        variables = [
            (name, Variable((-1, 1), {f"t{i}": Triangle(*row) for i, row in enumerate(corners)}))
            for name, corners in self.corners.items()
        ]
        inputs, outputs = dict(variables[: self.inputs]), dict(variables[self.inputs :])
        return System(inputs, outputs, self.text, defuzzifier=self.defuzzifier)

    def prepare(self):
        system, X = self.system(), self.data()
        rows = X.tolist()
        return (lambda: [system(*row) for row in rows]) if self.one_by_one else lambda: system.evaluate(X)

    def with_ferrifuzz(self):
        import ferrifuzz

        system, X = ferrifuzz.FuzzySystem(resolution=POINTS, defuzz_method=self.defuzzifier), self.data()
        for name, corners in self.corners.items():
            variable = ferrifuzz.Variable(name, -1, 1)
            for i, row in enumerate(corners):
                variable[f"t{i}"] = ferrifuzz.mf.triangle(*row)
            (system.add_input if name.startswith("x") else system.add_output)(variable)
        system.add_rules(self.text)
        rows, columns = X.tolist(), {f"x{j}": column.copy() for j, column in enumerate(X.T)}
        if self.one_by_one:
            return lambda: [system.evaluate(row) for row in rows]
        return lambda: np.column_stack(list(system.compute_batch(columns).values()))

    def check(self, ours, theirs):
        """With the peer's points, fastci gives its numbers; without them, nearly all within a step."""
        alike = self.system().replace(resolution=POINTS + 1, sampling="endpoints")
        np.testing.assert_allclose(alike.evaluate(self.data()), theirs, rtol=0, atol=1e-12)
        assert np.nanquantile(abs(np.ravel(ours) - np.ravel(theirs)), 0.95) < 2 / POINTS

    def row(self, name):
        return Row(
            name, self.prepare, (Peer("ferrifuzz", self.with_ferrifuzz, self.check, LEVEL, note=SAMPLED),)
        )


def batches_of_one():
    system, X = TABLE.system(), TABLE.rows(CALLS)[:, None]
    return lambda: [system.evaluate(row) for row in X]


def ferrifuzz_batches_of_one():
    system = inference.ferrifuzz_system(TABLE)
    batches = [{"x0": row[:1], "x1": row[1:]} for row in TABLE.rows(CALLS)]
    return lambda: [system.compute_batch(batch)["y"][0] for batch in batches]


def first_answer():
    row = TABLE.rows(1)[0].tolist()
    return lambda: TABLE.system()(*row)


def ferrifuzz_first_answer():
    row = TABLE.rows(1)[0].tolist()
    return lambda: inference.ferrifuzz_system(TABLE).evaluate(row)


def table_row(name, prepare, theirs, floor):
    check = partial(inference.check, TABLE, *inference.PEERS["ferrifuzz"][1:])
    return Row(name, prepare, (Peer("ferrifuzz", theirs, check, floor, note=SAMPLED),))


def summed_row(name, resolution, floor=None, note=""):
    task = Task(Controller(2, 7, gaussian=True, resolution=resolution, summed=True), rows=CALLS)
    prepare, sampling, gap = inference.PEERS["pyfuzzylite"]
    check = partial(inference.check, task.controller, sampling, 1e-12 if resolution else gap)
    peer = Peer("pyfuzzylite", partial(prepare, task, CALLS), check, floor, note=note)
    return Row(name, task.prepare, (peer,))


def cmeans_row(name, **sizes):
    task = clustering.Task(**sizes)
    peer = clustering_peers.peer("fuzzy-c-means", clustering_peers.with_fuzzy_c_means, task, LEVEL)
    return Row(name, task.prepare, (peer,))


def compose_row(name, rows, terms, columns, with_numpy, calls=1, floor=LEVEL):
    def repeated(function):
        rng = np.random.default_rng(0)
        A, B = rng.random((rows, terms)), rng.random((terms, columns))
        return lambda: [function(A, B) for _ in range(calls)]

    def prepare():
        from fastci.fuzzy.relations import compose

        return repeated(compose)

    return Row(name, prepare, (Peer("numpy", partial(repeated, with_numpy), relations.same, floor),))


def by_terms(A, B):
    result = np.minimum(A[:, :1], B[0])
    for k in range(1, len(B)):
        np.maximum(result, np.minimum(A[:, k, None], B[k]), out=result)
    return result


def at_once(A, B):
    return np.minimum(A[:, :, None], B).max(axis=1)


ROWS = (
    Irregular(3, 4, 80).row("fuzzy-irregular"),
    Irregular(100, 1, 10, one_by_one=True).row("fuzzy-wide-call"),
    Irregular(3, 1, 40, "bisector").row("fuzzy-bisector"),
    summed_row("fuzzy-sampled-sum", POINTS, LEVEL),
    summed_row("fuzzy-smooth-sum", None, note=f"ours is within 1e-6, theirs takes {POINTS} points"),
    table_row("fuzzy-one-row", batches_of_one, ferrifuzz_batches_of_one, LEVEL),
    table_row("fuzzy-build", first_answer, ferrifuzz_first_answer, None),
    cmeans_row("cmeans-small", rows=150, features=4, clusters=3, steps=8),
    cmeans_row("cmeans-wide", rows=1000, features=500, clusters=2, steps=3),
    compose_row("compose-thin", 100_000, 2, 13, by_terms),
    compose_row("compose-tiny", 3, 3, 3, at_once, calls=CALLS, floor=None),
)
