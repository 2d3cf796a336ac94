"""Lists the Catalogs that a caller may read, and finds their data by its location, Facets and expiry."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import lru_cache
from itertools import chain, islice

from pyoxigraph import NamedNode

from kg.api.catalogs import Catalog
from kg.api.filters import parse_creation
from kg.api.registry import FoundColumn, Holding, Holdings
from kg.explore.names import find_dataset, is_location
from kg.explore.ranges import creation_time, facet_range
from kg.index.paths import PathIndex
from kg.model.errors import NotFound
from kg.model.notation import iri
from kg.rdf.iris import enclosing
from kg.rdf.locations import normalise
from kg.rdf.terms import Term, python_value, zoned
from kg.rdf.vocabulary import KG, PROV, RDF, RDFS, XSD
from kg.store.catalogs.definitions import catalog_node
from kg.store.graph.facets import facets_of
from kg.store.graph.view import Description, GraphView

# Sub-selects make scans and a hash join, ten times faster than a look-up for each Dataset.
# A pushed Dataset need not name the default Catalog.
_DATASETS = """SELECT ?catalog (COUNT(*) AS ?n) {
    { SELECT ?d { ?d a kg:Dataset } } OPTIONAL { SELECT ?d ?named { ?d kg:catalog ?named } }
    MINUS { ?d prov:invalidatedAtTime [] } MINUS { ?d kg:supersededBy [] }
} GROUP BY (COALESCE(?named, <urn:kg:catalog:default>) AS ?catalog)"""
_FAULTY = """SELECT ?catalog (COUNT(*) AS ?n) {
    { SELECT DISTINCT ?d { ?d kg:missingFacet [] } } LATERAL { ?d kg:catalog ?catalog }
    FILTER (EXISTS { ?d a kg:Dataset } && NOT EXISTS { ?d prov:invalidatedAtTime [] })
} GROUP BY ?catalog"""
_REMEMBERED = 4096


def list_catalogs(view: GraphView) -> list[Catalog]:
    return _described(view, list(_open_definitions(view).values()))


def find_catalog(view: GraphView, name: str) -> Catalog:
    return _described(view, [open_definition(view, name)])[0]


def open_definition(view: GraphView, name: str) -> Catalog:
    if (found := _open_definitions(view).get(name)) is None:
        raise NotFound(f"no Catalog is called {name!r}", "`kg catalog list` lists them.")
    return found


def _open_definitions(view: GraphView) -> dict[str, Catalog]:
    catalogs = view.catalogs()
    return {name: each for name, each in catalogs.definitions().items() if catalogs.is_open(view.caller, name)}


def _described(view: GraphView, catalogs: list[Catalog]) -> list[Catalog]:
    datasets, faulty = (
        {row["catalog"]: int(row["n"].value) for row in view.select(query)} for query in (_DATASETS, _FAULTY)
    )
    for catalog in catalogs:
        node = catalog_node(catalog.name)
        facets = map(view.describe, view.nodes(node, KG.facet))
        catalog.facets = dict(sorted((each.text(KG.key) or "", each.text(KG.value) or "") for each in facets))
        catalog.datasets, catalog.non_compliant = datasets.get(node, 0), faulty.get(node, 0)
    return catalogs


def find_available(
    view: GraphView,
    paths: PathIndex,
    path: str | None,
    *,
    catalog: str | None,
    facets: Sequence[str],
    created: Sequence[str],
    expired: datetime | None,
    limit: int,
    after: str,
) -> Holdings:
    """List available data in the order of IRIs. Each of `facets` is `KEY=VALUE`, a range, or `KEY` for any value."""
    if catalog is not None:
        open_definition(view, catalog)
    finder, parsed = _DataFinder(view), {text: facet_range(view, text) for text in facets}
    wanted = [text.partition("=") for text, found in parsed.items() if not found]
    ranges = [(found, set[str]()) for found in parsed.values() if found]
    periods = [each.bounds(each.values[0]) for each in map(parse_creation, created)]

    def matches(node: NamedNode) -> bool:
        if catalog not in (None, finder.resolver.of(node)) or not finder.is_available(node):
            return False
        if expired and not ((expiry := finder.expiry(node)) and expiry <= zoned(expired)):
            return False
        held = facets_of(finder.describe, node) if facets else {}
        for each, seen in ranges:
            seen.update(held.get(each.key, ()))
        return (
            all(value in held.get(key, ()) if sign else key in held for key, sign, value in wanted)
            and all(any(map(each.holds, held.get(each.key, ()))) for each, _ in ranges)
            and all(finder.was_created(node, *each) for each in periods)
        )

    found = list(islice(filter(matches, finder.within(paths, path, after)), limit + 1))
    for each, seen in () if found else ranges:
        each.require_comparable(seen)
    return Holdings(list(map(finder.holding, found[:limit])), found[limit - 1].value if found[limit:] else None)


class _DataFinder:
    def __init__(self, view: GraphView) -> None:
        self.view = view
        self.resolver = view.catalogs()
        self.describe = lru_cache(_REMEMBERED)(view.describe)

    def within(self, paths: PathIndex, path: str | None, after: str) -> Iterable[NamedNode]:
        """List what lies at or under a path, or else the directory around it that was registered or crawled whole."""
        if path is None:
            return paths.under(None, after)
        named = "#" in path and "://" in path
        top = iri(path if named else normalise(path)) if is_location(path) else find_dataset(self.view, path)
        top = self.view.forwarding().node(top)
        if any(map(self._is_data, chain([top], paths.under(top.value)))):
            return chain([top] * (top.value > after), paths.under(top.value, after))
        return [node for node in islice(filter(self._is_data, enclosing(top)), 1) if node.value > after]

    def is_available(self, node: NamedNode) -> bool:
        return self._is_data(node) and not self.describe(node)[PROV.invalidatedAtTime]

    def was_created(self, node: NamedNode, least: int | None, beyond: int | None) -> bool:
        when = creation_time(self.view, node, self.describe(node))
        return when is not None and (least is None or least <= when) and (beyond is None or when < beyond)

    def expiry(self, node: NamedNode) -> datetime | None:
        when = self._inherited(node, KG.expires)
        return zoned(value) if when is not None and isinstance(value := python_value(when), datetime) else None

    def holding(self, node: NamedNode) -> Holding:
        facts, state, loader = self.describe(node), self._state(node), self._inherited(node, KG.loader)
        is_unit, kinds = KG.DataUnit in facts[RDF.type], facts[RDF.type]
        states = [self._state(each) for each in self._upward(node)] if is_unit else [state]
        schema = next((found for each in states if (found := each.node(KG.schema))), None)
        return Holding(
            iri=node.value,
            kind="unit" if is_unit else "collection" if KG.DataCollection in kinds else "dataset",
            catalog=self.resolver.of(node),
            part_of=max(facts.texts(KG.partOf), key=len, default=None),
            partitioned_by=facts.texts(KG.partitionKey),
            facets={key: sorted(values) for key, values in sorted(facets_of(self.describe, node).items())},
            columns=self._columns(schema, with_statistics=schema == state.node(KG.schema)) if schema else [],
            loader=None if loader is None else loader.value,
            format=next(filter(None, (each.text(KG.format) for each in states)), None),
            rows=state.integer(KG.rowCount),
            size=state.integer(KG.size),
            expires=self.expiry(node),
        )

    def _is_data(self, node: NamedNode) -> bool:
        return not {KG.Dataset, KG.DataUnit}.isdisjoint(self.describe(node)[RDF.type])

    def _state(self, node: NamedNode) -> Description:
        return self.describe(self.describe(node).node(KG.current) or node)

    def _upward(self, node: NamedNode) -> Iterator[NamedNode]:
        """Yield the node and the directories around it in its Catalog, nearest first."""
        yield node
        yield from (place for place in enclosing(node) if self.resolver.of(place) == self.resolver.of(node))

    def _inherited(self, node: NamedNode, predicate: NamedNode) -> Term | None:
        return next((value for each in self._upward(node) for value in self.describe(each)[predicate]), None)

    def _columns(self, schema: NamedNode, with_statistics: bool) -> list[FoundColumn]:
        """List a schema's columns. A unit may have its collection's schema, but not its statistics."""
        columns = map(self.describe, self.describe(schema).nodes(KG.attribute))
        return [
            FoundColumn(
                each.text(RDFS.label) or "",
                (each.text(KG.datatype) or "").removeprefix(XSD.IRI) or None,
                each.integer(KG.nullCount) if with_statistics else None,
                each.integer(KG.distinctCount) if with_statistics else None,
            )
            for each in sorted(columns, key=lambda each: each.integer(KG.position) or 0)
        ]
