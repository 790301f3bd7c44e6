"""Drawing cases, and approximate inference: all posteriors, given three variables that have no children."""

import functools

import numpy as np

from benchmarks.bayes.tree import clinic
from benchmarks.workload import Workload

SAMPLE_ROWS = 200_000
CASES = {"likelihood_weighting": 200_000, "rejection": 50_000, "gibbs": 100_000}
BURN_IN = 100


def symptoms(net):
    """Return the evidence: the last three variables without children, in one drawn case."""
    parents = {parent for given in net.parents.values() for parent in given}
    return (
        net.sample(1, seed=1).loc[0, [name for name in net.variables if name not in parents][-3:]].to_dict()
    )


def spin_glass(side=40, seed=0):
    """Return a square of two-state variables, with random fields and random couplings between neighbors."""
    from fastci.bayes import MarkovNet

    rng, names = np.random.default_rng(seed), np.arange(side * side).astype(str).reshape(side, side)
    pairs = [*zip(names[1:].flat, names[:-1].flat), *zip(names[:, 1:].flat, names[:, :-1].flat)]
    factors = [(pair, np.exp(rng.normal(0, 0.4) * np.array([[1, -1], [-1, 1]]))) for pair in pairs]
    factors += [([name], rng.uniform(1, 2, 2)) for name in names.flat]
    return MarkovNet({str(name): [-1, 1] for name in names.flat}, factors)


def prepare_sample(network, scale=1.0):
    net = network()
    return lambda: net.sample(max(1, int(SAMPLE_ROWS * scale)), seed=0)


def prepare_sampler(method, network, scale=1.0):
    from fastci.bayes import approximate

    net, options = network(), {"burn_in": BURN_IN} if method == "gibbs" else {}
    evidence, n = symptoms(net), max(5000, int(CASES[method] * scale))
    return lambda: getattr(approximate, method)(net, evidence, n_samples=n, seed=0, **options)


def prepare_loopy(network, scale=1.0):
    from fastci.bayes import approximate

    net = network()
    evidence = symptoms(net)
    return lambda: [approximate.loopy(net, evidence) for _ in range(max(1, int(scale)))][-1]


def _prepare_lattice(scale=1.0):
    from fastci.bayes import approximate

    net = spin_glass(max(3, round(100 * scale**0.5)))
    return lambda: approximate.loopy(net)


WORKLOADS = (
    Workload("sample", functools.partial(prepare_sample, clinic), batch=True),
    Workload("weighting", functools.partial(prepare_sampler, "likelihood_weighting", clinic), batch=True),
    Workload("rejection", functools.partial(prepare_sampler, "rejection", clinic), batch=True),
    Workload("gibbs", functools.partial(prepare_sampler, "gibbs", clinic)),
    Workload("loopy", functools.partial(prepare_loopy, clinic)),
    Workload("loopy-lattice", _prepare_lattice),
)
