"""The interface of the database that holds a catalog's graph. Whoever has a QuadStore can write to the graph."""

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Protocol

from pyoxigraph import NamedNode, Quad

from kg.backend.pending import PendingQuads
from kg.backend.reading import Queryable


class QuadStore(Queryable, Protocol):
    """Takes one writer at a time, and any number of readers."""

    @property
    def needs_reopen(self) -> bool:
        """A write has failed, and none will succeed before `reopen`."""

    def apply(self, insert: PendingQuads, delete: Collection[Quad] = ()) -> None:
        """Insert some quads and delete others, all or nothing. No reader sees a state in between.

        The store may go on reading `insert`, which must not change.
        """

    def load(self, export: Path) -> None:
        """Fill a new store from a file of N-Quads. Raises `SyntaxError`."""

    def clear_graph(self, name: NamedNode) -> None: ...
    def drop_empty_graphs(self, names: Iterable[NamedNode]) -> None: ...

    def sync(self) -> None:
        """Make every write so far survive a power cut. Callers that wait together share one sync."""

    def snapshot(self, target: Path) -> None:
        """Make a hard-linked copy that other processes can read."""

    def compact(self) -> None:
        """Rewrite the files so that they hold nothing that was deleted. Reads and writes go on meanwhile."""

    def reopen(self) -> None: ...
    def close(self) -> None: ...
