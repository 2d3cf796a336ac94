"""Reports the personal columns by Catalog: those that the saved query `personal-data` lists."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice

from pyoxigraph import NamedNode

from kg.api.personal import PersonalColumn, PersonalColumns
from kg.infer.measures.domains.personal import column_title
from kg.infer.why import Explainer
from kg.model.errors import NotFound
from kg.model.graphs import DEFAULT_CATALOG
from kg.model.personal import GROUNDS
from kg.rdf.vocabulary import KG
from kg.store.graph.view import GraphView

_FLOWS_NAMED = 100
_COLUMNS = """SELECT DISTINCT ?column {
    { ?column kg:personalAs ?domain . ?table kg:column ?column }
    UNION { ?column kg:suspectedAs ?domain . ?table kg:column ?column }
}"""


def personal_columns(view: GraphView, explainer: Explainer, catalog: str | None = None) -> PersonalColumns:
    return explained(view, explainer, (each for listed in by_catalog(view, catalog).values() for each in listed))


def by_catalog(view: GraphView, catalog: str | None = None) -> dict[str, list[NamedNode]]:
    """List the personal columns of each Catalog, or of one, in the order of their IRIs."""
    resolver = view.catalogs()
    if catalog is not None and not (
        catalog in {DEFAULT_CATALOG, *resolver.definitions()} and resolver.is_open(view.caller, catalog)
    ):
        raise NotFound(f"there is no Catalog {catalog!r}", "`kg catalog list` shows those that you may read.")
    return {name: columns for name, columns in sorted(view.remembered(_all).items()) if catalog in (None, name)}


def _all(view: GraphView) -> dict[str, list[NamedNode]]:
    resolver, found = view.catalogs(), dict[str, list[NamedNode]]()
    for column in sorted((column for (column,) in view.select(_COLUMNS)), key=lambda each: each.value):
        is_named_under_table = "#column=" in column.value or "&column=" in column.value
        tables = [column] if is_named_under_table else view.subjects(KG.column, column)
        for catalog in set(map(resolver.of, tables)):
            found.setdefault(catalog, []).append(column)
    return found


def explained(view: GraphView, explainer: Explainer, columns: Iterable[NamedNode]) -> PersonalColumns:
    """Give the evidence for some personal columns, and where they flow."""
    view, resolver = view.cached(), view.catalogs()
    reasons, results = explainer.personal(view), []
    title = cache(lambda column: column_title(view, column))

    @cache
    def copies(column: NamedNode) -> list[NamedNode]:
        personal = (each for each in set(view.subjects(KG.copies, column)) if view.has_any(each, GROUNDS))
        return sorted((each for each in personal if view.has(None, KG.column, each)), key=str)

    def flows(start: NamedNode) -> Iterator[NamedNode]:
        reached, seen = [start], {start}
        for column in reached:
            for copy in (each for each in copies(column) if each not in seen):
                seen.add(copy)
                reached.append(copy)
                yield copy

    for dataset, column in ((table, each) for each in columns for table in set(view.subjects(KG.column, each))):
        if personal := reasons.of(column):
            flows_to = list(map(title, islice(flows(column), _FLOWS_NAMED + 1)))
            results.append(
                PersonalColumn(
                    catalog=resolver.of(dataset),
                    path=view.text(dataset, KG.path) or view.label(dataset),
                    column=view.label(column),
                    status=personal.status,
                    withheld=personal.withheld,
                    category=personal.category,
                    domains=personal.domains,
                    evidence=personal.reason,
                    flows_to=[*flows_to[:_FLOWS_NAMED], *["and more"] * (len(flows_to) > _FLOWS_NAMED)],
                    dataset=dataset.value,
                    iri=column.value,
                )
            )
    return PersonalColumns(sorted(results, key=lambda each: (each.catalog, each.path, each.column)))
