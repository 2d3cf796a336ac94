"""Keeps MEDAL's Groupings in the graph, by looking again at the Datasets that a commit changed.

Each Catalog has its own Grouping for a value, made from its own graphs, so none tells its readers of another.
"""

from collections import defaultdict
from functools import cache
from typing import cast

from pyoxigraph import Literal, NamedNode

from kg.api.explanation import Explanation
from kg.model.change import Change, Claim, Origin
from kg.model.delta import Delta
from kg.model.errors import BadInput, NotFound
from kg.model.graphs import ONTOLOGY, catalogs_of
from kg.model.notation import read_term
from kg.rdf import iris
from kg.rdf.ontology import ontology
from kg.rdf.terms import Statement, Term, short, statement_in
from kg.rdf.vocabulary import DCAT, DCT, KG, OWL, PROV, RDF, RDFS
from kg.store.graph.facets import UPWARD, nearest_facets
from kg.store.graph.records import read_record
from kg.store.graph.view import Description, GraphView
from kg.values.caching import cached_method
from kg.values.closure import closure

_KEPT = iris.named("system", "groupings")
_NAMED = {
    "tag": (DCAT.keyword, KG.term),
    "keyword": (DCAT.keyword,),
    "type": (KG.objectType,),
    "language": (DCT.language,),
}
_OF_MEMBERS = (RDF.type, KG.catalog, KG.current, KG.column, KG.supersededBy, PROV.invalidatedAtTime)
_OF_FACETS = (KG.facet, KG.key, KG.value, *UPWARD)
_REMEMBERED = 4096


def grouped_properties(view: GraphView, by: str) -> tuple[NamedNode, ...]:
    """Return the properties to group by, or none if `by` is the key of a Facet."""
    if not by.removeprefix("facet:").strip():
        raise BadInput("there is nothing to group by", "Give `tag`, a property such as `format`, or `facet:KEY`.")
    if by in _NAMED:
        return _NAMED[by]
    if ":" in by:
        return () if by.startswith("facet:") else (read_term(by, view.mentions),)
    kinds = {OWL.ObjectProperty, OWL.DatatypeProperty}
    return tuple(
        term for term, types in ontology().links(RDF.type).items() if term.value == KG.IRI + by and types & kinds
    )


def kept_groupings(view: GraphView) -> list[str]:
    """List what the kept Groupings are by, each as the IRI of a property, as `tag` or as `facet:KEY`."""
    return read_record(view, _KEPT, list[str]) or []


def keep_grouping(view: GraphView, by: str, *, keep: bool) -> Change:
    """Start or stop keeping the Groupings by something."""
    properties, kept = grouped_properties(view, by), set(kept_groupings(view))
    name = properties[0].value if len(properties) == 1 else by if properties else f"facet:{by.removeprefix('facet:')}"
    if not keep and name not in kept:
        raise NotFound(
            f"no grouping by {by} is kept", f"Those kept are by: {', '.join(map(short, sorted(kept))) or 'nothing'}."
        )
    records: dict[NamedNode, object] = {_KEPT: sorted(kept | {name} if keep else kept - {name}) or None}
    return Change(records=records, revisit=Delta(restated=[(_KEPT, KG.groupedBy, Literal(name))]))


def measure_groupings(view: GraphView, delta: Delta) -> Change:
    kept, change = kept_groupings(view), Change()
    asked = {by.value for subject, _, by in delta.changed_with(KG.groupedBy) if subject == _KEPT}
    for by in asked.union(kept):
        grouper = _Grouper(view, by)
        datasets = set(view.subjects(RDF.type, KG.Dataset)) if by in asked else grouper.affected(delta)
        had = {fact for dataset in datasets for fact in grouper.memberships(dataset)}
        groups = {dataset: grouper.groups_of(dataset) for dataset in datasets if by in kept}
        wanted: set[Statement] = {(group, KG.member, dataset) for dataset, some in groups.items() for group in some}
        change.replace(Origin.MEASURED, had, wanted)
        values = {group: value for some in groups.values() for group, value in some.items()}
        for group in {group for group, _, _ in wanted - had if not view.has(group, KG.groupedBy)}:
            change.add += [Claim(Origin.MEASURED, fact) for fact in _described(group, by, values[group])]
        leaving = defaultdict[NamedNode, set[Statement]](set)
        for fact in had - wanted:
            leaving[fact[0]].add(fact)
        for group, lost in leaving.items():
            if group not in values and lost.issuperset(
                map(statement_in, view.quads(group, KG.member, None, len(lost) + 1))
            ):
                facts = view.claimed(Origin.MEASURED, group, RDF.type, RDFS.label, KG.groupedBy, KG.value)
                change.remove += [Claim(Origin.MEASURED, fact) for fact in facts]
    return change


