"""Works out which Catalog data is in, what it inherits Facets from, and whether it has those required."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import islice

from pyoxigraph import Literal, NamedNode, Quad

from kg.api.catalogs import fits
from kg.api.explanation import Explanation
from kg.index.paths import PathIndex
from kg.model.change import Change, Claim, Edit, Origin
from kg.model.delta import Delta
from kg.model.graphs import DEFAULT_CATALOG, graph
from kg.rdf.iris import enclosing, last_name
from kg.rdf.terms import Statement
from kg.rdf.vocabulary import DCAT, KG, PROV, RDF, RDFS, SCHEMA
from kg.store.catalogs.definitions import catalog_node
from kg.store.catalogs.resolver import CatalogResolver
from kg.store.graph.facets import nearest_facets
from kg.store.graph.transaction import Transaction
from kg.store.graph.view import Description, GraphView
from kg.values.closure import closure

_DATASETS = frozenset((KG.Dataset, DCAT.Dataset, DCAT.DatasetSeries, SCHEMA.Dataset))
_HANDED_DOWN = frozenset((KG.facet, KG.partOf))
_OWN = frozenset((KG.partitionKey, PROV.invalidatedAtTime, KG.catalog))
_READ = _HANDED_DOWN | _OWN | {RDF.type, KG.key, KG.value, RDFS.subClassOf}
_CATALOGS = catalog_node(DEFAULT_CATALOG).value.removesuffix(DEFAULT_CATALOG)
_SUMMARIES = {
    KG.catalog: "Data is in the Catalog with the nearest directory above it.",
    KG.inheritsFrom: "Data inherits from the nearest folder of its Catalog that has Facets, or else from the Catalog.",
    KG.facetInForce: "Its Catalog requires this key, and this is the nearest Facet that has it.",
    KG.missingFacet: "Its Catalog requires this key, and it has no Facet, its own or inherited, with a fitting value.",
}


def assess_facets(view: GraphView, delta: Delta, paths: PathIndex) -> Change:
    if not delta:
        return Change()
    assessor = _Assessor(view, view.catalogs())
    changed = assessor.changed_in(delta)
    if changed:
        paths.replace(changed, [(node.value,) for node in changed if assessor.is_listed(node)])
    return assessor.assess(assessor.with_heirs(changed, paths))


def predict_facets(view: GraphView, delta: Delta, paths: PathIndex) -> Change:
    """Return what `assess_facets` will conclude of a Delta that is not yet stored, where any shape depends on it."""
    if not (resolver := view.catalogs()).requirements():
        return Change()
    tx, pushed = Transaction(view), graph(Origin.PUSHED, DEFAULT_CATALOG)
    gone = [quad for statement in delta.removed_with(*_READ) for quad in view.quads(*statement)]
    tx.write(Edit([Quad(*statement, pushed) for statement in delta.added_with(*_READ)], gone))
    assessor = _Assessor(tx.view, resolver)
    return assessor.assess(assessor.with_heirs(assessor.changed_in(delta), paths))


def reassessment(nodes: Iterable[NamedNode]) -> Delta:
    """Return a Delta that has `assess_facets` look at some nodes again, as after a change to their Catalog."""
    return Delta(restated=[(node, KG.inheritsFrom, node) for node in nodes])


def path_rows(view: GraphView, nodes: Collection[NamedNode]) -> list[tuple[str]]:
    return [(node.value,) for node in filter(_Assessor(view, view.catalogs()).is_listed, nodes)]


def explain_facets(view: GraphView, statement: Statement) -> Explanation | None:
    subject, predicate, _ = statement
    if predicate not in _SUMMARIES or statement not in _Assessor(view, resolver := view.catalogs()).conclusions(
        subject
    ):
        return None
    evidence = [f"{subject} lies in {catalog_node(resolver.of(subject))}"]
    return Explanation(rule="catalogs", summary=_SUMMARIES[predicate], evidence=evidence)


class _Assessor:
    def __init__(self, view: GraphView, resolver: CatalogResolver) -> None:
        self.view = view
        self.resolver = resolver
        self.required = resolver.requirements()
        self._facts: dict[NamedNode, Description] = {}
        self._classes: dict[NamedNode, bool] = {}

    def changed_in(self, delta: Delta) -> dict[NamedNode, bool]:
        """Return each node whose own facts changed, and whether others may inherit the change."""
        typed = delta.typed(*(kind for kind in delta.by_class if isinstance(kind, NamedNode) and self._is_data(kind)))
        changed = dict.fromkeys(typed | delta.subjects_with(KG.inheritsFrom, *_OWN), False)
        changed |= dict.fromkeys(delta.subjects_with(*_HANDED_DOWN), True)
        facets = delta.subjects_with(KG.key, KG.value)
        # Only requirements look at keys and values.
        holders = (holder for facet in facets if self.required for holder in self.view.subjects(KG.facet, facet))
        return changed | dict.fromkeys(holders, True)

    def with_heirs(self, changed: dict[NamedNode, bool], places: PathIndex) -> set[NamedNode]:
        waiting = [node for node, handed_down in changed.items() if handed_down]
        heirs = set[NamedNode]()
        for holder in waiting:
            if holder == catalog_node(name := last_name(holder)):
                heirs.update(node for node in places.under(None) if self.resolver.of(node) == name)
            elif _is_place(holder):
                heirs.update(places.under(holder.value))
        heirs.update(waiting)
        return {*changed, *closure(heirs, lambda whole: self.view.subjects(KG.partOf, whole) if self.required else ())}

    def is_listed(self, node: NamedNode) -> bool:
        facts = self._said(node)
        return any(map(self._is_data, facts.nodes(RDF.type))) or (bool(facts[KG.facet]) and _is_place(node))

    def assess(self, nodes: Iterable[NamedNode]) -> Change:
        change = Change()
        for node in nodes:
            wanted = {Claim(Origin.MEASURED, statement) for statement in self.conclusions(node)}
            stored, home = (
                set(self.view.claims(node, *_SUMMARIES)),
                (node, KG.catalog, catalog_node(self.resolver.of(node))),
            )
            if any(claim.origin == Origin.EXTRACTED and claim.statement[1] == KG.catalog for claim in stored):
                wanted = wanted - {Claim(Origin.MEASURED, home)} | {Claim(Origin.EXTRACTED, home)}
            change.add += wanted - stored
            change.remove += stored - wanted
        return change

    def conclusions(self, node: NamedNode) -> Iterator[Statement]:
        if not self.is_listed(node):
            return
        facts, name = self._described(node), self.resolver.of(node)
        yield from ((node, KG.inheritsFrom, holder) for holder in facts[KG.inheritsFrom])
        kinds = set(closure(facts.nodes(RDF.type), self._wider))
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
        name = self.resolver.of(node)
        for place in enclosing(node):
            if self.resolver.of(place) != name:
                break
            if place in self._said(node)[KG.partOf] and self.is_listed(place):
                return
            if self._said(place)[KG.facet]:
                yield place
        if self._said(catalog_node(name))[KG.facet]:
            yield catalog_node(name)

    def _said(self, node: NamedNode) -> Description:
        if (facts := self._facts.get(node)) is None:
            if node.value.startswith(_CATALOGS):  # it links to each of its Datasets, so it is never read whole
                facts = Description(list, {link: self.view.values(node, link) for link in _READ})
            else:
                facts = self.view.describe(node)
            self._facts[node] = facts
            facts.pop(KG.inheritsFrom, None)
        return facts

    def _is_data(self, kind: NamedNode) -> bool:
        """Tell whether a class lies under one of data. The classes above it are settled with it, each only once."""
        if kind not in (known := self._classes):
            above = closure([kind], lambda each: () if each in known else self._wider(each))
            narrower = defaultdict(list)
            for each in above:
                for wider in () if each in known else self._wider(each):
                    narrower[wider].append(each)
            tops = [each for each in above if each == KG.DataUnit or each in _DATASETS or known.get(each)]
            known |= dict.fromkeys(above, False) | dict.fromkeys(closure(tops, narrower.__getitem__), True)
        return known[kind]

    def _wider(self, kind: NamedNode) -> list[NamedNode]:
        return self._said(kind).nodes(RDFS.subClassOf)


def _is_place(node: NamedNode) -> bool:
    return "://" in node.value and "#" not in node.value
