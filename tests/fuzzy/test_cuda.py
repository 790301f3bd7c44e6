import itertools
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastci
from benchmarks.fuzzy.inference import Controller
from fastci._core.cuda import driver
from fastci.fuzzy import (
    Constant,
    Formula,
    Gaussian,
    Linear,
    Output,
    RuleBlock,
    Singleton,
    System,
    Triangle,
    Variable,
    Weber,
    _cuda,
)
from tests.fuzzy.reference import IMPLICATIONS, SHAPES, T_CONORMS, T_NORMS, TERMS, dials, partition
from tests.fuzzy.test_conclusions import FUNCTIONS, MONOTONE, call_of, calling, computing
from tests.fuzzy.test_defuzzifiers import some_heights
from tests.fuzzy.test_rule_chains import holding
from tests.gpu import Foreign, leave_free

LEVELS = Variable((0, 10), partition([0, 4, 10]))
PAIR = System(
    {"a": LEVELS, "b": LEVELS},
    {
        "y": Variable((0, 9), {"0": Linear([1, 0.5], 2), "1": Constant(-3)}),
        "z": Variable((0, 9), {"0": Constant(1), "1": Constant(5)}, default=7),
    },
    ["if a is t0 then y is 0 and z is 1", "if b is t1 then y is 1", "if b is t2 then y is 0 and z is 0"],
    defuzzifier="weighted_average",
)
X = np.random.default_rng(0).integers(-1, 12, (11, 2)).astype(float)


def check(gpu, system, rows, dtype=np.float32, doubles=0):
    """Compare with the CPU, and see that a float32 kernel has no float64 arithmetic."""
    rows = np.asarray(rows, dtype)
    found, tolerance = system.evaluate(rows, "cuda", dtype=dtype), 200 * np.finfo(dtype).eps
    assert found.dtype == dtype
    assert_allclose(found, system.evaluate(rows), rtol=tolerance, atol=tolerance)
    if dtype == np.float32 and getattr(gpu, "launched", None) and gpu.launched[-1][2]:
        assert len(gpu.doubles("infer_rows")) <= doubles


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("sugeno", [False, True])
def test_tables_of_625_rules(gpu, sugeno, dtype):
    controller = Controller(4, 5, sugeno=sugeno)
    rows = np.r_[1.2 * controller.rows(9), [[-1, 0.5, 0, 1], [0, np.nan, 0, 0], [np.inf, 0, 0.1, -np.inf]]]
    check(gpu, controller.system(), rows, dtype)


@pytest.mark.parametrize("sugeno", [False, True])
def test_tables_are_looked_up_in_shared_memory(simulator, sugeno):
    controller = Controller(4, 5, sugeno=sugeno)
    system = controller.system()
    system.evaluate(controller.rows(1), "cuda", dtype=np.float32)
    assert system._new_program(on_gpu=True).registers < 70
    assert not re.findall(r"\b(?:ld|st)\.(?:local\.)?f32|\.local|\bcall\b", simulator.ptx("infer_rows"))


def test_a_table_with_holes_repeats_and_other_rules(gpu):
    rng, cells = np.random.default_rng(0), [*itertools.product(range(4), repeat=2)][2:]
    rules = [
        f"if a is t{a} and b is t{b} then y is {rng.integers(2)} with {rng.random()}"
        for a, b in cells + cells[:2]
    ]
    levels = Variable((0, 10), partition([0, 2, 7, 10]))
    check(gpu, PAIR.replace(inputs={"a": levels, "b": levels}, rules=[*PAIR.rules, *rules]), X)


