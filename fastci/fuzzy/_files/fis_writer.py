"""Writing the FIS format, for MATLAB, Octave or fuzzylite."""

import dataclasses
import math
import re
from collections.abc import Iterable, Iterator, Mapping

from fastci.fuzzy import _cornered, _curves
from fastci.fuzzy._files import fis_names as names
from fastci.fuzzy._files import formulas, fuzzylite, premises, shapes
from fastci.fuzzy._files.plan import Entry, Plan, within
from fastci.fuzzy._files.text import Unwritable, keyword_for, norm_keyword, spaced, spelt, within_limit
from fastci.fuzzy._formula import Formula
from fastci.fuzzy._rules import Anything, Conclusion, Hedged, Hedges, Is, Joined, Premise
from fastci.fuzzy._system import System
from fastci.fuzzy._terms import Constant, FuzzySet, Linear, Term

_IN_ORDER: dict[type, str] = {_cornered.SShape: "smf", _cornered.ZShape: "zmf", _cornered.PiShape: "pimf"}
_FUZZYLITE_IN_ORDER: dict[type, str] = {
    _curves.Cosine: "cosinemf",
    _curves.Spike: "spikemf",
    _curves.Concave: "concavemf",
}
_NORMS = {
    "AndMethod": ("conjunction", names.T_NORMS),
    "OrMethod": ("disjunction", names.T_CONORMS),
    "ImpMethod": ("implication", names.IMPLICATIONS),
}
# Octave has only the long names for its algebraic sum, and MATLAB only the short one.
_OCTAVE_WORDS = {"probor": "algebraic_sum"}


def write_fis(system: System, title: str, dialect: str) -> Iterator[str]:
    """Yield the lines of a file."""
    return _Writer(system, title, dialect).lines()


def _only(values: Iterable[object], described: str) -> object:
    if len(different := list(dict.fromkeys(values))) > 1:
        raise Unwritable(f"more than one {described}: {different[0]!r} and {different[1]!r}")
    return different[0] if different else None


def _sloping(corners: tuple[float, ...]) -> tuple[float, ...]:
    """Return corners that give the same degrees without a vertical edge, which Octave refuses."""
    a, b, c, d = corners
    return min(a, math.nextafter(b, -math.inf)), b, c, max(d, math.nextafter(c, math.inf))


