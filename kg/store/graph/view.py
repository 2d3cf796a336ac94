"""The live store as one caller may see it. Every built-in read goes through a GraphView."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import islice
from typing import TYPE_CHECKING, Any, cast

import pyoxigraph
from pyoxigraph import NamedNode, Quad, QuerySolutions

from kg.model.caller import Caller
from kg.model.change import Claim, Origin
from kg.rdf.terms import Statement, Term, bind
from kg.rdf.vocabulary import KG, PREFIXES
from kg.store.graph.precedence import claim_in, statement_in

if TYPE_CHECKING:
    from kg.services import Store


class Description(defaultdict[NamedNode, list[Term]]):
    """The values of each property of one node."""

    def one(self, predicate: NamedNode) -> Term | None:
        return next(iter(self[predicate]), None)

    def node(self, predicate: NamedNode) -> NamedNode | None:
        return next(iter(self.nodes(predicate)), None)

    def nodes(self, predicate: NamedNode) -> list[NamedNode]:
        return [value for value in self[predicate] if isinstance(value, NamedNode)]

    def text(self, predicate: NamedNode) -> str | None:
        return None if (value := self.one(predicate)) is None else value.value

    def texts(self, predicate: NamedNode) -> list[str]:
        return sorted(value.value for value in self[predicate])

    def integer(self, predicate: NamedNode) -> int | None:
        text = self.text(predicate)
        return int(text) if text and text.removeprefix("-").isdecimal() else None


class GraphView:
    """Results are lists, since an Oxigraph iterator that reaches another thread aborts the process."""

    def __init__(self, store: "Store", caller: Caller) -> None:
        self.store = store
        self.caller = caller
        self.graphs, self._allowed = store.sights.of(caller)

    def quads(
        self, subject: NamedNode | None, predicate: NamedNode | None = None, value: Term | None = None
    ) -> list[Quad]:
        found = self.store.recall.quads_for_pattern(subject, predicate, value)
        return list(found) if self._allowed is None else [quad for quad in found if quad.graph_name in self._allowed]

    def few(self, subject: NamedNode | None, predicate: NamedNode | None, value: Term | None, limit: int) -> list[Quad]:
        """Some of the matches, at a cost that does not grow with their number."""
        found = self.store.recall.quads_for_pattern(subject, predicate, value)
        if self._allowed is None:
            return list(islice(found, limit))
        return list(islice((quad for quad in found if quad.graph_name in self._allowed), limit))

    def has(self, subject: NamedNode | None, predicate: NamedNode | None = None, value: Term | None = None) -> bool:
        found = self.store.recall.quads_for_pattern(subject, predicate, value)
        return any(self._allowed is None or quad.graph_name in self._allowed for quad in found)

    def values(self, subject: NamedNode, predicate: NamedNode) -> list[Term]:
        return [cast(Term, quad.object) for quad in self.quads(subject, predicate)]

    def nodes(self, subject: NamedNode, predicate: NamedNode) -> list[NamedNode]:
        return [value for value in self.values(subject, predicate) if isinstance(value, NamedNode)]

    def subjects(self, predicate: NamedNode, value: Term) -> list[NamedNode]:
        return [quad.subject for quad in self.quads(None, predicate, value) if isinstance(quad.subject, NamedNode)]

    def statements(self, subject: NamedNode) -> list[Statement]:
        return [statement_in(quad) for quad in self.quads(subject) if quad.predicate != KG.outranked]

    def describe(self, subject: NamedNode, origin: Origin | None = None) -> Description:
        """What readers see of a node; or, given an origin, all that it claims, even where it is outranked."""
        if origin is None:
            statements = self.statements(subject)
        else:
            statements = [claim.statement for claim in self.claims(subject) if claim.origin == origin]
        description = Description(list)
        for _, predicate, value in statements:
            description[predicate].append(value)
        return description

    def claims(self, subject: NamedNode) -> list[Claim]:
        return [claim for quad in self.quads(subject) if (claim := claim_in(quad))]

    def query(self, query: str, **values: Term | Iterable[Term]) -> Any:
        """Run a built-in query, with each `$name` bound. Users' queries go to `Store.workers` instead."""
        text, database = bind(query, **values), self.store.database
        if self.graphs is None:
            return database.query(text, prefixes=PREFIXES, use_default_graph_as_union=True)
        names = cast(list[Any], self.graphs)
        return database.query(text, prefixes=PREFIXES, default_graph=names, named_graphs=names)

    def select(self, query: str, **values: Term | Iterable[Term]) -> list[pyoxigraph.QuerySolution]:
        return list(cast(QuerySolutions, self.query(query, **values)))
