"""`evolve_system`. The reference for a score is the engine's answer for the evolved system."""

import itertools
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastci
from fastci import evolution
from fastci._core.compiler import Kernel
from fastci.evolution import GA, NSGA2
from fastci.fuzzy import (
    Bell,
    Constant,
    Gaussian,
    Linear,
    Output,
    RuleBlock,
    Singleton,
    System,
    Trapezoid,
    Triangle,
    Variable,
    read,
)
from fastci.fuzzy.control import Plant, simulate
from fastci.hybrid import evolve_system
from fastci.hybrid._evolve.genome import Genome, Options
from fastci.hybrid._evolve.operators import with_table_operators

X = np.random.default_rng(0).uniform(-1.2, 1.2, (75, 2))
Y = np.tanh(X[:, 0] - X[:, 1] ** 2)


def even(count, low=-1.0, high=1.0, **options):
    step = (high - low) / (count - 1)
    peaks = np.linspace(low, high, count)
    return Variable(
        (low, high), {f"t{i}": Triangle(p - step, p, p + step) for i, p in enumerate(peaks)}, **options
    )


def table(a=3, b=3, terms=5, **options):
    rules = [f"if a is t{i} and b is t{j} then y is t{(i + j) % terms}" for i in range(a) for j in range(b)]
    return System({"a": even(a), "b": even(b)}, {"y": even(terms)}, rules, **options)


def sugeno(a=3, b=3, term=Linear([0.5, 0], 0.1), **options):  # noqa: B008
    outputs, options = {"y": Variable((-1, 1), {"f": term})}, {"defuzzifier": "weighted_average"} | options
    return System({"a": even(a), "b": even(b)}, outputs, ["if a is any then y is f"], **options)


MIXED = Variable(
    (-1, 1),
    {
        "up": Trapezoid(0, 0.5, math.inf, math.inf),
        "very low": Triangle(-1, -1, 0),
        "low": Trapezoid(-1.5, -0.6, -0.4, 0.3),
        "open": Triangle(-math.inf, 0.1, 0.4),
    },
    clip=False,
)
SMOOTH = Variable((-1, 1), {"t0": Gaussian(-1, 0.5), "t1": Triangle(-1, 0, 1), "t2": Gaussian(1, 0.5)})
WORDY = [
    "if a is very 'low' or not (b is t0 and a is up) then y is low with 0.5",
    "if a is very low then y is up",
    RuleBlock(["if b is power(3) t1 and (a is open or b is t2) then y is open"], conjunction="product"),
    "if b is any then y is 'very low' with 0.125",
]
SYSTEMS = {
    "table": lambda: table(),
    "larsen": lambda: table(implication="product", conjunction="product"),
    "additive": lambda: table(implication="product", aggregation="sum"),
    "words": lambda: System({"a": MIXED, "b": SMOOTH}, {"y": MIXED}, WORDY),
    "sampled": lambda: table(terms=3).replace(outputs={"y": SMOOTH}, resolution=21, sampling="trapezoid"),
    "unmerged": lambda: table(aggregation="sum", resolution=15),
    "linear": lambda: sugeno(conjunction="product"),
    "constant": lambda: sugeno(term=Singleton(0.2), defuzzifier="weighted_sum"),
    "far": lambda: table().replace(outputs={"y": even(5, 1e6, 1e6 + 1)}),
}


def error(system, X=X, y=Y):
    return np.mean((system.evaluate(X) - np.reshape(y, (len(X), -1))) ** 2)


def members(system, task=(X, Y), count=12, **options):
    """Yield the result for each of a random population alone."""
    population = evolve_system(system, task, GA(count), generations=1, seed=1, **options).population
    for x in population:
        yield evolve_system(system, task, GA(2), evaluations=1, x0=x, seed=1, **options)


@fastci.jit
def drift(state, action, limit):
    state[1] += 0.2 * action[0]
    state[0] += 0.2 * state[1]
    state[2] += 1
    return math.inf if abs(state[0]) > limit else state[0] ** 2 - 0.01 * state[2]


def plant(episodes=11, limit=1.5):
    return Plant(drift, np.c_[X[:episodes] / 2, np.zeros(episodes)], 30, (limit,))


