"""Composition, rules, closures and relational equations."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastci
from fastci.fuzzy import Triangle, Weber, relations
from fastci.fuzzy.relations import compose, from_rules, greatest_solution, image, infer, minimal_solutions

T_NORMS = {
    "min": np.minimum,
    "product": np.multiply,
    "lukasiewicz": lambda a, b: np.maximum(a + b - 1, 0),
    "drastic": lambda a, b: np.where(np.maximum(a, b) == 1, np.minimum(a, b), 0),
    "einstein": lambda a, b: a * b / (2 - a - b + a * b),
    "hamacher": lambda a, b: a * b / np.maximum(a + b - a * b, 1e-300),
    "nilpotent": lambda a, b: np.where(a + b > 1, np.minimum(a, b), 0),
    Weber(2): lambda a, b: np.maximum((a + b - 1 + 2 * a * b) / 3, 0),
}
IMPLICATIONS = {
    "goedel": lambda a, b: np.where(a <= b, 1, b),
    "lukasiewicz": lambda a, b: np.minimum(1 - a + b, 1),
    "zadeh": lambda a, b: np.maximum(1 - a, np.minimum(a, b)),
    "goguen": lambda a, b: np.where(a <= b, 1, b / np.maximum(a, 1e-300)),
    "kleene_dienes": lambda a, b: np.maximum(1 - a, b),
    "reichenbach": lambda a, b: 1 - a + a * b,
}
SHAPES = [(1, 1, 1), (5, 37, 3), (9, 70, 67), (3, 1100, 20), (530, 17, 17)]
SHAPES += [(7, 3, 1), (7, 4, 1), (40, 16, 17), (2, 35, 13), (2, 35, 12), (3, 2, 4100)]  # Few terms or rows.
FUND_RISK = [[0, 0.3, 1], [0.6, 0.9, 0.1], [0.8, 0.5, 0.2]]
RISK_PROFIT = [[0, 0.4, 1, 0], [0.3, 1, 1, 0.4], [1, 1, 1, 1]]


def quick_and_slow(names, quick):
    return [
        pytest.param(name, id=str(name), marks=[pytest.mark.slow] * (i >= quick))
        for i, name in enumerate(names)
    ]


def plain(A, B, tnorm="min"):
    return np.array([T_NORMS[tnorm](a[:, None], B).max(axis=0, initial=0) for a in A]).reshape(
        len(A), B.shape[1]
    )


def kinds(rng, *shape):
    """Even, tied, sparse, crisp, skewed and narrow degrees."""
    U = rng.random(shape)
    return U, np.round(U * 4) / 4, U * (rng.random(shape) < 0.05), 1.0 * (U < 0.1), U**40, 0.7 + 1e-13 * U


def test_keys_doors_and_owners():
    key_door = [[1, 0, 0, 0, 0, 0], [1, 1, 0, 0, 0, 0], [0, 0, 1, 1, 0, 0], [0, 0, 0, 0, 1, 0], [1] * 6]
    person_key = np.array([[1, 1, 0, 0, 0], [0, 0, 1, 1, 0], [0, 0, 0, 0, 1]], bool)
    assert image([1, 1, 1, 1, 0], key_door).tolist() == [1, 1, 1, 1, 1, 0]
    assert compose(person_key, key_door).tolist() == [[1, 1, 0, 0, 0, 0], [0, 0, 1, 1, 1, 0], [1] * 6]


def test_a_crisp_rule_says_nothing_outside_its_premise():
    assert from_rules([0, 1, 1], [0, 1]).tolist() == [[1, 1], [0, 1], [0, 1]]


def test_funds():
    profit = compose(FUND_RISK, RISK_PROFIT)
    assert image([0.8, 0, 0.2], FUND_RISK).tolist() == [0.2, 0.3, 0.8]
    assert profit.tolist() == [[1, 1, 1, 1], [0.3, 0.9, 0.9, 0.4], [0.3, 0.5, 0.8, 0.4]]
    assert image([0.8, 0, 0.2], profit).tolist() == [0.8] * 4


def test_instrument():
    x = np.linspace(-1, 1, 20_001)
    rho = lambda y: 1 - np.minimum(10 * abs(x[:, None] - y), 1)  # noqa: E731
    found = image(Triangle(0.2, 0.3, 0.4)(x), rho([0.1, 0.2, 0.3, 0.35, 0.5]))
    assert_allclose(found, [0, 0.5, 1, 0.75, 0], atol=1e-3)
    found = compose([1 - np.minimum(5 * abs(x), 1)], rho([0, 0.1, 0.15, 0.3]))
    assert_allclose(found, [[1, 2 / 3, 0.5, 0]], atol=1e-3)


def test_goedel_inference():
    x, y = np.linspace(0, 5, 50_001), [1, 2, 2.25, 2.5, 3, 3.5, 3.75, 4, 5]
    found = infer(Triangle(1.5, 2.5, 3.5)(x), Triangle(1, 2, 3)(x), Triangle(2, 3, 4)(y))
    assert_allclose(found, [0.5, 0.5, 0.75, 1, 1, 1, 0.75, 0.5, 0.5], atol=1e-3)


def test_rules_as_constraints():
    y = [0, 0.125, 0.25, 0.5, 1]
    rules = [0.75, 0.25], [Triangle(-1, 0, 1)(y), Triangle(0, 1, 2)(y)]
    assert_allclose(from_rules(*rules), [0, 0.125, 1, 0.5, 0])
    assert_allclose(from_rules(*rules, "lukasiewicz"), [0.75, 0.875, 1, 0.75, 0.25])


@pytest.mark.parametrize("tnorm", quick_and_slow(T_NORMS, 3))
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_composition_equals_its_definition(tnorm, shape):
    rng = np.random.default_rng(0)
    for A, B in itertools.product(kinds(rng, *shape[:2]), kinds(rng, *shape[1:])):
        assert_allclose(compose(A, B, tnorm), plain(A, B, tnorm), rtol=0, atol=0 if tnorm == "min" else 1e-15)


@pytest.mark.parametrize("implication", quick_and_slow(IMPLICATIONS, 3))
@pytest.mark.parametrize(("rules", "outputs"), [(90, 3), (90, 21), (5, 21)])
def test_rules_equal_their_definition(implication, rules, outputs):
    rng = np.random.default_rng(1)
    for P, C in itertools.product(kinds(rng, rules, 7), kinds(rng, rules, outputs)):
        expected = IMPLICATIONS[implication](P[:, :, None], C[:, None]).min(axis=0)
        assert_allclose(from_rules(P, C, implication), expected, rtol=0, atol=1e-15)


@pytest.mark.parametrize("implication", ["min", "product", "goedel"])
def test_inference_is_the_image_under_the_rules(implication, monkeypatch):
    monkeypatch.setattr(relations, "_RELATION_CELLS", 20)
    rng = np.random.default_rng(2)
    facts, P, C = (
        rng.random((6, 4, 3)) * (rng.random((4, 3)) < 0.7),
        rng.random((5, 4, 3)),
        rng.random((5, 7)),
    )
    R = from_rules(P, C, implication)
    expected = [image(fact, R) for fact in facts]
    assert_array_equal(expected, plain(facts.reshape(6, 12), R.reshape(12, 7)))
    assert_array_equal(infer(facts, P, C, implication), expected)
    assert_array_equal(infer(facts[0], P, C, implication), expected[0])
    assert_array_equal(infer(0 * facts[0], P, C, implication), np.zeros(7))


def test_lukasiewicz_means_the_implication_wherever_one_is_wanted():
    assert from_rules([0.75], [0.5], "lukasiewicz").tolist() == [[0.75]]
    assert from_rules([0.75], [0.5], "bounded_difference").tolist() == [[0.25]]
    assert infer([1], [0.75], [0.5], "bounded_difference", "lukasiewicz").tolist() == [0.25]
    assert infer([1], [0.75], [0.5], "lukasiewicz", "lukasiewicz").tolist() == [0.75]


def test_a_mapping_is_a_set_with_labels():
    relation = pd.DataFrame([[1, 0.5], [0.25, 1]], ["a", "b"], ["x", "y"])
    assert image({"b": 0.75, "a": 0.5}, relation).to_dict() == {"x": 0.5, "y": 0.75}


def test_the_fuzzy_graph_is_the_union_of_patches():
    P, C = np.random.default_rng(3).random((2, 5, 8))
    assert_array_equal(from_rules(P, C, "min"), np.minimum(P[:, :, None], C[:, None]).max(axis=0))


def test_as_scikit_fuzzy():
    fuzz = pytest.importorskip("skfuzzy")
    A, B = np.random.default_rng(4).random((2, 23, 23))
    assert_array_equal(compose(A, B), fuzz.maxmin_composition(A, B))
    assert_array_equal(compose(A, B, "product"), fuzz.maxprod_composition(A, B))


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_threads_and_layouts_change_nothing(threads):
    rng = np.random.default_rng(5)
    A, B = np.asfortranarray(rng.random((600, 200))), rng.random((200, 400))[:, ::-2]
    with fastci.set_options(threads=threads):
        assert_array_equal(compose(A, B), plain(A, B))


def test_shapes_follow_the_matrix_product():
    assert compose([0.2, 0.9], [0.5, 0.4]) == 0.4
    assert compose(FUND_RISK, [1, 0, 0.5]).tolist() == [0.5, 0.6, 0.8]
    assert compose(np.ones((2, 0)), np.ones((0, 3))).tolist() == [[0] * 3] * 2
    assert compose(np.ones((0, 2)), np.ones((2, 3))).shape == (0, 3)
    assert from_rules(np.ones((0, 2)), np.ones((0, 1))).tolist() == [[1], [1]]
    assert compose([[5e-324, -0.0, 1e-310]], np.eye(3)).tolist() == [[5e-324, 0, 1e-310]]


def test_labels_are_aligned_and_kept():
    A, B = (
        pd.DataFrame(FUND_RISK, list("sfe"), list("lmh")),
        pd.DataFrame(RISK_PROFIT, list("lmh"), list("abcd")),
    )
    expected = pd.DataFrame(compose(FUND_RISK, RISK_PROFIT), A.index, B.columns)
    pd.testing.assert_frame_equal(compose(A, B.iloc[::-1]), expected)
    fact = pd.Series({"e": 0.2, "s": 0.8, "f": 0})
    assert image(fact, A).to_dict() == {"l": 0.2, "m": 0.3, "h": 0.8}
    assert infer(fact, A["h"], B.loc["m"]).equals(image(fact, from_rules(A["h"], B.loc["m"])))
    greatest = greatest_solution(A, expected.iloc[::-1])
    pd.testing.assert_frame_equal(compose(A, greatest), expected)
    square = A.set_axis(list("sfe"), axis=1)
    assert relations.transitive_closure(square[list("efs")]).equals(relations.transitive_closure(square))
    with pytest.raises(ValueError, match="has no match"):
        compose(A, B.iloc[:2])
    with pytest.raises(ValueError, match="repeated"):
        compose(A, B.iloc[[0, 0, 1]])


@pytest.mark.parametrize("tnorm", ["min", "product", "lukasiewicz"])
@pytest.mark.parametrize("n", [0, 1, 2, 9, 150])
def test_closure_is_warshalls(tnorm, n):
    for given in kinds(np.random.default_rng(n), n, n):
        for R in given, np.minimum(given, given.T):
            expected = R.copy()
            for k in range(n):
                expected = np.maximum(expected, T_NORMS[tnorm](expected[:, k, None], expected[k]))
            assert_allclose(relations.transitive_closure(R, tnorm), expected, rtol=0, atol=1e-14)


@pytest.mark.parametrize("threads", [1, 3])
def test_the_closure_of_a_long_chain(threads):
    rng, n = np.random.default_rng(8), 1501
    links, order, R, expected = rng.random(n - 1), rng.permutation(n), np.zeros((n, n)), np.eye(n)
    R[np.arange(n - 1), np.arange(1, n)] = links
    for i in range(n):
        expected[i, i + 1 :] = np.minimum.accumulate(links[i:])
    R, expected = (np.maximum(M, M.T)[np.ix_(order, order)] for M in (R + np.eye(n), expected))
    with fastci.set_options(threads=threads):
        assert_array_equal(relations.transitive_closure(R), expected)


def test_one_cell_breaks_symmetry():
    for i, j in itertools.permutations(range(19), 2):
        R = np.eye(19)
        R[i, j] = 0.5
        assert_array_equal(relations.transitive_closure(R), R)


def test_a_list_of_series_is_aligned():
    rows = [pd.Series({"a": 1, "b": 0}), pd.Series({"b": 1, "a": 0})]
    assert compose(rows, pd.Series({"b": 0.7, "a": 0.3})).tolist() == [0.3, 0.7]
    assert from_rules(rows, np.eye(2), "min").T.to_dict("list") == {"a": [1, 0], "b": [0, 1]}
    with pytest.raises(ValueError, match=r"A\[0\] and A\[1\] must have the same labels"):
        compose([rows[0], pd.Series({"a": 1, "c": 0})], [1, 1])


def test_rounding_spoils_no_solution():
    assert greatest_solution([[0.1 + 0.2], [1]], [0.3, 0.8]).tolist() == [0.8]
    assert not relations.is_solvable([[0.1 + 0.2], [1]], [0.3, 0.8], tol=0)
    assert greatest_solution([[1e-17], [1]], [0, 0.8], "product").tolist() == [0.8]
    assert greatest_solution([[1e-17], [1]], [0, 0.8], "product", check=False).tolist() == [0]
    assert minimal_solutions([[1, 1], [1, 0]], [0.1 + 0.2, 0.3]).round(9).tolist() == [[0.3, 0]]
    rng = np.random.default_rng(9)
    for _ in range(100):
        A = rng.integers(0, 5, (5, 5)) / 5
        b = compose(A, rng.integers(0, 5, 5) / 5)
        noisy = [abs(M + 1e-13 * rng.normal(size=M.shape)) for M in (A, b)]
        assert_allclose(compose(A, greatest_solution(*noisy)), b, atol=1e-9)
        minimal = sorted(minimal_solutions(*noisy).round(9).tolist())
        assert minimal
        assert minimal == [R for R in sorted(minimal_solutions(A, b).tolist()) if R in minimal]


def test_the_books_equation():
    mu, nu = [0.9, 1, 0.7], [1, 0.4, 0.8, 0.7]
    assert relations.is_solvable(mu, nu)
    assert greatest_solution(mu, nu).tolist() == [nu, nu, [1, 0.4, 1, 1]]
    assert from_rules(mu, nu, "min").tolist() == [[0.9, 0.4, 0.8, 0.7], nu, [0.7, 0.4, 0.7, 0.7]]
    minimal = minimal_solutions(mu, nu).tolist()
    assert len(minimal) == 18
    assert [[0, 0, 0, 0.7], [1, 0.4, 0.8, 0], [0, 0, 0, 0]] in minimal
    assert [[0, 0.4, 0.8, 0], [1, 0, 0, 0], [0, 0, 0, 0.7]] in minimal


def test_a_system_without_a_solution():
    A, B = [[1, 0.5], [0.5, 1]], [[0.9, 0.1], [0.2, 0.8]]
    candidate = greatest_solution(A, B, check=False)
    assert candidate.tolist() == compose(A, candidate).tolist() == [[0.2, 0.1], [0.2, 0.1]]
    assert minimal_solutions(A, B).shape == (0, 2, 2)
    with pytest.raises(ValueError, match=r"equation 0 cannot reach 0\.9 in column 0"):
        greatest_solution(A, B)


@pytest.mark.parametrize("tnorm", quick_and_slow([name for name in T_NORMS if name != "drastic"], 3))
def test_the_greatest_solution_solves_and_cannot_grow(tnorm):
    rng = np.random.default_rng(6)
    A, R = rng.random((30, 12)), rng.random((12, 9)) * 0.9
    greatest = greatest_solution(A, B := compose(A, R, tnorm), tnorm)
    assert (greatest >= R - 1e-12).all()
    assert_allclose(plain(A, greatest, tnorm), B, atol=1e-12)
    for place in np.argwhere(greatest < 0.999):
        raised = greatest.copy()
        raised[tuple(place)] += 1e-3
        assert (plain(A, raised, tnorm) > B + 1e-9).any()


@pytest.mark.parametrize("tnorm", ["min", "lukasiewicz"])
def test_minimal_solutions_are_those_of_an_exhaustive_search(tnorm):
    rng, counts = np.random.default_rng(7), set()
    grid = np.array(list(itertools.product(np.arange(5) / 4, repeat=5)))
    for _ in range(150):
        A = rng.integers(0, 5, (rng.integers(1, 7), 5)) / 4
        images = T_NORMS[tnorm](grid[:, None], A).max(axis=2)
        solutions = grid[(images == (b := images[rng.integers(len(grid))])).all(axis=1)]
        minimal = solutions[(solutions[:, None] >= solutions).all(axis=2).sum(axis=1) == 1]
        assert sorted(minimal_solutions(A, b, tnorm).tolist()) == minimal.tolist()
        counts.add(len(minimal))
    assert max(counts) > 4


def test_many_minimal_solutions_and_their_limit():
    A = np.repeat(np.eye(12), 2, axis=1)
    assert len(np.unique(minimal_solutions(A, np.ones(12), "product", max_solutions=4096), axis=0)) == 4096
    with pytest.raises(fastci.LimitError, match="more than 4095"):
        minimal_solutions(A, np.ones(12), max_solutions=4095)
    with pytest.raises(fastci.LimitError, match="more than 100000"):
        minimal_solutions(np.ones(50), np.ones(50))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: compose([[0.5, np.nan]], [1, 1]), r"A must lie from 0 to 1, got nan at \[0, 1\]"),
        (lambda: compose([1], [1.5]), "B must lie from 0 to 1"),
        (lambda: compose([1, 1], [1]), "do not fit"),
        (lambda: compose(1, [1]), "1 or more dimensions"),
        (lambda: compose([1], [1], "max"), "tnorm must be"),
        (lambda: compose(np.ones((10**6, 1)), np.ones((1, 10**6))), "above the limit"),
        (lambda: image([[1]], [1]), "at least the 2 axes"),
        (lambda: infer([1], [1], [[1]]), "shape of a premise"),
        (lambda: from_rules([[1], [1]], [[1]]), "do not fit"),
        (lambda: relations.transitive_closure([[1, 1]]), "square"),
        (lambda: greatest_solution([1], [1], "drastic"), "drastic"),
        (lambda: minimal_solutions([1], [1], "nilpotent"), "nilpotent"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_terms_must_be_sampled_first():
    for premises in Triangle(0, 1, 2), [Triangle(0, 1, 2)]:
        with pytest.raises(TypeError, match="call each on a grid"):
            from_rules(premises, [1])
