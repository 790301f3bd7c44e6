"""Small things to draw."""

import numpy as np

from fastci.bayes import BayesNet, DecisionNet
from fastci.evolution import RandomSearch, Real, Search
from fastci.fuzzy import Gaussian, System, Triangle, Type2System, Variable
from fastci.fuzzy.generalized import IntervalValued

X = np.random.default_rng(0).random((40, 3))
SCALE = Variable((0, 10), {"low": Triangle(0, 0, 10), "high": Triangle(0, 10, 10)})
RULES = [
    "if a is low then z is low",
    "if a is high and b is high then z is high",
    "if c is low then z is low",
]
SYSTEM = System(dict.fromkeys("abc", SCALE), {"z": SCALE}, RULES)
VAGUE = Variable(
    (0, 10),
    {name: IntervalValued(Gaussian(mean, 2), Gaussian(mean, 3)) for name, mean in (("low", 0), ("high", 10))},
)
TYPE2 = Type2System({"a": VAGUE}, {"z": VAGUE}, ["if a is low then z is low", "if a is high then z is high"])
RAIN = BayesNet(
    {"rain": ["no", "yes"], "wet": ["no", "yes"]},
    {"wet": ["rain"]},
    {"rain": [0.75, 0.25], "wet": [[0.8, 0.2], [0.2, 0.8]]},
)
COAT = DecisionNet(
    states={"rain": ["no", "yes"], "sky": ["blue", "gray"], "coat": ["leave", "take"]},
    parents={"sky": ["rain"], "coat": ["sky"], "comfort": ["rain", "coat"]},
    tables={"rain": [0.75, 0.25], "sky": [[0.8, 0.2], [0.2, 0.8]]},
    decisions=["coat"],
    utilities={"comfort": [[100, 80], [0, 60]]},
)


def searched(best, population=10, violation=0.0):
    """Return the result of a search whose generations have these best values."""
    search = Search(Real(0, 1, 1), RandomSearch(population), seed=0)
    for value in best:
        count = len(search.ask())
        search.tell(np.full(count, value), constraints=np.full((count, 1), violation))
    return search.result
