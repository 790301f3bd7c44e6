import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import curve_fit
from scipy.stats import chisquare, kstest

import fastci
from fastci.evolution import selection
from fastci.evolution.gp import GP, Cases, Forest, Language, Tree, evolve, multiplexer
from tests.evolution.trees import ARITHMETIC, LOGIC, parts, reference

RNG = np.random.default_rng(0)
X, WEIGHTS = RNG.uniform(1, 3, (2500, 2)), RNG.integers(0, 4, 2500)
Y = 3 * X[:, 0] / (X[:, 1] + 0.7) + 2
LANGUAGE = Language(ARITHMETIC, 2, random_constants=(-2, 2))
CASES = Cases(X[:50], Y[:50])
QUIET = {"mutation_rate": 0, "point_rate": 0, "constant_rate": 0}
SOLUTION = "(if a0 (if a2 (if a1 d7 d5) (if a1 d3 d1)) (if a2 (if a1 d6 d4) (if a1 d2 d0)))"


def assert_shares(items, expected):
    counts = Counter(map(str, items))
    assert set(counts) == set(expected)
    assert (
        chisquare([counts[key] for key in expected], np.array([*expected.values()]) * counts.total()).pvalue
        > 1e-3
    )


# Cases


def test_the_books_multiplexer():
    cases, language = multiplexer(3)
    assert cases(Forest(["(if a0 d1 d2)", "d0", SOLUTION], language)).tolist() == [1280, 1152, 2048]


@pytest.mark.parametrize("rows", [1, 129, 2500])
@pytest.mark.parametrize("scaled", [False, True])
@pytest.mark.parametrize("metric", ["mse", "mae"])
def test_errors_match_numpy(rows, scaled, metric):
    trees, weights = GP(70, init_depth=(1, 4)).start(LANGUAGE, seed=0), WEIGHTS[:rows] + (rows == 1)
    cases = Cases(X[:rows], Y[:rows], metric, weights=weights, linear_scaling=scaled)
    for tree, f, error in zip(trees, trees.evaluate(X[:rows]), cases(trees)):
        if not np.isfinite(f).all():
            assert not np.isfinite(error)
            continue
        if scaled:
            f, roots = f - np.average(f, weights=weights), np.sqrt(weights)
            design = np.column_stack([f, np.ones(rows)])
            f = design @ np.linalg.lstsq(design * roots[:, None], Y[:rows] * roots, rcond=1e-11)[0]
            assert_allclose(cases.scaled(tree).evaluate(X[:rows]), f, rtol=1e-6)
        expected = np.average(abs(f - Y[:rows]) ** (2 if metric == "mse" else 1), weights=weights)
        assert error == pytest.approx(expected, rel=1e-7, abs=1e-14)


def test_a_scaled_error_keeps_its_digits_near_zero():
    noise = 1e-9 * np.random.default_rng(1).normal(size=len(Y))
    error = Cases(X, Y + noise, linear_scaling=True)(Tree("(+ 1000 (/ x0 (+ x1 0.7)))", 2))
    assert error == pytest.approx(noise.var(), rel=0.01, abs=0)


@pytest.mark.parametrize(
    "text", ["(* x0 3e-162)", "(* x0 1e-150)", "(* x0 1e150)", "(+ x1 (/ 1e-9 (- x0 1.5)))"]
)
def test_a_scaled_error_is_that_of_the_scaled_tree_even_where_sums_fail(text):
    rows, weights = np.vstack([[1.5 + 2e-16, 1], X[1:50]]), np.r_[1e-16, np.ones(49)]
    cases, tree = Cases(rows, Y[:50], weights=weights, linear_scaling=True), Tree(text, 2)
    assert cases(tree) == pytest.approx(Cases(rows, Y[:50], weights=weights)(cases.scaled(tree)), rel=1e-7)


