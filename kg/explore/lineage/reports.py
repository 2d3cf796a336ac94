"""Reports on lineage: what most depends on, where its quality dropped, and who stands behind it."""

from collections import defaultdict
from itertools import chain, islice

from pyoxigraph import NamedNode

from kg.api.lineage import (
    CanonicalDataset,
    Lineage,
    LineageNode,
    Party,
    QualityPoint,
    QualityReport,
    TrustReport,
)
from kg.explore.lineage.datasets import DatasetLinks
from kg.explore.lineage.impact import owners_of
from kg.explore.lineage.links import VersionLinks
from kg.explore.lineage.reader import (
    ALL,
    CREDITED_TO,
    GENERATED_BY,
    Reader,
    describe,
    kind_of,
)
from kg.explore.lineage.roots import present_state
from kg.explore.lineage.unknown import gaps, with_hidden_parents
from kg.explore.lineage.walk import walk
from kg.rdf.vocabulary import KG, RDF
from kg.store.graph.view import GraphView
from kg.values.closure import closure

_DEPENDED_ON = """
SELECT ?parent (COUNT(DISTINCT ?child) AS ?children) {
  { ?child kg:upstream ?parent }
  UNION {
    ?process a kg:OperationType
    LATERAL { ?process kg:input ?parent ; kg:output ?child FILTER NOT EXISTS { ?process kg:flow ?flow } }
  }
  UNION { ?flow a kg:Flow LATERAL { ?flow kg:input ?parent ; kg:output ?child } }
  UNION {
    { SELECT DISTINCT ?run { ?run kg:writesTo [] MINUS { ?run kg:pairwise [] } } }
    LATERAL { ?run kg:readsFrom/prov:specializationOf ?parent ; kg:writesTo/prov:specializationOf ?child }
  }
  UNION { ?child prov:wasDerivedFrom ?parent }
  UNION { { SELECT * { ?run prov:used ?parent } } { SELECT * { ?child prov:wasGeneratedBy ?run } } }
  UNION {
    { SELECT * { ?child prov:wasDerivedFrom ?state MINUS { ?state a kg:Object } } }
    LATERAL { ?state a prov:Entity ; prov:specializationOf ?parent }
  }
  { SELECT * { ?parent a kg:Dataset } }
  FILTER (!sameTerm(?child, ?parent))
} GROUP BY ?parent
"""


def _depended_on(view: GraphView) -> list[NamedNode]:
    """List the candidates, with the most children first: the links of every Dataset would take too long to follow."""
    rows = sorted(view.select(_DEPENDED_ON), key=lambda row: (-int(row["children"].value), row["parent"].value))
    return [parent for parent, _ in rows if isinstance(parent, NamedNode)]


def canonical(view: GraphView, limit: int) -> list[CanonicalDataset]:
    links = DatasetLinks(view)
    found = [
        CanonicalDataset(
            iri=dataset.value,
            label=links.read.label(dataset),
            path=links.read.text(dataset, KG.path),
            dependents=len(links.neighbours(dataset, up=False)),
            owners=owners_of(links.read, dataset),
        )
        for dataset in _depended_on(view)[: 2 * limit]
    ]
    return sorted((each for each in found if each.dependents), key=lambda each: (-each.dependents, each.iri))[:limit]


def originals(view: GraphView) -> list[NamedNode]:
    """List the Datasets that others are made from, and that are made from no other."""
    links = DatasetLinks(view)

    def is_original(dataset: NamedNode) -> bool:
        parents = (link.node for link in links.around(dataset, "dataset", True, ALL) if link.node != dataset)
        return not any(view.has(each, RDF.type, KG.Dataset) for each in parents) and bool(
            links.neighbours(dataset, False, 1)
        )

    return list(filter(is_original, _depended_on(view)))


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


def history_of(view: GraphView, root: NamedNode, limit: int) -> Lineage:
    """Walk the versions and runs behind a version, or behind the present one of a Dataset."""
    return walk(VersionLinks(Reader(view)), present_state(view, root), "up", None, limit)


def trust(view: GraphView, graph: Lineage, limit: int) -> TrustReport:
    """Rank the Sources and Agents in a history. Where no run tells what lies behind a version, its Dataset does."""
    read, links = Reader(view), DatasetLinks(view)
    nodes = [NamedNode(node.iri) for node in graph.nodes]
    datasets = {read.dataset_of(node) for node in nodes}
    made = {edge.target for edge in graph.edges}
    beyond = {
        parent
        for node in nodes
        if kind_of(read, node) != "operation"
        for parent in (
            links.apart_from_runs(node) if node.value in made else links.neighbours(read.dataset_of(node), True)
        )
    }
    further = list(islice(chain(sorted(beyond, key=str), links.reachable(beyond, up=True)), limit + 1))
    datasets.update(further)
    parties = {
        node.value: Party(iri=node.value, kind="source", label=read.label(node), trust=read.number(node, KG.trust))
        for node in datasets
        if kind_of(read, node) == "source"
    }
    untold = [read.dataset_of(node) for node in nodes if node.value not in made]
    waiting = [*nodes, *datasets, *(maker for each in (*untold, *further) for maker in links.makers(each, up=True))]
    while waiting:
        for agent in read.follow(waiting.pop(), CREDITED_TO):
            if agent.value not in parties:
                rating = read.number(agent, KG.trust)
                parties[agent.value] = Party(iri=agent.value, kind="agent", label=read.label(agent), trust=rating)
                waiting.append(agent)
    ranked = sorted(parties.values(), key=lambda party: (party.trust is None, party.trust, party.label))
    weakest = next((party for party in ranked if party.trust is not None), None)
    return TrustReport(
        results=ranked,
        weakest=weakest,
        truncated=graph.truncated or len(further) > limit,
        unknown=[gap.told for gap in gaps(links) if gap.outputs & datasets],
        restricted=view.graphs is not None,
        hidden=any(with_hidden_parents(links, datasets)),
    )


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
    earlier = (read.number(each, KG.quality) for each in islice(read.chain(version), 1, None))
    previous = next((number for number in earlier if number is not None), None)
    return QualityPoint(
        object=node,
        process=next((read.process_of(run)[1] for run in read.follow(version, GENERATED_BY, 1)), None),
        previous=previous,
        inputs=inputs,
        dropped=any(other is not None and (node.quality or 0) < other for other in (previous, inputs)),
    )
