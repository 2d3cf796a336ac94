"""What a format's reader is given, and the readers of the formats that Oxigraph parses as they stand."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO, cast

from pyoxigraph import Quad, RdfFormat, parse

from kg.ingest.rdf import limits
from kg.model.settings import Settings

_OXIGRAPH_POSITION = re.compile(r"^Parser error (?:at|between) line .*?: ")


@dataclass
class DocumentText:
    """A decoded document, and the warnings that reading it gives."""

    content: str
    base: str
    settings: Settings
    server: str | None = None
    """The URL at which the sender reached this server."""
    warnings: list[str] = field(default_factory=list)


def read_turtle(text: DocumentText) -> list[Quad]:
    """TriG holds all of Turtle and N-Triples. Only N-Quads needs a parser of its own."""
    limits.check_brackets(text.content, limits.TURTLE_TOKENS)
    try:
        return list(parse(text.content, RdfFormat.TRIG, base_iri=text.base))
    except SyntaxError as error:
        try:
            return list(parse(text.content, RdfFormat.N_QUADS))
        except SyntaxError as other:
            further = (other.lineno or 0) > (error.lineno or 0) + 1
            raise (_oxigraph_error("N-Quads", other) if further else _oxigraph_error("Turtle", error)) from error


def read_nquads(text: DocumentText) -> list[Quad]:
    limits.check_brackets(text.content, limits.TURTLE_TOKENS)
    try:
        return list(parse(text.content, RdfFormat.N_QUADS))
    except SyntaxError as error:
        try:
            return list(parse(text.content, RdfFormat.TRIG, base_iri=text.base))
        except SyntaxError:
            raise _oxigraph_error("N-Quads", error) from error


def read_rdf_xml(text: DocumentText) -> list[Quad]:
    limits.check_xml(text.content, text.settings.push.max_mb)
    try:
        return list(parse(text.content, RdfFormat.RDF_XML, base_iri=text.base))
    except SyntaxError as error:
        raise _oxigraph_error("RDF/XML", error, _TagByTag(text.content).error_position(text.base)) from error


def _oxigraph_error(syntax: str, error: SyntaxError, where: str | None = None) -> Exception:
    where = f"line {error.lineno}, column {error.offset}" if error.lineno else where
    return limits.syntax_error(syntax, where, _OXIGRAPH_POSITION.sub("", error.msg))


class _TagByTag:
    """Oxigraph gives no position for a fault in RDF/XML, so it is fed one tag at a time until it stops."""

    def __init__(self, content: str) -> None:
        self._content = content
        self._pieces: Iterator[re.Match[str]] = re.finditer(r"[^>]{0,256}>|[^>]{1,256}", content)
        self._reached = 0

    def read(self, size: int) -> bytes:
        if (piece := next(self._pieces, None)) is None:
            return b""
        self._reached = piece.end()
        return piece[0].encode()

    def error_position(self, base: str) -> str | None:
        try:
            list(parse(cast(IO[bytes], self), RdfFormat.RDF_XML, base_iri=base))
        except SyntaxError:
            return limits.position(self._content, max(self._content.rfind("<", 0, self._reached), 0))
        return None
