"""Fuzzy inference: full rule tables on inputs from -1 to 1."""

import itertools
from dataclasses import dataclass

import numpy as np

from benchmarks.workload import Workload

OUTPUT_TERMS = 7


@dataclass(frozen=True)
class Controller:
    """A rule for each combination of evenly spaced terms. The output falls as the inputs' sum rises."""

    inputs: int
    terms: int
    gaussian: bool = False
    sugeno: bool = False
    resolution: int | None = None

    def shapes(self, count):
        """Return each term's parameters. Triangles reach their neighbours' peaks; sigma is half a step."""
        peaks, step = np.linspace(-1, 1, count).tolist(), 2 / (count - 1)
        return [(peak, step / 2) if self.gaussian else (peak - step, peak, peak + step) for peak in peaks]

    def table(self):
        """Return each rule's input terms and its output term, as numbers."""
        cells = list(itertools.product(range(self.terms), repeat=self.inputs))
        if self.sugeno:
            return list(zip(cells, itertools.count()))
        largest = self.inputs * (self.terms - 1)
        return [(cell, int((OUTPUT_TERMS - 1) * (1 - sum(cell) / largest) + 0.5)) for cell in cells]

    def rules(self):
        return [
            f"if {' and '.join(f'x{j} is t{term}' for j, term in enumerate(cell))} then y is o{conclusion}"
            for cell, conclusion in self.table()
        ]

    def functions(self):
        """Return each Takagi-Sugeno rule's coefficients, with the intercept last."""
        return np.random.default_rng(1).normal(size=(self.terms**self.inputs, self.inputs + 1)).tolist()

    def rows(self, count):
        return np.random.default_rng(0).uniform(-1, 1, (int(count), self.inputs))

    def system(self):
        from fastci.fuzzy import Gaussian, Linear, System, Triangle, Variable

        shape = Gaussian if self.gaussian else Triangle
        x = Variable((-1, 1), {f"t{i}": shape(*p) for i, p in enumerate(self.shapes(self.terms))})
        if self.sugeno:
            terms = [Linear(row[:-1], row[-1]) for row in self.functions()]
            options = {"conjunction": "product", "defuzzifier": "weighted_average"}
        else:
            terms, options = [shape(*p) for p in self.shapes(OUTPUT_TERMS)], {"resolution": self.resolution}
        y = Variable((-1, 1), {f"o{i}": term for i, term in enumerate(terms)})
        return System({f"x{j}": x for j in range(self.inputs)}, {"y": y}, self.rules(), **options)


@dataclass(frozen=True)
class Task:
    """A controller, and how many rows it is asked for."""

    controller: Controller
    rows: int = 100_000
    one_by_one: bool = False

    def prepare(self, scale=1.0):
        system, X = self.controller.system(), self.controller.rows(self.rows * scale)
        if self.one_by_one:
            rows = X.tolist()
            return lambda: [system(*row) for row in rows]
        return lambda: system.evaluate(X)


TASKS = {
    "mamdani": Task(Controller(2, 7)),
    "mamdani-call": Task(Controller(2, 7), rows=20_000, one_by_one=True),
    "mamdani-625": Task(Controller(4, 5)),
    "mamdani-gauss": Task(Controller(2, 7, gaussian=True, resolution=100)),
    "mamdani-smooth": Task(Controller(2, 7, gaussian=True), rows=20_000),
    "sugeno": Task(Controller(4, 3, gaussian=True, sugeno=True)),
    "sugeno-625": Task(Controller(4, 5, sugeno=True)),
}

WORKLOADS = tuple(
    Workload(name, task.prepare, batch=not task.one_by_one, hot_loop=name == "mamdani")
    for name, task in TASKS.items()
)
