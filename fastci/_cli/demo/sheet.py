"""`fastci demo --plot`: the six results on one sheet."""

from collections.abc import Mapping
from typing import Any

from fastci._cli.demo.case import Case


def draw_sheet(solved: Mapping[str, tuple[Case, Any]]) -> Any:
    """Return a figure with a panel for each case and its result. Without pyplot, it needs no display."""
    from matplotlib.figure import Figure

    figure = Figure((13.5, 8.6), layout="constrained")
    figure.get_layout_engine().set(w_pad=0.12, h_pad=0.12)
    for ax, (name, (case, result)) in zip(figure.subplots(2, 3).flat, solved.items()):
        case.draw(result, ax)
        ax.set_anchor("N")
        heading = {"xycoords": "axes fraction", "textcoords": "offset points", "ha": "center"}
        ax.annotate(name[0].upper() + name[1:], (0.5, 1), (0, 24), size="x-large", weight="bold", **heading)
    return figure
