"""What the index holds of one entity, and who may find it."""

from collections.abc import Iterable

from msgspec import Struct
from pyoxigraph import NamedNode

from kg.model.graphs import catalogs_of

LAYOUT = 2
"""Raise it with any change to the fields, to what fills them or to `kg.values.words`: indexes are then rebuilt."""
WEIGHTS = {
    "name": 4.0,
    "keyword": 3.0,
    "column": 2.5,
    "term": 2.0,
    "path": 1.5,
    "description": 1.5,
    "facet": 1.2,
    "process": 1.0,
    "value": 0.8,
    "text": 0.7,
}
"""The fields that words are sought in."""
COUNTED = ("kind", "area", "project", "type", "catalog", "format", "domain", "keyword", "facet")
CONCEPT = "concept"
"""The kind of the entries that expand words. They are never hits."""
ADMINISTRATORS, EVERYONE = "*", "+"


class Passage(Struct, array_like=True):
    field: str
    text: str
    column: str | None = None
    words: str = ""


class Entry(Struct, array_like=True):
    iri: str
    kind: str
    name: str
    path: str | None
    audiences: list[str]
    """The Catalog whose graphs it was read from, or one of the two wider audiences."""
    passages: list[Passage]
    keys: dict[str, list[str]]
    """Exact values, by the name of their filter."""
    numbers: dict[str, int]
    document: str | None = None
    """The Object whose text is indexed. The text itself stays in the ContentStore."""
    text_digest: int = 0


def audiences_of(graphs: Iterable[NamedNode] | None) -> list[str]:
    """Those that the reader of some graphs, or of all, belongs to. Each sees one entry of an entity at most."""
    if graphs is None:
        return [ADMINISTRATORS]
    return [EVERYONE, *{catalog for graph in graphs for catalog in catalogs_of(graph) or ()}]
