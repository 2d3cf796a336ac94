"""Parses JSON of any size in bounded memory.

The standard library parses each value that fits in a window of the text. A larger array or object is handed out
as a stream of its parts, to which the same applies.
"""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, TextIO

from kg.ingest.wrappers.nested.fields import Elements, Members
from kg.model.errors import Unreadable

WINDOW = 256 * 1024
_LONGEST_STRING = 128 * 1024 * 1024
# What remains of a literal, a number or an escape that the end of the window cuts in two.
_CUT_TOKEN = re.compile(r"[\w\\.+-]{0,12}\Z")
# RFC 7464 puts a record separator before each document, and joined files keep their byte-order marks.
_NEXT_TOKEN = re.compile(r"[^ \t\r\n\x1e\ufeff]")
_DOCUMENT_END = re.compile(r"[ \t]*([\r\n{\[\x1e]|\Z)")
_STRAYS = {
    ",": "a comma",
    "]": "a closing bracket",
    "}": "a closing brace",
    "/": "a comment",
    "#": "a comment",
    "'": "a single quote",
    "`": "a backtick",
}


class MalformedJson(Unreadable):
    """The text breaks the grammar of JSON, as opposed to a fault of the stream beneath it."""

    def __init__(self, fault: str, line: int, cut_short: bool) -> None:
        super().__init__(f"not valid JSON at line {line}: {fault}")
        self.fault = fault
        self.cut_short = cut_short
        """Whether more text might have mended it."""


class Scanner:
    """A position in a JSON text. `on_advance` is called each time the window moves on."""

    def __init__(self, stream: TextIO, on_advance: Callable[[], None]) -> None:
        self._stream = stream
        self._on_advance = on_advance
        # Line breaks and tabs inside strings are common in hand-made files, and harm nothing.
        self._decode = json.JSONDecoder(strict=False).raw_decode
        self._text = ""
        self._at = 0
        self._ended = False
        self._lines_before = 0

    @property
    def line(self) -> int:
        return self._line_at(self._at)

    def peek(self) -> str:
        """The first character of the next token, or nothing at the end of the text."""
        while True:
            token = _NEXT_TOKEN.search(self._text, self._at)
            self._at = token.start() if token else len(self._text)
            if self._ended or len(self._text) - self._at >= WINDOW:
                return token[0] if token else ""
            self._advance(2 * WINDOW)

    def value(self, whole_line: bool = False) -> Any:
        """The next value. If it is malformed, or with `whole_line` followed by litter, the position stays before it."""
        first = self.peek()
        try:
            value, end = self._decode(self._text, self._at)
        except json.JSONDecodeError as error:
            cut = error.msg.startswith("Unterminated string") or bool(_CUT_TOKEN.match(self._text, error.pos))
            if self._ended or not cut:
                fault = error.msg.removesuffix(" at").removesuffix(" starting")
                raise self._malformed(fault, error.pos, cut) from None
            return self._large_value(first)
        except RecursionError:
            raise self._malformed("values are nested too deeply", self._at) from None
        except ValueError:
            raise self._malformed("a number has thousands of digits", self._at) from None
        if whole_line and not _DOCUMENT_END.match(self._text, end):
            raise self._malformed("text follows the document", end)
        self._at = end
        return value

    def elements(self) -> Iterator[Any]:
        """The elements of the array that comes next."""
        self._expect("[")
        more = self.peek() != "]" or self._expect("]") != "]"
        while more:
            yield from _drained_after(self.value())
            more = self._expect(",]") == ","

    def skip_line(self) -> None:
        while (end := self._text.find("\n", self._at)) < 0 and not self._ended:
            self._at = len(self._text)
            self._advance(WINDOW)
        self._at = end + 1 if end >= 0 else len(self._text)

    def _members(self) -> Iterator[tuple[str, Any]]:
        self._expect("{")
        more = self.peek() != "}" or self._expect("}") != "}"
        while more:
            if self.peek() != '"':
                raise self._malformed("expecting a name in double quotes", self._at)
            name = self.value()
            self._expect(":")
            for value in _drained_after(self.value()):
                yield name, value
            more = self._expect(",}") == ","

    def _large_value(self, first: str) -> Any:
        if first == "[":
            return Elements(self.elements())
        if first == "{":
            return Members(self._members())
        if len(self._text) > _LONGEST_STRING:
            raise self._malformed("a string is too long or never ends", self._at)
        self._advance(len(self._text))
        return self.value()

    def _expect(self, characters: str) -> str:
        found = self.peek()
        if not found or found not in characters:
            raise self._malformed("expecting " + " or ".join(map(repr, characters)), self._at)
        self._at += 1
        return found

    def _advance(self, characters: int) -> None:
        self._on_advance()
        more = self._stream.read(characters)
        self._ended = not more
        self._lines_before += self._text.count("\n", 0, self._at)
        self._text, self._at = self._text[self._at :] + more, 0

    def _line_at(self, position: int) -> int:
        return self._lines_before + self._text.count("\n", 0, position) + 1

    def _malformed(self, fault: str, position: int, cut_short: bool = False) -> MalformedJson:
        if self._ended and not _NEXT_TOKEN.search(self._text, position):
            fault = "the file ends in the middle of a value"
        elif fault.startswith("Expecting") and (found := _STRAYS.get(self._text[position : position + 1])):
            fault += f", found {found}"
        return MalformedJson(fault[0].lower() + fault[1:], self._line_at(position), cut_short)


def _drained_after(value: Any) -> Iterator[Any]:
    """Yield a value, then pass over what its consumer left unread, so that parsing resumes behind it."""
    yield value
    if isinstance(value, Elements | Members):
        for _ in value.parts:
            pass
