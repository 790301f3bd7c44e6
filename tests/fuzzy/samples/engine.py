from fastci import fuzzy
from fastci.fuzzy import Formula, Output, RuleBlock, Singleton, System, Variable


def samples():
    x = Variable((0, 5), {"low": fuzzy.Arc(4, 0), "mid": fuzzy.Scaled(fuzzy.SemiEllipse(1, 3), 0.5)})
    outputs = {
        "y": Output((0, 9), {"a": Singleton(1), "b": Singleton(8)}, aggregation="sum", hold=True),
        "z": Output((0, 4), {"f": Formula("x + sqrt(y)")}, True, 2, defuzzifier="weighted_sum"),
    }
    block = RuleBlock(
        ["if x is low then y is a", "if x is mid then y is b"],
        conjunction=fuzzy.Weber(2),
        activation=("highest", 1),
    )
    rules = [block, "if y is not b and x is any then z is f"]
    return {"chained system": System({"x": x}, outputs, rules, conjunction="product")}
