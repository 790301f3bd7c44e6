"""The settings that apply to every call."""

import collections
import contextlib
import os
import sys
from typing import Any, Literal

MAX_THREADS = 1024

# Each call adds its value and each `with` block withdraws its own, so blocks that overlap in several
# threads still restore the right one. The newest value counts, which makes the oldest safe to forget.
_values: dict[str, collections.deque[tuple[object, Any]]] = {
    "threads": collections.deque(maxlen=4096),
    "progress": collections.deque(maxlen=4096),
}


class _Options:
    def __init__(self, values: dict[str, Any]) -> None:
        self._entries = {name: (self, value) for name, value in values.items()}
        for name, entry in self._entries.items():
            _values[name].append(entry)

    def __repr__(self) -> str:
        return f"set_options({', '.join(f'{name}={value!r}' for name, (_, value) in self._entries.items())})"

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        for name, entry in self._entries.items():
            with contextlib.suppress(ValueError):
                _values[name].remove(entry)


def set_options(
    *, threads: int | Literal["auto"] | None = None, progress: bool | Literal["auto"] | None = None
) -> contextlib.AbstractContextManager[None]:
    """Set options for the whole process: from now on, or for the length of a `with` block.

    Parameters
    ----------
    threads : int or "auto", optional
        The most threads that a call uses. Results do not depend on it. The default, "auto", is the number
        of processors that the process may run on, capped by `NUMBA_NUM_THREADS` and `OMP_NUM_THREADS`.
    progress : bool or "auto", optional
        Whether a call that has run for 2 s shows a bar. The default, "auto", shows one on a terminal.

    Examples
    --------
    >>> import fastci
    >>> with fastci.set_options(threads=1, progress=False):
    ...     pass
    """
    from fastci._core.checks import as_bool, as_int  # Here, as it loads NumPy.

    values: dict[str, Any] = {}
    if threads is not None:
        values["threads"] = "auto" if threads == "auto" else as_int(threads, "threads", 1, MAX_THREADS)
    if progress is not None:
        values["progress"] = "auto" if progress == "auto" else as_bool(progress, "progress")
    return _Options(values)


def option(name: str) -> Any:
    """Return the value in force."""
    try:
        return _values[name][-1][1]
    except IndexError:
        return "auto"


def thread_limit() -> int:
    """Return the most threads that a call may use."""
    if (threads := option("threads")) != "auto":
        return threads
    limits = [len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1, MAX_THREADS]
    for name in ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS"):
        outermost = os.environ.get(name, "").partition(",")[0].strip()  # OpenMP takes a count for each level.
        if outermost.isdecimal() and int(outermost) > 0:
            limits.append(int(outermost))
    return min(limits)
