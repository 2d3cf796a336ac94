"""Mirrors: the changes that one is sent, how far behind it is, and how it differs from the graph."""

from typing import Annotated

from msgspec import Meta, Struct

from kg.api.tabular import Listing, Moment


class Mirror(Struct, kw_only=True):
    name: str
    """The URL of its update endpoint."""
    user: str
    lag: int
    """The writes to the graph that it has not confirmed."""
    lag_seconds: float
    """The age of the oldest of those, or of an unfinished copy."""
    copying: bool
    seen: Moment


class Mirrors(Listing[Mirror]):
    pass


class MirrorPosition(Struct, kw_only=True, forbid_unknown_fields=True):
    """Says what a mirror holds. The store keeps the changes after that."""

    name: Annotated[str, Meta(min_length=1, max_length=500)]
    cursor: str | None = None
    copying: bool = False


class GraphEdit(Struct, kw_only=True):
    """Brings one graph up to date. Terms are written as in N-Triples."""

    cleared: list[str] = []
    """Subjects, each with a property, whose literals go."""
    deleted: list[str] = []
    inserted: list[str] = []


class MirrorScope(Struct, kw_only=True):
    store: str
    graphs: list[str]
    """All that the mirror is to hold. Any other of its graphs must go."""
    unreadable: list[str] = []
    """The Catalogs that were asked for and do not exist, as far as the caller may see."""


class MirrorChanges(Struct, kw_only=True):
    scope: MirrorScope
    cursor: str
    edits: dict[str, GraphEdit] | None
    """By graph; or `None` if the changes since the given cursor are not known, so that all must be copied."""
    remaining: int = 0
    """The writes after `cursor`."""


class Mirrored(Struct, kw_only=True):
    """What one pass did."""

    graphs: int = 0
    copied: int = 0
    """Triples of graphs that were copied whole."""
    changes: int = 0
    problems: list[str] = []
    """Why the mirror lacks something."""
    warnings: list[str] = []


class GraphDifference(Struct, kw_only=True):
    graph: str
    missing: int = 0
    extra: int = 0
    examples: list[str] = []


class MirrorComparison(Struct, kw_only=True):
    graphs: int = 0
    triples: int = 0
    as_text: int = 0
    """Typed literals that the mirror holds as plain text. They do not count as differences."""
    differences: list[GraphDifference] = []
