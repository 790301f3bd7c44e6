"""XML as a tree whose elements know their lines. Tags and attributes' names are in lower case."""

import codecs
from collections.abc import Sequence
from typing import NoReturn
from xml.parsers import expat

from fastci._core.errors import FormatError, LimitError
from fastci._core.typing import Floats
from fastci.bayes._formats.draft import check_size
from fastci.bayes._formats.numerals import NotANumber, parse_numbers

MAX_DEPTH = 100
MAX_ELEMENTS = 5_000_000
MAX_DECLARED = 100  # Attributes in a DTD. expat goes through them all for each element.

NOT_XML = r"\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff"  # For a pattern's set of characters.
DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>'

_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
_ESCAPES = str.maketrans(
    {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\t": "&#9;", "\n": "&#10;", "\r": "&#13;"}
)


def escaped(text: str) -> str:
    """Return text as it may stand in an element or between double quotes."""
    return text.translate(_ESCAPES)


class Element:
    """A leaf holds no container that the garbage collector must visit, as a large file has very many."""

    __slots__ = ("attributes", "children", "content", "line", "path", "tag")

    def __init__(self, tag: str, attributes: dict[str, str], path: str, line: int) -> None:
        self.tag, self.attributes, self.path, self.line = tag, attributes, path, line
        self.children: Sequence[Element] = ()
        self.content = ""  # Of a leaf.

    def fail(self, reason: str, lines_down: int = 0) -> NoReturn:
        raise FormatError(reason, self.path, self.line + lines_down) from None

    def allow(self, *tags: str) -> None:
        """Refuse any other child, since it might change the network's meaning."""
        for child in self.children:
            if child.tag not in tags:
                expected = ", ".join(f"<{tag}>" for tag in tags) or "text"
                child.fail(f"<{child.tag:.40}> cannot be read in <{self.tag}>, only {expected}")

    def every(self, tag: str) -> list["Element"]:
        return [child for child in self.children if child.tag == tag]

    def optional(self, tag: str) -> "Element | None":
        if len(found := self.every(tag)) > 1:
            found[1].fail(f"<{self.tag}> has more than one <{tag}>")
        return found[0] if found else None

    def one(self, tag: str) -> "Element":
        return self.optional(tag) or self.fail(f"<{self.tag}> has no <{tag}>")

    def text(self) -> str:
        self.allow()
        return self.content

    def numbers(self) -> Floats:
        text = self.text()
        try:
            return parse_numbers(text)
        except NotANumber as error:
            reason = f"expected a number in <{self.tag}>, got {error.word!r}"
            self.fail(reason, text.count("\n", 0, error.offset))


def check_count(text: str, path: str) -> None:
    """Raise `LimitError` if XML that fastci has made has too many elements to be read again."""
    check_size(text.count("<") - text.count("</") - text.count("<?"), MAX_ELEMENTS, "elements", path)


def parse_xml(data: bytes, path: str, root: str) -> Element:
    """Return the outermost element, whose tag must be `root`. No entity is expanded, and nothing fetched."""
    # Editors add a byte-order mark or blank lines, and leave the declaration as it was.
    parser = expat.ParserCreate(next((name for mark, name in _MARKS.items() if data.startswith(mark)), None))
    body = data.removeprefix(codecs.BOM_UTF8).lstrip()
    skipped = len((data[: len(data) - len(body)] + b"<").splitlines()) - 1
    elements: list[Element] = []  # Those that are open, each with its children so far after it.
    opened: list[int] = []  # The places of the open ones.
    pieces: list[str] = []  # The text since the last start.
    count = declared = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal count
        line, count = parser.CurrentLineNumber + skipped, count + 1
        if count > MAX_ELEMENTS:
            check_size(count, MAX_ELEMENTS, "elements", path)
        if len(opened) >= MAX_DEPTH:
            raise LimitError(
                f"{path}, line {line}: elements are nested above the limit of {MAX_DEPTH} levels; "
                "no network needs that, so remove them"
            )
        if attributes and not all(map(str.islower, attributes)):
            attributes = {key.lower(): value for key, value in attributes.items()}
        opened.append(len(elements))
        elements.append(Element(tag.lower(), attributes, path, line))
        pieces.clear()

    def end(_: str) -> None:
        if (place := opened.pop()) == len(elements) - 1:
            elements[place].content = "".join(pieces)
        else:
            elements[place].children = elements[place + 1 :]
            del elements[place + 1 :]

    def declare(*_: object) -> None:
        nonlocal declared
        if (declared := declared + 1) > MAX_DECLARED:
            raise LimitError(
                f"{path}, line {parser.CurrentLineNumber + skipped}: the DOCTYPE declares attributes above "
                f"the limit of {MAX_DECLARED}; it is not used, so remove it"
            )

    def refuse_entity(name: str, *_: object) -> NoReturn:
        reason = f"the entity {name[:40]!r} is not expanded; write its text in its place"
        raise FormatError(reason, path, parser.CurrentLineNumber + skipped)

    parser.buffer_text = parser.specified_attributes = True
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.AttlistDeclHandler = pieces.append, declare
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    try:
        parser.Parse(body, True)
    except expat.ExpatError as error:
        reason = f"this is not valid XML: {expat.ErrorString(error.code)}"
        raise FormatError(reason, path, error.lineno + skipped) from None
    except (FormatError, LimitError):
        raise
    except (LookupError, ValueError, Warning) as error:
        reason = f"its encoding cannot be read ({error!s:.80}); save it as UTF-8"
        raise FormatError(reason, path, 1 + skipped) from None
    if (found := elements.pop()).tag != root:  # Left there, it would live on in the handlers' cycle.
        found.fail(f"expected <{root}> as the outermost element, got <{found.tag:.40}>")
    return found
