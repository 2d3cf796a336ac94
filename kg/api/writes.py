"""What a push, a tag, an update or the fetching of a term asks for, and what it did."""

from msgspec import Struct


class Pushed(Struct, kw_only=True):
    """The statements added and removed, before inference. `commit` is `None` if nothing was written."""

    document: str | None = None
    """The name by which the document can be replaced or retracted."""
    tagged: str | None = None
    """The path or the name of what a tag was put on."""
    commit: int | None
    added: int
    removed: int
    warnings: list[str]


class NoteEdit(Struct, kw_only=True, forbid_unknown_fields=True):
    """Notes to set and to remove."""

    column: str | None = None
    description: str | None = None
    keywords: list[str] = []
    facets: dict[str, str | bool | int | float] = {}
    domain: str | None = None
    terms: list[str] = []
    personal: bool | None = None
    """Marks a column as personal or as not, whatever is inferred of it."""
    owners: list[str] = []
    """Each is `NAME`, or `NAME <CONTACT>`."""
    status: str | None = None
    """`certified` or `deprecated`."""
    successor: str | None = None
    remove_description: bool = False
    remove_keywords: list[str] = []
    remove_facets: list[str] = []
    remove_domain: bool = False
    remove_terms: list[str] = []
    remove_personal: bool = False
    remove_owners: list[str] = []
    remove_status: bool = False
    remove_successor: bool = False


class Tags(NoteEdit, kw_only=True):
    """Notes to set on, and to remove from, a Dataset, one of its columns, or any entity named by its IRI."""

    dataset: str
    expected: dict[str, str | list[str] | None] = {}
    """What the writer believes some notes say now, such as `description` or `facet:KEY`. A difference is a conflict."""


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
