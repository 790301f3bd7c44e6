"""`fastci.save` and `fastci.load`."""

import os
from typing import Any

from fastci._core import archive
from fastci._core.files import as_path


def save(obj: Any, path: str | os.PathLike[str]) -> None:
    """Store a model in a file that every later version of fastci can load.

    The file appears whole or not at all, under exactly this name. It is an `.npz` with no pickle in it.

    Parameters
    ----------
    obj
        A model, a search, a space, an algorithm, an operator or a result; or lists, tuples and dicts of
        them, of arrays and of plain values.
    path : str or path-like

    Raises
    ------
    TypeError
        If `obj` holds anything else, such as a function. The message says where.

    Examples
    --------
    >>> import os, tempfile
    >>> import fastci
    >>> net = fastci.neural.Hopfield.from_patterns([1, -1, 1])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     fastci.save(net, path := os.path.join(folder, "net.npz"))
    ...     fastci.load(path)
    <Hopfield network of 3 neurons>
    """
    archive.write(obj, as_path(path, "path, in save(obj, path),"), "obj")


def load(path: str | os.PathLike[str]) -> Any:
    """Return what `save` stored. Loading runs no code from the file, and builds only fastci's own classes.

    Raises
    ------
    fastci.FormatError
        If the file is damaged, is not fastci's, or has a newer format.
    """
    return archive.read(as_path(path))
