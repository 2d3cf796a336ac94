"""A Change is what every write becomes before it is committed."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import repeat
from typing import NamedTuple

from pyoxigraph import NamedNode, Quad

from kg.model.delta import Delta
from kg.rdf.terms import Statement


class Origin(StrEnum):
    """Where a statement comes from. When two disagree on a single value, the earlier in this list wins."""

    PUSHED = "pushed"
    EXTRACTED = "extracted"
    INFERRED = "inferred"
    """Concluded by a rule."""
    MEASURED = "measured"
    """Worked out by a Python step."""

    @property
    def shown(self) -> str:
        """The word for users, to whom rules and measures both infer."""
        return Origin.INFERRED.value if self is Origin.MEASURED else self.value


STATED = (Origin.PUSHED, Origin.EXTRACTED)
DERIVED = (Origin.INFERRED, Origin.MEASURED)


class Claim(NamedTuple):
    origin: Origin
    statement: Statement


def claims_of(origin: Origin, statements: Iterable[Statement]) -> Iterable[Claim]:
    """Claim many statements, in half the time that it takes to call `Claim` for each."""
    return map(tuple.__new__, repeat(Claim), zip(repeat(origin), statements))


class Event(NamedTuple):
    type: str
    subject: NamedNode
    detail: str | None = None
    """JSON that may tell of any Catalog, so an event that has it is for administrators alone."""
    changes: tuple[str, ...] = ()
    """What a `schema.changed` says, where no link between versions does."""
    about: NamedNode | None = None
    """The anomaly that it tells of."""
    is_history: bool = False


@dataclass(frozen=True)
class DocumentChange:
    """How a Change alters what one document says. The default graph stands for the pushed graphs."""

    document: str
    added: Sequence[Quad]
    removed: Sequence[Quad] = ()
    """No longer said by this document, unless `added` has them too."""
    deleted: Sequence[Quad] = ()
    """No longer said by any document."""
    user: str | None = field(default=None, kw_only=True)
    """Who pushes it. Without one, the time is not recorded either."""


@dataclass
class Edit:
    """Quads to delete and then to insert, each in the graph where it is stored."""

    insert: list[Quad] = field(default_factory=list)
    delete: list[Quad] = field(default_factory=list)

    def move(self, quad: Quad, graph: NamedNode) -> None:
        self.insert.append(Quad(quad.subject, quad.predicate, quad.object, graph))
        self.delete.append(quad)

    def extend(self, other: "Edit") -> None:
        self.insert += other.insert
        self.delete += other.delete


@dataclass
class Contents:
    """What a crawl read that lies beside the graph, by Object. An empty entry discards what is stored."""

    sketches: dict[NamedNode, dict[str, bytes]] = field(default_factory=dict)
    """The value sketch of each column."""
    term_hashes: dict[NamedNode, dict[str, bytes]] = field(default_factory=dict)
    """The hashed words of each column. Those of a document without columns have the empty name."""
    texts: dict[NamedNode, str] = field(default_factory=dict)

    def discard(self, version: NamedNode) -> None:
        self.sketches[version], self.term_hashes[version], self.texts[version] = {}, {}, ""


@dataclass
class Change:
    """Claims to make and to withdraw. Withdrawing one leaves other origins' claims to the same statement."""

    add: list[Claim] = field(default_factory=list)
    remove: list[Claim] = field(default_factory=list)
    add_quads: list[Quad] = field(default_factory=list)
    """For users' named graphs, which stand beside those of the origins and may repeat their triples."""
    remove_quads: list[Quad] = field(default_factory=list)
    define: list[Statement] = field(default_factory=list)
    """For the system graph, where Catalogs are defined. Nothing that a user pushes ends here."""
    undefine: list[Statement] = field(default_factory=list)
    records: dict[NamedNode, object] = field(default_factory=dict)
    """The store's own records to set, by key. `None` deletes one."""
    edit: Edit = field(default_factory=Edit)
    """Quads that move to another graph or expire, which changes no statement."""
    revisit: Delta = field(default_factory=Delta)
    """What inference must look at although this Change does not alter it."""
    rederive: bool = False
    """Whether all that the rules conclude is to be derived again."""
    document: DocumentChange | None = None
    retracted: list[Statement] = field(default_factory=list)
    """What its document takes back and no other says. Copies of these go too."""
    copied: list[tuple[Statement, Statement]] = field(default_factory=list)
    """Pushed statements, each with the copy that it makes of it for a moved file or a merged node."""
    contents: Contents = field(default_factory=Contents)
    events: list[Event] = field(default_factory=list)
    always_logged: bool = False
    """Whether it is a commit, with its events, even if it changes no statement."""
    authorized_subjects: list[NamedNode] | None = None
    """For a report of runs: the nodes that its sender needs the right to change, its main output first.
    Whatever else it changes is history that follows from them."""
    appends: list[tuple[NamedNode, NamedNode]] = field(default_factory=list)
    """Runs, each with a feed of which it wrote only a part."""
    has_history: bool = False
    """Whether it already holds the Objects, and the order of versions, that its runs imply."""
    crawl_began: int | None = None
    """For a batch of a crawl: the number of the last event before that crawl."""
    warnings: list[str] = field(default_factory=list)

    def replace(self, origin: Origin, old: Set[Statement], new: Set[Statement]) -> None:
        """Claim the new statements in place of the old ones."""
        if new:
            self.add += claims_of(origin, new - old if old else new)
        if old:
            self.remove += claims_of(origin, old - new)


@dataclass(frozen=True)
class Receipt:
    """What a commit did, before inference. `number` is `None` after a dry run, or if there was nothing to change."""

    number: int | None
    added: int
    removed: int
    warnings: list[str]
