"""Print each hot loop's rate beside the processor's own, on one thread and in turns."""

import argparse
import json
from pathlib import Path

from benchmarks.peers.__main__ import use_one_core
from benchmarks.peers.row import Skipped
from benchmarks.timing import take_turns


def measure(limit):
    call, probe = limit.prepare(), limit.probe()
    call(), probe.call()  # Compiles.
    seconds, probe_seconds = take_turns([call, probe.call], 5)
    rate, peak = limit.amount() / seconds, probe.amount / probe_seconds
    return {"row": limit.name, "counted": limit.counted, "unit": probe.unit, "rate": rate, "limit": peak}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.limits", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help="the hot loops to run (default: all)")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the results to this file")
    options, records = parser.parse_args(), []

    use_one_core()
    from benchmarks.limits.loops import LIMITS

    if unknown := set(options.rows) - {limit.name for limit in LIMITS}:
        parser.error(f"no hot loop is named {unknown.pop()}")
    for limit in LIMITS:
        if options.rows and limit.name not in options.rows:
            continue
        try:
            records.append(record := measure(limit))
        except Skipped as reason:
            print(f"{limit.name:18}skipped: {reason}")
            continue
        rates = (
            f"{record['rate'] / 1e9:7.1f} of {record['limit'] / 1e9:6.1f} billion {record['unit']} a second"
        )
        print(f"{limit.name:18}{record['rate'] / record['limit']:5.0%}{rates}: {limit.counted}", flush=True)
    if options.json:
        options.json.write_text(json.dumps({"limits": records}, indent=2) + "\n")


if __name__ == "__main__":
    main()
