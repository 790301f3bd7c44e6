"""`rule_network` against the system that it stands for."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fastci
from fastci.fuzzy import Constant, Formula, Gaussian, Linear, RuleBlock, System, Triangle, Variable
from fastci.hybrid import rule_network

LAYOUTS = "neurons", "weights"
SETS = Variable((0, 4), {"low": Triangle(-1, 0, 5), "high": Gaussian(4, 2)})
INPUTS = {"a": SETS, "b c": Variable((0, 4), SETS.terms, clip=False)}
RULES = [
    'if a is low and "b c" is high then y is low',
    'if a is very high or not ("b c" is low and a is low) then y is high with 0.5',
    'if "b c" is high then y is high and n is low',
    "if a is any then n is high with 0.1",
]
X = np.random.default_rng(0).uniform(-1, 5, (40, 2))


def sugeno(low, high):
    y = Variable((0, 9), {"low": low, "high": high})
    return System(INPUTS, {"y": y, "n": y}, RULES, conjunction="product", defuzzifier="weighted_average")


def mamdani(rules=RULES, **options):
    y = Variable((0, 4), {"low": Triangle(0, 1, 3), "high": Triangle(1, 3, 4)})
    return System(INPUTS, {"y": y, "n": y}, rules, **options)


SYSTEMS = {
    "mamdani": mamdani,
    "maxima": lambda: mamdani(defuzzifier="mean_of_maxima", resolution=50),
    "blocks": lambda: mamdani(
        [RuleBlock(RULES[:2], conjunction="product", implication="product"), *RULES[2:]]
    ),
    "sugeno": lambda: sugeno(Constant(2), Linear([1, -2], 3)),
    "formula": lambda: sugeno(Formula("a * a"), Constant(0)),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", SYSTEMS)
def test_the_network_gives_the_systems_answers(name, layout):
    system = SYSTEMS[name]()
    assert_allclose(rule_network(system, layout)(X), system.evaluate(X), atol=1e-12)


@pytest.mark.parametrize(("layout", "first"), [("neurons", 6), ("weights", 2)])
def test_the_layers_hold_the_degrees_the_strengths_and_the_functions(layout, first):
    system, row = SYSTEMS["sugeno"](), [1.0, 3.0]
    state = rule_network(system, layout).run(row, "topological").states[-1]
    degrees = [term(x) for x in row for term in SETS.terms.values()][: first - 2]
    assert_allclose(state[: first + 4], [*row, *degrees, *system.explain([row]).rules[0]])
    assert_allclose(state[first + 4 :], [2, -2, 2, -2, *system(*row)])


def test_it_is_saved(tmp_path):
    fastci.save(net := rule_network(mamdani()), tmp_path / "net")
    assert fastci.load(tmp_path / "net")(X).tolist() == net(X).tolist()


def test_what_a_network_cannot_hold_is_named():
    with pytest.raises(ValueError, match="an output in a premise"):
        rule_network(mamdani([RULES[0], "if y is low then n is low"]))
    with pytest.raises(ValueError, match="'n'"):
        rule_network(mamdani(RULES[:1]))
    with pytest.raises(ValueError, match="give it a default"):
        rule_network(mamdani(['if "b c" is low then y is low and n is low']))([0, 9])
    with pytest.raises(ValueError, match="layout"):
        rule_network(mamdani(), "layers")
    with pytest.raises(TypeError, match="System"):
        rule_network(RULES)
