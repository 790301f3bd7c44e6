import contextlib
import itertools
import json
import os
import random
import shutil
import subprocess

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose

from fastci import FormatError, LimitError, fuzzy
from fastci.fuzzy import (
    Constant,
    Formula,
    Gaussian,
    Linear,
    Output,
    Piecewise,
    RuleBlock,
    System,
    Trapezoid,
    Triangle,
    Variable,
    read,
    write,
)
from tests.fuzzy.test_fll import pyfuzzylite_answers

# By a letter each.
TARGETS = {
    "L": (".fll", None),
    "m": (".fis", None),
    "o": (".fis", "octave"),
    "i": (".fis", "fuzzylite"),
    "j": (".fcl", None),
    "c": (".fcl", "fuzzylite"),
}
ALL = "".join(TARGETS)
A = Variable((0, 10), {"low": Trapezoid(-np.inf, -np.inf, 2, 8), "high": Gaussian(10, 3)})
B = Variable((0, 10), {"low": Triangle(0, 0, 10), "high": Piecewise([(1, 0), (9, 1)])})
Y = Variable((0, 30), {"low": Triangle(0, 5, 15), "high": Trapezoid(10, 20, 30, 30)})
LINES = Variable((0, 30), {"low": Constant(-2.5e-7), "high": Linear([1.5, -0.5], 5)})
RULES = ["if a is low or b is not high then y is low", "if a is high and b is high then y is high with 0.75"]
AGAIN = [*RULES, "if b is low then y is high"]
X = np.random.default_rng(0).uniform(-2, 12, (40, 2))
INSIDE = np.random.default_rng(1).uniform(0, 10, (12, 2))


def system_of(rules=RULES, a=A, y=Y, **options):
    outputs = {"y": y, **({"z": options.pop("z")} if "z" in options else {})}
    return System({"a": a, "b": B}, outputs, rules, **options)


def with_term(term):
    return system_of(a=Variable((0, 10), {**A.terms, "high": term}))


def with_rule(rule, **options):
    return system_of([*RULES, rule], **options)


def sugeno(high, rules=RULES, **options):
    y = Variable((0, 30), {**LINES.terms, "high": high})
    return system_of(rules, y=y, **{"defuzzifier": "weighted_average", **options})


