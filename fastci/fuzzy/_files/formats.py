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
from fastci.fuzzy._files.text import within_limit
from fastci.fuzzy._system import System

# The default comes first.
DIALECTS = {".fll": ["fuzzylite"], ".fis": list(fis_names.HABITS), ".fcl": list(fcl_names.HABITS)}
WRONG_SUFFIX = (
    'the name of a fuzzy system\'s file must end in ".fis", ".fll" or ".fcl", and then perhaps ".gz"'
)

_BODY = re.compile(r"\[\s*+system|function_block", re.IGNORECASE)
_SIGNATURE = re.compile(r"generated\s++with\s++j?fuzzylite", re.IGNORECASE)


def check_dialect(dialect: str | None, suffix: str) -> None:
    if dialect is not None:
        as_choice(dialect, "dialect", DIALECTS[suffix])


def parse(text: str, path: str, suffix: str, dialect: str | None, block: str | None = None) -> System:
    text = text.replace("\ufeff", "")  # Saving again or joining files leaves more than the first mark.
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
    return "".join(f"{line}\n" for line in within_limit(lines))


def _dialect_of(text: str, path: str, suffix: str, notes: list[Note]) -> str:
    named = [(line, str(entries["dialect"])) for line, entries in notes if "dialect" in entries]
    for line, dialect in named:
        if dialect not in DIALECTS[suffix]:
            raise FormatError(f"{dialect[:40]!r} is no dialect of {suffix} files", path, line)
        if dialect != named[0][1]:
            raise FormatError("fastci's comments name two dialects; choose by dialect=", path, line)
    if named:
        return named[0][1]
    return "fuzzylite" if _SIGNATURE.search(_BODY.split(text, 1)[0]) else DIALECTS[suffix][0]
