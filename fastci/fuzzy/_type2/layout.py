"""From an interval type-2 rule base to a program: each premise is fired twice, at its least and its most."""

import collections
import dataclasses
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from fastci._core.typing import Floats
from fastci.fuzzy._cells import check_samples
from fastci.fuzzy._cornered import point_of
from fastci.fuzzy._firing import Firing, Vote
from fastci.fuzzy._kernels import reduction
from fastci.fuzzy._kernels.machine import pack
from fastci.fuzzy._mamdani import merging, sample_grid
from fastci.fuzzy._norms import implication_key
from fastci.fuzzy._program import Program
from fastci.fuzzy._rules import Hedged, Hedges, Is, Joined, Premise, Rule
from fastci.fuzzy._sets.combined import hedged_degrees
from fastci.fuzzy._terms import Constant, FuzzySet, Linear
from fastci.fuzzy._type2.intervals import IntervalValued

if TYPE_CHECKING:
    from fastci.fuzzy._type2.system import Type2System

CENTER_POINTS, SET_POINTS = 2**16, 200
LOWER, UPPER = False, True

Votes: TypeAlias = Sequence[tuple[Vote, Vote]]  # Each at its least and its most.
Concluded: TypeAlias = tuple[str, Hedges]  # A term's name, and the hedges on it.


class Item(NamedTuple):
    """The registers of a value that lies in an interval, and of a weight that does."""

    left: int
    right: int
    least: int
    most: int


def bounds_of(term: Any) -> tuple[Any, Any]:
    """Return a term's lower and upper bound; an ordinary term is both."""
    return (term.lower, term.upper) if isinstance(term, IntervalValued) else (term, term)


def has_area(term: Any) -> bool:
    """Tell a set from a function or a single point."""
    return isinstance(upper := bounds_of(term)[UPPER], FuzzySet) and point_of(upper) is None


def _side_under(hedges: Hedges, side: bool) -> bool:
    """Return the bound that hedges turn into `side`. Every norm and hedge rises, except "not"."""
    return side != hedges.count("not") % 2


def _bound_of(premise: Premise, side: bool) -> Premise:
    if isinstance(premise, Is):
        return Is(premise.variable, f"{side:d}{premise.term}")
    if isinstance(premise, Hedged):
        return Hedged(_bound_of(premise.premise, _side_under(premise.hedges, side)), premise.hedges)
    if isinstance(premise, Joined):
        return Joined(premise.word, tuple(_bound_of(part, side) for part in premise.parts))
    return premise


def _vote(rule: Rule, side: bool, hedges: Hedges = ()) -> Vote:
    return Vote(rule._replace(premise=_bound_of(rule.premise, _side_under(hedges, side))), hedges)


def _sampled(term: Any, hedges: Hedges, side: bool, y: Floats) -> Floats:
    degrees = bounds_of(term)[_side_under(hedges, side)](y)
    return hedged_degrees(degrees, hedges) if hedges else degrees


def _check_seen(upper: Any, name: str, label: str) -> None:
    if np.max(upper) <= 1e-200:
        raise ValueError(
            f"the term {label!r} of {name!r} is 0 at all sampled points of the output's range; "
            "widen the range, or raise the resolution"
        )


def _centroid_ends(y: Floats, lower: Floats, upper: Floats) -> tuple[float, float]:
    """Return the least and the greatest centroid of the sets between two, by trying each switch point."""
    ends = []
    for before, after in (upper, lower), (lower, upper):
        area, moment = (
            np.r_[0, np.cumsum(before * power)] + np.r_[np.cumsum((after * power)[::-1])[::-1], 0]
            for power in (1, y)
        )
        ends.append(moment[area > 1e-200] / area[area > 1e-200])
    return float(ends[0].min()), float(ends[1].max())


