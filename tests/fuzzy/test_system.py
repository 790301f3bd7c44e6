import copy
import dataclasses
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes
from numpy.testing import assert_allclose, assert_array_equal

import fastci
from benchmarks.fuzzy.inference import TASKS, Controller
from benchmarks.peers.fuzzy.inference import ROWS
from fastci.fuzzy import Constant, Gaussian, Linear, System, Triangle, Variable
from fastci.fuzzy._kernels import machine
from tests.fuzzy.reference import degree, partition
from tests.processes import run_python

SERVICE = Variable((0, 10), {"poor": Gaussian(0, 1.5), "good": Triangle(2, 6, 10)})
FOOD = Variable((0, 10), {"fresh": Triangle(0, 10, 20)})
TIP = Variable((0, 30), {"low": Triangle(0, 5, 10), "high": Triangle(5, 20, 30)})
RULES = [
    "if service is poor or food is not fresh then tip is low",
    "if service is good then tip is high and praise is high with 0.8",
]
TIPPER = System({"service": SERVICE, "food": FOOD}, {"tip": TIP, "praise": TIP}, RULES)
X = np.random.default_rng(0).integers(0, 11, (77, 2)).astype(float)


def test_the_local_models_of_section_20_4():
    x = Variable((0, 8), partition([1, 3, 5, 7]))
    y = Variable((0, 3), {"0": Linear([1]), "1": Constant(1), "2": Linear([1], -2), "3": Linear([0], 3)})
    rules = [f"if x is t{i} then y is {i}" for i in range(4)]
    system = System({"x": x}, {"y": y}, rules, defuzzifier="weighted_average")
    assert_allclose([system(x) for x in (0.5, 1.5, 2, 3, 4, 5, 7)], [0.5, 1.375, 1.5, 1, 1.5, 3, 3])


@pytest.mark.parametrize("inputs", [1, 2, 3, 5, 7])
def test_takagi_sugeno_matches_the_definition(inputs):
    controller = Controller(inputs, 2, gaussian=True, sugeno=True)
    rows = controller.rows(45)
    degrees = np.array([degree(Gaussian(*p), rows) for p in controller.shapes(2)])
    weights = np.array([degrees[cell, :, range(inputs)].prod(axis=0) for cell, _ in controller.table()]).T
    values = np.c_[rows, np.ones(len(rows))] @ np.transpose(controller.functions())
    system, total = controller.system(), (weights * values).sum(axis=1)
    assert_allclose(system.evaluate(rows)[:, 0], total / weights.sum(axis=1), atol=1e-13)
    assert_allclose(system.replace(defuzzifier="weighted_sum").evaluate(rows)[:, 0], total, atol=1e-13)
    assert_allclose(system.explain(rows).terms["y"], weights, atol=1e-15)


def test_equal_functions_are_summed_unless_they_are_to_be_merged():
    x = Variable((0, 1), {"on": Triangle(0, 1, 1), "off": Triangle(0, 0, 1)})
    y = Variable((0, 1), {"one": Constant(1), "same": Linear([0], 1), "zero": Constant(0)})
    rules = ["if x is on then y is one", "if x is on then y is same", "if x is off then y is zero"]
    system = System({"x": x}, {"y": y}, rules, aggregation="max", defuzzifier="weighted_average")
    assert (system(0.5), system.replace(merge_equal=True)(0.5)) == pytest.approx((2 / 3, 1 / 2))


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.name)
def test_peers_give_the_same_answers(row):
    ours = TASKS[row.name].prepare(0.002)()
    for peer in row.peers:
        pytest.importorskip(
            {"pyfuzzylite": "fuzzylite", "scikit-fuzzy": "skfuzzy"}.get(peer.package, peer.package)
        )
        peer.check(ours, peer.prepare(rows=len(ours))())


@pytest.mark.parametrize("name", [name for name, task in TASKS.items() if not task.one_by_one])
def test_the_bits_depend_neither_on_threads_nor_on_cuts(name):
    system, rows = TASKS[name].controller.system(), TASKS[name].controller.rows(TASKS[name].rows + 3)
    with fastci.set_options(threads=1):
        expected = system.evaluate(rows)
    for threads in (2, 5):
        with fastci.set_options(threads=threads):
            assert_array_equal(system.evaluate(rows), expected)
    for start, stop in (0, 1), (5, 12), (13, 46):
        assert_array_equal(system.evaluate(rows[start:stop]), expected[start:stop])
    assert [system(*row) for row in rows[:50]] == expected[:50, 0].tolist()


