"""Reading and writing networks in other programs' formats."""

import io
import os
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from fastci._core.checks import as_choice
from fastci._core.errors import FormatError, LimitError
from fastci._core.files import as_path, format_suffix, read_bytes, read_text, write_text
from fastci.bayes._formats import bif, elements, hugin, uai, xdsl, xmlbif
from fastci.bayes._formats.draft import check_model
from fastci.bayes._markov import MarkovNet
from fastci.bayes._model import Model
from fastci.bayes._names import State
from fastci.bayes._network import BayesNet

MAX_CHARACTERS = 200_000_000
DIALECTS = ("standard", "pgmpy", "pyagrum")


class _Format(NamedTuple):
    load: Callable[[str, int], Any]
    parse: Callable[..., Any]
    lines: Callable[..., Iterator[str]]
    holds: tuple[str, ...]


_DIRECTED = ("BayesNet", "DecisionNet")
_XMLBIF = _Format(read_bytes, xmlbif.parse_xmlbif, xmlbif.format_xmlbif, _DIRECTED)
_FORMATS = {
    ".bif": _Format(read_text, bif.parse_bif, bif.format_bif, ("BayesNet",)),
    ".bifxml": _XMLBIF,
    ".xml": _XMLBIF,
    ".xmlbif": _XMLBIF,
    ".net": _Format(read_text, hugin.parse_net, hugin.format_net, _DIRECTED),
    ".xdsl": _Format(read_bytes, xdsl.parse_xdsl, xdsl.format_xdsl, _DIRECTED),
    ".uai": _Format(read_text, uai.parse_uai, uai.format_uai, ("BayesNet", "MarkovNet")),
}


def read(path: str | os.PathLike[str], *, dialect: str | None = None) -> Any:
    """Read a network from a BIF, XMLBIF, NET, XDSL or UAI file.

    Parameters
    ----------
    path : str or path
        Its suffix names the format: ".bif"; ".bifxml", ".xmlbif" or ".xml"; ".net"; ".xdsl"; or ".uai".
        A zipped file has ".gz" after that.
    dialect : {"standard", "pgmpy", "pyagrum"}, optional
        For UAI and XDSL, whose tables these programs lay out in other orders than the standard's. By default
        a file that names its writer is read in that order, and any other by the standard, with a warning
        if it looks like theirs.

    Returns
    -------
    BayesNet, MarkovNet or DecisionNet
        A `DecisionNet` if the file has decisions or utilities. A `MarkovNet` from a UAI file whose factors
        are not conditional probabilities. Variables and states are in the file's order. Their names are
        strings, except that UAI numbers its states.

    Raises
    ------
    fastci.FormatError
        If the file holds no valid network, or a part that fastci has no model for. It names the line.
    fastci.LimitError
        If it has more than 200 million characters, a million variables, 10 million states, or 100 million
        numbers in its tables.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from fastci.bayes import read
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "coin.bif")
    ...     _ = path.write_text('''
    ...         variable coin { type discrete [ 2 ] { heads, tails }; }
    ...         probability ( coin ) { table 0.5, 0.5; }''')
    ...     read(path).states["coin"]
    ('heads', 'tails')
    """
    path = as_path(path)
    form, options = _format_of(path, dialect)
    return form.parse(form.load(path, MAX_CHARACTERS), path, *options)


