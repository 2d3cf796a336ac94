"""What a README, a sidecar or a data dictionary says of the tables beside it."""

from typing import Literal

from msgspec import Struct

Kind = Literal["sidecar", "dictionary", "readme"]
"""In the order in which they are believed."""


class Passage(Struct, kw_only=True, omit_defaults=True):
    """A description of some tables, or of their columns."""

    kind: Kind
    files: list[str] = []
    """The tables that it names, by a relative path, a pattern or a bare name. Without any, it may be of every one."""
    is_sure: bool = False
    """Whether it is of all its `files`, and not only of those whose columns fit."""
    headings: list[str] = []
    """What it stands under, the nearest first. Each may be the name of a table, or of a topic."""
    is_overview: bool = False
    """Whether its text is of every table in the folder, unless a heading names one."""
    is_inner: bool = False
    """Whether it is only of the other tables of its own file."""
    text: str = ""
    columns: dict[str, str] = {}
    read_from: str = ""
    """Of a dictionary: its column that holds the descriptions."""