def unaligned(array):
    copy = np.ndarray(array.shape, array.dtype, bytearray(array.nbytes + 1), 1)
    copy[...] = array
    return copy


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        np.ma.array,
        unaligned,
        lambda X: X.astype(np.uint8),
        lambda X: X.astype(np.float32),
        lambda X: X.astype(">f8"),
        lambda X: X.astype(object),
        lambda X: np.repeat(X, 2, axis=1)[::-1].copy()[::-1, ::2],
        lambda X: np.broadcast_to(X, X.shape),
        lambda X: pd.DataFrame({"note": "text", "food": X[:, 1].astype(int), "service": X[:, 0]}),
    ],
)
def test_any_layout_gives_the_same_answers(convert):
    assert_array_equal(TIPPER.evaluate(convert(X)), TIPPER.evaluate(X))


def test_missing_cells_give_nan_in_their_row_alone():
    expected, holes = TIPPER.evaluate(X), np.zeros(X.shape, bool)
    holes[3, 0] = holes[40, 1] = True
    expected[[3, 40]] = np.nan
    frame = pd.DataFrame(X, columns=["service", "food"]).astype("Int64").mask(holes)
    for given_rows in (np.where(holes, np.nan, X), np.ma.array(X, mask=holes), frame):
        assert_array_equal(TIPPER.evaluate(given_rows), expected)
    assert np.isnan(TIPPER(np.nan, 3)).all()
    assert np.isnan(TIPPER.explain([[5, np.nan]]).rules).all()


@given(mutually_broadcastable_shapes(num_shapes=2, max_dims=4, max_side=4), st.booleans())
def test_rasters_broadcast(shapes, fortran):
    rng = np.random.default_rng(0)
    service, food = (np.array(rng.uniform(0, 10, s), order="CF"[fortran]) for s in shapes.input_shapes)
    found = TIPPER.evaluate({"food": food, "service": service, "other": None})
    expected = TIPPER.evaluate(np.stack(np.broadcast_arrays(service, food), axis=-1).reshape(-1, 2))
    assert list(found) == ["tip", "praise"]
    for raster, column in zip(found.values(), expected.T):
        assert_array_equal(raster, column.reshape(shapes.result_shape), strict=True)
    assert TIPPER.explain({"food": food, "service": service}).rules.shape == (*shapes.result_shape, 2)


def test_series_in_a_mapping_must_have_the_same_labels():
    service, food = pd.Series([1.0, 9.0], ["ann", "bob"]), pd.Series([2.0, 8.0], ["ann", "bob"])
    expected = TIPPER.evaluate([[1, 2], [9, 8]])[:, 0]
    for same in food, food.to_numpy(), pd.DataFrame([food]):
        found = TIPPER.evaluate({"service": service, "food": same, "other": food[::-1]})
        assert_array_equal(found["tip"].ravel(), expected)
    vague = pd.Series([Triangle(1, 2, 3), 8.0], ["bob", "ann"])
    for other in food[::-1], food.reset_index(drop=True), food[:1], food.to_frame(), vague:
        for call in TIPPER.evaluate, TIPPER.explain:
            with pytest.raises(ValueError, match=r"X\['service'\] and X\['food'\] have different labels"):
                call({"service": service, "food": other})


def test_large_rasters_are_cut_into_blocks_and_not_copied():
    service, food = (
        np.linspace(0, 10, 907, dtype=np.float32)[:, None, None],
        np.linspace(0, 10, 1313).reshape(13, 101),
    )
    expected = TIPPER.evaluate(np.stack(np.broadcast_arrays(service, food), axis=-1).reshape(-1, 2))
    tracemalloc.start()
    with fastci.set_options(threads=2):
        found = TIPPER.evaluate({"service": service, "food": food})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_array_equal(found["tip"].ravel(), expected[:, 0])
    assert peak < 1.3 * expected.nbytes


def test_inputs_are_clipped_unless_told_otherwise():
    assert_array_equal(TIPPER.evaluate([[-4, 15], [4, np.inf]]), TIPPER.evaluate([[0, 10], [4, 10]]))
    free = TIPPER.replace(inputs={"service": SERVICE, "food": dataclasses.replace(FOOD, clip=False)})
    assert_allclose(free.explain([[10, 15], [10, np.inf]]).rules[:, 0], [0.5, 1])


