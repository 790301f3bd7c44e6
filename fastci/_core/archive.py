"""The lasting file format: an `.npz` of numbered arrays, and of "fastci", which is JSON in bytes.

The JSON has the format's `version`, the `writer`'s version of fastci, and the `value`. `stored.py` says what
a value may be, and how a class makes itself storable.
"""

import json
import os
import re
import zipfile
import zlib
from importlib import import_module
from tokenize import TokenError
from typing import Any

import numpy as np

from fastci._core.errors import FormatError, LimitError
from fastci._core.files import replacing
from fastci._core.memory import check_memory
from fastci._core.stored import FAULTS, decode, encode, parse, read_array
from fastci._core.typing import Array

VERSION = 1
# `write` packs nothing, but a user may. A file that unpacks to more bytes may grow only by this factor.
MAX_UNPACKED, MAX_RATIO = 200_000_000, 100
_INDEX = "fastci"
# `zipfile` has a RuntimeError for encryption and unknown methods. NumPy tokenises a header that is odd.
_DAMAGE = (*FAULTS, zipfile.BadZipFile, zlib.error, RuntimeError, OSError, TokenError, SyntaxError)


def write(value: Any, path: str | os.PathLike[str], place: str = "the value") -> None:
    """Store a value. Whatever happens meanwhile, `path` has either its old content or the new one, whole."""
    arrays: dict[str, Any] = {}

    def keep(array: Array) -> str:
        arrays[name := str(len(arrays))] = array
        return name

    writer = import_module("fastci").__version__
    index = {"version": VERSION, "writer": writer, "value": encode(value, keep, place)}
    arrays[_INDEX] = np.frombuffer(json.dumps(index).encode(), np.uint8)
    with replacing(path) as file:
        np.savez(file, **arrays)


def read(path: str | os.PathLike[str]) -> Any:
    """Return the value in a file, or raise `FormatError` if it is damaged, foreign or too new."""
    with open(os.fspath(path), "rb") as file:
        if file.read(2) != b"PK":
            raise FormatError("this is not a file that fastci saved: it is no .npz archive", path)
        try:
            with zipfile.ZipFile(file) as members:
                _check_packing(members, os.fstat(file.fileno()).st_size, path)
                return _value_in(members, path)
        except (FormatError, LimitError):
            raise
        except MemoryError as error:  # A few bytes can name a model of any size.
            raise LimitError(
                f"{os.fspath(path)} holds a model that does not fit in memory: {error}"
            ) from None
        except _DAMAGE as error:
            raise FormatError(f"the file is damaged or cut short: {error}", path) from error


def _check_packing(members: zipfile.ZipFile, packed: int, path: str | os.PathLike[str]) -> None:
    # Only for these two methods does `zipfile` unpack no more than a member's stated size.
    if {member.compress_type for member in members.infolist()} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise FormatError("the archive is packed by another method than deflate; zip it again", path)
    size, loading = sum(member.file_size for member in members.infolist()), f"loading {os.fspath(path)}"
    check_memory(size, loading, "zip it again without compression", max(MAX_UNPACKED, MAX_RATIO * packed))
    check_memory(size, loading, "use a machine with more memory")


def _value_in(members: zipfile.ZipFile, path: str | os.PathLike[str]) -> Any:
    unread = {member.filename.removesuffix(".npy"): member for member in members.infolist()}
    if _INDEX not in unread:
        raise FormatError("this is not a file that fastci saved: the archive holds other things", path)

    def fetch(name: str) -> Array:
        with members.open(unread.pop(name)) as member:  # Once each, so that memory is bounded by their sizes.
            array = read_array(member)
            if member.read(1):  # The checksum is compared only at the end.
                raise ValueError(f"the array {name} is longer than its header says")
        return array

    index = parse(fetch(_INDEX).tobytes())
    if index["version"] != VERSION:
        raise FormatError(
            f"fastci {index['writer']!s:.30} saved this in format {index['version']!s:.30}, and this fastci "
            f"reads formats up to {VERSION}; upgrade fastci",
            path,
        )
    try:
        return decode(index["value"], fetch)
    except FAULTS as error:
        if isinstance(error, LimitError) or not (reason := too_new(str(index["writer"]))):
            raise
        raise FormatError(f"{reason}: {error}", path) from error


def too_new(writer: str) -> str | None:
    """Explain an unreadable value if a later fastci wrote it, which may have more classes or keywords."""
    reader = import_module("fastci").__version__
    theirs, ours = ([int(number) for number in re.findall(r"\d{1,9}", text)[:3]] for text in (writer, reader))
    if theirs <= ours:
        return None
    return f"fastci {writer:.30} wrote this, and it has something that fastci {reader} lacks; upgrade fastci"
