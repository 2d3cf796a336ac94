"""What is sent and answered when a project's folder is saved to a store."""

from typing import Literal

from msgspec import Struct

from kg.api.tabular import Listing

Kind = Literal["queries", "rules", "shapes", "domains"]


class ProjectFiles(Struct, forbid_unknown_fields=True):
    files: dict[str, bytes]
    """By names such as `rules/large.rq`. In JSON each is in Base64."""
    delete: list[Kind] = []
    """The kinds of which the store is to keep no other file."""


class SavedFile(Struct):
    name: str
    change: Literal["added", "changed", "unchanged", "deleted"]
    problem: str | None = None
    """Why a rule was suspended once it ran."""


class SavedFiles(Listing[SavedFile]):
    pass
