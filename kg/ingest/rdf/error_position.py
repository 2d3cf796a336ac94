"""Finds the line and column of a fault that a parser names but does not place.

The parser is given ever shorter beginnings of the document. The shortest that shows the same fault ends at it.
"""

import json
import re
import time
from bisect import bisect_left
from collections.abc import Callable
from itertools import count
from typing import Any
from xml.parsers import expat

from kg.ingest.rdf import limits

_TIMEOUT = 5.0
_STRINGS = re.compile(r'"(?:[^"\\]++|\\.)*+"(\s*+:)?')


def position_in_json(content: str, fails: Callable[[str], bool], declarations: str) -> str | None:
    """`declarations` is the key that gives the others their meaning, wherever in its object it stands."""
    keys = [found.start() for found in _STRINGS.finditer(content) if found[1]]
    document = json.loads(content, object_pairs_hook=tuple)
    kept = None if fails(_beginning(document, -1, declarations)) else declarations
    found = _first(len(keys), lambda last: fails(_beginning(document, last, kept)))
    return None if found is None else limits.position(content, keys[found])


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
    return None if found is None else limits.position(content, len(encoded[: starts[found][0]].decode()))


def _first(total: int, fails: Callable[[int], bool]) -> int | None:
    """`None` if the search would hold up the refusal for long."""
    deadline = time.monotonic() + _TIMEOUT
    found = bisect_left(range(total), True, key=lambda last: time.monotonic() > deadline or fails(last))
    return found if found < total and time.monotonic() <= deadline else None


def _beginning(document: Any, last: int, kept: str | None) -> str:
    """The document, whose objects are tuples of pairs, with its keys up to number `last` and all under `kept`."""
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
