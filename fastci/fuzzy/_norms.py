"""Norms as users name them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from fastci._core.checks import as_float
from fastci._core.stored import storable
from fastci.fuzzy._kernels.norms import AGGREGATIONS, IMPLICATIONS, T_CONORMS, T_NORMS


@storable("fuzzy.Weber")
@dataclass(frozen=True)
class Weber:
    """Weber's t-norm max((a + b - 1 + lam a b) / (1 + lam), 0), or its dual where a t-conorm is wanted.

    `lam` is above -1. At 0 it is Łukasiewicz's t-norm, and as it grows it nears the product. Each value is
    compiled apart.

    >>> Weber(2)
    Weber(lam=2.0)
    """

    lam: float

    def __post_init__(self) -> None:
        if (lam := as_float(self.lam, "Weber's lam")) <= -1:
            raise ValueError(f"Weber's lam must be above -1, got {self.lam}")
        object.__setattr__(self, "lam", lam)


NormName = str | Weber

# Kernels look for norms and implications in one namespace, where "lukasiewicz" is taken by the t-norm.
_KEYS: dict[NormName, str] = {"bounded_difference": "lukasiewicz", "lukasiewicz": "lukasiewicz_implication"}
_NAMES: dict[str, Any] = {key: key for key in (*T_NORMS, *IMPLICATIONS)} | {
    key: name for name, key in _KEYS.items()
}
PATCHES = [_NAMES[key] for key in T_NORMS]
CONSTRAINTS = [_NAMES[key] for key in IMPLICATIONS]


def _as_norm(value: object, name: str, names: Collection[str]) -> NormName:
    if isinstance(value, Weber) or (isinstance(value, str) and value in names):
        return value
    raise ValueError(f"{name} must be one of {', '.join(map(repr, names))} or a Weber, got {value!r}")


def as_t_norm(value: object, name: str) -> NormName:
    """Return a t-norm's name, or a `Weber`."""
    return _as_norm(value, name, T_NORMS)


def as_t_conorm(value: object, name: str) -> NormName:
    """Return a t-conorm's name, or a `Weber`."""
    return _as_norm(value, name, T_CONORMS)


def as_aggregation(value: object, name: str) -> NormName:
    """Return a t-conorm, or "sum"."""
    return _as_norm(value, name, AGGREGATIONS)


def as_implication(value: object, name: str) -> NormName:
    """Return a logical implication, or a t-norm."""
    return _as_norm(value, name, [*PATCHES, *CONSTRAINTS])


def as_patch(value: object, name: str) -> NormName:
    """Return a t-norm that stands for an implication."""
    return _as_norm(value, name, PATCHES)


def implication_key(implication: NormName) -> NormName:
    """Return the kernels' name for an implication."""
    return _KEYS.get(implication, implication)


def as_implications(t_norms: Mapping[str, str]) -> dict[str, str]:
    """Return a file format's words for t-norms, each with the name that it has as an implication."""
    return {word: _NAMES[t_norm] for word, t_norm in t_norms.items()}
