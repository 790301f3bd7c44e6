"""The Bayesian workloads' errors against plain NumPy, exact inference, or the network that drew the data."""

import numpy as np

from benchmarks.bayes import decisions, elimination, files, fitting, sampling, tools, tree
from benchmarks.quality.tracking import answer, largest_error, tracked

CASES = 4
FEW_CASES = 2000  # From the 20,000 of their workloads, learners make too few mistakes to count.


def by_numpy(net, target, evidence):
    """Return a posterior, summing out the other variables from the last to the first."""
    places = {name: place for place, name in enumerate(net.variables)}
    table, axes = np.ones(()), []
    for name, place in reversed(places.items()):
        family = [*map(places.get, net.parents[name]), place]
        seen = np.isin(net.states[name], evidence.get(name, net.states[name]))
        kept = sorted({*axes, *family} - ({place} if name != target else set()))
        table, axes = np.einsum(table, axes, net.tables[name] * seen, family, kept), kept
    return table / table.sum()


def differences(found, expected):
    """Return those of two mappings of arrays, end to end."""
    return np.concatenate([np.ravel(found[name] - expected[name]) for name in found])


def exact(net, evidence):
    from fastci.bayes import JunctionTree

    return JunctionTree(net).query(evidence, net.variables)


@tracked("largest error", "tree-batch")
def track_tree_error(name):
    net, found = tree.clinic(), answer(name)
    cases = enumerate(tree.by_name(net, tree.draw_cases(net, tree.CASES)[:CASES]))
    errors = [found[target][row] - by_numpy(net, target, case) for row, case in cases for target in found]
    return largest_error(np.concatenate(errors), 0)


@tracked("largest difference from the junction tree", "query")
def track_elimination_error(name):
    net = tree.pedigree()
    queries = elimination.draw_queries(net, elimination.QUERIES)[:CASES]
    expected = [exact(net, evidence)[target] for (target,), evidence in queries]
    return largest_error(answer(name)[:CASES], expected)


@tracked("largest difference from the junction tree", "clique-messages", "polytree")
def track_propagation_error(name):
    net, rows = (tools.polytree(), 1) if name == "polytree" else (tree.clinic(), tools.CASES)
    case = tree.by_name(net, tree.draw_cases(net, rows))[0]
    return largest_error(differences(answer(name)[0], exact(net, case)), 0)


@tracked("root mean square error", "weighting", "rejection", "gibbs")
def track_sampling_error(name):
    from fastci.bayes import approximate

    net, method = tree.clinic(), "likelihood_weighting" if name == "weighting" else name
    evidence, options = sampling.symptoms(net), {"burn_in": sampling.BURN_IN} if name == "gibbs" else {}
    expected = exact(net, evidence)
    for seed in range(64):
        found = getattr(approximate, method)(
            net, evidence, n_samples=sampling.CASES[method], seed=seed, **options
        )
        yield np.sqrt(np.mean(differences(found, expected) ** 2))


@tracked("largest error", "loopy")
def track_loopy_error(name):
    net = tree.clinic()
    return largest_error(differences(answer(name), exact(net, sampling.symptoms(net))), 0)


@tracked("mean error of a table's entry", "fit-tables", "em")
def track_fitting_error(name):
    net, gaps = tree.clinic(), 0.1 if name == "em" else 0
    for seed in range(8):
        cases = fitting.with_gaps(fitting.draw(net, fitting.EM_ROWS, seed), gaps, seed)
        found = fitting.blurred(net).fit(cases, prior="k2", tol=0, max_iter=fitting.ITERATIONS)
        yield np.abs(differences(found.tables, net.tables)).mean()


@tracked("wrong edges", "pc", "mmpc", floor=1)
def track_skeleton_errors(name):
    from fastci.bayes import structure

    net = tree.clinic()
    for seed in range(64):
        found = structure.skeleton(net.sample(FEW_CASES, seed=seed), name)
        yield len(set(map(frozenset, found.edges)) ^ set(map(frozenset, net.graph.edges)))


@tracked("pairs joined wrongly in the pattern", "hill-climb", floor=1)
def track_search_errors(name):
    from fastci.bayes import learn, structure

    net = tree.clinic()
    return (structure.hamming_distance(learn(net.sample(FEW_CASES, seed=seed)), net) for seed in range(64))


@tracked("relative error of the expected utility", "decisions")
def track_decision_error(name):
    """By backward induction over the states of the three machines."""
    net, value = decisions.maintenance(100), 0
    for period in reversed(range(100)):
        a, b, c = (net.utilities[f"yield_{machine}{period}"] for machine in "abc")
        best = (a[:, None, None] + b[:, None] + c + value).max(axis=-1)
        sums = "acrx,bary,cbrz,xyz->abcr" if period else "x,y,z,xyz"
        value = np.einsum(sums, *(net.tables[f"{machine}{period}"] for machine in "abc"), best, optimize=True)
    return abs(answer(name).expected_utility / value - 1)


@tracked("largest change of a table's entry", *(f"read-{suffix}" for suffix in files.SUFFIXES))
def track_file_error(name):
    tables = zip(answer(name, 0.1).tables.values(), files.nerves(0.1).tables.values(), strict=True)
    return max(largest_error(*pair) for pair in tables)
