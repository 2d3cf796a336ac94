"""Finds the columns, or the Datasets, that have the same name as one."""

from pathlib import PurePosixPath

from pyoxigraph import NamedNode

from kg.explore.search.hits import matcher_for
from kg.index.indexes import Indexes
from kg.rdf.vocabulary import KG, RDF
from kg.store.graph.view import GraphView
from kg.values.words import spelling_of, whole


def namesakes_of(view: GraphView, indexes: Indexes, node: NamedNode) -> list[NamedNode]:
    """List the others that the caller can read. Case, accents, separators and a file's extension do not count."""
    is_column = view.has(node, RDF.type, KG.Attribute)

    def name_of(each: NamedNode) -> str:
        return view.label(each) if is_column else PurePosixPath(view.label(each)).stem

    name, matcher = name_of(node), matcher_for(view, indexes)
    entries = (entry for _, entry in matcher.every(matcher.keyed("whole", [whole(name) or name.strip()])))
    holders = (NamedNode(entry.iri) for entry in entries if entry.keys.get("is") != ["deleted"])
    found = [each for each in holders if view.has(each, RDF.type, KG.Dataset)]
    if is_column:
        found = [column for dataset in found for column in view.nodes(dataset, KG.column)]
    return sorted({each for each in found if spelling_of(name_of(each)) == spelling_of(name)} - {node}, key=str)
