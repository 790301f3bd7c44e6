"""Fitting tables, with and without missing cells, and revising a network."""

import functools

import numpy as np

from benchmarks.bayes.tree import clinic, pedigree
from benchmarks.workload import Workload

ROWS, EM_ROWS, ITERATIONS = 200_000, 20_000, 10


def classes(children=30, kinds=5, seed=0):
    """Return a latent class model: `kind` is the one parent of some variables of three states."""
    from fastci.bayes import BayesNet

    rng, names = np.random.default_rng(seed), [f"c{k}" for k in range(children)]
    states = {"kind": [f"k{k}" for k in range(kinds)]} | dict.fromkeys(names, ("low", "middle", "high"))
    tables = {name: rng.dirichlet(np.ones(3), kinds) for name in names}
    return BayesNet(states, dict.fromkeys(names, ("kind",)), tables | {"kind": rng.dirichlet([9] * kinds)})


def draw(net, rows, seed=0):
    """Return an array of complete cases."""
    return np.column_stack([column.array.codes for _, column in net.sample(rows, seed=seed).items()])


def with_gaps(cases, share, seed=0):
    """Return cases that miss a share of their cells, which may differ by column."""
    return np.where(np.random.default_rng([seed, 1]).random(cases.shape) < share, -1, cases)


def as_frame(net, cases):
    import pandas

    columns = zip(net.states.items(), cases.T)
    return pandas.DataFrame(
        {name: pandas.Categorical.from_codes(codes, states) for (name, states), codes in columns}
    )


def blurred(net):
    """Return a start for EM: the network, half mixed with uniform tables."""
    tables = {name: (table + 1 / table.shape[-1]) / 2 for name, table in net.tables.items()}
    return type(net)(net.states, net.parents, tables)


def gappy_frame(net, rows):
    """Return cases that miss a tenth of their cells, or in a latent class model the class."""
    share = np.equal(net.variables, "kind") if "kind" in net.states else 0.1
    return as_frame(net, with_gaps(draw(net, rows), share))


def prepare_fit(network, scale=1.0):
    net = network()
    data = net.sample(max(1, int(ROWS * scale)), seed=0)
    return lambda: net.fit(data, prior="k2")


def prepare_em(network, scale=1.0, rows=EM_ROWS):
    net = network()
    start, data = blurred(net), gappy_frame(net, max(1, int(rows * scale)))
    return lambda: start.fit(data, prior="k2", tol=0, max_iter=ITERATIONS)


def prepare_revision(scale=1.0):
    net = pedigree()
    marginals = dict.fromkeys(net.variables[::4], (0.27, 0.5, 0.23))
    return lambda: [net.revise(marginals) for _ in range(max(1, int(scale)))]


def survey(scale=1.0):
    """Return a joint of a million cells, and new marginals for each of its six variables."""
    from fastci.bayes import Table

    rng, shape = np.random.default_rng(0), (max(2, int(10 * scale)), 10, 10, 10, 10, 10)
    values = rng.random(shape)
    for axis in range(5):
        values *= rng.random(shape[axis : axis + 2] + (1,) * (4 - axis))
    table = Table({f"v{axis}": range(size) for axis, size in enumerate(shape)}, values / values.sum())
    return table, {name: rng.dirichlet([5] * size) for name, size in zip(table.variables, shape)}


def prepare_raking(scale=1.0):
    table, marginals = survey(scale)
    return lambda: table.revise(marginals, tol=1e-8)


WORKLOADS = (
    Workload("fit-tables", functools.partial(prepare_fit, clinic)),
    Workload("em", functools.partial(prepare_em, clinic)),
    Workload("em-large", functools.partial(prepare_em, pedigree, rows=EM_ROWS // 10)),
    Workload("em-hidden", functools.partial(prepare_em, classes)),
    Workload("revision", prepare_revision),
    Workload("revision-table", prepare_raking),
)
