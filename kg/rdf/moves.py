"""Renames locations, and the IRIs that embed them, as a move of a file or folder does."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import quote, unquote

from msgspec import Struct
from pyoxigraph import Literal, NamedNode, Quad

from kg.rdf.locations import ancestry, child, holds, name_of, relative_path
from kg.rdf.vocabulary import KG

Rename = Callable[[str], str]
"""Gives an IRI's new spelling, or the IRI itself."""

_TARGET = re.compile(r"(?<=&target=)[^&]*")
_REJECTED_LINK = re.compile(r"(<[^>]*>) <([^>]*)>")


class Move(Struct, frozen=True):
    """Says that all that lay at or under `old` now lies at `new`."""

    old: str
    new: str
    old_base: str = ""
    """The crawled root that `kg:path` was relative to, if there was one."""
    new_base: str = ""
    vacated: dict[str, str] = {}
    """The directories that Catalogs gave up, each with its Catalog."""
    mounts: tuple[str, ...] = ()
    """Where the mount points now lie. A crawl finds out whether they still are any."""

    def is_spelled_in(self, text: str) -> bool:
        """Tell whether a text names the old location, or something under it."""
        return bool(re.search(re.escape(self.old) + r"(?![\w.%-])", text))

    def place(self, location: str) -> str:
        return self.new + location.removeprefix(self.old) if holds(self.old, location) else location

    def iri(self, iri: str) -> str:
        return with_places(iri, self.place)

    def former_path(self, path: str) -> str:
        """Return the `kg:path` that a Dataset had before."""
        file, mark, inner = path.partition("#")
        is_root = self.new == self.new_base and file == name_of(self.new)
        location = self.new if is_root else child(self.new_base, file)
        if not (self.old_base and holds(self.new, location)):
            return path
        return relative_path(self.old_base, self.reversed().place(location)) + mark + inner

    def lost_catalog(self, location: str, directories: dict[str, str]) -> str | None:
        """Return the Catalog that a location had before, unless it has that or a nearer one among today's."""
        if not (self.vacated and holds(self.old, location)):
            return None
        was = claim_on(location, self.vacated | directories)
        return was if was != claim_on(location, directories) and was in directories.values() else None

    def reversed(self) -> "Move":
        return Move(self.new, self.old, self.new_base, self.old_base)


def claim_on(location: str, directories: dict[str, str]) -> str | None:
    """Return the Catalog of the nearest of some directories that holds a location."""
    return next((directories[each] for each in ancestry(location) if each in directories), None)


def with_places(iri: str, place: Rename) -> str:
    """Rename the location that an IRI starts with, and that of the far end if it names a link."""
    location, mark, fragment = iri.partition("#")
    if "&target=" in fragment:

        def far_end(found: re.Match[str]) -> str:
            renamed = with_places(target := unquote(found[0]), place)
            return found[0] if renamed == target else quote(renamed, safe="")

        fragment = _TARGET.sub(far_end, fragment)
    return place(location) + mark + fragment


def renamed_quad(quad: Quad, rename: Rename) -> Quad:
    """Rename a quad's subject and value, or the node that its rejection names."""
    subject, value = _renamed(quad.subject, rename), _renamed(quad.object, rename)
    if quad.predicate == KG.rejected and isinstance(value, Literal) and (link := _REJECTED_LINK.fullmatch(value.value)):
        value = Literal(f"{link[1]} <{rename(link[2])}>")
    if subject == quad.subject and value == quad.object:
        return quad
    return Quad(subject, quad.predicate, value, quad.graph_name)


def _renamed(term: Any, rename: Rename) -> Any:
    if type(term) is NamedNode and (iri := rename(term.value)) != term.value:
        with suppress(ValueError):
            return NamedNode(iri)
    return term