def cost(system, plant, failure_cost=1e6):
    run = simulate(system, plant)
    return np.mean(run.cost + failure_cost * (plant.n_steps - run.lengths))


# Scores


@pytest.mark.parametrize("sets", ["peaks", "gaps", "free", None])
@pytest.mark.parametrize("name", SYSTEMS)
def test_random_candidates_score_what_their_systems_do(name, sets):
    system = SYSTEMS[name]()
    y = Y + 1e6 * (name == "far")
    for rules, penalty in ("given", 0), (None, 0.01), ("table", 0.01):
        if (name, rules) != ("words", "table"):
            for result in members(system, (X, y), 5, sets=sets, rules=rules, rule_penalty=penalty):
                expected = error(result.system, y=y) + penalty * len(result.system._parsed)
                assert_allclose(result.fun, expected, 1e-8)


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"defuzzifier": "bisector"},
        {"defuzzifier": "mean_of_maxima"},
        {"defuzzifier": "largest_of_maxima"},
        {"defuzzifier": "smallest_magnitude_of_maxima"},
        {"conjunction": "einstein", "implication": "hamacher", "aggregation": "algebraic_sum"},
    ],
    ids=lambda options: "-".join(options.values()),
)
def test_other_norms_and_defuzzifiers(options):
    for sets in "free", "peaks", None:
        for result in members(table(resolution=30, **options), sets=sets, n_rules=6):
            assert_allclose(result.fun, error(result.system), 1e-9)


def test_many_overlapping_sets_have_the_exact_centroid():
    for result in members(table(4, 4, terms=14), sets="free"):
        assert_allclose(result.fun, error(result.system), 1e-9)


def test_several_outputs_keep_their_own_settings():
    z = Output((0, 1), {"c": Constant(3), "d": Linear([1, 2])}, True, 0.25, defuzzifier="weighted_average")
    bells = Variable((-1, 1), {"t0": Bell(-1, 1, 2), "t1": Bell(1, 1, 2)})
    rules = ["if a is t0 then y is t0 and z is c", "if a is t1 then y is t2", "if b is t1 then z is d"]
    system = System({"a": even(3), "b": bells}, {"y": even(3), "z": z}, rules)
    targets = np.c_[Y, X[:, 0]]
    for rules in "given", "table", None:
        for result in members(
            system, (X, targets), 6, sets={"a": "free", "y": "gaps"}, rules=rules, n_rules=2
        ):
            assert_allclose(result.fun, error(result.system, y=targets), 1e-9)
            assert result.system.inputs["b"] == bells
            assert [v.default for v in result.system.outputs.values()] == [0, 0.25]


@pytest.mark.slow
def test_public_models_score_what_their_systems_do_or_are_refused(corpus):
    rng, scored = np.random.default_rng(0), 0
    for path in sorted((corpus / "fuzzy").glob("*/*.f[ilc][sl]")):
        try:
            system = read(path)
        except fastci.FormatError:
            continue
        points, targets = (
            rng.uniform(*np.array([v.range for v in group.values()]).T, (40, len(group)))
            for group in (system.inputs, system.outputs)
        )
        try:
            results = [
                r for sets in (None, "peaks") for r in members(system, (points, targets), 3, sets=sets)
            ]
        except ValueError as refusal:
            assert "evolve" in str(refusal), path  # noqa: PT017
            continue
        expected = [error(each.system, points, targets) for each in results]
        assert_allclose([each.fun for each in results], expected, 1e-8, err_msg=str(path))
        scored += 1
    assert scored > 50


def test_losses_and_weights():
    weights = np.arange(len(X)) % 3
    for loss in "squared_error", "absolute_error", "max_error":
        result = evolve_system(table(), (X, Y, weights), loss=loss, generations=2, seed=0)
        gaps = abs(result.system.evaluate(X)[:, 0] - Y).repeat(weights)
        expected = {"squared_error": np.mean(gaps**2), "absolute_error": gaps.mean(), "max_error": gaps.max()}
        assert_allclose(result.fun, expected[loss], 1e-9)


def test_frames_go_by_name():
    frame = pd.DataFrame({"y": Y, "b": X[:, 1], "a": X[:, 0]})
    named, plain = (evolve_system(table(), task, generations=2, seed=0) for task in ((frame, frame), (X, Y)))
    assert named.system == plain.system


