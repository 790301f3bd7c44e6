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
    tsukamoto: bool = False  # With `sugeno`, each rule concludes a ramp in place of a linear function.
    summed: bool = False  # Whether the sum aggregates, in place of max.

    def shapes(self, count):
        """Return each term's parameters. Triangles reach their neighbors' peaks; sigma is half a step."""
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

    def ramps(self):
        """Return each Tsukamoto rule's foot and top."""
        return np.random.default_rng(1).uniform(-1, 1, (self.terms**self.inputs, 2)).tolist()

    def rows(self, count):
        return np.random.default_rng(0).uniform(-1, 1, (int(count), self.inputs))

    def system(self):
        from fastci.fuzzy import Gaussian, Linear, Piecewise, System, Triangle, Variable

        shape = Gaussian if self.gaussian else Triangle
        x = Variable((-1, 1), {f"t{i}": shape(*p) for i, p in enumerate(self.shapes(self.terms))})
        if self.sugeno:
            if self.tsukamoto:
                terms = [Piecewise(sorted([(foot, 0), (top, 1)])) for foot, top in self.ramps()]
            else:
                terms = [Linear(row[:-1], row[-1]) for row in self.functions()]
            options = {"conjunction": "product", "defuzzifier": "weighted_average"}
        else:
            terms = [shape(*p) for p in self.shapes(OUTPUT_TERMS)]
            options = {"resolution": self.resolution, "aggregation": "sum" if self.summed else "max"}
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
    "mamdani-15625": Task(Controller(6, 5)),
    "mamdani-gauss": Task(Controller(2, 7, gaussian=True, resolution=100)),
    "mamdani-smooth": Task(Controller(2, 7, gaussian=True), rows=20_000),
    "sugeno": Task(Controller(4, 3, gaussian=True, sugeno=True)),
    "sugeno-625": Task(Controller(4, 5, sugeno=True)),
    "tsukamoto": Task(Controller(2, 7, sugeno=True, tsukamoto=True)),
}


def raster(scale=1.0):
    """Ten million cells of float32, against a row that broadcasts."""
    cells = np.random.default_rng(0).random((max(int(4000 * scale), 1), 2500), np.float32)
    system, rasters = Controller(2, 7).system(), {"x0": cells, "x1": np.linspace(-1, 1, 2500)}
    return lambda: system.evaluate(rasters)["y"]


def fuzzy_inputs(scale=1.0):
    """A different Gaussian round each measurement."""
    from fastci.fuzzy import Gaussian

    controller = Controller(2, 7)
    system, rows = controller.system(), controller.rows(2000 * scale).tolist()
    facts = [[Gaussian(x, 0.05) for x in row] for row in rows]
    return lambda: system.evaluate(facts)


def chain(scale=1.0):
    """Reading, ordering and running shuffled rules, each of which depends on another."""
    from fastci.fuzzy import Constant, System, Triangle, Variable

    count = int(5000 * scale)
    x = Variable((0, 1), {"on": Triangle(0, 1, 1)})
    y = Variable((0, 1), {f"t{i}": Constant(i) for i in range(count + 1)})
    rules = [
        "if x is on then y is t0",
        *(f"if y is t{i} then y is t{i + 1} with 0.999" for i in range(count)),
    ]
    rules = np.random.default_rng(0).permutation(rules).tolist()
    return lambda: System({"x": x}, {"y": y}, rules, defuzzifier="weighted_average")(0.5)


WORKLOADS = (
    *(
        Workload(name, task.prepare, batch=not task.one_by_one, hot_loop=name == "mamdani")
        for name, task in TASKS.items()
    ),
    Workload("mamdani-raster", raster, batch=True),
    Workload("fuzzy-inputs", fuzzy_inputs),
    Workload("rule-chain", chain),
)
