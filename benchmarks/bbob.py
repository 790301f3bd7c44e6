"""The evaluations that CMA-ES needs on COCO's BBOB suite, beside those of the package `cma`.

    python -m benchmarks.bbob [FUNCTION ...] [--instances 15] [--budget 100000] [--dimensions 10]

Both search from -5 to 5 with a deviation of 2, from random points, and restart with twice the population. A
function is judged at the hardest precision, down to 1e-8, that half of all their runs reach. The expected
evaluations are those spent on it in all runs, divided by the successes. The command fails if the geometric
mean of the ratios exceeds 1.15.
"""

import argparse
import contextlib
import statistics
import sys

import numpy as np

PRECISIONS = 10.0 ** np.arange(4, -9, -1)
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


def runs_of(solver, function, dimensions, instances, budget):
    runs = [Counted(function, dimensions, instance, budget) for instance in range(1, instances + 1)]
    for seed, f in enumerate(runs, 1):
        with contextlib.suppress(Finished):
            solver(f, dimensions, seed)
    return runs


def expected(runs, level):
    """Return the expected evaluations for one of the precisions, and the number of successes."""
    successes = sum(len(run.hits) > level for run in runs)
    spent = sum(run.hits[level] if len(run.hits) > level else run.used for run in runs)
    return spent / successes if successes else float("inf"), successes


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("functions", nargs="*", type=int, default=range(1, 25), metavar="FUNCTION")
    for name, default in {"instances": 15, "budget": 100_000, "dimensions": 10}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    if not all(1 <= function <= 24 for function in options.functions):
        parser.error("the functions are numbered from 1 to 24")
    ratios = []
    print("| function | precision | fastci | solved | cma | solved | ratio |\n" + "|--:" * 7 + "|")
    for function in options.functions:
        setting = function, options.dimensions, options.instances, options.budget
        both = [runs_of(solver, *setting) for solver in (with_fastci, with_cma)]
        level = max(statistics.median_high(len(run.hits) for run in both[0] + both[1]) - 1, 0)
        (ours, solved), (theirs, also_solved) = (expected(runs, level) for runs in both)
        ratios.append(ours / theirs)
        cells = (
            f"{PRECISIONS[level]:.0e}",
            f"{ours:.0f}",
            solved,
            f"{theirs:.0f}",
            also_solved,
            f"{ratios[-1]:.2f}",
        )
        print(f"| f{function} | {' | '.join(map(str, cells))} |", flush=True)
    ratio = statistics.geometric_mean(ratios)
    print(f"\nGeometric mean of the ratios: {ratio:.2f} (at most {LIMIT})")
    return int(not ratio <= LIMIT)


if __name__ == "__main__":
    sys.exit(main())
