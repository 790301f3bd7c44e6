"""The index of a batch's cases, as `fastci.save` stores it."""

import zoneinfo
from typing import Any


def stored_labels(index: Any) -> Any:
    """Return a pandas index, or None, as plain values: each level's array and time zone, and their names."""
    if index is None:
        return None
    levels: list[tuple[Any, str | None]] = []
    for level in map(index.get_level_values, range(index.nlevels)):
        if (zone := getattr(level, "tz", None)) is None:
            levels.append((level.to_numpy(), None))
        else:  # pandas 3 has zoneinfo's zones, and pandas 2 has pytz's. One without a name becomes UTC.
            name = getattr(zone, "key", None) or getattr(zone, "zone", None) or "UTC"
            levels.append((level.tz_convert(None).to_numpy(), name))
    return levels, list(index.names)


def restored_labels(stored: Any, shape: tuple[int, ...]) -> Any:
    """Undo `stored_labels`, for cases of the `shape` (rows,), or () for one case."""
    if stored is None:
        return None
    import pandas

    levels, names = stored
    levels = [_level(*level) for level in levels]
    index = levels[0] if len(levels) == 1 else pandas.MultiIndex.from_arrays(levels)
    if index.shape != shape:
        raise ValueError(f"an index of {len(index):,} labels does not fit the cases")
    return index.set_names(names)


def _level(values: Any, zone: str | None) -> Any:
    import pandas

    level = pandas.Index(values.tolist() if values.dtype == object else values)
    if zone is None:
        return level
    return level.tz_localize("UTC").tz_convert(zoneinfo.ZoneInfo(zone).key)  # pandas would also take a path.
