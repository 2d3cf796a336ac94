"""A Change is what every write becomes before it is committed."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from pyoxigraph import NamedNode, Quad

from kg.rdf.terms import Statement


class Origin(StrEnum):
    """Who vouches for a statement. Each outranks those after it."""

    PUSHED = "pushed"
    EXTRACTED = "extracted"
    INFERRED = "inferred"


class Claim(NamedTuple):
    origin: Origin
    statement: Statement


class Event(NamedTuple):
    type: str
    subject: NamedNode
    detail: str | None = None
    """JSON that may tell of any Catalog, so an event that has it is for administrators alone."""


@dataclass(frozen=True)
class Saying:
    """How a Change alters what one document says. The default graph stands for the pushed graphs."""

    document: str
    said: Sequence[Quad]
    unsaid: Sequence[Quad] = ()
    """No longer said by this document, unless `said` has them too."""
    erased: Sequence[Quad] = ()
    """No longer said by any."""


@dataclass
class Change:
    """Claims to make and to withdraw. Withdrawing one leaves other origins' claims to the same statement."""

    add: list[Claim] = field(default_factory=list)
    remove: list[Claim] = field(default_factory=list)
    add_quads: list[Quad] = field(default_factory=list)
    """For users' named graphs, which stand beside the ranked ones and may repeat their triples."""
    remove_quads: list[Quad] = field(default_factory=list)
    define: list[Statement] = field(default_factory=list)
    """For the system graph, where Catalogs are defined. Nothing that a user pushes ends here."""
    undefine: list[Statement] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    speaks_for: list[NamedNode] | None = None
    """For a report of runs: the outputs, first things first, and the rest that its sender needs the right to change.
    Whatever else it changes is history that follows from them."""
    only_events: bool = False
    """Whether its events are logged although it changes nothing."""
    has_history: bool = False
    """Whether it already holds the Objects, and the order of versions, that its runs imply."""
    sketches: dict[NamedNode, dict[str, bytes]] = field(default_factory=dict)
    """The value sketch of each column, by Object. An empty entry discards that Object's sketches."""
    saying: Saying | None = None
    tokens: dict[NamedNode, dict[str, bytes]] = field(default_factory=dict)
    """Token hashes, in the same way. Those of a document without columns have the empty name."""
    texts: dict[NamedNode, str] = field(default_factory=dict)
    """The text of each Object that is a document. An empty one discards it."""
    warnings: list[str] = field(default_factory=list)
    """What drafting noticed, for the receipt."""


class _ByPredicate:
    """An index of a list that only grows. Given another list, it starts again."""

    def __init__(self) -> None:
        self._source: list[Statement] = []
        self._read = 0
        self._index: dict[NamedNode, list[Statement]] = defaultdict(list)

    def find(self, source: list[Statement], predicates: Iterable[NamedNode]) -> list[Statement]:
        index = self._index
        if source is not self._source:
            self._source, self._read = source, 0
            index.clear()
        for statement in source[self._read :]:
            index[statement[1]].append(statement)
        self._read = len(source)
        return [statement for predicate in predicates for statement in index.get(predicate, ())]


@dataclass
class Delta:
    """How the statements that readers see have changed."""

    added: list[Statement] = field(default_factory=list)
    removed: list[Statement] = field(default_factory=list)
    _added: _ByPredicate = field(default_factory=_ByPredicate, init=False, repr=False, compare=False)
    _removed: _ByPredicate = field(default_factory=_ByPredicate, init=False, repr=False, compare=False)

    def added_with(self, *predicates: NamedNode) -> list[Statement]:
        """Each step of inference asks for a few predicates, so the Delta is read once for them all."""
        return self._added.find(self.added, predicates)

    def removed_with(self, *predicates: NamedNode) -> list[Statement]:
        return self._removed.find(self.removed, predicates)

    def changed_with(self, *predicates: NamedNode) -> list[Statement]:
        return self.added_with(*predicates) + self.removed_with(*predicates)

    def extend(self, later: "Delta") -> None:
        """Follow this Delta with another, in which statements may come back or go again."""
        if later.removed:
            gone = set(later.removed)
            self.added = [statement for statement in self.added if statement not in gone]
        if self.removed:
            back = set(later.added)
            self.removed = [statement for statement in self.removed if statement not in back]
        self.added += later.added
        self.removed += later.removed