@pytest.mark.parametrize("sets", ["peaks", "gaps", "free"])
def test_the_given_system_is_the_first_candidate(sets):
    for system in table(), sugeno():
        for rules in "given", "table":
            first = evolve_system(system, (X, Y), sets=sets, rules=rules, evaluations=1, seed=0)
            assert_allclose(first.system.evaluate(X), system.evaluate(X), atol=1e-7)


def test_a_table_starts_from_the_narrowest_rule():
    system = table(2, 2).replace(rules=["if a is t1 and b is t0 then y is t4", "if a is any then y is t1"])
    rules = evolve_system(system, (X, Y), rules="table", evaluations=1).system.rules
    assert [rule[-2:] for rule in rules] == ["t1", "t1", "t4", "t1"]


def test_a_plants_score_counts_the_lost_steps():
    task, failures = plant(), set()
    for result in members(table(), task, failure_cost=7):
        assert_allclose(result.fun, cost(result.system, task, 7), 1e-7)
        failures.add(int(simulate(result.system, task).failed.sum()))
    assert len(failures) > 2


def test_a_controller_evolves_that_never_fails():
    result = evolve_system(table(), task := plant(), generations=40, seed=0)
    assert not simulate(result.system, task).failed.any()
    assert_allclose(result.fun, cost(result.system, task), 1e-7)


# Codings


def test_a_known_table_is_found():
    known, points = table(4, 4), np.random.default_rng(1).uniform(-1, 1, (200, 2))
    blank = known.replace(rules=["if a is any then y is t2"])
    task = points, known.evaluate(points)
    result = evolve_system(blank, task, sets=None, rules="table", target=1e-20, seed=0)
    assert result.system.rules == known.rules


@pytest.mark.parametrize("sets", ["peaks", "gaps"])
def test_partitions_stay_in_order_and_sum_to_one(sets):
    x = np.linspace(-1, 1, 101)
    for result in members(table(5, 2), sets=sets):
        for variable in *result.system.inputs.values(), *result.system.outputs.values():
            degrees = np.array([term(x) for term in variable.terms.values()])
            assert_allclose(degrees.sum(axis=0), 1)
            assert (np.diff(degrees.cumsum(axis=0), axis=1) < 1e-12).all()


def test_a_gap_moves_every_later_peak_and_a_peak_only_itself():
    def peaks(sets, x):
        system = evolve_system(table(4, 2), (X, Y), sets={"a": sets}, rules=None, x0=x, evaluations=1).system
        return [term._corners()[1 + (i == 0)] for i, term in enumerate(system.inputs["a"].terms.values())]

    assert_allclose(peaks("peaks", [0.1, 0.2, 0.5, 0.9]), [-0.8, -0.6, 0, 0.8], atol=1e-8)
    assert_allclose(peaks("gaps", [0.1, 0.2, 0.3, 0.1]), [-0.8, -0.4, 0.2, 0.4], atol=1e-8)


@pytest.mark.parametrize("x", [0.0, 1.0])
@pytest.mark.parametrize("sets", ["peaks", "gaps", "free"])
def test_genes_at_their_bounds_give_a_valid_system(sets, x):
    size = len(evolve_system(table(), (X, Y), sets=sets, rules=None, evaluations=1).x)
    result = evolve_system(table(), (X, Y), sets=sets, rules=None, x0=np.full(size, x), evaluations=1)
    assert_allclose(result.fun, error(result.system), 1e-6)


def test_the_binary_coding_drops_sets_that_leave_the_range():
    counts = set()
    for result in members(sugeno(5, 4), sets="binary", n_bits=7, count=20):
        assert len(result.x) == 7 * (3 * 9 + 3 * 20)
        assert_allclose(result.fun, error(result.system), 1e-9)
        sizes = [len(variable.terms) for variable in result.system.inputs.values()]
        assert len(result.system.rules) == math.prod(sizes)
        assert all(term.a < 1 for v in result.system.inputs.values() for term in v.terms.values())
        counts.add(len(result.system.rules))
    assert len(counts) > 2


