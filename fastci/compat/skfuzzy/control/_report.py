"""The text of `print_state`, laid out as scikit-fuzzy's is, since programs and people read it by position."""

from collections.abc import Iterator
from typing import Any

from fastci.compat.skfuzzy.control.term import name_of


def report(simulation: Any) -> Iterator[str]:
    """Yield the lines for a simulation that has been computed."""

    def heading(title: str) -> list[str]:
        return ["=" * (len(title) + 2), f" {title} ", "=" * (len(title) + 2)]

    def line(start: str, subject: Any, width: str, sign: str, attribute: Any) -> str:
        return f"{start}{subject!s:{width}}{sign} {attribute[simulation]}"

    yield from heading("Antecedents")
    for variable in simulation.ctrl.antecedents:
        yield line("", variable, "<35", " =", variable.input)
        yield from (line("  - ", it.label, "<32", ":", it.membership_value) for it in variable.terms.values())
    yield from ["", *heading("Rules")]
    for number, rule in enumerate(simulation.ctrl.rules):
        yield from [f"RULE #{number}:", f"  {rule}", "", "  Aggregation (IF-clause):"]
        yield from (line("  - ", it, "<55", ":", it.membership_value) for it in rule.antecedent_terms)
        yield from [
            line("    ", rule.antecedent, ">54", " =", rule.aggregate_firing),
            "  Activation (THEN-clause):",
        ]
        yield from [*(line("    ", it, ">54", " :", it.activation) for it in rule.consequent), ""]
    yield from ["", *heading("Intermediaries and Conquests")]
    for variable in simulation.ctrl.consequents:
        yield line("", variable, "<36", " =", variable.output)
        how = f"Accumulate using {name_of(variable.accumulation_method)}"
        for term in variable.terms.values():
            yield from [f"  {term.label}:", line("    ", how, ">32", " :", term.membership_value)]
        yield ""
