"""Search. What answers it needs tantivy, so it is loaded on first use."""

from flask import Response

from kg.api.filters import parse_search
from kg.api.search import GraphSearch, Hits, Limit, SearchSparql, Subgraph
from kg.endpoint.routing import Call, Routes
from kg.explore.search.subgraph import matching_subgraph
from kg.model.settings import Count

routes = Routes()


@routes.add("GET", "/api/search", "read")
def search(call: Call, q: str = "", limit: Limit = 10, offset: Count = 0, diverse: bool = False) -> Hits:
    """Return a page of what matches the words and filters in `q`, with the reasons and facet counts."""
    from kg.explore.search.hits import find

    if q.strip() and not offset:
        call.services.state.usage.record(call.caller, "search", q)
    return find(call.view, call.services.indexes, parse_search(q), limit, offset, diverse)


@routes.add("GET", "/api/search/sparql", "read")
def search_sparql(call: Call, q: str = "") -> SearchSparql:
    """Return a SPARQL query that finds what a search finds."""
    from kg.explore.search.hits import sparql_of

    return SearchSparql(sparql_of(call.view, call.services.indexes, parse_search(q)))


@routes.add("POST", "/api/search", "read")
def search_graph(call: Call, body: GraphSearch) -> Subgraph:
    """Return the nodes of some classes that pass any of the filters, and the relationships among them."""
    return matching_subgraph(call.view, body)


@routes.add("POST", "/internal/index", "admin", 204)
def post_index(call: Call) -> Response:
    """Bring the search index up to date, as a crawl does when it ends."""
    call.services.indexes.text.refresh()
    return Response(status=204)
