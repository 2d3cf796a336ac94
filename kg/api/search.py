"""What a search gives, and the JSON form that asks for a subgraph."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from kg.api.blocks import Displayed
from kg.api.records import Node, Relationship, Strict
from kg.api.stewardship import Stewardship
from kg.api.tabular import Listing
from kg.model.settings import Count, Name

Way = Literal["word", "prefix", "typo", "abbreviation", "thesaurus", "term"]
Limit = Annotated[int, Meta(ge=0, le=10_000)]


class Reason(Struct, kw_only=True):
    """One text in which a hit matched."""

    field: str
    text: str
    ranges: list[tuple[int, int]]
    """The start and end of each part of `text` to highlight, in Unicode code points."""
    way: Way
    column: str | None = None


class Hit(Struct, kw_only=True):
    iri: str
    path: str | None
    score: float
    kind: str
    name: str
    description: str | None = None
    """The start of it."""
    stewardship: Stewardship = Stewardship()
    deleted: bool = False
    superseded: bool = False
    """Whether it is a full copy that a later one stands for."""
    older_copies: int = 0
    matched: list[str] = []
    """The words and phrases of the search that it matches, as they were typed."""
    missing: list[str] = []
    """Those that it does not match. Stop words are in neither list."""
    partial: bool = False
    """Whether some word is missing."""
    by_meaning: bool = False
    """Whether it matches no word, and was found by meaning alone."""
    joins: str | None = None
    """For a sentence: the path of one of the best hits, which this table joins. It may match no word itself."""
    why: list[Reason] = []
    similar: int = 0
    """In a diversified search, how many other hits of its group it stands for."""


class FacetCount(Struct):
    value: str
    count: int
    filter: str
    """The text that narrows a search to these hits."""


class Hits(Displayed, Listing[Hit], kw_only=True):
    """One page of hits. `total` and `facets` count every page."""

    total: int
    facets: dict[str, list[FacetCount]]
    offset: int = 0
    superseded: int = 0
    """How many older copies match too, and were left out. The filter `is:superseded` finds them."""
    partial: bool = False
    """Whether these are the best partial matches, for a sentence or for words that nothing matches in full."""
    notice: str | None = None
    """Names misspelt filters and values, texts that were searched only in part, and a model that could not be used."""


class SearchSparql(Struct):
    query: str


class GraphFilter(Strict, kw_only=True):
    """A test of a node's property or, given `relationship`, of a property of one of its relationships."""

    of: Name | None = field(default=None, name="class")
    relationship: Name | None = None
    property: Name | None = None
    operator: Literal["=", "!=", "<", "<=", ">", ">=", "contains"] = "="
    value: str | bool | int | float | None = None


class GraphSearch(Strict, kw_only=True):
    classes: Annotated[list[Name], Meta(min_length=1, max_length=50)]
    filters: Annotated[list[GraphFilter], Meta(max_length=50)] = field(default_factory=list)
    """A node matches if any one holds."""
    limit: Limit = 100
    offset: Count = 0


class Subgraph(Struct):
    nodes: list[Node]
    relationships: list[Relationship]
    matches: list[str]
    """The ids of this page's matching nodes. The other nodes are their neighbours."""
    total: int
