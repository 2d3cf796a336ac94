"""From the bytes of a document, in any format that can be pushed, to RDF 1.1 quads without blank nodes."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import quote, urljoin

from pyoxigraph import Literal, NamedNode, Quad, Triple
from werkzeug.http import parse_options_header

from kg.ingest.rdf import limits
from kg.ingest.rdf.formats import format_named, format_of
from kg.ingest.rdf.reading import DocumentText
from kg.ingest.rdf.skolem import skolemise
from kg.model.errors import BadInput
from kg.model.notation import iri
from kg.model.settings import Settings
from kg.values.encodings import detect_encoding, xml_encoding

_NO_BASE = "https://w3id.org/lake-kg/document/"
_CONTENT_URL = {NamedNode(f"{scheme}://schema.org/contentUrl") for scheme in ("http", "https")}
_RDFLIB_DEFAULT_GRAPH = NamedNode("urn:x-rdflib:default")
_MAX_WARNINGS = 50


@dataclass(frozen=True)
class ParsedDocument:
    quads: list[Quad]
    """The default graph stands for the pushed graphs."""
    warnings: list[str]


def parse_document(
    content: bytes,
    media_type: str | None,
    *,
    name: str | None,
    base: str | None,
    settings: Settings,
    server: str | None = None,
) -> ParsedDocument:
    """Without a `base`, relative IRIs resolve under an IRI that is made from the name, or else from the content."""
    limits.check_size(len(content), settings.push.max_mb)
    labelled = format_named(media_type, name)
    own_base = f"{_NO_BASE}{hashlib.sha256(name.encode() if name else content).hexdigest()[:24]}/"
    text = DocumentText(_decode(content, media_type), iri(base).value if base else own_base, settings, server)
    quads = format_of(text.content, labelled).read(text) if text.content.strip() else []
    quads = skolemise(_storable(quad, base) for quad in quads)
    if not base and any(own_base in str(quad) for quad in quads):
        text.warnings.append(f"the document has no base, so its relative IRIs are read under {own_base}")
    warnings = list(dict.fromkeys(text.warnings))
    if len(warnings) > _MAX_WARNINGS:
        warnings[_MAX_WARNINGS:] = [f"and {len(warnings) - _MAX_WARNINGS:,} more warnings"]
    return ParsedDocument(quads, warnings)


def _decode(content: bytes, media_type: str | None) -> str:
    encoding: str | None = detect_encoding(content[:1024])
    if encoding == "utf-8":  # nothing in the bytes says otherwise, so a label may
        declared = xml_encoding(content[:1024]) or ""
        # A declaration that could be read as ASCII is left over from before the text was recoded.
        declared = "" if declared.lower().startswith(("utf-16", "utf-32")) else declared
        encoding = declared or parse_options_header(media_type)[1].get("charset")
    try:
        text = content.decode(encoding or "utf-8")
        # Oxigraph would refuse the encoding that the declaration still names.
        return '<?xml version="1.0"?>' + text.partition("?>")[2] if text.startswith("<?xml ") else text
    except LookupError as error:
        raise BadInput(f"the encoding {encoding!r} is unknown", "Save the document as UTF-8.") from error
    except UnicodeDecodeError as error:
        before = content[: error.start].decode(encoding or "utf-8", "replace")
        cause = f"{limits.position(before, len(before))}: the document is not {encoding or 'UTF-8'} text"
        raise BadInput(cause, "Save it as UTF-8, uncompressed.") from error


def _storable(quad: Quad, base: str | None) -> Quad:
    if quad.graph_name == _RDFLIB_DEFAULT_GRAPH:
        quad = Quad(quad.subject, quad.predicate, quad.object)
    value = quad.object
    if isinstance(value, Triple):
        raise BadInput(f"the catalog holds RDF 1.1, which has no triple terms: {value}", "Use rdf:Statement.")
    if isinstance(value, Literal) and value.direction:
        raise BadInput(f"the catalog holds RDF 1.1, which has no text direction: {value}", "Keep the language only.")
    # Croissant gives a file's place as text, relative to the document, and only here is the document's place known.
    if base and isinstance(value, Literal) and quad.predicate in _CONTENT_URL and ":" not in value.value:
        with suppress(ValueError):
            location = NamedNode(urljoin(base, quote(value.value, safe="/%")))
            return Quad(quad.subject, quad.predicate, location, quad.graph_name)
    return quad
