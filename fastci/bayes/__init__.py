"""Bayesian and Markov networks, and decision graphs. The book's smaller tools are in the topic modules."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from fastci._core.lazy import lazy_exports as _lazy_exports

if _TYPE_CHECKING:
    from fastci.bayes import approximate, causal, graphs, independence, propagation, structure
    from fastci.bayes._assignment import Assignment
    from fastci.bayes._decisions.network import DecisionNet
    from fastci.bayes._decisions.solution import Solution
    from fastci.bayes._formats import read, read_evidence, write
    from fastci.bayes._learning.learn import learn
    from fastci.bayes._learning.scoring import score
    from fastci.bayes._markov import MarkovNet
    from fastci.bayes._network import BayesNet
    from fastci.bayes._peers.pgmpy import from_pgmpy
    from fastci.bayes._peers.pyagrum import from_pyagrum
    from fastci.bayes._posteriors import Posteriors
    from fastci.bayes._table import Table
    from fastci.bayes._tree import JunctionTree

__all__ = [
    "Assignment",
    "BayesNet",
    "DecisionNet",
    "JunctionTree",
    "MarkovNet",
    "Posteriors",
    "Solution",
    "Table",
    "approximate",
    "causal",
    "from_pgmpy",
    "from_pyagrum",
    "graphs",
    "independence",
    "learn",
    "propagation",
    "read",
    "read_evidence",
    "score",
    "structure",
    "write",
]

# Models and files need no Numba.
__getattr__, __dir__ = _lazy_exports(
    globals(),
    {
        "Assignment": "fastci.bayes._assignment",
        "BayesNet": "fastci.bayes._network",
        "DecisionNet": "fastci.bayes._decisions.network",
        "JunctionTree": "fastci.bayes._tree",
        "MarkovNet": "fastci.bayes._markov",
        "Posteriors": "fastci.bayes._posteriors",
        "Solution": "fastci.bayes._decisions.solution",
        "Table": "fastci.bayes._table",
        "approximate": "fastci.bayes.approximate",
        "causal": "fastci.bayes.causal",
        "from_pgmpy": "fastci.bayes._peers.pgmpy",
        "from_pyagrum": "fastci.bayes._peers.pyagrum",
        "graphs": "fastci.bayes.graphs",
        "independence": "fastci.bayes.independence",
        "learn": "fastci.bayes._learning.learn",
        "propagation": "fastci.bayes.propagation",
        "read": "fastci.bayes._formats",
        "read_evidence": "fastci.bayes._formats",
        "score": "fastci.bayes._learning.scoring",
        "structure": "fastci.bayes.structure",
        "write": "fastci.bayes._formats",
    },
)
