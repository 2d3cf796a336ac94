"""Finding data by words and filters."""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from kg.api.search import Hits, SearchSparql, Subgraph
from kg.client.connection import Connection
from kg.client.link import Request, decode


class Searching(Connection):
    def search(self, text: str = "", *, limit: int = 10, offset: int = 0, diverse: bool = False) -> Hits:
        """A page of what matches words and filters, such as `"orders area:landing size>1MB"`, best first.

        `diverse` gives one hit for each group of similar Datasets.
        """
        return self._link.get("/api/search", Hits, q=text, limit=limit, offset=offset, diverse=diverse)

    def search_sparql(self, text: str = "") -> str:
        """A SPARQL query whose `?entity` is every hit of that search."""
        return self._link.get("/api/search/sparql", SearchSparql, q=text).query

    def search_graph(
        self, classes: Iterable[str], filters: Iterable[Mapping[str, Any]] = (), *, limit: int = 100, offset: int = 0
    ) -> Subgraph:
        """The nodes of some classes that pass any of the filters, and the relationships among them."""
        named = [classes] if isinstance(classes, str) else list(classes)
        body = msgspec.json.encode({"classes": named, "filters": list(filters), "limit": limit, "offset": offset})
        request = Request("POST", "/api/search", content=body, headers={"Content-Type": "application/json"})
        return decode(self._link.send(request), Subgraph)
