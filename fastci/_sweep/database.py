"""Using an SQLite file safely: transactions, errors that name the file, and one driver at a time."""

import contextlib
import errno
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Any

from fastci._core.errors import FormatError
from fastci._core.files import as_path

BUSY_SECONDS = 60  # How long a writer waits for readers, and a reader for the writer.


def as_store_path(path: Any, name: str) -> str:
    if os.path.exists(path := as_path(path, name) or ".") and not os.path.isfile(path):
        raise ValueError(f"{name} must be a file, but {path} is not a regular one")
    return path


def as_uri(path: PurePath) -> str:
    """Name an absolute path to SQLite. It refuses a host, so that of a Windows share goes in the path."""
    rest = path.as_uri().removeprefix("file://")
    return f"file://{rest}" if rest.startswith("/") else f"file:////{rest}"


def connect(path: str, mode: str = "rw", timeout: float = BUSY_SECONDS) -> sqlite3.Connection:
    """Open a file. Readers too ask to write, to undo a killed writer's last change; SQLite does not insist.

    Nothing else may open a store: on POSIX, closing any handle drops all of the process's locks on the file.
    """
    uri = f"{as_uri(Path(path).absolute())}?mode={mode}"
    connection = sqlite3.connect(uri, timeout=timeout, isolation_level=None, uri=True)
    connection.execute("PRAGMA trusted_schema = OFF")
    return connection


@contextlib.contextmanager
def transaction(connection: sqlite3.Connection, kind: str = "IMMEDIATE") -> Iterator[None]:
    """Make all of the block's changes or none. The default journal needs no shared memory, unlike WAL."""
    with connection:
        connection.execute(f"BEGIN {kind}")
        yield


@contextlib.contextmanager
def named_errors(path: str) -> Iterator[None]:
    """Turn SQLite's errors into `OSError` and `FormatError`."""
    try:
        yield
    except (sqlite3.Error, UnicodeDecodeError) as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_NOTADB:
            raise FormatError("this is not a store of sweeps: it is no SQLite file", path) from None
        number, advice = {
            sqlite3.SQLITE_FULL: (errno.ENOSPC, "stored runs are kept: make room, and call again"),
            sqlite3.SQLITE_IOERR: (
                errno.EIO,
                "check the free space, the quota, and that files can be locked",
            ),
            sqlite3.SQLITE_BUSY: (errno.EBUSY, f"another program has held it for {BUSY_SECONDS} s"),
            sqlite3.SQLITE_READONLY: (errno.EACCES, "the file and its folder must be writable"),
            sqlite3.SQLITE_CANTOPEN: (errno.EACCES, "check the permissions and the free space"),
        }.get(code, (None, None))
        if number is None:
            raise FormatError(f"the store is damaged or cut short: {error}", path) from error
        raise OSError(number, f"{error}; {advice}", path) from error


@contextlib.contextmanager
def sole_driver(path: str) -> Iterator[None]:
    """Hold a lock on a file beside the store. It ends with this process, and children do not inherit it."""
    name = os.path.realpath(path) + "-lock"
    os.stat(os.path.dirname(name))
    with contextlib.ExitStack() as held:
        with named_errors(path):
            try:
                lock = held.enter_context(contextlib.closing(connect(name, "rwc", timeout=0.5)))
                lock.execute("PRAGMA journal_mode = OFF")
                lock.execute("BEGIN EXCLUSIVE")
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
                raise ValueError(
                    f"the store {path} is in use by another sweep; give each driver a store of its own"
                ) from None
        yield