def test_the_binary_coding_reads_the_books_bytes():
    system = System(
        {"x": even(3, 0, 255)},
        sugeno(term=Constant(0)).outputs,
        ["if x is any then y is f"],
        defuzzifier="weighted_average",
    )
    sets = "10010011 10011000 11101001  00000101 00000110 00000111  00000001 11111111 00000001"
    x0 = [int(bit) for bit in f"{sets}  00000000 11111111 00000000" if bit != " "]
    found = evolve_system(system, ([1], [0]), sets="binary", x0=x0, evaluations=1).system
    corners = [[term.a, term.b, term.c] for term in found.inputs["x"].terms.values()]
    assert_allclose(corners, [[152 - 147, 152, 152 + 233], [153, 158, 165]], 1e-6)
    assert list(found.outputs["y"].terms.values()) == [Constant(-1), Constant(1)]


def test_the_binary_coding_prefers_fewer_rules_among_equals():
    task = Plant(drift, [0, 0, -1], 1, (-1.0,))  # It fails whatever is done.
    options = {"sets": "binary", "failure_cost": 0, "seed": 0}
    result = evolve_system(sugeno(4, 4), task, generations=60, **options)
    assert len(result.system.rules) == 1
    assert evolve_system(sugeno(4, 4), task, target=0, **options).nit == 1


# Rules on and off


def test_the_number_of_rules_is_kept():
    result = evolve_system(table(4, 4), (X, Y), GA(20), n_rules=5, generations=20, seed=0)
    assert len(result.system.rules) == 5
    assert_array_equal(result.population[:, -16:].sum(axis=1), 5)
    assert_allclose(result.fun, error(result.system), 1e-9)


def test_a_penalty_thins_the_rules_down_to_one():
    counts = [
        len(evolve_system(table(4, 4), (X, Y), rule_penalty=penalty, generations=60, seed=0).system.rules)
        for penalty in (1e-6, 1e-2, 10)
    ]
    assert counts[0] > counts[1] > counts[2] == 1


def test_a_tradeoff_gives_a_system_for_each_point_of_the_front():
    result = evolve_system(table(), (X, Y), tradeoff=("rules", "sets", "uncovered"), generations=15, seed=0)
    assert len(result.system) == len(result.x) == len(np.unique(result.fun, axis=0)) > 3
    for system, values in zip(result.system, result.fun):
        words = [rule.split() for rule in system.rules]
        named = {(w[i], w[i + 2]) for w in words for i in (1, 5)}
        silent = np.mean(system.explain(X).rules.max(axis=1) == 0)
        assert_allclose(values, [error(system), len(words), len(named), silent], 1e-9)


# Operators


def operators(system, sets, quota=0):
    genome = Genome(system, Options(sets, "table", quota > 0, quota, 0, 4.0))
    algorithm = with_table_operators(GA(), genome.space.size, genome.table())
    return genome, algorithm.crossover, algorithm.mutation


def test_crossover_exchanges_a_box():
    genome, cross, _ = operators(table(4, 5), {})
    first, second = cross(np.zeros((2000, 20)), np.full((2000, 20), 4), genome.space, seed=0)
    assert_array_equal(first + second, 4)
    taken = first.reshape(-1, 4, 5) > 0
    rows, columns = taken.any(axis=2), taken.any(axis=1)
    assert_array_equal(taken, rows[:, :, None] & columns[:, None])
    assert max(abs(np.diff(side, prepend=0, append=0)).sum(axis=1).max() for side in (rows, columns)) == 2
    assert len(np.unique(taken, axis=0)) == 1 + 10 * 15


def test_mutation_keeps_to_neighbors_and_to_the_number_of_rules():
    genome, _, mutate = operators(table(5, 2), {"a": "peaks"}, quota=4)
    x = np.r_[0.1, 0.15, 0.2, 0.6, 0.61, np.arange(10) % 5, np.arange(10) < 4]
    mutants = mutate(np.tile(x, (3000, 1)), genome.space, seed=0)
    assert (mutants != x).any(axis=0).all()
    assert (np.diff(mutants[:, :5]) >= 0).all()
    assert set(np.unique(mutants[:, 5:15] - x[5:15])) == {-1, 0, 1}
    assert_array_equal(mutants[:, 15:].sum(axis=1), 4)


