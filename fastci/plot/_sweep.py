"""A sweep's table as a heat map."""

import dataclasses
import numbers
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from fastci._core.checks import as_choice, as_floats
from fastci._core.errors import LimitError
from fastci._core.typing import Array
from fastci.plot._canvas import PALE, color_bar, drawable, inks, one_axes, spans_decades
from fastci.plot._text import PLAIN, SLANTED, as_text, digits, label_axes, ticks, write_in_cells

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes

_MAX_CELLS, _MAX_WRITTEN = 4_000_000, 225


def heat_map(
    table: "pandas.DataFrame",
    x: str,
    y: str,
    value: str = "value",
    *,
    statistic: Literal["median", "mean", "min", "max", "std"] = "median",
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw a result of a sweep over two of its parameters.

    A cell sums up all rows with its pair of values, so select the rows first if other parameters vary. Failed
    runs are left out, and a star marks their cells. A cell without a value is gray.

    Parameters
    ----------
    table : pandas.DataFrame
        What `fastci.sweep` or `fastci.read_sweep` returns, or any table with a row for each run.
    x, y : str
        The columns of the two parameters. Numbers and categories, such as the bins of `pandas.cut`, are
        sorted, and other values keep their order. An algorithm or an operator is named by the settings in
        which it differs from the others.
    value : str
        The column of the result.
    statistic : {"median", "mean", "min", "max", "std"}
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import fastci
    >>> table = fastci.sweep(lambda a, b, seed: a * b, {"a": [1, 2], "b": [10, 30]})
    >>> heat_map(table, "a", "b").images[0].get_array().tolist()
    [[10.0, 20.0], [30.0, 60.0]]
    """
    import pandas

    if not isinstance(table, pandas.DataFrame):
        raise TypeError(f"table must be a pandas DataFrame, got {type(table).__name__}")
    if not len(table):
        raise ValueError("table is empty")
    as_choice(statistic, "statistic", ("median", "mean", "min", "max", "std"))
    (columns, across), (rows, down) = (_levels(_column(table, *each)) for each in ((x, "x"), (y, "y")))
    results = as_floats(_column(table, value, "value").to_numpy(), f"value's column {value!r}", finite=False)
    if (size := len(across) * len(down)) > _MAX_CELLS:
        raise LimitError(f"x and y make {size:,} cells, above the limit of {_MAX_CELLS:,}; bin their values")
    cells, shape = rows * len(across) + columns, (len(down), len(across))
    summary = pandas.Series(results).groupby(cells).agg(statistic).reindex(range(size))
    values = summary.to_numpy().reshape(shape)
    failed = np.bincount(cells, np.isnan(results), size).reshape(shape) > 0
    (x_ticks, x_names), (y_ticks, y_names) = _ticks(across), _ticks(down)
    is_crowded = len(x_names) * max(map(len, x_names)) > 45
    width = np.clip(2.2 + 0.65 * len(across), 4.4, 9) + 0.08 * max(map(len, y_names))
    height = np.clip(1.2 + 0.45 * len(down), 3.2, 7) + 0.05 * max(map(len, x_names)) * is_crowded
    ax = one_axes(ax, (width, height))
    shown = drawable(values)
    scale = "log" if spans_decades(shown) and np.nanmin(shown) > 1e-200 else "linear"
    image = ax.imshow(
        shown, cmap="viridis", norm=scale, origin="lower", aspect="auto", interpolation="nearest"
    )
    image.set_cmap(image.get_cmap().with_extremes(bad=PALE))
    color_bar(ax, image, f"{statistic} of {value}")
    if written := size <= _MAX_WRITTEN:
        n_digits = digits(shown, 3)
        texts = [_number(each, n_digits) + "*" * bool(star) for each, star in zip(values.flat, failed.flat)]
        row, column = np.divmod(np.arange(size), len(across))
        write_in_cells(ax, column, row, texts, inks(image, shown).flat)
    ax.set_xticks(x_ticks, x_names, **(SLANTED if is_crowded else {}), **PLAIN)
    ax.set_yticks(y_ticks, y_names, **PLAIN)
    ax.grid(False)
    label_axes(ax, x, y)
    if count := np.isnan(results).sum():
        note = f"{'* ' * written}{count:,} of {len(table):,} runs failed"
        ax.set_title(note, loc="right", size="small", **PLAIN)
    return ax


def _column(table: Any, column: Any, name: str) -> Any:
    if (count := sum(isinstance(column, str | int) and each == column for each in table.columns)) != 1:
        known = ", ".join(map(repr, table.columns[:20]))
        found = f"which {count} columns are" if count else f"and the columns are {known}"
        raise ValueError(f"{name} must name one column of table, got {column!r:.80}, {found}")
    return table[column]


def _levels(column: Any) -> tuple[Array, list[Any]]:
    """Return each row's place among the column's distinct values, and those values."""
    import pandas

    is_categorical = isinstance(column.dtype, pandas.CategoricalDtype)
    try:
        places, distinct = column.factorize(sort=is_categorical, use_na_sentinel=False)
    except TypeError:
        raise TypeError(f"x and y must be parameters, but {column.name!r} holds arrays or lists") from None
    if column.dtype == object:  # 1, 1.0 and True are equal, but are different settings.
        kinds = [isinstance(each, bool) + isinstance(each, numbers.Integral) for each in column]
        places = pandas.factorize(3 * places + kinds)[0]
        distinct = column.iloc[np.unique(places, return_index=True)[1]]
    levels = [np.nan if level is pandas.NA or level is None else level for level in distinct.tolist()]
    if is_categorical or not all(isinstance(level, numbers.Real) for level in levels):
        return places, levels
    order = np.argsort(np.array(levels, float), kind="stable")
    return np.argsort(order)[places], [levels[place] for place in order]


def _ticks(levels: list[Any]) -> tuple[list[int], list[str]]:
    """Return where to put ticks, and their names."""
    marked = ticks(len(levels), 20 if len(levels) <= 20 else 10)
    shown = [levels[place] for place in marked]
    return marked, [as_text(_name(level, shown), 60, 1) for level in shown]


def _name(level: Any, others: list[Any]) -> str:
    """Name an algorithm or an operator by what tells it from the others of its class."""
    if isinstance(level, float):
        if any(isinstance(other, numbers.Integral) and other == level for other in others):
            return str(level)
        n_digits = digits([other for other in others if isinstance(other, float)], 6)
        return f"{level:.{n_digits}g}" if level == level else "None"  # pandas turns None into NaN.
    if not dataclasses.is_dataclass(level):
        return str(level)
    kin, settings = [other for other in others if type(other) is type(level)], []
    for field in dataclasses.fields(level):
        values = [getattr(other, field.name) for other in kin]
        if len(set(map(repr, values))) > 1:
            settings.append(f"{field.name}={_name(getattr(level, field.name), values)}")
    return type(level).__name__ + f"({', '.join(settings)})" * bool(settings)


def _number(value: float, n_digits: int) -> str:
    if 10 ** (n_digits - 1) <= abs(value) < 1e5:
        return f"{value:,.0f}"
    return "" if np.isnan(value) else f"{value:,.{n_digits}g}"
