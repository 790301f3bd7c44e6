"""Reading systems from files."""

import os

from fastci._core.errors import FormatError
from fastci._core.files import as_path, format_suffix, read_text
from fastci.fuzzy._files import formats
from fastci.fuzzy._files.text import MAX_CHARACTERS
from fastci.fuzzy._system import System


def read(path: str | os.PathLike[str], *, dialect: str | None = None, block: str | None = None) -> System:
    """Read a system from a ".fll", ".fis" or ".fcl" file, which may be gzipped.

    The system samples its outputs, clips its inputs and answers where no rule fires as the program that wrote
    the file does, so that their answers match; `system.replace(resolution=None)` makes them exact.

    Parameters
    ----------
    path : str or path
    dialect : {"matlab", "octave", "jfuzzylogic", "fuzzylite"} or None
        Whose reading of the format to follow. None is the one that the file's header names, if fuzzylite or
        `write` made the file, and otherwise "matlab" for FIS and "jfuzzylogic" for FCL.
    block : str or None
        The function block to read from an FCL file that has several.

    Raises
    ------
    fastci.FormatError
        With the line and the cause.
    fastci.LimitError
        If the file is too long, has too many variables, terms or rules, or nests too deeply.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> text = '''[System]
    ... Type='sugeno'
    ... [Input1]
    ... Name='x'
    ... Range=[0 1]
    ... MF1='any':'trapmf',[0 0 1 1]
    ... [Output1]
    ... Name='y'
    ... Range=[1 3]
    ... MF1='line':'linear',[2 1]
    ... [Rules]
    ... 1, 1 (1) : 1'''
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = (path := pathlib.Path(folder, "line.fis")).write_text(text)
    ...     read(path)(0.25)
    1.5
    """
    if (suffix := format_suffix(path := as_path(path))) not in formats.DIALECTS:
        raise FormatError(formats.WRONG_SUFFIX, path)
    formats.check_dialect(dialect, suffix)
    if not isinstance(block, str | None):
        raise TypeError(f"block must be a name or None, got {block!r:.80}")
    if block is not None and suffix != ".fcl":
        raise ValueError("block is for FCL files; the other formats hold one system")
    return formats.parse(read_text(path, MAX_CHARACTERS), path, suffix, dialect, block)
