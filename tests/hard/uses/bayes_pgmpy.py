"""The drop-in for pgmpy."""

import pandas as pd
from pgmpy.factors.discrete import TabularCPD

from fastci.bayes import BayesNet, MarkovNet
from fastci.compat import pgmpy
from tests.hard import use

MODULES = ["fastci.compat.pgmpy"]

STATES = {"a": ["no", "yes"], "b": [0, 1, 2], "c": ["low", "high"]}
TABLES = {"a": [0.5, 0.5], "b": [[0.7, 0.2, 0.1], [0.1, 0.2, 0.7]], "c": [[0.9, 0.1], [0.5, 0.5], [0.1, 0.9]]}
MODEL = BayesNet(STATES, {"b": ["a"], "c": ["b"]}, TABLES).to_pgmpy()
FIELD = MarkovNet(STATES, {("a", "b"): TABLES["b"], ("b", "c"): TABLES["c"]}).to_pgmpy()
SEEN, PAIRS, SOFT = {"c": "low"}, [("c", "low")], [TabularCPD("b", 3, [[0.5], [0.25], [0.25]])]
FRAME = pd.DataFrame({"a": ["no", "yes", "yes"], "c": ["low", "low", "high"]})
GAPS = TabularCPD("a*", 2, [[0.5], [0.5]])

USES = [
    use(pgmpy.VariableElimination, MODEL)
    .query(["a", "b"], SEEN, SOFT)
    .map_query(["a"], SEEN, SOFT, ["b"])
    .max_marginal(["a"], SEEN),
    use(pgmpy.VariableElimination, FIELD).query(["a", "b"], joint=False),
    use(pgmpy.BeliefPropagation, MODEL)
    .query(["a"], SEEN, SOFT)
    .map_query(["a"], SEEN)
    .get_cliques()
    .calibrate()
    .max_calibrate(),
    # The error is that of pgmpy's own constructor.
    use(pgmpy.CausalInference, MODEL)
    .query(["c"], {"b": 1}, {}, ["a"])
    .allowing(errors=(NotImplementedError,)),
    use(pgmpy.ApproxInference, MODEL)
    .query(["a"], 20, None, SEEN, SOFT, seed=0)
    .get_distribution(FRAME, ["a"], {"a": ["yes", "no"]}),
    use(pgmpy.BayesianModelSampling, MODEL)
    .forward_sample(3, seed=0, partial_samples=FRAME)
    .rejection_sample(PAIRS, 3, seed=0)
    .likelihood_weighted_sample(PAIRS, 3, seed=0),
    use(pgmpy.simulate, MODEL, 3, {"a": "no"}, SEEN, SOFT, SOFT, [GAPS], seed=0),
    use(pgmpy.predict, MODEL, FRAME, seed=0),
    use(pgmpy.predict, MODEL, FRAME, stochastic=True, seed=0, virtual_evidence=SOFT),
    use(pgmpy.predict_probability, MODEL, FRAME),
    use(pgmpy.get_state_probability, MODEL, SEEN),
]
# These are left to `fastci.set_options`.
USES = [each.allowing(ignored=("show_progress", "n_jobs")) for each in USES]
