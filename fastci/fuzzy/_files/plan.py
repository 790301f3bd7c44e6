"""A system made ready for writing: in its plainest form, and with names that the format allows."""

import collections
import contextlib
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from fastci.fuzzy._blocks import RuleBlock
from fastci.fuzzy._cornered import point_of, points_of
from fastci.fuzzy._files import shapes
from fastci.fuzzy._files.notes import Habits, note_line
from fastci.fuzzy._files.premises import connectives, first_early_use
from fastci.fuzzy._files.spelling import Speller
from fastci.fuzzy._files.text import Unwritable, keyword_for
from fastci.fuzzy._kernels.norms import T_NORMS
from fastci.fuzzy._rules import Is, Rule, statements
from fastci.fuzzy._settings import Settings
from fastci.fuzzy._sugeno import function_of
from fastci.fuzzy._system import System
from fastci.fuzzy._terms import Constant, Term
from fastci.fuzzy._variable import Output, Variable

RULE_WORDS = frozenset(
    ["if", "then", "is", "and", "or", "with", "any", "not", "very", "somewhat", "extremely", "seldom"]
)
_MAXIMA = [f"{end}{size}_of_maxima" for size in ("", "_magnitude") for end in ("smallest", "largest")]


class Entry(NamedTuple):
    """A rule, with its number in the system, and its block and that block's number."""

    number: int
    rule: Rule
    block: RuleBlock
    owner: int

    @property
    def competes(self) -> bool:
        """Whether its firing depends on the other rules of its block."""
        return self.block.activation is not None and self.block.activation[0] != "threshold"

    def blamed(self) -> contextlib.AbstractContextManager[None]:
        return within(f"rule {self.number + 1}")


def allowed_names(names: Iterable[str], is_allowed: Callable[[str], bool]) -> dict[str, str]:
    """Return for each name itself if it is allowed, and else a like one that is allowed and free."""
    spellings = {name: name if is_allowed(name) else "" for name in names}
    taken, tries = set(spellings.values()), collections.Counter[str]()
    for name in [name for name, spelling in spellings.items() if not spelling]:
        plain = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
        stem = "_".join(re.findall(r"[A-Za-z0-9]+", plain))
        stem = new = stem if stem[:1].isalpha() else f"n{stem}"
        while new in taken or not is_allowed(new):
            tries[stem] += 1
            new = f"{stem}_{tries[stem]}"
        taken.add(new)
        spellings[name] = new
    return spellings


@contextlib.contextmanager
def within(place: str) -> Iterator[None]:
    """Say where that which cannot be written stands."""
    try:
        yield
    except Unwritable as error:
        raise Unwritable(f"{error} ({place})") from None


