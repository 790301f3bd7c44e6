"""Cutting an FCL file into function blocks, sections and statements."""

import math
import re
from dataclasses import dataclass, field
from typing import NamedTuple, NoReturn

from fastci._core.errors import FormatError
from fastci.fuzzy._files.fcl_names import SECTIONS, STRUCTURE

_COMMENT = r"\(\*.*?(?:\*\)|\Z)|/\*.*?(?:\*/|\Z)|(?://|#)[^\n]*+"
_COMMENTS = {"jfuzzylogic": _COMMENT, "fuzzylite": rf"{_COMMENT}|^[ \t]*+%[^\n]*+"}
_CLOSERS = {"(*": "*)", "/*": "*/"}
_NAME = r"[^\s:;,()=]++"
_KEYS = "RANGE|METHOD|ACCU|ACT|AND|OR|DEFAULT|LOCK|ENABLED"
_STRUCTURE = rf"(?:{'|'.join(sorted(STRUCTURE))})(?![^\s;])"
_START = rf"(TERM)\s++({_NAME})\s*+:\s*+=|(RULE)(?:\s++({_NAME})|\d++)?\s*+:|({_KEYS})\s*+:(?:\s*+=)?"
_STATEMENT = re.compile(_START, re.I)
_DECLARATION = re.compile(rf"({_NAME}(?:\s*+,\s*+{_NAME})*+)\s*+:(?!\s*+=)\s*+(\w++)(?:\s*+:=\s*+{_NAME})?")
# fuzzylite needs no semicolons, so a statement also ends where the next begins.
_END = re.compile(rf";|(?<![^\s)])(?=[A-Z])(?={_START}|{_STRUCTURE})|\Z", re.I)
_HEADING = re.compile(_STRUCTURE, re.I)
_TITLE = re.compile(rf"\s*+(?!{_STRUCTURE}|{_START})(?P<title>{_NAME})", re.I)
_MORE_TITLE = re.compile(rf"(?:[ \t]++(?!{_STRUCTURE}|{_START})[^\s;:]++)*+", re.I)
_GAP = re.compile(r"[\s;]*+")


class Statement(NamedTuple):
    """`key` is a keyword in capitals, or "VAR" for a declaration, whose `name` may be a list."""

    line: int
    key: str
    name: str
    value: str


@dataclass
class Section:
    line: int
    kind: str
    name: str
    statements: list[Statement] = field(default_factory=list)


@dataclass
class FunctionBlock:
    line: int
    name: str
    sections: list[Section] = field(default_factory=list)
    extent: tuple[int, float] = (0, math.inf)  # The lines on which the block before it and it itself end.


class Scanner:
    def __init__(self, text: str, path: str, dialect: str) -> None:
        self._path, self._place, self._counted, self._line = path, 0, 0, 1
        self._text = re.sub(_COMMENTS[dialect], self._blank, text, flags=re.S | re.M)

    def function_blocks(self) -> list[FunctionBlock]:
        blocks: list[FunctionBlock] = []
        start = 0
        while self._advance() < len(self._text) or not blocks:
            line = self._line
            self._heading("FUNCTION_BLOCK")
            blocks.append(block := FunctionBlock(line, self._title()))
            while (kind := self._heading(*SECTIONS, "END_FUNCTION_BLOCK")) in SECTIONS:
                block.sections.append(self._section(kind))
            block.extent, start = (start, self._line), self._line
        blocks[-1].extent = blocks[-1].extent[0], math.inf
        return blocks

    def _blank(self, comment: re.Match[str]) -> str:
        """Keep a comment's line ends, so that lines keep their numbers."""
        text = comment[0]
        if not text[2:].endswith(_CLOSERS.get(text[:2], "")):
            line = comment.string.count("\n", 0, comment.start()) + 1
            raise FormatError("the comment that starts here is not closed", self._path, line)
        return " " + "\n" * text.count("\n")

    def _advance(self) -> int:
        """Go to the start of the next word, and return its place."""
        self._take(_GAP)
        self._line += self._text.count("\n", self._counted, self._place)
        self._counted = self._place
        return self._place

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self._text, self._place):
            self._place = match.end()
        return match

    def _fail(self, expected: str) -> NoReturn:
        found = self._text[self._counted : self._counted + 40].partition("\n")[0].strip()
        got = repr(found) if found else "the end of the file"
        raise FormatError(f"expected {expected}, got {got}", self._path, self._line)

    def _heading(self, *allowed: str) -> str:
        self._advance()
        if not (match := self._take(_HEADING)) or match[0].upper() not in allowed:
            self._fail(" or ".join(allowed))
        return match[0].upper()

    def _title(self) -> str:
        if not (first := self._take(_TITLE)):
            return ""
        rest = self._take(_MORE_TITLE)
        return " ".join([first["title"], *(rest[0].split() if rest else [])])

    def _section(self, kind: str) -> Section:
        declares = kind.startswith("VAR")
        section = Section(self._line, kind, "" if declares else self._title())
        while self._advance() < len(self._text) and not _HEADING.match(self._text, self._place):
            if declares and (match := self._take(_DECLARATION)):
                section.statements.append(Statement(self._line, "VAR", match[1], match[2]))
            elif match := self._take(_STATEMENT):
                end = _END.search(self._text, self._place)
                assert end
                value, self._place = self._text[self._place : end.start()].strip(), end.start()
                key = (match[1] or match[3] or match[5]).upper()
                section.statements.append(Statement(self._line, key, match[2] or "", value))
            else:
                example = (
                    "x : REAL;" if declares else "RULE 1 : IF ..." if kind[0] == "R" else "TERM low := ..."
                )
                self._fail(f"a statement such as '{example}', or {SECTIONS[kind]}")
        self._heading(SECTIONS[kind])
        return section
