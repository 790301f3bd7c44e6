"""Approximate inference, against the whole joint distribution."""

import functools
import itertools
import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

import fastci
from fastci.bayes import JunctionTree, MarkovNet, approximate, read
from fastci.bayes._sampling import gibbs, loopy, support
from fastci.bayes._sampling.findings import as_findings
from fastci.bayes._sampling.forward import Sampler
from fastci.bayes._sampling.probing import log_missed
from tests.bayes.networks import book_network, from_tables, grid, random_cases, random_network

SAMPLERS = {
    "weighting": functools.partial(approximate.likelihood_weighting, seed=0),
    "rejection": functools.partial(approximate.rejection, seed=0),
    "gibbs": functools.partial(approximate.gibbs, seed=0),
}
METHODS = SAMPLERS | {"loopy": approximate.loopy}
each_sampler = pytest.mark.parametrize("method", SAMPLERS.values(), ids=SAMPLERS)
each_method = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
EQUAL, UNEQUAL = np.eye(2), 1 - np.eye(2)


def exact(net, evidence=None, likelihoods=None):
    """Return the posteriors and the log evidence from the whole joint, or None if that is 0."""
    factors = [*net._factors(), *(([name], each) for name, each in (likelihoods or {}).items())]
    factors += [
        ([name], [s == (evidence or {}).get(name, s) for s in net.states[name]]) for name in net.variables
    ]
    codes = dict(zip(net.variables, np.indices([len(states) for states in net.states.values()])))
    joint = math.prod(np.asarray(table)[tuple(codes[name] for name in names)] for names, table in factors)
    if not (total := joint.sum()):
        return None
    return {name: np.bincount(codes[name].ravel(), joint.ravel()) / total for name in codes}, math.log(total)


def random_findings(net, seed):
    case, rng = random_cases(net, 1, seed, 0.25)[0], np.random.default_rng(seed)
    evidence = {name: net.states[name][code] for name, code in zip(net.variables, case) if code >= 0}
    name = net.variables[seed % len(net.variables)]
    return evidence, {name: rng.integers(5, size=len(net.states[name]))}


def random_markov(seed, scopes):
    rng, names = np.random.default_rng(seed), [f"v{i}" for i in range(7)]
    sizes = rng.integers(1, 4, 7)
    tables = [(0.2 + rng.random(sizes[scope])) * (rng.random(sizes[scope]) > 0.15) for scope in scopes]
    factors = [([names[i] for i in scope], 7 * table) for scope, table in zip(scopes, tables)]
    return MarkovNet({name: range(size) for name, size in zip(names, sizes)}, factors)


def random_polytree(seed):
    rng = np.random.default_rng(seed)
    sizes, parents = rng.integers(1, 4, 8), [[] for _ in range(8)]
    for i in range(1, 7):
        parent, child = rng.permutation([i, rng.integers(i)])
        parents[child].append(parent)
    families = {}
    for i, given in enumerate(parents):
        table = rng.random(sizes[[*given, i]]) * (rng.random(sizes[[*given, i]]) > 0.3)
        table[..., 0] += table.sum(axis=-1) == 0
        families[f"v{i}"] = [f"v{parent}" for parent in given], table / table.sum(axis=-1, keepdims=True)
    return from_tables(families)


def binary(factors):
    return MarkovNet({name: [0, 1] for names, _ in factors for name in names}, factors)


def assert_close(found, expected, atol):
    for name in found:
        assert_allclose(found[name], expected[name], atol=atol, rtol=0, err_msg=name)


