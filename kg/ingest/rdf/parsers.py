"""Parses Turtle, N-Quads and RDF/XML with Oxigraph, and PROV-JSON, PROV-XML and PROV-N with the `prov` package."""

import io
import json
import re
import secrets
import threading
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import IO, TYPE_CHECKING, Any, NamedTuple, cast

from pyoxigraph import Literal, Quad, RdfFormat, Triple, parse

from kg.ingest.rdf.syntax import (
    JSON_TOKENS,
    TURTLE_TOKENS,
    check_brackets,
    check_xml,
    position,
    position_in_json,
    position_in_xml,
    syntax_error,
)
from kg.model.settings import Settings

_OXIGRAPH_POSITION = re.compile(r"^Parser error (?:at|between) line .*?: ")
if TYPE_CHECKING:
    from prov.model import ProvDocument

_XSD_DECLARATION = re.compile(r"(?m)^[ \t]*prefix[ \t]+xsd[ \t]+<http://www\.w3\.org/2001/XMLSchema>")
_NO_LANGUAGE = re.compile(r"""(xml:lang\s*+=\s*+(["']))(?=\2)""")
_LINE = re.compile(r"^line \d+, ")
_CATCHING = threading.Lock()
"""Warnings are caught for the whole process, so two readings at once would get each other's."""
_Locator = Callable[[str, Callable[[str], bool]], str | None]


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
    """Parse TriG, which includes Turtle and N-Triples. Only N-Quads needs a parser of its own."""
    check_brackets(text.content, TURTLE_TOKENS)
    try:
        return list(parse(text.content, RdfFormat.TRIG, base_iri=text.base))
    except SyntaxError as error:
        try:
            return list(parse(text.content, RdfFormat.N_QUADS))
        except SyntaxError as other:
            further = (other.lineno or 0) > (error.lineno or 0) + 1
            raise (_oxigraph_error("N-Quads", other) if further else _oxigraph_error("Turtle", error)) from error


def read_nquads(text: DocumentText) -> list[Quad]:
    check_brackets(text.content, TURTLE_TOKENS)
    try:
        return list(parse(text.content, RdfFormat.N_QUADS))
    except SyntaxError as error:
        try:
            return list(parse(text.content, RdfFormat.TRIG, base_iri=text.base))
        except SyntaxError:
            raise _oxigraph_error("N-Quads", error) from error


def read_rdf_xml(text: DocumentText) -> list[Quad]:
    check_xml(text.content, text.settings.push.max_mb)
    # `xml:lang=""` cancels an inherited language. Oxigraph refuses it, so a private tag stands in while it parses.
    tag = f"x-{secrets.token_hex(4)}-{secrets.token_hex(4)}"
    content, cancelled = _NO_LANGUAGE.subn(rf"\1{tag}", text.content)
    try:
        quads = list(parse(content, RdfFormat.RDF_XML, base_iri=text.base))
    except SyntaxError as error:
        raise _oxigraph_error("RDF/XML", error, _TagByTag(content).error_position(text.base)) from error
    return [Quad(each.subject, each.predicate, _without(tag, each.object)) for each in quads] if cancelled else quads


def _without(tag: str, term: Any) -> Any:
    """Take a language tag off a literal, and out of its text, which may quote XML."""
    if isinstance(term, Triple):
        return Triple(term.subject, term.predicate, _without(tag, term.object))
    if not isinstance(term, Literal):
        return term
    value = term.value.replace(tag, "")
    if term.language is None:
        return Literal(value, datatype=term.datatype)
    return Literal(value) if term.language == tag else Literal(value, language=term.language, direction=term.direction)


def load_json(text: DocumentText) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            key = Counter(key for key, _ in pairs).most_common(1)[0][0]
            text.warnings.append(f"the key {key!r} is repeated in one object; only its last value is kept")
        return found

    check_brackets(text.content, JSON_TOKENS)
    try:
        return json.loads(text.content, object_pairs_hook=unique)
    except json.JSONDecodeError as error:
        raise syntax_error("JSON", f"line {error.lineno}, column {error.colno}", error.msg) from error
    except ValueError as error:
        raise syntax_error("JSON", None, str(error)) from error


def _oxigraph_error(syntax: str, error: SyntaxError, where: str | None = None) -> Exception:
    where = f"line {error.lineno}, column {error.offset}" if error.lineno else where
    return syntax_error(syntax, where, _OXIGRAPH_POSITION.sub("", error.msg))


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
            return position(self._content, max(self._content.rfind("<", 0, self._reached), 0))
        return None


def read_prov_json(text: DocumentText) -> list[Quad]:
    load_json(text)
    return _convert(text, "json", "PROV-JSON", partial(position_in_json, declarations="prefix"))


def read_prov_xml(text: DocumentText) -> list[Quad]:
    check_xml(text.content, text.settings.push.max_mb)
    return _convert(text, "xml", "PROV-XML", position_in_xml)


def read_prov_n(text: DocumentText) -> list[Quad]:
    # Many tools declare `xsd` without its "#", which `prov` refuses. It is predeclared, so the line can go.
    text.content = _XSD_DECLARATION.sub(lambda found: " " * len(found[0]), text.content)
    return _convert(text, "provn", "PROV-N")


def _convert(text: DocumentText, serializer: str, syntax: str, place: _Locator | None = None) -> list[Quad]:
    quads, notes, fault = _attempt(text.content, serializer, text.base)
    if fault:
        where = place and place(text.content, lambda part: _attempt(part, serializer, text.base).fault == fault)
        raise syntax_error(syntax, where, _LINE.sub("", fault) if where else fault)
    text.warnings += notes
    return quads


class _Reading(NamedTuple):
    quads: list[Quad]
    warnings: list[str]
    fault: str = ""


def _attempt(content: str, serializer: str, base: str) -> _Reading:
    from prov.model import ProvDocument, ProvWarning

    try:
        with _CATCHING, warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ProvWarning)
            document = ProvDocument.deserialize(io.BytesIO(content.encode()), format=serializer)
            lone = _one_sided(document)
            trig = document.serialize(format="rdf", rdf_format="trig")
        quads = list(parse(trig, RdfFormat.TRIG, base_iri=base))
    except Exception as error:  # noqa: BLE001 (`prov` lets through whatever its parsers and rdflib raise)
        return _Reading([], [], _OXIGRAPH_POSITION.sub("", str(error)) or type(error).__name__)
    notes = [str(each.message) for each in caught if issubclass(each.category, ProvWarning)]
    # `prov` skips a relation that lacks a party, with a warning that has no class of its own.
    skipped = (note.removeprefix("PROV-N statement skipped: ") for note in notes if " requires a value for " in note)
    notes += [f"{record} names one party and nothing else, which PROV-O cannot say; it is left out" for record in lone]
    return _Reading(quads, notes, next(skipped, ""))


def _one_sided(document: "ProvDocument") -> list[str]:
    records = (record for bundle in (document, *document.bundles) for record in bundle.get_records())
    return [str(each) for each in records if each.is_relation() and not each.identifier and len(each.attributes) < 2]