def test_mutation_keeps_genes_that_are_not_yet_whole_in_bounds():
    genome, _, mutate = operators(table(), {}, quota=4)
    x, bound = np.random.default_rng(0).random((500, 18)) * genome.space.high, mutate._bind(genome.space)
    bound.kernel(x.view(np.uint64), genome.space._genome(), np.array(bound.settings), np.uint64(0))
    assert ((x >= 0) & (x <= genome.space.high)).all()


def test_neighbors_go_by_place_and_not_by_the_order_of_names():
    shuffled = Variable((-1, 1), {name: even(5).terms[name] for name in ("t3", "t0", "t4", "t2", "t1")})
    systems = table(), table().replace(outputs={"y": shuffled})
    a, b = (evolve_system(each, (X, Y), generations=5, seed=0) for each in systems)
    assert a.system.rules == b.system.rules
    assert list(b.system.outputs["y"].terms) == list(shuffled.terms)


# The shared loop


def test_threads_and_a_callback_change_no_bit():
    task, seen = (np.tile(X, (40, 1)), np.tile(Y, 40)), []
    with fastci.set_options(threads=1):
        alone = evolve_system(table(), task, n_rules=7, generations=4, seed=3)
    with fastci.set_options(threads=3):
        shared = evolve_system(table(), task, n_rules=7, generations=4, seed=3, callback=seen.append)
    assert_array_equal(alone.population, shared.population)
    assert_allclose([error(each.system) for each in seen], alone.history.best, 1e-9)


def test_threads_change_no_bit_on_a_plant():
    found = set()
    for threads in 1, 2, 5:
        with fastci.set_options(threads=threads):
            result = evolve_system(table(), plant(75), sets="free", n_rules=6, generations=4, seed=1)
        found.add((result.population.tobytes(), result.fitness.tobytes()))
    assert len(found) == 1


def test_an_error_in_a_plant_reaches_the_caller():
    @fastci.jit
    def fragile(state, action):
        if action[0] > 0.3:
            raise ArithmeticError("too hard")
        return 0.0

    with pytest.raises(ArithmeticError, match="too hard"):
        evolve_system(table(), Plant(fragile, X, 5), seed=0)


@pytest.mark.parametrize("options", [{"n_rules": 5}, {"tradeoff": "rules"}], ids=["one", "pareto"])
def test_a_checkpoint_resumes_its_own_run_only(tmp_path, options):
    whole = evolve_system(table(), (X, Y), generations=9, seed=0, **options)
    options = options | {"checkpoint": tmp_path / "run"}
    evolve_system(table(), (X, Y), generations=4, seed=0, **options)
    assert evolve_system(table(), (X, Y), generations=9, **options).system == whole.system
    for system, y in (table(), -Y), (table(conjunction="product"), Y):
        with pytest.raises(ValueError, match="another run"):
            evolve_system(system, (X, y), generations=9, **options)


ALGORITHMS = [
    *(getattr(evolution, name)() for name in ("CMAES", "DE", "ES", "PSO", "RandomSearch", "LocalSearch")),
    *(getattr(evolution, name)() for name in ("Cellular", "Memetic", "Islands", "SPEA2", "MOEAD", "MOPSO")),
    GA(survival="plus"),
]


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ALGORITHMS, ids=lambda each: type(each).__name__)
def test_any_algorithm_serves_and_resumes(algorithm, tmp_path):
    options = {"n_rules": 6, "tradeoff": ["sets"] * algorithm._pareto, "seed": 0}
    whole = evolve_system(table(), (X, Y), algorithm, generations=30, **options)
    for generations in 11, 30:
        resumed = evolve_system(
            table(), (X, Y), algorithm, generations=generations, checkpoint=tmp_path / "run", **options
        )
    assert_array_equal(resumed.population, whole.population)
    system, fun = (whole.system[0], whole.fun[0, 0]) if algorithm._pareto else (whole.system, whole.fun)
    assert len(system.rules) == 6
    assert_allclose(fun, error(system), 1e-9)
    assert fun < error(table())


def test_results_are_kept(tmp_path):
    result = evolve_system(table(), (X, Y), generations=2, seed=0)
    fastci.save(result, tmp_path / "result")
    for copy in fastci.load(tmp_path / "result"), pickle.loads(pickle.dumps(result)):
        assert (copy.system, copy.fun) == (result.system, result.fun)