# Each system, after the targets that hold it.
CASES = {
    "defaults": (ALL, system_of()),
    "grid": (ALL, system_of(resolution=37, sampling="trapezoid")),
    "not clipped": (ALL, system_of(a=Variable(A.range, A.terms, clip=False))),
    "default": (ALL, system_of(RULES[1:], y=Variable(Y.range, Y.terms, default=7))),
    "infinite default": (ALL, system_of(RULES[1:], y=Variable(Y.range, Y.terms, default=-np.inf))),
    "hold": ("Lijc", system_of(RULES[1:], y=Output(Y.range, Y.terms, default=3, hold=True))),
    "norms": (ALL, system_of(AGAIN, conjunction="product", implication="product", aggregation="sum")),
    "Einstein": ("Lmoic", system_of(conjunction="einstein", aggregation="algebraic_sum", resolution=50)),
    "Weber": ("", system_of(conjunction=fuzzy.Weber(2))),
    "idle Weber": (ALL, system_of(RULES[:1], conjunction=fuzzy.Weber(2))),
    "constraints": ("", system_of(implication="lukasiewicz")),
    "bounded difference": ("Lmoic", system_of(implication="bounded_difference", resolution=50)),
    "leftmost": (ALL, system_of(defuzzifier="smallest_of_maxima")),
    "nearest to 0": (
        "m",
        system_of(y=Variable((-5, 30), Y.terms), defuzzifier="smallest_magnitude_of_maxima"),
    ),
    "nearest to 0, below it": (
        ALL,
        system_of(
            y=Variable((-9, 0), {"low": Triangle(-9, -7, -4), "high": Triangle(-5, -2, 0)}),
            defuzzifier="smallest_magnitude_of_maxima",
        ),
    ),
    "Bell": (ALL, with_term(fuzzy.Bell(7, 2, 3))),
    "Sigmoid": (ALL, with_term(fuzzy.Sigmoid(6, 2))),
    "TwoSidedGaussian": (ALL, with_term(fuzzy.TwoSidedGaussian(5, 1, 7, 2))),
    "SigmoidDifference": (ALL, with_term(fuzzy.SigmoidDifference(3, 2, 7, 2))),
    "SigmoidProduct": ("Lmoic", with_term(fuzzy.SigmoidProduct(3, 2, 7, -1))),
    "SShape": ("Lmoic", with_term(fuzzy.SShape(2, 9))),
    "PiShape": ("Lmoic", with_term(fuzzy.PiShape(2, 5, np.inf, np.inf))),
    "Cosine": ("Lijc", with_term(fuzzy.Cosine(6, 8))),
    "Spike": ("Lic", with_term(fuzzy.Spike(6, 20))),
    "SemiEllipse": ("Lc", with_term(fuzzy.SemiEllipse(2, 9))),
    "Piecewise": ("Lijc", with_term(Piecewise([(0, 0.2), (4, 0.9), (8, 0.5)]))),
    "Scaled": ("Lijc", with_term(fuzzy.Scaled(Triangle(2, 6, 11), 0.5))),
    "Singleton": (ALL, with_term(fuzzy.Singleton(10))),
    "Combined": ("", with_term(fuzzy.sets.union(Gaussian(3, 1), Gaussian(8, 1)))),
    "set by formula": ("Lic", with_term(Formula("1 / (1 + exp(4 - x))"))),
    "later variable": ("", with_term(Formula("x / b"))),
    "very": ("Lmoic", with_rule("if a is not very low and b is somewhat low then y is high")),
    "extremely": ("Lic", with_rule("if a is extremely low then y is high")),
    "power": ("mo", with_rule("if a is power(1.3) low then y is high")),
    "negated bracket": (ALL, with_rule("if not (a is low and not b is low) then y is high")),
    "hedged bracket": ("Lmoic", with_rule("if very (a is low or b is low) then y is high")),
    "negated odd bracket": (
        "j",
        with_rule("if not (a is low and b is low) then y is high", conjunction="product"),
    ),
    "mixed": (ALL, with_rule("if (a is low or b is low) and a is low or a is high then y is high with 0.3")),
    "mixed under sums": (
        "Ljc",
        with_rule("if a is low or b is low and a is high then y is high", aggregation="sum"),
    ),
    "input twice": ("Ljc", with_rule("if a is low and a is high then y is high")),
    "any": ("Lic", with_rule("if a is any then y is high with 0.1")),
    "set hedge": ("mo", with_rule("if a is low then y is not high")),
    "strength hedge": ("Lic", with_rule("if a is low then very y is high and z is low", z=Y)),
    "output twice": (ALL, with_rule("if a is high then y is low and y is high")),
    "chained": ("Lc", system_of(["if y is low then z is high", *RULES, "if a is low then z is low"], z=Y)),
    "blocks": ("Ljc", system_of([*RULES, RuleBlock(AGAIN, conjunction="product", implication="product")])),
    "activation": ("L", system_of([RuleBlock(AGAIN, activation=("last", 2, 0.1))])),
    "hybrid": (
        "Ljc",
        with_rule(
            "if a is low then y is low and z is high",
            z=Output((0, 1), LINES.terms, defuzzifier="weighted_average"),
        ),
    ),
    "Sugeno": (ALL, sugeno(LINES.terms["high"], AGAIN)),
    "weighted sum": ("Lmoic", sugeno(Constant(3), defuzzifier="weighted_sum")),
    "merged": ("Lojc", sugeno(Constant(3), AGAIN, merge_equal=True)),
    "merged twins": ("Lojc", sugeno(Linear([0, 0], -2.5e-7), AGAIN, merge_equal=True)),
    "root": ("Lmoic", sugeno(Constant(3), [*RULES, "if b is low then somewhat y is high"])),
    "linear formula": (ALL, sugeno(Formula("2 * (a - b / 4) - 1e-5"))),
    "formula": ("Ljc", sugeno(Formula("-a^2 / (1 + sqrt(b)) - (a - sin(b))"))),
    "negated zero": ("Lijc", sugeno(Formula("exp(1 / -(a - a))"))),
    "clipped": ("Lic", system_of(y=Output((0, 9), LINES.terms, clip=True), defuzzifier="weighted_average")),
    "singletons": (
        "Lojc",
        system_of(AGAIN, y=Variable((0, 9), {"low": fuzzy.Singleton(1), "high": fuzzy.Singleton(8)})),
    ),
    "Tsukamoto": ("Lic", system_of(y=Variable((0, 10), B.terms), defuzzifier="weighted_average")),
}


