"""Recognises the facts that only say one of ours again in a standard vocabulary, so that no reader counts both."""

from typing import Any

from pyoxigraph import Quad

from kg.backend.reading import QuadSource
from kg.model.change import Origin
from kg.model.graphs import origin_in
from kg.rdf.vocabulary import DCAT, DCT, KG, PROV, RDFS

_ORIGINALS: dict[Any, Any] = {
    DCT.title: RDFS.label,
    DCAT.distribution: KG.current,
    PROV.wasDerivedFrom: KG.upstream,
    PROV.used: KG.parameterSet,
}
RESTATING = frozenset(_ORIGINALS)


def is_restated(source: QuadSource, quad: Quad) -> bool:
    if (original := _ORIGINALS.get(quad.predicate)) is None or origin_in(quad) != Origin.INFERRED:
        return False
    found = source.match(quad.subject, original, quad.object)
    return any(original != RDFS.label or origin_in(each) != Origin.MEASURED for each in found)
