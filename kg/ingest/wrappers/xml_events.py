"""Parses XML as a stream, without fetching or multiplying anything."""

import re
from collections.abc import Callable, Iterable
from xml.parsers import expat

from kg.model.errors import Unreadable

_LONGEST_ENTITY = 1000
_REFERENCE = re.compile(r"&(?!#|(?:amp|lt|gt|quot|apos);)")


def parse_xml(
    chunks: Iterable[str | bytes],
    start: Callable[[str, dict[str, str]], None],
    text: Callable[[str], None],
    end: Callable[[str], None],
    whole: bool = True,
) -> None:
    """With no handler for them, the parser passes over external entities and DTDs."""
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.CharacterDataHandler, parser.EndElementHandler = start, text, end
    parser.EntityDeclHandler = _check_entity
    try:
        for chunk in chunks:
            parser.Parse(chunk, False)
        parser.Parse(b"", whole)
    except expat.ExpatError as error:
        raise Unreadable(f"not well-formed XML at line {error.lineno}: {expat.ErrorString(error.code)}") from error


def _check_entity(name: str, is_parameter: bool, value: str | None, *_: object) -> None:
    if value and (len(value) > _LONGEST_ENTITY or _REFERENCE.search(value)):
        raise Unreadable(f"the XML entity {name} is long or made of other entities, which could expand without bound")
