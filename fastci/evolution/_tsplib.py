"""Reading TSPLIB95 files: travelling salesman problems, and their tours."""

import array
import bisect
import os
import re
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from fastci._core.errors import FormatError
from fastci._core.files import as_path, read_text
from fastci._core.typing import Array, Floats, Ints
from fastci.evolution._instance import LARGEST_COORDINATE, METRICS, Instance

MAX_CHARACTERS = 200_000_000

_LINE = re.compile(r"[^\n]*+\n?")
_KEYWORD = re.compile(r"\s*([A-Za-z]\w*)\s*:?(.*)")
_FIELDS = {
    *("NAME", "TYPE", "COMMENT", "DIMENSION", "CAPACITY", "EDGE_WEIGHT_TYPE", "EDGE_WEIGHT_FORMAT"),
    *("EDGE_DATA_FORMAT", "NODE_COORD_TYPE", "DISPLAY_DATA_TYPE"),
}
_SECTIONS = {"NODE_COORD_SECTION", "DISPLAY_DATA_SECTION", "EDGE_WEIGHT_SECTION", "TOUR_SECTION"}
_SIDE_CONDITIONS = {"FIXED_EDGES_SECTION", "EDGE_DATA_SECTION", "DEMAND_SECTION", "DEPOT_SECTION"}
# Whether the numbers fill the lower triangle row by row, and the diagonal. Columns mirror rows.
_TRIANGLES = {
    f"{side}{diagonal}_{order}": ((side == "LOWER") == (order == "ROW"), bool(diagonal))
    for side in ("UPPER", "LOWER")
    for diagonal in ("", "_DIAG")
    for order in ("ROW", "COL")
}


@dataclass
class _Section:
    """Numbers, and for each line that holds some, its number and how many have come by its end."""

    line: int
    numbers: "array.array[float]" = field(default_factory=lambda: array.array("d"))
    lines: "array.array[int]" = field(default_factory=lambda: array.array("q"))
    ends: "array.array[int]" = field(default_factory=lambda: array.array("q"))

    def line_of(self, position: int) -> int:
        """Return the line of a number, or the last line if there are not so many."""
        place = min(bisect.bisect_right(self.ends, position), len(self.lines) - 1)
        return self.lines[place] if self.lines else self.line


