"""Who is asking, and what they may do."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Caller:
    """An administrator may do anything. Anyone else has rights on the Catalogs named here."""

    name: str
    admin: bool = False
    reads: frozenset[str] = frozenset()
    writes: frozenset[str] = frozenset()
