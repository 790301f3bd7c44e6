"""T-norms, t-conorms and implications, on scalars or lanes.

Each is written so that its neutral element changes no bit, and so that rounding never leaves [0, 1].
"""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

from fastci._core.compiler import helper
from fastci._core.lanes import convert, maximum, minimum, where
from fastci._core.typing import Lanes

Norm = Callable[[Lanes, Lanes], Lanes]
Key: TypeAlias = Any  # A checked name, or a `Weber`.


@helper
def negation(x: Lanes) -> Lanes:
    return convert(1, x) - x


@helper
def _min(a: Lanes, b: Lanes) -> Lanes:
    return minimum(a, b)


@helper
def _product(a: Lanes, b: Lanes) -> Lanes:
    return a * b


@helper
def _lukasiewicz(a: Lanes, b: Lanes) -> Lanes:
    return maximum(minimum(a, b) - negation(maximum(a, b)), convert(0, a))


@helper
def _drastic_product(a: Lanes, b: Lanes) -> Lanes:
    return where(maximum(a, b) == 1, minimum(a, b), convert(0, a))


@helper
def _einstein_product(a: Lanes, b: Lanes) -> Lanes:
    return a * b / (convert(1, a) + negation(a) * negation(b))


@helper
def _hamacher_product(a: Lanes, b: Lanes) -> Lanes:
    low, high = minimum(a, b), maximum(a, b)
    return where(low > 0, low * (high / (high + low * negation(high))), convert(0, a))


@helper
def _nilpotent_minimum(a: Lanes, b: Lanes) -> Lanes:
    return where((a + b > 1) | (maximum(a, b) == 1), minimum(a, b), convert(0, a))


@helper
def _max(a: Lanes, b: Lanes) -> Lanes:
    return maximum(a, b)


@helper
def _algebraic_sum(a: Lanes, b: Lanes) -> Lanes:
    return maximum(a, b) + minimum(a, b) * negation(maximum(a, b))


@helper
def _bounded_sum(a: Lanes, b: Lanes) -> Lanes:
    return minimum(a + b, convert(1, a))


@helper
def _drastic_sum(a: Lanes, b: Lanes) -> Lanes:
    return where(minimum(a, b) == 0, maximum(a, b), convert(1, a))


@helper
def _einstein_sum(a: Lanes, b: Lanes) -> Lanes:
    return minimum((a + b) / (convert(1, a) + a * b), convert(1, a))


@helper
def _hamacher_sum(a: Lanes, b: Lanes) -> Lanes:
    low, high = minimum(a, b), maximum(a, b)
    rest, one = negation(high), convert(1, a)
    return where(rest > 0, minimum(high + low * rest * rest / (one - low * high), one), one)


@helper
def _nilpotent_maximum(a: Lanes, b: Lanes) -> Lanes:
    return where(a + b < 1, maximum(a, b), convert(1, a))


@helper
def _sum(a: Lanes, b: Lanes) -> Lanes:
    return a + b


@helper
def _goedel(a: Lanes, b: Lanes) -> Lanes:
    return where(a > b, b, convert(1, a))


@helper
def _goguen(a: Lanes, b: Lanes) -> Lanes:
    return where(a > b, b / a, convert(1, a))


@helper
def _lukasiewicz_implication(a: Lanes, b: Lanes) -> Lanes:
    return where(a > b, negation(a) + b, convert(1, a))


@helper
def _drastic_residuum(a: Lanes, b: Lanes) -> Lanes:
    return where(a == 1, b, convert(1, a))


@helper
def _einstein_residuum(a: Lanes, b: Lanes) -> Lanes:
    return where(a > b, minimum((b + b * negation(a)) / (a + b * negation(a)), convert(1, a)), convert(1, a))


@helper
def _hamacher_residuum(a: Lanes, b: Lanes) -> Lanes:
    return where(a > b, minimum(b * (a / (a - b * negation(a))), convert(1, a)), convert(1, a))


@helper
def _nilpotent_residuum(a: Lanes, b: Lanes) -> Lanes:
    return where(a > b, maximum(negation(a), b), convert(1, a))


@helper
def _zadeh(a: Lanes, b: Lanes) -> Lanes:
    return maximum(negation(a), minimum(a, b))


@helper
def _kleene_dienes(a: Lanes, b: Lanes) -> Lanes:
    return maximum(negation(a), b)


@helper
def _reichenbach(a: Lanes, b: Lanes) -> Lanes:
    return negation(a) + a * b


T_NORMS: dict[str, Norm] = {
    "min": _min,
    "product": _product,
    "lukasiewicz": _lukasiewicz,
    "drastic": _drastic_product,
    "einstein": _einstein_product,
    "hamacher": _hamacher_product,
    "nilpotent": _nilpotent_minimum,
}
T_CONORMS: dict[str, Norm] = {
    "max": _max,
    "algebraic_sum": _algebraic_sum,
    "bounded_sum": _bounded_sum,
    "drastic": _drastic_sum,
    "einstein": _einstein_sum,
    "hamacher": _hamacher_sum,
    "nilpotent": _nilpotent_maximum,
}
AGGREGATIONS: dict[str, Norm] = {**T_CONORMS, "sum": _sum}
_RESIDUA: dict[str, Norm] = {
    "min": _goedel,
    "product": _goguen,
    "lukasiewicz": _lukasiewicz_implication,
    "drastic": _drastic_residuum,
    "einstein": _einstein_residuum,
    "hamacher": _hamacher_residuum,
    "nilpotent": _nilpotent_residuum,
}
IMPLICATIONS: dict[str, Norm] = {
    "lukasiewicz_implication": _lukasiewicz_implication,
    "goedel": _goedel,
    "goguen": _goguen,
    "zadeh": _zadeh,
    "kleene_dienes": _kleene_dienes,
    "reichenbach": _reichenbach,
}


@functools.cache
def _weber(lam: float) -> tuple[Norm, Norm, Norm]:
    """Return the t-norm, its dual and its residuum."""
    share = 1 / (1 + lam)

    @helper
    def both(a: Lanes, b: Lanes) -> Lanes:
        return maximum(a * b - convert(share, a) * (negation(a) * negation(b)), convert(0, a))

    @helper
    def either(a: Lanes, b: Lanes) -> Lanes:
        return minimum(_algebraic_sum(a, b) + convert(share, a) * (a * b), convert(1, a))

    @helper
    def implies(a: Lanes, b: Lanes) -> Lanes:
        rest = convert(share, a) * negation(a)
        return where(a > b, (b + rest) / (a + rest), convert(1, a))

    return both, either, implies


def t_norm(key: Key) -> Norm:
    """Return a t-norm's helper."""
    return T_NORMS[key] if isinstance(key, str) else _weber(key.lam)[0]


def aggregation(key: Key) -> Norm:
    """Return the helper of a t-conorm, of "sum", or of "min", which joins constraints."""
    if key == "min":
        return _min
    return AGGREGATIONS[key] if isinstance(key, str) else _weber(key.lam)[1]


def residuum(key: Key) -> Norm:
    """Return the helper for the supremum of the c whose t-norm with a is at most b."""
    return _RESIDUA[key] if isinstance(key, str) else _weber(key.lam)[2]


def implication(key: Key) -> Norm:
    """Return the helper of a logical implication, or of a t-norm that stands for one."""
    return IMPLICATIONS[key] if key in IMPLICATIONS else t_norm(key)
