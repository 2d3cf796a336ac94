"""Writing through SPARQL, and keeping outside terms."""

from kg.api.writing import FetchedTerm, Written
from kg.client.connection import Connection
from kg.client.link import Request, decode


class Updating(Connection):
    def update(self, update: str) -> Written:
        """Perform a SPARQL update, whole or not at all. Well-known prefixes such as `kg:` need no declaration."""
        content, headers = update.encode(errors="surrogateescape"), {"Content-Type": "application/sparql-update"}
        request = Request("POST", "/sparql", content=content, headers=headers, writes=True, repeatable=False)
        return decode(self._link.send(request), Written)

    def fetch_term(self, term: str) -> FetchedTerm:
        """Fetch the labels and superclasses of an IRI or a name such as `dbo:Person`, and keep them in the graph."""
        return decode(self._link.send(Request("POST", "/api/term", {"term": term}, writes=True)), FetchedTerm)
