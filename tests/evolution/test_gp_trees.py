import json
import math
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fastci
from fastci.evolution.gp import GP, Forest, Language, Tree
from tests.evolution.trees import ARITHMETIC, EXACT, LOGIC, MEANINGS, parts, reference

X = np.random.default_rng(0).normal(size=(300, 3)).round(1)  # With zeros and ties.
BITS = (np.arange(16)[:, None] >> np.arange(4) & 1).astype(float)
CUBE = np.array(np.meshgrid(*[[0, -1.5, 2, 1, np.inf, np.nan]] * 3)).reshape(3, -1).T


def random_trees(functions, count=60, depth=(1, 5), variables=3, constants=(0, 1, 2, -0.5)):
    language = Language(functions, variables, constants)
    return GP(count, init_depth=depth, leaf_rate=0.3).start(language, seed=0)


def test_the_books_expression():
    tree = Tree("(+ (* 3 x) (/ 8 2))")
    assert tree.evaluate([0, 2, -1.5]).tolist() == [4, 10, -0.5]
    assert (tree.size, tree.depth, str(tree.edited())) == (7, 2, "(+ (* 3 x) 4)")
    assert (tree.symbol, [str(child) for child in tree.children]) == ("+", ["(* 3 x)", "(/ 8 2)"])
    assert (tree.subtree(2).symbol, tree.subtree(3).symbol, tree.subtree(3).children) == (3, "x", ())
    assert tree.replaced(1, "(sin x)") == Tree("(+ (sin x) (/ 8 2))") != tree


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("2 7 * (3 /", "'7' at character 3 lies outside"),
        ("", "empty"),
        (")", "outside"),
        ("(+ x 1", "not closed"),
        ("(+ x)", "takes 2 arguments, got 1"),
        ("(sin x x)", "takes 1 arguments, got 2"),
        ("(cube x)", "'cube' at character 1 is none of the functions"),
        ("(", "none of the functions"),
        ("(+ x *)", "no finite number and no name"),
        ("1e999", "no finite number"),
        ('"open', "no name"),
    ],
)
def test_bad_text_is_refused(text, reason):
    with pytest.raises(ValueError, match=reason):
        Tree(text)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.text(st.characters(exclude_categories=())), min_size=2, max_size=2, unique=True),
    st.floats(allow_nan=False, allow_infinity=False),
)
@example(["sin", "1e3"], -0.0)
@example(['a") (b', "\ud800\n"], 5e-324)
def test_any_name_and_number_survive_printing(names, number):
    tree = Tree(f"(- {json.dumps(names[1])} (* {number!r} {json.dumps(names[0])}))", names)
    again = Tree(str(tree), names)
    assert [part.symbol for part, _ in parts(again)] == ["-", names[1], "*", number, names[0]]
    assert math.copysign(1, again.subtree(3).symbol) == math.copysign(1, number)


def test_a_name_that_would_not_survive_printing_is_refused():
    with pytest.raises(ValueError, match="two surrogates"):
        Tree('"\\ud800\udc80"')


def test_the_limits_of_depth_and_size():
    deepest = Tree("(neg " * 100 + "x" + ")" * 100)
    assert (deepest.depth, deepest.evaluate([3])[0], deepest.formula.count("neg")) == (100, 3, 100)
    assert pickle.loads(pickle.dumps(deepest)) == deepest
    wide = "x"
    for _ in range(13):
        wide = f"(+ {wide} {wide})"
    assert Tree(f"(neg {wide})").evaluate([1]) == -8192
    for text in "(neg " * 101 + "x" + ")" * 101, "(neg " * 10**6, f"(+ {wide} {wide})":
        with pytest.raises(fastci.LimitError):
            Tree(text)
    with pytest.raises(fastci.LimitError):
        deepest.replaced(100, "(neg x)")


