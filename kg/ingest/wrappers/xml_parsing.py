"""Parse XML as a stream, safely, for each format that is built on it."""

import re
from collections.abc import Callable, Iterable, Iterator
from xml.parsers import expat

from kg.ingest.wrappers.encoding import decode_head
from kg.model.errors import Unreadable

_LONGEST_ENTITY = 1000
_REFERENCE = re.compile(r"&(?!#|(?:amp|lt|gt|quot|apos);)")
_WORKBOOK = re.compile(r"\s*+(?:<[?!][^>]*+>\s*+)*+<(?:\w++:)?Workbook\s[^>]*?microsoft-com:office:spreadsheet")


def is_workbook(head: bytes) -> bool:
    """Tell whether a file is an XML Spreadsheet 2003."""
    return b"<" in head[:64] and bool(_WORKBOOK.match(decode_head(head)))


def parse_xml(
    chunks: Iterable[str | bytes],
    start: Callable[[str, dict[str, str]], None],
    text: Callable[[str], None],
    end: Callable[[str], None],
    whole: bool = True,
) -> None:
    """Parse XML as a stream. External entities and DTDs have no handler, so nothing is fetched."""
    for _ in feed_xml(chunks, start, text, end, whole):
        pass


def feed_xml(
    chunks: Iterable[str | bytes],
    start: Callable[[str, dict[str, str]], None],
    text: Callable[[str], None],
    end: Callable[[str], None],
    whole: bool = True,
) -> Iterator[None]:
    """Parse as `parse_xml` does, pausing after each chunk."""
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.CharacterDataHandler, parser.EndElementHandler = start, text, end
    parser.EntityDeclHandler = _check_entity
    try:
        for chunk in chunks:
            parser.Parse(chunk, False)
            yield
        parser.Parse(b"", whole)
        yield
    except expat.ExpatError as error:
        raise Unreadable(f"not well-formed XML at line {error.lineno}: {expat.ErrorString(error.code)}") from error


def without_prefixes(name: str, attributes: dict[str, str]) -> tuple[str, dict[str, str]]:
    """Return the local names of an element and of its attributes."""
    return name.rpartition(":")[2], {key.rpartition(":")[2]: value for key, value in attributes.items()}


def _check_entity(name: str, is_parameter: bool, value: str | None, *_: object) -> None:
    if value and (len(value) > _LONGEST_ENTITY or _REFERENCE.search(value)):
        raise Unreadable(f"the XML entity {name} is long or made of other entities, which could expand without bound")


def whole_number(text: str | None, default: int) -> int:
    digits = (text or "").strip()
    return int(digits) if digits.isdecimal() and len(digits) < 10 else default
