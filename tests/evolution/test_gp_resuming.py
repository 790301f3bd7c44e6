import dataclasses
import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import fastci
from fastci.evolution.gp import GP, Cases, Forest, Language, evolve

X = np.linspace(1, 2, 20)
CASES = Cases(X, X**3 + 1 / X)
LANGUAGE = Language(["+", "*", "/"], ["x"], random_constants=(-1, 1))
SMALL = GP(20, max_size=30, encapsulate_every=2, brood=2)


def answers(result):
    curves = [curve.tobytes() for curve in (result.fitness, *vars(result.history).values())]
    return result.x, result.fun, result.nit, result.nfev, result.message, list(result.population), curves


def length(tree, wanted=40):
    return abs(len(str(tree)) - wanted)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"generations": 4}, {"generations": 70}),
        ({"evaluations": 7}, {"evaluations": 300}),
        ({"generations": 3, "patience": 4}, {"patience": 4}),
        ({"generations": 3}, {"generations": 3}),
    ],
)
@pytest.mark.parametrize("maximize", [False, True])
def test_a_resumed_run_is_an_unbroken_one(tmp_path, first, second, maximize):
    call, path = (CASES, LANGUAGE, SMALL), tmp_path / "run"
    begun = evolve(*call, maximize=maximize, checkpoint=path, seed=1, **first)
    assert answers(fastci.load(path).result) == answers(begun)
    resumed = evolve(*call, maximize=maximize, checkpoint=path, **second)
    assert answers(resumed) == answers(evolve(*call, maximize=maximize, seed=1, **second))


def test_an_interruption_costs_one_generation_even_with_compiled_functions(tmp_path):
    language, calls = Language(["+", ("half", fastci.jit(lambda a: a / 2))], ["x"]), itertools.count()

    def fitness(tree):
        if next(calls) == 20 + 3 * 38 + 5:
            raise KeyboardInterrupt
        return length(tree)

    options = {"generations": 6, "seed": 0}
    with pytest.raises(KeyboardInterrupt):
        evolve(fitness, language, SMALL, checkpoint=tmp_path / "run", **options)
    resumed = evolve(fitness, language, SMALL, checkpoint=tmp_path / "run", **options)
    assert next(calls) == resumed.nfev + 6
    assert answers(resumed) == answers(evolve(length, language, SMALL, **options))
    assert resumed.x.language.functions[:2] == language.functions


@pytest.mark.parametrize(
    ("change", "name"),
    [
        ({"fitness": Cases(X, X)}, "fitness"),
        ({"language": Language(["+"], ["x"])}, "language"),
        ({"algorithm": dataclasses.replace(SMALL, elite=2)}, "elite"),
        ({"maximize": True}, "maximize"),
        ({"x0": "x"}, "x0"),
        ({"seed": 1}, "seed"),
        ({"generations": 1}, "generations"),
    ],
)
def test_the_file_of_another_run_is_refused(tmp_path, change, name):
    call = {"fitness": CASES, "language": LANGUAGE, "algorithm": SMALL, "generations": 2, "seed": 0}
    evolve(**call, checkpoint=tmp_path / "run")
    with pytest.raises(ValueError, match=f"another run: .*{name}"):
        evolve(**call | change, checkpoint=tmp_path / "run")


@pytest.mark.parametrize(
    "damage",
    [
        {"population": Forest(["x"] * 19)},
        {"population": Forest(["y"] * 20)},
        {"population": Forest(["(+ x " * 20 + "x" + ")" * 20] * 20)},
        {"population": np.zeros((20, 3))},
        {"fitness": np.zeros(19)},
        {"nit": 1},
    ],
)
def test_a_damaged_file_is_refused(tmp_path, damage):
    evolve(CASES, LANGUAGE, SMALL, generations=2, checkpoint=(path := tmp_path / "run"))
    kept = fastci.load(path)
    vars(kept.result).update(damage)
    fastci.save(kept, path)
    with pytest.raises(fastci.FormatError, match="history" if "nit" in damage else "cannot be resumed"):
        evolve(CASES, LANGUAGE, SMALL, checkpoint=path)


@pytest.mark.parametrize("processes", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_an_executor_changes_nothing(processes):
    call, options = (length, LANGUAGE, SMALL), {"generations": 4, "args": (25,), "seed": 0}
    with ThreadPoolExecutor(2) as threads:
        executor = 2 if processes else threads
        assert answers(evolve(*call, executor=executor, **options)) == answers(evolve(*call, **options))
        with pytest.raises(ZeroDivisionError):
            evolve(lambda tree: tree.size / 0, LANGUAGE, executor=executor)
        with pytest.raises(ValueError, match="no Cases"):
            evolve(CASES, LANGUAGE, executor=executor)
