"""Looks into the graphs that the caller may read, so that a hint tells of nothing else."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from pyoxigraph import NamedNode, Quad

from kg.backend.functions import location_iri
from kg.backend.query import dataset
from kg.backend.reading import ScratchStore
from kg.rdf.terms import Term
from kg.rdf.vocabulary import PREFIXES

_COMPARED = 5000


class ReadableQuads:
    def __init__(self, database: ScratchStore, readable: list[str] | None) -> None:
        self._database, self._graph_names = database, readable
        graphs = None if readable is None else list(map(NamedNode, readable))
        self._options = dataset(graphs, [], [])
        self._readable = None if graphs is None else set(graphs)

    def ask(self, patterns: str) -> bool:
        return bool(self._database.query(f"ASK {{ {patterns} }}", prefixes=PREFIXES, **self._options))

    def sample(self, subject: Any, predicate: Any = None, value: Any = None) -> list[Quad]:
        return list(islice(self._match(subject, predicate, value), _COMPARED))

    def has(self, subject: Any, predicate: Any = None, value: Any = None) -> bool:
        return next(self._match(subject, predicate, value), None) is not None

    def mentions(self, term: Term) -> bool:
        return self.has(None, None, term) or (isinstance(term, NamedNode) and (self.has(term) or self.has(None, term)))

    def located(self, text: str) -> Term | None:
        """Return what lies at a location that is written as people type it."""
        found = location_iri(self._database, self._graph_names, text)
        return found if found and self.has(found) else None

    def _match(self, subject: Any, predicate: Any, value: Any) -> Iterator[Quad]:
        quads = self._database.match(subject, predicate, value)
        return (quad for quad in quads if self._readable is None or quad.graph_name in self._readable)
