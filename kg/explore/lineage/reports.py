"""Reports on lineage: what depends on data, where its quality dropped, and who stands behind it."""

from collections import defaultdict
from itertools import islice

from pyoxigraph import Literal, NamedNode

from kg.api.lineage import (
    Affected,
    CanonicalDataset,
    Impact,
    Lineage,
    LineageNode,
    Party,
    QualityPoint,
    QualityReport,
    TrustReport,
)
from kg.explore.lineage.links import VersionLinks
from kg.explore.lineage.reader import (
    CREDITED_TO,
    GENERATED_BY,
    Reader,
    column_name,
    dataset_of_column,
    describe,
    kind_of,
)
from kg.explore.lineage.roots import present_state
from kg.explore.lineage.walk import lineage, walk
from kg.explore.traversal import reachable
from kg.rdf.vocabulary import KG
from kg.store.graph.view import GraphView
from kg.values.closure import closure

_DEPENDED_ON = """
SELECT ?parent (COUNT(DISTINCT ?child) AS ?dependents) {
  { ?child kg:upstream ?parent }
  UNION { ?process a kg:OperationType LATERAL { ?process kg:input ?parent ; kg:output ?child } }
  UNION { ?parent a kg:Dataset LATERAL { ?parent ^prov:wasDerivedFrom|^prov:used/^prov:wasGeneratedBy ?child } }
  FILTER (?child != ?parent && EXISTS { ?parent a kg:Dataset })
} GROUP BY ?parent ORDER BY DESC(?dependents) ?parent
"""
_VERSIONS_COMPARED = 20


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


def quality(view: GraphView, root: NamedNode, limit: int) -> QualityReport:
    read, version = Reader(view), present_state(view, root)
    graph = walk(VersionLinks(read), version, "up", None, limit)
    lowest = _lowest_inputs(graph)
    rated = [node for node in reversed(graph.nodes) if node.quality is not None]
    versions = list(islice(read.chain(version), limit + 1))
    history = [describe(read, each) for each in versions[:limit] if read.number(each, KG.quality) is not None]
    return QualityReport(
        pipeline=[_point(read, node, lowest[node.iri]) for node in rated],
        history=[_point(read, node, None) for node in reversed(history)],
        truncated=graph.truncated or len(versions) > limit,
    )


def trust(view: GraphView, root: NamedNode, limit: int) -> TrustReport:
    """Rank the Sources and Agents behind a version; or behind its Dataset, if no run is known to have made it."""
    read, version = Reader(view), present_state(view, root)
    graph = walk(VersionLinks(read), version, "up", None, limit)
    if not graph.edges and version != root:
        graph = lineage(view, root, "up", None, limit)
    parties = {
        node.iri: Party(iri=node.iri, kind="source", label=node.label, trust=node.trust)
        for node in graph.nodes
        if node.kind == "source"
    }
    waiting = [NamedNode(node.iri) for node in graph.nodes]
    waiting += {NamedNode(edge.operation) for edge in graph.edges if edge.operation}
    while waiting:
        for agent in read.follow(waiting.pop(), CREDITED_TO):
            if agent.value not in parties:
                rating = read.number(agent, KG.trust)
                parties[agent.value] = Party(iri=agent.value, kind="agent", label=read.label(agent), trust=rating)
                waiting.append(agent)
    ranked = sorted(parties.values(), key=lambda party: (party.trust is None, party.trust, party.label))
    weakest = next((party for party in ranked if party.trust is not None), None)
    return TrustReport(results=ranked, weakest=weakest, truncated=graph.truncated)


def _lowest_inputs(graph: Lineage) -> dict[str, float | None]:
    """Map each rated node to the lowest quality among the nearest rated ones upstream."""
    qualities = {node.iri: node.quality for node in graph.nodes if node.quality is not None}
    behind = defaultdict(list)
    for edge in graph.edges:
        behind[edge.target].append(edge.source)
    lowest = {}
    for start in qualities:
        seen = set(closure(behind[start], lambda node: () if node in qualities else behind[node]))
        lowest[start] = min((qualities[node] for node in seen - {start} if node in qualities), default=None)
    return lowest


def _point(read: Reader, node: LineageNode, inputs: float | None) -> QualityPoint:
    version = NamedNode(node.iri)
    earlier = (read.number(each, KG.quality) for each in islice(read.chain(version), 1, _VERSIONS_COMPARED + 1))
    previous = next((number for number in earlier if number is not None), None)
    return QualityPoint(
        object=node,
        process=next((read.process_of(run)[1] for run in read.follow(version, GENERATED_BY, 1)), None),
        previous=previous,
        inputs=inputs,
        dropped=any(other is not None and (node.quality or 0) < other for other in (previous, inputs)),
    )
