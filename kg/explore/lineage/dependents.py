"""Finds what depends on data: the impact of changing it, and the Datasets that most others are made from."""

from collections import defaultdict

from pyoxigraph import Literal, NamedNode

from kg.api.lineage import Affected, CanonicalDataset, Impact, Lineage
from kg.explore.lineage.reader import Reader, column_name, dataset_of_column, kind_of
from kg.explore.lineage.walk import lineage
from kg.explore.traversal import reachable
from kg.rdf.vocabulary import KG
from kg.store.graph.view import GraphView

_DEPENDED_ON = """
SELECT ?parent (COUNT(DISTINCT ?child) AS ?dependents) {
  { ?child kg:upstream ?parent }
  UNION { ?process a kg:OperationType LATERAL { ?process kg:input ?parent ; kg:output ?child } }
  UNION { ?parent a kg:Dataset LATERAL { ?parent ^prov:wasDerivedFrom|^prov:used/^prov:wasGeneratedBy ?child } }
  FILTER (?child != ?parent && EXISTS { ?parent a kg:Dataset })
} GROUP BY ?parent ORDER BY DESC(?dependents) ?parent
"""


def impact(view: GraphView, root: NamedNode, limit: int) -> Impact:
    """List what a change to a column or a Dataset affects. Without column lineage, a Dataset may be affected."""
    read = Reader(view)
    of_column = kind_of(read, root) == "column"
    start = dataset_of_column(read, root) if of_column else read.dataset_of(root)
    graph = lineage(view, start, "down", None, limit)
    columns: dict[str, list[str]] = defaultdict(list)
    reached, truncated = {node.iri for node in graph.nodes} - {start.value}, graph.truncated
    if of_column:
        fine = lineage(view, root, "down", None, limit)
        for node in fine.nodes[1:]:
            columns[node.dataset or node.iri].append(column_name(read, NamedNode(node.iri)))
        reached, truncated = {*columns, *_possibly(read, graph, set(columns))}, truncated or fine.truncated
    makers: dict[str, list[NamedNode]] = defaultdict(list)
    for edge in graph.edges:
        makers[edge.target] += [NamedNode(edge.process)] if edge.process else []
    depths = {node.iri: node.depth for node in graph.nodes}
    results = [
        Affected(
            iri=iri,
            label=read.label(dataset := NamedNode(iri)),
            path=read.text(dataset, KG.path),
            columns=sorted(columns.get(iri, ())),
            certain=not of_column or iri in columns,
            owners=_owners(read, dataset, *makers[iri]),
        )
        for iri in sorted(reached, key=lambda iri: (depths.get(iri, 0), iri))
    ]
    return Impact(results=results, owners=sorted({o for each in results for o in each.owners}), truncated=truncated)


def canonical(view: GraphView, limit: int) -> list[CanonicalDataset]:
    read = Reader(view)
    return [
        CanonicalDataset(
            iri=dataset.value,
            label=read.label(dataset),
            path=read.text(dataset, KG.path),
            dependents=int(count.value),
            owners=_owners(read, dataset),
        )
        for dataset, count in view.select(_DEPENDED_ON)[:limit]
        if isinstance(dataset, NamedNode) and isinstance(count, Literal)
    ]


def _possibly(read: Reader, graph: Lineage, certain: set[str]) -> set[str]:
    """Find the Datasets that an affected one feeds with no column lineage, and all that is made from those."""
    children = defaultdict(list)
    for edge in graph.edges:
        children[edge.source].append(edge.target)
    untraced = [
        child
        for parent in (graph.root, *certain)
        for child in children[parent]
        if child not in certain and not _is_traced(read, NamedNode(parent), NamedNode(child))
    ]
    return set(reachable(untraced, lambda dataset: children[dataset])) - {graph.root}


def _is_traced(read: Reader, parent: NamedNode, child: NamedNode) -> bool:
    inputs = (each for column in read.out(child, KG.column) for each in read.out(column, KG.upstreamColumn))
    outputs = (each for column in read.out(parent, KG.column) for each in read.into(column, KG.upstreamColumn))
    return any(dataset_of_column(read, column) == parent for column in inputs) or any(
        dataset_of_column(read, column) == child for column in outputs
    )


def _owners(read: Reader, dataset: NamedNode, *processes: NamedNode) -> list[str]:
    wholes = [dataset, *read.out(dataset, KG.partOf)]
    holders = [*wholes, *(project for whole in wholes for project in read.out(whole, KG.project)), *processes]
    return sorted({read.label(owner) for holder in holders for owner in read.out(holder, KG.owner)})
