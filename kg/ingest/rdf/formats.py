"""The formats that can be pushed, and how each is recognised. The content decides, so a wrong extension is harmless."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from pyoxigraph import Quad

from kg.ingest.rdf import limits
from kg.ingest.rdf.json_ld import read_json_ld
from kg.ingest.rdf.provenance import read_prov_json, read_prov_n, read_prov_xml
from kg.ingest.rdf.reading import DocumentText, read_nquads, read_rdf_xml, read_turtle
from kg.model.errors import UnsupportedFormat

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
        """Those of the top-level object, if it is JSON."""
        if not self.is_json:
            return frozenset()
        limits.check_brackets(self.content, limits.JSON_TOKENS)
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