@pytest.mark.parametrize("name", MEANINGS)
def test_each_function_matches_numpy_on_variables_and_on_constants(name):
    arity = GP(2, init_depth=1).start(Language([name], 1), seed=0)[0].size - 1
    tree = Tree(f"({name} {' '.join('abc'[:arity])})", list("abc"))
    expected = reference(tree, CUBE)
    assert_allclose(tree.evaluate(CUBE), expected, rtol=1e-15)
    finite = np.isfinite(CUBE).all(axis=1)
    folded = Forest([f"({name} {' '.join(map(str, row[:arity]))})" for row in CUBE[finite]])
    assert_allclose(folded.evaluate({}), expected[finite], rtol=1e-15)


@pytest.mark.parametrize("functions", [ARITHMETIC, EXACT])
@pytest.mark.parametrize("rows", [0, 1, 129, 300])
def test_random_trees_match_numpy_to_the_bit(functions, rows):
    trees = random_trees(functions)
    assert_array_equal(trees.evaluate(X[:rows]), [reference(tree, X[:rows]) for tree in trees])


def test_threads_change_no_output():
    trees, many = random_trees(ARITHMETIC), np.tile(X, (70, 1))[:-1]
    for threads in 1, 2, 5:
        with fastci.set_options(threads=threads):
            assert_array_equal(trees.evaluate(many), np.tile(trees.evaluate(X), 70)[:, :-1])


def test_inputs_go_by_name_or_by_position():
    tree = Tree("(- x10 x2)")
    assert tree.language.variables == ("x2", "x10")
    assert tree.evaluate([[1, 5]]) == 4
    assert tree.evaluate(pd.DataFrame({"x10": [5], "other": ["text"], "x2": [1]})) == 4
    assert tree.evaluate(pd.DataFrame({"p": [1], "q": [5]})) == 4
    assert tree.evaluate({"x10": [[5], [6]], "x2": [1, 2]}).tolist() == [[4, 3], [5, 4]]
    for bad, reason in ({"x2": 1}, "lacks the variable 'x10'"), ([[1, 2, 3]], "2 columns"), ([1, 2], "2-dim"):
        with pytest.raises(ValueError, match=reason):
            tree.evaluate(bad)
    with pytest.raises(ValueError, match="'z' is none of the language's variables"):
        Tree("z", ["x"])


def test_the_formula_is_what_is_evaluated():
    trees = random_trees([*ARITHMETIC * 4, *EXACT], 100, constants=(0.1, -1 / 3, -2, 1e-7, 0))
    for tree, outputs in zip(trees, trees.evaluate(X)):
        code = re.sub(r"([a-z]+|[<>])\(", r"f['\1'](", tree.formula)
        code = re.sub(r"(?<![\w.])\d[\d.]*(e[-+]\d+)?", r"n(\g<0>)", code)
        with np.errstate(all="ignore"):
            value = eval(code, {"f": MEANINGS, "n": np.float64, "x0": X[:, 0], "x1": X[:, 1], "x2": X[:, 2]})
        assert_array_equal(outputs, value)
    assert Tree("(- (+ a (* -2 b)) (/ (+ a b) (* a b)))").formula == "a - 2 * b - (a + b) / (a * b)"


@pytest.mark.parametrize("name", MEANINGS)
def test_sympy_gives_each_function_its_meaning(name):
    sympy = pytest.importorskip("sympy")
    arity = GP(2, init_depth=1).start(Language([name], 1), seed=0)[0].size - 1
    tree = Tree(f"({name} {' '.join('abc'[:arity])})", list("abc"))
    rows, expression = CUBE[np.isfinite(CUBE).all(axis=1)][::3], tree.to_sympy()
    for row, value in zip(rows, reference(tree, rows)):
        if np.isfinite(value):
            assert float(
                expression.xreplace(dict(zip(sympy.symbols("a b c"), map(sympy.Rational, row))))
            ) == pytest.approx(value)