@pytest.mark.parametrize("rows", [1, 2048, 5000])
def test_hits_on_bits_match_numpy_and_weighted_hits(rows):
    *columns, y = np.random.default_rng(0).integers(2, size=(5, rows))
    bits, language = np.array(columns, float).T, Language([*LOGIC, ("f", "(xor b (if a b 1))")], 4, [0, 1])
    trees = GP(60, init_depth=(0, 4)).start(language, seed=0)
    expected = [(reference(tree.expanded(), bits) == y).sum() for tree in trees]
    assert_array_equal(Cases(bits, y, "hits")(trees), expected)
    assert_array_equal(Cases(bits, 5 * y, "hits", weights=np.full(rows, 0.5))(trees), np.divide(expected, 2))
    assert_array_equal(Cases(-3 * bits, y, "hits")(trees), expected)


def test_threads_change_no_error():
    trees, cases = GP(700).start(LANGUAGE, seed=0), Cases(X, Y, linear_scaling=True)
    singly = [cases(tree) for tree in trees[:40]]
    with fastci.set_options(threads=1):
        alone = cases(trees)
    assert_array_equal(alone[:40], singly)
    for threads in 2, 5:
        with fastci.set_options(threads=threads):
            assert_array_equal(cases(trees), alone)


def test_fitted_constants_are_those_of_least_squares():
    y = Y + np.random.default_rng(1).normal(size=len(Y))
    sigma = (WEIGHTS + 1) ** -0.5
    expected = curve_fit(lambda X, a, b, c: a * X[:, 0] / (X[:, 1] + b) + c, X, y, sigma=sigma, xtol=1e-14)[0]
    plain, scaled = (Cases(X, y, weights=WEIGHTS + 1, linear_scaling=each) for each in (False, True))
    for tree in (
        plain.fitted(Tree("(+ (* 1 (/ x0 (+ x1 0))) 0)", 2)),
        scaled.scaled(scaled.fitted(Tree("(/ x0 (+ x1 0))", 2))),
    ):
        assert_allclose([tree.subtree(place).symbol for place in (2, 7, 8)], expected, rtol=1e-3)


def test_fitting_absolute_errors_ignores_outliers():
    y = np.where(np.arange(len(X)) % 10, 2 * X[:, 0], 100)
    assert Cases(X, y, "mae").fitted(Tree("(* 1 x0)", 2)).subtree(1).symbol == pytest.approx(2, abs=0.01)


def test_fitting_never_makes_a_tree_worse():
    language = Language([*ARITHMETIC, "sqrt", "<"], 2, [0, 1e308, -1e-300], (-2, 2))
    trees = GP(100, init_depth=(0, 4)).start(language, seed=0)
    before, after = CASES(trees), CASES([CASES.fitted(tree, 5) for tree in trees])
    assert not (after > before).any()
    assert_array_equal(np.isnan(after), np.isnan(before))
    assert (after < before).sum() > 20


def test_the_names_of_columns_count_also_in_copies(tmp_path):
    frame = pd.DataFrame(X, columns=["b", "a"])
    fastci.save(cases := Cases(frame, Y), tmp_path / "cases")
    for copy in pickle.loads(pickle.dumps(cases)), fastci.load(tmp_path / "cases"):
        with pytest.raises(ValueError, match="has the columns"):
            copy("(/ b a)")
    assert_array_equal(Tree("3").evaluate(frame), np.full(len(X), 3.0), strict=True)


def test_a_fitness_that_returns_nothing_is_refused():
    with pytest.raises(TypeError, match="got None"):
        evolve(lambda tree: None, LANGUAGE)


