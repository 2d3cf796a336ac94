"""Reads the graph as one caller may see it. Every built-in read goes through a GraphView."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any, TypeVar, cast

from pyoxigraph import Literal, NamedNode, Quad, QuerySolution

from kg.backend.reading import QuadSource, Queryable
from kg.model.caller import SYSTEM_CALLER, Caller
from kg.model.change import Claim, Origin
from kg.model.graphs import Graph, claim_in, origin_of
from kg.rdf.terms import Row, Statement, Term, bind, integer
from kg.rdf.vocabulary import KG, PREFIXES, RDFS, SKOS
from kg.store.catalogs.resolver import CatalogResolver, public_catalogs, readable
from kg.store.graph.copies import was_copied
from kg.store.graph.documents import DocumentStatements
from kg.store.graph.forwarding import Forwarding
from kg.store.graph.read_cache import CachedSource, Properties, ReadCache
from kg.store.graph.records import APPLIED, record_text

Answer = TypeVar("Answer")


class Description(defaultdict[NamedNode, list[Term]]):
    """The values of each property of one node."""

    def one(self, predicate: NamedNode) -> Term | None:
        return values[0] if (values := self.get(predicate)) else None

    def node(self, predicate: NamedNode) -> NamedNode | None:
        return next(iter(self.nodes(predicate)), None)

    def nodes(self, predicate: NamedNode) -> list[NamedNode]:
        return [value for value in self[predicate] if isinstance(value, NamedNode)]

    def text(self, predicate: NamedNode) -> str | None:
        return values[0].value if (values := self.get(predicate)) else None

    def texts(self, predicate: NamedNode) -> list[str]:
        return sorted([value.value for value in values]) if (values := self.get(predicate)) else []

    def integer(self, predicate: NamedNode) -> int | None:
        return integer(self.text(predicate))


class GraphView:
    """Reads the listed graphs, or with `None` all, whose plain union is much faster than a list.

    Results are lists, since an Oxigraph iterator that reaches another thread aborts the process. Only a view of the
    stored graph is given `sparql`: a Transaction has none.
    """

    def __init__(
        self,
        source: QuadSource,
        caller: Caller = SYSTEM_CALLER,
        graphs: list[NamedNode] | None = None,
        sparql: Callable[..., Any] | None = None,
        memo: dict[object, Any] | None = None,
    ) -> None:
        self.caller = caller
        self.graphs = graphs
        self.memo = {} if memo is None else memo
        """For answers that hold until the next write. Views with the same rights share it."""
        self._source = source
        self._allowed = None if graphs is None else frozenset(graphs)
        self._sparql = sparql
        self.held: Callable[[Any], Properties | None] = (
            source.values if graphs is None and isinstance(source, CachedSource) else lambda _: None
        )
        """Gives the values of each property of a subject, if it is in memory. They must not be changed or kept."""
        rows: Callable[..., Any] = source.rows if isinstance(source, CachedSource) else source.match
        self.rows: Callable[..., Iterable[Row]] = rows if graphs is None else partial(_rows_in, self._allowed, rows)
        """Matches a subject, a property and a value, for a reader that only unpacks what it finds."""

    def cached(self, cache: ReadCache | None = None) -> "GraphView":
        """Return a view for one task, which reads no subject twice."""
        source = cache or (self._source if isinstance(self._source, CachedSource) else ReadCache(self._source))
        return GraphView(source, self.caller, self.graphs, self._sparql, self.memo)

    def remembered(self, read: Callable[["GraphView"], Answer]) -> Answer:
        """Call a function of the stored graph only once until the next write. Never use it within a commit."""
        if read not in self.memo:
            self.memo[read] = read(self)
        return cast(Answer, self.memo[read])

    def unrestricted(self) -> "GraphView":
        """Return a view of every graph, only to tell that an answer lacks something. Nothing in it may be shown."""
        return self if self.graphs is None else GraphView(self._source)

    def catalogs(self) -> CatalogResolver:
        return CatalogResolver(self._source)

    def forwarding(self) -> Forwarding:
        return Forwarding(self._source)

    def applied_rules(self) -> str | None:
        return record_text(self._source, APPLIED)

    def documents(self) -> DocumentStatements:
        return DocumentStatements(self._source, self.caller)

    def was_copied(self, statement: Statement) -> bool:
        """Tell whether a pushed statement has followed a move, a renaming or a merge."""
        return was_copied(self._source, statement)

    def match(self, subject: Any, predicate: Any = None, value: Any = None, graph: Any = None, /) -> Iterator[Quad]:
        found, allowed = self._source.match(subject, predicate, value, graph), self._allowed
        return found if allowed is None else (quad for quad in found if quad.graph_name in allowed)

    def graph_names(self) -> list[NamedNode]:
        return self._source.graph_names() if self.graphs is None else self.graphs

    def quads(
        self,
        subject: NamedNode | None,
        predicate: NamedNode | None = None,
        value: Term | None = None,
        limit: int | None = None,
    ) -> list[Quad]:
        found = self.match(subject, predicate, value)
        return list(found if limit is None else islice(found, limit))

    def has(self, subject: NamedNode | None, predicate: NamedNode | None = None, value: Term | None = None) -> bool:
        if subject and type(value) is not Literal and (held := self.held(subject)) is not None:
            if predicate:
                return predicate in held if value is None else value in held.get(predicate, ())
            if value is None:
                return bool(held)
        return next(iter(self.rows(subject, predicate, value)), None) is not None

    def has_any(self, subject: NamedNode, predicates: Iterable[NamedNode]) -> bool:
        if (held := self.held(subject)) is not None:
            return not held.keys().isdisjoint(predicates)
        return any(self.has(subject, predicate) for predicate in predicates)

    def mentions(self, node: NamedNode) -> bool:
        return self.has(node) or self.has(None, node) or self.has(None, None, node)

    def values(self, subject: NamedNode, predicate: NamedNode) -> list[Term]:
        if (held := self.held(subject)) is not None:
            return list(held.get(predicate, ()))
        return [value for _, _, value, _ in self.rows(subject, predicate)]

    def text(self, subject: NamedNode, predicate: NamedNode) -> str | None:
        held = self.held(subject)
        for value in self.values(subject, predicate) if held is None else held.get(predicate, ()):
            return value.value
        return None

    def label(self, node: NamedNode) -> str:
        """Return what people call a node, or else its IRI."""
        given = self.values(node, RDFS.label) or self.values(node, SKOS.prefLabel)
        labels = [label for label in given if isinstance(label, Literal)]
        return min(labels, key=lambda label: label.language or "").value if labels else node.value

    def nodes(self, subject: NamedNode, predicate: NamedNode) -> list[NamedNode]:
        values = self.values(subject, predicate) if (held := self.held(subject)) is None else held.get(predicate)
        return [value for value in values if type(value) is NamedNode] if values else []

    def unmeasured(self, subject: NamedNode, predicate: NamedNode) -> list[NamedNode]:
        """Return the nodes that a person, a source or a rule has given as values of a property."""
        if (held := self.held(subject)) is not None and predicate not in held:
            return []
        rows = self.rows(subject, predicate)
        return [node for _, _, node, name in rows if type(node) is NamedNode and origin_of(name) != Origin.MEASURED]

    def subjects(self, predicate: NamedNode, value: Term | None = None) -> list[NamedNode]:
        return [node for node, _, _, _ in self.rows(None, predicate, value) if type(node) is NamedNode]

    def statements(self, subject: NamedNode) -> list[Statement]:
        return [
            (subject, predicate, value) for _, predicate, value, _ in self.rows(subject) if predicate != KG.outranked
        ]

    def describe(self, subject: NamedNode, origin: Origin | None = None) -> Description:
        """Return what readers see of a node; or, given an origin, all that it claims, even where it is outranked."""
        if (held := self.held(subject)) is not None and (not held or (origin is None and KG.outranked not in held)):
            return Description(list, zip(held, map(list, held.values()), strict=True))
        description = Description(list)
        for _, predicate, value in self.statements(subject) if origin is None else self.claimed(origin, subject):
            description[predicate].append(value)
        return description

    def properties(self, subject: NamedNode) -> Properties:
        """Like `describe`, with no copy of a subject that is in memory. The answer must not be changed or kept."""
        return self.describe(subject) if (held := self.held(subject)) is None else held

    def claims(self, subject: NamedNode, *predicates: NamedNode) -> list[Claim]:
        """Return what each origin claims of a node, visible or outranked: by some properties, or by all."""
        if not predicates:
            return list(filter(None, map(claim_in, self.rows(subject))))
        held, claims = self.held(subject), []
        for predicate in (*predicates, KG.outranked):
            if held is None or predicate in held:
                found = map(claim_in, self.rows(subject, predicate))
                claims += [claim for claim in found if claim and claim.statement[1] in predicates]
        return claims

    def claimed(self, origin: Origin, subject: NamedNode, *predicates: NamedNode) -> list[Statement]:
        claims = self.claims(subject, *predicates)
        return [claim.statement for claim in claims if claim.origin is origin] if claims else []

    def graph_contents(self, name: Graph, limit: int | None = None) -> list[Quad]:
        """Return the quads of a graph. Those of the default graph are what was pushed."""
        pushed = (each for each in self.graph_names() if origin_of(each) == Origin.PUSHED)
        parts = [name] if isinstance(name, NamedNode) else list(pushed)
        stored = (quad for part in parts for quad in self.match(None, None, None, part))
        return [Quad(quad.subject, quad.predicate, quad.object, name) for quad in islice(stored, limit)]

    def query(self, query: str, **values: Term | Iterable[Term]) -> Any:
        """Run a built-in query, with each `$name` bound. Users' queries go to the workers instead."""
        assert self._sparql, "a Transaction has no SPARQL"
        if self.graphs is None:
            return self._sparql(bind(query, **values), prefixes=PREFIXES, use_default_graph_as_union=True)
        return self._sparql(
            bind(query, **values), prefixes=PREFIXES, default_graph=self.graphs, named_graphs=self.graphs
        )

    def select(self, query: str, **values: Term | Iterable[Term]) -> list[QuerySolution]:
        return cast(list[QuerySolution], list(self.query(query, **values)))


def _rows_in(graphs: Any, rows: Callable[..., Iterable[Row]], *pattern: Any) -> Iterable[Row]:
    return ((s, p, o, graph) for s, p, o, graph in rows(*pattern) if graph in graphs)


class ReadableGraphsCache:
    """Makes views of the stored graph. What each set of rights may read is worked out once after each write."""

    def __init__(self, store: Queryable) -> None:
        self._store = store
        self._known: tuple[int, dict[object, Any]] = (-1, {})

    def view(self, caller: Caller = SYSTEM_CALLER) -> GraphView:
        rights = None if caller.admin else caller.reads
        graphs, memo = self._remembered(rights, lambda: (None if rights is None else readable(self._store, rights), {}))
        return GraphView(self._store, caller, graphs, self._store.query, memo)

    def public_catalogs(self) -> frozenset[str]:
        return cast(frozenset[str], self._remembered("public", lambda: public_catalogs(self._store)))

    def _remembered(self, key: object, work_out: Callable[[], Any]) -> Any:
        # The generation is read first, so that an answer overtaken by a write is filed under the past.
        generation, known = self._store.generation, self._known
        if known[0] != generation:
            known = self._known = (generation, {})
        if key not in known[1]:
            known[1][key] = work_out()
        return known[1][key]
