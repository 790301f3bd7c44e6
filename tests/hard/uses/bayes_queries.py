"""Networks, their files and tables, and the ways to query them."""

from importlib.util import find_spec

import numpy as np
import pandas as pd

from fastci import bayes
from fastci.bayes import BayesNet, DecisionNet, JunctionTree, MarkovNet, Table, approximate, propagation
from tests.hard import fixed, made, use

MODULES = ["fastci.bayes", "fastci.bayes.approximate", "fastci.bayes.propagation"]

STATES = {"a": ["no", "yes"], "b": [0, 1, 2], "c": ["low", "high"]}
PARENTS = {"b": ["a"], "c": ["a", "b"]}
TABLES = {
    "a": np.array([0.75, 0.25]),
    "b": np.array([[0.5, 0.5, 0], [0.25, 0.25, 0.5]]),
    "c": np.array([[[0.5, 0.5], [0.25, 0.75], [1, 0]], [[0.125, 0.875], [0.75, 0.25], [0.5, 0.5]]]),
}
FACTORS = [(["a", "b"], TABLES["b"] * 4), (["b", "c"], TABLES["c"][0] + 1), (["c", "a"], np.eye(2) + 1)]
CHOICES = {"a": ["no", "yes"], "b": [0, 1, 2], "go": [False, True]}
PLAN = CHOICES, {"b": ["a"], "go": ["b"], "gain": ["a", "go"]}, {"a": TABLES["a"], "b": TABLES["b"]}, ["go"]
GAINS = {"gain": np.array([[1.0, -2], [0, 5]])}

SEEN, SOFT = {"c": "low"}, {"b": np.array([1, 2, 0.5])}
CODES = np.array([[0, -1, 1], [-1, 2, 0], [1, 1, -1], [-1, -1, -1], [0, 0, 0]])
FRAME = pd.DataFrame({"a": ["no", None, "yes", "no"], "b": [0, 2, 1, 1], "c": ["low", "low", None, "high"]})
EACH = {"b": np.arange(1.0, 16).reshape(5, 3)}


BAYES, MARKOV, DECISIONS = (
    BayesNet(STATES, PARENTS, TABLES),
    MarkovNet(STATES, FACTORS),
    DecisionNet(*PLAN, GAINS),
)
PRIOR, POLICY = Table({"a": STATES["a"]}, TABLES["a"]), DECISIONS.solve().policies["go"]
TABLE = use(Table, {"a": STATES["a"], "b": STATES["b"]}, TABLES["b"])


def bayes_net():
    return BAYES


def markov_net():
    return MARKOV


NET, FIELD = use(bayes_net), use(markov_net)


def written(net, path):
    bayes.write(net, path)
    return path


def evidence_file():
    with open("case.evid", "w") as file:
        file.write("1 2 1\n")
    return "case.evid"


def first_answer(kernel, x, out):
    kernel(x, out)
    return out


