"""PROV-JSON, PROV-XML and PROV-N, which the `prov` package turns into PROV-O."""

import io
import re
import threading
import warnings
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from pyoxigraph import Quad, RdfFormat, parse

from kg.ingest.rdf import limits
from kg.ingest.rdf.error_position import position_in_json, position_in_xml
from kg.ingest.rdf.json_ld import load_json
from kg.ingest.rdf.reading import _OXIGRAPH_POSITION, DocumentText

if TYPE_CHECKING:
    from prov.model import ProvDocument

_XSD_DECLARATION = re.compile(r"(?m)^[ \t]*prefix[ \t]+xsd[ \t]+<http://www\.w3\.org/2001/XMLSchema>")
_LINE = re.compile(r"^line \d+, ")
_CATCHING = threading.Lock()
"""Warnings are caught for the whole process, so two readings at once would get each other's."""
_Locator = Callable[[str, Callable[[str], bool]], str | None]


def read_prov_json(text: DocumentText) -> list[Quad]:
    load_json(text)
    return _convert(text, "json", "PROV-JSON", partial(position_in_json, declarations="prefix"))


def read_prov_xml(text: DocumentText) -> list[Quad]:
    limits.check_xml(text.content, text.settings.push.max_mb)
    return _convert(text, "xml", "PROV-XML", position_in_xml)


def read_prov_n(text: DocumentText) -> list[Quad]:
    # Many tools declare `xsd` without its "#", which `prov` refuses. It is predeclared, so the line can go.
    text.content = _XSD_DECLARATION.sub(lambda found: " " * len(found[0]), text.content)
    return _convert(text, "provn", "PROV-N")


def _convert(text: DocumentText, serializer: str, syntax: str, place: _Locator | None = None) -> list[Quad]:
    quads, notes, fault = _attempt(text.content, serializer, text.base)
    if fault:
        where = place and place(text.content, lambda part: _attempt(part, serializer, text.base).fault == fault)
        raise limits.syntax_error(syntax, where, _LINE.sub("", fault) if where else fault)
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
