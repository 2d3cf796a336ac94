"""Lists the Catalogs that a caller may read."""

from kg.api.catalogs import Catalog
from kg.model.errors import NotFound
from kg.rdf.vocabulary import KG
from kg.store.catalogs.definitions import catalog_node
from kg.store.graph.view import GraphView

# Sub-selects make scans and a hash join, ten times faster than a look-up for each Dataset.
_DATASETS = """SELECT ?catalog (COUNT(*) AS ?n) {
    { SELECT ?d ?catalog { ?d kg:catalog ?catalog } } { SELECT ?d { ?d a kg:Dataset } }
    MINUS { ?d prov:invalidatedAtTime [] }
} GROUP BY ?catalog"""
_FAULTY = """SELECT ?catalog (COUNT(*) AS ?n) {
    { SELECT DISTINCT ?d { ?d kg:missingFacet [] } } LATERAL { ?d kg:catalog ?catalog }
    FILTER (EXISTS { ?d a kg:Dataset } && NOT EXISTS { ?d prov:invalidatedAtTime [] })
} GROUP BY ?catalog"""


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
