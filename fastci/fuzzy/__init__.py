"""Fuzzy sets, systems and clustering. The book's smaller tools are in the topic modules."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from fastci._core.lazy import lazy_exports as _lazy_exports

if _TYPE_CHECKING:
    from fastci.fuzzy import (
        control,
        extension,
        generalized,
        logic,
        possibility,
        relations,
        sets,
        similarity,
        statistics,
        words,
    )
    from fastci.fuzzy._blocks import RuleBlock
    from fastci.fuzzy._clustering.cmeans import FuzzyCMeans
    from fastci.fuzzy._cornered import Piecewise, PiShape, Singleton, SShape, Trapezoid, Triangle, ZShape
    from fastci.fuzzy._curves import (
        Arc,
        Bell,
        Concave,
        Cosine,
        Gaussian,
        SemiEllipse,
        Sigmoid,
        SigmoidDifference,
        SigmoidProduct,
        Spike,
        TwoSidedGaussian,
    )
    from fastci.fuzzy._explanation import Explanation
    from fastci.fuzzy._formula import Formula
    from fastci.fuzzy._function import Function
    from fastci.fuzzy._norms import Weber
    from fastci.fuzzy._read import read
    from fastci.fuzzy._system import System
    from fastci.fuzzy._terms import Constant, Linear, Scaled
    from fastci.fuzzy._type2.system import Type2System
    from fastci.fuzzy._variable import Output, Variable
    from fastci.fuzzy._write import write

__all__ = [
    "Arc",
    "Bell",
    "Concave",
    "Constant",
    "Cosine",
    "Explanation",
    "Formula",
    "Function",
    "FuzzyCMeans",
    "Gaussian",
    "Linear",
    "Output",
    "PiShape",
    "Piecewise",
    "RuleBlock",
    "SShape",
    "Scaled",
    "SemiEllipse",
    "Sigmoid",
    "SigmoidDifference",
    "SigmoidProduct",
    "Singleton",
    "Spike",
    "System",
    "Trapezoid",
    "Triangle",
    "TwoSidedGaussian",
    "Type2System",
    "Variable",
    "Weber",
    "ZShape",
    "control",
    "extension",
    "generalized",
    "logic",
    "possibility",
    "read",
    "relations",
    "sets",
    "similarity",
    "statistics",
    "words",
    "write",
]

__getattr__, __dir__ = _lazy_exports(
    globals(),
    {
        "Arc": "fastci.fuzzy._curves",
        "Bell": "fastci.fuzzy._curves",
        "Concave": "fastci.fuzzy._curves",
        "Constant": "fastci.fuzzy._terms",
        "Cosine": "fastci.fuzzy._curves",
        "Explanation": "fastci.fuzzy._explanation",
        "Formula": "fastci.fuzzy._formula",
        "Function": "fastci.fuzzy._function",
        "FuzzyCMeans": "fastci.fuzzy._clustering.cmeans",
        "Gaussian": "fastci.fuzzy._curves",
        "Linear": "fastci.fuzzy._terms",
        "Output": "fastci.fuzzy._variable",
        "PiShape": "fastci.fuzzy._cornered",
        "Piecewise": "fastci.fuzzy._cornered",
        "RuleBlock": "fastci.fuzzy._blocks",
        "SShape": "fastci.fuzzy._cornered",
        "Scaled": "fastci.fuzzy._terms",
        "SemiEllipse": "fastci.fuzzy._curves",
        "Sigmoid": "fastci.fuzzy._curves",
        "SigmoidDifference": "fastci.fuzzy._curves",
        "SigmoidProduct": "fastci.fuzzy._curves",
        "Singleton": "fastci.fuzzy._cornered",
        "Spike": "fastci.fuzzy._curves",
        "System": "fastci.fuzzy._system",
        "Trapezoid": "fastci.fuzzy._cornered",
        "Triangle": "fastci.fuzzy._cornered",
        "TwoSidedGaussian": "fastci.fuzzy._curves",
        "Type2System": "fastci.fuzzy._type2.system",
        "Variable": "fastci.fuzzy._variable",
        "Weber": "fastci.fuzzy._norms",
        "ZShape": "fastci.fuzzy._cornered",
        "control": "fastci.fuzzy.control",
        "extension": "fastci.fuzzy.extension",
        "generalized": "fastci.fuzzy.generalized",
        "logic": "fastci.fuzzy.logic",
        "possibility": "fastci.fuzzy.possibility",
        "read": "fastci.fuzzy._read",
        "relations": "fastci.fuzzy.relations",
        "sets": "fastci.fuzzy.sets",
        "similarity": "fastci.fuzzy.similarity",
        "statistics": "fastci.fuzzy.statistics",
        "words": "fastci.fuzzy.words",
        "write": "fastci.fuzzy._write",
    },
)
