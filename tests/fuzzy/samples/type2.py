"""Generalised sets, a type-2 system, a norm and a simulation."""

from fastci.fuzzy import Constant, Triangle, Type2System, Variable, Weber, control, generalized


def samples():
    cold = generalized.IntervalValued(Triangle(0, 0, 2), Triangle(0, 0, 5))
    x, y = Variable((0, 5), {"cold": cold}), Variable((0, 9), {"on": Constant(8), "off": Constant(1)})
    rules = ["if x is cold then y is on", "if x is not cold then y is off"]
    system = Type2System({"x": x}, {"y": y}, rules, disjunction=Weber(2))
    return {
        "type-2 system": system,
        "simulation": control.simulate(None, control.Plant.from_model(system, [1], 3)),
        "lattice": generalized.Lattice.chain(["no", "maybe", "yes"]),
        "intuitionistic set": generalized.Intuitionistic([0.5, 0], [0.25, 1]),
        "type-2 set": generalized.Type2([[0, 0.5, 1]]),
    }