class _File:
    """The fields and sections of a file of one of some types."""

    def __init__(self, path: str | os.PathLike[str], types: tuple[str, ...]) -> None:
        self.path = path = as_path(path)
        self.comments: list[str] = []
        self.fields: dict[str, tuple[str, int]] = {}
        self.sections: dict[str, _Section] = {}
        section = None
        for line, found in enumerate(_LINE.finditer(read_text(path, MAX_CHARACTERS)), 1):
            if match := _KEYWORD.match(text := found[0]):
                if (keyword := match[1].upper()) == "EOF":
                    break
                section = self._open(keyword, match[2].strip(), line)
                if keyword == "TYPE":
                    self.choice("TYPE", types)
                text = match[2] if section else ""
            if words := text.split():
                self._extend(section, words, line)
        if not (self.fields or self.sections or self.comments):
            raise FormatError("the file is empty", path)

    def _open(self, keyword: str, value: str, line: int) -> _Section | None:
        if keyword in self.fields or keyword in self.sections:
            raise FormatError(f"{keyword} comes a second time", self.path, line)
        if keyword in _SECTIONS:
            return self.sections.setdefault(keyword, _Section(line))
        if keyword in _SIDE_CONDITIONS:
            reason = f"{keyword} adds conditions that distances cannot express; remove it to do without them"
            raise FormatError(reason, self.path, line)
        if keyword not in _FIELDS:
            raise FormatError(
                f"expected a number or a keyword of TSPLIB, got {keyword!r:.40}", self.path, line
            )
        if keyword == "COMMENT":
            self.comments.append(value)
        else:
            self.fields[keyword] = value, line
        return None

    def _extend(self, section: _Section | None, words: list[str], line: int) -> None:
        if section is None:
            raise FormatError(f"expected a keyword of TSPLIB, got {words[0]!r:.40}", self.path, line)
        before = len(section.numbers)
        try:  # Python alone would take 1_0 for 10.
            section.numbers.extend(float(word.replace("_", "?")) for word in words)
        except ValueError:
            word = words[len(section.numbers) - before]
            reason = f"expected numbers such as 12.5, with blanks between them, got {word!r:.40}"
            raise FormatError(reason, self.path, line) from None
        section.lines.append(line)
        section.ends.append(len(section.numbers))

    def value(self, keyword: str) -> tuple[str, int]:
        if keyword not in self.fields:
            raise FormatError(f"{keyword} is missing", self.path)
        return self.fields[keyword]

    def choice(self, keyword: str, choices: Collection[str]) -> str:
        """Return the first word of a field; remarks may follow it."""
        value, line = self.value(keyword)
        if (word := [*value.upper().split(), ""][0]) not in choices:
            raise FormatError(f"{keyword} must be {' or '.join(choices)}, got {value!r:.40}", self.path, line)
        return word

    def dimension(self) -> int:
        value, line = self.value("DIMENSION")
        if not re.fullmatch(r"[0-9]{1,15}", value) or int(value) == 0:
            raise FormatError(f"DIMENSION must be a number of cities, got {value!r:.40}", self.path, line)
        return int(value)

    def numbers(self, keyword: str) -> Floats:
        if keyword not in self.sections:
            raise FormatError(f"{keyword} is missing", self.path)
        numbers = np.asarray(self.sections[keyword].numbers)
        if len(wrong := np.flatnonzero(~(np.abs(numbers) <= LARGEST_COORDINATE))):
            reason = f"numbers must be within {LARGEST_COORDINATE:g}, got {numbers[wrong[0]]}"
            raise self.fault(reason, keyword, wrong[0])
        return numbers

    def fault(self, reason: str, keyword: str, position: int) -> FormatError:
        return FormatError(reason, self.path, self.sections[keyword].line_of(position))

    def check_count(self, keyword: str, found: int, wanted: int, things: str, stride: int = 1) -> None:
        if found != wanted:
            reason = f"{keyword} has {found:,} {things}, but DIMENSION calls for {wanted:,}"
            raise self.fault(reason, keyword, min(found, wanted) * stride)

    def cities(self, keyword: str, labels: Floats, stride: int = 1) -> Ints:
        """Return each of the labels 1 to n, less one."""
        repeated = np.ones(len(labels), bool)
        repeated[np.unique(labels, return_index=True)[1]] = False
        if len(wrong := np.flatnonzero(repeated | (labels < 1) | (labels > len(labels)) | (labels % 1 != 0))):
            again = " again" * int(repeated[wrong[0]])
            reason = f"cities must be numbered from 1 to {len(labels)}, got {labels[wrong[0]]:.15g}{again}"
            raise self.fault(reason, keyword, wrong[0] * stride)
        return labels.astype(np.int64) - 1


def _coordinates(file: _File, keyword: str, axes: int) -> Floats:
    numbers = file.numbers(keyword)
    counts = np.diff(file.sections[keyword].ends, prepend=0)
    if len(wrong := np.flatnonzero(counts != axes + 1)):
        reason = f"expected a city's number and {axes} coordinates, got {counts[wrong[0]]} numbers"
        raise file.fault(reason, keyword, wrong[0] * (axes + 1))
    file.check_count(keyword, len(counts), file.dimension(), "cities", axes + 1)
    rows = numbers.reshape(-1, axes + 1)
    return rows[np.argsort(file.cities(keyword, rows[:, 0], axes + 1)), 1:]


