"""Whatever path a random system takes, it gives what the definitions give."""

import functools
import itertools
from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastci import fuzzy
from fastci.fuzzy import Constant, Linear, RuleBlock, System, Trapezoid, Triangle, Variable, Weber
from fastci.fuzzy._kernels import closed, panels, quadrature, table
from tests.fuzzy.reference import (
    AGGREGATIONS,
    HEDGES,
    IMPLICATIONS,
    PATCHES,
    T_CONORMS,
    T_NORMS,
    TERMS,
    degree,
    joined,
    midpoints,
    partition,
    t_conorm,
    t_norm,
)

LOW, HIGH, DEFAULT = 0, 8, -5
FINE = midpoints(LOW, HIGH, 16_000)  # Corners lie between its points.
JUMPS = {"drastic", "nilpotent", "goedel", "goguen"}  # Under a faint rule, Goguen's nearly jumps.
SMOOTH = [term for term in TERMS if not isinstance(term, fuzzy.Singleton | fuzzy.Piecewise)]


class Rule(NamedTuple):
    text: str
    truth: object  # A function of the terms' degrees.
    weight: float
    output: str
    term: str
    set_hedge: str
    strength_hedge: str

    def __str__(self):
        conclusion = f"{self.strength_hedge} {self.output} is {self.set_hedge} {self.term}"
        return f"if {self.text} then {conclusion} with {self.weight}"


