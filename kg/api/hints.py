"""Hints, which say why a query has no rows."""

from typing import Literal

from msgspec import Struct

from kg.api.tabular import Listing


class Hint(Struct, frozen=True):
    kind: Literal["term", "class", "value", "parameter", "pattern"]
    message: str

    def __str__(self) -> str:
        return self.message


class Hints(Listing[Hint]):
    pass