def test_sympy_takes_names_as_names_and_keeps_every_digit():
    sympy = pytest.importorskip("sympy")
    names = ["E", "1 / 0", "print('x')"]
    expression = Tree("""(+ (* 0.30000000000000004 E) (/ "1 / 0" "print('x')"))""", names).to_sympy()
    assert {symbol.name for symbol in expression.free_symbols} == set(names)
    assert float(expression.coeff(sympy.Symbol("E"))) == 0.1 + 0.2
    assert Tree("(pow 9 (pow 9 (pow 9 9)))").to_sympy() == sympy.oo
    assert Tree("(square " * 60 + "(+ x x)" + ")" * 60).to_sympy().free_symbols == {sympy.Symbol("x")}


def test_defined_and_compiled_functions():
    @fastci.jit
    def mix(a, b, c, d):
        return a - b if c < d else d

    defined = [("half", "(/ 1 2)"), ("f", "(- (* b (half)) (pdiv a b))"), ("g", "(f (f q p) (if r 2 q))")]
    own = {"mix": lambda a, b, c, d: np.where(c < d, a - b, d), "half": lambda: np.full(len(X), 0.5)}
    own["f"] = f = lambda b, a: b * 0.5 - MEANINGS["pdiv"](a, b)
    own["g"] = lambda q, p, r: f(f(q, p), np.where(r, 2, q))
    trees = random_trees(["-", "*", ("mix", mix), *defined], depth=(1, 3))
    expected = [reference(tree, X, **own) for tree in trees]
    assert_array_equal(trees.evaluate(X), expected)
    assert_array_equal(Forest(tree.expanded() for tree in trees).evaluate(X), expected)
    assert str(Tree("(f x0 3)", trees.language).expanded()) == "(- (* x0 (/ 1 2)) (pdiv 3 x0))"


def test_an_exception_in_a_compiled_function_comes_out():
    @fastci.jit
    def strict(a):
        if a < 0:
            raise ArithmeticError("negative")
        return a

    tree = Tree("(strict (- x0 1))", Language([("strict", strict)], 1))
    assert tree.evaluate([1, 3]).tolist() == [0, 2]
    with pytest.raises(ArithmeticError, match="negative"):
        tree.evaluate([1, 0])


@pytest.mark.parametrize(
    ("arguments", "error", "reason"),
    [
        (("+", 1), TypeError, "must be a list"),
        ((["add"], 1), ValueError, "must be among"),
        (([abs], 1), TypeError, "pair"),
        (([("f", abs)], 1), TypeError, "compiled"),
        (([("sin", 1)], 1), ValueError, "taken"),
        (([("a b", 1)], 1), ValueError, "identifier"),
        (([("f", "x")], 1), ValueError, "must call a function"),
        (([("f", "(f x)")], 1), ValueError, "none of the functions"),
        (
            ([("f0", "(+ a a)")] + [(f"f{i + 1}", f"(f{i} (f{i} a))") for i in range(9)], 1),
            fastci.LimitError,
            "limit",
        ),
        ((["+"], "xy"), TypeError, "variables"),
        ((["+"], ["x", "x"]), ValueError, "different names"),
        ((["+"], 1, [np.nan]), ValueError, "constants must be finite"),
        ((["+"], 1, (), (1, 0)), ValueError, "random_constants"),
    ],
)
def test_bad_languages_are_refused(arguments, error, reason):
    with pytest.raises(error, match=reason):
        Language(*arguments)


def test_a_function_without_a_meaning_is_kept_but_not_evaluated():
    tree = Tree("(then (left) (+ 1 2))", Language([("then", 2), ("left", 0)], []))
    assert str(tree.edited()) == "(then (left) 3)"
    with pytest.raises(ValueError, match="then has no meaning"):
        tree.evaluate({})