def test_new_shapes_and_settings_compile_nothing(monkeypatch):
    evolve_system(table(), (X, Y), generations=3, seed=0)
    compile_, new = Kernel.compile, []

    def watched(self, signature):
        before = len(self.overloads)
        compiled = compile_(self, signature)
        new.extend([self.__name__] * (len(self.overloads) - before))
        return compiled

    monkeypatch.setattr(Kernel, "compile", watched)
    for sets, rules in itertools.product(("free", "gaps"), ("table", None)):
        evolve_system(table(4, 2, 7), (X[:9], Y[:9]), sets=sets, rules=rules, n_rules=3, generations=3)
    assert new == []


# Refusals

HEDGED = ["if a is t0 then y is very t0"]
REFUSED = {
    "no system": (lambda: 3, {}, TypeError, "fuzzy.System"),
    "task": (table, {"task": X}, TypeError, "task must be"),
    "rows": (table, {"task": (X, Y[1:])}, ValueError, "a row for each"),
    "columns": (table, {"task": (X[:, :1], Y)}, ValueError, "2 columns"),
    "NaN": (table, {"task": (X, Y * np.nan)}, ValueError, "y must be finite"),
    "weights": (table, {"task": (X, Y, -abs(Y))}, ValueError, "sample_weight"),
    "name": (table, {"task": (X, {"z": Y})}, ValueError, "y lacks the variable 'y'"),
    "coding": (table, {"sets": "round"}, ValueError, "sets must be one of"),
    "variable": (table, {"sets": {"c": "free"}}, ValueError, "each key of sets"),
    "nothing": (table, {"sets": None, "rules": None}, ValueError, "nothing to evolve"),
    "too many": (table, {"n_rules": 10}, ValueError, "at most the 9"),
    "binary": (table, {"sets": "binary"}, ValueError, "Takagi-Sugeno"),
    "bits": (table, {"n_bits": 4}, ValueError, "n_bits is for"),
    "twice": (table, {"tradeoff": ["rules", "rules"]}, ValueError, "once"),
    "failure": (table, {"failure_cost": 1}, ValueError, "for a plant"),
    "algorithm": (table, {"algorithm": "GA"}, TypeError, "algorithm must be"),
    "no tradeoff": (table, {"algorithm": NSGA2()}, ValueError, "without a tradeoff, .* got NSGA2$"),
    "tradeoff": (table, {"algorithm": GA(), "tradeoff": "sets"}, ValueError, "with a tradeoff, .* got GA$"),
    "slope": (sugeno, {"max_slope": 1e308}, ValueError, "max_slope must be at most"),
    "Tsukamoto": (lambda: sugeno(term=Triangle(0, 1, 1)), {}, ValueError, "must be Constant, Singleton or"),
    "callback": (table, {"callback": 1}, TypeError, "callback must be"),
    "state": (table, {"task": Plant(drift, [0], 1, (1.0,))}, ValueError, "state has only 1"),
    "steps": (table, {"task": Plant(drift, [0, 0], 2**31, (1.0,))}, fastci.LimitError, "steps a candidate"),
    "inexact": (lambda: table(defuzzifier="bisector"), {}, ValueError, "resolution=100"),
    "logical": (lambda: table(implication="goedel"), {}, ValueError, "logical implication"),
    "hedge": (lambda: table().replace(rules=HEDGED), {}, ValueError, "hedge in a conclusion"),
    "large": (lambda: sugeno(400, 400), {"rules": "table"}, fastci.LimitError, "160,000 rules"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_bad_calls_are_refused(name):
    make, options, kind, message = REFUSED[name]
    with pytest.raises(kind, match=message):
        evolve_system(make(), **({"task": (X, Y), "generations": 1} | options))


def test_series_with_different_labels_are_named_by_their_mapping():
    system = table()
    system = system.replace(outputs={**system.outputs, "z": system.outputs["y"]})
    y = {"y": pd.Series(Y), "z": pd.Series(Y)[::-1]}
    with pytest.raises(ValueError, match=r"y\['y'\] and y\['z'\] have different labels.*DataFrame\(y\)"):
        evolve_system(system, (X, y), generations=1)