def written(system, folder, target):
    suffix, dialect = TARGETS[target]
    write(system, path := folder / f"{target}{suffix}", dialect=dialect)
    return path


def assert_same(found, system, rows=X):
    for side in "inputs", "outputs":
        ours, theirs = (
            [(n, v.range, list(v.terms)) for n, v in getattr(s, side).items()] for s in (found, system)
        )
        assert ours == theirs
    assert_allclose(found.evaluate(rows), system.evaluate(rows), rtol=0, atol=1e-9)


@pytest.mark.parametrize("case", CASES)
def test_a_system_is_read_back_or_refused(tmp_path, case):
    able, system = CASES[case]
    for target in TARGETS:
        if target in able:
            assert_same(read(written(system, tmp_path, target)), system)
        else:
            with pytest.raises(ValueError, match=r"cannot hold .*; " + ("write" if able else "no format")):
                written(system, tmp_path, target)
    assert len(os.listdir(tmp_path)) == len(able)


@pytest.mark.parametrize("case", [case for case, (able, _) in CASES.items() if "L" in able])
def test_pyfuzzylite_gives_the_same_answers(tmp_path, case):
    system = CASES[case][1]
    text = written(system, tmp_path, "L").read_text()
    expected = system.replace(resolution=system.resolution or 1000, sampling="midpoints").evaluate(INSIDE)
    assert_allclose(pyfuzzylite_answers(text, INSIDE), expected, atol=1e-9)


@pytest.mark.skipif(not shutil.which("fuzzylite"), reason="fuzzylite's program is not installed")
@pytest.mark.parametrize(
    ("case", "target"),
    [
        (case, target)
        for case, (able, _) in CASES.items()
        for target in able
        # Version 6.0 has no ellipses, and does not merge rules.
        if target in "Lic" and case not in ("SemiEllipse", "merged", "merged twins", "singletons")
    ],
)
def test_fuzzylites_program_gives_the_same_answers(tmp_path, case, target):
    system = CASES[case][1]
    np.savetxt(data := tmp_path / "rows.fld", INSIDE)
    path, answers = written(system, tmp_path, target), tmp_path / "answers.fld"
    options = ["-i", path, "-if", path.suffix[1:], "-o", answers, "-of", "fld", "-d", data, "-decimals", "12"]
    subprocess.run(["fuzzylite", *options], check=True, timeout=60)
    resolution = (target == "L" and system.resolution) or 100
    expected = system.replace(resolution=resolution, sampling="midpoints").evaluate(INSIDE)
    assert_allclose(np.loadtxt(answers, skiprows=1)[:, 2:], expected, atol=1e-4)


NAMES = [
    "air temperature",
    "x",
    "Größe",
    "温度",
    "湿度",
    "",
    "min",
    "MM",
    "if",
    "very",
    "any",
    "1",
    "a-b",
    "a_b",
]
NAMES += [
    "it's",
    'a"b',
    "a\nrule: b",
    "a\r*) /*",
    "a#b%c",
    "a\u2028b",
    "END_VAR",
    "');system('ls",
    "\ud800",
    "range",
]


@pytest.mark.parametrize("target", TARGETS)
def test_names_stay_text(tmp_path, target):
    def quoted(name):
        return "'" + name.replace("'", "''") + "'"

    variable = Variable((0, 9), {name: Gaussian(n / 3, 2) for n, name in enumerate(NAMES)})
    y = Variable((0, 9), {name: Formula(f"{quoted(name)} + {n}") for n, name in enumerate(NAMES)})
    rules = [
        f"if {quoted(n)} is not {quoted(t)} then 'out put' is {quoted(t)}" for n, t in zip(NAMES, NAMES[::-1])
    ]
    system = System(dict.fromkeys(NAMES, variable), {"out put": y}, rules, defuzzifier="weighted_average")
    path, rows = written(system, tmp_path, target), np.random.default_rng(0).uniform(0, 9, (5, len(NAMES)))
    assert_same(read(path), system, rows)
    text = path.read_text("ascii")
    assert all("fastci: {" in line for line in text.splitlines() if "system(" in line)
    assert json.dumps("');system('ls") in text
    if target == "L":
        assert_allclose(pyfuzzylite_answers(text, rows), system.evaluate(rows))


