"""What each set of rights may see, worked out once after each write instead of for every request."""

from typing import TYPE_CHECKING

from pyoxigraph import NamedNode

from kg.model.caller import Caller
from kg.store.catalogs import resolver as graphs

if TYPE_CHECKING:
    from kg.services import Store

Sight = tuple[list[NamedNode], frozenset[NamedNode]]
"""The readable graphs, as a list for queries and as a set for lookups."""


class Sights:
    """The generation is read first, so that an answer overtaken by a write is filed under the past."""

    def __init__(self, store: "Store") -> None:
        self._store = store
        self._public: tuple[int, frozenset[str]] = (-1, frozenset())
        self._sights: tuple[int, dict[frozenset[str], Sight]] = (-1, {})

    def public(self) -> frozenset[str]:
        generation, known = self._store.generation, self._public
        if known[0] != generation:
            known = self._public = (generation, graphs.public_catalogs(self._store.database))
        return known[1]

    def of(self, caller: Caller) -> tuple[list[NamedNode] | None, frozenset[NamedNode] | None]:
        """`None` stands for all graphs, whose plain union is much faster than a list."""
        if caller.admin:
            return None, None
        generation, known = self._store.generation, self._sights
        if known[0] != generation:
            known = self._sights = (generation, {})
        if caller.reads not in known[1]:
            names = graphs.readable(self._store.database, caller.reads)
            known[1][caller.reads] = (names, frozenset(names))
        return known[1][caller.reads]