@pytest.mark.parametrize("dtype", [np.float32, pytest.param(np.float64, marks=pytest.mark.slow)])
def test_every_term_and_hedge(gpu, dtype):
    assert {type(term).__name__ for term in TERMS} == set(SHAPES)
    hedges = ["not", "very", "somewhat", "power(1.7)", "extremely", "seldom"]
    premises = [*(f"x is {i}" for i in range(len(TERMS))), *(f"x is {hedge} 0" for hedge in hedges)]
    system = System(
        {"x": Variable((0, 10), {str(i): term for i, term in enumerate(TERMS)}, clip=False)},
        {f"y{i}": Variable((0, 1), {"one": Constant(1)}, default=0) for i in range(len(premises))},
        [f"if {premise} then y{i} is one with 0.75" for i, premise in enumerate(premises)],
        defuzzifier="weighted_sum",
    )
    rows = np.c_[[-np.inf, -300, 0, 1.3, 2, 3, 4, 5, 6.1, 8.7, 300, np.inf, np.nan]]
    check(gpu, system, rows, dtype, doubles=3)  # CUDA's sine has those for huge angles, which never come.


@pytest.mark.parametrize(("t_norm", "t_conorm"), list(zip(T_NORMS, T_CONORMS)))
def test_every_norm(gpu, t_norm, t_conorm):
    rules = [
        "if a is t0 and b is t1 then y is 0",
        "if a is t1 or b is t1 then y is 0",
        "if b is t2 then y is 1",
    ]
    norms = {"conjunction": t_norm, "disjunction": t_conorm, "aggregation": t_conorm}
    system = PAIR.replace(rules=rules, defuzzifier="weighted_sum", merge_equal=True, **norms)
    check(gpu, system, np.r_[X + 0.1, [[0, 4], [0, 3], [4, 0]]])


@pytest.mark.parametrize(
    ("defuzzifier", "implication", "aggregation"),
    [
        ("centroid", "einstein", "algebraic_sum"),
        ("bisector", "product", "sum"),
        ("mean_of_maxima", "min", "max"),
        ("largest_of_maxima", "min", "max"),
        ("smallest_magnitude_of_maxima", "min", "max"),
    ],
)
def test_sampled_outputs(gpu, defuzzifier, implication, aggregation):
    options = {"defuzzifier": defuzzifier, "implication": implication, "aggregation": aggregation}
    system = dials([TERMS[0], TERMS[9], TERMS[7]], (-3, 10), resolution=23, sampling="trapezoid", **options)
    check(gpu, system, np.r_[np.random.default_rng(0).random((6, 3)), [[0, 0, 0], [0.5, 0, 0.5]]])


@pytest.mark.parametrize("norms", [("min", "max"), ("min", "sum"), ("product", "sum"), ("product", "max")])
def test_exact_centroids(gpu, norms):
    system = dials([TERMS[0], TERMS[1], TERMS[5]], (0, 10), implication=norms[0], aggregation=norms[1])
    check(gpu, system, np.r_[np.random.default_rng(0).random((6, 3)), [[0, 0, 0], [1, 1, 1], [1e-9, 0, 0]]])


def test_chained_blocks_and_every_activation(gpu):
    rules = ["if a is t0 and b is t1 then y is 0", "if a is t1 then y is 1", "if b is t2 then y is 0"]
    activations = [("first", 1, 0.2), ("last", 2, 0), ("highest", 2), ("lowest", 1), ("proportional",)]
    blocks = [RuleBlock(rules, activation=each) for each in [*activations, ("threshold", ">", 0.3)]]
    chained = RuleBlock(
        ["if y is 0 and y is not 1 then z is 0", "if a is any then z is 1"], conjunction="product"
    )
    check(gpu, PAIR.replace(rules=[chained, *blocks]), X + 0.1)


def test_tsukamoto(gpu):
    check(gpu, dials(MONOTONE, (0, 10), defuzzifier="weighted_average"), 0.9 * some_heights(9, len(MONOTONE)))


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_every_function_of_formulas(gpu, dtype):
    operators = ["a + b", "a - b", "a * b", "a / b", "a % b", "-a", "!a", "a and b", "a or b", "y0 * 3"]
    system = computing(*map(call_of, FUNCTIONS), *operators)
    rows = np.array([[0.5, 2], [-2.5, 0.75], [1.5, -1], [0, 0], [7, 7], [np.nan, 1]], dtype)
    with np.errstate(all="ignore"):
        check(gpu, system, rows, dtype, doubles=12)  # CUDA's sine, cosine and tangent, for huge angles.


