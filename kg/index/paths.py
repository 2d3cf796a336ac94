"""The IRIs of Datasets, Data Units and folders with Facets, in order: the graph cannot list those under a folder.

The list only grows, and is the same for every caller, so whoever reads it asks a GraphView about each entry.
"""

from collections.abc import Iterable, Iterator

from pyoxigraph import NamedNode

from kg.store.state.database import Sidecar

_PAGE = 500


class Places:
    def __init__(self, sidecar: Sidecar) -> None:
        self._sidecar = sidecar
        sidecar.define("CREATE TABLE IF NOT EXISTS places (iri TEXT PRIMARY KEY) WITHOUT ROWID")

    def note(self, nodes: Iterable[NamedNode]) -> None:
        with self._sidecar.transaction() as sql:
            sql.executemany("INSERT OR IGNORE INTO places VALUES (?)", ((node.value,) for node in nodes))

    def under(self, folder: str | None, after: str = "") -> Iterator[NamedNode]:
        """What lies within a folder or a file; with `None`, everything."""
        base = (folder or "").removesuffix("/")
        # "$" and "0" are the characters after "#" and "/".
        ranges = [(f"{base}#", f"{base}$"), (f"{base}/", f"{base}0")] if folder else [("", "\U0010ffff")]
        for first, end in ranges:
            last = max(first, after)
            while page := self._between(last, end):
                yield from map(NamedNode, page)
                last = page[-1]

    def _between(self, first: str, end: str) -> list[str]:
        with self._sidecar.transaction() as sql:
            query = "SELECT iri FROM places WHERE iri > ? AND iri < ? ORDER BY iri LIMIT ?"
            return [iri for (iri,) in sql.execute(query, (first, end, _PAGE))]


def enclosing(node: NamedNode) -> Iterator[NamedNode]:
    """The file and the folders around a location, nearest first."""
    place, mark, _ = node.value.partition("#")
    scheme, sign, path = place.partition("://")
    if not sign or "?" in path:
        return
    if mark:
        yield NamedNode(place)
    while path := path.rpartition("/")[0]:
        yield NamedNode(f"{scheme}://{path}")
