"""Type-2 sets and systems, and closed loops."""

from fastci.fuzzy import Triangle, Type2System, Variable, control, generalized


def exercise() -> None:
    near = generalized.IntervalValued(Triangle(1, 2, 3), Triangle(0, 2, 4))
    v = Variable((0, 4), {"near": near, "far": ~near})
    rules = ["if a is near and b is near then y is near", "if a is far or b is far then y is far"]
    system = Type2System({"a": v, "b": v}, {"y": v}, rules)
    for each in system, system.replace(reduction="centroid"):
        each(1, 1)
        each.evaluate([[1, 1]])
    grades = generalized.Type2([[0, 1]])
    grades.union(grades)
    plant = control.Plant.from_model(system, [1], 2)
    control.simulate(None, plant)
    control.simulate(system, plant, "pd")