class Drawn:
    """A random system with the outputs y and z, of which z may depend on y."""

    def __init__(self, seed, conjunction, disjunction, **options):
        self.rng = rng = np.random.default_rng(seed)
        self.norms = {"and": t_norm(conjunction), "or": t_conorm(disjunction)}
        self.weighted = options.get("defuzzifier", "").startswith("weighted")
        self.plain = seed % 2 == 0  # With no hedged or curved set in a conclusion, closed forms are chosen.
        tabled = seed % 3 == 0
        names = "abc"[: rng.integers(1 + tabled, 4)]
        axes = names[self.pick([0, len(names) - 2]) :] if tabled else ""
        terms = {name: self.table_terms(len(axes)) if name in axes else self.sets(True) for name in names}
        inputs = {name: Variable((LOW, HIGH), terms[name], rng.random() < 0.5) for name in names}
        self.variables = inputs | {
            name: Variable((LOW, HIGH), self.output_terms(len(names)), default=DEFAULT) for name in "yz"
        }
        rules = [self.rule(*self.premise(names), "y") for _ in range(rng.integers(1, 7))]
        rules += [self.rule(*self.premise(names + "y"), "z") for _ in range(rng.integers(1, 7))]
        if tabled:
            rules += self.table(axes)
        self.rules = [rules[i] for i in rng.permutation(len(rules))]
        texts = list(map(str, self.rules))
        self.system = System(
            inputs,
            {name: self.variables[name] for name in "yz"},
            [*texts[:1], RuleBlock(texts[1:3]), *texts[3:]],
            conjunction=conjunction,
            disjunction=disjunction,
            **options,
        )
        self.X = rng.uniform(LOW - 2, HIGH + 2, (16, len(names)))
        self.jumps = bool(JUMPS & {conjunction, disjunction, options.get("aggregation")})
        if not self.jumps:
            self.X[:4] = rng.integers(LOW, HIGH + 1, (4, len(names)))  # On corners.
        self.X[4] *= 20
        self.X[-1, rng.integers(len(names))] = np.nan

    def pick(self, items):
        return list(items)[self.rng.integers(len(items))]

    def hedge(self, chance=0.3):
        return self.pick(HEDGES) if self.rng.random() < chance else ""

    def polygon(self):
        a, b, c, d = np.sort(self.rng.integers(4 * LOW - 4, 4 * HIGH + 4, 4)) / 4 + [0, 0, 0, 0.25]
        points = zip(np.unique([a, b, c, d]), self.rng.integers(5, size=4) / 4)
        return self.pick(
            [
                Triangle(a, b, d),
                Trapezoid(a, b, c, d),
                Trapezoid(a, a, c, d),
                Triangle(-np.inf, b, d),
                fuzzy.Piecewise(list(points)),
                fuzzy.Scaled(Triangle(a, c, d), 0.75),
            ]
        )

    def sets(self, curved):
        draws = self.rng.random(self.rng.integers(1, 6))
        return {
            f"t{i}": self.pick(SMOOTH) if curved and u < 0.4 else self.polygon() for i, u in enumerate(draws)
        }

    def table_terms(self, axes):
        """Return terms that overlap only their neighbors, if at all, in any order."""
        peaks = np.sort(self.rng.choice(4 * HIGH, 10 if axes == 2 else 6, replace=False)) / 4
        terms = partition(peaks)
        for name, (a, b, c) in zip(list(terms)[1:], zip(peaks, peaks[1:], peaks[2:])):
            narrower = [Trapezoid(b, b, b, (b + c) / 2), fuzzy.PiShape(a, b, (b + c) / 2, c)]
            terms[name] = self.pick([terms[name], terms[name], *narrower])
        return {name: terms[name] for name in self.rng.permutation(list(terms)).tolist()}

    def output_terms(self, inputs):
        if not self.weighted:
            return self.sets(not self.plain)
        numbers = self.rng.normal(size=(4, inputs + 1))
        return {
            f"t{i}": Linear(row[1:], row[0]) if i % 2 else Constant(row[0]) for i, row in enumerate(numbers)
        }

    def statement(self, name, term, hedge=""):
        return f"{name} is {hedge} {term}", lambda degrees: HEDGES[hedge](degrees[name, term])

    def join(self, word, parts):
        def truth(degrees):
            return functools.reduce(self.norms[word], [part(degrees) for _, part in parts])

        return f" {word} ".join(text for text, _ in parts), truth

    def premise(self, names, depth=2):
        if depth == 0 or self.rng.random() < 0.4:
            name = self.pick(names)
            return self.statement(name, self.pick(self.variables[name].terms), self.hedge())
        parts = [self.premise(names, depth - 1) for _ in range(self.rng.integers(2, 4))]
        (text, truth), hedge = self.join(self.pick(self.norms), parts), self.hedge()
        return f"{hedge} ({text})", lambda degrees: HEDGES[hedge](truth(degrees))

    def rule(self, text, truth, output, chance=0.2):
        term, weight = self.pick(self.variables[output].terms), self.pick([1, 1, self.rng.random()])
        set_hedge = "" if self.weighted or self.plain else self.hedge(chance)
        return Rule(text, truth, weight, output, term, set_hedge, self.hedge(chance))

    def table(self, names):
        """Return a table with some holes and some cells that are filled twice."""
        cells = list(itertools.product(*(self.variables[name].terms for name in names)))
        cells = [cell for cell in cells for _ in range(self.pick([0, 2, *[1] * 12]))]
        parts = [[self.statement(*each) for each in zip(names, cell)] for cell in cells]
        premises = [self.join("and", each[:: self.pick([1, -1])]) for each in parts]
        return [self.rule(*premise, "y", 0.03) for premise in premises]

    def clipped(self):
        limits = [(LOW, HIGH) if v.clip else (-np.inf, np.inf) for v in self.system.inputs.values()]
        return np.clip(self.X[:-1], *np.transpose(limits))

    def strengths(self):
        """Return each rule's strength in each row but the last."""
        degrees = {
            (name, label): degree(term, x)
            for (name, variable), x in zip(self.system.inputs.items(), self.clipped().T)
            for label, term in variable.terms.items()
        }
        join = np.add if self.weighted else t_conorm(self.system.aggregation)
        for label in self.variables["y"].terms:
            votes = [
                HEDGES[rule.strength_hedge](rule.weight * rule.truth(degrees))
                for rule in self.rules
                if (rule.output, rule.term) == ("y", label) and rule.set_hedge != "not"
            ]
            degrees["y", label] = np.minimum(functools.reduce(join, votes, np.zeros(len(self.X) - 1)), 1)
        return np.transpose([rule.weight * rule.truth(degrees) for rule in self.rules])

    def check(self):
        system, X = self.system, self.X
        strengths, answers = system.explain(X).rules, system.evaluate(X)
        assert np.isnan([*strengths[-1], *answers[-1]]).all()
        assert_array_equal([system(*row) for row in X], answers)
        # Roots magnify rounding errors near 0, so the outputs start from the strengths once they are checked.
        wrong = ~np.isclose(strengths[:-1], self.strengths(), rtol=0, atol=1e-7)
        assert wrong.mean() <= 0.02 * self.jumps  # On a jump, the last bit decides.
        for name, column in zip("yz", answers.T):
            own = [(i, rule) for i, rule in enumerate(self.rules) if rule.output == name]
            heights = np.transpose([HEDGES[rule.strength_hedge](strengths[:-1, i]) for i, rule in own])
            terms = [(self.variables[name].terms[rule.term], HEDGES[rule.set_hedge]) for _, rule in own]
            if self.weighted:
                self.check_weighted([term for term, _ in terms], heights, column[:-1])
            else:
                self.check_sets(terms, heights, column)

    def check_weighted(self, terms, heights, answers):
        X = self.clipped()
        values = [
            X @ t.coefficients + t.intercept if isinstance(t, Linear) else [t.value] * len(X) for t in terms
        ]
        total, weights = (heights * np.transpose(values)).sum(axis=1), heights.sum(axis=1)
        if self.system.defuzzifier == "weighted_average":
            total /= np.where(weights > 0, weights, 1)
        assert_allclose(answers, np.where(weights > 0, total, DEFAULT), rtol=0, atol=1e-9)

    def check_sets(self, terms, heights, answers):
        system = self.system
        y = midpoints(LOW, HIGH, system.resolution) if system.resolution else FINE
        tolerance = (
            1e-9 if system.resolution else 5e-3 if JUMPS & {system.implication, system.aggregation} else 2e-5
        )

        def degrees_at(y, row, sets=None):
            fired = np.flatnonzero(row)
            sets = [sets[i] if sets else terms[i][1](degree(terms[i][0], y)) for i in fired]
            return joined(sets, row[fired], [system.implication] * len(fired), system.aggregation)

        sampled = {each: each[1](degree(each[0], y)) for each in set(terms)}
        for row, answer in zip(heights, answers):
            degrees = degrees_at(y, row, [sampled[each] for each in terms]) if row.any() else np.zeros(1)
            if not row.any():
                assert answer == DEFAULT
            elif degrees.mean() < 1e-3:  # Too little is left for a grid to judge.
                assert answer == DEFAULT or LOW <= answer <= HIGH
            elif system.defuzzifier == "centroid":
                assert answer == pytest.approx(y @ degrees / degrees.sum(), abs=tolerance)
            elif system.defuzzifier == "bisector":
                margin = 1e-9 if system.resolution else 2e-3
                left, right = degrees[y < answer - margin].sum(), degrees[y > answer + margin].sum()
                assert max(left, right) <= degrees.sum() * (0.5 + tolerance)
            else:
                around = answer + 5e-9 * np.arange(-20, 21)  # A curve's top is level to rounding that far.
                top = degrees_at(np.clip(around, LOW, HIGH), row).max()
                self.check_maxima(y, degrees, answer, top)

    def check_maxima(self, y, degrees, answer, top):
        """`top` is the degree at the answer."""
        system, step = self.system, y[1] - y[0]
        surely, maybe = (y[degrees >= degrees.max() * (1 - slack)] for slack in (1e-15, 1e-12))
        # Where one set leaves 1 as another leaves 0, two drastic norms may round one point up to 1.
        if system.defuzzifier != "mean_of_maxima" and {system.implication, system.aggregation} != {"drastic"}:
            assert top >= degrees.max() - 1e-6
        if system.resolution:  # On a grid, the last bit decides a tie.
            assert maybe[0] - 1e-9 <= answer <= maybe[-1] + 1e-9
        elif top > degrees.max() * (1 + 1e-14):
            return  # The summit lies between the grid's points.
        elif system.defuzzifier == "largest_of_maxima":
            assert answer >= surely[-1] - step
        elif system.defuzzifier == "smallest_of_maxima":
            assert answer <= surely[0] + step
        elif len(surely) == len(maybe) > 200 and not JUMPS & {system.implication, system.aggregation}:
            assert answer == pytest.approx(surely.mean(), abs=2 * HIGH / len(surely) + step)


