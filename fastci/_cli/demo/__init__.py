"""`fastci demo`: each hot loop solves a real problem, and its answer is checked by other means."""

import sys
import time
from pathlib import Path

from fastci._cli.demo import bayes, evolution, fuzzy, neural
from fastci._cli.demo.sheet import draw_sheet

CASES = {
    "backpropagation": neural.backpropagation,
    "Hopfield network": neural.hopfield,
    "self-organising map": neural.self_organising_map,
    "genetic algorithm": evolution.genetic_algorithm,
    "fuzzy inference": fuzzy.pole_balancing,
    "junction tree": bayes.chest_clinic,
}


def run(plot: Path | None = None) -> int:
    print("The first run compiles the kernels, which takes up to a minute.\n")
    wrong, solved = [], {}
    for name, build in CASES.items():
        case = build()
        print(f"{name}: {case.task}", flush=True)
        case.solve()  # Compiles or loads the kernels.
        began = time.perf_counter()
        result = case.solve()
        seconds = time.perf_counter() - began
        right, evidence = case.judge(result)
        print(f"  {'right' if right else 'WRONG'}: {evidence}")
        print(f"  {seconds * 1e3:.1f} ms, {case.amount / seconds:,.0f} {case.unit} a second\n", flush=True)
        solved[name] = case, result
        if not right:
            wrong.append(name)
    print(f"Wrong answers from: {', '.join(wrong)}." if wrong else "All answers are right.")
    if plot is not None:
        try:
            draw_sheet(solved).savefig(plot, dpi=110)
        except OSError as error:
            print(f"Cannot write {plot}: {error.strerror or error}", file=sys.stderr)
            return 1
        print(f"The pictures are in {plot}.")
    return int(bool(wrong))