def test_single_calls():
    answer = TIPPER(3, np.float32(8))
    assert answer == tuple(TIPPER.evaluate([[3, 8]])[0])
    assert {type(value) for value in answer} == {float}
    assert TIPPER.replace(outputs={"tip": TIP}, rules=RULES[:1])(3.0, 8.0) == pytest.approx(5)


@pytest.mark.parametrize("count", [1, 100])
def test_single_calls_take_any_number_of_inputs(count):
    x = Variable((-2, 2), {"high": Triangle(-2, 2, 2)})
    rules = [f"if x{j} is high then y is one" for j in range(count)]
    outputs = {"y": Variable((0, 1), {"one": Constant(1)})}
    system = System({f"x{j}": x for j in range(count)}, outputs, rules, defuzzifier="weighted_sum")
    row = np.linspace(-1, 2, count).tolist()  # The C API also returns -1 for a fault.
    assert system(*row) == pytest.approx((np.add(row, 2) / 4).sum())
    for last in "8", 10**400:
        with pytest.raises(TypeError, match=f"x{count - 1} must hold real numbers"):
            system(*row[:-1], last)


@pytest.mark.parametrize("rows", [1, 8, 9, 16, 17, 32, 33])
def test_a_batch_of_one_pass_equals_part_of_a_larger_one(rows):
    many = np.random.default_rng(0).uniform(0, 10, (100, 2))
    expected = TIPPER.evaluate(many)[:rows]
    assert_array_equal(TIPPER.evaluate(many[:rows]), expected)
    assert_array_equal(TIPPER.evaluate(dict(zip(TIPPER.inputs, many[:rows].T)))["tip"], expected[:, 0])


@pytest.mark.parametrize(("resolution", "holds"), [(100, True), (300_000, False)])
def test_only_short_single_calls_keep_the_gil(resolution, holds):
    system = TIPPER.replace(resolution=resolution)
    with mock.patch.object(machine, "row_runner", wraps=machine.row_runner) as holding_runner:
        assert_array_equal(system(3, 8), system.evaluate([[3, 8]])[0])
    assert holding_runner.called == holds
    with pytest.raises(TypeError, match="one number for each"):
        system(3)


def test_single_calls_on_a_system_too_large_for_the_stack():
    rules = [f"if food is fresh then tip is low with {weight}" for weight in np.linspace(0.1, 1, 5000)]
    system = TIPPER.replace(outputs={"tip": TIP}, rules=rules)
    assert system(3, 8) == pytest.approx(5)
    for values in [(3,), (3, "8")]:
        with pytest.raises(TypeError, match="food"):
            system(*values)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: TIPPER(1), TypeError, "one number for each of service, food, got 1"),
        (lambda: TIPPER(1, 2, 3), TypeError, "got 3"),
        (lambda: TIPPER(1, "2"), TypeError, "food must hold real numbers"),
        (lambda: TIPPER(1, 2j), TypeError, "food must hold real numbers"),
        (lambda: TIPPER(X[:, 0], 2), TypeError, "service must be one number"),
        (lambda: TIPPER.evaluate([1, 2]), ValueError, "2-dimensional"),
        (lambda: TIPPER.evaluate([[1, 2, 3]]), ValueError, "2 columns, got 3"),
        (lambda: TIPPER.evaluate(np.empty((0, 2))), ValueError, "empty"),
        (lambda: TIPPER.evaluate({"service": [], "food": 1}), ValueError, "empty"),
        (lambda: TIPPER.evaluate([["a", "b"]]), TypeError, "real numbers"),
        (lambda: TIPPER.evaluate(pd.DataFrame(X)), ValueError, r"lacks the input 'service'; it has \[0, 1\]"),
        (
            lambda: TIPPER.evaluate(pd.DataFrame([[1, 2, 3]], columns=["service", "food", "food"])),
            ValueError,
            "several",
        ),
        (lambda: TIPPER.explain({"service": [1, 2], "food": [1, 2, 3]}), ValueError, r"\(3,\) for 'food'"),
        (lambda: TIPPER.evaluate(np.broadcast_to(1.0, (10**13, 2))), fastci.LimitError, "fewer rows"),
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


def outputs_of(term):
    return {"outputs": dict.fromkeys(["tip", "praise"], Variable((0, 1), {"low": term, "high": term}))}


