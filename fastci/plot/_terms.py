"""Membership functions."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from fastci import fuzzy
from fastci._core.checks import as_choice, as_float, as_floats
from fastci._core.typing import Floats
from fastci.plot._canvas import (
    GRAY,
    LARGEST,
    check_drawable,
    color_bar,
    colors,
    many_axes,
    one_axes,
    open_frame,
)
from fastci.plot._fuzzy import as_row, is_system
from fastci.plot._text import MAX_LEGEND, PLAIN, as_list, as_text, label_axes, legend, name_artists, ticks

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LEVELS = [0.01, 0.05, *np.linspace(0.1, 0.9, 9), 0.95, 0.99]


def membership(
    source: Any,
    *,
    names: Iterable[str] | str | None = None,
    range: tuple[float, float] | None = None,
    at: Any = None,
    ax: Any = None,
) -> Any:
    """Draw membership functions.

    An interval type-2 term is a band between its bounds. A `Singleton` or a `Constant` is a stem. A function
    of the inputs, such as `Linear`, has no picture, and the legend says so.

    Parameters
    ----------
    source : System, Type2System, Variable, term, mapping of terms or generalized.Type2
        A system gets a panel for each variable. A `Type2` set is an image of its grades.
    names : str or list of str, optional
        Of a system, the variables to draw; by default all that have a term to draw. Otherwise, the name of x.
    range : (float, float), optional
        The ends of the x axis. By default those of the variable, or where the terms change.
    at : optional
        A value to mark. For a system, one row of inputs, as a list or a mapping: each output then shows its
        answer, and a Mamdani output the set that the answer comes from.
    ax : matplotlib.axes.Axes, optional
        For a system, an array with at least one for each variable.

    Returns
    -------
    matplotlib.axes.Axes
        For a system, an array with one for each variable.

    Examples
    --------
    >>> from fastci.fuzzy import Triangle, Variable
    >>> speed = Variable((0, 100), {"slow": Triangle(0, 0, 60), "fast": Triangle(40, 100, 100)})
    >>> [line.get_label() for line in membership(speed, names="speed").lines]
    ['slow', 'fast']
    """
    if range is not None:
        check_drawable(ends := as_floats(range, "range"), "range")
        if ends.shape != (2,) or not ends[0] < ends[1]:
            raise ValueError(f"range must be (low, high) with low below high, got {range!r:.80}")
        range = ends[0], ends[1]
    if is_system(source):
        return _of_system(source, names, range, at, ax)
    (name,) = ["x"] if names is None else as_list(names, "names", 1)
    if isinstance(source, fuzzy.generalized.Type2):
        if range is not None or at is not None:
            raise ValueError("range and at do not apply to a Type2 set, whose universe is finite")
        return _grades(source, "element" if names is None else name, ax)
    terms: Mapping[Any, Any]
    if isinstance(source, fuzzy.Variable):
        terms, range = source.terms, range or source.range
    else:
        terms = source if isinstance(source, Mapping) else {None: source}
    if not terms:
        raise ValueError("source has no terms")
    at = None if at is None else as_float(at, "at", -LARGEST, LARGEST)
    bounds = {label: _bounds(term) for label, term in terms.items()}
    range = range or _extent([term for pair in bounds.values() for term in pair])
    _draw(ax := one_axes(ax, _inches(max(len(bounds), 8))), bounds, name, range, at)
    return ax


def _of_system(system: Any, names: Any, ends: Any, at: Any, ax: Any) -> Any:
    variables = {**system.inputs, **system.outputs}
    weighted = {
        name
        for name, output in system.outputs.items()
        if (getattr(output, "defuzzifier", None) or getattr(system, "defuzzifier", "")).startswith("weighted")
    }
    bounds = {
        name: {label: _bounds(term, name in weighted) for label, term in variable.terms.items()}
        for name, variable in variables.items()
    }
    if names is None:
        names = [name for name in variables if any(bounds[name].values())] or list(variables)
    chosen = [as_choice(name, "each of names", variables) for name in as_list(names, "names")]
    row = None if at is None else as_row(system, at, "at")
    marks = {} if row is None else dict(zip(variables, [*row[0], *system.evaluate(row)[0]]))
    size = _inches(max(len(bounds[name]) for name in chosen))
    axes = many_axes(ax, len(chosen), size, 1 + (len(chosen) - 1) // 6, "choose some names, or pass ax")
    for panel, name in zip(axes, chosen):
        x = _draw(panel, bounds[name], name, ends or variables[name].range, marks.get(name))
        if (
            row is not None
            and isinstance(system, fuzzy.System)
            and name in system.outputs
            and name not in weighted
        ):
            degrees = system.output_set(row, name, x)[0]
            panel.fill_between(x, degrees, color=GRAY, alpha=0.45, linewidth=0)
            panel.set_ylim(top=1.05 * np.fmax.reduce(degrees, initial=1))  # A sum can pass 1.
    return axes


def _inches(n_terms: int) -> tuple[float, float]:
    """Return a size that has room for the legend."""
    return 6.0, 1 + 0.18 * min(max(n_terms + 1, 5), MAX_LEGEND + 1)


def _bounds(term: Any, is_conclusion: bool = False) -> list[Any]:
    """Return the set that a term is, its lower and upper sets, or none for a function of the inputs."""
    if isinstance(term, fuzzy.generalized.Intuitionistic):
        term = term.to_interval_valued()
    if isinstance(term, fuzzy.generalized.IntervalValued):
        return [*_bounds(term.lower), *_bounds(term.upper)]
    if isinstance(term, fuzzy.Constant):
        return [fuzzy.Singleton(term.value)]
    if isinstance(term, fuzzy.Formula):
        return [] if is_conclusion or set(term.names) - {"x"} else [term]
    if isinstance(term, fuzzy.Linear | fuzzy.Function):
        return []
    if not (callable(term) and type(term).__module__.startswith("fastci.fuzzy")) or is_system(term):
        raise TypeError(f"source must be a system, a variable or terms, got {type(term).__name__}")
    return [term]


def _turns(term: Any, levels: Iterable[float]) -> Floats:
    """Return the finite ends of a set's cuts, at these shares of its height."""
    if isinstance(term, fuzzy.Formula):
        return np.empty(0)
    cuts = fuzzy.sets.cut(term, np.multiply(list(levels), fuzzy.sets.height(term)))
    ends = np.concatenate(cuts).ravel()
    return ends[np.abs(ends) < LARGEST]