def test_outputs_with_their_own_settings(gpu):
    outputs = {
        "y": Output((0, 4), PAIR.outputs["y"].terms, clip=True, default=9),
        "z": Output((0, 9), {"0": Singleton(1), "1": Singleton(5)}, defuzzifier="centroid"),
    }
    near = Variable((0, 10), {**LEVELS.terms, "t0": Formula("1 - abs(x - b) / 4")})
    check(gpu, PAIR.replace(inputs={"a": near, "b": LEVELS}, outputs=outputs), X)


def test_constraints_two_implications_and_weber(gpu):
    rules = ["if a is t0 and b is t1 then {} is t0", "if a is t1 or b is t2 then {} is t1"]
    blocks = [RuleBlock([rules[i % 2].format("y")], implication=name) for i, name in enumerate(IMPLICATIONS)]
    blocks += [
        RuleBlock([rule.format("z")], implication=name) for rule, name in zip(rules, ["min", Weber(2)])
    ]
    norms = dict.fromkeys(["conjunction", "disjunction", "aggregation"], Weber(2))
    system = System(PAIR.inputs, dict.fromkeys("yz", LEVELS), blocks, resolution=9, **norms)
    check(gpu, system, X + 0.1)


def test_gaussians_end_where_their_type_does(gpu):
    x = Variable((0, 100), {"near": Gaussian(0, 1), "far": Gaussian(-5, 1)})
    y = Variable((0, 1), {"0": Constant(0), "1": Constant(1)}, default=-1)
    rules = ["if x is near then y is 1", "if x is far then y is 0"]
    system = System({"x": x}, {"y": y}, rules, defuzzifier="weighted_average")
    assert_array_equal(system.evaluate([[12], [20]], "cuda", dtype=np.float32), [[1], [-1]])


@pytest.mark.parametrize(("room", "spills"), [(8 * 64 * 13, False), (2000, True), (64, True)])
def test_what_does_not_fit_shared_memory_lies_outside(gpu, monkeypatch, room, spills):
    expected = PAIR.evaluate(X, "cuda")
    monkeypatch.setattr(driver, "SHARED_BYTES", room)
    monkeypatch.setattr(_cuda, "THREADS", 2)
    monkeypatch.setattr(_cuda, "_BLOCKS", 2)
    monkeypatch.setattr(_cuda, "_SPILLING_BLOCKS", 2)
    system = PAIR.replace()
    assert_array_equal(system.evaluate(X, "cuda"), expected)
    assert [program._spills for program in system._device_programs.values()] == [spills]


def test_host_inputs_of_any_kind(gpu):
    holes = np.arange(X.size).reshape(X.shape) == 5
    frame = pd.DataFrame({"note": "text", "b": X[:, 1].astype(int), "a": X[:, 0]})
    for rows in (X.tolist(), np.asfortranarray(X, ">f4"), frame, np.ma.array(X, mask=holes)):
        assert_allclose(PAIR.evaluate(rows, "cuda"), PAIR.evaluate(rows), atol=1e-14, strict=True)


def test_a_table_on_the_gpu_gives_one_there(gpu):
    expected = PAIR.evaluate(X, "cuda")
    for rows in (Foreign(X), Foreign(X.T, np.transpose), Foreign(X.astype(np.int8))):
        assert_array_equal(PAIR.evaluate(rows, "cuda").copy_to_host(), expected, strict=True)


@pytest.mark.parametrize("shapes", [((), ()), ((5,), (5,)), ((2, 1, 3), (2, 1)), ((2, 3), ())])
@pytest.mark.parametrize("on_card", ["", "a", "ab"])
def test_rasters_broadcast_wherever_they_lie(gpu, shapes, on_card):
    rng = np.random.default_rng(0)
    rasters = {name: rng.uniform(0, 10, shape) for name, shape in zip("ab", shapes)}
    moved = {name: Foreign(rasters[name], lambda a, n=name: a.reshape(rasters[n].shape)) for name in on_card}
    found = PAIR.evaluate(rasters | moved, "cuda")
    assert list(found) == ["y", "z"]
    for name, expected in PAIR.evaluate(rasters).items():
        assert_allclose(
            found[name].copy_to_host() if on_card else found[name], expected, atol=1e-14, strict=True
        )