USES = [
    use(BayesNet, STATES, PARENTS, TABLES).query("a").sample(3, seed=0).most_probable(),
    use(MarkovNet, STATES, FACTORS).query("a").sample(3, seed=0).most_probable(),
    NET.query("a", SEEN, likelihoods=SOFT, max_bytes=10**6),
    NET.joint(["b", "a"], SEEN, likelihoods=SOFT, order=["c"]),
    NET.log_evidence(SEEN, likelihoods=SOFT),
    NET.most_probable(["a"], SEEN, likelihoods=SOFT),
    FIELD.joint(["a"], SEEN, likelihoods=SOFT, order=["b"]).log_evidence(SEEN),
    NET.sample(5, evidence=SEEN, likelihoods=SOFT, seed=0),
    NET.revise({"c": np.array([0.25, 0.75]), ("a", "b"): {("no", 0): 0.5}}),
    FIELD.revise([PRIOR], max_iter=20),
    NET.do({"a": "yes", "b": np.array([0.5, 0.25, 0.25])}).then().query("c"),
    NET.fit(
        FRAME, weights=np.array([1, 2, 0.5, 3]), prior="bdeu", equivalent_sample_size=2.0, max_iter=3, tol=0.0
    ),
    NET.fit(
        CODES, prior={"a": 0.5, "b": np.ones(3), "c": TABLES["c"]}, restarts=1, max_iter=3, tol=0.0, seed=0
    ),
    use(JunctionTree, BAYES, 10**6).query(SEEN, ["a", "b"], likelihoods=SOFT).then().to_frame(),
    use(JunctionTree, use(BayesNet, fixed(STATES), fixed(PARENTS), TABLES)).query(fixed(SEEN)).mpe(),
    use(JunctionTree, use(MarkovNet, fixed(STATES), FACTORS)).query(fixed(SEEN)).mpe(),
    use(JunctionTree, fixed(BAYES)).query_batch(CODES, ["b"], likelihoods=EACH).allowing(nan=True),
    use(JunctionTree, fixed(MARKOV)).query_batch(FRAME).then().to_frame().allowing(nan=True),
    use(JunctionTree, fixed(BAYES)).mpe(SEEN, ["a"], likelihoods=SOFT),
    use(JunctionTree, fixed(BAYES))
    .mpe_batch(CODES, ["b"], likelihoods=EACH)
    .mpe_batch(FRAME)
    .allowing(nan=True),
    use(JunctionTree, fixed(BAYES)).as_kernel(["b"], log_evidence=True),
    use(
        first_answer, made(lambda: JunctionTree(BAYES).as_kernel("b")), CODES[0] * 1.0, fixed(np.empty(3))
    ).allowing(nan=True, changes=True),
    # Results go through a damaged file too.
    use(JunctionTree(BAYES).query_batch, fixed(FRAME)).to_frame().allowing(nan=True),
    use(JunctionTree(BAYES).mpe_batch, fixed(FRAME)).allowing(nan=True),
    use(BAYES.most_probable),
    use(
        approximate.likelihood_weighting,
        BAYES,
        SEEN,
        ["a"],
        likelihoods=SOFT,
        n_samples=50,
        seed=0,
        keep_samples=True,
    ).to_frame(),
    use(
        approximate.rejection,
        BAYES,
        SEEN,
        likelihoods=SOFT,
        n_samples=20,
        max_tries=5000,
        partial=CODES,
        seed=0,
        keep_samples=True,
    ),
    use(
        approximate.gibbs,
        MARKOV,
        SEEN,
        ["a"],
        likelihoods=SOFT,
        n_samples=40,
        n_chains=2,
        burn_in=3,
        seed=0,
        keep_samples=True,
    ),
    use(approximate.loopy, MARKOV, {"c": None}, ["a"], likelihoods=SOFT, damping=0.25, max_iter=30),
    *(
        use(
            method,
            use(kind, fixed(STATES), *numbers),
            fixed(SEEN),
            **{key: fixed(each) for key, each in options.items()},
        )
        for method, kind, numbers, options in [
            (
                approximate.likelihood_weighting,
                BayesNet,
                (fixed(PARENTS), TABLES),
                {"n_samples": 50, "seed": 0},
            ),
            (approximate.gibbs, MarkovNet, (FACTORS,), {"n_samples": 64, "burn_in": 3, "seed": 0}),
            (approximate.loopy, MarkovNet, (FACTORS,), {}),
            (propagation.JoinTree, MarkovNet, (FACTORS,), {}),
        ]
    ),
    use(
        propagation.JoinTree,
        BAYES,
        SEEN,
        likelihoods=SOFT,
        cliques=[["a", "b"], ["a", "b", "c"]],
        tree=[(0, 1)],
        assignment={"a": 0},
    )
    .potential(0)
    .message(0, 1)
    .clique_joint(1)
    .separator_joint(1, 0),
    use(propagation.Polytree, BAYES.do({"b": 1}), SEEN, likelihoods=SOFT).pi("a", "c").lambda_("b", "c"),
    TABLE.marginal(["b"]).sum_out("a").max_out(["a"]).transpose(["b", "a"]).to_series(),
    TABLE.reduce({"a": "no"})
    .normalize()
    .conditional(["b"])
    .invert(PRIOR)
    .revise({"a": np.array([0.25, 0.75])}),
    use(lambda: PRIOR)["no",].allowing(errors=(KeyError,)),
    use(
        lambda a, b: (a * b, a / b, a + b, a - b, -a),
        fixed(PRIOR),
        use(Table, {"a": ["yes", "no"]}, TABLES["a"]),
    ),
    use(DecisionNet, *PLAN, GAINS).joint_utility(["a", "go"]).solve().then().decide("go", {"b": 1}),
    use(lambda: DECISIONS).solve({"a": "no"}).option_utilities("go", {"b": 1}),
    use(lambda: DECISIONS).expected_utility({"go": POLICY}, {"b": 1}).under({"go": True}),
    use(DECISIONS.under, {"go": lambda known: known["b"] > 0}),
    use(DECISIONS.solve).decide("go", {"b": 1}),
    *(
        use(bayes.from_pgmpy, use(lambda net: net, fixed(net)).to_pgmpy().then())
        for net in (BAYES, MARKOV)
        if find_spec("pgmpy")
    ),
    *(
        use(bayes.from_pyagrum, use(lambda net: net, fixed(net)).to_pyagrum().then())
        for net in (BAYES, MARKOV, DECISIONS)
        if find_spec("pyagrum")
    ),
    use(bayes.learn, FRAME, parents=PARENTS, weights=np.arange(4.0), tol=0.0, max_iter=3, seed=0),
    use(bayes.score, BAYES, fixed(FRAME), 0.5),
    use(bayes.write, BAYES, "net.bif"),
    use(bayes.read, made(lambda: written(BAYES, "net.xdsl"))),
    use(bayes.read_evidence, made(evidence_file), BAYES),
]