def _extent(terms: list[Any]) -> tuple[float, float]:
    x = np.concatenate([np.empty(0), *(_turns(term, [0.01, 0.99]) for term in terms)])
    if not len(x):
        raise ValueError("range must be given, since the terms do not show where they change")
    margin = 0.1 * (np.ptp(x) or abs(x[0]) or 1)
    return x.min() - margin, x.max() + margin


def _degrees(term: Any, x: Floats) -> Floats:
    if not isinstance(term, fuzzy.Formula):
        return term(x)
    inputs = {"a": fuzzy.Variable((0, 1), {"b": term}, clip=False)}
    outputs = {"c": fuzzy.Variable((0, 1), {"d": fuzzy.Constant(0)})}
    system = fuzzy.System(inputs, outputs, ["if a is b then c is d"], defuzzifier="weighted_average")
    return system.explain(x[:, None]).rules[:, 0]


def _draw(ax: "Axes", bounds: Mapping[Any, list[Any]], name: object, ends: Any, mark: float | None) -> Floats:
    """Draw a variable's terms, and return all x at which they were taken."""
    (low, high), lines, labels = ends, [], []
    everywhere = grid = np.linspace(low, high, 501)
    for (label, sets), color in zip(bounds.items(), colors(ax, len(bounds))):
        # Even steps alone would miss a narrow set, and slant an upright edge.
        turns = np.concatenate([grid[:0], *(_turns(term, [0, *_LEVELS, 1]) for term in sets)])
        x = np.concatenate([grid, turns, np.nextafter(turns, -np.inf), np.nextafter(turns, np.inf)])
        x = np.unique(x[(low <= x) & (x <= high)])
        everywhere, degrees = np.union1d(everywhere, x), [_degrees(term, x) for term in sets]
        if not sets:
            lines += ax.plot([], [], linestyle="")
        elif len(turns) and not np.ptp(turns) and not np.diff(fuzzy.sets.support(sets[-1])).any():
            stem = [turns[0]] * 2, [0, sets[-1](turns[0])]
            lines += ax.plot(*stem, color=color, marker="o", markersize=4, markevery=[1])
            ends = min(ends[0], turns[0]), max(ends[1], turns[0])
        else:
            lines += ax.plot(x, degrees[-1], color=color)
            if len(sets) > 1:
                ax.plot(x, degrees[0], color=color, linewidth=0.8)
            ax.fill_between(x, *degrees, color=color, alpha=0.1 if len(sets) == 1 else 0.3, linewidth=0)
        labels.append(label if sets else f"{label or 'the term'}: a function")
    name_artists(lines, labels)
    if mark is not None:
        line = ax.plot(
            [mark] * 2 if abs(mark) < LARGEST else [np.nan] * 2, [0, 1.05], "--", color="black", lw=1
        )
        name_artists(line, [f"at {mark:.4g}" if mark == mark else "no value"])
    margin = 0.01 * (ends[1] - ends[0])
    ax.set(xlim=(ends[0] - margin, ends[1] + margin), ylim=(0, 1.05))
    label_axes(ax, name, "membership")
    open_frame(ax)
    legend(ax, beside=True)
    return everywhere


def _grades(source: Any, name: object, ax: Any) -> "Axes":
    if (grades := np.asarray(source.grades)).ndim != 2 or not len(grades):
        raise ValueError(f"source must have grades of the shape (elements, levels), got {grades.shape}")
    ax, half = one_axes(ax), source.levels[1] / 2
    extent = -0.5, len(grades) - 0.5, -half, 1 + half
    style = {"origin": "lower", "aspect": "auto", "interpolation": "nearest", "cmap": "Blues"}
    color_bar(ax, ax.imshow(grades.T, extent=extent, vmin=0, vmax=1, **style), "grade")
    elements, marked = getattr(source.grades, "index", np.arange(len(grades))), ticks(len(grades), 8)
    ax.set_xticks(marked, [as_text(elements[place], 12) for place in marked], **PLAIN)
    ax.grid(False)
    label_axes(ax, name, "membership")
    return ax
