"""Which Catalog data is in, what it inherits Facets from, and whether it has those that its Catalog requires."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import cast

from pyoxigraph import Literal, NamedNode

from kg.api.catalogs import fits
from kg.api.explanation import Explanation
from kg.index.paths import enclosing
from kg.model.change import Change, Claim, Delta, Origin
from kg.rdf.terms import Statement
from kg.rdf.vocabulary import DCAT, KG, PROV, RDF, RDFS, SCHEMA
from kg.store.catalogs.definitions import catalog_node, requirements
from kg.store.catalogs.resolver import DEFAULT_CATALOG, Homes, origin_of
from kg.store.graph.facets import nearest_facets
from kg.store.graph.precedence import claim_in, statement_in
from kg.store.graph.view import Description, GraphView

_DATASETS = frozenset((KG.Dataset, DCAT.Dataset, DCAT.DatasetSeries, SCHEMA.Dataset))
_HANDED_DOWN = frozenset((KG.facet, KG.partOf))
_OWN = frozenset((KG.partitionKey, PROV.invalidatedAtTime, KG.catalog))
_READ = _HANDED_DOWN | _OWN | {RDF.type, KG.key, KG.value, RDFS.subClassOf}
_SUMMARIES = {
    KG.catalog: "Data is in the Catalog with the nearest directory above it.",
    KG.inheritsFrom: "Data inherits from the nearest folder of its Catalog that has Facets, or else from the Catalog.",
    KG.facetInForce: "Its Catalog requires this key, and this is the nearest Facet that has it.",
    KG.missingFacet: "Its Catalog requires this key, and it has no Facet, its own or inherited, with a fitting value.",
}
_BATCH = 500


def assess_facets(view: GraphView, delta: Delta) -> Change:
    assessor = _Assessor(view, Delta())
    changed = assessor.changed_in(delta)
    if listed := [node for node in changed if assessor.is_listed(node)]:
        view.store.places.note(listed)
    return assessor.judge(assessor.with_heirs(changed))


def assess_concluded_facets(view: GraphView, delta: Delta) -> Change:
    """Rules, which run after `assess_facets`, can give and take Facets too."""

    def is_concluded(statement: Statement) -> bool:
        return any(origin_of(cast(NamedNode, quad.graph_name)) == Origin.INFERRED for quad in view.quads(*statement))

    added = list(filter(is_concluded, delta.added_with(*_HANDED_DOWN)))
    removed = delta.removed_with(*_HANDED_DOWN)
    return assess_facets(view, Delta(added, removed)) if added or removed else Change()


def foresee(view: GraphView, delta: Delta) -> Change:
    """What `assess_facets` will conclude of a Delta that is not yet stored, where any shape depends on it."""
    assessor = _Assessor(view, delta)
    return assessor.judge(assessor.with_heirs(assessor.changed_in(delta))) if assessor.required else Change()


def reassess(view: GraphView) -> Iterator[Change]:
    """Everything, after a change to a Catalog. Each batch is to be stored before the next is asked for."""
    # Rights depend on this, so it does not trust the list of places to be whole.
    catalogued = view.store.database.quads_for_pattern(None, KG.catalog, None)
    view.store.places.note(cast(NamedNode, quad.subject) for quad in catalogued)
    places = view.store.places.under(None)
    while batch := list(islice(places, _BATCH)):
        yield _Assessor(view, Delta()).judge(batch)


def explain_facets(view: GraphView, statement: Statement) -> Explanation | None:
    subject, predicate, _ = statement
    if predicate not in _SUMMARIES or statement not in (assessor := _Assessor(view, Delta())).conclusions(subject):
        return None
    evidence = [f"{subject} lies in {catalog_node(assessor.homes.of(subject))}"]
    return Explanation(rule="catalogs", summary=_SUMMARIES[predicate], evidence=evidence)


class _Assessor:
    """Sees the store as it would be after a Delta."""

    def __init__(self, view: GraphView, pending: Delta) -> None:
        self.view = view
        self.homes = Homes(view.store.database)
        self.required = requirements(view.store.database)
        self._gone = set(pending.removed)
        self._coming: dict[NamedNode, list[Statement]] = defaultdict(list)
        for statement in pending.added:
            if statement[1] in _READ:
                self._coming[statement[0]].append(statement)
        self._facts: dict[NamedNode, Description] = {}
        self._claims: dict[NamedNode, list[Claim]] = {}
        self._classes: dict[NamedNode, set[NamedNode]] = {}

    def changed_in(self, delta: Delta) -> dict[NamedNode, bool]:
        """Each node whose own facts changed, and whether others may inherit the change."""
        changed: dict[NamedNode, bool] = {}
        facets = set()
        for subject, predicate, value in delta.changed_with(*_READ):
            if predicate in _HANDED_DOWN:
                changed[subject] = True
            elif predicate in (KG.key, KG.value):
                facets.add(subject)
            elif predicate in _OWN or (predicate == RDF.type and isinstance(value, NamedNode) and self._is_data(value)):
                changed.setdefault(subject, False)
        # Only requirements look at keys and values.
        holders = (holder for facet in facets if self.required for holder in self.view.subjects(KG.facet, facet))
        return changed | dict.fromkeys(holders, True)

    def with_heirs(self, changed: dict[NamedNode, bool]) -> set[NamedNode]:
        waiting = [node for node, handed_down in changed.items() if handed_down]
        heirs, places = set[NamedNode](), self.view.store.places
        for holder in waiting:
            if holder == catalog_node(name := holder.value.rpartition(":")[2]):
                heirs.update(node for node in places.under(None) if self.homes.of(node) == name)
            elif _is_place(holder):
                heirs.update(places.under(holder.value))
        heirs.update(waiting)
        waiting = list(heirs) if self.required else []
        while waiting:
            parts = set(self.view.subjects(KG.partOf, waiting.pop())) - heirs
            heirs |= parts
            waiting += parts
        return heirs.union(changed)

    def is_listed(self, node: NamedNode) -> bool:
        facts = self._said(node)
        return any(map(self._is_data, facts.nodes(RDF.type))) or (bool(facts[KG.facet]) and _is_place(node))

    def judge(self, nodes: Iterable[NamedNode]) -> Change:
        change = Change()
        for node in nodes:
            wanted = {Claim(Origin.INFERRED, statement) for statement in self.conclusions(node)}
            stored, home = set(self._claims[node]), (node, KG.catalog, catalog_node(self.homes.of(node)))
            if any(claim.origin == Origin.EXTRACTED and claim.statement[1] == KG.catalog for claim in stored):
                wanted = wanted - {Claim(Origin.INFERRED, home)} | {Claim(Origin.EXTRACTED, home)}
            change.add += wanted - stored
            change.remove += stored - wanted
        return change

    def conclusions(self, node: NamedNode) -> Iterator[Statement]:
        if not self.is_listed(node):
            return
        facts, name = self._described(node), self.homes.of(node)
        yield from ((node, KG.inheritsFrom, holder) for holder in facts[KG.inheritsFrom])
        kinds = {above for kind in facts.nodes(RDF.type) for above in self._superclasses(kind)}
        is_dataset, required = not kinds.isdisjoint(_DATASETS), self.required.get(name, [])
        if is_dataset and (required or name != DEFAULT_CATALOG):
            yield node, KG.catalog, catalog_node(name)
        if not required or facts[PROV.invalidatedAtTime] or not (is_dataset or KG.DataUnit in kinds):
            return
        nearest = nearest_facets(self._described, node)
        for each in required:
            facets = nearest.get(each.key, set())
            if not is_dataset:  # what a unit inherits is judged at its collection
                facets = facets.intersection(facts[KG.facet])
            if facets:
                yield node, KG.catalog, catalog_node(name)
                yield from ((node, KG.facetInForce, facet) for facet in facets)
            values = [value for facet in facets for value in self._said(facet)[KG.value]]
            absent = is_dataset and not facets and Literal(each.key) not in facts[KG.partitionKey]
            if absent or (is_dataset and not all(isinstance(v, Literal) and fits(each, v) for v in values)):
                yield node, KG.missingFacet, Literal(each.key)

    def _described(self, node: NamedNode) -> Description:
        facts = self._said(node)
        if KG.inheritsFrom not in facts:
            facts[KG.inheritsFrom] = list(islice(self._holders(node), 1)) if self.is_listed(node) else []
        return facts

    def _holders(self, node: NamedNode) -> Iterator[NamedNode]:
        """Nothing comes down from another Catalog, whose writers have no say here."""
        name = self.homes.of(node)
        for place in enclosing(node):
            if self.homes.of(place) != name:
                break
            if place in self._said(node)[KG.partOf] and self.is_listed(place):
                return
            if self._said(place)[KG.facet]:
                yield place
        if self._said(catalog_node(name))[KG.facet]:
            yield catalog_node(name)

    def _said(self, node: NamedNode) -> Description:
        if (facts := self._facts.get(node)) is None:
            facts = self._facts[node] = Description(list)
            stored, claims = [], self._claims.setdefault(node, [])
            for quad in self.view.quads(node):
                predicate = quad.predicate
                if predicate in _READ:
                    stored.append(statement_in(quad))
                if predicate in _SUMMARIES or predicate == KG.outranked:
                    claims += [claim for claim in [claim_in(quad)] if claim and claim.statement[1] in _SUMMARIES]
            for _, predicate, value in (*(s for s in stored if s not in self._gone), *self._coming.get(node, ())):
                facts[predicate].append(value)
        return facts

    def _is_data(self, kind: NamedNode) -> bool:
        return KG.DataUnit in self._superclasses(kind) or not _DATASETS.isdisjoint(self._superclasses(kind))

    def _superclasses(self, kind: NamedNode) -> set[NamedNode]:
        if kind not in self._classes:
            found = [kind]
            for each in found:
                found += [above for above in self._said(each).nodes(RDFS.subClassOf) if above not in found]
            self._classes[kind] = set(found)
        return self._classes[kind]


def _is_place(node: NamedNode) -> bool:
    return "://" in node.value and "#" not in node.value