@pytest.mark.parametrize(
    ("other", "premise", "truth"),
    [("very high", "x is very 'high'", 0.25), ("not high", "x is not 'high'", 0.5), ("any", "x is ANY", 1)],
)
def test_a_rules_words_do_not_become_a_terms_name(tmp_path, other, premise, truth):
    x = Variable((0, 8), {"high": Triangle(0, 8, 8), other: Triangle(3, 11, 11)})
    system = System({"x": x}, {"y": x}, [f"if {premise} then y is high"])
    write(system, path := tmp_path / "system.fll")
    assert read(path).explain([[4]]).rules.tolist() == [[truth]]


def random_premise(rng, depth):
    hedges = "".join(rng.choices(["not ", "very ", "somewhat "], [4, 1, 1], k=rng.choice([0, 0, 0, 1, 2])))
    if depth == 0 or rng.random() < 0.3:
        return f"{rng.choice('abcd')} is {hedges}{rng.choice(['low', 'high'])}"
    parts = (random_premise(rng, depth - 1) for _ in range(2))
    return f"{hedges}({rng.choice([' and ', ' or ']).join(parts)})"


@pytest.mark.parametrize("count", [60, pytest.param(3000, marks=pytest.mark.slow)])
def test_random_rules_keep_their_answers(tmp_path, count):
    rng, rows, kept = random.Random(count), np.random.default_rng(0).uniform(-1, 11, (20, 4)), set()
    for _ in range(count):
        rules = [
            f"if {random_premise(rng, 2)} then "
            + " and ".join(
                f"{rng.choice(9 * [''] + ['very ', 'not '])}{y} is {rng.choice(['low', 'high'])}"
                for y in rng.choices("yz", k=rng.randint(1, 2))
            )
            + rng.choice(["", " with 0.5"])
            for _ in range(rng.randint(1, 3))
        ]
        y, defuzzifier = rng.choice(
            [
                (Y, "centroid"),
                (Variable((0, 9), {"low": Constant(1), "high": Constant(7)}), "weighted_average"),
            ]
        )
        system = System(
            dict(zip("abcd", [A, B, A, B])),
            {"y": y, "z": y},
            rules,
            conjunction=rng.choice(["min", "product"]),
            disjunction=rng.choice(["max", "algebraic_sum"]),
            aggregation=rng.choice(["max", "sum"]),
            defuzzifier=defuzzifier,
            resolution=20,
            merge_equal=rng.random() < 0.5,
        )
        for target in TARGETS:
            try:
                path = written(system, tmp_path, target)
            except ValueError as error:
                assert "cannot hold" in str(error)  # noqa: PT017
            else:
                kept.add(target)
                assert_allclose(read(path).evaluate(rows), system.evaluate(rows), rtol=0, atol=1e-6)
    assert kept == set(TARGETS)


def test_a_refusal_names_the_cause_and_the_formats_that_would_do(tmp_path):
    with pytest.raises(ValueError, match="cannot hold") as caught:
        write(CASES["extremely"][1], tmp_path / "model.fis")
    assert str(caught.value) == (
        ".fis with dialect='matlab' cannot hold the hedge 'extremely' (rule 3); "
        "write .fll or .fis with dialect='fuzzylite' or .fcl with dialect='fuzzylite'"
    )
    with pytest.raises(ValueError, match=r"cannot hold a Function \(the term 'high' of 'y'\); no format"):
        write(sugeno(fuzzy.Function(numba.njit(lambda x: x[0]))), tmp_path / "model.fll")


@pytest.mark.parametrize("target", TARGETS)
def test_a_type_2_system_is_refused(tmp_path, target):
    with pytest.raises(ValueError, match=r"cannot hold a Type2System; .*fastci\.save"):
        written(fuzzy.Type2System({"a": A, "b": B}, {"y": Y}, RULES), tmp_path, target)
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize("target", "Lmj")
def test_what_could_not_be_read_is_not_written(tmp_path, target):
    with pytest.raises(LimitError, match="20,000,000 characters"):
        written(
            system_of(a=Variable(A.range, {**A.terms, "n" * 20_000_000: Gaussian(0, 1)})), tmp_path, target
        )
    assert not os.listdir(tmp_path)


