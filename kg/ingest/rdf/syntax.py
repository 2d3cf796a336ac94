"""Checks a document's size and depth before parsing, and finds the line and column of a syntax error.

Deep nesting crashes or stalls parsers. Where a parser gives no position, it is given ever shorter beginnings of the
document: the shortest that shows the same error ends at it.
"""

import json
import re
import time
from bisect import bisect_left
from collections.abc import Callable
from itertools import count
from typing import Any
from xml.parsers import expat

from kg.model.errors import BadInput, TooLarge

MAX_DEPTH = 64
_MAX_ENTITY = 256

# Each pattern steps over strings, IRIs and comments, and captures what opens or closes a level.
_STRING = r'"(?:[^"\\]++|\\.)*+"?'
_LONG_STRINGS = "|".join(rf"{q * 3}(?:[^{q}\\]++|\\.|{q}(?!{q}{q}))*+(?:{q * 3})?" for q in "\"'")
JSON_TOKENS = re.compile(rf"{_STRING}|([\[{{])|([\]}}])", re.DOTALL)
TURTLE_TOKENS = re.compile(
    rf"(<<|[\[({{])|(>>|[\])}}])|<[^<>\s]*+>|{_LONG_STRINGS}|{_STRING}|'(?:[^'\\]++|\\.)*+'?|#[^\r\n]*+|\\.", re.DOTALL
)
_TIMEOUT = 5.0
_STRINGS = re.compile(r'"(?:[^"\\]++|\\.)*+"(\s*+:)?')


def check_size(size: int, max_mb: int) -> None:
    if size > max_mb << 20:
        remedy = "Split it, or raise `max_mb` under [push] in kg.toml."
        raise TooLarge(f"the document is larger than the limit of {max_mb} MB", remedy)


def check_brackets(text: str, tokens: re.Pattern[str]) -> None:
    if sum(map(text.count, ("[", "(", "{", "<<"))) <= MAX_DEPTH:
        return
    depth = 0
    for token in tokens.finditer(text):
        if token.lastindex:
            depth = depth + 1 if token.lastindex == 1 else max(depth - 1, 0)
            if depth > MAX_DEPTH:
                raise _too_deep(position(text, token.start()))


def check_xml(text: str, max_mb: int) -> None:
    """Check the syntax, depth and entities of XML. An entity may only be short text, as a namespace is."""
    parser, depth = expat.ParserCreate(), 0

    def here() -> str:
        return f"line {parser.CurrentLineNumber}, column {parser.CurrentColumnNumber + 1}"

    def enter(name: str, attributes: object) -> None:
        nonlocal depth
        depth += 1
        if depth > 2 * MAX_DEPTH:  # a node and its property are an element each
            raise _too_deep(here())

    def leave(name: str) -> None:
        nonlocal depth
        depth -= 1

    def declare(name: str, is_parameter: bool, value: str | None, *source: object) -> None:
        if is_parameter or value is None or len(value) > _MAX_ENTITY or set(value) & set("&<"):
            raise BadInput(f"{here()}: the XML entity {name!r} is external, nested or long", "Write its text in place.")
        check_size(len(text) + text.count("&") * len(value), max_mb)
        declared.append(name)

    declared: list[str] = []
    parser.StartElementHandler, parser.EndElementHandler, parser.EntityDeclHandler = enter, leave, declare
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        where = f"line {error.lineno}, column {error.offset + 1}"
        raise syntax_error("XML", where, expat.ErrorString(error.code)) from error
    # Oxigraph also honours declarations that expat skips: repeated ones, and those in a comment.
    if "<!DOCTYPE" in text.upper() and text.count("<!ENTITY") > len(declared):
        raise BadInput("an XML entity is declared twice, or inside a comment", "Remove that declaration.")


def position(text: str, offset: int) -> str:
    line, start = text.count("\n", 0, offset) + 1, text.rfind("\n", 0, offset)
    return f"line {line}, column {offset - start}"


def syntax_error(syntax: str, where: str | None, fault: str) -> BadInput:
    cause = f"not valid {syntax}{f' at {where}' if where else ''}: {fault}"
    return BadInput(cause, "Correct it and push again; nothing was stored.")


def _too_deep(where: str) -> TooLarge:
    return TooLarge(f"{where}: nested deeper than the limit of {MAX_DEPTH} levels", "Name the inner nodes by IRIs.")


def position_in_json(content: str, fails: Callable[[str], bool], declarations: str) -> str | None:
    """Locate an error in JSON. `declarations` is the key that gives the others their meaning, wherever it stands."""
    keys = [found.start() for found in _STRINGS.finditer(content) if found[1]]
    document = json.loads(content, object_pairs_hook=tuple)
    kept = None if fails(_beginning(document, -1, declarations)) else declarations
    found = _first(len(keys), lambda last: fails(_beginning(document, last, kept)))
    return None if found is None else position(content, keys[found])


def position_in_xml(content: str, fails: Callable[[str], bool]) -> str | None:
    parser, encoded = expat.ParserCreate(), content.encode()
    starts: list[tuple[int, str]] = []
    closing = [""]

    def enter(name: str, attributes: object) -> None:
        starts.append((parser.CurrentByteIndex, closing[-1]))
        closing.append(f"</{name}>{closing[-1]}")

    def fails_with(last: int) -> bool:
        end, tags = starts[last + 1]
        return fails(encoded[:end].decode() + tags)

    parser.StartElementHandler, parser.EndElementHandler = enter, lambda name: closing.pop()
    parser.Parse(encoded, True)
    starts.append((len(encoded), ""))
    found = _first(len(starts) - 1, fails_with)
    return None if found is None else position(content, len(encoded[: starts[found][0]].decode()))


def _first(total: int, fails: Callable[[int], bool]) -> int | None:
    """Bisect for the first number that fails. Return `None` if that would hold up the refusal for long."""
    deadline = time.monotonic() + _TIMEOUT
    found = bisect_left(range(total), True, key=lambda last: time.monotonic() > deadline or fails(last))
    return found if found < total and time.monotonic() <= deadline else None


def _beginning(document: Any, last: int, kept: str | None) -> str:
    """Cut a document, whose objects are tuples of pairs, to its keys up to number `last` and all under `kept`."""
    numbers = count()

    def cut(value: Any, whole: bool) -> Any:
        if isinstance(value, list):
            return [cut(item, whole) for item in value]
        if not isinstance(value, tuple):
            return value
        members = {}
        for key, item in value:
            wanted = next(numbers) <= last or whole or key == kept
            inner = cut(item, whole or key == kept)
            if wanted:
                members[key] = inner
        return members

    return json.dumps(cut(document, False))
