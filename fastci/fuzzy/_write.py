"""Writing systems to files."""

import os

from fastci._core.errors import FormatError, LimitError
from fastci._core.files import as_path, format_suffix, write_text
from fastci.fuzzy._files import formats
from fastci.fuzzy._files.text import Unwritable
from fastci.fuzzy._system import System
from fastci.fuzzy._type2.system import Type2System

_ONLY_FASTCI = "no format of other programs can, so use fastci.save or pickle"


def write(system: System, path: str | os.PathLike[str], *, dialect: str | None = None) -> None:
    """Write a system to a ".fll", ".fis" or ".fcl" file, gzipped if its name then ends in ".gz".

    `read` gives back a system with the same names and answers. What the format has no place for, but does not
    change the controller (its grid, clipping of inputs, defaults and the spelling of names), is kept in
    comments, which other programs pass over. Whatever happens, `path` has its old content or the new, whole.

    Parameters
    ----------
    system : System
    path : str or path
    dialect : {"matlab", "octave", "jfuzzylogic", "fuzzylite"} or None
        The program to write for. None is "matlab" for FIS and "jfuzzylogic" for FCL.

    Raises
    ------
    ValueError
        If the format cannot hold the system. The message says why, and which formats can.
    fastci.LimitError
        If the file would pass the limits of `read`.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from fastci.fuzzy import Triangle, Variable, read
    >>> v = Variable((0, 9), {"low": Triangle(0, 0, 9)})
    >>> system = System({"heat": v}, {"fan": v}, ["if heat is low then fan is low"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write(system, path := pathlib.Path(folder, "fan.fcl"))
    ...     read(path)(4) == system(4)
    True
    """
    if isinstance(system, Type2System):
        raise ValueError(f"FLL, FIS and FCL cannot hold a Type2System; {_ONLY_FASTCI}")
    if not isinstance(system, System):
        raise TypeError(f"system must be a fuzzy.System, got {type(system).__name__}")
    if (suffix := format_suffix(path := as_path(path))) not in formats.DIALECTS:
        raise ValueError(f"{formats.WRONG_SUFFIX}, got {path!r}")
    formats.check_dialect(dialect, suffix)
    dialect = dialect or formats.DIALECTS[suffix][0]
    try:
        text = _text(system, path, suffix, dialect)
    except Unwritable as error:
        raise ValueError(f"{_described(suffix, dialect)} cannot hold {error}; {_advice(system)}") from None
    write_text(path, text)


def _text(system: System, path: str, suffix: str, dialect: str) -> str:
    """Return a file's text, once it is sure that it can be read again."""
    text = formats.spell(system, path, suffix, dialect)
    try:
        formats.parse(text, path, suffix, None)
    except FormatError as error:
        raise Unwritable(f"this system: {error.reason}") from None
    return text


def _described(suffix: str, dialect: str) -> str:
    return suffix if suffix == ".fll" else f"{suffix} with dialect={dialect!r}"


def _advice(system: System) -> str:
    able = []
    for suffix, dialects in formats.DIALECTS.items():
        for dialect in dialects:
            try:
                _text(system, "", suffix, dialect)
            except (Unwritable, LimitError):
                continue
            able.append(_described(suffix, dialect))
    return f"write {' or '.join(able)}" if able else _ONLY_FASTCI