def test_joined_fcl_files_keep_their_own_comments(tmp_path):
    systems = {"one": system_of(resolution=7), "two": system_of(a=Variable(A.range, A.terms, clip=False))}
    for name, system in systems.items():
        write(system, tmp_path / f"{name}.fcl")
    text = "".join("\ufeff" + (tmp_path / f"{name}.fcl").read_text() for name in systems)
    (path := tmp_path / "both.fcl").write_text(text, "utf-8")
    for name, system in systems.items():
        assert_same(read(path, block=name), system)
    path.write_text(text.replace("jfuzzylogic", "fuzzylite", 1), "utf-8")
    with pytest.raises(FormatError, match="two dialects"):
        read(path, block="two")


def test_bad_arguments_are_refused(tmp_path):
    with pytest.raises(TypeError, match=r"must be a fuzzy\.System, got str"):
        write("model.fll", system_of())
    with pytest.raises(ValueError, match="must end in"):
        write(system_of(), tmp_path / "model.txt")
    with pytest.raises(ValueError, match="dialect must be one of"):
        write(system_of(), tmp_path / "model.fcl", dialect="matlab")


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def fail(_):
        raise OSError(28, "No space left on device")

    write(system_of(), path := tmp_path / "model.FLL.gz")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="No space left"):
        write(system_of(AGAIN), path)
    assert os.listdir(tmp_path) == [path.name]
    assert_same(read(path), system_of())


def test_what_the_file_says_wins_over_a_comment(tmp_path):
    path = written(system_of(), tmp_path, "L")
    assert read(path).resolution is None
    path.write_text(path.read_text().replace("Centroid", "Centroid 50"))
    assert read(path).resolution == 50


@pytest.mark.parametrize("target", "Lmj")
def test_a_large_table_goes_through(tmp_path, target):
    x = Variable((0, 4), {f"t{n}": Triangle(n - 1, n, n + 1) for n in range(5)})
    rules = [
        f"if {' and '.join(f'x{j} is t{n}' for j, n in enumerate(cell))} then y is t{sum(cell) % 5}"
        for cell in itertools.product(range(5), repeat=5)
    ]
    system = System({f"x{j}": x for j in range(5)}, {"y": x}, rules)
    assert read(written(system, tmp_path, target)).rules == system.rules


def random_term(rng):
    """Return a term whose corners may coincide or be infinite, or None if there is no such term."""
    corners = sorted(rng.choices([-np.inf, -np.inf, 0, 2, 5, 7, 10, np.inf, np.inf], k=4))
    c1, c2, *slopes = rng.choices([2, 5, 7], k=2) + rng.choices([-2, -1, 1, 2], k=2)
    points = [
        (x, rng.choice([0, 0, 0.5, 1, 1])) for x in sorted(rng.choices([0, 2, 5, 10], k=rng.randint(1, 5)))
    ]
    kind, parameters = rng.choice(
        [
            *[(Piecewise, [points])] * 4,
            *[(Trapezoid, corners), (Triangle, corners[1:]), (fuzzy.PiShape, corners)] * 2,
            *((kind, [c1, c2]) for kind in (fuzzy.SShape, fuzzy.ZShape, fuzzy.Arc, fuzzy.Concave)),
            *(
                (kind, [c1, slopes[0], c2, slopes[1]])
                for kind in (fuzzy.SigmoidDifference, fuzzy.SigmoidProduct)
            ),
            (fuzzy.TwoSidedGaussian, [c1, 1, c2, 2]),
            (fuzzy.Bell, [c1, c2, slopes[0]]),
            (fuzzy.Singleton, [c1]),
        ]
    )
    with contextlib.suppress(ValueError):
        return kind(*parameters) if rng.random() < 0.8 else fuzzy.Scaled(kind(*parameters), 0.5)


@pytest.mark.parametrize("count", [100, pytest.param(1500, marks=pytest.mark.slow)])
def test_random_terms_keep_their_degrees(tmp_path, count):
    rng, x = random.Random(count), np.arange(-2, 12.5, 0.5)
    for term in dict.fromkeys(filter(None, (random_term(rng) for _ in range(count)))):
        for target in TARGETS:
            try:
                path = written(with_term(term), tmp_path, target)
            except ValueError as error:
                assert "cannot hold" in str(error)  # noqa: PT017
                assert target != "L"
            else:
                found = read(path).inputs["a"].terms["high"]
                assert_allclose(found(x), term(x), atol=1e-12, err_msg=f"{term} in {target}")
