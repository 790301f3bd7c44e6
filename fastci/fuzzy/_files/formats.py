"""Which reader or writer a file needs."""

import os
import re

from fastci._core.checks import as_choice
from fastci._core.errors import FormatError
from fastci.fuzzy._files import fcl_names, fis_names
from fastci.fuzzy._files.fcl_reader import read_fcl
from fastci.fuzzy._files.fcl_writer import write_fcl
from fastci.fuzzy._files.fis_reader import read_fis
from fastci.fuzzy._files.fis_writer import write_fis
from fastci.fuzzy._files.fll import read_fll, write_fll
from fastci.fuzzy._files.notes import Note, find_notes
from fastci.fuzzy._system import System

MAX_CHARACTERS = 20_000_000

DIALECTS = {
    ".fll": ["fuzzylite"],
    ".fis": list(fis_names.HABITS),
    ".fcl": list(fcl_names.HABITS),
}  # Default first.
WRONG_SUFFIX = (
    'the name of a fuzzy system\'s file must end in ".fis", ".fll" or ".fcl", and then perhaps ".gz"'
)

_BODY = re.compile(r"\[\s*+system|function_block", re.IGNORECASE)
_SIGNATURE = re.compile(r"generated\s++with\s++fuzzylite", re.IGNORECASE)


def check_dialect(dialect: str | None, suffix: str) -> None:
    if dialect is not None:
        as_choice(dialect, "dialect", DIALECTS[suffix])


def parse(text: str, path: str, suffix: str, dialect: str | None, block: str | None = None) -> System:
    notes = list(find_notes(text, path))
    dialect = dialect or _dialect_of(text, path, suffix, notes)
    if suffix == ".fll":
        draft = read_fll(text, path)
    else:
        draft = read_fis(text, path, dialect) if suffix == ".fis" else read_fcl(text, path, dialect, block)
    return draft.system(notes)


def spell(system: System, path: str, suffix: str, dialect: str) -> str:
    title = os.path.basename(path).partition(".")[0]
    if suffix == ".fll":
        lines = write_fll(system, title)
    else:
        lines = (write_fis if suffix == ".fis" else write_fcl)(system, title, dialect)
    return "".join(f"{line}\n" for line in lines)


def _dialect_of(text: str, path: str, suffix: str, notes: list[Note]) -> str:
    for line, entries in notes:
        if "dialect" in entries:
            if entries["dialect"] not in DIALECTS[suffix]:
                raise FormatError(f"{entries['dialect'][:40]!r} is no dialect of {suffix} files", path, line)
            return str(entries["dialect"])
    return "fuzzylite" if _SIGNATURE.search(_BODY.split(text, 1)[0]) else DIALECTS[suffix][0]
