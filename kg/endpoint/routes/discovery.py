"""Serves search, similar Datasets and joins. The first two need tantivy and numpy, so they are loaded on first use."""

from typing import Annotated

from flask import Response
from msgspec import Meta

from kg.api.filters import Match, parse_search
from kg.api.related import Clusters, JoinPath, Joins, SimilarDatasets
from kg.api.search import GraphSearch, Hits, Limit, SearchSparql, Subgraph
from kg.api.sql_context import SqlContext
from kg.endpoint.routing import Call, Routes
from kg.explore.names import find_dataset
from kg.explore.related.composite_keys import composite_keys
from kg.explore.related.joins import joins_of
from kg.explore.search.subgraph import matching_subgraph
from kg.model.settings import Count

routes = Routes()
SimilarLimit = Annotated[int, Meta(ge=1, le=1_000_000)]


@routes.add("GET", "/api/search", "read")
def search(
    call: Call, q: str = "", limit: Limit = 10, offset: Count = 0, diverse: bool = False, match: Match = "best"
) -> Hits:
    """Return a page of what matches the words and filters in `q`, with the reasons and facet counts."""
    from kg.explore.search.hits import find

    if q.strip() and not offset:
        call.services.state.usage.record(call.caller, "search", q)
    views = call.services.state.usage.recent_views()
    return find(call.view, call.services.indexes, parse_search(q), limit, offset, diverse, match=match, views=views)


@routes.add("GET", "/api/search/sparql", "read")
def search_sparql(call: Call, q: str = "") -> SearchSparql:
    """Return a SPARQL query that finds what a search finds."""
    from kg.explore.search.hits import sparql_of

    return SearchSparql(sparql_of(call.view, call.services.indexes, parse_search(q)))


@routes.add("GET", "/api/sql-context", "read")
def context_for_sql(call: Call, q: str, limit: Annotated[int, Meta(ge=1, le=20)] = 5) -> SqlContext:
    """Return the tables, columns, keys, join conditions and warnings that SQL for the question in `q` needs."""
    from kg.explore.sql_context import sql_context

    services = call.services
    views = services.state.usage.recent_views()
    return sql_context(call.view, services.indexes, services.explainer, parse_search(q), limit, views)


@routes.add("POST", "/api/search", "read")
def search_graph(call: Call, body: GraphSearch) -> Subgraph:
    """Return the nodes of some classes that pass any of the filters, and the relationships among them."""
    return matching_subgraph(call.view, body)


@routes.add("POST", "/internal/index", "admin", 204)
def post_index(call: Call) -> Response:
    """Bring the search index up to date, as a crawl does when it ends."""
    call.services.indexes.text.refresh()
    return Response(status=204)


@routes.add("GET", "/api/similar", "read")
def similar(call: Call, dataset: str, limit: SimilarLimit = 10) -> SimilarDatasets:
    """List the Datasets most like one, best first, with the columns that align."""
    from kg.explore.related.similar import similar_datasets

    return similar_datasets(call.view, call.services.indexes, find_dataset(call.view, dataset), limit)


@routes.add("GET", "/api/clusters", "read")
def clusters(call: Call, threshold: Annotated[float, Meta(ge=0.2, le=1)] = 0.4, limit: SimilarLimit = 100) -> Clusters:
    """List clusters of similar Datasets, the largest first."""
    from kg.explore.related.similar import find_clusters

    return find_clusters(call.view, call.services.indexes, threshold, limit)


@routes.add("GET", "/api/joins", "read")
def joins(call: Call, dataset: str, limit: Annotated[int, Meta(ge=0, le=1_000_000)] = 20) -> Joins:
    """List the columns that join a Dataset's: foreign keys first, then by score. Keys of several columns are apart."""
    node = find_dataset(call.view, dataset)
    return Joins(joins_of(call.view, call.services.indexes, node, limit), composite_keys(call.view, node)[:limit])


@routes.add("GET", "/api/joins/path", "read")
def path(call: Call, dataset: str, to: str) -> JoinPath:
    """Find the chain of joins between two Datasets that best keeps their rows, with estimates and its SQL."""
    from kg.explore.related.paths import join_path

    return join_path(call.view, call.services.indexes, find_dataset(call.view, dataset), find_dataset(call.view, to))