class Layout:
    """Makes one program, by one call of `answers`, `intervals` or `strengths`."""

    def __init__(self, system: "Type2System", rules: Sequence[Rule]) -> None:
        doubled = {
            name: dataclasses.replace(
                v,
                terms={f"{i}{label}": b for label, t in v.terms.items() for i, b in enumerate(bounds_of(t))},
            )
            for name, v in system.inputs.items()
        }
        self._system, self._rules = system, rules
        self._firing = Firing(doubled, system.conjunction, system.disjunction)
        self._program, self._n_samples = self._firing.program, 0
        self._votes: dict[str, dict[Concluded, list[tuple[Vote, Vote]]]] = {
            name: collections.defaultdict(list) for name in system.outputs
        }
        for rule in rules:
            for name, term, set_hedges, hedges in rule.conclusions:
                self._votes[name][term, set_hedges].append(
                    (_vote(rule, LOWER, hedges), _vote(rule, UPPER, hedges))
                )

    def answers(self) -> Program:
        """Return the program for the middle of each output's interval."""
        self._program.outputs += [self._middle(*self._ends(name)) for name in self._votes]
        return self._program

    def intervals(self) -> Program:
        """Return the program for both ends of each output's interval."""
        self._program.outputs += [end for name in self._votes for end in self._ends(name)]
        return self._program

    def strengths(self, side: bool) -> Program:
        """Return the program for a bound of the strength of each rule, and then of each output's terms."""
        firing, system = self._firing, self._system
        self._program.outputs += [firing.strength(_vote(rule, side)) for rule in self._rules]
        for name, concluded in self._votes.items():
            supports: dict[str, list[int]] = {label: [] for label in system.outputs[name].terms}
            for (label, hedges), votes in concluded.items():
                supports[label] += [firing.strength(vote[side]) for vote in votes if "not" not in hedges]
            joining = system.aggregation if self._is_sampled(name) else "sum"
            self._program.outputs += [firing.either(each, joining) for each in supports.values()]
        return self._program

    def _is_sampled(self, name: str) -> bool:
        terms = self._system.outputs[name].terms.values()
        return self._system.reduction != "center_of_sets" and all(map(has_area, terms))

    def _ends(self, name: str) -> tuple[int, int]:
        items = (self._samples if self._is_sampled(name) else self._centers)(name, self._votes[name])
        default = self._system.outputs[name].default
        if self._system.reduction == "nie_tan":
            middles = [(self._middle(*item[:2]), *[self._middle(*item[2:])] * 2) for item in items]
            mean = self._extreme(middles, 1.0, default)
            return mean, mean
        return (
            self._extreme([(item.left, item.least, item.most) for item in items], 1.0, default),
            self._extreme([(item.right, item.least, item.most) for item in items], -1.0, default),
        )

    def _middle(self, left: int, right: int) -> int:
        return (
            left if left == right else self._program.add(reduction.middle, [left, right], pack(left, right))
        )

    def _extreme(self, items: Sequence[Sequence[int]], sign: float, default: float) -> int:
        registers = [register for item in items for register in item]
        arguments = pack(default, sign, len(items), *registers)
        return self._program.add(reduction.extreme_mean, registers, arguments, 2e-9 * len(items))

    def _affine(self, intercept: float, *coefficients: float) -> int:
        return self._program.add(reduction.affine, [], pack(len(coefficients), intercept, *coefficients))

    def _heights(self, groups: Sequence[Votes], side: bool, aggregation: Any) -> list[int]:
        return self._firing.heights([[vote[side] for vote in group] for group in groups], aggregation)

    def _centers(self, name: str, votes: Mapping[Concluded, Votes]) -> list[Item]:
        heights = (self._heights(list(votes.values()), side, "sum") for side in (LOWER, UPPER))
        return [
            Item(*self._center(name, *concluded), least, most)
            for concluded, least, most in zip(votes, *heights)
        ]

    def _center(self, name: str, label: str, hedges: Hedges) -> tuple[int, int]:
        variable = self._system.outputs[name]
        term = variable.terms[label]
        if not has_area(term):
            value = term.value if isinstance(term, Constant) else point_of(bounds_of(term)[UPPER])
            parameters: Any = (term.intercept, *term.coefficients) if isinstance(term, Linear) else (value,)
            return self._affine(*parameters), self._affine(*parameters)
        y, _ = sample_grid(*variable.range, self._system.resolution or CENTER_POINTS, "midpoints")
        lower, upper = (_sampled(term, hedges, side, y) for side in (LOWER, UPPER))
        _check_seen(upper, name, label)
        left, right = _centroid_ends(y, lower, upper)
        return self._affine(left), self._affine(right)

    def _samples(self, name: str, votes: Mapping[Concluded, Votes]) -> list[Item]:
        system, variable = self._system, self._system.outputs[name]
        implication = implication_key(system.implication)
        groups, joining = list(votes.items()), merging(implication, system.aggregation)
        if not joining:
            groups = [(concluded, [vote]) for concluded, group in groups for vote in group]
        count = system.resolution or SET_POINTS
        size = count * (len(groups) + 20) * 4
        self._n_samples = check_samples(size, name, "lower the resolution", self._n_samples)
        y, _ = sample_grid(*variable.range, count, "midpoints")
        operation = reduction.implied(implication, system.aggregation)
        for label, hedges in votes:
            _check_seen(_sampled(variable.terms[label], hedges, UPPER, y), name, label)
        bounds: list[list[int]] = [[], []]
        owners = np.repeat(np.arange(len(votes)), 1 if joining else [len(group) for group in votes.values()])
        for side in LOWER, UPPER:
            heights = np.array(self._heights([group for _, group in groups], side, joining or "max"))
            ready = [self._program.reserve(1, heights)]  # Stands for all the heights as a source.
            sampled = [_sampled(variable.terms[label], hedges, side, y) for label, hedges in votes]
            for at_point in np.transpose(sampled):
                degrees = at_point[owners]
                pairs = np.column_stack([heights, degrees.view(np.int64)])[degrees != 0]
                bounds[side].append(self._program.add(operation, ready, pack(len(pairs), pairs.tobytes())))
        places = [self._affine(place) for place in y.tolist()]
        return list(map(Item, places, places, *bounds))
