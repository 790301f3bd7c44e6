"""Learning from cases, and causes."""

import numpy as np
import pandas as pd

from fastci.bayes import BayesNet, Table, causal, learn, score, structure
from tests.hard import fixed, use

MODULES = ["fastci.bayes.structure", "fastci.bayes.causal"]

STATES = {"a": ["no", "yes"], "b": [0, 1, 2], "c": ["low", "high"]}
PARENTS = {"b": ["a"], "c": ["b"]}
TABLES = {"a": [0.5, 0.5], "b": [[0.7, 0.2, 0.1], [0.1, 0.2, 0.7]], "c": [[0.9, 0.1], [0.5, 0.5], [0.1, 0.9]]}
NET = BayesNet(STATES, PARENTS, TABLES)
COUNTS = np.einsum("a,ab,bc->abc", *TABLES.values()) * 200
JOINT, WEIGHTS = Table(STATES, COUNTS), COUNTS.ravel()
CODES = np.argwhere(COUNTS)
MANY = CODES.repeat(np.ceil(WEIGHTS / 3).astype(int), axis=0)
GAPPY = np.where(np.arange(MANY.size).reshape(MANY.shape) % 7, MANY, -1)
FRAME = pd.DataFrame({name: np.array(names)[codes] for (name, names), codes in zip(STATES.items(), MANY.T)})
DATA, ARCS = fixed(FRAME), {"required": [("a", "b")], "forbidden": [("c", "a")]}
CONFOUNDED = {"x": ["u"], "m": ["x"], "y": ["m", "u"]}
STRENGTHS = pd.DataFrame({"parent": ["a", "b"], "child": ["b", "c"], "strength": 0.9, "direction": 0.6})


def learned(data, method, **options):
    """Return a use that spoils these options, and not the many defaults."""

    def call(data, **options):
        return learn(data, method, **options)

    call.__name__ = f"learn_by_{method}"
    return use(call, data, **options)


USES = [
    use(
        learn,
        FRAME,
        states=STATES,
        prior=0.5,
        x0={"c": ["a"]},
        max_parents=2,
        structure_prior=0.4,
        tabu=3,
        patience=2,
        max_moves=9,
        restarts=1,
        n_perturbations=2,
        seed=0,
        **ARCS,
    ),
    learned(MANY, "hill_climb", score=0.5, structure_prior={("0", "1"): 0.9}),
    learned(GAPPY, "hill_climb", n_rounds=2, seed=0),
    learned(CODES, "k2", weights=WEIGHTS, order=["2", "0", "1"], max_parents=1),
    learned(CODES, "exhaustive", weights=WEIGHTS, score="bdeu", equivalent_sample_size=2.0, max_parents=1),
    learned(MANY, "chow_liu", root="1"),
    learned(DATA, "tan", target="a", root="c", score="aic"),
    learned(GAPPY, "naive_bayes", target="1", max_iter=3, tol=0.0, restarts=1, seed=0),
    learned(DATA, "mmhc", test="chi2", alpha=0.1, max_given=1, rows_per_dof=1.0, **ARCS),
    learned(GAPPY, "pc", seed=0),
    learned(FRAME[["a", "c"]], None, parents=PARENTS, states=STATES, max_iter=3, tol=0.0, seed=0),
    use(score, PARENTS, FRAME, "bdeu", equivalent_sample_size=2.0, structure_prior=0.4),
    use(score, NET, GAPPY, weights=np.ones(len(GAPPY)), refit=False),
    use(structure.local_scores, PARENTS, CODES, "k2", states=STATES, weights=WEIGHTS),
    use(structure.counts, GAPPY, ["2", "0"]),
    use(structure.expected_counts, NET, GAPPY, weights=np.ones(len(GAPPY))),
    use(structure.mutual_information, CODES, ["1"], weights=WEIGHTS).allowing(nan=True),
    use(structure.bootstrap, CODES, n_resamples=2, weights=WEIGHTS, seed=0, max_parents=1),
    use(structure.averaged_graph, STRENGTHS),
    use(structure.count_dags, 4),
    use(structure.skeleton, FRAME, max_given=1, rows_per_dof=1.0, variables=list("cab"), **ARCS).separator(
        "a", "c"
    ),
    use(structure.pattern, CODES, "mmpc", test="chi2", weights=WEIGHTS).dag(),
    use(structure.pattern, CONFOUNDED, "sgs", hidden=["u"]),
    use(structure.skeleton, JOINT),
    use(structure.skeleton, lambda x, y, given: 0.5 * bool(given), variables=list("abc")),
    use(structure.Pattern, list("abc"), [("c", "b")], [("a", "b")]).dag(),
    use(structure.cpdag, PARENTS),
    use(structure.equivalent, PARENTS, NET),
    use(structure.hamming_distance, NET.graph, PARENTS),
    use(causal.inductive_causation, MANY),
    use(causal.CausalGraph, list("abcde"), [("a", "b")], [("b", "c")], [("c", "d")], [("d", "e")]),
    use(causal.effect, NET, ["c"], {"b": 1}, {"a": "no"}, likelihoods={"c": np.array([1.0, 2])}),
    use(causal.backdoor_effect, CODES, "b", ["c"], ["a"], states=STATES, weights=WEIGHTS),
    use(causal.frontdoor_effect, use(Table, fixed(STATES), COUNTS), ["a"], "c", "b"),
    use(causal.is_backdoor, CONFOUNDED, "x", ["y"], ["u"]),
    use(causal.is_frontdoor, CONFOUNDED, "x", ["y"], ["m"], hidden=["u"]),
    use(causal.backdoor_set, CONFOUNDED, ["x"], "y"),
    use(causal.backdoor_sets, CONFOUNDED, "m", "y", hidden="u"),
    use(causal.frontdoor_set, CONFOUNDED, ["x"], "y"),
    use(causal.frontdoor_sets, CONFOUNDED, "x", "y", minimal=True),
]