SUGENO = {"defuzzifier": "weighted_average"}


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"conjunction": "max"}, ValueError, "conjunction must be one of 'min'"),
        ({"disjunction": "sum"}, ValueError, "disjunction must be one of 'max'"),
        ({"defuzzifier": "cog"}, ValueError, "defuzzifier must be one of 'centroid'"),
        ({"resolution": 1}, ValueError, "resolution must be at least 2"),
        ({"resolution": 10.5}, TypeError, "resolution must be an integer"),
        ({"resolution": 10**12}, fastci.LimitError, "lower the resolution"),
        ({"rules": RULES[0]}, TypeError, "list of strings"),
        ({"rules": [None]}, TypeError, r"rules\[0\] must be a string"),
        ({"rules": []}, ValueError, "rules is empty"),
        ({"inputs": {}}, ValueError, "inputs is empty"),
        ({"inputs": [SERVICE]}, TypeError, "inputs must be a mapping"),
        ({"outputs": {"food": TIP}}, ValueError, "'food' names both"),
        ({"inputs": {"x": Variable((0, 1), {"c": Constant(1)})}}, ValueError, "must be fuzzy sets"),
        (SUGENO, ValueError, "needs Constant or Linear"),
        (outputs_of(Constant(1)), ValueError, "weighted_average"),
        (outputs_of(Triangle(1, 1, 1)), ValueError, "has no width"),
        (outputs_of(Linear([1])) | SUGENO, ValueError, "1 coefficients for 2 inputs"),
        (
            outputs_of(Constant(1)) | SUGENO | {"rules": ["if food is fresh then tip is not low"]},
            ValueError,
            "no hedge",
        ),
        ({"colour": 1}, TypeError, "colour"),
    ],
)
def test_bad_arguments_are_named(changes, error, message):
    with pytest.raises(error, match=message):
        TIPPER.replace(**changes)


def test_the_limit_on_samples_counts_all_outputs(monkeypatch):
    def build(kind, count, **options):
        names = [f"y{i}" for i in range(count)]
        rules = [f"if food is fresh then {name} is {term}" for name in names for term in TIP.terms]
        return kind({"food": FOOD}, dict.fromkeys(names, TIP), rules, **options)

    assert len(build(System, 2, resolution=5_000_000).outputs) == 2
    with pytest.raises(fastci.LimitError, match=r"'y2' needs 10,000,000 .* makes 30,000,000"):
        build(System, 100, resolution=5_000_000)
    monkeypatch.setattr("fastci.fuzzy._cells.MAX_SAMPLES", 200)
    for kind, options in [
        (System, {"defuzzifier": "bisector"}),
        (fastci.fuzzy.Type2System, {"reduction": "centroid", "resolution": 2}),
    ]:
        assert 0 < build(kind, 1, **options)(5) < 30
        with pytest.raises(fastci.LimitError, match="with other outputs'"):
            build(kind, 100, **options)(5)


def test_a_system_cannot_be_changed():
    with pytest.raises(dataclasses.FrozenInstanceError):
        TIPPER.resolution = 5
    with pytest.raises(TypeError):
        TIPPER.inputs["other"] = FOOD
    assert TIPPER.replace(resolution=5).resolution == 5
    assert repr(TIPPER) == "<System service, food -> tip, praise: 2 rules, centroid>"


def test_systems_are_equal_if_their_columns_are_in_one_order():
    assert len({TIPPER, TIPPER.replace()}) == 1
    assert TIPPER.replace(inputs={"food": FOOD, "service": SERVICE}) != TIPPER
    assert TIPPER.inputs == {"food": FOOD, "service": SERVICE}


def test_a_used_system_pickles_into_another_process():
    answer = TIPPER(3, 8)
    assert copy.deepcopy(TIPPER) == TIPPER
    code = f"""
        import pickle, sys
        system = pickle.loads({pickle.dumps(TIPPER)!r})
        print(system(3, 8), {{"pandas", "sklearn", "networkx"}} & set(sys.modules))
    """
    assert run_python(code) == f"{answer} set()"


def test_threads_may_share_a_new_system():
    system = TIPPER.replace()
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda row: (system(*row), system.evaluate([row])[0]), X))
    assert_array_equal(answers, np.repeat(TIPPER.evaluate(X)[:, None], 2, axis=1))