def assert_answers(method, net, seed):
    """The answer is within five standard errors, as the method itself gives them."""
    evidence, likelihoods = random_findings(net, seed)
    if (truth := exact(net, evidence, likelihoods)) is None:
        with pytest.raises(ValueError, match="impossible"):
            method(net, evidence, likelihoods=likelihoods)
        return
    p = method(net, evidence, likelihoods=likelihoods)
    error = 2.5 / math.sqrt(p.effective_size) if method is not approximate.loopy else 1e-12
    assert p.converged
    assert list(p) == list(net.variables)
    assert_close(p, truth[0], error)
    assert all(not p[name][truth[0][name] == 0].any() for name in p)
    if method is not SAMPLERS["gibbs"]:
        assert p.log_evidence == pytest.approx(truth[1], abs=2 * error)


@each_sampler
def test_samplers_match_the_joint(method):
    for seed in range(40):
        assert_answers(method, random_network(seed, 7, most_states=3, zeros=0.2 * (seed % 3)), seed)


@each_sampler
def test_variables_with_many_states(method):
    rng = np.random.default_rng(0)
    net = from_tables({"a": ("", rng.dirichlet(np.ones(300))), "b": ("a", rng.dirichlet(np.ones(20), 300))})
    p = method(net, likelihoods={"b": np.arange(20)}, n_samples=50_000, keep_samples=True)
    assert_close(p, exact(net, None, {"b": np.arange(20)})[0], 0.006)
    assert p.samples["a"].cat.codes.max() > 290


def test_gibbs_matches_markov_networks():
    scopes = [[0, 1], [1, 2, 3], [3, 0], [1, 0], [4, 5], [5], []]
    for seed in range(25):
        assert_answers(SAMPLERS["gibbs"], random_markov(seed, scopes), seed)


@pytest.mark.parametrize("piece", [loopy.PIECE, 20])
def test_loopy_is_exact_without_loops(monkeypatch, piece):
    monkeypatch.setattr(loopy, "PIECE", piece)
    for seed in range(40):
        assert_answers(approximate.loopy, random_polytree(seed), seed)
        assert_answers(
            approximate.loopy, random_markov(seed, [[0, 1], [3, 2, 1], [4, 3], [3], [5], []]), seed
        )


def test_evidence_cuts_loops():
    net, evidence = book_network(), {"B": "s0", "C": "s1", "H": "s0"}
    p = approximate.loopy(net, evidence)
    assert p.n_iter == 1
    assert_close(p, exact(net, evidence)[0], 1e-14)


def by_flooding(net):
    """The sum-product algorithm as textbooks give it: the beliefs, and minus the Bethe free energy."""
    factors = list(net._factors())
    sent = {
        (f, name): np.ones(len(net.states[name])) for f, (names, _) in enumerate(factors) for name in names
    }

    def told(name, without=None):
        return math.prod(each for (f, other), each in sent.items() if other == name and f != without)

    def belief(f, without=None):
        names, table = factors[f]
        vectors = [told(name, f) if name != without else np.ones(len(net.states[name])) for name in names]
        return (joint := table * functools.reduce(np.multiply.outer, vectors)) / joint.sum()

    for _ in range(60):
        sent = {
            (f, name): np.einsum(belief(f, name), range(len(factors[f][0])), [factors[f][0].index(name)])
            for f, name in sent
        }
    beliefs = {name: told(name) / told(name).sum() for name in net.variables}
    energy = sum((belief(f) * np.log(belief(f) / table)).sum() for f, (_, table) in enumerate(factors))
    for name, b in beliefs.items():
        energy -= (sum(other == name for _, other in sent) - 1) * (b * np.log(b)).sum()
    return beliefs, -energy


@pytest.mark.parametrize(("damping", "piece"), [(0, loopy.PIECE), (0.6, loopy.PIECE), (0, 50)])
def test_loopy_finds_the_fixed_point(monkeypatch, damping, piece):
    monkeypatch.setattr(loopy, "PIECE", piece)
    rng, scopes = np.random.default_rng(0), ["ab", "bcd", "da", "ac", "de", "eab"]
    sizes = dict(zip("abcde", [2, 3, 2, 4, 2]))
    factors = [(list(scope), 0.1 + rng.random([sizes[name] for name in scope])) for scope in scopes]
    net = MarkovNet({name: range(size) for name, size in sizes.items()}, factors)
    p, (beliefs, log_z) = approximate.loopy(net, damping=damping, tol=1e-12), by_flooding(net)
    assert p.converged
    assert_close(p, beliefs, 1e-10)
    assert p.log_evidence == pytest.approx(log_z, abs=1e-10)