class _Writer:
    def __init__(self, system: System, title: str, dialect: str) -> None:
        self._dialect, self._is_fuzzylite = dialect, dialect == "fuzzylite"
        plan = self._plan = Plan(system, title, self._is_name)
        plan.refuse_activations()
        plan.refuse_chains()
        if self._is_fuzzylite:
            fuzzylite.free_x(plan)
        self._places = {name: {label: n for n, label in enumerate(v, 1)} for name, v in plan.terms.items()}
        self._used: dict[str, dict[object, None]] = {name: {} for name, _ in _NORMS.values()}

    def _is_name(self, name: str) -> bool:
        """MATLAB takes more than this, but other programs that load its files do not."""
        signs = {"matlab": "[-+. ]", "octave": "[-+.]"}.get(self._dialect)
        return fuzzylite.is_name(re.sub(rf"(?<=\w){signs}(?=\w)", "_", name) if signs else name)

    def lines(self) -> Iterator[str]:
        plan, methods, rules = self._plan, self._output_methods(), within_limit(self._rules())
        stated = ["default"] * self._is_fuzzylite
        stated += ["sampling"] * (methods["DefuzzMethod"] == "centroid_integral")
        yield from plan.notes("%", self._dialect, names.HABITS[self._dialect], lambda _: stated)
        yield from ["[System]", f"Name='{plan.title}'", f"Type='{self._type()}'", "Version=2.0"]
        yield from [f"NumInputs={len(plan.inputs)}", f"NumOutputs={len(plan.outputs)}"]
        yield f"NumRules={len(rules)}"
        for key, word in (self._norms() | methods).items():
            yield f"{key}='{_OCTAVE_WORDS.get(word, word) if self._dialect == 'octave' else word}'"
        for kind, variables in ("Input", plan.inputs), ("Output", plan.outputs):
            for number, name in enumerate(variables, 1):
                yield from ["", f"[{kind}{number}]", *self._variable_lines(name)]
        yield from ["", "[Rules]", *rules]

    # Methods

    @property
    def _is_sugeno(self) -> bool:
        return any(map(self._plan.is_weighted, self._plan.outputs))

    def _type(self) -> str:
        terms = (term for name in self._plan.outputs for term in self._plan.terms[name].values())
        if not self._is_sugeno:
            return "mamdani"
        return "tsukamoto" if any(isinstance(term, FuzzySet) for term in terms) else "sugeno"

    def _norms(self) -> dict[str, str]:
        words = {}
        for key, (name, choices) in _NORMS.items():
            if (norm := _only(self._used[name], name)) is not None:
                words[key] = keyword_for(norm, name, choices)
            elif name == "implication":
                words[key] = "prod"
            else:
                words[key] = norm_keyword(getattr(self._plan.entries[0].block, name), name, choices, False)
        return words

    def _output_methods(self) -> dict[str, str]:
        plan, choices = self._plan, names.DEFUZZIFIERS[self._dialect] | names.SUGENO_DEFUZZIFIERS
        methods = []
        for name, settings in plan.settings.items():
            with within(f"the output {name!r}"):
                methods.append(plan.defuzzifier_keyword(name, choices))
                if settings.is_weighted and settings.merge_equal and self._dialect != "octave":
                    raise Unwritable(f"rules with equal conclusions joined by {settings.aggregation!r}")
                if (plan.clips(name) or plan.holds(name)) and not self._is_fuzzylite:
                    raise Unwritable("a clipped result" if plan.clips(name) else "a value that is held")
        method = str(_only(methods, "defuzzifier"))
        by_trapezoids = all(
            each.resolution and each.sampling == "trapezoid" for each in plan.settings.values()
        )
        if (method, self._dialect) == ("centroid", "octave") and by_trapezoids:
            method = "centroid_integral"
        counted = [each.aggregation for name, each in plan.settings.items() if plan.aggregates(name)]
        aggregation = _only(counted, "aggregation") or ("sum" if self._is_sugeno else "max")
        return {
            "AggMethod": keyword_for(aggregation, "aggregation", names.AGGREGATIONS),
            "DefuzzMethod": method,
        }

    # Variables

    def _variable_lines(self, name: str) -> Iterator[str]:
        plan, variable = self._plan, self._plan.variables[name]
        yield from [f"Name='{plan.names[name]}'", f"Range=[{spaced(variable.range)}]"]
        if self._is_fuzzylite and name in plan.outputs:
            yield from [f"Default={spelt(variable.default)}"] * (not math.isnan(variable.default))
            yield from ["LockRange=1"] * plan.clips(name) + ["LockPrevious=1"] * plan.holds(name)
        yield f"NumMFs={len(variable.terms)}"
        for number, (label, text) in enumerate(plan.spelt_terms(name, self._term), 1):
            yield f"MF{number}='{label}':{text}"

    def _term(self, name: str, term: Term) -> str:
        plan = self._plan
        if isinstance(term, Formula) and self._is_fuzzylite:
            return f"'function',[{self._formula(name, term)}]"
        if isinstance(term, Formula) and plan.is_weighted(name) and not plan.settings[name].merge_equal:
            term = formulas.simplest(term, list(plan.inputs))
        if isinstance(term, FuzzySet) and plan.is_weighted(name):
            if not self._is_fuzzylite:
                raise Unwritable("Tsukamoto's method")
            term = fuzzylite.monotone(plan, name, term)
        kind, numbers = self._parameters(term)
        return f"'{kind}',[{spaced(numbers)}]"

    def _formula(self, name: str, formula: Formula) -> str:
        if "," in (text := fuzzylite.formula_text(self._plan, name, formula)):
            raise Unwritable("a formula with a function of two values")  # fuzzylite cuts the line at commas.
        return text.replace(" ", "")

    def _parameters(self, term: Term) -> tuple[str, Iterable[float]]:
        match term:
            case Constant(value):
                return "constant", [value]
            case Linear(coefficients, intercept):
                return "linear", [*coefficients, intercept]
            case _curves.Gaussian(mean, sigma):
                return "gaussmf", [sigma, mean]
            case _curves.TwoSidedGaussian(m1, s1, m2, s2):
                return "gauss2mf", [s1, m1, s2, m2]
            case _curves.Bell(center, width, slope):
                return "gbellmf", [width, slope, center]
            case _curves.Sigmoid(center, slope):
                return "sigmf", [slope, center]
            case _curves.SigmoidDifference(c1, a1, c2, a2):
                return "dsigmf", [a1, c1, a2, c2]
            case _curves.SigmoidProduct(c1, a1, c2, a2):
                return "psigmf", [a1, c1, a2, c2]
        if kind := (_IN_ORDER | (_FUZZYLITE_IN_ORDER if self._is_fuzzylite else {})).get(type(term)):
            assert dataclasses.is_dataclass(term)
            return kind, dataclasses.astuple(term)
        if self._is_fuzzylite and (edge := shapes.as_ramp(term)):
            return "rampmf", edge
        if corners := shapes.as_corners(term):
            corners = corners if self._is_fuzzylite else names.finite_corners(*corners)
            a, b, c, d = _sloping(corners) if self._dialect == "octave" else corners
            return (
                ("trimf", [a, b, d])
                if b == c and not isinstance(term, _cornered.Trapezoid)
                else ("trapmf", [a, b, c, d])
            )
        if self._is_fuzzylite and (points := shapes.as_points(term)):
            return "discretemf", [number for point in points for number in point]
        raise Unwritable(f"{term!r:.200}")

    # Rules

    def _rules(self) -> Iterator[str]:
        for entry in self._plan.entries:
            with entry.blamed():
                yield from self._rule_lines(entry)

    def _rule_lines(self, entry: Entry) -> Iterator[str]:
        premise = premises.without_hedged_brackets(entry.rule.premise, entry.block)
        for norm in self._plan.used_norms(entry.rule._replace(premise=premise)):
            self._used[norm][getattr(entry.block, norm)] = None
        conclusions = list(self._conclusions(entry.rule.conclusions))
        for word, codes in self._premises(entry, premise):
            left = " ".join(codes.get(name, "0") for name in self._plan.inputs)
            for concluded in conclusions:
                right = " ".join(concluded.get(name, "0") for name in self._plan.outputs)
                yield f"{left}, {right} ({spelt(entry.rule.weight)}) : {1 if word == 'and' else 2}"

    def _premises(self, entry: Entry, premise: Premise) -> Iterator[tuple[str, Mapping[str, str]]]:
        """Yield the lines' connectives and numbers. A line has one connective, and names an input once."""
        word, parts = premise if isinstance(premise, Joined) else ("and", (premise,))
        if not any(isinstance(part, Joined) for part in parts) and (codes := self._codes(entry, word, parts)):
            yield word, codes
            return
        by_maximum = entry.block.disjunction == "max" and all(
            self._plan.settings[each.variable].joining == "max" and "not" not in each.strength_hedges
            for each in entry.rule.conclusions
        )
        if "or" in premises.connectives(premise) and not by_maximum:
            raise Unwritable(
                "a premise that mixes 'and' with 'or', or names an input twice, unless max joins all"
            )
        for parts in premises.alternatives(premise):
            if not (codes := self._codes(entry, "and", parts)):
                raise Unwritable("a premise that says two things of one input")
            yield "and", codes

    def _codes(self, entry: Entry, word: str, parts: tuple[Premise, ...]) -> dict[str, str] | None:
        if (entry.block.conjunction if word == "and" else entry.block.disjunction) in ("min", "max"):
            parts = tuple(dict.fromkeys(parts))
        if word == "and":
            parts = tuple(part for part in parts if not isinstance(part, Anything)) or parts[:1]
        codes = {}
        for part in parts:
            about, hedges = part if isinstance(part, Hedged) else (part, ())
            assert isinstance(about, Is | Anything)
            codes[about.variable] = self._code(about, hedges)
        return codes if len(codes) == len(parts) else None

    def _conclusions(self, conclusions: tuple[Conclusion, ...]) -> Iterator[Mapping[str, str]]:
        """Yield the numbers of one line, or of several if an output recurs or a hedge would stay on."""
        codes: dict[str, str] = {}
        alone = self._is_fuzzylite and any(each.strength_hedges for each in conclusions)
        for each in conclusions:
            if codes and (alone or each.variable in codes):
                yield codes
                codes = {}
            codes[each.variable] = self._code(each, self._concluded_hedges(each))
        yield codes

    def _concluded_hedges(self, conclusion: Conclusion) -> Hedges:
        if self._is_fuzzylite:
            fuzzylite.strength_words(conclusion)
            return premises.condensed(conclusion.strength_hedges)
        hedges = premises.condensed(conclusion.strength_hedges)
        if not self._is_sugeno and not hedges:
            return premises.condensed(conclusion.set_hedges)
        if not self._is_sugeno or any(isinstance(hedge, str) for hedge in hedges):
            raise Unwritable("this hedge on a rule's strength")
        return tuple(1 / float(power) for power in hedges)  # Octave takes roots of a Sugeno rule's strength.

    def _code(self, about: Is | Anything | Conclusion, hedges: Hedges) -> str:
        sign, hedges = ("-", hedges[:-1]) if hedges[-1:] == ("not",) else ("", hedges)
        if isinstance(about, Anything):
            if not self._is_fuzzylite or hedges:
                raise Unwritable("'any' in a premise")
            return f"{sign}0.{names.ANY}"
        return f"{sign}{self._places[about.variable][about.term]}{self._decimals(hedges)}"

    def _decimals(self, hedges: Hedges) -> str:
        if not hedges:
            return ""
        if self._is_fuzzylite:
            known: dict[Hedges, int] = {words: decimals for decimals, words in names.FUZZYLITE_HEDGES.items()}
            decimals = known.get(fuzzylite.hedge_words(hedges), 0)
        else:
            power = 0.0 if hedges[1:] or isinstance(hedges[0], str) else min(hedges[0], 10.0)
            decimals = round(10 * power) if math.isclose(round(10 * power), 10 * power, rel_tol=1e-14) else 0
        if not 0 < decimals < 100:
            spelling = " ".join(h if isinstance(h, str) else f"power({h})" for h in reversed(hedges))
            raise Unwritable(f"the hedge {spelling!r}")
        return f".{decimals:02}"