def test_pruning():
    cases, language = multiplexer(3)
    bloated = SOLUTION.replace("d7", "(or (and d7 a0) (and d1 (not a2)))").replace("d0", "(if a1 d3 d0)")
    assert str(cases.pruned(Tree(bloated, language))) == SOLUTION
    tree, cases = Tree("(+ x0 (* 0.001 x1))", 2), Cases(X, X[:, 0] + 0.001 * X[:, 1])
    assert (cases.pruned(tree), cases.pruned(tree, tol=1e-4)) == (tree, Tree("x0"))


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda: Cases(X, Y[1:]), "a value for each"),
        (lambda: Cases(X[:0], Y[:0]), "empty"),
        (lambda: Cases(X, Y * np.nan), "y must be finite"),
        (lambda: Cases(X, Y, "r2"), "metric"),
        (lambda: Cases(X, Y, weights=-WEIGHTS), "weights"),
        (lambda: Cases(X, Y, "hits", linear_scaling=True), "linear_scaling"),
        (lambda: Cases(X, Y, "hits").fitted(Tree("1", 2)), "fitting"),
        (lambda: CASES("(+ a (+ b c))"), "2 columns"),
        (lambda: Cases(X, Y, linear_scaling=True).scaled(Tree("(/ x0 0)", 2)), "cannot be scaled"),
        (lambda: Cases(pd.DataFrame(X, columns=["b", "a"]), Y)("(- a b)"), "has the columns"),
        (lambda: multiplexer(5), "address_bits"),
        (lambda: GP(max_depth=101), "max_depth"),
        (lambda: GP(init_depth=(3, 2)), "init_depth"),
        (lambda: GP(4, elite=4), "elite"),
        (lambda: GP(edit_rate=2), "edit_rate"),
        (lambda: GP().start(Language([], 1)), "a function with arguments"),
        (lambda: GP(max_size=2).mutate("(+ a b)"), "max_size=2"),
        (lambda: GP().cross(["a"], []), "as many"),
        (lambda: evolve(len, LANGUAGE, GP(guided=True)), "Cases"),
        (lambda: evolve(lambda tree: [1, 2], LANGUAGE), "a number a tree"),
        (lambda: evolve(CASES, LANGUAGE, GP(2), x0=["x0"] * 3), "x0"),
        (lambda: evolve(CASES, LANGUAGE, GP(2**30, max_size=2**14)), "above the limit"),
    ],
)
def test_bad_input_is_refused(call, reason):
    with pytest.raises(ValueError, match=reason):
        call()


# Operators


def test_full_grown_and_ramped_trees():
    language = Language(["+", "neg"], ["a", "b"], [1])
    for i, tree in enumerate(GP(40, init_depth=(1, 4)).start(language, seed=0)):
        levels, depth = {level for part, level in parts(tree) if part.size == 1}, 1 + i // 2 % 4
        assert levels == {depth} if i % 2 else 1 <= min(levels) <= max(levels) <= depth
    for chance, leaf, function in (None, 0.2, 0.2), (0.3, 0.1, 0.35):
        grown = GP(4000, init="grow", init_depth=2, leaf_rate=chance).start(language, seed=1)
        assert_shares([tree.symbol for tree in grown], {"+": 0.5, "neg": 0.5})
        expected = {"+": function, "neg": function, "a": leaf, "b": leaf, "1.0": leaf}
        assert_shares([tree.subtree(1).symbol for tree in grown], expected)


def test_random_constants_are_uniform_and_take_normal_steps():
    language = Language(["+"], 0, [7], (-1, 3))
    trees = GP(4000, init_depth=0).start(language, seed=0)
    mutants = GP(**QUIET | {"constant_rate": 1}, constant_scale=0.25).mutate(trees, seed=0)
    before, after = trees.evaluate({}), mutants.evaluate({})
    assert_shares(before == 7, {"True": 0.5, "False": 0.5})
    assert (after[before == 7] == 7).all()
    assert kstest(before[before != 7], "uniform", (-1, 4)).pvalue > 1e-3
    assert kstest((after - before)[before != 7] / 0.25, "norm").pvalue > 1e-3


@pytest.mark.parametrize("inner", [None, 0.9])
def test_crossover_exchanges_subtrees(inner):
    a, b = Forest(["(+ a (neg b))", "(* c d)"], list("abcd"))
    expected = Counter({f"{a} {b}": 0.2})

    def chances(tree):
        inside = np.array([part.size > 1 for part, _ in parts(tree)])
        return (
            np.where(inside, inner / inside.sum(), (1 - inner) / (~inside).sum())
            if inner
            else [1 / tree.size] * tree.size
        )

    for i, p in enumerate(chances(a)):
        for j, q in enumerate(chances(b)):
            expected[f"{a.replaced(i, b.subtree(j))} {b.replaced(j, a.subtree(i))}"] += 0.8 * p * q
    children = GP(crossover_rate=0.8, inner_cut_rate=inner).cross([a] * 5000, [b] * 5000, seed=0)
    assert_shares([f"{first} {second}" for first, second in zip(*children)], expected)
    assert sum(child.size for child in GP().cross(a, b, seed=0)) == 7


