"""What the keywords in an FCL file stand for."""

from fastci.fuzzy._files.notes import Habits
from fastci.fuzzy._norms import as_implications

HABITS = {"jfuzzylogic": Habits(1000, "left"), "fuzzylite": Habits(100, "midpoints")}

_STANDARD_T_NORMS = {"MIN": "min", "PROD": "product", "BDIF": "lukasiewicz"}
_STANDARD_T_CONORMS = {"MAX": "max", "ASUM": "algebraic_sum", "BSUM": "bounded_sum"}
_STANDARD_METHODS = {
    "COG": "centroid",
    "COA": "bisector",
    "LM": "smallest_of_maxima",
    "RM": "largest_of_maxima",
    "MM": "mean_of_maxima",
    "COGS": "weighted_average",
}
_FUZZYLITE_T_NORMS = _STANDARD_T_NORMS | {
    "DPROD": "drastic",
    "EPROD": "einstein",
    "HPROD": "hamacher",
    "NMIN": "nilpotent",
}
_FUZZYLITE_T_CONORMS = _STANDARD_T_CONORMS | {
    "NSUM": "bounded_sum",
    "DSUM": "drastic",
    "ESUM": "einstein",
    "HSUM": "hamacher",
    "NMAX": "nilpotent",
}

# By dialect, and then by the keyword before the colon.
CHOICES = {
    "jfuzzylogic": {
        "AND": _STANDARD_T_NORMS | {"DMIN": "drastic", "NIPMIN": "nilpotent", "HAMACHER": "hamacher"},
        "OR": _STANDARD_T_CONORMS | {"DMAX": "drastic", "NIPMAX": "nilpotent", "EINSTEIN": "einstein"},
        "ACT": {"MIN": "min", "PROD": "product"},
        "ACCU": {"MAX": "max", "BSUM": "bounded_sum", "NSUM": "bounded_sum", "PROBOR": "algebraic_sum"}
        | {"SUM": "sum"},
        "METHOD": _STANDARD_METHODS | {"COGF": "weighted_average"},
    },
    "fuzzylite": {
        "AND": _FUZZYLITE_T_NORMS,
        "OR": _FUZZYLITE_T_CONORMS,
        "ACT": as_implications(_FUZZYLITE_T_NORMS),
        "ACCU": _FUZZYLITE_T_CONORMS | {"UnboundedSum": "sum"},
        "METHOD": _STANDARD_METHODS | {"COGSS": "weighted_sum"},
    },
}
NORMS = {"AND": "conjunction", "OR": "disjunction", "ACT": "implication"}

# jFuzzyLogic sets both connectives by a line for either.
PARTNERS = {
    "min": "max",
    "product": "algebraic_sum",
    "lukasiewicz": "bounded_sum",
    "drastic": "drastic",
    "nilpotent": "nilpotent",
    "hamacher": "einstein",
}

SECTIONS = {
    "VAR_INPUT": "END_VAR",
    "VAR_OUTPUT": "END_VAR",
    "FUZZIFY": "END_FUZZIFY",
    "DEFUZZIFY": "END_DEFUZZIFY",
    "RULEBLOCK": "END_RULEBLOCK",
}
STRUCTURE = {*SECTIONS, *SECTIONS.values(), "FUNCTION_BLOCK", "END_FUNCTION_BLOCK"}
