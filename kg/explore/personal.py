"""Reports the personal columns by Catalog. The saved query `personal-data` says which they are."""

from collections.abc import Iterator
from functools import cache
from itertools import islice

from pyoxigraph import Literal, NamedNode

from kg.api.personal import PersonalColumn, PersonalColumns
from kg.explore.saved.tasks import Argument, bound_text
from kg.infer.measures.domains.personal import column_title
from kg.infer.why import Explainer
from kg.model.errors import NotFound
from kg.model.graphs import DEFAULT_CATALOG
from kg.rdf.ontology import shipped
from kg.rdf.vocabulary import KG
from kg.store.graph.view import GraphView

_FLOWS_NAMED = 100


def personal_columns(view: GraphView, explainer: Explainer, catalog: str | None = None) -> PersonalColumns:
    view, resolver = view.cached(), view.catalogs()
    if catalog is not None and not (
        catalog in {DEFAULT_CATALOG, *resolver.definitions()} and resolver.is_open(view.caller, catalog)
    ):
        raise NotFound(f"there is no Catalog {catalog!r}", "`kg catalog list` shows those that you may read.")
    found = dict.fromkeys((row["dataset"], row["attribute"]) for row in view.select(_query()))
    listed, reasons, results = {column for _, column in found}, explainer.personal(view), []
    copies = cache(lambda column: sorted(listed.intersection(view.subjects(KG.copies, column)), key=str))
    title = cache(lambda column: column_title(view, column))

    def flows(start: NamedNode) -> Iterator[NamedNode]:
        reached, seen = [start], {start}
        for column in reached:
            for copy in (each for each in copies(column) if each not in seen):
                seen.add(copy)
                reached.append(copy)
                yield copy

    for dataset, column in found:
        if catalog in (None, resolver.of(dataset)) and (personal := reasons.of(column)):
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


@cache
def _query() -> str:
    text = (shipped("queries") / "personal-data.rq").read_text(encoding="utf-8")
    return bound_text(text, {"suspected": Argument.of(Literal(True))})
