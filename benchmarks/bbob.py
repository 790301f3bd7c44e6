"""The evaluations that CMA-ES needs on COCO's BBOB suite, beside those of the package `cma`.

    python -m benchmarks.bbob [FUNCTION ...] [--traces FILE] [--instances 15] [--budget 50000]
                              [--dimensions 10]

Both search each instance once, from -5 to 5 with a deviation of 2, and restart with twice the population.
Every start is random from -4 to 4, and all else is each package's default. A function is judged at the
hardest precision, down to 1e-8, that half of all their runs reach. The expected evaluations are those spent
on it in all runs, divided by the successes, or by 1 if there is none. The command fails if the geometric mean
of the ratios exceeds 1.15.

It takes about 17 minutes, nearly all of them in `cma`, whose runs `--traces` keeps in a file for next time.
"""

import argparse
import contextlib
import importlib.metadata
import json
import statistics
import sys
from pathlib import Path

import numpy as np

PRECISIONS = (10.0 ** (np.arange(40, -41, -1) / 5)).tolist()  # Five in each decade, as in COCO.
BOUND, SIGMA, RESTARTS, LIMIT = 5, 2.0, 9, 1.15


class Finished(Exception):
    """The last precision or the budget has been reached."""


class Counted:
    """An instance of a function, which notes when each precision was first reached."""

    def __init__(self, function, dimensions, instance, budget):
        import cocoex

        self.problem = cocoex.BareProblem("bbob", function, dimensions, instance)
        self.optimum, self.budget, self.used, self.hits = self.problem.best_value(), budget, 0, []

    def __call__(self, x):
        value = self.problem(x)
        self.used += 1
        while len(self.hits) < len(PRECISIONS) and value - self.optimum <= PRECISIONS[len(self.hits)]:
            self.hits.append(self.used)
        if len(self.hits) == len(PRECISIONS) or self.used == self.budget:
            raise Finished
        return value


def with_fastci(f, dimensions, seed):
    from fastci.evolution import CMAES, Real, minimize

    algorithm = CMAES(SIGMA, restarts=RESTARTS)
    minimize(f, Real(-BOUND, BOUND, dimensions), algorithm, generations=f.budget, seed=seed)


def with_cma(f, dimensions, seed):
    import cma

    generator = np.random.default_rng(seed)
    options = {"bounds": [-BOUND, BOUND], "seed": seed, "verbose": -9}
    cma.fmin2(
        f, lambda: generator.uniform(1 - BOUND, BOUND - 1, dimensions), SIGMA, options, restarts=RESTARTS
    )


def trace(solver, function, dimensions, instance, budget):
    """Return the evaluations after which one run first reached each precision, and all that it used."""
    f = Counted(function, dimensions, instance, budget)
    with contextlib.suppress(Finished):
        solver(f, dimensions, instance)
    return f.hits, f.used


def trace_of_cma(path, *setting):
    """Return `trace` for `cma`, from the file at `path` if there is one and an earlier run is in it."""
    if path is None:
        return trace(with_cma, *setting)
    name = [importlib.metadata.version("cma"), *setting]
    with path.open("a+") as file:
        file.seek(0)
        for known, hits, used in map(json.loads, file):
            if known == name:
                return hits, used
        hits, used = trace(with_cma, *setting)
        print(json.dumps([name, hits, used]), file=file)
    return hits, used


def expected(traces, level):
    """Return the expected evaluations for one of the precisions, and the number of successes."""
    successes = sum(len(hits) > level for hits, _ in traces)
    spent = sum(hits[level] if len(hits) > level else used for hits, used in traces)
    return spent / max(successes, 1), successes


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("functions", nargs="*", type=int, default=range(1, 25), metavar="FUNCTION")
    parser.add_argument("--traces", type=Path, metavar="FILE")
    for name, default in {"instances": 15, "budget": 50_000, "dimensions": 10}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    if not all(1 <= function <= 24 for function in options.functions):
        parser.error("the functions are numbered from 1 to 24")
    if min(options.instances, options.budget, options.dimensions - 1) < 1:
        parser.error("it takes at least 1 instance, 1 evaluation and 2 dimensions")
    ratios = []
    print("| function | precision | fastci | solved | cma | solved | ratio |\n" + "|--:" * 7 + "|")
    for function in options.functions:
        settings = [(function, options.dimensions, i + 1, options.budget) for i in range(options.instances)]
        both = (
            [trace(with_fastci, *setting) for setting in settings],
            [trace_of_cma(options.traces, *setting) for setting in settings],
        )
        level = max(statistics.median_high(len(hits) for hits, _ in both[0] + both[1]) - 1, 0)
        (ours, solved), (theirs, also_solved) = (expected(traces, level) for traces in both)
        ratios.append(ours / theirs)
        print(
            f"| f{function} | {PRECISIONS[level]:.2g} | {ours:.0f} | {solved} "
            f"| {theirs:.0f} | {also_solved} | {ratios[-1]:.2f} |",
            flush=True,
        )
    ratio = statistics.geometric_mean(ratios)
    print(f"\nGeometric mean of the ratios: {ratio:.2f} (at most {LIMIT})")
    return int(not ratio <= LIMIT)


if __name__ == "__main__":
    sys.exit(main())
