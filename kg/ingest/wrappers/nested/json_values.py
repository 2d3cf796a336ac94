"""Parse JSON in bounded memory: lines and small files with the standard library, and large files with ijson."""

import json
import math
import re
import string
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from itertools import chain, islice
from typing import Any, TextIO

from kg.ingest.wrappers.nested.fields import Elements, Members
from kg.model.errors import Unreadable

WINDOW = 256 * 1024
_HELD_WINDOWS = 16
_DEEPEST = 400
_NAN = "1e9999"
"""Stands for NaN, which Python writes and ijson refuses."""
_NAN_NUMBER = Decimal(_NAN)
# RFC 7464 puts a record separator before each document, and joined files keep their byte-order marks.
_NEXT_TOKEN = re.compile(r"[^ \t\r\n\x1e\ufeff]")
_DOCUMENT_END = re.compile(r"[ \t]*([\r\n{\[\x1e]|\Z)")
_CUT_TOKEN = re.compile(r"[\w\\.+-]{0,12}\Z")
_WORD = string.ascii_letters + string.digits + "\\"
_LONE_SURROGATE = re.compile(r"\\ud[c-f](?<!\\ud[89ab]..\\ud.)..", re.IGNORECASE)
_CONTROL = re.compile(r"[\x00-\x1f]")
_STRAYS = {",": "a comma", "]": "a closing bracket", "}": "a closing brace", "'": "a single quote", "`": "a backtick"}
_STRAYS |= dict.fromkeys("/#", "a comment")
_REMEDY = "JSON allows no comments or trailing commas: remove them."
_TRAILING_COMMA = re.compile(r",\s*+[\]}]")
# Line breaks and tabs inside strings are common in hand-made files, and harm nothing.
_decode = json.JSONDecoder(strict=False).raw_decode


class MalformedJson(Unreadable):
    """The text is not JSON. `cut_short` says whether more text might have completed it."""

    def __init__(self, fault: str, line: int, cut_short: bool) -> None:
        remedy = _REMEDY if "comment" in fault or "trailing comma" in fault else ""
        super().__init__(f"not valid JSON at line {line}: {fault[0].lower()}{fault[1:]}", remedy)
        self.cut_short = cut_short


def parse_values(stream: TextIO, flush: Callable[[], None]) -> Iterator[Any]:
    """Yield the top-level values. In a large file they are `Elements` and `Members`, and `flush` is called often."""
    windows = iter(lambda: stream.read(WINDOW), "")
    held = list(islice(windows, _HELD_WINDOWS))
    if len(held) < _HELD_WINDOWS:
        yield from parse_text("".join(held))
    else:
        yield from _parts(_events(chain(held, windows), flush), 0)


def parse_text(text: str, by_line: bool = False) -> Iterator[Any]:
    """Yield the top-level values of a text. With `by_line`, only another document may follow one on its line."""
    at = 0
    while token := _NEXT_TOKEN.search(text, at):
        value, at = _value_at(text, token.start(), by_line or token[0] not in "[{")
        yield value


def parse_lines(stream: TextIO, flush: Callable[[], None], skip: Callable[[MalformedJson], None]) -> Iterator[Any]:
    """Yield the documents of JSON Lines, and pass each bad line to `skip`. A document may span several lines."""
    text, line, is_last = "", 1, False
    while not is_last:
        more = stream.read(max(WINDOW, len(text))) + stream.readline()
        text, at, is_last = text + more, 0, not more
        while token := _NEXT_TOKEN.search(text, at):
            try:
                value, at = _value_at(text, token.start(), True, line)
                yield value
            except MalformedJson as error:
                if error.cut_short and not is_last:
                    break
                skip(error)
                at = text.find("\n", token.start()) + 1 or len(text)
        text, line = text[at:], line + text.count("\n", 0, at)
        flush()


