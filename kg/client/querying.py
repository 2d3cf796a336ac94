"""Asking SPARQL."""

from typing import TYPE_CHECKING

import httpx

from kg.client.connection import Connection
from kg.client.link import Request
from kg.model.errors import BadInput

if TYPE_CHECKING:
    from kg.client.results import Results

FORMATS = {
    "json": "application/sparql-results+json, application/ld+json",
    "csv": "text/csv",
    "tsv": "text/tab-separated-values",
    "xml": "application/sparql-results+xml, application/rdf+xml",
    "ttl": "text/turtle",
}


class Querying(Connection):
    def query(self, query: str) -> "Results":
        """Answer a SPARQL query. Well-known prefixes such as `kg:` need no declaration."""
        from kg.client.results import GRAPH_TYPE, TABLE_TYPE, Results

        reply = self._ask(query, f"{TABLE_TYPE}, {GRAPH_TYPE}")
        return Results(reply.content, reply.headers["Content-Type"])

    def query_as(self, query: str, format: str) -> bytes:
        """Answer a SPARQL query in a standard format: `json`, `csv`, `tsv`, `xml` or `ttl`."""
        if format not in FORMATS:
            raise BadInput(f"there is no result format {format!r}", f"Choose one of {', '.join(FORMATS)}.")
        return self._ask(query, FORMATS[format]).content

    def _ask(self, query: str, accept: str) -> httpx.Response:
        headers = {"Content-Type": "application/sparql-query", "Accept": accept}
        return self._link.send(
            Request("POST", "/sparql", content=query.encode(errors="surrogateescape"), headers=headers)
        )
