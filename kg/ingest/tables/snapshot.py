"""What the reader of a table format returns."""

from msgspec import Struct

from kg.model.reading import Table


class Snapshot(Struct, kw_only=True):
    """The newest state of a table."""

    name: str | None
    """The format's own name for it, unless nothing was ever written."""
    identity: str
    """Differs between any two states, also of a table that was dropped and made again."""
    seconds: float
    """When it was committed."""
    size: int
    """Of the data files that it holds."""
    table: Table