def test_a_forest_is_a_sequence():
    texts = ["(+ a b)", "b", "(neg (neg a))"]
    forest = Forest([Tree(texts[0]), Tree(texts[1]), texts[2]])
    assert Forest(["b", "(neg a)"]).language == Language(["neg"], ["a", "b"])
    assert (list(map(str, forest)), forest.sizes.tolist(), forest.depths.tolist()) == (
        texts,
        [3, 1, 3],
        [1, 0, 2],
    )
    assert forest.evaluate([[1, 2]]).tolist() == [[3], [2], [1]]
    assert (forest[-1], list(forest[::-2])) == (Tree(texts[2]), [Tree(texts[2]), Tree(texts[0])])
    assert list(forest[forest.sizes == 1]) == list(forest[[1]]) == [Tree("b")]
    assert forest[:0].evaluate([[1, 2]]).shape == (0, 1)
    for index in 3, [3]:
        with pytest.raises(IndexError):
            forest[index]
    with pytest.raises(ValueError, match="own functions"):
        Forest([Tree("(f x0)", Language([("f", body)], 1)) for body in ("(neg a)", "(abs a)")])


@pytest.mark.parametrize(
    ("text", "simpler"),
    [
        ("(or x5 (not x5))", "1"),
        ("(and (or a b) (or a b))", "(or a b)"),
        ("(and (not a) (not b))", "(not (or a b))"),
        ("(or (and a b) (or (not b) (not a)))", "1"),
        ("(if a (and b (if c a a)) (xor a c))", "(if a b c)"),
        ("(sqrt (* (* x x) (* x x)))", "(square x)"),
        ("(if (> 2 1) x (sin x))", "x"),
        ("(if 7 (+ x 0) y)", "x"),
        ("(+ x (/ 1 0))", "(+ x (/ 1 0))"),
        ("(+ 2 (and x x))", "(+ 2 (and x x))"),
    ],
)
def test_editing(text, simpler):
    assert str(Tree(text).edited()) == simpler


def test_each_identity_holds_and_shrinks():
    from fastci.evolution._gp import editing

    for boolean, rows in (False, np.random.default_rng(0).choice([-2, 0, 1, 0.5, 3], (500, 4))), (True, BITS):
        rules = editing._rules(boolean, frozenset(MEANINGS))
        for pattern, replacement in zip(rules[::2], rules[1::2]):
            finite = np.isfinite(before := reference(pattern, rows))
            assert_allclose(
                reference(replacement, rows)[finite], before[finite], atol=1e-15, err_msg=str(pattern)
            )
            assert replacement.size < pattern.size
            for name in "abcd":
                old, new = (
                    [level for part, level in parts(side) if part.symbol == name]
                    for side in (pattern, replacement)
                )
                assert len(new) <= len(old)
                assert max(new, default=0) <= max(old, default=0)


@pytest.mark.parametrize(
    ("functions", "rows"),
    [(LOGIC, BITS[:, :3]), (["+", "-", "*", "neg", "abs", "if", "and", "not"], X.round())],
)
def test_editing_random_trees_keeps_their_values(functions, rows):
    trees = random_trees(functions, 40, depth=(2, 4), constants=(0, 1))
    edited = Forest(tree.edited() for tree in trees)
    assert_array_equal(edited.evaluate(rows), trees.evaluate(rows))
    assert (edited.sizes <= trees.sizes).all()
    assert edited.sizes.sum() < 0.8 * trees.sizes.sum()


def test_encapsulation():
    tree = Tree("(- (* x (+ x 2)) (* (sin y) (+ (sin y) 2)))")
    short = tree.encapsulated(1, "f")
    assert (str(short), short.language.functions[-1]) == ("(- (f x) (f (sin y)))", ("f", "(* p0 (+ p0 2))"))
    assert short.expanded() == tree
    assert_array_equal(short.evaluate(X[:, :2]), tree.evaluate(X[:, :2]))
    assert str(tree.encapsulated(1, "f", constants=True)) == "(- (f x 2) (f (sin y) 2))"
    assert short.encapsulated(0, "g").expanded() == tree
    for place, name, reason in (2, "g", "with arguments"), (1, "f", "taken"), (9, "g", "place"):
        with pytest.raises(ValueError, match=reason):
            short.encapsulated(place, name)
