"""The documents that have been pushed."""

from datetime import datetime

from msgspec import Struct

from kg.api.tabular import Listing


class DocumentSource(Struct, kw_only=True):
    """A document, with who pushed it last and when. A store of format 1 did not record these."""

    name: str
    user: str | None
    pushed: datetime | None


class Document(DocumentSource, kw_only=True):
    statements: int


class Documents(Listing[Document], kw_only=True):
    """The newest first."""

    more: bool
    """Whether the limit left some out."""


class DocumentText(Document, kw_only=True):
    replaced: int
    """How many of its statements have given way to newer values."""
    text: str
    """What it says, in Turtle; in TriG if it has named graphs."""
