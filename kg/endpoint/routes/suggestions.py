"""Suggests terms for a Dataset and its columns, and takes verdicts on them."""

from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta

from kg.api.profile import ColumnProfile, DatasetProfile
from kg.api.suggestions import Review, Reviewed, Suggestions
from kg.endpoint.routing import Call, Routes
from kg.explore.names import find_dataset
from kg.explore.profile.dataset import profile_dataset
from kg.ingest.rdf.reviews import review_change
from kg.ingest.rdf.tags import find_column, find_term
from kg.model.change import Change
from kg.store.graph.view import GraphView

routes = Routes()


@routes.add("GET", "/api/suggestions", "read")
def suggestions(
    call: Call, dataset: str, column: str | None = None, limit: Annotated[int, Meta(ge=1, le=100)] = 3
) -> Suggestions:
    """Suggest up to `limit` terms for a Dataset and for each of its columns, or for one column, with the evidence."""
    node = find_dataset(call.view, dataset)
    table = profile_dataset(call.view, call.services.explainer, node)
    if column is None:
        return suggestions_for(call, table, [None, *table.columns], limit)
    wanted = find_column(call.view, node, column).value
    return suggestions_for(call, table, [each for each in table.columns if each.iri == wanted], limit)


def suggestions_for(
    call: Call, table: DatasetProfile, columns: Sequence[ColumnProfile | None], limit: int
) -> Suggestions:
    from kg.explore.suggestions.listing import suggest

    return suggest(call.view, call.services.model, call.services.term_vectors, table, columns, limit)


@routes.add("POST", "/api/suggestions", "write")
def review(call: Call, body: Review) -> Reviewed:
    """Accept a term, dismiss it, or restore a dismissed one: for a Dataset or a column, or also for its namesakes."""
    from kg.explore.suggestions.namesakes import namesakes_of

    node = find_dataset(call.view, body.dataset)
    node = node if body.column is None else find_column(call.view, node, body.column)
    namesakes = namesakes_of(call.view, call.services.indexes, node) if body.namesakes else []
    done = Reviewed([], [])

    def build(view: GraphView) -> Change:
        done.warnings.clear()
        return review_change(view, node, namesakes, find_term(view, body.term), body.verdict, done)

    receipt = call.commit(build)
    return Reviewed(done.changed, [*done.warnings, *receipt.warnings])
