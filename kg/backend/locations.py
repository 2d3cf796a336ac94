"""Remembers which locations have parts in the store, since Oxigraph takes long to find that it lacks a node.

A crawl asks about each column, version and link of each new file, and all of those are named `LOCATION#...`.
"""

import re
from typing import Any

from pyoxigraph import NamedNode

_LOCATION = re.compile(rb"<([^<>#]*+)#")
_CHUNK_BYTES = 1 << 18
"""A search holds Python's lock, which other threads should not have to wait long for."""


class KnownLocations:
    """Holds what stands before the `#` in every stored IRI that has one. It may hold more, and forgets nothing."""

    def __init__(self) -> None:
        self._locations: set[str] = set()

    def add(self, n_quads: bytes) -> None:
        start = 0
        while start < len(n_quads):
            end = n_quads.find(b"\n", start + _CHUNK_BYTES) + 1 or len(n_quads)
            self._locations.update(map(bytes.decode, set(_LOCATION.findall(n_quads, start, end))))
            start = end

    def rules_out(self, term: Any) -> bool:
        """Tell whether a term is surely in no stored quad."""
        if type(term) is not NamedNode:
            return False
        location, mark, _ = term.value.partition("#")
        return bool(mark) and location not in self._locations
