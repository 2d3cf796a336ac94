"""Terms that are suggested for a Dataset and its columns, and what people decide about them."""

from typing import Literal

from msgspec import Struct

from kg.api.tabular import Listing

TermKind = Literal["concept", "class", "property"]
Verdict = Literal["accept", "dismiss", "restore"]


class Suggestion(Struct):
    column: str | None
    """`None` for the Dataset itself."""
    term: str
    score: float
    """From 0 to 1. It ranks suggestions, and is no probability."""
    label: str
    kind: TermKind
    evidence: list[str]


class Dismissal(Struct):
    column: str | None
    term: str
    label: str


class Suggestions(Listing[Suggestion]):
    """Those for the Dataset come first, and then each column's, best first."""

    dismissed: list[Dismissal]
    notice: str | None = None
    """Why there are none, or why the store's model was not used."""


class Review(Struct, kw_only=True, forbid_unknown_fields=True):
    """A verdict on a term for a Dataset or one of its columns."""

    dataset: str
    column: str | None = None
    term: str
    verdict: Verdict
    namesakes: bool = False
    """Whether it also holds for all columns, or all Datasets, of the same name."""


class Reviewed(Struct):
    changed: list[str]
    """The IRIs of the columns or Datasets that the verdict changed."""
    warnings: list[str]
