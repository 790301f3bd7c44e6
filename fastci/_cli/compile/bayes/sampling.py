"""Drawing cases, and the approximate methods."""

from fastci.bayes import BayesNet, approximate


def exercise() -> None:
    net = BayesNet(dict.fromkeys("ab", range(2)), {"b": ["a"]}, {"a": [0.5, 0.5], "b": [[0.5, 0.5]] * 2})
    net.sample(1, seed=0)
    approximate.likelihood_weighting(net, {"b": 0}, n_samples=1, seed=0)
    approximate.gibbs(net, {"b": 0}, n_samples=64, burn_in=0, seed=0)
    approximate.loopy(net, {"b": 0})
