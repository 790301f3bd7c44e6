"""What joins the families: neuro-fuzzy systems, and evolved controllers and networks."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from fastci._core.lazy import lazy_exports as _lazy_exports

if _TYPE_CHECKING:
    from fastci.hybrid._anfis.estimator import ANFIS
    from fastci.hybrid._evolve.networks import evolve_network
    from fastci.hybrid._evolve.results import EvolvedNetwork, EvolvedSystem
    from fastci.hybrid._evolve.systems import evolve_system
    from fastci.hybrid._nefcon.controller import NEFCON
    from fastci.hybrid._networks import rule_network

__all__ = [
    "ANFIS",
    "NEFCON",
    "EvolvedNetwork",
    "EvolvedSystem",
    "evolve_network",
    "evolve_system",
    "rule_network",
]

__getattr__, __dir__ = _lazy_exports(
    globals(),
    {
        "ANFIS": "fastci.hybrid._anfis.estimator",
        **dict.fromkeys(("EvolvedNetwork", "EvolvedSystem"), "fastci.hybrid._evolve.results"),
        "NEFCON": "fastci.hybrid._nefcon.controller",
        "evolve_network": "fastci.hybrid._evolve.networks",
        "evolve_system": "fastci.hybrid._evolve.systems",
        "rule_network": "fastci.hybrid._networks",
    },
)
