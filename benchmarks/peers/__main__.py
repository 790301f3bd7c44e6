"""Print fastci's time beside its peers', on one thread each."""

import argparse
import importlib
import json
import os
import sys
from pathlib import Path

CUDA_MODULES = ("mlp", "som", "hopfield", "evolution", "fuzzy", "bayes")
MODULES = (*CUDA_MODULES, "energy", "deep", "hybrid", "shapes")
THREAD_SETTINGS = ("OMP", "OPENBLAS", "MKL", "RAYON", "NUMBA")


def use_one_core():
    """Hold every library to one thread. This must run before any of them is imported."""
    os.environ.update({f"{name}_NUM_THREADS": "1" for name in THREAD_SETTINGS})
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # They would slow the peers' BLAS.
        os.environ.pop(name, None)
    if sys.platform == "linux":  # JAX heeds nothing else.
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def load_rows(device, small):
    if device == "cpu":
        groups = [importlib.import_module(f"benchmarks.peers.{name}").ROWS for name in MODULES]
    else:
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # JAX would take most of the card's memory.
        groups = [
            importlib.import_module(f"benchmarks.peers.cuda.{name}").rows(small) for name in CUDA_MODULES
        ]
    return {row.name: row for group in groups for row in group}


def check_card(parser, small):
    """Refuse to print ratios from anything but a card that the peers use too."""
    import fastci
    from fastci._core.cuda.driver import backend

    try:
        print(f"On {backend().describe()}")
    except fastci.DeviceError as error:
        parser.error(str(error))
    if not small:
        if not backend().compiles:
            parser.error("the simulator runs only --small rows")
        os.environ["JAX_PLATFORMS"] = "cuda"


def is_short(record):
    return record.get("floor") is not None and record["ratio"] < record["floor"]


def as_line(record):
    start = f"{record['row']:18}{record['peer'] + ' ' + record.get('version', ''):28}"
    if "skipped" in record:
        return f"{start}skipped: {record['skipped']}"
    floor = "" if record["floor"] is None else f"{record['floor']:g}"
    times = f"{record['seconds'] * 1e3:11.3f}{record['peer_seconds'] * 1e3:13.3f}{record['ratio']:10.2f}"
    return f"{start}{times}{floor:>7}  {'SHORT ' * is_short(record)}{record['note']}".rstrip()


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peers", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help="the rows to run (default: all)")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu", help="which table to run")
    parser.add_argument("--small", action="store_true", help="shrink the GPU's rows, for the simulator")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the results to this file")
    parser.add_argument("--repeats", type=int, default=5, help="the fewest turns that each side takes")
    parser.add_argument("--floors-only", action="store_true", help="leave out peers that set no floor")
    parser.add_argument("--strict", action="store_true", help="exit with 1 if a ratio is below its floor")
    options = parser.parse_args()

    use_one_core()
    from benchmarks.peers.compare import compare

    if options.device == "cuda":
        check_card(parser, options.small)
    rows, records = load_rows(options.device, options.small), []
    if unknown := [name for name in options.rows if name not in rows]:
        parser.error(f"no row is named {unknown[0]}; choose from {', '.join(rows)}")
    print(f"{'row':18}{'peer':28}{'fastci, ms':>11}{'peer, ms':>13}{'ratio':>10}{'floor':>7}")
    for name in options.rows or rows:
        for record in compare(rows[name], options.repeats, options.floors_only):
            print(as_line(record), flush=True)
            records.append(record)
    if options.json:
        options.json.write_text(json.dumps({"rows": records}, indent=2) + "\n")
    return int(options.strict and any(map(is_short, records)))


if __name__ == "__main__":
    sys.exit(main())
