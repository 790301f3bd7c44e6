import functools
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import fastci
from fastci import random
from fastci.evolution import GA
from tests.hard import fixed, made, use

VALUES = {"table": np.eye(2), "texts": ["a", ("b", 1.5)], "algorithm": GA(6)}


def score(rate, name, seed, **data):
    return {"twice": 2 * rate, "letters": len(name)}


def swept(*args, **options):
    return fastci.sweep(*args, **options).drop(columns="seconds")


def on_threads(grid, part):
    with ThreadPoolExecutor(2) as pool:
        return swept(score, grid, seed=0, executor=pool, part=part)


def saved():
    fastci.save(VALUES, "saved.npz")
    return "saved.npz"


def stored(part):
    fastci.sweep(score, GRID, seed=0, part=(part, 2), store=f"{part}.db")
    return f"{part}.db"


@functools.wraps(fastci.set_options)
def for_a_block(**options):
    with (block := fastci.set_options(**options)):
        return block


def double(x):
    return 2 * x


GRID = {"rate": [0.1, 0.5], "name": ["a", "bc"]}
KEY = 12345
# The executor is never spoiled, as a number there starts so many processes.
SWEEP = {"executor": fixed(None), "seed": 0}

MODULES = [
    "fastci:DeviceError,FormatError,LimitError,jit,load,read_sweep,save,set_options,sweep",
    "fastci.random",
]
USES = [
    use(
        fastci.sweep, score, GRID, repeats=2, fixed={"X": np.eye(2)}, store="runs.db", part=(0, 2), **SWEEP
    ).allowing(varying=True, nan=True),
    use(swept, score, [{"rate": 1, "name": (1, "a")}, {"rate": 0.5, "name": "b"}], **SWEEP).allowing(
        nan=True
    ),
    use(on_threads, GRID, (1, 2)).allowing(nan=True),
    use(fastci.read_sweep, made(lambda: stored(0)), made(lambda: stored(1))).allowing(varying=True),
    use(fastci.save, VALUES, "saved.npz"),
    use(fastci.load, made(saved)),
    use(for_a_block, threads=2, progress=False),
    use(fastci.jit, double, cache=False, boundscheck=True),
    use(random.key, 7, 1, 2, 3),
    use(random.bits, KEY, 1),
    use(random.uniform, KEY, 1),
    use(random.normal, KEY, 1),
    use(random.integer, KEY, 1, 10),
    use(random.shuffle, KEY, fixed(np.zeros(9))).allowing(changes=True),
]
