import numpy as np
import pandas as pd

from fastci.fuzzy import (
    Gaussian,
    Piecewise,
    Trapezoid,
    Triangle,
    Variable,
    extension,
    generalized,
    logic,
    possibility,
    relations,
    sets,
    similarity,
    statistics,
    words,
)
from tests.hard import use

_TOPICS = extension, generalized, logic, possibility, relations, sets, similarity, statistics, words
MODULES = [topic.__name__ for topic in _TOPICS]

_random = np.random.default_rng(0).random
A, B = np.array([0.25, 1.0, 0.5]), np.array([1.0, 0.5, 0.0])
R, S = _random((3, 3)), _random((3, 3))
E = np.array([[1, 0.8, 0.3], [0.8, 1, 0.5], [0.3, 0.5, 1]])
FRAME = pd.DataFrame(R, list("xyz"), list("xyz"))
NAMED = dict(zip("xyz", A.tolist()))
MARKS = np.array([[1.0, 0.0, 1.0], [0.0, 1.0, 1.0]])
CORNERS = np.array([[0.0, 1.0, 2.0, 3.0], [1.0, 1.0, 2.0, 5.0], [4.0, 5.0, 5.0, 6.0]])
HUMPS = Piecewise([(0, 0), (1, 1), (2, 0.25), (3, 1), (4, 0)])
PEAK, BELL = use(Triangle, 1.0, 2.0, 4.0), use(Gaussian, 1.0, 0.5)
SKY = Variable((0, 4), sets.partition([0, 2, 4], ["clear", "fair", "cloudy"]))
SCALING = use(similarity.Scaling, np.array([0.0, 2.0]), np.array([0.0, 0.5, 0.25]), (0.0, 4.0))
EVEN = similarity.Scaling([], [0.5])
PAIR = generalized.IntervalValued(A / 2, A)
VOTES = generalized.Intuitionistic(A / 2, B / 2)
GRADES = generalized.Type2(E)
ORDER = [("no", "maybe"), ("maybe", "yes")]

