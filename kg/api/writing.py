"""What the write protocols answer."""

from msgspec import Struct


class Written(Struct):
    """How many statements came and went for readers, before inference."""

    added: int
    removed: int
    warnings: list[str]


class FetchedTerm(Struct):
    """An outside term as its endpoint describes it. The facts are kept in the named graph `graph`."""

    iri: str
    labels: dict[str, str]
    """By language tag; a label without one has the key ""."""
    superclasses: list[str]
    """Nearest first."""
    graph: str