def seeds(request):
    return range(36 if request.node.get_closest_marker("slow") else 12)


def quick_and_slow(quick, slow):
    marked = [pytest.param(each, marks=pytest.mark.slow, id=f"many-{name_of(each)}") for each in slow]
    return pytest.mark.parametrize(
        "norms", [*(pytest.param(each, id=name_of(each)) for each in quick), *marked]
    )


def name_of(norms):
    return "-".join(each if isinstance(each, str) else "weber" for each in norms)


CLOSED = [
    ("min", "max", "min", "max"),
    ("product", "algebraic_sum", "product", "sum"),
    ("min", "max", "product", "max"),
    ("product", "max", "min", "sum"),
]
OTHERS = [
    ("einstein", "einstein", "einstein", "einstein"),
    ("min", "max", "lukasiewicz", "max"),
    ("product", "max", "product", "bounded_sum"),
]
EVERY = [
    *CLOSED,
    *((t, s, p, s) for t, s, p in zip(T_NORMS, T_CONORMS, PATCHES) if t != "min"),
    *(("product", "max", "product", each) for each in list(AGGREGATIONS)[1:-1]),
    *(("min", "max", each, "max") for each in [*list(PATCHES)[2:], *IMPLICATIONS]),
    (Weber(2),) * 4,
]


