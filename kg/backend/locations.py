"""Remembers which locations the store mentions, since Oxigraph takes long to find that it lacks a node.

A crawl asks about each new file, and about its columns, versions and links, all of which are named `LOCATION#...`.
"""

from collections.abc import Iterable
from typing import Any

from pyoxigraph import NamedNode

_NO_FILES = ("urn:", "http")
"""Events and pushed nodes are named so, and are too many to remember."""


class KnownLocations:
    """Holds what stands before any `#` in the stored IRIs of files and parts. It may hold more, and forgets nothing."""

    def __init__(self) -> None:
        self._locations: set[str] = set()

    def add(self, iris: Iterable[str]) -> None:
        self._locations.update([iri.partition("#")[0] for iri in iris if "#" in iri or not iri.startswith(_NO_FILES)])

    def rules_out(self, term: Any) -> bool:
        """Tell whether a term is surely in no stored quad."""
        if type(term) is not NamedNode:
            return False
        location, mark, _ = term.value.partition("#")
        return location not in self._locations and (bool(mark) or not location.startswith(_NO_FILES))