def test_a_small_card_takes_the_rows_in_chunks(simulator):
    rasters, expected = {"a": X[:, :1], "b": X[:, 1]}, PAIR.evaluate({"a": X[:, :1], "b": X[:, 1]}, "cuda")
    on_card = {name: Foreign(raster) for name, raster in rasters.items()}
    for given, size in ((rasters, 4000), (on_card, 5000)):
        leave_free(simulator, size)
        simulator.launched.clear()
        found = PAIR.evaluate(given, "cuda")["y"]
        assert sum(name == "infer_rows" for name, _, _ in simulator.launched) > 1
        assert_array_equal(found if given is rasters else found.copy_to_host(), expected["y"])
    leave_free(simulator, 100)
    with pytest.raises(fastci.LimitError, match="device='cpu'"):
        PAIR.evaluate(X, "cuda")


def test_a_system_that_has_run_there_pickles(gpu):
    expected = PAIR.evaluate(X, "cuda")
    assert_array_equal(pickle.loads(pickle.dumps(PAIR)).evaluate(X, "cuda"), expected)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: PAIR.evaluate(X, "gpu"), ValueError, "device must be one of"),
        (lambda: PAIR.evaluate(X, dtype=np.float32), ValueError, "needs device='cuda'"),
        (lambda: PAIR.evaluate(X, "cuda", dtype=int), ValueError, "dtype must be np.float32 or"),
        (lambda: PAIR.evaluate(X, "cuda", dtype="single precision"), ValueError, "dtype must be"),
        (lambda: PAIR.evaluate(Foreign(X)), TypeError, "X is on the GPU"),
        (lambda: PAIR.evaluate(Foreign(X.T), "cuda"), ValueError, "2 columns, got 11"),
        (lambda: PAIR.evaluate(Foreign(X[:0]), "cuda"), ValueError, "empty"),
        (lambda: PAIR.evaluate({"a": Foreign(X)}, "cuda"), ValueError, "lacks the input 'b'"),
        (lambda: PAIR.evaluate({"a": Foreign(X), "b": X.T}, "cuda"), ValueError, "must broadcast"),
        (lambda: PAIR.evaluate({"a": Foreign(X), "b": "1"}, "cuda"), TypeError, "real numbers"),
        (lambda: PAIR.evaluate(np.broadcast_to(1.0, (10**13, 2)), "cuda"), fastci.LimitError, "fewer rows"),
        (lambda: PAIR.evaluate([[Gaussian(0, 1), 1]], "cuda"), ValueError, "fuzzy inputs.*device='cpu'"),
        (lambda: holding(hold=True).evaluate([[1]], "cuda"), ValueError, "'y' holds its last.*device='cpu'"),
        (lambda: calling().evaluate([[1, 1, 1]], "cuda"), ValueError, "'y' has a Function.*device='cpu'"),
        (
            lambda: dials([Triangle(0, 1, 2)], (0, 1), implication="goedel").evaluate([[1]], "cuda"),
            ValueError,
            "centroid of 'y'.*resolution",
        ),
        (
            lambda: dials([Gaussian(0, 1)], (0, 1)).evaluate([[1]], "cuda"),
            ValueError,
            "centroid of 'y'.*resolution",
        ),
        (
            lambda: dials([Triangle(0, 1, 2)], (0, 1), defuzzifier="bisector").evaluate([[1]], "cuda"),
            ValueError,
            "exact bisector.*device='cpu'",
        ),
        (
            lambda: dials([Triangle(0, 1e50, 2e50)], (0, 2e50)).evaluate([[1]], "cuda", dtype=np.float32),
            ValueError,
            "too large for float32; pass dtype=np.float64",
        ),
    ],
)
def test_what_cannot_run_is_named(gpu, call, error, message):
    with pytest.raises(error, match=message):
        call()