USES = [
    use(sets.cut, PEAK, np.array([0.0, 0.5])),
    use(sets.cut, BELL, 0.5),
    use(sets.cut, NAMED, 0.5),
    use(sets.from_cuts, np.array([0.0, 1.0]), [np.array([0.0, 6.0]), np.array([[1.0, 2.0], [3.0, 4.0]])]),
    *(
        use(function, each)
        for function in (sets.support, sets.height, sets.is_normal, sets.is_convex, sets.complement)
        for each in (PEAK, A)
    ),
    use(sets.intersection, PEAK, BELL, tnorm="product"),
    use(sets.union, PEAK, HUMPS),
    use(sets.intersection, A, R),
    use(sets.union, FRAME, FRAME),
    use(sets.hedge, BELL, "not very"),
    use(sets.hedge, A, 2.0),
    use(sets.union(Gaussian(0, 1), HUMPS).__call__, A),
    use(sets.is_subset, PEAK, BELL),
    use(sets.is_subset, A, B),
    use(sets.partition, np.array([0.0, 1.0, 3.0]), ["low", "middle", "high"]),
    use(sets.is_covering, [PEAK, HUMPS], (1.0, 3.0)),
    use(sets.is_partition, SKY),
    use(sets.is_partition, E),
    use(logic.evaluate, "a -> not b", {"a": 0.75, "b": B}),
    use(logic.truth_table, "a or not b", "goedel", n_levels=3),
    use(logic.is_tautology, "a -> a", "goedel"),
    *(
        use(function, A, R)
        for function in (logic.conjunction, logic.disjunction, logic.implication, logic.biimplication)
    ),
    use(logic.residuum, A, B, "product"),
    use(logic.residuum, A, B, np.multiply),
    use(logic.dual, "product"),
    use(logic.dual, np.multiply)(A, B),
    use(logic.failed_axioms, np.multiply, "copula"),
    use(logic.forall, PEAK, (1.5, 3.0)),
    use(logic.exists, A),
    use(logic.gamma, R, 0.5),
    use(logic.owa, R, A / A.sum()),
    use(logic.mean, FRAME),
    use(extension.image, np.square, PEAK, tol=0.1),
    use(extension.image, lambda a, b: a + b, {0: 0.5, 1: 1.0}, A),
    use(extension.add, PEAK, BELL, 2.0, tol=0.1),
    use(extension.subtract, PEAK, HUMPS, tol=0.1),
    use(extension.multiply, PEAK, Trapezoid(-1, 0, 1, 2), tol=0.1),
    use(extension.divide, 2.0, PEAK, tol=0.1),
    use(extension.product, A, NAMED),
    use(extension.project, R, [1]),
    use(extension.cylinder, A, (3, 2)),
    use(relations.compose, R, S),
    use(relations.compose, _random((5, 20)), _random((20, 3))),
    use(relations.compose, _random((5, 20)), _random((20, 15))),
    use(relations.compose, FRAME, FRAME),
    use(relations.image, A, R),
    use(relations.from_rules, R, S),
    use(relations.infer, A, R, S),
    use(relations.infer, R, A, B, "min"),
    use(relations.transitive_closure, R),
    use(relations.transitive_closure, E),
    use(relations.is_solvable, R, S),
    use(relations.greatest_solution, A, B),
    use(relations.minimal_solutions, E, np.full(3, 0.5)),
    use(similarity.is_similarity, E),
    use(similarity.from_distances, R),
    use(similarity.to_distances, E),
    use(similarity.hull, A, E),
    use(similarity.is_extensional, R, E),
    use(similarity.coarsest, R),
    use(similarity.are_hulls, E),
    SCALING(A).distance(A, R).similarity(A, 1.0).hull(1.0, 2.0),
    use(similarity.Scaling.from_function, np.cosh, (0.0, 1.0), n_pieces=4),
    use(similarity.Scaling.from_terms, [BELL], (0.0, 4.0)),
    use(similarity.to_points, use(similarity.from_points, CORNERS[:, :2], {"x": SCALING}, {"y": EVEN})),
    use(possibility.possibility, A, MARKS),
    use(possibility.necessity, A, {0, 1}),
    use(possibility.necessity, PEAK, (1.5, 3.0)),
    use(possibility.is_as_specific, A, B),
    use(possibility.from_intervals, CORNERS[:, 1:3], A),
    use(possibility.RandomSet, MARKS, A[:2], ["x", "y", "z"])
    .equals({"x", "z"})
    .within(MARKS)
    .contains(MARKS[0])
    .hits([{"x"}, {"y"}])
    .sizes()
    .distribution(),
    use(possibility.RandomSet, [{"x"}, {"x", "y"}]).hits({"y"}),
    use(possibility.SugenoMeasure, A / 2, ["x", "y", "z"])(MARKS),
    use(possibility.subsets, 3),
    use(possibility.is_measure, np.array([0.0, 0.25, 0.5, 1.0])),
    use(statistics.probability, R, A / 4, {0: 0.9}, weights=A),
    use(statistics.mean, CORNERS, A),
    use(statistics.mean, [PEAK, (0.0, 1.0), BELL]),
    use(statistics.variance, CORNERS, A, levels=B),
    use(statistics.variance, [HUMPS, PEAK], levels=B),
    use(statistics.distribution, CORNERS, 1.5, A),
    use(statistics.distribution_bounds, CORNERS, A, 0.5, weights=A),
    use(statistics.distance, CORNERS, CORNERS[:2]),
    use(statistics.distance, PEAK, [HUMPS, 1.0]),
    use(words.meaning, SKY, "very clear or about 3", vagueness=0.5),
    use(words.mean, SKY, ["clear", 3.0, PEAK], tol=0.1),
    use(words.describe, SKY, PEAK, max_terms=1),
    use(generalized.IntervalValued, A / 2, A).intersection(PAIR).union(PAIR).complement().to_intuitionistic(),
    use(generalized.IntervalValued, PEAK, Triangle(0, 2, 5))(A).complement(),
    use(generalized.Intuitionistic, A / 2, B / 2)
    .intersection(VOTES)
    .union(VOTES)
    .complement()
    .to_interval_valued(),
    use(generalized.Intuitionistic, PEAK, Triangle(4, 5, 6))(A),
    use(generalized.Type2, E).intersection(GRADES).union(GRADES, "pointwise").complement().cut(0.5),
    use(generalized.Type2.from_terms, [PEAK, BELL], 5),
    use(generalized.Lattice, ORDER, {"no": "yes", "maybe": "maybe"})
    .intersection(["no", "yes"], ["maybe", "maybe"])
    .union({"x": "no"}, {"x": "yes"})
    .complement(["no"])
    .is_subset(["no"], ["yes"])
    .is_distributive(),
    use(generalized.Lattice.chain, ["no", "maybe", "yes"]),
]
