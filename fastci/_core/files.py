"""Reading and writing model files."""

import contextlib
import gzip
import os
import secrets
import shutil
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from fastci._core.errors import FormatError, LimitError

_PART = 1 << 20  # A read allocates all that it asks for, however short the file.


def as_path(path: Any, name: str = "path") -> str:
    """Return a user's name of a file as a string."""
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"{name} must be a file's name, as a string or a path, got {type(path).__name__}")
    if "\0" in (text := os.fsdecode(path)):
        raise ValueError(f"{name} must be a file's name, which has no NUL character, got {text!r:.80}")
    return text


def format_suffix(path: str | os.PathLike[str]) -> str:
    """Return the suffix that names a file's format, in lower case: ".bif" for "Alarm.BIF.gz"."""
    return os.path.splitext(os.fspath(path).lower().removesuffix(".gz"))[1]


def read_text(path: str | os.PathLike[str], max_characters: int) -> str:
    """Return a UTF-8 file's text with "\\n" for line ends, unzipped if its name ends in ".gz"."""
    return _read(path, max_characters, "characters", mode="rt", encoding="utf-8-sig")


def read_bytes(path: str | os.PathLike[str], max_bytes: int) -> bytes:
    """Return a file's bytes, unzipped likewise, for formats that name their own encoding."""
    return _read(path, max_bytes, "bytes", mode="rb")


def _read(path: str | os.PathLike[str], limit: int, unit: str, **options: Any) -> Any:
    opener = gzip.open if os.fspath(path).lower().endswith(".gz") else open
    try:
        with opener(path, **options) as file:
            parts, size = [], 0
            while part := file.read(min(_PART, limit + 1 - size)):
                parts.append(part)
                size += len(part)
    except UnicodeDecodeError:
        raise FormatError("the file is not UTF-8 text; save it as UTF-8", path) from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise FormatError(f"the file cannot be unzipped: {error}", path) from None
    if size > limit:
        raise LimitError(
            f"{os.fspath(path)} holds more than the limit of {limit:,} {unit}; "
            "build a model of that size from arrays"
        )
    return part.join(parts)  # The last part is an empty text, or empty bytes.


def write_text(path: str | os.PathLike[str], text: str) -> None:
    """Replace a file by UTF-8 text, zipped if its name ends in ".gz"."""
    with replacing(path) as file:
        zipped = os.fspath(path).lower().endswith(".gz")
        file.write(gzip.compress(text.encode(), mtime=0) if zipped else text.encode())


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a new file that takes the place of `path` once it is whole."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise ValueError(f"{os.fspath(path)} exists, and is not a regular file")
    partial = target.with_name(f".{target.name:.50}.{secrets.token_hex(4)}.partial")
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()