def test_loopy_says_when_it_has_not_settled():
    net = book_network()
    with pytest.warns(ConvergenceWarning, match="after 1 iterations") as caught:
        p = approximate.loopy(net, {"H": "s0"}, max_iter=1)
    assert (p.converged, p.n_iter, caught[0].filename) == (False, 1, __file__)


def test_loopy_damps_what_oscillates():
    rng, pairs = np.random.default_rng(3), itertools.combinations("abcde", 2)
    net = binary([(pair, np.exp(rng.normal(0, 2) * EQUAL)) for pair in pairs] + [(["a"], [1, 2])])
    with pytest.warns(ConvergenceWarning, match="raise damping"):
        approximate.loopy(net, damping=0)
    assert_close(approximate.loopy(net), approximate.loopy(net, damping=0.5), 1e-6)


@functools.cache
def hub(children=5000):
    """A class with observed children, whose evidence cancels but for the last."""
    tables = [[[0.1, 0.9], [0.3, 0.7]], [[0.3, 0.7], [0.1, 0.9]]]
    families = {f"c{i}": (["hub"], tables[i > children // 2]) for i in range(children + 1)}
    return from_tables({"hub": ("", [0.5, 0.5])} | families), dict.fromkeys(families, "s0")


@each_method
def test_thousands_of_observations_do_not_underflow(method):
    net, evidence = hub()
    if method is SAMPLERS["rejection"]:
        with pytest.raises(ValueError, match="too rare"):
            method(net, evidence, "hub")
        return
    p = method(net, evidence, "hub", **{} if method is approximate.loopy else {"n_samples": 4000})
    assert_allclose(p["hub"], [0.25, 0.75], atol=0.03)
    if method is not SAMPLERS["gibbs"]:
        assert p.log_evidence == pytest.approx(2500 * math.log(0.03) + math.log(0.2), abs=0.05)


def test_loopy_carries_messages_below_the_smallest_float():
    factors = [(["a", "b"], EQUAL), (["b", "c"], EQUAL), (["c"], [1, 3])]
    p = approximate.loopy(binary(factors + [(["a"], [1, 1e-200]), (["c"], [1e-200, 1])] * 10))
    assert_close(p, dict.fromkeys("abc", (0.25, 0.75)), 1e-11)
    assert p.log_evidence == pytest.approx(math.log(4) + 10 * math.log(1e-200))


@pytest.mark.parametrize("scale", [1e-320, 1.7e308])
def test_factors_of_any_size(scale):
    net = binary([(["a", "b"], [[scale, scale], [scale, 0]]), (["b", "c"], np.full((2, 2), scale))])
    assert_allclose(approximate.loopy(net)["a"], [2 / 3, 1 / 3])
    assert approximate.loopy(net).log_evidence == pytest.approx(math.log(6) + 2 * math.log(scale))
    assert_allclose(approximate.gibbs(net, n_samples=1000, seed=0)["a"], [2 / 3, 1 / 3])


@each_sampler
def test_tiny_tables_times_tiny_likelihoods(method):
    net = from_tables({"a": ("", [1e-200, 3e-200, 1])})
    assert_allclose(method(net, likelihoods={"a": [1e-200, 1e-200, 0]})["a"], [0.25, 0.75, 0], atol=0.02)


def test_gibbs_crosses_a_logical_or():
    either = [[[1, 0], [0, 1]], [[0, 1], [0, 1]]]
    net = from_tables(
        {
            "a": ("", [0.9, 0.1]),
            "b": ("", [0.8, 0.2]),
            "c": ("ab", either),
            "d": ("c", [[0.9, 0.1], [0.2, 0.8]]),
        }
    )
    p = approximate.gibbs(net, {"d": "s1"}, n_chains=1, n_samples=1000, seed=0)
    assert_close(p, exact(net, {"d": "s1"})[0], 1e-12)


def test_gibbs_crosses_what_is_almost_zero():
    p = approximate.gibbs(binary([(["a", "b"], EQUAL + 1e-9), (["a"], [1, 4])]), n_samples=1000, seed=0)
    assert_allclose(p["b"], [0.2, 0.8], atol=1e-8)


def test_gibbs_moves_a_long_chain_of_copies():
    factors = [([f"v{i}", f"v{i + 1}"], EQUAL) for i in range(500)]
    p = approximate.gibbs(binary([*factors, (["v7"], [1, 4])]), n_samples=1000, seed=0)
    assert_allclose(p["v500"], [0.2, 0.8])


@pytest.mark.parametrize("chains", [1, 8])
def test_gibbs_says_when_zeros_trap_it(chains):
    net = MarkovNet(dict.fromkeys("ab", range(100)), [(["a", "b"], np.kron(EQUAL, np.ones((50, 50))))])
    with pytest.warns(ConvergenceWarning, match="never move to a = .* zeros in the tables trap"):
        p = approximate.gibbs(net, n_chains=chains, n_samples=50_000, seed=0)
    assert not p.converged


def test_gibbs_says_when_it_mixes_slowly():
    with pytest.warns(ConvergenceWarning, match="R-hat"):
        p = approximate.gibbs(
            binary([(pair, EQUAL + 0.1) for pair in itertools.combinations("abcdefghijkl", 2)]), seed=0
        )
    assert p.r_hat > 100
    assert p.effective_size < 20


def test_r_hat_is_that_of_gelman_and_rubin():
    cases = np.random.default_rng(0).random((6, 40, 5)) < np.linspace(0.3, 0.6, 6)[:, None, None]
    within, between = cases.var(axis=1, ddof=1).mean(axis=0), cases.mean(axis=1).var(axis=0, ddof=1)
    r_hats, _ = gibbs._diagnose(cases.reshape(3, gibbs.BATCHES, -1, 5).mean(axis=2), 240)
    assert_allclose(r_hats, np.sqrt((39 / 40 * within + between) / within))


@each_method
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_numpy_may_be_set_to_raise(method):
    for seed in range(4):
        net = random_network(seed, 12, zeros=0.2, least_power=-310)
        evidence = net.sample(1, seed=0).iloc[0, :3].to_dict()
        with np.errstate(all="raise"):
            found = method(net, evidence)
        assert found == method(net, evidence)


def colouring(nodes, edges, colours):
    return MarkovNet(
        dict.fromkeys(map(str, range(nodes)), range(colours)),
        [([str(a), str(b)], 1 - np.eye(colours)) for a, b in edges],
    )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_gibbs_finds_a_start_by_backtracking(monkeypatch):
    monkeypatch.setattr(support, "SLICE", 1000)
    pairs = np.random.default_rng(0).integers(60, size=(220, 2))
    edges = pairs[pairs[:, 0] % 3 != pairs[:, 1] % 3]
    data = approximate.gibbs(
        colouring(60, edges, 3), n_samples=64, burn_in=0, seed=0, keep_samples=True
    ).samples
    assert all((data[str(a)] != data[str(b)]).all() for a, b in edges)


def test_the_search_for_a_start_gives_up(monkeypatch):
    monkeypatch.setattr(gibbs, "START_WORK", 10**6)
    with pytest.raises(ValueError, match="gave up"):
        approximate.gibbs(colouring(15, itertools.combinations(range(15), 2), 14), seed=0)


@each_method
def test_evidence_that_only_a_loop_makes_impossible(method):
    roots, differ = dict.fromkeys("abc", ("", [0.5, 0.5])), np.stack([EQUAL, UNEQUAL], axis=-1)
    net = from_tables(roots | {pair: (pair, differ) for pair in ("ab", "bc", "ca")})
    with pytest.raises(ValueError, match="impossible"):
        method(net, dict.fromkeys(["ab", "bc", "ca"], "s1"))


def test_rare_evidence():
    net = from_tables({"a": ("", [1 - 1e-4, 1e-4]), "b": ("a", [[1 - 1e-9, 1e-9], [0, 1]])})
    with pytest.raises(ValueError, match="max_tries=100,000 will not give 100"):
        approximate.rejection(net, {"b": "s1"}, n_samples=100, seed=0, max_tries=100_000)
    p = approximate.rejection(net, {"b": "s1"}, n_samples=100, seed=0, max_tries=10**7)
    assert p.log_evidence == pytest.approx(math.log(1e-4), abs=0.4)
    with pytest.warns(ConvergenceWarning, match="worth only"):
        assert not approximate.likelihood_weighting(net, {"b": "s1"}, n_samples=40_000, seed=0).converged


def test_weighted_samples_give_the_estimates():
    net = book_network()
    p = approximate.likelihood_weighting(
        net, {"D": "s0", "F": "s1"}, n_samples=300_001, seed=0, keep_samples=True
    )
    codes, weights = {name: each.cat.codes for name, each in p.samples.items()}, np.exp(p.log_weights)
    assert_allclose(weights, net.tables["D"][codes["B"], 0] * net.tables["F"][codes["C"], 1])
    assert_close(p, {name: np.bincount(codes[name], weights, 2) / weights.sum() for name in p}, 1e-10)
    assert p.log_evidence == pytest.approx(math.log(weights.mean()))
    variances = [weights**2 @ (codes[name] - p[name][1]) ** 2 / p[name].prod() for name in "ABCEGH"]
    assert p.effective_size == pytest.approx(weights.sum() ** 2 / max(weights @ weights, *variances))


def screening(prior, false_alarm):
    return from_tables(
        {"ill": ("", [1 - prior, prior]), "test": (["ill"], [[1 - false_alarm, false_alarm], [0, 1]])}
    )


@each_sampler
def test_the_standard_error_is_the_spread_over_seeds(method):
    net, n = screening(0.002, 0.02), 2000 if method is SAMPLERS["rejection"] else 20_000
    if method is SAMPLERS["gibbs"]:
        net = from_tables(
            {"ill": ("", [0.7, 0.3]), "b": (["ill"], EQUAL * 0.8 + 0.1), "test": ("b", EQUAL / 2 + 0.25)}
        )
    runs = [method(net, {"test": "s1"}, "ill", n_samples=n, seed=seed) for seed in range(100)]
    errors = [math.sqrt(p["ill"].prod() / p.effective_size) for p in runs]
    assert all(p.converged for p in runs)
    assert np.std([p["ill"][1] for p in runs]) / np.mean(errors) == pytest.approx(0.95, abs=0.25)


def test_weighting_says_when_it_missed_a_rare_cause():
    # All cases are healthy and weigh the same, but the posterior of being ill is 0.91.
    with pytest.warns(ConvergenceWarning, match="too rare to be among the 100,000 drawn"):
        p = approximate.likelihood_weighting(screening(1e-8, 1e-9), {"test": "s1"}, seed=0)
    assert (p.converged, p["ill"][1]) == (False, 0)
    assert approximate.likelihood_weighting(screening(1e-15, 1e-9), {"test": "s1"}, seed=0).converged


def test_probes_estimate_the_evidence():
    for seed in range(20):
        net = random_network(seed, 7, zeros=0.3, least_power=-6 * (seed % 2))
        evidence, likelihoods = random_findings(net, seed)
        if truth := exact(net, evidence, likelihoods):
            sampler = Sampler(net, as_findings(net, evidence, likelihoods, "raise"), np.ones(7, bool))
            found = log_missed(sampler, seed, 200_000, -math.inf)
            assert found == pytest.approx(truth[1], abs=0.1)


def test_rejection_keeps_the_first_cases():
    net, evidence = book_network(), {"H": "s0", "G": "s1"}
    many, few = (
        approximate.rejection(net, evidence, n_samples=n, seed=0, keep_samples=True)
        for n in (300_001, 99_999)
    )
    assert many.samples[:99_999].equals(few.samples)
    assert_close(
        many,
        {name: np.bincount(each.cat.codes, None, 2) / 300_001 for name, each in many.samples.items()},
        1e-14,
    )
    assert_array_equal(many.log_weights, np.zeros(300_001))
    assert approximate.rejection(net, evidence, n_samples=99_999, seed=0, max_tries=few.n_iter) == few
    with pytest.raises(ValueError, match="99,998 of"):
        approximate.rejection(net, evidence, n_samples=99_999, seed=0, max_tries=few.n_iter - 1)


def test_evidence_drawn_with_the_same_seed_is_not_favoured():
    copies = {f"b{i}": ([f"a{i}"], EQUAL) for i in range(50)}
    net = from_tables({f"a{i}": ("", [0.5, 0.5]) for i in range(50)} | copies)
    with pytest.raises(ValueError, match="none of 1,000 cases"):
        approximate.likelihood_weighting(
            net, net.sample(1, seed=0).loc[0, list(copies)].to_dict(), n_samples=1000, seed=0
        )


def test_gibbs_keeps_the_sweeps_that_count(monkeypatch):
    monkeypatch.setattr(gibbs, "MAX_R_HAT", math.inf)
    run = functools.partial(
        approximate.gibbs, book_network(), {"H": "s0"}, n_chains=1, seed=0, keep_samples=True
    )
    every = run(n_samples=20_000, burn_in=0)
    assert_close(
        every,
        {name: np.bincount(each.cat.codes, None, 2) / 20_000 for name, each in every.samples.items()},
        0.02,
    )
    monkeypatch.setattr(gibbs, "SLICE", 1000)
    thinned = run(n_samples=101, burn_in=10, thin=3)
    assert thinned.samples.equals(every.samples[12:313:3].reset_index(drop=True))
    assert thinned.n_iter == 313
    assert len(run(n_samples=101, n_chains=3).samples) == 101


@each_method
def test_threads_change_no_bit(monkeypatch, method):
    monkeypatch.setattr(loopy, "PIECE", 500)
    net, results = grid(6), []
    for threads in 1, 2, 5:
        with fastci.set_options(threads=threads):
            options = {} if method is approximate.loopy else {"n_samples": 100_003, "keep_samples": True}
            results.append(pickle.dumps(method(net, {"5,5": "s0", "2,3": "s1"}, **options)))
    assert results[0] == results[1] == results[2]


@each_method
def test_targets(method):
    net, evidence = book_network(), {"D": "s0"}
    p = method(net, evidence, ["F", "A", "D"])
    assert p.to_frame().columns.get_level_values(0).tolist() == list("FFAADD")
    assert_close(p, exact(net, evidence)[0], 0.02)
    assert p.samples is None
    assert len(method(net, evidence, [])) == len(method(net, None, [])) == 0
    assert_allclose(method(net, {"D": "other"}, "A", unknown="missing")["A"], [0.6, 0.4], atol=0.02)
    assert_array_equal(method(net, dict.fromkeys(net.variables, "s1"))["A"], [0, 1])


def test_a_markov_network_with_no_factor():
    net = MarkovNet({"a": range(4)}, [])
    assert approximate.loopy(net).log_evidence == pytest.approx(math.log(4))
    assert_allclose(approximate.gibbs(net, n_samples=64, seed=0)["a"], 0.25)


def test_a_grid_that_is_too_large_for_a_tree():
    net, evidence, targets = grid(60), {"59,59": "s0", "30,31": "s1", "3,3": "s0"}, ["2,3", "30,30", "59,58"]
    expected = approximate.likelihood_weighting(net, evidence, targets, n_samples=20_000, seed=0)
    assert_close(approximate.rejection(net, evidence, targets, n_samples=2000, seed=0), expected, 0.05)
    assert_close(approximate.loopy(net, evidence, targets), expected, 0.1)
    with pytest.warns(ConvergenceWarning, match="R-hat"):
        assert_close(
            approximate.gibbs(net, evidence, targets, n_samples=2000, burn_in=100, seed=0), expected, 0.1
        )


@each_method
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("file", ["asia.bif", "alarm.bif"])
def test_published_networks(corpus, method, file):
    net = read(corpus / "bayes/bif" / file)
    evidence = net.sample(1, seed=1).iloc[0, -2:].to_dict()
    assert_close(
        method(net, evidence), JunctionTree(net).query(evidence), 0.3 if method is approximate.loopy else 0.03
    )


@pytest.mark.parametrize(
    ("method", "options", "error", "message"),
    [
        ("weighting", {"net": {}}, TypeError, "net must be a BayesNet or a MarkovNet"),
        ("weighting", {"net": MarkovNet({"a": [0]}, [])}, TypeError, "use gibbs or loopy"),
        ("weighting", {"n_samples": 0}, ValueError, "n_samples must be at least 1"),
        ("weighting", {"n_samples": 10**15, "keep_samples": True}, fastci.LimitError, "keep fewer"),
        ("weighting", {"targets": "Z"}, ValueError, "targets names 'Z'"),
        ("weighting", {"likelihoods": {"A": [0, 0]}}, ValueError, "impossible"),
        ("rejection", {"max_tries": 5}, ValueError, "max_tries must be at least 10000"),
        ("rejection", {"partial": [[9] * 8]}, ValueError, "partial: .*column 0"),
        ("rejection", {"evidence": {"A": 0}}, ValueError, "not a state of 'A'"),
        ("gibbs", {"n_samples": 63}, ValueError, "n_samples must be at least 64"),
        ("gibbs", {"thin": 0}, ValueError, "thin must be at least 1"),
        ("gibbs", {"n_chains": 0}, ValueError, "n_chains must be at least 1"),
        ("gibbs", {"n_chains": 10**9, "n_samples": 10**11}, fastci.LimitError, "chains"),
        ("gibbs", {"keep_samples": 1}, TypeError, "keep_samples"),
        ("loopy", {"damping": 1}, ValueError, "damping must be below 1"),
        ("loopy", {"tol": math.nan}, ValueError, "tol"),
        ("loopy", {"evidence": {"A": "s0"}, "likelihoods": {"A": [0, 1]}}, ValueError, "impossible"),
    ],
)
def test_bad_arguments_are_named(method, options, error, message):
    with pytest.raises(error, match=message):
        METHODS[method](**{"net": book_network()} | options)


@each_sampler
def test_estimates_are_stored_whole(tmp_path, method):
    p = method(book_network(), {"H": "s0"}, ["B", "A"], keep_samples=True)
    fastci.save(p, tmp_path / "p.npz")
    for copy in fastci.load(tmp_path / "p.npz"), pickle.loads(pickle.dumps(p)):
        assert (copy, repr(copy), copy.n_iter) == (p, repr(p), p.n_iter)
        assert copy.samples.equals(p.samples)
        assert_array_equal([copy.r_hat, *copy.log_weights], [p.r_hat, *p.log_weights])
    with pytest.raises(ValueError, match="do not fit"):
        type(p)._restored(**p._stored() | {"codes": p._stored()["codes"] + 2})
