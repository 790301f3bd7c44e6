"""Evolutionary and swarm methods: one compiled loop, search spaces, operators and built-in problems."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from fastci._core.lazy import lazy_exports as _lazy_exports

if _TYPE_CHECKING:
    from fastci.evolution import (
        acceptance,
        ants,
        codes,
        covariance,
        crossover,
        diagnostics,
        entropy,
        games,
        gp,
        mutation,
        pareto,
        problems,
        queens,
        scaling,
        schemata,
        selection,
        swarm,
        tours,
    )
    from fastci.evolution._ants.colony import ant_colony
    from fastci.evolution._blind import Exhaustive, RandomSearch
    from fastci.evolution._cellular import Cellular
    from fastci.evolution._cmaes import CMAES
    from fastci.evolution._de import DE
    from fastci.evolution._es import ES
    from fastci.evolution._ga import GA
    from fastci.evolution._gp.regressor import SymbolicRegressor
    from fastci.evolution._gradient import GradientSearch
    from fastci.evolution._islands import Islands
    from fastci.evolution._local import LocalSearch
    from fastci.evolution._many import minimize_many
    from fastci.evolution._memetic import Memetic
    from fastci.evolution._moead import MOEAD
    from fastci.evolution._moga import MOGA
    from fastci.evolution._mopso import MOPSO
    from fastci.evolution._nsga import NSGA2, NSGA3
    from fastci.evolution._optimize import maximize, minimize, minimize_pareto
    from fastci.evolution._pso import PSO
    from fastci.evolution._result import History, Result, Results
    from fastci.evolution._search import Search
    from fastci.evolution._spaces import Bits, Integer, Mixed, Permutation, Real
    from fastci.evolution._spea import SPEA2
    from fastci.evolution._vega import VEGA

__all__ = [
    "CMAES",
    "DE",
    "ES",
    "GA",
    "MOEAD",
    "MOGA",
    "MOPSO",
    "NSGA2",
    "NSGA3",
    "PSO",
    "SPEA2",
    "VEGA",
    "Bits",
    "Cellular",
    "Exhaustive",
    "GradientSearch",
    "History",
    "Integer",
    "Islands",
    "LocalSearch",
    "Memetic",
    "Mixed",
    "Permutation",
    "RandomSearch",
    "Real",
    "Result",
    "Results",
    "Search",
    "SymbolicRegressor",
    "acceptance",
    "ant_colony",
    "ants",
    "codes",
    "covariance",
    "crossover",
    "diagnostics",
    "entropy",
    "games",
    "gp",
    "maximize",
    "minimize",
    "minimize_many",
    "minimize_pareto",
    "mutation",
    "pareto",
    "problems",
    "queens",
    "scaling",
    "schemata",
    "selection",
    "swarm",
    "tours",
]

__getattr__, __dir__ = _lazy_exports(
    globals(),
    {
        "Bits": "fastci.evolution._spaces",
        "CMAES": "fastci.evolution._cmaes",
        "Cellular": "fastci.evolution._cellular",
        "DE": "fastci.evolution._de",
        "ES": "fastci.evolution._es",
        "Exhaustive": "fastci.evolution._blind",
        "GA": "fastci.evolution._ga",
        "GradientSearch": "fastci.evolution._gradient",
        "History": "fastci.evolution._result",
        "Integer": "fastci.evolution._spaces",
        "Islands": "fastci.evolution._islands",
        "LocalSearch": "fastci.evolution._local",
        "MOEAD": "fastci.evolution._moead",
        "MOGA": "fastci.evolution._moga",
        "MOPSO": "fastci.evolution._mopso",
        "Memetic": "fastci.evolution._memetic",
        "Mixed": "fastci.evolution._spaces",
        "NSGA2": "fastci.evolution._nsga",
        "NSGA3": "fastci.evolution._nsga",
        "PSO": "fastci.evolution._pso",
        "Permutation": "fastci.evolution._spaces",
        "RandomSearch": "fastci.evolution._blind",
        "Real": "fastci.evolution._spaces",
        "Result": "fastci.evolution._result",
        "Results": "fastci.evolution._result",
        "SPEA2": "fastci.evolution._spea",
        "Search": "fastci.evolution._search",
        "SymbolicRegressor": "fastci.evolution._gp.regressor",
        "VEGA": "fastci.evolution._vega",
        "acceptance": "fastci.evolution.acceptance",
        "ant_colony": "fastci.evolution._ants.colony",
        "ants": "fastci.evolution.ants",
        "codes": "fastci.evolution.codes",
        "covariance": "fastci.evolution.covariance",
        "crossover": "fastci.evolution.crossover",
        "diagnostics": "fastci.evolution.diagnostics",
        "entropy": "fastci.evolution.entropy",
        "games": "fastci.evolution.games",
        "gp": "fastci.evolution.gp",
        "maximize": "fastci.evolution._optimize",
        "minimize": "fastci.evolution._optimize",
        "minimize_many": "fastci.evolution._many",
        "minimize_pareto": "fastci.evolution._optimize",
        "mutation": "fastci.evolution.mutation",
        "pareto": "fastci.evolution.pareto",
        "problems": "fastci.evolution.problems",
        "queens": "fastci.evolution.queens",
        "scaling": "fastci.evolution.scaling",
        "schemata": "fastci.evolution.schemata",
        "selection": "fastci.evolution.selection",
        "swarm": "fastci.evolution.swarm",
        "tours": "fastci.evolution.tours",
    },
)