def _weights(file: _File) -> Floats:
    n, keyword = file.dimension(), "EDGE_WEIGHT_SECTION"
    layout, numbers = file.choice("EDGE_WEIGHT_FORMAT", ("FULL_MATRIX", *_TRIANGLES)), file.numbers(keyword)
    if layout == "FULL_MATRIX":
        file.check_count(keyword, len(numbers), n * n, "numbers")
        matrix: Array = numbers.reshape(n, n)
    else:
        lower, diagonal = _TRIANGLES[layout]
        file.check_count(keyword, len(numbers), n * (n - 1) // 2 + n * diagonal, "numbers")
        matrix, triangle = np.zeros((n, n)), np.tri(n, k=diagonal - 1, dtype=bool)
        for side in matrix, matrix.T:
            side[triangle if lower else triangle.T] = numbers
    np.fill_diagonal(matrix, 0)
    return matrix


def read_tsplib(path: str | os.PathLike[str]) -> Instance:
    """Read a travelling salesman problem, symmetric or not, from a TSPLIB95 file, which may be gzipped.

    Parameters
    ----------
    path : str or path-like
        A file of the type TSP or ATSP, with any of the format's matrices, or any of its metrics but SPECIAL.

    Returns
    -------
    Instance
        It has `name`, `comment`, `metric`, `coordinates` and `distances`, and serves as a matrix of
        distances. Cities are numbered from 0.

    Raises
    ------
    FormatError
        If the file is not such a problem. It names the line.
    LimitError
        If the file has more than 200 million characters.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> lines = "DIMENSION: 2", "EDGE_WEIGHT_TYPE: EUC_2D", "NODE_COORD_SECTION", "1 0 0", "2 3 4"
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = (path := pathlib.Path(folder, "two.tsp")).write_text("\\n".join(lines))
    ...     read_tsplib(path).distances
    array([[0., 5.],
           [5., 0.]])
    """
    file = _File(path, ("TSP", "ATSP"))
    metric = file.choice("EDGE_WEIGHT_TYPE", ("EXPLICIT", *METRICS))
    coordinates = weights = None
    if metric != "EXPLICIT":
        if listed := file.sections.get("EDGE_WEIGHT_SECTION"):
            raise FormatError(f"listed weights need the type EXPLICIT, not {metric}", path, listed.line)
        coordinates = _coordinates(file, "NODE_COORD_SECTION", METRICS[metric][0])
    else:
        weights = _weights(file)
        if "NODE_COORD_SECTION" in file.sections:
            solid = 4 in file.sections["NODE_COORD_SECTION"].ends[:1]
            coordinates = _coordinates(file, "NODE_COORD_SECTION", 2 + solid)
        elif "DISPLAY_DATA_SECTION" in file.sections:
            coordinates = _coordinates(file, "DISPLAY_DATA_SECTION", 2)
    name, _ = file.fields.get("NAME", ("", 0))
    return Instance(name, metric, coordinates, weights, "\n".join(file.comments))


def read_tour(path: str | os.PathLike[str]) -> Ints:
    """Read the one tour in a TSPLIB95 file of the type TOUR, which may be gzipped.

    Returns
    -------
    array of shape (cities,)
        The cities in order, numbered from 0.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = (path := pathlib.Path(folder, "three.tour")).write_text("TOUR_SECTION\\n1 3 2 -1")
    ...     read_tour(path)
    array([0, 2, 1])
    """
    file, keyword = _File(path, ("TOUR",)), "TOUR_SECTION"
    numbers = file.numbers(keyword)
    size = int(np.argmax(np.append(numbers, -1) == -1))
    if len(more := np.flatnonzero(numbers[size:] != -1)):
        raise file.fault("a second tour begins here; keep one tour in a file", keyword, size + more[0])
    if "DIMENSION" in file.fields:
        file.check_count(keyword, size, file.dimension(), "cities")
    elif not 0 < size < len(numbers):
        raise file.fault("a tour must list its cities, and then -1", keyword, size)
    return file.cities(keyword, numbers[:size])