def explain_grouping(view: GraphView, statement: Statement) -> Explanation | None:
    group = statement[0]
    if "#grouping=" not in group.value or not (by := view.text(group, KG.groupedBy)):
        return None
    summary = "A kept Grouping has the present Datasets of one Catalog that share a value."
    return Explanation(rule="groupings", summary=summary, evidence=[f"{short(by)} is {view.text(group, KG.value)}"])


def _described(group: NamedNode, by: str, value: Term) -> list[Statement]:
    label = f"{short(by)}={value.value if isinstance(value, Literal) else short(value.value)}"
    facts = ((RDF.type, KG.Grouping), (RDFS.label, Literal(label)), (KG.groupedBy, Literal(by)), (KG.value, value))
    return [(group, predicate, each) for predicate, each in facts]


class _Grouper:
    """Groups by one thing."""

    def __init__(self, view: GraphView, by: str) -> None:
        self._view, self._by, self._resolver = view, by, (resolver := view.catalogs())
        self._properties = grouped_properties(view, by) if by.startswith("facet:") or by in _NAMED else (NamedNode(by),)
        self._own = cached_method(self._read, _REMEMBERED)
        self._needs = cache(lambda graph: catalogs_of(graph) or {resolver.of(graph)})

    def affected(self, delta: Delta) -> set[NamedNode]:
        view, nodes = self._view, delta.subjects_with(*_OF_MEMBERS)
        changed = delta.subjects_with(*(self._properties or _OF_FACETS))
        for link in (KG.current, KG.column) if self._properties else (KG.facet,):
            changed |= {holder for node in changed for holder in view.subjects(link, node)}
        if not self._properties:
            changed = set(closure(changed, lambda whole: (p for link in UPWARD for p in view.subjects(link, whole))))
        untyped = {subject for subject, _, kind in delta.removed_with(RDF.type) if kind == KG.Dataset}
        return untyped | {node for node in nodes | changed if view.has(node, RDF.type, KG.Dataset)}

    def memberships(self, dataset: NamedNode) -> list[Statement]:
        mark = "#" + iris.within(_KEPT, "grouping", self._by).value.partition("#")[2] + "&"
        return [(group, KG.member, dataset) for group in self._view.subjects(KG.member, dataset) if mark in group.value]

    def groups_of(self, dataset: NamedNode) -> dict[NamedNode, Term]:
        """Map each Grouping that a Dataset belongs in to its value."""
        catalog = self._resolver.of(dataset)
        facts = self._own(catalog, dataset)
        if KG.Dataset not in facts[RDF.type] or facts[PROV.invalidatedAtTime] or facts[KG.supersededBy]:
            return {}
        if self._properties:
            holders, properties = [dataset, *facts.nodes(KG.current), *facts.nodes(KG.column)], self._properties
        else:
            facets = nearest_facets(lambda node: self._own(catalog, node), dataset)
            holders, properties = list(facets.get(self._by.removeprefix("facet:"), ())), (KG.value,)
        found = (value for node in holders for each in properties for value in self._own(catalog, node)[each])
        values = (value if isinstance(value, NamedNode) else Literal(value.value) for value in found)
        base = iris.within(iris.named("catalog", catalog), "grouping", self._by)
        return {iris.within(base, "term" if isinstance(v, NamedNode) else "value", v.value): v for v in values}

    def _read(self, catalog: str, node: NamedNode) -> Description:
        """Describe a node as the readers of one Catalog see it."""
        facts = Description(list)
        for quad in self._view.quads(node):
            if (graph := cast(NamedNode, quad.graph_name)) == ONTOLOGY or self._needs(graph) == {catalog}:
                facts[quad.predicate].append(statement_in(quad)[2])
        return facts
