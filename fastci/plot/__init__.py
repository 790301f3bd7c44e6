"""Pictures of models and results. They need matplotlib: ``pip install 'fastci[plot]'``.

Each function draws on `ax`, or else on a new pyplot figure, and returns the axes. None changes a setting of
matplotlib's, and your names are never read as mathematics or TeX.
"""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from fastci._core.lazy import lazy_exports as _lazy_exports

if _TYPE_CHECKING:
    from fastci.plot._bayes import network
    from fastci.plot._fronts import pareto_front
    from fastci.plot._fuzzy import control_surface, rule_firing
    from fastci.plot._histories import convergence, run_times
    from fastci.plot._losses import loss_curve
    from fastci.plot._neural import component_planes, energy, hits, patterns, u_matrix
    from fastci.plot._sweep import heat_map
    from fastci.plot._terms import membership
    from fastci.plot._tours import tour

__all__ = [
    "component_planes",
    "control_surface",
    "convergence",
    "energy",
    "heat_map",
    "hits",
    "loss_curve",
    "membership",
    "network",
    "pareto_front",
    "patterns",
    "rule_firing",
    "run_times",
    "tour",
    "u_matrix",
]

__getattr__, __dir__ = _lazy_exports(
    globals(),
    {
        "network": "fastci.plot._bayes",
        **dict.fromkeys(("convergence", "run_times"), "fastci.plot._histories"),
        "pareto_front": "fastci.plot._fronts",
        "tour": "fastci.plot._tours",
        **dict.fromkeys(("control_surface", "rule_firing"), "fastci.plot._fuzzy"),
        "loss_curve": "fastci.plot._losses",
        **dict.fromkeys(
            ("component_planes", "energy", "hits", "patterns", "u_matrix"), "fastci.plot._neural"
        ),
        "heat_map": "fastci.plot._sweep",
        "membership": "fastci.plot._terms",
    },
)