@quick_and_slow(CLOSED + OTHERS, EVERY)
@pytest.mark.parametrize("resolution", [None, 37])
def test_centroids(request, norms, resolution):
    for seed in seeds(request):
        Drawn(seed, *norms[:2], implication=norms[2], aggregation=norms[3], resolution=resolution).check()


@quick_and_slow(CLOSED[:2], EVERY)
@pytest.mark.parametrize(
    "defuzzifier", ["bisector", "mean_of_maxima", "smallest_of_maxima", "largest_of_maxima"]
)
def test_other_defuzzifiers(request, norms, defuzzifier):
    for seed in seeds(request):
        options = {"defuzzifier": defuzzifier, "resolution": 37 if seed % 5 == 4 else None}
        Drawn(seed, *norms[:2], implication=norms[2], aggregation=norms[3], **options).check()


@quick_and_slow([each[:2] for each in CLOSED[:2]], [*zip(T_NORMS, T_CONORMS), (Weber(2),) * 2])
@pytest.mark.parametrize("defuzzifier", ["weighted_average", "weighted_sum"])
def test_takagi_sugeno(request, norms, defuzzifier):
    for seed in seeds(request):
        Drawn(seed, *norms, defuzzifier=defuzzifier).check()


@pytest.mark.parametrize(
    ("options", "operation"),
    [
        ({}, closed.banded_centroid),
        ({}, table.fire_table("min", "max")),
        ({}, panels.row_by_row(quadrature.centroid)),
        ({"implication": "product"}, closed.envelope_centroid),
        ({"defuzzifier": "weighted_sum"}, table.weigh_table("min")),
    ],
    ids=["bands", "table", "quadrature", "envelope", "weighted table"],
)
def test_each_path_is_among_those_drawn(options, operation):
    assert any(
        operation in Drawn(seed, "min", "max", **options).system._program.operations for seed in range(12)
    )
