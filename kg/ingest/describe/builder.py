"""Builds a Change that makes the extracted facts of some nodes equal to what was just read."""

from collections.abc import Callable, Collection, Iterable
from functools import lru_cache

from pyoxigraph import Literal, NamedNode

from kg.backend.reading import canonical
from kg.model.change import Change, Event, Origin, claims_of
from kg.model.graphs import DEFAULT_CATALOG
from kg.rdf import iris
from kg.rdf.terms import Statement, Term
from kg.rdf.vocabulary import KG, RDF, RDFS
from kg.store.graph.log_entry import UNANNOUNCED
from kg.store.graph.view import Description, GraphView

Fact = tuple[NamedNode, Term | str | int | None]
"""A property and its value. Text and numbers become literals, and `None` says nothing."""
_EXTRACTED = Origin.EXTRACTED
_number = lru_cache(4096, typed=True)(Literal)
"""Most counts and positions recur, and a commit is quicker with fewer objects."""
_HISTORY = frozenset((KG.foldedInto, KG.renamedFrom, KG.copies))
"""No later reading shows these, so they stay unless they are restated by name."""


class ChangeBuilder:
    """Reads see the store as it was before the Change, so each node is restated at most once."""

    def __init__(self, view: GraphView, sketches: Callable[[NamedNode], dict[str, bytes]] = lambda _: {}) -> None:
        self.view = view
        self.sketches = sketches
        """Gives those that are stored of an Object's columns."""
        self.change = Change()
        self.read_again: list[NamedNode] = []
        """The Objects whose bytes were read once more."""
        self._resolver = view.catalogs()
        self._named: set[NamedNode] = set()
        self._cleared: set[NamedNode] = set()
        self._quiet = 0

    @property
    def size(self) -> int:
        """The number of claims so far that call for an event."""
        return len(self.change.add) + len(self.change.remove) - self._quiet

    def is_blank(self, node: NamedNode) -> bool:
        """Tell whether a node is new to the store, or this Change has cleared it."""
        return node in self._cleared or not self.view.has(node)

    def extracted(self, node: NamedNode) -> Description:
        return Description(list) if self.is_blank(node) else self.view.describe(node, _EXTRACTED)

    def restate(self, node: NamedNode, facts: Iterable[Fact], only: Collection[NamedNode] | None = None) -> None:
        """Make these the node's extracted facts: all of them, or those of the properties in `only`."""
        said = [
            (node, p, _number(v) if isinstance(v, int) else v if isinstance(v, Term) else Literal(v))
            for p, v in dict.fromkeys(facts)
            if v is not None
        ]
        if self.is_blank(node):
            self.change.add += claims_of(_EXTRACTED, said)
            return
        wanted, had = set(said), set[Statement]()
        for predicate, values in self.extracted(node).items():
            if predicate not in _HISTORY if only is None else predicate in only:
                had.update((node, predicate, value) for value in values)
        if had:
            wanted = {fact if fact in had else (node, fact[1], canonical(fact[2])) for fact in wanted}
            self._quiet += sum(predicate in UNANNOUNCED for _, predicate, _ in had ^ wanted)
        self.change.replace(_EXTRACTED, had, wanted)

    def erase(self, node: NamedNode) -> None:
        self.restate(node, ())

    def clear(self, node: NamedNode) -> None:
        """Erase a node wholly, so that this same Change may describe it as something else."""
        self.restate(node, (), only=self.extracted(node).keys())
        self._cleared.add(node)

    def named(self, kind: NamedNode, word: str, name: str | None) -> NamedNode | None:
        """Return the node of an Area, Project or the like, and describe it the first time that it is needed."""
        if name is None:
            return None
        node = iris.named(word, name)
        if node not in self._named:
            self._named.add(node)
            # Only these two properties are read, since a Catalog also has a link to each of its Datasets.
            had = set(self.view.claimed(_EXTRACTED, node, RDF.type, RDFS.label))
            self.change.replace(_EXTRACTED, had, {(node, RDF.type, kind), (node, RDFS.label, Literal(name))})
        return node

    def catalog_of(self, node: NamedNode) -> NamedNode | None:
        catalog = self._resolver.of(node)
        if catalog == DEFAULT_CATALOG:  # the one Catalog that nobody has to create
            return self.named(KG.Catalog, "catalog", catalog)
        return iris.named("catalog", catalog)

    def emit(self, kind: str, subject: NamedNode) -> None:
        self.change.events.append(Event(kind, subject))
