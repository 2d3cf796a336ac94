"""Why the catalog holds a fact."""

from msgspec import Struct

from kg.api.documents import DocumentSource
from kg.api.tabular import Listing


class Explanation(Struct, kw_only=True):
    """Computed on demand from the rule or measure, never stored."""

    rule: str
    """The name of the rule or measure."""
    summary: str
    """What it does, in a sentence."""
    evidence: list[str]
    """The facts and figures that make it hold here, one to a line."""


class ExplainedFact(Struct, kw_only=True):
    """A statement, with its terms as in Turtle, and where it comes from."""

    subject: str
    predicate: str
    object: str
    origin: str
    """`inferred`, `pushed`, `extracted`, `rejected`, or the IRI of the named graph that holds it."""
    explanation: Explanation | None = None
    documents: list[DocumentSource] = []
    """Those that say it, the newest first. A tag, an update or a reported run is none."""
    in_words: list[str] = []
    """The statement and then each line of evidence, with Datasets and columns by name."""


class RuleStatus(Struct):
    """A rule, and how many stored facts are its conclusions."""

    name: str
    built_in: bool
    summary: str
    facts: int
    problem: str | None = None
    """Why it is refused or suspended."""


class FactName(Struct, kw_only=True):
    """A fact, or some facts, as a person names them."""

    subject: str
    """A Dataset's path, a prefixed name or an IRI."""
    column: str | None = None
    predicate: str | None = None
    object: str | None = None


class ExplainedFacts(Listing[ExplainedFact]):
    pass


class Rules(Listing[RuleStatus]):
    pass