def test_mutations_follow_their_definitions():
    tree = Tree("(+ a (neg a))", Language(["+", "-", "neg"], ["a", "b"]))
    points = GP(**QUIET | {"point_rate": 0.8}).mutate([tree] * 3000, seed=0)
    assert_shares(points, {str(tree): 0.7, "(- a (neg a))": 0.1, "(+ b (neg a))": 0.1, "(+ a (neg b))": 0.1})
    tree = Tree("(neg (neg a))", Language(["abs"], ["a"]))
    subtrees = GP(**QUIET | {"mutation_rate": 1}, mutation_depth=1).mutate([tree] * 3000, seed=0)
    assert_shares(
        subtrees, dict.fromkeys(["(neg a)", "(neg (abs a))", str(tree), "(neg (neg (abs a)))"], 0.25)
    )


@pytest.mark.parametrize(("max_depth", "max_size"), [(0, 9), (9, 1), (9, 2), (3, 256), (100, 12), (100, 300)])
def test_no_tree_breaks_a_limit(max_depth, max_size):
    sizes, depths = [], []

    def bloat(forest):
        assert list(Forest(map(str, forest[:5]), forest.language)) == list(forest[:5])
        sizes.append(forest.sizes.max()), depths.append(forest.depths.max())
        return forest.sizes + 3 * forest.depths

    limits = {"max_depth": max_depth, "max_size": max_size, "mutation_rate": 0.5, "point_rate": 0.5}
    language, algorithm = Language(["if", "+", "neg"], 2), GP(51, edit_rate=0.2, **limits)
    evolve(bloat, language, algorithm, maximize=True, vectorized=True, generations=40, seed=0)
    assert max(sizes) <= max_size
    assert max(depths) <= max_depth
    assert max(sizes) == max_size or max(depths) == max_depth


def test_guided_cuts_avoid_introns():
    """Half of the nodes lie in the branch that is never taken. Only a cut elsewhere can change the rest."""
    parent = Tree("(if 1 (+ x0 x1) (* (* x0 x0) (* x1 x1)))", LANGUAGE)

    def changed_introns(guided):
        algorithm = GP(400, elite=0, crossover_rate=1, inner_cut_rate=None, guided=guided, **QUIET)
        children = evolve(CASES, LANGUAGE, algorithm, x0=[parent] * 400, generations=2, seed=0).population
        return sum(str(child).startswith("(if 1 (+ x0 x1) ") and child != parent for child in children)

    assert changed_introns(False) > 150
    assert changed_introns(True) == 0


# Runs


def test_the_multiplexer_is_solved():
    cases, language = multiplexer(3)
    result = evolve(cases, language, GP(2000), target=2048, generations=100, seed=0)
    assert (result.success, cases(result.x), result.message) == (True, 2048, "reached the target")
    assert cases(edited := result.x.edited()) == 2048
    assert edited.size < min(result.x.size, 60)


@pytest.mark.parametrize(
    "algorithm", [GP(20), GP(21, elite=0), GP(20, elite=3, brood=3), GP(2, brood=2, size_penalty=9)]
)
@pytest.mark.parametrize("maximize", [False, True])
def test_the_result_agrees_with_what_the_fitness_saw(algorithm, maximize):
    seen = []

    def fitness(tree, factor):
        seen.append((tree, factor * CASES(tree)))
        return seen[-1][1]

    sign = -1 if maximize else 1
    result = evolve(fitness, LANGUAGE, algorithm, maximize=maximize, args=(sign,), generations=6, seed=0)
    values, born = np.array([value for _, value in seen]), algorithm.population - algorithm.elite
    assert result.history.nfev.tolist() == [
        algorithm.population + i * born * algorithm.brood for i in range(6)
    ]
    assert (result.nfev, result.nit, len(result.population)) == (len(seen), 6, algorithm.population)
    assert_array_equal(result.history.best, sign * np.fmin.accumulate(sign * values)[result.history.nfev - 1])
    assert result.fun == sign * CASES(result.x) == result.history.best[-1]
    assert result.x.size == min(tree.size for tree, value in seen if value == result.fun)
    assert_array_equal(result.fitness, sign * CASES(result.population))
    assert result.history.mean[-1] == pytest.approx(np.nanmean(result.fitness))
    if not algorithm.size_penalty:
        broods = sign * values[-born * algorithm.brood :].reshape(-1, born)
        assert_array_equal(sign * result.fitness[:born], np.fmin.reduce(broods))
        assert result.fun in result.fitness or not algorithm.elite


