"""What pruning is asked to do, and what it did."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Prunable = Literal["runs", "versions", "events"]


class Pruning(Struct, kw_only=True, forbid_unknown_fields=True):
    older_than: Annotated[float, Meta(ge=0, le=3e9)]
    """In seconds."""
    only: tuple[Prunable, ...] = ()
    dry_run: bool = False


class Pruned(Struct, kw_only=True):
    runs: int = 0
    versions: int = 0
    events: int = 0
