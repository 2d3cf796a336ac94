"""Parses a document, in any format that can be pushed, into RDF 1.1 quads without blank nodes.

The content decides the format, so a wrong extension is harmless.
"""

import hashlib
import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
from urllib.parse import quote, urljoin

from pyoxigraph import Literal, NamedNode, Quad, Triple
from werkzeug.http import parse_options_header

from kg.ingest.rdf.json_ld import read_json_ld
from kg.ingest.rdf.parsers import (
    DocumentText,
    read_nquads,
    read_prov_json,
    read_prov_n,
    read_prov_xml,
    read_rdf_xml,
    read_turtle,
)
from kg.ingest.rdf.skolem import skolemise
from kg.ingest.rdf.syntax import JSON_TOKENS, check_brackets, check_size, position
from kg.model.errors import BadInput, UnsupportedFormat
from kg.model.graphs import RDFLIB_DEFAULT
from kg.model.notation import iri
from kg.model.settings import Settings
from kg.values.encodings import detect_encoding, xml_encoding

_JSON = re.compile(r'\s*+(?:\{\s*+(?:"|\}\s*+\Z)|\[\s*+(?:[\[{"]|\]\s*+\Z))')
_XML = re.compile(r"\s*+<(?:[?!]|[\w.:-]++\s)")
_PROV_XML = re.compile(
    r"(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*+(?:\[.*?\])?\s*>)*+<(?:[\w.-]+:)?document\s", re.DOTALL
)
_PROV_N = re.compile(r"(?:\s|//[^\n]*+|/\*.*?\*/)*+document\s", re.DOTALL)
_PROV_RECORDS = """prefix entity activity agent bundle used wasGeneratedBy wasDerivedFrom wasAttributedTo wasInformedBy
    wasAssociatedWith actedOnBehalfOf wasStartedBy wasEndedBy wasInvalidatedBy wasInfluencedBy specializationOf
    alternateOf hadMember mentionOf"""
_UNTYPED = ("application/octet-stream", "text/plain", "application/x-www-form-urlencoded")
_NO_BASE = "https://w3id.org/lake-kg/document/"
_CONTENT_URL = {NamedNode(f"{scheme}://schema.org/contentUrl") for scheme in ("http", "https")}
_MAX_WARNINGS = 50


@dataclass
class Clues:
    """What is known of a document before it is parsed."""

    content: str
    labelled: "Format | None"
    """The format that its media type or extension names."""

    @cached_property
    def is_json(self) -> bool:
        return bool(_JSON.match(self.content))

    @cached_property
    def keys(self) -> frozenset[str]:
        """Return the keys of the top-level object, if it is JSON."""
        if not self.is_json:
            return frozenset()
        check_brackets(self.content, JSON_TOKENS)
        try:
            document = json.loads(self.content)
        except ValueError:
            return frozenset()
        return frozenset(document if isinstance(document, dict) else ())


class Format(NamedTuple):
    media_types: tuple[str, ...]
    extensions: tuple[str, ...]
    read: Callable[[DocumentText], list[Quad]]
    fits: Callable[[Clues], object] = lambda clues: False


def _is_prov_json(clues: Clues) -> bool:
    records = clues.keys.intersection(_PROV_RECORDS.split())
    return bool(records) and not any(key.startswith("@") for key in clues.keys)


def _is_turtle(clues: Clues) -> bool:
    opens_like_turtle = re.match(
        r"\s*+(?:[@#]|\{\s*+<|PREFIX\s|BASE\s|_:|<[^<>\s]*+>\s*+[<a])", clues.content, re.IGNORECASE
    )
    return bool(opens_like_turtle) and (clues.labelled is None or clues.labelled.read is not read_nquads)


_TURTLE = Format(
    (
        "text/turtle",
        "application/trig",
        "application/n-triples",
        "application/x-turtle",
        "application/x-trig",
        "text/n3",
    ),
    (".ttl", ".trig", ".nt", ".n3"),
    read_turtle,
    _is_turtle,
)
FORMATS = (
    Format(("application/provenance+json",), (), read_prov_json, _is_prov_json),
    Format(("application/ld+json", "application/json"), (".jsonld", ".json"), read_json_ld, lambda c: c.is_json),
    Format(("application/provenance+xml",), (".provx",), read_prov_xml, lambda c: _PROV_XML.match(c.content)),
    Format(
        ("application/rdf+xml", "application/xml", "text/xml"),
        (".rdf", ".owl", ".xml"),
        read_rdf_xml,
        lambda c: _XML.match(c.content),
    ),
    Format(("text/provenance-notation",), (".provn",), read_prov_n, lambda c: _PROV_N.match(c.content)),
    _TURTLE,
    Format(("application/n-quads", "text/x-nquads"), (".nq",), read_nquads),
)
"""The first that fits the content is taken, so a special kind of JSON or XML stands before the general one."""


def format_named(media_type: str | None, name: str | None) -> Format | None:
    media = (media_type or "").partition(";")[0].strip().lower()
    if not media or media in _UNTYPED:
        return next((each for each in FORMATS if (name or "").lower().endswith(each.extensions)), None)
    for each in FORMATS:
        if media in each.media_types:
            return each
    known = ", ".join(each.media_types[0] for each in FORMATS)
    raise UnsupportedFormat(f"{media} is not a format that can be pushed", f"Send one of {known}.")


def format_of(content: str, labelled: Format | None) -> Format:
    clues = Clues(content, labelled)
    return next((each for each in FORMATS if each.fits(clues)), labelled or _TURTLE)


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
    """Parse a document. With no `base`, relative IRIs resolve under one made from the name, or else the content."""
    check_size(len(content), settings.push.max_mb)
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
        cause = f"{position(before, len(before))}: the document is not {encoding or 'UTF-8'} text"
        raise BadInput(cause, "Save it as UTF-8, uncompressed.") from error


def _storable(quad: Quad, base: str | None) -> Quad:
    if quad.graph_name == RDFLIB_DEFAULT:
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