def test_each_way_to_stop():
    def run(fitness=CASES, **keywords):
        return evolve(fitness, LANGUAGE, GP(10), seed=0, **keywords)

    assert (run(evaluations=36).nfev, run(evaluations=37).nfev, len(run(evaluations=3).population)) == (
        28,
        37,
        3,
    )
    assert run(lambda tree: 1, patience=4).nit == 5
    assert run(callback=lambda result: result.nit == 3).message == "stopped by the callback"
    assert run(x0="(+ (/ (* 3 x0) (+ x1 0.7)) 2)", target=1e-20).nit == 1
    lost = run(lambda tree: np.nan, generations=3)
    assert (lost.success, np.isnan(lost.fun), type(lost.x)) == (False, True, Tree)
    with pytest.raises(ZeroDivisionError):
        run(lambda tree: 1 / 0)


def test_a_seed_repeats_a_run_with_every_option_on_any_threads(tmp_path):
    options = {"guided": True, "brood": 2, "fit_rate": 0.3, "edit_rate": 0.3, "encapsulate_every": 2}
    cases, algorithm = Cases(X, Y + X[:, 0] ** 3), GP(300, selection=selection.Rank(), max_size=30, **options)
    first = evolve(cases, LANGUAGE, algorithm, generations=6, seed=1)
    assert len(first.population.language.functions) == 6
    assert_array_equal(first.fitness, cases([tree.expanded() for tree in first.population]))
    fastci.save((first, cases, algorithm), tmp_path / "run.npz")
    copies = {1: fastci.load(tmp_path / "run.npz"), 5: pickle.loads(pickle.dumps((first, cases, algorithm)))}
    for threads, (stored, cases, algorithm) in copies.items():
        with fastci.set_options(threads=threads):
            again = evolve(cases, LANGUAGE, algorithm, generations=6, seed=stored.seed)
        assert list(again.population) == list(stored.population)
        assert_array_equal(again.fitness, stored.fitness)


def test_only_the_smallest_of_equally_fit_trees_breeds_if_they_must_be_distinct():
    algorithm = GP(
        100,
        selection=selection.Tournament(100, replace=False),
        distinct=True,
        elite=2,
        crossover_rate=0,
        **QUIET,
    )
    x0 = ["(+ x0 (+ x0 1e-12))"] * 50 + ["(+ x0 x0)"] * 49 + ["0"]
    population = evolve(Cases(X, 3 * X[:, 0]), LANGUAGE, algorithm, x0=x0, generations=2, seed=0).population
    assert Counter(map(str, population)) == {"(+ x0 x0)": 99, "0": 1}


def test_editing_in_a_run_brings_in_no_other_function():
    x0 = ["(+ (* x0 x0) (- x1 x1))", "(/ x1 (- 3 2))"] * 10
    algorithm = GP(20, selection=selection.Tournament(1), elite=0, crossover_rate=0, edit_rate=1, **QUIET)
    population = evolve(CASES, LANGUAGE, algorithm, x0=x0, generations=2, seed=0).population
    assert set(map(str, population)) == {"(* x0 x0)", "x1"}


@pytest.mark.slow
def test_a_penalty_stops_bloat():
    def mean_size(**options):
        runs = (evolve(*multiplexer(2), GP(200, **options), generations=30, seed=seed) for seed in range(5))
        return np.mean([run.population.sizes for run in runs])

    assert mean_size(size_penalty=0.1) < 0.5 * mean_size()


def test_a_fitness_may_interpret_trees_itself():
    def walk(tree):
        return {"up": 1j, "right": 1}.get(tree.symbol) or sum(map(walk, tree.children))

    language = Language([("then", 2), ("up", 0), ("right", 0)], [])
    result = evolve(lambda tree: abs(walk(tree) - (2 + 5j)), language, GP(40, init_depth=2), target=0, seed=0)
    assert (str(result.x).count("up"), str(result.x).count("right")) == (5, 2)
