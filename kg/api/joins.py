"""What the catalog says about joins."""

from msgspec import Struct

from kg.api.tabular import Listing


class Join(Struct, kw_only=True):
    """`column` of the Dataset that was asked about joins `other_column` of the Dataset at `iri`."""

    column: str
    iri: str
    path: str | None
    other_column: str
    score: float
    foreign_key: bool
    """Whether `column` is judged to reference `other_column`."""
    referenced: bool = False
    """Whether `other_column` is judged to reference `column`."""
    containment: float | None = None
    """The share of the contained column's values that the other holds; `None` if the join was stated, not measured."""
    reason: str = ""


class Joins(Listing[Join]):
    pass


class JoinPath(Struct, kw_only=True):
    """Each step leads on from the Dataset that the step before it reached."""

    iri: str
    path: str | None
    steps: list[Join]
    sql: str
