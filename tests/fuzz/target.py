"""What a target is, and the demands that all of them make."""

import contextlib
import os
import re
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import fastci

LONGEST_INPUT = 8192
# Below the true limits, a short input may rightly take seconds and a gigabyte. Below these, none may.
_LOWERED = {
    "fastci.bayes._formats.draft.MAX_NUMBERS": 20_000,
    "fastci.bayes._formats.draft.MAX_STATES": 2000,
    "fastci._core.stored.MAX_HOLLOW": 2000,
    "fastci.fuzzy._cells.MAX_SAMPLES": 20_000,
}


@dataclass(frozen=True)
class Target:
    """A parser under test. The first byte of an input chooses one of `variants`, and the rest is parsed.

    Attributes
    ----------
    check
        Takes the bytes, the variant and a scratch folder. It returns whether the parser accepted them, and
        raises if the parser is at fault.
    seeds
        Returns valid inputs, each as a variant and a text.
    tokens
        Words of the grammar, with spaces between them.
    modules
        The parser's modules and packages, whose coverage guides atheris. None may hold code for Numba.
    public
        Patterns for further seeds in the folder of public test files.
    """

    check: Callable[[bytes, object, Path], bool]
    seeds: Callable[[], Iterable[tuple[object, str | bytes]]]
    tokens: str
    modules: tuple[str, ...]
    variants: tuple[object, ...] = (None,)
    public: tuple[str, ...] = ()

    def run(self, data, folder):
        return bool(data) and self.check(data[1:], self.variants[data[0] % len(self.variants)], folder)

    def own_inputs(self):
        return [
            bytes([self.variants.index(variant)]) + (text.encode() if isinstance(text, str) else text)
            for variant, text in self.seeds()
        ]

    def public_inputs(self):
        folder = os.environ.get("FASTCI_CORPUS")
        paths = [path for pattern in self.public for path in Path(folder).rglob(pattern)] if folder else []
        return [b"\0" + path.read_bytes() for path in sorted(paths) if path.stat().st_size < LONGEST_INPUT]


@contextlib.contextmanager
def conditions():
    """Lower the limits, wait for no disk, and make an error of every warning that is not meant for users."""
    with contextlib.ExitStack() as stack:
        for name, value in {**_LOWERED, "os.fsync": lambda _: None}.items():
            stack.enter_context(mock.patch(name, value))
        stack.enter_context(fastci.set_options(threads=1, progress=False))
        stack.enter_context(warnings.catch_warnings(action="error"))
        warnings.filterwarnings("ignore", ".* is read by the standard, but", UserWarning)
        warnings.filterwarnings("ignore", "Reading `.npy`.* Python 2", UserWarning)  # It reads "3L" as 3.
        warnings.filterwarnings("ignore", "Data type alias 'a'", DeprecationWarning)  # And "a3" as "S3".
        yield


def from_file(read, path, data=None, **options):
    """Return what a reader makes of a file, or None if it refuses it as it should."""
    if data is not None:
        path.write_bytes(data)
    try:
        return read(path, **options)
    except fastci.FormatError as error:
        line, named = error.line, error.path
    except fastci.LimitError as error:
        if path.suffix in (".fll", ".fis", ".fcl") and str(path) not in str(error):
            raise
        return None
    assert named == str(path), "the error names another file"
    assert line is None or 1 <= line <= len(re.split(rb"\r\n?|\n", data)), "the line is outside the file"
    return None


def from_text(parse, data):
    """Return what a parser makes of a text, or None if it refuses it with a `ValueError` of its own."""
    try:
        return parse(data.decode(errors="surrogateescape"))
    except ValueError as error:
        if type(error) not in (ValueError, fastci.LimitError):
            raise
    return None


def written(write, model, path, **options):
    """Return whether a model was written. A format may be unable to hold it, and must then say so."""
    try:
        write(model, path, **options)
    except ValueError as error:
        if not isinstance(error, fastci.LimitError) and "cannot hold" not in str(error):
            raise
        return False
    return True
