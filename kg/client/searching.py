"""Finding data by words and filters."""

from kg.client.connection import Connection
from kg.model.search import Hits, SearchSparql


class Searching(Connection):
    def search(self, text: str = "", *, limit: int = 10, offset: int = 0, diverse: bool = False) -> Hits:
        """A page of what matches words and filters, such as `"orders area:landing size>1MB"`, best first.

        `diverse` gives one hit for each group of similar Datasets.
        """
        return self._link.get("/api/search", Hits, q=text, limit=limit, offset=offset, diverse=diverse)

    def search_sparql(self, text: str = "") -> str:
        """A SPARQL query whose `?entity` is every hit of that search."""
        return self._link.get("/api/search/sparql", SearchSparql, q=text).query
