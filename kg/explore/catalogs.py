"""The Catalogs that a caller may read."""

from kg.model.catalogs import Catalog
from kg.model.errors import NotFound
from kg.model.vocabulary import KG
from kg.store.catalogs import catalog_node, definitions, is_open
from kg.store.view import View


def list_catalogs(view: View) -> list[Catalog]:
    return [_described(view, each) for each in _open_definitions(view).values()]


def find_catalog(view: View, name: str) -> Catalog:
    return _described(view, open_definition(view, name))


def open_definition(view: View, name: str) -> Catalog:
    if (found := _open_definitions(view).get(name)) is None:
        raise NotFound(f"no Catalog is called {name!r}", "`kg catalog list` lists them.")
    return found


def _open_definitions(view: View) -> dict[str, Catalog]:
    database = view.store.database
    return {name: each for name, each in definitions(database).items() if is_open(database, view.caller, name)}


def _described(view: View, catalog: Catalog) -> Catalog:
    node = catalog_node(catalog.name)
    facets = map(view.describe, view.nodes(node, KG.facet))
    catalog.facets = dict(sorted((each.text(KG.key) or "", each.text(KG.value) or "") for each in facets))
    counts = view.select(
        """SELECT (COUNT(*) AS ?all) (SUM(IF(EXISTS { ?d kg:missingFacet ?key }, 1, 0)) AS ?faulty)
        { ?d kg:catalog $catalog FILTER EXISTS { ?d a kg:Dataset }
          FILTER NOT EXISTS { ?d prov:invalidatedAtTime ?t } }""",
        catalog=node,
    )[0]
    catalog.datasets, catalog.non_compliant = int(counts["all"].value), int(counts["faulty"].value)
    return catalog
