"""The definitions of Catalogs. They lie in the system graph, which no push can reach."""

from collections.abc import Iterator

from pyoxigraph import Literal, NamedNode

from kg.api.catalogs import Catalog, Requirement
from kg.backend.reading import QuadSource, exists
from kg.model.graphs import DEFAULT_CATALOG, SYSTEM
from kg.rdf import iris
from kg.rdf.terms import Statement, statement_in
from kg.rdf.vocabulary import KG, RDF, XSD

HOMES, FACETS = Literal("homes"), Literal("facets")
"""As a Catalog's `kg:pending`: its metadata is still to be moved, or its Datasets are still to be judged."""


def catalog_node(name: str) -> NamedNode:
    return iris.named("catalog", name)


def definitions(database: QuadSource) -> dict[str, Catalog]:
    """Every Catalog by name, without its Facets and counts."""
    found = {DEFAULT_CATALOG: Catalog(DEFAULT_CATALOG)}
    for catalog, _, directory in _said(database, None, KG.directory):
        found.setdefault(iris.last_name(catalog), Catalog(iris.last_name(catalog))).directories.append(directory.value)
    required = requirements(database)
    for name, each in found.items():
        each.directories.sort()
        each.requires = required.get(name, [])
        each.public = _is_public(database, name)
    return dict(sorted(found.items()))


def requirements(database: QuadSource) -> dict[str, list[Requirement]]:
    """Those of each Catalog that has any."""
    found: dict[str, list[Requirement]] = {}
    for catalog, _, node in sorted(_said(database, None, KG.requires), key=str):
        facts = [(predicate, value.value) for _, predicate, value in _said(database, NamedNode(node.value), None)]
        one, values = dict(facts), sorted(value for predicate, value in facts if predicate == KG.allowedValue)
        datatype = one.get(KG.datatype, "").removeprefix(XSD.IRI) or None
        required = Requirement(one[KG.key], tuple(values), one.get(KG.pattern), datatype)
        found.setdefault(iris.last_name(catalog), []).append(required)
    return found


def statements_of(catalog: Catalog) -> Iterator[Statement]:
    """What `definitions` reads."""
    node = catalog_node(catalog.name)
    yield from ((node, KG.directory, NamedNode(directory)) for directory in catalog.directories)
    if catalog.public:
        yield node, KG.public, Literal(True)
    for required in catalog.requires:
        part = iris.within(node, "requires", required.key)
        yield from ((node, KG.requires, part), (part, RDF.type, KG.FacetRequirement))
        yield part, KG.key, Literal(required.key)
        yield from ((part, KG.allowedValue, Literal(value)) for value in required.values)
        if required.pattern:
            yield part, KG.pattern, Literal(required.pattern)
        if required.datatype:
            yield part, KG.datatype, NamedNode(XSD.IRI + required.datatype)


def pending_jobs(database: QuadSource) -> list[Statement]:
    """Return the markers of changes to Catalogs that the rest of the store has yet to follow."""
    return [marker for marker in _said(database, None, KG.pending) if marker[2] in (HOMES, FACETS)]


def _is_public(database: QuadSource, name: str) -> bool:
    return exists(database, catalog_node(name), KG.public, Literal(True), SYSTEM)


def _said(database: QuadSource, subject: NamedNode | None, predicate: NamedNode | None) -> list[Statement]:
    return [statement_in(quad) for quad in database.match(subject, predicate, None, SYSTEM)]
