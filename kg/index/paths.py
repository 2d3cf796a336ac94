"""Lists Datasets, Data Units and folders with Facets by IRI, since the graph cannot list those under a folder."""

from collections.abc import Iterator

from pyoxigraph import NamedNode

from kg.index.index import TableIndex

_PAGE = 500


class PathIndex(TableIndex[tuple[str]]):
    """It is the same for every caller, so whoever reads it asks a GraphView about each entry."""

    NAME = TABLE = "paths"
    SCHEMA = "CREATE TABLE paths (entity TEXT PRIMARY KEY) WITHOUT ROWID"

    def entries(self) -> list[str]:
        """Return every IRI at once, as text."""
        return [iri for (iri,) in self._database.select("SELECT entity FROM paths")]

    def under(self, folder: str | None, after: str = "") -> Iterator[NamedNode]:
        """Yield what lies within a folder or a file; with `None`, everything."""
        base = (folder or "").removesuffix("/")
        query = "SELECT entity FROM paths WHERE entity > ? AND entity < ? ORDER BY entity LIMIT ?"
        # "$" and "0" are the characters after "#" and "/".
        ranges = [(f"{base}#", f"{base}$"), (f"{base}/", f"{base}0")] if folder else [("", "\U0010ffff")]
        for first, end in ranges:
            last = max(first, after)
            while page := self._database.select(query, last, end, _PAGE):
                yield from (NamedNode(iri) for (iri,) in page)
                last = page[-1][0]

    def beside(self, folder: str) -> Iterator[NamedNode]:
        """Yield what lies in a folder itself, and within the files there. Each subfolder costs one look-up."""
        query = "SELECT entity FROM paths WHERE entity >= ? AND entity < ? ORDER BY entity LIMIT 1"
        start = f"{folder}/"
        while iri := self._database.value(query, start, f"{folder}0"):
            name, slash, _ = iri[len(folder) + 1 :].partition("/")
            if not slash:
                yield NamedNode(iri)
            start = f"{folder}/{name}0" if slash else f"{iri}!"
