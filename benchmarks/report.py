"""Put the results of `benchmarks.peers --json` into the tables of docs/performance.md, and draw its chart."""

import argparse
import json
import re
import statistics
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"
HEADER = "| Row | Work | fastci, ms | Peer | Ratio | Floor |"
# A row's name and work, and the lines of all its peers.
_ROW = re.compile(r"^(\| (?:★ )?`([\w-]+)` \| [^|]* \|)(?:[^|\n]*\|){4}\n(?:\| \| \|.*\n)*", re.MULTILINE)


def read_results(paths):
    """Return each row's records. A later file's replace an earlier one's for the same peer."""
    rows = {}
    for path in paths:
        for record in json.loads(path.read_text(encoding="utf-8"))["rows"]:
            if "skipped" not in record:
                rows.setdefault(record["row"], {})[record["peer"], record["note"]] = record
    return {name: sorted(peers.values(), key=lambda record: record["ratio"]) for name, peers in rows.items()}


def figure(number):
    """Return three digits of a number."""
    rounded = float(f"{number:.3g}")
    return f"{rounded:,.0f}" if rounded >= 100 else f"{rounded:#.3g}"


def _cells(record):
    ratio, floor = figure(record["ratio"]), "" if record["floor"] is None else f"{record['floor']:g} "
    ratio = f"**{ratio}**" if record["ratio"] < 0.9 else ratio
    return f" {figure(record['seconds'] * 1e3)} | {record['peer']} | {ratio} | {floor}|\n"


def filled(page, results):
    """Return the page with new figures in each row that has results."""

    def lines(match):
        return match[1] + "| | |".join(map(_cells, results[match[2]])) if match[2] in results else match[0]

    return _ROW.sub(lines, page)


def main_rows(page, results):
    """Return, for each row of the first table, the record of the fastest peer that sets a floor."""
    table = page.split(HEADER)[1].split("\n\n")[0] + "\n"
    names = [match[2] for match in _ROW.finditer(table)]
    if absent := [name for name in names if not any(each["floor"] for each in results.get(name, ()))]:
        raise SystemExit(f"the chart needs results for {', '.join(absent)}")
    return [next(record for record in results[name] if record["floor"]) for name in names]


def draw(records, mean, path):
    import matplotlib
    from matplotlib.figure import Figure

    chart = Figure(figsize=(7.5, 1 + 0.2 * len(records)), layout="constrained")
    axes, places = chart.subplots(), range(len(records))
    ratios = [record["ratio"] for record in records]
    bars = axes.barh(places, [ratio - 1 for ratio in ratios], left=1, color="#7fa8cf", label="measured")
    axes.bar_label(bars, [figure(ratio) for ratio in ratios], padding=3, fontsize=8)
    axes.scatter([record["floor"] for record in records], places, marker="|", color="black", label="floor")
    axes.axvline(mean, color="grey", linestyle=":", label=f"geometric mean, {figure(mean)}", zorder=0)
    axes.set_yticks(places, [f"{record['row']} ({record['peer']})" for record in records], fontsize=8)
    axes.set(xscale="log", xlim=(0.9, 3 * max(ratios)), ylim=(len(records) - 0.4, -0.6))
    axes.set_xlabel("the peer's time over fastci's")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="upper right")
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "fastci"}):
        chart.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.report", description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="results of one machine")
    results, path = read_results(parser.parse_args().files), DOCS / "performance.md"
    page = path.read_text(encoding="utf-8")
    records = main_rows(page, results)
    mean = statistics.geometric_mean(record["ratio"] for record in records)
    path.write_text(filled(page, results), encoding="utf-8")
    draw(records, mean, DOCS / "ratios.svg")
    listed = {match[2] for match in _ROW.finditer(page)}
    print(f"The geometric mean of the first table's {len(records)} rows is {figure(mean)}.")
    for what, names in (
        ("Not on the page", results.keys() - listed),
        ("Not measured", listed - results.keys()),
    ):
        if names:
            print(f"{what}: {', '.join(sorted(names))}")


if __name__ == "__main__":
    main()
