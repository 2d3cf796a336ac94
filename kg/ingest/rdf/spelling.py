"""One spelling for each pushed IRI, so that what people write meets what the crawler wrote."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import Any

from pyoxigraph import NamedNode, Quad

from kg.rdf.locations import normalize_iri
from kg.rdf.vocabulary import PREFIXES

_OLD_NAMESPACES = {"http://s-prov/ns/#": PREFIXES["sprov"], "http://schema.org/": PREFIXES["schema"]}
_MAY_NEED_NORMALIZING = re.compile(
    r"<(?:file:|s3|postgres|http://s-prov/|http://schema\.org/|[^/>]*//[^/>]*@)", re.IGNORECASE
)


def normalize_iris(quads: Iterable[Quad]) -> list[Quad]:
    """With locations normalised, credentials dropped, and other names for a namespace replaced by ours."""

    @cache
    def node(text: str) -> NamedNode:
        for old, new in _OLD_NAMESPACES.items():
            if text.startswith(old):
                return NamedNode(new + text.removeprefix(old))
        with suppress(ValueError):
            return NamedNode(normalize_iri(text))
        return NamedNode(text)

    def term(given: Any) -> Any:
        return node(given.value) if type(given) is NamedNode else given

    return [
        Quad(term(quad.subject), term(quad.predicate), term(quad.object), quad.graph_name)
        if _MAY_NEED_NORMALIZING.search(str(quad))
        else quad
        for quad in quads
    ]
