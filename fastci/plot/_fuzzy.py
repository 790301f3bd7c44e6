"""What a fuzzy system does: its rules' strengths, and its surface."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fastci import fuzzy
from fastci._core.checks import as_choice, as_float, as_floats, as_int
from fastci._core.typing import Floats
from fastci.plot._canvas import (
    BLUE,
    PALE,
    color_bar,
    colors,
    drawable,
    is_solid,
    one_axes,
    open_frame,
)
from fastci.plot._text import PLAIN, as_list, as_text, label_axes, legend, name_artists, width_of, write

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def is_system(value: object) -> bool:
    """Return whether this is a rule base of type 1 or 2."""
    return isinstance(value, fuzzy.System | fuzzy.Type2System)


def _check_system(system: object) -> None:
    if not is_system(system):
        raise TypeError(f"system must be a fastci.fuzzy.System or Type2System, got {type(system).__name__}")


def as_row(system: Any, x: Any, name: str) -> Floats:
    """Return one row of inputs, in the shape (1, inputs). Those of a mapping or of pandas go by name."""
    if hasattr(x, "keys") and (isinstance(x, Mapping) or any(isinstance(key, str) for key in x.keys())):  # noqa: SIM118
        if missing := [each for each in system.inputs if each not in x]:
            raise ValueError(f"{name} has no value for the input {missing[0]!r}")
        x = [x[each] for each in system.inputs]
    row = as_floats(x, name, finite=False)
    if row.size != len(system.inputs):
        raise ValueError(f"{name} must be one row of {len(system.inputs)} inputs, got shape {row.shape}")
    return row.reshape(1, -1)


def rule_firing(
    system: "fuzzy.System | fuzzy.Type2System", x: Any, *, max_rules: int = 12, ax: "Axes | None" = None
) -> "Axes":
    """Draw each rule's strength for one row of inputs, as a bar under its text. The title has the answers.

    Parameters
    ----------
    system : System or Type2System
        For type 2, a bar shows the least and the greatest strength.
    x : list or mapping
        A number for each input.
    max_rules : int
        Of a system with more rules, only those that fire are drawn, and at most so many: the strongest.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from fastci.fuzzy import System, Triangle, Variable
    >>> v = Variable((0, 4), {"mid": Triangle(0, 2, 4)})
    >>> rule_firing(System({"a": v}, {"b": v}, ["if a is mid then b is mid"]), [1]).get_title()
    'a = 1 → b = 2'
    """
    _check_system(system)
    row, most = as_row(system, x, "x"), as_int(max_rules, "max_rules", 1)
    explained = system.explain(row)
    strengths = [each.rules[0] for each in (explained if isinstance(explained, tuple) else [explained])]
    texts = [text for rule in system.rules for text in getattr(rule, "rules", [rule])]
    shown, firing = np.arange(len(texts)), np.flatnonzero(strengths[-1] > 0)
    if len(texts) > most:
        shown = np.sort(firing[np.argsort(-strengths[-1][firing], kind="stable")][:most])
    ax, y = one_axes(ax, (6.4, min(1.3 + 0.42 * max(len(shown), 1), 40))), np.arange(len(shown))
    ax.barh(y, 1, 0.3, color=PALE)
    for each, color, label in zip(strengths, (BLUE, "#9CCBE8"), ("least", "greatest")):
        bars = ax.barh(y, np.nan_to_num(each[shown]), 0.3, color=color, zorder=2 + (color == BLUE))
        if len(strengths) > 1:
            name_artists(bars.patches[:1], [label])
    captions = [as_text(texts[rule], 130, 1) for rule in shown]
    for place, (rule, caption) in enumerate(zip(shown, captions)):
        write(ax, 0, place - 0.4, caption, (0.88 / max(width_of(caption), 1), 0.42), ha="left", size="small")
        figure = "<0.01" if 0 < strengths[-1][rule] < 0.005 else f"{strengths[-1][rule]:.2f}"
        write(ax, 1, place - 0.4, figure, (0.035, 0.42), ha="right", size="small")
    ax.set(xlim=(0, 1), ylim=(max(len(shown), 1) - 0.6, -0.75))
    ax.set_yticks(y, [str(rule) for rule in shown])
    ax.tick_params("y", length=0)
    ax.spines[["top", "right", "left"]].set_visible(False)
    inputs, outputs = _settings(system.inputs, row[0]), _settings(system.outputs, system.evaluate(row)[0])
    ax.set_title(as_text(f"{inputs} → {outputs}", 70), size="medium", **PLAIN)
    hidden = f" ({len(firing):,} of {len(texts):,} rules fire)" if len(shown) < len(texts) else ""
    label_axes(ax, f"strength{hidden}", "rule")
    legend(ax, beside=True)
    return ax


def _settings(names: Iterable[str], values: Iterable[float]) -> str:
    return ", ".join(f"{name} = {value:.4g}" for name, value in zip(names, values))


def control_surface(
    system: "fuzzy.System | fuzzy.Type2System",
    inputs: Iterable[str] | str | None = None,
    output: str | None = None,
    *,
    fixed: Mapping[str, float] | None = None,
    n_points: int = 201,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw an output over the ranges of one or two inputs. Where it has no value, the picture is blank.

    Parameters
    ----------
    system : System or Type2System
    inputs : str or list of str, optional
        One gives a curve, with a band for the interval of type 2. Two give an image with contours, or a
        surface on three-dimensional axes. By default, the first two that are not `fixed`.
    output : str, optional
        By default the first.
    fixed : mapping of str to float, optional
        The values of the other inputs; by default the middles of their ranges. The title has them.
    n_points : int
        The samples along each input, from 2 to 2000.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from fastci.fuzzy import System, Triangle, Variable
    >>> v = Variable((0, 4), {"mid": Triangle(0, 2, 4)})
    >>> control_surface(System({"a": v}, {"b": v}, ["if a is mid then b is mid"])).get_ylabel()
    'b'
    """
    _check_system(system)
    count = as_int(n_points, "n_points", 2, 2000)
    output = as_choice(next(iter(system.outputs)) if output is None else output, "output", system.outputs)
    if not isinstance(fixed := {} if fixed is None else fixed, Mapping):
        raise TypeError(f"fixed must map inputs to numbers, got {type(fixed).__name__}")
    given = {
        as_choice(k, "each key of fixed", system.inputs): as_float(v, f"fixed[{k!r}]")
        for k, v in fixed.items()
    }
    if not (free := [name for name in system.inputs if name not in given]):
        raise ValueError("fixed has all the inputs, and so leaves none to draw")
    chosen = [
        as_choice(each, "each of inputs", free)
        for each in as_list(free[:2] if inputs is None else inputs, "inputs")
    ]
    if len(chosen) > 2 or len(set(chosen)) < len(chosen):
        raise ValueError(f"inputs must be one or two different inputs, got {chosen!r:.100}")
    held = {
        name: given.get(name, sum(v.range) / 2) for name, v in system.inputs.items() if name not in chosen
    }
    samples = [np.linspace(*system.inputs[name].range, count) for name in chosen]
    raster = held | dict(zip(chosen, grid := np.meshgrid(*samples)))
    z = drawable(system.evaluate(raster)[output])
    ax = one_axes(ax, (5.6, 4.2 if len(chosen) == 2 else 3.6), solid=len(chosen) == 2 and is_solid(ax))
    if len(chosen) == 1:
        (color,) = colors(ax, 1)
        ax.plot(grid[0], z, color=color)
        if isinstance(system, fuzzy.Type2System):
            ax.fill_between(
                grid[0], *drawable(system.intervals(raster)[output]).T, color=color, alpha=0.2, lw=0
            )
        open_frame(ax)
    elif is_solid(ax):
        if np.isfinite(z).any():
            ax.plot_surface(*grid, z, cmap="viridis", vmin=np.nanmin(z), vmax=np.nanmax(z), linewidth=0)
        open_frame(ax)
    else:
        _image(ax, samples, z, output)
    label_axes(ax, *chosen, *[output] * (len(chosen) == 1 or is_solid(ax)))
    if held:
        ax.set_title(as_text(_settings(held, held.values()), 60), size="medium", **PLAIN)
    return ax


def _image(ax: "Axes", samples: Sequence[Floats], z: Floats, output: str) -> None:
    # A pixel's centre is its sample.
    extent = [end for x in samples for end in (x[0] - (x[1] - x[0]) / 2, x[-1] + (x[1] - x[0]) / 2)]
    known = z[np.isfinite(z)]
    low, high = (known.min(), known.max()) if len(known) else (0.0, 0.0)
    is_flat = high - low <= 1e-9 * max(-low, high)  # Rounding errors must not look like hills.
    limits = (low - (abs(low) or 1), low + (abs(low) or 1)) if is_flat else (low, high)
    image = ax.imshow(z, extent=extent, origin="lower", aspect="auto", cmap="viridis", clim=limits)
    color_bar(ax, image, output)
    if not is_flat:
        levels = np.linspace(low, high, 12)[1:-1]
        ax.contour(*samples, z, levels, colors="white", linewidths=0.5, linestyles="solid", alpha=0.6)
    ax.grid(False)