class Plan:
    """Rules and mappings go by the system's names; `names` and `labels` have the file's."""

    def __init__(self, system: System, title: str, is_allowed: Callable[[str], bool]) -> None:
        base = self._base = system._base
        self.inputs, self.outputs = system.inputs, system.outputs
        self.variables = {**self.inputs, **self.outputs}
        self.places = {name: place for place, name in enumerate(self.variables)}
        self.title = allowed_names([title], is_allowed)[title]
        self.names = allowed_names(self.variables, is_allowed)
        self.labels = {name: allowed_names(each.terms, is_allowed) for name, each in self.variables.items()}
        self.terms: dict[str, dict[str, Term]] = {
            name: {label: shapes.one_sided(term) for label, term in variable.terms.items()}
            for name, variable in self.variables.items()
        }
        self._undisputed: set[str] = set()  # Weighted outputs of which no two rules conclude the same.
        self.settings = {name: self._plainest(name) for name in self.outputs}
        rules = self._with_equal_functions_joined(base.rules)
        self.entries = self._in_firing_order(
            [
                Entry(n, rule, base.blocks[owner], owner)
                for n, (rule, owner) in enumerate(zip(rules, base.owners))
            ]
        )

    def speller(self, *, formal: bool = False) -> Speller:
        return Speller(self.names, self.labels, formal)

    def refuse_activations(self) -> None:
        for block in self._base.blocks:
            if block.activation:
                raise Unwritable(f"the activation {block.activation}")

    def refuse_chains(self) -> None:
        for variable, _ in self._base.links:
            raise Unwritable(f"a premise that names the output {variable!r}")

    def clips(self, name: str) -> bool:
        variable = self.variables[name]
        return variable.clip and (name in self.inputs or isinstance(variable, Output))

    def holds(self, name: str) -> bool:
        return isinstance(variable := self.variables[name], Output) and variable.hold

    def is_weighted(self, name: str) -> bool:
        return name in self.outputs and self.settings[name].is_weighted

    def aggregates(self, name: str) -> bool:
        """Whether an output's aggregation can change its answers."""
        return name not in self._undisputed

    def defuzzifier_keyword(self, name: str, choices: Mapping[str, str]) -> str:
        """Return the keyword for an output's defuzzifier, or for one that is the same on its range."""
        method, (low, high) = self.settings[name].defuzzifier, self.outputs[name].range
        if method not in choices.values() and method in _MAXIMA and (low >= 0 or high <= 0):
            method = _MAXIMA[_MAXIMA.index(method) ^ (2 if low >= 0 else 3)]
        return keyword_for(method, "defuzzifier", choices)

    def used_norms(self, rule: Rule) -> set[str]:
        """Return which of its block's norms play a part in a rule."""
        used = {"conjunction" if word == "and" else "disjunction" for word in connectives(rule.premise)}
        implies = not all(self.is_weighted(conclusion.variable) for conclusion in rule.conclusions)
        return used | {"implication"} if implies else used

    def spelt_terms(self, name: str, spell: Callable[[str, Term], str]) -> Iterator[tuple[str, str]]:
        """Yield the name and the definition of each of a variable's terms. `spell` also gets `name`."""
        for label, term in self.terms[name].items():
            with within(f"the term {label!r} of {name!r}"):
                yield self.labels[name][label], spell(name, term)

    def notes(
        self, marker: str, dialect: str | None, habits: Habits, stated: Callable[[str], Collection[str]]
    ) -> list[str]:
        """Return the comments for all that a reader would not assume, less the `stated` of each variable."""
        found: list[dict[str, Any]] = [{"dialect": dialect}] if dialect else []
        for name, variable in self.variables.items():
            assumed, skipped = {"clip": False} | habits.assumed(variable.range), stated(name)
            entries = {
                key: value
                for key, value in self._options(name, variable).items()
                if key not in skipped and repr(value) != repr(assumed[key])  # As text, NaN equals NaN.
            }
            if self.names[name] != name:
                entries["name"] = name
            if changed := {new: label for label, new in self.labels[name].items() if new != label}:
                entries["terms"] = changed
            found += [{"variable": self.names[name]} | entries] if entries else []
        return [note_line(marker, entries) for entries in found]

    def _options(self, name: str, variable: Variable) -> dict[str, Any]:
        if name in self.inputs:
            return {"clip": variable.clip}
        options, settings = dict[str, Any](default=variable.default), self.settings[name]
        if not settings.is_weighted:
            options["resolution"] = settings.resolution
            options |= {"sampling": settings.sampling} if settings.resolution else {}
        return options

    def _plainest(self, name: str) -> Settings:
        """Turn singletons into constants, and leave `merge_equal` on only where it changes answers."""
        settings, terms, conclusions = (
            self._base.settings[name],
            self.terms[name],
            self._base.conclusions[name],
        )
        if not settings.is_weighted and (points := points_of(terms.values())):
            low, high = self.outputs[name].range
            is_mean = (
                settings.defuzzifier == "centroid"
                and low <= points[0] <= points[-1] <= high
                and all(shapes.as_corners(term) for term in terms.values())
                and all(not c.set_hedges and self._base.implication(n) in T_NORMS for n, c in conclusions)
            )
            if not is_mean:
                raise Unwritable(f"the singletons of {name!r}, which do not make a weighted mean")
            settings = settings._replace(defuzzifier="weighted_average", merge_equal=True)
        if not settings.is_weighted:
            return settings
        terms |= {label: Constant(x) for label, term in terms.items() if (x := point_of(term)) is not None}
        different = {_identity(terms[conclusion.term]) for _, conclusion in conclusions}
        if len(different) == len(conclusions):
            self._undisputed.add(name)
        if settings.joining == "sum" or name in self._undisputed:
            return settings._replace(aggregation="sum", merge_equal=False)
        return settings

    def _with_equal_functions_joined(self, rules: Sequence[Rule]) -> Sequence[Rule]:
        """fuzzylite joins rules by the names of their terms, so let equal functions be one term."""
        twins: dict[Is, str] = {}
        for name, settings in self.settings.items():
            firsts: dict[Any, str] = {}
            for label, term in (
                self.terms[name].items() if settings.is_weighted and settings.merge_equal else ()
            ):
                if (first := firsts.setdefault(_identity(term), label)) != label:
                    twins |= {Is(name, label): first, Is(name, first): first}
        for variable, label in filter(twins.__contains__, self._base.links):
            raise Unwritable(f"a premise about {label!r} of {variable!r}, which equals another term")

        def joined(rule: Rule) -> Rule:
            conclusions = (
                c._replace(term=twins.get(Is(c.variable, c.term), c.term)) for c in rule.conclusions
            )
            return rule._replace(conclusions=tuple(conclusions))

        return list(map(joined, rules)) if twins else rules

    def _in_firing_order(self, entries: list[Entry]) -> list[Entry]:
        """Put each rule after all that conclude what it names, as other programs fire them in turn."""
        if first_early_use(entry.rule for entry in entries) is None:
            return entries
        places = {link: place for place, link in enumerate(self._base.links, 1)}
        levels: dict[tuple[bool, int], int] = {}
        keys = [(each.competes, each.owner if each.competes else each.number) for each in entries]
        for key, entry in zip(keys, entries):
            named = [places.get(statement, 0) for statement, _ in statements(entry.rule.premise)]
            levels[key] = max([levels.get(key, 0), *named])
        return sorted(entries, key=lambda entry: levels[keys[entry.number]])


def _identity(term: Term) -> Any:
    return function_of(term) or term