def write(net: Any, path: str | os.PathLike[str], *, dialect: str | None = None) -> None:
    """Write a network to a BIF, XMLBIF, NET, XDSL or UAI file, which appears whole or not at all.

    `read` gives back the same names, orders and bits. States that are numbers or booleans come back as
    their text, except from UAI.

    Parameters
    ----------
    net : BayesNet, MarkovNet or DecisionNet
        Only UAI holds a `MarkovNet`, and only XMLBIF, NET and XDSL hold a `DecisionNet`.
    path : str or path
        Its suffix names the format, as in `read`.
    dialect : {"standard", "pgmpy", "pyagrum"}, optional
        For UAI and XDSL. By default the file follows the standard, and in UAI it is of the kind MARKOV, which
        both programs read rightly. "standard" writes a `BayesNet` as BAYES. "pyagrum" lays out its tables for
        `pyagrum.loadBN`, which misreads both formats where a variable has several parents. "pgmpy" is the
        default.

    Raises
    ------
    ValueError
        If the format cannot hold this kind of network, or one of its names.
    fastci.LimitError
        If the file would be too large for `read`.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from fastci.bayes import BayesNet, read, write
    >>> net = BayesNet({"coin": ["heads", "tails"]}, {}, {"coin": [0.25, 0.75]})
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write(net, pathlib.Path(folder, "coin.xdsl.gz"))
    ...     read(pathlib.Path(folder, "coin.xdsl.gz")).tables["coin"]
    array([0.25, 0.75])
    """
    kind, path = _kind_of(net), as_path(path)
    form, options = _format_of(path, dialect)
    if kind not in form.holds:
        able = ", ".join(suffix for suffix, other in _FORMATS.items() if kind in other.holds)
        raise ValueError(f"a {format_suffix(path)} file cannot hold a {kind}; these can: {able}")
    check_model(path, variables=len(net.states), states=sum(map(len, net.states.values())))
    text, size = io.StringIO(newline=""), 0
    for line in form.lines(net, *options):
        if (size := size + len(line.encode()) + 1) > MAX_CHARACTERS:
            raise LimitError(
                f"{path} would have more than the limit of {MAX_CHARACTERS:,} bytes; use fastci.save"
            )
        text.write(line + "\n")
    content = text.getvalue()
    if form.load is read_bytes:
        elements.check_count(content, path)
    write_text(path, content)


def read_evidence(path: str | os.PathLike[str], net: BayesNet | MarkovNet) -> dict[str, State]:
    """Read a UAI evidence file, which numbers the variables and states of `net` in their order.

    Returns
    -------
    dict
        The observed variables' states, by name, as queries take them.

    Raises
    ------
    fastci.FormatError
        If the file is not one case for this network. It names the line.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from fastci.bayes import BayesNet, read_evidence
    >>> net = BayesNet({"coin": ["heads", "tails"]}, {}, {"coin": [0.25, 0.75]})
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "coin.uai.evid")
    ...     _ = path.write_text("1  0 1")
    ...     read_evidence(path, net)
    {'coin': 'tails'}
    """
    path = as_path(path)
    if not isinstance(net, Model):
        raise TypeError(f"net must be a BayesNet or a MarkovNet, got {type(net).__name__}")
    return uai.parse_evidence(read_text(path, MAX_CHARACTERS), path, net)


def _format_of(path: str, dialect: str | None) -> tuple[_Format, tuple[Any, ...]]:
    """Return the format, and the further arguments of its functions."""
    if (suffix := format_suffix(path)) not in _FORMATS:
        hint = "; read_evidence reads evidence" if suffix == ".evid" else ""
        raise FormatError(
            f"the name must end in {', '.join(_FORMATS)}, with .gz after it if zipped{hint}", path
        )
    if suffix in (".uai", ".xdsl"):
        return _FORMATS[suffix], (None if dialect is None else as_choice(dialect, "dialect", DIALECTS),)
    if dialect is not None:
        raise ValueError(f"dialect is for .uai and .xdsl files only, got {dialect!r} for a {suffix} file")
    return _FORMATS[suffix], ()


def _kind_of(net: Any) -> str:
    if isinstance(net, Model):
        return "BayesNet" if isinstance(net, BayesNet) else "MarkovNet"
    from fastci.bayes._decisions.network import DecisionNet

    if not isinstance(net, DecisionNet):
        raise TypeError(f"net must be a BayesNet, a MarkovNet or a DecisionNet, got {type(net).__name__}")
    return "DecisionNet"