def _value_at(text: str, start: int, ends_line: bool, first_line: int | None = None) -> tuple[Any, int]:
    """Parse one value and return where it ends. Given `first_line`, an error names the line where the value starts."""
    at, cut_short = start, False
    try:
        value, at = _decode(text, start)
        if not ends_line or _DOCUMENT_END.match(text, at):
            return value, at
        fault = "text follows the document"
    except json.JSONDecodeError as error:
        at, fault = error.pos, error.msg.removesuffix(" at").removesuffix(" starting")
        cut_short = fault.startswith("Unterminated string") or bool(_CUT_TOKEN.match(text, at))
        if not _NEXT_TOKEN.search(text, at):
            fault = "the file ends in the middle of a value"
        elif text[at] in "]}" and text[max(at - 1000, 0) : at].rstrip().endswith(","):
            fault = "a trailing comma"
        elif fault.startswith("Expecting") and text[at] in _STRAYS:
            fault += f", found {_STRAYS[text[at]]}"
    except RecursionError:
        fault = "values are nested too deeply"
    except ValueError:
        fault = "a number has thousands of digits"
    raise MalformedJson(fault, (first_line or 1) + text.count("\n", 0, start if first_line else at), cut_short)


def _events(windows: Iterable[str], flush: Callable[[], None]) -> Iterator[tuple[str, Any]]:
    import ijson

    events, first, last = ijson.sendable_list(), 1, 1
    text = ""
    # With `use_float`, ijson would refuse an integer beyond 64 bits.
    parser = ijson.basic_parse_coro(events, multiple_values=True)
    try:
        for text, line_breaks in _standardised(windows):
            first, last = last, last + line_breaks
            parser.send(text.encode())
            yield from events
            events.clear()
            flush()
        parser.close()
    except (ijson.JSONError, ValueError, ArithmeticError) as error:
        # ijson gives no position, and the rest of its message quotes the file.
        fault = re.split(r"\n|\\n", str(error))[0].rpartition("error: ")[2].rstrip(".")
        lines = f"line {first}" if first == last else f"lines {first} to {last}"
        remedy = _REMEDY if "comment" in fault or _TRAILING_COMMA.search(text) else ""
        raise Unreadable(f"not valid JSON within {lines}: {fault}", remedy) from None
    yield from events


def _standardised(windows: Iterable[str]) -> Iterator[tuple[str, int]]:
    """Rewrite what only the standard library accepts, such as NaN, and count each window's line breaks."""
    rest, in_string = "", 0
    for window in chain(windows, "\n"):
        text = (rest + window).rstrip(_WORD)  # an escape or a word may go on in the next window
        rest = (rest + window)[len(text) :]
        # With the escaped quotes out of the way, every other piece between quotes is a string.
        pieces = _LONE_SURROGATE.sub("?", text.replace("\\\\", "\\u005c")).replace('\\"', "\\u0022").split('"')
        syntax, strings = '"'.join(pieces[in_string::2]), '"'.join(pieces[1 - in_string :: 2])
        if syntax:
            syntax = syntax.replace("NaN", _NAN).replace("Infinity", "1e999").replace("\x1e", " ")
            pieces[in_string::2] = syntax.replace("\ufeff", " ").split('"')
        if not strings.isprintable():
            pieces[1 - in_string :: 2] = _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", strings).split('"')
        in_string = (in_string + len(pieces) - 1) % 2
        if text:
            yield '"'.join(pieces), text.count("\n")


def _parts(events: Iterator[tuple[str, Any]], depth: int) -> Iterator[Any]:
    """Yield the elements of the open array, or the names and values of the open object, up to its end."""
    if depth > _DEEPEST:
        raise Unreadable("not valid JSON: values are nested too deeply")
    name = None
    for kind, value in events:
        if kind == "map_key":
            name = value
        elif value is not None or kind == "null":
            if type(value) is Decimal:
                value = math.nan if value == _NAN_NUMBER else float(value)
            yield value if name is None else (name, value)
        elif kind in ("end_map", "end_array"):
            return
        else:
            parts = _parts(events, depth + 1)
            value = Members(parts) if kind == "start_map" else Elements(parts)
            yield value if name is None else (name, value)
            for _ in parts:  # skip what the consumer left unread
                pass
