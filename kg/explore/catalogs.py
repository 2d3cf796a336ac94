"""The Catalogs that a caller may read."""

from kg.model.catalogs import Catalog
from kg.model.errors import NotFound
from kg.model.vocabulary import KG
from kg.store.catalogs import catalog_node, definitions
from kg.store.view import View


def list_catalogs(view: View) -> list[Catalog]:
    return [_described(view, each) for each in definitions(view.store.database).values() if _is_open(view, each)]


def find_catalog(view: View, name: str) -> Catalog:
    found = definitions(view.store.database).get(name)
    if found is None or not _is_open(view, found):
        raise NotFound(f"no Catalog is called {name!r}", "`kg catalog list` lists them.")
    return _described(view, found)


def _is_open(view: View, catalog: Catalog) -> bool:
    return view.caller.admin or catalog.public or catalog.name in view.caller.reads


def _described(view: View, catalog: Catalog) -> Catalog:
    node = catalog_node(catalog.name)
    facets = map(view.describe, view.nodes(node, KG.facet))
    catalog.facets = dict(sorted((each.text(KG.key) or "", each.text(KG.value) or "") for each in facets))
    counts = view.select(
        """SELECT (COUNT(*) AS ?all) (SUM(IF(EXISTS { ?d kg:missingFacet ?key }, 1, 0)) AS ?faulty)
        { ?d kg:catalog $catalog FILTER EXISTS { ?d a kg:Dataset } }""",
        catalog=node,
    )[0]
    catalog.datasets, catalog.non_compliant = int(counts["all"].value), int(counts["faulty"].value)
    return catalog
